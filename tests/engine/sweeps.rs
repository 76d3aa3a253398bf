//! Sweeps: their cases, their measures, and what they reuse.

use crate::support::{assert_close, column, error_of, run, study};
use isocline::math::mean;
use isocline::study::Run;
use isocline::work::{Context, Event, Inline, Task};
use std::cell::Cell;
use std::rc::Rc;

const EPIDEMIC: &str =
    "S' = -beta*S*I/N; I' = beta*S*I/N - gamma*I; S(0) = N - 5; I(0) = 5; N = 1000
                        beta ~ uniform(0.5, 3); gamma ~ uniform(0.1, 1); observe ill ~ poisson(I)";

#[test]
fn each_case_is_the_study_with_its_keys_changed() {
    let sections = "[simulate]\nevery = 0.5\nuntil = 1\n[sweep]\nvary = { 'model.k' = [1, 2.5], simulate.until = [1, 2] }";
    let report = run(&study("x' = -k*x; x(0) = 1; k = 7", sections));
    assert_eq!(
        report.tables["sweep"].names().take(5).collect::<Vec<_>>(),
        ["model.k", "simulate.until", "repeat", "status", "x_mean"]
    );
    assert_eq!(column(&report, "sweep", "model.k"), [1.0, 1.0, 2.5, 2.5]);
    for (row, (k, rows)) in [(1.0, 3), (1.0, 5), (2.5, 3), (2.5, 5)]
        .into_iter()
        .enumerate()
    {
        let exact: Vec<_> = (0..rows)
            .map(|row| (-k * f64::from(row) / 2.0).exp())
            .collect();
        assert_close(column(&report, "sweep", "x_mean")[row], mean(&exact), 1e-8);
    }
    assert_eq!(
        report.tables["case_trajectory"].text("case").unwrap()[3],
        "k = 1, until = 2"
    );
}

#[test]
fn a_sweep_over_truths_measures_an_epidemics_posterior() {
    let truths = "'data.truth' = [{ beta = 1, gamma = 0.3 }, { beta = 2, gamma = 0.5 }]";
    let report = run(&study(
        EPIDEMIC,
        &format!(
            "[data]\nuntil = 20\nevery = 1\n[infer]\ndraws = 1000\n[sweep]\nrepeats = 10\nvary = {{ {truths} }}"
        ),
    ));
    let [truth, median, error, covered] = [
        "data.truth.beta",
        "beta_median",
        "beta_error",
        "beta_covered",
    ]
    .map(|name| column(&report, "sweep", name));
    assert!(
        (0..20)
            .all(|row| error[row] == (median[row] / truth[row] - 1.0).abs() && error[row] < 0.05)
    );
    assert!(mean(covered) >= 0.8 && median.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn repeats_on_fresh_data_reuse_one_flow() {
    let jobs = |repeats: u32| {
        let sections = format!(
            "[data]\nrows = 5\n[infer]\nmethod = 'nle'\nsimulations = 500\nrounds = 1\n[sweep]\nrepeats = {repeats}"
        );
        let text = study(
            "a ~ uniform(0, 1); draw z ~ normal(a, 0.3); observe y = z",
            &sections,
        );
        let memo = Rc::default();
        let progress = Rc::new(Cell::new(0.0));
        let seen = progress.clone();
        let context = Context::new(Rc::new(Inline), Rc::clone(&memo), move |event| {
            if let Event::Progress(share) = event {
                seen.set(share);
            }
        });
        let report = futures::executor::block_on(
            Run {
                text,
                files: Default::default(),
                all_checks: false,
            }
            .run(&context),
        )
        .unwrap();
        assert_eq!(
            (report.tables["sweep"].rows(), progress.get()),
            (repeats as usize, 1.0)
        );
        let stages: Vec<_> = memo
            .save()
            .into_iter()
            .map(|(label, value)| (label.key, value))
            .collect();
        assert!(!stages.is_empty());
        stages
    };
    assert!(
        jobs(1) == jobs(4),
        "more repeats must leave the same stages"
    );
}

#[test]
fn a_case_that_fails_is_marked_and_the_others_go_on() {
    let sections = "[simulate]\nuntil = 3\n[sweep.variants]\nwild = { 'model.k' = 1 }\nodd = { solver.step = 'x' }\ntame = { 'model.k' = -1 }";
    let report = run(&study("x' = k*x^2; x(0) = 1; k = 0", sections));
    let status = report.tables["sweep"].text("status").unwrap();
    assert!(
        status[0].starts_with("failed")
            && status[0].contains("blows up")
            && status[1].contains("expected a number"),
        "{status:?}"
    );
    assert_eq!(status[2], "ok");
    assert!(
        column(&report, "sweep", "x_mean")[0].is_nan()
            && column(&report, "sweep", "x_mean")[2] < 1.0
            && !report.checks[0].passed
    );
}

#[test]
fn a_key_that_does_not_exist_is_refused_by_name() {
    let cases = [
        ("infer.drows", "`draws`"),
        ("data.truth.betta", "`beta`"),
        ("model.n", "`N`"),
        ("learn.train", "not `[learn]`"),
        ("nothing.at.all", "Choose from"),
        ("N", "`model.N`"),
        ("seed.x", ""),
        ("sweep.repeats", ""),
    ];
    for (key, hint) in cases {
        let error = error_of(&study(
            EPIDEMIC,
            &format!("seed = 1\n[data]\nuntil = 9\n[infer]\n[sweep]\nvary = {{ '{key}' = [1] }}"),
        ));
        assert!(
            error.contains(&format!("`{key}`")) && error.contains(hint),
            "{error}"
        );
    }
    assert!(error_of(&study(EPIDEMIC, "[sweep]\nrepeats = 20000")).contains("limit of 10,000"));
}
