//! States that cannot be negative, and populations that are followed by their logarithms.
//!
//! A population that crashes far below the noise recovers after a time that is set by how far it fell. To learn that,
//! its rate must vanish with it, and no observation may take it below zero. So the solver follows u = log(x/unit),
//! with u' = x'/x, and a term in its rate is the network's output times x/unit.

use super::coordinate::Coordinate;
use super::network::Factor;
use super::problem::TrainingProblem;
use crate::model::interval::{ANY, Interval, NON_NEGATIVE};
use crate::model::{Graph, Model, Node, Variable};

/// A term, and the input of its network that is to multiply it.
struct Multiplied {
    network: usize,
    term: usize,
    input: usize,
}

/// Marks each state that the known part of the model keeps from going below zero, whatever the networks give.
/// `left_out` are the unknowns that stand for starts which the model leaves out.
pub fn mark_non_negative(problem: &mut TrainingProblem, left_out: &[usize]) {
    let model = &problem.model;
    let bounds = |variable: Variable| bounds(problem, variable);
    let starts = model.starts().into_iter();
    let starts = starts.map(|start| model.graph.interval(start, &bounds)[0] >= 0.0);
    let mut starts: Vec<_> = starts.collect();
    for state in left_out
        .iter()
        .filter_map(|&at| model.unknowns[at].start_of)
    {
        let output = problem.output_of(state).map(|at| &problem.outputs[at]);
        starts[state] = output.is_some_and(|output| output.starts_positive(&problem.meshes));
    }
    let non_negative = model.non_negative_states(starts, &bounds);
    for state in (0..non_negative.len()).filter(|&state| non_negative[state]) {
        problem.coordinates[state] = Coordinate::NonNegative;
    }
}

/// What is known of a variable other than a state, before anything is fitted.
fn bounds(problem: &TrainingProblem, variable: Variable) -> Interval {
    let meshes = problem.meshes.iter();
    let hull = |[low, high]: Interval, value: f64| [low.min(value), high.max(value)];
    let empty = [f64::INFINITY, f64::NEG_INFINITY];
    match variable {
        Variable::Time => meshes
            .flat_map(|mesh| [mesh.start(), mesh.end()])
            .fold(empty, hull),
        Variable::Input(input) => meshes
            .flat_map(|mesh| mesh.condition.schedule.inputs[input].values.iter().copied())
            .fold(empty, hull),
        Variable::Term(term) => {
            let networks = problem.networks.iter();
            let mut owners = networks.flat_map(|own| own.outputs.iter().map(move |_| own));
            match owners.nth(term) {
                Some(network) if network.positive => NON_NEGATIVE,
                _ => ANY,
            }
        }
        _ => problem.model.support_of(variable),
    }
}

/// Takes the logarithm of each state that is seen to be positive, and whose known terms vanish with it.
pub fn take_logs(problem: &mut TrainingProblem) {
    for state in 0..problem.states() {
        let Some(unit) = population_size(problem, state) else {
            continue;
        };
        let Some(terms) = terms_to_multiply(&problem.model, state) else {
            continue;
        };
        problem.coordinates[state] = Coordinate::Logarithm { unit };
        for own in terms {
            let input = own.input;
            problem.networks[own.network].factors[own.term].push(Factor { input, unit });
        }
    }
}

/// The usual size of a state, if its data and its start could be a population's.
fn population_size(problem: &TrainingProblem, state: usize) -> Option<f64> {
    let output = &problem.outputs[problem.output_of(state)?];
    let start = problem.model.graph.value(problem.model.starts()[state]);
    let is_population = output.looks_positive(&problem.meshes)
        && start.is_none_or(|start| start > 0.0)
        && !problem.remembered.contains(&state);
    is_population.then(|| libm::hypot(output.level, output.scale))
}

/// The terms that must be multiplied by a state for its rate to vanish with it, if that is enough.
fn terms_to_multiply(model: &Model, state: usize) -> Option<Vec<Multiplied>> {
    let mut graph = model.graph.clone();
    let own = &model.states[state];
    let at_zero = without(&mut graph, own.rate, &[Variable::State(state)]);
    let terms: Vec<_> = (0..model.terms().count()).map(Variable::Term).collect();
    let known = without(&mut graph, at_zero, &terms);
    if graph.value(known) != Some(0.0) {
        return None;
    }
    let left = graph.variables(&[at_zero]);
    let mut terms = terms.iter();
    let mut multiplied = Vec::new();
    for (index, network) in model.networks.iter().enumerate() {
        for (term, variable) in terms.by_ref().take(network.terms.len()).enumerate() {
            if left.contains(variable) {
                let mut inputs = network.inputs.iter();
                multiplied.push(Multiplied {
                    network: index,
                    term,
                    input: inputs.position(|input| input.node == own.value)?,
                });
            }
        }
    }
    Some(multiplied)
}

/// An expression with some of its variables at zero.
fn without(graph: &mut Graph, node: Node, variables: &[Variable]) -> Node {
    let zero = graph.constant(0.0);
    let images = graph.substitute(&[node], |_, variable| {
        variables.contains(&variable).then_some(zero)
    });
    images[0]
}
