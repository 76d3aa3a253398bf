//! How long and how fast a network is trained.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub rate: f64,
    pub batch: usize,
    /// The most passes over the examples.
    pub epochs: usize,
    /// Training stops after this many epochs with no better validation loss.
    pub patience: usize,
    /// Whether the rate falls to zero at the last epoch.
    pub decay: bool,
    /// Each step shrinks the weights by this times its rate (Loshchilov and Hutter, 2019).
    pub weight_decay: f64,
}

impl Schedule {
    /// One that runs for all its epochs, at a falling rate.
    pub fn falling(rate: f64, batch: usize, epochs: usize) -> Self {
        Self {
            rate,
            batch,
            epochs,
            patience: epochs,
            decay: true,
            weight_decay: 0.0,
        }
    }
}
