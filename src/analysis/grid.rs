//! Times that are close enough together to measure a run by, among which are those that a table shows.

use super::reporter::Reporter;
use crate::error::Result;
use crate::math::{Seed, quantile, sorted};
use crate::model::{Dynamics, Model, Statistic};
use crate::problem::{Condition, Points};
use crate::simulate::{Record, Simulator};
use crate::solve::{Schedule, known_switches_of};
use crate::work::Context;

/// A row stands this share of the span to each side of a jump or kink.
const BESIDE: f64 = 1e-7;
/// Past this many in a run, jumps and kinks are too close together to need rows of their own.
const MOST_STOPS: usize = 2000;
/// Each trial has this many times the rows of the one before.
const REFINEMENT: usize = 3;

/// How well measures must be resolved, and at what cost.
#[derive(Clone, Copy)]
pub struct Resolution {
    /// As a share of a number's size.
    pub tolerance: f64,
    pub most_rows: usize,
}

pub struct Grid {
    /// For each condition.
    pub times: Vec<Vec<f64>>,
    /// Among the rows of all the conditions, those that were asked for.
    shown: Vec<usize>,
    /// Whether more rows would change no number that matters.
    pub is_resolved: bool,
}

impl Grid {
    /// The rows of `shown`, and more if it has measures. Finer ones are tried at `pilots`. The `others` are models that
    /// will be run at the same times.
    pub async fn new(
        shown: &Simulator,
        others: &[&Simulator],
        pilots: &Points,
        resolution: Resolution,
        context: &Context,
    ) -> Result<Self> {
        let model = shown.model();
        let all = [&[shown], others].concat();
        let rows = shown.problem.times().count();
        let most_parts = (resolution.most_rows / rows).max(1);
        if let Some(map) = &model.map {
            let steps = shown
                .problem
                .conditions
                .iter()
                .map(|it| it.schedule.span() / map.step);
            let is_resolved = steps.sum::<f64>() <= resolution.most_rows as f64;
            let grid = Self::divided(&all, if is_resolved { usize::MAX } else { most_parts });
            return Ok(Self {
                is_resolved: is_resolved || model.measures.is_empty(),
                ..grid
            });
        }
        let mut grid = Self::divided(&all, 1);
        // Two runs of a random model differ by more than their rows would explain.
        if model.is_random() || !model.draws.is_empty() || model.measures.is_empty() {
            return Ok(grid);
        }
        let mut numbers = grid.numbers(shown, pilots, context).await?;
        let mut parts = 1;
        while parts < most_parts {
            parts = (parts * REFINEMENT).min(most_parts);
            let finer = Self::divided(&all, parts);
            let finer_numbers = finer.numbers(shown, pilots, context).await?;
            if agree(&numbers, &finer_numbers, resolution.tolerance) {
                return Ok(grid);
            }
            grid = finer;
            numbers = finer_numbers;
        }
        Ok(Self {
            is_resolved: false,
            ..grid
        })
    }

    /// With each gap between the first simulator's rows in so many parts, or in whole steps of a map.
    fn divided(simulators: &[&Simulator], parts: usize) -> Self {
        let mut grid = Self {
            times: Vec::new(),
            shown: Vec::new(),
            is_resolved: true,
        };
        let map = &simulators[0].model().map;
        let mut first = 0;
        for (index, Condition { schedule, .. }) in
            simulators[0].problem.conditions.iter().enumerate()
        {
            let mut times = schedule.times.clone();
            for pair in schedule.times.windows(2) {
                let gap = pair[1] - pair[0];
                let steps = map.as_ref().map(|map| (gap / map.step).round());
                let parts = steps.map_or(parts, |steps| parts.min(steps as usize));
                let share = |part: usize| match steps {
                    Some(steps) => (steps * part as f64 / parts as f64).round() / steps,
                    None => part as f64 / parts as f64,
                };
                times.extend((1..parts).map(|part| pair[0] + gap * share(part)));
            }
            for simulator in simulators.iter().filter(|_| map.is_none()) {
                let own = simulator.problem.conditions[index]
                    .schedule
                    .at(schedule.times.clone());
                times.extend(landmarks(simulator.model(), &own));
            }
            let mut times = sorted(times);
            times.dedup();
            let place = |&time: &f64| first + times.partition_point(|&row| row < time);
            grid.shown.extend(schedule.times.iter().map(place));
            first += times.len();
            grid.times.push(times);
        }
        grid
    }

    pub fn rows(&self) -> usize {
        self.times.iter().map(Vec::len).sum()
    }

    /// The same runs, with these rows.
    pub fn applied_to(&self, simulator: &Simulator) -> Simulator {
        let mut own = simulator.clone();
        for (condition, times) in own.problem.conditions.iter_mut().zip(&self.times) {
            *condition = condition.at(simulator.model(), times.clone());
        }
        own
    }

    /// The rows that are shown, of some lists side by side. Each has so many values in each row of the grid.
    pub fn shown_rows<const N: usize>(&self, lists: [(&[f64], usize); N]) -> Vec<f64> {
        let parts = |&row: &usize| lists.map(|(values, width)| &values[row * width..][..width]);
        self.shown
            .iter()
            .flat_map(parts)
            .flatten()
            .copied()
            .collect()
    }

    async fn numbers(
        &self,
        shown: &Simulator,
        points: &Points,
        context: &Context,
    ) -> Result<Vec<Vec<f64>>> {
        let simulator = self.applied_to(shown);
        let runs = simulator.states_at(points, Seed(0), context).await?;
        let mut reporter = Reporter::new(simulator.model(), &simulator.problem.conditions);
        let readings = points
            .iter()
            .zip(runs)
            .map(|(point, states)| reporter.read(point, &states));
        Ok(readings.map(|it| it.numbers).collect())
    }
}

impl Simulator {
    /// The states of a run at each point. A model without states has none, and needs no run.
    pub async fn states_at(
        &self,
        points: &Points,
        seed: Seed,
        context: &Context,
    ) -> Result<Vec<Vec<f64>>> {
        if self.model().dynamics() == Dynamics::Static {
            return Ok(vec![Vec::new(); points.count]);
        }
        let bank = self
            .run(points, Record::States, seed, false, context)
            .await?;
        Ok(bank.runs().map(|run| run.rows.to_vec()).collect())
    }
}

/// The times that reports name, and both sides of each jump and kink.
fn landmarks(model: &Model, schedule: &Schedule) -> Vec<f64> {
    if model.measures.is_empty() {
        return Vec::new();
    }
    let mut formulas = model.rates();
    formulas.extend(model.measures.iter().map(|it| it.formula.node));
    let switches = known_switches_of(model, &formulas);
    let next = |&time: &f64| Some(schedule.next_stop(time, &switches));
    let stops = std::iter::successors(next(&schedule.start), next);
    let mut stops: Vec<_> = stops
        .take_while(|&time| time <= schedule.end())
        .take(MOST_STOPS)
        .collect();
    if stops.len() == MOST_STOPS {
        stops.clear();
    }
    let named = model.measures.iter().filter_map(|it| match it.statistic {
        Statistic::At(time) => Some(time),
        _ => None,
    });
    let margin = BESIDE * schedule.span();
    let sides = stops
        .into_iter()
        .flat_map(|time| [time - margin, time, time + margin]);
    let times = sides.chain(named).map(|time| schedule.snapped(time));
    times
        .filter(|time| (schedule.start..=schedule.end()).contains(time))
        .collect()
}

/// By the typical pilot, since the time of a peak may leap from one hump to another.
fn agree(coarse: &[Vec<f64>], fine: &[Vec<f64>], tolerance: f64) -> bool {
    (0..fine[0].len()).all(|number| {
        let pairs = || {
            coarse
                .iter()
                .zip(fine)
                .map(|(coarse, fine)| (coarse[number], fine[number]))
        };
        let gaps = sorted(pairs().map(|(coarse, fine)| (coarse - fine).abs()));
        let size = pairs().fold(0.0, |size, (_, fine)| fine.abs().max(size));
        gaps.is_empty() || quantile(&gaps, 0.5) <= tolerance * size
    })
}
