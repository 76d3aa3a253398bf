//! What reactions add to the states' rates, under each kinetics. Under none does a reaction use up more than there is.

use super::interval::{ANY, Interval, NON_NEGATIVE};
use super::{Binary, Graph, Kinetics, Model, Node, Op, Reaction, Variable, expand};
use crate::error::{Error, Result};

impl Model {
    /// Whether reactions change this state and nothing else does, but for events.
    pub fn is_count(&self, state: usize) -> bool {
        self.reactions.as_ref().is_some_and(|reactions| {
            let mut changes = reactions.list.iter().flat_map(|reaction| &reaction.changes);
            self.graph.value(reactions.drifts[state]) == Some(0.0)
                && changes.any(|it| it.0 == state)
        })
    }

    /// Adds a reaction to the rates of its states, or refuses one that cannot be a reaction.
    pub(super) fn add_flow(&mut self, reaction: &Reaction) -> Result<()> {
        let error = |what: &str| {
            Error::new(format!("The rate of `{}` {what}.", reaction.text)).at(reaction.place)
        };
        let [least, greatest] = self.bounds(reaction, reaction.rate);
        if least < 0.0 && greatest <= 0.0 {
            return Err(error("is negative").hint(
                "Write it without the minus sign: the arrow already takes away what stands on its left.",
            ));
        }
        let flow = self.flow(reaction, reaction.rate);
        self.add_changes(reaction, flow);
        Ok(())
    }

    /// Bounds on an expression, where the reaction's own states are not negative.
    fn bounds(&self, reaction: &Reaction, node: Node) -> Interval {
        let own = || reaction.reactants.iter().chain(&reaction.changes);
        self.graph.interval(node, &|variable| match variable {
            Variable::State(state) if own().any(|it| it.0 == state) => NON_NEGATIVE,
            Variable::State(_) => ANY,
            other => self.support_of(other),
        })
    }

    /// `rate`, but stopped when a state that the reaction uses up has run out.
    fn flow(&mut self, reaction: &Reaction, mut rate: Node) -> Node {
        for (state, _) in reaction.used_up() {
            let at_zero = without(&mut self.graph, rate, state);
            if self.bounds(reaction, at_zero)[1] > 0.0 {
                let x = self.graph.variable(Variable::State(state));
                let names = [("x", x), ("rate", rate)];
                rate = expand(&mut self.graph, "if(0 < x, rate, min(rate, 0))", &names);
            }
        }
        rate
    }

    fn add_changes(&mut self, reaction: &Reaction, flow: Node) {
        for &(state, change) in &reaction.changes {
            let size = self.graph.constant(change.abs());
            let term = self.graph.multiply(size, flow);
            let total = &mut self.states[state].rate;
            *total = if change > 0.0 {
                self.graph.add(*total, term)
            } else {
                self.graph.subtract(*total, term)
            };
        }
    }

    /// Has the reactions run this way. A model is parsed with [`Kinetics::Rates`], and leaves it only once.
    pub fn set_kinetics(&mut self, kinetics: Kinetics) -> Result<()> {
        let reactions = self.reactions.as_mut();
        let Some(reactions) = reactions.filter(|it| it.kinetics == Kinetics::Rates) else {
            return Ok(());
        };
        reactions.kinetics = kinetics;
        if kinetics == Kinetics::Rates {
            return Ok(());
        }
        let reactions = reactions.clone();
        for reaction in &reactions.list {
            if self.depends(&[reaction.rate], |it| matches!(it, Variable::Noise(_))) {
                let text = &reaction.text;
                let message = format!(
                    "The rate of `{text}` has white noise in it, so the reaction can only be run as a rate."
                );
                let hint = "For a rate that fluctuates, use `cir` or `ou`.";
                return Err(Error::new(message).at(reaction.place).hint(hint));
            }
        }
        for (index, state) in self.states.iter().enumerate() {
            let start = state.start.and_then(|start| self.graph.value(start));
            if let Some(start) = start.filter(|&start| start < 0.0 && self.is_count(index)) {
                let name = &state.name;
                let message =
                    format!("`{name}` starts at {start}, but a count cannot be negative.");
                return Err(Error::new(message).at(state.place));
            }
        }
        if kinetics == Kinetics::Diffusion {
            for (state, &drift) in self.states.iter_mut().zip(&reactions.drifts) {
                state.rate = drift;
            }
            reactions.list.iter().for_each(|it| self.add_langevin(it));
        }
        Ok(())
    }

    /// The chemical Langevin equation (Gillespie, 2000) gives each reaction a white noise of its own.
    fn add_langevin(&mut self, reaction: &Reaction) {
        let rate = reaction.defined_at_extinction(&mut self.graph, reaction.rate);
        let rate = self.flow(reaction, rate);
        let noise = self.graph.variable(Variable::Noise(self.noises));
        self.noises += 1;
        let names = [("rate", rate), ("noise", noise)];
        let flow = expand(&mut self.graph, "rate + sqrt(max(rate, 0))*noise", &names);
        self.add_changes(reaction, flow);
    }
}

impl Reaction {
    /// The states that it lessens, and by how much.
    fn used_up(&self) -> impl Iterator<Item = (usize, f64)> {
        let lessened = self.changes.iter().filter(|it| it.1 < 0.0);
        lessened.map(|&(state, change)| (state, -change))
    }

    /// The rate of its jumps, given its `rate` in any form: zero where a jump would take a state below zero.
    pub fn propensity(
        &self,
        graph: &mut Graph,
        rate: Node,
        is_count: &dyn Fn(usize) -> bool,
    ) -> Node {
        let mut rate = self.defined_at_extinction(graph, rate);
        for (state, needed) in self.used_up() {
            if !(needed == 1.0 && is_count(state) && vanishes(graph, rate, state)) {
                let x = graph.variable(Variable::State(state));
                let names = [("x", x), ("needed", graph.constant(needed)), ("rate", rate)];
                rate = expand(graph, "if(needed <= x, rate, 0)", &names);
            }
        }
        rate
    }

    /// `rate`, but zero and not 0/0 where a reactant that it is proportional to has died out, as in `S*I/(S + I)`.
    fn defined_at_extinction(&self, graph: &mut Graph, mut rate: Node) -> Node {
        let is_state = |variable: &Variable| matches!(variable, Variable::State(_));
        let divides_by_a_state = graph.needed(&[rate]).into_iter().any(|node| {
            matches!(graph.op(node), Op::Binary(Binary::Divide, _, divisor)
                if graph.variables(&[divisor]).iter().any(is_state))
        });
        for &(state, _) in self.reactants.iter().filter(|_| divides_by_a_state) {
            if vanishes(graph, rate, state) {
                let x = graph.variable(Variable::State(state));
                let zero = graph.constant(0.0);
                rate = graph.select(x, rate, zero);
            }
        }
        rate
    }
}

/// `rate` where a state is zero.
fn without(graph: &mut Graph, rate: Node, state: usize) -> Node {
    let zero = graph.constant(0.0);
    graph.substitute(&[rate], |_, it| {
        (it == Variable::State(state)).then_some(zero)
    })[0]
}

fn vanishes(graph: &mut Graph, rate: Node, state: usize) -> bool {
    let at_zero = without(graph, rate, state);
    // A state over itself folds to NaN.
    graph
        .value(at_zero)
        .is_some_and(|it| it == 0.0 || it.is_nan())
}
