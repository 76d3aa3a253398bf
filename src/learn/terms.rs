//! The learned terms as functions: along the fitted path, where the data speak, and on a grid, for drawing.

use super::Problem;
use super::ensemble::{Pooled, median};
use super::member::Trained;
use crate::kernel::Kernel;
use crate::model::{Model, Node, Signature};
use crate::solve::Clock;
use crate::table::Table;

const MOST_SAMPLES: usize = 200;
/// A point counts as near the data within this share of each input's range.
const NEAR: f64 = 0.1;

/// Moments spread along the fitted path through the training window.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Samples {
    /// For each, the time and the inputs.
    clocks: Vec<Vec<[f64; 1]>>,
    states: Vec<Vec<f64>>,
}

impl Samples {
    pub fn new(problem: &Problem, pooled: &Pooled) -> Self {
        let moments = problem.timelines.iter().flat_map(|timeline| {
            timeline
                .moments
                .iter()
                .enumerate()
                .map(move |(index, moment)| (timeline, index, moment))
        });
        let trained: Vec<_> = moments
            .zip(pooled.states.chunks(problem.model.states.len()))
            .filter(|((timeline, index, _), _)| *index < timeline.trained)
            .collect();
        let samples = trained
            .iter()
            .step_by(trained.len().div_ceil(MOST_SAMPLES))
            .map(|((timeline, _, moment), states)| {
                let mut clock = Clock::default();
                let mut live = vec![[0.0]; 1 + problem.model.inputs.len()];
                clock.enter(moment.time, &timeline.condition.schedule);
                clock.write(moment.time, &mut live);
                (live, states.to_vec())
            });
        let (clocks, states) = samples.unzip();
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
    problem: &'a Problem,
    members: &'a [Trained],
    network: usize,
    inputs: Vec<Vec<f64>>,
}

impl<'a> Learned<'a> {
    pub fn all(problem: &'a Problem, members: &'a [Trained], samples: &Samples) -> Vec<Self> {
        let model = &problem.model;
        let learned = model.networks.iter().enumerate().map(|(network, own)| {
            let inputs = own
                .inputs
                .iter()
                .map(|input| samples.along(model, input.node)(&members[0].unknowns))
                .collect();
            Self {
                problem,
                members,
                network,
                inputs,
            }
        });
        learned.collect()
    }

    /// For each term, its median over the members at each point.
    fn at(&self, points: impl Iterator<Item = Vec<f64>>) -> Vec<Vec<f64>> {
        let mut terms = vec![Vec::new(); self.problem.networks[self.network].outputs.len()];
        for point in points {
            let values = self.members.iter().map(|Trained { networks, fit, .. }| {
                let first: usize = networks[..self.network]
                    .iter()
                    .map(|earlier| earlier.perceptron.weights())
                    .sum();
                let network = &networks[self.network];
                network.terms_at(
                    &fit.parameters[first..][..network.perceptron.weights()],
                    &point,
                )
            });
            let values: Vec<_> = values.collect();
            terms
                .iter_mut()
                .enumerate()
                .for_each(|(term, all)| all.push(median(values.iter().map(|member| member[term]))));
        }
        terms
    }

    pub fn along_path(&self) -> Vec<Vec<f64>> {
        self.at((0..self.inputs[0].len())
            .map(|sample| self.inputs.iter().map(|input| input[sample]).collect()))
    }

    /// For each term, a table over its first one or two inputs, with the rest at their medians.
    pub fn grids(&self) -> Vec<(String, Table)> {
        let network = &self.problem.model.networks[self.network];
        let drawn = self.inputs.len().min(2);
        let count: usize = if drawn == 1 { 101 } else { 33 };
        let ranges: Vec<_> = self.inputs.iter().map(|values| range(values)).collect();
        let centre: Vec<_> = self
            .inputs
            .iter()
            .map(|values| median(values.iter().copied()))
            .collect();
        let point = |index: usize| {
            let mut point = centre.clone();
            for (axis, place) in [index / count, index % count]
                .into_iter()
                .skip(2 - drawn)
                .enumerate()
            {
                let [low, high] = ranges[axis];
                let from = if low >= 0.0 {
                    (low - 0.2 * (high - low)).max(0.0)
                } else {
                    low - 0.2 * (high - low)
                };
                let to = high + 0.2 * (high - low);
                point[axis] = from + (to - from) * place as f64 / (count - 1) as f64;
            }
            point
        };
        let points: Vec<_> = (0..count.pow(drawn as u32)).map(point).collect();
        let is_near = |point: &Vec<f64>| {
            let distance = |sample: usize| {
                (0..drawn)
                    .map(|axis| {
                        ((point[axis] - self.inputs[axis][sample])
                            / (ranges[axis][1] - ranges[axis][0]))
                            .powi(2)
                    })
                    .sum::<f64>()
            };
            let within = drawn == 1 && (ranges[0][0]..=ranges[0][1]).contains(&point[0]);
            f64::from(
                within
                    || (drawn == 2
                        && (0..self.inputs[0].len()).any(|sample| distance(sample) <= NEAR * NEAR)),
            )
        };
        let axes = (0..drawn).fold(Table::new(), |table, axis| {
            table.with_numbers(
                &network.inputs[axis].name,
                points.iter().map(|point| point[axis]),
            )
        });
        let tables = network
            .terms
            .iter()
            .zip(self.at(points.iter().cloned()))
            .map(|(name, values)| {
                (
                    format!("term_{name}"),
                    axes.clone()
                        .with_numbers(name, values)
                        .with_numbers("supported", points.iter().map(is_near)),
                )
            });
        tables.collect()
    }
}

fn range(values: &[f64]) -> [f64; 2] {
    let [low, high] = values
        .iter()
        .fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], &value| {
            [low.min(value), high.max(value)]
        });
    if low < high {
        [low, high]
    } else {
        [low - 0.5, high + 0.5]
    }
}
