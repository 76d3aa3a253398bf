//! The flow's loss, and so its masked networks with every activation.

use crate::value::Value;
use isocline::flow::{Bijection, Maf, Shape};
use isocline::math::Seed;
use isocline::nn::lanes::{leading_ones, set_row, total};
use isocline::nn::{Activation, Network};
use rand::RngExt;

const CONTEXT: usize = 2;

fn activate(activation: Activation, z: Value) -> Value {
    match activation {
        Activation::Relu => z.map(|z| z.relu()),
        Activation::Rbf => z.map(|z| z.square().negate().exp()),
        Activation::Tanh => z.map(|z| z.tanh()),
        Activation::Sigmoid => z.map(|z| z.sigmoid()),
        Activation::Silu => z * z.map(|z| z.sigmoid()),
    }
}

fn network(
    network: &Network,
    activation: Activation,
    weights: &[Value],
    input: &[Value],
) -> Vec<Value> {
    let layout = network.layout();
    let sums = |layer: usize, input: &[Value]| -> Vec<Value> {
        let unit = |(row, bias): (_, usize)| {
            let row: &[Value] = &weights[std::ops::Range::clone(&row)];
            weights[bias] + row.iter().zip(input).map(|(&weight, &x)| weight * x).sum()
        };
        layout[layer].iter().cloned().map(unit).collect()
    };
    let depth = layout.len() - 2;
    let hidden = (0..depth).fold(input.to_vec(), |values, layer| {
        sums(layer, &values)
            .into_iter()
            .map(|z| activate(activation, z))
            .collect()
    });
    sums(depth, &hidden)
        .into_iter()
        .zip(sums(depth + 1, input))
        .map(|(deep, direct)| deep + direct)
        .collect()
}

/// Equations 4 and 5 of Durkan and others: the value and the slope of a spline of eight bins on ±4.
fn spline(parameters: &[Value], x: Value) -> (Value, Value) {
    let one = Value::new(1.0);
    let two = Value::new(2.0);
    if x.number().abs() >= 4.0 {
        return (x, one);
    }
    let knots = |logits: &[Value]| -> Vec<Value> {
        let sum = |count: usize| {
            logits[..count]
                .iter()
                .map(|logit| logit.map(|logit| logit.exp()))
                .sum::<Value>()
        };
        (0..=8)
            .map(|knot| {
                Value::new(0.01 * knot as f64 - 4.0) + Value::new(7.92) * sum(knot) / sum(8)
            })
            .collect()
    };
    let xs = knots(&parameters[..8]);
    let ys = knots(&parameters[8..16]);
    let bin = xs.partition_point(|knot| knot.number() <= x.number()) - 1;
    let [left, right] = [bin, bin + 1].map(|knot| {
        if knot % 8 == 0 {
            one
        } else {
            parameters[15 + knot].map(|d| d.exp())
        }
    });
    let width = xs[bin + 1] - xs[bin];
    let height = ys[bin + 1] - ys[bin];
    let s = height / width;
    let xi = (x - xs[bin]) / width;
    let below = s + (left + right - two * s) * xi * (one - xi);
    let slope =
        s * s * (right * xi * xi + two * s * xi * (one - xi) + left * (one - xi) * (one - xi))
            / (below * below);
    (
        ys[bin] + height * (s * xi * xi + left * xi * (one - xi)) / below,
        slope,
    )
}

fn surprise(maf: &Maf, shape: &Shape, weights: &[Value], row: &[f32]) -> Value {
    let mut values: Vec<Value> = row.iter().map(|&cell| Value::new(cell)).collect();
    let features = row.len() - CONTEXT;
    let mut loss = Value::new(0.5 * features as f64 * std::f64::consts::TAU.ln());
    for weights in weights.chunks(maf.network.size()) {
        let output = network(&maf.network, shape.activation, weights, &values);
        for (x, parameters) in values[CONTEXT..]
            .iter_mut()
            .zip(output.chunks(output.len() / features))
        {
            let log_scale =
                parameters[1] / parameters[1].map(|raw| (raw.square() / 64.0 + 1.0).sqrt());
            *x = (*x - parameters[0]) / log_scale.map(|s| s.exp());
            loss = loss + log_scale;
            if shape.bijection == Bijection::Spline {
                let (bent, slope) = spline(&parameters[2..], *x);
                *x = bent;
                loss = loss - slope.map(|slope| slope.ln());
            }
        }
        values[CONTEXT..].reverse();
    }
    loss + values[CONTEXT..]
        .iter()
        .map(|z| z.map(|z| z.square() * 0.5))
        .sum()
}

#[test]
fn flow_gradients_agree() {
    let cases = Activation::NAMED.map(|(_, activation)| (Bijection::Affine, activation));
    for (bijection, activation) in cases
        .into_iter()
        .chain([(Bijection::Spline, Activation::Silu)])
    {
        let shape = Shape {
            bijection,
            transforms: 2,
            hidden: vec![9, 6],
            activation,
        };
        let maf = Maf::new(CONTEXT, 3, &shape);
        let mut rng = Seed(1).rng();
        let mut weights = maf.initial_weights(&mut rng);
        let mut pass = maf.pass();
        for (row, bias) in maf.network.layout().into_iter().flatten() {
            for index in row
                .chain([bias])
                .flat_map(|index| [index, index + maf.network.size()])
            {
                weights[index] += rng.random_range(-0.15..0.15);
            }
        }
        let rows: [[f32; 5]; 19] =
            std::array::from_fn(|_| std::array::from_fn(|_| rng.random_range(-3.0..3.0)));
        rows.iter()
            .enumerate()
            .for_each(|(index, row)| set_row(&mut pass.rows, index, row));
        let loss = -total(&maf.log_density(&weights, &mut pass), rows.len());
        let mut gradient = vec![0.0; weights.len()];
        maf.add_gradient(
            &weights,
            &mut pass,
            &leading_ones(rows.len()),
            &mut gradient,
        );

        let traced: Vec<Value> = weights.iter().map(|&weight| Value::new(weight)).collect();
        let reference: Value = rows
            .iter()
            .map(|row| surprise(&maf, &shape, &traced, row))
            .sum();
        assert!(
            (loss / reference.number() - 1.0).abs() < 1e-4,
            "{shape:?}: {loss}, not {}",
            reference.number()
        );
        let reference = reference.gradient(&traced);
        let largest = reference
            .iter()
            .fold(0.0, |largest, slope| slope.abs().max(largest));
        for (index, (&ours, theirs)) in gradient.iter().zip(reference).enumerate() {
            assert!(
                (f64::from(ours) - theirs).abs() < 2e-4 * largest,
                "{shape:?}, weight {index}: {ours}, not {theirs}"
            );
        }
    }
}
