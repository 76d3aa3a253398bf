//! Adam (Kingma and Ba, 2015), in either precision.
//!
//! m ← β₁m + (1 − β₁)g, v ← β₂v + (1 − β₂)g², w ← w − rate · m̂/(√v̂ + ε), where hats undo the bias towards zero.

use ndarray::NdFloat;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Adam<F> {
    means: Vec<F>,
    squares: Vec<F>,
    decays: [f64; 2],
    /// Each decay to the power of the steps taken.
    powers: [f64; 2],
}

impl<F: NdFloat> Adam<F> {
    /// With the usual decays, 0.9 and 0.999.
    pub fn new(weights: usize) -> Self {
        Self::with_decays(weights, [0.9, 0.999])
    }

    pub fn with_decays(weights: usize, decays: [f64; 2]) -> Self {
        Self {
            means: vec![F::zero(); weights],
            squares: vec![F::zero(); weights],
            decays,
            powers: [1.0; 2],
        }
    }

    /// The running means of the gradient and of its square.
    pub fn moments(&mut self) -> [&mut [F]; 2] {
        [&mut self.means, &mut self.squares]
    }

    /// Moves the weights one step against the gradient.
    pub fn step(&mut self, weights: &mut [F], gradient: &[F], rate: f64) {
        let narrow = |value: f64| F::from(value).expect("floats convert");
        self.powers = [0, 1].map(|moment| self.powers[moment] * self.decays[moment]);
        let [mean_pull, square_pull] = self.decays.map(|decay| narrow(1.0 - decay));
        let correction = (1.0 - self.powers[1]).sqrt();
        let length = narrow(rate * correction / (1.0 - self.powers[0]));
        let floor = narrow(1e-8 * correction);
        let moments = self.means.iter_mut().zip(&mut self.squares);
        for ((weight, &slope), (mean, square)) in weights.iter_mut().zip(gradient).zip(moments) {
            *mean += mean_pull * (slope - *mean);
            *square += square_pull * (slope * slope - *square);
            *weight -= length * *mean / (square.sqrt() + floor);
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
