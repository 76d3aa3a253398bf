//! A model's rates with its networks in them: evaluated into a record, and pulled back from it.
//!
//! Networks stay outside the kernels. One kernel gives their standardised inputs, and another takes their outputs.
//! A record holds the rates with their derivatives, the inputs with theirs, and then each network's trace.

use super::linearised::Linearised;
use super::problem::TrainingProblem;
use crate::model::Variable;
use crate::nn::Perceptron;
use crate::solve::Clock;
use std::ops::Range;

pub struct Field {
    networks: Vec<PlacedNetwork>,
    inputs: Linearised,
    rates: Linearised,
    states: usize,
    pub weights: Vec<f64>,
    /// The states, then the networks' raw outputs.
    variables: Vec<f64>,
    input_cotangents: Vec<f64>,
    /// Laid out like a record.
    trace_cotangents: Vec<f64>,
}

/// A network, and where its parts lie among all the networks'.
struct PlacedNetwork {
    perceptron: Perceptron,
    weights: Range<usize>,
    inputs: Range<usize>,
    /// Among the variables.
    terms: Range<usize>,
    /// Within a record.
    trace: Range<usize>,
}

impl Field {
    pub fn new(problem: &TrainingProblem) -> Self {
        let model = &problem.model;
        let mut graph = model.graph.clone();
        let mut passed = model.state_variables();
        let mut inputs = Vec::new();
        let mut terms = Vec::new();
        for (scaled, network) in problem.networks.iter().zip(&model.networks) {
            inputs.extend(scaled.input_nodes(&mut graph, network));
            for term in 0..network.terms.len() {
                let variable = Variable::Term(terms.len());
                let raw = graph.variable(variable);
                terms.push(scaled.term_node(&mut graph, network, term, raw));
                passed.push(variable);
            }
        }
        let mut rates = graph.substitute(&model.rates(), |_, variable| match variable {
            Variable::Term(index) => Some(terms[index]),
            _ => None,
        });
        for (state, rate) in rates.iter_mut().enumerate() {
            let value = model.states[state].value;
            *rate = problem.coordinates[state].rate_node(&mut graph, value, *rate);
        }
        let input_cotangents = vec![0.0; inputs.len()];
        let inputs = Linearised::new(problem, graph.clone(), &passed, &inputs);
        let rates = Linearised::new(problem, graph, &passed, &rates);
        let mut record_length = rates.length() + inputs.length();
        Self {
            networks: place_networks(problem, &mut record_length),
            inputs,
            rates,
            states: problem.states(),
            weights: vec![0.0; problem.weights()],
            variables: vec![0.0; passed.len()],
            input_cotangents,
            trace_cotangents: vec![0.0; record_length],
        }
    }

    pub fn record_length(&self) -> usize {
        self.trace_cotangents.len()
    }

    /// How many states and terms there are.
    pub fn variables(&self) -> usize {
        self.variables.len()
    }

    pub fn fix(&mut self, unknowns: &[f64]) {
        self.inputs.fix(unknowns);
        self.rates.fix(unknowns);
    }

    /// The states at which the field is next evaluated.
    pub fn states_mut(&mut self) -> &mut [f64] {
        &mut self.variables[..self.states]
    }

    pub fn evaluate(&mut self, time: f64, clock: &Clock, record: &mut [f64]) {
        let inputs_at = self.rates.length();
        if !self.networks.is_empty() {
            clock.write(time, self.inputs.clock());
            self.inputs
                .evaluate(&self.variables, &mut record[inputs_at..]);
        }
        for network in &self.networks {
            let (before, trace) = record[..network.trace.end].split_at_mut(network.trace.start);
            copy(&before[inputs_at..][network.inputs.clone()], trace);
            let weights = &self.weights[network.weights.clone()];
            network.perceptron.evaluate(weights, trace);
            let outputs = &trace[trace.len() - network.terms.len()..];
            copy(outputs, &mut self.variables[network.terms.clone()]);
        }
        clock.write(time, self.rates.clock());
        self.rates.evaluate(&self.variables, record);
    }

    /// Given the rates' cotangents, adds to the variables', the unknowns' and the weights'. Those of the terms must
    /// be zero, and are left so.
    pub fn pull_back(
        &mut self,
        record: &[f64],
        from: &[f64],
        variables: &mut [f64],
        unknowns: &mut [f64],
        gradient: &mut [f64],
    ) {
        self.rates.pull_back(record, from, variables, unknowns);
        for network in &self.networks {
            let cotangents = &mut self.trace_cotangents[network.trace.clone()];
            let outputs = &mut cotangents[network.trace.len() - network.terms.len()..];
            let mut matters = false;
            for (output, term) in outputs
                .iter_mut()
                .zip(&mut variables[network.terms.clone()])
            {
                *output = std::mem::take(term);
                matters |= *output != 0.0;
            }
            if matters {
                network.perceptron.pull_back(
                    &self.weights[network.weights.clone()],
                    &record[network.trace.clone()],
                    cotangents,
                    &mut gradient[network.weights.clone()],
                );
            }
            let inputs = &mut self.input_cotangents[network.inputs.clone()];
            for (input, pulled) in inputs.iter_mut().zip(&*cotangents) {
                *input = if matters { *pulled } else { 0.0 };
            }
        }
        let record = &record[self.rates.length()..];
        self.inputs
            .pull_back(record, &self.input_cotangents, variables, unknowns);
    }
}

/// Puts the networks' traces at the end of a record, which grows to hold them.
fn place_networks(problem: &TrainingProblem, record_length: &mut usize) -> Vec<PlacedNetwork> {
    fn append(total: &mut usize, length: usize) -> Range<usize> {
        *total += length;
        *total - length..*total
    }
    let mut weights = 0;
    let mut inputs = 0;
    let mut variables = problem.states();
    let placed = problem.networks.iter().map(|network| PlacedNetwork {
        perceptron: network.perceptron.clone(),
        weights: append(&mut weights, network.perceptron.weights()),
        inputs: append(&mut inputs, network.inputs.len()),
        terms: append(&mut variables, network.outputs.len()),
        trace: append(record_length, network.perceptron.trace_length()),
    });
    placed.collect()
}

/// For a few numbers. In WebAssembly `copy_from_slice` leaves the module, which costs far more than the copy.
#[inline(always)]
pub fn copy(from: &[f64], onto: &mut [f64]) {
    for (out, value) in onto.iter_mut().zip(from) {
        *out = *value + 0.0;
    }
}
