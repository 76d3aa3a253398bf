//! From a text to its model.

use super::syntax::{self, Token};
use super::{Model, Node, lower};
use crate::error::{Error, Result, Text};
use crate::math::fingerprint;
use crate::table::Calendar;

impl Model {
    pub fn parse(source: &str) -> Result<Self> {
        Self::parse_dated(source, None)
    }

    /// A model for data that may have dates.
    pub fn parse_dated(source: &str, calendar: Option<Calendar>) -> Result<Self> {
        Self::parse_as(source, Text::Model, calendar)
    }

    /// Like [`Self::parse_dated`], with errors placed in `text`.
    pub fn parse_as(source: &str, text: Text, calendar: Option<Calendar>) -> Result<Self> {
        Self::parse_over(source, text, calendar, None)
    }

    /// Like [`Self::parse_as`], for runs within `span`. Only then does a random walk have its knots.
    pub fn parse_over(
        source: &str,
        text: Text,
        calendar: Option<Calendar>,
        span: Option<[f64; 2]>,
    ) -> Result<Self> {
        let statements = syntax::parse_as(source, text)?;
        let words = |statement: &syntax::Statement| -> Vec<&str> {
            let line = &source[statement.bytes.clone()];
            let is_word = |token: &Token| !matches!(token, Token::Comment | Token::End);
            syntax::tokens(line)
                .filter(|(token, _)| is_word(token))
                .map(|(_, bytes)| &line[bytes])
                .collect()
        };
        let mut wording = fingerprint(&statements.iter().map(words).collect::<Vec<_>>());
        // The same dates are other times on another calendar.
        if syntax::tokens(source).any(|(token, _)| token == Token::Date) {
            wording = fingerprint(&(wording, calendar));
        }
        Ok(Self {
            wording,
            calendar,
            ..lower::lower(source, text, calendar, span, &statements, &[])?.0
        })
    }

    /// A model, and the nodes of further expressions in its names.
    pub fn parse_with(
        source: &str,
        calendar: Option<Calendar>,
        expressions: &[&str],
    ) -> Result<(Self, Vec<Node>)> {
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
        lower::lower(&whole, Text::Model, calendar, None, &statements, &more)
    }

    /// Refuses a model whose dates have no calendar.
    pub fn check_dates(&self) -> Result<()> {
        self.date_without_calendar.map_or(Ok(()), |place| {
            let error = Error::new("This is a date, but the study has no data with dates.");
            Err(error
                .at(place)
                .hint("Give a number, or add dated data. To subtract, put spaces around each `-`."))
        })
    }
}
