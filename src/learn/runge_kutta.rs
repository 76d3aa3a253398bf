//! One step of a Runge-Kutta method, explicit or diagonally implicit, and its discrete adjoint.
//!
//! A step's record holds, for each stage, the field's record and, if the method is implicit, the inverse of I - hγJ,
//! where h is the step, γ the tableau's diagonal and J the field's Jacobian.

use super::field::{Field, copy};
use super::linearised::Cotangent;
use super::problem::TrainingProblem;
use super::tableau::Tableau;
use crate::math::dot;
use crate::optim::add_scaled;
use crate::solve::Clock;

/// Newton's method has converged once it moves no state by this share of its size. That last correction is still
/// made, so the error left is about its square.
const NEWTON_TOLERANCE: f64 = 1e-6;
/// It converges in three or four iterations or not at all, and then the step is too long.
const NEWTON_ITERATIONS: usize = 12;

#[derive(Clone, Copy)]
pub struct Step {
    pub time: f64,
    pub length: f64,
    /// Stages keep this share of the step from either end, so that a switch there is seen from the inside.
    pub margin: f64,
}

pub struct RungeKutta {
    pub field: Field,
    tableau: &'static Tableau,
    states: usize,
    /// The length of one stage's record.
    stage_length: usize,
    /// For each stage, the cotangents of the field's variables. Zero between steps.
    stage_cotangents: Vec<f64>,
    rate_cotangents: Vec<f64>,
    newton: Option<Newton>,
}

impl RungeKutta {
    pub fn new(problem: &TrainingProblem) -> Self {
        let field = Field::new(problem);
        let tableau = problem.solver.scheme.tableau();
        let states = problem.states();
        let newton = tableau.is_implicit().then(|| Newton::new(problem, &field));
        let inverse_length = if newton.is_some() { states * states } else { 0 };
        Self {
            stage_length: field.record_length() + inverse_length,
            stage_cotangents: vec![0.0; tableau.stages() * field.variables()],
            rate_cotangents: vec![0.0; states],
            field,
            tableau,
            states,
            newton,
        }
    }

    pub fn record_length(&self) -> usize {
        self.tableau.stages() * self.stage_length
    }

    /// Moves the states across a step. They are NaN if an implicit stage has no solution nearby.
    pub fn forward(&mut self, step: Step, clock: &Clock, states: &mut [f64], record: &mut [f64]) {
        let tableau = self.tableau;
        for (stage, (node, row)) in tableau.nodes.iter().zip(tableau.matrix).enumerate() {
            let (earlier, own) = record.split_at_mut(stage * self.stage_length);
            let own = &mut own[..self.stage_length];
            let time = step.time + node.max(step.margin).min(1.0 - step.margin) * step.length;
            let at = self.field.states_mut();
            copy(states, at);
            add_rates(at, step.length, row, earlier, self.stage_length);
            match &mut self.newton {
                None => self.field.evaluate(time, clock, own),
                Some(newton) => {
                    if stage == 0 {
                        copy(states, &mut newton.iterate);
                    }
                    let reach = step.length * tableau.diagonal;
                    newton.solve(&mut self.field, time, clock, reach, own);
                }
            }
        }
        let states = &mut states[..self.states];
        add_rates(
            states,
            step.length,
            tableau.weights,
            record,
            self.stage_length,
        );
    }

    /// Turns the cotangent of a step's end into that of its beginning, and adds to the weights' `gradient`.
    pub fn backward(
        &mut self,
        length: f64,
        record: &[f64],
        cotangent: &mut Cotangent,
        gradient: &mut [f64],
    ) {
        let tableau = self.tableau;
        let variables = self.field.variables();
        let rates = &mut self.rate_cotangents[..];
        for stage in (0..tableau.stages()).rev() {
            let weight = length * tableau.weights[stage];
            for (rate, end) in rates.iter_mut().zip(&cotangent.states) {
                *rate = weight * end;
            }
            for later in stage + 1..tableau.stages() {
                let coefficient = tableau.matrix[later][stage];
                if coefficient != 0.0 {
                    let pulled = &self.stage_cotangents[later * variables..];
                    add_scaled(rates, length * coefficient, pulled);
                }
            }
            let record = &record[stage * self.stage_length..][..self.stage_length];
            if let Some(newton) = &mut self.newton {
                newton.pull_back(&record[self.field.record_length()..], rates);
            }
            let own = &mut self.stage_cotangents[stage * variables..][..variables];
            self.field
                .pull_back(record, rates, own, &mut cotangent.unknowns, gradient);
        }
        for stage in 0..tableau.stages() {
            let own = &mut self.stage_cotangents[stage * variables..][..self.states];
            for (sum, added) in cotangent.states.iter_mut().zip(own) {
                *sum += std::mem::take(added);
            }
        }
    }
}

/// Adds `length` times a combination of the rates that begin each stage's record.
#[inline(always)]
fn add_rates(
    states: &mut [f64],
    length: f64,
    coefficients: &[f64],
    records: &[f64],
    stride: usize,
) {
    for (stage, &coefficient) in coefficients.iter().enumerate() {
        if coefficient != 0.0 {
            add_scaled(states, length * coefficient, &records[stage * stride..]);
        }
    }
}

/// Solves an implicit stage, y = base + reach f(y), by Newton's method.
struct Newton {
    scales: Vec<f64>,
    /// It begins at the solution of the stage before.
    iterate: Vec<f64>,
    base: Vec<f64>,
    residual: Vec<f64>,
    /// I - reach J, row after row.
    matrix: Vec<f64>,
    /// Room for the pull-backs that give the rows of J, of which only the states' part is kept.
    variables: Vec<f64>,
    unknowns: Vec<f64>,
    gradient: Vec<f64>,
}

impl Newton {
    fn new(problem: &TrainingProblem, field: &Field) -> Self {
        let states = problem.states();
        Self {
            scales: (0..states).map(|at| problem.solver_scale(at)).collect(),
            iterate: vec![0.0; states],
            base: vec![0.0; states],
            residual: vec![0.0; states],
            matrix: vec![0.0; states * states],
            variables: vec![0.0; field.variables()],
            unknowns: vec![0.0; problem.model.unknowns.len()],
            gradient: vec![0.0; problem.weights()],
        }
    }

    /// The field's states are the base. Writes the stage's record.
    fn solve(
        &mut self,
        field: &mut Field,
        time: f64,
        clock: &Clock,
        reach: f64,
        record: &mut [f64],
    ) {
        let states = self.base.len();
        let (record, inverse) = record.split_at_mut(field.record_length());
        copy(field.states_mut(), &mut self.base);
        for _ in 0..NEWTON_ITERATIONS {
            copy(&self.iterate, field.states_mut());
            field.evaluate(time, clock, record);
            self.linearise(field, record, reach);
            invert(&mut self.matrix, inverse, states);
            for (state, residual) in self.residual.iter_mut().enumerate() {
                *residual = self.base[state] + reach * record[state] - self.iterate[state];
            }
            let mut has_converged = true;
            for (state, row) in inverse.chunks(states).enumerate() {
                let correction = dot(row, &self.residual);
                self.iterate[state] += correction;
                let size = self.iterate[state].abs().max(self.scales[state]);
                has_converged &= correction.abs() <= NEWTON_TOLERANCE * size;
            }
            if has_converged {
                // The rate that the equation implies, since a stiff field would magnify the error that is left.
                for (state, rate) in record[..states].iter_mut().enumerate() {
                    *rate = (self.iterate[state] - self.base[state]) / reach;
                }
                return;
            }
            if self.iterate.iter().any(|state| !state.is_finite()) {
                break;
            }
        }
        record[..states].fill(f64::NAN);
    }

    fn linearise(&mut self, field: &mut Field, record: &[f64], reach: f64) {
        for (state, row) in self.matrix.chunks_mut(self.base.len()).enumerate() {
            self.residual.fill(0.0);
            self.residual[state] = -reach;
            self.variables.fill(0.0);
            self.variables[state] = 1.0;
            field.pull_back(
                record,
                &self.residual,
                &mut self.variables,
                &mut self.unknowns,
                &mut self.gradient,
            );
            copy(&self.variables, row);
        }
    }

    /// Allows for a stage's rate depending on itself, by multiplying its cotangent by the inverse's transpose.
    fn pull_back(&mut self, inverse: &[f64], rates: &mut [f64]) {
        self.residual.fill(0.0);
        for (row, &rate) in inverse.chunks(rates.len()).zip(&*rates) {
            add_scaled(&mut self.residual, rate, row);
        }
        copy(&self.residual, rates);
    }
}

/// Gauss-Jordan elimination with partial pivoting, which destroys `matrix`. It is written out because a library's
/// would allocate at every stage.
fn invert(matrix: &mut [f64], inverse: &mut [f64], size: usize) {
    for (at, entry) in inverse.iter_mut().enumerate() {
        *entry = f64::from(at % (size + 1) == 0);
    }
    for column in 0..size {
        let magnitude = |row: &usize| matrix[row * size + column].abs();
        let pivot_row = (column..size).max_by(|a, b| magnitude(a).total_cmp(&magnitude(b)));
        let pivot_row = pivot_row.expect("a column has a diagonal entry");
        let pivot = matrix[pivot_row * size + column];
        for part in [&mut *matrix, &mut *inverse] {
            for at in 0..size {
                part.swap(column * size + at, pivot_row * size + at);
                part[column * size + at] /= pivot;
            }
        }
        for row in (0..size).filter(|&row| row != column) {
            let factor = matrix[row * size + column];
            for part in [&mut *matrix, &mut *inverse] {
                for at in 0..size {
                    part[row * size + at] -= factor * part[column * size + at];
                }
            }
        }
    }
}
