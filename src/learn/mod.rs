//! Neural terms, forecasts and formulas.

mod settings;

pub use settings::{Optimiser, Phase, Settings};
