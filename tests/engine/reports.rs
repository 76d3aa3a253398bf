//! `report` lines, under each verb, against closed forms.

use crate::support::{assert_close, column, error_of, largest_error, named, run, study};
use isocline::report::Report;

/// A dose that is absorbed at the rate 2 and cleared at the rate k.
const BATEMAN: &str = "gut' = -2*gut; x' = 2*gut - k*x; gut(0) = 10; x(0) = 0
report top = peak(x); report at_top = peak_time(x); report exposure = area(x); report later = x(3.3)
report share = x/top; report least = trough(gut)";

fn bateman(k: f64, time: f64) -> f64 {
    20.0 / (2.0 - k) * ((-k * time).exp() - (-2.0 * time).exp())
}

fn peak_time(k: f64) -> f64 {
    (2.0 / k).ln() / (2.0 - k)
}

fn area(k: f64, until: f64) -> f64 {
    20.0 / (2.0 - k) * ((1.0 - (-k * until).exp()) / k - (1.0 - (-2.0 * until).exp()) / 2.0)
}

fn value(report: &Report, name: &str) -> f64 {
    named(report, "reports", name, "value")
}

#[test]
fn one_run_is_measured_exactly_however_few_its_rows() {
    let report = run(&study(
        &format!("{BATEMAN}; k = 0.3"),
        "[simulate]\nuntil = 10\nevery = 5",
    ));
    let top = bateman(0.3, peak_time(0.3));
    assert_close(value(&report, "top"), top, 1e-5);
    assert_close(value(&report, "at_top"), peak_time(0.3), 1e-5);
    assert_close(value(&report, "exposure"), area(0.3, 10.0), 1e-5);
    assert_close(value(&report, "later"), bateman(0.3, 3.3), 1e-6);
    assert!(value(&report, "least").abs() < 1e-6);
    assert_close(
        column(&report, "trajectory", "share")[1],
        bateman(0.3, 5.0) / top,
        1e-5,
    );
    assert!(
        report.headline.contains("top is 7.154"),
        "{}",
        report.headline
    );
}

#[test]
fn a_peak_and_a_trough_see_both_sides_of_an_event() {
    let model =
        "x' = -x; x(0) = 1; at t = 1.2345: x = x + 5; report top = peak(x); report low = trough(x)";
    let report = run(&study(model, "[simulate]\nuntil = 2"));
    assert_close(value(&report, "low"), (-1.2345_f64).exp(), 1e-5);
    assert_close(value(&report, "top"), 5.0 + (-1.2345_f64).exp(), 1e-6);
}

#[test]
fn a_switch_within_a_report_is_measured_on_its_own_side() {
    let model = "x' = 1; x(0) = 0; report timed = peak(if(t < 10.3, x, 0)); report tested = peak(if(x < 10.3, x, 0))
        report window = area(x*(5 < t < 5.01)); report corner = peak(min(x, 14.6 - x))";
    let report = run(&study(model, "[simulate]\nuntil = 20"));
    assert_close(value(&report, "timed"), 10.3, 1e-6);
    assert_close(value(&report, "tested"), 10.3, 1e-3);
    assert_close(value(&report, "window"), 0.05005, 1e-3);
    assert_close(value(&report, "corner"), 7.3, 1e-3);
}

#[test]
fn a_sweep_has_each_report_and_bifurcation() {
    let model = "x' = x*(1 - x) - h*x - k*x; x(0) = 0.5; h = 0.1; k = 0; report harvest = h*x(100)";
    let sections =
        "[simulate]\nuntil = 100\nalong = { k = [0, 1] }\n[sweep.vary]\n\"model.h\" = [0.2, 0.5]";
    let report = run(&study(model, sections));
    for (name, expected) in [("harvest_value", [0.16, 0.25]), ("branch1_at", [0.8, 0.5])] {
        assert!(
            largest_error(
                column(&report, "sweep", name)
                    .iter()
                    .zip(expected)
                    .map(|(own, known)| own - known)
            ) < 1e-6
        );
    }
}

#[test]
fn a_peak_among_dates_has_a_date() {
    let data = "[data]\ntext = \"date,x\\n2024-03-01,0\\n2024-03-11,5\"\n[simulate]";
    let report = run(&study(
        "x' = 4.5 - t; x(0) = 0; report day = peak_time(x)",
        data,
    ));
    assert!(
        report.headline.contains("day is 2024-03-05"),
        "{}",
        report.headline
    );
}

#[test]
fn a_map_is_measured_at_its_steps() {
    let model = "N(t + 1) = 2*N; N(0) = 1; report total = area(N); report third = N(3); report peak = peak(N)";
    let report = run(&study(model, "[simulate]\nuntil = 10"));
    assert_eq!(
        ["total", "third", "peak"].map(|name| value(&report, name)),
        [1023.0, 8.0, 1024.0]
    );
}

#[test]
fn every_draw_has_its_own_numbers_and_formulas_have_bands() {
    let model = format!("{BATEMAN}; k ~ lognormal(-1, 0.5); observe y ~ normal(x, 0.3)");
    let report = run(&study(
        &model,
        "[data]\ntruth = { k = 0.3 }\nuntil = 8\nevery = 1\n[infer]\nuntil = 10\npaths = 5",
    ));
    let ks = column(&report, "draws", "k");
    let error = |name: &str, exact: &dyn Fn(f64) -> f64| {
        let pairs = column(&report, "draws", name).iter().zip(ks);
        largest_error(pairs.map(|(value, &k)| value / exact(k) - 1.0))
    };
    assert!(error("top", &|k| bateman(k, peak_time(k))) < 1e-3);
    assert!(error("at_top", &peak_time) < 2e-3);
    assert!(error("exposure", &|k| area(k, 10.0)) < 1e-3);
    assert!(error("exposure", &|k| area(k, 8.0)) > 0.01);
    assert!(named(&report, "parameters", "top", "sd") > 0.0);
    assert!(largest_error(column(&report, "forecast", "share_high").iter().copied()) <= 1.0);

    let paths = &report.tables["draw_paths"];
    let [draw, time, x] = [".draw", "time", "x"].map(|name| paths.numbers(name).unwrap());
    assert_eq!(paths.rows(), 5 * report.tables["forecast"].rows());
    assert!(
        largest_error(
            (0..paths.rows()).map(|row| x[row] - bateman(ks[draw[row] as usize - 1], time[row]))
        ) < 1e-3
    );
}

#[test]
fn each_replicate_has_its_own() {
    let model =
        "x' = -k*x; x(0) = dose; input dose; k ~ lognormal(0, 1); observe y ~ normal(x, 0.01)
        report top = peak(x); report half = log(2)/k; report cleared = k*dose";
    let data = "[data]\ngroup = \"id\"\ntext = \"id,t,dose,y\\nA,0,2,2\\nA,1,2,1\\nB,0,8,8\\nB,1,8,4\"\n[infer]";
    let report = run(&study(model, data));
    let median = |name: &str| named(&report, "parameters", name, "median");
    assert_eq!([median("top[A]"), median("top[B]")], [2.0, 8.0]);
    assert_close(median("half"), 1.0, 0.01);
    assert_close(median("cleared[B]"), 8.0 * 2_f64.ln(), 0.01);
}

#[test]
fn a_random_model_reports_the_path_that_its_data_took() {
    for law in ["normal(x, 0.05)", "student_t(30, x, 0.05)"] {
        let model = format!(
            "x' = -k*x + noise(); x(0) = 0; k ~ lognormal(0, 0.3); observe y ~ {law}; report second = x(2)"
        );
        let report = run(&study(
            &model,
            "[data]\nstart = 0\ntext = \"t,y\\n1,0.3\\n2,1.5\\n3,0.2\"\n[infer]\ndraws = 1000",
        ));
        assert_close(named(&report, "parameters", "second", "median"), 1.49, 0.02);
        assert_close(named(&report, "parameters", "second", "sd"), 0.05, 0.2);
    }
}

#[test]
fn many_runs_give_an_interval() {
    let model = "x' = noise(); x(0) = 0; report end = x(4); report square = x^2";
    let report = run(&study(model, "[simulate]\nuntil = 4\nruns = 4000"));
    assert_close(named(&report, "reports", "end", "q97.5"), 1.96 * 2.0, 0.06);
    assert_close(
        *column(&report, "spread", "square_mean").last().unwrap(),
        4.0,
        0.07,
    );
}

#[test]
fn a_learned_model_reports_with_intervals() {
    let sections = "[data]\nmodel = \"x' = -0.5*x; x(0) = 4\"\nuntil = 6\nevery = 0.2\nnoise = 0.02\n[learn]\nuntil = 6\nformulas = false";
    let report = run(&study(
        "x' = nn(x); report total = area(x); report double = 2*x",
        sections,
    ));
    let [low, high] = ["q2.5", "q97.5"].map(|end| named(&report, "reports", "total", end));
    let exact = 8.0 * (1.0 - (-3.0_f64).exp());
    assert!(
        low < high && high - low < 0.3 && (0.5 * (low + high) - exact).abs() < 0.1,
        "{low} to {high}"
    );
    let width = |name: &str| {
        column(&report, "forecast", &format!("{name}_high"))[10]
            - column(&report, "forecast", &format!("{name}_low"))[10]
    };
    assert_close(width("double"), 2.0 * width("x"), 0.25);
}

#[test]
fn a_report_that_cannot_be_made_says_why() {
    for (line, words) in [
        ("report Rt", "`Rt` is not defined"),
        ("report peak(x)", "report top = peak(I)"),
        (
            "report late = x(30)",
            "`x(30)` lies outside the run, which is from t = 0 to t = 5",
        ),
        ("y' = peak(x); y(0) = 0", "known only once a run has ended"),
        ("draw z ~ normal(0, 1); report z", "cannot read a `draw`"),
    ] {
        let error = error_of(&study(
            &format!("x' = -x; x(0) = 1; {line}"),
            "[simulate]\nuntil = 5",
        ));
        assert!(error.contains(words), "{error}");
    }
    run(&study(
        "x' = -report*area*x; x(0) = 1; report = 2; area = 1",
        "",
    ));
}
