//! `floor` and `mod` of the time, and tests joined by `and` and `or`, as switches that a solver stops at.

use crate::support::{assert_close, column, error_of, run, study};

fn end_of(model: &str, until: f64, sections: &str) -> f64 {
    let sections = format!("{sections}\n[simulate]\nuntil = {until}\nevery = {until}");
    let report = run(&study(&format!("{model}\nx(0) = 0"), &sections));
    *column(&report, "trajectory", "x").last().unwrap()
}

#[test]
fn no_pulse_is_stepped_over() {
    // Each integral from 0 to 1680, which is 70 days or 10 weeks.
    for (rate, right) in [
        ("if(mod(t, 24) < 12, 1, 0)", 840.0),
        ("if(8 < mod(t, 24) < 8.01, 100, 0)", 70.0),
        ("100*(mod(t - 5, 24) > 8 and mod(t - 5, 24) < 8.01)", 70.0),
        ("mod(t, 24) < 0.01 or mod(t, 168) > 167.9", 1.7),
        (
            "mod(floor(t/24), 7) < 5 and mod(mod(t, 168), 24) < 0.01",
            0.5,
        ),
        ("floor(mod(t, 24)/6) == 2", 420.0),
        ("floor(t/24)", 24.0 * 69.0 * 35.0),
        ("mod(t, 0.7)", 588.0),
        ("floor(t/24)^2 < 5", 72.0),
        ("t > 900 and t < 900.01 or t > 1000 and t < 1000.02", 0.03),
        ("x < 3 and mod(t, 24) < 0.1", 3.0),
        ("mod(t, 24) < 0.01 + x - x", 0.7),
    ] {
        let found = end_of(&format!("x' = {rate}"), 1680.0, "");
        assert!((found / right - 1.0).abs() < 1e-6, "{rate}: {found}");
    }
    let pulse = "if(8 < mod(t, 24) < 8.01, 100, 0)";
    for (more, sections) in [
        (" + 1e-9*noise()", ""),
        (" + 1e-12*x(t - 5)", ""),
        ("", "[solver]\nmethod = 'stiff'"),
    ] {
        let found = end_of(&format!("x' = {pulse}{more}"), 240.0, sections);
        assert!((found - 10.0).abs() < 1e-5, "{more}{sections}: {found}");
    }
    let jumps = "[solver]\nreactions = 'jumps'";
    let births = end_of(&format!("-> x @ 1000*{pulse}"), 240.0, jumps);
    assert_close(births, 1e4, 0.04);
}

#[test]
fn the_gradient_follows_switches_that_recur() {
    let model = "x' = if(mod(t - lag, period) < width, t, 0); x(0) = 0
        lag ~ uniform(0, 5); period ~ uniform(5, 15); width ~ uniform(0, 5)
        observe y ~ normal(x, 1)";
    let report = run(&study(
        model,
        "[data]\nstart = 0\ntext = \"t,y\\n28,70\"
        [simulate]\nvalues = { lag = 1, period = 10, width = 2 }",
    ));
    // Three pulses give x = 3 width (lag + period + width/2) = 72.
    for (&found, slope) in column(&report, "gradient", "value")
        .iter()
        .zip([6.0, 6.0, 39.0])
    {
        assert_close(found, -2.0 * slope, 1e-6);
    }
}

#[test]
fn jumps_that_no_solver_would_know_of_are_refused() {
    for rate in ["floor(x)", "mod(x, 2)", "floor(t^2)", "mod(mod(t, pi), 1)"] {
        let error = error_of(&study(&format!("x' = {rate}; x(0) = 1"), "[simulate]"));
        assert!(
            error.contains("must jump at evenly spaced times"),
            "{error}"
        );
    }
}

#[test]
fn a_model_may_have_the_new_words_as_its_own_names() {
    let model = "and = 2; or = 3; mod = 4; weibull = 5
        x' = and*or + mod(weibull, mod) + (and and or) + (0 or or > and)";
    assert_close(end_of(model, 1.0, ""), 9.0, 1e-9);
    let delayed = "atan' = 0; atan(0) = 7; x' = atan(t - 1)";
    assert_close(end_of(delayed, 2.0, ""), 14.0, 1e-9);
    assert_close(
        end_of("x' = mod(-1, 3) + (1 or 0 and 0)", 1.0, ""),
        3.0,
        1e-9,
    );
}
