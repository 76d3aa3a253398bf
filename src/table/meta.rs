//! What a table knows of its columns beyond their cells. It is no part of a CSV file or a digest.

use super::calendar::Calendar;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meta {
    /// What `time` counts from, if the data have dates.
    pub calendar: Option<Calendar>,
    /// What the data's file calls each column, units included.
    pub titles: IndexMap<String, String>,
    /// The columns that hold a change under a state's name, and so are not that state.
    pub namesakes: Vec<String>,
    /// The columns that hold a formula through time, such as a random walk, and not a state.
    pub formulas: Vec<String>,
}

impl Meta {
    /// Keeps only what is also true of another table.
    pub(super) fn intersect(&mut self, other: &Self) {
        self.calendar.take_if(|own| Some(*own) != other.calendar);
        self.titles
            .retain(|name, title| other.titles.get(name) == Some(title));
    }
}
