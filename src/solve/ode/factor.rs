//! An integrating factor, with which a step can cover many e-folds of a state that grows or decays steadily.
//!
//! Over one step, such a state is written as `z*exp(growth*offset)`, and the scheme follows `z`, which hardly changes
//! (Lawson, 1967, SIAM Journal on Numerical Analysis 4, 372-380). The state's sensitivities are scaled alike. Any growth
//! rate gives the right answer within the tolerance, so the choice made here only decides the cost.

use crate::kernel::Kernel;
use crate::math::elementary::exp;

/// A growth rate is steady if it changes by less than this share of itself for each e-fold. That leaves out the low powers
/// of time by which states leave zero, which gain nothing.
const STEADY_DRIFT: f64 = 0.04;
/// It may also change by no more than this share between two reviews.
const STEADY_CHANGE: f64 = 0.25;
/// How many e-folds a state must have covered steadily. Shorter stretches would not repay the exponentials.
const LEAST_EFOLDS: f64 = 3.0;
/// The most e-folds in one step, which keeps every stage far from overflow and underflow.
const MOST_EFOLDS: f64 = 100.0;

pub struct IntegratingFactor {
    /// The places in a solution that are scaled in this step, each with its growth rate.
    scaled: Vec<(usize, f64)>,
    trends: Vec<Trend>,
    /// The solution in its own scale, and the factors that gave it.
    unscaled: Vec<f64>,
    factors: Vec<f64>,
    /// For each place of a state, its factor's reciprocal and its growth rate: 1 and 0 where it is not scaled.
    reciprocals: Vec<f64>,
    growths: Vec<f64>,
}

/// A state at the last review.
#[derive(Clone, Copy, Default)]
struct Trend {
    value: f64,
    growth: f64,
    /// How many e-folds its growth rate had been steady for.
    efolds: f64,
}

impl IntegratingFactor {
    /// For solutions of `size` numbers, of which the first `width` are states.
    pub fn new(width: usize, size: usize) -> Self {
        Self {
            scaled: Vec::new(),
            trends: vec![Trend::default(); width],
            unscaled: vec![0.0; size],
            factors: vec![0.0; width],
            reciprocals: vec![0.0; width],
            growths: vec![0.0; width],
        }
    }

    pub fn reset(&mut self) {
        self.scaled.clear();
        self.trends.fill(Trend::default());
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        !self.scaled.is_empty()
    }

    pub fn turn_off(&mut self) {
        self.scaled.clear();
    }

    pub fn scaled(&self) -> &[(usize, f64)] {
        &self.scaled
    }

    /// The growth rate that a state is scaled by, if it is.
    #[inline]
    pub fn growth_of(&self, place: usize) -> Option<f64> {
        let found = self.scaled.iter().find(|&&(other, _)| other == place);
        found.map(|&(_, growth)| growth)
    }

    /// The largest growth rate in use, of either sign.
    pub fn fastest(&self) -> f64 {
        let rates = self.scaled.iter().map(|(_, growth)| growth.abs());
        rates.fold(0.0, f64::max)
    }

    pub fn longest_step(&self) -> f64 {
        MOST_EFOLDS / self.fastest()
    }

    /// Chooses what the next step scales, among states that change faster than `least_growth`, and scales their `rates`.
    pub fn turn_on(
        &mut self,
        solution: &[f64],
        rates: &mut [f64],
        elapsed: f64,
        least_growth: f64,
        is_stiff: bool,
    ) {
        for (place, trend) in self.trends.iter_mut().enumerate() {
            let value = solution[place];
            // A stiff state's rate is mostly its error, magnified.
            let growth = if is_stiff {
                log_ratio(value, trend.value) / elapsed
            } else {
                rates[place] / value
            };
            let covered = growth.abs() * elapsed;
            let allowed = (STEADY_DRIFT * covered).min(STEADY_CHANGE);
            let is_steady = (growth - trend.growth).abs() < allowed * growth.abs();
            let efolds = if is_steady {
                trend.efolds + covered
            } else {
                0.0
            };
            *trend = Trend {
                value,
                growth,
                efolds,
            };
            if efolds > LEAST_EFOLDS && growth.abs() > least_growth {
                self.scaled.push((place, growth));
            }
        }
        for &(place, growth) in &self.scaled {
            for at in self.with_sensitivities(place) {
                rates[at] -= growth * solution[at];
            }
        }
    }

    /// Gives the solution at the end of a step, and its rates, their own scale again.
    pub fn finish(&mut self, step: f64, solution: &mut [f64], rates: &mut [f64]) {
        for &(place, growth) in &self.scaled {
            let factor = exp(growth * step);
            for at in self.with_sensitivities(place) {
                solution[at] *= factor;
                rates[at] = factor * rates[at] + growth * solution[at];
            }
        }
        self.turn_off();
    }

    /// Gives a solution at `offset` into the step its own scale.
    #[inline]
    pub fn unscale(&self, offset: f64, solution: &mut [f64]) {
        for &(place, growth) in &self.scaled {
            let factor = exp(growth * offset);
            for at in self.with_sensitivities(place) {
                solution[at] *= factor;
            }
        }
    }

    /// The rates of a scaled solution, given the kernel of the model's own.
    #[inline(never)]
    pub fn rates<const N: usize>(
        &mut self,
        kernel: &mut Kernel<N>,
        offset: f64,
        solution: &[f64],
        out: &mut [f64],
    ) {
        let size = self.unscaled.len();
        if size > self.trends.len() {
            return self.rates_with_sensitivities(kernel, offset, solution, out);
        }
        self.unscaled.copy_from_slice(&solution[..size]);
        for &(place, growth) in &self.scaled {
            self.factors[place] = exp(growth * offset);
            self.unscaled[place] *= self.factors[place];
        }
        kernel.call_flat(&self.unscaled, out);
        for &(place, growth) in &self.scaled {
            let reciprocal = 1.0 / self.factors[place];
            out[place] = out[place] * reciprocal - growth * solution[place];
        }
    }

    /// Every place is treated alike, scaled or not, so that the loops run on whole vectors.
    fn rates_with_sensitivities<const N: usize>(
        &mut self,
        kernel: &mut Kernel<N>,
        offset: f64,
        solution: &[f64],
        out: &mut [f64],
    ) {
        self.factors.fill(1.0);
        self.reciprocals.fill(1.0);
        self.growths.fill(0.0);
        for &(place, growth) in &self.scaled {
            self.factors[place] = exp(growth * offset);
            self.reciprocals[place] = 1.0 / self.factors[place];
            self.growths[place] = growth;
        }
        let solution = solution[..self.unscaled.len()].as_chunks::<N>().0;
        let factors = self.factors.as_chunks::<N>().0.iter().cycle();
        let unscaled = self.unscaled.as_chunks_mut::<N>().0.iter_mut();
        for ((unscaled, scaled), factors) in unscaled.zip(solution).zip(factors) {
            *unscaled = std::array::from_fn(|lane| scaled[lane] * factors[lane]);
        }
        kernel.call_flat(&self.unscaled, out);
        let reciprocals = self.reciprocals.as_chunks::<N>().0.iter();
        let scales = reciprocals.zip(self.growths.as_chunks::<N>().0).cycle();
        let rates = out.as_chunks_mut::<N>().0.iter_mut().zip(solution);
        for ((rates, scaled), (reciprocals, growths)) in rates.zip(scales) {
            *rates =
                std::array::from_fn(|it| rates[it] * reciprocals[it] - growths[it] * scaled[it]);
        }
    }

    #[inline]
    fn with_sensitivities(&self, place: usize) -> impl Iterator<Item = usize> + use<> {
        let width = self.trends.len();
        let size = self.unscaled.len();
        let next = move |&at: &usize| Some(at + width).filter(|&at| at < size);
        std::iter::successors(Some(place), next)
    }
}

/// Within 0.5%, and without a call while the ratio is near 1.
#[inline]
fn log_ratio(now: f64, before: f64) -> f64 {
    let half = (now - before) / (now + before);
    if half.abs() < 0.4 {
        2.0 * half * (1.0 + half * half / 3.0)
    } else {
        libm::log(now / before)
    }
}
