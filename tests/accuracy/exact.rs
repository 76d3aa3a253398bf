//! Posteriors against exact ones, over many seeds.

use crate::references::{self, Moments, errors, quadrature};
use crate::support::{column, largest_error, study};
use crate::{Session, has_failure, trials};
use isocline::report::Report;

/// Runs a study for each seed, and holds the worst errors to the limits.
fn check(seeds: usize, limits: (f64, f64), case: impl Fn(usize) -> (Report, Vec<(f64, f64)>)) {
    let mut worst = (0.0_f64, 0.0_f64);
    let mut failures = 0;
    let seeds = trials(seeds);
    for seed in 1..=seeds {
        let (report, reference) = case(seed);
        let (shift, stretch) = errors(&report, &reference);
        let sizes = column(&report, "parameters", "ess");
        let size = 1.0 / largest_error(sizes.iter().map(|size| 1.0 / size));
        let seconds = report.seconds.values().sum::<f64>();
        println!(
            "seed {seed}: means within {shift:.3} sd, sds within {:.1}%, ESS {size:.0}, {seconds:.2} s",
            100.0 * stretch
        );
        failures += usize::from(has_failure("failed", &report));
        worst = (
            largest_error([worst.0, shift]),
            largest_error([worst.1, stretch]),
        );
    }
    assert!(
        worst.0 <= limits.0 && worst.1 <= limits.1,
        "at worst {worst:?}"
    );
    assert!(10 * failures <= seeds.max(10));
}

fn example(text: &str, reference: &Moments) {
    check(20, (0.15, 0.1), |seed| {
        let report = Session::new().run(
            &text.replace("seed = 1", &format!("seed = {seed}")),
            &[],
            false,
        );
        assert!(
            column(&report, "parameters", "ess")
                .iter()
                .all(|&size| size >= 2000.0),
            "seed {seed}"
        );
        assert!(
            column(&report, "parameters", "rhat")
                .iter()
                .all(|&rhat| rhat < 1.01),
            "seed {seed}"
        );
        (report, reference.to_vec())
    });
}

#[test]
#[ignore = "make accuracy"]
fn lynx_hare() {
    example(
        include_str!("../../examples/lynx-hare.toml"),
        &references::LYNX_HARE,
    );
}

#[test]
#[ignore = "make accuracy"]
fn influenza() {
    example(
        include_str!("../../examples/influenza.toml"),
        &references::INFLUENZA,
    );
}

fn neural(seed: usize, model: &str, data: &str) -> Report {
    Session::new().run(
        &study(
            model,
            &format!("seed = {seed}\n[data]\n{data}\n[infer]\nmethod = \"neural\""),
        ),
        &[],
        true,
    )
}

#[test]
#[ignore = "make accuracy"]
fn two_thousand_rows() {
    check(5, (0.25, 0.25), |seed| {
        let report = neural(
            seed,
            references::NORMAL_ROWS,
            "truth = { mu = 1, sigma = 0.7 }\nrows = 2000",
        );
        let [count, sum, squares] = [0, 1, 2].map(|power| {
            column(&report, "data", "y")
                .iter()
                .map(|y| y.powi(power))
                .sum::<f64>()
        });
        let exact = quadrature(&[[0.8, 1.2], [0.6, 0.8]], 100, |at| {
            -count * at[1].ln()
                - (squares - 2.0 * at[0] * sum + count * at[0] * at[0]) / (2.0 * at[1] * at[1])
        });
        (report, exact)
    });
}

#[test]
#[ignore = "make accuracy"]
fn two_thousand_skewed_rows_with_counts() {
    let model = "a ~ uniform(0.5, 6)\nb ~ uniform(0.2, 4)\nobserve size ~ gamma(a, b)\nobserve n ~ poisson(a + b)";
    check(3, (0.25, 0.25), |seed| {
        let report = neural(seed, model, "truth = { a = 2, b = 1.5 }\nrows = 2000");
        let total = |name, of: fn(f64) -> f64| {
            column(&report, "data", name)
                .iter()
                .copied()
                .map(of)
                .sum::<f64>()
        };
        let sizes = total("size", f64::abs);
        let logs = total("size", f64::ln);
        let counts = total("n", f64::abs);
        let exact = quadrature(&[[1.6, 2.4], [1.1, 1.9]], 200, |at| {
            let a = at[0];
            let b = at[1];
            2000.0 * (a * b.ln() - libm::lgamma(a) - a - b) + a * logs - b * sizes
                + counts * (a + b).ln()
        });
        (report, exact)
    });
}

#[test]
#[ignore = "make accuracy"]
fn failing_runs() {
    check(5, (0.25, 0.25), |seed| {
        let rows = &[0.9, 0.4, 0.7, 0.55, 1.1][..seed.min(5)];
        let text = rows.iter().map(|y| format!("{y}\\n")).collect::<String>();
        (
            neural(seed, references::FAILING, &format!("text = \"y\\n{text}\"")),
            references::failing(rows, rows.len() as f64),
        )
    });
}
