//! Learned terms, forecasts and formulas, against the models that made the data.

use crate::support::{assert_close, column, error_of, largest_error, run, study};
use isocline::error::{Error, Result};
use isocline::math::{mean, quantile, sd, sorted};
use isocline::report::Report;
use isocline::study::Run;
use isocline::table::Table;
use isocline::work::{Context, Host, Inline, Job, Runner, Task};
use std::rc::Rc;

const ORBIT: &str = "x' = 1.5*x - x*y; y' = -2*y + 0.5*x*y; x(0) = 1; y(0) = 1";
const UDE: &str = "x' = 1.5*x - f; y' = -2*y + g; f = nn(x, y); g = nn(x, y); x(0) = 1; y(0) = 1";
const NEURAL_ODE: &str = "x' = f; y' = g; f, g = nn(x, y); x(0) = 1; y(0) = 1";

fn learning(model: &str, truth: &str, data: &str, learn: &str) -> String {
    study(
        model,
        &format!("[data]\nmodel = \"\"\"{truth}\"\"\"\n{data}\n[learn]\n{learn}"),
    )
}

/// A forecast against the truth after the training window, over all the states.
struct Verdict {
    rmse: f64,
    /// The worst state's RMSE, and its widest band, as shares of its standard deviation.
    relative: f64,
    width: f64,
    coverage: f64,
}

fn judge(report: &Report, table: &str, truth: &str) -> Verdict {
    let times = column(report, table, "time");
    let cut = column(report, "training", "value")[0];
    let exact = run(&study(
        truth,
        &format!(
            "[simulate]\nuntil = {}\nevery = {}",
            times[times.len() - 1],
            times[1]
        ),
    ));
    let first = times.partition_point(|&time| time <= cut);
    let mut squares = Vec::new();
    let mut held = Vec::new();
    let mut relative = Vec::new();
    let mut widths = Vec::new();
    for state in exact.tables["trajectory"].names().skip(1) {
        let [centre, low, high] = ["", "_low", "_high"]
            .map(|side| &column(report, table, &format!("{state}{side}"))[first..]);
        let whole = column(&exact, "trajectory", state);
        let own: Vec<_> = centre
            .iter()
            .zip(&whole[first..])
            .map(|(found, exact)| (found - exact).powi(2))
            .collect();
        held.extend(
            whole[first..]
                .iter()
                .enumerate()
                .map(|(at, exact)| f64::from((low[at]..=high[at]).contains(exact))),
        );
        widths.extend(
            low.iter()
                .zip(high)
                .map(|(low, high)| (high - low) / sd(whole)),
        );
        relative.push(mean(&own).sqrt() / sd(whole));
        squares.extend(own);
    }
    Verdict {
        rmse: mean(&squares).sqrt(),
        relative: largest_error(relative),
        width: largest_error(widths),
        coverage: mean(&held),
    }
}

fn formulas(report: &Report) -> &[String] {
    report.tables["formulas"].text("formula").unwrap()
}

fn passed(report: &Report, name: &str) -> bool {
    report
        .checks
        .iter()
        .any(|check| check.name() == name && check.passed)
}

#[test]
#[ignore = "make accuracy"]
fn long_run_the_defaults_meet_their_targets_on_devgupta_and_others_cases() {
    let none = f64::INFINITY;
    let cases = [
        ("UDE, all the clean data", UDE, 1.0, 0.0, 0.01, 0.01),
        ("UDE, 35%", UDE, 0.35, 0.0, 0.15, 0.02),
        ("UDE, 15%", UDE, 0.15, 0.0, none, 0.05),
        ("UDE, noise 0.05", UDE, 1.0, 0.05, 0.06, 0.03),
        ("UDE, noise 0.3", UDE, 1.0, 0.3, 0.5, 0.15),
        ("Neural ODE, 50%", NEURAL_ODE, 0.5, 0.0, 0.1, none),
    ];
    for (name, model, train, noise, by_network, by_formula) in cases {
        let text = learning(
            model,
            ORBIT,
            &format!("until = 10\nevery = 0.1\nnoise = {noise:?}"),
            &format!("train = {train:?}\nuntil = 20"),
        );
        let reports: Vec<_> = (1..=5)
            .map(|seed| run(&format!("seed = {seed}\n{text}")))
            .collect();
        let median = |table, part: fn(Verdict) -> f64| {
            let values = reports
                .iter()
                .map(|report| part(judge(report, table, ORBIT)));
            // A forecast that blows up is the worst there is. `sorted` would leave it out.
            let values = values.map(|value| if value.is_nan() { f64::INFINITY } else { value });
            quantile(&sorted(values), 0.5)
        };
        let [network, formula] = ["forecast", "formula_forecast"]
            .map(|table| [median(table, |it| it.rmse), median(table, |it| it.coverage)]);
        let width = median("forecast", |it| it.width);
        eprintln!(
            "{name}: RMSE and coverage {network:.5?} by network, {formula:.5?} by formula; widest band {width:.3} sd"
        );
        assert!(
            network[0] <= by_network
                && formula[0] <= by_formula
                && network[1] >= 0.8
                && formula[1] >= 0.8,
            "{name}"
        );
        assert!(reports.iter().all(|report| passed(report, "fit")), "{name}");
        if (train, noise) == (1.0, 0.0) {
            assert!(width < 0.1);
            for (formula, exact) in reports
                .iter()
                .flat_map(|report| formulas(report).iter().zip([1.0, 0.5]))
            {
                assert_close(
                    formula.strip_suffix("*x*y").unwrap().parse().unwrap(),
                    exact,
                    0.01,
                );
            }
            assert!(
                judge(&reports[0], "forecast", &ORBIT.replace("1.5", "1.52")).coverage < 0.8,
                "a wrong truth must fall outside"
            );
        }
    }
}

#[test]
fn saturating_and_epidemic_terms_are_recovered_in_millions_and_years() {
    let cases = [
        (
            "x' = 2*x*(1 - x/5e6) - f; y' = 0.5*f - 0.8*y; x(0) = 2e6; y(0) = 5e5",
            "3*x*y/(x + 1.2e6)",
            "x, y",
            30.0,
            "*x*y/(x + ",
        ),
        (
            "S' = -f; I' = f - 52*I; S(0) = 4.99e6; I(0) = 1e4",
            "3e-5*S*I",
            "S, I",
            0.16,
            "*S*I",
        ),
    ];
    for (known, term, inputs, span, form) in cases {
        let truth = format!("{known}; f = {term}");
        let data = format!("until = {span:?}\nevery = {:?}", span / 100.0);
        let report = run(&learning(
            &format!("{known}; f = nn({inputs})"),
            &truth,
            &data,
            "",
        ));
        let errors =
            ["forecast", "formula_forecast"].map(|table| judge(&report, table, &truth).relative);
        eprintln!("{term}: errors of {errors:.5?} sd by network and by formula");
        assert!(
            errors.iter().all(|&error| error < 0.05) && formulas(&report)[0].contains(form),
            "{:?}",
            formulas(&report)
        );
    }
}

#[test]
fn unknowns_are_fitted_from_gappy_irregular_data_with_a_hidden_state() {
    let times: Vec<_> = (0..70)
        .map(|row| f64::from(row) * 0.2 + 0.08 * f64::from(row * row % 7) / 7.0)
        .collect();
    let exact = run(&study(
        "x' = v; v' = -x - 0.6*x^3 - 0.2*v; x(0) = 2; v(0) = 0",
        &format!("[data]\ntimes = {times:?}\nnoise = 0.01"),
    ));
    let gappy = column(&exact, "data", "x")
        .iter()
        .enumerate()
        .map(|(row, &x)| if row % 6 == 4 { f64::NAN } else { x });
    let file = Table::new()
        .with_numbers("t", times.iter().copied())
        .with_numbers("x", gappy)
        .to_csv();
    let report = run(&study(
        "x' = v; v' = -nn(x) - c*v; v(0) = 0; c ~ lognormal(0, 1)",
        &format!("[data]\ntext = '''\n{file}'''\n[learn]"),
    ));
    assert_eq!(report.tables["fitted"].text("name").unwrap(), ["c", "x(0)"]);
    for (found, exact) in column(&report, "fitted", "network").iter().zip([0.2, 2.0]) {
        assert_close(*found, exact, 0.03);
    }
    let formula = &formulas(&report)[0];
    assert!(
        formula.contains("*x + ") && formula.ends_with("*x^3"),
        "{formula}"
    );
}

#[test]
fn a_candidate_of_the_users_is_found_and_its_model_is_ready_for_infer() {
    let model = "x' = 1 - nn(x, positive = true)";
    let data = "until = 8\nevery = 0.1\nnoise = 0.002";
    let truth = "x' = 1 - 3*x*exp(-0.9*x) ; x(0) = 1.6";
    let report = run(&learning(model, truth, data, "library = ['x*exp(-k*x)']"));
    assert!(
        formulas(&report)[0].contains("*x*exp(-0.9")
            || formulas(&report)[0].contains("*x*exp(-0.89"),
        "{:?}",
        formulas(&report)
    );
    assert!(
        column(&report, "term_nn1", "nn1")
            .iter()
            .all(|&value| value > 0.0)
    );
    let ready = &report.tables["formula_model"].text("model").unwrap()[0];
    let posterior = run(&study(
        ready,
        &format!("[data]\nmodel = \"{truth}\"\n{data}\n[infer]\ndraws = 400"),
    ));
    assert_close(column(&posterior, "parameters", "median")[0], 3.0, 0.03);
}

#[test]
fn phases_train_in_turn() {
    let phases = "phases = [{ optimiser = 'adam', steps = 600, rate = 0.01 }, { optimiser = 'rmsprop', steps = 50 }, { optimiser = 'lbfgs', steps = 300 }]";
    let report = run(&learning(
        UDE,
        ORBIT,
        "until = 3\nevery = 0.1",
        &format!("formulas = false\n{phases}"),
    ));
    let mut labels = report.tables["loss"].text("phase").unwrap().to_vec();
    labels.dedup();
    assert_eq!(labels, ["Adam", "RMSProp", "L-BFGS"]);
    let loss = column(&report, "loss", "training");
    assert!(
        loss[loss.len() - 1] < 1e-3 * loss[0] && passed(&report, "fit"),
        "{loss:?}"
    );
}

#[test]
fn a_fit_to_pure_noise_fails_its_check() {
    let report = run(&learning(
        "x' = nn(x)",
        "x' = 0; x(0) = 5",
        "until = 60\nevery = 1\nnoise = 1",
        "",
    ));
    assert!(!passed(&report, "fit") && report.headline.contains("should not be trusted"));
}

#[test]
fn what_cannot_be_learned_is_refused_with_its_cause() {
    let data = "until = 10\nevery = 0.1";
    let cases = [
        (learning(UDE, ORBIT, data, "train = 0.02"), "too few points"),
        (
            study(UDE, "[data]\ntext = \"t,a,b\\n0,1,2\\n1,2,3\"\n[learn]"),
            "`x`",
        ),
        (
            learning("x' = exp(50*x) + nn(x); x(0) = 1", ORBIT, data, ""),
            "blows up: `x`",
        ),
        (
            learning(
                &UDE.replace("g = nn(x, y", "g = nn(x, y, activation = rleu"),
                ORBIT,
                data,
                "",
            ),
            "Did you mean `relu`?",
        ),
        (
            learning(&UDE.replace("+ g", ""), ORBIT, data, ""),
            "`g` is in no rate",
        ),
        (
            learning(UDE, ORBIT, data, "library = ['x*(y']"),
            "`x*(y` in `learn.library`",
        ),
        (learning(ORBIT, ORBIT, data, ""), "no unknown term"),
        (study(UDE, "[simulate]"), "Choose Learn"),
    ];
    for (text, cause) in cases {
        assert!(
            error_of(&text).contains(cause),
            "{cause}: {}",
            error_of(&text)
        );
    }
}

/// A host whose user presses Stop after so many pauses.
struct Impatient(std::cell::Cell<u32>);

impl Host for Impatient {
    fn workers(&self) -> usize {
        0
    }

    fn submit(
        &self,
        job: Job,
        runner: Runner,
        context: Context,
    ) -> futures::future::LocalBoxFuture<'static, Result<Vec<u8>>> {
        if self.0.get() == 0 {
            Box::pin(async { Err(Error::stopped()) })
        } else {
            Inline.submit(job, runner, context)
        }
    }

    fn pause(&self) -> futures::future::LocalBoxFuture<'static, Result<()>> {
        self.0.set(self.0.get().saturating_sub(1));
        Box::pin(std::future::ready(if self.0.get() == 0 {
            Err(Error::stopped())
        } else {
            Ok(())
        }))
    }
}

#[test]
fn stop_keeps_the_best_fit_so_far() {
    let text = learning(UDE, ORBIT, "until = 10\nevery = 0.1", "until = 12");
    let context = Context::new(Rc::new(Impatient(25.into())), Rc::default(), drop);
    let report = futures::executor::block_on(
        Run {
            text,
            files: Default::default(),
            all_checks: false,
        }
        .run(&context),
    )
    .unwrap();
    assert!(report.notes[0].contains("stopped early") && report.tables["loss"].rows() < 25);
    assert!(judge(&report, "forecast", ORBIT).rmse < 0.5);
}

#[test]
fn lognormal_and_count_observations_are_learned_from_without_starts() {
    let known = "x' = 1.5*x - f; y' = -2*y + g; observe x ~ lognormal(log(x), 0.05); observe y ~ poisson(y)";
    let truth = format!("{known}; f = 0.01*x*y; g = 5e-7*x*y; x(0) = 1e6; y(0) = 100");
    let report = run(&learning(
        &format!("{known}; f = nn(x, y); g = nn(x, y)"),
        &truth,
        "until = 10\nevery = 0.1",
        "",
    ));
    assert!(
        passed(&report, "fit") && passed(&report, "forecast"),
        "{:?}",
        report.checks
    );
    for (formula, exact) in formulas(&report).iter().zip([0.01, 5e-7]) {
        assert_close(
            formula
                .strip_suffix("*x*y")
                .expect(formula)
                .parse()
                .unwrap(),
            exact,
            0.03,
        );
    }
}

#[test]
fn prey_that_crash_far_below_the_noise_are_followed_by_their_logarithm() {
    let truth = "x' = x*(1 - x) - 2*e; y' = e - 0.2*y; e = x*y/(x + 0.2); x(0) = 0.1; y(0) = 0.02";
    let data = "until = 200\nevery = 1\nnoise = 0.03";
    let report = run(&learning(
        "x' = x*(1 - x) - 2*f; y' = f - 0.2*y; f = nn(x, y)",
        truth,
        data,
        "train = 0.7",
    ));
    assert!(
        passed(&report, "fit") && report.notes.concat().contains("kept above zero"),
        "{:?}",
        report.checks
    );
    let Verdict {
        relative, coverage, ..
    } = judge(&report, "forecast", truth);
    assert!(relative < 0.3 && coverage > 0.8, "{relative}, {coverage}");
    assert!(
        formulas(&report)[0].contains("*x*y/(x + 0."),
        "{:?}",
        formulas(&report)
    );
}

#[test]
fn a_wide_network_of_bumps_does_not_settle_on_a_constant() {
    let model = NEURAL_ODE.replace(
        "nn(x, y",
        "nn(x, y, hidden = [40, 40, 40], activation = rbf",
    );
    let report = run(&learning(
        &model,
        ORBIT,
        "until = 10\nevery = 0.1",
        "train = 0.5\nuntil = 20\nensemble = 1\nformulas = false",
    ));
    let rmse = judge(&report, "forecast", ORBIT).rmse;
    assert!(rmse < 0.1, "{rmse}");
}

#[test]
fn a_term_of_time_follows_several_seasons() {
    let data = "model = \"x' = -x + cos(2*t); x(0) = 1\"\nuntil = 15\nevery = 0.15\nnoise = 0.02";
    let report = run(&study(
        "x' = -x + f\nf = nn(t)",
        &format!("[data]\n{data}\n[learn]\nformulas = false"),
    ));
    let inner = column(&report, "term_f", "t")
        .iter()
        .zip(column(&report, "term_f", "f"));
    let errors = inner
        .filter(|(time, _)| (1.0..14.0).contains(*time))
        .map(|(time, term)| term - (2.0 * time).cos());
    let worst = largest_error(errors);
    assert!(worst < 0.2, "{worst}");
}

#[test]
fn a_column_of_changes_is_given_its_fit() {
    let truth =
        "model = \"C' = 2 - C; C(0) = 0; observe gain = change(C)\"\nuntil = 4\nevery = 0.2";
    let report = run(&study(
        "C' = nn(C); C(0) = 0; observe gain ~ normal(change(C), 0.01)",
        &format!("[data]\n{truth}\n[learn]"),
    ));
    let expected = column(&report, "expected", "gain");
    assert!(expected[0].is_nan());
    assert!(
        (expected[1] - 2.0 * (1.0 - libm::exp(-0.2))).abs() < 0.01,
        "{expected:?}"
    );
}

#[test]
fn noise_that_grows_with_the_level_is_noticed_and_even_noise_is_not() {
    let learned = |law: &str, start: f64| {
        let truth = format!("N' = 0.6*N*(1 - N/2000); N(0) = {start}; observe N ~ {law}");
        run(&study(
            "N' = nn(N)",
            &format!("[data]\nmodel = \"{truth}\"\nuntil = 24\nevery = 1\n[learn]"),
        ))
    };
    let is_noticed = |report: &Report| report.notes.iter().any(|note| note.contains("lognormal"));
    let growing = learned("lognormal(log(N), 0.05)", 1.0);
    let formula = &growing.tables["formulas"].text("formula").unwrap()[0];
    assert!(
        is_noticed(&growing) && formula.ends_with("N^2"),
        "{formula}"
    );
    assert_close(
        formula.split('*').next().unwrap().parse().unwrap(),
        0.6,
        0.02,
    );
    assert_eq!(growing.tables["fitted"].text("name").unwrap()[0], "sigma1");
    assert_close(column(&growing, "fitted", "formula")[0], 0.05, 0.4);
    let ready = &growing.tables["formula_model"].text("model").unwrap()[0];
    assert!(ready.contains("sigma1 ~ "), "{ready}");
    assert!(!is_noticed(&learned("normal(N, 30)", 150.0)));
}
