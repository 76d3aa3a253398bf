//! What a model says of its events, and of its steady starts.

use super::interval::Interval;
use super::{Event, Graph, Model, Node, Op, Timing, Trigger, Variable};

/// How often one event may be repeated. Each time costs every run a stop.
pub const MAX_REPEATS: usize = 100_000;
/// A last repeat within this share of the interval from `until` is at it.
const ROUNDING: f64 = 1e-9;

impl Timing {
    /// The times that these values of the nodes give, unless they are not numbers or are past the limit.
    pub fn times([first, every, until]: [f64; 3]) -> Option<impl Iterator<Item = f64>> {
        let repeats = match first {
            f64::INFINITY => -1.0,
            _ => ((until - first) / every + ROUNDING).floor(),
        };
        let is_valid = every > 0.0 && every.is_finite() && repeats < MAX_REPEATS as f64;
        let count = (repeats + 1.0) as usize;
        is_valid.then(|| (0..count).map(move |repeat| first + repeat as f64 * every))
    }
}

impl Event {
    /// The times that are plain numbers in the text.
    pub fn times(&self) -> &[f64] {
        match &self.trigger {
            Trigger::At { times, .. } => times,
            Trigger::Each { .. } | Trigger::When(_) => &[],
        }
    }

    /// The input after `at each`.
    pub fn dose(&self) -> Option<usize> {
        match self.trigger {
            Trigger::Each { input, .. } => Some(input),
            Trigger::At { .. } | Trigger::When(_) => None,
        }
    }
}

impl Model {
    /// The test of each `when`.
    pub fn tests(&self) -> Vec<Node> {
        self.events.iter().filter_map(Event::test).collect()
    }

    /// All whose comparisons a solver must locate.
    pub fn rates_and_tests(&self) -> Vec<Node> {
        [self.rates(), self.tests()].concat()
    }

    /// Whether an unknown or a draw sets the time of an event.
    pub fn is_moving(&self, event: &Event) -> bool {
        let is_of_run = |it: &Variable| matches!(it, Variable::Unknown(_) | Variable::Draw(_));
        self.depends(&event.timing_nodes(), is_of_run)
    }

    /// The events whose times differ from run to run.
    pub fn unscheduled_events(&self) -> impl Iterator<Item = &Event> {
        let events = self.events.iter();
        events.filter(|event| event.test().is_some() || self.is_moving(event))
    }

    /// Whether such an event changes what a row measures, so that the likelihood leaps as it passes that row.
    pub fn has_cliffs(&self) -> bool {
        let observed = self.observations.iter().flat_map(|it| it.outcome.nodes());
        let read = self.graph.variables(&Vec::from_iter(observed.copied()));
        self.unscheduled_events()
            .any(|event| self.changes_any(event, &read))
    }

    /// The earliest and the latest time that the priors allow a timing.
    pub fn bounds_of(&self, timing: Timing) -> Interval {
        let bounds = |node| self.graph.interval(node, &|it| self.support_of(it));
        [bounds(timing.first)[0], bounds(timing.until)[1]]
    }

    /// Whether an event changes any state among these variables.
    pub fn changes_any(&self, event: &Event, variables: &[Variable]) -> bool {
        let mut states = event.states.iter().enumerate();
        states.any(|(index, &after)| {
            let state = Variable::State(index);
            variables.contains(&state) && self.graph.op(after) != Op::Variable(state)
        })
    }

    /// The states' rates, and what the networks in them read.
    pub fn rates_and_their_terms(&self) -> Vec<Node> {
        let inputs = self.networks.iter().flat_map(|network| &network.inputs);
        let mut nodes = self.rates_in_full();
        nodes.extend(inputs.map(|input| input.node));
        nodes
    }

    /// Whether the states read an input as it varies in time, and not only at the start or in the rows of doses.
    pub fn follows_input(&self, input: usize) -> bool {
        let mut nodes = [self.rates_and_their_terms(), self.tests()].concat();
        let events = self.events.iter().filter(|event| event.dose().is_none());
        nodes.extend(events.flat_map(|event| &event.states));
        self.depends(&nodes, |&variable| variable == Variable::Input(input))
    }

    /// Whether an input is nothing to the states but the amount of doses. Between those it is then 0, and stops no run.
    pub fn is_only_an_amount(&self, input: usize) -> bool {
        let starts: Vec<_> = self.states.iter().filter_map(|it| it.start).collect();
        self.events.iter().any(|event| event.dose() == Some(input))
            && !self.follows_input(input)
            && !self.depends(&starts, |&it| it == Variable::Input(input))
    }

    /// The names after `at each`.
    pub fn dose_columns(&self) -> Vec<String> {
        let inputs = self.events.iter().filter_map(Event::dose);
        inputs.map(|it| self.inputs[it].name.clone()).collect()
    }

    /// Whether a state's start waits for the model to settle.
    pub fn starts_steady(&self, state: usize) -> bool {
        let mut starts = self.steady.iter().flat_map(|steady| &steady.starts);
        starts.any(|&(own, _)| own == state)
    }

    /// What an event's kernel is told: the clock's variables, and then each input's slope.
    pub fn clock_and_slopes(&self) -> Vec<Variable> {
        let mut variables = self.clock_variables();
        variables.extend((0..self.inputs.len()).map(Variable::Auxiliary));
        variables
    }
}

impl Graph {
    /// The states that `roots` read, and those that the `rates` of those read, and so on.
    pub fn upstream(&self, rates: &[Node], roots: &[Node]) -> Vec<usize> {
        let mut states = Vec::new();
        let mut fresh = roots.to_vec();
        while !fresh.is_empty() {
            for variable in self.variables(&std::mem::take(&mut fresh)) {
                if let Variable::State(state) = variable
                    && !states.contains(&state)
                {
                    states.push(state);
                    fresh.push(rates[state]);
                }
            }
        }
        states
    }

    /// How fast `roots` change with the clock alone, in the variables of [`Model::clock_and_slopes`].
    pub fn clock_rates(&mut self, roots: &[Node]) -> Vec<Node> {
        self.tangents(roots, |graph, variable| match variable {
            Variable::Time => Some(graph.constant(1.0)),
            Variable::Input(input) => Some(graph.variable(Variable::Auxiliary(input))),
            _ => None,
        })
    }
}
