//! One of a map's fresh draws, in every lane.

use super::streams::Streams;
use super::variates::Sampler;
use crate::kernel::Kernel;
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
            sampler: Sampler::of_family(law.family.name).filter(|_| !law.is_truncated()),
            kernel: Kernel::new(graph, signature, &outputs),
            outputs: vec![[0.0; N]; outputs.len()],
        }
    }

    /// NaN in a lane whose arguments are not valid.
    pub fn draw(
        &mut self,
        passed: &[[f64; N]],
        noises: &[[f32; N]],
        streams: &mut Streams,
    ) -> [f64; N] {
        self.kernel.call(passed, noises, &mut self.outputs);
        let (valid, arguments) = self.outputs.split_first().expect("validity comes first");
        let mut draws = match self.sampler {
            Some(sampler) => sampler.draw(arguments, streams),
            None => [f64::NAN; N],
        };
        let is_done = |lane: usize| (valid[lane] != 0.0) & draws[lane].is_finite();
        if (0..N).fold(true, |all, lane| all & is_done(lane)) {
            return draws;
        }
        for (lane, draw) in draws.iter_mut().enumerate() {
            let mut own = [0.0; MOST_ARGUMENTS];
            for (own, argument) in own.iter_mut().zip(arguments) {
                *own = argument[lane];
            }
            if valid[lane] == 0.0 || own.iter().any(|argument| argument.is_nan()) {
                *draw = f64::NAN;
            } else if draw.is_nan() {
                *draw = self.law.sample(&own[..arguments.len()], &mut streams.rng);
            }
        }
        draws
    }
}
