//! A model's text without what has no bearing on its runs or its data.

use super::amend::defined_name;
use super::syntax::{self, Form, Statement, Token};
use crate::error::Result;
use indexmap::{IndexMap, IndexSet};

/// What is left of a text, and the names that it no longer defines.
pub struct Pruned {
    pub text: String,
    pub dropped: Vec<String>,
}

/// Drops each unknown and formula that no equation, event or observation leads to, and the constraints and reports of
/// those. With `keeps_reports`, a report leads to its names too.
pub fn pruned(source: &str, keeps_reports: bool) -> Result<Pruned> {
    let statements = syntax::parse(source)?;
    let mentions = |statement: &Statement| mentions(source, statement);
    let is_root = |statement: &&Statement| match statement.form {
        _ if statement.is_reported && keeps_reports => true,
        Form::Require(_) | Form::Report(_) => false,
        _ => defined_name(statement).is_none(),
    };
    let definitions = definitions(statements.iter());
    let used = reached(source, statements.iter().filter(is_root), &definitions);
    let dropped: IndexSet<_> = definitions
        .keys()
        .copied()
        .filter(|name| !used.contains(name))
        .collect();
    let is_kept = |statement: &&Statement| match statement.form {
        Form::Report(_) if !keeps_reports => false,
        _ => !mentions(statement)
            .iter()
            .any(|name| dropped.contains(name)),
    };
    let lines = statements
        .iter()
        .filter(is_kept)
        .map(|it| format!("{}\n", &source[it.bytes.clone()]));
    Ok(Pruned {
        text: lines.collect(),
        dropped: dropped.into_iter().map(String::from).collect(),
    })
}

/// The names to which a text gives a formula or a prior.
pub fn defined_names(source: &str) -> Result<Vec<String>> {
    let statements = syntax::parse(source)?;
    Ok(statements
        .iter()
        .filter_map(|it| Some(defined_name(it)?.text.clone()))
        .collect())
}

/// The names that the rates, steps and events read, directly or through formulas.
pub fn read_by_dynamics(source: &str) -> Result<Vec<String>> {
    let statements = syntax::parse(source)?;
    let is_root = |statement: &&Statement| {
        use Form::{At, Next, Rate, Reaction, StepDraw};
        matches!(
            statement.form,
            Rate(..) | Next { .. } | Reaction { .. } | At { .. } | StepDraw(..)
        )
    };
    let formulas = statements
        .iter()
        .filter(|it| matches!(it.form, Form::Define(..)));
    let names = reached(
        source,
        statements.iter().filter(is_root),
        &definitions(formulas),
    );
    Ok(names.into_iter().map(String::from).collect())
}

fn mentions<'a>(source: &'a str, statement: &Statement) -> Vec<&'a str> {
    let line = &source[statement.bytes.clone()];
    let names = syntax::tokens(line).filter(|(token, _)| *token == Token::Name);
    names.map(|(_, bytes)| &line[bytes]).collect()
}

fn definitions<'a>(
    statements: impl Iterator<Item = &'a Statement>,
) -> IndexMap<&'a str, &'a Statement> {
    statements
        .filter_map(|it| Some((&defined_name(it)?.text[..], it)))
        .collect()
}

/// The names in `roots`, and in the definitions of all the names so found.
fn reached<'a, 'b>(
    source: &'a str,
    roots: impl Iterator<Item = &'b Statement>,
    definitions: &IndexMap<&str, &Statement>,
) -> IndexSet<&'a str> {
    let mut names: IndexSet<_> = roots.flat_map(|it| mentions(source, it)).collect();
    let mut next = 0;
    while let Some(name) = names.get_index(next) {
        let definition = definitions.get(name).copied();
        names.extend(definition.into_iter().flat_map(|it| mentions(source, it)));
        next += 1;
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_nothing_leads_to_is_dropped_with_its_constraints() {
        let source = "x' = -f; f = a*x; a ~ gamma(s, 1); s = 2; h ~ gamma(1, 1); require a < h; report g = a/h";
        let left = pruned(source, false).unwrap();
        assert_eq!(left.text, "x' = -f\nf = a*x\na ~ gamma(s, 1)\ns = 2\n");
        assert_eq!(left.dropped, ["h", "g"]);
        assert!(pruned(source, true).unwrap().dropped.is_empty());
    }
}
