//! Unknown terms of a model, learned by networks, with forecasts and formulas.
//!
//! A Neural ODE is a model with no known terms and a recovered formula is one with no networks, so one trainer serves
//! all three. `setup` lays each condition of the compiled problem out as a `mesh`, `stepper` solves the model across
//! it, `filter` runs that through the data, `trainer` or `phases` improves the fit, and `member` does all that as one
//! task of an `ensemble`.

mod backtest;
mod candidates;
mod checks;
mod coordinate;
mod cost;
mod draws;
mod ensemble;
mod field;
mod filter;
mod forecast;
mod formulas;
mod heteroscedasticity;
mod hyperparameters;
mod innovation;
mod jumps;
mod laws;
mod linearised;
mod member;
mod mesh;
mod names;
mod network;
mod noise;
mod observable;
mod observer;
mod phases;
mod pooled;
mod populations;
mod problem;
mod reports;
mod run;
mod runge_kutta;
mod scaling;
mod scores;
mod settings;
mod setup;
mod solver;
mod starts;
mod stepper;
mod switches;
mod tableau;
mod terms;
mod trained;
mod trainer;
mod words;

pub use backtest::ForecastFromOrigin;
pub use cost::seconds;
pub use formulas::Search;
pub use member::Member;
pub use phases::FreeRun;
pub use problem::TrainingProblem;
pub use run::run;
pub use settings::{Phase, Settings};
