//! Reactions in whole studies, under each kinetics. The laws of jumps are tested in `jumps`.

use crate::support::{column, error_of, run, study};
use isocline::math::{mean, sd};

fn study_as(kinetics: &str, model: &str, task: &str) -> String {
    let sections = format!("[solver]\nreactions = \"{kinetics}\"\n[simulate]\n{task}");
    study(model, &sections)
}

/// What is observed as `y` at the end of each of 4,001 runs.
fn ends(kinetics: &str, model: &str, until: f64) -> Vec<f64> {
    let model = format!("{model}\nrun ~ uniform(0, 1)");
    let task = format!("until = {until:?}\nevery = {until:?}\ngrid = 0.00025");
    let report = run(&study_as(kinetics, &model, &task));
    let rows = column(&report, "bank", "time")
        .iter()
        .zip(column(&report, "bank", "y"));
    let ends: Vec<_> = rows
        .filter(|row| *row.0 == until)
        .map(|row| *row.1)
        .collect();
    assert_eq!(ends.len(), 4001);
    ends
}

/// The larger of the errors in the mean and the sd, as a share of the sd.
fn error(sample: &[f64], right_mean: f64, variance: f64) -> f64 {
    let errors = [mean(sample) - right_mean, sd(sample) - variance.sqrt()];
    assert!(errors.iter().all(|error| error.is_finite()));
    errors[0].abs().max(errors[1].abs()) / variance.sqrt()
}

#[test]
fn jumps_and_the_langevin_equation_have_the_moments_of_the_master_equation() {
    // Arrivals leave a Poisson number, and those who were there at first a binomial one.
    let survival = (-1.0_f64).exp();
    let arrived = 300.0 * (1.0 - survival);
    let right_mean = arrived + 500.0 * survival;
    let variance = arrived + 500.0 * survival * (1.0 - survival);
    for kinetics in ["jumps", "diffusion"] {
        let [right, in_pairs] = ["-> X @ 300", "-> 2 X @ 150"].map(|arrival| {
            let model = format!("{arrival}; X -> @ X; X(0) = 500; observe y = X");
            error(&ends(kinetics, &model, 1.0), right_mean, variance)
        });
        assert!(
            right < 0.06 && in_pairs > 0.12,
            "{kinetics}: {right} {in_pairs}"
        );
    }
}

#[test]
fn no_run_fails_or_goes_below_zero_near_extinction() {
    let models = [
        "X -> 2 X @ X; X -> @ 1.2*X; X(0) = 3",
        "-> X @ 0.5; X -> @ X; X(0) = 0",
        "-> X @ 1; X -> @ 2; X(0) = 2",
        "S + X -> 2 X @ 2*S*X/(S + X); X -> @ X; S -> @ S; S(0) = 5; X(0) = 1",
        "S -> X @ sqrt(S); X -> @ X^1.5; S(0) = 2; X(0) = 0",
    ];
    for kinetics in ["jumps", "diffusion"] {
        for model in models {
            let ends = ends(kinetics, &format!("{model}; observe y = X"), 5.0);
            assert!(ends.iter().all(|&x| x >= 0.0), "{kinetics}: {model}");
            assert!(ends.contains(&0.0), "{kinetics}: {model}");
        }
    }
}

#[test]
fn as_rates_a_reaction_stops_when_its_reactant_runs_out() {
    let path = |model: &str, state: &str| {
        let report = run(&study_as("rates", model, "until = 4\nevery = 1"));
        column(&report, "trajectory", state).to_vec()
    };
    let cases = [
        ("X -> Y @ 2", "X", [5.0, 3.0, 1.0, 0.0, 0.0]),
        ("X -> Y @ 2", "Y", [0.0, 2.0, 4.0, 5.0, 5.0]),
        // It then goes only as quickly as it is fed.
        ("X -> Y @ 3; -> X @ 1", "X", [5.0, 3.0, 1.0, 0.0, 0.0]),
        ("X -> Y @ 3; -> X @ 1", "Y", [0.0, 3.0, 6.0, 8.0, 9.0]),
        (
            "X -> Y @ 2; at t = 2.75: X = X + 4",
            "X",
            [5.0, 3.0, 1.0, 3.5, 1.5],
        ),
    ];
    for (reactions, state, right) in cases {
        let found = path(&format!("{reactions}; X(0) = 5; Y(0) = 0"), state);
        let mut pairs = found.iter().zip(right);
        let is_right = pairs.all(|(&x, right)| x >= 0.0 && (x - right).abs() < 1e-5);
        assert!(is_right, "{reactions}: {found:?}");
    }
}

#[test]
fn one_run_of_jumps_is_whole_and_keeps_its_totals() {
    let model = "infection: S + I -> 2 I @ 2*S*I/N; I -> R @ 0.5*I
        N = 1e7; S(0) = N - 30; I(0) = 0.1*300; R(0) = 0";
    let report = run(&study_as("jumps", model, "until = 60\nevery = 1"));
    let [s, i, r, infections] =
        ["S", "I", "R", "infection"].map(|it| column(&report, "trajectory", it));
    for row in 0..s.len() {
        assert_eq!([s[row].fract(), i[row].fract()], [0.0; 2]);
        assert_eq!(s[row] + i[row] + r[row], 1e7);
        assert_eq!(infections[row], s[0] - s[row]);
    }
    // The final size, where R0 is 4.
    assert!((r[60] / 1e7 - 0.98017).abs() < 3e-4);
}

#[test]
fn what_cannot_be_jumps_is_refused_by_name() {
    let cases = [
        ("X -> @ X; X(0) = 2.5", "`X` starts at 2.5"),
        ("X -> @ X; X(0) = -1", "`X` starts at -1"),
        (
            "X -> 1.5 X @ X; X(0) = 2",
            "`X -> 1.5 X` takes or makes a fraction of `X`",
        ),
        ("X -> @ -0.5*X; X(0) = 2", "The rate of `X ->` is negative"),
        (
            "-> X @ 4.5 - X; X(0) = 2",
            "The rate of `-> X` is negative by t =",
        ),
        (
            "X -> @ 0*X; X(0) = 3; at t = 1: X = X/2",
            "`X` is set to a fraction at t = 1",
        ),
        ("X -> @ X*(1 + noise()); X(0) = 2", "has white noise"),
        ("X -> @ X(t - 1); X(0) = 2", "delay"),
        ("X -> 2 X @ X; X(0) = 2", "`X` grows without bound"),
    ];
    for (model, words) in cases {
        let error = error_of(&study_as("jumps", model, "until = 100"));
        assert!(error.contains(words), "{model}: {error}");
    }
    let negative = study_as("diffusion", "X -> @ X; X(0) = -1", "until = 1");
    assert!(error_of(&negative).contains("`X` starts at -1"));
    let sections = "[solver]\nreactions = \"jumps\"\nstep = 0.1\n[simulate]\nuntil = 1";
    assert!(error_of(&study("X -> @ X; X(0) = 2", sections)).contains("`step`"));
}
