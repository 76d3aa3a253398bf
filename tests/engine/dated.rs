//! What the start and the model's times mean when the rows have dates.

use crate::support::{assert_close, column, error_of, run, study};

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
