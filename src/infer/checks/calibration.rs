//! Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018), near the user's posterior and
//! at the user's own data size.
//!
//! Truths are drawn from a widened posterior, and each gives a data set. Given the set of truths and one data set, the
//! chance that a truth is the one behind it is proportional to its likelihood. So if the learned likelihood is right,
//! the weighted rank of the real truth among them is uniform, exactly, and no sampler has to run.

use super::statistics::normalised;
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::draws::Draws;
use crate::infer::neural::Learned;
use crate::likelihood::neural::Evaluator;
use crate::math::{Rng, mean};
use crate::mcmc::{Mixture, Proposal};
use crate::problem::Space;
use crate::report::neural::{Calibration, Miscalibration};
use crate::report::{Check, Finding};
use crate::table::Table;
use crate::work::Event;
use rand::RngExt;

/// Past this many cells in the data, the test would take too long and hold too much.
pub const MOST_CELLS: usize = 250_000;
/// Enough to measure the coverage of a 95% interval to 1.5 points.
const TRUTHS: usize = 200;
/// With fewer, hardly any departure would be significant.
const FEWEST_TRUTHS: usize = 30;
/// Added to the fewest, since some truths' runs may fail.
const SPARE_TRUTHS: usize = 10;
/// Every truth is scored against every data set, so many rows allow fewer truths: at most this many rows are scored.
const MOST_SCORED_ROWS: usize = 8_000_000;
/// Truths are sought among this many times their number, since the prior or the flow's region may refuse most.
const CANDIDATES_PER_TRUTH: usize = 100;
/// Truths come from a mixture of up to this many normals, which is enough for a curved ridge or a few modes.
const MOST_COMPONENTS: usize = 8;
/// The draws that the mixture is fitted to: over a hundred for each component.
const FITTED_DRAWS: usize = 1000;
/// The mixture is widened by this over the number of unknowns. With many, a wider one would leave each truth alone in
/// its posterior.
const WIDENING: f64 = 3.0;
/// No learned likelihood is perfect, and enough truths would show it. This is what a shift of 0.25 sd does to the mean
/// rank: 0.25/2√π.
const TOLERATED_SHIFT: f64 = 0.0705;
/// What intervals 15% too narrow do to a rank's mean distance from 1/2: atan(1/0.85)/π − 1/4.
const TOLERATED_SPREAD: f64 = 0.0257;
/// A departure fails if it is this many standard errors past what is tolerated.
const SIGNIFICANT: f64 = 2.5;
/// The table's levels are the multiples of one over this.
const LEVELS: u32 = 20;

/// One way in which an unknown's ranks are not uniform.
struct Departure {
    unknown: usize,
    fault: Miscalibration,
    /// Past what is tolerated.
    standard_errors: f64,
}

pub struct Ranks {
    names: Vec<String>,
    /// For each unknown, where each truth fell in its posterior, from 0 to 1.
    ranks: Vec<Vec<f64>>,
}

impl Ranks {
    pub async fn simulate(
        inference: &Inference<'_>,
        learned: &Learned,
        draws: &Draws,
    ) -> Result<Self> {
        let Inference {
            simulator,
            observed,
            seed,
            context,
            ..
        } = inference;
        let mut space = Space::new(simulator.model());
        let seed = seed.stage("calibration");
        let frees = draws.free(FITTED_DRAWS, &space);
        let mut rng = seed.rng();
        let weights = vec![1.0; frees.len()];
        let mixture = Mixture::fit(&frees, &weights, MOST_COMPONENTS, &mut rng);
        let proposal = Proposal::new(mixture.widened(1.0 + WIDENING / draws.unknowns as f64));
        let count = inference
            .affordable(TRUTHS)
            .min((MOST_SCORED_ROWS / observed.rows()).isqrt())
            .max(FEWEST_TRUTHS + SPARE_TRUTHS);
        let mut truths = Vec::new();
        for _ in 0..CANDIDATES_PER_TRUTH * count {
            let free = proposal.jump(&mut rng);
            if !learned.emulator.covers(&free) {
                continue;
            }
            let (point, log_prior) = space.locate(&free);
            if log_prior.is_finite() {
                truths.push(point);
            }
            if truths.len() == count {
                break;
            }
        }
        let mut replicates = Vec::new();
        for (index, some) in truths
            .chunks(inference.affordable(TRUTHS).max(1))
            .enumerate()
        {
            replicates.extend(
                observed
                    .replicate(simulator, some, seed.item(index), context)
                    .await?,
            );
        }
        let (truths, replicates): (Vec<_>, Vec<_>) = truths
            .into_iter()
            .zip(replicates)
            .filter_map(|(truth, cells)| Some((truth, cells?)))
            .unzip();
        let mut logs = Vec::new();
        for cells in &replicates {
            context.report(Event::Progress(logs.len() as f64 / replicates.len() as f64));
            let mut evaluator = Evaluator::new(
                &learned.emulator,
                &learned.features.dataset(observed, cells),
            );
            logs.push(
                evaluator
                    .log_likelihoods(&truths, &mut space, context)
                    .await?,
            );
        }
        Ok(Self::new(space.prior.names, &truths, &logs, &mut rng))
    }

    /// `logs[i][j]` is the log likelihood of truth j for the data of truth i.
    fn new(names: Vec<String>, truths: &[Vec<f64>], logs: &[Vec<f64>], rng: &mut Rng) -> Self {
        let mut ranks = vec![Vec::new(); names.len()];
        for (own, logs) in logs.iter().enumerate() {
            let weights = normalised(logs);
            for (unknown, ranks) in ranks.iter_mut().enumerate() {
                let below = truths
                    .iter()
                    .zip(&weights)
                    .filter(|(truth, _)| truth[unknown] < truths[own][unknown]);
                ranks.push(
                    below.map(|(_, weight)| weight).sum::<f64>()
                        + weights[own] * rng.random::<f64>(),
                );
            }
        }
        Self { names, ranks }
    }

    fn count(&self) -> f64 {
        self.ranks[0].len() as f64
    }

    fn coverage(ranks: &[f64], level: f64) -> f64 {
        ranks
            .iter()
            .filter(|rank| (*rank - 0.5).abs() <= level / 2.0)
            .count() as f64
            / ranks.len() as f64
    }

    /// A uniform rank has mean 1/2 and variance 1/12. Its distance from 1/2 has mean 1/4 and variance 1/48.
    fn departures(&self, unknown: usize) -> [Departure; 2] {
        let ranks = &self.ranks[unknown];
        let count = self.count();
        let shift = mean(ranks) - 0.5;
        let spread = ranks.iter().map(|rank| (rank - 0.5).abs()).sum::<f64>() / count - 0.25;
        let of_centre = Departure {
            unknown,
            fault: if shift > 0.0 {
                Miscalibration::Low
            } else {
                Miscalibration::High
            },
            standard_errors: (shift.abs() - TOLERATED_SHIFT) * (12.0 * count).sqrt(),
        };
        let of_width = Departure {
            unknown,
            fault: if spread > 0.0 {
                Miscalibration::Narrow
            } else {
                Miscalibration::Wide
            },
            standard_errors: (spread.abs() - TOLERATED_SPREAD) * (48.0 * count).sqrt(),
        };
        [of_centre, of_width]
    }

    pub fn check(&self) -> Check {
        let data_sets = self.ranks[0].len();
        if data_sets < FEWEST_TRUTHS {
            return Finding::Calibration(Calibration::RunsFailed).into();
        }
        let worst = (0..self.names.len())
            .flat_map(|unknown| self.departures(unknown))
            .max_by(|a, b| a.standard_errors.total_cmp(&b.standard_errors))
            .expect("there is an unknown");
        let coverages: Vec<_> = self
            .ranks
            .iter()
            .map(|ranks| Self::coverage(ranks, 0.95))
            .collect();
        let finding = if worst.standard_errors < SIGNIFICANT {
            Calibration::Calibrated {
                data_sets,
                coverage: mean(&coverages),
            }
        } else {
            Calibration::Miscalibrated {
                data_sets,
                unknown: self.names[worst.unknown].clone(),
                fault: worst.fault,
                coverage: coverages[worst.unknown],
            }
        };
        Finding::Calibration(finding).into()
    }

    /// For each unknown and level: the coverage of the central interval, the share of ranks below the level, and the
    /// band that holds each 95% of the time when all is well.
    pub fn table(&self) -> Table {
        let levels = || (1..LEVELS).map(|step| f64::from(step) / f64::from(LEVELS));
        let margin = |level: f64| 1.96 * (level * (1.0 - level) / self.count()).sqrt();
        let mut table = Table::new();
        for (name, ranks) in self.names.iter().zip(&self.ranks) {
            let share_below = |level: f64| {
                ranks.iter().filter(|&&rank| rank <= level).count() as f64 / self.count()
            };
            let rows = Table::new()
                .with_text("name", levels().map(|_| name))
                .with_numbers("level", levels())
                .with_numbers(
                    "coverage",
                    levels().map(|level| Self::coverage(ranks, level)),
                )
                .with_numbers("ranks", levels().map(share_below))
                .with_numbers(
                    "low",
                    levels().map(|level| (level - margin(level)).max(0.0)),
                )
                .with_numbers(
                    "high",
                    levels().map(|level| (level + margin(level)).min(1.0)),
                );
            table.append(rows);
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use rand_distr::StandardNormal;

    /// Data are normal about five truths with sd 1. The likelihood under test is shifted and scaled in the first.
    fn verdict(seed: u64, shift: f64, width: f64) -> Check {
        let mut rng = Seed(seed).rng();
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        let truths: Vec<Vec<f64>> = (0..TRUTHS)
            .map(|_| (0..5).map(|_| 1.6 * normal()).collect())
            .collect();
        let logs = truths.iter().map(|truth| {
            let mut data: Vec<f64> = truth.iter().map(|value| value + normal()).collect();
            data[0] += shift;
            let square = |index: usize, value: f64| {
                ((value - data[index]) / if index == 0 { width } else { 1.0 }).powi(2)
            };
            truths
                .iter()
                .map(|other| (0..5).map(|index| -0.5 * square(index, other[index])).sum())
                .collect()
        });
        let logs: Vec<_> = logs.collect();
        Ranks::new(
            "abcde".chars().map(String::from).collect(),
            &truths,
            &logs,
            &mut rng,
        )
        .check()
    }

    #[test]
    fn a_sound_likelihood_passes_and_a_shifted_or_narrow_one_fails() {
        for seed in 0..10 {
            assert!(verdict(seed, 0.0, 1.0).passed && verdict(seed, 0.2, 1.0).passed);
            assert!(
                verdict(seed, 1.0, 1.0)
                    .message()
                    .contains("for a were too high")
            );
            assert!(
                verdict(seed, 0.0, 0.5)
                    .message()
                    .contains("for a were too narrow"),
                "{:?}",
                verdict(seed, 0.0, 0.5)
            );
        }
    }
}
