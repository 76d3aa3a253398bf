//! Delay equations, against solutions in closed form.

use crate::support::{attempt, column, run};
use isocline::math::Seed;
use isocline::model::Model;
use isocline::solve::{Dde, Propagator, Schedule, Side};

fn study(model: &str, rest: &str) -> String {
    format!("model = \"\"\"\n{model}\n\"\"\"\n{rest}\n")
}

/// The solution of x' = −k x(t − tau) that is 1 at time 0 and nothing before it, by the method of steps.
fn fundamental(time: f64, k: f64, tau: f64) -> f64 {
    let mut sum = 0.0;
    for power in (0..60).take_while(|&power| time >= f64::from(power) * tau) {
        let base = -k * (time - f64::from(power) * tau);
        sum += (1..=power).map(|n| base / f64::from(n)).product::<f64>();
    }
    sum
}

/// The greatest error in `x` at 41 times up to 4.
fn worst_error(model: &str, right: impl Fn(f64) -> f64) -> f64 {
    let report = run(&study(model, "[simulate]\nuntil = 4\nevery = 0.1"));
    let rows = column(&report, "trajectory", "time").iter();
    let rows = rows.zip(column(&report, "trajectory", "x"));
    let errors = rows.map(|(&time, x)| (x - right(time)).abs());
    errors.max_by(f64::total_cmp).unwrap()
}

#[test]
fn the_start_is_the_history_whether_a_delay_is_long_or_far_shorter_than_a_step() {
    for tau in [1.0, 0.37, 0.01, 1e-7] {
        let model = format!("x' = -0.9*x(t - {tau}); x(0) = 1");
        let error = worst_error(&model, |time| fundamental(time + tau, 0.9, tau));
        assert!(error < 2e-8, "{tau}: {error}");
    }
    let model = "x' = -0.9*x(t - 1); x(0) = 1";
    assert!(worst_error(model, |time| fundamental(time, 0.9, 1.0)) > 0.1);
}

#[test]
fn a_jump_at_the_start_or_at_an_event_comes_back_after_each_delay() {
    let model = "x' = -0.9*x(t - 0.73); history x = 0; x(0) = 1; at t = 1.25: x = x + 2";
    let right =
        |time: f64| fundamental(time, 0.9, 0.73) + 2.0 * fundamental(time - 1.25, 0.9, 0.73);
    assert!(worst_error(model, right) < 2e-8);
}

#[test]
fn a_history_may_vary_and_a_formula_may_be_delayed() {
    // cos(t − π/2) = sin t, and the second delay is a whole turn.
    let model = "x' = -0.5*f(t - pi/2) + x - x(t - 2*pi); f = 2*x; history x = cos(t)";
    assert!(worst_error(model, f64::cos) < 1e-7);
}

#[test]
fn the_error_falls_at_about_the_fifth_power_of_the_work() {
    let model = Model::parse("x' = -1.5*x(t - 1)*(1 + x); history x = 0.3; x(0) = 0.5").unwrap();
    let schedule = Schedule::new(&model, 0.0, vec![30.0], Vec::new());
    let solve = |tolerance: f64| {
        let mut solver = Dde::new(&model, tolerance, &[]);
        solver.begin(&[], &schedule, Seed(0));
        let path = (1..=30).map(|time| {
            solver.advance(time.into(), Side::After, &schedule);
            solver.states()[0][0]
        });
        (path.collect::<Vec<_>>(), solver.evaluations() as f64)
    };
    let (right, _) = solve(1e-13);
    let [coarse, fine] = [1e-6, 1e-10].map(|tolerance| {
        let (path, work) = solve(tolerance);
        let errors = path.iter().zip(&right).map(|(a, b)| (a - b).abs());
        [errors.sum::<f64>(), work]
    });
    let order = (coarse[0] / fine[0]).ln() / (fine[1] / coarse[1]).ln();
    assert!((4.5..7.0).contains(&order), "{order}");
}

#[test]
fn the_gradient_by_an_unknown_delay_allows_for_the_jumps_that_move_with_it() {
    let model = "x' = -k*x(t - tau); history x = 0; x(0) = 1; at t = 1.25: x = x + 2
        k ~ normal(1, 1); tau ~ uniform(0, 2); observe y ~ normal(x, 1)";
    let rest = "[data]\nstart = 0\ntext = \"t,y\\n1,0\\n2.1,0\\n3.5,1\\n\"\n[simulate]\nvalues = { k = 0.9, tau = 0.73 }";
    let right = |k: f64, tau: f64| {
        let x = |time: f64| fundamental(time, k, tau) + 2.0 * fundamental(time - 1.25, k, tau);
        -0.5 * (x(1.0).powi(2) + x(2.1).powi(2) + (x(3.5) - 1.0).powi(2))
    };
    let slopes = [
        (right(0.9 + 1e-6, 0.73) - right(0.9 - 1e-6, 0.73)) / 2e-6,
        (right(0.9, 0.73 + 1e-6) - right(0.9, 0.73 - 1e-6)) / 2e-6,
    ];
    let report = run(&study(model, rest));
    let found = column(&report, "gradient", "value");
    assert_eq!(found.len(), 2);
    for (found, right) in found.iter().zip(slopes) {
        assert!((found / right - 1.0).abs() < 1e-5, "{found} for {right}");
    }
}

#[test]
fn an_unknown_delay_is_inferred_with_or_without_a_gradient() {
    let rows = (1..=8).map(|row| 0.5 * f64::from(row));
    let rows = rows.map(|time| format!("{time},{}\\n", fundamental(time + 0.8, 1.0, 0.8)));
    let rest = format!(
        "[data]\nstart = 0\ntext = \"t,y\\n{}\"\n[infer]\ndraws = 400",
        rows.collect::<String>()
    );
    for rate in ["-x(t - tau)", "-x(t - tau)*(x < 5)"] {
        let model =
            format!("x' = {rate}; x(0) = 1; tau ~ lognormal(0, 0.5); observe y ~ normal(x, 0.02)");
        let report = run(&study(&model, &rest));
        let tau = column(&report, "parameters", "mean")[0];
        assert!((tau - 0.8).abs() < 0.003, "{rate}: {tau}");
        assert!(report.fatal_check().is_none(), "{}", report.headline);
    }
}

#[test]
fn those_who_leave_after_a_fixed_time_never_leave_fewer_than_none() {
    let model =
        "S' = -new; I' = new - new(t - 5); new = 0.0006*S*I; S(0) = 999; I(0) = 1; history I = 0
        at t = 5: I = I - 1";
    let report = run(&study(model, "[simulate]\nuntil = 400\nevery = 1"));
    let ill = column(&report, "trajectory", "I");
    assert!(
        ill.iter().all(|&ill| ill >= 0.0) && ill[400] < 1e-4,
        "{}",
        ill[400]
    );
}

#[test]
fn each_misuse_is_named() {
    let until = "[simulate]\nuntil = 9";
    let cases = [
        ("x' = x(t + 1)", until, "negative delay"),
        (
            "x' = x(t - k); k ~ normal(-1, 0.1)",
            until,
            "delay is negative",
        ),
        ("x' = x(t - x)", until, "A delay cannot depend on the state"),
        ("x' = x(t - 1) + noise()", until, "both noise and a delay"),
        (
            "x' = x(t - 1)",
            "[solver]\nmethod = \"stiff\"\n[simulate]",
            "only by Tsit5",
        ),
        (
            "x' = 1; observe y = x(t - 1)",
            until,
            "Delays belong in rates",
        ),
        ("x' = x^2*x(t - 1)", until, "blows up"),
        ("x' = sqrt(x(t - 1) - 2)", until, "not a finite number"),
    ];
    for (model, rest, cause) in cases {
        let refusal = attempt(&study(&format!("{model}; x(0) = 1"), rest), &[]);
        let message = refusal.unwrap_err().to_string();
        assert!(message.contains(cause), "{model}: {message}");
    }
}
