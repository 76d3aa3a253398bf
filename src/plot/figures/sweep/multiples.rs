//! Each case's own tables, from the `case_` tables of a sweep, and a panel for each case.

use crate::math::with_separators;
use crate::plot::figure::extent;
use crate::plot::figures::read::equal_ranges;
use crate::plot::{Figure, Panel};
use crate::table::Tables;
use indexmap::IndexMap;

/// Six rows of six, past which the figure is too long to read.
const MOST_CASES: usize = 36;

/// By their labels.
pub type Cases<'a> = IndexMap<&'a str, Tables>;

/// The `wanted` tables of each case that has the first of them.
pub fn cases<'a>(tables: &'a Tables, wanted: &[&str]) -> Cases<'a> {
    let mut cases = Cases::new();
    for (index, &name) in wanted.iter().enumerate() {
        let Some(table) = tables.get(&format!("case_{name}")) else {
            continue;
        };
        let key = if table.text(".case").is_some() {
            ".case"
        } else {
            "case"
        };
        let labels = table.text(key).unwrap_or_default();
        for rows in equal_ranges(labels) {
            let label = &labels[rows.start][..];
            let may_add = index == 0 && cases.len() < MOST_CASES;
            if may_add || cases.contains_key(label) {
                let mut own = table.slice(rows);
                own.columns.shift_remove(key);
                cases.entry(label).or_default().insert(name.into(), own);
            }
        }
    }
    cases
}

/// Each is titled with its case.
pub fn panels(cases: &Cases, build: impl Fn(&Tables) -> Option<Panel>) -> Vec<Panel> {
    let panels = cases.iter().filter_map(|(&label, case)| {
        Some(Panel {
            title: label.into(),
            ..build(case)?
        })
    });
    panels.collect()
}

pub fn on_the_same_axes(mut panels: Vec<Panel>) -> Vec<Panel> {
    let [x, y] = [0, 1].map(|side| {
        let extents = panels.iter().filter_map(|panel| panel.extent(side));
        extent(extents.flatten())
    });
    for panel in &mut panels {
        panel.x.range = x;
        panel.y.range = y;
    }
    panels
}

/// Has the figure say how many of the sweep's cases it lacks.
pub fn counted(figure: Figure, cases: &Cases, tables: &Tables) -> Figure {
    let repeats = tables.get("sweep").and_then(|it| it.numbers("repeat"));
    let all = repeats
        .into_iter()
        .flatten()
        .filter(|&&it| it == 1.0)
        .count();
    match cases.len() {
        drawn if drawn >= all => figure,
        drawn => figure.omitting(format!(
            "Only {drawn} of the {} cases are drawn: those of the first {MOST_CASES} that ran to their end.",
            with_separators(all)
        )),
    }
}
