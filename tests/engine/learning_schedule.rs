//! Learn reads rows, noise and `[solver]` as the other verbs do. The data here come from closed forms.

use crate::cases::{attempt_case, run_case};
use crate::support::{assert_close, column, error_of, largest_error, run, study};
use isocline::math::{Seed, mean};
use isocline::report::learning::{Learning, Steps, Unfitted};
use isocline::report::{Finding, Report};
use isocline::table::Table;
use libm::exp;
use rand::RngExt;
use rand_distr::{Distribution, Gamma, Poisson, StandardNormal};

fn times(count: u32, every: f64) -> Vec<f64> {
    (0..count).map(|row| f64::from(row) * every).collect()
}

/// A file with a column that is a function of the time.
fn file(times: &[f64], name: &str, value: impl FnMut(f64) -> f64) -> Table {
    Table::new()
        .with_numbers("t", times.iter().copied())
        .with_numbers(name, times.iter().copied().map(value))
}

/// `more` follows the file, so it begins within `[data]`.
fn learning(model: &str, file: &Table, more: &str) -> String {
    let text = file.to_csv();
    study(model, &format!("[data]\ntext = '''\n{text}'''\n{more}"))
}

fn fitted(report: &Report, name: &str) -> [f64; 2] {
    let names = report.tables["fitted"].text("name").unwrap();
    let row = names.iter().position(|own| own == name).unwrap();
    ["network", "formula"].map(|kind| column(report, "fitted", kind)[row])
}

/// The `c` of a formula that must be `c*x`.
#[track_caller]
fn slope(report: &Report) -> f64 {
    let formula = &report.tables["formulas"].text("formula").unwrap()[0];
    let number = formula.strip_suffix("*x").expect(formula);
    number.parse().expect(formula)
}

/// The largest error of a state's forecast.
fn worst(report: &Report, state: &str, exact: impl Fn(f64) -> f64) -> f64 {
    let pairs = column(report, "forecast", "time").iter();
    let pairs = pairs.zip(column(report, "forecast", state));
    largest_error(pairs.map(|(&time, found)| found - exact(time)))
}

fn findings(report: &Report) -> impl Iterator<Item = &Learning> {
    report.checks.iter().map(|check| match &check.finding {
        Finding::Learning(finding) => finding,
        other => panic!("{other:?}"),
    })
}

#[track_caller]
fn assert_passes(report: &Report) {
    let checks = &report.checks;
    assert!(checks.iter().all(|check| check.passed), "{checks:?}");
}

#[test]
fn a_change_covers_the_interval_that_it_is_given() {
    let total = |time: f64| 10.0 * (1.0 - exp(-0.3 * time));
    let data = file(&times(30, 0.5), "gain", |time| {
        total(time) - total(time - 1.75)
    });
    let error = |over: f64| {
        let model = format!(
            "x' = 3 - nn(x); x(0) = 0; observe gain ~ normal(change(x, over = {over}), 0.002)"
        );
        let report = run(&learning(&model, &data, "[learn]\nformulas = false"));
        let expected = column(&report, "expected", "gain");
        let unseen = expected.iter().take_while(|value| value.is_nan()).count();
        assert_eq!(unseen as f64, (over / 0.5).ceil());
        worst(&report, "x", total)
    };
    assert!(error(1.75) < 0.05, "{}", error(1.75));
    assert!(error(1.5) > 0.5, "another interval must give another path");
}

#[test]
fn rows_on_an_event_see_the_side_that_the_study_names() {
    let troughs = |time: f64| {
        let doses = [0.0, 2.0, 4.0, 6.0].into_iter();
        let given = doses.filter(|&dose| dose < time || dose == 0.0);
        given.map(|dose| 5.0 * exp(-0.4 * (time - dose))).sum()
    };
    let model = "x' = -nn(x); x(0) = 5; at t = 2, 4, 6: x = x + 5";
    let data = file(&times(21, 0.5), "x", troughs);
    let learned = |side: &str| {
        run(&learning(
            model,
            &data,
            &format!("at_events = '{side}'\n[learn]"),
        ))
    };
    let before = learned("before");
    assert_close(slope(&before), 0.4, 1e-3);
    assert!(worst(&before, "x", troughs) < 0.05);
    assert!(worst(&learned("after"), "x", troughs) > 1.0);
}

#[test]
fn rows_that_share_a_time_keep_their_own_inputs() {
    let twice: Vec<_> = times(12, 0.5).iter().flat_map(|&time| [time; 2]).collect();
    let gains = || [1.0, 3.0].into_iter().cycle().take(twice.len());
    let signal = twice.iter().zip(gains());
    let signal: Vec<_> = signal
        .map(|(time, gain)| gain * 4.0 * exp(-0.5 * time))
        .collect();
    let data = Table::new()
        .with_numbers("t", twice.iter().copied())
        .with_numbers("gain", gains())
        .with_numbers("y", signal.iter().copied());
    let model = "x' = -nn(x); x(0) = 4; input gain; observe y ~ normal(gain*x, 0.01)";
    let report = run(&learning(model, &data, "[learn]"));
    assert_close(slope(&report), 0.5, 1e-3);
    let pairs = column(&report, "expected", "y").iter().zip(&signal);
    assert!(largest_error(pairs.map(|(found, exact)| found - exact)) < 0.02);
}

#[test]
fn no_step_crosses_a_pulse_that_recurs() {
    // It is on for a thirtieth of each unit of time, about the quarter, which no row or stage would meet by chance.
    let model = "x' = 30*exp(-400*(1 - sin(2*pi*t))) - nn(x); x(0) = 1";
    let truth = model.replace("nn(x)", "0.5*x");
    let data =
        format!("[data]\nmodel = '''{truth}'''\nuntil = 40\nevery = 1\n[learn]\nensemble = 1");
    assert_close(slope(&run(&study(model, &data))), 0.5, 0.01);
}

#[test]
fn each_row_is_weighted_by_the_sd_that_its_law_gives_it() {
    let rows = times(40, 0.2);
    let is_rough = |time: f64| (time / 0.2).round() % 2.0 == 1.0;
    let exact = |time: f64| 4.0 * exp(-0.5 * time);
    let data = file(&rows, "x", |time| exact(time) + f64::from(is_rough(time)));
    let sds = rows
        .iter()
        .map(|&time| if is_rough(time) { 1.0 } else { 0.002 });
    let data = data.with_numbers("sd", sds);
    let error = |sd: &str| {
        let model = format!("x' = -nn(x); x(0) = 4; input sd; observe x ~ normal(x, {sd})");
        let more = "[learn]\nformulas = false\nuntil = 7.8";
        worst(&run(&learning(&model, &data, more)), "x", exact)
    };
    assert!(error("sd") < 0.01, "{}", error("sd"));
    assert!(error("0.5 + 0*sd") > 0.3);
}

#[test]
fn a_noise_level_is_fitted() {
    let report = run_case("learn-noise-level", &[]);
    for level in fitted(&report, "s") {
        assert_close(level, 0.1, 0.2);
    }
    assert_passes(&report);
    let recipe = "[learn]\nformulas = false\nphases = [{ optimiser = 'lbfgs', steps = 300 }]";
    let by_recipe = run_case("learn-noise-level", &[("[learn]", recipe)]);
    assert_close(fitted(&by_recipe, "s")[0], 0.1, 0.3);
}

#[test]
fn the_unknowns_of_other_laws_are_fitted_and_their_centres_are_not_biased() {
    let exact = |time: f64| 200.0 - 180.0 * exp(-0.5 * time);
    let mut rng = Seed(3).rng();
    let rows = times(300, 0.04);
    let gamma = Gamma::new(4.0, 0.25).unwrap();
    let lognormal = file(&rows, "y", |time| {
        exact(time) * exp(0.6 * rng.sample::<f64, _>(StandardNormal))
    });
    let scaled = file(&rows, "y", |time| exact(time) * gamma.sample(&mut rng));
    let counts = file(&rows, "y", |time| {
        let poisson = Poisson::new(exact(time) * gamma.sample(&mut rng));
        poisson.unwrap().sample(&mut rng)
    });
    let cases = [
        ("lognormal(log(x), k)", lognormal, 0.6),
        ("gamma(k, k/x)", scaled, 4.0),
        ("negative_binomial(x, k)", counts, 4.0),
    ];
    for (law, data, truth) in cases {
        let model =
            format!("x' = 100 - nn(x); x(0) = 20; k ~ lognormal(0.4, 2); observe y ~ {law}");
        let more = "[learn]\nformulas = false\nensemble = 2\nuntil = 11.96";
        let report = run(&learning(&model, &data, more));
        assert_close(fitted(&report, "k")[0], truth, 0.2);
        let over_exact = |values: &[f64]| -> Vec<f64> {
            let pairs = values.iter().zip(&rows);
            pairs.map(|(value, &time)| value / exact(time)).collect()
        };
        // The level that this sample's own likelihood favours. A lognormal's plain mean is a fifth higher.
        let sample = over_exact(data.numbers("y").unwrap());
        let level = if law.starts_with("lognormal") {
            exp(mean(&sample.into_iter().map(libm::log).collect::<Vec<_>>()))
        } else {
            mean(&sample)
        };
        let found = mean(&over_exact(column(&report, "forecast", "x")));
        assert_close(found, level, 0.02);
    }
}

#[test]
fn heavy_tails_discount_outliers() {
    let exact = |time: f64| 4.0 * exp(-0.5 * time);
    let mut rng = Seed(1).rng();
    let data = file(&times(60, 0.1), "x", |time| {
        let outlier = f64::from((time * 10.0).round() % 7.0 == 3.0);
        exact(time) + 3.0 * outlier + 0.02 * rng.sample::<f64, _>(StandardNormal)
    });
    let error = |law: &str| {
        let model = format!("x' = -nn(x); x(0) = 4; s ~ lognormal(-2, 2); observe x ~ {law}");
        let more = "[learn]\nformulas = false\nuntil = 5.9";
        worst(&run(&learning(&model, &data, more)), "x", exact)
    };
    assert!(
        error("student_t(2, x, s)") < 0.04,
        "{}",
        error("student_t(2, x, s)")
    );
    assert!(error("normal(x, s)") > 0.2);
}

#[test]
fn stated_noise_sets_the_band_and_a_law_that_allows_too_little_is_named() {
    let stated = |sd: &str| {
        let law = format!("normal(x, {sd})");
        let edits = [
            ("s ~ lognormal(0, 1)\n", ""),
            ("normal(x, s)", &law),
            ("[learn]", "[learn]\nformulas = false"),
        ];
        let report = run_case("learn-noise-level", &edits);
        let [low, high] = ["x_low", "x_high"].map(|end| column(&report, "forecast", end)[40]);
        (
            high - low,
            report.notes.concat().contains("`observe` line allows"),
        )
    };
    let [small, right, large] = ["0.01", "0.1", "0.5"].map(stated);
    assert!(small.1 && !right.1 && !large.1);
    assert_close(small.0, right.0, 0.3);
    assert_close(large.0, 5.0 * right.0, 0.4);
}

#[test]
fn the_day_of_a_switch_is_fitted_wherever_its_prior_is_centred() {
    for prior in ["uniform(2, 14)", "uniform(0, 7)", "normal(15, 5)"] {
        let report = run_case("learn-switch-day", &[("uniform(2, 14)", prior)]);
        for day in fitted(&report, "day") {
            assert_close(day, 6.0, 0.01);
        }
        assert_close(slope(&report), 0.5, 0.01);
        assert_passes(&report);
    }
}

#[test]
fn an_unknown_that_the_fit_cannot_feel_is_not_shown_as_fitted() {
    let edits = [("t < day", "x < day"), ("[learn]", "[learn]\nensemble = 1")];
    let report = run_case("learn-switch-day", &edits);
    assert!(fitted(&report, "day").iter().all(|day| day.is_nan()));
    let names = vec!["day".into()];
    let unfitted = Learning::Unfitted(Unfitted { names });
    assert!(findings(&report).any(|finding| *finding == unfitted));

    // A prior that knows more than the data is no fault.
    let report = run_case("learn-switch-day", &[("uniform(2, 14)", "normal(6, 1e-5)")]);
    assert!(fitted(&report, "day").iter().all(|day| day.is_nan()));
    assert!(
        report
            .notes
            .concat()
            .contains("For `day`, the data add nothing")
    );
    assert_passes(&report);
}

#[test]
fn stiff_known_terms_are_followed_whether_or_not_the_study_says_so() {
    let unsaid = [("method = \"stiff\"", ""), ("1000*", "1e7*")];
    for edits in [&[][..], &unsaid] {
        let report = run_case("learn-stiff", edits);
        let logistic = |time: f64| 10.0 / (1.0 + 19.0 * exp(-time));
        assert!(worst(&report, "x", logistic) < 0.1);
        let formula = &report.tables["formulas"].text("formula").unwrap()[0];
        assert!(
            formula.contains("*y - ") && formula.ends_with("*y^2"),
            "{formula}"
        );
        assert_passes(&report);
    }
    let explicit = [("\"stiff\"", "\"tsit5\""), ("1000*", "1e7*")];
    let error = attempt_case("learn-stiff", &explicit).err().unwrap();
    assert!(error.message.contains("too stiff"), "{error}");
}

#[test]
fn eulers_method_with_a_step_learns_a_map() {
    let data = file(&times(12, 1.0), "x", |time| 100.0 * libm::pow(0.6, time));
    let learned = |solver: &str| {
        let more = format!("[solver]\n{solver}\n[learn]");
        slope(&run(&learning("x' = -nn(x); x(0) = 100", &data, &more)))
    };
    assert_close(learned("method = 'euler'\nstep = 1"), 0.4, 1e-4);
    assert_close(learned(""), -libm::log(0.6), 1e-3);
}

#[test]
fn a_given_step_or_tolerance_is_kept_and_checked() {
    let data = file(&times(16, 1.0), "x", |time| libm::cos(2.0 * time));
    let model = "x' = v; v' = -4*x + 0.01*nn(x); x(0) = 1; v(0) = 0";
    let solved = |solver: &str| {
        let more = format!("[solver]\n{solver}\n[learn]\nensemble = 1\nformulas = false");
        let report = run(&learning(model, &data, &more));
        let steps = findings(&report).find_map(|finding| match finding {
            Learning::Steps(steps) => Some(*steps),
            _ => None,
        });
        let passed = report.checks.iter().all(|check| check.passed);
        (
            steps.unwrap(),
            passed,
            worst(&report, "x", |time| libm::cos(2.0 * time)),
        )
    };
    let long = solved("step = 0.5");
    assert!(
        matches!(long, (Steps::Halved { .. }, false, error) if error > 0.05),
        "{long:?}"
    );
    let short = solved("step = 0.05");
    assert!(
        matches!(short, (Steps::Halved { .. }, true, error) if error < 1e-3),
        "{short:?}"
    );
    let tight = solved("tolerance = 1e-8");
    assert!(
        matches!(tight, (Steps::ToleranceMet, true, error) if error < 1e-4),
        "{tight:?}"
    );
    let loose = solved("tolerance = 0.1");
    assert!(loose.2 > 10.0 * tight.2, "{loose:?}");
}

#[test]
fn settings_that_learn_cannot_follow_are_refused_by_name() {
    let data = file(&times(12, 1.0), "x", |time| exp(-time));
    let recipe = "phases = [{ optimiser = 'adam', steps = 5 }]";
    let cases = [
        (
            "",
            "step = 0.1\ntolerance = 1e-6",
            "",
            "both `step` and `tolerance`",
        ),
        ("", "tolerance = 1e-6", recipe, "with `phases`"),
        ("", "method = 'euler'\nstep = 0.3", "", "t = 1 does not"),
        (
            "y' = t > 2.5; y(0) = 0",
            "method = 'euler'\nstep = 1",
            "",
            "t = 2.5 does not",
        ),
        (
            "y' = t > d; y(0) = 0; d ~ normal(3, 1)",
            "method = 'euler'\nstep = 1",
            "",
            "time of a switch",
        ),
        ("", "method = 'platen'", "", "Platen"),
        ("", "step = 1e-7", "", "too short"),
        ("", "step = -1", "", "must be above 0"),
        ("observe x ~ normal(x, 1, min = 0)", "", "", "truncated"),
    ];
    for (line, solver, learn, cause) in cases {
        let more = format!("[solver]\n{solver}\n[learn]\n{learn}");
        let error = error_of(&learning(&format!("x' = nn(x)\n{line}"), &data, &more));
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_state_that_the_known_terms_keep_from_going_negative_never_does() {
    let mut rng = Seed(2).rng();
    let data = file(&times(40, 0.25), "x", |time| {
        5.0 * exp(-time) + 0.1 * rng.sample::<f64, _>(StandardNormal)
    });
    let least = |model: &str, tables: &[&str]| {
        let report = run(&learning(model, &data, "[learn]"));
        let lows = tables
            .iter()
            .flat_map(|table| column(&report, table, "x_low"));
        largest_error(lows.map(|&low| if low >= 0.0 { 0.0 } else { low }))
    };
    let both = ["forecast", "formula_forecast"];
    assert_eq!(least("x' = -x*nn(x)", &both), 0.0);
    assert_eq!(least("x' = -sqrt(x)*nn(x); x(0) = 5", &both), 0.0);
    assert!(least("x' = -nn(x)", &both[..1]) > 0.0, "this one may");
}
