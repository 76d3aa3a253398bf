//! What a sweep keeps of each case: one row of measures, and small copies of the tables worth drawing.

use super::answers;
use crate::math::{mean, sd, sorted, visible_steps};
use crate::model::foremost;
use crate::report::{Check, Kind, Report, Simulation};
use crate::study::Study;
use crate::study::simulation::{SHOWN_ROWS, shown};
use crate::table::{Table, Tables};
use std::borrow::Cow;

/// The tables that are drawn as small multiples, and about how many rows of each a case keeps.
const PICTURED: [(&str, usize); 7] = [
    ("trajectory", SHOWN_ROWS),
    ("forecast", 400),
    ("loss", 300),
    ("draws", 1000),
    ("data", 1000),
    ("truth", 256),
    ("training", 1),
];

pub fn of(report: &Report, study: &Study) -> Table {
    let tables = &report.tables;
    let has_own_rows = study.simulate.as_ref().is_some_and(|it| it.every.is_some());
    let measures = match report.kind {
        Kind::Infer(_) => posterior(tables),
        Kind::Learn { .. } => forecast(tables),
        Kind::Simulate(Simulation::Trajectory) if has_own_rows => {
            tables.get("trajectory").map(moments)
        }
        Kind::Simulate(Simulation::Trajectory) => tables.get("trajectory").and_then(time_averages),
        Kind::Simulate(Simulation::Repeated | Simulation::Grid) => tables.get("bank").map(moments),
        Kind::Preview | Kind::Sweep => None,
    };
    let mut row = Table::new();
    for (name, value) in answers::of(tables)
        .into_iter()
        .chain(measures.unwrap_or_default())
    {
        row = row.with_numbers(&name, [value]);
    }
    let fit = tables
        .get("fit")
        .filter(|_| matches!(report.kind, Kind::Simulate(_)));
    row.columns
        .extend(fit.into_iter().flat_map(|fit| fit.columns.clone()));
    let failed: Vec<_> = report.failed_checks().map(Check::name).collect();
    row.with_text("failed_checks", [failed.join(", ")])
}

/// The number under `column` in the row whose `key` is `name`.
fn cell(table: &Table, key: &str, name: &str, column: &str) -> Option<f64> {
    Some(table.numbers(column)?[table.text(key)?.iter().position(|known| known == name)?])
}

/// The width of the 95% interval is what Hou and Rubin call precision.
fn posterior(tables: &Tables) -> Option<Vec<(String, f64)>> {
    let parameters = tables.get("parameters")?;
    let mut measures = Vec::new();
    for name in foremost(parameters.text("name")?.iter().map(String::as_str)) {
        let [low, median, high] = ["q2.5", "median", "q97.5"]
            .map(|column| cell(parameters, "name", name, column).unwrap_or(f64::NAN));
        let truth = tables
            .get("truth")
            .and_then(|truth| cell(truth, "name", name, "value"));
        let mut add = |measure: &str, value| measures.push((format!("{name}_{measure}"), value));
        add("median", median);
        add("width", high - low);
        if let Some(truth) = truth {
            add("error", (median / truth - 1.0).abs());
            add("covered", f64::from((low..=high).contains(&truth)));
        }
    }
    Some(measures)
}

fn forecast(tables: &Tables) -> Option<Vec<(String, f64)>> {
    let scores = tables.get("scores")?;
    let measures = [
        ("training_rmse", "network", "training_rmse"),
        ("rmse", "network", "held_out_rmse"),
        ("breakdown_time", "network", "breakdown_time"),
        ("coverage", "network", "coverage"),
        ("formula_rmse", "formula", "held_out_rmse"),
        ("formula_breakdown_time", "formula", "breakdown_time"),
    ];
    Some(
        measures
            .into_iter()
            .filter_map(|(name, row, column)| {
                Some((name.into(), cell(scores, "forecast", row, column)?))
            })
            .collect(),
    )
}

fn moments(table: &Table) -> Vec<(String, f64)> {
    let mut measures = Vec::new();
    for name in table.names().filter(|&name| name != "time") {
        if let Some(values) = table.numbers(name) {
            let values = sorted(values.iter().copied());
            measures.push((format!("{name}_mean"), mean(&values)));
            measures.push((format!("{name}_sd"), sd(&values)));
        }
    }
    measures
}

/// Each state's mean and sd over time and replicates, by the trapezoid rule, since rows are closer where the run is quicker.
fn time_averages(table: &Table) -> Option<Vec<(String, f64)>> {
    let times = table.numbers("time")?;
    let groups = table.groups();
    let is_joined = |row: usize| groups.is_none_or(|groups| groups[row] == groups[row - 1]);
    let gap = |row: usize| match row {
        1.. if row < times.len() && is_joined(row) => times[row] - times[row - 1],
        _ => 0.0,
    };
    let total: f64 = (0..times.len()).map(gap).sum();
    let weight = |row: usize| (gap(row) + gap(row + 1)) / (2.0 * total);
    let mut measures = Vec::new();
    for name in table.names().filter(|&name| name != "time") {
        if let Some(values) = table.numbers(name) {
            let weighted = || {
                values
                    .iter()
                    .enumerate()
                    .map(|(row, value)| (weight(row), value))
            };
            let mean: f64 = weighted().map(|(weight, value)| weight * value).sum();
            let squares =
                weighted().map(|(weight, value)| weight * (value - mean) * (value - mean));
            measures.push((format!("{name}_mean"), mean));
            measures.push((format!("{name}_sd"), squares.sum::<f64>().sqrt()));
        }
    }
    Some(measures)
}

/// `case_trajectory` and the like: the case's own tables, thinned, each row led by its label.
pub fn pictures(report: &Report, label: &str) -> Tables {
    let tables = &report.tables;
    let run = tables.get("path").or(tables.get("trajectory"));
    let pictures = PICTURED.into_iter().filter_map(|(name, rows)| {
        let own = if name == "trajectory" {
            run
        } else {
            tables.get(name)
        };
        Some((name, shown(&without_levels(name, own?), rows)))
    });
    let orbit = run.and_then(orbit).map(|orbit| ("orbit", orbit));
    let labelled = pictures.chain(orbit).map(|(name, own)| {
        let labels = std::iter::repeat_n(label, own.rows());
        // A state may have the name.
        let key = if own.columns.contains_key("case") {
            ".case"
        } else {
            "case"
        };
        let mut table = Table::new().with_text(key, labels);
        table.columns.extend(own.columns);
        table.meta = own.meta;
        (format!("case_{name}"), table)
    });
    labelled.collect()
}

/// A case's picture is of the population's values.
fn without_levels<'a>(name: &str, table: &'a Table) -> Cow<'a, Table> {
    match (name, table.text("name")) {
        ("draws", _) => {
            let kept = foremost(table.names()).into_iter();
            let columns = kept.map(|name| (name.into(), table.columns[name].clone()));
            Cow::Owned(Table {
                columns: columns.collect(),
                meta: table.meta.clone(),
            })
        }
        ("truth", Some(names)) => {
            let kept = foremost(names.iter().map(String::as_str));
            let rows = (0..names.len()).filter(|&row| kept.contains(&&names[row][..]));
            Cow::Owned(table.picked(&rows.collect::<Vec<_>>()))
        }
        _ => Cow::Borrowed(table),
    }
}

/// The beginning of a run that is too long to keep. Its envelope would cut corners in the phase plane.
fn orbit(run: &Table) -> Option<Table> {
    let states = run.names().filter(|&name| name != "time");
    let mut states = states.filter_map(|name| run.numbers(name));
    let (x, y) = states
        .next()
        .zip(states.next())
        .filter(|_| run.rows() > SHOWN_ROWS)?;
    let mut rows = visible_steps(x, y);
    rows.truncate(SHOWN_ROWS);
    Some(run.picked(&rows))
}
