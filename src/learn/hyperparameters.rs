//! Priors over what a term looks like.
//!
//! Small input weights with large output weights make a network nearly a low polynomial, which extrapolates a product
//! very well and a saturating curve very badly. No one prior suits both, so the first members of an ensemble each try
//! one, and the evidence chooses. The numbers were tuned on products, saturating terms and waves.

use crate::model::{Model, Variable};
use crate::nn::Perceptron;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hyperparameters {
    /// The hidden layers of a network of two inputs and one output whose user gives none.
    depth: usize,
    width: usize,
    /// The sd of a unit's sum that is due to its weights, and the sd of its bias, in each kind of layer.
    first: [f64; 2],
    middle: [f64; 2],
    last: [f64; 2],
    /// Whether weights are held to where they began, and not pulled towards zero.
    pub is_anchored: bool,
}

/// The cost of an iteration grows as the square of the weights, so layers stop at four times their plain width.
const MOST_WIDENINGS: usize = 9;

pub const PLAIN: Hyperparameters = Hyperparameters {
    depth: 1,
    width: 12,
    first: [0.7, 1.0],
    middle: [1.4, 0.5],
    last: [5.0, 3.0],
    is_anchored: false,
};
const GENTLE: Hyperparameters = Hyperparameters {
    first: [0.25, 1.0],
    middle: [0.7, 0.5],
    last: [100.0, 3.0],
    ..PLAIN
};
const DEEP: Hyperparameters = Hyperparameters {
    depth: 2,
    width: 8,
    ..PLAIN
};
const SHARP: Hyperparameters = Hyperparameters {
    first: [1.3, 1.5],
    last: [4.0, 3.0],
    ..PLAIN
};
const WAVY: Hyperparameters = Hyperparameters {
    width: 24,
    first: [3.0, 3.6],
    last: [10.0, 3.0],
    is_anchored: true,
    ..PLAIN
};
const WAVIER: Hyperparameters = Hyperparameters {
    width: 48,
    first: [7.0, 8.4],
    last: [20.0, 3.0],
    ..WAVY
};

impl Hyperparameters {
    /// Those worth trying. A term of time may rise and fall many times, as with the seasons.
    pub fn suited_to(model: &Model) -> Vec<Self> {
        let inputs: Vec<_> = model
            .networks
            .iter()
            .flat_map(|network| &network.inputs)
            .map(|input| input.node)
            .collect();
        if model.depends(&inputs, |variable| *variable == Variable::Time) {
            vec![PLAIN, GENTLE, SHARP, WAVY, WAVIER]
        } else {
            vec![PLAIN, GENTLE, DEEP, SHARP]
        }
    }

    /// Each input or output after the first three widens the layers by a third, up to `MOST_WIDENINGS` times.
    pub fn hidden(&self, inputs: usize, outputs: usize) -> Vec<usize> {
        let widenings = (inputs.max(2) + outputs - 3).min(MOST_WIDENINGS);
        vec![self.width + self.width * widenings / 3; self.depth]
    }

    /// The sd of each weight's prior.
    pub fn spreads(&self, perceptron: &Perceptron) -> impl Iterator<Item = f64> {
        let last = perceptron.layers().len() - 1;
        perceptron
            .layers()
            .enumerate()
            .flat_map(move |(layer, (inputs, units))| {
                let [gain, bias] = match layer {
                    _ if layer == last => self.last,
                    0 => self.first,
                    _ => self.middle,
                };
                std::iter::repeat_n(gain / (inputs as f64).sqrt(), inputs * units)
                    .chain(std::iter::repeat_n(bias, units))
            })
    }
}
