//! Names for the unknowns that Learn writes into a model.

use crate::model::syntax::{Token, tokens};

/// Hands out names that a model's text does not yet use.
pub struct Names(indexmap::IndexSet<String>);

impl Names {
    pub fn new(source: &str) -> Self {
        let names = tokens(source).filter(|(token, _)| *token == Token::Name);
        Self(names.map(|(_, bytes)| source[bytes].into()).collect())
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        (1..)
            .map(|number| format!("{stem}{number}"))
            .find(|name| self.0.insert(name.clone()))
            .expect("names do not run out")
    }
}
