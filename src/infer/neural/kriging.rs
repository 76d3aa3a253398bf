//! Kriging: a Gaussian process through noisy values, with a length scale for each axis.
//!
//! k(a, b) = exp(−½ Σ ((aᵢ − bᵢ)/lengthᵢ)²), plus a nugget where a = b. The lengths and the nugget maximise the
//! likelihood with the overall variance profiled out (Rasmussen and Williams, 2006, chapter 5).

use crate::error::Result;
use crate::math::mean;
use crate::mcmc::Gaussian;
use crate::work::Context;

/// The lengths are tuned on at most this many points, and the surface goes through at most this many.
const TUNING: usize = 150;
const FITTED: usize = 800;

pub struct Kriging {
    points: Vec<Vec<f64>>,
    /// One over each length, then the nugget.
    settings: Vec<f64>,
    level: f64,
    /// K⁻¹(values − level).
    weights: Vec<f64>,
}

fn kernel(settings: &[f64], a: &[f64], b: &[f64]) -> f64 {
    libm::exp(
        -0.5 * a
            .iter()
            .zip(b)
            .zip(settings)
            .map(|((a, b), rate)| (a - b) * (a - b) * rate * rate)
            .sum::<f64>(),
    )
}

/// At most `count` of the points with their values, taken by a stride that does not line up with a grid's.
fn subset(points: &[Vec<f64>], values: &[f64], count: usize) -> (Vec<Vec<f64>>, Vec<f64>) {
    let share = count as f64 / points.len() as f64;
    let kept =
        (0..points.len()).filter(|&index| (index as f64 * 0.618_033_988_749_895).fract() < share);
    kept.map(|index| (points[index].clone(), values[index]))
        .unzip()
}

fn process(settings: &[f64], points: &[Vec<f64>], level: f64) -> Gaussian {
    let nugget = |i: usize, j: usize| {
        if i == j {
            settings[settings.len() - 1]
        } else {
            0.0
        }
    };
    let rows = (0..points.len()).map(|i| {
        (0..=i)
            .map(|j| kernel(settings, &points[i], &points[j]) + nugget(i, j))
            .collect()
    });
    Gaussian::new(vec![level; points.len()], rows.collect())
        .expect("the nugget keeps it positive definite")
}

impl Kriging {
    /// `points` have about unit spread on each axis.
    pub async fn fit(points: &[Vec<f64>], values: &[f64], context: &Context) -> Result<Self> {
        let level = mean(values);
        let (few, their_values) = subset(points, values, TUNING);
        let fitness = |settings: &[f64]| {
            let process = process(settings, &few, level);
            process.log_peak
                - 0.5 * few.len() as f64 * libm::log(process.whiten(&their_values, &mut Vec::new()))
        };
        let mut settings = [vec![0.3; points[0].len()], vec![0.01]].concat();
        let mut best = fitness(&settings);
        for factor in [3.0, 3.0, 3.0, 1.7, 1.3] {
            for (index, factor) in
                (0..settings.len()).flat_map(|index| [(index, factor), (index, 1.0 / factor)])
            {
                let mut tried = settings.clone();
                tried[index] *= if index + 1 == tried.len() {
                    factor * factor
                } else {
                    factor
                };
                let found = fitness(&tried);
                if found > best {
                    settings = tried;
                    best = found;
                }
                context.pause().await?;
            }
        }
        let (points, values) = subset(points, values, FITTED);
        Ok(Self {
            weights: process(&settings, &points, level).solve(&values),
            points,
            settings,
            level,
        })
    }

    pub fn at(&self, point: &[f64]) -> f64 {
        let pulls = self
            .points
            .iter()
            .zip(&self.weights)
            .map(|(known, weight)| weight * kernel(&self.settings, known, point));
        self.level + pulls.sum::<f64>()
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
