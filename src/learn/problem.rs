//! A model and its data, ready for fitting.
//!
//! A fit's parameters are each network's weights, and then every unknown in coordinates where its prior is about
//! standard normal.

use super::coordinate::Coordinate;
use super::hyperparameters::Hyperparameters;
use super::mesh::{Mesh, MeshPoint};
use super::network::{ScaledNetwork, widths};
use super::observable::Observable;
use super::solver::Solver;
use crate::math::Rng;
use crate::model::{Graph, Model, Node, Variable};
use crate::nn::Activation;
use crate::table::Censoring;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

/// A network with more weights than this is wide.
const WIDE: usize = 3000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrainingProblem {
    /// With an unknown for each start that was left out.
    pub model: Model,
    pub solver: Solver,
    /// One for each condition.
    pub meshes: Vec<Mesh>,
    pub outputs: Vec<Observable>,
    /// The states whose earlier values a `change` needs. Each slot of a mesh holds one value of each.
    pub remembered: Vec<usize>,
    /// How much each state typically varies.
    pub scales: Vec<f64>,
    pub coordinates: Vec<Coordinate>,
    pub networks: Vec<ScaledNetwork>,
    pub hyperparameters: Hyperparameters,
    /// Whether a forecast needs whole draws, as reports and backtests do.
    pub has_draws: bool,
}

/// A value that is trained on.
#[derive(Clone, Copy)]
pub struct Cell {
    pub replicate: usize,
    pub row: usize,
    pub output: usize,
    /// Its limit, if it is censored.
    pub value: f64,
    pub censoring: Option<Censoring>,
}

/// A point of one of the meshes.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    /// Its place among the points of all the meshes, which is its place in a forecast.
    pub index: usize,
    pub replicate: usize,
    pub mesh: &'a Mesh,
    pub point: &'a MeshPoint,
    pub is_trained: bool,
}

impl TrainingProblem {
    pub fn with_hyperparameters(&self, hyperparameters: Hyperparameters) -> Self {
        let mut problem = Self {
            hyperparameters,
            ..self.clone()
        };
        for (scaled, network) in problem.networks.iter_mut().zip(&self.model.networks) {
            scaled.perceptron.widths = widths(network, hyperparameters);
        }
        problem
    }

    pub fn states(&self) -> usize {
        self.model.states.len()
    }

    /// How many numbers a run carries: the states, and then the slots of remembered ones.
    pub fn augmented_states(&self) -> usize {
        let slots = self.meshes.iter().map(|mesh| mesh.slots).max();
        self.states() + slots.unwrap_or(0) * self.remembered.len()
    }

    /// Each remembered state, and its place among the augmented states when it is kept in a slot.
    pub fn kept_in(&self, slot: Option<usize>) -> impl Iterator<Item = (usize, usize)> {
        slot.into_iter().flat_map(|slot| {
            let first = self.states() + slot * self.remembered.len();
            self.remembered.iter().copied().zip(first..)
        })
    }

    pub fn weights(&self) -> usize {
        let networks = self.networks.iter();
        networks.map(|network| network.perceptron.weights()).sum()
    }

    pub fn parameters(&self) -> usize {
        self.weights() + self.model.unknowns.len()
    }

    /// How many rows the series has.
    pub fn rows(&self) -> usize {
        self.outputs[0].values.len()
    }

    /// The values that are trained on, in the order in which a run meets them.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        let meshes = self.meshes.iter().enumerate();
        let rows = meshes
            .flat_map(|(replicate, mesh)| mesh.training_rows().map(move |row| (replicate, row)));
        rows.flat_map(move |(replicate, row)| {
            self.values_in(row).map(move |(output, value)| Cell {
                replicate,
                row,
                output,
                value,
                censoring: self.outputs[output].censoring(row),
            })
        })
    }

    /// Each output that has a value in a row, with that value.
    pub fn values_in(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let values = self.outputs.iter().map(move |output| output.values[row]);
        values.enumerate().filter(|(_, value)| !value.is_nan())
    }

    /// The points of each mesh in turn.
    pub fn points(&self) -> impl Iterator<Item = Located<'_>> {
        let meshes = self.meshes.iter().enumerate();
        let places = meshes.flat_map(|(replicate, mesh)| {
            (0..mesh.points.len()).map(move |own| (replicate, mesh, own))
        });
        places
            .enumerate()
            .map(|(index, (replicate, mesh, own))| Located {
                index,
                replicate,
                mesh,
                point: &mesh.points[own],
                is_trained: own < mesh.trained,
            })
    }

    /// The output that observes a state directly, if one does.
    pub fn output_of(&self, state: usize) -> Option<usize> {
        let value = self.model.states[state].value;
        let mut outputs = self.outputs.iter();
        outputs.position(|output| output.centre == value)
    }

    /// The sd of each output's values.
    pub fn output_scales(&self) -> Vec<f64> {
        self.outputs.iter().map(|output| output.scale).collect()
    }

    pub fn has_logs(&self) -> bool {
        self.coordinates.iter().any(|own| own.is_logarithm())
    }

    /// How much the number that the solver follows for a state typically varies.
    pub fn solver_scale(&self, state: usize) -> f64 {
        if self.coordinates[state].is_logarithm() {
            1.0
        } else {
            self.scales[state]
        }
    }

    /// Expressions of the model's states, as expressions of the numbers that the solver follows.
    pub fn in_solver_coordinates(&self, graph: &mut Graph, roots: &[Node]) -> Vec<Node> {
        graph.substitute(roots, |graph, variable| {
            let (Variable::State(state) | Variable::Previous { state, .. }) = variable else {
                return None;
            };
            let solved = graph.variable(variable);
            Some(self.coordinates[state].state_node(graph, solved))
        })
    }

    /// The sd of each parameter's prior.
    pub fn spreads(&self) -> Vec<f64> {
        let mut spreads = Vec::new();
        for network in &self.networks {
            spreads.extend(self.hyperparameters.spreads(&network.perceptron));
        }
        spreads.resize(self.parameters(), 1.0);
        spreads
    }

    /// The centre of each parameter's prior. Pulling weights towards zero prunes a small network, but leaves a wide
    /// one, or one whose activation is level at zero, stuck at a constant. Those are held to where they began.
    pub fn anchors(&self, first: &[f64]) -> Vec<f64> {
        let mut anchors = Vec::new();
        for ScaledNetwork { perceptron, .. } in &self.networks {
            let own = anchors.len()..anchors.len() + perceptron.weights();
            let is_anchored = self.hyperparameters.is_anchored
                || perceptron.weights() > WIDE
                || perceptron.activation == Activation::Rbf;
            if is_anchored {
                anchors.extend(&first[own]);
            } else {
                anchors.resize(own.end, 0.0);
            }
        }
        anchors.resize(self.parameters(), 0.0);
        anchors
    }

    /// Hidden layers drawn from their prior, output layers a `share` of that, and unknowns at their prior medians.
    pub fn first_parameters(&self, share: f64, rng: &mut Rng) -> Vec<f64> {
        let mut parameters = self.spreads();
        for parameter in &mut parameters {
            *parameter *= rng.sample::<f64, _>(StandardNormal);
        }
        let mut end = 0;
        for ScaledNetwork { perceptron, .. } in &self.networks {
            end += perceptron.weights();
            let last_layer = perceptron.layers().next_back();
            let (inputs, units) = last_layer.expect("a network has a layer");
            for weight in &mut parameters[end - (inputs + 1) * units..end] {
                *weight *= share;
            }
        }
        parameters[end..].fill(0.0);
        parameters
    }
}
