//! One of a map's fresh draws, in every lane.

use super::variates::{self, Sampler};
use crate::kernel::Kernel;
use crate::math::Rng;
use crate::model::{Graph, Law, Signature};

/// No law has more.
const MOST_ARGUMENTS: usize = 3;

pub struct StepDraw<const N: usize> {
    law: Law,
    /// A quicker one than the law's own, if its family has one.
    sampler: Option<Sampler>,
    /// It gives whether the law's arguments are valid, and then those.
    pub kernel: Kernel<N>,
    outputs: Vec<[f64; N]>,
}

impl<const N: usize> StepDraw<N> {
    pub fn new(law: &Law, graph: &mut Graph, signature: &Signature) -> Self {
        let outputs = [&[law.valid(graph)], &law.arguments[..]].concat();
        Self {
            law: law.clone(),
            sampler: variates::of_family(law.family.name).filter(|_| !law.is_truncated()),
            kernel: Kernel::new(graph, signature, &outputs),
            outputs: vec![[0.0; N]; outputs.len()],
        }
    }

    /// NaN in a lane whose arguments are not valid.
    pub fn draw(&mut self, passed: &[[f64; N]], noises: &[[f32; N]], rng: &mut Rng) -> [f64; N] {
        self.kernel.call(passed, noises, &mut self.outputs);
        let (valid, arguments) = self.outputs.split_first().expect("validity comes first");
        std::array::from_fn(|lane| {
            let mut own = [0.0; MOST_ARGUMENTS];
            for (own, argument) in own.iter_mut().zip(arguments) {
                *own = argument[lane];
            }
            if valid[lane] == 0.0 || own.iter().any(|argument| argument.is_nan()) {
                return f64::NAN;
            }
            let quick = self.sampler.and_then(|sampler| sampler(&own, rng));
            quick.unwrap_or_else(|| self.law.sample(&own[..arguments.len()], rng))
        })
    }
}
