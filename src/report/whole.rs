//! A whole result, and the digest by which two runs are compared.

use super::check::{Check, StatedCheck};
use super::kind::{Inference, Kind};
use crate::table::{Column, Tables};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

/// These columns measure the machine, so the digest leaves them out.
const MACHINE_COLUMNS: [&str; 2] = ["seconds", "megabytes"];
/// The hasher is quick only on long inputs, and this many numbers still fit the cache.
const HASHED_TOGETHER: usize = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub kind: Kind,
    /// The result in a plain sentence, or why there is none to trust.
    pub headline: String,
    /// The sentences that end the headline: one for each scenario, comparison, backtest or diagram that was asked for.
    pub answers: Vec<String>,
    /// Sentences on how it was reached and what else matters in it.
    pub notes: Vec<String>,
    /// Sentences on how the data were read or made.
    pub data_notes: Vec<String>,
    pub checks: Vec<Check>,
    pub tables: Tables,
    pub seconds: IndexMap<String, f64>,
    /// The other build whose saved bank or network it rests on.
    pub borrowed_from: Option<String>,
}

impl Report {
    /// The headline for a reader who has the tables too.
    pub fn headline_above_tables(&self) -> String {
        let sentences = [&[self.lead()], &self.answers[..]].concat();
        sentences.join(" ")
    }

    /// The same without its answers.
    pub fn lead(&self) -> String {
        let lead = self
            .answers
            .iter()
            .rev()
            .fold(&self.headline[..], |headline, answer| {
                headline.strip_suffix(answer).unwrap_or(headline).trim_end()
            });
        match self.kind {
            Kind::Infer(Inference { unquoted, .. }) if unquoted > 0 => {
                format!("{lead} The table has {unquoted} more.")
            }
            _ => lead.into(),
        }
    }

    /// Ends the headline with the answers, once they are all in.
    pub fn conclude(&mut self) {
        for answer in &self.answers {
            self.headline += &format!(" {answer}");
        }
    }

    pub fn all_notes(&self) -> impl Iterator<Item = &String> {
        self.notes.iter().chain(&self.data_notes)
    }

    pub fn failed_checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| !check.passed)
    }

    /// The first check whose failure leaves no estimate to trust.
    pub fn fatal_check(&self) -> Option<&Check> {
        self.checks.iter().find(|check| check.is_fatal())
    }

    pub fn stated_checks(&self) -> Vec<StatedCheck> {
        self.checks.iter().map(Check::stated).collect()
    }

    /// A hash of every table. Dates only restate times, so they are left out.
    pub fn digest(&self) -> String {
        let mut hasher = Xxh3::new();
        for (table_name, table) in &self.tables {
            hasher.update(table_name.as_bytes());
            for (name, column) in &table.columns {
                if !MACHINE_COLUMNS.contains(&name.as_str()) && !table.is_date(name) {
                    hasher.update(name.as_bytes());
                    hash_column(column, &mut hasher);
                }
            }
        }
        format!("{:016x}", hasher.digest())
    }
}

fn hash_column(column: &Column, hasher: &mut Xxh3) {
    match column {
        Column::Numbers(values) => {
            for values in values.chunks(HASHED_TOGETHER) {
                let bytes: Vec<_> = values.iter().copied().map(portable_bytes).collect();
                hasher.update(bytes.as_flattened());
            }
        }
        Column::Text(values) => hasher.update(values.join("\0").as_bytes()),
    }
}

/// The bits of a NaN vary by platform.
fn portable_bytes(value: f64) -> [u8; 8] {
    let bits = if value.is_nan() {
        u64::MAX
    } else {
        value.to_bits()
    };
    bits.to_le_bytes()
}
