//! The part of a preview that is worked out once for a text: its data, its sliders, and what its priors allow.

use crate::error::Result;
use crate::math::Seed;
use crate::model::{Dynamics, Model};
use crate::problem::Prior;
use crate::report::Report;
use crate::simulate::{Record, Simulator};
use crate::study::format::{Files, SimulateSection, Study, Verb};
use crate::study::observed::{self, Observed};
use crate::study::simulation::{self, SHOWN_ROWS};
use crate::study::{review, values};
use crate::table::Table;
use crate::work::Context;
use std::rc::Rc;

/// A preview shows only the beginning of a longer stochastic run.
const MOST_STEPS: f64 = 100_000.0;
/// Enough curves, of enough rows, to show the prior's spread without hiding the data.
const PRIOR_CURVES: usize = 32;
const ROWS_OF_A_PRIOR_CURVE: f64 = 150.0;
/// Where a prior is unbounded, its slider leaves out this much of it at each end.
const SLIDER_TAIL: f64 = 0.01;

/// All of a preview that an unknown's slider does not change.
pub struct Backdrop {
    pub report: Report,
    pub observed: Option<Rc<Observed>>,
    /// Absent if the model has a network, which must be trained before it can run.
    pub runnable: Option<Runnable>,
}

pub struct Runnable {
    pub simulator: Simulator,
    pub section: SimulateSection,
    pub sliders: Table,
    pub seed: Seed,
}

impl Backdrop {
    pub async fn of(text: &str, files: &Files, hurried: bool, context: &Context) -> Result<Self> {
        let study = Study::parse(text)?;
        let model = Model::parse(&study.model)?;
        let seed = Seed(study.seed);
        let mut report = Report::default();
        let is_simulated = study
            .data
            .as_ref()
            .is_some_and(|data| data.file.is_none() && data.text.is_none());
        let observed = if hurried && is_simulated {
            Ok(None)
        } else {
            Observed::of(&study, &model, files, context).await
        };
        // A model that needs no data is drawn while a question about the file stands.
        let needs_none = model.observed_columns().is_empty()
            && model.inputs.is_empty()
            && model.networks.is_empty()
            && model.date_without_calendar.is_none()
            && study.dates.is_empty();
        let observed = match observed {
            Err(error) if needs_none && !is_simulated && error.is_question() => None,
            observed => observed?,
        };
        let (study, model) = study.on_calendar(model, observed.as_deref())?;
        match review::review(&study, &model, observed.as_deref()) {
            Ok(notes) => report.notes = notes,
            Err(error) if error.is_question() && !needs_none => return Err(error),
            // Any other fault stops only a run, so that a model can still be drawn while it is being written.
            Err(_) => {}
        }
        observed
            .iter()
            .for_each(|observed| observed.add_to(&mut report));
        report
            .tables
            .values_mut()
            .for_each(|table| *table = table.thinned(SHOWN_ROWS));
        if !model.networks.is_empty() {
            return Ok(Self {
                report,
                observed,
                runnable: None,
            });
        }
        let simulator = observed::simulator(&study, model, observed.as_deref())?;
        let model = simulator.model();
        let mut prior = Prior::new(simulator.model());
        let mut section = study.simulate.clone().unwrap_or_default();
        let mut resting = study.data.clone().unwrap_or_default().truth;
        if study.verb() == Verb::Simulate {
            values::check(&section.values, &prior.names)?;
            resting.extend(section.values.clone());
        }
        let point = values::point(&mut prior, &resting)?;

        section.every = None;
        section.until = section
            .until
            .filter(|_| section.grid.is_none() || model.cycles.is_none());
        if simulator.problem.has_fixed_steps() {
            let mut whole = simulation::on_times(simulator.clone(), &section, 1.0)?;
            let step = whole.step();
            let schedule = whole.problem.conditions.remove(0).schedule;
            section.until = (schedule.end() - schedule.start > MOST_STEPS * step)
                .then_some(schedule.start + MOST_STEPS * step)
                .or(section.until);
        }
        let shows_prior =
            study.verb() == Verb::Infer && !point.is_empty() && !model.observations.is_empty();
        if shows_prior && model.is_timed() && simulator.span() > 0.0 {
            let curves =
                prior_curves(simulator.clone(), &section, &mut prior, seed, context).await?;
            report.tables.insert("prior_curves".into(), curves);
        }
        let sliders = slider_table(&mut prior, &point);
        Ok(Self {
            report,
            observed,
            runnable: Some(Runnable {
                simulator,
                section,
                sliders,
                seed,
            }),
        })
    }
}

/// Each unknown's value, and a range for its slider: its bounds, or the bulk of its prior where it has none.
fn slider_table(prior: &mut Prior, point: &[f64]) -> Table {
    let table = Table::new()
        .with_text("name", &prior.names)
        .with_numbers("value", point.iter().copied());
    [("low", SLIDER_TAIL, 0), ("high", 1.0 - SLIDER_TAIL, 1)]
        .into_iter()
        .fold(table, |table, (name, share, side)| {
            let bulk = prior.quantiles(share);
            let ends = prior.bounds.iter().zip(bulk).map(|(ends, bulk)| {
                if (ends[1] - ends[0]).is_finite() {
                    ends[side]
                } else {
                    bulk
                }
            });
            table.with_numbers(name, ends)
        })
}

async fn prior_curves(
    simulator: Simulator,
    section: &SimulateSection,
    prior: &mut Prior,
    seed: Seed,
    context: &Context,
) -> Result<Table> {
    let model = simulator.model();
    let seed = seed.stage("prior curves");
    // A change, like an input that belongs to a row, has a value only at the data's own times.
    let by_row = model.dynamics() == Dynamics::Static
        || model
            .observations
            .iter()
            .any(|each| model.is_change(&each.outcome));
    let mut simulator = if by_row {
        simulator
    } else {
        simulation::on_times(simulator, section, ROWS_OF_A_PRIOR_CURVE)?
    };
    simulator.problem.conditions.truncate(1);
    simulator.problem.conditions[0].truncate(SHOWN_ROWS);
    let bank = simulator
        .run(
            &prior.draw(PRIOR_CURVES, seed)?,
            Record::Centres,
            seed,
            false,
            context,
        )
        .await?;
    let runs =
        (0..bank.statuses.len()).flat_map(|run| std::iter::repeat_n(run as f64, bank.times.len()));
    let mut table = Table::new().with_numbers(".run", runs);
    table.columns.extend(bank.rows_table().columns);
    Ok(table)
}
