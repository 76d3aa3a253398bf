//! The Gaussian whose log is the best quadratic through some noisy log densities.
//!
//! Regression uses every point's value and averages their noise away. So it finds a nearly Gaussian density from
//! points whose importance weights are worth only a handful, even if they lie to one side of it.

use super::gaussian::Gaussian;
use crate::math::dot;
use crate::optim::add_scaled;

/// There must be this many points for each coefficient.
const POINTS_PER_COEFFICIENT: usize = 3;
/// In sds of the points. A fit whose peak is further from them, or that is wider, rests on extrapolation.
const FURTHEST_PEAK: f64 = 4.0;
const WIDEST: f64 = 3.0;

/// Nothing if the points are too few, or the quadratic has no peak near them.
pub fn quadratic_fit(points: &[Vec<f64>], log_densities: &[f64]) -> Option<Gaussian> {
    let size = points.first()?.len();
    let count = (size + 1) * (size + 2) / 2;
    if points.len() < POINTS_PER_COEFFICIENT * count {
        return None;
    }
    let spread = Gaussian::fit(points, &vec![1.0; points.len()], 0.0, &vec![0.0; size])?;
    let mut products = vec![vec![0.0; count]; count];
    let mut sides = vec![0.0; count];
    let mut terms = Vec::new();
    for (point, log_density) in points.iter().zip(log_densities) {
        spread.whiten(point, &mut terms);
        for row in 0..size {
            for column in 0..=row {
                terms.push(terms[row] * terms[column]);
            }
        }
        terms.push(1.0);
        for (row, &term) in products.iter_mut().zip(&terms) {
            add_scaled(row, term, &terms);
        }
        add_scaled(&mut sides, log_density - log_densities[0], &terms);
    }
    let coefficients = Gaussian::new(vec![0.0; count], products)?.solve(&sides);
    let (slopes, curvatures) = coefficients.split_at(size);
    let mut precision = Vec::new();
    for row in 0..size {
        let own = &curvatures[row * (row + 1) / 2..][..=row];
        let mut entries: Vec<f64> = own.iter().map(|it| -it).collect();
        entries[row] *= 2.0;
        precision.push(entries);
    }
    let peak = Gaussian::new(vec![0.0; size], precision.clone())?.solve(slopes);
    let mut fitted = spread.with_white_precision(precision)?;
    for (mean, row) in fitted.mean.iter_mut().zip(&spread.factor) {
        *mean += dot(row, &peak);
    }
    let is_narrow = (fitted.variances().zip(spread.variances()))
        .all(|(own, usual)| own < WIDEST * WIDEST * usual);
    (is_narrow && dot(&peak, &peak).sqrt() < FURTHEST_PEAK).then_some(fitted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use rand::RngExt;

    #[test]
    fn a_gaussian_is_found_from_noisy_values_beside_it_and_a_bowl_is_not() {
        let truth = Gaussian::new(vec![2.0, -1.0], vec![vec![1.0], vec![-0.3, 0.25]]).unwrap();
        let mut rng = Seed(1).rng();
        let standard = Gaussian::standard(2);
        let points: Vec<_> = (0..300).map(|_| standard.sample(1.0, &mut rng)).collect();
        let mut logs = Vec::new();
        for point in &points {
            logs.push(rng.random::<f64>() - 0.5 * truth.whiten(point, &mut Vec::new()));
        }
        let found = quadratic_fit(&points, &logs).unwrap();
        assert!(truth.whiten(&found.mean, &mut Vec::new()) < 0.02);
        for (own, right) in found.variances().zip(truth.variances()) {
            assert!((own / right - 1.0).abs() < 0.1, "{own} {right}");
        }
        let bowl: Vec<_> = logs.iter().map(|log| -log).collect();
        assert!(quadratic_fit(&points, &bowl).is_none());
    }
}
