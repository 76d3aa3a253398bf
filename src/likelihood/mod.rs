//! The likelihood of a problem's data, however it is computed. Samplers and optimisers see only [`Likelihood`].

mod exact;
mod interface;
mod kalman;
pub mod neural;
pub mod particle;
mod pass;
mod reverse;
mod row_sums;
mod rows;
mod side_by_side;

pub use exact::{Exact, obstacle};
pub use interface::{Fault, Likelihood, Properties};
pub use kalman::{Kalman, SimulationSmoother};
