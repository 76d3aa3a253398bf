//! A whole result, and the digest by which two runs are compared.

use super::{Column, Table};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

pub type Tables = IndexMap<String, Table>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub passed: bool,
    /// Plain words. A failed check says what to do next.
    pub message: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The result in a plain sentence, or why there is none to trust.
    pub headline: String,
    /// Sentences on how it was reached and what else matters in it.
    pub notes: Vec<String>,
    pub checks: Vec<Check>,
    pub tables: Tables,
    pub seconds: IndexMap<String, f64>,
    /// The other build whose saved bank or network it rests on.
    pub borrowed_from: Option<String>,
}

impl Check {
    pub fn new(name: &str, passed: bool, message: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            passed,
            message: message.into(),
        }
    }
}

impl Report {
    /// A hash of every table. Columns named `seconds` and `megabytes` measure the machine, so they are left out.
    pub fn digest(&self) -> String {
        let mut hasher = Xxh3::new();
        for (table_name, table) in &self.tables {
            hasher.update(table_name.as_bytes());
            for (name, column) in table
                .columns
                .iter()
                .filter(|(name, _)| !["seconds", "megabytes"].contains(&&name[..]))
            {
                hasher.update(name.as_bytes());
                match column {
                    Column::Numbers(values) => {
                        // The bits of a NaN vary by platform.
                        let bytes = |value: &f64| {
                            (if value.is_nan() {
                                u64::MAX
                            } else {
                                value.to_bits()
                            })
                            .to_le_bytes()
                        };
                        for values in values.chunks(4096) {
                            hasher.update(
                                values.iter().map(bytes).collect::<Vec<_>>().as_flattened(),
                            );
                        }
                    }
                    Column::Text(values) => hasher.update(values.join("\0").as_bytes()),
                }
            }
        }
        format!("{:016x}", hasher.digest())
    }
}
