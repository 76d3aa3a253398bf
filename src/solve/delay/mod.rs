//! Delay equations, by the continuous extension of Tsitouras's method (as in Bellen and Zennaro, 2003).

mod breaks;
mod control;
mod dde;
mod equations;
mod past;

pub use dde::Dde;
