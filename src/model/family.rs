//! The distributions of the language, one row of [`FAMILIES`] each, with Stan's arguments in Stan's order.
//!
//! A density is written in the model language itself, so it is compiled and differentiated like any other expression.
//!
//! The textbook densities subtract large terms that nearly cancel when a count or a shape is large. Those here are in
//! Loader's saddle-point form, which keeps its digits: a log gamma enters only as its `stirling_error`, and the log of
//! a ratio is `log_near_one(ratio, ratio - 1)`, with the second argument worked out without the subtraction.

use crate::math::{Rng, cdf, variates};
use rand::RngExt;
use rand_distr::{Distribution, Exp1, StudentT};
use serde::{Deserialize, Serialize};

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
    /// The log of the probability from `least` to `most`, which are within the support, if there is a formula for it.
    pub(super) log_mass: Option<&'static str>,
    /// Both take valid arguments. `cdf` takes an `x` strictly below the top of the support and not below its bottom.
    pub(super) sample: fn(&[f64], &mut Rng) -> Option<f64>,
    pub(super) cdf: fn(&[f64], f64) -> Option<f64>,
}

const REAL: [&str; 2] = ["-1/0", "1/0"];
const POSITIVE: [&str; 2] = ["0", "1/0"];

const NOT_NEGATIVE: Option<[f64; 2]> = Some([0.0, f64::INFINITY]);
const PROBABILITY: Option<[f64; 2]> = Some([0.0, 1.0]);

/// A greater dispersion or number of degrees of freedom counts as this one, which formulas call `largest_shape`. The
/// law is by then Poisson or normal, even for counts of 1e15, and beyond it rounding would show in the density's slope.
pub(super) const LARGEST_SHAPE: f64 = 1e22;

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
        log_mass: Some("log(max(most - least, 0)/(high - low))"),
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
        log_mass: Some("log_normal_mass(least, most, mean, sd)"),
        sample: |a, rng| Some(variates::normal(a[0], a[1], rng)),
        cdf: |a, x| Some(cdf::normal((x - a[0]) / a[1])),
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
        log_density: "-log(sigma*sqrt(2*pi)) - if(x, log(x), 0) - 0.5*((log(x) - mu)*(1/sigma))^2",
        log_mass: Some("log_normal_mass(log(least), log(most), mu, sigma)"),
        sample: |a, rng| Some(libm::exp(variates::normal(a[0], a[1], rng))),
        cdf: |a, x| Some(cdf::normal((libm::log(x) - a[0]) / a[1])),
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
        log_mass: Some("if(most == 1/0, 0, log_one_minus_exp(rate*(least - most))) - rate*least"),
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
        log_density: "
            excess = rate*x - shape;
            deviation = shape*log_near_one(x*(rate/shape), excess/shape) - excess;
            inside = deviation + 0.5*log(shape/(2*pi)) - stirling_error(shape) - log(x);
            if(x, inside, if(shape == 1, log(rate) - rate*x, -1/0))",
        log_mass: None,
        sample: |a, rng| variates::gamma(a[0], 1.0 / a[1], rng),
        cdf: |a, x| cdf::gamma(a[0], a[1] * x),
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
        log_density: "
            total = alpha + beta;
            excess = beta*x - alpha*(1 - x);
            left = alpha*log_near_one(x*(total/alpha), excess/alpha);
            right = beta*log_near_one((1 - x)*(total/beta), -excess/beta);
            errors = stirling_error(total) - stirling_error(alpha) - stirling_error(beta);
            inside = left + right + (0.5*log(alpha/total*beta/(2*pi)) + errors) - log(x*(1 - x));
            at_an_end = if(if(x, beta, alpha) == 1, log(if(x, alpha, beta)), -1/0);
            if(x*(1 - x), inside, at_an_end)",
        log_mass: None,
        sample: |a, rng| variates::beta(a[0], a[1], rng),
        cdf: |a, x| cdf::beta([a[0], a[1]], [x, 1.0 - x]),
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
        log_density: "
            df = min(df, largest_shape);
            errors = stirling_error((df + 1)/2) - stirling_error(df/2);
            peak = df/2*log_near_one(1 + 1/df, 1/df) - 0.5 + errors - log(scale*sqrt(2*pi));
            square = ((x - location)*(1/scale))^2*(1/df);
            peak - (df + 1)/2*log_near_one(1 + square, square)",
        log_mass: None,
        sample: |a, rng| {
            Some(a[1] + a[2] * StudentT::new(a[0].min(LARGEST_SHAPE)).ok()?.sample(rng))
        },
        cdf: |a, x| cdf::student_t(a[0].min(LARGEST_SHAPE), (x - a[1]) / a[2]),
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
        log_mass: None,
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
        log_density: "
            ratio = mean*(1/if(x, x, 1));
            peak = -stirling_error(x) - 0.5*log(2*pi*x);
            if(x, x*(log(ratio) - (ratio - 1)) + peak, -mean)",
        log_mass: None,
        sample: |a, rng| variates::poisson(a[0], rng),
        cdf: |a, x| Some(1.0 - cdf::gamma(x.floor() + 1.0, a[0])?),
    },
    // A fractional `n` stands for the mixture of the whole numbers on either side whose mean it is.
    Definition {
        name: "binomial",
        arguments: &["n", "p"],
        valid: (
            "(n >= 0)*(0 <= p <= 1)",
            "`n` must not be negative, and `p` must be between 0 and 1",
        ),
        ranges: &[NOT_NEGATIVE, PROBABILITY],
        support: ["0", "-floor(-n)"],
        closed: true,
        whole: true,
        centre: "n*p",
        variance: "fraction = n - floor(n); n*p*(1 - p) + p^2*fraction*(1 - fraction)",
        // That of the fewest trials that could give `x`, and then `weight` for the mixture.
        log_density: "
            fewer = floor(n);
            fraction = n - fewer;
            trials = max(fewer, x);
            misses = trials - x;
            excess = trials*p - x;
            of_hits = if(x, x*log_near_one(trials*p/x, excess/x), 0);
            of_misses = if(misses, misses*log_near_one(trials*(1 - p)/misses, -excess/misses), 0);
            errors = stirling_error(trials) - stirling_error(x) - stirling_error(misses);
            peak = if(x*misses, errors - 0.5*log(2*pi*x*(misses/trials)), 0);
            weight = if(x > fewer, fraction, 1 - fraction*(excess + p)/(misses + 1));
            of_hits + of_misses + peak + log(weight)",
        log_mass: None,
        sample: |a, rng| variates::binomial(a[0], a[1], rng),
        cdf: |a, x| {
            let of_fewer = cdf::binomial(a[0].floor(), a[1], x.floor())?;
            let of_more = cdf::binomial(a[0].ceil(), a[1], x.floor())?;
            Some(of_fewer + a[0].fract() * (of_more - of_fewer))
        },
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
        log_density: "
            shape = min(dispersion, largest_shape);
            per_count = 1/if(x, x, 1);
            per_total = 1/(mean + shape);
            ratio = (x + shape)*per_total;
            excess = (x - mean)*per_total;
            of_count = x*log_near_one(ratio*mean*per_count, -excess*shape*per_count);
            peak = -stirling_error(x) - 0.5*log(2*pi*x);
            widening = stirling_error(x + shape) - stirling_error(shape) - 0.5*log(1 + x*(1/shape));
            shape*log_near_one(ratio, excess) + if(x, of_count + peak + widening, 0)",
        log_mass: None,
        sample: |a, rng| {
            let shape = a[1].min(LARGEST_SHAPE);
            variates::poisson(a[0] * variates::gamma(shape, 1.0 / shape, rng)?, rng)
        },
        cdf: |a, x| {
            let shape = a[1].min(LARGEST_SHAPE);
            let total = a[0] + shape;
            cdf::beta([shape, x.floor() + 1.0], [shape / total, a[0] / total])
        },
    },
];

impl Family {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..FAMILIES.len()).map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        // Stan's name for the same law with the same arguments.
        let name = match name {
            "neg_binomial_2" => "negative_binomial",
            name => name,
        };
        Self::all().find(|family| family.name == name)
    }
}

impl std::ops::Deref for Family {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &FAMILIES[self.0]
    }
}
