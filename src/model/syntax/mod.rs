//! The model as it was written: tokens for highlighting, and statements for typesetting and lowering.

mod event;
mod expression;
mod indexed;
mod parser;
mod reaction;
mod statement;
mod token;
mod tree;

pub use token::{Token, tokens};
pub use tree::{
    Argument, EVENT_WORDS, Expr, Form, KEYWORDS, Kind, Name, Occasion, Operator, Recurrence,
    STEADY, Species, Statement,
};

use crate::error::{Error, Result, Text};

const MAX_BYTES: usize = 64 * 1024;

pub fn parse(source: &str) -> Result<Vec<Statement>> {
    parse_as(source, Text::Model)
}

pub(super) fn parse_as(source: &str, text: Text) -> Result<Vec<Statement>> {
    if source.len() > MAX_BYTES {
        return Err(Error::new("The model is longer than the limit of 64 KB."));
    }
    parser::Parser::new(source, text).statements()
}

/// A text that is one expression.
pub fn parse_expression(source: &str) -> Result<Expr> {
    let mut parser = parser::Parser::new(source, Text::Model);
    let expression = parser.expression()?;
    parser.end_of_statement()?;
    Ok(expression)
}
