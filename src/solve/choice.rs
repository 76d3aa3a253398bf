//! Which propagator runs a model whose dynamics are random.

use super::{Iterated, Jumps, Resumable, Sde, Settings, Stepping};
use crate::model::{Dynamics, Model};

/// `stepping` is asked for only if the model needs it, since measuring a step is costly.
pub fn resumable<const N: usize>(
    model: &Model,
    solver: &Settings,
    stepping: impl FnOnce() -> Stepping,
) -> Box<dyn Resumable<N>> {
    match model.dynamics() {
        Dynamics::Map => Box::new(Iterated::new(model)),
        Dynamics::Jumps => Box::new(Jumps::new(model, solver.tolerance_of_jumps())),
        _ => Box::new(Sde::new(model, stepping())),
    }
}
