//! Steady starts against closed forms, their gradients, and the models that have none.

use crate::events::{
    ROWS, as_jumps, assert_exact_gradient, assert_gradient, assert_near, first_states, paths,
    problem, simulate, tight,
};
use crate::support::{assert_close, error_of, run, study};
use isocline::likelihood::Kalman;
use isocline::math::mean;
use isocline::solve::{Method, Settings};

#[test]
fn a_start_is_what_the_model_settles_to() {
    let cases = [
        ("x' = 3 - 2*x; x(0) = steady", 1.5),
        (
            "x' = y - 1e-4*x; y' = 1e4*(2 - y); x(0) = steady; y(0) = steady",
            2e4,
        ),
        // Zero is an equilibrium too, but nothing settles there.
        ("x' = x*(1 - x/7); x(0) = steady", 7.0),
        ("x' = x*log(7/x); x(0) = steady", 7.0),
        (
            "x' = x*(1 - x/3) - x*y; y' = y*(x - 0.5); x(0) = steady; y(0) = steady",
            0.5,
        ),
        ("x' = -x^2; x(0) = steady", 0.0),
        ("x' = x*(x - 1)*(4 - x); x(0) = steady", 0.0),
        ("x' = x*(x - 1)*(4 - x); x(0) = steady(2)", 4.0),
        // Totals are kept, however they are given.
        (
            "x -> y @ 3*x; y -> x @ y; x(0) = steady(10); y(0) = steady",
            2.5,
        ),
        (
            "x -> y @ 3*x; y -> x @ y; x(0) = 10 - y(0); y(0) = steady",
            2.5,
        ),
        (
            "x' = a*b - x; a' = x - a*b; b' = x - a*b; x(0) = steady; a(0) = 0; b(0) = 5",
            0.0,
        ),
        // A dose at the start, and a tally, are no part of the baseline.
        (
            "x' = 4/(1 + c) - x; c' = -c; n' = x; x(0) = steady; c(0) = 9; n(0) = 0",
            4.0,
        ),
        ("x' = if(t > 0, 5, 2) - x; x(0) = steady", 2.0),
        ("x' = 3 - x + noise(); x(0) = steady", 3.0),
        ("x' = 2*x(t - 9)/(1 + x(t - 9)^10) - x; x(0) = steady", 1.0),
        ("x(t + 1) = 2.5*x*(1 - x); x(0) = steady", 0.6),
    ];
    for (model, expected) in cases {
        let found = paths(model, &[0.0], Settings::default(), &[&[]]);
        assert!(
            (found[0] - expected).abs() <= 1e-7 * expected,
            "{model}: {found:?}"
        );
    }
}

#[test]
fn each_lane_and_each_replicate_settles_for_itself() {
    let model = "x' = a - x; x(0) = steady; a ~ uniform(1, 5)";
    let found = paths(
        model,
        &[0.0, 1.0],
        Settings::default(),
        &[&[1.0], &[4.0], &[4.0]],
    );
    assert_near(&found, &[1.0, 1.0, 4.0, 4.0, 4.0, 4.0], 1e-7);

    let rows = "t,replicate,u 0,1,2 1,1,9 0,2,3 1,2,9";
    let (fed, _) = problem(
        "x' = u - x; x(0) = steady; input u",
        rows,
        Settings::default(),
    );
    assert_near(&first_states(fed, &[&[]]), &[2.0, 2.0, 3.0, 3.0], 1e-7);

    let counts = paths(
        "-> x @ 4.5; x -> @ x; x(0) = steady",
        &[0.0],
        as_jumps(),
        &[&[][..]; 400],
    );
    assert!(counts.iter().all(|count| [4.0, 5.0].contains(count)));
    assert_close(mean(&counts), 4.5, 0.02);
}

#[test]
fn gradients_pass_through_a_steady_start() {
    let rest =
        "a ~ lognormal(0, 1); b ~ lognormal(0, 1); at t = 1: x = 2*x; observe y ~ normal(x + z, 1)";
    let models = [
        "x' = a*u - x*z; z' = x - b*z; x(0) = steady; z(0) = steady; input u",
        "x' = z - a*x^2; z' = 2*(a*x^2 - z); x(0) = steady(b); z(0) = 1 + x(0)",
        // Where it ends depends on the way there.
        "x' = -(a + b)*x; z' = a*x; x(0) = 3; z(0) = steady",
        "x' = a*x*(1 - x(t - 0.5)/b); z' = x - z; x(0) = steady; z(0) = steady",
    ];
    for model in models {
        let model = format!("{model}; {rest}");
        assert_exact_gradient(&model, ROWS, tight(Method::Auto), &[0.8, 1.3]);
    }
    let map = "x(t + 1) = x*exp(a*(1 - x/b)); z(t + 1) = a*x; x(0) = steady; z(0) = steady";
    let rows = "t,y 0,1 1,2 2,1 3,3";
    assert_exact_gradient(
        &format!("{map}; {rest}"),
        rows,
        Settings::default(),
        &[0.8, 1.3],
    );

    let noisy = format!("x' = a - b*x + noise(); z' = x - z; x(0) = steady; z(0) = steady; {rest}");
    let (problem, series) = problem(&noisy, ROWS, tight(Method::Auto));
    assert_gradient(
        &mut Kalman::new(&problem, &series).unwrap(),
        &[0.8, 1.3],
        1e-4,
    );
}

#[test]
fn a_model_with_no_steady_state_is_told_why() {
    let cases = [
        ("x' = 1", "`x` grows without bound"),
        ("x' = x", "`x` grows without bound"),
        ("x' = 1 + x^2", "`x` grows without bound"),
        ("x(t + 1) = x + 1", "`x` grows without bound"),
        (
            "x' = y; y' = (1 - x^2)*y - x; y(0) = steady",
            "keeps oscillating",
        ),
        ("x(t + 1) = 3.2*x*(1 - x)", "keeps oscillating"),
        ("x' = log(x - 1)", "is not a finite number"),
        (
            "x -> y @ x; y -> x @ y; y(0) = steady",
            "many steady states",
        ),
        ("x' = 1 - x; observe y = x/x(0)", "`x(0)`, which is steady"),
        ("x' = nn(x)", "depends on a network"),
    ];
    for (model, expected) in cases {
        let error = error_of(&simulate(&format!("{model}; x(0) = steady"), 1.0));
        assert!(error.contains(expected), "{model}: {error}");
    }
    let grows = "x' = k; x(0) = steady; k ~ lognormal(0, 1); observe y ~ normal(x, 1)";
    let error = error_of(&study(grows, "[data]\ntext = \"t,y\\n0,0\\n1,1\"\n[infer]"));
    assert!(error.contains("no steady state"), "{error}");
}

#[test]
fn a_model_at_rest_is_not_asked_when_it_starts() {
    let model = "x' = 1 - x - c*x; c' = -c; x(0) = steady; c(0) = 0; at t = 2.5: c = 1";
    run(&study(
        model,
        "[data]\ntext = \"t,x\\n2,1\\n3,1\"\n[simulate]",
    ));
}
