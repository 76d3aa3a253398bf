//! Numbers that are the same on every platform: seeded streams, summaries and hashes.
//!
//! Elementary functions come from `libm` throughout the engine, because those of `std` vary by platform.

mod format;
mod normals;
mod stats;
mod stream;

pub use format::{significant, with_separators};
pub use normals::Normals;
pub use stats::{extremes, mean, quantile, sd, sorted};
pub use stream::{Rng, Seed, fingerprint};
