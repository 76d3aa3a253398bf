//! The solvers against closed forms and published values.

use crate::support::{assert_close, column, error_of, run, run_with, study};
use isocline::math::{Seed, mean, sd};
use isocline::model::Model;
use isocline::problem::Points;
use isocline::problem::Problem;
use isocline::simulate::{Record, Simulator};
use isocline::solve::Settings;
use isocline::work::run_inline;

fn last(model: &str, until: f64, state: &str) -> f64 {
    let report = run(&study(
        model,
        &format!("[simulate]\nuntil = {until:e}\nevery = {until:e}"),
    ));
    column(&report, "trajectory", state)[1]
}

#[test]
fn trajectories_match_closed_forms_in_any_units() {
    for (size, rate) in [(1.0, 1.0), (1e9, 1e-4), (1e-9, 365.0)] {
        let model = format!(
            "x' = {rate:e}*x*(1 - x/{size:e}); x(0) = {:e}",
            size / 100.0
        );
        let report = run(&study(
            &model,
            &format!("[simulate]\nuntil = {:e}", 10.0 / rate),
        ));
        for (time, x) in
            column(&report, "trajectory", "time")
                .iter()
                .zip(column(&report, "trajectory", "x"))
        {
            assert_close(*x, size / (1.0 + 99.0 * (-rate * time).exp()), 1e-8);
        }
    }
}

#[test]
fn a_state_is_followed_through_a_deep_trough() {
    assert_close(
        last("x' = -15*sin(t)*x; x(0) = 1", std::f64::consts::TAU, "x"),
        1.0,
        1e-4,
    );
}

/// Reference values from the Test Set for IVP Solvers (Mazzia and Magherini, University of Bari).
#[test]
fn stiff_problems_reach_their_published_values() {
    let robertson = "a' = -0.04*a + 1e4*b*c; b' = 0.04*a - 1e4*b*c - 3e7*b^2; c' = 3e7*b^2; a(0) = 1; b(0) = 0; c(0) = 0";
    for (state, expected) in [
        ("a", 0.2083340149701255e-7),
        ("b", 0.8333360770334713e-13),
        ("c", 0.999999979166505),
    ] {
        assert_close(last(robertson, 1e11, state), expected, 1e-5);
    }
    let van_der_pol = "x' = v; v' = 1000*(1 - x^2)*v - x; x(0) = 2; v(0) = 0";
    assert_close(last(van_der_pol, 2000.0, "x"), 1.706167732170469, 1e-6);
    assert_close(last(van_der_pol, 2000.0, "v"), -0.8928097010248125e-3, 1e-5);
}

#[test]
fn a_stiff_state_follows_a_forcing_between_and_at_the_steps() {
    let report = run(&study(
        "x' = -1e7*(x - sin(t)) + cos(t); x(0) = 0",
        "[simulate]\nuntil = 20\nevery = 0.7",
    ));
    for (time, x) in
        column(&report, "trajectory", "time")
            .iter()
            .zip(column(&report, "trajectory", "x"))
    {
        assert_close(*x, time.sin(), 1e-7);
    }
}

#[test]
fn steady_factors_leave_an_euler_step_unchanged() {
    let model =
        "x' = -(3 - x + y*x - s + (x - y/7 - (y*y - s)) - 2*x*x)/5; y' = -2*(x*y)*3; s = x*x*x + y
        x(0) = 0.3; y(0) = 0.7";
    let report = run(&study(
        model,
        "[solver]\nmethod = 'euler'\nstep = 1\n[simulate]\nuntil = 1\nevery = 1",
    ));
    let x = 0.3;
    let y = 0.7;
    assert_close(
        column(&report, "trajectory", "x")[1],
        x - (3.0 + y * x - y / 7.0 - y * y - 2.0 * x * x) / 5.0,
        1e-14,
    );
    assert_close(
        column(&report, "trajectory", "y")[1],
        y - 6.0 * x * y,
        1e-14,
    );
}

#[test]
fn a_brief_pulse_is_not_missed_however_it_is_written() {
    let pulses = [
        ("100*(t > 50)*(t < 50.01)", 1.0),
        ("if(50 <= t <= 50.01, 100, 0)", 1.0),
        ("100*(abs(t - 50) < 0.005)", 1.0),
        ("exp(-((t - 50)/0.01)^2)/(0.01*sqrt(pi))", 1.0),
        ("100*(sin(2*pi*t/100) > cos(pi*0.0001))", 4.0),
    ];
    for (pulse, total) in pulses {
        assert_close(
            last(&format!("x' = {pulse}; x(0) = 0"), 365.0, "x"),
            total,
            1e-6,
        );
    }
    assert_close(
        last(
            "x' = 100*(t > 50)*(t < 50.01) + 1e-12*noise(); x(0) = 0",
            365.0,
            "x",
        ),
        1.0,
        1e-6,
    );
    let data = b"t,x,dose\n0,0,0\n50,0,100\n50.01,0,0\n365,0,0\n";
    let report = run_with(
        &study("x' = dose; x(0) = 0; input dose", "[data]\nfile = 'd'"),
        &[("d", data)],
    );
    assert_close(
        *column(&report, "trajectory", "x").last().unwrap(),
        1.0,
        1e-9,
    );
}

#[test]
fn events_and_inputs_act_at_their_times() {
    let report = run(&study(
        "x' = -x; x(0) = 1; at t = 1, 2: x = x + 3",
        "[simulate]\nuntil = 3\nevery = 1",
    ));
    let decay = (-1.0_f64).exp();
    let expected = [
        1.0,
        decay + 3.0,
        (decay + 3.0) * decay + 3.0,
        ((decay + 3.0) * decay + 3.0) * decay,
    ];
    column(&report, "trajectory", "x")
        .iter()
        .zip(expected)
        .for_each(|(&x, expected)| assert_close(x, expected, 1e-8));
    for (kind, area) in [("", 2.0 + 6.0), ("interpolated", 4.0 + 3.0)] {
        let text = study(
            &format!("x' = u; x(0) = 0; input u {kind}"),
            "[data]\ntext = \"t,x,u\\n0,0,1\\n1,0,\\n2,0,3\\n4,0,0\"",
        );
        assert_close(
            *column(&run(&text), "trajectory", "x").last().unwrap(),
            area,
            1e-9,
        );
    }
}

#[test]
fn a_model_that_fails_says_which_state_and_when() {
    let error = |model| error_of(&study(model, "[simulate]\nuntil = 10"));
    let cases = [
        (
            "y' = -y; x' = x^2; x(0) = 1; y(0) = 1",
            "blows up: `x` grows without bound near t = 1.",
        ),
        ("x' = 100*x; x(0) = 1", "blows up: `x`"),
        ("x' = x^3 + 0.1*noise(); x(0) = 1", "blows up: `x`"),
        (
            "x' = 1/x; x(0) = 0",
            "`x` or its rate is not a finite number at t = 0.",
        ),
        (
            "x' = -1; y' = sqrt(x); x(0) = 1; y(0) = 0",
            "`y` or its rate is not a finite number at t = 1.",
        ),
        ("x' = sin(1e9*t); x(0) = 1", "too many steps"),
    ];
    for (model, expected) in cases {
        assert!(error(model).contains(expected), "{model}: {}", error(model));
    }
}

#[test]
fn runs_side_by_side_keep_their_own_accuracy_and_their_own_failures() {
    let grid = |model: &str| {
        run(&study(
            model,
            "[simulate]\ngrid = 1\nuntil = 4\nevery = 0.4",
        ))
    };
    let check = |model: &str, exact: fn(f64, f64) -> f64| {
        let report = grid(model);
        let [a, time, x] = ["a", "time", "x"].map(|name| column(&report, "bank", name));
        assert_eq!(x.len(), 77);
        for ((&a, &time), &x) in a.iter().zip(time).zip(x) {
            match exact(a, time) {
                exact if exact.is_nan() => assert!(x.is_nan(), "{model}: {x} at {a}, {time}"),
                exact => assert_close(x, exact, 2e-4),
            }
        }
    };
    // One lane grows by forty powers of ten beside another that shrinks.
    check(
        "x' = if(a == -2, 24, -1)*x; x(0) = 1; a ~ uniform(-3, 3)",
        |a, time| (if a == -2.0 { 24.0 * time } else { -time }).exp(),
    );
    check(
        "x' = 100*(t > a + 3.1)*(t < a + 3.11); x(0) = 1; a ~ uniform(-3, 3)",
        |a, time| 1.0 + f64::from(time > a + 3.1),
    );
    check(
        "x' = -10^(2*a)*(x - 2 - sin(t)) + cos(t); x(0) = 2; a ~ uniform(-3, 3)",
        |_, time| 2.0 + time.sin(),
    );
    // Those with a positive `a` blow up at 1/(0.3 a), and the others go on.
    check(
        "x' = 0.3*a*x^2; x(0) = 1; a ~ uniform(-3, 3)",
        |a, time| match 1.0 - 0.3 * a * time {
            left if left > 0.0 => 1.0 / left,
            _ => f64::NAN,
        },
    );
}

/// The observed columns at `until`, over many runs.
fn endpoints(model: &str, step: f64, until: f64, runs: usize) -> Vec<f64> {
    let settings = Settings {
        step: Some(step),
        ..Settings::default()
    };
    let mut simulator =
        Simulator::new(Problem::new(Model::parse(model).unwrap(), settings, None).unwrap())
            .unwrap();
    simulator.problem.set_times(vec![until]);
    let points = Points::repeat(&[], runs);
    run_inline(async |context| {
        simulator
            .run(&points, Record::Observations, Seed(3), false, context)
            .await
    })
    .unwrap()
    .rows
}

#[test]
fn euler_maruyama_has_strong_order_a_half_and_weak_order_one() {
    // `W` gathers the very noise that drives `x`, so the exact solution of each run is known.
    let order = |exact: &str, measure: fn(&[f64]) -> f64, steps: [f64; 2]| {
        let model = format!(
            "x' = x + 0.8*x*w; W' = w; w = noise(); x(0) = 1; W(0) = 0; observe gap = x - exp({exact})"
        );
        let [coarse, fine] =
            steps.map(|step| measure(&endpoints(&model, step, 1.0, 200_000)).abs());
        (coarse / fine).ln() / (steps[0] / steps[1]).ln()
    };
    let ito = "(1 - 0.8^2/2)*t + 0.8*W";
    let stratonovich = "t + 0.8*W";
    assert_close(order(ito, sd, [1.0 / 64.0, 1.0 / 1024.0]), 0.5, 0.1);
    assert_close(order(ito, mean, [1.0 / 8.0, 1.0 / 64.0]), 1.0, 0.1);
    assert!(
        order(stratonovich, sd, [1.0 / 64.0, 1.0 / 1024.0]) < 0.2,
        "the wrong calculus must not converge"
    );
}

#[test]
fn fluctuations_settle_to_their_stationary_laws() {
    for (process, variance) in [
        ("ou(0.3, rate = 2, sigma = 0.5)", 0.0625),
        ("cir(0.3, rate = 2, sigma = 1)", 0.075),
    ] {
        let values = endpoints(&format!("p = {process}; observe p = p"), 0.005, 4.0, 20_000);
        let is_near = |variance: f64| (sd(&values).powi(2) / variance - 1.0).abs() < 0.06;
        assert!(
            (mean(&values) - 0.3).abs() < 4.0 * (variance / 20_000.0_f64).sqrt(),
            "{process}"
        );
        assert!(
            is_near(variance) && !is_near(variance * 1.15),
            "{process}: {}",
            sd(&values).powi(2)
        );
        assert_eq!(
            values.iter().any(|&value| value < 0.0),
            process.starts_with("ou")
        );
    }
}

#[test]
fn the_default_step_suits_a_model_that_speeds_up() {
    // The step that the start alone would give, 0.01, is unstable once `x` nears 1.
    let model = "x' = 1 - x; y' = 400*x^4*(x - y); x(0) = 0; y(0) = 0";
    let euler = |step: &str| {
        study(
            model,
            &format!("[solver]\nmethod = 'euler'\n{step}\n[simulate]\nuntil = 50\nevery = 50"),
        )
    };
    assert_close(column(&run(&euler("")), "trajectory", "y")[1], 1.0, 1e-6);
    assert!(error_of(&euler("step = 0.01")).contains("blows up"));
}
