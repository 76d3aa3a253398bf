//! A posterior with mass far from its peak, which chains that follow gradients seldom reach.

use crate::cases::run_case;
use crate::support::column;

#[test]
#[ignore = "make accuracy"]
fn long_run_a_shelf_ten_sds_from_the_peak_is_drawn() {
    // By quadrature of an independent likelihood. The peak alone has an sd of 0.096.
    let right = 0.1348;
    for seed in 1..=3 {
        let seeded = format!("seed = {seed}");
        let report = run_case("shelf-beside-a-peak", &[("format = 1", &seeded)]);
        assert_eq!(report.failed_checks().count(), 0, "{}", report.headline);
        let sd = column(&report, "parameters", "sd")[1];
        assert!((sd / right - 1.0).abs() < 0.15, "seed {seed}: {sd}");
    }
}
