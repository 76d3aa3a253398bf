//! Ordinary equations, in adaptive steps.

mod adaptive;
mod adjoint;
mod block;
mod control;
mod crossings;
mod diagnosis;
mod elimination;
mod equations;
mod factor;
mod hermite;
mod integrator;
mod moving;
mod rewrite;
mod rodas;
mod scheme;
mod schemes;
mod settling;
mod signs;
mod stages;
mod starts;
mod steady;
mod surfaces;
mod switching;
mod system;
pub mod tsit5;
mod underflow;

pub use adaptive::Ode;
pub use adjoint::{Adjoint, adjoint_pays};
pub use block::OdeBlock;
pub(super) use moving::MovingSwitches;
pub use starts::Starts;
pub use surfaces::has_surfaces;
