//! The check of a prior's edges, on whole studies.

use crate::cases::run_case;
use crate::support::{column, run};
use isocline::report::posterior::PriorEdge;
use isocline::report::{Finding, Kind, Report, Sampler};

fn prior_edge(report: &Report) -> &PriorEdge {
    let found = report.checks.iter().find_map(|check| match &check.finding {
        Finding::PriorEdge(finding) => Some(finding),
        _ => None,
    });
    found.expect("every posterior has this check")
}

fn failed(report: &Report) -> Vec<&str> {
    report.failed_checks().map(|check| check.name()).collect()
}

#[test]
fn vague_priors_raise_no_alarm_and_leave_the_posterior_to_the_data() {
    let report = run_case("vague-noise-prior", &[]);
    assert_eq!(failed(&report), [""; 0]);
    assert_eq!(prior_edge(&report), &PriorEdge::Clear);
    // Particles left in the prior's bulk must not spoil the metric, for Metropolis to take over.
    assert!(matches!(report.kind, Kind::Infer(it) if it.sampler == Sampler::Nuts));
    // The means and sds of x(0), k and s, by quadrature.
    let right = [(1.00331, 0.00746), (0.50133, 0.00595), (0.00923, 0.00170)];
    let means = column(&report, "parameters", "mean");
    assert_eq!(means.len(), right.len());
    for (mean, (right, sd)) in means.iter().zip(right) {
        assert!(
            (mean - right).abs() < 0.15 * sd,
            "{mean} for {right} ± {sd}"
        );
    }
}

#[test]
fn the_same_data_press_against_a_prior_that_rules_their_noise_out() {
    let report = run_case(
        "vague-noise-prior",
        &[("uniform(0,100)", "uniform(0.02,100)")],
    );
    assert!(
        failed(&report).contains(&"prior edge"),
        "{:?}",
        report.checks
    );
}

#[test]
fn a_rate_may_be_zero_but_data_that_need_a_negative_one_still_fail() {
    let with_rate = |rate: f64| {
        run(&format!(
            "model = \"x' = -k*x; x(0) = 1; k ~ uniform(0, 2); observe y ~ normal(x, 0.05)\"\n\
             [data]\nmodel = \"x' = -({rate})*x; x(0) = 1; observe y ~ normal(x, 0.05)\"\n\
             until = 10\nevery = 0.5\n[infer]"
        ))
    };
    let still = with_rate(0.0);
    assert_eq!(failed(&still), [""; 0]);
    assert!(
        matches!(prior_edge(&still), PriorEdge::AtNaturalBound(_)),
        "{:?}",
        still.checks
    );
    assert_eq!(failed(&with_rate(-0.02)), ["predictive"]);
}
