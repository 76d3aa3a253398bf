//! Dated data: what the start and the model's times mean, where a date can be given, and where one is shown.

use crate::support::{assert_close, column, error_of, run, study};
use isocline::study::link::meaning;
use isocline::study::{Files, Preview, Run};
use isocline::table::{Table, Tables};
use isocline::work::{Event, Task, run_inline};
use std::cell::RefCell;
use std::rc::Rc;

/// Samples at nine and at ten in the evening. `x` is the hours since the start, and 100 more from t = 0.55.
fn text(keys: &str) -> String {
    let model = "x' = 24; x(0) = 0; at t = 0.55: x = x + 100; observe y ~ normal(x, 1)";
    let rows = "time,y\n2024-03-01 09:00,1\n2024-03-01 22:00,114";
    study(model, &format!("[data]\ntext = '''\n{rows}\n'''\n{keys}"))
}

#[test]
fn a_study_that_starts_on_an_earlier_date_asks_what_its_times_count_from() {
    let start = "start = 2024-03-01T08:00:00";
    let question = error_of(&text(start));
    assert!(question.contains("origin = \"start\""), "{question}");
    for (origin, expected) in [("start", 114.0), ("first", 14.0)] {
        let report = run(&text(&format!("{start}\norigin = '{origin}'")));
        let last = column(&report, "trajectory", "x").last();
        assert_close(*last.unwrap(), expected, 1e-3);
    }
    assert!(error_of(&text("origin = 'start'")).contains("needs a date as `start`"));
}

#[test]
fn a_known_start_that_is_taken_at_the_first_date_is_noted() {
    let notes = run(&text("")).notes.join(" ");
    assert!(
        notes.contains("`x(0)` is taken at the first row."),
        "{notes}"
    );
}

const DECAY: &str = "x' = -k*x; x(0) = 10; k ~ lognormal(-2, 1); observe y ~ normal(x, 0.3)";

/// Twelve days of decay from 25 February 2020, across the leap day: by date, or else numbered from 0.
fn days(is_dated: bool) -> String {
    let row = |day: u32| {
        let time = match day {
            _ if !is_dated => day.to_string(),
            ..5 => format!("2020-02-{}", 25 + day),
            _ => format!("2020-03-{:02}", day - 4),
        };
        let wobble = 0.2 * f64::from(day * day).sin();
        format!(
            "{time},{:.2}\n",
            10.0 * (-0.2 * f64::from(day)).exp() + wobble
        )
    };
    let rows: String = (0..12).map(row).collect();
    format!("[data]\ntext = '''\ntime,y\n{rows}'''\n")
}

fn dated(model: &str, keys: &str) -> String {
    study(model, &(days(true) + keys))
}

fn last_date(table: &Table) -> &str {
    table.text("date").unwrap().last().unwrap()
}

/// The names of the tables with times, each of which must have its dates next to them.
fn timed(tables: &Tables) -> Vec<&str> {
    let timed = tables
        .iter()
        .filter(|(_, table)| table.numbers("time").is_some());
    let names = timed.map(|(name, table)| {
        let beside = table.names().skip_while(|&name| name != "time").nth(1);
        assert_eq!(beside, Some("date"), "in {name}");
        assert!(table.is_rectangular() && last_date(table).starts_with("2020-0"));
        &name[..]
    });
    names.collect()
}

#[test]
fn every_table_with_times_has_dates_in_a_result_while_it_runs_and_in_a_preview() {
    let text = dated(DECAY, "[infer]\ndraws = 200\nuntil = 2020-03-20");
    let streamed = Rc::new(RefCell::new(Tables::new()));
    let (report, preview) = run_inline(async |context| {
        let seen = streamed.clone();
        let watched = context.watched_by(move |event: Event| event.apply(&mut seen.borrow_mut()));
        let run = Run {
            text: text.clone(),
            files: Files::new(),
            all_checks: false,
        };
        let preview = Preview {
            text: text.clone(),
            ..Preview::default()
        };
        (
            run.run(&watched).await.unwrap(),
            preview.run(context).await.unwrap(),
        )
    });
    assert_eq!(timed(&report.tables), ["data", "predictive", "forecast"]);
    assert_eq!(
        timed(&streamed.borrow()),
        ["data", "predictive", "forecast"]
    );
    assert!(timed(&preview.tables).contains(&"trajectory"));
    assert_eq!(last_date(&report.tables["forecast"]), "2020-03-20T00:00:00");
    let csv = report.tables["data"].to_csv();
    assert!(csv.starts_with("time,date,y\n0,2020-02-25,10\n") && csv.contains("\n5,2020-03-01,"));
}

#[test]
fn the_dates_change_no_digest() {
    let [with, without] = [true, false].map(|is_dated| run(&study(DECAY, &days(is_dated))));
    assert!(with.tables["trajectory"].text("date").is_some());
    assert_eq!(with.digest(), without.digest());
}

#[test]
fn a_date_in_a_key_or_in_the_model_gives_the_numbers_of_its_time() {
    let model = |rest: &str| format!("x(0) = 10; observe y ~ normal(x, 1); {rest}");
    // `{}` is the 3rd of March, or 7.
    for (rest, keys) in [
        ("x' = -x", "[simulate]\nuntil = {}"),
        ("x' = -x", "to = {}"),
        ("x' = 0; at t = {}: x = 0", "at_events = 'after'"),
        ("x' = if(t < {}, 1, -1)", ""),
        ("day = {}; x' = max(t - day, 0)", ""),
    ] {
        let digest = |time: &str| run(&dated(&model(rest), keys).replace("{}", time)).digest();
        assert_ne!(digest("7"), digest("8"), "{rest} {keys}");
        for date in ["2020-03-03", "'2020-03-03'", "2020-03-03T00:00:00"] {
            assert_eq!(digest(date), digest("7"), "{rest} {keys} {date}");
        }
    }
}

#[test]
fn an_origin_moves_the_times_and_leaves_the_dates_and_the_events() {
    let model = "x' = 0; x(0) = 1; at t = 2020-03-03T12:00: x = 2; observe y ~ normal(x, 1)";
    let report = run(&dated(model, "origin = 2020-01-01\n[simulate]\nevery = 1"));
    assert_eq!(column(&report, "trajectory", "time")[0], 55.0);
    assert_eq!(column(&report, "trajectory", "x")[7..9], [1.0, 2.0]);
    assert_eq!(last_date(&report.tables["trajectory"]), "2020-03-07");
    assert!(
        report.headline.contains("t = 66 (2020-03-07)"),
        "{}",
        report.headline
    );
    // A model that has only dates means the same from any origin, so it is not asked for one.
    run(&dated(model, "start = 2020-02-20"));
    let mixed = dated(&model.replace(": x", ", 3.5: x"), "start = 2020-02-20");
    assert!(error_of(&mixed).contains("origin"));
}

#[test]
fn learning_trains_up_to_a_date_and_its_formulas_keep_the_models_dates() {
    let model = "y' = nn(y) + if(t > 2020-03-06, 0.01, 0)";
    let keys = "[learn]\ntrain = 2020-03-04\nuntil = '2020-03-10'\nensemble = 1";
    let report = run(&dated(model, keys));
    assert_eq!(column(&report, "training", "value"), [8.0]);
    assert!(timed(&report.tables).contains(&"formula_forecast"));
    assert_eq!(last_date(&report.tables["forecast"]), "2020-03-10");
    let mut texts = report.tables.values().map(Table::to_csv);
    assert!(texts.any(|text| text.contains("t > 2020-03-06")));
}

#[test]
fn simulated_data_have_dates_if_their_start_or_their_times_are_dates() {
    for keys in [
        "start = 2020-02-28\nuntil = 2020-03-01\nevery = 1",
        "times = [2020-02-29, '2020-02-28', 2020-03-01]",
    ] {
        let report = run(&study(DECAY, &format!("[data]\n{keys}")));
        let dates = report.tables["data"].text("date").unwrap();
        assert_eq!(dates, ["2020-02-28", "2020-02-29", "2020-03-01"]);
    }
}

#[test]
fn a_sweep_can_vary_a_date() {
    let keys = "[sweep]\nvary = { 'model.day' = [2020-02-27, 2020-03-03] }";
    let model = "x' = if(t < day, 1, 0); x(0) = 0; day = 2020-03-01; observe y ~ normal(x, 1)";
    let report = run(&dated(model, keys));
    assert!(timed(&report.tables).contains(&"case_trajectory"));
    assert_close(
        *column(&report, "case_trajectory", "x").last().unwrap(),
        7.0,
        1e-6,
    );
}

#[test]
fn a_date_that_cannot_be_used_is_refused_by_name() {
    let switch =
        |date: &str| format!("x' = if(t < {date}, 1, 0); x(0) = 0; observe y ~ normal(x, 1)");
    let numbered = |model: &str, keys: &str| study(model, &(days(false) + keys));
    for (text, complaint) in [
        (
            study(&switch("2020-03-03"), ""),
            "column 13: This is a date, but",
        ),
        (numbered(&switch("2020-3-3"), ""), "no data with dates"),
        (
            numbered(DECAY, "[infer]\nuntil = 2020-03-03"),
            "`until` under `[infer]` is a date",
        ),
        (
            numbered(DECAY, "origin = 2020-03-03"),
            "`origin` under `[data]` is a date",
        ),
        (
            study(DECAY, "[data]\nuntil = 2020-03-03"),
            "if their `start` is one",
        ),
        (
            dated(&switch("2021-02-29"), ""),
            "There is no date 2021-02-29",
        ),
        (
            dated(DECAY, "[infer]\nuntil = 2019-03-03"),
            "is 2019-03-03, but must be after the start, on 2020-02-25",
        ),
        (dated(&switch("23/03/2020"), ""), "looks like a date"),
        (
            dated(DECAY, "[simulate]\nuntil = '23/03/2020'"),
            "a date such as 2024-01-31",
        ),
        (dated(DECAY, "until = 2020-03-03"), "is for simulated data"),
    ] {
        let error = error_of(&text);
        assert!(error.contains(complaint), "{error}");
    }
    let sums = run(&study(
        "x' = 2020 - 03 - 23 + 2020-3 + 1000-1-1; x(0) = 0",
        "[simulate]\nuntil = 1",
    ));
    assert_close(
        *column(&sums, "trajectory", "x").last().unwrap(),
        5009.0,
        1e-9,
    );
}

#[test]
fn a_state_named_date_keeps_its_column() {
    let report = run(&dated(
        "date' = 1; date(0) = 0; observe y ~ normal(date, 1)",
        "",
    ));
    let names: Vec<_> = report.tables["trajectory"].names().collect();
    assert_eq!(names, ["time", ".date", "date"]);
}

#[test]
fn studies_that_differ_in_a_date_do_not_mean_the_same() {
    let until = |date: &str| dated(DECAY, &format!("[simulate]\nuntil = {date}"));
    let [one, other] =
        ["2020-04-01", "2020-05-01"].map(|date| meaning(&until(date), &Files::new()));
    assert_ne!(one, other);
}
