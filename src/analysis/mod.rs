//! What the verbs share once a model has been run or fitted: reports, bands and backtests.

pub mod backtest;
mod bands;
mod baselines;
mod grid;
mod holdout;
mod reporter;
mod statistics;

pub use bands::{INTERVAL, band, band_table, interval_in_words, interval_table};
pub use grid::{Grid, Resolution};
pub use holdout::Holdout;
pub use reporter::{Reading, Reporter};
