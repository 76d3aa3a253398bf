//! Which of a study's answers about one file still mean the same for another. Only the contents count, never the name.
//!
//! An answer that names a column holds wherever that column is. One about cells, rows or times holds only in a revision
//! of the same data, and only while what it was about is unchanged.

use super::answers::Answer;
use super::columns::Layout;
use super::reading::Reading;
use super::revision::Comparison;
use super::times::Times;
use super::{Decimal, FIRST_ROW, Mapping, Origin, RESTARTS, ROW_NUMBER, Wanted, cell, file, names};
use crate::error::Choice;
use crate::table::Date;

/// What becomes of one answer.
pub struct Carried {
    /// What is left of it for the new file. Lines may have moved, and a list may be shorter.
    pub kept: Option<Answer>,
    pub dropped: Option<Answer>,
}

pub struct Carry {
    pub answers: Vec<Carried>,
    /// Whether the new file holds the same data, perhaps corrected or extended.
    pub is_revision: bool,
}

impl Carried {
    fn whole(answer: Answer, holds: bool) -> Self {
        Self {
            kept: holds.then(|| answer.clone()),
            dropped: (!holds).then_some(answer),
        }
    }

    /// For a list, of which `now` gives each item's successor, if it has one.
    fn each<T: Clone>(
        items: &[T],
        make: impl Fn(Vec<T>) -> Answer,
        now: impl Fn(&T) -> Option<T>,
    ) -> Self {
        let mut kept = Vec::new();
        let mut dropped = Vec::new();
        for item in items {
            match now(item) {
                Some(successor) => kept.push(successor),
                None => dropped.push(item.clone()),
            }
        }
        let some = |items: Vec<T>| (!items.is_empty()).then(|| make(items));
        Self {
            kept: some(kept),
            dropped: some(dropped),
        }
    }
}

/// Without the `old` bytes, the new file is taken for the one that the study lacks, if the study can read it.
pub fn carry(old: Option<&[u8]>, new: &[u8], mapping: &Mapping, wanted: &Wanted) -> Carry {
    let all = |holds: bool| Carry {
        answers: (Answer::all(mapping).into_iter())
            .map(|answer| Carried::whole(answer, holds))
            .collect(),
        is_revision: holds,
    };
    match old {
        None => all(fits(new, mapping, wanted)),
        Some(old) if old == new => all(true),
        // With no answers to judge, two large files need not be compared.
        Some(_) if *mapping == Mapping::default() && wanted.history.is_empty() => all(false),
        Some(old) => compare(old, new, mapping, wanted).unwrap_or_else(|| all(false)),
    }
}

/// Whether the file has every sheet, column and label that the study names, and a row in its window.
fn fits(bytes: &[u8], mapping: &Mapping, wanted: &Wanted) -> bool {
    let Ok(mut reading) = Reading::open("", bytes, mapping, wanted) else {
        return false;
    };
    let mut named = mapping
        .time
        .iter()
        .chain(&mapping.group)
        .chain(
            wanted
                .factors
                .iter()
                .filter_map(|it| mapping.columns.get(it)),
        )
        .flat_map(|words| &words.0);
    let has_columns = named.all(|word| {
        [ROW_NUMBER, RESTARTS, ""].contains(&word.as_str()) || !reading.frame.find(word).is_empty()
    });
    let has_window = |reading: &Reading| match reading.times(&[]) {
        Ok(times) => has_rows_within(&times, mapping),
        Err(_) => true,
    };
    has_columns && reading.keep_only().is_ok() && reading.layout().is_ok() && has_window(&reading)
}

fn has_rows_within(times: &Times, mapping: &Mapping) -> bool {
    let ends = [&mapping.from, &mapping.to].map(|end| times.moment("", end.as_ref()));
    let [Ok(from), Ok(to)] = ends else {
        return false;
    };
    let window = from.unwrap_or(f64::NEG_INFINITY)..=to.unwrap_or(f64::INFINITY);
    let mut all = times.blocks.iter().flat_map(|block| &block.values);
    all.any(|time| window.contains(time))
}

/// Nothing if either file cannot be opened without a further question.
fn compare(old: &[u8], bytes: &[u8], mapping: &Mapping, wanted: &Wanted) -> Option<Carry> {
    let mut old = Reading::open_table("", old, mapping, wanted).ok()?;
    let opening = opening(&old, bytes)?;
    let new = Reading::open_table("", bytes, &opening, wanted).ok()?;
    let tables = Comparison::of(&old.frame, &new.frame);
    let is_revision = tables.is_revision;
    let judge = Judge {
        old: &old,
        new: &new,
        tables: &tables,
    };
    let (timed, others): (Vec<_>, Vec<_>) =
        Answer::all(mapping).into_iter().partition(rests_on_times);
    let mut answers: Vec<_> = others.into_iter().map(|it| judge.of_table(it)).collect();

    let next = for_times(&opening, &answers).filter(|_| is_revision && !timed.is_empty());
    let new = next.as_ref().and_then(|next| {
        let mut new = Reading::open_table("", bytes, next, wanted).ok()?;
        old.keep_only().and(new.keep_only()).ok().map(|()| new)
    });
    let both = new.as_ref().and_then(|new| {
        let times = |reading: &Reading| {
            let taken = reading.layout().map(|layout| layout.columns());
            reading.times(&taken.unwrap_or_default()).ok()
        };
        let times = [times(&old)?, times(new)?];
        Some(Timed {
            old: &old,
            new,
            times,
        })
    });
    answers.extend(timed.into_iter().map(|answer| {
        let holds = both.as_ref().is_some_and(|both| both.holds(&answer));
        Carried::whole(answer, holds)
    }));
    Some(Carry {
        answers,
        is_revision,
    })
}

/// The keys by which the new file's times will be read. Nothing if the choice of its time or its rows is open again.
fn for_times(opening: &Mapping, answers: &[Carried]) -> Option<Mapping> {
    let mut mapping = opening.clone();
    for carried in answers {
        match (&carried.kept, &carried.dropped) {
            (_, Some(Answer::Time(_) | Answer::Only(..) | Answer::Year(_))) => return None,
            (Some(Answer::Omit(lines)), _) => mapping.omit.clone_from(lines),
            (Some(Answer::Hidden(hidden)), _) => mapping.hidden = Some(*hidden),
            _ => {}
        }
    }
    Some(mapping)
}

/// The old keys, less those about where the table is that do not suit the new file, and those about its lines.
fn opening(old: &Reading, new: &[u8]) -> Option<Mapping> {
    let mut opening = Mapping {
        omit: Vec::new(),
        hidden: None,
        ..old.mapping.clone()
    };
    let has_sheet = |sheet: &String| {
        let only_sheet = Mapping {
            sheet: Some(sheet.clone()),
            ..Mapping::default()
        };
        let grid = file::open("", new, &only_sheet, &[], &mut Vec::new());
        grid.is_ok_and(|grid| grid.delimiter.is_none())
    };
    opening.sheet = opening.sheet.filter(has_sheet);
    if opening.header.is_some() || opening.delimiter.is_some() {
        let frame = Reading::open_table("", new, &opening, old.wanted)
            .ok()?
            .frame;
        let tables = Comparison::of(&old.frame, &frame);
        if !tables.is_revision && (frame.is_headless() || !tables.has_same_columns()) {
            opening.header = None;
            opening.delimiter = None;
        }
    }
    Some(opening)
}

fn rests_on_times(answer: &Answer) -> bool {
    match answer {
        Answer::Group(words) => words.is_empty() || *words == [RESTARTS],
        Answer::Start(_) | Answer::Origin(_) | Answer::AtEvents(_) => true,
        Answer::From(_) | Answer::To(_) => true,
        _ => false,
    }
}

struct Judge<'a> {
    old: &'a Reading<'a>,
    new: &'a Reading<'a>,
    tables: &'a Comparison<'a>,
}

impl Judge<'_> {
    fn of_table(&self, answer: Answer) -> Carried {
        let tables = self.tables;
        let is_revision = tables.is_revision;
        let line_now = |&line: &u32| tables.line_now(line).filter(|_| is_revision);
        let holds = match &answer {
            Answer::Omit(lines) => return Carried::each(lines, Answer::Omit, line_now),
            Answer::Ignore(name, lines) => {
                return Carried::each(lines, |lines| Answer::Ignore(name.clone(), lines), line_now);
            }
            Answer::Missing(codes) => {
                let now = |code: &String| self.is_still_missing(code).then(|| code.clone());
                return Carried::each(codes, Answer::Missing, now);
            }
            Answer::Measured(codes) => {
                let now = |code: &String| self.is_only_in_old_rows(code).then(|| code.clone());
                return Carried::each(codes, Answer::Measured, now);
            }
            Answer::Sheet(_) => self.new.mapping.sheet.is_some(),
            Answer::Delimiter => self.new.mapping.delimiter.is_some(),
            Answer::Header(_) => self.new.mapping.header.is_some(),
            Answer::Hidden(_) => is_revision && self.hides_same_rows(),
            Answer::Column(name, words) => self.is_same_source(name, words),
            Answer::Values(header) => tables.names_same_column(header),
            Answer::Only(header, labels) => {
                let has = |label: &String| self.has_label(self.new.frame.find(header), label);
                tables.names_same_column(header) && labels.iter().all(has)
            }
            Answer::Time(words) if *words == [ROW_NUMBER] => {
                let has_time = |reading: &Reading| {
                    (0..reading.frame.width()).any(|it| reading.frame.is_time(it))
                };
                is_revision && !tables.has_new_columns() && has_time(self.old) == has_time(self.new)
            }
            Answer::Time(words) | Answer::Group(words) => {
                words.iter().all(|word| tables.names_same_column(word))
            }
            Answer::Year(_) => is_revision && tables.was_there(self.new.frame.rows[0]),
            _ => is_revision,
        };
        Carried::whole(answer, holds)
    }

    fn hides_same_rows(&self) -> bool {
        let old = self.old.frame.hidden_lines().into_iter();
        let moved: Option<Vec<u32>> = old.map(|line| self.tables.line_now(line)).collect();
        moved == Some(self.new.frame.hidden_lines())
    }

    /// A stand-in gives way once the file has a column of the model's own name.
    fn is_same_source(&self, name: &str, words: &[String]) -> bool {
        let has_own = |reading: &Reading| !names::nearest(name, &reading.frame.headers).is_empty();
        let is_there = |word: &String| match self.old.frame.find(word)[..] {
            [] => self.has_label(self.new.label_columns(&[]).map(|(column, _)| column), word),
            _ => self.tables.names_same_column(word),
        };
        words.iter().all(is_there) && (has_own(self.old) || !has_own(self.new))
    }

    fn has_label(&self, columns: impl IntoIterator<Item = usize>, label: &str) -> bool {
        let has = |column| !names::nearest(label, &self.new.labels(column).names).is_empty();
        columns.into_iter().any(has)
    }

    /// The rows of the new file's data, and the columns, in which a code stands.
    fn places(&self, code: &str) -> Vec<(usize, usize)> {
        let frame = &self.new.frame;
        let number = cell::number(code, Decimal::Point);
        let is_code = |text: &str| {
            let has_number = |mark| number.is_some() && cell::number(text, mark) == number;
            text.eq_ignore_ascii_case(code)
                || has_number(Decimal::Point)
                || has_number(Decimal::Comma)
        };
        let cells =
            (0..frame.len()).flat_map(|row| (0..frame.width()).map(move |column| (row, column)));
        cells
            .filter(|&(row, column)| is_code(frame.cell(row, column)))
            .collect()
    }

    fn is_only_in_old_rows(&self, code: &str) -> bool {
        let places = self.places(code);
        let was_there =
            |&(row, _): &(usize, usize)| self.tables.was_there(self.new.frame.rows[row]);
        self.tables.is_revision && !places.is_empty() && places.iter().all(was_there)
    }

    /// A word is no measurement in any file of the same kind. A number may be one, once others have come near it.
    fn is_still_missing(&self, code: &str) -> bool {
        let mut columns: Vec<usize> = self
            .places(code)
            .iter()
            .map(|&(_, column)| column)
            .collect();
        columns.sort_unstable();
        columns.dedup();
        let Some(number) = cell::number(code, Decimal::Point) else {
            return !columns.is_empty()
                && (self.tables.is_revision || self.tables.has_same_columns());
        };
        let stands_apart = |&column: &usize| self.new.stands_apart(column, number);
        let is_apart = !columns.is_empty() && columns.iter().all(stands_apart);
        (self.tables.is_revision && is_apart) || self.is_only_in_old_rows(code)
    }
}

/// The two files with their times, as the study reads the one and will read the other.
struct Timed<'a> {
    old: &'a Reading<'a>,
    new: &'a Reading<'a>,
    times: [Times; 2],
}

impl Timed<'_> {
    fn holds(&self, answer: &Answer) -> bool {
        let tables = Comparison::of(&self.old.frame, &self.new.frame);
        let [old, new] = &self.times;
        // Dates count from the earliest, so one more row at the top moves every number of days.
        let is_unmoved = |[before, after]: [usize; 2]| {
            let mut blocks = old.blocks.iter().zip(&new.blocks);
            blocks.all(|(old, new)| old.values[before].total_cmp(&new.values[after]).is_eq())
        };
        let is_same_clock = tables.common_rows().all(is_unmoved);
        let is_same_time =
            |word: &str| is_same_clock || (Date::parse(word).is_some() && new.calendar().is_some());
        match answer {
            Answer::Group(_) => {
                !tables.has_new_columns() && grouping(self.old, old) == grouping(self.new, new)
            }
            Answer::From(word) | Answer::To(word) => {
                is_same_time(word) && has_rows_within(new, self.old.mapping)
            }
            Answer::Start(word) if word == FIRST_ROW => {
                is_same_clock && earliest(old) == earliest(new)
            }
            Answer::Start(word) => is_same_time(word),
            Answer::Origin(Origin::Date(_)) => new.calendar().is_some(),
            _ => is_same_clock,
        }
    }
}

fn earliest(times: &Times) -> f64 {
    let all = times.blocks.iter().flat_map(|block| &block.values);
    all.copied().fold(f64::INFINITY, f64::min)
}

/// The columns that would be taken for replicates' labels if the study did not say, or else the answers offered.
fn grouping(reading: &Reading, times: &Times) -> Result<Vec<String>, Box<[Choice]>> {
    let layout = reading.layout().unwrap_or_else(|_| Layout {
        sources: Vec::new(),
        variables: None,
        replicates: vec![String::new()],
    });
    match reading.guess_groups(&layout, times) {
        Ok(columns) => Ok(reading.frame.titles(&columns)),
        Err(question) => Err(question.choices),
    }
}
