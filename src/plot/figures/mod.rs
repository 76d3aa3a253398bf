//! Every figure there is. Each is a function that gives nothing when its tables are absent or still empty.

mod backtest;
mod bands;
mod bank;
mod branches;
mod calibration;
mod catalogue;
mod comparison;
mod curves;
mod data;
mod density;
mod each_run;
mod held_inputs;
mod levels;
mod loss;
mod naming;
mod phase;
mod posterior;
mod read;
mod record;
mod replicates;
mod scenarios;
mod selection;
mod series;
mod spread;
mod sweep;
mod terms;
#[cfg(test)]
mod tests;

pub use catalogue::{figures_of_preview, figures_of_result, figures_of_scenarios};
pub use record::record;
