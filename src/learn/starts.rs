//! A start that the model leaves out is an unknown, with a wide prior about the first value observed.

use super::coordinate::Coordinate;
use super::problem::TrainingProblem;
use crate::model::{Family, Graph, Law, Model, Random, Variable};

/// The prior's sd, in sds of the state's data.
const WIDTH: f64 = 5.0;
/// The same for a start's logarithm: a factor of about 7.
const WIDTH_OF_LOG: f64 = 2.0;
/// A population that is first seen below this share of its usual size may be mostly noise, and is looked for from here.
const LEAST_POPULATION: f64 = 0.1;
/// A first value below this share of the data's sd could be fitted as zero or less.
const NEAR_ZERO: f64 = 0.3;

/// Returns the new unknowns. Their priors are provisional, until the rows have been read and [`set_priors`] can be used.
pub fn make_unknown(model: &mut Model) -> Vec<usize> {
    let first = model.unknowns.len();
    for (index, state) in model.states.iter_mut().enumerate() {
        if state.start.is_some() {
            continue;
        }
        let unknown = model.unknowns.len();
        state.start = Some(model.graph.variable(Variable::Unknown(unknown)));
        model.prior_order.push(unknown);
        model.unknowns.push(Random {
            name: format!("{}(0)", state.name),
            place: state.place,
            law: law(&mut model.graph, "normal", [0.0, 1.0]),
            start_of: Some(index),
        });
    }
    (first..model.unknowns.len()).collect()
}

/// Gives each replicate's copy of these unknowns its prior.
pub fn set_priors(problem: &mut TrainingProblem, unknowns: &[usize]) {
    for &unknown in unknowns {
        let state = problem.model.unknowns[unknown].start_of;
        let state = state.expect("it was made for a start");
        let least_positive = least_positive(problem, state);
        for replicate in 0..problem.meshes.len() {
            let (first, scale) = first_value(problem, state, replicate);
            let graph = &mut problem.model.graph;
            let prior = match problem.coordinates[state] {
                Coordinate::Logarithm { unit } => {
                    let median = first.max(LEAST_POPULATION * unit);
                    law(graph, "lognormal", [libm::log(median), WIDTH_OF_LOG])
                }
                // A normal prior would reach below zero.
                Coordinate::NonNegative if first < NEAR_ZERO * scale => {
                    let median = if first > 0.0 { first } else { least_positive };
                    law(graph, "lognormal", [libm::log(median), WIDTH_OF_LOG])
                }
                _ => law(graph, "normal", [first, WIDTH * scale]),
            };
            let copy = problem.meshes[replicate].condition.binding(unknown);
            problem.model.unknowns[copy].law = prior;
        }
    }
}

/// The first value that a replicate's data give a state, and their scale. A state that is not observed begins near zero.
fn first_value(problem: &TrainingProblem, state: usize, replicate: usize) -> (f64, f64) {
    let name = &problem.model.states[state].name;
    let namesake = || problem.outputs.iter().position(|own| own.name == *name);
    let Some(output) = problem.output_of(state).or_else(namesake) else {
        return (0.0, problem.outputs[0].scale);
    };
    let output = &problem.outputs[output];
    let mut values = output.training_values(&problem.meshes[replicate..=replicate]);
    (values.next().unwrap_or(output.level), output.scale)
}

fn least_positive(problem: &TrainingProblem, state: usize) -> f64 {
    let outputs = problem.output_of(state).into_iter();
    let values = outputs.flat_map(|at| problem.outputs[at].training_values(&problem.meshes));
    let positive = values.filter(|&value| value > 0.0);
    positive.fold(f64::INFINITY, f64::min)
}

fn law(graph: &mut Graph, family: &str, arguments: [f64; 2]) -> Law {
    Law {
        family: Family::named(family).expect("it is one of the families"),
        arguments: arguments.map(|value| graph.constant(value)).into(),
        min: f64::NEG_INFINITY,
        max: f64::INFINITY,
    }
}
