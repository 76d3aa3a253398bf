//! Adam (Kingma and Ba, 2015), in either precision.
//!
//! m ← β₁m + (1 − β₁)g, v ← β₂v + (1 − β₂)g², w ← w − rate · m̂/(√v̂ + ε), where hats undo the bias towards zero.

use ndarray::NdFloat;
use serde::{Deserialize, Serialize};

/// Keeps a step finite where the gradient has been zero. This and the decays are Kingma and Ba's values.
pub const EPSILON: f64 = 1e-8;
const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.999;

#[derive(Clone, Serialize, Deserialize)]
pub struct Adam<F> {
    means: Vec<F>,
    squares: Vec<F>,
    beta_2: f64,
    /// Each decay to the power of the steps taken.
    beta_1_power: f64,
    beta_2_power: f64,
}

impl<F: NdFloat> Adam<F> {
    pub fn new(weights: usize) -> Self {
        Self::with_beta_2(weights, BETA_2)
    }

    /// With another decay for the mean squares.
    pub fn with_beta_2(weights: usize, beta_2: f64) -> Self {
        Self {
            means: vec![F::zero(); weights],
            squares: vec![F::zero(); weights],
            beta_2,
            beta_1_power: 1.0,
            beta_2_power: 1.0,
        }
    }

    /// The running means of the gradient and of its square.
    pub fn moments(&mut self) -> [&mut [F]; 2] {
        [&mut self.means, &mut self.squares]
    }

    /// Moves the weights one step against the gradient.
    pub fn step(&mut self, weights: &mut [F], gradient: &[F], rate: f64) {
        let narrow = |value: f64| F::from(value).expect("floats convert");
        self.beta_1_power *= BETA_1;
        self.beta_2_power *= self.beta_2;
        let mean_update = narrow(1.0 - BETA_1);
        let square_update = narrow(1.0 - self.beta_2);
        let correction = (1.0 - self.beta_2_power).sqrt();
        let length = narrow(rate * correction / (1.0 - self.beta_1_power));
        let epsilon = narrow(EPSILON * correction);
        let moments = self.means.iter_mut().zip(&mut self.squares);
        for ((weight, &slope), (mean, square)) in weights.iter_mut().zip(gradient).zip(moments) {
            *mean += mean_update * (slope - *mean);
            *square += square_update * (slope * slope - *square);
            *weight -= length * *mean / (square.sqrt() + epsilon);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_steps_match_hand_calculation() {
        let mut adam = Adam::new(1);
        let mut weights = [1.0_f64];
        adam.step(&mut weights, &[2.0], 0.1);
        assert!((weights[0] - 0.9).abs() < 1e-8);
        adam.step(&mut weights, &[-1.0], 0.1);
        let mean = 0.08 / 0.19;
        let square = 0.004_996_f64 / 0.001_999;
        assert!((weights[0] - (0.9 - 0.1 * mean / square.sqrt())).abs() < 1e-8);
    }
}
