//! Where a model is run.

use serde::{Deserialize, Serialize};

pub const MAX_SIMULATIONS: usize = 1_000_000;

/// Values of the unknowns, one point after another. A model without unknowns still has points: empty ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Points {
    pub count: usize,
    pub values: Vec<f64>,
}

impl Points {
    pub fn repeat(point: &[f64], count: usize) -> Self {
        Self {
            count,
            values: point.repeat(count),
        }
    }

    pub fn push(&mut self, point: &[f64]) {
        self.count += 1;
        self.values.extend(point);
    }

    pub fn get(&self, index: usize) -> &[f64] {
        let width = self.values.len() / self.count;
        &self.values[index * width..][..width]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        (0..self.count).map(|index| self.get(index))
    }
}

impl<'a> FromIterator<&'a [f64]> for Points {
    fn from_iter<I: IntoIterator<Item = &'a [f64]>>(points: I) -> Self {
        let mut all = Self::default();
        points.into_iter().for_each(|point| all.push(point));
        all
    }
}
