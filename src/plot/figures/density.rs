//! A smooth density from a sample.

use crate::math::{quantile, sorted};
use crate::plot::Point;
use crate::plot::thin::spaced;

/// As many as a posterior has draws by default. More would not change the curve visibly.
const MOST_VALUES: usize = 4000;
/// About one for every two pixels across a tile.
const BINS: usize = 120;
/// A normal law's interquartile range, in standard deviations.
const NORMAL_IQR: f64 = 1.34;
/// In bins. A narrower kernel would draw the bins themselves.
const LEAST_BANDWIDTH: f64 = 0.7;

/// Enough of the finite values to draw their density, sorted.
pub fn sample(values: &[f64]) -> Vec<f64> {
    let kept = spaced(values.len(), MOST_VALUES).map(|row| values[row]);
    sorted(kept.filter(|value| value.is_finite()))
}

/// A binned Gaussian kernel estimate over the part of `range` that the sample reaches. Each value is divided by the
/// kernel's weight inside the bins, so that a density piled against a bound stays piled.
pub fn density(sorted: &[f64], range: [f64; 2]) -> Vec<Point> {
    let low = quantile(sorted, 0.0).max(range[0]);
    let high = quantile(sorted, 1.0).min(range[1]);
    let step = (high - low) / BINS as f64;
    if !step.is_normal() || step < 0.0 {
        return Vec::new();
    }
    let mut counts = [0.0; BINS];
    for value in sorted.iter().filter(|value| (low..=high).contains(value)) {
        counts[(((value - low) / step) as usize).min(BINS - 1)] += 1.0;
    }
    let bandwidth = (silverman_bandwidth(sorted, high - low) / step).max(LEAST_BANDWIDTH);
    let kernel: Vec<_> = (0..BINS)
        .map(|gap| libm::exp(-0.5 * (gap * gap) as f64 / (bandwidth * bandwidth)))
        .collect();
    let points = (0..BINS).map(|bin| {
        let weights = (0..BINS).map(|other| kernel[bin.abs_diff(other)]);
        let total: f64 = weights.clone().sum();
        let weighted: f64 = weights
            .zip(counts)
            .map(|(weight, count)| weight * count)
            .sum();
        let centre = low + (bin as f64 + 0.5) * step;
        [centre, weighted / total / (step * sorted.len() as f64)]
    });
    points.collect()
}

/// Silverman's (1986) rule, 0.9 sd n^(-1/5), with the lesser sd that the quartiles and the `span` suggest.
fn silverman_bandwidth(sorted: &[f64], span: f64) -> f64 {
    let iqr = quantile(sorted, 0.75) - quantile(sorted, 0.25);
    let sd = (iqr / NORMAL_IQR).min(span / 4.0);
    0.9 * sd * libm::pow(sorted.len() as f64, -0.2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uniform_density_stays_flat_to_its_edges() {
        let values: Vec<_> = (0..4000).map(|index| index as f64 / 2000.0).collect();
        let curve = density(&values, [-1.0, 3.0]);
        assert!(
            !curve.is_empty()
                && curve
                    .iter()
                    .all(|[x, y]| (0.0..2.0).contains(x) && (y - 0.5).abs() < 0.01)
        );
    }
}
