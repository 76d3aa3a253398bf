//! Draws whose law changes from each to the next, as a map's do, by methods that need almost no setting up.
//!
//! Counts are by Hörmann's transformed rejection with squeeze (1993), or by inversion where their mean is small. Gamma
//! draws are by Marsaglia and Tsang's method (2000).

use crate::math::{Rng, elementary};
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

/// A draw, given valid arguments. Nothing if they are outside the range in which its method is accurate.
pub type Sampler = fn(&[f64], &mut Rng) -> Option<f64>;

/// Transformed rejection holds from this mean up.
const LEAST_MEAN: f64 = 10.0;
/// Past this, the logs of factorials would lose their digits when subtracted.
const LARGEST_COUNT: f64 = 1e7;
/// Below this, 1 − p holds too few of the digits of p.
const SMALLEST_CHANCE: f64 = 1e-7;
/// Inversion goes no further. With a mean under 10, only rounding could take it there.
const LONGEST_INVERSION: f64 = 100.0;
/// The logs of 0! to 9!.
const LOG_FACTORIALS: [f64; 10] = [
    0.0,
    0.0,
    std::f64::consts::LN_2,
    1.791_759_469_228_055,
    3.178_053_830_347_945_8,
    4.787_491_742_782_046,
    6.579_251_212_010_101,
    8.525_161_361_065_415,
    10.604_602_902_745_25,
    12.801_827_480_081_469,
];
const LOG_ROOT_TAU: f64 = 0.918_938_533_204_672_7;

pub fn of_family(name: &str) -> Option<Sampler> {
    match name {
        "gamma" => Some(|arguments, rng| gamma(arguments[0], arguments[1], rng)),
        "poisson" => Some(|arguments, rng| poisson(arguments[0], rng)),
        "binomial" => Some(|arguments, rng| binomial(arguments[0], arguments[1], rng)),
        _ => None,
    }
}

#[inline]
fn log(x: f64) -> f64 {
    let mut out = [0.0];
    elementary::log_each::<false>(&[x.max(f64::MIN_POSITIVE)], &mut out);
    out[0]
}

/// By Stirling's series, to 1e-10.
#[inline]
fn log_factorial(k: f64) -> f64 {
    LOG_FACTORIALS.get(k as usize).copied().unwrap_or_else(|| {
        let square = 1.0 / (k * k);
        let series = (1.0 / 12.0 - square * (1.0 / 360.0 - square / 1260.0)) / k;
        (k + 0.5) * log(k) - k + LOG_ROOT_TAU + series
    })
}

fn gamma(shape: f64, rate: f64, rng: &mut Rng) -> Option<f64> {
    if shape > LARGEST_COUNT || rate == f64::INFINITY {
        return None;
    }
    let is_small = shape < 1.0;
    let d = shape + f64::from(is_small) - 1.0 / 3.0;
    let c = 1.0 / (9.0 * d).sqrt();
    let mut draw = loop {
        let z: f64 = rng.sample(StandardNormal);
        let root = 1.0 + c * z;
        let cube = root * root * root;
        let u: f64 = rng.random();
        let is_squeezed = u < 1.0 - 0.0331 * (z * z) * (z * z);
        if root > 0.0 && (is_squeezed || log(u) < 0.5 * z * z + d * (1.0 - cube + log(cube))) {
            break d * cube;
        }
    };
    if is_small {
        draw *= elementary::exp(-rng.sample::<f64, _>(Exp1) / shape);
    }
    Some((draw / rate).max(f64::MIN_POSITIVE))
}

/// The count at which the chances, which start at `of_none` and go on by `ratio`, add up to a uniform number.
#[inline]
fn invert(of_none: f64, most: f64, ratio: impl Fn(f64) -> f64, rng: &mut Rng) -> f64 {
    let mut left = rng.random::<f64>() - of_none;
    let mut chance = of_none;
    let mut count = 0.0;
    while left > 0.0 && count < most.min(LONGEST_INVERSION) {
        chance *= ratio(count);
        left -= chance;
        count += 1.0;
    }
    count
}

/// The dominating density of transformed rejection, in Hörmann's notation.
struct Hat {
    a: f64,
    b: f64,
    centre: f64,
    /// A second uniform number below this is accepted at once, unless the first is near an end.
    squeeze: f64,
    most: f64,
}

impl Hat {
    /// `is_below` says whether a height, over the hat's own scale, is below the chance of a count.
    #[inline]
    fn draw(&self, rng: &mut Rng, is_below: impl Fn(f64, f64) -> bool) -> f64 {
        loop {
            let u = rng.random::<f64>() - 0.5;
            let v: f64 = rng.random();
            let to_end = 0.5 - u.abs();
            let value = (2.0 * self.a / to_end + self.b) * u + self.centre;
            if !(0.0..self.most + 1.0).contains(&value) {
                continue;
            }
            let count = f64::from(value as i32);
            let is_squeezed = (to_end >= 0.07) & (v <= self.squeeze);
            if is_squeezed || is_below(v / (self.a / (to_end * to_end) + self.b), count) {
                return count;
            }
        }
    }
}

fn poisson(mean: f64, rng: &mut Rng) -> Option<f64> {
    if mean < LEAST_MEAN {
        let ratio = |count| mean / (count + 1.0);
        return Some(invert(elementary::exp(-mean), f64::INFINITY, ratio, rng));
    } else if mean > LARGEST_COUNT {
        return None;
    }
    let b = 0.931 + 2.53 * mean.sqrt();
    let hat = Hat {
        a: -0.059 + 0.02483 * b,
        b,
        centre: mean + 0.43,
        squeeze: 0.9277 - 3.6224 / (b - 2.0),
        most: 2.0 * LARGEST_COUNT,
    };
    Some(hat.draw(rng, |height, count| {
        let scale = 1.1239 + 1.1328 / (b - 3.4);
        log(height * scale) <= count * log(mean) - mean - log_factorial(count)
    }))
}

fn binomial(n: f64, chance: f64, rng: &mut Rng) -> Option<f64> {
    let p = chance.min(1.0 - chance);
    let q = 1.0 - p;
    if n > LARGEST_COUNT || f64::from(n as i32) != n || p < SMALLEST_CHANCE {
        return None;
    }
    let rarer = if n * p < LEAST_MEAN {
        let ratio = |count| (n - count) / (count + 1.0) * (p / q);
        invert(elementary::exp(n * log(q)), n, ratio, rng)
    } else {
        let sd = (n * p * q).sqrt();
        let b = 1.15 + 2.53 * sd;
        let hat = Hat {
            a: -0.0873 + 0.0248 * b + 0.01 * p,
            b,
            centre: n * p + 0.5,
            squeeze: 0.92 - 4.2 / b,
            most: n,
        };
        hat.draw(rng, |height, count| {
            let mode = f64::from(((n + 1.0) * p) as i32);
            let at_mode = log_factorial(mode) + log_factorial(n - mode);
            let at_count = log_factorial(count) + log_factorial(n - count);
            log(height * (2.83 + 5.1 / b) * sd) <= at_mode - at_count + (count - mode) * log(p / q)
        })
    };
    Some(if chance > 0.5 { n - rarer } else { rarer })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Seed, cdf, sorted};

    const DRAWS: usize = 100_000;

    /// Kolmogorov's statistic, scaled so that 1.95 is at least its 99.9% point.
    fn distance(family: &str, arguments: &[f64], cdf: impl Fn(f64) -> Option<f64>) -> f64 {
        let sampler = of_family(family).unwrap();
        let mut rng = Seed(1).rng();
        let draws = sorted((0..DRAWS).map(|_| sampler(arguments, &mut rng).unwrap()));
        let gaps = draws.iter().step_by(200).map(|&value| {
            let share = draws.partition_point(|&draw| draw <= value) as f64 / DRAWS as f64;
            (share - cdf(value).unwrap()).abs()
        });
        gaps.max_by(f64::total_cmp).unwrap() * (DRAWS as f64).sqrt()
    }

    #[test]
    fn each_method_has_its_distribution() {
        let of_poisson = |mean: f64| move |x: f64| Some(1.0 - cdf::gamma(x + 1.0, mean)?);
        for mean in [0.3, 9.9, 10.0, 37.5, 5e3, 9e6] {
            assert!(
                distance("poisson", &[mean], of_poisson(mean)) < 1.95,
                "{mean}"
            );
        }
        assert!(distance("poisson", &[37.5], of_poisson(37.75)) > 1.95);
        for [n, p] in [
            [5.0, 0.4],
            [20.0, 0.5],
            [300.0, 0.97],
            [4e3, 0.85],
            [9e6, 1e-5],
        ] {
            let cdf = |x| {
                if x < n {
                    cdf::binomial(n, p, x)
                } else {
                    Some(1.0)
                }
            };
            assert!(distance("binomial", &[n, p], cdf) < 1.95, "{n} {p}");
        }
        for shape in [0.05, 0.6, 1.0, 7.0, 1e4] {
            let cdf = |x| cdf::gamma(shape, 3.0 * x);
            assert!(distance("gamma", &[shape, 3.0], cdf) < 1.95, "{shape}");
        }
    }
}
