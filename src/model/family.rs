//! The distributions of the language, one row of [`FAMILIES`] each, with Stan's arguments in Stan's order.
//!
//! A density is written in the model language itself, so it is compiled and differentiated like any other expression.

use crate::math::Rng;
use rand::RngExt;
use rand_distr::{Beta, Binomial, Distribution, Exp1, Gamma, Poisson, StandardNormal, StudentT};
use serde::{Deserialize, Serialize};
use statrs::function::{beta::checked_beta_reg, gamma::checked_gamma_lr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Family(usize);

pub struct Definition {
    pub name: &'static str,
    pub arguments: &'static [&'static str],
    /// What the arguments must satisfy, as an expression and in words.
    pub valid: (&'static str, &'static str),
    /// For each argument, the range that it may take if an end of that range is itself valid.
    pub ranges: &'static [Option<[f64; 2]>],
    /// The ends of the support, as expressions in the arguments.
    pub support: [&'static str; 2],
    /// Whether the ends of the support themselves can occur.
    pub closed: bool,
    pub whole: bool,
    /// A typical value, to draw as a curve.
    pub centre: &'static str,
    /// Without truncation. It may be infinite.
    pub variance: &'static str,
    /// The log density at `x`, for valid arguments and `x` in the support.
    pub log_density: &'static str,
    /// Both take valid arguments. `cdf` takes an `x` strictly below the top of the support and not below its bottom.
    pub(super) sample: fn(&[f64], &mut Rng) -> Option<f64>,
    pub(super) cdf: fn(&[f64], f64) -> Option<f64>,
}

const REAL: [&str; 2] = ["-1/0", "1/0"];
const POSITIVE: [&str; 2] = ["0", "1/0"];

const NOT_NEGATIVE: Option<[f64; 2]> = Some([0.0, f64::INFINITY]);
const PROBABILITY: Option<[f64; 2]> = Some([0.0, 1.0]);

const FAMILIES: &[Definition] = &[
    Definition {
        name: "uniform",
        arguments: &["low", "high"],
        valid: ("low < high", "`low` must be below `high`"),
        ranges: &[None, None],
        support: ["low", "high"],
        closed: true,
        whole: false,
        centre: "(low + high)/2",
        variance: "(high - low)^2/12",
        log_density: "-log(high - low)",
        sample: |a, rng| Some(a[0] + (a[1] - a[0]) * rng.random::<f64>()),
        cdf: |a, x| Some((x - a[0]) / (a[1] - a[0])),
    },
    Definition {
        name: "normal",
        arguments: &["mean", "sd"],
        valid: ("sd > 0", "`sd` must be above 0"),
        ranges: &[None, None],
        support: REAL,
        closed: false,
        whole: false,
        centre: "mean",
        variance: "sd^2",
        log_density: "-log(sd*sqrt(2*pi)) - 0.5*((x - mean)*(1/sd))^2",
        sample: |a, rng| Some(a[0] + a[1] * rng.sample::<f64, _>(StandardNormal)),
        cdf: |a, x| Some(normal_cdf((x - a[0]) / a[1])),
    },
    Definition {
        name: "lognormal",
        arguments: &["mu", "sigma"],
        valid: ("sigma > 0", "`sigma` must be above 0"),
        ranges: &[None, None],
        support: POSITIVE,
        closed: false,
        whole: false,
        centre: "exp(mu)",
        variance: "tanh(sigma^2/2)*(exp(sigma^2) + 1)*exp(2*mu + sigma^2)",
        log_density: "-log(sigma*sqrt(2*pi)) - log(x) - 0.5*((log(x) - mu)*(1/sigma))^2",
        sample: |a, rng| {
            Some(libm::exp(
                a[0] + a[1] * rng.sample::<f64, _>(StandardNormal),
            ))
        },
        cdf: |a, x| Some(normal_cdf((libm::log(x) - a[0]) / a[1])),
    },
    Definition {
        name: "exponential",
        arguments: &["rate"],
        valid: ("rate > 0", "`rate` must be above 0"),
        ranges: &[None],
        support: POSITIVE,
        closed: true,
        whole: false,
        centre: "1/rate",
        variance: "1/rate^2",
        log_density: "log(rate) - rate*x",
        sample: |a, rng| Some(rng.sample::<f64, _>(Exp1) / a[0]),
        cdf: |a, x| Some(-libm::expm1(-a[0] * x)),
    },
    Definition {
        name: "gamma",
        arguments: &["shape", "rate"],
        valid: (
            "(shape > 0)*(rate > 0)",
            "`shape` and `rate` must be above 0",
        ),
        ranges: &[None, None],
        support: POSITIVE,
        closed: false,
        whole: false,
        centre: "shape/rate",
        variance: "shape/rate^2",
        log_density: "shape*log(rate) - lgamma(shape) + (shape - 1)*log(x) - rate*x",
        sample: |a, rng| Some(Gamma::new(a[0], 1.0 / a[1]).ok()?.sample(rng)),
        cdf: |a, x| gamma_cdf(a[0], a[1] * x),
    },
    Definition {
        name: "beta",
        arguments: &["alpha", "beta"],
        valid: (
            "(alpha > 0)*(beta > 0)",
            "`alpha` and `beta` must be above 0",
        ),
        ranges: &[None, None],
        support: ["0", "1"],
        closed: false,
        whole: false,
        centre: "alpha/(alpha + beta)",
        variance: "alpha/(alpha + beta)*beta/(alpha + beta)/(alpha + beta + 1)",
        log_density: "lgamma(alpha + beta) - lgamma(alpha) - lgamma(beta) + (alpha - 1)*log(x) + (beta - 1)*log(1 - x)",
        sample: |a, rng| Some(Beta::new(a[0], a[1]).ok()?.sample(rng)),
        cdf: |a, x| checked_beta_reg(a[0], a[1], x).ok(),
    },
    Definition {
        name: "student_t",
        arguments: &["df", "location", "scale"],
        valid: ("(df > 0)*(scale > 0)", "`df` and `scale` must be above 0"),
        ranges: &[None, None, None],
        support: REAL,
        closed: false,
        whole: false,
        centre: "location",
        variance: "if(df > 2, scale^2/(1 - 2/df), 1/0)",
        log_density: "lgamma((df + 1)/2) - lgamma(df/2) - log(scale*sqrt(df*pi)) \
                      - (df + 1)/2*log(1 + ((x - location)/scale)^2/df)",
        sample: |a, rng| Some(a[1] + a[2] * StudentT::new(a[0]).ok()?.sample(rng)),
        cdf: |a, x| {
            let z = (x - a[1]) / a[2];
            Some(
                0.5 + 0.5
                    * checked_beta_reg(0.5, a[0] / 2.0, 1.0 / (1.0 + a[0] / (z * z)))
                        .ok()?
                        .copysign(z),
            )
        },
    },
    Definition {
        name: "bernoulli",
        arguments: &["p"],
        valid: ("0 <= p <= 1", "`p` must be between 0 and 1"),
        ranges: &[PROBABILITY],
        support: ["0", "1"],
        closed: true,
        whole: true,
        centre: "p",
        variance: "p*(1 - p)",
        log_density: "log(if(x, p, 1 - p))",
        sample: |a, rng| Some(f64::from(rng.random::<f64>() < a[0])),
        cdf: |a, _| Some(1.0 - a[0]),
    },
    Definition {
        name: "poisson",
        arguments: &["mean"],
        valid: ("mean >= 0", "`mean` must not be negative"),
        ranges: &[NOT_NEGATIVE],
        support: POSITIVE,
        closed: true,
        whole: true,
        centre: "mean",
        variance: "mean",
        log_density: "if(x, x*log(mean), 0) - mean - lgamma(x + 1)",
        sample: |a, rng| poisson(a[0], rng),
        cdf: |a, x| Some(1.0 - gamma_cdf(x.floor() + 1.0, a[0])?),
    },
    Definition {
        name: "binomial",
        arguments: &["n", "p"],
        valid: (
            "(n >= 0)*(0 <= p <= 1)",
            "`n` must not be negative, and `p` must be between 0 and 1",
        ),
        ranges: &[NOT_NEGATIVE, PROBABILITY],
        support: ["0", "n"],
        closed: true,
        whole: true,
        centre: "n*p",
        variance: "n*p*(1 - p)",
        log_density: "lgamma(n + 1) - lgamma(x + 1) - lgamma(n - x + 1) \
                      + if(x, x*log(p), 0) + if(n - x, (n - x)*log(1 - p), 0)",
        sample: |a, rng| {
            Some(
                Binomial::new(a[0].round().min(1e15) as u64, a[1])
                    .ok()?
                    .sample(rng) as f64,
            )
        },
        cdf: |a, x| checked_beta_reg(a[0] - x.floor(), x.floor() + 1.0, 1.0 - a[1]).ok(),
    },
    Definition {
        name: "negative_binomial",
        arguments: &["mean", "dispersion"],
        valid: (
            "(mean >= 0)*(dispersion > 0)",
            "`mean` must not be negative, and `dispersion` must be above 0",
        ),
        ranges: &[NOT_NEGATIVE, None],
        support: POSITIVE,
        closed: true,
        whole: true,
        centre: "mean",
        variance: "mean + mean^2/dispersion",
        log_density: "lgamma(x + dispersion) - lgamma(dispersion) - lgamma(x + 1) \
                      - dispersion*log(1 + mean/dispersion) + if(x, x*log(mean/(mean + dispersion)), 0)",
        sample: |a, rng| poisson(a[0] * Gamma::new(a[1], 1.0 / a[1]).ok()?.sample(rng), rng),
        cdf: |a, x| checked_beta_reg(a[1], x.floor() + 1.0, a[1] / (a[0] + a[1])).ok(),
    },
];

fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * std::f64::consts::FRAC_1_SQRT_2)
}

fn gamma_cdf(shape: f64, x: f64) -> Option<f64> {
    match x {
        0.0 => Some(0.0),
        1e150.. => Some(1.0),
        // The series takes about sqrt(shape) terms. Here Wilson and Hilferty's cube root is normal to within 1e-8.
        _ if shape > 1e6 => Some(normal_cdf(
            (libm::cbrt(x / shape) - 1.0 + 1.0 / (9.0 * shape)) * 3.0 * shape.sqrt(),
        )),
        _ => checked_gamma_lr(shape, x).ok(),
    }
}

fn poisson(mean: f64, rng: &mut Rng) -> Option<f64> {
    if mean == 0.0 {
        Some(0.0)
    } else {
        Some(Poisson::new(mean).ok()?.sample(rng))
    }
}

impl Family {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..FAMILIES.len()).map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|family| family.name == name)
    }
}

impl std::ops::Deref for Family {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &FAMILIES[self.0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_shape_has_the_same_distribution_function_without_the_series() {
        let shape = 1.1e6_f64;
        for x in [-3.0, -1.0, 0.0, 0.5, 2.0].map(|z| shape + z * shape.sqrt()) {
            assert!(
                (gamma_cdf(shape, x).unwrap() - checked_gamma_lr(shape, x).unwrap()).abs() < 1e-8,
                "{x}"
            );
        }
        assert!((gamma_cdf(1e19, 1e19).unwrap() - 0.5).abs() < 1e-6);
    }
}
