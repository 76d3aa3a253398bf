//! The part of a preview that is worked out once for a text: its data, its simulator and its sliders.

use super::run::{Previewed, Runnable};
use crate::error::{Error, Kind, Result};
use crate::math::{Seed, with_separators};
use crate::model::{Model, split_level};
use crate::problem::Prior;
use crate::report::Report;
use crate::simulate::Simulator;
use crate::study::format::{SimulateSection, Study, Verb};
use crate::study::observed::{self, Observed};
use crate::study::simulation::{self, SHOWN_REPLICATES, SHOWN_ROWS};
use crate::study::values;
use std::cell::RefCell;
use std::rc::Rc;

/// A preview shows only the beginning of a longer stochastic run.
const MOST_STEPS: f64 = 100_000.0;
/// Where a prior is unbounded, its slider leaves out this much of it at each end.
const SLIDER_TAIL: f64 = 0.01;

/// All of a preview that an unknown's slider does not change.
pub struct Backdrop {
    pub study: Study,
    pub model: Model,
    pub observed: Option<Rc<Observed>>,
    /// The data's tables, or why none could be simulated.
    pub shown: Previewed,
    /// Absent if the model has a network, which must be trained before it can run.
    pub runnable: Option<Runnable>,
}

/// Whether the model can be drawn while a question about the data stands.
pub fn needs_no_data(study: &Study, model: &Model) -> bool {
    model.observed_columns().is_empty()
        && model.inputs.is_empty()
        && model.networks.is_empty()
        && model.date_without_calendar.is_none()
        && study.dates.is_empty()
}

impl Backdrop {
    /// `observe` gives the study's data.
    pub async fn of(
        study: Study,
        hurried: bool,
        observe: impl AsyncFnOnce(&Study, &Model) -> Result<Option<Rc<Observed>>>,
    ) -> Result<Self> {
        let model = Model::parse(&study.model)?;
        let mut shown = Previewed::default();
        let is_simulated = study
            .data
            .as_ref()
            .is_some_and(|data| data.file.is_none() && data.text.is_none());
        let observed = if hurried && is_simulated {
            Ok(None)
        } else {
            observe(&study, &model).await
        };
        let observed = match observed {
            Err(error) if !is_simulated && error.is_question() && needs_no_data(&study, &model) => {
                None
            }
            // A run of the model is the best clue to why it gave no data.
            Err(error) if is_simulated && is_fault(&error) && model.networks.is_empty() => {
                shown.failure = Some(error);
                None
            }
            observed => observed?,
        };
        let dated = study.on_calendar(model, observed.as_deref());
        let (study, model) = dated.map_err(|error| shown.failure.clone().unwrap_or(error))?;
        if let Some(observed) = &observed {
            show_data(observed, model.networks.is_empty(), &mut shown);
        }
        let runnable = match model.networks.is_empty() {
            true => {
                let runnable = runnable(&study, &model, observed.as_deref(), &mut shown);
                Some(runnable.map_err(|error| shown.failure.clone().unwrap_or(error))?)
            }
            false => None,
        };
        Ok(Self {
            study,
            model,
            observed,
            shown,
            runnable,
        })
    }
}

fn is_fault(error: &Error) -> bool {
    matches!(error.kind, Kind::Failed | Kind::NoCycles) && !error.is_question()
}

/// Beside a run, only the replicates that are run are shown.
fn show_data(observed: &Observed, is_run: bool, shown: &mut Previewed) {
    let mut report = Report::default();
    observed.add_to(&mut report);
    let replicates = observed.series.groups.len();
    if is_run && replicates > SHOWN_REPLICATES && observed.series.times.is_some() {
        let data = &mut report.tables["data"];
        *data = data.slice(0..simulation::rows_of_first(data, SHOWN_REPLICATES));
        shown.notes.push(format!(
            "These are the first {SHOWN_REPLICATES} of {} replicates. Simulate runs them all.",
            with_separators(replicates)
        ));
    }
    for (name, table) in report.tables {
        let fewer = simulation::shown(&table, SHOWN_ROWS);
        if name == "data" && table.numbers("time").is_some() && fewer.rows() < table.rows() {
            shown.notes.push(format!(
                "Of the data's {} rows, only the highs and lows are drawn.",
                with_separators(table.rows())
            ));
        }
        shown.tables.insert(name, fewer);
    }
}

fn runnable(
    study: &Study,
    model: &Model,
    observed: Option<&Observed>,
    shown: &mut Previewed,
) -> Result<Runnable> {
    let simulator = observed::simulator_of_first(study, model.clone(), observed, SHOWN_REPLICATES)?;
    let mut prior = Prior::new(simulator.model());
    let mut section = study.simulate.clone().unwrap_or_default();
    let data = study.data.clone().unwrap_or_default();
    let mut resting = data.truth;
    if study.verb() == Verb::Simulate {
        // A level may be that of a replicate that is not run here.
        let is_whole = observed.is_none_or(|it| it.series.groups.len() <= SHOWN_REPLICATES);
        let mut checked = section.values.clone();
        checked.retain(|name, _| is_whole || split_level(name).1.is_none());
        values::check(&checked, &prior.names)?;
        resting.extend(section.values.clone());
    }
    let truth = observed.and_then(|observed| observed.truth.as_ref());
    let shares = truth.map(|truth| truth.shares.clone()).unwrap_or_default();
    let mut point = values::point(simulator.model(), &mut prior, &resting)?;
    values::place_levels(
        simulator.model(),
        &mut prior,
        &[&resting],
        &shares,
        &mut point,
    )?;

    section.every = None;
    section.until = section
        .until
        .filter(|_| section.grid.is_none() || model.cycles.is_none());
    if shown.failure.is_some() {
        let of_data = data.until.filter(|&until| until > 0.0 && until.is_finite());
        section.until = section.until.or(of_data);
    }
    if let Some(until) = affordable_end(&simulator, &section)? {
        section.until = Some(until);
        let note = "This is only the beginning of the run. Simulate shows all of it.";
        shown.notes.push(note.into());
    }
    Ok(Runnable {
        ranges: slider_ranges(&mut prior),
        prior: RefCell::new(prior),
        point,
        resting,
        shares,
        seed: Seed(study.seed),
        calendar: observed.and_then(Observed::calendar),
        simulator,
        section,
    })
}

/// Where a run in fixed steps must be cut short to follow a slider, if it must.
fn affordable_end(simulator: &Simulator, section: &SimulateSection) -> Result<Option<f64>> {
    if !simulator.problem.has_fixed_steps() {
        return Ok(None);
    }
    let whole = simulation::on_times(simulator.clone(), section, 1.0)?;
    let affordable = MOST_STEPS * whole.step();
    let start = whole.problem.conditions[0].schedule.start;
    Ok((whole.span() > affordable).then_some(start + affordable))
}

/// A range for each unknown's slider: its bounds, or the bulk of its prior where it has none.
fn slider_ranges(prior: &mut Prior) -> Vec<[f64; 2]> {
    let [lows, highs] = [SLIDER_TAIL, 1.0 - SLIDER_TAIL].map(|share| prior.quantiles(share));
    let range = |(unknown, &ends): (usize, &[f64; 2])| match (ends[1] - ends[0]).is_finite() {
        true => ends,
        false => [lows[unknown], highs[unknown]],
    };
    prior.bounds.iter().enumerate().map(range).collect()
}
