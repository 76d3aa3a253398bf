//! Every figure there is. Each is a function that gives nothing when its tables are absent or still empty.

mod bank;
mod calibration;
mod loss;
mod phase;
mod posterior;
mod record;
mod series;
mod sweep;
mod terms;
#[cfg(test)]
mod tests;

pub use record::record;

use super::thin::spaced;
use super::{Figure, Point};
use crate::table::{Table, Tables};

type Build = fn(&Tables) -> Option<Figure>;

/// In the order that a reader should meet them. The middle ones are all that a preview can have.
const FIGURES: [&[(&str, Build)]; 3] = [LEADING, PREVIEWED, TRAILING];

const LEADING: &[(&str, Build)] = &[
    ("case_orbits", sweep::orbits),
    ("sweep", sweep::measures),
    ("differences", sweep::differences),
    ("case_posteriors", sweep::posteriors),
    ("case_forecasts", sweep::forecasts),
    ("case_losses", sweep::losses),
    ("posterior", posterior::pairs),
    ("predictive", series::predictive),
    ("forecast", series::forecast),
    ("terms", terms::learned),
];

const PREVIEWED: &[(&str, Build)] = &[
    ("series", series::trajectory),
    ("phase", phase::plane),
    ("rows", posterior::rows),
    ("prior_curves", series::prior_curves),
    ("cycles", series::cycles),
];

const TRAILING: &[(&str, Build)] = &[
    ("marginals", posterior::marginals),
    ("calibration", calibration::coverage),
    ("bank", bank::against_data),
    ("grid", bank::maps),
    ("runs", bank::failures),
    ("loss", loss::curves),
    ("traces", posterior::traces),
];

/// Whatever can be drawn from these tables.
pub fn figures(tables: &Tables) -> Vec<Figure> {
    FIGURES
        .iter()
        .flat_map(|listed| drawn(listed, tables))
        .collect()
}

/// The same for a preview's tables, without the code of the other figures.
pub fn preview_figures(tables: &Tables) -> Vec<Figure> {
    drawn(PREVIEWED, tables)
}

fn drawn(listed: &[(&'static str, Build)], tables: &Tables) -> Vec<Figure> {
    listed
        .iter()
        .filter_map(|&(name, build)| {
            Some(Figure {
                name,
                ..build(tables)?
            })
        })
        .collect()
}

pub fn figure_names() -> impl Iterator<Item = &'static str> {
    FIGURES.into_iter().flatten().map(|&(name, _)| name)
}

fn filled<'a>(tables: &'a Tables, name: &str) -> Option<&'a Table> {
    tables.get(name).filter(|table| table.rows() > 0)
}

/// The numeric columns that hold quantities, rather than saying which row is which.
fn quantities(table: &Table) -> impl Iterator<Item = (&str, &[f64])> {
    let names = table
        .names()
        .filter(|name| !name.starts_with('.') && !["time", "group", "run"].contains(name));
    names.filter_map(|name| Some((name, table.numbers(name)?)))
}

/// At most `most` evenly spaced rows of two columns.
fn scatter(x: &[f64], y: &[f64], most: usize) -> Vec<Point> {
    spaced(x.len().min(y.len()), most)
        .map(|row| [x[row], y[row]])
        .collect()
}

/// The `value` in the row of a table that has this `name`.
fn named_value(tables: &Tables, table: &str, name: &str) -> Option<f64> {
    let table = tables.get(table)?;
    Some(table.numbers("value")?[table.text("name")?.iter().position(|known| known == name)?])
}

/// The ranges of rows over which `keys` stay the same.
fn stretches<T: PartialEq>(keys: &[T]) -> Vec<std::ops::Range<usize>> {
    let mut end = 0;
    let ranges = keys.chunk_by(|a, b| a == b).map(|same| {
        end += same.len();
        end - same.len()..end
    });
    ranges.collect()
}
