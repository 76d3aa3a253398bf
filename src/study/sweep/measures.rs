//! What a sweep keeps of each case: one row of measures, and small copies of the tables worth drawing.

use crate::math::{mean, sd, sorted};
use crate::report::{Check, Kind, Report, Simulation};
use crate::table::{Table, Tables};

/// The tables that are drawn as small multiples, and how many rows of each a case keeps.
const PICTURED: [(&str, usize); 7] = [
    ("trajectory", 2000),
    ("forecast", 400),
    ("loss", 300),
    ("draws", 1000),
    ("data", 400),
    ("truth", 256),
    ("training", 1),
];

pub fn of(report: &Report) -> Table {
    let tables = &report.tables;
    let measures = match report.kind {
        Kind::Infer(_) => posterior(tables),
        Kind::Learn { .. } => forecast(tables),
        Kind::Simulate(Simulation::Trajectory) => tables.get("trajectory").map(moments),
        Kind::Simulate(Simulation::Repeated | Simulation::Grid) => tables.get("bank").map(moments),
        Kind::Preview | Kind::Sweep => None,
    };
    let mut row = Table::new();
    for (name, value) in measures.unwrap_or_default() {
        row = row.with_numbers(&name, [value]);
    }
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
    for name in parameters.text("name")? {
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

/// `case_trajectory` and the like: the case's own tables, thinned, each row led by its label.
pub fn pictures(report: &Report, label: &str) -> Tables {
    let pictures = PICTURED.into_iter().filter_map(|(name, rows)| {
        let own = report.tables.get(name)?.thinned(rows);
        let mut table = Table::new().with_text("case", std::iter::repeat_n(label, own.rows()));
        table
            .columns
            .extend(own.columns.into_iter().filter(|(name, _)| name != "case"));
        Some((format!("case_{name}"), table))
    });
    pictures.collect()
}
