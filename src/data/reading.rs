//! One reading of one file: its frame, what the study and the model ask of it, and what has been understood so far.
//! The steps are in `columns`, `times`, `groups` and `assemble`.

use super::frame::Frame;
use super::nonmem::Nonmem;
use super::question::in_file;
use super::{Mapping, Wanted, file};
use crate::error::Result;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

pub struct Reading<'a> {
    pub name: &'a str,
    pub frame: Frame,
    /// Present if the table is laid out as NONMEM's.
    pub nonmem: Option<Nonmem>,
    pub mapping: &'a Mapping,
    pub wanted: &'a Wanted,
    pub notes: RefCell<IndexSet<String>>,
    pub roles: RefCell<Roles>,
    /// The study's `from` and `to`, once the times are known.
    pub window: Cell<[Option<f64>; 2]>,
}

/// The columns in use, as the study's `time`, `group` and `columns` would name them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roles {
    pub time: Vec<String>,
    pub group: Vec<String>,
    pub columns: IndexMap<String, Vec<String>>,
    /// The column of each of the model's factors.
    pub factors: IndexMap<String, String>,
    /// In a long layout, the labels that `columns` may name.
    pub labels: Vec<String>,
}

impl<'a> Reading<'a> {
    pub fn open(
        name: &'a str,
        bytes: &[u8],
        mapping: &'a Mapping,
        wanted: &'a Wanted,
    ) -> Result<Self> {
        let mut reading = Self::open_table(name, bytes, mapping, wanted)?;
        match reading.frame.misfit.take() {
            Some(question) => Err(in_file(name, question)),
            None => Ok(reading),
        }
    }

    /// Finds the table, and does not mind rows with a cell too many or too few.
    pub fn open_table(
        name: &'a str,
        bytes: &[u8],
        mapping: &'a Mapping,
        wanted: &'a Wanted,
    ) -> Result<Self> {
        let mapped = mapping
            .columns
            .values()
            .chain(&mapping.time)
            .flat_map(|words| &words.0);
        let sought: Vec<&str> = wanted
            .required
            .iter()
            .chain(&wanted.optional)
            .chain(&wanted.factors)
            .chain(mapped)
            .map(String::as_str)
            .collect();
        let mut notes = Vec::new();
        let grid = file::open(name, bytes, mapping, &sought, &mut notes)?;
        let frame = Frame::of(grid, mapping, &sought, wanted.timed, &mut notes)
            .map_err(|error| in_file(name, error))?;
        let notes = RefCell::new(notes.into_iter().collect());
        Ok(Self {
            name,
            nonmem: Nonmem::find(&frame.headers),
            frame,
            mapping,
            wanted,
            notes,
            roles: RefCell::default(),
            window: Cell::default(),
        })
    }

    /// Records a sentence about what was understood, once.
    pub fn note(&self, sentence: String) {
        self.notes.borrow_mut().insert(sentence);
    }

    /// The times that the study's `from` and `to` keep.
    pub fn kept_times(&self) -> RangeInclusive<f64> {
        let [from, to] = self.window.get();
        from.unwrap_or(f64::NEG_INFINITY)..=to.unwrap_or(f64::INFINITY)
    }

    /// The lines on which the study's `ignore` makes one of the model's names missing.
    pub fn ignored_lines(&self, name: &str) -> BTreeSet<u32> {
        self.mapping
            .ignore
            .get(name)
            .into_iter()
            .flatten()
            .copied()
            .collect()
    }

    pub fn all_rows(&self) -> Vec<usize> {
        (0..self.frame.len()).collect()
    }
}
