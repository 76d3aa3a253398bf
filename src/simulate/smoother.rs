//! Runs of a stochastic model that follow the path that the data took, and then go on freely.
//!
//! This is the ensemble Kalman smoother with simulated observations (Evensen and van Leeuwen, 2000), which needs no
//! likelihood. At each value of the data every run simulates its own, y, and each recent state v moves by
//! cov(v, y)/var(y) × (value − y). That is exact for a linear model with normal noise, and an approximation for others.

use super::observer::{Lanes, Observer};
use super::{Record, Simulator};
use crate::error::Result;
use crate::kernel::LANES;
use crate::math::{Rng, Seed, sorted};
use crate::problem::{AncestralSampler, Condition, Limits, Outputs, Points};
use crate::solve::{Propagator, Sde, Side};
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// A value corrects the states as far back as this many observed times.
const LAG: usize = 5;
/// A state that has never been negative keeps at least this share of itself in a correction.
const LEAST_SHARE: f64 = 0.1;
/// Runs whose variance is under this share of their mean square agree but for rounding.
const ROUNDING: f64 = 1e-20;
const STEPS_BETWEEN_PAUSES: f64 = 4096.0;

/// Gives for each run its states at each time of `shown`.
#[derive(Serialize, Deserialize)]
pub struct Smoother {
    pub simulator: Rc<Simulator>,
    /// Which of the problem's conditions is run.
    pub condition: usize,
    /// That condition's data, row after row. NaN is missing.
    pub cells: Vec<f64>,
    /// A censored cell holds its limit, and so does each run's own value that lies beyond that.
    pub limits: Limits,
    /// Ascending.
    pub shown: Vec<f64>,
    /// A whole number of blocks.
    pub points: Points,
    pub seed: Seed,
}

/// One quantity in every run.
type Ensemble = Vec<f64>;

struct Block {
    propagator: Sde<LANES>,
    observer: Observer<LANES>,
    rng: Rng,
}

impl Task for Smoother {
    const NAME: &'static str = "smooth";
    type Output = Vec<Vec<f64>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let model = self.simulator.model();
        let condition = &self.simulator.problem.conditions[self.condition];
        let outputs = Outputs::new(condition);
        let firsts = (0..self.points.count).step_by(LANES);
        let mut blocks: Vec<_> = firsts
            .map(|first| self.block(first, condition, &outputs))
            .collect();
        let mut times = sorted(
            outputs
                .times
                .iter()
                .map(|output| output.time)
                .chain(self.shown.iter().copied()),
        );
        times.dedup();
        // The states at each time that is shown.
        let mut kept: Vec<Vec<Ensemble>> = Vec::new();
        // How many times had been kept by each observed time.
        let mut marks = Vec::new();
        let mut is_positive = vec![true; model.states.len()];
        let mut now = 0;
        for time in times {
            while let Some(output) = outputs.times.get(now).filter(|it| it.time == time) {
                let mut states = self
                    .advance(&mut blocks, time, output.side, &mut is_positive, context)
                    .await?;
                if outputs.times[now].rows.is_empty() {
                    blocks.iter_mut().for_each(|block| block.look(now));
                } else {
                    marks.push(kept.len());
                    let recent = &mut kept[marks[marks.len().saturating_sub(1 + LAG)]..];
                    self.update(
                        &mut blocks,
                        &outputs,
                        now,
                        &mut states,
                        recent,
                        &is_positive,
                    );
                }
                now += 1;
            }
            let states = self
                .advance(&mut blocks, time, Side::After, &mut is_positive, context)
                .await?;
            kept.resize(self.shown.partition_point(|&shown| shown <= time), states);
        }
        let path = |run: usize| {
            kept.iter()
                .flatten()
                .map(|ensemble| ensemble[run])
                .collect()
        };
        Ok((0..self.points.count).map(path).collect())
    }
}

impl Smoother {
    fn block(&self, first: usize, condition: &Condition, outputs: &Outputs) -> Block {
        let model = self.simulator.model();
        let seed = self.seed.item(first);
        let mut rng = seed.stage("observations").rng();
        let mut values = vec![[0.0; LANES]; model.run_variables().len()];
        condition.bind(
            std::array::from_fn(|lane| self.points.get(first + lane)),
            &mut values,
        );
        AncestralSampler::of_draws(model).fill_lanes(&mut values, &mut rng);
        let mut propagator = Sde::new(model, self.simulator.stepping());
        propagator.begin(&values, &condition.schedule, seed);
        let mut observer = Observer::new(model, Record::Observations);
        observer.fix(&values);
        observer.prepare(outputs);
        Block {
            propagator,
            observer,
            rng,
        }
    }

    /// Moves every run on, and gives the states.
    async fn advance(
        &self,
        blocks: &mut [Block],
        time: f64,
        side: Side,
        is_positive: &mut [bool],
        context: &Context,
    ) -> Result<Vec<Ensemble>> {
        let schedule = &self.simulator.problem.conditions[self.condition].schedule;
        let stride = STEPS_BETWEEN_PAUSES * self.simulator.step();
        for Block { propagator, .. } in blocks.iter_mut() {
            while propagator.time() < time {
                let next = (propagator.time() + stride).max(propagator.time().next_up());
                propagator.advance(time.min(next), Side::Before, schedule);
                context.pause().await?;
            }
            propagator.advance(time, side, schedule);
        }
        let across = |state: usize| {
            blocks
                .iter()
                .flat_map(|block| block.propagator.states()[state])
                .collect()
        };
        let states: Vec<Ensemble> = (0..is_positive.len()).map(across).collect();
        for (is_positive, ensemble) in is_positive.iter_mut().zip(&states) {
            *is_positive &= !ensemble.iter().any(|&value| value < 0.0);
        }
        Ok(states)
    }

    /// Corrects the present and recent states by the rows of one output time, and has the runs go on from there.
    fn update(
        &self,
        blocks: &mut [Block],
        outputs: &Outputs,
        now: usize,
        states: &mut [Ensemble],
        recent: &mut [Vec<Ensemble>],
        is_positive: &[bool],
    ) {
        let condition = &self.simulator.problem.conditions[self.condition];
        let rows = &outputs.times[now].rows;
        let width = self.simulator.model().observations.len();
        let mut simulated = vec![Ensemble::new(); rows.len() * width];
        // A later change is measured from these, so they must move with the present states.
        let mut origins = vec![Ensemble::new(); blocks[0].observer.history.values_mut().len()];
        for block in blocks.iter_mut() {
            block.observe(condition, outputs, now, &mut simulated);
            for (ensemble, lanes) in origins.iter_mut().zip(block.observer.history.values_mut()) {
                ensemble.extend(*lanes);
            }
        }
        for (cell, &value) in self.cells[rows.start * width..rows.end * width]
            .iter()
            .enumerate()
        {
            let (own, later) = simulated[cell..]
                .split_first_mut()
                .expect("each cell was simulated");
            for simulated in own.iter_mut() {
                *simulated = self.limits.recorded(rows.start * width + cell, *simulated);
            }
            let Some(innovation) = Innovation::new(value, own) else {
                continue;
            };
            for ensemble in later {
                innovation.correct(ensemble, false);
            }
            let moments = recent
                .iter_mut()
                .map(|moment| &mut moment[..])
                .chain([&mut *states]);
            for moment in moments.chain(origins.chunks_mut(is_positive.len())) {
                for (ensemble, &is_positive) in moment.iter_mut().zip(is_positive) {
                    innovation.correct(ensemble, is_positive);
                }
            }
        }
        replace_failures(states);
        for (block, first) in blocks.iter_mut().zip((0..).step_by(LANES)) {
            for (lanes, ensemble) in block.observer.history.values_mut().iter_mut().zip(&origins) {
                lanes.copy_from_slice(&ensemble[first..][..LANES]);
            }
            for lane in 0..LANES {
                let saved: Vec<_> = states
                    .iter()
                    .map(|ensemble| ensemble[first + lane])
                    .collect();
                block.propagator.restore(lane, &saved, &condition.schedule);
            }
            block.look(now);
        }
    }
}

impl Block {
    fn look(&mut self, now: usize) {
        self.observer.history.record(now, self.propagator.states());
    }

    /// Appends its runs' values for each cell of the rows at an output time.
    fn observe(
        &mut self,
        condition: &Condition,
        outputs: &Outputs,
        now: usize,
        simulated: &mut [Ensemble],
    ) {
        self.look(now);
        let mut lanes = Lanes::default();
        for row in outputs.times[now].rows.clone() {
            self.observer
                .record(condition, outputs, now, row, &mut self.rng, &mut lanes);
        }
        for (cell, ensemble) in simulated.iter_mut().enumerate() {
            ensemble.extend(lanes.rows.iter().map(|cells| cells[cell]));
        }
    }
}

/// One value of the data, against what each run simulated in its place.
struct Innovation {
    /// For each run that simulated one: its index, its weight in a regression's slope, and its error.
    runs: Vec<(usize, f64, f64)>,
}

impl Innovation {
    /// Nothing if the value is missing, or the runs agree but for rounding.
    fn new(value: f64, simulated: &[f64]) -> Option<Self> {
        let present = || {
            simulated
                .iter()
                .copied()
                .enumerate()
                .filter(|(_, own)| own.is_finite())
        };
        let count = present().count() as f64;
        let mean = present().map(|(_, own)| own).sum::<f64>() / count;
        let squares: f64 = present().map(|(_, own)| (own - mean).powi(2)).sum();
        let runs = present().map(|(run, own)| (run, (own - mean) / squares, value - own));
        (value.is_finite() && squares > ROUNDING * count * mean * mean).then(|| Self {
            runs: runs.collect(),
        })
    }

    fn correct(&self, ensemble: &mut [f64], is_positive: bool) {
        let present = || {
            self.runs
                .iter()
                .filter(|(run, ..)| ensemble[*run].is_finite())
        };
        // Measured from one run's value, a state that all runs share stays exactly as it is.
        let Some(origin) = present().next().map(|(run, ..)| ensemble[*run]) else {
            return;
        };
        let slope: f64 = present()
            .map(|(run, weight, _)| weight * (ensemble[*run] - origin))
            .sum();
        for &(run, _, error) in &self.runs {
            let moved = ensemble[run] + slope * error;
            ensemble[run] = if is_positive {
                moved.max(LEAST_SHARE * ensemble[run])
            } else {
                moved
            };
        }
    }
}

/// The data show that the real run got this far, so one that has failed takes the states of one that has not.
fn replace_failures(states: &mut [Ensemble]) {
    let is_sound = |run: &usize| states.iter().all(|ensemble| ensemble[*run].is_finite());
    let (sound, failed): (Vec<_>, Vec<_>) = (0..states[0].len()).partition(is_sound);
    for (&failed, &sound) in failed.iter().zip(sound.iter().cycle()) {
        for ensemble in states.iter_mut() {
            ensemble[failed] = ensemble[sound];
        }
    }
}
