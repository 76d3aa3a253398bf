//! Measures the bias of a learned likelihood over many rows or cycles.
//!
//! Over n rows, a small error in a flow moves the posterior by √n times as many of its sds. But the slope of a true
//! log likelihood averages zero over data simulated at the point where it is taken. So data sets like the user's are
//! simulated at each mode of the posterior, and the mean slope that they show there is subtracted. With r of them, what
//! is left of the bias is about 1/√r sds, whatever n.

use super::features::FeatureMap;
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::observed::Observed;
use crate::infer::posterior::Posterior;
use crate::kernel::LANES;
use crate::likelihood::neural::{BiasCorrection, Emulator, Evaluator};
use crate::math::Seed;
use crate::mcmc::{Gaussian, Mixture, Proposal};
use crate::problem::{Form, Space};
use crate::simulate::Simulator;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// Each further mode leaves the others fewer data sets.
const MOST_MODES: usize = 4;
/// Several components must raise the mean log density by this much, as modes some nine sds apart do.
const SEPARATION: f64 = 0.8;
/// Slopes are central differences over this share of a mode's sd, to each side.
const HALF_WIDTH: f64 = 0.2;
/// About this many rows make one task, or this many cycles, which take thousands of steps each.
const TASK_ROWS: usize = 30_000;
const TASK_CYCLES: usize = 1280;
/// Two flows' slopes on the same data differ little, so few data sets measure the difference of their biases.
const PAIRED_DATA_SETS: usize = 32;

/// From about `data_sets` simulated ones. The `posterior` is the emulator's.
pub async fn measure(
    inference: &Inference<'_>,
    posterior: &Posterior,
    emulator: &Emulator,
    data_sets: usize,
) -> Result<BiasCorrection> {
    let seed = inference.seed.stage("tilt");
    let (population, _) = posterior.search(seed, inference.context).await?;
    let modes = fit_modes(&population.points(), seed.stage("parts"));
    Ok(BiasCorrection {
        slopes: mean_slopes(inference, emulator, &modes, data_sets, seed).await?,
        posterior: Proposal::new(modes),
    })
}

/// Turns the correction that `other` has copied from `emulator`, if any, into one of its own bias.
pub async fn adapt(
    inference: &Inference<'_>,
    emulator: &Emulator,
    other: &mut Emulator,
) -> Result<()> {
    let Some(mut correction) = emulator.bias_correction.clone() else {
        return Ok(());
    };
    let modes = &correction.posterior.mixture;
    let seed = inference.seed.stage("paired bias");
    let before = mean_slopes(inference, emulator, modes, PAIRED_DATA_SETS, seed).await?;
    let after = mean_slopes(inference, other, modes, PAIRED_DATA_SETS, seed).await?;
    let changes = after.iter().flatten().zip(before.iter().flatten());
    for (slope, (after, before)) in correction.slopes.iter_mut().flatten().zip(changes) {
        *slope += after - before;
    }
    other.bias_correction = Some(correction);
    Ok(())
}

/// For each mode, along each of its whitened axes.
async fn mean_slopes(
    inference: &Inference<'_>,
    emulator: &Emulator,
    modes: &Mixture,
    data_sets: usize,
    seed: Seed,
) -> Result<Vec<Vec<f64>>> {
    let Inference {
        simulator,
        observed,
        context,
        ..
    } = inference;
    let shared = Rc::new((
        Simulator::clone(simulator),
        observed.clone(),
        emulator.clone(),
    ));
    let per_task = match observed.form {
        Form::Cycles => TASK_CYCLES
            .div_ceil(observed.rows())
            .next_multiple_of(LANES),
        Form::Rows | Form::Series => TASK_ROWS.div_ceil(observed.rows()),
    };
    let mut slopes = Vec::new();
    for (index, mode) in modes.components.iter().enumerate() {
        let count = (libm::exp(mode.log_weight) * data_sets as f64) as usize;
        let tasks = (0..count).step_by(per_task).map(|first| MeasureBias {
            shared: shared.clone(),
            centre: mode.gaussian.mean.clone(),
            probes: probes(&mode.gaussian),
            data_sets: per_task.min(count - first),
            seed: seed.item(index).item(first),
        });
        let log_likelihoods = context.map(tasks).await?.concat();
        let axes = 0..mode.gaussian.mean.len();
        slopes.push(
            axes.map(|axis| mean_slope(&log_likelihoods, axis))
                .collect(),
        );
    }
    Ok(slopes)
}

/// One Gaussian, unless several fit the points far better.
fn fit_modes(points: &[Vec<f64>], seed: Seed) -> Mixture {
    let weights = vec![1.0; points.len()];
    let one = Mixture::fit(points, &weights, 1, &mut seed.rng());
    let several = Mixture::fit(points, &weights, MOST_MODES, &mut seed.rng());
    let gain = several.log_likelihood(points) - one.log_likelihood(points);
    if gain > SEPARATION * points.len() as f64 {
        several
    } else {
        one
    }
}

/// For each whitened axis, a point above the mean and then one below it.
fn probes(mode: &Gaussian) -> Vec<Vec<f64>> {
    let pair = |axis| [HALF_WIDTH, -HALF_WIDTH].map(|sds| mode.along(axis, sds));
    (0..mode.mean.len()).flat_map(pair).collect()
}

/// `log_likelihoods` has each data set's at each of the [`probes`].
fn mean_slope(log_likelihoods: &[Vec<f64>], axis: usize) -> f64 {
    let differences = log_likelihoods
        .iter()
        .map(|at| at[2 * axis] - at[2 * axis + 1]);
    let sum: f64 = differences.filter(|it| it.is_finite()).sum();
    // One more data set, with no slope, keeps a mode that had few from being moved by their noise.
    sum / (2.0 * HALF_WIDTH * (log_likelihoods.len() + 1) as f64)
}

/// Simulates data sets at the centre, and gives the log likelihood of each at each probe. Both are in free coordinates.
#[derive(Serialize, Deserialize)]
pub struct MeasureBias {
    shared: Rc<(Simulator, Observed, Emulator)>,
    centre: Vec<f64>,
    probes: Vec<Vec<f64>>,
    data_sets: usize,
    seed: Seed,
}

impl Task for MeasureBias {
    const NAME: &'static str = "measure bias";
    type Output = Vec<Vec<f64>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let (simulator, observed, emulator) = &*self.shared;
        let mut space = Space::new(simulator.model());
        let probes: Vec<_> = self
            .probes
            .iter()
            .map(|free| space.locate(free).0)
            .collect();
        let centres = vec![space.locate(&self.centre).0; self.data_sets];
        let quiet = context.watched_by(drop);
        let replicates = observed
            .replicate(simulator, &centres, self.seed, &quiet)
            .await?;
        let mut log_likelihoods = Vec::new();
        for cells in replicates.into_iter().flatten() {
            let data = FeatureMap::identity(observed).dataset(observed, &cells);
            let mut evaluator = Evaluator::new(emulator, &data);
            log_likelihoods.push(
                evaluator
                    .log_likelihoods(&probes, &mut space, context)
                    .await?,
            );
        }
        Ok(log_likelihoods)
    }
}
