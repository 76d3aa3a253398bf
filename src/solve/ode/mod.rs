//! Ordinary equations, in adaptive steps.

mod adaptive;
mod block;
mod elimination;
mod integrator;
mod rodas;
mod scheme;
mod stages;
mod system;
pub mod tsit5;

pub use adaptive::Ode;
pub use block::OdeBlock;
