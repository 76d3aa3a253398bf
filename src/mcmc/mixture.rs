//! A mixture of Gaussians, fitted to weighted points by expectation-maximisation from a k-means++ start.

use super::gaussian::Gaussian;
use super::weights::{choose, effective_count, log_sum_exp};
use crate::math::Rng;
use serde::{Deserialize, Serialize};

/// What each parameter costs in log likelihood: twice Akaike's penalty, since particles are not independent.
const PENALTY: f64 = 2.0;
/// A proposal need not be fitted closely, so EM stops once a step gains less than this for a point.
const PROPOSAL_TOLERANCE: f64 = 0.01;
const MOST_ITERATIONS: usize = 100;
/// Variances of all the points are at least this share of a point's square, so that equal points have a covariance.
const ROUNDING_VARIANCE: f64 = 1e-24;
/// A component's variances are at least this share of those, so that it cannot collapse onto one point.
const LEAST_VARIANCE: f64 = 1e-9;
/// A squared distance beyond any other, which can still be summed.
const FAR: f64 = 1e100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mixture {
    pub components: Vec<Component>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Component {
    pub log_weight: f64,
    pub gaussian: Gaussian,
}

impl Mixture {
    pub fn single(gaussian: Gaussian) -> Self {
        Self {
            components: vec![Component {
                log_weight: 0.0,
                gaussian,
            }],
        }
    }

    /// Doubles the number of components, up to `most`, while that improves the penalised likelihood.
    pub fn fit(points: &[Vec<f64>], weights: &[f64], most: usize, rng: &mut Rng) -> Self {
        let size = points[0].len();
        let count = effective_count(weights);
        let parameters = ((size + 1) * (size + 2) / 2) as f64;
        let mut attempt = |components| {
            let (mixture, log_density) =
                Self::fit_sized(points, weights, components, PROPOSAL_TOLERANCE, rng);
            let penalty = PENALTY * parameters * mixture.components.len() as f64;
            (mixture, log_density * count - penalty)
        };
        let (mut best, mut best_criterion) = attempt(1);
        for doublings in 1..=most.ilog2() {
            let (mixture, criterion) = attempt(1 << doublings);
            if criterion.partial_cmp(&best_criterion) != Some(std::cmp::Ordering::Greater) {
                break;
            }
            best = mixture;
            best_criterion = criterion;
        }
        best
    }

    /// Like [`Self::fit`], for points of equal weight.
    pub fn fit_evenly(points: &[Vec<f64>], most: usize, rng: &mut Rng) -> Self {
        Self::fit(points, &vec![1.0; points.len()], most, rng)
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
        let whole = overall_gaussian(points, weights);
        let floor: Vec<f64> = whole
            .variances()
            .map(|variance| LEAST_VARIANCE * variance)
            .collect();
        let mut responsibilities = nearest_centres(points, weights, &floor, components, rng);
        let mut mixture = Self::single(whole);
        let mut log_density = f64::NEG_INFINITY;
        for _ in 0..MOST_ITERATIONS {
            mixture.maximisation_step(points, weights, &responsibilities, &floor);
            responsibilities.truncate(mixture.components.len());
            let before = log_density;
            log_density = mixture.expectation_step(points, weights, &mut responsibilities);
            if components == 1 || (log_density - before).abs() < tolerance {
                break;
            }
        }
        (mixture, log_density)
    }

    /// Fits a component to each list of responsibilities. If none has enough points, the mixture stays as it is.
    fn maximisation_step(
        &mut self,
        points: &[Vec<f64>],
        weights: &[f64],
        responsibilities: &[Vec<f64>],
        floor: &[f64],
    ) {
        let size = floor.len() as f64;
        let count = effective_count(weights);
        let total: f64 = weights.iter().sum();
        // Twice the number of points that a covariance needs.
        let fewest_members = 2.0 * (size + 1.0);
        let mut components = Vec::new();
        for shares in responsibilities {
            let weight = shares.iter().sum::<f64>() / total;
            let members = weight * count;
            let shrinkage = size / (members * members);
            if members > fewest_members
                && let Some(gaussian) = Gaussian::fit(points, shares, shrinkage, floor)
            {
                components.push(Component {
                    log_weight: libm::log(weight),
                    gaussian,
                });
            }
        }
        if !components.is_empty() {
            let log_weights: Vec<f64> = components.iter().map(|each| each.log_weight).collect();
            *self = Self { components }.reweighted(-log_sum_exp(&log_weights));
        }
    }

    /// Shares each point's weight among the components, and returns the points' mean log density.
    fn expectation_step(
        &self,
        points: &[Vec<f64>],
        weights: &[f64],
        responsibilities: &mut [Vec<f64>],
    ) -> f64 {
        let total: f64 = weights.iter().sum();
        let mut white = Vec::new();
        let mut terms = Vec::new();
        let mut mean = 0.0;
        for (index, (point, weight)) in points.iter().zip(weights).enumerate() {
            let log_density = self.log_terms(point, &mut white, &mut terms);
            for (shares, term) in responsibilities.iter_mut().zip(&terms) {
                shares[index] = weight * libm::exp(term - log_density);
            }
            mean += weight * log_density / total;
        }
        mean
    }

    /// Sets `terms` to each component's weighted log density, and returns the mixture's. `white` is scratch.
    pub fn log_terms(&self, point: &[f64], white: &mut Vec<f64>, terms: &mut Vec<f64>) -> f64 {
        terms.clear();
        for Component {
            log_weight,
            gaussian,
        } in &self.components
        {
            terms.push(log_weight + gaussian.log_peak - 0.5 * gaussian.whiten(point, white));
        }
        log_sum_exp(terms)
    }

    /// The sum of the points' log densities.
    pub fn log_likelihood(&self, points: &[Vec<f64>]) -> f64 {
        let mut white = Vec::new();
        let mut terms = Vec::new();
        points
            .iter()
            .map(|point| self.log_terms(point, &mut white, &mut terms))
            .sum()
    }

    /// A draw whose first coordinates are given.
    pub fn sample_given(&self, first: &[f64], rng: &mut Rng) -> Vec<f64> {
        let terms: Vec<f64> = self
            .components
            .iter()
            .map(|each| each.log_weight + each.gaussian.log_marginal(first))
            .collect();
        let total = log_sum_exp(&terms);
        let weights: Vec<f64> = terms.iter().map(|term| libm::exp(term - total)).collect();
        let component = &self.components[choose(&weights, rng)];
        component.gaussian.sample_given(first, rng)
    }

    /// With every component's sds multiplied by `factor`.
    pub fn widened(mut self, factor: f64) -> Self {
        for component in &mut self.components {
            component.gaussian.widen(factor);
        }
        self
    }

    fn reweighted(mut self, log_factor: f64) -> Self {
        for component in &mut self.components {
            component.log_weight += log_factor;
        }
        self
    }

    /// This mixture with `share` of its weight given to another.
    pub fn blend(self, other: Self, share: f64) -> Self {
        let mut blended = self.reweighted(libm::log(1.0 - share));
        blended
            .components
            .extend(other.reweighted(libm::log(share)).components);
        blended
    }

    /// Mixtures joined with equal weights.
    pub fn join(mixtures: Vec<Self>) -> Self {
        let log_count = libm::log(mixtures.len() as f64);
        let components = mixtures
            .into_iter()
            .flat_map(|mixture| mixture.components)
            .collect();
        Self { components }.reweighted(-log_count)
    }

    /// Whether one from a file has this many dimensions.
    pub fn fits(&self, size: usize) -> bool {
        !self.components.is_empty() && self.components.iter().all(|each| each.gaussian.fits(size))
    }
}

fn overall_gaussian(points: &[Vec<f64>], weights: &[f64]) -> Gaussian {
    let count = effective_count(weights);
    let floor: Vec<f64> = points[0]
        .iter()
        .map(|x| ROUNDING_VARIANCE * (1.0 + x * x))
        .collect();
    // Points past 1e150 have no covariance. Any proposal will do for the checks to fail on.
    Gaussian::fit(points, weights, 1.0 / (count * count), &floor)
        .unwrap_or_else(|| Gaussian::standard(floor.len()))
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
    let square_distance = |a: &[f64], b: &[f64]| -> f64 {
        let axes = a.iter().zip(b).zip(units);
        axes.map(|((a, b), unit)| (a - b) * (a - b) / unit).sum()
    };
    let mut nearest = vec![0; points.len()];
    let mut distances = vec![FAR; points.len()];
    for centre in 0..count {
        let odds: Vec<f64> = distances.iter().zip(weights).map(|(a, b)| a * b).collect();
        let chosen = &points[choose(&odds, rng)];
        for (index, point) in points.iter().enumerate() {
            let distance = square_distance(point, chosen);
            if distance < distances[index] {
                nearest[index] = centre;
                distances[index] = distance;
            }
        }
    }
    let mut responsibilities = vec![vec![0.0; points.len()]; count];
    for (index, &centre) in nearest.iter().enumerate() {
        responsibilities[centre][index] = weights[index];
    }
    responsibilities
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
                .map(|_| mixture.sample_given(&[0.5], &mut rng)[1])
                .collect();
            assert!(
                size == 3 || ((mean(&given) - libm::sin(1.5) - 0.225).abs() < 0.04) == (size == 8),
                "{size}: {}",
                mean(&given)
            );
        }
    }
}
