//! Kriging: a Gaussian process through noisy values, with a length scale for each axis.
//!
//! k(a, b) = exp(−½ Σ ((aᵢ − bᵢ)/lengthᵢ)²), plus a nugget where a = b. The lengths and the nugget maximise the
//! likelihood with the overall variance profiled out (Rasmussen and Williams, 2006, chapter 5).

use crate::error::Result;
use crate::flow::golden_sequence;
use crate::math::mean;
use crate::mcmc::Gaussian;
use crate::optim::compass_search;
use crate::work::Context;

/// The hyperparameters are tuned on at most this many points, since each trial costs their cube.
const TUNING_POINTS: usize = 150;
/// The surface, which is factorised once, goes through at most this many.
const FITTED_POINTS: usize = 800;
/// Tuning starts from a smooth surface with little noise.
const INITIAL_INVERSE_LENGTH: f64 = 0.3;
const INITIAL_NUGGET: f64 = 0.01;
/// Each sweep of tuning moves a length by this factor: first to find its order of size, and then to refine it.
const FACTORS: [f64; 5] = [3.0, 3.0, 3.0, 1.7, 1.3];

pub struct Kriging {
    points: Vec<Vec<f64>>,
    inverse_lengths: Vec<f64>,
    mean: f64,
    /// K⁻¹(values − mean).
    weights: Vec<f64>,
}

fn kernel(inverse_lengths: &[f64], a: &[f64], b: &[f64]) -> f64 {
    let axes = a.iter().zip(b).zip(inverse_lengths);
    let square: f64 = axes
        .map(|((a, b), rate)| (a - b) * (a - b) * rate * rate)
        .sum();
    libm::exp(-0.5 * square)
}

/// At most `count` of the points with their values, taken by a stride that does not line up with a grid's.
fn subset(points: &[Vec<f64>], values: &[f64], count: usize) -> (Vec<Vec<f64>>, Vec<f64>) {
    let share = count as f64 / points.len() as f64;
    let kept = (0..points.len()).filter(|&index| golden_sequence(index) < share);
    kept.map(|index| (points[index].clone(), values[index]))
        .unzip()
}

/// The process at these points. The `hyperparameters` are one over each length, and then the nugget.
fn process(hyperparameters: &[f64], points: &[Vec<f64>], mean: f64) -> Gaussian {
    let (nugget, inverse_lengths) = hyperparameters.split_last().expect("there is a nugget");
    let mut covariance = Vec::with_capacity(points.len());
    for (index, point) in points.iter().enumerate() {
        let mut row: Vec<f64> = points[..=index]
            .iter()
            .map(|other| kernel(inverse_lengths, point, other))
            .collect();
        row[index] += nugget;
        covariance.push(row);
    }
    Gaussian::new(vec![mean; points.len()], covariance)
        .expect("the nugget keeps it positive definite")
}

impl Kriging {
    /// `points` have about unit spread on each axis.
    pub async fn fit(points: &[Vec<f64>], values: &[f64], context: &Context) -> Result<Self> {
        let mean = mean(values);
        let axes = points[0].len();
        let (few, their_values) = subset(points, values, TUNING_POINTS);
        let profile_likelihood = async |hyperparameters: &[f64]| {
            context.pause().await?;
            let process = process(hyperparameters, &few, mean);
            let square = process.whiten(&their_values, &mut Vec::new());
            Ok(process.log_peak - 0.5 * few.len() as f64 * libm::log(square))
        };
        let mut start = vec![INITIAL_INVERSE_LENGTH; axes];
        start.push(INITIAL_NUGGET);
        // The nugget is a variance, so it moves by the factor's square.
        let stretch = |index, factor| {
            if index == axes {
                factor * factor
            } else {
                factor
            }
        };
        let best = compass_search(profile_likelihood, start, &FACTORS, stretch).await?;
        let (points, values) = subset(points, values, FITTED_POINTS);
        Ok(Self {
            weights: process(&best, &points, mean).solve(&values),
            points,
            inverse_lengths: best[..axes].to_vec(),
            mean,
        })
    }

    pub fn at(&self, point: &[f64]) -> f64 {
        let known = self.points.iter().zip(&self.weights);
        let terms =
            known.map(|(known, weight)| weight * kernel(&self.inverse_lengths, known, point));
        self.mean + terms.sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use crate::simulate::nearest;
    use crate::work::run_inline;
    use rand::RngExt;

    #[test]
    fn it_beats_the_nearest_point_tenfold_in_six_dimensions() {
        let mut rng = Seed(1).rng();
        let truth = |x: &[f64]| libm::sin(1.5 * x[0]) + 0.3 * x[1] * x[2] + 0.1 * x[3];
        let points: Vec<Vec<f64>> = (0..400)
            .map(|_| (0..6).map(|_| rng.random_range(-1.7..1.7)).collect())
            .collect();
        let (known, unseen) = points.split_at(300);
        let values: Vec<f64> = known
            .iter()
            .map(|x| truth(x) + rng.random_range(-0.03..0.03))
            .collect();
        let surface =
            run_inline(async |context| Kriging::fit(known, &values, context).await).unwrap();
        let error = |guess: &dyn Fn(&[f64]) -> f64| {
            unseen
                .iter()
                .map(|x| (guess(x) - truth(x)).abs())
                .sum::<f64>()
        };
        assert!(10.0 * error(&|x| surface.at(x)) < error(&|x| values[nearest(known, x, 1)[0]]));
    }
}
