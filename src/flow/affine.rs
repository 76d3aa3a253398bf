//! z = (x − shift) e^(−s), the bijection of the original MAF (Papamakarios, Pavlakou and Murray, 2017).
//!
//! The log-scale s = r/√(1 + (r/LIMIT)²) of the network's output r is bounded, so that no step can overflow.

use crate::nn::Lanes;
use crate::nn::lanes::exp;
use wide::f32x4;

/// The shift and r.
pub const PARAMETERS: usize = 2;
const LIMIT: f32 = 8.0;

/// One bijection for each of four rows.
pub struct Affine {
    shift: f32x4,
    log_scale: f32x4,
    /// s/r.
    damping: f32x4,
    precision: f32x4,
}

impl Affine {
    #[inline(always)]
    pub fn new(parameters: &[Lanes], vector: usize) -> Self {
        let raw = parameters[1][vector];
        let damping = f32x4::ONE / (raw * raw * (1.0 / (LIMIT * LIMIT)) + 1.0).sqrt();
        Self {
            shift: parameters[0][vector],
            log_scale: raw * damping,
            damping,
            precision: exp(-raw * damping),
        }
    }

    /// z, and the log of its slope.
    #[inline(always)]
    pub fn forward(&self, x: f32x4) -> (f32x4, f32x4) {
        ((x - self.shift) * self.precision, -self.log_scale)
    }

    pub fn inverse(&self, z: f32x4) -> f32x4 {
        z / self.precision + self.shift
    }

    /// From the loss's slopes for the two results of [`Self::forward`], sets the parameters' and returns that of x.
    #[inline(always)]
    pub fn pull_back(
        &self,
        z: f32x4,
        [of_z, of_log]: [f32x4; 2],
        slopes: &mut [Lanes],
        vector: usize,
    ) -> f32x4 {
        let of_x = of_z * self.precision;
        slopes[0][vector] = -of_x;
        slopes[1][vector] = -(of_z * z + of_log) * self.damping * self.damping * self.damping;
        of_x
    }
}
