//! The map from white coordinates to the unknowns, and the gradient of the density through it.
//!
//! At given hyperparameters, the expansion and the hierarchy make a normal law of the latents' offsets from the centre,
//! with a precision Q = LLᵀ and a linear term b. A white vector z stands for the offsets L⁻ᵀ(L⁻¹b + z).

use super::expansion::Expansion;
use super::joint::Joint;
use super::structure::Slot;
use crate::error::Result;
use crate::math::Skyline;
use crate::mcmc::{Density, LogDensity};

/// Q is factorised at every step only if that takes no more products than the first, or than the second for each
/// latent. Past that it would cost far more than the likelihood, so it is kept as it is at the centre.
const MOST_PRODUCTS: usize = 500_000;
const MOST_PRODUCTS_EACH: usize = 1000;

/// Its coordinates are the hyperparameters' free ones, and then a white one for each latent.
pub struct Transport<'j, 'a> {
    pub joint: &'j mut Joint<'a>,
    expansion: &'j Expansion,
    /// Whether L follows the hyperparameters.
    is_rescaled: bool,
    /// The centre in the unknowns' own units, but with the present hyperparameters, and their slopes.
    anchor: Vec<f64>,
    stretches: Vec<f64>,
    /// For each child, its prior's precision, and that times its residual at the centre.
    weights: Vec<f64>,
    central_pulls: Vec<f64>,
    factor: Skyline,
    log_determinant: f64,
    /// L⁻¹b.
    shift: Vec<f64>,
    offsets: Vec<f64>,
    free: Vec<f64>,
    /// Room for gradients: by the free coordinates, and by L and then Q.
    by_free: Vec<f64>,
    by_factor: Skyline,
}

impl Expansion {
    /// Adds to `precision` each child's prior, whose own precisions are `weights`.
    pub fn add_hierarchy(&self, weights: &[f64], precision: &mut Skyline) {
        for (slopes, weight) in self.residuals.iter().zip(weights) {
            for &(row, first) in slopes {
                for &(column, second) in slopes.iter().filter(|it| it.0 <= row) {
                    precision[[row, column]] += weight * first * second;
                }
            }
        }
    }
}

impl Joint<'_> {
    /// The precision of each child's prior, at the point where the hierarchy was last evaluated.
    pub fn weights(&self) -> impl Iterator<Item = f64> {
        let terms = self.hierarchy.terms().iter();
        terms.map(|[_, log_spread]| libm::exp(-2.0 * log_spread))
    }
}

impl<'j, 'a> Transport<'j, 'a> {
    pub fn new(joint: &'j mut Joint<'a>, expansion: &'j Expansion) -> Self {
        let (anchor, stretches) = joint.locate(&expansion.centre);
        joint.hierarchy.evaluate(&anchor);
        let weights: Vec<_> = joint.weights().collect();
        let terms = joint.hierarchy.terms().iter().zip(&weights);
        let central_pulls = terms
            .map(|([residual, _], weight)| weight * residual)
            .collect();
        let mut factor = expansion.precision.clone();
        expansion.add_hierarchy(&weights, &mut factor);
        let affordable = MOST_PRODUCTS.max(MOST_PRODUCTS_EACH * factor.size());
        Self {
            is_rescaled: !joint.structure.hyperparameters.is_empty() && factor.cost() <= affordable,
            log_determinant: factor.factorise(),
            by_factor: factor.clone(),
            shift: vec![0.0; factor.size()],
            offsets: vec![0.0; factor.size()],
            free: expansion.centre.clone(),
            by_free: vec![0.0; anchor.len()],
            joint,
            expansion,
            anchor,
            stretches,
            weights,
            central_pulls,
            factor,
        }
    }

    /// The hyperparameters among free coordinates.
    pub fn hyperparameters(&self, free: &[f64]) -> Vec<f64> {
        let unknowns = self.joint.structure.hyperparameters.iter();
        unknowns.map(|&unknown| free[unknown]).collect()
    }

    /// Sets L and L⁻¹b for these hyperparameters.
    fn condition_on(&mut self, hyperparameters: &[f64]) {
        let Self {
            joint, expansion, ..
        } = self;
        let unknowns = &joint.structure.hyperparameters;
        for (&unknown, &free) in unknowns.iter().zip(hyperparameters) {
            self.free[unknown] = free;
            (self.anchor[unknown], self.stretches[unknown]) =
                joint.target.space.transform.along(unknown, free);
        }
        joint.hierarchy.evaluate(&self.anchor);
        if self.is_rescaled {
            self.weights.clear();
            self.weights.extend(joint.weights());
            self.factor.copy_from(&expansion.precision);
            expansion.add_hierarchy(&self.weights, &mut self.factor);
            self.log_determinant = self.factor.factorise();
        }
        self.shift.copy_from_slice(&expansion.gradient);
        for coupling in &expansion.couplings {
            let unknown = unknowns[coupling.hyperparameter];
            let moved = self.free[unknown] - expansion.centre[unknown];
            self.shift[coupling.row] -= coupling.value * moved;
        }
        for (child, [residual, _]) in joint.hierarchy.terms().iter().enumerate() {
            let pull = self.weights[child] * residual - self.central_pulls[child];
            for &(row, slope) in &expansion.residuals[child] {
                self.shift[row] -= pull * slope;
            }
        }
        self.factor.solve(&mut self.shift);
    }

    /// The free coordinates of every unknown. White coordinates that are left out are zero.
    pub fn free_at(&mut self, coordinates: &[f64]) -> &[f64] {
        let count = self.joint.structure.hyperparameters.len();
        let (hyperparameters, white) = coordinates.split_at(count);
        self.condition_on(hyperparameters);
        self.offsets.copy_from_slice(&self.shift);
        for (offset, white) in self.offsets.iter_mut().zip(white) {
            *offset += white;
        }
        self.factor.solve_transposed(&mut self.offsets);
        for (&unknown, offset) in self.joint.structure.latents.iter().zip(&self.offsets) {
            self.free[unknown] = self.expansion.centre[unknown] + offset;
        }
        &self.free
    }

    /// The inverse of [`Self::free_at`].
    pub fn coordinates_of(&mut self, free: &[f64]) -> Vec<f64> {
        let mut coordinates = self.hyperparameters(free);
        self.condition_on(&coordinates);
        let latents = self.joint.structure.latents.iter();
        let offsets: Vec<_> = latents
            .map(|&it| free[it] - self.expansion.centre[it])
            .collect();
        let coloured = self.factor.transposed_times(&offsets);
        coordinates.extend(
            coloured
                .iter()
                .zip(&self.shift)
                .map(|(it, shift)| it - shift),
        );
        coordinates
    }

    /// The log density in these coordinates, whose gradient it sets as far as `gradient` reaches.
    pub fn logp_and_gradient(&mut self, coordinates: &[f64], gradient: &mut [f64]) -> f64 {
        self.free_at(coordinates);
        if !self.log_determinant.is_finite() {
            return f64::NEG_INFINITY;
        }
        let logp = self
            .joint
            .target
            .logp_and_gradient(&self.free, &mut self.by_free);
        let structure = &self.joint.structure;
        let mut by_white: Vec<_> = structure
            .latents
            .iter()
            .map(|&it| self.by_free[it])
            .collect();
        self.factor.solve(&mut by_white);
        let (by_hyperparameters, rest) = gradient.split_at_mut(structure.hyperparameters.len());
        rest.copy_from_slice(&by_white[..rest.len()]);
        for (slope, &unknown) in by_hyperparameters
            .iter_mut()
            .zip(&structure.hyperparameters)
        {
            *slope = self.by_free[unknown];
        }
        if !by_hyperparameters.is_empty() {
            self.add_through_latents(by_white, by_hyperparameters);
        }
        logp - self.log_determinant
    }

    /// Adds what the hyperparameters do to the log density by moving b and L.
    fn add_through_latents(&mut self, by_white: Vec<f64>, gradient: &mut [f64]) {
        let mut by_linear = by_white.clone();
        self.factor.solve_transposed(&mut by_linear);
        if self.is_rescaled {
            self.by_factor.clear();
            self.by_factor.subtract_outer(&self.offsets, &by_white);
            self.by_factor.subtract_outer(&by_linear, &self.shift);
            for row in 0..self.factor.size() {
                self.by_factor[[row, row]] -= 1.0 / self.factor[[row, row]];
            }
            self.factor.pull_back(&mut self.by_factor);
        }
        for coupling in &self.expansion.couplings {
            gradient[coupling.hyperparameter] -= coupling.value * by_linear[coupling.row];
        }
        let hierarchy = &self.joint.hierarchy;
        let by_terms = hierarchy
            .terms()
            .iter()
            .enumerate()
            .map(|(child, [residual, _])| {
                let slopes = &self.expansion.residuals[child];
                let by_pull = -slopes
                    .iter()
                    .map(|&(row, slope)| slope * by_linear[row])
                    .sum::<f64>();
                let mut by_weight = 0.0;
                if self.is_rescaled {
                    by_weight = by_pull * residual;
                    for &(row, first) in slopes {
                        for &(column, second) in slopes.iter().filter(|it| it.0 <= row) {
                            by_weight += self.by_factor[[row, column]] * first * second;
                        }
                    }
                }
                let weight = self.weights[child];
                [by_pull * weight, -2.0 * weight * by_weight]
            });
        let by_terms: Vec<_> = by_terms.collect();
        for (link, slopes) in hierarchy.links.iter().zip(hierarchy.slopes()) {
            if let Slot::Hyperparameter(index) = self.joint.structure.slots[link.unknown] {
                let [by_residual, by_log_spread] = by_terms[link.child];
                let slope = by_residual * slopes[0] + by_log_spread * slopes[1];
                gradient[index] += slope * self.stretches[link.unknown];
            }
        }
    }
}

/// Given only the hyperparameters, this is Laplace's approximation to their marginal posterior.
impl Density for Transport<'_, '_> {
    async fn log_densities(&mut self, points: &[Vec<f64>]) -> Result<Vec<LogDensity>> {
        let mut densities = Vec::new();
        for point in points {
            densities.push(LogDensity::new(0.0, self.gradient(point).await?.0));
        }
        Ok(densities)
    }

    async fn gradient(&mut self, point: &[f64]) -> Result<(f64, Vec<f64>)> {
        self.joint.context.pause().await?;
        let mut gradient = vec![0.0; point.len()];
        Ok((self.logp_and_gradient(point, &mut gradient), gradient))
    }
}
