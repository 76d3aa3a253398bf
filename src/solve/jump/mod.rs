//! Reactions as whole events at random times: one by one while counts are small, and in leaps when they are large.
//!
//! Time is crossed in slices. Within one, the clock and the states that have equations of their own are held at their
//! values at its middle, so a model with neither has one slice from each row or event to the next.

mod counts;
mod direct;
mod flows;
mod leaps;
mod network;
mod process;
mod signs;

pub use counts::check_jumps;
pub use process::Jumps;
