//! Sparse regression: the few variants whose sum best matches a term along the path, by a beam search.

use super::library::Variant;
use crate::math::dot;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

/// A longer sum is no easier to read than the network.
const MOST_PARTS: usize = 5;
/// How many choices go on to the next length, for each number of constants up to `MOST_CONSTANTS`. Each number has its
/// own share, or flexible forms would crowd out plain ones.
const BEAM: usize = 24;
const MOST_CONSTANTS: usize = 2;
/// A variant adds nothing once less than this share of its square is left by those already chosen.
const LEAST_NORM: f64 = 1e-9;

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

/// One more variant for one of the beam's choices, and what would then be left of the target.
struct Extension {
    from: usize,
    added: usize,
    left: f64,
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
            let mut forms = indexmap::IndexSet::new();
            let mut counts = [0; MOST_CONSTANTS + 1];
            let mut next = Vec::new();
            for Extension { from, added, left } in self.extensions(&beam) {
                let chosen = beam[from].chosen.iter().chain([&added]);
                let chosen = chosen.map(|&index| &self.variants[index]);
                let constants: usize = chosen.clone().map(|own| own.constants.len()).sum();
                let has_room = counts.get(constants).is_some_and(|&count| count < BEAM);
                if !has_room || !forms.insert(sorted(chosen.map(|own| own.candidate))) {
                    continue;
                }
                counts[constants] += 1;
                let extended = self.extend(&beam[from], added, left);
                if counts[constants] <= each {
                    found.extend(self.fit(&extended.chosen));
                }
                next.push(extended);
            }
            beam = next;
        }
        found
    }

    /// Every way to add a new candidate to one of the beam's choices, the best first.
    fn extensions(&self, beam: &[Partial]) -> Vec<Extension> {
        let mut extensions = Vec::new();
        for (from, partial) in beam.iter().enumerate() {
            for (added, variant) in self.variants.iter().enumerate() {
                let mut chosen = partial.chosen.iter().map(|&index| &self.variants[index]);
                let norm = partial.norms[added];
                if norm > LEAST_NORM && chosen.all(|other| other.candidate != variant.candidate) {
                    let left = partial.left - partial.products[added].powi(2) / norm;
                    extensions.push(Extension { from, added, left });
                }
            }
        }
        extensions.sort_by(|a, b| a.left.total_cmp(&b.left));
        extensions
    }

    /// The sums that leave out one part of this one.
    pub fn shortened(&mut self, sum: &Sum) -> Vec<Sum> {
        let chosen: Vec<_> = sum.parts.iter().map(|&(index, _)| index).collect();
        if chosen.len() == 1 {
            return Vec::new();
        }
        let without = |part: usize| self.fit(&[&chosen[..part], &chosen[part + 1..]].concat());
        (0..chosen.len()).filter_map(without).collect()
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
        for (other, along) in direction.iter().enumerate() {
            next.norms[other] -= along * along;
            next.products[other] -= along * partial.products[added] / length;
        }
        next.chosen.push(added);
        next.projections.push(direction);
        Partial { left, ..next }
    }

    /// The least-squares sum of these variants.
    fn fit(&mut self, chosen: &[usize]) -> Option<Sum> {
        let chosen = sorted(chosen.iter().copied());
        let gram = Mat::from_fn(chosen.len(), chosen.len(), |row, column| {
            self.correlation(chosen[row])[chosen[column]]
        });
        let products = Col::from_fn(chosen.len(), |at| {
            dot(&self.variants[chosen[at]].values, self.target) / self.lengths[chosen[at]]
        });
        let solution = gram.llt(Side::Lower).ok()?.solve(&products);
        let explained = products.transpose() * &solution / dot(self.target, self.target);
        let amounts = chosen.iter().zip(solution.iter());
        let parts = amounts.map(|(&index, amount)| (index, amount / self.lengths[index]));
        Some(Sum {
            parts: parts.collect(),
            error: (1.0 - explained).max(0.0).sqrt(),
        })
    }
}

fn sorted(indices: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut indices: Vec<_> = indices.collect();
    indices.sort_unstable();
    indices
}
