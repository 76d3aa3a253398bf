//! Posteriors with mass far from their peak, which chains that follow gradients seldom reach.

use crate::cases::run_case;
use crate::support::column;

/// The case's second unknown must have this sd, by quadrature of an independent likelihood, on each seed.
fn has_sd(case: &str, right: f64, seeds: u32) {
    for seed in 1..=seeds {
        let report = run_case(case, &[("format = 1", &format!("seed = {seed}"))]);
        assert!(
            report.failed_checks().next().is_none(),
            "{}",
            report.headline
        );
        let sd = column(&report, "parameters", "sd")[1];
        assert!(
            (sd / right - 1.0).abs() < 0.15,
            "seed {seed}: {sd} for {right}"
        );
    }
}

#[test]
fn a_shelf_ten_sds_from_the_peak_is_drawn() {
    has_sd("shelf-beside-a-peak", 0.1348, 3);
}

#[test]
fn a_long_shoulder_is_drawn_under_the_kalman_filter() {
    has_sd("shoulder-of-a-switch", 0.5097, 1);
}
