//! One forward and backward pass through a network of a flow's size: ours against dfdx's, natively, on one core.
//!
//! Both have 5 inputs, two tanh layers of 50 and 6 outputs, and take 192 rows. Ours also has its direct path.

use dfdx::prelude::{
    Backward, Cpu, DeviceBuildExt, Module, Rank2, SampleTensor, SumTo, Tensor, Trace, ZeroGrads,
};
use dfdx::prelude::{Linear, Tanh};
use isocline::math::Seed;
use isocline::nn::lanes::cells_mut;
use isocline::nn::{Activation, Network, ROWS};
use rand::RngExt;
use std::hint::black_box;
use std::time::Instant;
use wide::f32x4;

const BATCH: usize = 6 * ROWS;

/// The median of many passes.
fn seconds(mut pass: impl FnMut()) -> f64 {
    let timed = |_| {
        let began = Instant::now();
        pass();
        began.elapsed().as_secs_f64()
    };
    isocline::math::quantile(&isocline::math::sorted((0..2000).map(timed)), 0.5)
}

fn dfdx() -> f64 {
    let device = Cpu::default();
    let network =
        device.build_module::<(Linear<5, 50>, Tanh, Linear<50, 50>, Tanh, Linear<50, 6>), f32>();
    let input: Tensor<Rank2<BATCH, 5>, f32, Cpu> = device.sample_normal();
    let mut gradients = Some(network.alloc_grads());
    seconds(|| {
        let output =
            network.forward(input.trace(gradients.take().expect("each pass gives them back")));
        gradients = Some(black_box(output.square().sum().backward()));
    })
}

fn ours() -> f64 {
    let network = Network::new(5, &[50, 50], 6, Activation::Tanh);
    let mut rng = Seed(1).rng();
    let mut weights = network.initial_weights(&mut rng);
    network
        .layout()
        .into_iter()
        .flatten()
        .for_each(|(row, _)| weights[row].fill_with(|| rng.random_range(-0.3..0.3)));
    let mut trace = network.trace();
    let mut gradient = vec![0.0; network.size()];
    trace.input()[..5]
        .iter_mut()
        .for_each(|lanes| cells_mut(lanes).fill_with(|| rng.random_range(-1.0..1.0)));
    seconds(|| {
        for _ in 0..BATCH / ROWS {
            network.forward(&weights, &mut trace);
            let (_, output, slopes) = trace.ends();
            slopes
                .iter_mut()
                .zip(output)
                .for_each(|(slopes, output)| *slopes = output.map(|value| value + value));
            network.backward(&weights, &mut trace, black_box(&mut gradient), 0);
        }
    })
}

/// How many 128-bit operations the core does in a second: products and sums, none of which waits for another.
fn peak() -> f64 {
    const TURNS: usize = 10_000;
    let taken = seconds(|| {
        let [mut products, mut sums, [one, ..]] = black_box([[f32x4::ONE; 6]; 3]);
        for _ in 0..TURNS {
            products = products.map(|product| product * one);
            sums = sums.map(|sum| sum + one);
        }
        black_box([products, sums]);
    });
    12.0 * TURNS as f64 / taken
}

fn main() {
    println!(
        "{}",
        serde_json::json!({ "dfdx": dfdx(), "seconds": ours(), "peak": peak() })
    );
}
