//! Follows a model's states through time: adaptively for ordinary equations, and in fixed steps for stochastic ones.
//!
//! Each kind of dynamics has a [`Propagator`]. A [`Schedule`] tells all of them where no step may cross.

mod choice;
mod delay;
mod event_checks;
mod events;
mod failure;
mod jump;
mod map;
mod method;
mod moving_events;
mod occurrences;
mod ode;
mod portrait;
mod propagator;
mod schedule;
mod sde;
mod sensitivity;
mod settings;
mod switches;
mod thresholds;

pub use choice::{has_gradient, resumable};
pub use delay::Dde;
pub use failure::{Cause, Failure};
pub use jump::Jumps;
pub use map::{Iterated, check_on_steps};
pub use method::{MAX_STEPS, Method};
pub use moving_events::MovingEvents;
pub use occurrences::{Dose, Occurrence};
pub use ode::{Adjoint, Ode, OdeBlock, Starts, adjoint_pays, has_surfaces, tsit5};
pub use portrait::Portrait;
pub use propagator::{
    Guide, Propagator, Resumable, Samples, StepProposal, TrialStep, steps_across,
};
pub use schedule::{Clock, Schedule, Side, Signal, Switch};
pub use sde::{Halving, Scheme, Sde, Stepping};
pub use sensitivity::{augmented, sensitivity_seed, with_sensitivities};
pub use settings::Settings;
pub use switches::{Switches, known_switches, known_switches_of};
