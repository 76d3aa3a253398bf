//! What a file measures, whatever its layout, for someone who has no model yet.

use super::cell::Kind;
use super::families::{Family, families};
use super::labels::Labels;
use super::reading::Reading;
use super::{Mapping, Wanted, names};
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};

/// More could not be chosen from a menu.
const MOST_LABELS: usize = 60;
/// Comparing every pair of columns is only worth it for a few, over their first rows.
const MOST_COMPARED: usize = 20;
const COMPARED_ROWS: usize = 200;

/// Something that a state of a model could stand for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quantity {
    /// What a menu calls it. No other has the same.
    pub title: String,
    /// What the file calls it, which may be nothing.
    pub name: String,
    /// As the study's `columns` would give them. Several are replicates.
    pub headers: Vec<String>,
    /// In a long layout, the column that has it as a label.
    pub label_of: Option<String>,
    pub is_running_total: bool,
    /// Whether it may be chosen before the user has said anything.
    pub is_suggested: bool,
}

impl Quantity {
    pub fn column(title: &str) -> Self {
        Self {
            title: title.into(),
            name: title.into(),
            headers: vec![title.into()],
            ..Self::default()
        }
    }
}

/// The suggested ones come first. It fails with any question that comes before the choice of columns.
pub fn quantities(name: &str, bytes: &[u8], mapping: &Mapping) -> Result<Vec<Quantity>> {
    let wanted = Wanted {
        timed: true,
        ..Wanted::default()
    };
    let mut reading = Reading::open(name, bytes, mapping, &wanted)?;
    reading.filter_rows()?;
    let mut all = reading.quantities();
    let mut titles = std::collections::BTreeSet::new();
    all.retain(|quantity| titles.insert(quantity.title.clone()));
    all.sort_by_key(|quantity| !quantity.is_suggested);
    let none = || {
        Error::new(format!(
            "No column holds numbers. {}",
            reading.frame.listing()
        ))
    };
    all.first_mut().ok_or_else(none)?.is_suggested = true;
    Ok(all)
}

impl Reading<'_> {
    fn quantities(&self) -> Vec<Quantity> {
        let frame = &self.frame;
        let times = self.likely_times();
        let numeric = (0..frame.width()).filter(|&column| frame.is_numeric(column));
        let (mut measured, mut others): (Vec<usize>, Vec<usize>) =
            numeric.partition(|column| !times.contains(column) && !self.is_bookkeeping(*column));
        // Weights and doses tend to come before the time, and what was measured after it.
        let first_time = times.first().copied().unwrap_or(0);
        measured.sort_by_key(|&column| {
            column < first_time && !names::is_values(&frame.headers[column])
        });
        // As when a temperature is headed `T`.
        others.sort_by_key(|&column| column == first_time);

        let mut all = self.labelled_quantities(&measured, &times);
        let is_long = all.iter().any(|quantity| quantity.is_suggested);
        let mut sets = self.families_among(&measured);
        if measured.len() > 1 && sets.iter().all(|set| set.members.len() < measured.len()) {
            sets.push(Family {
                stem: String::new(),
                members: measured.clone(),
                is_likely: false,
            });
        }
        let replicates = |set: &Family| Quantity {
            title: match set.stem.as_str() {
                "" => format!("All {} columns, as replicates", set.members.len()),
                stem => format!("{stem} (all {} replicates)", set.members.len()),
            },
            name: set.stem.clone(),
            headers: frame.titles(&set.members),
            is_suggested: set.is_likely && !is_long,
            ..Quantity::default()
        };
        let column = |&column: &usize| Quantity {
            name: frame.headers[column].clone(),
            ..Quantity::column(&frame.title(column))
        };
        let (likely, unlikely): (Vec<_>, Vec<_>) = sets.iter().partition(|set| set.is_likely);
        all.extend(likely.iter().copied().map(replicates));
        for own in &measured {
            let is_running_total = self.is_running_total(*own, &measured);
            let is_member = likely.iter().any(|set| set.members.contains(own));
            let mut quantity = Quantity {
                is_running_total,
                is_suggested: !is_long && !is_member && !is_running_total,
                ..column(own)
            };
            if is_running_total {
                quantity.title += " (a running total)";
            }
            all.push(quantity);
        }
        all.extend(unlikely.into_iter().map(replicates));
        all.extend(others.iter().map(column));
        all
    }

    /// The families among some columns, with columns as their members.
    pub fn families_among(&self, columns: &[usize]) -> Vec<Family> {
        let header = |&column: &usize| self.frame.headers[column].clone();
        let mut found = families(&columns.iter().map(header).collect::<Vec<_>>());
        for member in found.iter_mut().flat_map(|family| &mut family.members) {
            *member = columns[*member];
        }
        found
    }

    /// The columns that are the time, or that a question would offer first for it.
    fn likely_times(&self) -> Vec<usize> {
        let frame = &self.frame;
        let mut times = self.choose_time(&[]).unwrap_or_default().concat();
        times.extend((0..frame.width()).filter(|&column| frame.is_time(column)));
        if times.is_empty() && self.mapping.time.is_none() && frame.width() > 1 {
            let ascends = |&column: &usize| self.rough_numbers(column).is_sorted();
            times.extend(
                (0..frame.width())
                    .find(|&column| frame.is_numeric(column))
                    .filter(ascends),
            );
        }
        times
    }

    /// Whether a column numbers the rows or the replicates, or never changes.
    fn is_bookkeeping(&self, column: usize) -> bool {
        let header = &self.frame.headers[column];
        let numbers = self.rough_numbers(column);
        let steps_by = |step: f64| numbers.array_windows().all(|[a, b]| b - a == step);
        let is_label = || 2 * self.labels(column).names.len() <= self.frame.len();
        steps_by(0.0)
            || (names::is_index(header) && steps_by(1.0))
            || (self.names_labels(column) && is_label())
    }

    /// Whether its header says so, or another column holds its differences.
    fn is_running_total(&self, column: usize, measured: &[usize]) -> bool {
        if names::is_cumulative(&self.frame.headers[column]) {
            return true;
        }
        let first_numbers = |column: usize| {
            let cells: Vec<&str> = self.frame.cells(column).take(COMPARED_ROWS).collect();
            self.numbers_beside(&[], &cells)
        };
        let totals = first_numbers(column);
        let holds_differences = |&other: &usize| {
            let parts = first_numbers(other);
            // The part is on the later row, which is the upper one if the newest comes first.
            let rises = totals.array_windows().zip(parts.array_windows());
            let rises = rises.filter_map(|(&[a, b], &[upper, lower])| {
                let rise = b? - a?;
                (rise != 0.0).then(|| Some(rise.abs()) == if rise > 0.0 { lower } else { upper })
            });
            let matching = rises.clone().filter(|&matches| matches).count();
            other != column && matching > 2 && 4 * matching > 3 * rises.count()
        };
        measured.len() <= MOST_COMPARED && measured.iter().any(holds_differences)
    }

    /// In a long layout, each label. They are suggested unless their header says that they are replicates.
    fn labelled_quantities(&self, measured: &[usize], times: &[usize]) -> Vec<Quantity> {
        let frame = &self.frame;
        let has_values = measured
            .iter()
            .any(|&column| names::is_values(&frame.headers[column]));
        if measured.len() != 1 && !has_values {
            return Vec::new();
        }
        let time = |row: usize| {
            times
                .iter()
                .map(|&column| frame.cell(row, column))
                .collect::<Vec<_>>()
        };
        let distinct: std::collections::BTreeSet<_> = (0..frame.len()).map(time).collect();
        let times_repeat = !times.is_empty() && 4 * distinct.len() <= 3 * frame.len();
        let is_group = |column: usize| {
            let given = self.mapping.group.iter().flat_map(|words| &words.0);
            names::is_group(&frame.headers[column])
                || given
                    .flat_map(|word| frame.find(word))
                    .any(|it| it == column)
        };
        let can_name = |(column, labels): &(usize, Labels)| {
            frame.kinds[*column] == Kind::Text
                && !frame.is_numeric(*column)
                && (2..=MOST_LABELS.min(frame.len() / 2)).contains(&labels.names.len())
                && !labels.names.contains(&String::new())
        };
        let names_variables = |column: usize| names::is_variables(&frame.headers[column]);
        let mut columns: Vec<_> = self.label_columns(times).filter(can_name).collect();
        columns.sort_by_key(|&(column, _)| (!names_variables(column), is_group(column)));
        let mut all = Vec::new();
        for (place, (column, labels)) in columns.into_iter().enumerate() {
            let is_likely = names_variables(column) || (times_repeat && !is_group(column));
            all.extend(labels.names.iter().map(|label| Quantity {
                label_of: Some(frame.title(column)),
                is_suggested: place == 0 && is_likely,
                ..Quantity::column(label)
            }));
        }
        all
    }
}
