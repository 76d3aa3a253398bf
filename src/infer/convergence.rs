//! Whether the chains agree, and are long enough.

use super::draws::Draws;
use crate::mcmc::Diagnosis;
use crate::report::convergence::{self, NutsUse};
use crate::report::{Check, Finding};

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
/// The share of transitions that may diverge. A few come from the step size alone, and hide nothing.
const MOST_DIVERGENT: f64 = 0.005;

pub struct Convergence {
    /// Of each quantity.
    pub diagnoses: Vec<Diagnosis>,
    /// An unknown with a tail that the chains are known to have missed.
    pub unvisited: Option<usize>,
    unknowns: usize,
    draws: f64,
    nuts: NutsUse,
}

impl Convergence {
    pub fn of(draws: &Draws, nuts: NutsUse) -> Self {
        Self {
            diagnoses: draws.diagnose(),
            unvisited: None,
            unknowns: draws.unknowns,
            draws: draws.count() as f64,
            nuts,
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

    /// The share of transitions that diverged.
    fn divergent(&self) -> f64 {
        match self.nuts {
            NutsUse::Drew(transitions) => {
                transitions.diverged as f64 / transitions.count.max(1) as f64
            }
            NutsUse::Unused | NutsUse::Abandoned(_) => 0.0,
        }
    }

    /// Whether too many did.
    pub fn has_diverged(&self) -> bool {
        self.divergent() > MOST_DIVERGENT
    }

    /// At most 1 if the draws are good.
    pub fn shortfall(&self) -> f64 {
        self.shortfalls()
            .fold(self.divergent() / MOST_DIVERGENT, f64::max)
    }

    pub fn check(&self, draws: &Draws) -> Check {
        let (worst, shortfall) = self
            .shortfalls()
            .enumerate()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("there is an unknown");
        let finding = if let Some(unknown) = self.unvisited {
            convergence::Convergence::Unvisited {
                quantity: draws.quantities[unknown].name.clone(),
            }
        } else if self.shortfall() <= 1.0 {
            let rhats = self.diagnoses.iter().map(|each| each.rhat);
            convergence::Convergence::Converged {
                chains: draws.chains,
                draws: draws.count(),
                rhat: rhats.fold(1.0, f64::max),
                effective_draws: self.least_size(),
                nuts: self.nuts,
            }
        } else if let NutsUse::Drew(transitions) = self.nuts
            && shortfall <= 1.0
        {
            convergence::Convergence::Diverged(transitions)
        } else {
            let diagnosis = &self.diagnoses[worst];
            convergence::Convergence::Unmixed {
                quantity: draws.quantities[worst].name.clone(),
                rhat: diagnosis.rhat,
                effective_draws: diagnosis.bulk.min(diagnosis.tail),
                nuts: self.nuts,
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
        let verdict = |shift: f64, spread: f64, diverged| {
            let mut rng = Seed(1).rng();
            let rows: Vec<_> = (0..4000)
                .map(|draw| vec![spread * rng.random::<f64>() + shift * f64::from(draw < 1000)])
                .collect();
            let draws = Draws::named(vec!["a".into()], 1, &rows, 4);
            let transitions = convergence::Transitions {
                count: 4000,
                diverged,
                saturated: 500,
            };
            Convergence::of(&draws, NutsUse::Drew(transitions)).check(&draws)
        };
        let sound = verdict(0.0, 1.0, 3);
        assert!(sound.passed);
        assert!(
            sound
                .message()
                .contains("3 of 4,000 transitions diverged, and 500 saturated")
        );
        assert!(verdict(0.0, 1.0, 100).message().contains("may be missing"));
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
