//! What a running task tells its watcher.

use crate::table::{Table, Tables};
use serde::{Deserialize, Serialize};

/// News for whoever is watching a run. It never feeds back into a result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// A stage has begun, named for people: "Simulating".
    Stage(String),
    /// The share of the stage that is done, from 0 to 1.
    Progress(f64),
    /// More rows for a table of the result.
    Append(String, Table),
    /// A table of the result, as it now stands.
    Replace(String, Table),
    /// The most bytes that a task used at once, now that it is over.
    Memory(u64),
}

impl Event {
    /// Brings a watcher's copy of the tables up to date.
    pub fn apply(self, tables: &mut Tables) {
        match self {
            Self::Append(name, rows) => tables.entry(name).or_default().append(rows),
            Self::Replace(name, table) => drop(tables.insert(name, table)),
            Self::Stage(_) | Self::Progress(_) | Self::Memory(_) => {}
        }
    }
}
