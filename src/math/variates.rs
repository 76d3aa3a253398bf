//! Random draws for parameters of any size. `rand_distr` makes them, within the range in which its methods are right.

use super::stream::Rng;
use rand::RngExt;
use rand_distr::{Binomial, Distribution, Exp1, Gamma, Poisson, StandardNormal};

/// Above this not every whole number is a float. A count that large is normal, but for a skewness of 1e-4 at most.
const LARGEST_COUNT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
/// Below this, 1 - p holds too few of the digits of p, and a binomial differs from a Poisson by less than p.
const SMALLEST_CHANCE: f64 = 1e-8;

pub fn normal(mean: f64, sd: f64, rng: &mut Rng) -> f64 {
    mean + sd * rng.sample::<f64, _>(StandardNormal)
}

/// Never 0, to which a small shape would often round it.
pub fn gamma(shape: f64, scale: f64, rng: &mut Rng) -> Option<f64> {
    let draw = Gamma::new(shape, scale).ok()?.sample(rng);
    Some(draw.max(f64::MIN_POSITIVE))
}

/// The log of a gamma draw with a scale of 1, which does not underflow however small the shape is.
fn log_of_gamma(shape: f64, rng: &mut Rng) -> Option<f64> {
    Some(libm::log(gamma(shape + 1.0, 1.0, rng)?) - rng.sample::<f64, _>(Exp1) / shape)
}

/// One of two gamma draws as a share of their sum. Never 0 or 1.
pub fn beta(a: f64, b: f64, rng: &mut Rng) -> Option<f64> {
    let log_odds = log_of_gamma(a, rng)? - log_of_gamma(b, rng)?;
    let lesser = 1.0 / (1.0 + libm::exp(log_odds.abs()));
    let share = if log_odds < 0.0 { lesser } else { 1.0 - lesser };
    Some(share.clamp(f64::MIN_POSITIVE, 1.0_f64.next_down()))
}

pub fn poisson(mean: f64, rng: &mut Rng) -> Option<f64> {
    match mean {
        0.0 => Some(0.0),
        LARGEST_COUNT..f64::INFINITY => Some(normal(mean, mean.sqrt(), rng).round()),
        _ => Some(Poisson::new(mean).ok()?.sample(rng)),
    }
}

/// A fractional `n` is rounded up or down at random, so that its mean is `n`.
pub fn binomial(n: f64, p: f64, rng: &mut Rng) -> Option<f64> {
    let rounds_up = n.fract() > 0.0 && rng.random::<f64>() < n.fract();
    let trials = n.floor() + f64::from(rounds_up);
    let failure = 1.0 - p;
    if p < SMALLEST_CHANCE {
        Some(poisson(trials * p, rng)?.min(trials))
    } else if failure < SMALLEST_CHANCE {
        Some(trials - poisson(trials * failure, rng)?.min(trials))
    } else if trials > LARGEST_COUNT {
        Some(normal(trials * p, (trials * p * failure).sqrt(), rng).round())
    } else {
        Some(Binomial::new(trials as u64, p).ok()?.sample(rng) as f64)
    }
}
