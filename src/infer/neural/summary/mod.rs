//! A learned summary of a series: an estimate of each unknown's posterior mean (Fearnhead and Prangle, 2012).
//!
//! One network learns to predict each row from those before it and the unknowns. Near the truth, the slope of its log
//! likelihood with the unknowns holds nearly all that a series says of them (Alsing and Wandelt, 2018). So an estimate
//! starts at the prior's middle, and a few learned steps each move it by that slope. A flow then learns how the
//! estimate scatters, so a poor summary makes a posterior wider, not wrong.

mod estimator;
mod layout;
mod predictor;
mod record;
mod step;
mod timing;
mod windows;

pub use estimator::{FitSummary, Summary};
pub use record::Columns;
pub use windows::Windows;
