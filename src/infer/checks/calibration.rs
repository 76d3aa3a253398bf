//! Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018), near the user's posterior and
//! at the user's own data size.
//!
//! Truths are drawn from a widened posterior, and each gives a data set. Given the set of truths and one data set, the
//! chance that a truth is the one behind it is proportional to its likelihood. So if the learned likelihood is right,
//! the weighted rank of the real truth among them is uniform, exactly, and no sampler has to run.

use super::normalised;
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::draws::Draws;
use crate::infer::neural::{Evaluator, Learned};
use crate::infer::posterior::Space;
use crate::math::{Rng, mean};
use crate::mcmc::{Mixture, Proposal};
use crate::table::{Check, Table};
use crate::work::Event;
use rand::RngExt;

/// Past this many cells in the data, the test would take too long and hold too much.
pub const MOST_CELLS: usize = 250_000;
const TRUTHS: usize = 200;
const FEWEST_TRUTHS: usize = 30;
/// No learned likelihood is perfect, and enough truths would show it. These are what a shift of 0.25 sd does to the
/// mean rank, 0.25/2√π, and what intervals 15% too narrow do to its distance from 1/2, atan(1/0.85)/π − 1/4.
const TOLERATED: [f64; 2] = [0.0705, 0.0257];
/// A departure fails if it is this many standard errors past what is tolerated.
const SIGNIFICANT: f64 = 2.5;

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
        let frees = draws
            .spaced(1000)
            .iter()
            .map(|point| space.free(point))
            .collect::<Vec<_>>();
        let mut rng = seed.rng();
        let proposal = Proposal::new(
            Mixture::fit(&frees, &vec![1.0; frees.len()], 8, &mut rng)
                .widened(1.0 + 3.0 / draws.unknowns as f64),
        );
        // Every truth is scored against every data set, so many rows allow fewer truths.
        let count = inference
            .affordable(TRUTHS)
            .min((8_000_000 / observed.rows()).isqrt())
            .max(FEWEST_TRUTHS + 10);
        let candidates = (0..100 * count)
            .map(|_| proposal.jump(&mut rng))
            .filter(|free| learned.emulator.covers(free));
        let truths: Vec<_> = candidates
            .map(|free| space.locate(&free))
            .filter(|(_, prior)| prior.is_finite())
            .map(|(point, _)| point)
            .take(count)
            .collect();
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
            let mut evaluator =
                Evaluator::new(&learned.emulator, &learned.reader.dataset(observed, cells));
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

    pub fn check(&self) -> Check {
        let count = self.count();
        if count < FEWEST_TRUTHS as f64 {
            let message = "Most runs near the posterior fail, so its intervals could not be tested. Simulate the model there to see why.";
            return Check::new("calibration", false, message);
        }
        // A uniform rank has mean 1/2 and variance 1/12; its distance from 1/2 has mean 1/4 and variance 1/48.
        let departures = self
            .names
            .iter()
            .zip(&self.ranks)
            .flat_map(|(name, ranks)| {
                let spread =
                    ranks.iter().map(|rank| (rank - 0.5).abs()).sum::<f64>() / count - 0.25;
                let kinds = [
                    (
                        mean(ranks) - 0.5,
                        TOLERATED[0],
                        12.0,
                        ["too high", "too low"],
                    ),
                    (spread, TOLERATED[1], 48.0, ["too wide", "too narrow"]),
                ];
                kinds.map(|(departure, tolerated, precision, faults)| {
                    let errors = (departure.abs() - tolerated) * (precision * count).sqrt();
                    (
                        errors,
                        faults[usize::from(departure > 0.0)],
                        name,
                        Self::coverage(ranks, 0.95),
                    )
                })
            });
        let (errors, fault, name, coverage) = departures
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there is an unknown");
        let message = if errors < SIGNIFICANT {
            let held = 100.0
                * mean(
                    &self
                        .ranks
                        .iter()
                        .map(|ranks| Self::coverage(ranks, 0.95))
                        .collect::<Vec<_>>(),
                );
            let error = 196.0 * (0.95 * 0.05 / count).sqrt();
            format!(
                "In {count} simulated data sets like yours, the 95% intervals held the truth {held:.0}% of the time (95 ± {error:.0} is expected)."
            )
        } else {
            format!(
                "In {count} simulated data sets like yours, the intervals for {name} were {fault}, and the 95% one held the \
                 truth {:.0}% of the time. Ask for more `simulations` or `rounds`.",
                100.0 * coverage,
            )
        };
        Check::new("calibration", errors < SIGNIFICANT, message)
    }

    /// For each unknown and level: the coverage of the central interval, the share of ranks below the level, and the
    /// band that holds each 95% of the time when all is well.
    pub fn table(&self) -> Table {
        let rows = || {
            self.names
                .iter()
                .zip(&self.ranks)
                .flat_map(|(name, ranks)| {
                    (1..20).map(move |step| (name, ranks, f64::from(step) / 20.0))
                })
        };
        let band = |side: f64| {
            rows().map(move |(.., level)| {
                (level + side * 1.96 * (level * (1.0 - level) / self.count()).sqrt())
                    .clamp(0.0, 1.0)
            })
        };
        Table::new()
            .with_text("name", rows().map(|(name, ..)| name))
            .with_numbers("level", rows().map(|(.., level)| level))
            .with_numbers(
                "coverage",
                rows().map(|(_, ranks, level)| Self::coverage(ranks, level)),
            )
            .with_numbers(
                "ranks",
                rows().map(|(_, ranks, level)| {
                    ranks.iter().filter(|&&rank| rank <= level).count() as f64 / self.count()
                }),
            )
            .with_numbers("low", band(-1.0))
            .with_numbers("high", band(1.0))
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
                    .message
                    .contains("for a were too high")
            );
            assert!(
                verdict(seed, 0.0, 0.5)
                    .message
                    .contains("for a were too narrow"),
                "{:?}",
                verdict(seed, 0.0, 0.5)
            );
        }
    }
}
