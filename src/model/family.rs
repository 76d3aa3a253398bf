//! The distributions of the language, one row of [`FAMILIES`] each, with Stan's arguments in Stan's order.
//!
//! A density is written in the model language itself, so it is compiled and differentiated like any other expression.
//!
//! The textbook densities subtract large terms that nearly cancel when a count or a shape is large. Those here are in
//! Loader's saddle-point form, which keeps its digits: a log gamma enters only as its `stirling_error`, and the log of
//! a ratio is `log_near_one(ratio, ratio - 1)`, with the second argument worked out without the subtraction.

use crate::math::{Rng, cdf, log_cdf, variates};
use rand::RngExt;
use rand_distr::{Distribution, Exp1, StudentT};
use serde::{Deserialize, Serialize};
use std::f64::consts::PI;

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
    pub(super) log_tails: Tails,
    /// Both take valid arguments. `cdf` takes an `x` strictly below the top of the support and not below its bottom.
    pub(super) sample: fn(&[f64], &mut Rng) -> Option<f64>,
    pub(super) cdf: fn(&[f64], f64) -> Option<f64>,
}

/// The logs of the chances of a value of at most `x` and of one above it, for an `x` as `cdf` takes it, that is whole if
/// the family is.
pub(super) enum Tails {
    Each([&'static str; 2]),
    /// The first alone, in terms of z = (x - location)/scale. The second is the same at -z.
    Symmetric(&'static str),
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
        log_tails: Tails::Each([
            "log((x - low)/(high - low))",
            "log((high - x)/(high - low))",
        ]),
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
        log_tails: Tails::Each([
            "log_normal_cdf((x - mean)*(1/sd))",
            "log_normal_cdf(-((x - mean)*(1/sd)))",
        ]),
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
        log_tails: Tails::Each([
            "log_normal_cdf((log(x) - mu)*(1/sigma))",
            "log_normal_cdf(-((log(x) - mu)*(1/sigma)))",
        ]),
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
        log_tails: Tails::Each([
            "log_one_minus_exp(-rate*x)",
            "-rate*x",
        ]),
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
        log_tails: Tails::Each([
            "log_gamma_below(shape, rate*x)",
            "log_gamma_above(shape, rate*x)",
        ]),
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
        log_tails: Tails::Each([
            "log_beta_below(alpha, beta, x/(1 - x))",
            "log_beta_below(beta, alpha, (1 - x)/x)",
        ]),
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
        // At z = 0 the odds would be infinite, and hide the slope.
        log_tails: Tails::Symmetric(
            "
                df = min(df, largest_shape);
                z = if(z, z, z + 1e-30);
                outer = log(0.5) + log_beta_below(df/2, 0.5, df/z^2);
                if(z < 0, outer, log_one_minus_exp(outer))",
        ),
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
        log_tails: Tails::Each([
            "log(1 - p)",
            "log(p)",
        ]),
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
        log_tails: Tails::Each([
            "log_gamma_above(x + 1, mean)",
            "log_gamma_below(x + 1, mean)",
        ]),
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
        log_tails: Tails::Each([
            "
                misses = floor(n) - x;
                of_fewer = log_beta_below(misses, x + 1, (1 - p)/p);
                log_mix(of_fewer, log_beta_below(misses + 1, x + 1, (1 - p)/p), n - floor(n))",
            "
                misses = floor(n) - x;
                of_fewer = log_beta_below(x + 1, misses, p/(1 - p));
                log_mix(of_fewer, log_beta_below(x + 1, misses + 1, p/(1 - p)), n - floor(n))",
        ]),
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
        log_tails: Tails::Each([
            "shape = min(dispersion, largest_shape); log_beta_below(shape, x + 1, shape/mean)",
            "shape = min(dispersion, largest_shape); log_beta_below(x + 1, shape, mean/shape)",
        ]),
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
    Definition {
        name: "cauchy",
        arguments: &["location", "scale"],
        valid: ("scale > 0", "`scale` must be above 0"),
        ranges: &[None, None],
        support: REAL,
        closed: false,
        whole: false,
        centre: "location",
        variance: "1/0",
        log_density: "-log(pi*scale) - log(1 + ((x - location)*(1/scale))^2)",
        log_tails: Tails::Symmetric("log(if(z < -1, atan(-1/z), pi/2 + atan(z))/pi)"),
        sample: |a, rng| Some(a[0] + a[1] * libm::tan(PI * (rng.random::<f64>() - 0.5))),
        cdf: |a, x| Some(libm::atan2(a[1], a[0] - x) / PI),
    },
    Definition {
        name: "loguniform",
        arguments: &["low", "high"],
        valid: (
            "0 < low < high",
            "`low` must be above 0 and below `high`",
        ),
        ranges: &[None, None],
        support: ["low", "high"],
        closed: true,
        whole: false,
        centre: "sqrt(low)*sqrt(high)",
        variance: "mean = (high - low)/(log(high) - log(low)); mean*((high + low)/2 - mean)",
        log_density: "-log(x) - log(log(high) - log(low))",
        log_tails: Tails::Each([
            "log((log(x) - log(low))/(log(high) - log(low)))",
            "log((log(high) - log(x))/(log(high) - log(low)))",
        ]),
        sample: |a, rng| {
            let [low, high] = [a[0], a[1]].map(libm::log);
            let draw = libm::exp(low + (high - low) * rng.random::<f64>());
            Some(draw.max(a[0]).min(a[1]))
        },
        cdf: |a, x| {
            let [low, high, x] = [a[0], a[1], x].map(libm::log);
            Some((x - low) / (high - low))
        },
    },
    Definition {
        name: "double_exponential",
        arguments: &["location", "scale"],
        valid: ("scale > 0", "`scale` must be above 0"),
        ranges: &[None, None],
        support: REAL,
        closed: false,
        whole: false,
        centre: "location",
        variance: "2*scale^2",
        log_density: "-log(2*scale) - abs(x - location)*(1/scale)",
        log_tails: Tails::Symmetric("if(z < 0, z + log(0.5), log(1 - 0.5*exp(-z)))"),
        sample: |a, rng| {
            let size = a[1] * rng.sample::<f64, _>(Exp1);
            Some(a[0] + if rng.random() { size } else { -size })
        },
        cdf: |a, x| {
            let tail = 0.5 * libm::exp(-(x - a[0]).abs() / a[1]);
            Some(if x < a[0] { tail } else { 1.0 - tail })
        },
    },
    Definition {
        name: "weibull",
        arguments: &["shape", "scale"],
        valid: (
            "(shape > 0)*(scale > 0)",
            "`shape` and `scale` must be above 0",
        ),
        ranges: &[None, None],
        support: POSITIVE,
        closed: false,
        whole: false,
        centre: "scale",
        variance: "scale^2*(exp(lgamma(1 + 2/shape)) - exp(2*lgamma(1 + 1/shape)))",
        log_density: "
            log_hazard = shape*(log(x) - log(scale));
            inside = log(shape) - log(x) + log_hazard - exp(log_hazard);
            if(x, inside, if(shape == 1, -log(scale), -1/0))",
        log_tails: Tails::Each([
            "
                log_hazard = shape*(log(x) - log(scale));
                if(log_hazard < -40, log_hazard, log_one_minus_exp(-exp(log_hazard)))",
            "-exp(shape*(log(x) - log(scale)))",
        ]),
        sample: |a, rng| {
            let draw = a[1] * libm::pow(rng.sample(Exp1), 1.0 / a[0]);
            Some(draw.max(f64::MIN_POSITIVE))
        },
        cdf: |a, x| Some(-libm::expm1(-libm::pow(x / a[1], a[0]))),
    },
    // A fractional `n` is a mixture, as for the binomial.
    Definition {
        name: "beta_binomial",
        arguments: &["n", "alpha", "beta"],
        valid: (
            "(n >= 0)*(alpha > 0)*(beta > 0)",
            "`n` must not be negative, and `alpha` and `beta` must be above 0",
        ),
        ranges: &[NOT_NEGATIVE, None, None],
        support: ["0", "-floor(-n)"],
        closed: true,
        whole: true,
        centre: "n*(alpha/(alpha + beta))",
        variance: "
            total = alpha + beta;
            p = alpha/total;
            of_trials = (n - floor(n))*(1 - (n - floor(n)));
            p*(beta/total)*(n*total + n^2 + of_trials)/(total + 1) + p^2*of_trials",
        // By Bayes's rule at the posterior's mean `p`: the binomial's density, times the prior's over the posterior's.
        log_density: "
            fewer = floor(n);
            fraction = n - fewer;
            trials = max(fewer, x);
            misses = trials - x;
            total = alpha + beta;
            all = total + trials;
            p = (alpha + x)/all;
            q = (beta + misses)/all;
            excess = misses*(alpha/all) - x*(beta/all);
            of_hits = if(x, x*log_near_one(trials*p/x, excess/x), 0);
            of_misses = if(misses, misses*log_near_one(trials*q/misses, -excess/misses), 0);
            errors = stirling_error(trials) - stirling_error(x) - stirling_error(misses);
            peak = if(x*misses, errors - 0.5*log(2*pi*x*(misses/trials)), 0);
            of_alpha = alpha*log_near_one(p*(total/alpha), -excess/alpha);
            of_beta = beta*log_near_one(q*(total/beta), excess/beta);
            before = stirling_error(alpha) + stirling_error(beta) - stirling_error(total);
            after = stirling_error(alpha + x) + stirling_error(beta + misses) - stirling_error(all);
            narrowing = 0.5*log(alpha/total/p*(beta/all/q));
            weight = if(x > fewer, fraction, 1 - fraction*(excess + p)/(misses + 1));
            of_hits + of_misses + peak + (of_alpha + of_beta) + (after - before) + narrowing + log(weight)",
        log_tails: Tails::Each([
            "
                of_fewer = log_beta_binomial_below(floor(n), alpha, beta, x);
                log_mix(of_fewer, log_beta_binomial_below(floor(n) + 1, alpha, beta, x), n - floor(n))",
            "
                misses = floor(n) - x;
                of_fewer = log_beta_binomial_below(floor(n), beta, alpha, misses - 1);
                log_mix(of_fewer, log_beta_binomial_below(floor(n) + 1, beta, alpha, misses), n - floor(n))",
        ]),
        sample: |a, rng| variates::binomial(a[0], variates::beta(a[1], a[2], rng)?, rng),
        cdf: |a, x| {
            let [of_fewer, of_more] = [a[0].floor(), a[0].ceil()]
                .map(|trials| libm::exp(log_cdf::beta_binomial(trials, [a[1], a[2]], x.floor())));
            Some(of_fewer + a[0].fract() * (of_more - of_fewer))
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
