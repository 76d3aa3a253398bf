//! Which propagator runs a model whose dynamics are random.

use super::{Iterated, Resumable, Sde, Stepping};
use crate::model::{Dynamics, Model};

/// `stepping` is asked for only if the model needs it, since measuring a step is costly.
pub fn resumable<const N: usize>(
    model: &Model,
    stepping: impl FnOnce() -> Stepping,
) -> Box<dyn Resumable<N>> {
    match model.dynamics() {
        Dynamics::Map => Box::new(Iterated::new(model)),
        _ => Box::new(Sde::new(model, stepping())),
    }
}
