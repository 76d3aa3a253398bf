//! A mixture of Gaussians, fitted to weighted points by expectation-maximisation from a k-means++ start.

use super::Gaussian;
use crate::math::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mixture {
    /// Each with the log of its weight.
    pub components: Vec<(f64, Gaussian)>,
}

pub fn log_sum_exp(terms: &[f64]) -> f64 {
    let largest = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let near = terms
        .iter()
        .map(|term| term - largest)
        .filter(|&gap| gap > -36.0);
    largest
        + libm::log(
            near.map(|gap| if gap == 0.0 { 1.0 } else { libm::exp(gap) })
                .sum(),
        )
}

/// An index, with a chance proportional to its weight.
pub fn choose(weights: impl Iterator<Item = f64> + Clone, rng: &mut Rng) -> usize {
    let mut left = rng.random::<f64>() * weights.clone().sum::<f64>();
    let passed = weights.clone().take_while(|weight| {
        left -= weight;
        left >= 0.0
    });
    passed.count().min(weights.count() - 1)
}

/// How many equally weighted points are worth as much as these (Kish).
pub fn effective_count(weights: &[f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    total * total / weights.iter().map(|weight| weight * weight).sum::<f64>()
}

impl Mixture {
    /// Doubles the number of components, up to `most`, while that improves Akaike's criterion with a doubled penalty.
    pub fn fit(points: &[Vec<f64>], weights: &[f64], most: usize, rng: &mut Rng) -> Self {
        let size = points[0].len();
        let count = effective_count(weights);
        let parameters = ((size + 1) * (size + 2) / 2) as f64;
        let mut attempt = |components| {
            let (mixture, fit) = Self::fit_sized(points, weights, components, 0.01, rng);
            (
                fit * count - 2.0 * parameters * mixture.components.len() as f64,
                mixture,
            )
        };
        let mut best = attempt(1);
        for components in (1..)
            .map(|power| 1 << power)
            .take_while(|&components| components <= most)
        {
            match attempt(components) {
                next if next.0 > best.0 => best = next,
                _ => break,
            }
        }
        best.1
    }

    /// At most `components` components, and the points' mean log density, which a last step raised by under
    /// `tolerance`. A component left with too few points to have a covariance is dropped.
    pub fn fit_sized(
        points: &[Vec<f64>],
        weights: &[f64],
        components: usize,
        tolerance: f64,
        rng: &mut Rng,
    ) -> (Self, f64) {
        let size = points[0].len();
        let count = effective_count(weights);
        let total = weights.iter().sum::<f64>();
        let rounding: Vec<f64> = points[0].iter().map(|x| 1e-24 * (1.0 + x * x)).collect();
        let whole = Gaussian::fit(points, weights, 1.0 / (count * count), &rounding);
        // Points past 1e150 have no covariance. Any proposal will do for the checks to fail on.
        let unit = || {
            (1..=size)
                .map(|length| [vec![0.0; length - 1], vec![1.0]].concat())
                .collect()
        };
        let whole = whole
            .or_else(|| Gaussian::new(vec![0.0; size], unit()))
            .expect("a unit matrix has a factor");
        let floor: Vec<f64> = whole.variances().map(|variance| 1e-9 * variance).collect();
        let mut shares = nearest_centres(points, weights, &floor, components, rng);
        let mut mixture = Self {
            components: vec![(0.0, whole)],
        };
        let mut fit = f64::NEG_INFINITY;
        let mut white = Vec::new();
        let mut terms = Vec::new();
        for _ in 0..100 {
            let fitted = shares.iter().filter_map(|shares| {
                let weight = shares.iter().sum::<f64>() / total;
                let members = weight * count;
                let gaussian =
                    Gaussian::fit(points, shares, size as f64 / (members * members), &floor);
                gaussian
                    .filter(|_| members > 2.0 * size as f64 + 2.0)
                    .map(|gaussian| (libm::log(weight), gaussian))
            });
            let fitted: Vec<_> = fitted.collect();
            if !fitted.is_empty() {
                let kept = log_sum_exp(
                    &fitted
                        .iter()
                        .map(|component| component.0)
                        .collect::<Vec<_>>(),
                );
                mixture.components = fitted
                    .into_iter()
                    .map(|(weight, gaussian)| (weight - kept, gaussian))
                    .collect();
            }
            shares.truncate(mixture.components.len());
            let before = std::mem::take(&mut fit);
            for (index, (point, weight)) in points.iter().zip(weights).enumerate() {
                let log_density = mixture.log_terms(point, &mut white, &mut terms);
                shares.iter_mut().zip(&terms).for_each(|(shares, term)| {
                    shares[index] = weight * libm::exp(term - log_density)
                });
                fit += weight * log_density / total;
            }
            if shares.len() == 1 && components == 1 || (fit - before).abs() < tolerance {
                break;
            }
        }
        (mixture, fit)
    }

    /// Sets `terms` to each component's weighted log density, and returns the mixture's. `white` is scratch.
    pub fn log_terms(&self, point: &[f64], white: &mut Vec<f64>, terms: &mut Vec<f64>) -> f64 {
        terms.clear();
        terms.extend(
            self.components
                .iter()
                .map(|(weight, part)| weight + part.log_peak - 0.5 * part.whiten(point, white)),
        );
        log_sum_exp(terms)
    }

    /// A draw whose first coordinates are given.
    pub fn complete(&self, first: &[f64], rng: &mut Rng) -> Vec<f64> {
        let terms: Vec<f64> = self
            .components
            .iter()
            .map(|(weight, part)| weight + part.log_marginal(first))
            .collect();
        let total = log_sum_exp(&terms);
        self.components[choose(terms.iter().map(|term| libm::exp(term - total)), rng)]
            .1
            .complete(first, rng)
    }

    /// With every component's sds multiplied by `factor`.
    pub fn widened(self, factor: f64) -> Self {
        Self {
            components: self
                .components
                .into_iter()
                .map(|(weight, part)| (weight, part.widened(factor)))
                .collect(),
        }
    }

    /// This mixture with `share` of its weight given to another.
    pub fn blend(self, other: Self, share: f64) -> Self {
        let scaled = |mixture: Self, share: f64| {
            mixture
                .components
                .into_iter()
                .map(move |(weight, gaussian)| (weight + libm::log(share), gaussian))
        };
        Self {
            components: scaled(self, 1.0 - share)
                .chain(scaled(other, share))
                .collect(),
        }
    }

    /// Mixtures joined with equal weights.
    pub fn join(mixtures: impl ExactSizeIterator<Item = Self>) -> Self {
        let log_count = libm::log(mixtures.len() as f64);
        let components = mixtures.flat_map(|mixture| mixture.components);
        Self {
            components: components
                .map(|(weight, gaussian)| (weight - log_count, gaussian))
                .collect(),
        }
    }

    /// Whether one from a file has this many dimensions.
    pub fn fits(&self, size: usize) -> bool {
        !self.components.is_empty()
            && self
                .components
                .iter()
                .all(|(_, gaussian)| gaussian.fits(size))
    }
}

/// For each of some well-spread centres (Arthur and Vassilvitskii, 2007), the weights of the points nearest to it.
/// Squared distances are measured in `units`.
fn nearest_centres(
    points: &[Vec<f64>],
    weights: &[f64],
    units: &[f64],
    count: usize,
    rng: &mut Rng,
) -> Vec<Vec<f64>> {
    let mut nearest = vec![(0, 1e100); points.len()];
    for centre in 0..count {
        let chosen = &points[choose(
            nearest
                .iter()
                .zip(weights)
                .map(|(near, weight)| near.1 * weight),
            rng,
        )];
        for (near, point) in nearest.iter_mut().zip(points) {
            let distance = point
                .iter()
                .zip(chosen)
                .zip(units)
                .map(|((a, b), unit)| (a - b) * (a - b) / unit)
                .sum();
            *near = if distance < near.1 {
                (centre, distance)
            } else {
                *near
            };
        }
    }
    let members = |centre| {
        nearest
            .iter()
            .zip(weights)
            .map(move |(near, &weight)| if near.0 == centre { weight } else { 0.0 })
    };
    (0..count).map(|centre| members(centre).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Seed, mean};

    #[test]
    fn fits_match_scikit_learn_and_condition_on_a_coordinate() {
        let points = (0..2000)
            .map(|n| [0.618_034, 0.414_214, 0.732_051].map(|step| (f64::from(n) * step).fract()));
        let points: Vec<_> = points
            .map(|[a, b, c]| vec![a + b, libm::sin(3.0 * (a + b)) + 0.3 * (c + b)])
            .collect();
        let mut rng = Seed(1).rng();
        // From GaussianMixture(size, tol = 1e-5).score on the same points. With eight, its own starts differ by 1e-3.
        for (size, score, tolerance) in [
            (1, -0.803_179, 1e-5),
            (3, 0.099_634, 1e-4),
            (8, 0.3202, 0.02),
        ] {
            let (mixture, fit) = Mixture::fit_sized(&points, &[1.0; 2000], size, 1e-5, &mut rng);
            assert!((fit - score).abs() < tolerance, "{size} components: {fit}");
            let given: Vec<f64> = (0..4000)
                .map(|_| mixture.complete(&[0.5], &mut rng)[1])
                .collect();
            assert!(
                size == 3 || ((mean(&given) - libm::sin(1.5) - 0.225).abs() < 0.04) == (size == 8),
                "{size}: {}",
                mean(&given)
            );
        }
    }
}
