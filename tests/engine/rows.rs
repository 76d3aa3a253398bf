//! What a row means: the interval of a change, the start, the side of an event, and inputs.

use crate::cases::{attempt_case, run_case};
use crate::support::{assert_close, attempt, column, error_of, run, study};
use isocline::data::{self, Wanted};
use isocline::error::{Error, Result};
use isocline::model::Model;
use isocline::problem::{Condition, Problem};
use isocline::report::Report;
use isocline::simulate::Simulator;
use isocline::study::edit::Draft;
use isocline::study::starter::Starter;
use isocline::study::{Files, Preview, Study};
use isocline::work::{Task, run_inline};

/// `change(C)` is then the length of its interval.
const CLOCK: &str = "C' = 1; C(0) = 0; observe y ~ normal(change(C), 1)";
const NONE: f64 = f64::NAN;

fn with_data(model: &str, rows: &str, keys: &str) -> String {
    let rows = rows.replace(' ', "\n");
    study(
        model,
        &format!("[data]\ntext = \"\"\"\n{rows}\n\"\"\"\n{keys}"),
    )
}

/// Rows of `t,y` at these times, with `y` blank at some.
fn table(times: impl IntoIterator<Item = f64>, is_blank: impl Fn(f64) -> bool) -> String {
    let row = |time| format!(" {time},{}", if is_blank(time) { "NA" } else { "1" });
    times
        .into_iter()
        .map(row)
        .fold("t,y".into(), |rows, row| rows + &row)
}

fn days(last: u32, is_blank: impl Fn(f64) -> bool) -> String {
    table((1..=last).map(f64::from), is_blank)
}

#[track_caller]
fn question<T>(outcome: Result<T>) -> Error {
    let error = outcome.map(drop).expect_err("a question");
    assert!(error.is_question(), "{error}");
    error
}

/// The study once the answer with these words in its label has been chosen.
#[track_caller]
fn answered(text: &str, label: &str) -> String {
    let question = question(attempt(text, &[]));
    let choice = question
        .choices
        .iter()
        .find(|choice| choice.label.contains(label));
    let mut draft = Draft::parse(text).unwrap();
    draft.choose(choice.unwrap_or_else(|| panic!("no `{label}` in {:?}", question.choices)));
    draft.to_string()
}

/// Checks the length of each row's interval, in a study of [`CLOCK`].
#[track_caller]
fn assert_intervals(text: &str, expected: &[f64]) {
    let report = run(text);
    let found = column(&report, "changes", "y");
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-9 || (a.is_nan() && b.is_nan());
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(agree),
        "{found:?} are not {expected:?}"
    );
}

#[track_caller]
fn assert_note(report: &Report, words: &str) {
    let notes = &report.notes;
    assert!(notes.iter().any(|note| note.contains(words)), "{notes:?}");
}

/// The mean must be within 0.15 sd, and half the last figure that the right value is given to.
#[track_caller]
fn assert_posterior(report: &Report, name: &str, mean: f64, sd: f64, rounding: f64) {
    let names = report.tables["parameters"].text("name").unwrap();
    let row = names.iter().position(|known| known == name).unwrap();
    let found = column(report, "parameters", "mean")[row];
    assert!(
        (found - mean).abs() <= 0.15 * sd + rounding,
        "{name} is {found}"
    );
    assert_close(column(report, "parameters", "sd")[row], sd, 0.15);
}

#[test]
fn the_cases_of_change_give_their_right_posteriors() {
    let asked = question(attempt_case("weekly-beside-daily", &[]));
    assert!(
        asked.to_string().contains("`change(D, over = 7)`"),
        "{asked}"
    );
    let weekly = run_case(
        "weekly-beside-daily",
        &[("change(D)", "change(D, over = 7)")],
    );
    assert_posterior(&weekly, "ifr", 0.0186, 0.0015, 5e-5);

    question(attempt_case("absent-rows", &[]));
    let absent = run_case("absent-rows", &[("change(C)", "change(C, over = 1)")]);
    assert_posterior(&absent, "rho", 0.296, 0.007, 5e-4);
    assert_posterior(&run_case("omitted-row", &[]), "rho", 0.298, 0.006, 5e-4);
    assert_posterior(&run_case("burn-in", &[]), "rho", 0.297, 0.006, 5e-4);
}

#[test]
fn the_cases_of_starts_and_events_give_their_right_posteriors() {
    question(attempt_case("troughs", &[]));
    let troughs = run_case("troughs", &[("[data]", "[data]\nat_events = \"before\"")]);
    assert_posterior(&troughs, "V", 19.4, 2.2, 0.05);

    let from_zero = [("[data]", "[data]\nstart = 0")];
    question(attempt_case("late-first-sample", &[]));
    assert_posterior(
        &run_case("late-first-sample", &from_zero),
        "CL",
        5.29,
        0.17,
        0.005,
    );

    question(attempt_case("dose-before-first-row", &[]));
    let dosed = run_case("dose-before-first-row", &from_zero);
    assert_close(column(&dosed, "parameters", "median")[0], 1.09, 0.03);
}

#[test]
fn the_cases_of_inputs_give_their_right_answers() {
    assert_posterior(&run_case("sd-for-each-row", &[]), "r", 0.4044, 0.0022, 5e-5);

    let windowed = run_case("input-before-window", &[]);
    assert_eq!(column(&windowed, "trajectory", "time")[3], 5.0);
    assert_close(column(&windowed, "trajectory", "x")[3], 3.0, 1e-9);

    let ended = run_case("input-ends", &[]);
    assert_note(
        &ended,
        "`u` has no value after t = 40, so it is held at 15.55",
    );
    assert_eq!(column(&ended, "held_inputs", "time"), [40.0]);
    let within = run_case("input-ends", &[("until=80", "until=40")]);
    assert!(!within.tables.contains_key("held_inputs"));
}

#[test]
fn nothing_that_is_left_out_stretches_an_interval() {
    let full = days(5, |_| false);
    for (keys, expected) in [
        ("start = 0", &[1.0; 5][..]),
        ("start = -10", &[1.0; 5]),
        ("", &[NONE, 1.0, 1.0, 1.0, 1.0]),
        ("start = 0.5", &[NONE, 1.0, 1.0, 1.0, 1.0]),
        ("start = 0\nomit = [3, 5]", &[1.0; 3]),
        ("start = 0\nfrom = 4", &[1.0; 2]),
        ("start = 0\nfrom = 5", &[1.0]),
        ("start = 0\nignore = { y = [3, 5] }", &[1.0; 5]),
    ] {
        assert_intervals(&with_data(CLOCK, &full, keys), expected);
    }
    let late = run(&with_data(CLOCK, &full, "start = 0.5"));
    assert_note(&late, "`y` at t = 1 is left out");
    let rare_at_first = table([7.0, 14.0, 21.0, 22.0, 23.0], |_| false);
    assert_intervals(
        &with_data(CLOCK, &rare_at_first, "start = 0\nfrom = 21"),
        &[1.0; 3],
    );
}

#[test]
fn months_jitter_and_a_few_blanks_are_regular() {
    let months = table([31.0, 59.0, 90.0, 120.0], |_| false);
    assert_intervals(
        &with_data(CLOCK, &months, "start = 0"),
        &[31.0, 28.0, 31.0, 30.0],
    );
    let jitter = table([1.0, 2.01, 3.0, 4.0], |_| false);
    assert_intervals(
        &with_data(CLOCK, &jitter, "start = 0"),
        &[1.0, 1.01, 0.99, 1.0],
    );
    let scattered = days(30, |day| [4.0, 5.0, 17.0].contains(&day));
    let begins_late = days(30, |day| day < 15.0);
    for rows in [scattered, begins_late] {
        assert_intervals(&with_data(CLOCK, &rows, "start = 0"), &[1.0; 30]);
    }
}

#[test]
fn uneven_or_sparse_columns_are_asked_about_and_each_answer_holds() {
    let uneven = with_data(CLOCK, &table([2.0, 3.0, 4.0, 7.0], |_| false), "start = 0");
    assert_intervals(&answered(&uneven, "time of 1"), &[1.0; 4]);
    assert_intervals(&answered(&uneven, "since the last"), &[2.0, 1.0, 1.0, 3.0]);

    let sparse = with_data(CLOCK, &days(6, |day| day % 2.0 == 1.0), "start = 0");
    assert_intervals(
        &answered(&sparse, "time of 2"),
        &[NONE, 2.0, 2.0, 2.0, 2.0, 2.0],
    );
    assert_intervals(
        &answered(&sparse, "since the last"),
        &[1.0, 2.0, 1.0, 2.0, 1.0, 2.0],
    );

    let no_weekends = days(28, |day| day % 7.0 >= 5.0);
    let no_sundays = days(28, |day| day % 7.0 == 6.0);
    let only_a_total = days(28, |day| day < 28.0);
    for rows in [no_weekends, no_sundays, only_a_total] {
        question(attempt(&with_data(CLOCK, &rows, "start = 0"), &[]));
    }
}

#[test]
fn each_replicate_has_its_own_interval() {
    let rows = "g,t,y a,1,1 a,2,1 a,3,1 b,7,7 b,14,7 b,21,7";
    let report = run(&with_data(CLOCK, rows, "start = 0\ngroup = \"g\""));
    let perfect = -3.0 * std::f64::consts::TAU.ln();
    assert_close(column(&report, "fit", "log_likelihood")[0], perfect, 1e-9);
}

#[test]
fn a_length_is_not_offered_for_a_change_that_another_column_shares() {
    let model =
        "C' = 1; C(0) = 0; new = change(C); observe y ~ poisson(new); observe z ~ poisson(new)";
    let rows = "t,y,z 1,1,NA 2,1,2 3,1,NA 4,1,2 5,1,NA 6,1,2";
    let asked = question(attempt(&with_data(model, rows, "start = 0"), &[]));
    assert_eq!(asked.choices.len(), 1);
    assert!(
        asked.choices[0]
            .value
            .contains("new = change(C, over = gap);")
    );
}

#[test]
fn an_interval_in_decimals_reaches_back_to_the_start() {
    let model = CLOCK.replace("change(C)", "change(C, over = 0.1*3)");
    let rows = table([0.3, 0.6, 0.7], |_| false);
    assert_intervals(&with_data(&model, &rows, "start = 0"), &[0.3; 3]);
}

#[test]
fn an_interval_that_makes_no_sense_is_refused() {
    for (call, expected) in [
        ("change(C, over = 0)", "must be above 0"),
        ("change(C, over = k)", "cannot depend on the unknown `k`"),
        ("change(C, 7)", "Write `over = 7`"),
        (
            "change(C, over = 99)",
            "Every value of `y` covers time before",
        ),
        (
            "change(C, over = gap), 1); gap = max(2",
            "defines a `gap` too",
        ),
    ] {
        let model = format!("k ~ normal(0, 1); {}", CLOCK.replace("change(C)", call));
        let error = error_of(&with_data(&model, &days(5, |_| false), "[infer]"));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_start_is_asked_about_only_where_it_matters() {
    let priors = "k ~ lognormal(0, 1); observe y ~ normal(x, 1)";
    let known = "x' = -k*x; x(0) = 5";
    let late = "t,y 1,3 2,2 3,1";
    for (model, rows, keys, asks) in [
        (known, late, "", true),
        (known, "t,y 1800,3 3600,2 5400,1", "", true),
        ("x' = k; x(0) = 0", late, "", true),
        (
            "x' = -k*x; x(0) = 100/V; V ~ lognormal(0, 1)",
            late,
            "",
            true,
        ),
        (known, "t,y 0,3 1,2 2,1", "", false),
        (known, "year,y 1900,3 1901,2 1902,1", "", false),
        (
            known,
            "date,y 2024-01-01,3 2024-01-02,2 2024-01-03,1",
            "omit = [2]",
            false,
        ),
        (known, "t,y 1700000000,3 1700000060,2", "", false),
        (known, late, "from = 2", false),
        (known, late, "start = \"first\"", false),
        ("x' = -k*x; x(0) ~ lognormal(0, 1)", late, "", false),
        (
            "x' = -k*x; R' = k*x; x(0) = a; R(0) = 0; a ~ lognormal(0, 1)",
            late,
            "",
            false,
        ),
        ("x' = -k*x; x(0) = 0; at t = 1.5: x = 4", late, "", false),
    ] {
        let outcome = attempt(&with_data(&format!("{model}; {priors}"), rows, keys), &[]);
        let was_asked =
            outcome.map_or_else(|error| error.is_question().then_some(true), |_| Some(false));
        assert_eq!(was_asked, Some(asks), "{model} on {rows} with {keys}");
    }
    let text = with_data(&format!("{known}; {priors}"), late, "");
    for (label, start) in [("t = 0", 0.0), ("first row", 1.0)] {
        let report = run(&answered(&text, label));
        assert_eq!(column(&report, "trajectory", "time")[0], start);
    }
}

#[test]
fn no_event_is_dropped_unsaid() {
    let model = "x' = 0; x(0) = 0; at t = -1, 1.5, 9: x = x + 1; observe y ~ normal(x, 1)";
    let text = with_data(model, "t,y 1,1 2,2 3,2", "");
    let early = run(&answered(&text, "t = -1"));
    assert_eq!(column(&early, "trajectory", "x").last(), Some(&2.0));
    assert_note(
        &early,
        "At t = 9, the event on line 1 comes after the last row",
    );
    let late = run(&answered(&text, "first row"));
    assert_note(
        &late,
        "At t = -1, the event on line 1 comes before the run starts",
    );
    assert_note(&run(&study(model, "")), "At t = -1");
    question(attempt(
        &with_data(&model.replace("-1, ", ""), "t,y 0,1 2,2 3,2", "from = 2"),
        &[],
    ));
}

#[test]
fn a_row_on_an_event_is_asked_about_if_the_event_changes_what_it_measures() {
    let model =
        "x' = 0; g' = 0; x(0) = 0; g(0) = 0; at t = 0, 2: x = x + 1; observe y ~ normal(x, 1)";
    let text = with_data(model, "t,y 0,0 1,1 2,1", "");
    let perfect = -1.5 * std::f64::consts::TAU.ln();
    for (label, misfit) in [("before", 0.0), ("after", 1.0)] {
        let report = run(&answered(&text, label));
        assert_close(
            column(&report, "fit", "log_likelihood")[0],
            perfect - misfit,
            1e-9,
        );
        assert_eq!(column(&report, "trajectory", "x").last(), Some(&2.0));
    }
    run(&text.replace("x = x + 1", "g = g + 1"));
    run(&with_data(model, "t,y 0,NA 1,1 2,NA 3,2", ""));

    let exact = model.replace("~ normal(x, 1)", "= x");
    for (keys, expected) in [
        ("", [1.0, 1.0, 2.0]),
        ("at_events = \"before\"", [0.0, 1.0, 1.0]),
    ] {
        let simulated = run(&study(
            &exact,
            &format!("[data]\ntimes = [0, 1, 2]\n{keys}"),
        ));
        assert_eq!(column(&simulated, "data", "y"), expected);
    }
}

#[test]
fn rows_that_share_a_time_keep_their_own_inputs_in_either_order() {
    let model = "input sd; x' = 0; x(0) = 0; observe y ~ normal(x, sd)";
    let expected = -std::f64::consts::TAU.ln() - 0.5 * (4.0 + 9.0 / 4.0);
    for rows in ["t,y,sd 0,1,0.5 0,3,2", "t,y,sd 0,3,2 0,1,0.5"] {
        let report = run(&with_data(model, rows, "group = []"));
        assert_close(column(&report, "fit", "log_likelihood")[0], expected, 1e-12);
    }
}

#[test]
fn an_input_acts_from_rows_that_are_left_out_unless_it_is_ignored() {
    let model = "input u; x' = u; x(0) = 0; observe y ~ normal(x, 1)";
    let rows = "t,u,y 0,1,0 1,10,1 2,1,2 3,5,3 4,1,4";
    for (keys, expected) in [
        ("omit = [3]", 17.0),
        ("to = 2", 17.0),
        ("ignore = { u = [3] }", 8.0),
    ] {
        let report = run(&with_data(
            model,
            rows,
            &format!("{keys}\n[simulate]\nuntil = 4"),
        ));
        assert_close(
            *column(&report, "trajectory", "x").last().unwrap(),
            expected,
            1e-9,
        );
        assert!(!report.tables.contains_key("held_inputs"));
    }
    let beyond = run(&with_data(model, rows, "start = -1\n[simulate]\nuntil = 6"));
    assert_note(&beyond, "no value before t = 0");
    assert_note(&beyond, "no value after t = 4");
}

fn problem(model: &str, rows: &str, keys: &str) -> Problem {
    let section = Study::parse(&with_data(model, rows, keys))
        .unwrap()
        .data
        .unwrap();
    let model = Model::parse(model).unwrap();
    let mut required = model.observed_columns();
    required.extend(model.inputs.iter().map(|input| input.name.clone()));
    let wanted = Wanted {
        history: required.clone(),
        required,
        timed: true,
        ..Wanted::default()
    };
    let text = section.text.unwrap();
    let series = data::read("rows", text.as_bytes(), &section.mapping, &wanted).unwrap();
    Problem::new(model, Default::default(), Some(&series)).unwrap()
}

#[test]
fn simulations_are_reused_only_for_rows_that_mean_the_same() {
    let is_plain =
        |model: &str, rows: &str, keys: &str| problem(model, rows, keys).with_row_identity(7) == 7;
    let rows = "t,y,u 1,1,1 2,1,2 3,1,3 4,1,4";
    assert!(is_plain(CLOCK, rows, "") && is_plain(CLOCK, rows, "start = 0\nat_events = \"after\""));
    for keys in ["start = -3", "omit = [3]", "at_events = \"before\""] {
        assert!(!is_plain(CLOCK, rows, keys), "{keys}");
    }
    let noisy = "input u; x' = 0; x(0) = 0; observe y ~ normal(x, u)";
    assert!(is_plain(noisy, rows, "") && !is_plain(noisy, "t,y,u 1,1,1 1,1,2", "group = []"));

    let identity = |keys| {
        Simulator::new(problem(CLOCK, rows, keys))
            .unwrap()
            .identity()
    };
    assert_ne!(identity(""), identity("at_events = \"before\""));
}

#[test]
fn forecast_rows_keep_the_interval_of_the_data() {
    let problem = problem(CLOCK, &days(4, |_| false), "start = 0\nomit = [3]");
    let extended: Condition = problem.conditions[0].extended(&[4.0, 5.0, 9.0]);
    assert_eq!(extended.schedule.times, [1.0, 3.0, 4.0, 5.0, 9.0]);
    assert_eq!(extended.origins, [[0.0, 2.0, 3.0, 4.0, 8.0]]);
}

#[test]
fn a_preview_and_a_sweep_ask_as_a_run_does() {
    let text = with_data(
        "x' = -x; x(0) = 1; observe y ~ normal(x, 1)",
        "t,y 1,3 2,2",
        "",
    );
    let asked = question(attempt(&text, &[]));
    let preview = Preview {
        text: text.clone(),
        ..Preview::default()
    };
    assert_eq!(
        question(run_inline(async |context| preview.run(context).await)),
        asked
    );
    assert_eq!(
        question(attempt(&format!("{text}[sweep]\nrepeats = 2"), &[])),
        asked
    );
}

#[test]
fn no_starter_asks_about_rows_that_begin_late() {
    let rows = (3..30).map(|day| format!(" {day},{},{}", 20 + day % 5, 9 + day % 4));
    let text = with_data(
        "",
        &rows.fold("day,a,b".to_owned(), |all, row| all + &row),
        "",
    );
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/starters");
    let mut count = 0;
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        let starter = Starter {
            text: text.clone(),
            files: Files::new(),
            template: std::fs::read_to_string(&path).unwrap(),
            columns: ["a", "b"].map(isocline::data::Quantity::column).into(),
            answers: Vec::new(),
        };
        let previewed = run_inline(async |context| {
            let text = starter.run(context).await?;
            Preview {
                text,
                ..Preview::default()
            }
            .run(context)
            .await
        });
        assert_eq!(previewed.err(), None, "{path:?}");
        count += 1;
    }
    assert!(count > 3);
}

#[test]
fn no_gallery_study_asks_about_its_rows() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    let mut count = 0;
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let data = Study::parse(&text).unwrap().data.unwrap_or_default();
        // Simulated rows are never asked about.
        if data.text.is_some() || data.file.is_some() {
            let preview = Preview {
                text,
                ..Preview::default()
            };
            let previewed = run_inline(async |context| preview.run(context).await);
            assert_eq!(previewed.err(), None, "{path:?}");
            count += 1;
        }
    }
    assert!(count >= 3);
}

#[test]
fn random_dynamics_see_the_same_rows() {
    let model = "C' = 1; x' = 1e-9*noise(); C(0) = 0; x(0) = 0; at t = 2: x = x + 1
        observe y = change(C, over = 0.75); observe z = x";
    for (side, on_event) in [("before", 0.0), ("after", 1.0)] {
        let keys = format!("[data]\ntimes = [1, 2, 5]\nat_events = \"{side}\"");
        let report = run(&study(model, &keys));
        for (row, level) in [0.0, on_event, 1.0].into_iter().enumerate() {
            assert_close(column(&report, "data", "y")[row], 0.75, 1e-9);
            assert!((column(&report, "data", "z")[row] - level).abs() < 1e-6);
        }
    }
}

#[test]
fn an_event_meets_the_row_that_it_misses_by_rounding() {
    let report = run_case("event-on-a-row", &[]);
    assert_eq!(column(&report, "trajectory", "x")[5..8], [1.0, 2.0, 3.0]);
    let model = "x' = 0; x(0) = 0; at t = 0.1*6: x = 1; observe y ~ normal(x, 1)";
    let text = with_data(model, "t,y 0,0 0.6,0", "");
    assert_eq!(run(&answered(&text, "before")).notes, [""; 0]);
}

#[test]
fn learning_reads_rows_as_the_other_verbs_do() {
    // Troughs of x' = -x/4 under a dose of 1 at each row, and what was lost in the half unit before each row.
    let decay = f64::exp(-0.25);
    let mut rows = "t,y,lost,u".to_owned();
    let mut level = 1.0;
    for time in 1..=8 {
        let lost = level * (decay.sqrt() - decay);
        rows += &format!(" {time},{},{lost},0", level * decay);
        level = level * decay + 1.0;
    }
    let model = "input u; f = nn(x); x' = u - f; L' = f; x(0) = 1; L(0) = 0
        at t = 1, 2, 3, 4, 5, 6, 7, 8: x = x + 1
        observe y ~ normal(x, 0.01); observe lost ~ normal(change(L, over = 0.5), 0.01)";
    let keys = "start = 0\n[learn]\nformulas = false\ntrain = 1\nuntil = 10";
    let report = run(&answered(&with_data(model, &rows, keys), "before"));
    let times = column(&report, "forecast", "time");
    let first = times.iter().position(|&time| time == 1.0).unwrap();
    assert_close(column(&report, "forecast", "L")[first], 1.0 - decay, 0.05);
    let last = times.iter().position(|&time| time == 8.0).unwrap();
    assert_close(column(&report, "forecast", "L")[last], 9.0 - level, 0.02);
    assert_eq!(column(&report, "held_inputs", "time"), [8.0]);
}
