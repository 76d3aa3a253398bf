//! Rank-normalised split R-hat and effective sample sizes (Vehtari, Gelman, Simpson, Carpenter and Bürkner, 2021).

use crate::math::{mean, quantile, sd, sorted};

/// Autocorrelations are summed no further. Chains that are correlated for longer fail by a wide margin anyway.
const LONGEST_LAG: usize = 1000;

/// The quantiles whose effective sizes make the tail's, as in the paper.
const TAILS: [f64; 2] = [0.05, 0.95];

/// All NaN for a quantity that does not vary.
#[derive(Clone, Copy, Debug)]
pub struct Diagnosis {
    /// The larger of the R-hats for location and for spread.
    pub rhat: f64,
    pub bulk: f64,
    /// The smaller of the effective sizes for the 5% and 95% quantiles.
    pub tail: f64,
}

impl Diagnosis {
    /// `draws` holds chains of equal length, one after another.
    pub fn of(draws: &[f64], chains: usize) -> Self {
        let length = draws.len() / chains / 2;
        let ordered = sorted(draws.iter().copied());
        if length < 2 || ordered.len() < draws.len() || ordered.first() == ordered.last() {
            return Self {
                rhat: f64::NAN,
                bulk: f64::NAN,
                tail: f64::NAN,
            };
        }
        let halves = draws
            .chunks(draws.len() / chains)
            .flat_map(|chain| [&chain[..length], &chain[chain.len() - length..]]);
        let split: Vec<f64> = halves.flatten().copied().collect();
        let median = quantile(&ordered, 0.5);
        let folded: Vec<f64> = split.iter().map(|draw| (draw - median).abs()).collect();
        let normal = normal_scores(&split);
        let [lower, upper] = TAILS.map(|share| {
            let limit = quantile(&ordered, share);
            let is_below: Vec<f64> = split.iter().map(|&draw| f64::from(draw <= limit)).collect();
            effective_size(&is_below, length)
        });
        Self {
            rhat: rhat(&normal, length).max(rhat(&normal_scores(&folded), length)),
            bulk: effective_size(&normal, length),
            tail: lower.min(upper),
        }
    }
}

pub fn normal_quantile(share: f64) -> f64 {
    -std::f64::consts::SQRT_2 * statrs::function::erf::erfc_inv(2.0 * share)
}

/// Φ⁻¹((rank − 3/8)/(count + 1/4)), where ties share their mean rank.
fn normal_scores(draws: &[f64]) -> Vec<f64> {
    let mut order: Vec<(f64, usize)> = draws.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut scores = vec![0.0; draws.len()];
    let mut below = 0;
    for ties in order.chunk_by(|a, b| a.0 == b.0) {
        let rank = below as f64 + 0.5 * (ties.len() + 1) as f64;
        // Blom's offsets, as in the paper.
        let score = normal_quantile((rank - 0.375) / (draws.len() as f64 + 0.25));
        for &(_, index) in ties {
            scores[index] = score;
        }
        below += ties.len();
    }
    scores
}

/// The mean variance within chains of this length, and the estimate of the variance overall.
fn variances(draws: &[f64], length: usize) -> (f64, f64) {
    let chains = || draws.chunks(length);
    let variances: Vec<f64> = chains().map(sd).map(|sd| sd * sd).collect();
    let means: Vec<f64> = chains().map(mean).collect();
    let within = mean(&variances);
    let between = sd(&means);
    let overall = within * (1.0 - 1.0 / length as f64) + between * between;
    (within, overall)
}

fn rhat(draws: &[f64], length: usize) -> f64 {
    let (within, overall) = variances(draws, length);
    (overall / within).sqrt()
}

/// By Geyer's initial monotone sequence of autocorrelations.
fn effective_size(draws: &[f64], length: usize) -> f64 {
    let (within, overall) = variances(draws, length);
    let count = draws.len() as f64;
    if overall == 0.0 {
        return count;
    }
    let centre = |chain: &[f64]| -> Vec<f64> {
        let middle = mean(chain);
        chain.iter().map(|draw| draw - middle).collect()
    };
    let centred: Vec<_> = draws.chunks(length).map(centre).collect();
    let correlation = |lag: usize| {
        let products = centred.iter().map(|chain| {
            chain
                .iter()
                .zip(&chain[lag..])
                .map(|(a, b)| a * b)
                .sum::<f64>()
        });
        if lag == 0 {
            1.0
        } else {
            1.0 - (within - products.sum::<f64>() / count) / overall
        }
    };
    let mut time = -1.0;
    let mut ceiling = f64::INFINITY;
    for lag in (0..length.min(LONGEST_LAG) - 1).step_by(2) {
        let even = correlation(lag);
        let odd = correlation(lag + 1);
        if even + odd <= 0.0 || lag + 4 >= length {
            time += even.max(0.0);
            break;
        }
        ceiling = ceiling.min(even + odd);
        time += 2.0 * ceiling;
    }
    count / time.max(1.0 / libm::log10(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four autoregressive chains of 500, driven by Park and Miller's generator, the last shifted and stretched.
    fn chains(memory: f64, shift: f64, stretch: f64) -> Vec<f64> {
        let mut state = 1_u64;
        let mut x = 0.0;
        let next = |index| {
            state = state * 16_807 % 2_147_483_647;
            x = memory * x + state as f64 / 2_147_483_647.0 - 0.5;
            if index < 1500 { x } else { x * stretch + shift }
        };
        (0..2000).map(next).collect()
    }

    #[test]
    fn diagnostics_match_arviz() {
        // From ArviZ's rhat, ess(method = "bulk") and ess(method = "tail") on the same numbers.
        let cases = [
            ([0.0, 0.0, 1.0], [1.000265, 1924.84972, 1929.88201]),
            ([0.9, 0.0, 1.0], [1.033528, 111.92596, 234.58899]),
            ([-0.5, 0.0, 1.0], [1.000074, 6602.05999, 1993.71595]),
            ([0.5, 0.2, 1.0], [1.057691, 59.18914, 133.20739]),
            ([0.5, 0.0, 2.0], [1.094580, 696.80163, 42.54325]),
        ];
        for ([memory, shift, stretch], expected) in cases {
            let Diagnosis { rhat, bulk, tail } = Diagnosis::of(&chains(memory, shift, stretch), 4);
            for (ours, theirs) in [rhat, bulk, tail].into_iter().zip::<[f64; 3]>(expected) {
                assert!(
                    (ours / theirs - 1.0).abs() < 1e-5,
                    "{memory} {shift} {stretch}: {ours}, not {theirs}"
                );
            }
        }
    }
}
