//! Whether two routes to the posterior end in the same place.

use super::statistics::{normalised, weighted_shift};
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::draws::Draws;
use crate::infer::neural::Learned;
use crate::likelihood::neural::{Emulator, Evaluator};
use crate::math::{mean, sd};
use crate::problem::Space;
use crate::report::neural::{Discrepancy, Ensemble, ExactPosterior};
use crate::report::{Check, Finding};

/// How many of the posterior's sds one flow may move a mean by. The ensemble's own error is about half a member's.
const MOST_MEMBER_SHIFT: f64 = 0.8;
/// Enough draws to measure a shift of that size to about 0.1 sd.
const REWEIGHTED_DRAWS: usize = 400;
/// In sds. With a mean this far from the exact one, a 95% interval still holds 92% of the exact posterior.
const MOST_EXACT_SHIFT: f64 = 0.5;
/// With an sd this many times too small, it holds 81%.
const MOST_EXACT_RATIO: f64 = 1.5;

/// Weighs the draws by each member's likelihood over the ensemble's. A lone flow is compared with a newly trained one.
pub async fn within_ensemble(
    inference: &Inference<'_>,
    learned: &Learned,
    draws: &Draws,
) -> Result<Check> {
    let members: Vec<Emulator> = match learned.emulator.members() {
        1 => vec![learned.second_opinion(inference).await?],
        count => (0..count)
            .map(|member| learned.emulator.only(member))
            .collect(),
    };
    let points = draws.spaced(REWEIGHTED_DRAWS);
    let mut space = Space::new(inference.simulator.model());
    let data = learned
        .features
        .dataset(&inference.observed, &inference.observed.cells);
    let mut logs = Vec::new();
    for emulator in [&*learned.emulator].into_iter().chain(&members) {
        logs.push(
            Evaluator::new(emulator, &data)
                .log_likelihoods(&points, &mut space, inference.context)
                .await?,
        );
    }
    let (joint, own) = logs.split_first().expect("the ensemble comes first");
    let log_ratios: Vec<Vec<f64>> = own
        .iter()
        .map(|own| {
            own.iter()
                .zip(joint)
                .map(|(own, joint)| own - joint)
                .collect()
        })
        .collect();
    Ok(reweighed(draws, &points, &log_ratios))
}

fn reweighed(draws: &Draws, points: &[Vec<f64>], log_ratios: &[Vec<f64>]) -> Check {
    let members: Vec<_> = log_ratios.iter().map(|logs| normalised(logs)).collect();
    let mut shifts = Vec::new();
    for (index, unknown) in draws.unknowns().iter().enumerate() {
        let values: Vec<f64> = points.iter().map(|point| point[index]).collect();
        for weights in &members {
            shifts.push((&unknown.name, weighted_shift(&values, weights)));
        }
    }
    let (unknown, shift) = shifts
        .into_iter()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .expect("there is an unknown");
    let finding = if shift < MOST_MEMBER_SHIFT {
        Ensemble::Agrees { shift }
    } else {
        Ensemble::Disagrees {
            unknown: unknown.clone(),
            shift,
        }
    };
    Finding::Ensemble(finding).into()
}

pub fn with_exact(learned: &Draws, exact: &Draws) -> Check {
    let unknowns = learned.unknowns().iter().zip(exact.unknowns());
    let worst = unknowns
        .map(|(learned, exact)| Discrepancy {
            unknown: exact.name.clone(),
            shift: (mean(&learned.values) - mean(&exact.values)).abs() / sd(&exact.values),
            ratio: sd(&learned.values) / sd(&exact.values),
        })
        .max_by(|a, b| share_of_limit(a).total_cmp(&share_of_limit(b)))
        .expect("there is an unknown");
    let finding = if share_of_limit(&worst) <= 1.0 {
        ExactPosterior::Close(worst)
    } else {
        ExactPosterior::Differs(worst)
    };
    Finding::ExactPosterior(finding).into()
}

fn share_of_limit(discrepancy: &Discrepancy) -> f64 {
    let of_mean = discrepancy.shift / MOST_EXACT_SHIFT;
    let of_sd = libm::log(discrepancy.ratio).abs() / libm::log(MOST_EXACT_RATIO);
    of_mean.max(of_sd)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcmc::normal_quantile;

    fn normal(centre: f64, spread: f64) -> Draws {
        let rows: Vec<_> = (0..2000)
            .map(|rank| vec![centre + spread * normal_quantile((f64::from(rank) + 0.5) / 2000.0)])
            .collect();
        Draws::named(vec!["a".into()], 1, &rows, 4)
    }

    #[test]
    fn a_shifted_or_narrow_posterior_differs_from_the_exact_one() {
        let passes = |centre, spread| with_exact(&normal(centre, spread), &normal(0.0, 1.0)).passed;
        assert!(passes(0.2, 1.2) && !passes(1.0, 1.0) && !passes(0.0, 0.5));
    }

    #[test]
    fn a_member_that_is_an_sd_away_fails() {
        let draws = normal(0.0, 1.0);
        let points = normal(0.0, 1.0).spaced(400);
        let passes = |shift: f64| {
            reweighed(
                &draws,
                &points,
                &[points.iter().map(|point| shift * point[0]).collect()],
            )
            .passed
        };
        assert!(passes(0.3) && !passes(1.0));
    }
}
