//! The linear algebra of a Gauss-Newton step under a standard normal prior.
//!
//! With G the Jacobian, the curvature is GᵀG + I. Where there are more parameters than values, Woodbury's identity
//! does the same work with GGᵀ + I, so the matrix that is factorised is always the smaller one.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::{Llt, Solve};
use faer::{Accum, Col, ColRef, Mat, MatRef, Par, Side};

/// A ridge that is too small to factorise with is raised by this factor, up to 1e22, past which rounding cannot matter.
const RIDGE_GROWTH: f64 = 100.0;
const RIDGE_TRIES: usize = 12;

pub struct Curvature<'a> {
    /// Gᵀ: one column for each value.
    columns: MatRef<'a, f64>,
    /// Only the lower triangle is set.
    gram: Mat<f64>,
}

pub struct Factor<'a> {
    columns: MatRef<'a, f64>,
    cholesky: Llt<f64>,
    ridge: f64,
}

/// Whether there are more parameters than values, so that Woodbury's form is the smaller.
fn is_dual(columns: MatRef<f64>) -> bool {
    columns.nrows() > columns.ncols()
}

impl<'a> Curvature<'a> {
    pub fn new(columns: MatRef<'a, f64>) -> Self {
        let tall = if is_dual(columns) {
            columns
        } else {
            columns.transpose()
        };
        let mut gram = Mat::zeros(tall.ncols(), tall.ncols());
        let whole = BlockStructure::Rectangular;
        matmul(
            &mut gram,
            BlockStructure::TriangularLower,
            Accum::Replace,
            tall.transpose(),
            whole,
            tall,
            whole,
            1.0,
            Par::Seq,
        );
        Self { columns, gram }
    }

    /// GᵀG + ridge I, or nothing if rounding has made it indefinite.
    pub fn factor(&self, ridge: f64) -> Option<Factor<'a>> {
        let mut matrix = self.gram.clone();
        for at in 0..matrix.nrows() {
            matrix[(at, at)] += ridge;
        }
        Some(Factor {
            columns: self.columns,
            cholesky: matrix.llt(Side::Lower).ok()?,
            ridge,
        })
    }

    /// The curvature itself, with as little added as lets it be factorised.
    pub fn posterior(&self) -> Option<Factor<'a>> {
        std::iter::successors(Some(1.0), |ridge| Some(ridge * RIDGE_GROWTH))
            .take(RIDGE_TRIES)
            .find_map(|ridge| self.factor(ridge))
    }

    /// G times a step.
    pub fn predict(&self, step: &Col<f64>) -> Col<f64> {
        self.columns.transpose() * step
    }
}

impl Factor<'_> {
    /// The step that minimises |residuals - G step|² + |position + step|² + (ridge - 1) |step|².
    pub fn step(&self, residuals: ColRef<f64>, position: ColRef<f64>) -> Col<f64> {
        if is_dual(self.columns) {
            let shrunk = position * (1.0 / self.ridge);
            let shifted = residuals + self.columns.transpose() * &shrunk;
            self.columns * self.cholesky.solve(shifted) - shrunk
        } else {
            self.cholesky.solve(self.columns * residuals - position)
        }
    }

    fn whitened(&self, mut vectors: Mat<f64>) -> Mat<f64> {
        self.cholesky
            .L()
            .solve_lower_triangular_in_place(&mut vectors);
        vectors
    }

    /// The posterior variance of each linear function of the parameters, given as a column.
    pub fn variances(&self, functions: MatRef<f64>) -> Vec<f64> {
        if !is_dual(self.columns) {
            return self
                .whitened(functions.to_owned())
                .col_iter()
                .map(|column| column.squared_norm_l2())
                .collect();
        }
        let explained = self.whitened(self.columns.transpose() * functions);
        let left = |(prior, explained): (ColRef<f64>, ColRef<f64>)| {
            (prior.squared_norm_l2() - explained.squared_norm_l2()).max(0.0)
        };
        functions
            .col_iter()
            .zip(explained.col_iter())
            .map(left)
            .map(|variance| variance / self.ridge)
            .collect()
    }

    /// How many parameters the data determine (MacKay, 1992).
    pub fn determined(&self) -> f64 {
        let size = self.cholesky.L().nrows();
        size as f64 - self.ridge * self.whitened(Mat::identity(size, size)).squared_norm_l2()
    }

    /// The log of the curvature's determinant: what the evidence charges for complexity.
    pub fn log_determinant(&self) -> f64 {
        self.cholesky
            .L()
            .diagonal()
            .column_vector()
            .iter()
            .map(|pivot| libm::log(pivot * pivot / self.ridge))
            .sum()
    }
}
