//! Scenarios, on the posterior's own draws and noise.

use crate::support::{assert_close, column, error_of, largest_error, named, run, study};
use isocline::report::Report;
use isocline::study::link::{Include, Link};
use isocline::study::{Files, WhatIf};
use isocline::work::{Task, run_inline};

const DECAY: &str = "x' = -k*pace*x; x(0) = 100; pace = 1; k ~ lognormal(-2, 1); observe y ~ normal(x, 5); report left = x(10)";
const DATA: &str = "[data]\ntruth = { k = 0.1 }\nuntil = 8\nevery = 1\n[infer]\n";

fn of_scenario(report: &Report, scenario: &str, name: &str) -> f64 {
    let table = &report.tables["scenarios"];
    let row = table
        .text("scenario")
        .unwrap()
        .iter()
        .position(|it| it == scenario)
        .unwrap();
    table.numbers(name).unwrap()[row]
}

/// A column of the only scenario's forecast, at the first row from a time on.
fn at(report: &Report, name: &str, time: f64) -> f64 {
    let row = column(report, "scenario_forecast", "time").partition_point(|&it| it < time - 1e-9);
    column(report, "scenario_forecast", name)[row]
}

#[test]
fn differences_are_paired_draw_by_draw() {
    let scenarios = "[infer.scenarios]\nslow = \"pace = if(t < 4, 1, 0.5)\"\nown = \"k = if(t < 4, k, k/2)\"\nsame = \"\"\ndosed = \"at t = 5: x = x + 50\"";
    let report = run(&study(DECAY, &format!("{DATA}{scenarios}")));
    for (end, other_end) in [("q2.5", "q97.5"), ("median", "median"), ("q97.5", "q2.5")] {
        let k = named(&report, "parameters", "k", other_end);
        assert_close(
            of_scenario(&report, "slow", end),
            100.0 * (-7.0 * k).exp(),
            0.02,
        );
        assert_close(
            of_scenario(&report, "own", end),
            of_scenario(&report, "slow", end),
            1e-5,
        );
        assert_close(
            of_scenario(&report, "dosed", &format!("difference_{end}")),
            50.0 * (-5.0 * k).exp(),
            0.02,
        );
        assert_eq!(
            of_scenario(&report, "same", &format!("difference_{end}")),
            0.0
        );
    }
    // Unpaired, the difference would be as uncertain as either side.
    let width = |prefix: &str| {
        of_scenario(&report, "slow", &format!("{prefix}q97.5"))
            - of_scenario(&report, "slow", &format!("{prefix}q2.5"))
    };
    assert!(width("difference_") < 0.2 * width(""));
    assert!(
        report
            .headline
            .contains("Under the scenario \"slow\", left changes by 1"),
        "{}",
        report.headline
    );
}

#[test]
fn a_random_scenario_sets_out_from_the_inferred_states_with_the_same_noise() {
    let data = "[data]\nstart = 0\ntext = \"t,y\\n1,1\\n2,2\\n3,4\\n4,3\\n5,1\\n6,-1\"\n[infer]\nuntil = 7\n[infer.scenarios]\n";
    for (dynamics, law) in [
        ("x' = push + s*noise()", "normal"),
        ("x' = push + s*noise()", "double_exponential"),
        ("x(t + 1) = x + push + s*noise()", "normal"),
    ] {
        let model = format!(
            "{dynamics}; x(0) = 0; push = 0; s ~ lognormal(0.5, 0.01); observe y ~ {law}(x, 0.05)"
        );
        for (lines, gain) in [
            ("push = if(t < 3, 0, 2)", 8.0),
            ("at t = 3: x = x + 5", 5.0),
        ] {
            let report = run(&study(&model, &format!("{data}more = \"{lines}\"")));
            assert!(
                (at(&report, "x", 2.0) - 2.0).abs() < 0.05,
                "{model}: {lines}"
            );
            assert!(
                largest_error(["low", "high"].map(|end| at(
                    &report,
                    &format!("difference_x_{end}"),
                    2.0
                ))) < 1e-9
            );
            // Set out from the start, its middle would be `gain`; kept to the later rows, 5 less than this.
            assert!(
                (at(&report, "x", 7.0) - 4.0 - gain).abs() < 0.6,
                "{model}: {lines}: {}",
                at(&report, "x", 7.0)
            );
            assert_close(
                at(&report, "x_high", 7.0) - at(&report, "x_low", 7.0),
                2.0 * 1.96 * 2.0 * 0.5_f64.exp(),
                0.15,
            );
            assert!(
                largest_error(["low", "high"].map(|end| at(
                    &report,
                    &format!("difference_x_{end}"),
                    7.0
                ) - gain))
                    < 1e-3,
                "{model}: {lines}"
            );
        }
    }
}

#[test]
fn jumps_that_stop_keep_the_count_that_was_inferred() {
    let model = "X -> @ k*active*X; X(0) = 100; active = 1; k ~ lognormal(-1.5, 0.1); observe y ~ normal(X, 0.5)";
    let sections = "[solver]\nreactions = \"jumps\"\n[data]\nstart = 0\ntext = \"t,y\\n1,85\\n2,74\\n3,55\\n4,44\"\n[infer.scenarios]\nsafe = \"active = t < 2\"";
    let report = run(&study(model, sections));
    assert_eq!(at(&report, "X", 4.0), 74.0);
    assert_eq!(at(&report, "difference_X_high", 1.5), 0.0);
    assert!(at(&report, "difference_X_low", 4.0) > 10.0);
}

#[test]
fn a_scenario_may_scale_the_doses_and_says_when_it_changes_no_run() {
    let model = "x' = -k*x; x(0) = 0; at each AMT: x = x + AMT; k ~ lognormal(-2, 1); observe y ~ normal(x, 1); report left = x(4)";
    let data = "[data]\nstart = 0\ntext = \"t,AMT,y\\n0,100,\\n1,,90\\n2,,82\\n4,,67\"";
    let scenarios = "[infer.scenarios]\ndouble = \"AMT = 2*AMT\"\nlate = \"at t = 99: x = 0\"";
    let report = run(&study(model, &format!("{data}\n{scenarios}")));
    assert_close(of_scenario(&report, "double", "median"), 2.0 * 67.0, 0.01);
    assert!(
        report.headline.contains("\"late\", no run changes at all"),
        "{}",
        report.headline
    );
}

#[test]
fn a_what_if_gives_what_keeping_it_does() {
    let lines = "pace = 0.5";
    let kept = run(&study(
        DECAY,
        &format!("{DATA}[infer.scenarios]\nslow = \"{lines}\""),
    ));
    let task = WhatIf {
        text: study(DECAY, DATA),
        files: Files::new(),
        draws: kept.tables["draws"].thinned(isocline::infer::RUNS),
        name: "slow".into(),
        lines: lines.into(),
    };
    let tried = run_inline(async |context| task.run(context).await).unwrap();
    assert_eq!(tried.tables["scenarios"], kept.tables["scenarios"]);
    assert_eq!(
        tried.tables["scenario_forecast"],
        kept.tables["scenario_forecast"]
    );
}

#[test]
fn a_scenario_that_would_change_nothing_is_refused_by_name() {
    for (lines, words) in [
        (
            "paec = 0.5",
            "In the scenario `a`: `paec` names nothing in the model",
        ),
        ("paec = 0.5", "`pace`"),
        ("half_life = 3", "No equation reads `half_life`"),
        ("z' = 1", "In the scenario `a`: The state `z` has no start"),
        ("pace = ", "In the scenario `a`"),
    ] {
        let error = error_of(&study(
            &format!("{DECAY}; half_life = log(2)/k"),
            &format!("{DATA}[infer.scenarios]\na = \"{lines}\""),
        ));
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_link_holds_lines_of_a_model_but_no_table_in_their_place() {
    let kept = "\"50% slower\" = \"\"\"\npace = 0.5\nat t = 1, 2, 3, 4: x = 0\n\"\"\"";
    let text = study(
        DECAY,
        &format!("{DATA}[infer.scenarios]\n{kept}\nrows = \"t,y\\n1,7.25\""),
    );
    let link = Link::new(text, Files::new())
        .disclosed(Include::Nothing)
        .unwrap();
    assert!(
        link.text.contains(kept) && !link.text.contains("7.25"),
        "{}",
        link.text
    );
}
