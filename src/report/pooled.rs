//! An unknown that replicates share, and the hierarchy that would let it vary.

use crate::math::significant;
use serde::{Deserialize, Serialize};

/// An unknown that all replicates share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pooled {
    pub name: String,
    /// The least and greatest value that its prior allows, which may be infinite.
    pub bounds: [f64; 2],
    /// The distance between its prior's quartiles.
    pub prior_width: f64,
}

impl Pooled {
    /// What the names of its population's values begin with.
    pub fn stem(&self) -> String {
        self.name.replace("(0)", "0")
    }

    /// The line that gives each replicate its own value, about `typical`. One that cannot be negative varies by a factor.
    pub fn line(&self, typical: &str, spread: &str) -> String {
        let [low, high] = self.bounds;
        let mut law = match low >= 0.0 {
            true => format!("lognormal(log({typical}), {spread}"),
            false => format!("normal({typical}, {spread}"),
        };
        if low.is_finite() && low != 0.0 {
            law += &format!(", min = {low}");
        }
        if high.is_finite() {
            law += &format!(", max = {high}");
        }
        format!("{}[group] ~ {law})", self.name)
    }

    /// A half normal, as wide as a factor of e or as the unknown's own prior.
    pub fn prior_of_spread(&self) -> String {
        let scale = match self.bounds[0] >= 0.0 {
            true => 1.0,
            false => self.prior_width,
        };
        format!("normal(0, {}, min = 0)", significant(scale, 1))
    }
}
