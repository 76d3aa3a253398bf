//! The figures of a sweep. Rows may come in any order and any number, so that it can be drawn while it runs.

mod cases;
mod maps;
mod measure;
mod overview;
mod points;
mod table;

pub use cases::{forecasts, losses, orbits, posteriors};
pub use maps::differences;
pub use overview::overview;
