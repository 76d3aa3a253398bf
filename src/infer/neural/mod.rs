//! Learning a likelihood from simulations, in one round or in several that close in on the posterior.
//!
//! One round does not depend on the data's values, so new data reuse its flow, and a new flow reuses its bank.

pub mod baseline;
mod bias;
mod budget;
mod cost;
mod extent;
mod features;
mod fetcher;
mod kriging;
mod labels;
mod layout;
mod learn;
mod learned;
mod matrix;
mod notes;
mod plan;
mod rounds;
mod runs;
mod storage;
mod summary;
mod training;

pub use bias::MeasureBias;
pub use cost::seconds;
pub use learn::learn;
pub use learned::Learned;
pub use summary::FitSummary;
