//! The exact likelihood of data under a model whose only randomness is in its observations, and its gradient.

use super::Simulator;
use super::observer::{row_variables, set_clock};
use crate::data::Series;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::math::Seed;
use crate::model::{Model, Outcome, Signature, Variable, expand};
use crate::solve::{Clock, Ode, Path, sensitivity_seed};

pub struct Likelihood {
    simulator: Simulator,
    /// The observed columns, row after row.
    cells: Vec<f64>,
    ode: Ode,
    /// Gives a row's log density, then its derivative for each of `unknowns`.
    row: Kernel<1>,
    unknowns: Vec<usize>,
    values: Vec<f64>,
    passed: Vec<f64>,
    outputs: Vec<f64>,
    clock: Clock,
}

pub fn obstacle(model: &Model) -> Option<&'static str> {
    let laws = || {
        model.observations.iter().map(|each| {
            if let Outcome::From(law) = &each.outcome {
                Some(law)
            } else {
                None
            }
        })
    };
    let obstacles = [
        (model.noises > 0, "the dynamics are random"),
        (model.cycles.is_some(), "the data are summaries of cycles"),
        (!model.draws.is_empty(), "the model has a `draw`"),
        (
            laws().any(|law| law.is_none()),
            "a column is observed with `=`, and not through a distribution",
        ),
        (
            laws().flatten().any(|law| law.is_truncated()),
            "an observation's distribution is truncated",
        ),
    ];
    obstacles
        .into_iter()
        .find(|(applies, _)| *applies)
        .map(|(_, reason)| reason)
}

impl Likelihood {
    /// `simulator` must have been made for `series`. Without `gradient`, no sensitivities are followed.
    pub fn new(simulator: &Simulator, series: &Series, gradient: bool) -> Result<Self> {
        let (mut simulator, model) = (simulator.clone(), &simulator.model);
        if let Some(reason) = obstacle(model) {
            let error = Error::new(format!("There is no exact likelihood, because {reason}."));
            return Err(error.hint("Use `method = \"auto\"` under `[infer]`."));
        }
        if simulator.has_exchangeable_rows() {
            simulator.courses[0].times = vec![0.0; series.rows()];
        }
        let mut graph = model.graph.clone();
        let mut terms = Vec::new();
        for (index, observation) in model.observations.iter().enumerate() {
            let Outcome::From(law) = &observation.outcome else {
                continue;
            };
            let x = graph.variable(Variable::Observed(index));
            let density = law.log_density(&mut graph, x);
            terms.push(expand(
                &mut graph,
                "if(x == x, density, 0)",
                &[("x", x), ("density", density)],
            ));
        }
        let total = graph.sum(&terms);

        let events = model
            .events
            .iter()
            .flat_map(|event| event.states.iter().copied());
        let dynamics: Vec<_> = model
            .rates()
            .into_iter()
            .chain(model.starts())
            .chain(events)
            .collect();
        let unknowns_of = |variables: Vec<Variable>| -> Vec<usize> {
            (0..model.unknowns.len())
                .filter(|&index| gradient && variables.contains(&Variable::Unknown(index)))
                .collect()
        };
        let directions = unknowns_of(graph.variables(&dynamics));
        let unknowns = unknowns_of(graph.variables(&[&dynamics[..], &[total]].concat()));
        let mut outputs = vec![total];
        for &unknown in &unknowns {
            let offset = directions
                .iter()
                .position(|&each| each == unknown)
                .map(|block| (block + 1) * model.states.len());
            outputs.extend(graph.tangents(&[total], |graph, variable| {
                sensitivity_seed(graph, variable, unknown, offset)
            }));
        }
        let passed = row_variables(model.states.len() * (1 + directions.len()));
        let live: Vec<_> = model
            .clock_variables()
            .into_iter()
            .chain((0..terms.len()).map(Variable::Observed))
            .collect();
        Ok(Self {
            cells: cells(&simulator, series),
            ode: Ode::new(
                model,
                simulator.solver.method,
                simulator.tolerance(),
                &directions,
            ),
            row: Kernel::new(
                &graph,
                &Signature {
                    passed: &passed,
                    fixed: &model.run_variables(),
                    live: &live,
                },
                &outputs,
            ),
            unknowns,
            values: vec![0.0; model.unknowns.len()],
            passed: vec![0.0; passed.len()],
            outputs: vec![0.0; outputs.len()],
            clock: Clock::default(),
            simulator,
        })
    }

    /// The log likelihood, or minus infinity where the model fails or cannot give the data. If this was made with
    /// `gradient`, that is added to the slice of that name; otherwise pass an empty one.
    pub fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let Simulator { model, courses, .. } = &self.simulator;
        let mut total = 0.0;
        let size = self.passed.len() / 2;
        let mut rows = self.cells.chunks(model.observations.len());
        for (replicate, course) in courses.iter().enumerate() {
            let place_of = |unknown: usize| model.unknown_in(replicate, unknown);
            self.values
                .iter_mut()
                .enumerate()
                .for_each(|(unknown, value)| *value = point[place_of(unknown)]);
            self.row.fix_one(&self.values);
            self.ode.begin(self.values.as_chunks().0, course, Seed(0));
            self.passed[..size].copy_from_slice(self.ode.solution());
            for (row, (&time, cells)) in course.times.iter().zip(rows.by_ref()).enumerate() {
                if row == 0 || time > course.times[row - 1] {
                    self.ode.advance(time, course);
                    let (now, before) = self.passed.split_at_mut(size);
                    for ((now, before), &solved) in
                        now.iter_mut().zip(before).zip(self.ode.solution())
                    {
                        *before = std::mem::replace(now, solved);
                    }
                }
                set_clock(&mut self.clock, course, row, size > 0, self.row.live());
                self.row.live_one()[1 + model.inputs.len()..]
                    .iter_mut()
                    .zip(cells)
                    .for_each(|(slot, cell)| *slot = *cell);
                self.row.call_one(&self.passed, &mut self.outputs);
                total += self.outputs[0];
                if !total.is_finite() || self.ode.failure(0).is_some() {
                    return f64::NEG_INFINITY;
                }
                for (&unknown, slope) in self.unknowns.iter().zip(&self.outputs[1..]) {
                    gradient[place_of(unknown)] += slope;
                }
            }
        }
        total
    }

    /// The solver of the last replicate evaluated, for its counts and its failure.
    pub fn solver(&self) -> &Ode {
        &self.ode
    }
}

/// The observed columns row after row, without any change at the start, where no time has passed.
fn cells(simulator: &Simulator, series: &Series) -> Vec<f64> {
    let model = &simulator.model;
    let columns = model.observations.iter().map(|each| {
        (
            &series.columns[&each.column],
            model.is_change(&each.outcome),
        )
    });
    let columns: Vec<_> = columns.collect();
    let at_start = simulator
        .courses
        .iter()
        .flat_map(|course| course.times.iter().map(|&time| time == course.start));
    let rows = at_start.enumerate().flat_map(|(row, at_start)| {
        columns.iter().map(move |(values, is_change)| {
            if at_start && *is_change {
                f64::NAN
            } else {
                values[row]
            }
        })
    });
    rows.collect()
}
