//! The check that replicates share what the model makes them share.

use crate::support::{run, study};
use isocline::report::{Check, Report};
use isocline::study::edit::{Draft, remedy};

const POOLED: &str = "
x' = r*x*(1 - x/K); x(0) ~ lognormal(0, 0.3)
r ~ lognormal(0, 0.5)
K ~ lognormal(4, 0.5)
s ~ lognormal(-2, 0.5)
observe y ~ lognormal(log(x), s)";

/// Five flasks, in which one line of the fitted model is `changed`.
fn flasks(changed: [&str; 2], seed: u32) -> String {
    let model = POOLED.replace(changed[0], changed[1]);
    let keys = format!("seed = {seed}\nreplicates = 5\nuntil = 8\nevery = 1");
    study(
        POOLED,
        &format!("[data]\nmodel = '''{model}'''\n{keys}\n[infer]\ndraws = 400"),
    )
}

fn pooling(report: &Report) -> Option<&Check> {
    report.checks.iter().find(|it| it.name() == "pooling")
}

#[test]
fn flasks_that_differ_only_in_their_starts_and_their_noise_pass() {
    for seed in 1..=2 {
        let report = run(&flasks(["", ""], seed));
        assert!(pooling(&report).unwrap().passed, "{}", report.headline);
    }
}

#[test]
fn the_unknown_that_differs_is_named_and_its_remedy_passes_every_check() {
    let [_, (text, report)] = [("r ~", "r[group] ~"), ("K ~", "K[group] ~")].map(|(old, new)| {
        let text = flasks([old, new], 1);
        let report = run(&text);
        let message = pooling(&report).unwrap().message();
        assert!(message.contains(&format!("`{new} lognormal")), "{message}");
        (text, report)
    });
    let mut draft = Draft::parse(&text).unwrap();
    let remedy = pooling(&report).unwrap().remedy().unwrap();
    let edit = remedy::edit(&remedy, &draft, &report).unwrap();
    edit.apply(&mut draft);
    let mended = run(&draft.to_string());
    assert_eq!(mended.failed_checks().count(), 0, "{}", mended.headline);
}

#[test]
fn there_is_no_check_where_only_the_noise_and_a_population_are_shared() {
    let model = "m[group] ~ normal(mu, 1); mu ~ normal(0, 1); s ~ lognormal(0, 1); observe y ~ normal(m, s)";
    assert!(
        pooling(&run(&study(
            model,
            "[data]\nrows = 4\n[infer]\ndraws = 200"
        )))
        .is_none()
    );
}
