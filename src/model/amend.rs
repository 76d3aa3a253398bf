//! A model's text with some lines changed, as a scenario or a rival gives them.

use super::syntax::{self, Expr, Form, Kind, Name, Occasion, Species, Statement, Token};
use crate::error::Result;
use std::ops::Range;

/// A text in which each new line stands in place of the one that defined the same thing, or else at the end.
pub struct Amended {
    pub text: String,
    /// What the new lines define that the model defined too, such as `beta`, `x'` or `x(0)`.
    pub replaced: Vec<String>,
    /// The names that only the new lines define.
    pub added: Vec<String>,
    /// Each name whose new formula reads the old, as `k = k/2` does, and what the text now calls the old.
    pub renamed: Vec<[String; 2]>,
    /// The unknowns to which the new lines give a prior.
    pub with_priors: Vec<String>,
}

/// Ends the name under which a replaced definition stays, for its successor to read.
pub const FORMER: &str = "_as_it_is";
/// Ends the name of a formula that stands for a column of the data, which must keep its own.
const CHANGED: &str = "_changed";

/// Fails if either text has an error of syntax, which is placed in that text.
pub fn amend(source: &str, lines: &str) -> Result<Amended> {
    let [source, lines] = &with_changed_inputs(source, lines)?;
    let own = syntax::parse(source)?;
    let own_subjects: Vec<_> = own.iter().map(|it| subjects(source, it)).collect();
    let mut successors = vec![Vec::new(); own.len()];
    let mut appended = String::new();
    let mut replaced = Vec::new();
    let mut added = Vec::new();
    let mut renamed = Vec::new();
    let mut with_priors = Vec::new();
    for statement in syntax::parse(lines)? {
        let mut line = lines[statement.bytes.clone()].to_string();
        let mut place = None;
        if matches!(statement.form, Form::Prior(..) | Form::StartPrior(..)) {
            with_priors.extend(subjects(lines, &statement));
        }
        for subject in subjects(lines, &statement) {
            match own_subjects.iter().position(|it| it.contains(&subject)) {
                Some(index) => {
                    place = place.or(Some(index));
                    if let Some(both) = beside_former(source, &own[index], lines, &statement) {
                        line = both;
                        renamed.push([subject.clone(), format!("{subject}{FORMER}")]);
                    } else if own[index].is_reported
                        && !statement.is_reported
                        && matches!(statement.form, Form::Define(..))
                    {
                        line = format!("report {line}");
                    }
                    replaced.push(subject);
                }
                None if names_a_value(&statement) && !statement.is_reported => added.push(subject),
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
            let parts: Vec<_> = remainder.into_iter().chain(successors).collect();
            text.replace_range(statement.bytes.clone(), &parts.join("; "));
        }
    }
    Ok(Amended {
        text: format!("{text}{appended}\n"),
        replaced,
        added,
        renamed,
        with_priors,
    })
}

/// Both texts with each input that a new line derives from itself, as `dose = 2*dose` does, read under another name.
fn with_changed_inputs(source: &str, lines: &str) -> Result<[String; 2]> {
    let own = syntax::parse(source)?;
    let new = syntax::parse(lines)?;
    let declarations = |statement: &Statement| match &statement.form {
        Form::Input { names, .. } => names.clone(),
        Form::At {
            occasion: Occasion::Each { column, .. },
            ..
        } => vec![column.clone()],
        _ => Vec::new(),
    };
    let mut changed = Vec::new();
    let mut originals = Vec::new();
    for statement in &new {
        let Form::Define(names, value) = &statement.form else {
            continue;
        };
        let name = &names[0].text;
        let readings = readings(value, name);
        if !readings.is_empty() && own.iter().flat_map(declarations).any(|it| it.text == *name) {
            changed.push(&name[..]);
            originals.extend(readings);
        }
    }
    let renamed = |text: &str, statements: &[Statement], kept: &[usize]| {
        let declared: Vec<_> = statements
            .iter()
            .flat_map(declarations)
            .map(|it| it.bytes.end)
            .collect();
        let names = syntax::tokens(text).filter(|(token, bytes)| {
            *token == Token::Name && changed.contains(&&text[bytes.clone()])
        });
        let ends = names
            .map(|(_, bytes)| bytes.end)
            .filter(|end| !declared.contains(end) && !kept.contains(end));
        with_suffixes(text, ends.collect(), CHANGED)
    };
    Ok([renamed(source, &own, &[]), renamed(lines, &new, &originals)])
}

/// Where each reading of a name in an expression ends.
fn readings(value: &Expr, name: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    value.walk(&mut |part| {
        if matches!(&part.kind, Kind::Name(own) if own == name) {
            ends.push(part.bytes.end);
        }
    });
    ends
}

fn with_suffixes(text: &str, mut ends: Vec<usize>, suffix: &str) -> String {
    let mut text = text.to_string();
    ends.sort_unstable();
    for end in ends.into_iter().rev() {
        text.insert_str(end, suffix);
    }
    text
}

/// If a new formula reads the name that it defines: the old statement under another name, and the new one reading that.
fn beside_former(source: &str, old: &Statement, lines: &str, new: &Statement) -> Option<String> {
    let (Form::Define(names, value), Some(old_name)) = (&new.form, defined_name(old)) else {
        return None;
    };
    let ends = readings(value, &names[0].text);
    if ends.is_empty() {
        return None;
    }
    let line = &with_suffixes(&lines[..new.bytes.end], ends, FORMER)[names[0].bytes.start..];
    let name = &old_name.text;
    let rest = &source[old_name.bytes.end..old.bytes.end];
    let keyword = if old.is_reported || new.is_reported {
        "report "
    } else {
        ""
    };
    Some(format!("{name}{FORMER}{rest}; {keyword}{line}"))
}

/// The one name to which a statement gives a formula or a prior.
pub(super) fn defined_name(statement: &Statement) -> Option<&Name> {
    match &statement.form {
        Form::Define(names, _) if names.len() == 1 => names.first(),
        Form::Prior(name, _) => Some(name),
        _ => None,
    }
}

/// The lines that amend `source` into a model that behaves as `edited` does. Nothing if a text has an error of syntax,
/// or if the edit removes a line that acts, which no amendment can.
pub fn difference(source: &str, edited: &str) -> Option<Vec<String>> {
    let [old, new] = [source, edited].map(|text| syntax::parse(text).ok());
    let (old, new) = (old?, new?);
    let old_words: Vec<_> = old
        .iter()
        .map(|it| words(source, it.bytes.clone()))
        .collect();
    let new_words: Vec<_> = new
        .iter()
        .map(|it| words(edited, it.bytes.clone()))
        .collect();
    let new_subjects: Vec<_> = new.iter().flat_map(|it| subjects(edited, it)).collect();
    let is_accounted_for = |(statement, words): (&Statement, &String)| {
        new_words.contains(words)
            || names_a_value(statement)
            || statement.is_reported
            || subjects(source, statement)
                .iter()
                .any(|it| new_subjects.contains(it))
    };
    let changed = new
        .iter()
        .zip(&new_words)
        .filter(|(_, words)| !old_words.contains(words));
    let lines = changed.map(|(statement, _)| edited[statement.bytes.clone()].to_string());
    old.iter()
        .zip(&old_words)
        .all(is_accounted_for)
        .then(|| lines.collect())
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
        Form::Require(_) | Form::Report(_) => Vec::new(),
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
            (
                "k[site] ~ gamma(1, 1)",
                "k = if(t < 4, k, k/2)",
                "k_as_it_is[site] ~ gamma(1, 1); k = if(t < 4, k_as_it_is, k_as_it_is/2)\n",
            ),
            (
                "at each D: x = x + D; input T; x' = T",
                "D = 2*D; T = T + 2",
                "at each D: x = x + D_changed; input T; x' = T_changed\nD_changed = 2*D\nT_changed = T + 2\n",
            ),
            ("report a = 1", "a = 2", "report a = 2\n"),
        ];
        for (source, lines, expected) in cases {
            assert_eq!(amend(source, lines).unwrap().text, expected);
        }
    }

    #[test]
    fn a_difference_has_the_changed_lines_unless_one_that_acts_is_gone() {
        let source = "x' = -k*x; k = 1; at t = 1: x = 0";
        let edited = "x' = -k * x # Decay.\nk = 2; at t = 1: x = 0; at t = 2: x = 1";
        assert_eq!(
            difference(source, edited).unwrap(),
            ["k = 2", "at t = 2: x = 1"]
        );
        assert_eq!(
            difference(source, "x' = -x; at t = 1: x = 0").unwrap(),
            ["x' = -x"]
        );
        assert_eq!(difference(source, "x' = -k*x; k = 1"), None);
    }

    #[test]
    fn names_are_sorted_into_replaced_and_added() {
        let amended = amend("a = 1; x' = a", "x' = b; b = 2; at t = 1: x = 0").unwrap();
        assert_eq!(amended.replaced, ["x'"]);
        assert_eq!(amended.added, ["b"]);
    }
}
