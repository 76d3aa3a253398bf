//! The Learn verb: an ensemble, its forecast and scores, formulas, and all that in words.

use super::character::Character;
use super::formulas::{self, Recovered, Search};
use super::member::{Member, Trained};
use super::scores;
use super::terms::{Learned, Samples};
use super::{Problem, Settings, ensemble, noise, words};
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::model::Model;
use crate::table::{Report, Table};
use crate::work::{Context, Event};

/// `truth` gives the true states at some times, if they are known.
pub async fn run(
    source: &str,
    series: &Series,
    settings: &Settings,
    seed: Seed,
    truth: impl AsyncFnOnce(&[f64]) -> Result<Option<Table>>,
    context: &Context,
) -> Result<Report> {
    let mut model = Model::parse(source)?;
    let mut source = source.to_owned();
    let library = settings
        .library
        .iter()
        .map(|text| formulas::from_user(&source, text))
        .collect::<Result<Vec<_>>>()?;
    let mut problem = Problem::new(model.clone(), series, settings)?;
    let timeline = &problem.timelines[0];
    let truth = truth(
        &timeline
            .moments
            .iter()
            .map(|moment| moment.time)
            .collect::<Vec<_>>(),
    )
    .await?;
    let training = Table::new()
        .with_text("name", ["until"])
        .with_numbers("value", [timeline.cut()]);
    context.report(Event::Replace("training".into(), training.clone()));

    let mut members = context
        .stage(
            "train",
            "Training",
            train(&problem, settings, seed, context),
        )
        .await?;
    let mut lines = noise::suspected(&problem, ensemble::best(&members));
    lines.retain(|_| settings.phases.is_empty() && members.iter().all(|member| !member.stopped));
    if !lines.is_empty() {
        let stated = format!("{}\n{}\n", source.trim_end(), lines.join("\n"));
        let own = Model::parse(&stated)?;
        let rival = Problem::new(own.clone(), series, settings)?;
        match is_outdone(
            &mut members,
            &rival,
            "Training again, with other noise",
            (settings, seed),
            context,
        )
        .await
        {
            true => (problem, model, source) = (rival, own, stated),
            false => lines.clear(),
        }
    }
    if settings.phases.is_empty()
        && ensemble::is_wanting(&members)
        && let logged = Problem::with_logs(model.clone(), series, settings, true)?
        && logged.has_logs()
        && is_outdone(
            &mut members,
            &logged,
            "Training again, on logarithms",
            (settings, seed),
            context,
        )
        .await
    {
        problem = logged;
    }
    let stopped = members.iter().any(|member| member.stopped);
    let curve = members[0].curve.clone();
    let count = members.len();
    let members = ensemble::sound(&problem, members);
    let mut pooled = ensemble::pooled(
        &members
            .iter()
            .map(|member| &member.forecast)
            .collect::<Vec<_>>(),
    );
    let references = scores::references(&problem, truth.as_ref());
    let samples = Samples::new(&problem, &pooled);
    let learned = Learned::all(&problem, &members, &samples);
    let mut report = Report::default();
    report.tables.extend(
        [
            ("forecast", pooled.table(&problem)),
            ("training", training),
            ("loss", curve),
        ]
        .map(|(name, table)| (name.into(), table)),
    );
    report.tables.extend(
        pooled
            .expected(&problem)
            .map(|table| ("expected".into(), table)),
    );
    report
        .tables
        .extend(learned.iter().flat_map(Learned::grids));
    context.report(Event::Replace(
        "forecast".into(),
        report.tables["forecast"].clone(),
    ));

    let mut recovered = None;
    if settings.formulas && !stopped {
        let targets = learned.iter().flat_map(Learned::along_path).collect();
        let unknowns = members[0].unknowns.clone();
        let series = series.clone();
        let settings = settings.clone();
        let error = members[0].error;
        let search = Search {
            source,
            series,
            settings,
            problem: problem.clone(),
            library,
            samples,
            targets,
            unknowns,
            error,
            free_error: members[0].free_error,
        };
        recovered = match context
            .stage("formulas", "Seeking formulas", context.run(search))
            .await
        {
            Err(error) if error.stopped => None,
            outcome => outcome?,
        };
    }
    if let Some(rival) = recovered
        .as_ref()
        .filter(|recovered| recovered.rivals(&members[0]))
    {
        pooled.widen_to(&rival.pooled());
        report
            .tables
            .insert("forecast".into(), pooled.table(&problem));
    }
    let mut scores = vec![("network", pooled.score(&problem, &references))];
    if let Some(recovered) = &recovered {
        let pooled = recovered.pooled();
        scores.push((
            "formula",
            pooled.score(
                &recovered.problem,
                &scores::references(&recovered.problem, truth.as_ref()),
            ),
        ));
        let ready = Table::new().with_text("model", [&recovered.model]);
        let tables = [
            ("formulas", recovered.table(&model)),
            ("formula_forecast", pooled.table(&recovered.problem)),
            ("formula_model", ready),
        ];
        report
            .tables
            .extend(tables.map(|(name, table)| (name.into(), table)));
    }
    scores.extend(
        ["last value", "mean"]
            .into_iter()
            .zip(scores::naive(&problem, &references)),
    );
    report
        .tables
        .insert("scores".into(), scores::table(&scores));
    report
        .tables
        .extend((!problem.model.unknowns.is_empty()).then(|| {
            (
                "fitted".into(),
                fitted(&problem, &members, recovered.as_ref()),
            )
        }));

    report.checks = words::checks(&problem, &members, &pooled, &scores);
    report.headline = words::headline(
        &model,
        &report.checks[0],
        recovered.as_ref(),
        &members[0],
        &scores,
        truth.is_some(),
    );
    report.notes = words::notes(&problem, &members, count, stopped, recovered.as_ref());
    report.notes.extend(
        lines
            .iter()
            .map(|line| format!("The noise grows with the level, so the fit assumes `{line}`.")),
    );
    Ok(report)
}

/// Trains on a rival problem, whose members replace these if their evidence is much the stronger.
async fn is_outdone(
    members: &mut Vec<Trained>,
    rival: &Problem,
    label: &str,
    (settings, seed): (&Settings, Seed),
    context: &Context,
) -> bool {
    // The first fit's loss curve is replaced, not added to.
    context.report(Event::Replace("loss".into(), Table::new()));
    match context
        .stage("train", label, train(rival, settings, seed, context))
        .await
    {
        Ok(others) if ensemble::is_better(&others, members) => *members = others,
        _ => {
            members[0].stopped = context.pause().await.is_err();
            return false;
        }
    }
    true
}

/// The members that could be trained, in order. After Stop, those that had begun, as they then stood.
///
/// The first members each try a character, and the rest take the one that did best. A recipe is followed as given.
async fn train(
    problem: &Problem,
    settings: &Settings,
    seed: Seed,
    context: &Context,
) -> Result<Vec<Trained>> {
    let (count, characters) = ensemble::plan(problem, settings);
    let suited = Character::suited_to(&problem.model);
    let scouts = if characters == 1 {
        count
    } else {
        count.min(characters)
    };
    let mut members: Vec<Option<Trained>> = vec![None; count];
    let mut failures = std::collections::BTreeMap::new();
    for round in [0..scouts, scouts..count] {
        let best = (!round.is_empty() && round.start > 0).then(|| {
            ensemble::sound(problem, members.iter().flatten().cloned().collect())[0].character
        });
        let tasks = round.clone().map(|index| Member {
            problem: problem.with_character(best.unwrap_or(suited[index % characters])),
            settings: settings.clone(),
            seed: seed.stage("learn").item(index),
            live: index == 0,
        });
        let outer = context.clone();
        let first = round.start as f64;
        let size = round.len() as f64;
        let part = context.watched_by(move |event| {
            outer.report(if let Event::Progress(share) = event {
                Event::Progress((first + share * size) / count as f64)
            } else {
                event
            })
        });
        let receive = |index: usize, trained: Result<Trained>| match trained {
            Ok(trained) => members[round.start + index] = Some(trained),
            Err(error) => drop(failures.insert(round.start + index, error)),
        };
        let outcome = part.for_each(tasks, receive).await;
        match (outcome, members.iter_mut().flatten().next()) {
            (Err(Error { stopped: true, .. }), Some(first)) => first.stopped = true,
            (Ok(()), None) => {
                return Err(failures
                    .into_values()
                    .next()
                    .expect("a member that gives no fit gives an error"));
            }
            (outcome, _) => outcome?,
        }
        if members.iter().flatten().any(|member| member.stopped) {
            break;
        }
    }
    Ok(members.into_iter().flatten().collect())
}

/// The unknowns' values beside the networks, and beside the formulas.
fn fitted(problem: &Problem, members: &[Trained], recovered: Option<&Recovered>) -> Table {
    let names = problem.model.unknown_names();
    let with_networks = (0..names.len())
        .map(|at| ensemble::median(members.iter().map(|member| member.unknowns[at])));
    let with_formulas = names.iter().map(|name| {
        let own = recovered.and_then(|recovered| {
            Some((
                recovered,
                recovered
                    .problem
                    .model
                    .unknowns
                    .iter()
                    .position(|unknown| unknown.name == *name)?,
            ))
        });
        own.map_or(f64::NAN, |(recovered, at)| recovered.trained.unknowns[at])
    });
    Table::new()
        .with_text("name", &names)
        .with_numbers("network", with_networks)
        .with_numbers("formula", with_formulas)
}
