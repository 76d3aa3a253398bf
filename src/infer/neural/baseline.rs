//! Hou and Rubin's baselines: a Gaussian mixture over unknowns and data together, and nearest neighbours.
//!
//! As in their paper, each row gives draws of the unknowns by itself, and all rows' draws are pooled. So the intervals
//! are those of a single row, however many rows there are.

use super::Learned;
use crate::error::{Error, Result};
use crate::flow::Scales;
use crate::infer::draws::Draws;
use crate::infer::posterior::Space;
use crate::infer::{Inference, Method};
use crate::math::{Seed, shuffle};
use crate::mcmc::Mixture;
use crate::simulate::nearest;
use crate::work::{Context, Label, Task};
use ndarray::{Array2, s};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// The sizes of mixture that are tried.
const SIZES: [usize; 6] = [5, 10, 15, 20, 25, 30];
/// Unless `neighbours` is given, the rows have this many neighbours in all, and each has at least five.
const NEIGHBOURS: usize = 100;

/// Fits a mixture to nine points in ten, and gives it with the mean log density of the tenth.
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
        let (held, points) = self.points.split_at(self.points.len() / 10);
        let (mixture, _) = Mixture::fit_sized(
            points,
            &vec![1.0; points.len()],
            self.components,
            1e-3,
            &mut self.seed.rng(),
        );
        let total: f64 = held
            .iter()
            .map(|point| mixture.log_terms(point, &mut Vec::new(), &mut Vec::new()))
            .sum();
        Ok((mixture, total / held.len() as f64))
    }
}

/// The pooled draws, and a sentence on how they were made.
pub async fn draws(inference: &Inference<'_>, learned: &Learned) -> Result<(Draws, String)> {
    let Inference {
        simulator,
        observed,
        settings,
        seed,
        context,
        ..
    } = inference;
    let width = learned.corpus.width;
    let mut rng = seed.stage("baseline").rng();
    let pairs: Vec<_> = learned
        .corpus
        .runs
        .runs()
        .flat_map(|run| {
            run.rows
                .chunks(width)
                .map(move |row| [row, run.point].concat())
        })
        .collect();
    let pairs: Vec<_> = pairs
        .iter()
        .step_by(pairs.len().div_ceil(settings.pairs as usize))
        .collect();
    let matrix = Array2::from_shape_fn((pairs.len(), pairs[0].len()), |(pair, column)| {
        pairs[pair][column]
    });
    let scaling = settings.flow.scaling;
    let of_rows = scaling.fit(matrix.slice(s![.., ..width]), true);
    let of_unknowns = scaling.fit(matrix.slice(s![.., width..]), false);
    let mut scaled = |scales: &Scales, values: &[f64]| -> Vec<f64> {
        scales
            .apply(values, |_| rng.random::<f64>() - 0.5)
            .map(f64::from)
            .collect()
    };
    let simulated: Vec<_> = pairs
        .iter()
        .map(|pair| scaled(&of_rows, &pair[..width]))
        .collect();
    let data = learned.reader.dataset(observed, &observed.cells);
    let rows = data.runs.iter().flat_map(|run| run.chunks(width));
    if rows.clone().flatten().any(|value| value.is_nan()) {
        return Err(
            Error::new("The baselines cannot use rows with missing cells.")
                .hint("Leave those rows out, or use `method = \"neural\"`."),
        );
    }
    let count = settings.draws.next_multiple_of(settings.chains) as usize;
    let chains = settings.chains as usize;
    let rows: Vec<_> = rows
        .step_by(data.rows().div_ceil(count))
        .map(|row| scaled(&of_rows, row))
        .collect();

    let mut points = Vec::with_capacity(count);
    let mut space = Space::new(simulator.model());
    let method = if settings.method == Method::Gmm {
        let joint = simulated
            .iter()
            .zip(&pairs)
            .map(|(row, pair)| [&row[..], &scaled(&of_unknowns, &pair[width..])].concat());
        let joint: Vec<_> = joint.collect();
        let tasks = SIZES.into_iter().map(|components| FitMixture {
            points: joint.clone(),
            components,
            seed: seed.stage("mixture"),
        });
        let best = async {
            Ok(context
                .map(tasks)
                .await?
                .into_iter()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .expect("sizes were tried")
                .0)
        };
        let fits = |mixture: &Mixture| mixture.fits(pairs[0].len());
        let kept = context
            .memo()
            .keep(Label::new("mixture", &(&joint, seed)), fits, best);
        let mixture = context.stage("train", "Fitting mixtures", kept).await?;
        for row in rows.iter().cycle().take(count) {
            let tries = std::iter::repeat_with(|| -> Vec<f64> {
                let draw = mixture.sample_given(row, &mut rng);
                draw[width..]
                    .iter()
                    .enumerate()
                    .map(|(unknown, &value)| of_unknowns.restore(unknown, value as f32))
                    .collect()
            });
            // A row that the mixture puts wholly outside the prior gets its nearest simulation's unknowns.
            let inside = tries
                .take(50)
                .find(|point| space.prior.log_density(point).is_finite());
            points.push(
                inside.unwrap_or_else(|| pairs[nearest(&simulated, row, 1)[0]][width..].to_vec()),
            );
            context.pause().await?;
        }
        format!(
            "a mixture of {} Gaussians, its size chosen on validation data",
            mixture.components.len()
        )
    } else {
        let each = settings
            .neighbours
            .map_or((NEIGHBOURS / rows.len()).max(5), |chosen| chosen as usize)
            .min(pairs.len());
        let mut found = Vec::new();
        for row in &rows {
            found.extend(nearest(&simulated, row, each));
            context.pause().await?;
        }
        shuffle(&mut found, &mut rng);
        points.extend(
            found
                .iter()
                .cycle()
                .take(count)
                .map(|&pair| pairs[pair][width..].to_vec()),
        );
        format!("each row's {each} nearest simulations")
    };
    shuffle(&mut points, &mut rng);
    let rows: Vec<_> = points
        .into_iter()
        .map(|point| space.with_formulas(simulator.model(), point))
        .collect();
    let note = format!(
        "Used {method}, as a baseline. Each row's draws are pooled, so the intervals are those of one row and do not narrow with more."
    );
    Ok((Draws::new(simulator.model(), &rows, chains), note))
}
