//! A linear correction of a learned log likelihood about each mode of the posterior. `infer::neural` measures it.

use crate::math::dot;
use crate::mcmc::Proposal;
use crate::problem::Space;
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use serde::{Deserialize, Serialize};

/// The correction levels off this many of a component's sds away, so that it cannot make a mode of its own.
const REACH: f64 = 8.0;
/// The share of the way to a point over which a slope is taken.
const NUDGE: f64 = 1e-5;

#[derive(Clone, Serialize, Deserialize)]
pub struct BiasCorrection {
    /// The posterior before the correction, roughly, in free coordinates.
    pub posterior: Proposal,
    /// For each of its components, the mean slope of the log likelihood along each whitened axis.
    pub slopes: Vec<Vec<f64>>,
}

impl BiasCorrection {
    /// How many of its sds the posterior is moved by.
    pub fn shift(&self) -> f64 {
        let components = self.posterior.mixture.components.iter().zip(&self.slopes);
        let shifts = components.map(|(component, slopes)| {
            let square: f64 = slopes.iter().map(|slope| slope * slope).sum();
            libm::exp(component.log_weight) * square.sqrt()
        });
        shifts.sum()
    }

    /// What to subtract from the log likelihood at each point.
    pub fn at(&self, points: &[Vec<f64>], space: &mut Space) -> Vec<f64> {
        let mixture = &self.posterior.mixture;
        let means = mixture.components.iter().map(|it| &it.gaussian.mean);
        let centres: Vec<_> = means.map(|mean| space.locate(mean).0).collect();
        let mut white = Vec::new();
        let mut log_terms = Vec::new();
        let at = |point: &Vec<f64>| {
            let log_density = mixture.log_terms(&space.free(point), &mut white, &mut log_terms);
            let mut correction = 0.0;
            for (index, component) in mixture.components.iter().enumerate() {
                let responsibility = libm::exp(log_terms[index] - log_density);
                let free = linearised(point, &centres[index], space);
                let remoteness = component.gaussian.whiten(&free, &mut white) / (REACH * REACH);
                let linear = dot(&self.slopes[index], &white);
                correction +=
                    responsibility * linear / (1.0 + remoteness * remoteness).sqrt().sqrt();
            }
            correction
        };
        points.iter().map(at).collect()
    }

    /// Whether one from a file is over this many unknowns.
    pub fn fits(&self, unknowns: usize) -> bool {
        self.posterior.fits(unknowns)
            && self.slopes.len() == self.posterior.mixture.components.len()
            && self.slopes.iter().all(|slopes| slopes.len() == unknowns)
    }
}

/// A point's free coordinates, to first order about `centre`. The real ones run off to infinity at a bound of the prior,
/// which a likelihood's bias knows nothing of.
fn linearised(point: &[f64], centre: &[f64], space: &Space) -> Vec<f64> {
    let along = |from: &[f64], to: &[f64], share: f64| -> Vec<f64> {
        let pairs = from.iter().zip(to);
        pairs.map(|(from, to)| from + share * (to - from)).collect()
    };
    let near = space.free(&along(centre, point, NUDGE));
    along(&space.free(centre), &near, 1.0 / NUDGE)
}

impl Store for BiasCorrection {
    type Stored = schema::BiasCorrection;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::BiasCorrection {
            posterior: self.posterior.mixture.store(arrays),
            slopes: self.slopes.iter().map(|row| arrays.put(row)).collect(),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let posterior = Proposal::new(Store::restore(stored.posterior, arrays)?);
        let slopes = stored.slopes.into_iter().map(|row| arrays.take(row));
        Some(Self {
            posterior,
            slopes: slopes.collect::<Option<_>>()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcmc::{Gaussian, Mixture};
    use crate::model::Model;

    #[test]
    fn the_correction_is_straight_up_to_a_bound() {
        let model = Model::parse("a ~ uniform(0, 1); observe y ~ normal(a, 1)").unwrap();
        let mut space = Space::new(&model);
        let mode = Gaussian::new(space.free(&[0.02]), vec![vec![1.0]]).unwrap();
        let correction = BiasCorrection {
            posterior: Proposal::new(Mixture::single(mode)),
            slopes: vec![vec![1.0]],
        };
        let values = correction.at(&[vec![1e-9], vec![0.04]], &mut space);
        assert!(values[1] > 0.1 && (values[0] / values[1] + 1.0).abs() < 1e-3);
    }
}
