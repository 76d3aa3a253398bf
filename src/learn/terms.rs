//! The learned terms as functions: along the fitted path, where the data speak, and on a grid, for drawing.

use super::pooled::{Pooled, median};
use super::problem::TrainingProblem;
use super::trained::Trained;
use crate::kernel::Kernel;
use crate::model::{Model, Node, Signature};
use crate::solve::Clock;
use crate::table::Table;
use serde::{Deserialize, Serialize};

/// Enough to tell formulas of five parts apart, while each candidate stays cheap.
const MOST_SAMPLES: usize = 200;
/// How many points lie along each axis of a curve, and of a surface.
const CURVE_POINTS: usize = 101;
const SURFACE_POINTS: usize = 33;
/// A grid reaches this share of an input's range beyond the data, to show how the term goes on.
const BEYOND: f64 = 0.2;
/// A point counts as near the data within this share of each input's range.
const NEAR: f64 = 0.1;

/// Moments spread along the fitted path through the training window.
#[derive(Serialize, Deserialize)]
pub struct Samples {
    /// For each, the time and the inputs.
    clocks: Vec<Vec<[f64; 1]>>,
    states: Vec<Vec<f64>>,
}

impl Samples {
    pub fn new(problem: &TrainingProblem, pooled: &Pooled) -> Self {
        let trained: Vec<_> = problem.points().filter(|own| own.is_trained).collect();
        let mut clocks = Vec::new();
        let mut states = Vec::new();
        let mut clock = Clock::default();
        for located in trained.iter().step_by(trained.len().div_ceil(MOST_SAMPLES)) {
            let mut live = vec![[0.0]; problem.model.clock_variables().len()];
            clock.enter(located.point.time, &located.mesh.condition.schedule);
            clock.write(located.point.time, &mut live);
            clocks.push(live);
            let first = located.index * problem.states();
            states.push(pooled.states[first..][..problem.states()].to_vec());
        }
        Self { clocks, states }
    }

    /// A function from the model's unknowns to the values of `node` along the path.
    pub fn along(&self, model: &Model, node: Node) -> impl FnMut(&[f64]) -> Vec<f64> + use<'_> {
        let signature = Signature {
            passed: &model.state_variables(),
            fixed: &model.unknown_variables(),
            live: &model.clock_variables(),
        };
        let mut kernel = Kernel::<1>::interpreted(&model.graph, &signature, &[node]);
        move |unknowns| {
            kernel.fix_one(unknowns);
            let values = self.clocks.iter().zip(&self.states).map(|(clock, states)| {
                let mut value = [0.0];
                kernel.live().copy_from_slice(clock);
                kernel.call_one(states, &mut value);
                value[0]
            });
            values.collect()
        }
    }
}

/// One network's inputs and terms along the fitted path.
pub struct Learned<'a> {
    problem: &'a TrainingProblem,
    members: &'a [Trained],
    network: usize,
    inputs: Vec<Axis>,
}

/// An input's values along the path, and their range.
struct Axis {
    values: Vec<f64>,
    low: f64,
    high: f64,
}

impl Axis {
    fn new(values: Vec<f64>) -> Self {
        let mut low = values.iter().copied().fold(f64::INFINITY, f64::min);
        let mut high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        if low >= high {
            low -= 0.5;
            high += 0.5;
        }
        Self { values, low, high }
    }

    /// Even points across the range and a little beyond, but not below zero if no value is.
    fn grid(&self, count: usize) -> Vec<f64> {
        let margin = BEYOND * (self.high - self.low);
        let mut from = self.low - margin;
        if self.low >= 0.0 {
            from = from.max(0.0);
        }
        let to = self.high + margin;
        let point = |place: usize| from + (to - from) * place as f64 / (count - 1) as f64;
        (0..count).map(point).collect()
    }

    /// The square of how far a value is from one sample's, as a share of the range.
    fn squared_distance(&self, value: f64, sample: usize) -> f64 {
        ((value - self.values[sample]) / (self.high - self.low)).powi(2)
    }
}

impl<'a> Learned<'a> {
    pub fn all(
        problem: &'a TrainingProblem,
        members: &'a [Trained],
        samples: &Samples,
    ) -> Vec<Self> {
        let model = &problem.model;
        let axis = |node: Node| Axis::new(samples.along(model, node)(&members[0].unknowns));
        let networks = model.networks.iter().enumerate();
        let learned = networks.map(|(network, own)| Self {
            problem,
            members,
            network,
            inputs: own.inputs.iter().map(|input| axis(input.node)).collect(),
        });
        learned.collect()
    }

    fn terms_of(&self, member: &Trained, point: &[f64]) -> Vec<f64> {
        let earlier = member.networks[..self.network].iter();
        let first: usize = earlier.map(|earlier| earlier.perceptron.weights()).sum();
        let network = &member.networks[self.network];
        let weights = &member.fit.parameters[first..][..network.perceptron.weights()];
        network.terms_at(weights, point)
    }

    /// For each term, its median over the members at each point.
    fn at(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let mut terms = vec![Vec::new(); self.problem.networks[self.network].outputs.len()];
        for point in points {
            let members = self.members.iter();
            let values: Vec<_> = members.map(|member| self.terms_of(member, point)).collect();
            for (term, medians) in terms.iter_mut().enumerate() {
                medians.push(median(values.iter().map(|member| member[term])));
            }
        }
        terms
    }

    pub fn along_path(&self) -> Vec<Vec<f64>> {
        let point = |sample: usize| self.inputs.iter().map(|axis| axis.values[sample]).collect();
        let points: Vec<_> = (0..self.inputs[0].values.len()).map(point).collect();
        self.at(&points)
    }

    /// For each term, a table over its first one or two inputs, with the rest at their medians.
    pub fn grids(&self) -> Vec<(String, Table)> {
        let network = &self.problem.model.networks[self.network];
        let points = self.grid();
        let mut axes = Table::new();
        for (axis, input) in network.inputs.iter().enumerate().take(2) {
            axes = axes.with_numbers(&input.name, points.iter().map(|point| point[axis]));
        }
        let supported = points
            .iter()
            .map(|point| f64::from(self.is_near_data(point)));
        let supported: Vec<_> = supported.collect();
        let terms = network.terms.iter().zip(self.at(&points));
        let tables = terms.map(|(name, values)| {
            let table = axes.clone().with_numbers(name, values);
            let table = table.with_numbers("supported", supported.iter().copied());
            (format!("term_{name}"), table)
        });
        tables.collect()
    }

    fn grid(&self) -> Vec<Vec<f64>> {
        let [first, second, rest @ ..] = &self.inputs[..] else {
            let values = self.inputs[0].grid(CURVE_POINTS);
            return values.into_iter().map(|value| vec![value]).collect();
        };
        let rest = rest.iter().map(|axis| median(axis.values.iter().copied()));
        let rest: Vec<_> = rest.collect();
        let mut points = Vec::new();
        for x in first.grid(SURFACE_POINTS) {
            for y in second.grid(SURFACE_POINTS) {
                points.push([&[x, y], &rest[..]].concat());
            }
        }
        points
    }

    fn is_near_data(&self, point: &[f64]) -> bool {
        let [first, second, ..] = &self.inputs[..] else {
            return (self.inputs[0].low..=self.inputs[0].high).contains(&point[0]);
        };
        (0..first.values.len()).any(|sample| {
            let across = first.squared_distance(point[0], sample);
            across + second.squared_distance(point[1], sample) <= NEAR * NEAR
        })
    }
}
