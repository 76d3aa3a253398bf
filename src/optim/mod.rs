//! Every optimiser. None knows what it optimises, and each can pause after any step.

mod adam;
mod bfgs;
mod compass;
mod descent;
mod lbfgs;
mod least_squares;
mod levenberg;
mod line;

pub use adam::Adam;
pub use bfgs::{INITIAL_VARIANCE, Maximum, maximise};
pub use compass::compass_search;
pub use descent::{Descent, Optimiser};
pub use lbfgs::Point;
pub use least_squares::{Curvature, Factor};
pub use levenberg::LevenbergMarquardt;
pub use line::{add_scaled, difference};
