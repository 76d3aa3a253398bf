//! Numbers that are the same on every platform: seeded streams, summaries and hashes.
//!
//! Elementary functions come from `libm`, or from [`elementary`] in inner loops, because
//! those of `std` vary by platform.

pub mod cdf;
pub mod elementary;
mod format;
mod held;
pub mod lattice;
pub mod log_cdf;
mod normals;
mod skyline;
mod sort;
mod spacing;
mod stats;
pub mod stirling;
mod stream;
mod thinning;
pub mod variates;

pub use format::{count, in_words, percent, rounded, significant, with_separators};
pub use held::held;
pub use lattice::Lattice;
pub use normals::{Exponentials, Normals};
pub use skyline::Skyline;
pub use sort::{sort_by, sort_by_key};
pub use spacing::{evenly_spaced, round_step};
pub use stats::{dot, extremes, mean, quantile, sd, sorted};
pub use stream::{Rng, Seed, choices, fingerprint, shuffle};
pub use thinning::{envelope, visible_steps};
