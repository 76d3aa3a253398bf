//! How often a column was measured, which tells what interval each of its values covers.

use crate::data::Series;
use crate::math::sorted;
use serde::{Deserialize, Serialize};

/// Gaps within this share of the usual one are even. Decimal years and clock jitter vary by about 1%.
const JITTER: f64 = 0.03;
/// The shortest, mean and longest calendar month, in days.
const MONTH: [f64; 3] = [28.0, 365.25 / 12.0, 31.0];
/// Months are recognised in times that count days, or years.
const DAYS_IN_UNIT: [f64; 2] = [1.0, 365.25];
/// Blanks on this share of a column's rows are no accident. A column without weekends has 29%.
const SPARSE_SHARE: f64 = 0.2;
/// Fewer blanks than this make no pattern, however short the table.
const LEAST_BLANKS: usize = 3;
/// A blank in every seventh row is a day of the week without a report.
const WEEK: usize = 7;
/// It takes two gaps to see that they are even.
const LEAST_TIMES: usize = 3;
/// A replicate that is too short to show its cadence takes that of so many others, which bounds the cost.
const MOST_POOLED: usize = 64;

/// The gap between evenly spaced times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spacing {
    pub usual: f64,
    least: f64,
    most: f64,
    /// The gaps are calendar months, which no one number gives.
    pub is_monthly: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cadence {
    Regular(Spacing),
    /// No replicate has two rows.
    Single,
    Uneven {
        shortest: f64,
        usual: f64,
        longest: f64,
    },
    /// The column is blank by design on many of its table's rows.
    Sparse {
        /// The usual gap between the table's rows.
        table: f64,
        /// The gap between the column's values, if that is even.
        own: Option<Spacing>,
    },
}

/// One replicate's times, ascending and each once, with those that the study leaves out.
#[derive(Clone, Default)]
pub struct ColumnTimes {
    /// Where the table has a row.
    pub table: Vec<f64>,
    /// Where the column has a value.
    pub own: Vec<f64>,
}

impl Spacing {
    /// Nothing unless the gaps, which ascend, are even.
    fn of(gaps: &[f64]) -> Option<Self> {
        let usual = usual(gaps)?;
        let plain = Self {
            usual,
            least: usual * (1.0 - JITTER),
            most: usual * (1.0 + JITTER),
            is_monthly: false,
        };
        let months = DAYS_IN_UNIT.map(|days| {
            let [least, usual, most] = MONTH.map(|length| length / days);
            // Half a day allows for rounding, and for summer time.
            let rounding = 0.5 / days;
            Self {
                usual,
                least: least - rounding,
                most: most + rounding,
                is_monthly: true,
            }
        });
        let mut spacings = std::iter::once(plain).chain(months);
        spacings.find(|spacing| gaps.iter().all(|&gap| spacing.allows(gap)))
    }

    pub fn allows(&self, gap: f64) -> bool {
        (self.least..=self.most).contains(&gap)
    }
}

impl ColumnTimes {
    /// For a column with a value in every row.
    pub fn full(times: &[f64]) -> Self {
        let table = distinct(times.iter().copied());
        Self {
            own: table.clone(),
            table,
        }
    }

    pub fn of(series: &Series, group: usize, column: &str) -> Self {
        let rows = series.groups[group].rows.clone();
        let times = series
            .times
            .as_ref()
            .map_or(&[][..], |all| &all[rows.clone()]);
        let values = series.column(column).map_or(&[][..], |all| &all[rows]);
        let filled = times
            .iter()
            .zip(values)
            .filter(|(_, value)| !value.is_nan());
        let left_out = super::inputs::left_out(series, group);
        let own_left_out = left_out.iter().filter(|cell| cell.column == column);
        Self {
            table: distinct(
                times
                    .iter()
                    .copied()
                    .chain(left_out.iter().map(|cell| cell.time)),
            ),
            own: distinct(
                filled
                    .map(|(&time, _)| time)
                    .chain(own_left_out.map(|cell| cell.time)),
            ),
        }
    }

    /// The stretch that the study uses, if that can show a cadence: reports may have been rarer before a window.
    fn in_use(series: &Series, group: usize, column: &str) -> Self {
        let all = Self::of(series, group, column);
        let rows = &series.groups[group].rows;
        let Some(times) = &series.times else {
            return all;
        };
        let used = all.between(times[rows.start], times[rows.end - 1]);
        if used.own.len() < LEAST_TIMES {
            all
        } else {
            used
        }
    }

    fn between(&self, first: f64, last: f64) -> Self {
        let within = |times: &[f64]| {
            let times = times.iter().copied();
            times.filter(|time| (first..=last).contains(time)).collect()
        };
        Self {
            table: within(&self.table),
            own: within(&self.own),
        }
    }

    /// Without the rows before the column's first value and after its last: it may begin late or end early.
    fn trimmed(&self) -> Self {
        match self.own[..] {
            [first, .., last] => self.between(first, last),
            _ => Self::full(&self.own),
        }
    }

    fn blank_rows(&self) -> Vec<usize> {
        let is_blank = |&row: &usize| {
            let by_time = |time: &f64| time.total_cmp(&self.table[row]);
            self.own.binary_search_by(by_time).is_err()
        };
        (0..self.table.len()).filter(is_blank).collect()
    }
}

impl Cadence {
    pub fn of_column(series: &Series, group: usize, column: &str) -> Self {
        let mut replicates = vec![ColumnTimes::in_use(series, group, column)];
        if replicates[0].own.len() < LEAST_TIMES {
            let others = (0..series.groups.len()).filter(|&other| other != group);
            let others = others.take(MOST_POOLED);
            replicates.extend(others.map(|other| ColumnTimes::in_use(series, other, column)));
        }
        Self::of(&replicates)
    }

    pub fn of(replicates: &[ColumnTimes]) -> Self {
        let own_gaps = gaps(replicates.iter().map(|times| &times.own));
        let Some(own_usual) = usual(&own_gaps) else {
            let table = usual(&gaps(replicates.iter().map(|times| &times.table)));
            return table.map_or(Self::Single, |table| Self::Sparse { table, own: None });
        };
        let trimmed: Vec<_> = replicates.iter().map(ColumnTimes::trimmed).collect();
        let table_gaps = gaps(trimmed.iter().map(|times| &times.table));
        let table_usual = usual(&table_gaps).unwrap_or(own_usual);
        let table = Spacing::of(&table_gaps);
        let own = Spacing::of(&own_gaps);
        let is_wider = own_usual > table_usual * (1.0 + JITTER)
            && !table.is_some_and(|table| table.allows(own_usual));
        if is_wider || has_regular_blanks(&trimmed) {
            return Self::Sparse {
                table: table_usual,
                own,
            };
        }
        let uneven = Self::Uneven {
            shortest: own_gaps[0],
            usual: own_usual,
            longest: own_gaps[own_gaps.len() - 1],
        };
        own.or(table).map_or(uneven, Self::Regular)
    }
}

fn has_regular_blanks(replicates: &[ColumnTimes]) -> bool {
    let blanks: Vec<_> = replicates.iter().map(ColumnTimes::blank_rows).collect();
    let count: usize = blanks.iter().map(Vec::len).sum();
    let rows: usize = replicates.iter().map(|times| times.table.len()).sum();
    let is_weekly = |blanks: &Vec<usize>| {
        blanks.len() >= LEAST_BLANKS && blanks.windows(2).all(|pair| pair[1] - pair[0] == WEEK)
    };
    let are_many = count >= LEAST_BLANKS && count as f64 >= SPARSE_SHARE * rows as f64;
    are_many || blanks.iter().any(is_weekly)
}

fn distinct(times: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut times = sorted(times);
    times.dedup();
    times
}

/// The gaps within each list of times, in ascending order.
fn gaps<'a>(lists: impl Iterator<Item = &'a Vec<f64>>) -> Vec<f64> {
    sorted(lists.flat_map(|times| times.windows(2).map(|pair| pair[1] - pair[0])))
}

/// The lower median, which is a gap that occurs.
fn usual(gaps: &[f64]) -> Option<f64> {
    Some(gaps[gaps.len().checked_sub(1)? / 2])
}
