//! A network in f64 that takes one point at a time, as a solver asks for them.
//!
//! The caller owns the weights and the trace, so nothing here allocates. A layer's weights are its rows, one for each
//! unit, and then its biases. A trace is the input, each hidden layer's slopes and values, and the output.

use super::Activation;
use serde::{Deserialize, Serialize};
use wide::f64x2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Perceptron {
    /// From the input to the output.
    pub widths: Vec<usize>,
    pub activation: Activation,
}

impl Perceptron {
    /// Each layer's number of inputs and of units.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> + ExactSizeIterator {
        self.widths.windows(2).map(|pair| (pair[0], pair[1]))
    }

    pub fn weights(&self) -> usize {
        self.layers()
            .map(|(inputs, units)| (inputs + 1) * units)
            .sum()
    }

    pub fn trace_length(&self) -> usize {
        self.widths.iter().sum::<usize>()
            + self.widths[1..self.widths.len() - 1].iter().sum::<usize>()
    }

    /// Completes a trace that begins with the input. It then ends with the output.
    #[inline]
    pub fn evaluate(&self, mut weights: &[f64], trace: &mut [f64]) {
        let (mut input, mut rest) = trace.split_at_mut(self.widths[0]);
        for (inputs, units) in self.layers() {
            let (rows, biases);
            (rows, weights) = weights.split_at(inputs * units);
            (biases, weights) = weights.split_at(units);
            let (slopes, values);
            (slopes, rest) = rest.split_at_mut(if weights.is_empty() { 0 } else { units });
            (values, rest) = rest.split_at_mut(units);
            by_width!(inputs, multiply(rows, biases, input, values));
            activate(self.activation, values, slopes);
            input = values;
        }
    }

    /// Given the gradient with respect to the output at the end of `cotangents`, which is laid out like a trace, adds
    /// the weights' to `gradient` and leaves the input's at its beginning.
    #[inline]
    pub fn pull_back(
        &self,
        mut weights: &[f64],
        mut trace: &[f64],
        mut cotangents: &mut [f64],
        mut gradient: &mut [f64],
    ) {
        for (layer, (inputs, units)) in self.layers().enumerate().rev() {
            let is_hidden = layer + 2 < self.widths.len();
            let begins = trace.len() - if is_hidden { 2 * units } else { units };
            let (own_weights, own_gradient, own_trace, own_cotangents);
            (weights, own_weights) = weights.split_at(weights.len() - (inputs + 1) * units);
            (gradient, own_gradient) = gradient.split_at_mut(weights.len());
            (trace, own_trace) = trace.split_at(begins);
            (cotangents, own_cotangents) = cotangents.split_at_mut(begins);
            let pulled = &own_cotangents[own_trace.len() - units..][..units];
            let slopes = &own_trace[..own_trace.len() - units];
            let input = &trace[begins - inputs..];
            let onward = &mut cotangents[begins - inputs..];
            by_width!(
                inputs,
                spread(own_weights, pulled, slopes, input, onward, own_gradient)
            );
        }
    }
}

/// Calls a layer's loop with its width known at compile time if that is small, so that the loop is unrolled.
macro_rules! by_width {
    ($width:expr, $function:ident $arguments:tt) => {
        by_width!($width, $function $arguments: 1 2 3 4 5 8 10 12 16)
    };
    ($width:expr, $function:ident $arguments:tt: $($known:literal)*) => {
        match $width {
            $($known => $function::<$known> $arguments,)*
            _ => $function::<0> $arguments,
        }
    };
}
use by_width;

#[inline(always)]
fn pair(values: &[f64; 2]) -> f64x2 {
    f64x2::from(*values)
}

/// `out = biases + rows * input`. `WIDTH` is the input's length, or 0 if that is not known.
fn multiply<const WIDTH: usize>(rows: &[f64], biases: &[f64], input: &[f64], out: &mut [f64]) {
    let input = if WIDTH == 0 { input } else { &input[..WIDTH] };
    let width = input.len();
    let (pairs, odd) = input.as_chunks::<2>();
    // Two units at a time are written as one vector. Reading one just after it was written in halves would stall.
    let (out_pairs, last_out) = out.as_chunks_mut::<2>();
    let (bias_pairs, last_bias) = biases.as_chunks::<2>();
    for ((out, rows), biases) in out_pairs
        .iter_mut()
        .zip(rows.chunks_exact(2 * width))
        .zip(bias_pairs)
    {
        let (first, second) = rows.split_at(width);
        let [even, uneven] = even_and_odd_products(pairs, first);
        let [next_even, next_uneven] = even_and_odd_products(pairs, second);
        let mut sums = pair(biases) + (pair(&[even, next_even]) + pair(&[uneven, next_uneven]));
        if let [x] = *odd {
            sums += f64x2::splat(x) * pair(&[first[width - 1], second[width - 1]]);
        }
        *out = sums.to_array();
    }
    if let ([out], [bias]) = (last_out, last_bias) {
        let row = &rows[rows.len() - width..][..width];
        let [even, uneven] = even_and_odd_products(pairs, row);
        *out = odd
            .iter()
            .fold(bias + (even + uneven), |sum, x| sum + x * row[width - 1]);
    }
}

/// The sum of the products at even places, and that of those at odd places.
#[inline(always)]
fn even_and_odd_products(pairs: &[[f64; 2]], row: &[f64]) -> [f64; 2] {
    let (quads, more) = pairs.as_chunks::<4>();
    let (row_quads, row_more) = row.as_chunks::<2>().0.as_chunks::<4>();
    let mut quads = quads.iter().zip(row_quads);
    let mut more = more.iter().zip(row_more).map(|(x, w)| pair(x) * pair(w));
    let total = match quads.next() {
        Some((x, w)) => {
            // Several sums, so that each addition need not wait for the last.
            let mut sums: [f64x2; 4] = std::array::from_fn(|at| pair(&x[at]) * pair(&w[at]));
            for (x, w) in quads {
                sums = std::array::from_fn(|at| sums[at] + pair(&x[at]) * pair(&w[at]));
            }
            (sums[0] + sums[1]) + (sums[2] + sums[3])
        }
        None => more.next().unwrap_or(f64x2::ZERO),
    };
    more.fold(total, |sum, product| sum + product).to_array()
}

/// With `amounts = pulled * slopes`, or `pulled` alone if there are no slopes: `onward = rowsᵀ * amounts`, the rows'
/// gradients gain `amounts * inputᵀ`, and the biases' gain `amounts`.
fn spread<const WIDTH: usize>(
    rows: &[f64],
    pulled: &[f64],
    slopes: &[f64],
    input: &[f64],
    onward: &mut [f64],
    gradients: &mut [f64],
) {
    let width = if WIDTH == 0 { input.len() } else { WIDTH };
    // Of a known width, the sums can stay in registers.
    let mut held = [0.0; WIDTH];
    let sums = if WIDTH == 0 {
        onward.fill(0.0);
        &mut onward[..width]
    } else {
        &mut held[..]
    };
    let (inputs, odd_input) = input[..width].as_chunks::<2>();
    let (sums, odd_sum) = sums.as_chunks_mut::<2>();
    let (row_gradients, bias_gradients) = gradients.split_at_mut(width * pulled.len());
    for (unit, (&pulled, bias_gradient)) in pulled.iter().zip(bias_gradients).enumerate() {
        let amount = slopes.get(unit).map_or(pulled, |slope| pulled * slope);
        // About half of a layer of ReLUs are off, and stay so from one step to the next.
        if amount == 0.0 {
            continue;
        }
        *bias_gradient += amount;
        let row = &rows[unit * width..][..width];
        let gradients = &mut row_gradients[unit * width..][..width];
        let both = f64x2::splat(amount);
        let pairs = gradients.as_chunks_mut::<2>().0.iter_mut().zip(inputs);
        for ((gradient, x), (sum, w)) in pairs.zip(sums.iter_mut().zip(row.as_chunks::<2>().0)) {
            *gradient = (pair(gradient) + both * pair(x)).to_array();
            *sum = (pair(sum) + both * pair(w)).to_array();
        }
        if let ([x], [sum]) = (odd_input, &mut *odd_sum) {
            gradients[width - 1] += amount * x;
            *sum += amount * row[width - 1];
        }
    }
    onward[..WIDTH].copy_from_slice(&held);
}

fn activate(activation: Activation, values: &mut [f64], slopes: &mut [f64]) {
    /// Takes the units `N` at a time, and returns those left over.
    #[inline(always)]
    fn groups<const N: usize>(
        activation: Activation,
        [values, slopes]: [&mut [f64]; 2],
    ) -> [&mut [f64]; 2] {
        let (values, more_values) = values.as_chunks_mut::<N>();
        let (slopes, more_slopes) = slopes.as_chunks_mut::<N>();
        for (values, slopes) in values.iter_mut().zip(slopes) {
            for unit in 0..N {
                (values[unit], slopes[unit]) = activation.at(values[unit]);
            }
        }
        [more_values, more_slopes]
    }
    // Naming each activation gives it loops of its own, which the compiler vectorises. A group shares its constants.
    macro_rules! each {
        ($($name:ident)*) => {
            match activation {
                $(Activation::$name => {
                    let rest = groups::<8>(Activation::$name, [values, slopes]);
                    let rest = groups::<4>(Activation::$name, rest);
                    groups::<1>(Activation::$name, groups::<2>(Activation::$name, rest))
                })*
            }
        };
    }
    each!(Relu Rbf Tanh Sigmoid Silu);
}
