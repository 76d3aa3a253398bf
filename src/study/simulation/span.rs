//! How long a run lasts, and when its rows are, where the study does not say.

use crate::error::Result;
use crate::math::round_step;
use crate::model::Model;
use crate::problem::Condition;
use crate::simulate::Simulator;
use crate::solve::{Schedule, Switch, check_on_steps, known_switches};
use crate::study::{SimulateSection, times};
use crate::table::Calendar;

/// A run lasts this many of the model's quickest time scale.
const SPAN: f64 = 50.0;
const SPAN_OF_CYCLES: f64 = 200.0;
/// A cycle that a delay drives lasts about four of it, so this many show several.
const SPAN_IN_DELAYS: f64 = 20.0;
/// The length of a run in which nothing moves, so that no time scale tells one.
const SPAN_AT_REST: f64 = 10.0;
/// A run goes on after its last event for at least this share of the time before it.
const LEAST_AFTERMATH: f64 = 0.25;
/// A forcing's switches are its quarter turns, and a run shows two whole turns.
const SWITCHES_OF_A_FORCING: f64 = 8.0;
/// A time more than this many spans away stands for "never", and a run to it might not end.
const FARTHEST_REACH: f64 = 1000.0;
/// A lengthened span is rounded up to about this many parts.
const ROUND_PARTS: f64 = 10.0;

/// Long enough for the model's own motion, its events and switches, and its forcing, in a run from `start`.
pub fn natural_span(simulator: &Simulator, start: f64) -> f64 {
    let model = simulator.model();
    let time_scales = match model.cycles {
        Some(_) => SPAN_OF_CYCLES,
        None => SPAN,
    };
    let own = simulator.time_scale * time_scales;
    let (own, farthest) = match own.is_finite() {
        true => (round_step(own), FARTHEST_REACH * own),
        false => (SPAN_AT_REST, f64::MAX),
    };
    let steps = model.map.iter().map(|map| SPAN * map.step);
    let delays = model
        .delays
        .iter()
        .filter_map(|it| model.graph.value(it.length));
    let own = steps
        .chain(delays.map(|delay| SPAN_IN_DELAYS * delay))
        .fold(own, f64::max);
    let known = simulator.problem.conditions[0]
        .schedule
        .occurrences()
        .iter();
    let timings = model.events.iter().flat_map(|event| event.timings());
    let latest = timings.map(|&timing| model.bounds_of(timing)[1]);
    let events = known.map(|it| it.time).chain(latest);
    let events = events.map(|time| Switch { time, every: 0.0 });
    let needed = events.chain(known_switches(model)).map(|switch| {
        let before = switch.time - start;
        match switch.every > 0.0 {
            true => SWITCHES_OF_A_FORCING * switch.every,
            false => before + own.min(before).max(LEAST_AFTERMATH * before),
        }
    });
    let needed = needed.filter(|&needed| needed > own && needed < farthest);
    needed.reduce(f64::max).map_or(own, |needed| {
        let part = round_step(needed / ROUND_PARTS);
        (needed / part).ceil() * part
    })
}

/// The length of a run from `start` that neither `until` nor data decide.
pub fn default_span(simulator: &Simulator, section: Option<&SimulateSection>, start: f64) -> f64 {
    let held = section.and_then(|section| section.default_span);
    held.unwrap_or_else(|| natural_span(simulator, start))
}

/// The start and the end of the first condition's run.
pub(super) fn ends(simulator: &Simulator, section: &SimulateSection) -> [f64; 2] {
    ends_of(
        &simulator.problem.conditions[0].schedule,
        simulator,
        section,
    )
}

fn ends_of(schedule: &Schedule, simulator: &Simulator, section: &SimulateSection) -> [f64; 2] {
    let start = schedule.start;
    let until = section
        .until
        .unwrap_or_else(|| match schedule.span() > 0.0 {
            true => schedule.end(),
            false => start + default_span(simulator, Some(section), start),
        });
    [start, until]
}

/// The simulator on its first condition, at the times that the section asks for, or else at about so many `rows`.
pub fn on_times(
    mut simulator: Simulator,
    section: &SimulateSection,
    rows: f64,
) -> Result<Simulator> {
    simulator.problem.conditions.truncate(1);
    each_on_times(simulator, section, rows)
}

/// The same for each of its conditions.
pub fn each_on_times(
    mut simulator: Simulator,
    section: &SimulateSection,
    rows: f64,
) -> Result<Simulator> {
    let problem = &simulator.problem;
    let given_step = problem.solver.step.filter(|_| problem.has_fixed_steps());
    let mut conditions = Vec::new();
    for condition in &problem.conditions {
        let [start, until] = ends_of(&condition.schedule, &simulator, section);
        let even = (until - start) / rows;
        let suited = match &problem.model.map {
            Some(map) => map.step * (even / map.step).ceil(),
            None => round_step(even)
                .max(given_step.unwrap_or(0.0))
                .min(until - start),
        };
        let times = times::spaced("simulate", start, until, section.every.unwrap_or(suited))?;
        let condition = condition.at(&problem.model, times);
        check_on_steps(&problem.model, &condition.schedule)?;
        conditions.push(condition);
    }
    simulator.problem.conditions = conditions;
    Ok(simulator)
}

/// Drops the replicates that the section leaves no room for two rows of, and counts them. The first stays if all would
/// go, so that its error is the study's.
pub fn keep_running(simulator: &mut Simulator, section: &SimulateSection) -> usize {
    let has_room = |condition: &&Condition| {
        let [start, until] = ends_of(&condition.schedule, simulator, section);
        until > start && section.every.is_none_or(|every| every <= until - start)
    };
    let all = &simulator.problem.conditions;
    let mut kept: Vec<_> = all.iter().filter(has_room).cloned().collect();
    if kept.is_empty() {
        kept.push(all[0].clone());
    }
    let dropped = all.len() - kept.len();
    simulator.problem.conditions = kept;
    dropped
}

/// A sentence on the first event that never happens in a run to `end`.
pub fn late_events(model: &Model, end: f64, calendar: Option<Calendar>) -> Option<String> {
    let events = model.events.iter();
    let firsts = events.filter_map(|event| event.times().iter().copied().reduce(f64::min));
    let time = firsts.filter(|&time| time > end).reduce(f64::min)?;
    Some(format!(
        "The event at {} comes after the run's end. A longer run shows it.",
        times::time_in_words(time, calendar)
    ))
}
