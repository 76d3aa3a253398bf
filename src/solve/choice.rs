//! Which propagator runs a model whose dynamics are random, and which ones have sensitivities.

use super::{Iterated, Jumps, Resumable, Sde, Settings, Stepping, has_surfaces};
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

/// Whether the sensitivities that a model's propagator follows are the derivatives of its states.
pub fn has_gradient(model: &Model, solver: &Settings) -> bool {
    // The states then change by leaps, as an event passes from one step to the next.
    if !model.is_random() && (model.map.is_some() || solver.has_fixed_steps(model)) {
        return model.unscheduled_events().next().is_none();
    }
    // A delay equation's sensitivities do not see a switch that the states set off.
    model.dynamics() != Dynamics::Delay || !has_surfaces(model)
}
