//! The stored form of a Gaussian mixture.

use crate::mcmc::{Component, Gaussian, Mixture};
use crate::stored::schema::{self, Real};
use crate::stored::{ArrayReader, ArrayWriter, Store};

impl Store for Mixture {
    type Stored = schema::Mixture;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::Mixture {
            components: self.components.store(arrays),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let components: Vec<Component> = Store::restore(stored.components, arrays)?;
        (!components.is_empty()).then_some(Self { components })
    }
}

impl Store for Component {
    type Stored = schema::Component;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::Component {
            log_weight: Real(self.log_weight),
            mean: arrays.put(&self.gaussian.mean),
            cholesky: arrays.put(&self.gaussian.factor.concat()),
            log_peak: Real(self.gaussian.log_peak),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let mean = arrays.take(stored.mean)?;
        let cholesky = arrays.take(stored.cholesky)?;
        let mut rest = &cholesky[..];
        let mut factor = Vec::new();
        for length in 1..=mean.len() {
            factor.push(rest.split_off(..length)?.to_vec());
        }
        let gaussian = Gaussian {
            mean,
            factor,
            log_peak: stored.log_peak.0,
        };
        rest.is_empty().then_some(Self {
            log_weight: stored.log_weight.0,
            gaussian,
        })
    }
}
