//! A symmetric matrix whose rows are stored from their first entry to the diagonal, and its Cholesky factor.
//!
//! The factor has the same shape (Jennings, 1966), so small blocks with a few long rows below them cost in proportion to
//! their number. It is written out, so that its rounding does not depend on the processor.

use super::dot;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skyline {
    /// Where each row begins in `entries`, and then where the last ends.
    offsets: Vec<usize>,
    entries: Vec<f64>,
}

impl Skyline {
    /// Zeros, given the first column of each row.
    pub fn zeros(firsts: &[usize]) -> Self {
        let mut offsets = vec![0];
        for (row, first) in firsts.iter().enumerate() {
            offsets.push(offsets[row] + row + 1 - first);
        }
        Self {
            entries: vec![0.0; offsets[firsts.len()]],
            offsets,
        }
    }

    pub fn size(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Both must have the same shape.
    pub fn copy_from(&mut self, other: &Self) {
        self.entries.copy_from_slice(&other.entries);
    }

    pub fn clear(&mut self) {
        self.entries.fill(0.0);
    }

    #[inline]
    fn first(&self, row: usize) -> usize {
        row + 1 - (self.offsets[row + 1] - self.offsets[row])
    }

    #[inline]
    fn place(&self, row: usize, column: usize) -> usize {
        self.offsets[row + 1] - 1 - (row - column)
    }

    /// The part of a row from column `from` up to column `to`.
    #[inline]
    fn part(&self, row: usize, from: usize, to: usize) -> &[f64] {
        &self.entries[self.place(row, from)..self.place(row, to)]
    }

    /// How many products [`Self::factorise`] takes.
    pub fn cost(&self) -> usize {
        let of_row = |row: usize| {
            let overlap = |column: usize| column + 1 - self.first(row).max(self.first(column));
            (self.first(row)..=row).map(overlap).sum::<usize>()
        };
        (0..self.size()).map(of_row).sum()
    }

    /// Replaces the matrix by its lower factor L, and gives the log of L's determinant. That is not finite unless the
    /// matrix was positive definite.
    pub fn factorise(&mut self) -> f64 {
        let mut log_determinant = 0.0;
        for row in 0..self.size() {
            let first = self.first(row);
            for column in first..=row {
                let from = first.max(self.first(column));
                let known = dot(
                    self.part(row, from, column),
                    self.part(column, from, column),
                );
                let rest = self[[row, column]] - known;
                self[[row, column]] = match column == row {
                    true => rest.sqrt(),
                    false => rest / self[[column, column]],
                };
            }
            log_determinant += libm::log(self[[row, row]]);
        }
        log_determinant
    }

    /// vector ← L⁻¹ vector.
    pub fn solve(&self, vector: &mut [f64]) {
        for row in 0..self.size() {
            let first = self.first(row);
            let known = dot(self.part(row, first, row), &vector[first..row]);
            vector[row] = (vector[row] - known) / self[[row, row]];
        }
    }

    /// vector ← L⁻ᵀ vector.
    pub fn solve_transposed(&self, vector: &mut [f64]) {
        for row in (0..self.size()).rev() {
            let first = self.first(row);
            let value = vector[row] / self[[row, row]];
            vector[row] = value;
            for (earlier, entry) in vector[first..row]
                .iter_mut()
                .zip(self.part(row, first, row))
            {
                *earlier -= entry * value;
            }
        }
    }

    /// Lᵀ vector.
    pub fn transposed_times(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.size()];
        for (row, value) in vector.iter().enumerate() {
            for column in self.first(row)..=row {
                product[column] += self[[row, column]] * value;
            }
        }
        product
    }

    /// Takes `left[row]*right[column]` from each entry that is stored.
    pub fn subtract_outer(&mut self, left: &[f64], right: &[f64]) {
        for (row, left) in left.iter().enumerate() {
            let first = self.first(row);
            let entries = &mut self.entries[self.offsets[row]..self.offsets[row + 1]];
            for (entry, right) in entries.iter_mut().zip(&right[first..]) {
                *entry -= left * right;
            }
        }
    }

    /// Turns a gradient by this factor's entries into one by the stored entries of the matrix that it came from, by
    /// running the factorisation backwards (Smith, 1995).
    pub fn pull_back(&self, gradient: &mut Self) {
        for row in (0..self.size()).rev() {
            let first = self.first(row);
            for column in (first..=row).rev() {
                let mut of_rest = gradient[[row, column]] / self[[column, column]];
                if column == row {
                    of_rest *= 0.5;
                } else {
                    gradient[[column, column]] -= of_rest * self[[row, column]];
                }
                gradient[[row, column]] = of_rest;
                let from = first.max(self.first(column));
                for [own, other] in [[row, column], [column, row]] {
                    let targets = &mut gradient.entries[self.place(own, from)..];
                    for (target, entry) in targets.iter_mut().zip(self.part(other, from, column)) {
                        *target -= of_rest * entry;
                    }
                }
            }
        }
    }
}

/// By row and then column, which must be one that is stored.
impl std::ops::Index<[usize; 2]> for Skyline {
    type Output = f64;

    #[inline]
    fn index(&self, [row, column]: [usize; 2]) -> &f64 {
        &self.entries[self.place(row, column)]
    }
}

impl std::ops::IndexMut<[usize; 2]> for Skyline {
    #[inline]
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut f64 {
        let place = self.place(row, column);
        &mut self.entries[place]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two blocks and a row that joins them.
    const FIRSTS: [usize; 5] = [0, 0, 2, 2, 0];

    fn matrix() -> Skyline {
        let mut matrix = Skyline::zeros(&FIRSTS);
        for (place, entry) in matrix.entries.iter_mut().enumerate() {
            *entry = libm::sin(1.0 + place as f64);
        }
        (0..FIRSTS.len()).for_each(|row| matrix[[row, row]] += 5.0);
        matrix
    }

    #[test]
    fn the_factor_solves_the_matrix() {
        let matrix = matrix();
        let mut factor = matrix.clone();
        factor.factorise();
        let sides = [1.0, -2.0, 3.0, 0.5, 4.0];
        let mut solution = sides;
        factor.solve(&mut solution);
        factor.solve_transposed(&mut solution);
        for (row, side) in sides.iter().enumerate() {
            let entry = |column: usize| match row.min(column) < FIRSTS[row.max(column)] {
                true => 0.0,
                false => matrix[[row.max(column), row.min(column)]],
            };
            let product: f64 = (0..5).map(|column| entry(column) * solution[column]).sum();
            assert!((product - side).abs() < 1e-12, "{product} for {side}");
        }
    }

    #[test]
    fn the_gradient_through_the_factor_matches_differences() {
        let weights = matrix();
        let value = |mut matrix: Skyline| {
            matrix.factorise();
            dot(&matrix.entries, &weights.entries)
        };
        let mut factor = matrix();
        factor.factorise();
        let mut gradient = weights.clone();
        factor.pull_back(&mut gradient);
        for (place, slope) in gradient.entries.iter().enumerate() {
            let [above, below] = [1e-6, -1e-6].map(|step| {
                let mut moved = matrix();
                moved.entries[place] += step;
                value(moved)
            });
            assert!(((above - below) / 2e-6 - slope).abs() < 1e-7, "at {place}");
        }
    }
}
