//! Reactions: `infection: S + I -> 2 I @ beta*S*I/N`.

use super::parser::Parser;
use super::{Form, Operator, Species, Token};
use crate::error::Result;

const USAGE: &str = "Write a reaction and its whole rate as `S + I -> 2 I @ beta*S*I`.";

impl Parser<'_> {
    /// Whether the next statement has an arrow before any `=` or `~`.
    pub(super) fn is_reaction(&self) -> bool {
        let mut tokens = (0..).map(|ahead| self.look(ahead).0);
        let telling = [Token::Arrow, Token::Equals, Token::Tilde, Token::End];
        tokens.find(|token| telling.contains(token)) == Some(Token::Arrow)
    }

    pub(super) fn reaction(&mut self) -> Result<Form> {
        let mut name = None;
        if self.look(1).0 == Token::Colon {
            name = Some(self.name(USAGE)?);
            self.advance();
        }
        let reactants = self.side()?;
        if self.peek() == Token::Operator(Operator::Less) {
            let error = self.error(self.look(0).1, "A reaction goes one way.");
            return Err(error.hint("Write each direction on a line of its own, with its own rate."));
        }
        let arrow = self.look(0).1;
        self.expect(Token::Arrow, "`+` or `->`", USAGE)?;
        let products = self.side()?;
        if reactants.is_empty() && products.is_empty() && name.is_none() {
            return Err(self
                .error(arrow, "This reaction changes nothing.")
                .hint(USAGE));
        }
        self.expect(Token::AtSign, "`@` and the rate", USAGE)?;
        Ok(Form::Reaction {
            name,
            reactants,
            products,
            rate: self.expression()?,
        })
    }

    fn side(&mut self) -> Result<Vec<Species>> {
        let ends = |token| matches!(token, Token::Arrow | Token::AtSign | Token::End);
        if self.peek() == Token::Nothing || (self.word(0) == "0" && ends(self.look(1).0)) {
            self.advance();
        }
        let mut side = Vec::new();
        if ends(self.peek()) {
            return Ok(side);
        }
        loop {
            side.push(self.species()?);
            if !self.accept(Token::Operator(Operator::Add)) {
                return Ok(side);
            }
        }
    }

    fn species(&mut self) -> Result<Species> {
        let mut count = 1.0;
        if self.peek() == Token::Number {
            count = self.word(0).parse().unwrap_or(f64::NAN);
            let bytes = self.advance();
            if !(count > 0.0 && count.is_finite()) {
                let error = self.error(bytes, "A number in a reaction must be above 0.");
                return Err(error.hint(USAGE));
            }
            self.accept(Token::Operator(Operator::Multiply));
        }
        Ok(Species {
            count,
            name: self.name(USAGE)?,
        })
    }
}
