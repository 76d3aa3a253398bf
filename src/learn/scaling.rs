//! The sizes of states, inputs and terms, read roughly off the data, so that training does not depend on units.

use super::mesh::Mesh;
use super::network::InputScale;
use super::observable::LEAST_SPREAD;
use super::problem::TrainingProblem;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::math::{mean, quantile, sd, sorted};
use crate::model::{Graph, Node, Signature, Variable};
use crate::problem::Prior;
use crate::solve::{Clock, Signal, Starts};

/// This many points of a replicate are enough to find sizes by.
const MOST_POINTS: usize = 500;
/// A slope reaches this fraction of the window to each side, so that noise in dense data does not swamp it.
const SLOPE_REACH: usize = 40;
/// A state that is not observed is taken to vary by this share of its start, or of the largest of the others.
const HIDDEN_SHARE: f64 = 0.5;
/// A term is made large enough to move such a state by its scale this many times within the window.
const HIDDEN_SWINGS: f64 = 3.0;
/// The model is as stiff as this quantile of its path. Refining the steps deals with briefer stiffness.
const STIFFNESS_QUANTILE: f64 = 0.75;

/// A first estimate of one point of the training window.
struct PathPoint<'a> {
    mesh: &'a Mesh,
    time: f64,
    states: Vec<f64>,
    /// NaN for a state that is not observed.
    slopes: Vec<f64>,
}

/// A rough path, along which the model's expressions can be evaluated before anything is fitted.
struct RoughPath<'a> {
    problem: &'a TrainingProblem,
    graph: Graph,
    /// The priors' medians.
    unknowns: Vec<f64>,
    points: Vec<PathPoint<'a>>,
}

/// Sets the states' scales, suits the solver to the known terms and, if asked to, scales the networks.
pub fn set_scales(problem: &mut TrainingProblem, scale_networks: bool) -> Result<()> {
    let mut path = RoughPath::at_start(problem)?;
    let starts = path.starts()?;
    path.points = interpolated(problem, &starts);
    let scales = state_scales(problem, &starts);
    let decay_rate = path.decay_rate();
    let mut networks = problem.networks.clone();
    if scale_networks {
        let mut sizes = path.term_sizes(&scales).into_iter();
        for (scaled, network) in networks.iter_mut().zip(&problem.model.networks) {
            let inputs = network.inputs.iter();
            let inputs = inputs.map(|input| path.input_scale(input.node, &scales));
            scaled.inputs = inputs.collect();
            scaled.outputs = sizes.by_ref().take(network.terms.len()).collect();
        }
    }
    problem.scales = scales;
    problem.networks = networks;
    problem.solver.adapt(decay_rate, &problem.meshes)
}

impl<'a> RoughPath<'a> {
    fn at_start(problem: &'a TrainingProblem) -> Result<Self> {
        let mesh = &problem.meshes[0];
        let start = PathPoint {
            mesh,
            time: mesh.start(),
            states: vec![0.0; problem.states()],
            slopes: Vec::new(),
        };
        Ok(Self {
            problem,
            graph: problem.model.graph.clone(),
            unknowns: Prior::new(&problem.model).medians()?,
            points: vec![start],
        })
    }

    fn term_variables(&self) -> Vec<Variable> {
        let count = self.problem.model.terms().count();
        (0..count).map(Variable::Term).collect()
    }

    /// For each node, its value at every point, with every term equal to `term`.
    fn evaluate(&self, nodes: &[Node], term: f64) -> Vec<Vec<f64>> {
        let model = &self.problem.model;
        let passed = [model.state_variables(), self.term_variables()].concat();
        let signature = Signature {
            passed: &passed,
            fixed: &model.unknown_variables(),
            live: &model.clock_variables(),
        };
        let mut kernel = Kernel::<1>::interpreted(&self.graph, &signature, nodes);
        kernel.fix_one(&self.unknowns);
        let mut clock = Clock::default();
        let mut arguments = vec![term; passed.len()];
        let mut values = vec![0.0; nodes.len()];
        let mut columns = vec![Vec::new(); nodes.len()];
        for point in &self.points {
            clock.enter(point.time, &point.mesh.condition.schedule);
            clock.write(point.time, kernel.live());
            arguments[..point.states.len()].copy_from_slice(&point.states);
            kernel.call_one(&arguments, &mut values);
            for (column, &value) in columns.iter_mut().zip(&values) {
                column.push(value);
            }
        }
        columns
    }

    fn starts(&self) -> Result<Vec<f64>> {
        let model = &self.problem.model;
        let mut starts = vec![0.0; model.states.len()];
        let values = self.unknowns[..model.run_unknowns()].as_chunks().0;
        let schedule = &self.problem.meshes[0].condition.schedule;
        let lanes = starts.as_chunks_mut().0;
        if let [Some(failure)] = Starts::new(model, &[]).write(values, schedule, lanes) {
            return Err(failure.explain(model));
        }
        for (start, state) in starts.iter().zip(&model.states) {
            if !start.is_finite() {
                let error = Error::new(format!("`{}` has no finite start.", state.name));
                return Err(error.at(state.place).hint("Check its formula."));
            }
        }
        Ok(starts)
    }

    /// How fast the quickest state relaxes under the known terms: the most negative of their Jacobian's diagonal.
    fn decay_rate(&mut self) -> f64 {
        let mut diagonal = Vec::new();
        for (index, state) in self.problem.model.states.iter().enumerate() {
            diagonal.extend(self.graph.partials(&[state.rate], Variable::State(index)));
        }
        let rates = self.evaluate(&diagonal, 0.0).into_iter().map(|slopes| {
            let rates = sorted(slopes.into_iter().map(|slope| -slope));
            quantile(&rates, STIFFNESS_QUANTILE)
        });
        let decays = rates.filter(|rate| rate.is_finite() && *rate > 0.0);
        decays.fold(0.0, f64::max)
    }

    /// A term must be large enough to supply what the known part of a rate lacks, in each rate that it enters.
    fn term_sizes(&mut self, scales: &[f64]) -> Vec<f64> {
        let problem = self.problem;
        let lacking = self.lacking_rates(scales);
        let terms = self.term_variables();
        let gains = self.graph.jacobian(&problem.model.rates(), &terms);
        let gains = self.evaluate(&gains, 1.0);
        let sizes = gains.chunks(problem.states()).map(|gains| {
            let size = |state: usize| lacking[state] / rms(gains[state].iter().copied());
            let observed = (0..gains.len()).filter(|&state| problem.output_of(state).is_some());
            first_positive([
                geometric_mean(observed.map(size)),
                geometric_mean((0..gains.len()).map(size)),
            ])
        });
        sizes.collect()
    }

    /// For each state, about how much of its rate the known terms leave unexplained.
    fn lacking_rates(&self, scales: &[f64]) -> Vec<f64> {
        let mesh = &self.problem.meshes[0];
        let span = mesh.cut() - mesh.start();
        let known = self.evaluate(&self.problem.model.rates(), 0.0);
        let lacking = known.into_iter().enumerate().map(|(state, known)| {
            let least = scales[state] / span;
            if self.problem.output_of(state).is_none() {
                return rms(known.into_iter()).max(HIDDEN_SWINGS * least);
            }
            let slopes = self.points.iter().map(|point| point.slopes[state]);
            rms(slopes.zip(known).map(|(slope, known)| slope - known)).max(least)
        });
        lacking.collect()
    }

    fn input_scale(&self, input: Node, scales: &[f64]) -> InputScale {
        let mut values = self.evaluate(&[input], 0.0).concat();
        values.retain(|value| value.is_finite());
        let centre = if values.is_empty() {
            0.0
        } else {
            mean(&values)
        };
        let spread = sd(&values);
        if spread > LEAST_SPREAD * centre.abs() {
            return InputScale { centre, spread };
        }
        let mut states = self.problem.model.states.iter();
        let state = states.position(|state| state.value == input);
        let own_scale = state.map_or(0.0, |state| scales[state]);
        InputScale {
            centre,
            spread: first_positive([own_scale, centre.abs()]),
        }
    }
}

fn state_scales(problem: &TrainingProblem, starts: &[f64]) -> Vec<f64> {
    let observed = |state: usize| Some(problem.outputs[problem.output_of(state)?].scale);
    let sizes = starts.iter().map(|start| start.abs());
    let sizes = sizes.chain((0..starts.len()).filter_map(observed));
    let largest = sizes.fold(0.0, f64::max);
    let hidden = |state: usize| {
        first_positive([
            HIDDEN_SHARE * starts[state].abs(),
            HIDDEN_SHARE * largest,
            problem.outputs[0].scale,
        ])
    };
    let states = 0..starts.len();
    states
        .map(|state| observed(state).unwrap_or_else(|| hidden(state)))
        .collect()
}

/// Observed states follow straight lines between their values, and the others stay at their starts.
fn interpolated<'a>(problem: &'a TrainingProblem, starts: &[f64]) -> Vec<PathPoint<'a>> {
    let mut path = Vec::new();
    for mesh in &problem.meshes {
        let with_rows = mesh
            .training()
            .iter()
            .filter(|point| !point.rows.is_empty());
        let rows: Vec<_> = with_rows.map(|point| point.rows.start).collect();
        let times: Vec<_> = rows.iter().map(|&row| mesh.time_of(row)).collect();
        let signal = |state: usize| {
            let output = &problem.outputs[problem.output_of(state)?];
            let values: Vec<_> = rows.iter().map(|&row| output.values[row]).collect();
            Some(Signal::new(&times, &values, true)).filter(|signal| !signal.times.is_empty())
        };
        let signals: Vec<_> = (0..starts.len()).map(signal).collect();
        let reach = times.len().div_ceil(SLOPE_REACH);
        for at in (0..times.len()).step_by(times.len().div_ceil(MOST_POINTS)) {
            let before = times[at.saturating_sub(reach)];
            let after = times[(at + reach).min(times.len() - 1)];
            let mut point = PathPoint {
                mesh,
                time: times[at],
                states: starts.to_vec(),
                slopes: vec![f64::NAN; starts.len()],
            };
            for (state, signal) in signals.iter().enumerate() {
                if let Some(signal) = signal {
                    point.states[state] = signal.at(point.time);
                    point.slopes[state] = (signal.at(after) - signal.at(before)) / (after - before);
                }
            }
            path.push(point);
        }
    }
    path
}

/// The root mean square of the finite values.
pub fn rms(values: impl Iterator<Item = f64>) -> f64 {
    let finite = values.filter(|value| value.is_finite());
    let squares: Vec<_> = finite.map(|value| value * value).collect();
    mean(&squares).sqrt()
}

/// Of the values that are positive and finite.
fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let logs = values.map(libm::log).filter(|log| log.is_finite());
    libm::exp(mean(&logs.collect::<Vec<_>>()))
}

fn first_positive<const N: usize>(sizes: [f64; N]) -> f64 {
    let is_usable = |size: &f64| size.is_normal() && *size > 0.0;
    sizes.into_iter().find(is_usable).unwrap_or(1.0)
}
