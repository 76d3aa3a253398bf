//! Small linear algebra, with a separate system in each lane.

use crate::kernel::LANES;
use std::array::from_fn;

/// One number for each particle of a block.
pub type Lanes = [f64; LANES];

/// A row that keeps less than this share of its squared length lies among the earlier rows, but for rounding.
const DEPENDENT: f64 = 1e-12;

#[inline]
pub fn dot(left: &[Lanes], right: &[Lanes]) -> Lanes {
    let mut sum = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        sum = from_fn(|lane| sum[lane] + left[lane] * right[lane]);
    }
    sum
}

#[inline]
pub fn add(sum: &mut Lanes, terms: &Lanes) {
    for (sum, term) in sum.iter_mut().zip(terms) {
        *sum += term;
    }
}

#[inline]
pub fn add_scaled(sum: &mut [Lanes], factor: &Lanes, terms: &[Lanes]) {
    for (sum, term) in sum.iter_mut().zip(terms) {
        *sum = from_fn(|lane| sum[lane] + factor[lane] * term[lane]);
    }
}

/// Turns the equations `rows` × u = `sides` into equivalent ones whose rows are orthonormal, by Gram and Schmidt's
/// method. Returns the volume that the rows spanned, which is NaN where they were not independent.
pub fn orthonormalise(rows: &mut [Lanes], sides: &mut [Lanes]) -> Lanes {
    let width = rows.len() / sides.len();
    let mut volume = [1.0; LANES];
    for index in 0..sides.len() {
        let (earlier, later) = rows.split_at_mut(index * width);
        let row = &mut later[..width];
        let whole = dot(row, row);
        let mut side = sides[index];
        for (other, other_side) in earlier.chunks_exact(width).zip(&*sides) {
            let factor = dot(row, other).map(|overlap| -overlap);
            add_scaled(row, &factor, other);
            side = from_fn(|lane| side[lane] + factor[lane] * other_side[lane]);
        }
        let left = dot(row, row);
        let length: Lanes = from_fn(|lane| match left[lane] > DEPENDENT * whole[lane] {
            true => left[lane].sqrt(),
            false => f64::NAN,
        });
        let scale = length.map(|length| 1.0 / length);
        for entry in row {
            *entry = from_fn(|lane| entry[lane] * scale[lane]);
        }
        sides[index] = from_fn(|lane| side[lane] * scale[lane]);
        volume = from_fn(|lane| volume[lane] * length[lane]);
    }
    volume
}

/// Moves `point` the least distance that makes it solve equations with orthonormal `rows`.
pub fn project(point: &mut [Lanes], rows: &[Lanes], sides: &[Lanes]) {
    for (row, side) in rows.chunks_exact(point.len()).zip(sides) {
        let along = dot(row, point);
        add_scaled(point, &from_fn(|lane| side[lane] - along[lane]), row);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_square_system_is_solved_with_its_determinant_and_a_singular_one_is_not() {
        let mut rows = [2.0, 1.0, 1.0, 3.0].map(|entry| [entry; LANES]);
        let mut sides = [4.0, 7.0].map(|side| [side; LANES]);
        rows[3][1] = 0.5;
        let volume = orthonormalise(&mut rows, &mut sides);
        let mut point = [[9.0; LANES]; 2];
        project(&mut point, &rows, &sides);
        for (found, expected) in [(volume[0], 5.0), (point[0][0], 1.0), (point[1][0], 2.0)] {
            assert!((found - expected).abs() < 1e-12, "{found}");
        }
        assert!(volume[1].is_nan());
    }
}
