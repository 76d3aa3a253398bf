//! The latents' mode at given hyperparameters, by a damped Newton's method in which each replicate backtracks on its own.

use super::expansion::{Differences, Expansion};
use super::joint::{Joint, Scored};
use crate::error::Result;
use crate::math::{Skyline, dot};

/// A far start moves about one unit of the prior an iteration, and then a curved valley takes a few dozen.
const ITERATIONS: usize = 80;
/// The search ends when a step promises less than this gain in the log density, and this more for each latent.
const TOLERANCE: f64 = 0.01;
const TOLERANCE_EACH: f64 = 1e-4;
/// Marquardt's damping, as a share of the diagonal: the least that is not zero, its factor of change, and the most.
const LEAST_DAMPING: f64 = 1e-4;
const DAMPING_FACTOR: f64 = 10.0;
const MOST_DAMPING: f64 = 1e4;
/// A replicate whose part falls by more than this has overshot, and tries these shares of its step.
const OVERSHOOT: f64 = 1.0;
const SHORTER: [f64; 2] = [0.3, 0.0];
/// A diagonal this many times larger holds its unknown still.
const HELD: f64 = 1e20;

/// Where the search ended.
pub struct Conditional {
    pub best: Scored,
    /// About a point within the last step.
    pub expansion: Expansion,
    /// Each latent's sd given the others.
    pub sds: Vec<f64>,
}

impl Joint<'_> {
    /// With `is_local`, only the replicates' own unknowns move.
    pub async fn maximise_latents(&mut self, start: Scored, is_local: bool) -> Result<Conditional> {
        let tolerance = TOLERANCE + TOLERANCE_EACH * self.structure.latents.len() as f64;
        let mut best = start;
        let mut sds = None::<Vec<f64>>;
        let mut damping = 0.0;
        let mut left = ITERATIONS;
        loop {
            let how = Differences {
                sds: sds.as_deref(),
                are_central: false,
                are_local: is_local,
            };
            let expansion = self.expand(&best.free, how).await?;
            let precision = self.whole_precision(&expansion);
            let diagonal = (0..precision.size()).map(|row| precision[[row, row]]);
            let latest: Vec<_> = diagonal.map(|entry| 1.0 / entry.sqrt()).collect();
            left -= 1;
            let mut has_moved = false;
            while !has_moved && left > 0 && damping <= MOST_DAMPING {
                let step = self.damped_step(&expansion, &precision, damping, is_local);
                let promised = 0.5 * dot(&step, &expansion.gradient);
                if promised < tolerance {
                    break;
                }
                let trial = self.try_step(&best, &step).await?;
                has_moved = trial.logp > best.logp;
                if has_moved {
                    best = trial;
                    damping = f64::from(damping > LEAST_DAMPING) * damping / DAMPING_FACTOR;
                } else {
                    damping = (damping * DAMPING_FACTOR).max(LEAST_DAMPING);
                }
            }
            if !has_moved {
                return Ok(Conditional {
                    best,
                    expansion,
                    sds: latest,
                });
            }
            sds = Some(latest);
        }
    }

    fn whole_precision(&mut self, expansion: &Expansion) -> Skyline {
        let (point, _) = self.locate(&expansion.centre);
        self.hierarchy.evaluate(&point);
        let weights: Vec<_> = self.weights().collect();
        let mut precision = expansion.precision.clone();
        expansion.add_hierarchy(&weights, &mut precision);
        precision
    }

    /// The gradient's own size is added to the diagonal too, which keeps a step within about a unit where there is no
    /// curvature, and vanishes at the mode.
    fn damped_step(
        &self,
        expansion: &Expansion,
        precision: &Skyline,
        damping: f64,
        is_local: bool,
    ) -> Vec<f64> {
        let mut factor = precision.clone();
        for (row, &unknown) in self.structure.latents.iter().enumerate() {
            let is_held = is_local && self.structure.owners[unknown].is_none();
            let unit = self.target.space.transform.unit(unknown);
            let diagonal = &mut factor[[row, row]];
            *diagonal += damping * *diagonal + expansion.gradient[row].abs() / unit;
            *diagonal *= if is_held { HELD } else { 1.0 };
        }
        factor.factorise();
        let mut step = expansion.gradient.clone();
        factor.solve(&mut step);
        factor.solve_transposed(&mut step);
        step
    }

    async fn try_step(&mut self, from: &Scored, step: &[f64]) -> Result<Scored> {
        let mut best = self.score(self.moved(&from.free, step, 1.0)).await?;
        let has_own = self.structure.owners.iter().any(Option::is_some);
        for share in SHORTER.into_iter().filter(|_| has_own) {
            let mut parts = best.parts.iter().zip(&from.parts);
            if parts.all(|(after, before)| after + OVERSHOOT >= *before) {
                break;
            }
            let shorter = self.score(self.moved(&from.free, step, share)).await?;
            let spliced = self.best_of(&best, &shorter).await?;
            if spliced.logp >= best.logp {
                best = spliced;
            }
        }
        Ok(best)
    }

    /// The replicates' own unknowns take only a share of their step.
    fn moved(&self, free: &[f64], step: &[f64], share: f64) -> Vec<f64> {
        let mut moved = free.to_vec();
        for (&unknown, step) in self.structure.latents.iter().zip(step) {
            moved[unknown] += self.structure.owners[unknown].map_or(1.0, |_| share) * step;
        }
        moved
    }
}
