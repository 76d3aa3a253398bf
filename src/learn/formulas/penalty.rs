//! What a sum's size adds to its deviance, and which sums are worth refitting.

use super::library::Variant;
use super::regression::Sum;
use crate::learn::scaling::rms;
use crate::optim::add_scaled;

/// Beyond Schwarz's log n, the penalty on each fitted number for having been picked from a library.
const FOR_CHOICE: f64 = 6.0;
/// Laws with a cube are much rarer than those with a square.
const FOR_CUBE: f64 = 3.0;
/// Only enough for the shorter text to break a tie.
const FOR_OPERATOR: f64 = 0.5;
/// How many of the most promising sums are refitted for each term.
const TRIED: usize = 5;
/// The values of a smooth term along its path are worth about this many independent ones.
const EFFECTIVE_SAMPLES: f64 = 15.0;
/// A network's term is about as accurate as its fit, but no more than the first share and no less than the second.
const TERM_ACCURACY: [f64; 2] = [0.01, 0.1];

pub struct Penalty {
    for_number: f64,
}

impl Penalty {
    /// For a fit to so many values.
    pub fn new(values: usize) -> Self {
        Self {
            for_number: libm::log(values as f64) + FOR_CHOICE,
        }
    }

    /// For a sum's size, and for parts that largely cancel, which is how a sum bends to fit anything.
    pub fn of(&self, sum: &Sum, variants: &[Variant]) -> f64 {
        let mut penalty = 0.0;
        let mut size_apart = 0.0;
        let mut whole = vec![0.0; variants[0].values.len()];
        for &(index, amount) in &sum.parts {
            let variant = &variants[index];
            let operators = variant.text.matches(['*', '/', '^', '+']).count();
            if variant.text.ends_with("^3") {
                penalty += FOR_CUBE;
            }
            penalty += self.for_number * (1 + variant.constants.len()) as f64;
            penalty += FOR_OPERATOR * operators as f64;
            size_apart += rms(variant.values.iter().map(|value| amount * value));
            add_scaled(&mut whole, amount, &variant.values);
        }
        let cancellation = libm::log(size_apart / rms(whole.into_iter()));
        penalty + self.for_number * cancellation.max(0.0)
    }

    /// The sums to refit, the most promising first. `error` is the network's, as a share of the data's scale.
    pub fn shortlist(&self, mut sums: Vec<Sum>, variants: &[Variant], error: f64) -> Vec<Sum> {
        let accuracy = error.clamp(TERM_ACCURACY[0], TERM_ACCURACY[1]);
        let criterion = |sum: &Sum| {
            let variance = sum.error * sum.error + accuracy * accuracy;
            EFFECTIVE_SAMPLES * libm::log(variance) + self.of(sum, variants)
        };
        sums.sort_by(|a, b| criterion(a).total_cmp(&criterion(b)));
        let with_parts = |count: usize| sums.iter().filter(move |sum| sum.parts.len() == count);
        let has_constant = |sum: &&Sum| {
            let mut parts = sum.parts.iter();
            parts.any(|&(index, _)| !variants[index].constants.is_empty())
        };
        let mut shortlist: Vec<_> = sums.iter().take(TRIED).collect();
        // A network also absorbs what the model's own unknowns could explain, so its term may look longer than it is.
        shortlist.extend(with_parts(1));
        // A form with a constant can mimic a plain pair a little better, and so crowd it out.
        shortlist.extend(with_parts(2).filter(|sum| !has_constant(sum)));
        // A constant is only roughly placed until it is refitted, so the best short sum with one always gets its chance.
        shortlist.extend(with_parts(2).find(has_constant));
        shortlist.extend(with_parts(3).find(has_constant));
        shortlist.into_iter().cloned().collect()
    }
}
