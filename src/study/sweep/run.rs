//! Runs the cases of a sweep, and gathers their results.

use super::cases::{Case, expand};
use super::measures;
use crate::error::{Error, Result};
use crate::math::{fingerprint, with_separators};
use crate::report::{Finding, Kind, Report, runs::Cases};
use crate::study::format::{Files, Study, SweepSection, Verb};
use crate::table::Tables;
use crate::work::{Context, Event};
use futures::{StreamExt, stream};
use indexmap::IndexMap;
use std::cell::Cell;
use std::rc::Rc;

/// How many cases are drawn as small multiples.
const MOST_PICTURED: usize = 36;

/// A case's row of the `sweep` table, and its pictures.
struct Outcome {
    tables: Tables,
    error: Option<Error>,
}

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
    let cases = expand(text, section.repeats.unwrap_or(1))?;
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
    gather(outcomes.into_iter().flatten().collect(), cases.len())
}

/// Nothing if the user stopped it, since a fit that was cut short is no measure of its case.
async fn run_case(
    case: &Case,
    files: &Files,
    all_checks: bool,
    pictured: bool,
    context: &Context,
) -> Option<Outcome> {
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
    row.columns.extend(
        report
            .iter()
            .flat_map(|report| measures::of(report).columns),
    );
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
        tables,
        error: report.err(),
    })
}

fn gather(outcomes: Vec<Outcome>, planned: usize) -> Result<Report> {
    if outcomes.is_empty() {
        return Err(Error::stopped());
    }
    let errors: Vec<_> = outcomes
        .iter()
        .filter_map(|outcome| outcome.error.as_ref())
        .collect();
    // A question that stops every case is the study's own, and its answers must reach the user.
    if let [first, ..] = errors[..]
        && first.is_question()
        && errors.len() == planned
        && errors.iter().all(|&error| error == first)
    {
        return Err(first.clone());
    }
    let cases = match errors.first() {
        Some(&first) => Cases::Failed {
            count: errors.len(),
            first: first.clone(),
        },
        None => Cases::Finished,
    };
    let count = with_separators(outcomes.len());
    let headline = if outcomes.len() < planned {
        format!(
            "The sweep was stopped after {count} of its {} cases.",
            with_separators(planned)
        )
    } else if planned == 1 {
        "The sweep ran its one case.".into()
    } else {
        format!("The sweep ran all {count} of its cases.")
    };
    let mut report = Report {
        kind: Kind::Sweep,
        headline,
        checks: vec![Finding::Cases(cases).into()],
        ..Report::default()
    };
    for (name, rows) in outcomes.into_iter().flat_map(|outcome| outcome.tables) {
        report.tables.entry(name).or_default().append(rows);
    }
    Ok(report)
}
