//! The measures that a sweep keeps of a case's reports, scenarios, rivals, backtest and bifurcations.

use crate::math::mean;
use crate::table::{Table, Tables};
use indexmap::IndexMap;

type Measures = Vec<(String, f64)>;

pub fn of(tables: &Tables) -> Measures {
    let of_table =
        |name: &str, measure: fn(&Table) -> Option<Measures>| tables.get(name).and_then(measure);
    let parts = [
        of_table("reports", reports),
        of_table("scenarios", scenarios),
        of_table("comparison", rivals),
        of_table("backtest", backtest),
        of_table("bifurcations", bifurcations),
    ];
    parts.into_iter().flatten().flatten().collect()
}

fn named(
    names: impl IntoIterator<Item = impl std::fmt::Display>,
    ending: &str,
    values: &[f64],
) -> Measures {
    let names = names.into_iter().map(|name| format!("{name}_{ending}"));
    names.zip(values.iter().copied()).collect()
}

fn reports(table: &Table) -> Option<Measures> {
    let values = table.numbers("value").or(table.numbers("median"))?;
    Some(named(table.text("name")?, "value", values))
}

fn scenarios(table: &Table) -> Option<Measures> {
    let names = table.text("scenario")?.iter().zip(table.text("name")?);
    let names = names.map(|(scenario, name)| format!("{scenario}_{name}"));
    Some(named(
        names,
        "difference",
        table.numbers("difference_median")?,
    ))
}

fn rivals(table: &Table) -> Option<Measures> {
    Some(named(
        table.text("model")?,
        "weight",
        table.numbers("weight")?,
    ))
}

/// The model's own score for each column, over all horizons.
fn backtest(table: &Table) -> Option<Measures> {
    let mut scores = IndexMap::<_, Vec<f64>>::new();
    let rows = table.text("method")?.iter().zip(table.text("column")?);
    for ((method, column), &score) in rows.zip(table.numbers("crps")?) {
        if method == "model" {
            scores.entry(column).or_default().push(score);
        }
    }
    let means: Vec<_> = scores.values().map(|own| mean(own)).collect();
    Some(named(scores.keys(), "crps", &means))
}

/// Points of one kind are numbered from the lowest.
fn bifurcations(table: &Table) -> Option<Measures> {
    let kinds = table.text("kind")?;
    let numbered = kinds.iter().enumerate().map(|(row, kind)| {
        let earlier = kinds[..row].iter().filter(|it| *it == kind).count();
        format!("{kind}{}", earlier + 1)
    });
    Some(named(numbered, "at", table.numbers("value")?))
}
