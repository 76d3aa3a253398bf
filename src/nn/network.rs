//! A perceptron with a direct path from inputs to outputs, which carries linear relations exactly.
//!
//! Every unit has a degree, and sees only units of no higher degree (Germain, Gregor, Murray and Larochelle, 2015).
//! With all degrees equal it is an ordinary network.

use super::Activation;
use super::dense::{Dense, padded};
use super::lanes::{Lanes, ZEROS};
use crate::math::Rng;
use crate::stored::{ArrayReader, ArrayWriter, schema};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Hidden units start with biases up to this size, so that they do not all bend at the origin.
const INITIAL_BIAS: f32 = 0.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    inputs: usize,
    /// The hidden layers, the output layer, then the direct path; each with the offset of its weights.
    layers: Vec<(Dense, usize)>,
    activation: Activation,
}

/// One block's way through a network, kept for the way back.
pub struct Trace {
    /// The input, each hidden layer, and the output.
    values: Vec<Vec<Lanes>>,
    /// The slope of the loss with respect to each of `values`.
    slopes: Vec<Vec<Lanes>>,
    /// The slope of each hidden unit's activation.
    gains: Vec<Vec<Lanes>>,
}

impl Network {
    pub fn new(inputs: usize, hidden: &[usize], outputs: usize, activation: Activation) -> Self {
        let widths = [&[inputs], hidden, &[outputs]].concat();
        Self::masked(
            &widths
                .iter()
                .map(|&width| vec![0; width])
                .collect::<Vec<_>>(),
            activation,
        )
    }

    /// `degrees` has an ascending list for the input, each hidden layer and the output.
    pub fn masked(degrees: &[Vec<usize>], activation: Activation) -> Self {
        let links = degrees
            .iter()
            .zip(&degrees[1..])
            .chain([(&degrees[0], &degrees[degrees.len() - 1])]);
        let mut size = 0;
        let layers = links.map(|(from, to)| {
            let reach = to
                .iter()
                .map(|degree| from.partition_point(|seen| seen <= degree));
            let layer = Dense::new(from.len(), reach.collect());
            let offset = size;
            size += layer.size();
            (layer, offset)
        });
        Self {
            inputs: degrees[0].len(),
            layers: layers.collect(),
            activation,
        }
    }

    /// The length of its vector of weights, padding included.
    pub fn size(&self) -> usize {
        self.layers.iter().map(|(layer, _)| layer.size()).sum()
    }

    /// For each layer and then the direct path, for each unit: where its weights are, and its bias.
    pub fn layout(&self) -> Vec<Vec<(Range<usize>, usize)>> {
        let shifted = |(layer, offset): &(Dense, usize)| {
            layer
                .layout()
                .map(|(row, bias)| (row.start + offset..row.end + offset, bias + offset))
                .collect()
        };
        self.layers.iter().map(shifted).collect()
    }

    /// Random hidden layers that keep the variance of their input, under an output of zero.
    pub fn initial_weights(&self, rng: &mut Rng) -> Vec<f32> {
        let mut weights = vec![0.0; self.size()];
        for (row, bias) in self
            .layout()
            .into_iter()
            .take(self.layers.len() - 2)
            .flatten()
        {
            // A uniform number within ±limit has a variance of limit²/3.
            let limit = (3.0 / row.len() as f32).sqrt();
            weights[row].fill_with(|| rng.random_range(-limit..limit));
            weights[bias] = rng.random_range(-INITIAL_BIAS..INITIAL_BIAS);
        }
        weights
    }

    pub fn trace(&self) -> Trace {
        let stacked = self.layers[..self.layers.len() - 1]
            .iter()
            .map(|(layer, _)| layer.outputs());
        let values: Vec<_> = [self.inputs]
            .into_iter()
            .chain(stacked)
            .map(|width| vec![ZEROS; padded(width)])
            .collect();
        Trace {
            slopes: values.clone(),
            gains: values[1..values.len() - 1].to_vec(),
            values,
        }
    }

    /// From [`Trace::input`] to [`Trace::output`].
    pub fn forward(&self, weights: &[f32], trace: &mut Trace) {
        let last = self.layers.len() - 1;
        for (depth, (layer, offset)) in self.layers.iter().enumerate() {
            let [input, output] = trace
                .values
                .get_disjoint_mut(self.ends(depth))
                .expect("a layer has two ends");
            if depth < last {
                output.fill(ZEROS);
            }
            layer.forward(&weights[*offset..], input, output);
            if let Some(gains) = trace.gains.get_mut(depth) {
                self.activation.apply(
                    output[..layer.outputs()].as_flattened_mut(),
                    gains.as_flattened_mut(),
                );
            }
        }
    }

    /// From the output's slopes, adds to `gradient` and sets [`Trace::input_slopes`] for the inputs from `first` on.
    pub fn backward(&self, weights: &[f32], trace: &mut Trace, gradient: &mut [f32], first: usize) {
        self.pass_back(weights, trace, Some(gradient), first);
    }

    /// Like [`Self::backward`], where the weights' gradient is not wanted.
    pub fn pull_back(&self, weights: &[f32], trace: &mut Trace, first: usize) {
        self.pass_back(weights, trace, None, first);
    }

    fn pass_back(
        &self,
        weights: &[f32],
        trace: &mut Trace,
        mut gradient: Option<&mut [f32]>,
        first: usize,
    ) {
        trace.slopes[..self.layers.len() - 1]
            .iter_mut()
            .for_each(|slopes| slopes.fill(ZEROS));
        for (depth, (layer, offset)) in self.layers.iter().enumerate().rev() {
            let ends @ [from, _] = self.ends(depth);
            let [earlier, later] = trace
                .slopes
                .get_disjoint_mut(ends)
                .expect("a layer has two ends");
            if let Some(gains) = trace.gains.get(depth) {
                later
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(gains.as_flattened())
                    .for_each(|(slope, &gain)| *slope *= gain);
            }
            if let Some(gradient) = &mut gradient {
                layer.add_gradient(&trace.values[from], later, &mut gradient[*offset..]);
            }
            layer.pull_back(
                &weights[*offset..],
                later,
                earlier,
                if from == 0 { first } else { 0 },
            );
        }
    }

    /// Which of a trace's values a layer joins.
    fn ends(&self, depth: usize) -> [usize; 2] {
        if depth + 1 < self.layers.len() {
            [depth, depth + 1]
        } else {
            [0, depth]
        }
    }

    /// Whether a network from a file has these ends.
    pub fn fits(&self, inputs: usize, outputs: usize) -> bool {
        let (direct, _) = &self.layers[self.layers.len() - 1];
        (direct.inputs(), direct.outputs()) == (inputs, outputs)
    }

    /// The network with these weights.
    pub fn store(&self, weights: &[f32], arrays: &mut ArrayWriter) -> schema::Mlp {
        let store = |(layer, offset): &(Dense, usize)| layer.store(&weights[*offset..], arrays);
        let mut layers: Vec<_> = self.layers.iter().map(store).collect();
        schema::Mlp {
            activation: self.activation.name().into(),
            skip: layers.pop().expect("there is a direct path"),
            layers,
        }
    }

    /// A network and its weights. None unless its layers join up.
    pub fn restore(stored: schema::Mlp, arrays: &mut ArrayReader) -> Option<(Self, Vec<f32>)> {
        let mut layers = Vec::new();
        let mut weights = Vec::new();
        for layer in stored.layers.into_iter().chain([stored.skip]) {
            let (layer, own) = Dense::restore(layer, arrays)?;
            layers.push((layer, weights.len()));
            weights.extend(own);
        }
        let ((direct, _), stacked) = layers.split_last()?;
        let inputs = direct.inputs();
        let mut width = inputs;
        for (layer, _) in stacked {
            if layer.inputs() != width {
                return None;
            }
            width = layer.outputs();
        }
        if stacked.is_empty() || width != direct.outputs() {
            return None;
        }
        let network = Self {
            inputs,
            layers,
            activation: Activation::named(&stored.activation)?,
        };
        Some((network, weights))
    }
}

impl Trace {
    pub fn input(&mut self) -> &mut [Lanes] {
        &mut self.values[0]
    }

    pub fn output(&self) -> &[Lanes] {
        &self.values[self.values.len() - 1]
    }

    /// The input, the output, and the output's slopes, which the loss sets.
    pub fn ends(&mut self) -> (&[Lanes], &[Lanes], &mut [Lanes]) {
        let last = self.values.len() - 1;
        (&self.values[0], &self.values[last], &mut self.slopes[last])
    }

    pub fn input_slopes(&self) -> &[Lanes] {
        &self.slopes[0]
    }
}
