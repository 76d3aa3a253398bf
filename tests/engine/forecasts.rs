//! Forecasts of what is observed, rows that are held out, and backtests.

use crate::support::{assert_close, column, error_of, run, study};
use isocline::report::Report;

const DECAY: &str = "x' = -k*x; x(0) = 100; k ~ lognormal(-2, 1); observe y ~ normal(x, 1)";

fn table(header: &str, rows: impl Iterator<Item = String>) -> String {
    format!(
        "[data]\nstart = 0\ntext = \"{header}\\n{}\"\n",
        rows.collect::<Vec<_>>().join("\\n")
    )
}

/// With a wobble in place of noise, and with `shift` added from day `from` on.
fn decay(from: u32, shift: f64) -> String {
    let value = |t: u32| {
        100.0 * (-0.1 * f64::from(t)).exp()
            + (2.4 * f64::from(t)).sin()
            + shift * f64::from(t >= from)
    };
    table("t,y", (1..=20).map(|t| format!("{t},{}", value(t))))
}

/// The half width of the band at the last row of `predictive`, and its middle.
fn last_band(report: &Report, name: &str) -> [f64; 2] {
    let last = |suffix: &str| {
        *column(report, "predictive", &format!("{name}{suffix}"))
            .last()
            .unwrap()
    };
    [0.5 * (last("_high") - last("_low")), last("")]
}

#[test]
fn rows_that_are_held_out_change_no_draw() {
    let fit = |data: String, keys: &str| run(&study(DECAY, &format!("{data}[infer]\n{keys}")));
    let held = fit(decay(11, 0.0), "train = 0.5");
    let spoiled = fit(decay(11, 30.0), "train_until = 10");
    assert_eq!(held.tables["draws"], spoiled.tables["draws"]);
    assert_ne!(
        held.tables["draws"],
        fit(decay(10, 30.0), "train = 0.5").tables["draws"]
    );
    assert_eq!(held.tables["predictive"].rows(), 20);
    let fails = |report: &Report| {
        report
            .failed_checks()
            .any(|check| check.name() == "forecast")
    };
    assert!(fails(&spoiled) && !fails(&held));
    let with_future = decay(11, 0.0).replace("\"\n", "\\n30,\\n40,\"\n");
    assert_eq!(
        held.tables["draws"],
        fit(with_future, "train = 0.5").tables["draws"]
    );
    assert!(
        held.headline.contains("hold 10 of 10 values"),
        "{}",
        held.headline
    );
    assert!(
        spoiled.headline.contains("hold 0 of 10 values"),
        "{}",
        spoiled.headline
    );
}

#[test]
fn weekly_counts_are_forecast_to_the_end_with_their_noise() {
    let model = "C' = rate; C(0) = 0; rate ~ gamma(1, 0.001); observe cases ~ poisson(change(C))";
    let data = table("t,cases", (1..=16).map(|week| format!("{},400", 7 * week)));
    let report = run(&study(model, &format!("{data}[infer]\nuntil = 140")));
    assert_eq!(
        column(&report, "predictive", "time")[15..],
        [112.0, 119.0, 126.0, 133.0, 140.0]
    );
    let [half_width, middle] = last_band(&report, "cases");
    assert_close(middle, 400.0, 0.01);
    assert_close(
        half_width,
        1.96 * (400.0_f64 * (1.0 + 1.0 / 16.0)).sqrt(),
        0.12,
    );
}

#[test]
fn a_random_walk_is_forecast_from_where_its_data_left_it() {
    for law in ["normal(x, 0.1)", "student_t(100, x, 0.1)"] {
        let model = format!("x' = s*noise(); x(0) = 0; s ~ lognormal(0, 0.01); observe y ~ {law}");
        let data = table("t,y", (1..=6).map(|t| format!("{t},{t}")));
        let report = run(&study(&model, &format!("{data}[infer]\nuntil = 10")));
        let [half_width, middle] = last_band(&report, "y");
        assert!((middle - 6.0).abs() < 0.25, "{middle}");
        assert_close(half_width, 1.96 * 2.0, 0.12);
    }
}

#[test]
fn held_out_rows_give_their_inputs() {
    let model = "input rain; x' = k*rain; x(0) = 0; k ~ normal(1, 1); observe y ~ normal(x, 0.01)";
    let data = "[data]\ntext = \"t,rain,y\\n0,1,0\\n1,1,2\\n2,1,4\\n3,5,6\\n4,5,\"\n[infer]\ntrain_until = 2";
    assert_close(last_band(&run(&study(model, data)), "y")[1], 16.0, 0.01);
}

/// The rows of `backtest` for one method, in order of horizon.
fn scores(report: &Report, method: &str, name: &str) -> Vec<f64> {
    let rows = report.tables["backtest"]
        .text("method")
        .unwrap()
        .iter()
        .zip(column(report, "backtest", name));
    rows.filter(|(own, _)| *own == method)
        .map(|(_, &score)| score)
        .collect()
}

#[test]
fn a_backtest_scores_the_baselines_by_hand_and_the_model_beats_them() {
    let data = table("t,y", (1..=20).map(|t| format!("{t},{}", 3 * t)));
    let model = "x' = k; x(0) = 0; k ~ normal(0, 10); observe y ~ normal(x, 1)";
    let report = run(&study(
        model,
        &format!("{data}[infer.backtest]\norigins = 3\nhorizon = 2"),
    ));
    assert_eq!(
        column(&report, "backtest_forecasts", "origin"),
        [10.0, 10.0, 14.0, 14.0, 18.0, 18.0]
    );
    assert_eq!(scores(&report, "last value", "rmse"), [3.0, 6.0]);
    // From the origin n, the mean misses the next row by 3 (n + 1)/2.
    assert_close(
        scores(&report, "mean", "rmse")[0],
        1.5 * ((121.0 + 225.0 + 361.0) / 3.0_f64).sqrt(),
        1e-9,
    );
    assert!(
        scores(&report, "model", "rmse")
            .iter()
            .all(|&error| error < 0.2)
    );
    assert_eq!(scores(&report, "model", "coverage"), [1.0, 1.0]);
    assert!(
        report
            .headline
            .contains("forecasts y best up to 2 rows ahead"),
        "{}",
        report.headline
    );

    let level = "x' = 0; x(0) ~ normal(0, 100); observe y ~ normal(x, 1)";
    let report = run(&study(level, &format!("{data}[infer.backtest]")));
    assert!(
        report
            .headline
            .contains("never forecasts y best, and the last value wins"),
        "{}",
        report.headline
    );
}

/// The forecasts from the origins before `time`.
fn forecasts_before(report: &Report, time: f64) -> Vec<[f64; 2]> {
    let [origins, medians, highs] =
        ["origin", "median", "q97.5"].map(|name| column(report, "backtest_forecasts", name));
    (0..origins.len())
        .filter(|&row| origins[row] < time)
        .map(|row| [medians[row], highs[row]])
        .collect()
}

#[test]
fn no_later_value_or_input_reaches_a_forecast() {
    let data = |shift: f64| {
        let row = |t: u32| {
            let shift = shift * f64::from(t >= 15);
            format!(
                "{t},{},{}",
                1.0 + 0.1 * f64::from(t % 3) + shift,
                10.0 - 8.0 * (-0.2 * f64::from(t)).exp()
                    + 0.05 * (2.4 * f64::from(t)).sin()
                    + shift
            )
        };
        table("t,food,x", (0..=20).map(row))
    };
    for (model, verb) in [
        (
            "input food interpolated; x' = a*food - 0.2*x; x(0) = 2; a ~ normal(2, 1); observe x ~ normal(x, 0.3)",
            "[infer]\n[infer.backtest]",
        ),
        (
            "input food interpolated; x' = 0.1*food + nn(x)",
            "[learn]\nformulas = false\nensemble = 2\n[learn.backtest]",
        ),
    ] {
        let [plain, spoiled] = [0.0, 3.0].map(|shift| {
            run(&study(
                model,
                &format!("{}{verb}\norigins = 3", data(shift)),
            ))
        });
        assert_eq!(forecasts_before(&plain, 15.0).len(), 8);
        assert_eq!(
            forecasts_before(&plain, 15.0),
            forecasts_before(&spoiled, 15.0)
        );
        assert_ne!(
            forecasts_before(&plain, 17.0),
            forecasts_before(&spoiled, 17.0)
        );
        assert!(scores(&plain, "model", "rmse")[0] < 0.5);
    }
}

#[test]
fn a_horizon_past_the_data_is_refused() {
    let error = error_of(&study(
        DECAY,
        &format!("{}[infer.backtest]\nhorizon = 28", decay(0, 0.0)),
    ));
    assert!(
        error.contains(
            "is 28, which goes past the data: their later half has room to forecast 10 rows"
        ),
        "{error}"
    );
}
