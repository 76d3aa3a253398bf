//! Simulated runs, kept whole: a run that failed is a result too, and dropping it would bias what is learned.

use crate::model::Model;
use crate::problem::Points;
use crate::solve::Failure;
use crate::table::Table;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bank {
    pub unknowns: Vec<String>,
    pub columns: Vec<String>,
    /// The time of each of a run's rows, if they have times.
    pub times: Vec<f64>,
    pub points: Points,
    pub statuses: Vec<Status>,
    /// Every run's rows, one after another.
    pub rows: Vec<f64>,
    /// Where each run's numbers end in `rows`.
    pub ends: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Ok,
    /// It never cycled, or stopped cycling too soon. The cycles that it did complete are kept.
    NoCycles,
    /// The solver gave up. Cycles before that are kept, and rows after it are NaN.
    Failed(Failure),
    /// The observation with this index had no value, or its distribution had arguments that it cannot take.
    Unobservable(usize),
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub point: &'a [f64],
    pub status: Status,
    /// Row after row, in order.
    pub rows: &'a [f64],
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::NoCycles => "no cycles",
            Self::Failed(_) | Self::Unobservable(_) => "failed",
        }
    }

    /// What went wrong, in words.
    pub fn explain(self, model: &Model) -> crate::error::Result<()> {
        use crate::error::{Error, Kind};
        Err(match self {
            Self::Ok => return Ok(()),
            Self::Failed(failure) => failure.explain(model),
            Self::NoCycles => {
                let error = Error::of(Kind::NoCycles, "The model does not keep cycling.");
                let hint = "Its signals must keep passing `cross` and `via`. The plot of one run shows whether they settle, die out or fall short.";
                Error {
                    place: model.cycles.as_ref().map(|cycles| cycles.place),
                    ..error.hint(hint)
                }
            }
            Self::Unobservable(index) => {
                let observation = &model.observations[index];
                let rule = match &observation.outcome {
                    crate::model::Outcome::From(law) => {
                        format!(
                            "In `{}`, {}, and each must be finite.",
                            law.family.name, law.family.valid.1
                        )
                    }
                    _ => "Look for a division by zero, or the log or root of a negative number."
                        .into(),
                };
                Error::new(format!("`{}` cannot be simulated.", observation.column))
                    .at(observation.place)
                    .hint(rule)
            }
        })
    }
}

impl Bank {
    pub fn push(&mut self, run: Run) {
        self.points.push(run.point);
        self.statuses.push(run.status);
        self.rows.extend(run.rows);
        self.ends.push(self.rows.len());
    }

    pub fn run(&self, index: usize) -> Run<'_> {
        let begin = index
            .checked_sub(1)
            .map_or(0, |previous| self.ends[previous]);
        Run {
            point: self.points.get(index),
            status: self.statuses[index],
            rows: &self.rows[begin..self.ends[index]],
        }
    }

    pub fn runs(&self) -> impl ExactSizeIterator<Item = Run<'_>> + Clone {
        (0..self.ends.len()).map(|index| self.run(index))
    }

    /// This bank with another's runs after its own.
    pub fn joined(mut self, other: Self) -> Self {
        other.runs().for_each(|run| self.push(run));
        self
    }

    /// The `bank` table: each unknown, `time` if rows have times, and each column.
    pub fn to_table(&self) -> Table {
        let width = self.columns.len().max(1);
        let mut table = Table::new();
        for (index, name) in self.unknowns.iter().enumerate() {
            let repeated = self
                .runs()
                .flat_map(|run| std::iter::repeat_n(run.point[index], run.rows.len() / width));
            table = table.with_numbers(name, repeated);
        }
        table.columns.extend(self.rows_table().columns);
        table
    }

    /// Every row: `time` if rows have times, and each column.
    pub fn rows_table(&self) -> Table {
        let mut table = Table::new();
        if !self.times.is_empty() {
            table =
                table.with_numbers("time", self.runs().flat_map(|_| self.times.iter().copied()));
        }
        table
            .columns
            .extend(Table::from_rows(&self.columns, &self.rows).columns);
        table
    }

    /// The `runs` table: each unknown, and how the run ended.
    pub fn runs_table(&self) -> Table {
        Table::from_rows(&self.unknowns, &self.points.values)
            .with_text("status", self.statuses.iter().map(|status| status.label()))
    }

    /// Whether a bank from a file could have come from this model, with a number of `rows` in a valid run.
    pub fn fits(&self, model: &Model, rows: impl Fn(usize) -> bool) -> bool {
        let width = self.columns.len();
        let is_whole = |Run {
                            status,
                            rows: numbers,
                            ..
                        }| {
            numbers.len().is_multiple_of(width)
                && (self.times.is_empty() || numbers.len() == self.times.len() * width)
                && match status {
                    Status::Ok => rows(numbers.len() / width),
                    Status::NoCycles => true,
                    Status::Failed(failure) => failure.state < model.states.len(),
                    Status::Unobservable(index) => index < model.observations.len(),
                }
        };
        (self.unknowns == model.unknown_names() && self.columns == model.observed_columns())
            && (!self.ends.is_empty() && self.is_indexed(self.unknowns.len()))
            && self.runs().all(is_whole)
    }

    /// Whether each run of one from a file can be found, with this many unknowns.
    pub fn is_indexed(&self, unknowns: usize) -> bool {
        let count = self.ends.len();
        [self.points.count, self.statuses.len()] == [count; 2]
            && self.points.values.len() == count * unknowns
            && (self.ends.is_sorted() && self.ends.last().unwrap_or(&0) == &self.rows.len())
    }
}
