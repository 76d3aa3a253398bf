//! Format 1, which Isocline 0.1 wrote, and its migration to format 2.

mod migrate;
mod types;

pub use migrate::migrate;
