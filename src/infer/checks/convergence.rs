//! Whether the chains agree, and are long enough.

use crate::infer::draws::Draws;
use crate::mcmc::Diagnosis;
use crate::report::{Check, Finding, posterior};

/// The limit that Vehtari and others (2021) advise.
const MOST_RHAT: f64 = 1.01;
/// Short chains cannot show an R-hat that close to 1 however good they are, so it may exceed 1 by this over the draws.
const RHAT_NOISE: f64 = 20.0;
/// With this bulk effective sample size, a mean's Monte Carlo error is 0.03 sd.
const LEAST_BULK_ESS: f64 = 1000.0;
/// The tail effective sample size that Vehtari and others advise for four chains.
const LEAST_TAIL_ESS: f64 = 400.0;
/// The default number of draws. With fewer, the limits on effective sample sizes ease in proportion.
const USUAL_DRAWS: f64 = 4000.0;
/// The share of draws that may follow a divergence. A few come from the step size alone, and hide nothing.
const MOST_DIVERGENT: f64 = 0.005;

pub struct Convergence {
    /// Of each quantity.
    pub diagnoses: Vec<Diagnosis>,
    unknowns: usize,
    draws: f64,
    divergences: usize,
}

impl Convergence {
    pub fn of(draws: &Draws, divergences: usize) -> Self {
        Self {
            diagnoses: draws.diagnose(),
            unknowns: draws.unknowns,
            draws: draws.count() as f64,
            divergences,
        }
    }

    /// How many times over each quantity misses its limits.
    fn shortfalls(&self) -> impl Iterator<Item = f64> {
        let rhat_excess = (MOST_RHAT - 1.0).max(RHAT_NOISE / self.draws);
        let eased = |limit: f64| limit.min(self.draws / (USUAL_DRAWS / limit));
        let least_bulk = eased(LEAST_BULK_ESS);
        let least_tail = eased(LEAST_TAIL_ESS);
        self.diagnoses
            .iter()
            .enumerate()
            .map(move |(index, diagnosis)| {
                let is_constant = diagnosis.rhat.is_nan();
                // A formula may be constant, but an unknown must move.
                if is_constant {
                    return if index < self.unknowns {
                        f64::INFINITY
                    } else {
                        0.0
                    };
                }
                ((diagnosis.rhat - 1.0) / rhat_excess)
                    .max(least_bulk / diagnosis.bulk)
                    .max(least_tail / diagnosis.tail)
            })
    }

    /// The least effective sample size.
    pub fn least_size(&self) -> f64 {
        self.diagnoses
            .iter()
            .map(|each| each.bulk)
            .fold(f64::INFINITY, f64::min)
    }

    /// At most 1 if the draws are good.
    pub fn shortfall(&self) -> f64 {
        self.shortfalls().fold(
            self.divergences as f64 / (MOST_DIVERGENT * self.draws),
            f64::max,
        )
    }

    pub fn check(&self, draws: &Draws) -> Check {
        let (worst, shortfall) = self
            .shortfalls()
            .enumerate()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("there is an unknown");
        let finding = if self.shortfall() <= 1.0 {
            let rhats = self.diagnoses.iter().map(|each| each.rhat);
            posterior::Convergence::Converged {
                chains: draws.chains,
                draws: draws.count(),
                rhat: rhats.fold(1.0, f64::max),
                effective_draws: self.least_size(),
            }
        } else if shortfall > 1.0 {
            let diagnosis = &self.diagnoses[worst];
            posterior::Convergence::Unmixed {
                quantity: draws.quantities[worst].name.clone(),
                rhat: diagnosis.rhat,
                effective_draws: diagnosis.bulk.min(diagnosis.tail),
            }
        } else {
            posterior::Convergence::Divergent {
                divergences: self.divergences,
            }
        };
        Finding::Convergence(finding).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use rand::RngExt;

    #[test]
    fn a_stray_chain_a_stuck_one_and_divergences_each_fail() {
        let verdict = |shift: f64, spread: f64, divergences| {
            let mut rng = Seed(1).rng();
            let rows: Vec<_> = (0..4000)
                .map(|draw| vec![spread * rng.random::<f64>() + shift * f64::from(draw < 1000)])
                .collect();
            let draws = Draws::named(vec!["a".into()], 1, &rows, 4);
            Convergence::of(&draws, divergences).check(&draws)
        };
        assert!(verdict(0.0, 1.0, 3).passed);
        assert!(
            verdict(0.15, 1.0, 0)
                .message()
                .contains("a has an R-hat of 1.0"),
            "{:?}",
            verdict(0.15, 1.0, 0)
        );
        assert!(!verdict(0.0, 0.0, 0).passed && !verdict(0.0, 1.0, 100).passed);
    }
}
