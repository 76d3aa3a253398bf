//! A model's text with some lines changed, as a scenario or a rival gives them.

use super::syntax::{self, Form, Name, Occasion, Species, Statement, Token};
use crate::error::Result;
use std::ops::Range;

/// A text in which each new line stands in place of the one that defined the same thing, or else at the end.
pub struct Amended {
    pub text: String,
    /// What the new lines define that the model defined too, such as `beta`, `x'` or `x(0)`.
    pub replaced: Vec<String>,
    /// The names that only the new lines define.
    pub added: Vec<String>,
}

/// Fails if either text has an error of syntax, which is placed in that text.
pub fn amend(source: &str, lines: &str) -> Result<Amended> {
    let own = syntax::parse(source)?;
    let own_subjects: Vec<_> = own.iter().map(|it| subjects(source, it)).collect();
    let mut successors = vec![Vec::new(); own.len()];
    let mut appended = String::new();
    let mut replaced = Vec::new();
    let mut added = Vec::new();
    for statement in syntax::parse(lines)? {
        let line = &lines[statement.bytes.clone()];
        let mut place = None;
        for subject in subjects(lines, &statement) {
            match own_subjects.iter().position(|it| it.contains(&subject)) {
                Some(index) => {
                    place = place.or(Some(index));
                    replaced.push(subject);
                }
                None if names_a_value(&statement) => added.push(subject),
                None => {}
            }
        }
        match place {
            Some(index) => successors[index].push(line),
            None => appended += &format!("\n{line}"),
        }
    }
    let mut text = source.trim_end().to_string();
    // From the last, so that the places of the others stay true.
    for ((statement, subjects), successors) in own.iter().zip(&own_subjects).zip(successors).rev() {
        if subjects.iter().any(|subject| replaced.contains(subject)) {
            let remainder = remaining_inputs(statement, &replaced);
            let parts: Vec<_> = remainder.as_deref().into_iter().chain(successors).collect();
            text.replace_range(statement.bytes.clone(), &parts.join("; "));
        }
    }
    Ok(Amended {
        text: format!("{text}{appended}\n"),
        replaced,
        added,
    })
}

/// What a statement defines. Two statements with a subject in common cannot both stand.
fn subjects(source: &str, statement: &Statement) -> Vec<String> {
    let each = |names: &[Name], prefix: &str| {
        let subjects = names.iter().map(|name| format!("{prefix}{}", name.text));
        subjects.collect()
    };
    match &statement.form {
        Form::Rate(state, _) | Form::Next { state, .. } => vec![format!("{}'", state.text)],
        Form::Reaction {
            name,
            reactants,
            products,
            ..
        } => {
            let sides = format!("{} -> {}", side(reactants), side(products));
            let name = name.iter().map(|name| name.text.clone());
            name.chain([sides]).collect()
        }
        Form::History(state, _) => vec![format!("history {}", state.text)],
        Form::Start(state, _) | Form::StartPrior(state, _) => vec![format!("{}(0)", state.text)],
        Form::Prior(name, _) | Form::Draw(name, _) | Form::StepDraw(name, _) => {
            vec![name.text.clone()]
        }
        Form::Define(names, _) | Form::Input { names, .. } => each(names, ""),
        Form::ObserveFrom(column, _) => vec![format!("observe {}", column.text)],
        Form::Observe(columns, _) => each(columns, "observe "),
        Form::At { occasion, changes } => {
            let occasion = match occasion {
                Occasion::Each { column, .. } => format!("at each {}", column.text),
                _ => words(source, statement.bytes.start..changes[0].0.bytes.start),
            };
            let states = changes.iter().map(|(state, _)| &state.text[..]);
            vec![format!("{occasion} {}", Vec::from_iter(states).join(", "))]
        }
        Form::Require(_) => Vec::new(),
    }
}

fn names_a_value(statement: &Statement) -> bool {
    use Form::{Define, Draw, Input, Prior, StepDraw};
    matches!(
        statement.form,
        Define(..) | Prior(..) | Draw(..) | StepDraw(..) | Input { .. }
    )
}

/// An `input` line without the names that now stand for something else.
fn remaining_inputs(statement: &Statement, replaced: &[String]) -> Option<String> {
    let Form::Input {
        names,
        interpolated,
    } = &statement.form
    else {
        return None;
    };
    let kept = names.iter().filter(|name| !replaced.contains(&name.text));
    let kept: Vec<_> = kept.map(|name| &name.text[..]).collect();
    let manner = if *interpolated { " interpolated" } else { "" };
    (!kept.is_empty()).then(|| format!("input {}{manner}", kept.join(", ")))
}

/// The same for any order of the species.
fn side(species: &[Species]) -> String {
    let term = |it: &Species| format!("{} {}", it.count, it.name.text);
    let mut terms: Vec<_> = species.iter().map(term).collect();
    terms.sort();
    terms.join(" + ")
}

/// A stretch of text, whatever its spacing.
fn words(source: &str, bytes: Range<usize>) -> String {
    let stretch = &source[bytes];
    let tokens = syntax::tokens(stretch).filter(|(token, _)| *token != Token::Comment);
    let words: Vec<_> = tokens.map(|(_, bytes)| &stretch[bytes]).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_takes_the_place_of_the_one_that_defined_the_same() {
        let cases = [
            (
                "x' = -k*x # Decay.\nk = 1",
                "x' = -k",
                "x' = -k # Decay.\nk = 1\n",
            ),
            ("k ~ normal(0, 1); a = 2", "k = 3", "k = 3; a = 2\n"),
            (
                "x(0) = 1",
                "x(0) ~ gamma(1, 1); b = 2",
                "x(0) ~ gamma(1, 1)\nb = 2\n",
            ),
            ("I + S -> 2 I @ b", "S + I -> 2 I @ c", "S + I -> 2 I @ c\n"),
            (
                "input a, b interpolated",
                "a = 0",
                "input b interpolated; a = 0\n",
            ),
            ("at t = 5: x = 1", "at t=5: x = 2", "at t=5: x = 2\n"),
            (
                "at t = 5: x = 1",
                "at t = 6: x = 2",
                "at t = 5: x = 1\nat t = 6: x = 2\n",
            ),
            (
                "at each D: x = D",
                "at each D after 1: x = D",
                "at each D after 1: x = D\n",
            ),
            (
                "observe y = x",
                "observe y ~ poisson(x)",
                "observe y ~ poisson(x)\n",
            ),
            ("a = 1", "", "a = 1\n"),
        ];
        for (source, lines, expected) in cases {
            assert_eq!(amend(source, lines).unwrap().text, expected);
        }
    }

    #[test]
    fn names_are_sorted_into_replaced_and_added() {
        let amended = amend("a = 1; x' = a", "x' = b; b = 2; at t = 1: x = 0").unwrap();
        assert_eq!(amended.replaced, ["x'"]);
        assert_eq!(amended.added, ["b"]);
    }
}
