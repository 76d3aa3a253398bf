//! Which column is the time. It is taken without asking only when no other could be.

use super::cell::Kind;
use super::question::{ask, listed, set, words};
use super::reading::Reading;
use super::{ROW_NUMBER, counts, names};
use crate::error::Result;

/// Leaves room among a question's choices for the row number.
const MOST_OFFERED: usize = 20;

/// For each block of columns side by side, those that hold its time.
type Blocks = Vec<Vec<usize>>;

fn apart(columns: &[usize]) -> Blocks {
    columns.iter().map(|&column| vec![column]).collect()
}

impl Reading<'_> {
    /// The columns `taken` by the model cannot be the time.
    pub fn choose_time(&self, taken: &[usize]) -> Result<Blocks> {
        let frame = &self.frame;
        match self
            .mapping
            .time
            .as_ref()
            .map(|words| &words.0[..])
            .unwrap_or_default()
        {
            [] if let Some(table) = self.nonmem.filter(|it| frame.is_numeric(it.time)) => {
                return Ok(vec![vec![table.time]]);
            }
            [] => {}
            [word] if word == ROW_NUMBER => return Ok(vec![Vec::new()]),
            [word] => {
                return frame
                    .named_by("time", word)
                    .map(|_| apart(&frame.find(word)));
            }
            words => {
                return Ok(vec![
                    words
                        .iter()
                        .map(|word| frame.named_by("time", word))
                        .collect::<Result<_>>()?,
                ]);
            }
        }
        let free: Vec<usize> = (0..frame.width())
            .filter(|column| !taken.contains(column))
            .collect();
        let part = |word: &str| {
            free.iter()
                .copied()
                .find(|&column| names::key(&frame.headers[column]) == word)
        };
        let calendar: Vec<usize> = ["year", "month", "day"]
            .into_iter()
            .map_while(part)
            .collect();
        let in_calendar = |column: &usize| calendar.len() > 1 && calendar.contains(column);
        let mut found: Vec<usize> = free
            .iter()
            .copied()
            .filter(|column| frame.is_time(*column) || in_calendar(column))
            .collect();
        let varies = |&column: &usize| {
            frame
                .cells(column)
                .any(|cell| cell != frame.cell(0, column))
        };
        if found.iter().any(varies) {
            let has_clock = found
                .iter()
                .any(|&column| frame.kinds[column] == Kind::Clock);
            found.retain(|column| {
                varies(column)
                    || in_calendar(column)
                    || (has_clock && frame.kinds[*column] == Kind::Date)
            });
        }
        match found[..] {
            [] => self.unnamed_time(&free),
            _ if found.iter().all(in_calendar) => Ok(vec![calendar]),
            _ => self.time_among(found),
        }
    }

    fn time_among(&self, found: Vec<usize>) -> Result<Blocks> {
        let frame = &self.frame;
        // R and pandas number repeated headers, as in `time.1`.
        let stem = |column: usize| {
            names::key(&frame.headers[column])
                .trim_end_matches(char::is_numeric)
                .to_string()
        };
        if found.is_sorted_by(|&left, &right| left + 1 < right && stem(left) == stem(right)) {
            return Ok(apart(&found));
        }
        let mut together = None;
        if let [left, right] = found[..] {
            for (whole, part) in [(left, right), (right, left)] {
                match (
                    frame.kinds[whole],
                    frame.kinds[part],
                    &stem(whole)[..],
                    &stem(part)[..],
                ) {
                    (Kind::Date, Kind::Clock, ..) => return Ok(vec![vec![whole, part]]),
                    (Kind::Date, _, _, "hour")
                    | (_, _, "year", "week" | "day" | "doy" | "dayofyear") => {
                        let titles = frame.titles(&[whole, part]);
                        together = Some(set(
                            format!("Both: {} with {}", titles[0], titles[1]),
                            &["time"],
                            words(&titles),
                        ));
                    }
                    _ => {}
                }
            }
        }
        let titles = frame.titles(&found);
        let each = titles.iter().map(|title| set(title, &["time"], title));
        Err(ask(
            format!("{} could each be the time. Which is it?", listed(&titles)),
            together.into_iter().chain(each),
        ))
    }

    fn unnamed_time(&self, free: &[usize]) -> Result<Blocks> {
        let frame = &self.frame;
        // A column that is named like a time but cannot be read as one is best explained by trying.
        let texts = free
            .iter()
            .filter(|&&column| frame.kinds[column] == Kind::Text);
        let is_named = |&&column: &&usize| {
            let header = &frame.headers[column];
            names::is_time(header) || names::period(header).is_some()
        };
        // `Day 2` is a time under any header, but `D2` may be a well.
        let is_counted = |&&column: &&usize| {
            let word = counts::after_word(frame.cell(0, column));
            word.is_some_and(|(word, _)| word.chars().count() > 2)
        };
        if let Some(&column) = texts
            .clone()
            .find(is_named)
            .or(texts.clone().find(is_counted))
        {
            return Ok(vec![vec![column]]);
        }
        let numeric: Vec<usize> = free
            .iter()
            .copied()
            .filter(|&column| frame.is_numeric(column))
            .collect();
        let ascends = || {
            self.numbers(0, &self.all_rows(), None)
                .is_ok_and(|times| times.is_sorted_by(|a, b| a < b))
        };
        let is_alone = numeric.len() == 1 && !names::is_index(&frame.headers[0]);
        if numeric.first() == Some(&0) && (frame.is_headless() || is_alone) && ascends() {
            return Ok(vec![vec![0]]);
        }
        let titles = frame.titles(&numeric);
        let each = titles
            .iter()
            .take(MOST_OFFERED)
            .map(|title| set(title, &["time"], title));
        let rows = set("The rows are at times 0, 1, 2…", &["time"], ROW_NUMBER);
        Err(ask(
            format!(
                "no column is named like a time. {} Which is the time?",
                frame.listing()
            ),
            each.chain([rows]),
        ))
    }
}
