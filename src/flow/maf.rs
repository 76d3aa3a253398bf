//! The masked autoregressive flow, on one block of standardised rows.
//!
//! Each transform maps feature i through a bijection whose parameters a masked network computes from the context and
//! the features before i, then reverses the features' order. The last result is standard normal, so
//! log q(x | context) = log N(z) + Σ log slope. A spline flow is the same with another bijection.

use super::affine::{self, Affine};
use super::spline::{self, Spline, X_AXIS, Y_AXIS};
use crate::math::Rng;
use crate::nn::lanes::{VECTORS, ZEROS, clamp};
use crate::nn::{Activation, Lanes, Network, Trace};
use serde::{Deserialize, Serialize};
use wide::f32x4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Bijection {
    Affine,
    /// An affine map, then a spline.
    Spline,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub bijection: Bijection,
    pub transforms: usize,
    pub hidden: Vec<usize>,
    pub activation: Activation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Maf {
    context: usize,
    features: usize,
    bijection: Bijection,
    transforms: usize,
    /// The shape of every transform's network. Their weights follow each other.
    pub network: Network,
}

/// Working memory for one block.
pub struct Pass {
    /// The context, then the features.
    pub rows: Vec<Lanes>,
    traces: Vec<Trace>,
    /// The features as far as they have been transformed, or on the way back their slopes.
    carried: Vec<Lanes>,
}

/// Results are held to this, so that a row far outside the examples has a very low density and not a NaN.
const FARTHEST: f32 = 1e4;
/// The log density of a standard normal at its mean: −½ log 2π.
const LOG_NORMAL_PEAK: f32 = -0.918_938_5;

impl Bijection {
    fn parameters(self) -> usize {
        match self {
            Self::Affine => affine::PARAMETERS,
            Self::Spline => affine::PARAMETERS + spline::PARAMETERS,
        }
    }
}

impl Pass {
    /// After [`Maf::log_density`], the squared length of the noise that each row became.
    pub fn square_noise(&self) -> Lanes {
        std::array::from_fn(|vector| {
            self.carried
                .iter()
                .fold(f32x4::ZERO, |sum, z| sum + z[vector] * z[vector])
        })
    }
}

impl Maf {
    pub fn new(context: usize, features: usize, shape: &Shape) -> Self {
        let each = shape.bijection.parameters();
        let mut degrees = vec![
            std::iter::repeat_n(0, context)
                .chain(1..=features)
                .collect::<Vec<_>>(),
        ];
        // A third of the units see the context alone: every feature can use those.
        let hidden = |width: usize| {
            (0..width).map(move |unit| (3 * unit).saturating_sub(width) * features / (2 * width))
        };
        degrees.extend(shape.hidden.iter().map(|&width| hidden(width).collect()));
        degrees.push((0..features * each).map(|output| output / each).collect());
        let network = Network::masked(&degrees, shape.activation);
        Self {
            context,
            features,
            bijection: shape.bijection,
            transforms: shape.transforms,
            network,
        }
    }

    /// A flow with a transform for each network. None unless they have one shape, which suits these widths.
    pub fn from_networks(
        context: usize,
        features: usize,
        bijection: Bijection,
        mut networks: Vec<Network>,
    ) -> Option<Self> {
        let transforms = networks.len();
        let network = networks.pop()?;
        let are_alike = networks.iter().all(|other| *other == network);
        let suits = network.fits(context + features, features * bijection.parameters());
        (are_alike && suits).then_some(Self {
            context,
            features,
            bijection,
            transforms,
            network,
        })
    }

    pub fn bijection(&self) -> Bijection {
        self.bijection
    }

    /// Weights under which the flow is the identity.
    pub fn initial_weights(&self, rng: &mut Rng) -> Vec<f32> {
        (0..self.transforms)
            .flat_map(|_| self.network.initial_weights(rng))
            .collect()
    }

    pub fn pass(&self) -> Pass {
        let traces = (0..self.transforms).map(|_| self.network.trace()).collect();
        Pass {
            rows: vec![ZEROS; self.context + self.features],
            traces,
            carried: vec![ZEROS; self.features],
        }
    }

    /// The log density of each of the pass's rows.
    pub fn log_density(&self, weights: &[f32], pass: &mut Pass) -> Lanes {
        let mut total = [f32x4::splat(LOG_NORMAL_PEAK * self.features as f32); VECTORS];
        pass.carried.copy_from_slice(&pass.rows[self.context..]);
        for (trace, weights) in pass
            .traces
            .iter_mut()
            .zip(weights.chunks_exact(self.network.size()))
        {
            self.condition(weights, &pass.rows, &pass.carried, trace);
            for (feature, parameters) in pass
                .carried
                .iter_mut()
                .zip(trace.output().chunks(self.bijection.parameters()))
            {
                for (vector, (value, total)) in feature.iter_mut().zip(&mut total).enumerate() {
                    let (mut z, mut log_slope) = Affine::new(parameters, vector).forward(*value);
                    if self.bijection == Bijection::Spline {
                        let knots = &parameters[affine::PARAMETERS..];
                        let (y, spline_log_slope) =
                            Spline::around(knots, vector, X_AXIS, z).forward(z);
                        z = y;
                        log_slope += spline_log_slope;
                    }
                    *value = clamp(z, FARTHEST);
                    *total += log_slope;
                }
            }
            pass.carried.reverse();
        }
        total
            .iter_mut()
            .zip(pass.square_noise())
            .for_each(|(total, square)| *total -= square * 0.5);
        total
    }

    /// After [`Self::log_density`], adds the gradient of −Σ importance × log density to `gradient`.
    pub fn add_gradient(
        &self,
        weights: &[f32],
        pass: &mut Pass,
        importance: &Lanes,
        gradient: &mut [f32],
    ) {
        for feature in &mut pass.carried {
            feature
                .iter_mut()
                .zip(importance)
                .for_each(|(z, &importance)| *z *= importance);
        }
        let size = self.network.size();
        let each = self.bijection.parameters();
        let parts = weights
            .chunks_exact(size)
            .zip(gradient.chunks_exact_mut(size));
        for (depth, (trace, (weights, gradient))) in
            pass.traces.iter_mut().zip(parts).enumerate().rev()
        {
            pass.carried.reverse();
            let (input, output, output_slopes) = trace.ends();
            let bijections = output.chunks(each).zip(output_slopes.chunks_mut(each));
            for ((feature, x), (parameters, slopes)) in pass
                .carried
                .iter_mut()
                .zip(&input[self.context..])
                .zip(bijections)
            {
                for (vector, slope) in feature.iter_mut().enumerate() {
                    let affine = Affine::new(parameters, vector);
                    let of_log = -importance[vector];
                    let (z, _) = affine.forward(x[vector]);
                    if self.bijection == Bijection::Spline {
                        let spline =
                            Spline::around(&parameters[affine::PARAMETERS..], vector, X_AXIS, z);
                        *slope = spline.pull_back(
                            z,
                            [*slope, of_log],
                            &mut slopes[affine::PARAMETERS..],
                            vector,
                        );
                    }
                    *slope = affine.pull_back(z, [*slope, of_log], slopes, vector);
                }
            }
            self.network.backward(
                weights,
                trace,
                gradient,
                self.context + if depth == 0 { self.features } else { 0 },
            );
            let through_network = trace.input_slopes()[self.context..].as_flattened();
            pass.carried
                .as_flattened_mut()
                .iter_mut()
                .zip(through_network)
                .for_each(|(slope, &more)| *slope += more);
        }
    }

    /// Takes the pass's features as standard normal noise, and replaces them by the rows that map to it.
    pub fn invert(&self, weights: &[f32], pass: &mut Pass) {
        let each = self.bijection.parameters();
        for weights in weights.chunks_exact(self.network.size()).rev() {
            pass.rows[self.context..].reverse();
            for feature in 0..self.features {
                self.condition(
                    weights,
                    &pass.rows,
                    &pass.rows[self.context..],
                    &mut pass.traces[0],
                );
                let parameters = &pass.traces[0].output()[feature * each..];
                for (vector, value) in pass.rows[self.context + feature].iter_mut().enumerate() {
                    if self.bijection == Bijection::Spline {
                        *value = Spline::around(
                            &parameters[affine::PARAMETERS..],
                            vector,
                            Y_AXIS,
                            *value,
                        )
                        .inverse(*value);
                    }
                    *value = clamp(Affine::new(parameters, vector).inverse(*value), FARTHEST);
                }
            }
        }
    }

    /// Computes one transform's parameters from the context of `rows` and from `features`.
    fn condition(&self, weights: &[f32], rows: &[Lanes], features: &[Lanes], trace: &mut Trace) {
        trace.input()[..self.context].copy_from_slice(&rows[..self.context]);
        trace.input()[self.context..][..self.features].copy_from_slice(features);
        self.network.forward(weights, trace);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use crate::nn::lanes::{cells, cells_mut, leading_ones, total};
    use rand::RngExt;

    /// The contract of every flow: it inverts, its density is that of the change of variables, and each weight that
    /// the masks leave gets the gradient that finite differences give.
    fn check(bijection: Bijection) {
        let maf = Maf::new(
            3,
            2,
            &Shape {
                bijection,
                transforms: 2,
                hidden: vec![7, 6],
                activation: Activation::Silu,
            },
        );
        let mut rng = Seed(1).rng();
        let mut pass = maf.pass();
        let units = maf
            .network
            .layout()
            .into_iter()
            .flatten()
            .flat_map(|(row, bias)| row.chain([bias]));
        let free: Vec<usize> = units
            .flat_map(|index| [index, index + maf.network.size()])
            .collect();
        let mut weights = maf.initial_weights(&mut rng);
        free.iter()
            .for_each(|&index| weights[index] += rng.random_range(-0.1..0.1));
        pass.rows
            .iter_mut()
            .for_each(|lanes| cells_mut(lanes).fill_with(|| rng.random_range(-3.0..3.0)));
        let rows = pass.rows.clone();

        let mut noise_at = |feature: usize, nudge: f32| {
            pass.rows.clone_from(&rows);
            cells_mut(&mut pass.rows[3 + feature])
                .iter_mut()
                .for_each(|cell| *cell += nudge);
            (
                *cells(&maf.log_density(&weights, &mut pass)),
                [0, 1].map(|at| *cells(&pass.carried[at])),
            )
        };
        let nudged = [0, 1].map(|feature| [noise_at(feature, 2e-3).1, noise_at(feature, -2e-3).1]);
        let (log_density, noise) = noise_at(0, 0.0);
        for (row, &claimed) in log_density.iter().enumerate() {
            let slope = |x: usize, z: usize| (nudged[x][0][z][row] - nudged[x][1][z][row]) / 4e-3;
            let determinant = (slope(0, 0) * slope(1, 1) - slope(0, 1) * slope(1, 0)).abs();
            let normal = -1.837_877 - 0.5 * (noise[0][row].powi(2) + noise[1][row].powi(2));
            assert!(
                (claimed - normal - determinant.ln()).abs() < 5e-3,
                "{bijection:?}: the density of row {row}"
            );
        }

        pass.rows[3..].copy_from_slice(&pass.carried);
        maf.invert(&weights, &mut pass);
        let mut gaps = pass
            .rows
            .iter()
            .flat_map(cells)
            .zip(rows.iter().flat_map(cells))
            .map(|(a, b)| (a - b).abs());
        assert!(gaps.all(|gap| gap < 1e-3), "{bijection:?}: the inverse");

        let mut gradient = vec![0.0; weights.len()];
        maf.log_density(&weights, &mut pass);
        maf.add_gradient(&weights, &mut pass, &leading_ones(5), &mut gradient);
        for (index, &slope) in gradient.iter().enumerate() {
            assert!(
                slope == 0.0 || free.contains(&index),
                "masked weight {index}"
            );
            if free.contains(&index) {
                let [up, down] = [2e-3, -2e-3].map(|nudge| {
                    let mut nudged = weights.clone();
                    nudged[index] += nudge;
                    -total(&maf.log_density(&nudged, &mut pass), 5)
                });
                let difference = ((up - down) / 4e-3) as f32;
                assert!(
                    (slope - difference).abs() < 0.02 + 0.02 * slope.abs(),
                    "{bijection:?} {index}: {slope}, {difference}"
                );
            }
        }
        maf.log_density(&weights, &mut pass);
        maf.add_gradient(&weights, &mut pass, &leading_ones(32), &mut gradient);
        let idle = free.iter().filter(|&&index| gradient[index] == 0.0).count();
        assert_eq!(idle, 0, "{bijection:?}: weights with no gradient");
    }

    #[test]
    fn every_bijection_keeps_the_contract() {
        [Bijection::Affine, Bijection::Spline]
            .into_iter()
            .for_each(check);
    }
}
