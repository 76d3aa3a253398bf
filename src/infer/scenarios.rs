//! Scenarios: changed models, run at the posterior's draws and with the same noise as the model as it is.

use super::draws::Draws;
use super::inference::Inference;
use super::reports::{RESOLUTION, UNRESOLVED, pilots};
use super::tracer::{RUNS, Tracer};
use super::variant::Variant;
use crate::analysis::{
    Grid, Reading, Reporter, band, band_table, interval_in_words, interval_table,
};
use crate::error::{Error, Result};
use crate::math::{count, in_words};
use crate::model::{FORMER, split_level};
use crate::report::Report;
use crate::simulate::{Departures, Pairing, Simulator};
use crate::table::Table;
use std::rc::Rc;

/// Random pairs are shared among the workers in tasks of this many.
const PAIRS_PER_TASK: usize = 50;
/// A scenario's sentence quotes no more differences than this, and only so many scenarios have one.
const HEADLINED: usize = 2;
const MOST_SENTENCES: usize = 3;
/// Two solves of the same equations may differ by this share.
const SOLVER_NOISE: f64 = 1e-5;
/// Leads the name of a column of differences from the model as it is.
const DIFFERENCE: &str = "difference_";

/// The runs of the model as it is.
pub struct Baseline {
    /// With the forecast's rows.
    shown: Simulator,
    grid: Grid,
    points: Vec<Vec<f64>>,
    states: Vec<Vec<f64>>,
}

/// One model's runs, by name.
struct Outcomes {
    columns: Vec<String>,
    /// For each run, a row of those at each of the forecast's times.
    paths: Vec<Vec<f64>>,
    names: Vec<String>,
    /// For each run, one for each of those.
    numbers: Vec<Vec<f64>>,
}

impl Outcomes {
    fn has_paths_of(&self, other: &Self) -> bool {
        let mut pairs = self
            .paths
            .iter()
            .flatten()
            .zip(other.paths.iter().flatten());
        let largest = other
            .paths
            .iter()
            .flatten()
            .fold(0.0, |most, it| it.abs().max(most));
        self.columns == other.columns
            && pairs.all(|(own, other)| (own - other).abs() <= SOLVER_NOISE * largest)
    }
}

/// Refuses a scenario that cannot be run beside the model.
pub fn check(simulator: &Simulator, scenario: &Variant) -> Result<()> {
    let [model, changed] = [simulator, &scenario.simulator].map(Simulator::model);
    let lost = model
        .states
        .iter()
        .find(|it| !changed.state_names().contains(&it.name));
    let reason = if !model.is_timed() {
        "these rows have no times to run it through".into()
    } else if model.map.as_ref().map(|it| it.step) != changed.map.as_ref().map(|it| it.step) {
        "it changes how time steps on".into()
    } else if let Some(state) = lost.filter(|_| model.is_random()) {
        format!("it has no state `{}` to set out from", state.name)
    } else if simulator.problem.conditions.len() != scenario.simulator.problem.conditions.len() {
        "it has other replicates".into()
    } else {
        return Ok(());
    };
    let error = Error::new(format!(
        "The scenario `{}` cannot be set beside the model, because {reason}.",
        scenario.name
    ));
    Err(error.hint("Change only values, rates and events, or fit it as a study of its own."))
}

impl Baseline {
    /// Under a random model it suits any scenarios, and not only these.
    pub async fn new(tracer: &Tracer<'_>, draws: &Draws, scenarios: &[Variant]) -> Result<Self> {
        let inference = tracer.inference;
        let shown = inference.forecaster();
        let others = scenarios
            .iter()
            .map(|it| &it.simulator)
            .filter(|_| !shown.model().is_random());
        let others: Vec<_> = others.collect();
        let grid = Grid::new(
            &shown,
            &others,
            &pilots(draws),
            RESOLUTION,
            inference.context,
        )
        .await?;
        let points = draws.spaced(RUNS);
        let states = tracer
            .states(
                &grid.applied_to(&shown),
                &points,
                inference.seed.stage("scenarios"),
            )
            .await?;
        Ok(Self {
            shown,
            grid,
            points,
            states,
        })
    }

    /// Adds the tables `scenarios` and `scenario_forecast`, and a sentence on each scenario.
    pub async fn compare(
        &self,
        inference: &Inference<'_>,
        scenarios: &[Variant],
        report: &mut Report,
    ) -> Result<()> {
        let own = self.grid.applied_to(&self.shown);
        let is_random = own.model().is_random();
        let as_it_is = (!is_random).then(|| self.outcomes(&own, &self.points, &self.states));
        let seed = inference.seed.stage("scenarios");
        let mut numbers = Table::new();
        let mut forecasts = Table::new();
        for (index, scenario) in scenarios.iter().enumerate() {
            let mut changed = self.grid.applied_to(&scenario.simulator);
            changed.problem.solver.tolerance = own.problem.solver.tolerance;
            Reporter::check(
                changed.model(),
                &changed.problem.conditions,
                scenario.series.calendar,
            )?;
            let points = scenario.points(own.model(), &self.points, seed.stage("priors"));
            let paired;
            let (outcomes, as_it_is) = if let Some(as_it_is) = &as_it_is {
                let all = points.iter().map(Vec::as_slice).collect();
                let states = changed.states_at(&all, seed, inference.context).await?;
                (self.outcomes(&changed, &points, &states), as_it_is)
            } else {
                let pairs = self
                    .departures(inference, scenario, [&own, &changed], &points)
                    .await?;
                let (first, second): (Vec<_>, Vec<_>) =
                    pairs.into_iter().map(|[a, b]| (a, b)).unzip();
                paired = self.outcomes(&own, &self.points, &first);
                (self.outcomes(&changed, &points, &second), &paired)
            };
            let (table, sentence) = numbers_beside(scenario, &outcomes, as_it_is, report);
            numbers.append(table);
            report
                .answers
                .extend((index < MOST_SENTENCES).then_some(sentence));
            forecasts.append(self.forecast(&scenario.name, &outcomes, as_it_is));
        }
        if let more @ 1.. = scenarios.len().saturating_sub(MOST_SENTENCES) {
            report.answers.push(format!(
                "The table `scenarios` has {}.",
                count(more, "more scenario")
            ));
        }
        inference.publish(report, "scenarios", numbers);
        inference.publish(report, "scenario_forecast", forecasts);
        report.notes.push(match is_random {
            true => "A scenario keeps to the inferred path until it first acts. From there it and the model as it is both run freely, with the same noise.".into(),
            false => "Each scenario is run at the same draws as the model as it is, and is not fitted again.".into(),
        });
        if !self.grid.is_resolved && !report.notes.iter().any(|note| note == UNRESOLVED) {
            report.notes.push(UNRESOLVED.into());
        }
        Ok(())
    }

    async fn departures(
        &self,
        inference: &Inference<'_>,
        scenario: &Variant,
        simulators: [&Simulator; 2],
        points: &[Vec<f64>],
    ) -> Result<Vec<[Vec<f64>; 2]>> {
        let mut stepping = inference.simulator.stepping();
        stepping.step = stepping.step.min(scenario.simulator.step());
        let pairing = Rc::new(Pairing::new(simulators, stepping));
        let tasks = (0..points.len()).step_by(PAIRS_PER_TASK).map(|first| {
            let pair = |at: usize| {
                (
                    [self.points[at].clone(), points[at].clone()],
                    self.states[at].clone(),
                )
            };
            Departures {
                pairing: pairing.clone(),
                pairs: (first..points.len().min(first + PAIRS_PER_TASK))
                    .map(pair)
                    .collect(),
                seed: inference.seed.stage("departures").item(first),
            }
        });
        Ok(inference.context.map(tasks).await?.concat())
    }

    /// Where no report measures a run, the states at its end stand in.
    fn outcomes(&self, simulator: &Simulator, points: &[Vec<f64>], runs: &[Vec<f64>]) -> Outcomes {
        let model = simulator.model();
        let conditions = &simulator.problem.conditions;
        let mut reporter = Reporter::new(model, conditions);
        let width = model.states.len();
        let mut ends = Vec::new();
        let mut rows = 0;
        for condition in conditions
            .iter()
            .filter(|_| self.shown.model().measures.is_empty())
        {
            rows += condition.rows();
            let level = if conditions.len() > 1 {
                format!("[{}]", condition.name)
            } else {
                String::new()
            };
            let states = model.states.iter().zip((rows - 1) * width..);
            ends.extend(
                states.map(|(state, place)| (format!("{} at the end{level}", state.name), place)),
            );
        }
        let mut outcomes = Outcomes {
            columns: [model.state_names(), reporter.curves.clone()].concat(),
            paths: Vec::new(),
            names: reporter
                .numbers
                .iter()
                .chain(ends.iter().map(|it| &it.0))
                .cloned()
                .collect(),
            numbers: Vec::new(),
        };
        let curve_count = reporter.curves.len();
        for (point, states) in points.iter().zip(runs) {
            let Reading {
                curves,
                mut numbers,
                ..
            } = reporter.read(point, states);
            numbers.extend(ends.iter().map(|&(_, place)| states[place]));
            outcomes.numbers.push(numbers);
            outcomes.paths.push(
                self.grid
                    .shown_rows([(states, width), (&curves, curve_count)]),
            );
        }
        outcomes
    }

    fn forecast(&self, name: &str, outcomes: &Outcomes, as_it_is: &Outcomes) -> Table {
        let conditions = &self.shown.problem.conditions;
        let shared = outcomes.columns.iter().enumerate();
        let shared = shared.filter_map(|(own, name)| {
            Some((own, as_it_is.columns.iter().position(|it| it == name)?))
        });
        let shared: Vec<_> = shared.collect();
        let differences = shared
            .iter()
            .map(|&(own, _)| format!("{DIFFERENCE}{}", outcomes.columns[own]));
        let columns: Vec<_> = outcomes
            .columns
            .iter()
            .cloned()
            .chain(differences)
            .collect();
        let with_differences = |(own, other): (&Vec<f64>, &Vec<f64>)| {
            let mut run = Vec::with_capacity(2 * own.len());
            let others = other.chunks(as_it_is.columns.len().max(1));
            for (own, other) in own.chunks(outcomes.columns.len().max(1)).zip(others) {
                run.extend(own);
                run.extend(
                    shared
                        .iter()
                        .map(|&(at, other_at)| own[at] - other[other_at]),
                );
            }
            run
        };
        let runs: Vec<_> = outcomes
            .paths
            .iter()
            .zip(&as_it_is.paths)
            .map(with_differences)
            .collect();
        let bands = band_table(conditions, &columns, &runs);
        let mut table = Table::new().with_text(
            &bands.free_name("scenario"),
            std::iter::repeat_n(name, bands.rows()),
        );
        table.columns.extend(bands.columns);
        table.columns.retain(|name, _| !name.contains(FORMER));
        table
    }
}

/// A scenario's rows of the table `scenarios`, and its sentence.
fn numbers_beside(
    scenario: &Variant,
    outcomes: &Outcomes,
    as_it_is: &Outcomes,
    report: &mut Report,
) -> (Table, String) {
    let reports = &scenario.simulator.model().reports;
    let is_asked = |name: &str| reports.iter().any(|it| it.name == split_level(name).0);
    let mut names = Vec::new();
    let mut values = Vec::new();
    let mut differences = Vec::new();
    for (place, name) in outcomes.names.iter().enumerate() {
        let other = as_it_is.names.iter().position(|it| it == name);
        if other.is_some() || is_asked(name) {
            let pairs = outcomes.numbers.iter().zip(&as_it_is.numbers);
            let gaps = pairs
                .map(|(own, others)| vec![own[place] - other.map_or(f64::NAN, |at| others[at])]);
            names.push(name);
            values.push(band(&outcomes.numbers, place));
            differences.push(band(&gaps.collect::<Vec<_>>(), 0));
        }
    }
    let lost = as_it_is
        .names
        .iter()
        .filter(|name| is_asked(name) && !outcomes.names.contains(name));
    let lost: Vec<_> = lost.map(|name| format!("`{name}`")).collect();
    if !lost.is_empty() {
        report.notes.push(format!(
            "Under the scenario `{}`, what varies in time has a band in `scenario_forecast` in place of a number: {}.",
            scenario.name,
            in_words(lost)
        ));
    }
    let table = Table::new()
        .with_text("scenario", names.iter().map(|_| &scenario.name))
        .with_text("name", names.iter().copied());
    let table = interval_table(interval_table(table, "", &values), DIFFERENCE, &differences);

    let mut changed: Vec<_> = (0..names.len())
        .filter(|&at| {
            (0..3).any(|end| differences[at][end].abs() > SOLVER_NOISE * values[at][end].abs())
        })
        .collect();
    changed.sort_by_key(|&at| !is_asked(names[at]));
    let clause = |&at: &usize| {
        format!(
            "{} changes by {}",
            names[at],
            interval_in_words(differences[at])
        )
    };
    let clauses = match changed[..] {
        [] if values.iter().flatten().any(|it| it.is_nan()) => {
            "too many runs failed to tell what changes".into()
        }
        [] if !scenario.is_as_it_is && outcomes.has_paths_of(as_it_is) => {
            "no run changes at all. A line has no effect if it acts after the forecast's end, on an observation, or on a \
             population's value, whose levels keep the values that were fitted"
                .into()
        }
        [] => "no number in the table changes".into(),
        _ => in_words(changed.iter().take(HEADLINED).map(clause)),
    };
    (
        table,
        format!("Under the scenario \"{}\", {clauses}.", scenario.name),
    )
}
