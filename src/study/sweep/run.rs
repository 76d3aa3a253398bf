//! Runs the cases of a sweep, and gathers their results.

use super::cases::{Case, expand};
use super::summary::{Outcome, Remarks, summarise};
use super::{measures, span};
use crate::error::{Error, Result};
use crate::math::fingerprint;
use crate::report::Report;
use crate::study::format::{Files, Study, SweepSection, Verb};
use crate::table::Tables;
use crate::work::{Context, Event};
use futures::{StreamExt, stream};
use indexmap::IndexMap;
use std::cell::Cell;
use std::rc::Rc;

/// How many cases are drawn as small multiples.
const MOST_PICTURED: usize = 36;

/// The cases in groups, where all of a group after its first can reuse what that one trained.
pub fn families(cases: &[Case]) -> Vec<Vec<usize>> {
    let mut families: IndexMap<Option<u128>, Vec<usize>> = IndexMap::new();
    for (index, case) in cases.iter().enumerate() {
        let inferring = case
            .study
            .as_ref()
            .ok()
            .filter(|study| study.verb() == Verb::Infer);
        families
            .entry(
                inferring.map(|study| {
                    fingerprint(&(study.seed, &study.model, &study.solver, &study.infer))
                }),
            )
            .or_default()
            .push(index);
    }
    let (shared, apart): (Vec<_>, Vec<_>) = families
        .into_iter()
        .partition(|(key, cases)| key.is_some() && cases.len() > 1);
    let apart = apart
        .into_iter()
        .flat_map(|(_, cases)| cases)
        .map(|case| vec![case]);
    shared
        .into_iter()
        .map(|(_, cases)| cases)
        .chain(apart)
        .collect()
}

pub async fn run(
    text: &str,
    section: &SweepSection,
    files: &Files,
    all_checks: bool,
    context: &Context,
) -> Result<Report> {
    let mut cases = expand(text, section.repeats.unwrap_or(1))?;
    let span_note = span::share(&mut cases, context).await?;
    let (shared, apart): (Vec<_>, Vec<_>) = families(&cases)
        .into_iter()
        .partition(|family| family.len() > 1);
    let apart = apart.concat();
    let waves = shared
        .iter()
        .flat_map(|family| [&family[..1], &family[1..]])
        .chain([&apart[..]]);
    let repeats = cases
        .iter()
        .map(|case| case.repeat as usize + 1)
        .max()
        .unwrap_or(1);
    let (mut outcomes, mut done): (Vec<Option<Outcome>>, _) =
        (cases.iter().map(|_| None).collect(), 0);
    let work = async {
        for wave in waves {
            let running = stream::iter(wave).map(async |&index| {
                let pictured = cases[index].repeat == 0 && index / repeats < MOST_PICTURED;
                (
                    index,
                    run_case(&cases[index], files, all_checks, pictured, context).await,
                )
            });
            let mut running = std::pin::pin!(running.buffer_unordered(context.workers().max(1)));
            while let Some((index, outcome)) = running.next().await {
                let Some(outcome) = outcome else { return };
                done += 1;
                outcome.tables.iter().for_each(|(name, rows)| {
                    context.report(Event::Append(name.clone(), rows.clone()))
                });
                context.report(Event::Progress(done as f64 / cases.len() as f64));
                outcomes[index] = Some(outcome);
            }
        }
    };
    context
        .stage(
            "sweep",
            &format!("Running {}", crate::math::count(cases.len(), "case")),
            work,
        )
        .await;
    let mut report = summarise(outcomes.into_iter().flatten().collect(), cases.len())?;
    report.notes.splice(..0, span_note);
    Ok(report)
}

/// Nothing if the user stopped it, since a fit that was cut short is no measure of its case.
async fn run_case<'a>(
    case: &'a Case,
    files: &Files,
    all_checks: bool,
    pictured: bool,
    context: &Context,
) -> Option<Outcome<'a>> {
    let most_bytes = Rc::new(Cell::new(0));
    let noted = most_bytes.clone();
    let quiet = context.watched_by(move |event| {
        if let Event::Memory(bytes) = event {
            noted.set(noted.get().max(bytes));
        }
    });
    let began = web_time::Instant::now();
    let report = async {
        Study::run(
            case.study.as_ref().map_err(Error::clone)?,
            files,
            all_checks,
            &quiet,
        )
        .await
    }
    .await;
    let seconds = began.elapsed().as_secs_f64();
    context.pause().await.ok()?;

    let status = report
        .as_ref()
        .map_or_else(|error| format!("failed: {error}"), |_| "ok".into());
    let mut row = case.keys.clone().with_text("status", [status]);
    if let (Ok(report), Ok(study)) = (&report, &case.study) {
        row.columns.extend(measures::of(report, study).columns);
    }
    let row = row
        .with_numbers("seconds", [seconds])
        .with_numbers("megabytes", [most_bytes.get() as f64 / 1e6]);
    let mut tables = Tables::from([("sweep".into(), row)]);
    tables.extend(
        report
            .iter()
            .filter(|_| pictured)
            .flat_map(|report| measures::pictures(report, &case.label)),
    );
    Some(Outcome {
        case,
        tables,
        remarks: report.map(Remarks::from),
    })
}
