//! Whether two routes to the posterior end in the same place.

use super::statistics::{normalised, weighted_shift};
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::draws::{Draws, Quantity};
use crate::infer::neural::Learned;
use crate::likelihood::neural::{Dataset, Emulator, Evaluator};
use crate::math::{mean, sd};
use crate::problem::Space;
use crate::report::neural::{Discrepancy, Ensemble, ExactPosterior, Yardstick};
use crate::report::{Check, Finding};

/// In sds. About one sound run in a hundred shows more.
const MOST_LIKELY_ERROR: f64 = 0.25;
/// Enough draws to measure a shift of that size to about a tenth of itself.
const REWEIGHTED_DRAWS: usize = 400;
/// Widths are those of the interval that leaves out this share at each end. A long tail makes an sd too noisy.
const TAIL: f64 = 0.05;

/// Weighs the draws by each member's likelihood over the ensemble's. A lone flow is compared with a newly trained one.
pub async fn within_ensemble(
    inference: &Inference<'_>,
    learned: &Learned,
    draws: &Draws,
) -> Result<Check> {
    let points = draws.spaced(REWEIGHTED_DRAWS);
    let mut space = Space::new(inference.simulator.model());
    let mut log_likelihoods = async |emulator: &Emulator, data: &Dataset| {
        Evaluator::new(emulator, data)
            .log_likelihoods(&points, &mut space, inference.context)
            .await
    };
    let joint = log_likelihoods(&learned.emulator, &learned.data(inference)).await?;
    let mut log_ratios = Vec::new();
    for (emulator, data) in learned.opinions(inference).await? {
        let own = log_likelihoods(&emulator, &data).await?;
        log_ratios.push(own.iter().zip(&joint).map(|(a, b)| a - b).collect());
    }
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
    // Two flows differ by √2 times the error of one. Each of m differs from their mean by √(m − 1) times its error.
    let shift = match members.len() {
        1 => shift / std::f64::consts::SQRT_2,
        count => shift / ((count - 1) as f64).sqrt(),
    };
    let finding = if shift < MOST_LIKELY_ERROR {
        Ensemble::Agrees { shift }
    } else {
        Ensemble::Disagrees {
            unknown: unknown.clone(),
            shift,
        }
    };
    Finding::Ensemble(finding).into()
}

pub fn with_exact(learned: &Draws, exact: &Draws, yardstick: Yardstick) -> Check {
    let worst = discrepancy(learned, exact);
    let sizes = exact.diagnose().into_iter().map(|it| it.bulk);
    let effective = sizes.fold(f64::INFINITY, f64::min);
    let finding = if worst.share_of_limit(effective) <= 1.0 {
        ExactPosterior::Close(worst)
    } else {
        ExactPosterior::Differs(worst, yardstick)
    };
    Finding::ExactPosterior(finding).into()
}

/// At the unknown where the two differ most.
pub fn discrepancy(learned: &Draws, exact: &Draws) -> Discrepancy {
    let width = |unknown: &Quantity| unknown.quantile(1.0 - TAIL) - unknown.quantile(TAIL);
    let size = |discrepancy: &Discrepancy| discrepancy.share_of_limit(f64::INFINITY);
    let unknowns = learned.unknowns().iter().zip(exact.unknowns());
    unknowns
        .map(|(learned, exact)| Discrepancy {
            unknown: exact.name.clone(),
            shift: (mean(&learned.values) - mean(&exact.values)).abs() / sd(&exact.values),
            ratio: width(learned) / width(exact),
        })
        .max_by(|a, b| size(a).total_cmp(&size(b)))
        .expect("there is an unknown")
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
        let passes = |centre, spread| {
            let worst = discrepancy(&normal(centre, spread), &normal(0.0, 1.0));
            worst.share_of_limit(2000.0) <= 1.0
        };
        assert!(passes(0.2, 1.2) && !passes(0.3, 1.0) && !passes(0.0, 0.75));
    }

    #[test]
    fn a_second_flow_that_is_half_an_sd_away_fails() {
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
        assert!(passes(0.3) && !passes(0.5));
    }
}
