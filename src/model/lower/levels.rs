//! Lines such as `k[subject] ~ ...`, which ask for an unknown at each level of some data columns.

use super::lowering::Lowering;
use crate::error::{Error, Result};
use crate::model::parts::EACH_REPLICATE;
use crate::model::syntax::Statement;
use crate::model::{Factor, Indexed};
use std::ops::Range;

impl Lowering<'_> {
    /// Gives these unknowns the levels that their statement names.
    pub(super) fn index(&mut self, unknowns: Range<usize>, statement: &Statement) {
        let Some(names) = &statement.factors else {
            return;
        };
        for name in names {
            let is_known = self.model.factors.iter().any(|it| it.name == name.text);
            if !is_known && name.text != EACH_REPLICATE {
                self.model.factors.push(Factor {
                    name: name.text.clone(),
                    place: self.place(&name.bytes),
                });
            }
        }
        self.model.indexed.push(Indexed {
            unknowns,
            factors: names.iter().map(|name| name.text.clone()).collect(),
        });
    }

    /// Refuses levels that the model's other lines leave no room for.
    pub(super) fn check_levels(&self) -> Result<()> {
        let model = &self.model;
        if let Some((cycles, _)) = model.cycles.as_ref().zip(model.indexed.first()) {
            let message = "`cycles` cannot be combined with an unknown for each level, or with a random walk.";
            let error = Error::new(message).at(cycles.place);
            return Err(error.hint("Observe the series itself, or fit each level on its own."));
        }
        if let Some((walk, _)) = model.walks.first().zip(model.networks.first()) {
            let error = Error::new("`random_walk` cannot be combined with `nn`.").at(walk.place);
            return Err(error.hint("To learn a term that changes in time, write `nn(t)`."));
        }
        Ok(())
    }
}
