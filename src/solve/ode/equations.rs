//! A model's rates in one regime, and the kernels that are built from them.

use crate::kernel::Kernel;
use crate::model::{Graph, Node, Signature, Variable};
use crate::solve::with_sensitivities;

#[derive(Clone)]
pub struct Equations {
    pub graph: Graph,
    pub rates: Vec<Node>,
    /// Whether a rate has a root of a state, whose slope near zero can be beyond any explicit step.
    pub has_steep_roots: bool,
    /// What holds through a step: the run's variables, and then any that say which side of a switch it is on.
    pub fixed: Vec<Variable>,
    pub clock: Vec<Variable>,
    /// The unknowns that sensitivities are followed for.
    pub directions: Vec<usize>,
}

impl Equations {
    /// The states, and then their sensitivities.
    pub fn passed(&self) -> Vec<Variable> {
        let size = self.rates.len() * (1 + self.directions.len());
        (0..size).map(Variable::State).collect()
    }

    /// `roots`, followed by their derivatives in each direction.
    pub fn with_sensitivities(&mut self, roots: &[Node]) -> Vec<Node> {
        with_sensitivities(&mut self.graph, roots, self.rates.len(), &self.directions)
    }

    /// `build` is [`Kernel::new`] or [`Kernel::interpreted`].
    pub fn kernel<const N: usize>(
        &self,
        build: fn(&Graph, &Signature, &[Node]) -> Kernel<N>,
        outputs: &[Node],
    ) -> Kernel<N> {
        let signature = Signature {
            passed: &self.passed(),
            fixed: &self.fixed,
            live: &self.clock,
        };
        build(&self.graph, &signature, outputs)
    }

    /// The magnitude of each rate's terms, and then each rate's derivative by its own state.
    pub fn conditioning<const N: usize>(&mut self) -> Kernel<N> {
        let mut outputs = self.graph.magnitudes(&self.rates);
        for (state, &rate) in self.rates.iter().enumerate() {
            outputs.extend(self.graph.partials(&[rate], Variable::State(state)));
        }
        self.kernel(Kernel::interpreted, &outputs)
    }

    /// Whether a state's rate is the state times a rate of growth that other things can change.
    pub fn may_recover(&mut self, state: usize) -> bool {
        let rate = [self.rates[state]];
        let zero = self.graph.constant(0.0);
        let own = Variable::State(state);
        let at_zero = self
            .graph
            .substitute(&rate, |_, variable| (variable == own).then_some(zero));
        let is_steady = |variable: &Variable| {
            *variable == own || matches!(variable, Variable::Unknown(_) | Variable::Draw(_))
        };
        at_zero == [zero] && !self.graph.variables(&rate).iter().all(is_steady)
    }
}
