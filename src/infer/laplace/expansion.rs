//! The joint density to second order about a point, with the hierarchy's part kept aside.

use super::joint::Joint;
use super::structure::Slot;
use crate::error::Result;
use crate::math::Skyline;
use crate::optim::add_scaled;
use crate::problem::Condition;
use serde::{Deserialize, Serialize};

/// The steps of the differences that give the curvature, in each unknown's sds given the others. A central one can be
/// longer, which keeps it further above the solver's error.
const FORWARD_STEP: f64 = 0.02;
const CENTRAL_STEP: f64 = 0.1;
/// The same in units of the prior: the most, and the step while no sd is known.
const LONGEST_STEP: f64 = 0.02;
const FIRST_STEP: f64 = 1e-4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Expansion {
    /// In free coordinates.
    pub centre: Vec<f64>,
    /// Of the whole log density, by each latent.
    pub gradient: Vec<f64>,
    /// The latents' precision, without the priors that depend on other unknowns.
    pub precision: Skyline,
    /// Its entries between a latent and a hyperparameter.
    pub couplings: Vec<Coupling>,
    /// For each child of the hierarchy, the slope of its residual by each latent that it depends on.
    pub residuals: Vec<Vec<(usize, f64)>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Coupling {
    pub row: usize,
    pub hyperparameter: usize,
    pub value: f64,
}

#[derive(Clone, Copy)]
pub struct Differences<'a> {
    /// Each unknown's sd given the others, if they are known yet.
    pub sds: Option<&'a [f64]>,
    pub are_central: bool,
    /// The unknowns that replicates share are held, so their curvature is not needed.
    pub are_local: bool,
}

impl Joint<'_> {
    pub async fn expand(&mut self, free: &[f64], how: Differences<'_>) -> Result<Expansion> {
        let mut whole = vec![0.0; free.len()];
        self.target.logp_and_gradient(free, &mut whole);
        let latents = self.structure.latents.iter();
        let mut expansion = Expansion {
            centre: free.to_vec(),
            gradient: latents.map(|&unknown| whole[unknown]).collect(),
            precision: self.structure.shape.clone(),
            couplings: Vec::new(),
            residuals: self.residual_slopes(free),
        };
        for (row, unknown) in self.structure.latents.iter().enumerate() {
            // In free coordinates, a prior of its own is about one unit wide.
            if self.hierarchy.children.binary_search(unknown).is_err() {
                expansion.precision[[row, row]] = 1.0;
            }
        }
        self.add_likelihood(&mut expansion, how).await?;
        Ok(expansion)
    }

    fn residual_slopes(&mut self, free: &[f64]) -> Vec<Vec<(usize, f64)>> {
        let (point, stretches) = self.locate(free);
        self.hierarchy.evaluate(&point);
        let mut residuals = vec![Vec::new(); self.hierarchy.children.len()];
        for (link, [slope, _]) in self.hierarchy.links.iter().zip(self.hierarchy.slopes()) {
            if let Some(row) = self.structure.slots[link.unknown].row() {
                residuals[link.child].push((row, slope * stretches[link.unknown]));
            }
        }
        residuals
    }

    /// For each replicate, the gradient of its log likelihood by its run's free coordinates. NaN where it has none.
    async fn gradients(&mut self, free: &[f64]) -> Result<Vec<Vec<f64>>> {
        self.context.pause().await?;
        let (point, stretches) = self.locate(free);
        let conditions = self.conditions;
        let mut gradients = vec![Vec::new(); conditions.len()];
        let likelihood = &mut self.target.likelihood;
        likelihood.by_condition(&point, &mut |index, term, slopes| {
            let pairs = slopes.iter().zip(&conditions[index].bindings);
            let in_free = pairs.map(|(slope, &unknown)| slope * stretches[unknown] + 0.0 * term);
            gradients[index] = in_free.collect();
        });
        Ok(gradients)
    }

    /// Every replicate's copy of an unknown is moved at once, so the cost is one gradient for each unknown of a run.
    async fn add_likelihood(
        &mut self,
        expansion: &mut Expansion,
        how: Differences<'_>,
    ) -> Result<()> {
        let free = expansion.centre.clone();
        let conditions = self.conditions;
        let here = self.gradients(&free).await?;
        let matters = |&named: &usize| {
            let is_own = |it: &Condition| self.structure.owners[it.binding(named)].is_some();
            let is_free = !how.are_local || conditions.iter().any(is_own);
            is_free && here.iter().any(|gradient| gradient[named] != 0.0)
        };
        let active: Vec<_> = (0..here[0].len()).filter(matters).collect();
        let steps = self.steps(how);
        let mut blocks = vec![Vec::new(); conditions.len()];
        for &named in &active {
            let moved = |sign: f64| {
                let mut moved = free.clone();
                for unknown in conditions.iter().map(|it| it.binding(named)) {
                    moved[unknown] = free[unknown] + sign * steps[unknown];
                }
                moved
            };
            let ahead = self.gradients(&moved(1.0)).await?;
            let behind = match how.are_central {
                true => Some(self.gradients(&moved(-1.0)).await?),
                false => None,
            };
            let width = if how.are_central { 2.0 } else { 1.0 };
            for (index, block) in blocks.iter_mut().enumerate() {
                let from = &behind.as_ref().unwrap_or(&here)[index];
                let run = width * steps[conditions[index].binding(named)];
                let row = active.iter().map(|&it| (from[it] - ahead[index][it]) / run);
                block.push(
                    row.map(|it| if it.is_finite() { it } else { 0.0 })
                        .collect(),
                );
            }
        }
        let mut couplings = indexmap::IndexMap::<_, f64>::new();
        for (condition, block) in conditions.iter().zip(blocks) {
            let slot = |&named: &usize| self.structure.slots[condition.binding(named)];
            for (first, entries) in active.iter().map(slot).zip(semidefinite(block)) {
                let Slot::Latent(row) = first else { continue };
                for (second, entry) in active.iter().map(slot).zip(entries) {
                    match second {
                        Slot::Latent(column) if column <= row => {
                            expansion.precision[[row, column]] += entry;
                        }
                        Slot::Latent(_) => {}
                        Slot::Hyperparameter(index) => {
                            *couplings.entry((row, index)).or_default() += entry;
                        }
                    }
                }
            }
        }
        let coupling = |((row, hyperparameter), value)| Coupling {
            row,
            hyperparameter,
            value,
        };
        expansion.couplings = couplings.into_iter().map(coupling).collect();
        Ok(())
    }

    fn steps(&self, how: Differences) -> Vec<f64> {
        let in_sds = if how.are_central {
            CENTRAL_STEP
        } else {
            FORWARD_STEP
        };
        let step = |unknown: usize| {
            let unit = self.target.space.transform.unit(unknown);
            match (how.sds, self.structure.slots[unknown].row()) {
                (Some(sds), Some(row)) => (in_sds * sds[row]).min(LONGEST_STEP * unit),
                _ => FIRST_STEP * unit,
            }
        };
        (0..self.structure.slots.len()).map(step).collect()
    }
}

/// A symmetric matrix near this one that has no negative curvature, by a pivoted Cholesky factorisation that bounds each
/// entry by its diagonals. Nothing is added to a diagonal, so what the data leave flat stays flat.
fn semidefinite(matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let size = matrix.len();
    let symmetric = |row: usize| (0..size).map(move |column| (row, column));
    let mean = |(row, column): (usize, usize)| matrix[row][column].midpoint(matrix[column][row]);
    let mut rest: Vec<Vec<f64>> = (0..size)
        .map(|row| symmetric(row).map(mean).collect())
        .collect();
    let mut result = vec![vec![0.0; size]; size];
    for _ in 0..size {
        let by_diagonal = |&a: &usize, &b: &usize| rest[a][a].total_cmp(&rest[b][b]);
        let largest = (0..size).max_by(by_diagonal);
        let Some(pivot) = largest.filter(|&it| rest[it][it] > 0.0) else {
            break;
        };
        let root = rest[pivot][pivot].sqrt();
        let bounded = |row: usize| {
            let most = rest[row][row].max(0.0).sqrt();
            (rest[row][pivot] / root).max(-most).min(most)
        };
        let column: Vec<_> = (0..size).map(bounded).collect();
        for ((rest, result), &entry) in rest.iter_mut().zip(&mut result).zip(&column) {
            add_scaled(rest, -entry, &column);
            add_scaled(result, entry, &column);
        }
        rest[pivot][pivot] = 0.0;
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::dot;

    #[test]
    fn negative_curvature_goes_and_a_flat_direction_stays() {
        let sound = vec![vec![4.0, 1.0], vec![1.0, 2.0]];
        let kept = semidefinite(sound.clone()).concat();
        for (kept, given) in kept.iter().zip(sound.concat()) {
            assert!((kept - given).abs() < 4.0 * f64::EPSILON * given);
        }
        let saddle = vec![
            vec![4.0, 4.0, 5.0],
            vec![4.0, 4.0, 5.0],
            vec![5.0, 5.0, 1.0],
        ];
        let mended = semidefinite(saddle.clone());
        let curvature = |matrix: &[Vec<f64>], along: [f64; 3]| {
            let product: Vec<_> = matrix.iter().map(|row| dot(row, &along)).collect();
            dot(&product, &along)
        };
        assert!(curvature(&saddle, [1.0, 0.0, -2.0]) < 0.0);
        assert!(curvature(&mended, [1.0, 0.0, -2.0]) >= 0.0);
        assert_eq!(curvature(&mended, [1.0, -1.0, 0.0]), 0.0);
    }
}
