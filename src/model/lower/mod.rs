//! From statements to a [`Model`](super::Model): names are declared, ordered by what they need, and then lowered into the graph.

mod calls;
mod change;
mod dates;
mod definitions;
mod delays;
mod events;
mod expression;
mod functions;
mod levels;
mod lowering;
mod maps;
mod names;
mod passes;
mod reactions;
mod reports;
mod restrictions;
mod steady;
mod uses;
mod walks;

pub use functions::{FUNCTIONS, STATISTICS};
pub use passes::lower;
