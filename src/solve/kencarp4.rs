//! The stiff method: the L-stable, diagonally implicit half of Kennedy and Carpenter's ARK4(3)6L[2]SA.
//!
//! C. A. Kennedy and M. H. Carpenter (2003), Applied Numerical Mathematics 44, 139-181. Each stage is solved by
//! simplified Newton iterations. Every block of sensitivities has the states' own Jacobian, so one inverse serves all.

use super::stages::{MOST_STAGES, Stages, Vector};
use super::system::System;
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef};

const GAMMA: f64 = 0.25;
const C: [f64; 5] = [0.5, 83.0 / 250.0, 31.0 / 50.0, 17.0 / 20.0, 1.0];
const A: [[f64; 5]; 5] = [
    [0.25, 0.0, 0.0, 0.0, 0.0],
    [8611.0 / 62500.0, -1743.0 / 31250.0, 0.0, 0.0, 0.0],
    [5012029.0 / 34652500.0, -654441.0 / 2922500.0, 174375.0 / 388108.0, 0.0, 0.0],
    [15267082809.0 / 155376265600.0, -71443401.0 / 120774400.0, 730878875.0 / 902184768.0, 2285395.0 / 8070912.0, 0.0],
    [82889.0 / 524892.0, 0.0, 15625.0 / 83664.0, 69875.0 / 102672.0, -2260.0 / 8211.0],
];
const ERROR: [f64; 6] = [
    A[4][0] - 4586570599.0 / 29645900160.0,
    0.0,
    A[4][2] - 178811875.0 / 945068544.0,
    A[4][3] - 814220225.0 / 1159782912.0,
    A[4][4] + 3700637.0 / 11593932.0,
    GAMMA - 61727.0 / 225920.0,
];

const MOST_ITERATIONS: usize = 10;
/// A correction this small, as a share of the tolerance, ends the iterations.
const CONVERGED: f64 = 0.03;

pub struct Newton {
    jacobian: Vec<f64>,
    /// Of I - step * GAMMA * jacobian.
    inverse: Mat<f64>,
    residual: Vector,
}

impl Newton {
    pub fn new(states: usize, size: usize) -> Self {
        Self { jacobian: vec![0.0; states * states], inverse: Mat::new(), residual: Vector::new(size) }
    }

    /// False if a stage does not converge. `norm` measures a correction to a solution against the tolerance.
    pub fn attempt(
        &mut self,
        system: &mut System,
        stages: &mut Stages,
        (time, step): (f64, f64),
        mut norm: impl FnMut(&[f64], &[f64]) -> f64,
    ) -> bool {
        let Stages { begin, end, rates, scratch: known, error: correction } = stages;
        let (states, implicit) = (system.states, step * GAMMA);
        system.jacobian(time, begin, &mut self.jacobian);
        let jacobian = MatRef::from_column_major_slice(&self.jacobian, states, states);
        let matrix =
            Mat::from_fn(states, states, |row, column| f64::from(row == column) - implicit * jacobian[(row, column)]);
        self.inverse = matrix.partial_piv_lu().inverse();
        // What an earlier, failed attempt left here may be NaN, which a zero weight would not hide.
        rates[1..].iter_mut().for_each(|rate| rate.fill(0.0));

        for stage in 1..=C.len() {
            known.combine(Some(begin), step, A[stage - 1], rates);
            end.combine(Some(known), implicit, [1.0], &rates[stage - 1..]);
            let mut last = f64::INFINITY;
            for iteration in 1.. {
                system.rates(time + C[stage - 1] * step, end, &mut rates[stage]);
                self.residual.combine(Some(known), implicit, [1.0], &rates[stage..]);
                self.residual.iter_mut().zip(end.iter()).for_each(|(residual, guess)| *residual -= guess);
                self.solve(correction);
                end.iter_mut().zip(correction.iter()).for_each(|(guess, correction)| *guess += correction);
                let size = norm(correction, end);
                // Sensitivities settle one iteration after the states that drive them.
                if size < CONVERGED && iteration > 1 {
                    break;
                } else if size.is_nan() || size > last.max(CONVERGED) || iteration == MOST_ITERATIONS {
                    return false;
                }
                last = size;
            }
            // From the stage's own equation: evaluating the rate would magnify the error left by the iterations.
            for (rate, (solved, known)) in rates[stage].iter_mut().zip(end.iter().zip(known.iter())) {
                *rate = (solved - known) / implicit;
            }
        }
        // Passing the estimate through the inverse damps its stiff part (Shampine's remedy).
        self.residual.combine(None, step, ERROR, rates);
        self.solve(correction);
        rates.swap(C.len(), MOST_STAGES - 1);
        true
    }

    fn solve(&self, out: &mut [f64]) {
        let states = self.inverse.nrows();
        for (out, residual) in out.chunks_exact_mut(states).zip(self.residual.chunks_exact(states)) {
            out.fill(0.0);
            for (column, &amount) in residual.iter().enumerate() {
                out.iter_mut().zip(self.inverse.col_as_slice(column)).for_each(|(out, entry)| *out += entry * amount);
            }
        }
    }
}
