//! Statements with data columns in square brackets: `k[subject] ~ ...`, `x(0)[site] ~ ...`, `b[site] = random_walk(...)`.

use super::parser::Parser;
use super::{Form, Name, Token};
use crate::error::Result;

const USAGE: &str =
    "Write `k[subject] ~ lognormal(0, 1)`, with the name of a data column in the brackets.";
/// The tokens of `x(0)`.
const START_LENGTH: usize = 4;

impl Parser<'_> {
    /// `x[t + 1]` is left for the hint about maps.
    pub(super) fn is_indexed(&self) -> bool {
        let bracket = if self.is_at_start() { START_LENGTH } else { 1 };
        self.peek() == Token::Name
            && self.look(bracket).0 == Token::OpenList
            && self.word(bracket + 1) != "t"
    }

    fn is_at_start(&self) -> bool {
        (self.word(1), self.word(2), self.word(3)) == ("(", "0", ")")
    }

    pub(super) fn indexed(&mut self) -> Result<(Form, Vec<Name>)> {
        let is_start = self.is_at_start();
        let name = self.name(USAGE)?;
        while self.peek() != Token::OpenList {
            self.advance();
        }
        let opened = self.advance();
        let factors = match self.peek() {
            Token::CloseList => Vec::new(),
            _ => self.list(|parser| parser.name(USAGE))?,
        };
        self.expect(Token::CloseList, "`]`", USAGE)?;
        let brackets = self.since(opened.start);
        let form = match self.peek() {
            Token::Tilde => {
                self.advance();
                match is_start {
                    true => Form::StartPrior(name, self.expression()?),
                    false => Form::Prior(name, self.expression()?),
                }
            }
            Token::Equals if !is_start && self.word(1) == "random_walk" => {
                self.advance();
                Form::Define(vec![name], self.expression()?)
            }
            _ => {
                let message = "Only an unknown or a random walk takes a column in square brackets.";
                let hint = "Remove the brackets. Each replicate has its own states, and a formula has the levels of the unknowns in it.";
                return Err(self.error(brackets, message).hint(hint));
            }
        };
        Ok((form, factors))
    }
}
