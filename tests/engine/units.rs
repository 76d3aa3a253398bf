//! The data's units and the origin of their time change no conclusion.

use crate::support::{column, run, run_with, study};
use isocline::report::Report;

/// The units of `x` and of `y`, and the time of the first row: as they are, a year, and Unix seconds.
const FRAMES: [[f64; 3]; 3] = [[1.0, 1.0, 0.0], [1e6, 1e-3, 1900.0], [1e-3, 1e6, 1.7e9]];

/// The model's result in each frame, on data from `truth`. The model has the frame as `X`, `Y` and `T`.
fn in_each_frame(truth: &str, model: &str, task: &str) -> [Report; 3] {
    let data = run(&study(
        truth,
        "[data]\nuntil = 8\nevery = 0.5\nnoise = 0.03",
    ));
    let [times, xs, ys] = ["time", "x", "y"].map(|name| column(&data, "data", name));
    FRAMES.map(|[x, y, origin]| {
        let rows = (0..times.len())
            .map(|row| format!("{},{},{}\n", origin + times[row], x * xs[row], y * ys[row]));
        let file = format!("t,x,y\n{}", rows.collect::<String>());
        let text = study(
            &format!("{model}\nX = {x}; Y = {y}; T = {origin}"),
            &format!("[data]\nfile = 'a.csv'\nat_events = 'after'\n{task}"),
        );
        run_with(&text, &[("a.csv", file.as_bytes())])
    })
}

fn verdicts(report: &Report) -> Vec<(&str, bool)> {
    report
        .checks
        .iter()
        .map(|check| (check.name(), check.passed))
        .collect()
}

/// `k` has no units, and `jump` has those of `x`.
fn assert_one_posterior(noise: &str, task: &str) {
    let truth = "x' = sin(2*t) - 0.7*x; y' = x - y; x(0) = 1; y(0) = 0; at t = 3: x = x + 1";
    let model = format!(
        "x' = X*sin(2*(t - T)) - k*x {noise}; y' = x*Y/X - y; x(0) = X; y(0) = 0; at t = T + 3: x = x + jump
         k ~ uniform(0.1, 2); jump ~ normal(0, 2*X); observe x ~ normal(x, 0.03*X); observe y ~ normal(y, 0.03*Y)"
    );
    let reports = in_each_frame(truth, &model, task);
    let [means, sds] = ["mean", "sd"].map(|measure| column(&reports[0], "parameters", measure));
    assert!(
        sds[0] < 0.25,
        "the data must inform `k`, or any frame would agree"
    );
    for (report, [unit, ..]) in reports.iter().zip(FRAMES) {
        assert_eq!(verdicts(report), verdicts(&reports[0]));
        for (unknown, unit) in [1.0, unit].into_iter().enumerate() {
            let [mean, sd] =
                ["mean", "sd"].map(|measure| column(report, "parameters", measure)[unknown] / unit);
            let is_same =
                (mean - means[unknown]).abs() < 0.3 * sd && (sd / sds[unknown] - 1.0).abs() < 0.25;
            assert!(is_same, "{}\n{}", report.headline, reports[0].headline);
        }
    }
}

#[test]
fn exact_inference() {
    assert_one_posterior("", "[infer]\ndraws = 1000");
}

#[test]
fn neural_inference() {
    let task = "omit = [3, 5, 7, 9, 11, 13, 15, 17]\n[infer]\nsimulations = 3000\nrounds = 2\ndraws = 1000";
    assert_one_posterior(
        "+ 0.05*X*w; w = noise()",
        &format!("{task}\nflow = {{ epochs = 20, bijection = 'affine' }}"),
    );
}

#[test]
fn learning() {
    let cases = [
        (
            "x' = 1.5*x - x*y; y' = 0.5*x*y - 2*y; x(0) = 2; y(0) = 1",
            "x' = 1.5*x - nn(x, y); y' = nn(x, y) - 2*y",
        ),
        (
            "x' = 0.3*t - 0.7*x; y' = x - y; x(0) = 1; y(0) = 0",
            "x' = nn(t) - 0.7*x; y' = x*Y/X - y",
        ),
    ];
    for (truth, model) in cases {
        let reports = in_each_frame(truth, model, "[learn]\ntrain = 0.8");
        let errors = |report| &column(report, "scores", "relative_rmse")[..2];
        assert!(
            errors(&reports[0]).iter().all(|&error| error < 0.3),
            "{}",
            reports[0].headline
        );
        for report in &reports {
            assert_eq!(verdicts(report), verdicts(&reports[0]));
            let is_same = errors(report)
                .iter()
                .zip(errors(&reports[0]))
                .all(|(a, b)| (a / b - 1.0).abs() < 0.1);
            assert!(is_same, "{}\n{}", report.headline, reports[0].headline);
        }
    }
}
