//! Forward sensitivities, as further states.
//!
//! With n states, the vector that is solved for holds the states and then, for each direction, the n derivatives of
//! the states with respect to that unknown.

use crate::model::{Graph, Model, Node, State, Variable};

/// The rate at which `variable` changes with `unknown`, whose sensitivities begin at `offset` if they are followed.
pub fn sensitivity_seed(
    graph: &mut Graph,
    variable: Variable,
    unknown: usize,
    offset: Option<usize>,
) -> Option<Node> {
    match variable {
        Variable::State(state) => Some(graph.variable(Variable::State(offset? + state))),
        Variable::Previous { lag, state } => Some(graph.variable(Variable::Previous {
            lag,
            state: offset? + state,
        })),
        Variable::Delayed { delay, state } => Some(graph.variable(Variable::Delayed {
            delay,
            state: offset? + state,
        })),
        _ => (variable == Variable::Unknown(unknown)).then(|| graph.constant(1.0)),
    }
}

/// `roots`, followed by their derivatives in each direction.
pub fn with_sensitivities(
    graph: &mut Graph,
    roots: &[Node],
    states: usize,
    directions: &[usize],
) -> Vec<Node> {
    let mut all = roots.to_vec();
    for (block, &unknown) in (1..).zip(directions) {
        let offset = Some(block * states);
        all.extend(graph.tangents(roots, |graph, variable| {
            sensitivity_seed(graph, variable, unknown, offset)
        }));
    }
    all
}

/// The model with its sensitivities as further states, for a solver that knows nothing of them.
pub fn augmented(model: &Model, directions: &[usize]) -> Model {
    let mut augmented = model.clone();
    let graph = &mut augmented.graph;
    let states = model.states.len();
    for event in &mut augmented.events {
        event.states = with_sensitivities(graph, &event.states, states, directions);
    }
    if let Some(map) = &mut augmented.map {
        map.next = with_sensitivities(graph, &map.next, states, directions);
    }
    if let Some(steady) = &mut augmented.steady {
        let (own, starts): (Vec<_>, Vec<_>) = steady.starts.iter().copied().unzip();
        let blocks = (0..=directions.len()).map(|block| block * states);
        let places = blocks.flat_map(|first| own.iter().map(move |state| first + state));
        let starts = with_sensitivities(graph, &starts, states, directions);
        steady.starts = places.zip(starts).collect();
    }
    let zero = graph.constant(0.0);
    let histories: Vec<_> = model.histories().map(|it| it.unwrap_or(zero)).collect();
    let histories = with_sensitivities(graph, &histories, states, directions);
    let starts = with_sensitivities(graph, &model.starts(), states, directions);
    let rates = with_sensitivities(graph, &model.rates(), states, directions);
    for index in states..rates.len() {
        augmented.states.push(State {
            start: Some(starts[index]),
            history: model.states[index % states]
                .history
                .map(|_| histories[index]),
            rate: rates[index],
            value: graph.variable(Variable::State(index)),
            ..model.states[index % states].clone()
        });
    }
    augmented
}
