//! Statements, each told by its first few tokens.

use super::parser::Parser;
use super::{Form, KEYWORDS, Name, Operator, Statement, Token};
use crate::error::{Result, closest};

const FORMS: &str =
    "Write a rate as `x' = ...`, a value as `a = ...`, or an unknown as `a ~ normal(0, 1)`.";

impl Parser<'_> {
    pub fn statements(mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while !self.is_done() {
            if !self.accept(Token::End) {
                let start = self.look(0).1.start;
                let is_reported = self.word(0) == "report" && self.look(1).0 == Token::Name;
                let (form, factors) = match self.is_indexed() {
                    _ if is_reported => (self.report()?, None),
                    true => self
                        .indexed()
                        .map(|(form, factors)| (form, Some(factors)))?,
                    false => (self.form()?, None),
                };
                statements.push(Statement {
                    form,
                    factors,
                    is_reported,
                    bytes: self.since(start),
                });
                self.end_of_statement()?;
            }
        }
        Ok(statements)
    }

    fn form(&mut self) -> Result<Form> {
        if self.is_reaction() {
            return self.reaction();
        }
        let is_start = self.look(1).0 == Token::Open
            && self.look(2).0 == Token::Number
            && self.look(3).0 == Token::Close;
        let is_named = is_start
            || matches!(
                self.look(1).0,
                Token::Equals | Token::Prime | Token::Tilde | Token::Comma
            );
        let first = self.name(FORMS)?;
        match &first.text[..] {
            _ if is_start => self.start(first),
            _ if is_named => self.definition(first),
            "require" => Ok(Form::Require(self.expression()?)),
            "draw" => self.draw(),
            "history" if self.peek() == Token::Name => {
                let hint = "Write `history x = 1`.";
                let name = self.name(hint)?;
                self.expect(Token::Equals, "`=`", hint)?;
                Ok(Form::History(name, self.expression()?))
            }
            "observe" => self.observation(),
            "input" => {
                let names = self
                    .list(|parser| parser.name("Write `input` and the name of a data column."))?;
                let interpolated = self.word(0) == "interpolated";
                if self.peek() != Token::End && !interpolated && self.word(0) != "stepped" {
                    return Err(self.unexpected(
                        "`stepped` or `interpolated`",
                        "Put commas between several inputs.",
                    ));
                }
                self.accept(Token::Name);
                Ok(Form::Input {
                    names,
                    interpolated,
                })
            }
            "at" => self.timed_event(),
            "when" if self.is_test() => self.tested_event(),
            _ if matches!(self.peek(), Token::Open | Token::OpenList) => self.next(first),
            _ => self.leibniz(first),
        }
    }

    fn report(&mut self) -> Result<Form> {
        let hint = "Name what is reported, as in `report Rt` or `report top = peak(I)`.";
        self.advance();
        let names = self.list(|parser| parser.name(hint))?;
        if names.len() == 1 && self.accept(Token::Equals) {
            return Ok(Form::Define(names, self.expression()?));
        }
        match self.peek() {
            Token::End => Ok(Form::Report(names)),
            _ => Err(self.unexpected("`=` or the end of the line", hint)),
        }
    }

    fn draw(&mut self) -> Result<Form> {
        let hint = "Write `draw z ~ normal(0, 1)`, and in a map add `each step`.";
        let name = self.name(hint)?;
        self.expect(Token::Tilde, "`~`", hint)?;
        let law = self.expression()?;
        if self.word(0) != "each" {
            return Ok(Form::Draw(name, law));
        }
        self.advance();
        if self.word(0) != "step" {
            return Err(self.unexpected("`step`", hint));
        }
        self.advance();
        Ok(Form::StepDraw(name, law))
    }

    /// `x(t + 1) = ...`
    fn next(&mut self, state: Name) -> Result<Form> {
        let x = &state.text;
        let hint = format!(
            "Write a map as `{x}(t + 1) = ...`, in which `{x}` is the present value and `{x}(t - 1)` the one before."
        );
        self.expect(Token::Open, "`(`", &hint)?;
        if self.word(0) != "t" {
            return Err(self.unexpected("`t + 1` or `0`", &hint));
        }
        self.advance();
        self.expect(Token::Operator(Operator::Add), "`+`", &hint)?;
        let step = self.expression()?;
        self.expect(Token::Close, "`)`", &hint)?;
        self.expect(Token::Equals, "`=`", &hint)?;
        Ok(Form::Next {
            state,
            step,
            value: self.expression()?,
        })
    }

    fn start(&mut self, name: Name) -> Result<Form> {
        if self.word(1).parse() != Ok(0.0) {
            return Err(self
                .error(
                    self.look(1).1,
                    format!("A start is always written `{}(0)`.", name.text),
                )
                .hint("To start at another time, set `start` in the study's `[data]` section."));
        }
        (0..3).for_each(|_| _ = self.advance());
        if self.accept(Token::Tilde) {
            return Ok(Form::StartPrior(name, self.expression()?));
        }
        self.expect(Token::Equals, "`=` or `~`", FORMS)?;
        Ok(Form::Start(name, self.expression()?))
    }

    fn definition(&mut self, first: Name) -> Result<Form> {
        if self.accept(Token::Tilde) {
            return Ok(Form::Prior(first, self.expression()?));
        }
        if self.accept(Token::Prime) {
            let x = &first.text;
            let hint = match self.peek() {
                Token::Prime => format!(
                    "Write a second derivative as two equations: `{x}' = v` and `v' = ...`."
                ),
                _ => FORMS.into(),
            };
            self.expect(Token::Equals, "`=`", &hint)?;
            return Ok(Form::Rate(first, self.expression()?));
        }
        let mut names = vec![first];
        if self.accept(Token::Comma) {
            names.extend(self.list(|parser| parser.name(FORMS))?);
        }
        self.expect(
            Token::Equals,
            "`=`",
            "Give each unknown a prior of its own, with `;` between them.",
        )?;
        Ok(Form::Define(names, self.expression()?))
    }

    /// `dx/dt = ...`, the last form that a statement can have.
    fn leibniz(&mut self, first: Name) -> Result<Form> {
        let is_rate = self.peek() == Token::Operator(Operator::Divide) && self.word(1) == "dt";
        match first
            .text
            .strip_prefix('d')
            .filter(|state| is_rate && !state.is_empty())
        {
            Some(state) => {
                (0..2).for_each(|_| _ = self.advance());
                self.expect(Token::Equals, "`=`", FORMS)?;
                let name = Name {
                    text: state.into(),
                    bytes: first.bytes.start + 1..first.bytes.end,
                };
                Ok(Form::Rate(name, self.expression()?))
            }
            None if self.peek() == Token::Name && closest(&first.text, KEYWORDS).is_some() => {
                let message = format!("`{}` does not start any statement.", first.text);
                Err(self
                    .error(first.bytes, message)
                    .suggest(&first.text, KEYWORDS))
            }
            None => Err(self.unexpected("`=`, `'` or `~`", FORMS)),
        }
    }

    fn observation(&mut self) -> Result<Form> {
        let hint = "Write `observe column ~ normal(x, sd)` or `observe column = x`.";
        let mut names = self.list(|parser| parser.name(hint))?;
        if names.len() == 1 && self.accept(Token::Tilde) {
            return Ok(Form::ObserveFrom(names.remove(0), self.expression()?));
        }
        self.expect(
            Token::Equals,
            if names.len() == 1 {
                "`~` or `=`"
            } else {
                "`=`"
            },
            hint,
        )?;
        Ok(Form::Observe(names, self.expression()?))
    }
}
