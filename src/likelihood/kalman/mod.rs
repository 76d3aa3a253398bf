//! The exact likelihood of a linear stochastic model, by the Kalman filter.
//!
//! The states are split into their mean, which follows the equations without noise, and a normal deviation from it.
//! Forcing, inputs and doses move only the mean, so that is one ordinary solve. The filter follows the deviation.

mod dual;
mod filter;
mod likelihood;
mod linear;
mod measurements;
mod memory;
mod records;
mod smoother;
mod transitions;

pub use likelihood::Kalman;
pub use smoother::SimulationSmoother;
