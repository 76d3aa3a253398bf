//! Numbers that are the same on every platform: seeded streams, summaries and hashes.
//!
//! Elementary functions come from `libm` throughout the engine, because those of `std` vary by platform.

mod format;
mod normals;
mod spacing;
mod stats;
mod stream;

pub use format::{rounded, significant, with_separators};
pub use normals::Normals;
pub use spacing::{evenly_spaced, round_step};
pub use stats::{extremes, mean, quantile, sd, sorted};
pub use stream::{Rng, Seed, fingerprint};
