//! The exact likelihood of data under a model whose only randomness is in its observations, and its gradient.

use super::rows::{BLOCK, Derivatives, RowDensity, RowTerm};
use super::{Fault, Likelihood, Properties};
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::model::{Dynamics, Model, Outcome};
use crate::problem::{Form, History, Outputs, Problem};
use crate::solve::{
    Dde, Iterated, Ode, Propagator, Sde, Settings, Stepping, augmented, has_surfaces,
};
use crate::work::Context;
use futures::future::LocalBoxFuture;

/// How many points are evaluated between pauses.
const BETWEEN_PAUSES: usize = 4;

pub struct Exact {
    problem: Problem,
    /// The observed columns, row after row.
    cells: Vec<f64>,
    /// Without and with the gradient, each built when it is first needed.
    passes: [Option<Pass>; 2],
    /// One for each observation, likewise.
    validities: Vec<Pass>,
    /// A delay equation's sensitivities do not see a switch that the states set off.
    has_gradient: bool,
}

/// Why a model has no exact likelihood, if it has none.
pub fn obstacle(model: &Model) -> Option<&'static str> {
    let outcomes = || {
        model
            .observations
            .iter()
            .map(|observation| &observation.outcome)
    };
    if model.is_random() {
        Some("the dynamics are random")
    } else if model.cycles.is_some() {
        Some("the data are summaries of cycles")
    } else if !model.draws.is_empty() {
        Some("the model has a `draw`")
    } else if outcomes().any(|outcome| matches!(outcome, Outcome::Exactly(_))) {
        Some("a column is observed with `=`, and not through a distribution")
    } else {
        None
    }
}

impl Exact {
    /// `problem` must have been made for `series`.
    pub fn new(problem: &Problem, series: &Series) -> Result<Self> {
        if let Some(reason) = obstacle(&problem.model) {
            let error = Error::new(format!("There is no exact likelihood, because {reason}."));
            return Err(error.hint("Use `method = \"auto\"` under `[infer]`."));
        }
        let mut problem = problem.clone();
        if problem.form() == Form::Rows {
            problem.set_times(vec![0.0; series.rows()]);
        }
        let cells = problem.censor(series);
        Ok(Self {
            has_gradient: problem.model.dynamics() != Dynamics::Delay
                || !has_surfaces(&problem.model),
            problem,
            cells,
            passes: [None, None],
            validities: Vec::new(),
        })
    }

    fn pass(&mut self, with_gradient: bool) -> (&mut Pass, &Problem) {
        let pass = &mut self.passes[usize::from(with_gradient)];
        (
            pass.get_or_insert_with(|| {
                let term = if with_gradient {
                    RowTerm::WithGradient
                } else {
                    RowTerm::Density
                };
                Pass::new(&self.problem, &self.cells, term)
            }),
            &self.problem,
        )
    }
}

impl Likelihood for Exact {
    fn properties(&self) -> Properties {
        Properties {
            has_gradient: self.has_gradient,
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
            let (pass, problem) = self.pass(false);
            let mut totals = Vec::with_capacity(points.len());
            for points in points.chunks(BETWEEN_PAUSES) {
                totals.extend(
                    points
                        .iter()
                        .map(|point| pass.run(problem, point, &mut [], |_| ())),
                );
                context.pause().await?;
            }
            Ok(totals)
        })
    }

    fn with_gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Option<f64> {
        if !self.has_gradient {
            return None;
        }
        let (pass, problem) = self.pass(true);
        Some(pass.run(problem, point, gradient, |_| ()))
    }

    fn terms(&mut self, point: &[f64]) -> Option<Vec<f64>> {
        let (pass, problem) = self.pass(false);
        let mut terms = Vec::new();
        pass.run(problem, point, &mut [], |term| terms.push(term));
        terms.resize(problem.times().count(), f64::NEG_INFINITY);
        Some(terms)
    }

    fn fault(&mut self, point: &[f64]) -> Option<Fault> {
        let problem = &self.problem;
        let observations = 0..problem.model.observations.len();
        let new = |observation| Pass::new(problem, &self.cells, RowTerm::Validity { observation });
        if self.validities.is_empty() {
            self.validities = observations.map(new).collect();
        }
        for (observation, pass) in self.validities.iter_mut().enumerate() {
            if !pass.run(problem, point, &mut [], |_| ()).is_finite() {
                let failure = pass.propagator.failure(0);
                return Some(failure.map_or(Fault::Argument { observation }, Fault::Solve));
            }
        }
        None
    }
}

/// One way through every condition's rows.
struct Pass {
    propagator: Box<dyn Propagator<1>>,
    density: RowDensity,
    /// The unknowns that the gradient is by.
    unknowns: Vec<usize>,
    /// For each condition, its output times and its data as `density` wants them.
    conditions: Vec<(Outputs, Vec<[f64; BLOCK]>)>,
    history: History<1>,
    values: Vec<[f64; 1]>,
}

impl Pass {
    fn new(problem: &Problem, mut cells: &[f64], term: RowTerm) -> Self {
        let model = &problem.model;
        let derivatives = if term == RowTerm::WithGradient {
            derivatives(model)
        } else {
            Derivatives::default()
        };
        let mut density = RowDensity::new(model, term, &derivatives);
        let conditions = problem.conditions.iter().map(|condition| {
            let own = cells
                .split_off(..condition.rows() * model.observations.len())
                .expect("each row has its cells");
            (Outputs::new(condition), density.prepare(condition, own))
        });
        Self {
            conditions: conditions.collect(),
            propagator: propagator(model, &problem.solver, &derivatives.directions),
            density,
            unknowns: derivatives.unknowns,
            history: History::default(),
            values: vec![[0.0]; model.run_unknowns()],
        }
    }

    /// The log likelihood. Its gradient is added to `gradient`, and `visit` is shown each row's term.
    fn run(
        &mut self,
        problem: &Problem,
        point: &[f64],
        gradient: &mut [f64],
        mut visit: impl FnMut(f64),
    ) -> f64 {
        let mut total = 0.0;
        for (condition, (outputs, data)) in problem.conditions.iter().zip(&self.conditions) {
            condition.bind([point], &mut self.values);
            self.density.fix(&self.values);
            self.propagator
                .begin(&self.values, &condition.schedule, Seed(0));
            self.history
                .prepare(outputs, self.propagator.states().len());
            for (now, output) in outputs.times.iter().enumerate() {
                self.propagator
                    .advance(output.time, condition.side, &condition.schedule);
                self.history.record(now, self.propagator.states());
                for row in output.rows.clone() {
                    self.density.load(row, now, outputs, &self.history);
                    if (row + 1) % BLOCK != 0 && row + 1 != condition.rows() {
                        continue;
                    }
                    let filled = row % BLOCK + 1;
                    let (terms, slopes) = self
                        .density
                        .evaluate(row, data)
                        .split_first()
                        .expect("there is a density");
                    for &term in &terms[..filled] {
                        visit(term);
                        total += term;
                    }
                    if !total.is_finite() || self.propagator.failure(0).is_some() {
                        return f64::NEG_INFINITY;
                    }
                    for (&unknown, slopes) in self.unknowns.iter().zip(slopes) {
                        let sum = &mut gradient[condition.binding(unknown)];
                        *sum = slopes[..filled].iter().fold(*sum, |sum, slope| sum + slope);
                    }
                }
            }
        }
        total
    }
}

/// A step that is given makes the model a map, and the likelihood is that map's.
fn propagator(model: &Model, solver: &Settings, directions: &[usize]) -> Box<dyn Propagator<1>> {
    if model.dynamics() == Dynamics::Delay {
        return Box::new(Dde::new(model, solver.tolerance_of_many(), directions));
    }
    if model.dynamics() == Dynamics::Map {
        return Box::new(Iterated::new(&augmented(model, directions)));
    }
    match solver.step.filter(|_| solver.has_fixed_steps(model)) {
        Some(step) => {
            let stepping = Stepping::given(solver.scheme(), step);
            Box::new(Sde::new(&augmented(model, directions), stepping))
        }
        None => Box::new(Ode::new(
            model,
            solver.method,
            solver.tolerance_of_many(),
            directions,
        )),
    }
}

fn derivatives(model: &Model) -> Derivatives {
    let mut roots = model.motion();
    let directions = model.graph.unknowns(&roots);
    let observations = model.observations.iter();
    roots.extend(observations.flat_map(|observation| observation.outcome.nodes()));
    Derivatives {
        directions,
        unknowns: model.graph.unknowns(&roots),
    }
}
