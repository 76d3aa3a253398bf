//! The exact likelihood of data under a model whose only randomness is in its observations, and its gradient.

use super::rows::{BLOCK, Derivatives, RowDensity, RowTerm};
use super::side_by_side::SideBySide;
use super::{Fault, Likelihood, Properties};
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::model::{Dynamics, Model, Outcome};
use crate::problem::{Condition, Form, History, Outputs, Problem};
use crate::solve::{
    Dde, Iterated, Ode, Propagator, Sde, Settings, Stepping, augmented, has_gradient,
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
                        .map(|point| pass.total(problem, point, |_, _| ())),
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
        let scatter =
            |index: usize, rows: &Rows| problem.conditions[index].scatter(&rows.slopes, gradient);
        Some(pass.total(problem, point, scatter))
    }

    fn by_condition(&mut self, point: &[f64], visit: &mut dyn FnMut(usize, f64, &[f64])) {
        if !self.has_gradient {
            return;
        }
        let (pass, problem) = self.pass(true);
        pass.run(problem, point, &mut |index, rows| {
            visit(index, rows.total, &rows.slopes);
            true
        });
    }

    fn terms(&mut self, point: &[f64]) -> Option<Vec<f64>> {
        let (pass, problem) = self.pass(false);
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
            if !pass.total(problem, point, |_, _| ()).is_finite() {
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
    side_by_side: Option<SideBySide>,
    /// The conditions that have no lane there.
    alone: Vec<usize>,
    /// For each condition.
    outputs: Vec<Outputs>,
    rows: Rows,
}

/// The rows of one condition after another, given their states.
struct Rows {
    density: RowDensity,
    /// For each condition, its data as `density` wants them.
    data: Vec<Vec<[f64; BLOCK]>>,
    /// The unknowns that the gradient is by.
    unknowns: Vec<usize>,
    history: History<1>,
    values: Vec<[f64; 1]>,
    /// Of the condition in hand: its log likelihood, that of each row so far, and the derivatives by its run's unknowns.
    total: f64,
    terms: Vec<f64>,
    slopes: Vec<f64>,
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
        let data = problem.conditions.iter().map(|condition| {
            let own = cells
                .split_off(..condition.rows() * model.observations.len())
                .expect("each row has its cells");
            density.prepare(condition, own)
        });
        let data = data.collect();
        let outputs: Vec<_> = problem.conditions.iter().map(Outputs::new).collect();
        let side_by_side = match term {
            RowTerm::Validity { .. } => None,
            _ => SideBySide::new(problem, &outputs, &derivatives.directions),
        };
        let mut has_lane = vec![false; outputs.len()];
        for block in side_by_side.iter().flat_map(|it| &it.blocks) {
            block.members.iter().for_each(|&it| has_lane[it] = true);
        }
        Self {
            propagator: propagator(model, &problem.solver, &derivatives.directions),
            side_by_side,
            alone: (0..outputs.len()).filter(|&it| !has_lane[it]).collect(),
            outputs,
            rows: Rows {
                density,
                data,
                unknowns: derivatives.unknowns,
                history: History::default(),
                values: vec![[0.0]; model.run_unknowns()],
                total: 0.0,
                terms: Vec::new(),
                slopes: vec![0.0; model.run_unknowns()],
            },
        }
    }

    /// The log likelihood. `visit` is shown each condition's index and rows, until one is impossible.
    fn total(
        &mut self,
        problem: &Problem,
        point: &[f64],
        mut visit: impl FnMut(usize, &Rows),
    ) -> f64 {
        let mut total = 0.0;
        self.run(problem, point, &mut |index, rows| {
            visit(index, rows);
            total += rows.total;
            total.is_finite()
        });
        total
    }

    /// Shows `visit` each condition's index and rows, in no set order, for as long as it returns true.
    fn run(
        &mut self,
        problem: &Problem,
        point: &[f64],
        visit: &mut dyn FnMut(usize, &Rows) -> bool,
    ) {
        let conditions = &problem.conditions;
        let mut failed = Vec::new();
        if let Some(together) = &mut self.side_by_side {
            for block in 0..together.blocks.len() {
                if !together.solve(block, conditions, point) {
                    failed.extend(&together.blocks[block].members);
                    continue;
                }
                for (lane, &index) in together.blocks[block].members.iter().enumerate() {
                    self.rows.begin(&conditions[index], point);
                    for (now, states) in together.path(lane).enumerate() {
                        self.rows.add(index, &self.outputs[index], now, states);
                    }
                    if !visit(index, &self.rows) {
                        return;
                    }
                }
            }
        }
        for &index in failed.iter().chain(&self.alone) {
            let Condition { schedule, .. } = &conditions[index];
            self.rows.begin(&conditions[index], point);
            self.propagator.begin(&self.rows.values, schedule, Seed(0));
            for (now, output) in self.outputs[index].times.iter().enumerate() {
                self.propagator.advance(output.time, output.side, schedule);
                self.rows
                    .add(index, &self.outputs[index], now, self.propagator.states());
                if !self.rows.total.is_finite() {
                    break;
                }
            }
            if self.propagator.failure(0).is_some() {
                self.rows.total = f64::NEG_INFINITY;
            }
            if !visit(index, &self.rows) {
                return;
            }
        }
    }
}

impl Rows {
    fn begin(&mut self, condition: &Condition, point: &[f64]) {
        condition.bind([point], &mut self.values);
        self.density.fix(&self.values);
        self.total = 0.0;
        self.terms.clear();
        self.slopes.fill(0.0);
    }

    /// Takes in the states at one output time of the condition with this index.
    #[inline]
    fn add(&mut self, index: usize, outputs: &Outputs, now: usize, states: &[[f64; 1]]) {
        if now == 0 {
            self.history.prepare(outputs, states.len());
        }
        self.history.record(now, states);
        for row in outputs.times[now].rows.clone() {
            self.density.load(row, now, outputs, &self.history);
            if (row + 1) % BLOCK != 0 && row + 1 != outputs.rows() {
                continue;
            }
            let filled = row % BLOCK + 1;
            let (terms, slopes) = self
                .density
                .evaluate(row, &self.data[index])
                .split_first()
                .expect("there is a density");
            self.terms.extend(&terms[..filled]);
            self.total = terms[..filled]
                .iter()
                .fold(self.total, |sum, term| sum + term);
            if !self.total.is_finite() {
                self.total = f64::NEG_INFINITY;
            }
            for (&unknown, slopes) in self.unknowns.iter().zip(slopes) {
                self.slopes[unknown] += slopes[..filled].iter().sum::<f64>();
            }
        }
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
