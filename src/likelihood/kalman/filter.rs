//! The Kalman filter (Kalman, 1960), taking one value at a time, so that no matrix is inverted and any may be missing.

use super::dual::{Dual, dot};
use std::f64::consts::TAU;

/// A variance under this share of those that it was computed from is zero but for rounding.
const ROUNDING: f64 = 1e-11;

/// The normal distribution of the deviation, and of its kept copies, given the values so far.
pub struct Filter<const P: usize> {
    /// The length of one block.
    states: usize,
    mean: Vec<Dual<P>>,
    /// Row after row.
    covariance: Vec<Dual<P>>,
    /// Each entry's variance before any value of the present time was taken in.
    predicted: Vec<f64>,
    scratch: Vec<Dual<P>>,
}

/// A value against what the filter expected of it.
#[derive(Clone, Copy)]
pub struct Innovation<const P: usize> {
    pub error: Dual<P>,
    pub variance: Dual<P>,
    /// Whether what went before fixes the value, unless it has noise of its own.
    pub is_determined: bool,
}

impl<const P: usize> Filter<P> {
    /// The start is known, given the unknowns.
    pub fn new(states: usize, blocks: usize) -> Self {
        let size = states * blocks;
        Self {
            states,
            mean: vec![Dual::ZERO; size],
            covariance: vec![Dual::ZERO; size * size],
            predicted: vec![0.0; size],
            scratch: vec![Dual::ZERO; states * size],
        }
    }

    /// Moves the first block on by a transition: F, and then the lower triangle of Q.
    pub fn predict(&mut self, transition: &[Dual<P>]) {
        let states = self.states;
        let size = self.mean.len();
        let (matrix, noise) = transition.split_at(states * states);
        let row = |i: usize| &matrix[i * states..][..states];

        for i in 0..states {
            self.scratch[i] = dot(row(i), &self.mean);
        }
        self.mean[..states].copy_from_slice(&self.scratch[..states]);

        // F times the covariance's first rows, which by symmetry are its first columns.
        for i in 0..states {
            for j in 0..size {
                self.scratch[i * size + j] = dot(row(i), &self.covariance[j * size..]);
            }
        }
        for i in 0..states {
            for j in 0..=i {
                let moved = dot(row(j), &self.scratch[i * size..]);
                self.set(i, j, moved + noise[i * (i + 1) / 2 + j]);
            }
            for j in states..size {
                self.set(i, j, self.scratch[i * size + j]);
            }
        }
        for i in 0..size {
            self.predicted[i] = self.covariance[i * size + i].value;
        }
    }

    /// `value` is the sum of each term's coefficient times its entry, plus noise of this `sd`.
    pub fn innovation(
        &mut self,
        value: Dual<P>,
        terms: &[(usize, Dual<P>)],
        sd: Dual<P>,
    ) -> Innovation<P> {
        let size = self.mean.len();
        // The value's covariance with each entry, which `update` goes on to use.
        let cross = &mut self.scratch[..size];
        cross.fill(Dual::ZERO);
        let mut error = value;
        for &(entry, coefficient) in terms {
            error = error - coefficient * self.mean[entry];
            for (cross, &covariance) in cross.iter_mut().zip(&self.covariance[entry * size..]) {
                *cross = *cross + coefficient * covariance;
            }
        }
        let mut variance = Dual::ZERO;
        let mut scale = 0.0;
        for &(entry, coefficient) in terms {
            variance = variance + coefficient * cross[entry];
            scale += coefficient.value * coefficient.value * self.predicted[entry];
        }
        Innovation {
            error,
            is_determined: variance.value <= ROUNDING * scale,
            variance: variance + sd * sd,
        }
    }

    /// Takes in the latest innovation, and returns its log density.
    pub fn update(&mut self, innovation: Innovation<P>) -> Dual<P> {
        let Innovation {
            error, variance, ..
        } = innovation;
        let precision = variance.reciprocal();
        let size = self.mean.len();
        for i in 0..size {
            let gain = self.scratch[i] * precision;
            self.mean[i] = self.mean[i] + gain * error;
            for j in 0..=i {
                self.set(i, j, self.covariance[i * size + j] - gain * self.scratch[j]);
            }
        }
        (variance.scaled(TAU).log() + error * error * precision).scaled(-0.5)
    }

    /// Copies the first block into another.
    pub fn keep(&mut self, block: usize) {
        let size = self.mean.len();
        let first = block * self.states;
        self.mean.copy_within(..self.states, first);
        self.covariance
            .copy_within(..self.states * size, first * size);
        for row in self.covariance.chunks_exact_mut(size) {
            row.copy_within(..self.states, first);
        }
    }

    /// The mean of the sum of each term's coefficient times its entry.
    pub fn mean_of(&self, terms: &[(usize, Dual<P>)]) -> f64 {
        let term = |&(entry, by): &(usize, Dual<P>)| by.value * self.mean[entry].value;
        terms.iter().map(term).sum()
    }

    /// The covariance of the latest innovation with each entry.
    pub fn cross(&self) -> impl Iterator<Item = f64> {
        self.scratch[..self.mean.len()].iter().map(|it| it.value)
    }

    /// Appends the first block's mean, and its rows of the covariance.
    pub fn record(&self, means: &mut Vec<f64>, covariances: &mut Vec<f64>) {
        let rows = &self.covariance[..self.states * self.mean.len()];
        means.extend(self.mean[..self.states].iter().map(|it| it.value));
        covariances.extend(rows.iter().map(|it| it.value));
    }

    #[inline]
    fn set(&mut self, i: usize, j: usize, covariance: Dual<P>) {
        let size = self.mean.len();
        self.covariance[i * size + j] = covariance;
        self.covariance[j * size + i] = covariance;
    }
}
