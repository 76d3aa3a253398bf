//! The solution so far, as a polynomial over each step.

use crate::solve::tsit5::DENSE;

/// A step's polynomial has the solution at its beginning, and a coefficient for each of four powers.
const TERMS: usize = 5;

pub struct Past {
    /// How many components the solution has.
    width: usize,
    /// The beginning and the length of each step.
    steps: Vec<[f64; 2]>,
    /// For each step, each component's polynomial in the share of that step.
    polynomials: Vec<[f64; TERMS]>,
}

/// A time, as a step and a share of it.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    polynomials: &'a [[f64; TERMS]],
    share: f64,
    length: f64,
}

impl Past {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            steps: Vec::new(),
            polynomials: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.steps.clear();
        self.polynomials.clear();
    }

    /// `rates` holds those of each stage in turn.
    pub fn push(&mut self, time: f64, length: f64, begin: &[f64], rates: &[Vec<f64>; 7]) {
        self.steps.push([time, length]);
        for (component, &value) in begin.iter().enumerate() {
            let mut polynomial = [value, 0.0, 0.0, 0.0, 0.0];
            for (weights, rates) in DENSE.iter().zip(rates) {
                for (term, weight) in polynomial[1..].iter_mut().zip(weights) {
                    *term += weight * (length * rates[component]);
                }
            }
            self.polynomials.push(polynomial);
        }
    }

    pub fn pop(&mut self) {
        self.steps.pop();
        self.polynomials.truncate(self.steps.len() * self.width);
    }

    /// Forgets the steps that end before `time`, once they are half of all, so that memory follows the longest delay.
    pub fn forget_before(&mut self, time: f64) {
        let half = self.steps.len() / 2;
        if half > 0 && self.steps[half][0] < time {
            self.steps.drain(..half);
            self.polynomials.drain(..half * self.width);
        }
    }

    /// After the last step, that one is extended. `hint` is the index of a step nearby, and is left at the one found.
    #[inline]
    pub fn at(&self, time: f64, hint: &mut usize) -> Moment<'_> {
        let mut index = (*hint).min(self.steps.len() - 1);
        while index > 0 && self.steps[index][0] > time {
            index -= 1;
        }
        while self
            .steps
            .get(index + 1)
            .is_some_and(|next| next[0] <= time)
        {
            index += 1;
        }
        *hint = index;
        let [begin, length] = self.steps[index];
        Moment {
            polynomials: &self.polynomials[index * self.width..][..self.width],
            share: (time - begin) / length,
            length,
        }
    }
}

impl Moment<'_> {
    #[inline]
    pub fn value(&self, component: usize) -> f64 {
        let [a, b, c, d, e] = self.polynomials[component];
        let s = self.share;
        a + s * (b + s * (c + s * (d + s * e)))
    }

    #[inline]
    pub fn slope(&self, component: usize) -> f64 {
        let [_, b, c, d, e] = self.polynomials[component];
        let s = self.share;
        (b + s * (2.0 * c + s * (3.0 * d + s * 4.0 * e))) / self.length
    }
}
