//! A stochastic model's forecast follows its data, as the Kalman filter says that it should.

use crate::cases::run_case;
use crate::support::{UNFILTERED, column, run, study};
use isocline::math::mean;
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

/// The mean and variance of an Ornstein-Uhlenbeck process given the rows on either side of `time`, at each draw.
fn bridges(report: &Report, time: f64) -> Vec<(f64, f64)> {
    let [times, rows] = ["time", "price"].map(|name| column(report, "data", name));
    let [thetas, mus, sigmas] = ["theta", "mu", "sigma"].map(|name| column(report, "draws", name));
    let next = times.partition_point(|&row| row <= time);
    let given = |draw: usize| {
        let (theta, mu) = (thetas[draw], mus[draw]);
        let step = |gap: f64| {
            let kept = (-theta * gap).exp();
            (
                kept,
                sigmas[draw].powi(2) * (1.0 - kept * kept) / (2.0 * theta),
            )
        };
        let (kept, variance) = step(time - times[next - 1]);
        let expected = kept * (rows[next - 1] - mu);
        let Some(&later) = times.get(next) else {
            return (mu + expected, variance);
        };
        let (kept, added) = step(later - time);
        let gain = variance * kept / (kept * kept * variance + added);
        let middle = mu + expected + gain * (rows[next] - mu - kept * expected);
        (middle, (1.0 - gain * kept) * variance)
    };
    (0..thetas.len()).map(given).collect()
}

#[test]
fn between_exact_rows_the_band_is_that_of_the_bridge() {
    let report = run_case("ou-irregular", &[("[infer]", "[infer]\ndraws = 800")]);
    let last_row = *column(&report, "data", "time").last().unwrap();
    let mut ratios = Vec::new();
    for &time in column(&report, "forecast", "time") {
        let bridges = bridges(&report, time);
        let right = mean(&bridges.iter().map(|it| it.0).collect::<Vec<_>>());
        let squares = bridges.iter().map(|it| it.1 + (it.0 - right).powi(2));
        let right_sd = mean(&squares.collect::<Vec<_>>()).sqrt();
        let (middle, sd) = band(&report, "x", time);
        let allowed = if time <= last_row { 0.05 } else { 0.1 };
        assert!(
            (middle - right).abs() < allowed * right_sd + 1e-3,
            "{middle} for {right} ± {right_sd} at {time}"
        );
        ratios.extend((right_sd > 1e-3).then(|| sd / right_sd));
    }
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.2));
    assert!((mean(&ratios) - 1.0).abs() < 0.02, "{}", mean(&ratios));
}

#[test]
fn a_row_before_an_event_fixes_the_state_after_it() {
    let model =
        "s ~ uniform(0.5, 2); x' = s*noise(); x(0) = 0; at t = 1: x = 0.5*x + 3; observe y = x";
    let data = "text = \"t,y\\n0,0\\n1,1\\n2,3\"\nat_events = 'before'";
    let report = run(&study(model, &format!("[data]\n{data}\n[infer]")));
    let (middle, sd) = band(&report, "x", 1.0);
    assert!((middle - 3.5).abs() < 1e-4 && sd < 1e-4, "{middle} {sd}");
    assert!((band(&report, "x", 0.5).0 - 0.5).abs() < 0.02);
    assert!((band(&report, "x", 1.5).0 - 3.25).abs() < 0.02);
}

#[test]
fn a_random_map_follows_its_data_under_a_learned_likelihood() {
    let model =
        "s ~ uniform(0.5, 2); x(t + 1) = x + s*noise(); x(0) = 0; observe y ~ normal(x, 0.05)";
    let data = "text = \"t,y\\n0,0\\n1,1\\n2,2.5\\n3,3\"";
    let report = run(&study(model, &format!("[data]\n{data}\n[infer]\n{QUICK}")));
    let (middle, sd) = band(&report, "x", 2.0);
    assert!((middle - 2.5).abs() < 0.02 && (0.04..0.06).contains(&sd));
}

#[test]
fn a_linear_model_matches_the_kalman_filter_and_goes_on_from_the_last_row() {
    follows_the_kalman_filter(&format!("normal(x, {NOISE})"), false);
    // This is all but normal too, but no filter can be used.
    follows_the_kalman_filter(&format!("student_t(1000, x, {NOISE})\n{UNFILTERED}"), true);
}

fn follows_the_kalman_filter(law: &str, is_approximate: bool) {
    let model =
        format!("k ~ uniform(0.0999, 0.1001)\nx' = -k*x + noise()\nx(0) = 0\nobserve y ~ {law}");
    let values = [0.1, 0.9, 2.2, f64::NAN, 2.7, 3.9, 4.4, 5.5, 5.1];
    let rows: String = values
        .iter()
        .enumerate()
        .map(|(time, value)| format!("{time},{value},{}\\n", time.min(1)))
        .collect();
    let report = run(&study(
        &model,
        &format!(
            "[data]\ntext = \"t,y,mark\\n{rows}\"\nat_events = 'after'\n[infer]\nuntil = 11\n{QUICK}"
        ),
    ));
    let notes = report.notes.concat();
    assert_eq!(notes.contains("ensemble Kalman"), is_approximate);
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
