//! Whether two routes to the posterior end in the same place.

use super::normalised;
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::draws::Draws;
use crate::infer::neural::{Emulator, Evaluator, Learned};
use crate::infer::posterior::Space;
use crate::math::{mean, sd};
use crate::table::Check;

/// How many of the posterior's sds a member may move a mean by.
const MEMBER_SHIFT: f64 = 0.8;
/// How far the exact posterior may be: in sds for a mean, and as a ratio for an sd.
const EXACT_SHIFT: f64 = 0.5;
const EXACT_RATIO: f64 = 1.5;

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
    let points = draws.spaced(400);
    let mut space = Space::new(inference.simulator.model());
    let data = learned
        .reader
        .dataset(&inference.observed, &inference.observed.cells);
    let mut logs = Vec::new();
    for emulator in [&*learned.emulator].into_iter().chain(&members) {
        logs.push(
            Evaluator::new(emulator, &data)
                .log_likelihoods(&points, &mut space, inference.context)
                .await?,
        );
    }
    let ratios = logs[1..].iter().map(|own| {
        own.iter()
            .zip(&logs[0])
            .map(|(own, joint)| own - joint)
            .collect()
    });
    Ok(reweighed(draws, &points, &ratios.collect::<Vec<_>>()))
}

fn reweighed(draws: &Draws, points: &[Vec<f64>], log_ratios: &[Vec<f64>]) -> Check {
    let weights: Vec<_> = log_ratios.iter().map(|logs| normalised(logs)).collect();
    let shifts = draws
        .unknowns()
        .iter()
        .enumerate()
        .flat_map(|(index, unknown)| {
            let values: Vec<f64> = points.iter().map(|point| point[index]).collect();
            weights.iter().map(move |weights| {
                let moved: f64 = weights
                    .iter()
                    .zip(&values)
                    .map(|(weight, value)| weight * value)
                    .sum();
                (((moved - mean(&values)) / sd(&values)).abs(), &unknown.name)
            })
        });
    let (shift, name) = shifts
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there is an unknown");
    let message = match shift < MEMBER_SHIFT {
        true => format!(
            "Separately trained flows agree: none moves an estimate by more than {shift:.2} of its sd."
        ),
        false => format!(
            "Separately trained flows disagree about {name}, by {shift:.1} of its sd. Ask for more `simulations` or `rounds`."
        ),
    };
    Check::new("ensemble", shift < MEMBER_SHIFT, message)
}

pub fn with_exact(learned: &Draws, exact: &Draws) -> Check {
    let gaps = learned
        .unknowns()
        .iter()
        .zip(exact.unknowns())
        .map(|(learned, exact)| {
            let shift = (mean(&learned.values) - mean(&exact.values)).abs() / sd(&exact.values);
            let ratio = sd(&learned.values) / sd(&exact.values);
            (
                (shift / EXACT_SHIFT).max(libm::log(ratio).abs() / libm::log(EXACT_RATIO)),
                &exact.name,
                shift,
                ratio,
            )
        });
    let (gap, name, shift, ratio) = gaps
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there is an unknown");
    let figures = format!("{name} is {shift:.2} sd away and {ratio:.2} times as wide");
    let message = match gap <= 1.0 {
        true => format!("The posterior is close to the exact one. At worst, {figures}."),
        false => format!(
            "The posterior differs from the exact one: {figures}. Use `method = \"exact\"`, or more `simulations`."
        ),
    };
    Check::new("exact posterior", gap <= 1.0, message)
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
