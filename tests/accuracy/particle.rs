//! The particle filter's posteriors with default settings, on ten seeds, against independent references.

use crate::references::{Moments, errors};
use crate::series::{GREAT_TITS, INFLUENZA, LYNX_HARE};
use crate::support::{column, largest_error};
use crate::{Session, has_failure, trials};
use isocline::report::Method;

const SEEDS: usize = 10;

fn check(study: impl Fn(usize) -> String, files: &[(&str, &[u8])], posterior: &Moments) {
    let mut found = Vec::new();
    for seed in 1..=trials(SEEDS) {
        let report = Session::new().run(&study(seed), files, true);
        assert_eq!(report.kind.method(), Some(Method::Particle));
        assert!(!has_failure("failed", &report));
        let sizes = column(&report, "parameters", "ess").iter().copied();
        let effective = sizes.fold(f64::INFINITY, f64::min);
        println!(
            "seed {seed}: {effective:.0} effective draws, {:.2?}",
            report.seconds
        );
        found.push(errors(&report, posterior));
    }
    let (shifts, stretches): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let [shift, stretch] = [shifts, stretches].map(largest_error);
    println!(
        "At worst a mean is {shift:.2} sd off, and an sd {:.0}%",
        100.0 * stretch
    );
    assert!(shift < 0.15 && stretch < 0.15);
}

#[test]
#[ignore = "make accuracy"]
fn filtered_great_tits() {
    check(|seed| GREAT_TITS.study(seed), &[], GREAT_TITS.posterior);
}

#[test]
#[ignore = "make accuracy"]
fn filtered_influenza() {
    check(|seed| INFLUENZA.study(seed), &[], INFLUENZA.posterior);
}

#[test]
#[ignore = "make accuracy"]
fn filtered_lynx_and_hare() {
    check(|seed| LYNX_HARE.study(seed), &[], LYNX_HARE.posterior);
}

#[test]
#[ignore = "make accuracy"]
fn filtered_noisy_epidemic() {
    let text = include_str!("../cases/noisy-epidemic/study.toml");
    // By quadrature over a bootstrap filter of 8,000 particles, written in NumPy.
    check(
        |seed| format!("seed = {seed}\n{text}"),
        &[],
        &[(0.4836, 0.0321)],
    );
}

#[test]
#[ignore = "make accuracy"]
fn filtered_exact_rows() {
    let text = include_str!("../cases/ou-irregular/study.toml");
    let data = include_bytes!("../cases/ou-irregular/data.csv");
    let study =
        |seed| text.replace("seed = 1", &format!("seed = {seed}")) + "method = \"particle\"";
    // By quadrature of the transition density.
    check(study, &[("data.csv", data)], &[(0.125, 0.043)]);
}
