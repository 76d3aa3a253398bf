//! A sweep's measures against its keys: maps over two numbers, curves along one, and otherwise dots by category.
//!
//! Rows may come in any order and any number, so that a sweep can be drawn while it runs.

mod cases;
mod maps;
mod marks;

pub use cases::{forecasts, losses, orbits, posteriors};
pub use maps::differences;

use super::{filled, quantities};
use crate::math::{mean, significant, sorted};
use crate::plot::Figure;
use crate::plot::figure::extent;
use crate::table::{Column, Tables};
use indexmap::IndexMap;

const MOST_MEASURES: usize = 8;

pub fn measures(tables: &Tables) -> Option<Figure> {
    let sweep = Sweep::read(tables)?;
    let numeric: Vec<_> = (0..sweep.keys.len())
        .filter(|&key| sweep.keys[key].numbers.is_some())
        .collect();
    let along = numeric
        .iter()
        .copied()
        .rev()
        .max_by_key(|&key| sweep.keys[key].levels.len());
    match (
        sweep.plane(),
        along.filter(|&key| numeric.len() <= 3 && sweep.keys[key].levels.len() > 2),
    ) {
        (Some(plane), _) => maps::levels(&sweep, plane),
        (None, Some(key)) => marks::curves(&sweep, key),
        (None, None) => marks::dots(&sweep),
    }
}

struct Sweep<'a> {
    /// Those that have taken more than one value.
    keys: Vec<Key<'a>>,
    measures: Vec<Measure<'a>>,
    rows: usize,
    failures: usize,
}

struct Key<'a> {
    name: &'a str,
    numbers: Option<&'a [f64]>,
    /// Its distinct values, ascending, if they are numbers.
    levels: Vec<f64>,
    /// Its value in each row, in words.
    labels: Vec<String>,
}

#[derive(Clone, Copy)]
struct Measure<'a> {
    name: &'a str,
    values: &'a [f64],
}

impl<'a> Sweep<'a> {
    fn read(tables: &'a Tables) -> Option<Self> {
        let table = filled(tables, "sweep")?;
        let count = table.columns.get_index_of("repeat")?;
        let has_parts = |name: &str| {
            table.names().any(|other| {
                other
                    .strip_prefix(name)
                    .is_some_and(|rest| rest.starts_with('.'))
            })
        };
        let keys = table
            .columns
            .iter()
            .take(count)
            .filter(|(name, _)| !has_parts(name));
        let keys = keys
            .map(|(name, column)| Key::new(name, column))
            .filter(|key| key.labels.iter().any(|label| *label != key.labels[0]));
        let measures =
            quantities(table).filter(|(name, _)| table.columns.get_index_of(*name) > Some(count));
        let measures = measures.filter(|(_, values)| values.iter().any(|value| value.is_finite()));
        let mut measures: Vec<_> = measures
            .map(|(name, values)| Measure { name, values })
            .collect();
        // So little time or memory, or so little difference, is only the machine's noise.
        let is_cost = |measure: &Measure| ["seconds", "megabytes"].contains(&measure.name);
        if measures.iter().any(|measure| !is_cost(measure)) {
            let varies = |[low, high]: [f64; 2]| high > 0.25 && high > 1.05 * low;
            measures.retain(|measure| {
                !is_cost(measure) || extent(measure.values.iter().copied()).is_some_and(varies)
            });
        }
        // An estimate itself says little beside its error, and the machine's measures come last.
        if measures
            .iter()
            .any(|measure| measure.name.ends_with("_error"))
        {
            measures.retain(|measure| !measure.name.ends_with("_median"));
        }
        measures.sort_by_key(|measure| {
            ["_error", "_width"]
                .iter()
                .position(|end| measure.name.ends_with(end))
                .unwrap_or(2 + usize::from(measure.name.starts_with("training")))
        });
        measures.truncate(MOST_MEASURES);
        let failures = table
            .text("status")?
            .iter()
            .filter(|status| *status != "ok")
            .count();
        Some(Self {
            keys: keys.collect(),
            measures,
            rows: table.rows(),
            failures,
        })
    }

    /// The two keys to map over: the only two numbers, if they are parts of one value or make a fair mesh.
    fn plane(&self) -> Option<[usize; 2]> {
        let numeric = (0..self.keys.len()).filter(|&key| self.keys[key].numbers.is_some());
        let parent = |key: usize| {
            self.keys[key]
                .name
                .rsplit_once('.')
                .map(|(parent, _)| parent)
                .filter(|parent| parent.contains('.'))
        };
        let parts: Vec<_> = numeric
            .clone()
            .filter(|&key| parent(key).is_some())
            .collect();
        let plane: [usize; 2] = parts
            .try_into()
            .or_else(|_| numeric.collect::<Vec<_>>().try_into())
            .ok()?;
        let is_mesh = plane
            .iter()
            .all(|&key| self.keys[key].levels.len() >= 4 && !self.keys[key].is_geometric());
        (is_mesh || parent(plane[0]).is_some() && parent(plane[0]) == parent(plane[1]))
            .then_some(plane)
    }

    /// Some rows, grouped by their values of the chosen keys and named for them.
    fn group(
        &self,
        rows: impl IntoIterator<Item = usize>,
        chosen: impl Fn(usize) -> bool,
    ) -> IndexMap<String, Vec<usize>> {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for row in rows {
            let keys = self
                .keys
                .iter()
                .enumerate()
                .filter(|&(index, _)| chosen(index));
            groups
                .entry(
                    keys.map(|(_, key)| &key.labels[row][..])
                        .collect::<Vec<_>>()
                        .join(", "),
                )
                .or_default()
                .push(row);
        }
        groups
    }

    fn caption(&self, lead: &str) -> String {
        let skewed = self.measures.iter().any(Measure::is_skewed);
        let mut caption = format!(
            "{lead} Repeats are averaged{}.",
            if skewed {
                ", by their median for RMSE and breakdown"
            } else {
                ""
            }
        );
        if self
            .measures
            .iter()
            .any(|measure| measure.name.contains("breakdown"))
        {
            caption += " Where most never broke down, no time is drawn.";
        }
        if self.failures > 0 {
            caption += &format!(
                " {} of the {} runs failed, and are left out.",
                self.failures, self.rows
            );
        }
        caption
    }
}

impl<'a> Key<'a> {
    fn new(name: &'a str, column: &'a Column) -> Self {
        match column {
            Column::Text(labels) => Self {
                name,
                numbers: None,
                levels: Vec::new(),
                labels: labels.clone(),
            },
            Column::Numbers(numbers) => {
                let mut levels = sorted(numbers.iter().copied());
                levels.dedup();
                let labels = numbers
                    .iter()
                    .map(|&number| format!("{} = {}", last_part(name), significant(number, 6)));
                Self {
                    name,
                    numbers: Some(numbers),
                    levels,
                    labels: labels.collect(),
                }
            }
        }
    }

    fn is_geometric(&self) -> bool {
        matches!(self.levels[..], [first, .., last] if first > 0.0 && last >= 19.0 * first)
    }
}

impl Measure<'_> {
    /// One run that blew up would swamp a mean of these.
    fn is_skewed(&self) -> bool {
        self.name.contains("rmse") || self.name.contains("breakdown")
    }

    /// NaN if there is nothing to show.
    fn centre(&self, rows: &[usize]) -> f64 {
        let known = sorted(rows.iter().map(|&row| self.values[row]));
        // A missing breakdown time is later than any.
        let count = if self.name.contains("breakdown") {
            rows.len()
        } else {
            known.len()
        };
        let middle = |index: usize| known.get(index).copied().unwrap_or(f64::NAN);
        if self.is_skewed() {
            (middle(count.saturating_sub(1) / 2) + middle(count / 2)) / 2.0
        } else {
            mean(&known)
        }
    }
}

fn last_part(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plot::{Ink, Shape};
    use crate::table::Table;

    fn sweep(keys: Table, measure: &str, values: &[f64]) -> Tables {
        let rows = keys
            .with_numbers("repeat", vec![1.0; values.len()])
            .with_text("status", vec!["ok"; values.len()]);
        [(
            "sweep".into(),
            rows.with_numbers(measure, values.iter().copied()),
        )]
        .into()
    }

    #[test]
    fn a_curve_takes_the_median_of_shuffled_repeats() {
        let keys = || Table::new().with_numbers("learn.train", [0.9, 0.3, 0.5, 0.3, 0.9, 0.3, 0.9]);
        let line = |measure, values| {
            let marks = measures(&sweep(keys(), measure, values))
                .unwrap()
                .panels
                .remove(0)
                .marks;
            marks
                .into_iter()
                .find_map(|mark| {
                    if let Shape::Line(points) = mark.shape {
                        Some(points)
                    } else {
                        None
                    }
                })
                .unwrap()
        };
        assert_eq!(
            line("rmse", &[1.0, 4.0, 3.0, 900.0, 1.0, 5.0, 2.0]),
            [[0.3, 5.0], [0.5, 3.0], [0.9, 1.0]]
        );
        assert!(
            line(
                "breakdown_time",
                &[f64::NAN, 4.0, 3.0, 4.0, f64::NAN, 4.0, 2.0]
            )[2][1]
                .is_nan()
        );
    }

    #[test]
    fn two_variants_over_two_truths_have_a_difference_map() {
        let keys = Table::from_rows(
            &["data.truth.m", "data.truth.h"],
            &[1.0, 1.0, 2.0, 2.0, 2.0, 2.0, 1.0, 1.0],
        );
        let tables = sweep(
            keys.with_text("variant", ["a", "a", "b", "b"]),
            "m_error",
            &[1.0, 2.0, 1.0, 3.0],
        );
        assert_eq!(measures(&tables).unwrap().panels.len(), 2);
        let Shape::Cells(cells) = &differences(&tables).unwrap().panels[0].marks[0].shape else {
            panic!("no cells")
        };
        assert_eq!(
            cells.iter().map(|cell| cell.2).collect::<Vec<_>>(),
            [Ink::Signed(-1.0), Ink::Signed(0.5)]
        );
    }
}
