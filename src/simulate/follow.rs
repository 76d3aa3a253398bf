//! Runs of a stochastic model that follow the path that the data took, and then go on freely.
//!
//! This is the ensemble Kalman smoother with simulated observations (Evensen and van Leeuwen, 2000), which needs no
//! likelihood. At each value of the data every run simulates its own, y, and each recent state v moves by
//! cov(v, y)/var(y) × (value − y). That is exact for a linear model with normal noise, and an approximation for others.

use super::batch::Lanes;
use super::observer::Observer;
use super::sampler::Sampler;
use super::{Points, Record, Simulator, Status};
use crate::error::Result;
use crate::kernel::LANES;
use crate::math::{Rng, Seed};
use crate::solve::{Course, Path, Sde};
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// A value corrects the states as far back as this many observed times.
const LAG: usize = 5;
/// A state that has never been negative keeps at least this share of itself in a correction.
const LEAST_SHARE: f64 = 0.1;
const STEPS_BETWEEN_PAUSES: f64 = 4096.0;

/// Gives for each run its states at each time of `shown`.
#[derive(Serialize, Deserialize)]
pub struct Follow {
    pub simulator: Rc<Simulator>,
    pub replicate: usize,
    /// That replicate's data, row after row. NaN is missing.
    pub cells: Vec<f64>,
    /// Ascending.
    pub shown: Vec<f64>,
    /// A whole number of blocks.
    pub points: Points,
    pub seed: Seed,
}

/// One quantity in every run.
type Spread = Vec<f64>;

struct Block {
    path: Sde<LANES>,
    observer: Observer<LANES>,
    rng: Rng,
}

impl Task for Follow {
    const NAME: &'static str = "follow";
    type Output = Vec<Vec<f64>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let model = &self.simulator.model;
        let course = &self.simulator.courses[self.replicate];
        let states = model.states.len();
        let width = model.observations.len();
        let mut blocks: Vec<_> = (0..self.points.count)
            .step_by(LANES)
            .map(|first| self.block(first, course))
            .collect();
        let mut times = crate::math::sorted(course.times.iter().chain(&self.shown).copied());
        times.dedup();
        let (mut kept, mut is_positive): (Vec<Vec<Spread>>, _) = (Vec::new(), vec![true; states]);
        // How many times had been kept by each observed time.
        let mut marks = Vec::new();
        for time in times {
            for Block { path, .. } in &mut blocks {
                let stride = STEPS_BETWEEN_PAUSES * self.simulator.step();
                while path.time() < time {
                    path.advance(
                        time.min(path.time() + stride).max(path.time().next_up()),
                        course,
                    );
                    context.pause().await?;
                }
            }
            let across = |state: usize| {
                blocks
                    .iter()
                    .flat_map(|block| block.path.states()[state])
                    .collect()
            };
            let mut now: Vec<Spread> = (0..states).map(across).collect();
            is_positive
                .iter_mut()
                .zip(&now)
                .for_each(|(is, now)| *is &= !now.iter().any(|&value| value < 0.0));
            let rows = course.times.partition_point(|&row| row < time)
                ..course.times.partition_point(|&row| row <= time);
            if !rows.is_empty() {
                let mut simulated = vec![Spread::new(); rows.len() * width];
                blocks
                    .iter_mut()
                    .for_each(|block| block.observe(course, rows.clone(), &mut simulated));
                marks.push(kept.len());
                let recent = &mut kept[marks[marks.len().saturating_sub(1 + LAG)]..];
                for (at, value) in self.cells[rows.start * width..rows.end * width]
                    .iter()
                    .enumerate()
                {
                    let (own, later) = simulated[at..]
                        .split_first_mut()
                        .expect("each cell was simulated");
                    let Some(surprise) = Surprise::new(*value, own) else {
                        continue;
                    };
                    later
                        .iter_mut()
                        .for_each(|spread| surprise.correct(spread, false));
                    for moment in recent.iter_mut().chain([&mut now]) {
                        moment
                            .iter_mut()
                            .zip(&is_positive)
                            .for_each(|(spread, &is)| surprise.correct(spread, is));
                    }
                }
                replace_failures(&mut now);
                blocks
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, block)| block.resume(&now, index * LANES));
            }
            kept.resize(self.shown.partition_point(|&shown| shown <= time), now);
        }
        Ok((0..self.points.count)
            .map(|run| kept.iter().flatten().map(|spread| spread[run]).collect())
            .collect())
    }
}

impl Follow {
    fn block(&self, first: usize, course: &Course) -> Block {
        let model = &self.simulator.model;
        let seed = self.seed.item(first);
        let mut values = vec![[0.0; LANES]; model.run_variables().len()];
        let mut rng = seed.stage("observations").rng();
        for (unknown, value) in values[..model.unknowns.len()].iter_mut().enumerate() {
            *value = std::array::from_fn(|lane| {
                self.points.get(first + lane)[model.unknown_in(self.replicate, unknown)]
            });
        }
        Sampler::of_draws(model).fill_lanes(&mut values, &mut rng);
        let mut path = Sde::new(model, self.simulator.step());
        let mut observer = Observer::new(model, Record::Observations);
        path.begin(&values, course, seed);
        observer.fix(&values);
        observer.remember(path.states());
        Block {
            path,
            observer,
            rng,
        }
    }
}

impl Block {
    /// Appends its runs' values for each cell of these rows.
    fn observe(&mut self, course: &Course, rows: std::ops::Range<usize>, simulated: &mut [Spread]) {
        let mut lanes = Lanes {
            statuses: [Status::Ok; LANES],
            rows: Default::default(),
        };
        rows.for_each(|row| {
            self.observer
                .record(&self.path, course, row, &mut self.rng, &mut lanes)
        });
        for (cell, spread) in simulated.iter_mut().enumerate() {
            spread.extend(lanes.rows.iter().map(|cells| cells[cell]));
        }
    }

    fn resume(&mut self, states: &[Spread], first: usize) {
        let own = self.path.states_mut().iter_mut().zip(states);
        own.for_each(|(lanes, spread)| lanes.copy_from_slice(&spread[first..][..LANES]));
        self.observer.remember(self.path.states());
    }
}

/// One value of the data, against what each run simulated in its place.
struct Surprise {
    /// For each run that simulated one: its index, its weight in a regression's slope, and its error.
    runs: Vec<(usize, f64, f64)>,
}

impl Surprise {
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
        (value.is_finite() && squares > 1e-20 * count * mean * mean).then(|| Self {
            runs: runs.collect(),
        })
    }

    fn correct(&self, spread: &mut [f64], is_positive: bool) {
        // Measured from one run's value, a state that all runs share stays exactly as it is.
        let present = || {
            self.runs
                .iter()
                .filter(|(run, ..)| spread[*run].is_finite())
        };
        let Some(origin) = present().next().map(|(run, ..)| spread[*run]) else {
            return;
        };
        let slope: f64 = present()
            .map(|(run, weight, _)| weight * (spread[*run] - origin))
            .sum();
        for &(run, _, error) in &self.runs {
            let moved = spread[run] + slope * error;
            spread[run] = if is_positive {
                moved.max(LEAST_SHARE * spread[run])
            } else {
                moved
            };
        }
    }
}

/// The data show that the real run got this far, so one that has failed takes the states of one that has not.
fn replace_failures(states: &mut [Spread]) {
    let is_sound = |run: &usize| states.iter().all(|spread| spread[*run].is_finite());
    let (sound, failed): (Vec<_>, Vec<_>) = (0..states[0].len()).partition(is_sound);
    for (&failed, &sound) in failed.iter().zip(sound.iter().cycle()) {
        states
            .iter_mut()
            .for_each(|spread| spread[failed] = spread[sound]);
    }
}
