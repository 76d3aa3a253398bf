//! The words of the language, with the spellings that arrive when equations are pasted from a paper.

use super::Operator;
use logos::Logos;
use std::ops::Range;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\u{a0}\u{2009}\u{200b}\u{feff}]+")]
pub enum Token {
    #[regex(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+−]?[0-9]+)?")]
    Number,
    // Only in recent years may a month or a day have one digit, so that `1000-1-1` stays a subtraction.
    #[regex(
        r#"["']?([0-9]{4}[-−–][0-9]{2}[-−–][0-9]{2}|(19|20)[0-9]{2}[-−–][0-9]{1,2}[-−–][0-9]{1,2})([T ][0-9]{1,2}:[0-9]{2}(:[0-9]{2})?)?["']?"#
    )]
    Date,
    // Latin, Greek and Cyrillic letters, and subscripts. Every script would add a large table to the download.
    #[regex(r"[A-Za-z_µÀ-ÖØ-öø-ɏΆ-ϵЀ-ӿ][A-Za-z_µÀ-ÖØ-öø-ɏΆ-ϵЀ-ӿ0-9₀-₉]*")]
    Name,
    #[regex(r"#[^\n]*", allow_greedy = true)]
    Comment,
    #[token("+", |_| Operator::Add)]
    #[regex("[-−–]", |_| Operator::Subtract)]
    #[regex("[*×·⋅∗]", |_| Operator::Multiply)]
    #[regex("[/÷]", |_| Operator::Divide)]
    #[token("<", |_| Operator::Less)]
    #[regex("<=|≤", |_| Operator::LessOrEqual)]
    #[token(">", |_| Operator::Greater)]
    #[regex(">=|≥", |_| Operator::GreaterOrEqual)]
    #[token("==", |_| Operator::Equal)]
    #[regex("!=|≠", |_| Operator::NotEqual)]
    Operator(Operator),
    #[regex(r"\^|\*\*")]
    Power,
    #[regex("['’′]")]
    Prime,
    #[token("=")]
    Equals,
    #[regex("[~∼]")]
    Tilde,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("[")]
    OpenList,
    #[token("]")]
    CloseList,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[regex("-+>|→|⟶")]
    Arrow,
    /// Before a reaction's rate.
    #[token("@")]
    AtSign,
    /// The empty side of a reaction, which may also be left blank.
    #[token("∅")]
    Nothing,
    /// The end of a statement.
    #[regex("[\n;]")]
    End,
    /// A character that the language has no use for.
    Stray,
}

/// Every token of a text, whether or not it is a valid model.
pub fn tokens(source: &str) -> impl Iterator<Item = (Token, Range<usize>)> {
    Token::lexer(source)
        .spanned()
        .map(|(token, bytes)| (token.unwrap_or(Token::Stray), bytes))
}
