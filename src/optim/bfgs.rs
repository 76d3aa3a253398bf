//! BFGS with a backtracking line search (Nocedal and Wright, 2006, algorithm 6.1).
//!
//! It maximises a log density whose coordinates have about unit spread, and keeps the whole inverse Hessian, which at
//! a mode is a first guess at the covariance.

use super::line::{ARMIJO, add_scaled, difference};
use crate::error::Result;
use crate::math::dot;

/// The inverse Hessian starts as this multiple of the identity, since a posterior is narrower than its prior.
pub const INITIAL_VARIANCE: f64 = 0.1;
/// The search ends when a step promises less than this gain, which no sampler could notice.
const TOLERANCE: f64 = 1e-3;
/// The iterations allowed, with more for each coordinate, since an iteration learns the curvature along one line.
const ITERATIONS: usize = 100;
const ITERATIONS_PER_COORDINATE: usize = 10;
/// No step need be longer than the coordinates' spread.
const LONGEST_STEP: f64 = 1.0;
/// A rejected step is shortened by this factor, this many times at most: to about 1e-7 of its length.
const BACKTRACKING: f64 = 0.25;
const BACKTRACKS: usize = 12;
/// An update whose sᵀy is smaller than this could leave the inverse Hessian indefinite.
const LEAST_CURVATURE: f64 = 1e-12;

/// Where a search ended.
pub struct Maximum {
    pub point: Vec<f64>,
    /// Not finite if the start was impossible.
    pub value: f64,
    /// Of the negated objective, row after row.
    pub inverse_hessian: Vec<Vec<f64>>,
}

struct Iterate {
    point: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
}

/// `objective` gives the value and the gradient at a point. Its error ends the search.
pub async fn maximise(
    mut objective: impl AsyncFnMut(&[f64]) -> Result<(f64, Vec<f64>)>,
    start: Vec<f64>,
) -> Result<Maximum> {
    let size = start.len();
    let mut inverse_hessian = vec![vec![0.0; size]; size];
    for (index, row) in inverse_hessian.iter_mut().enumerate() {
        row[index] = INITIAL_VARIANCE;
    }
    let (value, gradient) = objective(&start).await?;
    let mut current = Iterate {
        point: start,
        value,
        gradient,
    };
    for _ in 0..ITERATIONS + ITERATIONS_PER_COORDINATE * size {
        let direction = product(&inverse_hessian, &current.gradient);
        let Some(next) = line_search(&mut objective, &current, &direction).await? else {
            break;
        };
        let s = difference(&next.point, &current.point);
        let y = difference(&current.gradient, &next.gradient);
        update(&mut inverse_hessian, &s, &y);
        current = next;
    }
    Ok(Maximum {
        point: current.point,
        value: current.value,
        inverse_hessian,
    })
}

/// The first point along `direction` that meets Armijo's condition. None if there is nothing more to gain.
async fn line_search(
    objective: &mut impl AsyncFnMut(&[f64]) -> Result<(f64, Vec<f64>)>,
    from: &Iterate,
    direction: &[f64],
) -> Result<Option<Iterate>> {
    let promised = dot(direction, &from.gradient);
    if !(from.value + promised).is_finite() || promised < TOLERANCE {
        return Ok(None);
    }
    let mut length = LONGEST_STEP / dot(direction, direction).sqrt().max(LONGEST_STEP);
    for _ in 0..BACKTRACKS {
        let mut point = from.point.clone();
        add_scaled(&mut point, length, direction);
        let (value, gradient) = objective(&point).await?;
        if value > from.value + ARMIJO * length * promised {
            return Ok(Some(Iterate {
                point,
                value,
                gradient,
            }));
        }
        length *= BACKTRACKING;
    }
    Ok(None)
}

fn product(matrix: &[Vec<f64>], vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| dot(row, vector)).collect()
}

/// H ← (I − s yᵀ/sᵀy) H (I − y sᵀ/sᵀy) + s sᵀ/sᵀy.
fn update(inverse_hessian: &mut [Vec<f64>], s: &[f64], y: &[f64]) {
    let curvature = dot(s, y);
    if curvature > LEAST_CURVATURE {
        let hy = product(inverse_hessian, y);
        let gain = 1.0 + dot(y, &hy) / curvature;
        for (i, row) in inverse_hessian.iter_mut().enumerate() {
            for (j, cell) in row.iter_mut().enumerate() {
                *cell += (gain * s[i] * s[j] - hy[i] * s[j] - s[i] * hy[j]) / curvature;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::executor::block_on;

    #[test]
    fn it_finds_the_top_of_rosenbrocks_ridge() {
        let objective = async |point: &[f64]| {
            let rise = point[1] - point[0] * point[0];
            let rest = 1.0 - point[0];
            let gradient = vec![200.0 * rest + 4e4 * point[0] * rise, -2e4 * rise];
            Ok((-100.0 * rest * rest - 1e4 * rise * rise, gradient))
        };
        let maximum = block_on(maximise(objective, vec![-1.2, 1.0])).unwrap();
        assert!(maximum.point.iter().all(|x| (x - 1.0).abs() < 0.01));
    }
}
