//! Learned summaries of a noisy Ornstein-Uhlenbeck process at irregular times, against the Kalman filter's posterior.

use crate::references::{errors, quadrature};
use crate::support::{column, largest_error, study};
use crate::{Session, has_failure, trials};
use isocline::math::{Seed, mean, sorted};
use isocline::report::neural::{Outcome, Reweighted};
use isocline::report::{Finding, Report};
use rand::RngExt;

/// Each unknown's name, uniform prior and true value.
const UNKNOWNS: [(&str, [f64; 2], f64); 3] = [
    ("k", [0.2, 2.0], 0.8),
    ("s", [0.3, 2.0], 1.0),
    ("mu", [-2.0, 2.0], 0.5),
];
const NOISE: f64 = 0.3;
/// How many data sets share each set of times, and so one trained network.
const DATA_SETS: usize = 10;

fn log_likelihood(times: &[f64], values: &[f64], at: &[f64]) -> f64 {
    let rate = at[0];
    let sigma = at[1];
    let level = at.get(2).copied().unwrap_or(0.0);
    let mut mean = 0.0;
    let mut variance = 0.0;
    let mut before = 0.0;
    let mut total = 0.0;
    for (&time, value) in times.iter().zip(values) {
        let kept = (-rate * (time - before)).exp();
        mean = level + kept * (mean - level);
        variance = kept * kept * variance + sigma * sigma * (1.0 - kept * kept) / (2.0 * rate);
        let surprise = value - mean;
        let spread = variance + NOISE * NOISE;
        total -= 0.5 * (surprise * surprise / spread + f64::ln(spread));
        mean += variance / spread * surprise;
        variance = variance * NOISE * NOISE / spread;
        before = time;
    }
    total
}

/// How many sds the network's own posterior was off by, and whether that was corrected.
fn error_of_network(report: &Report) -> (f64, bool) {
    let found = report.checks.iter().find_map(|check| match &check.finding {
        Finding::Reweighted(Reweighted { outcome, .. }) => Some(outcome),
        _ => None,
    });
    match found {
        Some(Outcome::Corrected(worst)) => (worst.shift, true),
        Some(Outcome::Close(worst) | Outcome::Differs(worst)) => (worst.shift, false),
        Some(Outcome::Unconfirmed) | None => (f64::NAN, false),
    }
}

fn check(unknowns: usize, rows: usize, seeds: usize) {
    let unknowns = &UNKNOWNS[..unknowns];
    let mut found = Vec::new();
    let mut of_network = Vec::new();
    let mut failures = 0;
    let priors: String = unknowns
        .iter()
        .map(|(name, [low, high], _)| format!("{name} ~ uniform({low}, {high})\n"))
        .collect();
    let level = if unknowns.len() > 2 { "mu" } else { "0" };
    let model = format!(
        "{priors}w = noise()\nx' = k*({level} - x) + s*w\nx(0) = 0\nobserve y ~ normal(x, {NOISE})"
    );
    let truth: Vec<_> = unknowns
        .iter()
        .map(|(name, _, truth)| format!("{name} = {truth}"))
        .collect();
    for seed in 1..=trials(seeds) {
        let session = Session::new();
        let mut rng = Seed(seed as u64).rng();
        let times = sorted((0..rows).map(|_| rng.random_range(0.0..0.5 * rows as f64)));
        for set in 0..DATA_SETS {
            let data = format!(
                "truth = {{ {} }}\nseed = {}\ntimes = {times:?}",
                truth.join(", "),
                100 * seed + set
            );
            let report = session.run(
                &study(
                    &model,
                    &format!("seed = {seed}\n[data]\n{data}\n[infer]\nmethod = \"neural\""),
                ),
                &[],
                true,
            );
            let ranges: Vec<_> = unknowns.iter().map(|unknown| unknown.1).collect();
            let exact = quadrature(&ranges, 40, |at| {
                log_likelihood(&times, column(&report, "data", "y"), at)
            });
            found.push(errors(&report, &exact));
            of_network.push(error_of_network(&report));
            failures += usize::from(has_failure("failed", &report));
            if set == 0 {
                println!("seed {seed}: {:.1?}", report.seconds);
            }
        }
        println!(
            "  errors of means and sds: {:.2?}",
            &found[found.len() - DATA_SETS..]
        );
    }
    let (shifts, stretches): (Vec<f64>, Vec<f64>) = found.into_iter().unzip();
    let worst = [&shifts, &stretches].map(|errors| largest_error(errors.iter().copied()));
    println!(
        "The worse mean is {:.2} sd off on average. At worst {worst:.2?}; {failures} failed a check",
        mean(&shifts)
    );
    println!(
        "{} were corrected. The network's own was at worst {:.2} sd off",
        of_network.iter().filter(|it| it.1).count(),
        largest_error(of_network.iter().map(|it| it.0))
    );
    assert!(worst[0] <= 0.25 && worst[1] <= 0.25 && 10 * failures <= shifts.len());
}

#[test]
#[ignore = "make accuracy"]
fn ou_rate_and_noise() {
    check(2, 100, 3);
}

#[test]
#[ignore = "make accuracy"]
fn ou_with_unknown_level() {
    check(3, 60, 2);
}
