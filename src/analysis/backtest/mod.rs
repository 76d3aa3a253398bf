//! Forecasts from rolling origins, each made from earlier rows alone, and scored beside those that need no model.
//!
//! A [`Backtest`] chooses the origins and hides what follows each. A verb forecasts from each, and hands back draws.

mod origins;
mod scores;
mod settings;

pub use origins::{Backtest, Origin, Target};
pub use scores::Forecasts;
pub use settings::Settings;
