//! The figures of a sweep. Rows may come in any order and any number, so that it can be drawn while it runs.

mod cases;
mod colours;
mod maps;
mod measure;
mod multiples;
mod overview;
mod points;
mod runs;
mod table;

pub use cases::{forecasts, losses, posteriors};
pub use maps::differences;
pub use overview::overview;
pub use runs::{orbits, series};
