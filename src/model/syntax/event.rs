//! Events: what sets each off, and the states that it changes.

use super::parser::Parser;
use super::{Expr, Form, Occasion, Recurrence, Token};
use crate::error::Result;

const AT: &str = "Write an event as `at t = 5: x = x + 3` or `at each AMT: x = x + AMT`.";
const EACH: &str = "Write `at each AMT: x = x + AMT`, where `AMT` is a data column.";
const EVERY: &str = "Write a repeated event as `at t = 0 every 12 until 72: x = x + 3`.";
const WHEN: &str = "Write `when v > 30: v = -65`.";

impl Parser<'_> {
    /// What follows `at`.
    pub(super) fn timed_event(&mut self) -> Result<Form> {
        if self.accept_word("each") {
            let column = self.name(EACH)?;
            let after = self.accept_word("after").then(|| self.expression());
            let after = after.transpose()?;
            return self.changes(Occasion::Each { column, after }, EACH);
        } else if !self.accept_word("t") {
            return Err(self.unexpected("`t` or `each`", AT));
        }
        self.expect(Token::Equals, "`=`", AT)?;
        let times = self.list(Self::recurrence)?;
        self.changes(Occasion::Times(times), AT)
    }

    /// Whether what follows `when` is a test, and not the step of a map's state of that name.
    pub(super) fn is_test(&self) -> bool {
        (self.word(0), self.word(1), self.word(2)) != ("(", "t", "+")
    }

    /// What follows `when`.
    pub(super) fn tested_event(&mut self) -> Result<Form> {
        let test = self.expression()?;
        self.changes(Occasion::When(test), WHEN)
    }

    fn accept_word(&mut self, word: &str) -> bool {
        self.word(0) == word && self.accept(Token::Name)
    }

    fn recurrence(&mut self) -> Result<Recurrence> {
        let first = self.expression()?;
        let repeats = self.accept_word("every").then(|| self.repeats());
        Ok(Recurrence {
            first,
            repeats: repeats.transpose()?,
        })
    }

    fn repeats(&mut self) -> Result<[Expr; 2]> {
        let every = self.expression()?;
        if !self.accept_word("until") {
            return Err(self.unexpected("`until`", EVERY));
        }
        Ok([every, self.expression()?])
    }

    fn changes(&mut self, occasion: Occasion, hint: &str) -> Result<Form> {
        self.expect(Token::Colon, "`:`", hint)?;
        let changes = self.list(|parser| {
            let state = parser.name(hint)?;
            parser.expect(Token::Equals, "`=`", hint)?;
            Ok((state, parser.expression()?))
        })?;
        Ok(Form::At { occasion, changes })
    }
}
