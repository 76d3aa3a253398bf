//! `[simulate] values`, and the likelihood of the data at them.

use crate::support::{assert_close, column, error_of, run, study};

const DECAY: &str = "x' = -k*x; x(0) ~ lognormal(0, 1); k ~ lognormal(0, 1)
s ~ lognormal(0, 1); observe y ~ normal(x, s)";

#[test]
fn the_fit_and_its_gradient_match_their_closed_forms() {
    let rows = [(0.0, 2.1), (1.0, 1.0), (3.0, 0.6)];
    let report = run(&study(
        DECAY,
        "[data]\ntext = \"t,y\\n0,2.1\\n1,1.0\\n3,0.6\"
        [simulate]\nvalues = { k = 0.5, \"x(0)\" = 2, s = 0.3 }",
    ));
    let mut expected = 0.0;
    let mut gradient = [0.0; 3];
    for (time, y) in rows {
        let x = 2.0 * f64::exp(-0.5 * time);
        let z = (y - x) / 0.3;
        expected -= 0.5 * z * z + f64::ln(0.3 * std::f64::consts::TAU.sqrt());
        gradient[0] += z / 0.3 * x / 2.0;
        gradient[1] -= z / 0.3 * x * time;
        gradient[2] += (z * z - 1.0) / 0.3;
    }
    assert_close(column(&report, "fit", "log_likelihood")[0], expected, 1e-3);
    assert_eq!(
        report.tables["gradient"].text("name").unwrap(),
        ["x(0)", "k", "s"]
    );
    for (&found, expected) in column(&report, "gradient", "value").iter().zip(gradient) {
        assert_close(found, expected, 1e-3);
    }
    let last = *column(&report, "trajectory", "x").last().unwrap();
    assert_close(last, 2.0 * f64::exp(-1.5), 1e-5);
}

#[test]
fn a_value_for_a_start_serves_each_replicate_that_has_none_of_its_own() {
    let report = run(&study(
        DECAY,
        "[data]\ngroup = \"g\"\ntext = \"g,t,y\\na,0,2\\na,1,1\\nb,0,5\\nb,1,2\"
        [simulate]\nvalues = { \"x(0)\" = 2, \"x(0)[b]\" = 5 }",
    ));
    let expected =
        "with x(0) = 2, x(0)[b] = 5, and each other unknown at its prior median: k = 1, s = 1.";
    assert!(report.headline.ends_with(expected), "{}", report.headline);
}

#[test]
fn values_that_cannot_be_used_are_refused() {
    for (keys, expected) in [
        ("values = { kk = 1 }", "Did you mean `k`?"),
        ("values = { k = nan }", "must be a finite number"),
        ("values = { k = 1 }\ngrid = 0.1", "both `values` and `grid`"),
    ] {
        let error = error_of(&study(DECAY, &format!("[simulate]\n{keys}")));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_random_walk_is_scored_by_its_increments() {
    let report = run(&study(
        "x' = s*noise(); x(0) = 0; s ~ lognormal(0, 1); observe y = x",
        "[data]\nstart = 0\ntext = \"t,y\\n1,1\\n5,-1\"\n[simulate]\nvalues = { s = 2 }",
    ));
    // Both increments are half an sd, of 2 and then of 4.
    let expected = -0.25 - f64::ln(8.0 * std::f64::consts::TAU);
    assert_close(column(&report, "fit", "log_likelihood")[0], expected, 1e-5);
    assert_close(column(&report, "gradient", "value")[0], -0.75, 1e-5);
}
