//! Unknown terms of a model, learned by networks, with forecasts and formulas.
//!
//! A Neural ODE is a model with no known terms and a recovered formula is one with no networks, so one trainer serves
//! all three. `problem` sets a fit up, `filter` runs the model through the data, `trainer` or `phases` improves it,
//! and `member` does all that as one task of an ensemble.

mod character;
mod ensemble;
mod field;
mod filter;
mod forecast;
mod formulas;
mod guess;
mod linearised;
mod logs;
mod member;
mod noise;
mod phases;
mod problem;
mod report;
mod scores;
mod settings;
mod stepper;
mod terms;
mod timeline;
mod trainer;
mod words;

pub use ensemble::seconds;
pub use formulas::Search;
pub use member::Member;
pub use phases::FreeRun;
pub use problem::Problem;
pub use report::run;
pub use settings::{Phase, Settings};
