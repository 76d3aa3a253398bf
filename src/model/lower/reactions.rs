//! Reactions, and the rates that they give their states.

use super::lowering::Lowering;
use crate::error::Result;
use crate::model::syntax::{Expr, Form, Name, Species, Statement};
use crate::model::{Kinetics, Reaction, Reactions};
use indexmap::IndexMap;

impl Lowering<'_> {
    /// After the states' own rates, to which these are added.
    pub(super) fn reactions(&mut self, statements: &[Statement]) -> Result<()> {
        let drifts = self.model.rates();
        let mut list = Vec::new();
        for statement in statements {
            if let Form::Reaction {
                name,
                reactants,
                products,
                rate,
            } = &statement.form
            {
                let sides = [reactants, products].map(Vec::as_slice);
                list.push(self.reaction(statement, name.as_ref(), sides, rate)?);
                self.check_size(statement)?;
            }
        }
        self.model.reactions = (!list.is_empty()).then_some(Reactions {
            list,
            drifts,
            kinetics: Kinetics::Rates,
        });
        Ok(())
    }

    fn reaction(
        &mut self,
        statement: &Statement,
        name: Option<&Name>,
        [reactants, products]: [&[Species]; 2],
        rate: &Expr,
    ) -> Result<Reaction> {
        let node = self.rate_node(rate)?;
        let reactants = self.totals(reactants)?;
        let mut changes = self.totals(products)?;
        for (&state, count) in &reactants {
            *changes.entry(state).or_default() -= count;
        }
        changes.retain(|_, change| *change != 0.0);
        if let Some(name) = name {
            let count = self.state_named(name)?;
            let zero = self.model.graph.constant(0.0);
            self.model.states[count].start.get_or_insert(zero);
            changes.insert(count, 1.0);
        }
        let written = &self.source[statement.bytes.start..rate.bytes.start];
        let reaction = Reaction {
            place: self.place(&statement.bytes),
            text: written.trim_end().trim_end_matches('@').trim_end().into(),
            rate: node,
            reactants: reactants.into_iter().collect(),
            changes: changes.into_iter().collect(),
        };
        self.model.add_flow(&reaction)?;
        Ok(reaction)
    }

    /// How many of each state a side has, however often it names them.
    fn totals(&self, side: &[Species]) -> Result<IndexMap<usize, f64>> {
        let mut totals = IndexMap::new();
        for species in side {
            *totals.entry(self.state_named(&species.name)?).or_default() += species.count;
        }
        Ok(totals)
    }
}
