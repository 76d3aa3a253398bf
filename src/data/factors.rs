//! The columns that a model has an unknown for each level of, and the replicates that they call for.

use super::Series;
use super::columns::Layout;
use super::labels::Labels;
use super::question::{self, ask, listed, omit, quoted, set, words};
use super::reading::Reading;
use crate::error::{Error, Result};
use indexmap::IndexSet;

/// One of the model's factors, as the file has it.
pub struct Factor {
    pub name: String,
    pub column: usize,
    pub labels: Labels,
}

impl Factor {
    /// A row at which the level differs from that of an earlier row of its group, and that earlier row.
    pub fn change_within(&self, groups: &Labels) -> Option<[usize; 2]> {
        let mut firsts = vec![None; groups.names.len()];
        groups.ids.iter().enumerate().find_map(|(row, &group)| {
            let first = *firsts[group as usize].get_or_insert(row);
            (self.labels.ids[first] != self.labels.ids[row]).then_some([first, row])
        })
    }

    fn level(&self, row: usize) -> &str {
        &self.labels.names[self.labels.ids[row] as usize]
    }
}

impl Reading<'_> {
    pub fn factors(&self, layout: &Layout) -> Result<Vec<Factor>> {
        let factor = |name: &String| {
            let column = self.factor_column(name, layout)?;
            let labels = self.filled_labels(column, &format!("gives the levels of `[{name}]`"))?;
            self.note_spellings(&labels);
            let title = self.frame.title(column);
            self.roles.borrow_mut().factors.insert(name.clone(), title);
            Ok(Factor {
                name: name.clone(),
                column,
                labels,
            })
        };
        self.wanted.factors.iter().map(factor).collect()
    }

    /// The labels of a column that may have no blanks. `role` says what the column does.
    pub fn filled_labels(&self, column: usize, role: &str) -> Result<Labels> {
        let frame = &self.frame;
        let labels = self.labels(column);
        let is_blank = |&row: &usize| labels.names[labels.ids[row] as usize].is_empty();
        let blank = (0..frame.len()).filter(is_blank);
        let lines: Vec<u32> = blank.map(|row| frame.line(row)).collect();
        if lines.is_empty() {
            return Ok(labels);
        }
        let message = format!(
            "{} {role}, but is blank on {}.",
            listed([frame.title(column)]),
            question::lines(&lines)
        );
        Err(ask(message, omit(&lines)))
    }

    fn factor_column(&self, name: &str, layout: &Layout) -> Result<usize> {
        let frame = &self.frame;
        let mapped = self.mapping.columns.get(name).and_then(|it| it.0.first());
        let header = mapped.map_or(name, String::as_str);
        if let Some(&column) = frame.find(header).first() {
            return Ok(column);
        }
        let message = format!(
            "no column is named {}, which `[{name}]` in the model asks for. {}",
            quoted(header),
            frame.listing()
        );
        if layout.replicates.len() > 1 {
            let hint =
                "For an unknown in each of the columns that lie side by side, write `[group]`.";
            return Err(Error::new(message).hint(hint));
        }
        let measured = layout.columns();
        let spare = (0..frame.width()).filter(|it| !measured.contains(it) && !frame.is_time(*it));
        let titles = spare.map(|column| frame.title(column));
        let choices = titles.map(|title| set(&title, &["columns", name], &title));
        Err(ask(message, choices))
    }

    /// A replicate has one value of each unknown, so it must have one level of each factor.
    pub fn check_factors(&self, factors: &[Factor], groups: &Labels) -> Result<()> {
        for factor in factors {
            let Some([first, row]) = factor.change_within(groups) else {
                continue;
            };
            let title = self.frame.title(factor.column);
            let message = format!(
                "{} changes within one replicate, from {} to {} on line {}, but an unknown for each `[{}]` keeps its value through a run.",
                quoted(&title),
                quoted(factor.level(first)),
                quoted(factor.level(row)),
                self.frame.line(row),
                factor.name
            );
            let mut columns: IndexSet<_> = self.roles.borrow().group.iter().cloned().collect();
            columns.insert(title);
            let columns = words(&Vec::from_iter(columns));
            let split = set("Start a new replicate at each level", &["group"], columns);
            return Err(ask(message, [split]).hint(
                "To start a new run at each level, add the column to `group` under `[data]`. For a value that changes during a run, use an `input`, `if` or `random_walk`.",
            ));
        }
        Ok(())
    }

    /// Gives the series its replicates' levels. `rows` has a row of the file for each replicate.
    pub fn add_levels(&self, series: &mut Series, factors: &[Factor], rows: &[usize]) {
        for factor in factors {
            let levels: Vec<String> = rows.iter().map(|&row| factor.level(row).into()).collect();
            let kept: IndexSet<_> = levels.iter().collect();
            let mut absent = factor.labels.names.clone();
            absent.retain(|level| !kept.contains(level));
            if !absent.is_empty() {
                self.note(format!(
                    "No rows are left with {} under {}, so no unknown is estimated for them.",
                    listed(&absent),
                    quoted(&self.frame.title(factor.column))
                ));
            }
            series.levels.insert(factor.name.clone(), levels);
        }
    }
}

impl Series {
    /// Refuses a level that has no value in any of these columns, since its estimate would only repeat its prior.
    pub fn check_levels(&self, measured: &[String]) -> Result<()> {
        let columns: Vec<_> = measured.iter().filter_map(|it| self.column(it)).collect();
        let has_value = |row: usize| columns.iter().any(|values| !values[row].is_nan());
        for (factor, levels) in self.levels.iter().filter(|_| !columns.is_empty()) {
            let groups = || levels.iter().zip(&self.groups);
            let filled = groups().filter(|(_, group)| group.rows.clone().any(has_value));
            let filled: IndexSet<_> = filled.map(|(level, _)| level).collect();
            let empty = || groups().filter(|(level, _)| !filled.contains(level));
            let names: IndexSet<_> = empty().map(|(level, _)| level).collect();
            if names.is_empty() {
                continue;
            }
            let rows = empty().flat_map(|(_, group)| group.rows.clone());
            let mut lines: Vec<_> = rows.map(|row| self.lines[row]).collect();
            lines.sort_unstable();
            let message = format!(
                "There are no rows with a measurement for {} under `{factor}`, so that level has nothing to be estimated from.",
                listed(names)
            );
            return Err(ask(message, omit(&lines)));
        }
        Ok(())
    }
}
