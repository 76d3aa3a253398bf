//! Expressions, by precedence: `or`, `and`, comparisons, sums, products, signs, powers.

use super::parser::Parser;
use super::{Argument, Expr, Kind, Operator, Token};
use crate::error::Result;
use crate::table::Date;

const MAX_NESTING: usize = 128;
const TIGHTEST: u8 = 4;

fn precedence(operator: Operator) -> u8 {
    match operator {
        Operator::Multiply | Operator::Divide => TIGHTEST,
        Operator::Add | Operator::Subtract => 3,
        Operator::And => 1,
        Operator::Or => 0,
        _ => 2,
    }
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.chain(0)
    }

    /// The operator that comes next, after a whole expression.
    fn operator(&self) -> Option<Operator> {
        match self.peek() {
            Token::Operator(operator) => Some(operator),
            Token::Name => Operator::of_word(self.word(0)),
            _ => None,
        }
    }

    fn chain(&mut self, level: u8) -> Result<Expr> {
        let part = |parser: &mut Self| {
            if level == TIGHTEST {
                parser.signed()
            } else {
                parser.chain(level + 1)
            }
        };
        let first = part(self)?;
        let mut rest = Vec::new();
        while let Some(operator) = self.operator()
            && precedence(operator) == level
        {
            self.advance();
            rest.push((operator, part(self)?));
        }
        let bytes = self.since(first.bytes.start);
        Ok(if rest.is_empty() {
            first
        } else {
            Expr {
                kind: Kind::Chain(first.into(), rest),
                bytes,
            }
        })
    }

    /// Every way of nesting passes through here, so this is where depth is counted.
    fn signed(&mut self) -> Result<Expr> {
        let start = self.look(0).1;
        if self.depth > MAX_NESTING {
            return Err(self
                .error(
                    start,
                    format!("This is nested deeper than the limit of {MAX_NESTING}."),
                )
                .hint("Give its inner parts names of their own."));
        }
        self.depth += 1;
        let kind = if self.accept(Token::Operator(Operator::Subtract)) {
            Kind::Negate(self.signed()?.into())
        } else if self.accept(Token::Operator(Operator::Add)) {
            self.signed()?.kind
        } else {
            let base = Expr {
                kind: self.atom()?,
                bytes: self.since(start.start),
            };
            if self.accept(Token::Power) {
                Kind::Power(base.into(), self.signed()?.into())
            } else {
                base.kind
            }
        };
        self.depth -= 1;
        Ok(Expr {
            kind,
            bytes: self.since(start.start),
        })
    }

    fn atom(&mut self) -> Result<Kind> {
        match self.peek() {
            Token::Number => {
                let value = self
                    .word(0)
                    .replace('−', "-")
                    .parse()
                    .ok()
                    .filter(|value: &f64| value.is_finite());
                let bytes = self.advance();
                let too_large = || {
                    self.error(bytes, "This number is too large.")
                        .hint("The largest is about 1e308.")
                };
                value.map(Kind::Number).ok_or_else(too_large)
            }
            Token::Date => self.date().map(Kind::Date),
            Token::Name if self.look(1).0 == Token::Open => {
                let name = self.name("")?;
                let arguments = self.enclosed(Token::Close, |parser| match parser.peek() {
                    Token::Close => Ok(Vec::new()),
                    _ => parser.list(Self::argument),
                })?;
                Ok(Kind::Call(name, arguments))
            }
            Token::Name
                if self.look(1).0 == Token::OpenList
                    && self.look(3).0 == Token::CloseList
                    && self.word(2) != "t" =>
            {
                let name = self.word(0);
                let bytes = self.look(0).1.start..self.look(3).1.end;
                let error = self.error(
                    bytes,
                    "An expression names an unknown without square brackets.",
                );
                let hint = format!(
                    "Write `{name}`. Each replicate then takes the value of its own level."
                );
                Err(error.hint(hint).fix(name))
            }
            Token::Name => Ok(Kind::Name(self.name("")?.text)),
            Token::Open => Ok(Kind::Group(
                self.enclosed(Token::Close, Self::expression)?.into(),
            )),
            Token::OpenList => {
                Ok(Kind::List(self.enclosed(Token::CloseList, |parser| {
                    parser.list(Self::expression)
                })?))
            }
            _ => Err(self.unexpected(
                "a number or a name",
                "Complete the expression on this line.",
            )),
        }
    }

    fn date(&mut self) -> Result<Date> {
        let text = self.word(0).trim_matches(['"', '\'']);
        let bytes = self.advance();
        Date::parse(&text.replace(['−', '–'], "-")).ok_or_else(|| {
            self.error(bytes, format!("There is no date {text}."))
                .hint("Write year, month and day. To subtract, put spaces around each `-`.")
        })
    }

    fn argument(&mut self) -> Result<Argument> {
        let name = if self.look(1).0 == Token::Equals {
            Some(self.name("Compare with `==`.")?)
        } else {
            None
        };
        if name.is_some() {
            self.advance();
        }
        Ok(Argument {
            name,
            value: self.expression()?,
        })
    }

    fn enclosed<T>(
        &mut self,
        close: Token,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let opener = self.word(0);
        let closer = if close == Token::Close { "`)`" } else { "`]`" };
        let opened = self.advance();
        let content = inside(self)?;
        match self.peek() {
            _ if self.accept(close) => Ok(content),
            Token::End => Err(self
                .error(opened, format!("This `{opener}` is never closed."))
                .hint(format!("Add {closer} on the same line."))),
            _ => Err(self.leftover(
                closer,
                "Check the brackets, and write decimals with a point.",
            )),
        }
    }
}
