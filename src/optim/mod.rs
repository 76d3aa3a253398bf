//! Every optimiser. None knows what it optimises, and each can pause after any step.

mod adam;
mod descent;
mod least_squares;

pub use adam::Adam;
pub use descent::{Descent, Optimiser, Point};
pub use least_squares::Curvature;
