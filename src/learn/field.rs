//! A model's rates with its networks in them: evaluated into a record, and pulled back from it.
//!
//! Networks stay outside the kernels. One kernel gives their standardised inputs, and another takes their outputs.

use super::linearised::Linearised;
use super::problem::{Problem, ScaledNetwork};
use crate::math::elementary;
use crate::model::{Variable, expand};
use crate::solve::Clock;

pub struct Field {
    networks: Vec<Placed>,
    inputs: Linearised,
    rates: Linearised,
    states: usize,
    /// The states, then the networks' raw outputs.
    variables: Vec<f64>,
    input_cotangents: Vec<f64>,
    trace_cotangents: Vec<f64>,
}

/// A network, and where its parts lie among all the networks'.
struct Placed {
    network: ScaledNetwork,
    weights: std::ops::Range<usize>,
    inputs: std::ops::Range<usize>,
    /// Among the variables.
    terms: std::ops::Range<usize>,
    /// Within a record.
    trace: std::ops::Range<usize>,
}

/// A positive term is its size times softplus(3 z) / 3, which leaves zero quickly and is then nearly z.
const POSITIVE: &str = "size*(max(z, 0) + log(1 + exp(-3*abs(z)))/3)";

impl ScaledNetwork {
    /// The terms at a point, in the model's own units.
    pub fn terms_at(&self, weights: &[f64], inputs: &[f64]) -> Vec<f64> {
        let mut trace = vec![0.0; self.perceptron.trace_length()];
        trace
            .iter_mut()
            .zip(inputs)
            .zip(&self.inputs)
            .for_each(|((out, input), [centre, spread])| *out = (input - centre) / spread);
        self.perceptron.evaluate(weights, &mut trace);
        let softened = |z: f64| z.max(0.0) + libm::log1p(elementary::exp(-3.0 * z.abs())) / 3.0;
        let raw = &trace[trace.len() - self.outputs.len()..];
        let terms = raw
            .iter()
            .zip(&self.outputs)
            .map(|(&z, size)| size * if self.positive { softened(z) } else { z });
        let multiplied = |term, &(input, unit): &(usize, f64)| term * inputs[input] / unit;
        terms
            .zip(&self.factors)
            .map(|(term, factors)| factors.iter().fold(term, multiplied))
            .collect()
    }
}

impl Field {
    pub fn new(problem: &Problem) -> Self {
        let mut model = problem.model.clone();
        let mut inputs = Vec::new();
        let mut terms = Vec::new();
        for (scaled, network) in problem.networks.iter().zip(&problem.model.networks) {
            let graph = &mut model.graph;
            for (input, [centre, spread]) in network.inputs.iter().zip(&scaled.inputs) {
                let names = [
                    ("x", input.node),
                    ("centre", graph.constant(*centre)),
                    ("factor", graph.constant(1.0 / spread)),
                ];
                inputs.push(expand(graph, "(x - centre)*factor", &names));
            }
            for (&size, factors) in scaled.outputs.iter().zip(&scaled.factors) {
                let names = [
                    ("z", graph.variable(Variable::Term(terms.len()))),
                    ("size", graph.constant(size)),
                ];
                let term = expand(
                    graph,
                    if scaled.positive { POSITIVE } else { "size*z" },
                    &names,
                );
                terms.push(factors.iter().fold(term, |term, &(input, unit)| {
                    let names = [
                        ("term", term),
                        ("x", network.inputs[input].node),
                        ("unit", graph.constant(unit)),
                    ];
                    expand(graph, "term*(x/unit)", &names)
                }));
            }
        }
        let rates = model
            .graph
            .substitute(&problem.model.rates(), |_, variable| match variable {
                Variable::Term(index) => Some(terms[index]),
                _ => None,
            });
        let states = model.states.len();
        let input_count = inputs.len();
        let rates = problem.where_logged(&mut model.graph, "own/x", &rates);
        let [inputs, rates] =
            [inputs, rates].map(|roots| Linearised::new(problem, &model.graph, &roots));
        let mut ends = [0, 0, states, rates.length() + inputs.length()];
        let networks = problem.networks.iter().map(|network| {
            let lengths = [
                network.perceptron.weights(),
                network.inputs.len(),
                network.outputs.len(),
                network.perceptron.trace_length(),
            ];
            let [weights, inputs, terms, trace] = std::array::from_fn(|part| {
                ends[part] += lengths[part];
                ends[part] - lengths[part]..ends[part]
            });
            Placed {
                network: network.clone(),
                weights,
                inputs,
                terms,
                trace,
            }
        });
        let networks: Vec<_> = networks.collect();
        let variables = vec![0.0; ends[2]];
        let input_cotangents = vec![0.0; input_count];
        let trace_cotangents = vec![0.0; ends[3]];
        Self {
            networks,
            inputs,
            rates,
            states,
            variables,
            input_cotangents,
            trace_cotangents,
        }
    }

    /// A record begins with the rates.
    pub fn record_length(&self) -> usize {
        self.trace_cotangents.len()
    }

    pub fn fix(&mut self, unknowns: &[f64]) {
        self.inputs.fix(unknowns);
        self.rates.fix(unknowns);
    }

    /// The states at which the field is next evaluated.
    pub fn states_mut(&mut self) -> &mut [f64] {
        &mut self.variables[..self.states]
    }

    pub fn evaluate(&mut self, time: f64, clock: &Clock, weights: &[f64], record: &mut [f64]) {
        let inputs_at = self.rates.length();
        if !self.networks.is_empty() {
            self.inputs
                .evaluate(time, clock, &self.variables, &mut record[inputs_at..]);
        }
        for Placed {
            network,
            weights: own,
            inputs,
            terms,
            trace,
        } in &self.networks
        {
            let (before, trace) = record[..trace.end].split_at_mut(trace.start);
            copy(&before[inputs_at..][inputs.clone()], trace);
            network.perceptron.evaluate(&weights[own.clone()], trace);
            copy(
                &trace[trace.len() - terms.len()..],
                &mut self.variables[terms.clone()],
            );
        }
        self.rates.evaluate(time, clock, &self.variables, record);
    }

    /// Given the rates' cotangents, adds to the variables' and to the weights'. Those of the terms are left at zero.
    pub fn pull_back(
        &mut self,
        record: &[f64],
        weights: &[f64],
        from: &[f64],
        onto: &mut [f64],
        gradient: &mut [f64],
    ) {
        self.rates.pull_back(record, from, onto);
        for Placed {
            network,
            weights: own,
            inputs,
            terms,
            trace,
        } in &self.networks
        {
            let cotangents = &mut self.trace_cotangents[trace.clone()];
            let pulled = &mut self.input_cotangents[inputs.clone()];
            let mut any = false;
            for (out, term) in cotangents[trace.len() - terms.len()..]
                .iter_mut()
                .zip(&mut onto[terms.clone()])
            {
                *out = std::mem::take(term);
                any |= *out != 0.0;
            }
            if any {
                network.perceptron.pull_back(
                    &weights[own.clone()],
                    &record[trace.clone()],
                    cotangents,
                    &mut gradient[own.clone()],
                );
            }
            pulled
                .iter_mut()
                .zip(&*cotangents)
                .for_each(|(out, pulled)| *out = if any { *pulled } else { 0.0 });
        }
        self.inputs
            .pull_back(&record[self.rates.length()..], &self.input_cotangents, onto);
    }
}

/// For a few numbers. In WebAssembly `copy_from_slice` leaves the module, which costs far more than the copy.
#[inline(always)]
pub fn copy(from: &[f64], onto: &mut [f64]) {
    onto.iter_mut()
        .zip(from)
        .for_each(|(out, value)| *out = *value + 0.0);
}
