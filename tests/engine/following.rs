//! A stochastic model's forecast follows its data, as the Kalman filter says that it should.

use crate::support::{column, run, study};
use isocline::report::Report;

const NOISE: f64 = 0.3;
/// The unknown hardly matters, so a rough flow will do.
const QUICK: &str = "simulations = 600\nrounds = 1\nflow = { ensemble = 1, epochs = 2, hidden = [4], transforms = 1 }";

/// The middle of a state's band at a time, and the sd that its width implies.
fn band(report: &Report, state: &str, time: f64) -> (f64, f64) {
    let row = column(report, "forecast", "time")
        .iter()
        .position(|own| (own - time).abs() < 1e-9)
        .unwrap();
    let [middle, low, high] =
        ["", "_low", "_high"].map(|end| column(report, "forecast", &format!("{state}{end}"))[row]);
    (middle, (high - low) / 3.92)
}

#[test]
fn a_linear_model_matches_the_kalman_filter_and_goes_on_from_the_last_row() {
    let model = format!(
        "k ~ uniform(0.0999, 0.1001)\nx' = -k*x + noise()\nx(0) = 0\nobserve y ~ normal(x, {NOISE})"
    );
    let values = [0.1, 0.9, 2.2, f64::NAN, 2.7, 3.9, 4.4, 5.5, 5.1];
    let rows: String = values
        .iter()
        .enumerate()
        .map(|(time, value)| format!("{time},{value}\\n"))
        .collect();
    let report = run(&study(
        &model,
        &format!("[data]\ntext = \"t,y\\n{rows}\"\n[infer]\nuntil = 11\n{QUICK}"),
    ));
    let kept = f64::exp(-0.1);
    let onward = |(mean, variance): (f64, f64)| {
        (
            kept * mean,
            kept * kept * variance + (1.0 - kept * kept) / 0.2,
        )
    };
    let last = values[1..].iter().fold((0.0, 0.0), |known, value| {
        let (mean, variance) = onward(known);
        let gain = variance / (variance + NOISE * NOISE);
        if value.is_nan() {
            (mean, variance)
        } else {
            (mean + gain * (value - mean), (1.0 - gain) * variance)
        }
    });
    let agrees = |time: f64, (mean, variance): (f64, f64)| {
        let (middle, sd) = band(&report, "x", time);
        (middle - mean).abs() < 0.25 * variance.sqrt() && (sd / variance.sqrt() - 1.0).abs() < 0.15
    };
    assert!(
        agrees(8.0, last) && agrees(11.0, onward(onward(onward(last)))),
        "{:?}",
        band(&report, "x", 8.0)
    );
    assert!(
        !agrees(11.0, (0..11).fold((0.0, 0.0), |known, _| onward(known))),
        "ignoring the data must show"
    );
    // The missing row is bridged from both sides: from the left alone its sd would be near 1.
    let (middle, sd) = band(&report, "x", 3.0);
    assert!(
        (middle - 2.4).abs() < 0.25 && (0.6..0.85).contains(&sd),
        "{middle} {sd}"
    );
}

#[test]
fn each_replicate_follows_its_own_data_and_a_hidden_state_keeps_the_total() {
    let model = "r ~ uniform(0.29, 0.31)\nflow = r*a + 0.3*a*noise()\na' = -flow; b' = flow\na(0) = 10; b(0) = 0\nobserve a = a";
    let data =
        r#"text = "jar,t,a\nslow,0,10\nslow,1,9\nslow,2,8\nfast,0,10\nfast,1,5\nfast,2,2.5""#;
    let report = run(&study(
        model,
        &format!("[data]\n{data}\ngroup = \"jar\"\n[infer]\n{QUICK}"),
    ));
    let [times, a, b, lows] =
        ["time", "a", "b", "a_low"].map(|name| column(&report, "forecast", name));
    let at_the_end: Vec<_> = (0..times.len())
        .filter(|&row| (times[row] - 2.0).abs() < 1e-9)
        .collect();
    let groups = report.tables["forecast"].text("group").unwrap();
    assert_eq!(at_the_end.len(), 2);
    for row in at_the_end {
        let seen = if groups[row] == "slow" { 8.0 } else { 2.5 };
        assert!(
            (a[row] - seen).abs() < 1e-6 && (b[row] - (10.0 - seen)).abs() < 1e-6,
            "{} {}",
            a[row],
            b[row]
        );
    }
    assert!(lows.iter().all(|&low| low > 0.0));
}
