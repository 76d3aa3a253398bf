//! Rows of numbers as a matrix.

use crate::simulate::Run;
use ndarray::Array2;

/// There must be a row, and all must be as long as the first.
pub fn matrix(rows: &[&[f64]]) -> Array2<f64> {
    let shape = (rows.len(), rows[0].len());
    Array2::from_shape_fn(shape, |(row, column)| rows[row][column])
}

/// The unknowns of each run.
pub fn points_matrix(runs: &[Run]) -> Array2<f64> {
    let points: Vec<_> = runs.iter().map(|run| run.point).collect();
    matrix(&points)
}
