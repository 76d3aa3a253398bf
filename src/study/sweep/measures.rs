//! What a sweep keeps of each case: one row of measures, and small copies of the tables worth drawing.

use crate::math::{mean, sd, sorted};
use crate::table::{Report, Table, Tables};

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
    let measures = [posterior(tables), forecast(tables), simulation(tables)]
        .into_iter()
        .flatten()
        .next()
        .unwrap_or_default();
    let failed: Vec<_> = report
        .checks
        .iter()
        .filter(|check| !check.passed)
        .map(|check| &check.name[..])
        .collect();
    let table = measures
        .into_iter()
        .fold(Table::new(), |table, (name, value)| {
            table.with_numbers(&name, [value])
        });
    table.with_text("failed_checks", [failed.join(", ")])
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
        let judged = truth.map(|truth| {
            [
                ("error", (median / truth - 1.0).abs()),
                ("covered", f64::from((low..=high).contains(&truth))),
            ]
        });
        let own = [("median", median), ("width", high - low)]
            .into_iter()
            .chain(judged.into_iter().flatten());
        measures.extend(own.map(|(measure, value)| (format!("{name}_{measure}"), value)));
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

fn simulation(tables: &Tables) -> Option<Vec<(String, f64)>> {
    let table = tables.get("trajectory").or(tables.get("bank"))?;
    let summaries = table
        .names()
        .filter(|&name| name != "time")
        .filter_map(|name| {
            let values = sorted(table.numbers(name)?.iter().copied());
            Some([
                (format!("{name}_mean"), mean(&values)),
                (format!("{name}_sd"), sd(&values)),
            ])
        });
    Some(summaries.flatten().collect())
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
