//! What a hidden unit does to its sum: vectorised in f32 for flows, and in f64 for terms of equations.

use super::lanes::exp_each;
use crate::math::{elementary, held};
use serde::{Deserialize, Serialize};
use wide::f32x4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    Relu,
    /// exp(-z²).
    Rbf,
    Tanh,
    Sigmoid,
    /// z sigmoid(z).
    #[default]
    Silu,
}

impl Activation {
    /// Each activation under the name that users write.
    pub const NAMED: [(&str, Self); 5] = [
        ("relu", Self::Relu),
        ("rbf", Self::Rbf),
        ("tanh", Self::Tanh),
        ("sigmoid", Self::Sigmoid),
        ("silu", Self::Silu),
    ];

    pub fn named(name: &str) -> Option<Self> {
        let (_, activation) = Self::NAMED.into_iter().find(|(known, _)| *known == name)?;
        Some(activation)
    }

    pub fn name(self) -> &'static str {
        let mut named = Self::NAMED.into_iter();
        let found = named.find(|(_, activation)| *activation == self);
        found.expect("each has a name").0
    }

    /// The value and the slope at `z`.
    #[inline(always)]
    pub fn at(self, z: f64) -> (f64, f64) {
        let logistic = |z: f64| 1.0 / (1.0 + elementary::exp(-z));
        match self {
            Self::Relu => {
                if z > 0.0 {
                    (z, 1.0)
                } else {
                    (0.0, 0.0)
                }
            }
            Self::Rbf => {
                let value = elementary::exp(-z * z);
                (value, -2.0 * z * value)
            }
            Self::Tanh => {
                let value = 2.0 * logistic(2.0 * z) - 1.0;
                (value, 1.0 - value * value)
            }
            Self::Sigmoid => {
                let value = logistic(z);
                (value, value * (1.0 - value))
            }
            Self::Silu => {
                let gate = logistic(z);
                (z * gate, gate + z * gate * (1.0 - gate))
            }
        }
    }

    /// Replaces each sum by its activation, and records the slope there.
    pub fn apply(self, sums: &mut [f32x4], slopes: &mut [f32x4]) {
        /// `function` takes a sum and its exponential. In one loop, each value's chain of operations would be too long
        /// for the processor to overlap it with the next value's.
        #[inline(always)]
        fn each(
            sums: &mut [f32x4],
            slopes: &mut [f32x4],
            function: impl Fn(f32x4, f32x4) -> (f32x4, f32x4),
        ) {
            sums.iter_mut()
                .zip(slopes)
                .for_each(|(sum, slope)| (*sum, *slope) = function(*sum, *slope));
        }
        match self {
            Self::Relu => {}
            Self::Rbf => exp_each(sums, slopes, |z| -z * z),
            Self::Tanh => exp_each(sums, slopes, |z| z + z),
            Self::Sigmoid | Self::Silu => exp_each(sums, slopes, |z| -z),
        }
        let [one, two]: [f32x4; 2] = held([1.0, 2.0]);
        match self {
            Self::Relu => each(sums, slopes, |z, _| {
                (z.fast_max(f32x4::ZERO), z.simd_gt(f32x4::ZERO) & one)
            }),
            Self::Rbf => each(sums, slopes, |z, power| (power, -(z * power * two))),
            Self::Tanh => each(sums, slopes, |_, power| {
                let value = one - two / (power + one);
                (value, one - value * value)
            }),
            Self::Sigmoid => each(sums, slopes, |_, power| {
                let value = one / (power + one);
                (value, value - value * value)
            }),
            Self::Silu => each(sums, slopes, |z, power| {
                let gate = one / (power + one);
                let value = z * gate;
                (value, gate + value - value * gate)
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_precisions_agree_and_slopes_match_differences() {
        for (name, activation) in Activation::NAMED {
            for z in (-60..60).map(|step| f64::from(step) * 0.25 + 0.125) {
                let (value, slope) = activation.at(z);
                assert!(
                    ((activation.at(z + 1e-6).0 - activation.at(z - 1e-6).0) / 2e-6 - slope).abs()
                        < 1e-7,
                    "{name}"
                );
                let mut values = [f32x4::splat(z as f32)];
                let mut slopes = [f32x4::ZERO];
                activation.apply(&mut values, &mut slopes);
                assert!(
                    (f64::from(values[0].to_array()[0]) - value).abs() < 1e-5,
                    "{name} at {z}"
                );
                assert!(
                    (f64::from(slopes[0].to_array()[0]) - slope).abs() < 1e-5,
                    "{name} at {z}"
                );
            }
        }
    }
}
