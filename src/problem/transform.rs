//! A smooth map from unbounded coordinates onto the unknowns' bounds, under which the prior is about one unit wide.

use super::Prior;

#[derive(Clone)]
pub struct Transform {
    axes: Vec<Axis>,
}

#[derive(Clone, Copy)]
struct Axis {
    low: f64,
    high: f64,
    /// The prior's median and spread, after its bounds are removed.
    centre: f64,
    spread: f64,
}

impl Axis {
    fn unbound(&self, value: f64) -> f64 {
        match (self.low.is_finite(), self.high.is_finite()) {
            (true, true) => libm::log((value - self.low) / (self.high - value)),
            (true, false) => libm::log(value - self.low),
            (false, true) => -libm::log(self.high - value),
            (false, false) => value,
        }
    }

    /// The value, its slope, and the slope of the log of that slope.
    #[inline]
    fn bound(&self, free: f64) -> (f64, f64, f64) {
        let u = self.centre + self.spread * free;
        let (value, slope, curvature) = match (self.low.is_finite(), self.high.is_finite()) {
            (true, true) => {
                let share = 1.0 / (1.0 + libm::exp(-u));
                let width = self.high - self.low;
                (
                    self.low + width * share,
                    width * share * (1.0 - share),
                    1.0 - 2.0 * share,
                )
            }
            (true, false) => {
                let gap = libm::exp(u);
                (self.low + gap, gap, 1.0)
            }
            (false, true) => {
                let gap = libm::exp(-u);
                (self.high - gap, gap, -1.0)
            }
            (false, false) => (u, 1.0, 0.0),
        };
        (value, slope * self.spread, curvature * self.spread)
    }
}

impl Transform {
    pub fn new(prior: &mut Prior) -> Self {
        let [below, middle, above] = [0.1587, 0.5, 0.8413].map(|share| prior.quantiles(share));
        let axes = prior
            .bounds
            .iter()
            .enumerate()
            .map(|(index, &[low, high])| {
                let plain = Axis {
                    low,
                    high,
                    centre: 0.0,
                    spread: 1.0,
                };
                let centre = plain.unbound(middle[index]);
                let spread = (plain.unbound(above[index]) - plain.unbound(below[index])) / 2.0;
                if centre.is_finite() && spread.is_normal() {
                    Axis {
                        centre,
                        spread,
                        ..plain
                    }
                } else {
                    plain
                }
            });
        Self {
            axes: axes.collect(),
        }
    }

    pub fn to_free(&self, point: &[f64], free: &mut [f64]) {
        for ((free, &value), axis) in free.iter_mut().zip(point).zip(&self.axes) {
            *free = (axis.unbound(value) - axis.centre) / axis.spread;
        }
    }

    /// Writes the unknowns, and returns the log of the map's Jacobian.
    pub fn to_point(&self, free: &[f64], point: &mut [f64]) -> f64 {
        let logs = point
            .iter_mut()
            .zip(free)
            .zip(&self.axes)
            .map(|((value, &free), axis)| {
                let (bound, slope, _) = axis.bound(free);
                *value = bound;
                libm::log(slope)
            });
        logs.sum()
    }

    /// One unknown's value, and its slope with respect to its free coordinate.
    pub fn along(&self, unknown: usize, free: f64) -> (f64, f64) {
        let (value, slope, _) = self.axes[unknown].bound(free);
        (value, slope)
    }

    /// A long step in a free coordinate: the prior's spread, but no more than a factor of e towards a bound.
    pub fn unit(&self, unknown: usize) -> f64 {
        let Axis {
            low, high, spread, ..
        } = self.axes[unknown];
        match low.is_finite() || high.is_finite() {
            true => (1.0 / spread.abs()).min(1.0),
            false => 1.0,
        }
    }

    /// Writes the slope of each unknown with respect to its free coordinate.
    pub fn slopes(&self, free: &[f64], out: &mut [f64]) {
        out.iter_mut()
            .zip(free)
            .zip(&self.axes)
            .for_each(|((out, &free), axis)| *out = axis.bound(free).1);
    }

    /// Turns the gradient of a log density of the unknowns into that of the free coordinates, Jacobian included.
    pub fn pull_back(&self, free: &[f64], gradient: &mut [f64]) {
        for ((gradient, &free), axis) in gradient.iter_mut().zip(free).zip(&self.axes) {
            let (_, slope, curvature) = axis.bound(free);
            *gradient = *gradient * slope + curvature;
        }
    }
}
