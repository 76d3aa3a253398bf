//! Whether the chains agree, and are long enough.

use crate::infer::draws::Draws;
use crate::math::with_separators;
use crate::mcmc::Diagnosis;
use crate::table::Check;

const RHAT: f64 = 1.01;
/// The share of draws that may follow a divergence.
const DIVERGENT: f64 = 0.005;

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

    /// How many times over each quantity misses its limits. A formula may be constant, but an unknown must move.
    fn shortfalls(&self) -> impl Iterator<Item = f64> {
        // Short chains cannot show an R-hat this close to 1, however good they are.
        let allowed = (RHAT - 1.0).max(20.0 / self.draws);
        self.diagnoses
            .iter()
            .enumerate()
            .map(
                move |(index, &Diagnosis { rhat, bulk, tail })| match rhat.is_nan() {
                    true => {
                        if index < self.unknowns {
                            f64::INFINITY
                        } else {
                            0.0
                        }
                    }
                    false => ((rhat - 1.0) / allowed)
                        .max((self.draws / 4.0).min(1000.0) / bulk)
                        .max((self.draws / 10.0).min(400.0) / tail),
                },
            )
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
        self.shortfalls()
            .fold(self.divergences as f64 / (DIVERGENT * self.draws), f64::max)
    }

    pub fn check(&self, draws: &Draws) -> Check {
        let (worst, shortfall) = self
            .shortfalls()
            .enumerate()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("there is an unknown");
        let whole = |count: f64| with_separators(count as u64);
        let message = if self.shortfall() <= 1.0 {
            let rhat = self
                .diagnoses
                .iter()
                .map(|each| each.rhat)
                .fold(1.0, f64::max);

            let [all, size] = [self.draws, self.least_size()].map(whole);
            format!(
                "The {} chains agree (R-hat at most {rhat:.3}), and their {all} draws are worth {size} independent ones.",
                draws.chains
            )
        } else if shortfall > 1.0 {
            let name = &draws.quantities[worst].name;
            let Diagnosis { rhat, bulk, tail } = self.diagnoses[worst];
            format!(
                "The chains have not converged, even when run longer: {name} has an R-hat of {rhat:.3} and {} effective \
                 draws. Ask for more `draws`, narrow the priors, or fix an unknown that the data cannot tell from another.",
                whole(bulk.min(tail)),
            )
        } else {
            format!(
                "{} draws followed a divergence, so part of the posterior may be missing. Keep noise levels away from \
                 zero with their priors, or smooth any sudden switch in the model.",
                self.divergences,
            )
        };
        Check::new("convergence", self.shortfall() <= 1.0, message)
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
                .message
                .contains("a has an R-hat of 1.0"),
            "{:?}",
            verdict(0.15, 1.0, 0)
        );
        assert!(!verdict(0.0, 0.0, 0).passed && !verdict(0.0, 1.0, 100).passed);
    }
}
