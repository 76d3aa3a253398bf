//! Draws from laws whose arguments may depend on what was drawn before them.

use crate::kernel::Kernel;
use crate::math::Rng;
use crate::model::{Law, Model, Signature, Variable};

pub struct AncestralSampler {
    steps: Vec<Step>,
    passed: Vec<f64>,
    /// Whether the arguments are valid, then the arguments.
    outputs: Vec<f64>,
    lane: Vec<f64>,
}

struct Step {
    /// Which of the run variables is drawn.
    target: usize,
    law: Law,
    /// The values that its arguments depend on.
    reads: Vec<usize>,
    arguments: Kernel<1>,
}

impl AncestralSampler {
    pub fn of_unknowns(model: &Model) -> Self {
        let laws = model
            .prior_order
            .iter()
            .map(|&index| (index, &model.unknowns[index].law));
        Self::new(model, laws)
    }

    pub fn of_draws(model: &Model) -> Self {
        let laws = (model.run_unknowns()..).zip(model.draws.iter().map(|draw| &draw.law));
        Self::new(model, laws)
    }

    fn new<'a>(model: &Model, laws: impl Iterator<Item = (usize, &'a Law)>) -> Self {
        let mut graph = model.graph.clone();
        let place = |variable: &Variable| match *variable {
            Variable::Unknown(unknown) => unknown,
            Variable::Draw(draw) => model.run_unknowns() + draw,
            _ => unreachable!("a problem's laws read only unknowns and draws"),
        };
        let steps = laws.map(|(target, law)| {
            let outputs = [&[law.valid(&mut graph)], &law.arguments[..]].concat();
            let passed = graph.variables(&outputs);
            let signature = Signature {
                passed: &passed,
                ..Signature::default()
            };
            let mut arguments = Kernel::interpreted(&graph, &signature, &outputs);
            arguments.fix(&[]);
            Step {
                target,
                law: law.clone(),
                reads: passed.iter().map(place).collect(),
                arguments,
            }
        });
        Self {
            steps: steps.collect(),
            passed: Vec::new(),
            outputs: Vec::new(),
            lane: Vec::new(),
        }
    }

    /// Sets each value in turn to what `pick` makes of its index, law and arguments, or to NaN if those are invalid.
    pub fn fill_with(
        &mut self,
        values: &mut [f64],
        mut pick: impl FnMut(usize, &Law, &[f64]) -> f64,
    ) {
        for step in &mut self.steps {
            self.outputs.resize(step.arguments.outputs(), 0.0);
            self.passed.clear();
            self.passed.extend(step.reads.iter().map(|&at| values[at]));
            step.arguments.call_one(&self.passed, &mut self.outputs);
            let is_valid = self.outputs[0] != 0.0;
            values[step.target] = if is_valid {
                pick(step.target, &step.law, &self.outputs[1..])
            } else {
                f64::NAN
            };
        }
    }

    pub fn fill(&mut self, values: &mut [f64], rng: &mut Rng) {
        self.fill_with(values, |_, law, arguments| law.sample(arguments, rng));
    }

    pub fn fill_lanes<const N: usize>(&mut self, values: &mut [[f64; N]], rng: &mut Rng) {
        for lane in (0..N).take(N * self.steps.len()) {
            let mut own = std::mem::take(&mut self.lane);
            own.clear();
            own.extend(values.iter().map(|value| value[lane]));
            self.fill(&mut own, rng);
            values
                .iter_mut()
                .zip(&own)
                .for_each(|(value, drawn)| value[lane] = *drawn);
            self.lane = own;
        }
    }
}
