//! A flow in the user's units, and its density.

use super::maf::{Bijection, Maf, Pass};
use super::scale::Scales;
use crate::nn::lanes::{cells, set_row};
use crate::nn::{Lanes, Network, ROWS};
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flow {
    pub context: Scales,
    pub features: Scales,
    pub maf: Maf,
    pub weights: Vec<f32>,
}

impl Flow {
    /// Appends what `pick` takes from the log densities of scaled rows, in scaled units, and from their pass. Each row
    /// comes in two parts, which are joined.
    pub fn evaluate_scaled<'a>(
        &self,
        pass: &mut Pass,
        rows: impl Iterator<Item = (&'a [f32], &'a [f32])>,
        pick: impl Fn(Lanes, &Pass) -> Lanes,
        out: &mut Vec<f32>,
    ) {
        let mut rows = rows.peekable();
        while rows.peek().is_some() {
            let mut count = 0;
            for (head, tail) in rows.by_ref().take(ROWS) {
                set_row(&mut pass.rows, count, head);
                set_row(&mut pass.rows[head.len()..], count, tail);
                count += 1;
            }
            let log_density = self.maf.log_density(&self.weights, pass);
            out.extend(&cells(&pick(log_density, pass))[..count]);
        }
    }

    /// The log density of each row of `features` given the same row of `context`.
    pub fn log_densities(&self, context: ArrayView2<f64>, features: ArrayView2<f64>) -> Vec<f64> {
        let scaled = |scales: &Scales, matrix: ArrayView2<f64>| -> Vec<Vec<f32>> {
            matrix
                .rows()
                .into_iter()
                .map(|row| scales.apply(row, |_| 0.0).collect())
                .collect()
        };
        let heads = scaled(&self.context, context);
        let tails = scaled(&self.features, features);
        let mut out = Vec::new();
        let rows = heads
            .iter()
            .zip(&tails)
            .map(|(head, tail)| (&head[..], &tail[..]));
        self.evaluate_scaled(
            &mut self.maf.pass(),
            rows,
            |log_density, _| log_density,
            &mut out,
        );
        out.iter()
            .zip(features.rows())
            .map(|(&scaled, row)| f64::from(scaled) + self.features.log_slope(row, |_| 0.0))
            .collect()
    }

    /// Whether a flow from a file has these sizes.
    pub fn fits(&self, context: usize, features: usize) -> bool {
        (self.context.width(), self.features.width()) == (context, features)
    }
}

impl Store for Flow {
    type Stored = schema::Flow;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        let network = &self.maf.network;
        let transforms = self.weights.chunks(network.size());
        schema::Flow {
            context: self.context.store(arrays),
            features: self.features.store(arrays),
            bijection: match self.maf.bijection() {
                Bijection::Affine => schema::Bijection::Affine,
                Bijection::Spline => schema::Bijection::Spline,
            },
            transforms: transforms
                .map(|weights| network.store(weights, arrays))
                .collect(),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let context: Scales = Store::restore(stored.context, arrays)?;
        let features: Scales = Store::restore(stored.features, arrays)?;
        let bijection = match stored.bijection {
            schema::Bijection::Affine => Bijection::Affine,
            schema::Bijection::Spline => Bijection::Spline,
        };
        let mut networks = Vec::new();
        let mut weights = Vec::new();
        for transform in stored.transforms {
            let (network, own) = Network::restore(transform, arrays)?;
            networks.push(network);
            weights.extend(own);
        }
        let maf = Maf::from_networks(context.width(), features.width(), bijection, networks)?;
        Some(Self {
            context,
            features,
            maf,
            weights,
        })
    }
}
