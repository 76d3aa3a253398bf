//! Every figure there is. Each is a function that gives nothing when its tables are absent or still empty.

mod bands;
mod bank;
mod calibration;
mod catalogue;
mod curves;
mod density;
mod held_inputs;
mod loss;
mod phase;
mod posterior;
mod read;
mod record;
mod series;
mod sweep;
mod terms;
#[cfg(test)]
mod tests;

pub use catalogue::{figures, preview_figures};
pub use record::record;
