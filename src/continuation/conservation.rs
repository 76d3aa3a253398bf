//! What a model's rates show, at random states, of totals that never change and of states that never turn negative.

use crate::kernel::Kernel;
use crate::math::{Rng, dot, rounded};
use crate::model::{Model, Node, Signature, Variable};
use crate::optim::add_scaled;
use rand::RngExt;

/// Random states lie within this many decades of their starts.
const DECADES: f64 = 3.0;
/// How many are tried for each state that might turn negative, and how many more than the states for a total.
const SIGN_TRIALS: usize = 200;
const SPARE_TRIALS: usize = 8;
/// Unknowns are moved by up to this share, so that a total is found only if it holds whatever they are.
const JITTER: f64 = 0.1;
/// A rate is a sum of others if what they leave of it is under this share.
const ROUNDING: f64 = 1e-9;
/// Few enough to make a weight of 1 exact.
const WEIGHT_FIGURES: usize = 11;

/// The size of each state, as its start suggests.
pub fn magnitudes(starts: &[f64]) -> Vec<f64> {
    let is_telling = |start: &f64| start.is_normal();
    let largest = starts
        .iter()
        .copied()
        .filter(is_telling)
        .map(f64::abs)
        .reduce(f64::max);
    let own = |start: &f64| {
        if is_telling(start) {
            start.abs()
        } else {
            largest.unwrap_or(1.0)
        }
    };
    starts.iter().map(own).collect()
}

/// A number within so many decades of `size`.
pub fn around(size: f64, decades: f64, rng: &mut Rng) -> f64 {
    size * libm::exp10(decades * rng.random_range(-1.0..1.0))
}

/// A kernel of the rates and then the starts, and the starts at these values.
fn rates_and_starts(model: &Model, values: &[f64]) -> (Kernel<1>, Vec<f64>) {
    let signature = Signature {
        passed: &model.state_variables(),
        fixed: &model.run_variables(),
        live: &[],
    };
    let mut kernel = Kernel::interpreted(
        &model.graph,
        &signature,
        &[model.rates(), model.starts()].concat(),
    );
    let count = model.states.len();
    let mut outputs = vec![0.0; 2 * count];
    kernel.fix_one(values);
    kernel.call_one(&vec![0.0; count], &mut outputs);
    (kernel, outputs.split_off(count))
}

/// For each of `shown`, whether it starts at zero or above and has no negative rate at zero while the other such are
/// not negative.
pub fn positive_states(
    model: &Model,
    shown: &[(String, Node)],
    values: &[f64],
    rng: &mut Rng,
) -> Vec<bool> {
    let (mut kernel, starts) = rates_and_starts(model, values);
    let sizes = magnitudes(&starts);
    let mut is_positive: Vec<_> = starts.iter().map(|&start| start >= 0.0).collect();
    let mut outputs = vec![0.0; 2 * starts.len()];
    loop {
        let mut can_turn = |state: usize| {
            (0..SIGN_TRIALS).any(|_| {
                let mut random = |at: usize| {
                    around(sizes[at], DECADES, rng)
                        * if is_positive[at] || rng.random() {
                            1.0
                        } else {
                            -1.0
                        }
                };
                let mut states: Vec<_> = (0..sizes.len()).map(&mut random).collect();
                states[state] = 0.0;
                kernel.call_one(&states, &mut outputs);
                outputs[state] < 0.0
            })
        };
        match (0..sizes.len()).find(|&state| is_positive[state] && can_turn(state)) {
            Some(state) => is_positive[state] = false,
            None => break,
        }
    }
    let own = |(name, _): &(String, Node)| {
        model
            .states
            .iter()
            .position(|it| it.name == *name)
            .is_some_and(|at| is_positive[at])
    };
    shown.iter().map(own).collect()
}

/// Replaces each state whose rate is a fixed sum of earlier ones' by what their total leaves of it. Says if any was.
pub fn eliminate(
    model: &mut Model,
    shown: &mut [(String, Node)],
    values: &[f64],
    rng: &mut Rng,
) -> bool {
    let count = model.states.len();
    while let Some((state, weights)) = dependent_rate(model, values, rng) {
        let starts = model.starts();
        let graph = &mut model.graph;
        let mut terms = vec![starts[state]];
        for (other, &weight) in weights
            .iter()
            .enumerate()
            .filter(|(_, weight)| **weight != 0.0)
        {
            let now = graph.variable(Variable::State(other));
            let change = graph.subtract(now, starts[other]);
            let weight = graph.constant(weight);
            terms.push(graph.multiply(weight, change));
        }
        let formula = graph.sum(&terms);
        replace_state(model, shown, state, formula);
    }
    model.states.len() < count
}

/// The first state whose rate is a sum of those before it, and their weights. It is found by Gram and Schmidt's method.
fn dependent_rate(model: &Model, values: &[f64], rng: &mut Rng) -> Option<(usize, Vec<f64>)> {
    let (mut kernel, starts) = rates_and_starts(model, values);
    let sizes = magnitudes(&starts);
    let mut outputs = vec![0.0; 2 * sizes.len()];
    let mut samples = vec![Vec::new(); sizes.len()];
    for _ in 0..2 * sizes.len() + SPARE_TRIALS {
        kernel.fix_one(&Vec::from_iter(
            values
                .iter()
                .map(|value| value * (1.0 + JITTER * rng.random::<f64>())),
        ));
        kernel.call_one(
            &Vec::from_iter(sizes.iter().map(|&size| around(size, 1.0, rng))),
            &mut outputs,
        );
        let rates = &outputs[..sizes.len()];
        let length = dot(rates, rates).sqrt();
        if length.is_normal() {
            samples
                .iter_mut()
                .zip(rates)
                .for_each(|(own, rate)| own.push(rate / length));
        }
    }
    // Each is what is left of a rate, and how it is made of the rates.
    let mut basis: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
    for (state, mut left) in samples.into_iter().enumerate() {
        let size = dot(&left, &left).sqrt();
        let mut made_of = vec![0.0; sizes.len()];
        made_of[state] = 1.0;
        for (earlier, its_parts) in &basis {
            let share = dot(&left, earlier) / dot(earlier, earlier);
            add_scaled(&mut left, -share, earlier);
            add_scaled(&mut made_of, -share, its_parts);
        }
        if dot(&left, &left).sqrt() <= ROUNDING * size && left.len() > sizes.len() {
            let weight = |part: &f64| {
                if part.abs() < ROUNDING {
                    0.0
                } else {
                    -rounded(*part, WEIGHT_FIGURES)
                }
            };
            return Some((state, made_of[..state].iter().map(weight).collect()));
        }
        basis.push((left, made_of));
    }
    None
}

/// Takes a state out of the model, with a formula of the others in its place.
pub fn replace_state(model: &mut Model, shown: &mut [(String, Node)], state: usize, formula: Node) {
    model.states.remove(state);
    let own = model
        .states
        .iter_mut()
        .flat_map(|it| [&mut it.rate, &mut it.value]);
    for node in own.chain(shown.iter_mut().map(|it| &mut it.1)) {
        let replaced = model.graph.substitute(&[*node], |_, it| {
            (it == Variable::State(state)).then_some(formula)
        });
        *node = model
            .graph
            .substitute(&replaced, |graph, variable| match variable {
                Variable::State(later) if later > state => {
                    Some(graph.variable(Variable::State(later - 1)))
                }
                _ => None,
            })[0];
    }
}
