//! Censored cells under each likelihood, and in the checks, tables and figures. Also counts that are not whole.

use crate::cases::{attempt_case, run_case};
use crate::references::{errors, quadrature};
use crate::support::{assert_close, attempt, column, error_of, run, study};
use isocline::appearance::Appearance;
use isocline::data::{self, Mapping, Series, Wanted};
use isocline::likelihood::particle::{Filter, Setup, Tuning};
use isocline::likelihood::{Exact, Likelihood};
use isocline::math::{Seed, cdf, mean};
use isocline::model::{Family, Model};
use isocline::plot::{FigureKind, Shape, figures_of_result};
use isocline::problem::Problem;
use isocline::report::{Kind, Method, Report};
use isocline::solve::{Scheme, Settings, Stepping};
use isocline::study::{edit::Draft, methods::paragraph};
use isocline::work::run_inline;

/// From mpmath at 60 digits, and the same as SciPy's wherever that has digits left: the law, the cell, the log of its
/// chance, and the slope of that by each argument.
const TAILS: &str = "\
    uniform(1, 4) | <2 | -1.098612288668 | -0.666666667 -0.333333333
    uniform(1, 4) | >2 | -0.4054651081082 | 0.333333333 0.166666667
    normal(3, 2) | <0.5 | -2.247625677214 | -0.864408314 1.08051039
    normal(3, 2) | >100 | -1180.925927005 | 24.2603005 1176.62458
    normal(1e6, 2) | <0.5 | -124999875014.1 | -249999.875 1.24999875e+11
    lognormal(1, 0.5) | <0.5 | -7.945601559125 | -7.28862896 24.6814431
    lognormal(-30, 0.5) | >0.5 | -1722.773442309 | 117.261513 6873.13181
    exponential(3) | <1e-20 | -44.95308957121 | 0.333333333
    exponential(3) | >400 | -1200 | -400
    gamma(3, 2) | <0.7 | -1.792746384805 | -1.02126436 1.01599531
    gamma(3, 2) | >0.7 | -0.1821242905051 | 0.204011142 -0.20295858
    gamma(300, 2) | <0.5 | -1415.902522192 | -5.70545929 149.501667
    gamma(0.01, 2) | >900 | -1812.020615946 | 108.056982 -900.494725
    gamma(0.01, 2) | >0.1 | -4.405042229698 | 99.9048297 -0.331648632
    gamma(2e6, 1) | <1999000 | -1.428005622051 | -0.000916365687 1832.273
    gamma(2e6, 1) | >2000100 | -0.7513682388491 | 0.000596504342 -1193.03841
    gamma(2e6, 1) | >2100000 | -2424.849406199 | 0.04880041 -100020.991
    beta(2, 6) | <0.3 | -0.3996080939518 | -0.343114816 0.122580182
    beta(2, 6) | >0.3 | -1.110430246451 | 0.698466547 -0.249532087
    beta(400, 6) | <0.01 | -1816.911039842 | -4.5927634 4.28897831
    beta(0.5, 900) | >0.9 | -2076.247666301 | 8.66066762 -2.30314043
    student_t(4, 1, 2) | <-3 | -2.846308259545 | -0.15178111 -0.570902906 1.14180581
    student_t(4, 1, 2) | >-3 | -0.05981185531894 | 0.00935529985 0.0351886205 -0.070377241
    student_t(4, 1, 2) | <1 | -0.6931471805599 | 0 -0.375 0
    student_t(30, 1, 2) | >1e20 | -1312.366548671 | -43.174345 3e-19 15
    cauchy(1, 2) | <0.5 | -0.8627005120869 | -0.354941896 0.088735474
    cauchy(1, 2) | >1e30 | -69.52913549511 | 1e-30 0.5
    loguniform(0.01, 100) | <3 | -0.4791972595622 | -6.67486336 -0.0010857362
    loguniform(0.01, 100) | >3 | -0.965691906082 | 10.857362 0.00176606328
    double_exponential(1, 2) | <3 | -0.2032670549152 | -0.112699837 -0.112699837
    double_exponential(1, 2) | >3000 | -1500.193147181 | 0.5 749.75
    weibull(1.5, 2) | <0.7 | -1.676478762472 | -0.944880824 -0.675029227
    weibull(50, 2) | <1e-10 | -1185.949905525 | -23.7189981 -25
    weibull(1.5, 2) | >900 | -9545.941546018 | -58318.5203 7159.45616
    bernoulli(0.3) | <1 | -0.3566749439387 | -1.42857143
    bernoulli(0.3) | >0 | -1.203972804326 | 3.33333333
    poisson(4.5) | <5 | -0.6309171161569 | -0.356711793
    poisson(4.5) | <=5 | -0.3524973467466 | -0.243021002
    poisson(4.5) | >5 | -1.213788941548 | 0.575039918
    poisson(4.5) | >=5 | -0.7595083245987 | 0.405661619
    poisson(4.5) | <4.5 | -0.6309171161569 | -0.356711793
    poisson(4.5) | >=4.5 | -0.7595083245987 | 0.405661619
    poisson(3000) | <5 | -2971.151249782 | -0.998667111
    poisson(1e-3) | >100 | -1066.038769446 | 100999.01
    binomial(12.3, 0.25) | <5 | -0.1889378005218 | -0.0584588131 -2.65792737
    binomial(12.3, 0.9) | >12 | -2.573659507878 | 3.33333333 14.4444444
    binomial(12.3, 0.9) | <13 | -0.07932027477839 | -0.275169934 -1.19240305
    binomial(5000.5, 0.9) | <5 | -11473.8447233 | -1.63609904 -49956.4663
    binomial(400.5, 1e-4) | >300 | -2550.650578314 | 1.20153311 3009900.52
    negative_binomial(5, 2) | <5 | -0.6006683677342 | -0.16605117 -0.0577960164
    negative_binomial(5, 2) | >5 | -1.020304589616 | 0.252631579 0.038103019
    negative_binomial(1e9, 200) | <5 | -3066.924890128 | -1.99999959e-07 -14.4051952
    negative_binomial(7, 1e17) | <5 | -1.754512195013 | -0.527344608 -5.53711838e-34
    negative_binomial(0.01, 3) | >200 | -1137.207459296 | 20032.5614 -62.3856334
    beta_binomial(12.3, 2, 3) | <5 | -0.7425031156073 | -0.0916808149 -0.446598363 0.275237617
    beta_binomial(12.3, 2, 3) | >5 | -0.8990199201752 | 0.120080053 0.48327103 -0.334400146
    beta_binomial(20.5, 0.3, 0.2) | <18 | -0.5957901817009 | -0.0491384475 -1.22700233 2.82824168
    beta_binomial(1000.5, 2, 900) | >700 | -634.311224617 | 0.71181987 5.38564026 -0.459420356
    beta_binomial(1000000.5, 2, 3) | >5 | -2.519963040643e-10 | 5.03988912e-16 2.82652709e-09 -1.469965e-10
    beta_binomial(2000.5, 900, 2) | <5 | -1761.752560427 | -0.367046343 -1.16463157 6.00801019
    normal(1, 2, min = 0) | <0.5 | -2.008835012468 | -0.44110583 -0.300528675
    normal(1, 2, min = 0, max = 9) | >4 | -2.337426362903 | 0.714301144 1.57837219
    gamma(3, 2, max = 2) | <0.7 | -1.520802080726 | -0.787312222 0.631362821
    poisson(4.5, min = 1) | <5 | -0.6408444783995 | -0.354228962
    poisson(4.5, min = 2, max = 9) | >5 | -1.191629869175 | 0.498307512";

fn problem_of(model: &str, file: &str) -> (Problem, Series) {
    let model = Model::parse(model).unwrap();
    let wanted = Wanted {
        required: model.observed_columns(),
        timed: model.is_timed(),
        ..Wanted::default()
    };
    let series = data::read("data", file.as_bytes(), &Mapping::default(), &wanted).unwrap();
    let problem = Problem::new(model, Settings::default(), Some(&series)).unwrap();
    (problem, series)
}

fn with_data(model: &str, rows: &str, sections: &str) -> String {
    study(model, &format!("[data]\ntext = {rows:?}\n{sections}"))
}

fn method(report: &Report) -> Method {
    match &report.kind {
        Kind::Infer(inference) => inference.method,
        _ => panic!("it is no inference"),
    }
}

fn failures(report: &Report) -> Vec<String> {
    report.failed_checks().map(|it| it.message()).collect()
}

#[test]
fn every_law_keeps_its_digits_far_into_both_tails() {
    assert!(Family::all().all(|family| TAILS.contains(&format!("{}(", family.name))));
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let mut faults = Vec::new();
    for line in TAILS.lines() {
        let [law, cell, value, slopes] = line.split('|').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let (name, arguments) = law.trim().trim_end_matches(')').split_once('(').unwrap();
        let point: Vec<_> = arguments.split(',').filter_map(number).collect();
        let names = &["a", "b", "c"][..point.len()];
        let priors = names.join(" ~ normal(0, 1); ") + " ~ normal(0, 1)";
        let ends = arguments.split(',').skip(point.len());
        let arguments: Vec<_> = names.iter().copied().chain(ends).collect();
        let model = format!("{priors}; observe y ~ {name}({})", arguments.join(","));
        let (problem, series) = problem_of(&model, &format!("y\n{}\n", cell.trim()));
        let mut gradient = vec![0.0; point.len()];
        let mut exact = Exact::new(&problem, &series).unwrap();
        let found = exact.with_gradient(&point, &mut gradient).unwrap();

        let value = number(value).unwrap();
        let mut is_right = (found - value).abs() <= 1e-10 * (1.0 + value.abs());
        let slopes = slopes.split_whitespace().filter_map(number);
        for ((slope, found), at) in slopes.zip(&gradient).zip(&point) {
            is_right &= ((found - slope) * at).abs() <= 1e-6 * (1.0 + (slope * at).abs());
        }
        if !is_right {
            faults.push(format!("{line}\n    got {found} {gradient:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_state_of_zero_is_certainly_below_its_limit() {
    for law in [
        "lognormal(log(x), s)",
        "poisson(x)",
        "neg_binomial_2(x, s)",
        "binomial(9, x/9)",
    ] {
        let model =
            format!("x' = k; x(0) = 0; k ~ normal(0, 1); s ~ lognormal(0, 1); observe y ~ {law}");
        let at = |rows: &str| {
            let (problem, series) = problem_of(&model, rows);
            let mut gradient = [0.0; 2];
            let mut exact = Exact::new(&problem, &series).unwrap();
            (exact.with_gradient(&[1.0, 0.5], &mut gradient), gradient)
        };
        assert_eq!(at("t,y\n0,<1\n1,2\n"), at("t,y\n0,\n1,2\n"), "{law}");
    }
}

#[test]
fn values_below_a_limit_give_the_right_rate_and_are_shown_as_what_they_are() {
    let report = run_case("below-limit", &[]);
    let rate = |report: &Report, moment| column(report, "parameters", moment)[1];
    assert!((rate(&report, "mean") - 0.334).abs() < 0.006);
    assert_close(rate(&report, "sd"), 0.053, 0.1);
    assert_eq!(failures(&report), [""; 0]);
    assert!(
        report.tables["data"]
            .to_csv()
            .contains("\n6,0.5071\n8,<0.5\n")
    );
    let text = include_str!("../cases/below-limit/study.toml");
    let methods = paragraph(&Draft::parse(text).unwrap(), &report);
    assert!(methods.contains("conc was known only to be below 0.5 in 12 rows"));

    let figures = figures_of_result(&report.tables, &Appearance::default());
    let figure = figures.iter().find(|it| it.kind == FigureKind::Predictive);
    let figure = figure.unwrap();
    let counts = figure.panels[0]
        .marks
        .iter()
        .filter_map(|mark| match &mark.shape {
            Shape::Dots(dots) => Some(dots.len()),
            Shape::Limits(limits) => Some(
                limits
                    .iter()
                    .filter(|it| it.0[1] == 0.5 && it.1[1] < 0.0)
                    .count(),
            ),
            _ => None,
        });
    assert_eq!(counts.collect::<Vec<_>>(), [15, 12]);
    assert!(figure.to_svg().contains("censored"));

    let dropped = run_case("below-limit", &[("[infer]", "missing = ['<0.5']\n[infer]")]);
    assert!((rate(&dropped, "mean") - 0.230).abs() < 0.01);
}

#[test]
fn the_predictive_check_fails_a_model_that_stays_above_the_limit() {
    let level = [
        ("c' = -k*c", "c' = -k*(c - 1.5)"),
        ("s ~ lognormal(-1, 0.7)", "s = 0.5"),
    ];
    let report = attempt_case("below-limit", &level).unwrap();
    assert!(
        report
            .failed_checks()
            .any(|check| check.name() == "predictive")
    );
}

#[test]
fn a_filter_weighs_censored_cells_by_their_chance() {
    // A random walk from 0 is below 0 at times 1 and 2 with Sheppard's chance, 1/4 + asin(r)/2π.
    let both_below = |r: f64| 0.25 + libm::asin(r) / std::f64::consts::TAU;
    // Given 1 at time 1, the value at 2 is normal about 1/2 with variance 5/2.
    let then_above =
        libm::exp(-0.25) / (4.0 * std::f64::consts::PI).sqrt() * cdf::normal(-1.5 / 2.5_f64.sqrt());
    for (observation, rows, right) in [
        (
            "~ normal(x, 1)",
            "1,<0\n2,<0",
            both_below(1.0 / 6_f64.sqrt()),
        ),
        ("= x", "1,<0\n2,<0", both_below(0.5_f64.sqrt())),
        ("~ normal(x, 1)", "1,1\n2,>2", then_above),
    ] {
        let model =
            format!("x' = s*noise(); x(0) = 0; s ~ lognormal(0, 1); observe y {observation}");
        let (problem, series) = problem_of(&model, &format!("t,y\n0,\n{rows}\n"));
        let setup = Setup::new(&problem, &series, Stepping::at_most(Scheme::Platen, 0.25));
        for guiding in setup.guidings() {
            let tuning = Tuning::even(1024, guiding);
            let mut filter = Filter::new(&setup, &tuning);
            let chances = run_inline(async |context| {
                let mut chances = Vec::new();
                for seed in 0..60 {
                    let estimate = filter.estimate(&[1.0], Seed(seed), context).await;
                    chances.push(estimate.unwrap().log_likelihood.exp());
                }
                chances
            });
            assert_close(mean(&chances), right, 0.025);
        }
    }
}

#[test]
fn a_linear_model_with_censored_cells_is_filtered_by_particles() {
    // The state forgets so quickly that rows are independent, with variance 1/2 + 1/2.
    let model = "x' = -4*x + 2*noise(); x(0) = 0; mu ~ uniform(-3, 3)
        observe y ~ normal(mu + x, sqrt(0.5))";
    let rows = "t,y\n0,\n2,<0\n4,0.8\n6,<0\n8,<0\n10,0.3\n12,<0\n";
    let right = quadrature(&[[-3.0, 3.0]], 600, |mu| {
        let squares = (0.8 - mu[0]).powi(2) + (0.3 - mu[0]).powi(2);
        4.0 * cdf::log_of_normal(-mu[0]) - squares / 2.0
    });
    let report = run(&with_data(model, rows, "[infer]\ndraws = 1000"));
    assert_eq!(method(&report), Method::Particle);
    let (shift, stretch) = errors(&report, &right);
    assert!(shift < 0.2 && stretch < 0.15, "{shift} {stretch}");
    let error = error_of(&with_data(model, rows, "[infer]\nmethod = 'exact'"));
    assert!(error.contains("some values are censored"), "{error}");
}

#[test]
fn a_learned_likelihood_sees_its_simulations_censored_alike() {
    let model = "mu ~ uniform(-3, 3); draw z ~ normal(0, 1); observe y = mu + z";
    let rows = "y\n<0\n0.8\n<0\n<0\n0.3\n<0\n";
    let right = quadrature(&[[-3.0, 3.0]], 600, |mu| {
        let squares = (0.8 - mu[0]).powi(2) + (0.3 - mu[0]).powi(2);
        4.0 * cdf::log_of_normal(-mu[0]) - squares / 2.0
    });
    let report = run(&with_data(
        model,
        rows,
        "[infer]\nsimulations = 3000\nrounds = 1\ndraws = 1000
        flow = { ensemble = 1, hidden = [16], transforms = 2 }",
    ));
    let (shift, stretch) = errors(&report, &right);
    assert!(shift < 0.3 && stretch < 0.2, "{shift} {stretch}");
    let error = error_of(&with_data(
        model,
        "y\n<0\n<1\n2\n",
        "[infer]\nsimulations = 400",
    ));
    assert!(error.contains("censored at different limits"), "{error}");
}

#[test]
fn learn_follows_a_decay_below_its_limit() {
    for law in ["", "s ~ lognormal(-2, 1); observe x ~ lognormal(log(x), s)"] {
        let mut rows = "t,x\n".to_owned();
        for row in (0..60).map(f64::from) {
            let time = row / 5.0;
            let noise = 0.14 * libm::sin(row * row);
            let truth = 5.0 * libm::exp(-0.4 * time);
            let value = match law {
                "" => truth + noise,
                _ => truth * libm::exp(noise),
            };
            rows += &match value < 0.6 {
                true => format!("{time},<0.6\n"),
                false => format!("{time},{value}\n"),
            };
        }
        let model = format!("x' = -x*nn(x)\n{law}");
        let end = |rows: &str| {
            let report = run(&with_data(
                &model,
                rows,
                "[learn]\ntrain = 1\nformulas = false\nensemble = 1",
            ));
            let times = column(&report, "forecast", "time");
            column(&report, "forecast", "x")[times.partition_point(|&time| time < 8.0)]
        };
        let right = 5.0 * libm::exp(-3.2);
        assert_close(end(&rows), right, 0.1);
        assert!(end(&rows.replace('<', "")) > 2.0 * right);
    }
}

#[test]
fn a_limit_that_the_model_cannot_use_is_refused_by_name() {
    let rate = "k ~ lognormal(0, 1)";
    for (model, rows, cause) in [
        (
            "observe y ~ lognormal(k, 1)",
            "y\n1\n<0\n",
            "`y` is <0, which lognormal",
        ),
        (
            "observe y ~ poisson(k)",
            "y\n1\n<0\n",
            "`y` is <0, which poisson",
        ),
        (
            "observe y ~ beta(k, 1)",
            "y\n0.5\n>=1\n",
            "`y` is >=1, which beta",
        ),
        (
            "input u; observe y ~ normal(k*u, 1)",
            "u,y\n1,1\n<2,1\n",
            "an input cannot be censored",
        ),
    ] {
        let error = error_of(&with_data(&format!("{rate}; {model}"), rows, "[infer]"));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn counts_that_are_not_whole_can_be_rounded_and_kept() {
    let model = "m ~ lognormal(0, 1); observe cases ~ poisson(m)";
    let text = |keys: &str| {
        let sections = format!("{keys}\n[simulate]\nvalues = {{ m = 2 }}");
        with_data(model, "cases\n2.244\n0.073\n3\n0.9\n", &sections)
    };
    let question = attempt(&text(""), &[]).unwrap_err();
    let answer = &question.choices[0];
    assert!(
        question.to_string().contains("`round = [\"cases\"]`"),
        "{question}"
    );
    let text = text(&format!(
        "{} = {}",
        &answer.key["data.".len()..],
        answer.value
    ));
    let report = run(&text);
    assert_eq!(column(&report, "data", "cases"), [2.0, 0.0, 3.0, 1.0]);
    let right = 6.0 * 2_f64.ln() - 8.0 - 12_f64.ln();
    assert_close(column(&report, "fit", "log_likelihood")[0], right, 1e-12);
    assert!(paragraph(&Draft::parse(&text).unwrap(), &report).contains("cases were rounded"));
}
