//! A network between the model's units and its own, in which inputs and outputs are about 1 in size.

use super::hyperparameters::{Hyperparameters, PLAIN};
use crate::error::{Error, Place, Result};
use crate::math::elementary;
use crate::model::{Graph, Network, Node, expand};
use crate::nn::{Activation, Perceptron};
use serde::{Deserialize, Serialize};

/// A positive term is softplus(k z)/k, which with this k leaves zero quickly and is then nearly z.
const SOFTPLUS_SHARPNESS: f64 = 3.0;
const SOFTPLUS: &str = "max(z, 0) + log(1 + exp(-k*abs(z)))/k";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScaledNetwork {
    pub perceptron: Perceptron,
    pub inputs: Vec<InputScale>,
    /// The size of each term.
    pub outputs: Vec<f64>,
    /// For each term, the inputs that it is multiplied by.
    pub factors: Vec<Vec<Factor>>,
    pub positive: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct InputScale {
    pub centre: f64,
    pub spread: f64,
}

/// An input over a unit.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Factor {
    pub input: usize,
    pub unit: f64,
}

impl ScaledNetwork {
    pub fn unscaled(network: &Network) -> Result<Self> {
        let activation = match &network.activation {
            Some((name, place)) => activation(name, *place)?,
            None => Activation::default(),
        };
        let unit = InputScale {
            centre: 0.0,
            spread: 1.0,
        };
        Ok(Self {
            perceptron: Perceptron {
                widths: widths(network, PLAIN),
                activation,
            },
            inputs: vec![unit; network.inputs.len()],
            outputs: vec![1.0; network.terms.len()],
            factors: vec![Vec::new(); network.terms.len()],
            positive: network.positive,
        })
    }

    /// What the perceptron is given, as expressions.
    pub fn input_nodes(&self, graph: &mut Graph, network: &Network) -> Vec<Node> {
        let inputs = network.inputs.iter().zip(&self.inputs);
        let nodes = inputs.map(|(input, scale)| {
            let names = [
                ("x", input.node),
                ("centre", graph.constant(scale.centre)),
                ("factor", graph.constant(1.0 / scale.spread)),
            ];
            expand(graph, "(x - centre)*factor", &names)
        });
        nodes.collect()
    }

    /// One of the terms, as an expression of the perceptron's output `raw`.
    pub fn term_node(&self, graph: &mut Graph, network: &Network, term: usize, raw: Node) -> Node {
        let mut node = raw;
        if self.positive {
            let names = [("z", raw), ("k", graph.constant(SOFTPLUS_SHARPNESS))];
            node = expand(graph, SOFTPLUS, &names);
        }
        let size = graph.constant(self.outputs[term]);
        node = graph.multiply(size, node);
        for factor in &self.factors[term] {
            let unit = graph.constant(factor.unit);
            let share = graph.divide(network.inputs[factor.input].node, unit);
            node = graph.multiply(node, share);
        }
        node
    }

    /// The terms at a point, in the model's own units.
    pub fn terms_at(&self, weights: &[f64], inputs: &[f64]) -> Vec<f64> {
        let mut trace = vec![0.0; self.perceptron.trace_length()];
        for ((scaled, input), scale) in trace.iter_mut().zip(inputs).zip(&self.inputs) {
            *scaled = (input - scale.centre) / scale.spread;
        }
        self.perceptron.evaluate(weights, &mut trace);
        let mut terms = trace.split_off(trace.len() - self.outputs.len());
        for ((term, size), factors) in terms.iter_mut().zip(&self.outputs).zip(&self.factors) {
            if self.positive {
                *term = softplus(*term);
            }
            *term *= size;
            for factor in factors {
                *term *= inputs[factor.input] / factor.unit;
            }
        }
        terms
    }
}

fn softplus(z: f64) -> f64 {
    let tail = elementary::exp(-SOFTPLUS_SHARPNESS * z.abs());
    z.max(0.0) + libm::log1p(tail) / SOFTPLUS_SHARPNESS
}

/// The number of units in each layer, from the inputs to the terms.
pub fn widths(network: &Network, hyperparameters: Hyperparameters) -> Vec<usize> {
    let inputs = network.inputs.len();
    let terms = network.terms.len();
    let hidden = match &network.hidden {
        Some(hidden) => hidden.clone(),
        None => hyperparameters.hidden(inputs, terms),
    };
    [vec![inputs], hidden, vec![terms]].concat()
}

fn activation(name: &str, place: Place) -> Result<Activation> {
    if let Some((_, found)) = Activation::NAMED.iter().find(|(known, _)| *known == name) {
        return Ok(*found);
    }
    let names: Vec<_> = Activation::NAMED.iter().map(|(name, _)| *name).collect();
    Err(Error::new(format!("`{name}` is not an activation."))
        .at(place)
        .hint(format!("Choose from {}.", names.join(", ")))
        .suggest(name, names))
}
