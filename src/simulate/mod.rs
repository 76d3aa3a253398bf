//! Runs a problem at many values of its unknowns, and observes each run as the data were observed.

mod bank;
mod batch;
mod cycles;
mod departure;
mod design;
mod detector;
mod observer;
mod pilot;
mod record;
mod simulator;
mod single;
mod smoother;
mod step;
mod step_search;
mod time_scale;
mod trace;

pub use bank::{Bank, Run, Status};
pub use batch::Batch;
pub use departure::{Departures, Pairing};
pub use design::{Design, nearest};
pub use detector::{Cycle, cut_recording};
pub use record::{Quota, Record};
pub use simulator::Simulator;
pub use single::{SingleLane, run_every_model};
pub use smoother::Smoother;
