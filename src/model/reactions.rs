//! What reactions add to the states' rates, under each kinetics.

use super::{Kinetics, Model, Variable, expand};

impl Model {
    /// Has the reactions run this way. A model is parsed with [`Kinetics::Rates`], and leaves it only once.
    pub fn set_kinetics(&mut self, kinetics: Kinetics) {
        let reactions = self.reactions.as_mut();
        let Some(reactions) = reactions.filter(|it| it.kinetics == Kinetics::Rates) else {
            return;
        };
        reactions.kinetics = kinetics;
        if kinetics != Kinetics::Diffusion {
            return;
        }
        // The chemical Langevin equation (Gillespie, 2000) gives each reaction a white noise of its own.
        for reaction in &reactions.list {
            let noise = self.graph.variable(Variable::Noise(self.noises));
            self.noises += 1;
            let names = [("rate", reaction.rate), ("noise", noise)];
            let fluctuation = expand(&mut self.graph, "sqrt(max(rate, 0))*noise", &names);
            for &(state, change) in &reaction.changes {
                let change = self.graph.constant(change);
                let term = self.graph.multiply(change, fluctuation);
                self.states[state].rate = self.graph.add(self.states[state].rate, term);
            }
        }
    }
}
