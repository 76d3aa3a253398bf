//! A learned posterior that is wrong is corrected by a filter, or else fails a check.

use crate::references::{errors, quadrature};
use crate::support::{run, study};
use isocline::report::neural::Outcome;
use isocline::report::{Finding, Remedy, Report};

const ROWS: [f64; 9] = [0.0, 0.9, 0.7, 1.9, 1.1, 1.4, 0.2, -0.6, 0.3];
/// Far too few to learn from.
const STARVED: &str = "method = 'neural'\nsimulations = 60\nrounds = 1\ndraws = 2000";
const WALK: &str = "x' = m + s*noise(); x(0) = 0; observe y = x";
const MAP: &str = "x(t + 1) = x + m + s*noise(); x(0) = 0; observe y = x";

fn fit(dynamics: &str, settings: &str) -> Report {
    let model = format!("m ~ uniform(-1.5, 1.5); s ~ uniform(0.3, 2.5); {dynamics}");
    let rows = ROWS.iter().enumerate();
    let rows: String = rows.map(|(time, y)| format!("{time},{y}\\n")).collect();
    let sections = format!("[data]\ntext = \"t,y\\n{rows}\"\n[infer]\n{STARVED}\n{settings}");
    run(&study(&model, &sections))
}

/// How many sds the worst mean is from that of the steps' own density.
fn error(report: &Report) -> f64 {
    let exact = quadrature(&[[-1.5, 1.5], [0.3, 2.5]], 100, |at| {
        let step = |pair: &[f64]| -0.5 * ((pair[1] - pair[0] - at[0]) / at[1]).powi(2) - at[1].ln();
        ROWS.windows(2).map(step).sum()
    });
    errors(report, &exact).0
}

fn outcome(report: &Report) -> &Outcome {
    let found = report.checks.iter().find_map(|check| match &check.finding {
        Finding::Reweighted(finding) => Some(&finding.outcome),
        _ => None,
    });
    found.unwrap_or_else(|| panic!("{:?}", report.checks))
}

#[test]
fn either_filter_corrects_a_starved_network() {
    for dynamics in [WALK, MAP] {
        let report = fit(dynamics, "");
        let Outcome::Corrected(own) = outcome(&report) else {
            panic!("{:?}", report.checks);
        };
        assert!(own.share_of_limit(f64::INFINITY) > 1.0, "{own:?}");
        assert!(error(&report) < 0.12, "{}", report.headline);
        assert_eq!(report.failed_checks().count(), 0, "{:?}", report.checks);
    }
}

#[test]
fn a_flow_that_is_left_as_it_is_fails_with_its_error_and_a_remedy() {
    for (dynamics, remedy) in [(WALK, Remedy::ExactMethod), (MAP, Remedy::ParticleMethod)] {
        let report = fit(
            dynamics,
            "flow = { epochs = 2, hidden = [4], transforms = 1 }",
        );
        let Outcome::Differs(worst) = outcome(&report) else {
            panic!("{:?}", report.checks);
        };
        assert!(error(&report) > 0.25 && worst.shift < error(&report) + 0.2);
        let mut remedies = report.failed_checks().filter_map(|check| check.remedy());
        assert!(remedies.any(|own| own == remedy));
    }
}
