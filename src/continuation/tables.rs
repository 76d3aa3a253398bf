//! The diagram at one set of unknowns, as tables and a sentence.

use super::attractor::{self, Range};
use super::branch::{Bifurcation, Branch};
use super::diagram::{Diagram, MOST_BRANCHES};
use super::field::Field;
use super::skeleton::Skeleton;
use super::stability::Kind;
use crate::error::{Error, Result};
use crate::math::{in_words, significant};
use crate::report::Report;
use crate::table::Table;
use crate::work::Context;

/// How many random places equilibria are sought from at each value, and how many more for each state.
const TRIES: usize = 30;
const TRIES_PER_STATE: usize = 15;
/// A sentence names no more points than this, each to so many figures.
const HEADLINED: usize = 4;
const FIGURES: usize = 5;

/// Adds the tables `branches` and `bifurcations`, and a sentence.
pub async fn at_point(
    skeleton: &Skeleton,
    values: &[f64],
    report: &mut Report,
    context: &Context,
) -> Result<()> {
    let mut field = Field::new(skeleton);
    let diagram = draw(&mut field, values, report, context).await?;
    let points = &diagram.bifurcations;
    let unscaled: Vec<_> = points.iter().map(|it| field.unscaled(&it.place)).collect();
    let value = |at: usize| unscaled[at][skeleton.model.states.len()];
    let mut table = Table::new()
        .with_text("kind", points.iter().map(|it| it.kind.name()))
        .with_numbers("value", (0..points.len()).map(value));
    let states: Vec<_> = unscaled.iter().map(|it| field.shown(it)).collect();
    for (state, (name, _)) in skeleton.shown.iter().enumerate() {
        let name = table.free_name(name);
        table = table.with_numbers(&name, states.iter().map(|it| it[state]));
    }
    report.tables.insert("bifurcations".into(), table);

    let clause = |(at, point): (usize, &Bifurcation)| {
        let meaning = meaning(point.kind, point.period, point.is_stable_below);
        format!(
            "{} at {}{meaning}",
            point.kind.in_words(),
            significant(value(at), FIGURES)
        )
    };
    let clauses: Vec<_> = points.iter().enumerate().map(clause).collect();
    let otherwise = format!(
        "no bifurcation, and its regime is \"{}\" throughout",
        diagram.regime(&mut field, 0.5)
    );
    report.answers.push(sentence(skeleton, clauses, &otherwise));
    Ok(())
}

/// The diagram at these unknowns, whose table `branches` it adds with its notes.
pub(super) async fn draw(
    field: &mut Field<'_>,
    values: &[f64],
    report: &mut Report,
    context: &Context,
) -> Result<Diagram> {
    let skeleton = field.skeleton;
    field.fix(values);
    let diagram = Diagram::new(field, TRIES + TRIES_PER_STATE * field.size(), &[], context).await?;
    if diagram.branches.is_empty() {
        let error = Error::new(format!(
            "No equilibrium was found that stands apart from others, at any value of `{}`.",
            skeleton.name
        ));
        return Err(error.hint("An outbreak without births, for one, can come to rest anywhere. Check the range, or add what restores the states."));
    }
    let mut rows = Rows::default();
    for branch in &diagram.branches {
        rows.add_branch(field, branch);
    }
    let ranges = attractor::ranges(field, &diagram, context).await?;
    for stretch in ranges.split(Option::is_none).filter(|it| !it.is_empty()) {
        rows.add_cycles(stretch.iter().flatten());
    }
    report
        .tables
        .insert("branches".into(), rows.table(skeleton));
    report.notes.extend(skeleton.notes.iter().cloned());
    if diagram.branches.len() == MOST_BRANCHES {
        report.notes.push(format!(
            "The diagram has only the first {MOST_BRANCHES} branches that were found."
        ));
    }
    Ok(diagram)
}

/// What a point does to a stable branch, as a clause after a comma. It may be empty.
pub(super) fn meaning(kind: Kind, period: usize, is_stable_below: Option<bool>) -> String {
    let side = match is_stable_below {
        Some(true) => "above",
        Some(false) => "below",
        None => return String::new(),
    };
    match (kind, period) {
        (Kind::Hopf | Kind::Flip, 1) => {
            format!(", {side} which an equilibrium gives way to oscillation")
        }
        (Kind::Flip, _) => format!(", {side} which the period doubles to {}", 2 * period),
        (Kind::Fold, 1) => format!(", {side} which a stable state is gone"),
        _ => String::new(),
    }
}

pub(super) fn sentence(skeleton: &Skeleton, mut clauses: Vec<String>, otherwise: &str) -> String {
    let more = clauses.len().saturating_sub(HEADLINED);
    clauses.truncate(HEADLINED);
    clauses.extend((more > 0).then(|| format!("{more} more in the table")));
    let found = match clauses.len() {
        0 => otherwise.into(),
        _ if clauses.iter().any(|it| it.contains(',')) => clauses.join("; "),
        _ => in_words(clauses),
    };
    let [low, high] = skeleton.range.map(|end| significant(end, FIGURES));
    format!(
        "As {} goes from {low} to {high}, the model has {found}.",
        skeleton.name
    )
}

/// The rows of `branches`.
#[derive(Default)]
struct Rows {
    rows: Vec<Row>,
    branches: usize,
}

struct Row {
    branch: usize,
    kind: String,
    stability: &'static str,
    value: f64,
    /// For each shown state: its value, its least and its greatest. A cycle has only the last two, and others the first.
    states: Vec<[f64; 3]>,
}

impl Rows {
    /// An orbit has a branch for each of its points.
    fn add_branch(&mut self, field: &mut Field, branch: &Branch) {
        let mut points: Vec<_> = branch
            .nodes
            .iter()
            .map(|it| field.unscaled(&it.place))
            .collect();
        for _ in 0..branch.period {
            self.branches += 1;
            for (node, point) in branch.nodes.iter().zip(&mut points) {
                self.rows.push(Row {
                    branch: self.branches,
                    kind: match branch.period {
                        1 => "equilibrium".into(),
                        period => format!("period {period}"),
                    },
                    stability: node.stability.name(),
                    value: point[point.len() - 1],
                    states: field
                        .shown(point)
                        .into_iter()
                        .map(|it| [it, f64::NAN, f64::NAN])
                        .collect(),
                });
                if branch.period > 1 {
                    field.iterate(point);
                }
            }
        }
    }

    fn add_cycles<'a>(&mut self, ranges: impl Iterator<Item = &'a Range>) {
        self.branches += 1;
        self.rows.extend(ranges.map(|(value, range)| {
            Row {
                branch: self.branches,
                kind: "cycle".into(),
                stability: "stable",
                value: *value,
                states: range
                    .iter()
                    .map(|&[low, high]| [f64::NAN, low, high])
                    .collect(),
            }
        }));
    }

    /// The number that varies comes first.
    fn table(&self, skeleton: &Skeleton) -> Table {
        let rows = || self.rows.iter();
        let mut table = Table::new().with_numbers(&skeleton.name, rows().map(|it| it.value));
        for (state, (name, _)) in skeleton.shown.iter().enumerate() {
            for (part, suffix) in ["", "_low", "_high"].iter().enumerate() {
                table = table.with_numbers(
                    &format!("{name}{suffix}"),
                    rows().map(|it| it.states[state][part]),
                );
            }
        }
        let [kind, stability] = ["kind", "stability"].map(|name| table.free_name(name));
        table
            .with_text(&kind, rows().map(|it| &it.kind))
            .with_text(&stability, rows().map(|it| it.stability))
            .with_numbers(".branch", rows().map(|it| it.branch as f64))
    }
}
