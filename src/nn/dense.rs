//! A dense layer and its three matrix products.
//!
//! A mask is a staircase: each output sees a leading run of the inputs, no shorter than the output before it saw. Every
//! autoregressive mask has that shape once units are sorted, and the products skip what it hides. Hidden weights are
//! zero and get no gradient. Each product keeps a tile of eight sums in registers, which with its operands fills the
//! sixteen that 128-bit SIMD has.

use super::lanes::{Lanes, VECTORS};
use crate::stored::{ArrayReader, ArrayWriter, schema};
use serde::{Deserialize, Serialize};
use wide::f32x4;

/// Blocks hold features in fours, so that tiles never overhang.
pub fn padded(features: usize) -> usize {
    features.next_multiple_of(4)
}

/// Its weights are a padded matrix, one row an output, followed by the biases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dense {
    inputs: usize,
    /// How many leading inputs each output sees.
    reach: Vec<usize>,
}

type Tile = [[f32x4; 4]; 2];

impl Dense {
    pub fn new(inputs: usize, reach: Vec<usize>) -> Self {
        assert!(
            reach.is_sorted() && reach.last() <= Some(&inputs),
            "a mask is a staircase"
        );
        Self { inputs, reach }
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn outputs(&self) -> usize {
        self.reach.len()
    }

    fn stride(&self) -> usize {
        padded(self.inputs.max(1))
    }

    fn biases_at(&self) -> usize {
        padded(self.outputs()) * self.stride()
    }

    pub fn size(&self) -> usize {
        self.biases_at() + padded(self.outputs())
    }

    /// For each output, where its visible weights are and where its bias is.
    pub fn layout(&self) -> impl Iterator<Item = (std::ops::Range<usize>, usize)> {
        let starts = (0..).step_by(self.stride());
        starts
            .zip(&self.reach)
            .map(|(start, reach)| start..start + reach)
            .zip(self.biases_at()..)
    }

    /// The layer with these weights, without their padding.
    pub fn store(&self, weights: &[f32], arrays: &mut ArrayWriter) -> schema::Layer {
        let rows = weights.chunks(self.stride()).take(self.outputs());
        schema::Layer {
            inputs: self.inputs,
            reach: arrays.put_indices(&self.reach),
            weights: arrays.put_rows(rows.map(|row| &row[..self.inputs])),
            biases: arrays.put(&weights[self.biases_at()..][..self.outputs()]),
        }
    }

    /// A layer and its weights. None unless its mask is a staircase and its arrays have the sizes that follow.
    pub fn restore(stored: schema::Layer, arrays: &mut ArrayReader) -> Option<(Self, Vec<f32>)> {
        let inputs = stored.inputs;
        let reach = arrays.take_indices(stored.reach)?;
        let matrix = arrays.take(stored.weights)?;
        let biases = arrays.take(stored.biases)?;
        let is_staircase = reach.is_sorted() && *reach.last()? <= inputs;
        let is_whole =
            reach.len().checked_mul(inputs)? == matrix.len() && reach.len() == biases.len();
        if !(is_staircase && is_whole) {
            return None;
        }
        let layer = Self { inputs, reach };
        let mut weights = vec![0.0; layer.size()];
        for (unit, (visible, bias)) in layer.layout().enumerate() {
            let row = &matrix[unit * inputs..][..visible.len()];
            weights[visible].copy_from_slice(row);
            weights[bias] = biases[unit];
        }
        Some((layer, weights))
    }

    /// Adds weights · input + bias to the output.
    pub fn forward(&self, weights: &[f32], input: &[Lanes], output: &mut [Lanes]) {
        let (matrix, biases) = weights[..self.size()].split_at(self.biases_at());
        let rows = matrix
            .chunks_exact(2 * self.stride())
            .zip(biases.as_chunks::<2>().0);
        for ((pair, reach), (rows, biases)) in output
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(self.reach.chunks(2))
            .zip(rows)
        {
            let (upper, lower) = rows.split_at(self.stride());
            let seen = &input[..reach[reach.len() - 1]];
            add_products(
                pair,
                *biases,
                seen.iter()
                    .zip(upper.iter().zip(lower).map(|(&a, &b)| [a, b])),
            );
        }
    }

    /// Adds weightsᵀ · `output_slopes` to the slopes of the inputs from `first` on.
    pub fn pull_back(
        &self,
        weights: &[f32],
        output_slopes: &[Lanes],
        input_slopes: &mut [Lanes],
        first: usize,
    ) {
        let (matrix, _) = weights[..self.biases_at()].as_chunks::<2>();
        let width = self.stride() / 2;
        let pairs = input_slopes
            .as_chunks_mut()
            .0
            .iter_mut()
            .take(self.inputs.div_ceil(2));
        for (column, pair) in pairs.enumerate().skip(first / 2) {
            let blind = self.reach.partition_point(|&reach| reach <= 2 * column);
            let rows = matrix[blind * width..].chunks_exact(width);
            add_products(
                pair,
                [0.0; 2],
                output_slopes[blind..self.outputs()]
                    .iter()
                    .zip(rows.map(|row| row[column])),
            );
        }
    }

    /// Adds `output_slopes` · inputᵀ, summed over the block's rows, to the gradient.
    pub fn add_gradient(&self, input: &[Lanes], output_slopes: &[Lanes], gradient: &mut [f32]) {
        let (matrix, biases) = gradient[..self.size()].split_at_mut(self.biases_at());
        for (bias, slopes) in biases.iter_mut().zip(&output_slopes[..self.outputs()]) {
            let [a, b, c, d] = slopes
                .iter()
                .fold(f32x4::ZERO, |sum, &slope| sum + slope)
                .to_array();
            *bias += (a + b) + (c + d);
        }
        let pairs = output_slopes
            .as_chunks::<2>()
            .0
            .iter()
            .zip(self.reach.chunks(2));
        for ((slopes, reach), rows) in pairs.zip(matrix.chunks_exact_mut(2 * self.stride())) {
            let (upper, lower) = rows.split_at_mut(self.stride());
            let limits =
                [0, 1].map(|row| f32x4::splat(reach.get(row).map_or(0.0, |&reach| reach as f32)));
            let mut columns = f32x4::from_array([0.0, 1.0, 2.0, 3.0]);
            let fours = input[..padded(reach[reach.len() - 1])].as_chunks::<4>().0;
            for (four, (upper, lower)) in fours.iter().zip(
                upper
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(lower.as_chunks_mut().0),
            ) {
                let mut tile: Tile = [[f32x4::ZERO; 4]; 2];
                for vector in 0..VECTORS {
                    for column in 0..4 {
                        tile[0][column] += slopes[0][vector] * four[column][vector];
                        tile[1][column] += slopes[1][vector] * four[column][vector];
                    }
                }
                *upper = (f32x4::from_array(*upper)
                    + (lane_sums(tile[0]) & columns.simd_lt(limits[0])))
                .to_array();
                *lower = (f32x4::from_array(*lower)
                    + (lane_sums(tile[1]) & columns.simd_lt(limits[1])))
                .to_array();
                columns += f32x4::splat(4.0);
            }
        }
    }
}

/// Adds to two features their constants and a sum of other features, each with its two factors.
#[inline(always)]
fn add_products<'a>(
    pair: &mut [Lanes; 2],
    constants: [f32; 2],
    terms: impl Iterator<Item = (&'a Lanes, [f32; 2])> + Clone,
) {
    for start in (0..VECTORS).step_by(4) {
        let mut tile: Tile = [[f32x4::ZERO; 4]; 2];
        for at in 0..4 {
            (tile[0][at], tile[1][at]) = (
                pair[0][start + at] + constants[0],
                pair[1][start + at] + constants[1],
            );
        }
        for (lanes, factors) in terms.clone() {
            let factors = factors.map(f32x4::splat);
            for at in 0..4 {
                tile[0][at] += factors[0] * lanes[start + at];
                tile[1][at] += factors[1] * lanes[start + at];
            }
        }
        pair[0][start..start + 4].copy_from_slice(&tile[0]);
        pair[1][start..start + 4].copy_from_slice(&tile[1]);
    }
}

/// The sum across each of four vectors.
#[inline(always)]
fn lane_sums([a, b, c, d]: [f32x4; 4]) -> f32x4 {
    let fold = |left: f32x4, right: f32x4| left.interleave_low(right) + left.interleave_high(right);
    fold(fold(a, c), fold(b, d))
}
