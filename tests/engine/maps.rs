//! Maps, against recurrences worked out here and closed forms.

use crate::support::{attempt, column, run};
use isocline::math::{mean, sd};

fn study(model: &str, rest: &str) -> String {
    format!("model = \"\"\"\n{model}\n\"\"\"\n{rest}\n")
}

fn path(model: &str, until: f64, every: f64, state: &str) -> Vec<f64> {
    let task = format!("[simulate]\nuntil = {until:?}\nevery = {every:?}");
    column(&run(&study(model, &task)), "trajectory", state).to_vec()
}

fn refusal(model: &str, rest: &str) -> String {
    attempt(&study(model, rest), &[]).unwrap_err().to_string()
}

#[test]
fn states_step_together() {
    let model = "a(t + 1) = b; b(t+1) = a(t) + b; a(0) = 0; b(0) = 1";
    assert_eq!(
        path(model, 7.0, 1.0, "a"),
        [0., 1., 1., 2., 3., 5., 8., 13.]
    );
}

#[test]
fn a_step_may_have_any_length_and_reads_the_time_that_it_starts_from() {
    let model = "x(t + 0.5) = x + t; x(0) = 0";
    assert_eq!(path(model, 2.0, 1.0, "x"), [0.0, 0.5, 3.0]);
    let tenths = path("x(t + 0.1) = x + 1; x(0) = 0", 300.0, 0.1, "x");
    assert!(tenths.iter().zip(0..).all(|(&x, row)| x == f64::from(row)));
}

#[test]
fn lags_read_the_start_or_the_history_before_the_run() {
    let fibonacci = "x(t + 1) = x + x(t - 1); x(0) = 1";
    assert_eq!(path(fibonacci, 4.0, 1.0, "x"), [1., 2., 3., 5., 8.]);
    let echo = "x(t + 1) = f(t - 3) + 100*x(t - 1); f = 2*x; x(0) = 0; history x = t";
    assert_eq!(path(echo, 4.0, 1.0, "x"), [0., -106., -4., -10602., -400.]);
}

#[test]
fn an_event_follows_the_step_that_reaches_it() {
    let model = "x(t + 1) = 2*x; x(0) = 1; at t = 0, 2: x = x + 1";
    assert_eq!(path(model, 3.0, 1.0, "x"), [2., 4., 9., 18.]);
}

/// The last value in each of 4,000 runs of ten steps.
fn ends(model: &str) -> Vec<f64> {
    let model = format!("{model}\nidle ~ uniform(0, 1); observe y = x");
    let task = "[simulate]\ngrid = 0.00025\nuntil = 10\nevery = 10";
    let report = run(&study(&model, task));
    let values = column(&report, "bank", "y");
    values.iter().skip(1).step_by(2).copied().collect()
}

fn has_moments(values: &[f64], centre: f64, variance: f64) -> bool {
    let error = (variance / values.len() as f64).sqrt();
    (mean(values) - centre).abs() < 4.0 * error
        && (sd(values) - variance.sqrt()).abs() < 5.0 * error
}

#[test]
fn noise_is_a_fresh_standard_normal_at_each_step() {
    let values = ends("x(t + 1) = 0.8*x + noise(); x(0) = 5");
    let centre = 5.0 * 0.8_f64.powi(10);
    let variance = (1.0 - 0.64_f64.powi(10)) / 0.36;
    assert!(has_moments(&values, centre, variance));
    assert!(!has_moments(&values, centre, 1.0));
}

#[test]
fn a_draw_at_each_step_reads_the_states_and_earlier_draws() {
    // Each of 100 survives each step with probability 0.9, so the survivors are binomial.
    let thinning = "x(t + 1) = kept; x(0) = 100
        draw kept ~ binomial(fed, 0.9/0.95) each step
        draw fed ~ binomial(x, 0.95) each step";
    let values = ends(thinning);
    let share = 0.9_f64.powi(10);
    assert!(has_moments(
        &values,
        100.0 * share,
        100.0 * share * (1.0 - share)
    ));
    assert!(!has_moments(&values, 100.0 * share, 100.0 * share));
}

#[test]
fn the_likelihood_and_its_gradient_follow_the_recurrence() {
    let data = [5.0, 9.0, 12.0, 20.0, 22.0, 19.0];
    let right = |r: f64, h: f64| {
        let mut path = vec![h, 5.0];
        for now in 1..data.len() {
            path.push(path[now] * (r * (1.0 - path[now - 1] / 20.0)).exp());
        }
        let squares = data.iter().zip(&path[1..]).map(|(y, x)| (y - x) * (y - x));
        -0.5 * squares.sum::<f64>() - 3.0 * std::f64::consts::TAU.ln()
    };
    let model = "x(t + 1) = x*exp(r*(1 - x(t - 1)/20)); x(0) = 5; history x = h
        r ~ normal(0, 1); h ~ normal(0, 9); observe y ~ normal(x, 1)";
    let rows: String = data
        .iter()
        .zip(0..)
        .map(|(y, t)| format!("{t},{y}\\n"))
        .collect();
    let rest =
        format!("[data]\ntext = \"t,y\\n{rows}\"\n[simulate]\nvalues = {{ r = 0.6, h = 3 }}");
    let report = run(&study(model, &rest));
    assert!((column(&report, "fit", "log_likelihood")[0] - right(0.6, 3.0)).abs() < 1e-9);
    let slopes = [
        (right(0.6 + 1e-6, 3.0) - right(0.6 - 1e-6, 3.0)) / 2e-6,
        (right(0.6, 3.0 + 1e-6) - right(0.6, 3.0 - 1e-6)) / 2e-6,
    ];
    let found = column(&report, "gradient", "value");
    assert_eq!(found.len(), 2);
    for (found, right) in found.iter().zip(slopes) {
        assert!((found / right - 1.0).abs() < 1e-5, "{found} for {right}");
    }
}

#[test]
fn each_misuse_is_named() {
    let simulate = "[simulate]\nuntil = 9";
    let half_row = "[data]\ntext = \"t,x\\n0,1\\n1.5,2\\n\"\n[simulate]";
    let cases = [
        ("x(t + 1) = x", half_row, "row at t = 1.5 falls between"),
        (
            "x(t + 1) = x; at t = 2.5: x = 0",
            simulate,
            "event at t = 2.5",
        ),
        ("x(t + 1) = x(t - 0.5)", simulate, "between the map's steps"),
        ("x(t + 1) = x(t + 1)", simulate, "negative delay"),
        (
            "x(t + 1) = x(t - k); k ~ normal(0, 1)",
            simulate,
            "the unknown `k`",
        ),
        (
            "x(t + 1) = x; y' = 1; y(0) = 0",
            simulate,
            "continuous time",
        ),
        (
            "x(t + 1) = x; y(t + 2) = 1; y(0) = 0",
            simulate,
            "step together",
        ),
        ("x(t) = x(t - 1)", simulate, "x(t + 1) = ..."),
        (
            "x' = z; draw z ~ normal(0, 1) each step",
            simulate,
            "Only a map",
        ),
        ("x(t + 1) = x; history x = 2", simulate, "needs no history"),
        (
            "x(t + 1) = x",
            "[solver]\nstep = 0.1\n[simulate]",
            "needs no solver",
        ),
        (
            "x(t + 1) = x - 1; draw z ~ poisson(x) each step",
            simulate,
            "`z` cannot be drawn at t = 2",
        ),
        ("x(t + 1) = 9^x", simulate, "blows up"),
    ];
    for (model, rest, cause) in cases {
        let message = refusal(&format!("{model}; x(0) = 1"), rest);
        assert!(message.contains(cause), "{model}: {message}");
    }
}

#[test]
fn learn_finds_a_maps_missing_term() {
    let rest = "[data]\nmodel = \"x(t + 1) = x + 0.3*x*(1 - x/10); x(0) = 0.2\"\nuntil = 30\nevery = 1\n[learn]";
    let report = run(&study("x(t + 1) = x + nn(x); x(0) = 0.2", rest));
    let mut right = 0.2;
    for (row, found) in column(&report, "forecast", "x").iter().enumerate() {
        assert!(
            (found - right).abs() < 0.05,
            "row {row}: {found} for {right}"
        );
        right += 0.3 * right * (1.0 - right / 10.0);
    }
}

#[test]
fn reactions_are_rates_by_default_and_count_themselves() {
    let reactions =
        "infection: S + I -> 2 I @ 0.002*S*I; I → @ 0.5*I; S' = 1; S(0) = 990; I(0) = 10";
    let rates = "S' = 1 - 0.002*S*I; I' = 0.002*S*I - 0.5*I; infection' = 0.002*S*I
        S(0) = 990; I(0) = 10; infection(0) = 0";
    for state in ["S", "I", "infection"] {
        let [found, right] = [reactions, rates].map(|model| path(model, 10.0, 1.0, state));
        assert!(found.iter().zip(right).all(|(a, b)| (a - b).abs() < 1e-5));
    }
}

#[test]
fn many_runs_give_the_spread_of_a_random_walk_at_each_step() {
    let task = "[simulate]\nuntil = 16\nruns = 4000";
    let report = run(&study("x(t + 1) = x + 1 + noise(); x(0) = 0", task));
    let last = |name: &str| column(&report, "spread", name)[16];
    assert_eq!(last("time"), 16.0);
    let right = [
        ("x_mean", 16.0),
        ("x_sd", 4.0),
        ("x_low", 8.16),
        ("x_high", 23.84),
    ];
    for (name, right) in right {
        assert!((last(name) - right).abs() < 0.5, "{name}: {}", last(name));
    }
    let figures = isocline::plot::figures_of_result(&report.tables, &Default::default());
    assert_eq!(figures[0].kind.name(), "spread");
    assert!(refusal("x' = 1; x(0) = 0", task).contains("every run would be the same"));
}

#[test]
fn by_default_a_map_has_a_row_at_each_step_and_at_no_other_time() {
    let model = "x(t + 3) = 3.9*x*(1 - x); x(0) = 0.2";
    let report = run(&study(model, "[simulate]\nuntil = 9001"));
    let times = column(&report, "trajectory", "time");
    assert!(times.len() == 3001 && times.iter().all(|time| time % 3.0 == 0.0));
    assert!(refusal(model, "[simulate]\nevery = 2").contains("between the map's steps"));
}
