//! From a text to its model.

use super::syntax::{self, Token};
use super::{Model, Node, lower};
use crate::error::{Result, Text};

impl Model {
    pub fn parse(source: &str) -> Result<Self> {
        Self::parse_as(source, Text::Model)
    }

    /// Like [`Self::parse`], with errors placed in `text`.
    pub fn parse_as(source: &str, text: Text) -> Result<Self> {
        let statements = syntax::parse_as(source, text)?;
        let words = |statement: &syntax::Statement| -> Vec<&str> {
            let line = &source[statement.bytes.clone()];
            let is_word = |token: &Token| !matches!(token, Token::Comment | Token::End);
            syntax::tokens(line)
                .filter(|(token, _)| is_word(token))
                .map(|(_, bytes)| &line[bytes])
                .collect()
        };
        let wording = crate::math::fingerprint(&statements.iter().map(words).collect::<Vec<_>>());
        Ok(Self {
            wording,
            ..lower::lower(source, text, &statements, &[])?.0
        })
    }

    /// A model, and the nodes of further expressions in its names.
    pub fn parse_with(source: &str, expressions: &[&str]) -> Result<(Self, Vec<Node>)> {
        let statements = syntax::parse(source)?;
        let mut whole = source.to_string();
        let mut more = Vec::new();
        for expression in expressions {
            let start = whole.len() + 1;
            whole = format!("{whole}\n{expression}");
            // Padding keeps the expression's places true of the joined text.
            more.push(syntax::parse_expression(&format!(
                "{}{expression}",
                " ".repeat(start)
            ))?);
        }
        lower::lower(&whole, Text::Model, &statements, &more)
    }
}
