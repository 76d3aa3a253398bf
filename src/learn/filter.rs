//! Runs the model through its data, letting each observation correct the states, as an extended Kalman filter does.
//!
//! The residuals are the errors of prediction just before each correction (Ljung's prediction-error method). With much
//! process noise they are errors over one interval, as in multiple shooting, and cannot blow up or settle on a flat
//! line. With none they are the errors of a free run. States that are not observed are corrected through those that
//! are. The gains are held fixed while other parameters are tried, so the Jacobian is exact.

use super::coordinate::Coordinate;
use super::innovation::Innovation;
use super::laws::Laws;
use super::linearised::Cotangent;
use super::mesh::Mesh;
use super::problem::TrainingProblem;
use super::scaling::rms;
use super::stepper::{Divergence, Stepper};
use crate::math::dot;
use crate::optim::add_scaled;
use crate::table::Censoring;
use faer::{Mat, MatRef};

/// A state past this multiple of its scale has blown up, and its square would soon overflow.
const BLOWN_UP: f64 = 1e60;
/// A correction takes at most this share of a state that cannot be negative, since from zero it might never recover.
const MOST_TAKEN: f64 = 0.9;

pub struct Filter<'a> {
    pub stepper: Stepper<'a>,
    pub laws: Laws<'a>,
    /// The variance that a typical interval adds to each state, as a multiple of the noise's.
    pub process_noise: f64,
    /// The typical sd of each output's noise.
    pub noise: Vec<f64>,
    /// The same as the outputs' laws state it, or zero. A value's noise is to `noise` as its law's is to this.
    pub stated_noise: Vec<f64>,
    /// For each cell: its output, its residual, and the sds of its error of prediction and of its noise alone.
    pub outputs: Vec<usize>,
    pub residuals: Vec<f64>,
    pub sds: Vec<f64>,
    noise_sds: Vec<f64>,
    censored: Vec<Option<Censored>>,
    /// For each cell, the gain of each augmented state.
    gains: Vec<f64>,
    /// The derivative of each prediction, over its sd, with respect to the parameters: one column for each cell.
    pub jacobian: Mat<f64>,
    /// The derivatives of the augmented states with respect to the parameters, state after state.
    sensitivities: Vec<f64>,
    covariance: Vec<f64>,
    /// The derivatives of the states by those at the point before, row after row.
    transition: Vec<f64>,
    /// Room for the states' new rows of the sensitivities or of the covariance.
    new_rows: Vec<f64>,
    cotangent: Cotangent,
    selector: Vec<f64>,
    typical_interval: f64,
}

/// A censored cell, as the last tuning met it.
#[derive(Clone, Copy)]
struct Censored {
    censoring: Censoring,
    /// Where normal noise would have to be censored to act as the cell's law does.
    limit: f64,
    /// The cell's own limit, less its prediction.
    gap: f64,
    scale_score: f64,
}

/// What the filter knows at a point, after its observations. It is in the solver's coordinates.
pub struct Estimate<'b> {
    /// The point's place among all the meshes'.
    pub index: usize,
    pub states: &'b [f64],
    pub variances: &'b [f64],
    /// The same with the remembered states after them, and the sd of each of all those.
    pub augmented: &'b [f64],
    pub sds: &'b [f64],
    /// One column for each augmented state.
    pub sensitivities: MatRef<'b, f64>,
    /// The point's first row, and the outputs of each of its rows in turn.
    pub first_row: usize,
    pub outputs: &'b [f64],
}

/// What came of refining the steps.
pub enum Refined {
    WithinTolerance,
    /// The most steps that are allowed did not meet the tolerance in the interval that ends at this time.
    NotAt(f64),
}

impl<'a> Filter<'a> {
    pub fn new(problem: &'a TrainingProblem, noise: Vec<f64>) -> Self {
        let states = problem.states();
        let augmented = problem.augmented_states();
        let outputs: Vec<_> = problem.cells().map(|cell| cell.output).collect();
        let cells = outputs.len();
        let parameters = problem.parameters();
        let meshes = problem.meshes.iter();
        let span: f64 = meshes.clone().map(|mesh| mesh.cut() - mesh.start()).sum();
        let intervals: usize = meshes.map(Mesh::training_intervals).sum();
        Self {
            stepper: Stepper::new(problem),
            laws: Laws::new(problem),
            process_noise: 0.0,
            stated_noise: vec![0.0; noise.len()],
            noise,
            outputs,
            residuals: vec![0.0; cells],
            sds: vec![1.0; cells],
            noise_sds: vec![1.0; cells],
            censored: vec![None; cells],
            gains: vec![0.0; cells * augmented],
            jacobian: Mat::zeros(parameters, cells),
            sensitivities: vec![0.0; augmented * parameters],
            covariance: vec![0.0; augmented * augmented],
            transition: vec![0.0; states * states],
            new_rows: vec![0.0; states * parameters.max(augmented)],
            cotangent: Cotangent::zero(problem),
            selector: vec![0.0; problem.outputs.len()],
            typical_interval: span / intervals as f64,
        }
    }

    pub fn problem(&self) -> &'a TrainingProblem {
        self.stepper.problem
    }

    /// The noise as a share of each output's scale, averaged.
    pub fn relative_noise(&self) -> f64 {
        let pairs = self.noise.iter().zip(&self.problem().outputs);
        rms(pairs.map(|(noise, output)| noise / output.scale))
    }

    /// The root mean square of the errors behind these residuals, each as a share of its output's scale.
    pub fn relative_error(&self, residuals: &[f64]) -> f64 {
        if residuals.iter().any(|residual| !residual.is_finite()) {
            return f64::INFINITY;
        }
        let scale = |cell: usize| self.problem().outputs[self.outputs[cell]].scale;
        rms((0..residuals.len()).map(|cell| residuals[cell] * self.sds[cell] / scale(cell)))
    }

    /// The root mean square of one output's residuals. Censored cells count as they do in the likelihood's slope by the
    /// noise, so that it is 1 where the noise is at its best.
    pub fn spread_of(&self, output: usize, residuals: &[f64]) -> f64 {
        let cells = (0..residuals.len()).filter(|&cell| self.outputs[cell] == output);
        if !self.problem().outputs[output].is_censored() {
            return rms(cells.map(|cell| residuals[cell]));
        }
        let mut widening = 0.0;
        let mut narrowing = 0.0;
        for cell in cells {
            let score = self.censored[cell].map(|censored| censored.scale_score);
            widening += score.map_or(residuals[cell].powi(2), |score| score.max(0.0));
            narrowing += score.map_or(1.0, |score| (-score).max(0.0));
        }
        // Limits alone say little of the noise, and must not drive it to nothing.
        let lacking = (1.0 - narrowing).max(0.0);
        ((widening + lacking) / (narrowing + lacking)).sqrt()
    }

    /// Twice the sum of the logs of the sds, which only the densities of measured cells have.
    pub fn log_variance(&self) -> f64 {
        let measured = self
            .sds
            .iter()
            .zip(&self.censored)
            .filter(|(_, it)| it.is_none());
        measured.map(|(sd, _)| 2.0 * libm::log(*sd)).sum()
    }

    /// The part of each cell's error of prediction that is put down to its noise. A censored cell's is from its limit.
    pub fn noise_errors(&self, residuals: &[f64]) -> impl Iterator<Item = f64> {
        residuals.iter().enumerate().map(|(cell, &residual)| {
            let in_sds = self.censored[cell].map_or(residual, |it| it.gap / self.sds[cell]);
            in_sds * self.noise_sds[cell]
        })
    }

    /// Minus twice the log likelihood, with each output's noise at its best, but no less than its law states or than
    /// about `least` of its scale.
    pub fn deviance(&self, least: f64) -> f64 {
        let mut total = 0.0;
        for (index, output) in self.problem().outputs.iter().enumerate() {
            let spread = self.spread_of(index, &self.residuals);
            let best = spread.max(self.stated_noise[index] / self.noise[index]);
            let misfit = if best > spread { spread / best } else { 1.0 };
            for cell in (0..self.sds.len()).filter(|&cell| self.outputs[cell] == index) {
                let sd = libm::hypot(self.sds[cell] * best, least * output.scale);
                total += match self.censored[cell] {
                    None => 2.0 * libm::log(sd) + misfit * misfit,
                    Some(_) => (self.residuals[cell] / best.max(1.0)).powi(2),
                };
            }
        }
        total
    }

    /// Sets the gains, residuals and Jacobian at these parameters.
    pub fn tune(&mut self, parameters: &[f64]) -> Result<(), Divergence> {
        self.run(parameters, None)
    }

    /// Like [`Self::tune`], but goes on freely past the training window, and shows `visit` each point.
    pub fn forecast(
        &mut self,
        parameters: &[f64],
        visit: &mut dyn FnMut(Estimate),
    ) -> Result<(), Divergence> {
        self.run(parameters, Some(visit))
    }

    fn run(
        &mut self,
        parameters: &[f64],
        mut visit: Option<&mut dyn FnMut(Estimate)>,
    ) -> Result<(), Divergence> {
        let problem = self.problem();
        let diffusion = self.diffusion();
        let mut cell = 0;
        let mut first_point = 0;
        self.stepper.set(parameters);
        for (replicate, mesh) in problem.meshes.iter().enumerate() {
            self.stepper.select(replicate);
            self.laws.fix(&self.stepper.own_unknowns);
            self.covariance.fill(0.0);
            self.sensitivities.fill(0.0);
            for (index, point) in mesh.points.iter().enumerate() {
                let is_trained = index < mesh.trained;
                if !is_trained && visit.is_none() {
                    break;
                }
                self.predict(mesh, index, &diffusion);
                for row in point.rows.clone().filter(|_| is_trained) {
                    for (_, value) in problem.values_in(row) {
                        self.update(mesh, row, cell, value);
                        cell += 1;
                    }
                }
                match self.blown_up() {
                    Some(state) if is_trained => {
                        let time = point.time;
                        return Err(Divergence { time, state });
                    }
                    Some(_) => break,
                    None => {}
                }
                if let Some(visit) = &mut visit {
                    self.show(first_point + index, point.rows.clone(), *visit);
                }
            }
            first_point += mesh.points.len();
        }
        if self.residuals.iter().all(|residual| residual.is_finite()) {
            Ok(())
        } else {
            Err(Divergence::by_the_end(problem))
        }
    }

    /// The variance that each state gains in a unit of time.
    fn diffusion(&self) -> Vec<f64> {
        let problem = self.problem();
        let relative = self.relative_noise();
        let rates = (0..problem.states()).map(|state| {
            let sd = match problem.output_of(state) {
                Some(output) if !problem.coordinates[state].is_logarithm() => self.noise[output],
                _ => relative * problem.solver_scale(state),
            };
            self.process_noise * sd * sd / self.typical_interval
        });
        rates.collect()
    }

    fn blown_up(&self) -> Option<usize> {
        let problem = self.problem();
        (0..problem.states()).find(|&state| {
            let value = self.stepper.states[state];
            value.is_nan() || value.abs() > BLOWN_UP * problem.solver_scale(state)
        })
    }

    fn show(
        &mut self,
        index: usize,
        rows: std::ops::Range<usize>,
        visit: &mut dyn FnMut(Estimate),
    ) {
        let count = self.problem().states();
        let parameters = self.jacobian.nrows();
        let mut outputs = Vec::new();
        for row in rows.clone() {
            outputs.extend(self.stepper.observe(row));
        }
        let diagonal = self
            .covariance
            .iter()
            .step_by(self.stepper.states.len() + 1);
        let sds: Vec<_> = diagonal.clone().map(|it| it.max(0.0).sqrt()).collect();
        let variances: Vec<_> = diagonal.take(count).copied().collect();
        visit(Estimate {
            index,
            states: &self.stepper.states[..count],
            variances: &variances,
            augmented: &self.stepper.states,
            sds: &sds,
            sensitivities: MatRef::from_column_major_slice(
                &self.sensitivities,
                parameters,
                sds.len(),
            ),
            first_row: rows.start,
            outputs: &outputs,
        });
    }

    /// Carries the states, their sensitivities and their covariance to a point.
    fn predict(&mut self, mesh: &Mesh, point: usize, diffusion: &[f64]) {
        let mut interval = self.typical_interval;
        if let Some(before) = point.checked_sub(1).map(|before| &mesh.points[before]) {
            self.remember(before.slot);
            interval = mesh.points[point].time - before.time;
        }
        self.stepper.top = 0;
        self.stepper.forward(point);
        self.carry_sensitivities(point);
        if self.process_noise > 0.0 {
            self.carry_covariance();
            let size = self.stepper.states.len();
            for (state, rate) in diffusion.iter().enumerate() {
                self.covariance[state * (size + 1)] += rate * interval;
            }
        }
    }

    /// A copy of a state has its sensitivities and its covariances.
    fn remember(&mut self, slot: Option<usize>) {
        let size = self.stepper.states.len();
        let parameters = self.jacobian.nrows();
        for (state, place) in self.problem().kept_in(slot) {
            let own = state * parameters..(state + 1) * parameters;
            self.sensitivities.copy_within(own, place * parameters);
            let own = state * size..(state + 1) * size;
            self.covariance.copy_within(own, place * size);
            for row in self.covariance.chunks_mut(size) {
                row[place] = row[state];
            }
        }
    }

    /// One adjoint pass for each state gives its row of the transition, and its own gradient over the interval.
    fn carry_sensitivities(&mut self, point: usize) {
        let count = self.problem().states();
        let parameters = self.jacobian.nrows();
        let top = self.stepper.top;
        for (state, row) in self.transition.chunks_mut(count).enumerate() {
            let gradient = &mut self.new_rows[state * parameters..][..parameters];
            gradient.fill(0.0);
            self.cotangent.clear();
            self.cotangent.states[state] = 1.0;
            self.stepper.top = top;
            self.stepper.backward(point, &mut self.cotangent, gradient);
            self.stepper.drain_unknowns(&mut self.cotangent, gradient);
            row.copy_from_slice(&self.cotangent.states[..count]);
            add_combination(gradient, row, &self.sensitivities);
        }
        if self.new_rows.len() == self.sensitivities.len() && self.stepper.states.len() == count {
            std::mem::swap(&mut self.sensitivities, &mut self.new_rows);
        } else {
            let moved = ..count * parameters;
            self.sensitivities[moved].copy_from_slice(&self.new_rows[moved]);
        }
    }

    /// P ← F P Fᵀ, where F is the transition for the states and leaves the slots alone.
    fn carry_covariance(&mut self) {
        let count = self.problem().states();
        let size = self.stepper.states.len();
        let product = &mut self.new_rows[..count * size];
        product.fill(0.0);
        for (out, row) in product.chunks_mut(size).zip(self.transition.chunks(count)) {
            add_combination(out, row, &self.covariance);
        }
        for (state, product) in product.chunks(size).enumerate() {
            for (other, row) in self.transition.chunks(count).enumerate() {
                self.covariance[state * size + other] = dot(product, row);
            }
            for (place, &entry) in product.iter().enumerate().skip(count) {
                self.covariance[state * size + place] = entry;
                self.covariance[place * size + state] = entry;
            }
        }
    }

    /// Records one cell's residual and Jacobian, and corrects the states towards its value.
    fn update(&mut self, mesh: &Mesh, row: usize, cell: usize, value: f64) {
        let size = self.stepper.states.len();
        let parameters = self.jacobian.nrows();
        let output = self.outputs[cell];
        let predicted = self.stepper.observe(row)[output];
        let noise = self.noise_variance(cell, predicted);

        self.cotangent.clear();
        self.selector[output] = 1.0;
        let observer = &mut self.stepper.observer;
        observer.pull_back(mesh, row, &self.selector, &mut self.cotangent);
        self.selector[output] = 0.0;
        let gradient = self.jacobian.col_as_slice_mut(cell);
        gradient.fill(0.0);
        self.stepper.drain_unknowns(&mut self.cotangent, gradient);
        let slopes = &self.cotangent.states;
        add_combination(gradient, slopes, &self.sensitivities);

        let gains = &mut self.gains[cell * size..][..size];
        for (gain, row) in gains.iter_mut().zip(self.covariance.chunks(size)) {
            *gain = dot(row, slopes);
        }
        let variance = noise + dot(gains, slopes).max(0.0);
        for gain in &mut *gains {
            *gain /= variance;
        }
        let sd = variance.sqrt();
        let censoring = self.stepper.problem.outputs[output].censoring(row);
        let limit = self.laws.normal_limit(cell).unwrap_or(value);
        let innovation = Innovation::new(limit - predicted, sd, censoring);
        let Innovation { error, weight, .. } = innovation;
        for (state, coordinate) in self.stepper.problem.coordinates.iter().enumerate() {
            let correction = gains[state] * error;
            gains[state] *= allowed_share(*coordinate, self.stepper.states[state], correction);
        }
        for (state, &gain) in gains.iter().enumerate().filter(|(_, gain)| **gain != 0.0) {
            self.stepper.states[state] += gain * error;
            let sensitivities = &mut self.sensitivities[state * parameters..][..parameters];
            add_scaled(sensitivities, -gain * weight, gradient);
            let covariances = &mut self.covariance[state * size..][..size];
            add_scaled(covariances, -gain * variance * weight, gains);
        }

        for entry in gradient {
            *entry *= innovation.slope / sd;
        }
        self.sds[cell] = sd;
        self.noise_sds[cell] = noise.sqrt();
        self.residuals[cell] = innovation.residual;
        self.censored[cell] = censoring.map(|censoring| Censored {
            censoring,
            limit,
            gap: value - predicted,
            scale_score: innovation.scale_score,
        });
    }

    /// For the cell that was last observed.
    fn noise_variance(&mut self, cell: usize, predicted: f64) -> f64 {
        let output = self.outputs[cell];
        let arguments = &self.stepper.observer.arguments;
        match self.laws.meet(cell, arguments, predicted) {
            Some(variance) if self.stated_noise[output] > 0.0 => {
                variance * (self.noise[output] / self.stated_noise[output]).powi(2)
            }
            _ => self.noise[output].powi(2),
        }
    }

    /// Makes [`Self::replay`] a free run.
    pub fn forget_gains(&mut self) {
        self.gains.fill(0.0);
    }

    /// The residuals at other parameters, with the gains as they are. Far quicker than tuning.
    pub fn replay(&mut self, parameters: &[f64], residuals: &mut [f64]) {
        self.replay_with(parameters, residuals, false, |stepper, _, point| {
            stepper.forward(point);
        });
    }

    /// Adds steps until each interval is solved to `tolerance`, so that a network cannot profit from a coarse solver.
    /// A `step` that the study gives is kept. If `onward`, the forecast's intervals are refined too.
    pub fn refine(&mut self, parameters: &[f64], tolerance: f64, onward: bool) -> Refined {
        let mut refined = Refined::WithinTolerance;
        if self.problem().solver.settings.step.is_some() {
            return refined;
        }
        let mut residuals = self.residuals.clone();
        self.replay_with(
            parameters,
            &mut residuals,
            onward,
            |stepper, mesh, point| {
                let is_met = stepper.forward_refined(point, tolerance);
                // A forecast that blows up meets no tolerance, and has a check of its own.
                if !is_met && point < mesh.trained {
                    refined = Refined::NotAt(mesh.points[point].time);
                }
            },
        );
        refined
    }

    fn replay_with(
        &mut self,
        parameters: &[f64],
        residuals: &mut [f64],
        onward: bool,
        mut forward: impl FnMut(&mut Stepper, &Mesh, usize),
    ) {
        let problem = self.problem();
        let size = self.stepper.states.len();
        let mut cell = 0;
        self.stepper.set(parameters);
        for (replicate, mesh) in problem.meshes.iter().enumerate() {
            self.stepper.select(replicate);
            let points = if onward {
                &mesh.points
            } else {
                mesh.training()
            };
            for (index, point) in points.iter().enumerate() {
                self.stepper.top = 0;
                forward(&mut self.stepper, mesh, index);
                for row in point.rows.clone().filter(|_| index < mesh.trained) {
                    for (output, value) in problem.values_in(row) {
                        let censored = self.censored[cell];
                        let value = censored.map_or(value, |it| it.limit);
                        let gap = value - self.stepper.observe(row)[output];
                        let censoring = censored.map(|it| it.censoring);
                        let Innovation {
                            error, residual, ..
                        } = Innovation::new(gap, self.sds[cell], censoring);
                        add_scaled(&mut self.stepper.states, error, &self.gains[cell * size..]);
                        residuals[cell] = residual;
                        cell += 1;
                    }
                }
            }
        }
    }
}

/// How much of a correction to the solver's number for a state may be made.
fn allowed_share(coordinate: Coordinate, solved: f64, correction: f64) -> f64 {
    match coordinate {
        // It must raise the state no further than the same correction to the state itself would.
        Coordinate::Logarithm { .. } if correction > 0.0 => libm::log1p(correction) / correction,
        Coordinate::NonNegative if correction < 0.0 => {
            (MOST_TAKEN * solved.max(0.0) / -correction).min(1.0)
        }
        _ => 1.0,
    }
}

/// `out += sum(amounts[i] * rows[i])`, where `rows` holds rows as long as `out`.
fn add_combination(out: &mut [f64], amounts: &[f64], rows: &[f64]) {
    for (&amount, row) in amounts.iter().zip(rows.chunks_exact(out.len().max(1))) {
        if amount != 0.0 {
            add_scaled(out, amount, row);
        }
    }
}
