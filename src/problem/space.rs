//! The prior as the samplers see it.

use super::{Prior, Transform};
use crate::model::Model;

/// Further out than any draw goes, in the prior's own spreads.
const FARTHEST: f64 = 30.0;

/// The prior in free coordinates, which are unbounded and in which it is about one unit wide.
pub struct Space {
    pub prior: Prior,
    pub transform: Transform,
}

impl Space {
    pub fn new(model: &Model) -> Self {
        let mut prior = Prior::new(model);
        Self {
            transform: Transform::new(&mut prior),
            prior,
        }
    }

    /// The unknowns at free coordinates, and the log of the prior's density in those coordinates.
    pub fn locate(&mut self, free: &[f64]) -> (Vec<f64>, f64) {
        let mut point = vec![0.0; free.len()];
        let log_density =
            self.transform.to_point(free, &mut point) + self.prior.log_density(&point);
        (point, log_density)
    }

    /// A point that rounding has put on a bound goes very far out, and not to infinity.
    pub fn free(&self, point: &[f64]) -> Vec<f64> {
        let mut free = vec![0.0; point.len()];
        self.transform.to_free(point, &mut free);
        free.into_iter()
            .map(|value| {
                if value.is_infinite() {
                    FARTHEST.copysign(value)
                } else {
                    value
                }
            })
            .collect()
    }

    /// The unknowns, then the reported formulas.
    pub fn with_formulas(&mut self, model: &Model, mut point: Vec<f64>) -> Vec<f64> {
        let mut formulas = vec![0.0; model.reported.len()];
        self.prior.reported(&point, &mut formulas);
        point.extend(formulas);
        point
    }
}
