//! Hou and Rubin's baselines: a Gaussian mixture over unknowns and data together, and nearest neighbours.
//!
//! As in their paper, each row gives draws of the unknowns by itself, and all rows' draws are pooled. So the intervals
//! are those of a single row, however many rows there are.

use super::labels;
use super::learned::Learned;
use super::matrix::matrix;
use super::training::TrainingSet;
use crate::error::{Error, Result};
use crate::flow::{Scales, Scaling};
use crate::infer::draws::Draws;
use crate::infer::{Inference, Method};
use crate::math::{Rng, Seed, shuffle};
use crate::mcmc::Mixture;
use crate::problem::Space;
use crate::simulate::nearest;
use crate::work::{Context, Task};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// The sizes of mixture that are tried.
const SIZES: [usize; 6] = [5, 10, 15, 20, 25, 30];
/// One point in this many is held out to choose among them.
const HELD_OUT: usize = 10;
/// EM stops when the mean log density gains less than this, as scikit-learn's does.
const TOLERANCE: f64 = 1e-3;
/// A draw of the mixture is tried this often for one inside the prior.
const TRIES: usize = 50;
/// Unless `neighbours` is given, the rows have this many neighbours in all, and each has at least a few.
const NEIGHBOURS: usize = 100;
const FEWEST_NEIGHBOURS: usize = 5;

/// The pooled draws, and a sentence on how they were made.
pub async fn draws(inference: &Inference<'_>, learned: &Learned) -> Result<(Draws, String)> {
    let Inference {
        simulator,
        observed,
        settings,
        ..
    } = inference;
    let rng = &mut inference.seed.stage("baseline").rng();
    let pairs = Pairs::new(
        &learned.examples,
        settings.pairs as usize,
        settings.flow.scaling,
        rng,
    );

    let data = learned.features.dataset(observed, &observed.cells);
    if data.each_row().flatten().any(|value| value.is_nan()) {
        let error = Error::new("The baselines cannot use rows with missing cells.");
        return Err(error.hint("Leave those rows out, or use `method = \"neural\"`."));
    }
    let count = settings.draws.next_multiple_of(settings.chains) as usize;
    let used = data.each_row().step_by(data.rows().div_ceil(count));
    let rows: Vec<_> = used
        .map(|row| scaled(&pairs.row_scales, row, rng))
        .collect();

    let (mut points, method) = match settings.method {
        Method::Gmm => draw_from_mixture(inference, &pairs, &rows, count, rng).await?,
        _ => draw_from_neighbours(inference, &pairs, &rows, count, rng).await?,
    };
    shuffle(&mut points, rng);
    let model = simulator.model();
    let mut space = Space::new(model);
    let draws: Vec<_> = points
        .into_iter()
        .map(|point| space.with_formulas(model, point))
        .collect();
    let note = format!(
        "Used {method}, as a baseline. Each row's draws are pooled, so the intervals are those of \
         one row and do not narrow with more."
    );
    Ok((Draws::new(model, &draws, settings.chains as usize), note))
}

/// Simulated rows, each with the unknowns that gave it.
struct Pairs<'a> {
    /// Scaled.
    rows: Vec<Vec<f64>>,
    points: Vec<&'a [f64]>,
    row_scales: Scales,
    point_scales: Scales,
}

impl<'a> Pairs<'a> {
    /// At most `most` of the examples, evenly spaced.
    fn new(examples: &'a TrainingSet, most: usize, scaling: Scaling, rng: &mut Rng) -> Self {
        let mut all = Vec::new();
        for run in examples.runs.runs() {
            all.extend(run.rows.chunks(examples.width).map(|row| (row, run.point)));
        }
        let stride = all.len().div_ceil(most);
        let (rows, points): (Vec<_>, Vec<_>) = all.into_iter().step_by(stride).unzip();
        let row_scales = scaling.fit(matrix(&rows).view(), true);
        Self {
            rows: rows
                .iter()
                .map(|row| scaled(&row_scales, row, rng))
                .collect(),
            row_scales,
            point_scales: scaling.fit(matrix(&points).view(), false),
            points,
        }
    }

    /// Each pair as one scaled vector: its row, and then its unknowns.
    fn joint(&self, rng: &mut Rng) -> Vec<Vec<f64>> {
        let mut joint = self.rows.clone();
        for (pair, point) in joint.iter_mut().zip(&self.points) {
            pair.extend(scaled(&self.point_scales, point, rng));
        }
        joint
    }

    /// The unknowns of a joint vector, in their own units.
    fn unknowns_of(&self, joint: &[f64]) -> Vec<f64> {
        let scaled = joint[self.row_scales.width()..].iter().enumerate();
        scaled
            .map(|(unknown, &value)| self.point_scales.invert(unknown, value as f32))
            .collect()
    }
}

fn scaled(scales: &Scales, values: &[f64], rng: &mut Rng) -> Vec<f64> {
    let place = |_| rng.random::<f64>() - 0.5;
    scales.apply(values, place).map(f64::from).collect()
}

/// `count` points, and the method in words.
async fn draw_from_mixture(
    inference: &Inference<'_>,
    pairs: &Pairs<'_>,
    rows: &[Vec<f64>],
    count: usize,
    rng: &mut Rng,
) -> Result<(Vec<Vec<f64>>, String)> {
    let context = inference.context;
    let fitting = best_mixture(pairs.joint(rng), inference.seed, context);
    let mixture = context.stage("train", "Fitting mixtures", fitting).await?;
    let mut space = Space::new(inference.simulator.model());
    let mut points = Vec::with_capacity(count);
    for row in rows.iter().cycle().take(count) {
        let inside = (0..TRIES)
            .map(|_| pairs.unknowns_of(&mixture.sample_given(row, rng)))
            .find(|point| space.prior.log_density(point).is_finite());
        // A row that the mixture puts wholly outside the prior gets its nearest simulation's unknowns.
        let of_nearest = || pairs.points[nearest(&pairs.rows, row, 1)[0]].to_vec();
        points.push(inside.unwrap_or_else(of_nearest));
        context.pause().await?;
    }
    let size = mixture.components.len();
    let method = format!("a mixture of {size} Gaussians, its size chosen on validation data");
    Ok((points, method))
}

/// The size that fits held-out points best. It may have been kept.
async fn best_mixture(points: Vec<Vec<f64>>, seed: Seed, context: &Context) -> Result<Rc<Mixture>> {
    let tasks = SIZES.into_iter().map(|components| FitMixture {
        points: points.clone(),
        components,
        seed: seed.stage("mixture"),
    });
    let work = async {
        let fitted = context.map(tasks).await?;
        let best = fitted.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b));
        Ok(best.expect("sizes were tried").0)
    };
    let fits = |mixture: &Mixture| mixture.fits(points[0].len());
    context
        .memo()
        .keep(labels::mixture(&points, seed), fits, work)
        .await
}

/// `count` points, and the method in words.
async fn draw_from_neighbours(
    inference: &Inference<'_>,
    pairs: &Pairs<'_>,
    rows: &[Vec<f64>],
    count: usize,
    rng: &mut Rng,
) -> Result<(Vec<Vec<f64>>, String)> {
    let wanted = match inference.settings.neighbours {
        Some(chosen) => chosen as usize,
        None => (NEIGHBOURS / rows.len()).max(FEWEST_NEIGHBOURS),
    };
    let each = wanted.min(pairs.rows.len());
    let mut neighbours = Vec::new();
    for row in rows {
        neighbours.extend(nearest(&pairs.rows, row, each));
        inference.context.pause().await?;
    }
    shuffle(&mut neighbours, rng);
    let drawn = neighbours.iter().cycle().take(count);
    let points = drawn.map(|&pair| pairs.points[pair].to_vec()).collect();
    Ok((points, format!("each row's {each} nearest simulations")))
}

/// Fits a mixture, and gives it with the mean log density of the points that it held out.
#[derive(Serialize, Deserialize)]
pub struct FitMixture {
    points: Vec<Vec<f64>>,
    components: usize,
    seed: Seed,
}

impl Task for FitMixture {
    const NAME: &'static str = "fit mixture";
    type Output = (Mixture, f64);

    async fn run(self, _: &Context) -> Result<Self::Output> {
        let (held, points) = self.points.split_at(self.points.len() / HELD_OUT);
        let weights = vec![1.0; points.len()];
        let rng = &mut self.seed.rng();
        let (mixture, _) = Mixture::fit_sized(points, &weights, self.components, TOLERANCE, rng);
        let mean_log_density = mixture.log_likelihood(held) / held.len() as f64;
        Ok((mixture, mean_log_density))
    }
}
