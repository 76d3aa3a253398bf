//! Whole inferences against known posteriors, and the checks on data that should fail them.

use crate::cases::run_case;
use crate::references::{self, errors};
use crate::support::{
    PREDATOR_PREY, assert_close, column, error_of, run, run_with, shared_file, study,
};
use isocline::math::{mean, sd};
use isocline::report::Report;
use isocline::study::Run;
use isocline::work::{Context, Inline, Task, run_inline};
use std::rc::Rc;

/// A small budget, for tests of what happens and not of how well.
const QUICK: &str = "simulations = 3000\nrounds = 1\nflow = { ensemble = 1, epochs = 20, hidden = [16], transforms = 1 }";

fn failed(report: &Report) -> Vec<&str> {
    report
        .checks
        .iter()
        .filter(|check| !check.passed)
        .map(|check| check.name())
        .collect()
}

#[track_caller]
fn assert_matches(report: &Report, reference: &references::Moments, shift: f64, stretch: f64) {
    let found = errors(report, reference);
    assert!(
        found.0 < shift && found.1 < stretch,
        "{found:?}: {} {}",
        report.headline,
        report.notes[0]
    );
    assert!(failed(report).is_empty(), "{:?}", report.checks);
}

fn exact_moments(report: &Report, names: [&str; 2]) -> [(f64, f64); 2] {
    names
        .map(|name| column(report, "exact_draws", name))
        .map(|draws| (mean(draws), sd(draws)))
}

#[test]
fn every_method_recovers_a_known_gaussian_posterior() {
    let model = "a ~ normal(0, 1)\nb ~ normal(0, 1)\nobserve u ~ normal(a, 0.5)\nobserve v ~ normal(a + b, 0.5)";
    // Two rows lack a cell each, so each column has two values: the precision is [[17, 8], [8, 9]].
    let data = r#"text = "u,v\n0.5,1.2\nNA,0.8\n0.9,NA""#;
    let exact = [(58.4, 9.0), (27.2, 17.0)]
        .map(|(mean, variance)| (mean / 89.0, f64::sqrt(variance / 89.0)));
    for (method, tolerance) in [("auto", 0.07), ("nle", 0.15), ("npe", 0.15)] {
        let settings = "simulations = 20000\nrounds = 1\nflow = { bijection = \"affine\", hidden = [8], epochs = 10 }";
        let report = run(&study(
            model,
            &format!("[data]\n{data}\n[infer]\nmethod = \"{method}\"\n{settings}"),
        ));
        assert_matches(&report, &exact, tolerance, tolerance);
        assert_eq!(report.notes[0].contains("exact"), method == "auto");
        assert!(
            errors(&report, &[(exact[0].0 + 0.1, exact[0].1)]).0 > tolerance,
            "a third of an sd must show"
        );
    }
}

#[test]
fn runs_that_fail_are_accounted_for() {
    let settings =
        "simulations = 20000\nrounds = 1\nflow = { hidden = [16], epochs = 10, transforms = 1 }";
    let report = run(&study(
        references::FAILING,
        &format!("[data]\ntext = \"y\\n0.9\\n0.5\"\n[infer]\n{settings}"),
    ));
    assert_matches(&report, &references::failing(&[0.9, 0.5], 2.0), 0.2, 0.2);
    assert!(
        errors(&report, &references::failing(&[0.9, 0.5], 0.0)).0 > 0.5,
        "dropping them must show"
    );
    assert!(
        report.tables["runs"]
            .text("status")
            .unwrap()
            .contains(&"failed".into())
    );
}

#[test]
fn counts_match_their_conjugate_posterior_over_rounds() {
    let model = "rate ~ gamma(2, 0.5)\nobserve n ~ poisson(rate)";
    let settings = "method = \"neural\"\nsimulations = 20000\ncompare = true\nflow = { hidden = [16], epochs = 15 }";
    let report = run(&study(
        model,
        &format!("[data]\ntruth = {{ rate = 1.5 }}\nrows = 30\n[infer]\n{settings}"),
    ));
    let shape = 2.0 + column(&report, "data", "n").iter().sum::<f64>();
    assert_matches(&report, &[(shape / 30.5, shape.sqrt() / 30.5)], 0.25, 0.2);
    assert_eq!(report.tables["exact_draws"].rows(), 4000);
}

#[test]
fn the_bias_of_a_poor_flow_is_taken_out_of_many_rows() {
    let flow = "bijection = \"affine\", transforms = 1, hidden = [4], epochs = 2, rate = 0.2, decay = false, batch = 32";
    let settings = format!(
        "method = \"nle\"\nsimulations = 200000\ncompare = true\nflow = {{ {flow}, ensemble = 1 }}"
    );
    let data = "truth = { mu = 1, sigma = 0.7 }\nrows = 400";
    let report = run(&study(
        references::NORMAL_ROWS,
        &format!("[data]\n{data}\n[infer]\n{settings}"),
    ));
    let removed: f64 = report.notes[1].split(' ').nth(3).unwrap().parse().unwrap();
    let (left, _) = errors(&report, &exact_moments(&report, ["mu", "sigma"]));
    assert!(
        left < 0.25 && removed > 0.6,
        "{removed} sd was removed, and {left} is left"
    );
}

#[test]
fn a_learned_summary_of_a_series_with_gaps_gives_the_exact_posterior() {
    let model = "x' = -k*x\nx(0) = 2\nk ~ uniform(0.1, 1)\ns ~ uniform(0.05, 0.4)\nobserve y ~ normal(x, s)";
    let times: Vec<f64> = (1..=40)
        .map(|row| f64::from(row) / 6.0 + 0.1 * f64::from(row % 3))
        .collect();
    let data = format!("truth = {{ k = 0.4, s = 0.15 }}\ntimes = {times:?}");
    let settings = "method = \"neural\"\nsimulations = 9000\ncompare = true\nflow = { ensemble = 1, epochs = 40 }";
    let report = run(&study(
        model,
        &format!("[data]\n{data}\n[infer]\n{settings}"),
    ));
    let exact = exact_moments(&report, ["k", "s"]);
    assert!(report.notes[0].contains("summary"));
    assert_matches(&report, &exact, 0.35, 0.25);
    assert!(
        errors(&report, &[(exact[0].0 + exact[0].1, exact[0].1)]).0 > 0.35,
        "a shift of one sd must show"
    );
}

#[test]
fn mirror_modes_get_the_weights_that_the_prior_gives_them() {
    // The prior's densities at 2 and -2 are in the ratio e to 1.
    let model = "a ~ normal(1, 2)\nobserve y ~ normal(a^2, 0.2)";
    for method in ["exact", "neural"] {
        let settings = format!(
            "method = \"{method}\"\nsimulations = 9000\nrounds = 3\nflow = {{ hidden = [16], epochs = 30 }}"
        );
        let report = run(&study(
            model,
            &format!("[data]\ntext = \"y\\n4\"\n[infer]\n{settings}"),
        ));
        let positive = column(&report, "draws", "a")
            .iter()
            .filter(|&&a| a > 0.0)
            .count();
        assert_close(positive as f64 / 4000.0, 0.731, 0.06);
        assert!(
            report
                .notes
                .iter()
                .any(|note| note.contains("separate modes")),
            "{method}"
        );
    }
}

#[track_caller]
fn assert_recovers(report: &Report, truth: [f64; 2]) {
    for (&found, truth) in column(report, "parameters", "median").iter().zip(truth) {
        assert_close(found, truth, 0.1);
    }
    assert_eq!(failed(report), [""; 0]);
    assert!(
        column(report, "parameters", "ess")
            .iter()
            .all(|&size| size > 1000.0)
    );
}

#[test]
fn cycles_give_their_truth_and_new_data_reuse_the_flow() {
    let context = Context::new(Rc::new(Inline), Rc::default(), drop);
    let infer = |data: &str| {
        let text = study(
            PREDATOR_PREY,
            &format!("[solver]\nstep = 0.01\n[data]\n{data}\n[infer]"),
        );
        futures::executor::block_on(
            Run {
                text,
                files: Default::default(),
                all_checks: false,
            }
            .run(&context),
        )
        .unwrap()
    };
    let first = infer("truth = { m = 0.4, h = 0.25 }\nrows = 20");
    assert_recovers(&first, [0.4, 0.25]);
    let rows = |scale: f64, period: f64| {
        let rows: String = column(&first, "data", "x_amp")
            .iter()
            .map(|x| format!("{},0.4,{period}\\n", x * scale))
            .collect();
        format!("text = \"x_amp,y_amp,period\\n{rows}\"")
    };
    let scaled = infer(&rows(1000.0, 30.0));
    assert!(
        scaled.headline.starts_with("There is no estimate")
            && scaled.headline.contains("`x_amp` is"),
        "{}",
        scaled.headline
    );
    assert!(
        infer(&rows(0.3, 45.0))
            .headline
            .contains("no simulation has them together")
    );
    assert_eq!(
        context.seconds()["train"],
        first.seconds["train"],
        "the flow was trained once"
    );
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ISOCLINE_SHARED")]
fn the_authors_cycles_give_their_truth() {
    let file = shared_file("data/cycles/hou-rubin-cycles.csv");
    let text = String::from_utf8(file).unwrap();
    let theirs: Vec<_> = text
        .lines()
        .filter(|line| line.starts_with("0.30,0.30,"))
        .skip(2)
        .take(20)
        .collect();
    let data = format!(
        "text = \"m,h,cycle,x_amp,y_amp,period\\n{}\"",
        theirs.join("\\n")
    );
    let sections = format!("[solver]\nstep = 0.01\n[data]\n{data}\n[infer]");
    assert_recovers(&run(&study(PREDATOR_PREY, &sections)), [0.3, 0.3]);
}

#[test]
fn every_design_and_baseline_finds_the_truth() {
    let cases = [
        ("grid = 0.1\nindependent = true", 15..16),
        ("design = \"fresh\"\npairs = 1000", 1000..1001),
        (
            "design = \"grid\"\nsimulations = 100\nfetcher = \"kriging\"",
            85..101,
        ),
        ("design = \"adaptive\"\nsimulations = 100", 100..101),
        (
            "design = \"latin\"\nsimulations = 200\nflow.scaling = \"zscore\"",
            160..240,
        ),
        (
            "method = \"gmm\"\nsimulations = 200\npairs = 2000",
            200..201,
        ),
        ("method = \"knn\"\nsimulations = 200", 200..201),
    ];
    for (settings, runs) in cases {
        let data = "[solver]\nstep = 0.02\n[data]\ntruth = { m = 0.4, h = 0.3 }\nrows = 20";
        let report = run(&study(
            PREDATOR_PREY,
            &format!("{data}\n[infer]\n{settings}\nflow.epochs = 30"),
        ));
        assert!(
            runs.contains(&report.tables["runs"].rows()),
            "{settings}: {}",
            report.tables["runs"].rows()
        );
        let medians = column(&report, "parameters", "median");
        assert!(
            (medians[0] - 0.4).abs() < 0.04 && (medians[1] - 0.3).abs() < 0.04,
            "{settings}: {medians:?}"
        );
    }
}

#[test]
fn a_food_chain_of_three_states_needs_no_code_of_its_own() {
    let model = "
        w = noise()
        grass' = growth*grass*(1 - grass) - bite*grass*voles/(grass + 0.25) + jitter*grass*w
        voles' = 0.6*bite*grass*voles/(grass + 0.25) - 0.25*voles - 0.1*voles*owls
        owls' = 0.3*(voles - owls)
        grass(0) = 0.5; voles(0) = 0.2; owls(0) = 0.1
        growth ~ uniform(0.8, 1.6); bite ~ uniform(0.9, 1.5); jitter ~ uniform(0.02, 0.15)
        observe lush, plague, wait = cycles(grass, voles, cross = 0.25, via = 0.2)";
    let data = "truth = { growth = 1.3, bite = 1.1, jitter = 0.06 }\nrows = 30";
    let fit = |solver: &str| run(&study(model, &format!("{solver}\n[data]\n{data}\n[infer]")));
    assert_eq!(failed(&fit("[solver]\nstep = 0.02")), ["step"]);
    let report = fit("");
    let [means, sds] = ["mean", "sd"].map(|name| column(&report, "parameters", name));
    for (at, (truth, range)) in [(1.3, 0.8), (1.1, 0.6), (0.06, 0.13)]
        .into_iter()
        .enumerate()
    {
        assert!(
            (means[at] - truth).abs() < 3.5 * sds[at] && sds[at] < 0.1 * range,
            "{}",
            report.headline
        );
    }
    assert!(failed(&report).is_empty(), "{:?}", report.checks);
}

const LYNX_HARE: &str = include_str!("../../examples/lynx-hare.toml");
const INFLUENZA: &str = include_str!("../../examples/influenza.toml");

#[track_caller]
fn assert_matches_closely(report: &Report, reference: &references::Moments) {
    assert_matches(report, reference, 0.15, 0.1);
    assert!(
        column(report, "parameters", "ess")
            .iter()
            .all(|&size| size >= 2000.0)
    );
}

#[test]
fn lynx_hare_and_influenza_match_their_references() {
    assert_matches_closely(&run(LYNX_HARE), &references::LYNX_HARE);
    assert_matches_closely(&run(INFLUENZA), &references::INFLUENZA);
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ISOCLINE_SHARED")]
fn the_published_lynx_hare_and_influenza_files_match_them_too() {
    let with_file = |example: &str, name: &str, keys: &str| {
        let (model, _) = example.split_once("[data]").unwrap();
        let text = format!("{model}[data]\nfile = \"{name}\"\n{keys}\n[infer]");
        run_with(
            &text,
            &[(name, &shared_file(&format!("data/series/{name}")))],
        )
    };
    let lynx_hare = with_file(LYNX_HARE, "hudson-bay-lynx-hare.csv", "");
    assert_matches_closely(&lynx_hare, &references::LYNX_HARE);
    let influenza = with_file(INFLUENZA, "influenza_england_1978_school.csv", "start = -1");
    assert_matches_closely(&influenza, &references::INFLUENZA);
}

const DECAY: &str =
    "x' = -k*x\nx(0) ~ lognormal(0, 1)\nk ~ uniform(0.1, 1)\nobserve y ~ normal(x, 0.02)";

#[test]
fn optima_along_one_ridge_are_not_separate_modes() {
    let report = run_case("single-ridge", &[]);
    assert_eq!(failed(&report), [""; 0]);
    let notes = report.notes.join(" ");
    assert!(
        !notes.contains("separate modes") && notes.contains("trade off"),
        "{notes}"
    );
}

#[test]
fn bands_hold_the_truth_and_the_data() {
    let data = "truth = { k = 0.4, \"x(0)\" = 2 }\nuntil = 10\nevery = 0.1";
    let report = run(&study(
        DECAY,
        &format!("[data]\n{data}\n[infer]\nuntil = 15"),
    ));
    let held = |table: &str, name: &str, values: Vec<f64>| {
        let [low, high] =
            ["low", "high"].map(|end| column(&report, table, &format!("{name}_{end}")));
        (0..values.len())
            .filter(|&row| (low[row]..=high[row]).contains(&values[row]))
            .count() as f64
            / values.len() as f64
    };
    let times = column(&report, "forecast", "time");
    assert_eq!((times[0], times[times.len() - 1]), (0.0, 15.0));
    assert!(
        held(
            "forecast",
            "x",
            times.iter().map(|time| 2.0 * (-0.4 * time).exp()).collect()
        ) > 0.9
    );
    assert!(
        held(
            "forecast",
            "x",
            times
                .iter()
                .map(|time| 2.0 * (-0.42 * time).exp())
                .collect()
        ) < 0.2
    );
    assert!((0.88..1.0).contains(&held(
        "predictive",
        "y",
        column(&report, "data", "y").to_vec()
    )));
}

#[test]
fn each_fault_fails_its_own_check() {
    let fails = |model: &str, data: &str, settings: &str| {
        let report = run(&study(
            model,
            &format!("[data]\n{data}\n[infer]\n{settings}"),
        ));
        assert!(
            !report.headline.starts_with("With 95%"),
            "{}",
            report.headline
        );
        failed(&report).join(", ")
    };
    assert!(
        fails(DECAY, "truth = { k = 1.1 }\nuntil = 10\nevery = 0.1", "").contains("prior edge")
    );
    let wavy = "model = \"x' = -0.4*x + 0.1*sin(2*t)\\nx(0) = 1\\nobserve y ~ normal(x, 0.02)\"\nuntil = 10\nevery = 0.1";
    assert_eq!(fails(DECAY, wavy, ""), "predictive");
    assert_eq!(
        fails(
            "a ~ normal(0, 1)\nobserve y ~ normal(a, 1000)",
            "rows = 5",
            ""
        ),
        "contraction"
    );
    let neural = format!("method = \"nle\"\n{QUICK}");
    assert!(
        fails(
            references::NORMAL_ROWS,
            "truth = { mu = 5.8, sigma = 1 }\nrows = 30",
            &neural
        )
        .contains("prior edge")
    );
    assert!(
        fails(
            references::NORMAL_ROWS,
            "truth = { mu = 900 }\nrows = 5",
            &neural
        )
        .contains("data in range")
    );
}

#[test]
fn a_truth_outside_the_prior_shows_even_when_other_unknowns_make_up_for_it() {
    let model = |most: u32| {
        let priors = format!(
            "r ~ lognormal(log(0.2), 0.7)\nK ~ uniform(50, {most})\nsigma ~ uniform(0, 0.4)"
        );
        // No filter can follow an event on an exact row, so only the network's own checks can show the fault.
        let observed =
            "e' = -2*e + 2*noise(); e(0) = 0; at t = 2: e = -e; observe n = N + sqrt(N)*e";
        format!("w = noise()\nN' = r*N*(1 - N/K) + sigma*N*w\nN(0) = 10\n{priors}\n{observed}")
    };
    let data = "truth = { r = 0.3, K = 240, sigma = 0.12 }\nuntil = 58\nevery = 2";
    let sections = format!(
        "[solver]\nstep = 0.05\n[data]\n{data}\n[infer]\n{}",
        QUICK.replace("3000", "10000")
    );
    assert!(!failed(&run(&study(&model(150), &sections))).is_empty());
    assert_eq!(failed(&run(&study(&model(400), &sections))), [""; 0]);
}

#[test]
fn a_bad_fit_to_a_short_series_fails_and_an_idle_unknown_is_not_quoted() {
    let fit = |model: &str, rows: &str| {
        let model = format!("x' = -k*x\nk ~ lognormal(0, 1)\n{model}");
        run(&study(
            &model,
            &format!(
                "[data]\nstart = 'first'\ntext = \"t,y\\n{}\"\n[infer]",
                rows.replace(' ', "\\n")
            ),
        ))
    };
    let plain = "x(0) = 10\nobserve y ~ normal(x, 0.3)";
    let decay = "0,10 1,6 2,3.7 3,2.2 4,1.3";
    assert!(
        failed(&fit(plain, &decay[5..])).contains(&"predictive"),
        "the first row is not the start"
    );
    assert!(
        failed(&fit(plain, "0,10 1,6 2,8.7 3,5.3 4,3.2")).contains(&"predictive"),
        "a dose is left out"
    );
    assert!(
        failed(&fit("x(0) = 10\nobserve y ~ lognormal(x, 0.3)", decay)).contains(&"predictive"),
        "no log"
    );
    let sound = fit(
        "x(0) ~ normal(8, 3)\nobserve y ~ normal(x, s)\ns ~ uniform(0.2, 0.21)",
        decay,
    );
    assert!(
        failed(&sound).is_empty() && sound.headline.ends_with("nothing about s."),
        "{}",
        sound.headline
    );
}

#[test]
fn an_undertrained_flow_fails_calibration() {
    let calibrated = |settings: &str| {
        let text = study(
            references::NORMAL_ROWS,
            &format!(
                "[data]\ntruth = {{ mu = 1, sigma = 1 }}\nrows = 10\n[infer]\nmethod = \"nle\"\n{settings}"
            ),
        );
        let report = run_inline(async |context| {
            Run {
                text,
                files: Default::default(),
                all_checks: true,
            }
            .run(context)
            .await
        })
        .unwrap();
        assert_eq!(report.tables["calibration"].rows(), 38);
        !failed(&report).contains(&"calibration")
    };
    assert!(calibrated(&QUICK.replace("3000", "20000")));
    assert!(!calibrated(&QUICK.replace("epochs = 20", "epochs = 1")));
}

#[test]
fn bad_requests_are_refused_by_name() {
    let refusal = |model: &str, settings: &str| {
        error_of(&study(
            model,
            &format!("[data]\ntext = \"y\\n3\"\n[infer]\n{settings}"),
        ))
    };
    let plain = references::NORMAL_ROWS;
    assert!(refusal(plain, "draws = 2000000").contains("`infer.draws` is 2,000,000"));
    assert!(
        refusal(plain, "method = \"nle\"\nflow = { hidden = [1000, 1000] }")
            .contains("limit of 500,000")
    );
    assert!(refusal(plain, "method = \"nle\"\ngrid = 0.1").contains("`cycles`"));
    assert!(
        refusal(references::FAILING, "method = \"exact\"")
            .contains("because the model has a `draw`")
    );
    assert!(
        refusal("a ~ uniform(0, 1)\nobserve y ~ uniform(0, a)", "")
            .contains("cannot produce these data")
    );
    assert!(
        refusal("a ~ uniform(0, 1)\nobserve y = log(-a)", QUICK)
            .contains("Only 0 of 3,000 runs were usable")
    );
    assert!(refusal("a ~ uniform(0, 1)\nobserve y = a > 2", QUICK).contains("the same values"));
}
