//! What one cell says against its prediction, whether it was measured or censored.
//!
//! A censored cell's residual is its deviance residual: its square is minus twice the log of the chance that the value
//! lies beyond the limit. Least squares then maximises the censored likelihood (Tobin, 1958). The states are corrected
//! by the mean and the variance of the normal that is left beyond the limit.

use crate::math::cdf::log_of_normal;
use crate::table::Censoring;
use std::f64::consts::TAU;

/// This many sds on the wrong side of its limit, a cell counts as measured there. The formulas lose their digits.
const FARTHEST: f64 = 1e3;

pub struct Innovation {
    /// The value less its prediction, or the mean of that.
    pub error: f64,
    /// How fast `error` falls as the prediction rises. It is also the share of a measurement's information that it has.
    pub weight: f64,
    pub residual: f64,
    /// How fast `residual` falls, for each sd that the prediction rises.
    pub slope: f64,
    /// How fast the cell's log likelihood rises with the log of the sd, if it is censored.
    pub scale_score: f64,
}

impl Innovation {
    /// `gap` is the cell's value or limit, less its prediction.
    #[inline]
    pub fn new(gap: f64, sd: f64, censoring: Option<Censoring>) -> Self {
        let residual = gap / sd;
        let direction = censoring.map(Censoring::direction);
        let Some(direction) = direction.filter(|it| it * residual < FARTHEST) else {
            return Self {
                error: gap,
                weight: 1.0,
                residual,
                slope: 1.0,
                scale_score: residual * residual,
            };
        };
        // Positive where the prediction is beyond the limit.
        let z = -direction * residual;
        let log_chance = log_of_normal(z);
        let hazard = libm::exp(-0.5 * z * z - log_chance) / TAU.sqrt();
        let size = (-2.0 * log_chance).sqrt();
        Self {
            error: direction * hazard * sd,
            weight: (hazard * (z + hazard)).clamp(0.0, 1.0),
            residual: direction * size,
            slope: if size > 0.0 { hazard / size } else { 0.0 },
            scale_score: -z * hazard,
        }
    }
}

/// A prediction less its value. One that is beyond a censored cell's limit has no error.
pub fn error_of(predicted: f64, value: f64, censoring: Option<Censoring>) -> f64 {
    let error = predicted - value;
    match censoring {
        Some(censoring) if censoring.direction() * error > 0.0 => 0.0,
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_censored_cell_has_the_slopes_that_it_states() {
        for censoring in [Censoring::Below, Censoring::Above] {
            for gap in [-40.0, -3.0, 0.0, 0.7, 9.0] {
                let at = |rise: f64| Innovation::new(gap - rise, 2.0, Some(censoring));
                let [own, above, below] = [0.0, 1e-5, -1e-5].map(at);
                assert!(((below.error - above.error) / 2e-5 - own.weight).abs() < 1e-6);
                assert!(((below.residual - above.residual) / 1e-5 - own.slope).abs() < 1e-6);
            }
        }
        let at_limit = Innovation::new(0.0, 1.0, Some(Censoring::Below));
        assert!((at_limit.residual + 4_f64.ln().sqrt()).abs() < 1e-12);
    }
}
