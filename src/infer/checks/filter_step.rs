//! Whether a fixed step moves a particle filter's posterior.
//!
//! The filter is run at draws of the posterior with the step and with its halves, on the same noise. To first order, the
//! change δ in the log likelihood moves a mean by Cov(θ, δ).

use super::accuracy::Accuracy;
use super::step::{self, SIGNIFICANT};
use crate::error::Result;
use crate::infer::draws::Draws;
use crate::infer::inference::Inference;
use crate::infer::particle::{self, Filtered};
use crate::likelihood::particle::Setup;
use crate::math::{mean, sd};
use crate::report::step::{MOST_SHIFT, Shift};
use crate::solve::Halving;
use std::rc::Rc;

/// Pairs are added in batches of this many until the answer is clear, or known to this many sds, or there are this many.
const BATCH: usize = 128;
const PRECISION: f64 = 0.05;
const MOST_PAIRS: usize = 8 * BATCH;

/// Nothing if too few runs at the posterior succeed to tell.
pub async fn filter_step(
    inference: &Inference<'_>,
    filtered: &Filtered,
    draws: &Draws,
) -> Result<Option<Accuracy>> {
    let mut halved = Setup::clone(&filtered.setup);
    halved.stepping.halving = Halving::Bridged;
    let setups = [filtered.setup.clone(), Rc::new(halved)];
    let indices: Vec<_> = draws.spaced_indices(MOST_PAIRS).collect();
    let points = draws.spaced(MOST_PAIRS);
    // The index of a draw, and the change there.
    let mut changes = Vec::new();
    let mut shifts = Vec::new();
    for batch in 0..MOST_PAIRS / BATCH {
        let own = || (batch..MOST_PAIRS).step_by(MOST_PAIRS / BATCH);
        let points: Vec<_> = own().map(|pair| points[pair].clone()).collect();
        let seed = inference.seed.stage("step").item(batch);
        let [whole, halved] = setups.each_ref().map(|setup| {
            particle::log_likelihoods(
                setup,
                &filtered.tuning,
                &points,
                filtered.work,
                seed,
                inference.context,
            )
        });
        let (whole, halved) = futures::future::try_join(whole, halved).await?;
        let each = own().zip(whole.iter().zip(halved));
        let each = each.map(|(pair, (whole, halved))| (indices[pair], halved - whole));
        changes.extend(each.filter(|(_, change)| change.is_finite()));
        shifts = shifts_of(draws, &changes);
        let is_clear = |shift: &Shift| {
            shift.standard_error < PRECISION
                || shift.size + SIGNIFICANT * shift.standard_error < MOST_SHIFT
        };
        if shifts.iter().all(is_clear) {
            break;
        }
    }
    Ok(step::greatest(shifts)
        .map(|effect| step::conclude(inference, inference.simulator.stepping(), effect)))
}

/// One for each quantity that varies.
fn shifts_of(draws: &Draws, changes: &[(usize, f64)]) -> Vec<Shift> {
    let mean_change = mean(
        &changes
            .iter()
            .map(|&(_, change)| change)
            .collect::<Vec<_>>(),
    );
    let shifts = draws.quantities.iter().map(|quantity| {
        let centre = mean(&quantity.values);
        let spread = sd(&quantity.values);
        let product = |&(draw, change): &(usize, f64)| {
            (quantity.values[draw] - centre) / spread * (change - mean_change)
        };
        let products: Vec<_> = changes.iter().map(product).collect();
        Shift {
            quantity: quantity.name.clone(),
            size: mean(&products).abs(),
            standard_error: sd(&products) / (products.len() as f64).sqrt(),
        }
    });
    shifts
        .filter(|shift| shift.standard_error.is_finite())
        .collect()
}
