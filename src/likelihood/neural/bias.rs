//! A linear correction of a learned log likelihood about each mode of the posterior. `infer::neural` measures it.

use crate::mcmc::Proposal;
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use serde::{Deserialize, Serialize};

/// The correction levels off this many of a component's sds away, so that it cannot make a mode of its own.
const REACH: f64 = 8.0;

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

    /// What to subtract from the log likelihood at these free coordinates.
    pub fn at(&self, free: &[f64]) -> f64 {
        let mixture = &self.posterior.mixture;
        let mut white = Vec::new();
        let mut log_terms = Vec::new();
        let log_density = mixture.log_terms(free, &mut white, &mut log_terms);
        let components = mixture.components.iter().zip(&self.slopes).zip(log_terms);
        let corrections = components.map(|((component, slopes), log_term)| {
            let responsibility = libm::exp(log_term - log_density);
            let square_distance = component.gaussian.whiten(free, &mut white);
            let linear: f64 = slopes
                .iter()
                .zip(&white)
                .map(|(slope, along)| slope * along)
                .sum();
            let remoteness = square_distance / (REACH * REACH);
            responsibility * linear / (1.0 + remoteness * remoteness).sqrt().sqrt()
        });
        corrections.sum()
    }

    /// Whether one from a file is over this many unknowns.
    pub fn fits(&self, unknowns: usize) -> bool {
        self.posterior.fits(unknowns)
            && self.slopes.len() == self.posterior.mixture.components.len()
            && self.slopes.iter().all(|slopes| slopes.len() == unknowns)
    }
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
