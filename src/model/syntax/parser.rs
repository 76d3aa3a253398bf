//! A cursor over tokens, and the errors that it gives when the next one is not what was wanted.

use super::{Name, Token, tokens};
use crate::error::{Error, Place, Result, Text};
use std::ops::Range;

pub struct Parser<'a> {
    pub source: &'a str,
    text: Text,
    /// Ends with [`Token::End`].
    tokens: Vec<(Token, Range<usize>)>,
    position: usize,
    pub depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str, text: Text) -> Self {
        let mut tokens: Vec<_> = tokens(source)
            .filter(|(token, _)| *token != Token::Comment)
            .collect();
        tokens.push((Token::End, source.len()..source.len()));
        Self {
            source,
            text,
            tokens,
            position: 0,
            depth: 0,
        }
    }

    pub fn is_done(&self) -> bool {
        self.position + 1 >= self.tokens.len()
    }

    /// The token `ahead` places on, with its bytes.
    pub fn look(&self, ahead: usize) -> (Token, Range<usize>) {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)].clone()
    }

    pub fn peek(&self) -> Token {
        self.look(0).0
    }

    pub fn word(&self, ahead: usize) -> &'a str {
        &self.source[self.look(ahead).1]
    }

    pub fn advance(&mut self) -> Range<usize> {
        let bytes = self.look(0).1;
        self.position += 1;
        bytes
    }

    /// The bytes from `start` to the end of the last token taken.
    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.tokens[self.position.min(self.tokens.len()) - 1].1.end
    }

    pub fn accept(&mut self, token: Token) -> bool {
        (self.peek() == token).then(|| self.advance()).is_some()
    }

    pub fn expect(&mut self, token: Token, wanted: &str, hint: &str) -> Result<()> {
        if self.accept(token) {
            Ok(())
        } else {
            Err(self.unexpected(wanted, hint))
        }
    }

    pub fn name(&mut self, hint: &str) -> Result<Name> {
        let name = Name {
            text: self.word(0).into(),
            bytes: self.look(0).1,
        };
        self.expect(Token::Name, "a name", hint).map(|()| name)
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn error(&self, bytes: Range<usize>, message: impl Into<String>) -> Error {
        Error::new(message).at(Place::of(self.text, self.source, bytes))
    }

    pub fn unexpected(&self, wanted: &str, hint: &str) -> Error {
        let (token, bytes) = self.look(0);
        let word = self.word(0);
        match token {
            Token::End => self
                .error(
                    bytes,
                    format!("The statement ends where {wanted} should come."),
                )
                .hint(hint),
            Token::Stray => self
                .error(bytes, format!("`{word}` has no meaning in a model."))
                .hint(match word {
                    "&" => "To require both of two tests, write `t > 5 and t < 6`.",
                    "|" => "Use `abs(x)` for a size, or `a or b` for either of two tests.",
                    "²" | "³" => "Write a power with `^`.",
                    "{" | "}" => "Group with round brackets.",
                    "." => "Names are made of letters, digits and `_`.",
                    _ => "Remove it, or start a comment with `#`.",
                }),
            _ => self
                .error(bytes, format!("Expected {wanted}, but found `{word}`."))
                .hint(hint),
        }
    }

    /// The error for something left over after a whole expression.
    pub fn leftover(&self, wanted: &str, hint: &str) -> Error {
        let (token, bytes) = self.look(0);
        let word = self.word(0);
        let starts_statement =
            matches!(self.look(1).0, Token::Equals | Token::Prime | Token::Tilde);
        match token {
            Token::Name if starts_statement => self
                .error(
                    bytes,
                    format!("A new statement seems to start at `{word}`."),
                )
                .hint("Put it on a line of its own, or after `;`."),
            Token::Name | Token::Number | Token::Date | Token::Open => self
                .error(bytes, format!("An operator is missing before `{word}`."))
                .hint("To multiply, put `*` between them.")
                .fix(format!("*{word}")),
            Token::AtSign | Token::Arrow => self
                .error(bytes, format!("`{word}` belongs only in a reaction."))
                .hint("Write one on a line of its own, as `S + I -> 2 I @ beta*S*I`."),
            Token::Prime => self
                .error(bytes, "A rate cannot be used inside an expression.")
                .hint("Give the rate's formula a name, and use that name in both places."),
            _ => self.unexpected(wanted, hint),
        }
    }

    pub fn end_of_statement(&mut self) -> Result<()> {
        let (token, bytes) = self.look(0);
        match token {
            Token::End => Ok(()),
            Token::Close => Err(self
                .error(bytes, "This `)` closes nothing.")
                .hint("Remove it, or add a `(` before it.")),
            Token::Comma => Err(self
                .error(bytes, "A comma cannot stand here.")
                .hint("Write decimals with a point, and put `;` between statements.")),
            _ => Err(self.leftover(
                "the end of the statement",
                "Compare with `==`, and put `;` between statements.",
            )),
        }
    }
}
