//! The filter run through every condition's rows, as a [`Likelihood`].

use super::dual::Dual;
use super::filter::Filter;
use super::linear::Linear;
use super::measurements::Measurements;
use super::memory::Memory;
use super::transitions::{Gaps, Transitions};
use crate::data::Series;
use crate::error::Result;
use crate::likelihood::interface::{Fault, Likelihood, Properties};
use crate::math::Seed;
use crate::problem::{Condition, Outputs, Prior, Problem};
use crate::work::Context;
use futures::future::LocalBoxFuture;

/// How many points are evaluated between pauses.
const BETWEEN_PAUSES: usize = 4;
/// One run of the filter gives this many derivatives, which fill a vector register or two.
const SLOPES: usize = 4;
/// The most entries that the filter may hold, with the copies that changes look back to. Each value costs its square.
const MOST_ENTRIES: usize = 64;
/// A value that the model fixes must agree with it to this share, which allows for the solver and for rounded data.
const AGREEMENT: f64 = 1e-4;
/// Such values are looked for at these quantiles of the prior. One that moves with an unknown cannot agree at both.
const TRIAL_QUANTILES: [f64; 2] = [0.3, 0.7];

pub struct Kalman {
    problem: Problem,
    linear: Linear,
    /// The observed columns, row after row.
    cells: Vec<f64>,
    /// Without and with the gradient, each built when it is first needed.
    passes: [Option<Pass>; 2],
}

/// Why a point has no likelihood.
enum Stop {
    Fault(Fault),
    /// The model fixes a value that is observed with `=`, and at another number.
    Contradiction,
}

impl Kalman {
    /// `problem` must have been made for `series`. Fails with the reason that there is no such likelihood, as a clause.
    pub fn new(problem: &Problem, series: &Series) -> std::result::Result<Self, &'static str> {
        let mut kalman = Self {
            linear: Linear::of(&problem.model)?,
            cells: problem.cells(series),
            problem: problem.clone(),
            passes: [None, None],
        };
        if !problem.limits(series).is_empty() {
            return Err("some values are censored, which a Kalman filter cannot allow for");
        }
        let (pass, _) = kalman.pass(false);
        let blocks = pass.plans.iter().map(|plan| plan.memory.blocks).max();
        if pass.states * blocks.unwrap_or(1) > MOST_ENTRIES {
            return Err("too many changes overlap for a Kalman filter");
        }
        if kalman.has_contradiction() {
            return Err("a column is observed with `=` in a row that the noise has not reached");
        }
        Ok(kalman)
    }

    /// The likelihood is then zero but on a surface, which no sampler could find.
    fn has_contradiction(&mut self) -> bool {
        if self.linear.columns.iter().all(|column| column.sd.is_some()) {
            return false;
        }
        let mut prior = Prior::new(&self.problem.model);
        TRIAL_QUANTILES.into_iter().any(|share| {
            let outcome = self.evaluate(&prior.quantiles(share), &mut |_| ());
            matches!(outcome, Err(Stop::Contradiction))
        })
    }

    fn pass(&mut self, with_gradient: bool) -> (&mut Pass, &Problem) {
        let new = || Pass::new(&self.problem, &self.linear, &self.cells, with_gradient);
        let pass = self.passes[usize::from(with_gradient)].get_or_insert_with(new);
        (pass, &self.problem)
    }

    /// The log likelihood. `visit` is shown each row's term.
    fn evaluate(
        &mut self,
        point: &[f64],
        visit: &mut dyn FnMut(f64),
    ) -> std::result::Result<f64, Stop> {
        let (pass, problem) = self.pass(false);
        let mut total = 0.0;
        for (index, condition) in problem.conditions.iter().enumerate() {
            pass.solve(point, condition, index)?;
            total += pass.filter::<0>(&pass.plans[index], &[], visit)?.value;
        }
        Ok(total)
    }
}

fn finite(total: std::result::Result<f64, Stop>) -> f64 {
    let finite = total.ok().filter(|total| total.is_finite());
    finite.unwrap_or(f64::NEG_INFINITY)
}

impl Likelihood for Kalman {
    fn properties(&self) -> Properties {
        Properties {
            has_gradient: true,
            is_noisy: false,
            is_normalised: true,
        }
    }

    fn log_likelihoods<'a>(
        &'a mut self,
        points: &'a [Vec<f64>],
        _: Seed,
        context: &'a Context,
    ) -> LocalBoxFuture<'a, Result<Vec<f64>>> {
        Box::pin(async move {
            let mut totals = Vec::with_capacity(points.len());
            for points in points.chunks(BETWEEN_PAUSES) {
                totals.extend(
                    points
                        .iter()
                        .map(|point| finite(self.evaluate(point, &mut |_| ()))),
                );
                context.pause().await?;
            }
            Ok(totals)
        })
    }

    fn with_gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Option<f64> {
        let (pass, problem) = self.pass(true);
        let mut slopes = vec![0.0; pass.values.len()];
        let mut total = 0.0;
        for (index, condition) in problem.conditions.iter().enumerate() {
            total += finite(pass.with_slopes(point, condition, index, &mut slopes));
            condition.scatter(&slopes, gradient);
        }
        Some(total)
    }

    fn by_condition(&mut self, point: &[f64], visit: &mut dyn FnMut(usize, f64, &[f64])) {
        let (pass, problem) = self.pass(true);
        let mut slopes = vec![0.0; pass.values.len()];
        for (index, condition) in problem.conditions.iter().enumerate() {
            let total = finite(pass.with_slopes(point, condition, index, &mut slopes));
            visit(index, total, &slopes);
        }
    }

    fn terms(&mut self, point: &[f64]) -> Option<Vec<f64>> {
        let mut terms = Vec::new();
        if self.evaluate(point, &mut |term| terms.push(term)).is_err() {
            terms.resize(self.problem.times().count(), f64::NEG_INFINITY);
        }
        Some(terms)
    }

    fn fault(&mut self, point: &[f64]) -> Option<Fault> {
        match self.evaluate(point, &mut |_| ()) {
            Err(Stop::Fault(fault)) => Some(fault),
            _ => None,
        }
    }
}

/// The solvers, with or without sensitivities.
struct Pass {
    measurements: Measurements,
    transitions: Transitions,
    /// One for each condition.
    plans: Vec<Plan>,
    /// How many states are noisy.
    states: usize,
    /// The unknowns that the gradient is by.
    unknowns: Vec<usize>,
    values: Vec<[f64; 1]>,
}

/// What of a condition does not depend on the unknowns.
struct Plan {
    outputs: Outputs,
    gaps: Gaps,
    memory: Memory,
    /// Row after row, on the scale where they are normal. NaN is missing.
    cells: Vec<f64>,
    /// For each row, the log of the Jacobian of that change of scale.
    log_jacobians: Vec<f64>,
}

impl Pass {
    fn new(problem: &Problem, linear: &Linear, mut cells: &[f64], with_gradient: bool) -> Self {
        let measurements = Measurements::new(linear, &problem.solver, with_gradient);
        let transitions = Transitions::new(linear, &problem.solver, with_gradient);
        let plan = |condition: &Condition| {
            let own = cells
                .split_off(..condition.rows() * linear.columns.len())
                .expect("each row has its cells");
            let outputs = Outputs::new(condition);
            let mut cells = own.to_vec();
            let stops = outputs.times.iter().map(|it| (it.time, it.side));
            let rows = cells.chunks_mut(linear.columns.len());
            Plan {
                log_jacobians: rows.map(|row| take_logs(linear, row)).collect(),
                gaps: transitions.gaps(condition.schedule.start, stops.collect()),
                memory: Memory::plan(&outputs, &measurements.layouts, own),
                outputs,
                cells,
            }
        };
        let mut unknowns = measurements.records.unknowns.clone();
        unknowns.extend(&transitions.records.unknowns);
        unknowns.sort_unstable();
        unknowns.dedup();
        Self {
            plans: problem.conditions.iter().map(plan).collect(),
            measurements,
            transitions,
            states: linear.noisy.len(),
            unknowns,
            values: vec![[0.0]; problem.model.run_unknowns()],
        }
    }

    /// Fills the records of the condition with this index.
    fn solve(
        &mut self,
        point: &[f64],
        condition: &Condition,
        index: usize,
    ) -> std::result::Result<(), Stop> {
        let Plan { outputs, gaps, .. } = &self.plans[index];
        condition.bind([point], &mut self.values);
        self.measurements
            .solve(&self.values, condition, outputs)
            .and_then(|()| {
                self.transitions
                    .solve(&self.values, &condition.schedule, gaps)
            })
            .map_err(|failure| Stop::Fault(Fault::Solve(failure)))
    }

    /// One condition's log likelihood. Writes its derivatives by the run's unknowns.
    fn with_slopes(
        &mut self,
        point: &[f64],
        condition: &Condition,
        index: usize,
        slopes: &mut [f64],
    ) -> std::result::Result<f64, Stop> {
        self.solve(point, condition, index)?;
        let plan = &self.plans[index];
        if self.unknowns.is_empty() {
            return Ok(self.filter::<0>(plan, &[], &mut |_| ())?.value);
        }
        let mut value = 0.0;
        for unknowns in self.unknowns.chunks(SLOPES) {
            let sum = self.filter::<SLOPES>(plan, unknowns, &mut |_| ())?;
            value = sum.value;
            for (&unknown, slope) in unknowns.iter().zip(sum.slopes) {
                slopes[unknown] = slope;
            }
        }
        Ok(value)
    }

    /// The log likelihood of the condition last solved, with its derivatives by `unknowns`.
    fn filter<const P: usize>(
        &self,
        plan: &Plan,
        unknowns: &[usize],
        visit: &mut dyn FnMut(f64),
    ) -> std::result::Result<Dual<P>, Stop> {
        let transitions = self.transitions.records.duals::<P>(unknowns);
        let measurements = self.measurements.records.duals::<P>(unknowns);
        let mut filter = Filter::new(self.states, plan.memory.blocks);
        let mut terms = Vec::new();
        let mut total = Dual::ZERO;
        for (now, output) in plan.outputs.times.iter().enumerate() {
            let width = self.transitions.records.width;
            filter.predict(&transitions[plan.gaps.records[now] * width..][..width]);
            for row in output.rows.clone() {
                let record = &measurements[row * self.measurements.records.width..];
                let term = self.observe(&mut filter, plan, [now, row], record, &mut terms)?;
                visit(term.value);
                total = total + term;
            }
            if let Some(block) = plan.memory.kept_in[now] {
                filter.keep(block);
            }
        }
        Ok(total)
    }

    /// Takes in a row at output time `now`, and returns its log density. `terms` is scratch space.
    fn observe<const P: usize>(
        &self,
        filter: &mut Filter<P>,
        plan: &Plan,
        [now, row]: [usize; 2],
        record: &[Dual<P>],
        terms: &mut Vec<(usize, Dual<P>)>,
    ) -> std::result::Result<Dual<P>, Stop> {
        let layouts = &self.measurements.layouts;
        let mut total = Dual::constant(plan.log_jacobians[row]);
        for (observation, layout) in layouts.iter().enumerate() {
            let cell = plan.cells[row * layouts.len() + observation];
            if cell.is_nan() {
                continue;
            }
            let &[mean, sd, ref coefficients @ ..] = &record[layout.first..] else {
                unreachable!("a column has a mean and an sd");
            };
            let is_valid = mean.value.is_finite() && (layout.is_exact || sd.value > 0.0);
            if !is_valid {
                return Err(Stop::Fault(Fault::Argument { observation }));
            }
            terms.clear();
            for (term, &coefficient) in layout.terms.iter().zip(coefficients) {
                let origin = term.lag.map_or(now, |lag| plan.outputs.origins(row)[lag]);
                let entry = plan.memory.block(origin, now) * self.states + term.state;
                terms.push((entry, coefficient));
            }
            let innovation = filter.innovation(Dual::constant(cell) - mean, terms, sd);
            if !(layout.is_exact && innovation.is_determined) {
                total = total + filter.update(innovation);
            } else if innovation.error.value.abs() > AGREEMENT * (cell.abs() + mean.value.abs()) {
                return Err(Stop::Contradiction);
            }
        }
        Ok(total)
    }
}

/// Takes the logarithms of a row's lognormal cells, and returns the log of that map's Jacobian.
pub fn take_logs(linear: &Linear, row: &mut [f64]) -> f64 {
    let mut log_jacobian = 0.0;
    for (cell, column) in row.iter_mut().zip(&linear.columns) {
        if !column.is_logged || cell.is_nan() {
            continue;
        } else if *cell <= 0.0 {
            return f64::NEG_INFINITY;
        }
        *cell = libm::log(*cell);
        log_jacobian -= *cell;
    }
    log_jacobian
}
