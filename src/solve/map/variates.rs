//! Draws whose law differs from lane to lane and from step to step, as a map's do, by methods that need no setting up.
//!
//! Counts are by inversion. Where their variance is large, the quantile is Giles's expansion about a normal number
//! (2016), and the distribution function settles the few cases that its error leaves in doubt. Gamma draws are by
//! Marsaglia and Tsang's method (2000).

use super::streams::{Streams, each};
use crate::math::{cdf, elementary};

/// The expansion is used from this variance up.
const LEAST_VARIANCE: f64 = 10.0;
/// Within as many sds as the sd itself, its error is below this times (1 + z²/2 + z⁴/4) over the variance.
const EXPANSION_ERROR: f64 = 0.0375;
/// Past this count or shape, the tests of each method would lose their digits.
const LARGEST_COUNT: f64 = 1e7;
/// A search goes no further. Only rounding could take it there.
const LONGEST_SEARCH: u32 = 100;
/// Adding this and taking it away rounds a number to a whole one.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

/// The families that have a method here.
#[derive(Clone, Copy)]
pub enum Sampler {
    Normal,
    Lognormal,
    Gamma,
    Poisson,
    Binomial,
    NegativeBinomial,
}

impl Sampler {
    pub fn of_family(name: &str) -> Option<Self> {
        match name {
            "normal" => Some(Self::Normal),
            "lognormal" => Some(Self::Lognormal),
            "gamma" => Some(Self::Gamma),
            "poisson" => Some(Self::Poisson),
            "binomial" => Some(Self::Binomial),
            "negative_binomial" => Some(Self::NegativeBinomial),
            _ => None,
        }
    }

    /// A draw in each lane, from rows of arguments. NaN where those are outside the range in which the method is
    /// accurate, and anything where they are not valid.
    pub fn draw<const N: usize>(self, arguments: &[[f64; N]], streams: &mut Streams) -> [f64; N] {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has just been asked.
            return unsafe { self.with_avx2(arguments, streams) };
        }
        self.portably(arguments, streams)
    }

    /// The same bits, from wider vectors. That is why all below is inlined.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn with_avx2<const N: usize>(self, arguments: &[[f64; N]], streams: &mut Streams) -> [f64; N] {
        self.portably(arguments, streams)
    }

    #[inline(always)]
    fn portably<const N: usize>(self, arguments: &[[f64; N]], streams: &mut Streams) -> [f64; N] {
        let first = &arguments[0];
        match self {
            Self::Normal => normal(first, &arguments[1], streams),
            Self::Lognormal => exp(normal(first, &arguments[1], streams)),
            Self::Gamma => gamma(first, &arguments[1], streams),
            Self::Poisson => poisson(first, streams),
            Self::Binomial => binomial(first, &arguments[1], streams),
            Self::NegativeBinomial => negative_binomial(first, &arguments[1], streams),
        }
    }
}

#[inline(always)]
fn exp<const N: usize>(x: [f64; N]) -> [f64; N] {
    let mut out = [0.0; N];
    elementary::exp_each::<true>(&x, &mut out);
    out
}

#[inline(always)]
fn log<const N: usize>(x: [f64; N]) -> [f64; N] {
    let mut out = [0.0; N];
    elementary::log_each::<true>(&each::<N>(|lane| at_least_tiny(x[lane])), &mut out);
    out
}

/// NaN is passed on.
#[inline(always)]
fn at_least_tiny(x: f64) -> f64 {
    if x < f64::MIN_POSITIVE {
        f64::MIN_POSITIVE
    } else {
        x
    }
}

/// Unlike `floor`, it is vectorised on every processor.
#[inline(always)]
fn round_down(x: f64) -> f64 {
    let nearest = (x + ROUNDER) - ROUNDER;
    nearest - if x < nearest { 1.0 } else { 0.0 }
}

/// Without a branch for each lane.
#[inline(always)]
fn any<const N: usize>(test: impl Fn(usize) -> bool) -> bool {
    (0..N).fold(false, |any, lane| any | test(lane))
}

#[inline(always)]
fn normal<const N: usize>(means: &[f64; N], sds: &[f64; N], streams: &mut Streams) -> [f64; N] {
    let z = streams.leading_normals::<N>();
    each(|lane| means[lane] + sds[lane] * z[lane])
}

#[inline(always)]
fn gamma<const N: usize>(shapes: &[f64; N], rates: &[f64; N], streams: &mut Streams) -> [f64; N] {
    let exponentials = streams.leading_exponentials::<N>();
    let mut z = streams.leading_normals::<N>();
    let is_small = |lane: usize| shapes[lane] < 1.0;
    let d: [f64; N] = each(|lane| shapes[lane] + f64::from(is_small(lane)) - 1.0 / 3.0);
    let c: [f64; N] = each(|lane| 1.0 / (9.0 * d[lane]).sqrt());
    let is_served = |lane: usize| {
        (shapes[lane] > 0.0) & (shapes[lane] <= LARGEST_COUNT) & (rates[lane] < f64::INFINITY)
    };
    // Zero in a lane that still waits for its draw.
    let mut draws: [f64; N] = each(|lane| if is_served(lane) { 0.0 } else { f64::NAN });
    loop {
        let roots: [f64; N] = each(|lane| 1.0 + c[lane] * z[lane]);
        let cubes: [f64; N] = each(|lane| roots[lane] * roots[lane] * roots[lane]);
        let logs = log(cubes);
        let allowances = streams.exponentials::<N>();
        draws = each(|lane| {
            let log_chance = 0.5 * z[lane] * z[lane] + d[lane] * (1.0 - cubes[lane] + logs[lane]);
            let is_accepted = (cubes[lane] > 0.0) & (-allowances[lane] < log_chance);
            let is_taken = is_accepted & (draws[lane] == 0.0);
            if is_taken {
                d[lane] * cubes[lane]
            } else {
                draws[lane]
            }
        });
        if !any::<N>(|lane| draws[lane] == 0.0) {
            break;
        }
        z = streams.normals();
    }
    // A shape below 1 has been raised by 1, which a power of a uniform number takes back.
    if any::<N>(is_small) {
        let factors = exp::<N>(each(|lane| -exponentials[lane] / shapes[lane]));
        draws = each(|lane| draws[lane] * if is_small(lane) { factors[lane] } else { 1.0 });
    }
    each(|lane| at_least_tiny(draws[lane] / rates[lane]))
}

#[inline(always)]
fn poisson<const N: usize>(means: &[f64; N], streams: &mut Streams) -> [f64; N] {
    let cdf = |lane: usize, count: f64| Some(1.0 - cdf::gamma(count + 1.0, means[lane])?);
    counts(means, None, cdf, streams)
}

#[inline(always)]
fn negative_binomial<const N: usize>(
    means: &[f64; N],
    dispersions: &[f64; N],
    streams: &mut Streams,
) -> [f64; N] {
    let factors = gamma(dispersions, dispersions, streams);
    poisson(&each(|lane| means[lane] * factors[lane]), streams)
}

/// A fractional number of trials is rounded up or down at random, so that its mean is as given.
#[inline(always)]
fn binomial<const N: usize>(
    trials: &[f64; N],
    chances: &[f64; N],
    streams: &mut Streams,
) -> [f64; N] {
    let mut n: [f64; N] = each(|lane| {
        if trials[lane] <= LARGEST_COUNT {
            round_down(trials[lane])
        } else {
            f64::NAN
        }
    });
    if any::<N>(|lane| n[lane] < trials[lane]) {
        let u = streams.uniforms::<N>();
        n = each(|lane| n[lane] + f64::from(u[lane] < trials[lane] - n[lane]));
    }
    let p: [f64; N] = each(|lane| {
        if chances[lane] > 0.5 {
            1.0 - chances[lane]
        } else {
            chances[lane]
        }
    });
    let cdf = |lane: usize, count: f64| cdf::binomial(n[lane], p[lane], count);
    let rarer = counts(
        &each(|lane| n[lane] * p[lane]),
        Some([&n, &p]),
        cdf,
        streams,
    );
    each(|lane| {
        if chances[lane] > 0.5 {
            n[lane] - rarer[lane]
        } else {
            rarer[lane]
        }
    })
}

/// The chance of k + 1 is that of k times (`first` − k `fall`)/(k + 1).
struct Recurrence<const N: usize> {
    of_none: [f64; N],
    first: [f64; N],
    fall: [f64; N],
}

impl<const N: usize> Recurrence<N> {
    #[inline(always)]
    fn new(means: &[f64; N], binomial: Option<[&[f64; N]; 2]>) -> Self {
        let Some([n, p]) = binomial else {
            return Self {
                of_none: exp(each(|lane| -means[lane])),
                first: *means,
                fall: [0.0; N],
            };
        };
        let logs = log::<N>(each(|lane| 1.0 - p[lane]));
        let odds: [f64; N] = each(|lane| p[lane] / (1.0 - p[lane]));
        Self {
            of_none: exp(each(|lane| n[lane] * logs[lane])),
            first: each(|lane| n[lane] * odds[lane]),
            fall: odds,
        }
    }
}

/// Counts with these means. They are Poisson, unless `binomial` gives their trials and their chances, of up to a half.
#[inline(always)]
fn counts<const N: usize>(
    means: &[f64; N],
    binomial: Option<[&[f64; N]; 2]>,
    cdf: impl Fn(usize, f64) -> Option<f64>,
    streams: &mut Streams,
) -> [f64; N] {
    let chances = binomial.map_or([0.0; N], |[_, chances]| *chances);
    let variances: [f64; N] = each(|lane| means[lane] * (1.0 - chances[lane]));
    let is_small = |lane: usize| variances[lane] < LEAST_VARIANCE;
    let is_large =
        |lane: usize| (variances[lane] >= LEAST_VARIANCE) & (means[lane] <= LARGEST_COUNT);
    let mut counts = [f64::NAN; N];
    if any::<N>(is_small) {
        let u = streams.uniforms::<N>();
        let shares = each(|lane| if is_small(lane) { u[lane] } else { 0.0 });
        let found = search_from_zero(&Recurrence::new(means, binomial), shares);
        counts = each(|lane| {
            if is_small(lane) {
                found[lane]
            } else {
                f64::NAN
            }
        });
    }
    if any::<N>(is_large) {
        let z = streams.smooth_normals::<N>();
        let mut found = [0.0; N];
        let mut margins = [0.0; N];
        for lane in 0..N {
            (found[lane], margins[lane]) = expansion(means[lane], chances[lane], z[lane]);
        }
        counts = each(|lane| {
            if is_large(lane) {
                found[lane]
            } else {
                counts[lane]
            }
        });
        let is_in_doubt = |lane: usize| is_large(lane) & (margins[lane] <= 0.0);
        if any::<N>(is_in_doubt) {
            for lane in (0..N).filter(|&lane| is_in_doubt(lane)) {
                let count = search_from(found[lane], z[lane], |count| cdf(lane, count));
                counts[lane] = count.unwrap_or(f64::NAN);
            }
        }
    }
    counts
}

/// In each lane, the count at which the chances add up to this share.
#[inline(always)]
fn search_from_zero<const N: usize>(recurrence: &Recurrence<N>, shares: [f64; N]) -> [f64; N] {
    let mut chances = recurrence.of_none;
    let mut left: [f64; N] = each(|lane| shares[lane] - chances[lane]);
    let mut counts = [0.0; N];
    for count in (0..LONGEST_SEARCH).map(f64::from) {
        if !any::<N>(|lane| left[lane] > 0.0) {
            break;
        }
        let inverse = 1.0 / (count + 1.0);
        for lane in 0..N {
            chances[lane] *= (recurrence.first[lane] - count * recurrence.fall[lane]) * inverse;
            let goes_on = (left[lane] > 0.0) & (chances[lane] > 0.0);
            counts[lane] += if goes_on { 1.0 } else { 0.0 };
            left[lane] = if goes_on {
                left[lane] - chances[lane]
            } else {
                0.0
            };
        }
    }
    counts
}

/// The count whose quantile is that of the standard normal number `z`, and a margin that is positive if that is sure.
#[inline(always)]
fn expansion(mean: f64, p: f64, z: f64) -> (f64, f64) {
    let q = 1.0 - p;
    let variance = mean * q;
    let sd = variance.sqrt();
    let square = z * z;
    let skew = (2.0 + 2.0 * p + (q - p) * square) * (1.0 / 6.0);
    let kurtosis = z * (14.0 * p * q - 2.0 - (1.0 + 2.0 * p * q) * square) / (72.0 * sd);
    let quantile = mean + sd * z + skew + kurtosis;
    let to_whole = (quantile - ((quantile + ROUNDER) - ROUNDER)).abs();
    let error = EXPANSION_ERROR * (1.0 + square * (0.5 + 0.25 * square));
    let margin = if square <= variance {
        to_whole * variance - error
    } else {
        0.0
    };
    (round_down(quantile), margin)
}

/// The same count from the distribution function, given one that is near it.
#[cold]
fn search_from(guess: f64, z: f64, cdf: impl Fn(f64) -> Option<f64>) -> Option<f64> {
    let share = cdf::normal(z);
    let mut count = guess.max(0.0);
    for _ in 0..LONGEST_SEARCH {
        if count > 0.0 && cdf(count - 1.0)? >= share {
            count -= 1.0;
        } else if cdf(count)? < share {
            count += 1.0;
        } else {
            return Some(count);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Seed, sorted};

    const DRAWS: usize = 60_000;

    /// Kolmogorov's statistic, scaled so that 1.95 is at least its 99.9% point. Another lane has a far other law.
    fn distance(family: &str, arguments: &[f64], cdf: impl Fn(f64) -> Option<f64>) -> f64 {
        let sampler = Sampler::of_family(family).unwrap();
        let mut rows: Vec<_> = arguments.iter().map(|&it| [it; 4]).collect();
        rows[0][3] = if arguments[0] < 20.0 { 900.0 } else { 0.5 };
        let mut streams = Streams::new(Seed(1));
        let portable = sampler.portably(&rows, &mut Streams::new(Seed(1)));
        assert_eq!(sampler.draw(&rows, &mut streams), portable);
        let blocks = (0..DRAWS / 3).map(|_| sampler.draw(&rows, &mut streams));
        let draws = sorted(blocks.flat_map(|block| block.into_iter().take(3)));
        assert!(draws.len() == DRAWS && draws.iter().all(|draw| draw.is_finite()));
        let gaps = draws.iter().step_by(200).map(|&value| {
            let share = draws.partition_point(|&draw| draw <= value) as f64 / DRAWS as f64;
            (share - cdf(value).unwrap()).abs()
        });
        gaps.max_by(f64::total_cmp).unwrap() * (DRAWS as f64).sqrt()
    }

    fn of_poisson(mean: f64) -> impl Fn(f64) -> Option<f64> {
        move |x| Some(1.0 - cdf::gamma(x + 1.0, mean)?)
    }

    #[test]
    fn each_method_has_its_distribution() {
        for mean in [0.3, 9.9, 10.0, 37.5, 5e3, 9e6] {
            assert!(
                distance("poisson", &[mean], of_poisson(mean)) < 1.95,
                "{mean}"
            );
        }
        assert!(distance("poisson", &[37.5], of_poisson(37.75)) > 1.95);
        for [n, p] in [
            [5.0, 0.4],
            [5.25, 0.9],
            [39.0, 0.5],
            [40.0, 0.5],
            [300.0, 0.97],
            [4e3, 0.85],
            [9e6, 1e-5],
            [9e6, 1e-8],
        ] {
            let cdf = |x| {
                let fewer = cdf::binomial(f64::floor(n), p, x)?;
                Some(fewer + n.fract() * (cdf::binomial(n.ceil(), p, x)? - fewer))
            };
            assert!(distance("binomial", &[n, p], cdf) < 1.95, "{n} {p}");
        }
        for shape in [0.05, 0.6, 1.0, 7.0, 1e4] {
            let cdf = |x| cdf::gamma(shape, 3.0 * x);
            assert!(distance("gamma", &[shape, 3.0], cdf) < 1.95, "{shape}");
        }
        let cdf = |x| cdf::beta([2.0, x + 1.0], [2.0 / 32.0, 30.0 / 32.0]);
        assert!(distance("negative_binomial", &[30.0, 2.0], cdf) < 1.95);
        let cdf = |x| Some(cdf::normal((libm::log(x) - 1.0) / 0.5));
        assert!(distance("lognormal", &[1.0, 0.5], cdf) < 1.95);
    }

    #[test]
    fn the_expansion_is_right_wherever_it_is_sure() {
        let mut in_doubt_and_wrong = 0;
        for variance in [10.0, 17.0, 30.0, 55.0, 400.0] {
            for p in [0.0, 0.02, 0.2, 0.5] {
                let n = f64::ceil(variance / (p * (1.0 - p)));
                let mean = if p == 0.0 { variance } else { n * p };
                let cdf = |x| match p {
                    0.0 => of_poisson(mean)(x),
                    _ => cdf::binomial(n, p, x),
                };
                for z in (-2000..2000).map(|index| f64::from(index) / 333.3) {
                    let (count, margin) = expansion(mean, p, z);
                    let is_right = search_from(count, z, cdf).unwrap() == count;
                    assert!(is_right || margin <= 0.0, "{mean} {p} {z}");
                    in_doubt_and_wrong += usize::from(!is_right);
                }
            }
        }
        assert!(in_doubt_and_wrong > 100);
    }
}
