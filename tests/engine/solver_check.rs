//! The solver check, and what the convergence check says of NUTS, on whole studies.

use crate::references::{errors, quadrature};
use crate::support::{column, run, study};
use isocline::report::convergence::{Convergence, NutsUse};
use isocline::report::solver::Solver;
use isocline::report::{Finding, Report};

fn solver(report: &Report) -> Option<&Solver> {
    report.checks.iter().find_map(|check| match &check.finding {
        Finding::Solver(finding) => Some(finding),
        _ => None,
    })
}

fn failed(report: &Report) -> Vec<&str> {
    report.failed_checks().map(|check| check.name()).collect()
}

/// The rows give k = 0.5 ± 0.02. The second state's rate is not a number where k is below `wall`.
fn walled_decay(wall: f64, more: &str) -> Report {
    let model = format!(
        "x' = -k*x; x(0) = 1; z' = sqrt(k - {wall}); z(0) = 0\nk ~ uniform(0, 2)\n\
         observe y ~ normal(x, 0.026)\n{more}"
    );
    let data = "[data]\ntext = \"t,y\\n0,1.02\\n1,0.59\\n2,0.39\\n3,0.20\\n4,0.15\"\n[infer]";
    run(&study(&model, data))
}

#[test]
fn failed_solves_that_cut_the_posterior_are_named() {
    let report = walled_decay(0.49, "");
    assert_eq!(failed(&report), ["solver"]);
    let Some(Solver::FailedSolves(example)) = solver(&report) else {
        panic!("{:?}", report.checks);
    };
    assert!((0.45..0.49).contains(&example.values[0].1), "{example:?}");
    assert!(example.cause.message.contains("`z`"), "{example:?}");
    assert!(report.headline.starts_with("The solver check failed"));
}

#[test]
fn failures_in_a_far_tail_or_outside_the_prior_raise_no_alarm() {
    assert_eq!(failed(&walled_decay(0.43, "")), [""; 0]);
    assert_eq!(failed(&walled_decay(0.49, "require k > 0.49")), [""; 0]);
}

#[test]
fn a_border_is_found_among_many_unknowns() {
    let idle: Vec<_> = (0..12).map(|at| format!("a{at} ~ normal(0, 1)")).collect();
    let report = walled_decay(0.49, &idle.join("\n"));
    assert!(
        matches!(solver(&report), Some(Solver::FailedSolves(_))),
        "{:?}",
        report.checks
    );
}

#[test]
fn a_model_that_blows_up_just_beyond_its_data_raises_no_alarm() {
    // It blows up before the last row if k is above 1/0.95, which is some two sds from the mean.
    let model = "x' = k*x^2; x(0) = 1; k ~ uniform(0, 3); observe y ~ lognormal(log(x), 0.6)";
    let data = "[data]\ntext = \"t,y\\n0,1.4\\n0.5,1.3\\n0.8,7\\n0.95,12\"\n[infer]";
    let report = run(&study(model, data));
    assert!(
        matches!(solver(&report), Some(Solver::Accurate { .. })),
        "{:?}",
        report.checks
    );
    assert!(column(&report, "parameters", "q97.5")[0] > 1.0);
}

#[test]
fn an_invalid_argument_fails_only_where_the_data_would_allow_it() {
    let counts = |rows: &str| {
        let data = format!("[data]\ntext = \"n\\n{rows}\"\n[infer]");
        run(&study("a ~ normal(0, 3); observe n ~ poisson(a)", &data))
    };
    let zeros = counts("0\\n0\\n0");
    let Some(Solver::InvalidArguments(example)) = solver(&zeros) else {
        panic!("{:?}", zeros.checks);
    };
    assert!(example.values[0].1 < 0.0 && example.cause.message.contains("`poisson`"));
    assert_eq!(solver(&counts("0\\n1\\n0")), None);
}

/// Precise data on many turns of a circle, whose phase gathers the solver's error.
fn long_oscillation(solver: &str) -> Report {
    let model = "x' = w*v; v' = -w*x; x(0) = 1; v(0) = 0\nw ~ uniform(0.99999, 1.00001)\n\
                 observe y ~ normal(x, 2e-6)";
    let rows: String = TIMES
        .map(|time| format!("\\n{time},{}", time.cos()))
        .concat();
    run(&study(
        model,
        &format!("{solver}\n[data]\ntext = \"t,y{rows}\"\n[infer]\ndraws = 1000"),
    ))
}

const TIMES: [f64; 5] = [0.0, 9.0, 17.0, 29.0, 40.0];

#[test]
fn a_default_tolerance_is_tightened_and_a_given_one_fails() {
    let right = quadrature(&[[-1.0, 1.0]], 400, |at| {
        let residual = |time: &f64| (((1.0 + 1e-6 * at[0]) * time).cos() - time.cos()) / 2e-6;
        TIMES.iter().map(|time| -0.5 * residual(time).powi(2)).sum()
    });
    let right = [(1.0 + 1e-6 * right[0].0, 1e-6 * right[0].1)];

    let refined = long_oscillation("");
    assert!(
        matches!(solver(&refined), Some(Solver::Accurate { .. })),
        "{:?}",
        refined.checks
    );
    assert!(errors(&refined, &right).0 < 0.15, "{}", refined.headline);
    assert!(
        refined
            .notes
            .iter()
            .any(|note| note.contains("was tightened"))
    );

    let given = long_oscillation("[solver]\ntolerance = 1e-6");
    assert!(
        matches!(
            solver(&given),
            Some(Solver::Inaccurate { is_given: true, .. })
        ),
        "{:?}",
        given.checks
    );
    assert!(errors(&given, &right).0 > 0.15, "{}", given.headline);
}

#[test]
fn runs_lost_at_a_neural_posterior_are_named() {
    // The unseen state fails whenever its noise takes it below zero.
    let lost = |start: f64| {
        let model = format!(
            "x' = -k*x; x(0) = 1; k ~ uniform(0, 2); observe y ~ normal(x, 0.1)\n\
             z' = 0.01*log(u); u' = noise(); z(0) = 0; u(0) = {start}"
        );
        let sections = "[solver]\nstep = 0.02\n[data]\ntext = \"t,y\\n0,1\\n1,0.6\\n2,0.4\"\n\
            [infer]\nsimulations = 1000\nrounds = 1\ndraws = 400\n\
            flow = { ensemble = 1, epochs = 3, hidden = [8], transforms = 1 }";
        solver(&run(&study(&model, sections))).cloned()
    };
    assert!(matches!(lost(1.5), Some(Solver::LostRuns { .. })));
    assert_eq!(lost(10.0), None);
}

#[test]
fn divergences_are_reported_and_fail_nothing_once_metropolis_has_converged() {
    let nuts = |report: &Report| {
        report.checks.iter().find_map(|check| match check.finding {
            Finding::Convergence(Convergence::Converged { nuts, .. }) => Some(nuts),
            _ => None,
        })
    };
    let smooth = nuts(&walled_decay(0.0, ""));
    assert!(
        matches!(smooth, Some(NutsUse::Drew(all)) if all.count >= 4000 && all.diverged + all.saturated == 0),
        "{smooth:?}"
    );
    // The likelihood ends in a cliff at the greatest value.
    let model = "top ~ lognormal(0, 1); observe y ~ uniform(0, top)";
    let report = run(&study(
        model,
        "[data]\ntext = \"y\\n0.4\\n1.3\\n0.8\\n0.2\"\n[infer]",
    ));
    assert_eq!(failed(&report), [""; 0]);
    let cliff = nuts(&report);
    assert!(
        matches!(cliff, Some(NutsUse::Abandoned(all)) if all.diverged > 100),
        "{cliff:?}"
    );
}
