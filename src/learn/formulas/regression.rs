//! Sparse regression: the few variants whose sum best matches a term along the path, by a beam search.

use super::library::Variant;
use crate::math::dot;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

pub const MOST_PARTS: usize = 5;
const BEAM: usize = 24;

/// A sum of variants.
#[derive(Clone, PartialEq)]
pub struct Sum {
    /// Each variant's index, ascending, with its coefficient.
    pub parts: Vec<(usize, f64)>,
    /// What is left of the term, as a share of its size.
    pub error: f64,
}

/// A choice of variants, with what they leave of the target and of every variant once they are projected out.
#[derive(Clone)]
struct Partial {
    chosen: Vec<usize>,
    left: f64,
    /// The product of each variant with each of the orthonormal directions so far.
    projections: Vec<Vec<f64>>,
    norms: Vec<f64>,
    products: Vec<f64>,
}

pub struct Regression<'a> {
    variants: &'a [Variant],
    target: &'a [f64],
    lengths: Vec<f64>,
    /// Rows of the variants' correlations, filled as they are needed.
    correlations: Vec<Vec<f64>>,
}

impl<'a> Regression<'a> {
    pub fn new(variants: &'a [Variant], target: &'a [f64]) -> Self {
        let lengths = variants
            .iter()
            .map(|variant| dot(&variant.values, &variant.values).sqrt())
            .collect();
        Self {
            variants,
            target,
            lengths,
            correlations: vec![Vec::new(); variants.len()],
        }
    }

    fn correlation(&mut self, index: usize) -> &[f64] {
        if self.correlations[index].is_empty() {
            let own = |(other, length): (&Variant, &f64)| {
                dot(&self.variants[index].values, &other.values) / (length * self.lengths[index])
            };
            self.correlations[index] = self.variants.iter().zip(&self.lengths).map(own).collect();
        }
        &self.correlations[index]
    }

    /// For each number of fitted numbers, counting constants as well as coefficients, the best sums of distinct forms.
    pub fn search(&mut self, each: usize) -> Vec<Sum> {
        let products = self
            .variants
            .iter()
            .zip(&self.lengths)
            .map(|(variant, length)| dot(&variant.values, self.target) / length)
            .collect();
        let norms = vec![1.0; self.variants.len()];
        let mut beam = vec![Partial {
            chosen: Vec::new(),
            left: dot(self.target, self.target),
            projections: Vec::new(),
            norms,
            products,
        }];
        let mut found = Vec::new();
        for _ in 0..MOST_PARTS {
            let mut options = Vec::new();
            for (from, partial) in beam.iter().enumerate() {
                let is_new = |&added: &usize| {
                    partial.norms[added] > 1e-9
                        && partial.chosen.iter().all(|&other| {
                            self.variants[other].candidate != self.variants[added].candidate
                        })
                };
                options.extend((0..self.variants.len()).filter(is_new).map(|added| {
                    (
                        partial.left - partial.products[added].powi(2) / partial.norms[added],
                        from,
                        added,
                    )
                }));
            }
            options.sort_by(|a, b| a.0.total_cmp(&b.0));
            // Each number of constants has its own share of the beam, or flexible forms would crowd out plain ones.
            let mut seen = indexmap::IndexSet::new();
            let mut counts = [0; 3];
            let mut next = Vec::new();
            for (left, from, added) in options {
                let chosen = || {
                    beam[from]
                        .chosen
                        .iter()
                        .chain([&added])
                        .map(|&index| &self.variants[index])
                };
                let constants: usize = chosen().map(|variant| variant.constants.len()).sum();
                if counts.get(constants).is_some_and(|&count| count < BEAM)
                    && seen.insert(sorted(chosen().map(|variant| variant.candidate)))
                {
                    counts[constants] += 1;
                    next.push(self.extend(&beam[from], added, left));
                    found.extend(
                        (counts[constants] <= each)
                            .then(|| self.fit(&next[next.len() - 1].chosen))
                            .flatten(),
                    );
                }
            }
            beam = next;
        }
        found
    }

    /// One step of Gram and Schmidt's process.
    fn extend(&mut self, partial: &Partial, added: usize, left: f64) -> Partial {
        let mut next = partial.clone();
        let length = partial.norms[added].sqrt();
        let known = |other: usize| {
            partial
                .projections
                .iter()
                .map(|direction| direction[added] * direction[other])
                .sum::<f64>()
        };
        let direction: Vec<_> = self
            .correlation(added)
            .iter()
            .enumerate()
            .map(|(other, product)| (product - known(other)) / length)
            .collect();
        for ((norm, product), along) in next
            .norms
            .iter_mut()
            .zip(&mut next.products)
            .zip(&direction)
        {
            *norm = *norm - along * along;
            *product = *product - along * partial.products[added] / length;
        }
        next.chosen.push(added);
        next.projections.push(direction);
        Partial { left, ..next }
    }

    /// The least-squares sum of these variants.
    pub fn fit(&mut self, chosen: &[usize]) -> Option<Sum> {
        let chosen = sorted(chosen.iter().copied());
        let gram = Mat::from_fn(chosen.len(), chosen.len(), |row, column| {
            self.correlation(chosen[row])[chosen[column]]
        });
        let products = Col::from_fn(chosen.len(), |at| {
            dot(&self.variants[chosen[at]].values, self.target) / self.lengths[chosen[at]]
        });
        let solution = gram.llt(Side::Lower).ok()?.solve(&products);
        let error = (1.0 - products.transpose() * &solution / dot(self.target, self.target))
            .max(0.0)
            .sqrt();
        Some(Sum {
            parts: chosen
                .iter()
                .zip(solution.iter())
                .map(|(&index, amount)| (index, amount / self.lengths[index]))
                .collect(),
            error,
        })
    }
}

fn sorted(indices: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut indices: Vec<_> = indices.collect();
    indices.sort_unstable();
    indices
}
