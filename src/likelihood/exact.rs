//! The exact likelihood of data under a model whose only randomness is in its observations, and its gradient.

use super::pass::Pass;
use super::reverse::Reverse;
use super::row_sums::RowSums;
use super::rows::RowTerm;
use super::{Fault, Likelihood, Properties};
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::model::{Model, Outcome};
use crate::problem::{Form, Problem};
use crate::solve::has_gradient;
use crate::work::Context;
use futures::future::LocalBoxFuture;

/// How many points are evaluated between pauses.
const BETWEEN_PAUSES: usize = 4;

/// Is shown the problem, a condition's index, its log likelihood, and the gradient of that by its run's unknowns.
type Visit<'a> = &'a mut dyn FnMut(&Problem, usize, f64, &[f64]);

pub struct Exact {
    problem: Problem,
    /// The observed columns, row after row.
    cells: Vec<f64>,
    /// Without the gradient, and with it by sensitivities or by the adjoint. Each is built when it is first needed.
    plain: Option<Pass>,
    forward: Option<Pass>,
    reverse: Option<Option<Reverse>>,
    /// One for each observation, likewise.
    validities: Vec<Pass>,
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
            has_gradient: has_gradient(&problem.model, &problem.solver),
            problem,
            cells,
            plain: None,
            forward: None,
            reverse: None,
            validities: Vec::new(),
        })
    }

    fn plain(&mut self) -> (&mut Pass, &Problem) {
        let new = || Pass::new(&self.problem, &self.cells, RowTerm::Density);
        (self.plain.get_or_insert_with(new), &self.problem)
    }

    /// Shows `visit` each condition's log likelihood and gradient, by the adjoint where that serves.
    fn gradients(&mut self, point: &[f64], visit: Visit) {
        let Self { problem, cells, .. } = self;
        let reverse = self
            .reverse
            .get_or_insert_with(|| Reverse::new(problem, cells));
        let left = reverse.as_mut().map(|reverse| {
            reverse.run(problem, point, &mut |index, total, slopes| {
                visit(problem, index, total, slopes)
            })
        });
        if left.as_ref().is_some_and(Vec::is_empty) {
            return;
        }
        let new = || Pass::new(problem, cells, RowTerm::WithGradient);
        let forward = self.forward.get_or_insert_with(new);
        let mut visit = |index: usize, sums: &RowSums| {
            visit(problem, index, sums.total, &sums.slopes);
            true
        };
        match left {
            Some(left) => forward.run_alone(problem, &left, point, &mut visit),
            None => forward.run(problem, point, &mut visit),
        }
    }
}

/// The log likelihood, for which no condition is solved after one that is impossible.
fn total(pass: &mut Pass, problem: &Problem, point: &[f64]) -> f64 {
    let mut total = 0.0;
    pass.run(problem, point, &mut |_, sums| {
        total += sums.total;
        total.is_finite()
    });
    total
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
            let (pass, problem) = self.plain();
            let mut totals = Vec::with_capacity(points.len());
            for points in points.chunks(BETWEEN_PAUSES) {
                totals.extend(points.iter().map(|point| total(pass, problem, point)));
                context.pause().await?;
            }
            Ok(totals)
        })
    }

    fn with_gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Option<f64> {
        if !self.has_gradient {
            return None;
        }
        let mut total = 0.0;
        self.gradients(point, &mut |problem, index, term, slopes| {
            total += term;
            problem.conditions[index].scatter(slopes, gradient);
        });
        Some(total)
    }

    fn by_condition(&mut self, point: &[f64], visit: &mut dyn FnMut(usize, f64, &[f64])) {
        if self.has_gradient {
            self.gradients(point, &mut |_, index, term, slopes| {
                visit(index, term, slopes)
            });
        }
    }

    fn terms(&mut self, point: &[f64]) -> Option<Vec<f64>> {
        let (pass, problem) = self.plain();
        let mut terms = vec![Vec::new(); problem.conditions.len()];
        pass.run(problem, point, &mut |index, rows| {
            terms[index].clone_from(&rows.terms);
            terms[index].resize(problem.conditions[index].rows(), f64::NEG_INFINITY);
            true
        });
        Some(terms.concat())
    }

    fn fault(&mut self, point: &[f64]) -> Option<Fault> {
        let problem = &self.problem;
        let observations = 0..problem.model.observations.len();
        let new = |observation| Pass::new(problem, &self.cells, RowTerm::Validity { observation });
        if self.validities.is_empty() {
            self.validities = observations.map(new).collect();
        }
        for (observation, pass) in self.validities.iter_mut().enumerate() {
            if !total(pass, problem, point).is_finite() {
                let failure = pass.failure();
                return Some(failure.map_or(Fault::Argument { observation }, Fault::Solve));
            }
        }
        None
    }
}
