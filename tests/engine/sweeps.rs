//! Sweeps: their cases, their measures, and what they reuse.

use crate::support::{assert_close, column, error_of, run, study};
use futures::future::LocalBoxFuture;
use isocline::appearance::Appearance;
use isocline::error::{Error, Result};
use isocline::math::mean;
use isocline::plot::{Figure, FigureKind, Shape, figures_of_result};
use isocline::report::Report;
use isocline::study::edit::{Draft, typed};
use isocline::study::{Run, VariedKey};
use isocline::work::{Context, Event, Host, Inline, Job, Runner, Task};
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

const DECAY: &str = "x' = -k*x; x(0) = 1; k = 0.5";

fn vary(keys: &str) -> String {
    format!("[sweep]\nvary = {{ {keys} }}")
}

fn figure(report: &Report, kind: FigureKind) -> Figure {
    let figures = figures_of_result(&report.tables, &Appearance::default());
    figures.into_iter().find(|it| it.kind == kind).unwrap()
}

#[test]
fn cases_without_an_end_of_their_own_share_one() {
    for data in ["", "[data]\n"] {
        let report = run(&study(
            DECAY,
            &format!("{data}{}", vary("'model.k' = [0.1, 0.5, 1]")),
        ));
        for (&mean, k) in column(&report, "sweep", "x_mean")
            .iter()
            .zip([0.1, 0.5, 1.0])
        {
            assert_close(mean, 1.0 / (500.0 * k), 0.02);
        }
        assert!(
            report.notes[0].contains("same time, 500"),
            "{:?}",
            report.notes
        );
        assert_eq!(report.failed_checks().count(), 0);
    }
    let given = format!("[simulate]\nuntil = 3\n{}", vary("'model.k' = [0.1, 1]"));
    assert_eq!(run(&study(DECAY, &given)).notes, [""; 0]);
}

#[test]
fn a_quicker_epidemic_leaves_fewer_susceptible() {
    let model = "S' = -beta*S*I; I' = beta*S*I - 0.1*I; S(0) = 0.99; I(0) = 0.01; beta = 0.3";
    let report = run(&study(model, &vary("'model.beta' = [0.15, 0.3, 0.6, 1.2]")));
    assert!(column(&report, "sweep", "S_mean").is_sorted_by(|a, b| a > b));
    let panels = figure(&report, FigureKind::CaseSeries).panels;
    assert!(panels.len() == 2 && panels.iter().all(|panel| panel.marks.len() == 4));
}

#[test]
fn a_key_that_would_change_nothing_is_refused_by_name() {
    let model = format!("{EPIDEMIC}; spare = 3 # spare");
    let cases = [
        ("", "data.truth.beta", "`simulate.values.beta`"),
        ("", "data.truth.N", "`model.N`"),
        ("[infer]", "simulate.until", "each case runs Infer"),
        ("[infer]", "simulate.values.beta", "each case runs Infer"),
        ("[infer]", "data.truth.spare", "never uses it"),
        ("", "model.spare", "never uses it"),
        ("", "solver.step", "`solver.tolerance`"),
    ];
    for (task, key, hint) in cases {
        let sections = format!(
            "[data]\nuntil = 9\n{task}\n{}",
            vary(&format!("'{key}' = [1, 2]"))
        );
        let error = error_of(&study(&model, &sections));
        let refusal = format!("`{key}`, which would change nothing");
        assert!(error.contains(&refusal) && error.contains(hint), "{error}");
    }
}

#[test]
fn a_key_that_turns_out_to_change_nothing_fails_a_check() {
    let report = run(&study(DECAY, &vary("seed = [1, 2], 'model.k' = [1, 2]")));
    let failed: Vec<_> = report
        .failed_checks()
        .map(|it| it.stated().message)
        .collect();
    assert!(
        failed.len() == 1 && failed[0].starts_with("Varying `seed` changed nothing"),
        "{failed:?}"
    );
}

#[test]
fn an_unknown_is_swept_by_its_value_or_as_a_constant() {
    let model = "x' = -k*x; x(0) = 1; k ~ lognormal(0, 1)";
    let [valued, fixed] = ["simulate.values.k", "model.k"].map(|key| {
        let sections = format!(
            "[simulate]\nuntil = 2\n{}",
            vary(&format!("'{key}' = [1, 2]"))
        );
        column(&run(&study(model, &sections)), "sweep", "x_mean").to_vec()
    });
    assert_close(valued[1], (1.0 - (-4.0_f64).exp()) / 4.0, 1e-5);
    assert_close(fixed[1], valued[1], 1e-8);
}

#[test]
fn a_stopped_sweep_does_not_claim_that_every_case_ran() {
    struct Stoppable(Rc<Cell<bool>>);
    impl Host for Stoppable {
        fn workers(&self) -> usize {
            0
        }

        fn submit(
            &self,
            job: Job,
            runner: Runner,
            context: Context,
        ) -> LocalBoxFuture<'static, Result<Vec<u8>>> {
            Inline.submit(job, runner, context)
        }

        fn pause(&self) -> LocalBoxFuture<'static, Result<()>> {
            let error = self.0.get().then(Error::stopped);
            Box::pin(std::future::ready(error.map_or(Ok(()), Err)))
        }
    }
    let is_stopped = Rc::new(Cell::new(false));
    let host = Rc::new(Stoppable(is_stopped.clone()));
    let context = Context::new(host, Rc::default(), move |event| {
        is_stopped.set(is_stopped.get() || matches!(event, Event::Append(..)));
    });
    let task = Run {
        text: study(DECAY, &vary("'model.k' = [1, 2, 3]")),
        files: Default::default(),
        all_checks: false,
    };
    let report = futures::executor::block_on(task.run(&context)).unwrap();
    assert_eq!(
        report.headline,
        "The sweep was stopped after 1 of its 3 cases."
    );
    assert!(report.checks.iter().all(|check| !check.passed));
    assert!(report.checks[0].stated().message.contains("lack 2 cases"));
}

#[test]
fn each_level_of_noise_is_drawn_with_its_data() {
    let report = run(include_str!("../../examples/devgupta/data.toml"));
    assert_eq!(report.failed_checks().count(), 0);
    for kind in [FigureKind::CaseSeries, FigureKind::CaseOrbits] {
        let dots = figure(&report, kind).panels.into_iter().map(|panel| {
            let mut shapes = panel.marks.into_iter().map(|mark| mark.shape);
            shapes.find(|shape| matches!(shape, Shape::Dots(points) if points.len() == 101))
        });
        let mut dots: Vec<_> = dots.flatten().collect();
        dots.dedup();
        assert_eq!(dots.len(), 4, "{kind:?}");
    }
}

#[test]
fn quick_oscillations_are_measured_and_pictured_whole() {
    let spring = "x' = y; y' = -(2*pi*f)^2*x; x(0) = 1; y(0) = 0; f = 1";
    let sections = format!("[simulate]\nuntil = 1000\n{}", vary("'model.f' = [1, 2]"));
    let report = run(&study(spring, &sections));
    assert_close(column(&report, "sweep", "x_sd")[0], 0.5_f64.sqrt(), 0.02);
    let x = column(&report, "case_trajectory", "x");
    assert!(
        x.chunks_exact(60)
            .all(|part| part.iter().any(|&x| x < -0.9))
    );
    assert!(
        figure(&report, FigureKind::CaseOrbits)
            .caption
            .contains("only the first")
    );
}

#[test]
fn cases_past_the_pictured_ones_are_counted() {
    let values: Vec<_> = (1..=40).collect();
    let report = run(&study(DECAY, &vary(&format!("'model.k' = {values:?}"))));
    let caption = figure(&report, FigureKind::CaseSeries).caption;
    assert!(caption.contains("Only 36 of the 40 cases"), "{caption}");
}

#[test]
fn a_dated_sweep_is_drawn_on_its_calendar() {
    let data = "[data]\ntext = \"date,x\\n2024-03-01,1\\n2024-03-05,0.4\\n2024-03-09,0.1\"\n";
    let report = run(&study(
        DECAY,
        &format!("{data}{}", vary("'model.k' = [0.2, 0.4]")),
    ));
    assert_eq!(
        report.tables["case_trajectory"].text("date").unwrap()[0][..10],
        *"2024-03-01"
    );
    assert!(
        figure(&report, FigureKind::CaseSeries).panels[0]
            .x
            .calendar
            .is_some()
    );
}

#[test]
fn a_form_is_told_what_is_wrong_with_a_key_or_a_value() {
    let draft = Draft::parse(&study(DECAY, "[sweep.vary]\nmodel.k = [1]")).unwrap();
    assert_eq!(
        VariedKey::named(&draft, "model.k").path,
        "sweep.vary.model.k"
    );
    let fault = |key, values| {
        let key = VariedKey::named(&draft, key);
        let checked = key.check(&draft, &typed::list(values).into());
        checked
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default()
    };
    assert_eq!(fault("model.k", "1, 2, 3"), "");
    assert_eq!(fault("model.k", "1/3, -2"), "");
    for (key, values, part) in [
        ("model.k", "1, two", "With `two`"),
        ("model.k", "1-5", "is a range"),
        ("model.k", "1 to 5", "is a range"),
        ("model.k", ",", "needs a list"),
        ("model.kk", "1, 2", "Did you mean `k`?"),
        ("simulate.values.k", "1, 2", "`model.k`"),
        ("seed", "1, 2.5", "whole number"),
    ] {
        assert!(fault(key, values).contains(part), "{}", fault(key, values));
    }
}
