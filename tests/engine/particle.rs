//! The particle filter's likelihood against exact ones, and its posteriors, paths and refusals.

use crate::cases::run_case;
use crate::references::{errors, quadrature};
use crate::series::{GREAT_TITS, INFLUENZA, LYNX_HARE, Series};
use crate::support::{column, error_of, run, study};
use isocline::data::{self, AtEvents, Mapping, Wanted, Words};
use isocline::likelihood::particle::{Filter, Guiding, Setup, Tuning};
use isocline::likelihood::{Kalman, Likelihood};
use isocline::math::{Seed, mean, sd};
use isocline::model::Model;
use isocline::problem::Problem;
use isocline::report::{Method, Report};
use isocline::solve::{Scheme, Settings, Stepping};
use isocline::work::run_inline;
use std::f64::consts::TAU;

fn problem_of(model: &str, file: &str, at_events: AtEvents) -> (Problem, data::Series) {
    let model = Model::parse(model).unwrap();
    let mut required = model.observed_columns();
    required.extend(model.inputs.iter().map(|input| input.name.clone()));
    let wanted = Wanted {
        required,
        timed: true,
        ..Wanted::default()
    };
    let mapping = Mapping {
        group: file.contains("unit").then(|| Words(vec!["unit".into()])),
        ..Mapping::default()
    };
    let mut series = data::read("data", file.as_bytes(), &mapping, &wanted).unwrap();
    series.at_events = Some(at_events);
    let problem = Problem::new(model, Settings::default(), Some(&series)).unwrap();
    (problem, series)
}

fn kalman((problem, series): &(Problem, data::Series), point: &[f64]) -> f64 {
    let terms = Kalman::new(problem, series).unwrap().terms(point);
    terms.unwrap().iter().sum()
}

/// Checks that the mean of the estimates is `exp(exact)`, to within 6%, and returns the sd of their logs.
#[track_caller]
fn assert_unbiased(
    (problem, series): &(Problem, data::Series),
    point: &[f64],
    tuning: Tuning,
    exact: f64,
) -> f64 {
    assert_eq!(Setup::obstacle(problem, series), None);
    let setup = Setup::new(problem, series, Stepping::at_most(Scheme::Platen, 0.04));
    assert!(setup.guidings().contains(&tuning.guiding));
    let mut filter = Filter::new(&setup, &tuning);
    let logs = run_inline(async |context| {
        let mut logs = Vec::new();
        for seed in 0..1000 {
            let estimate = filter.estimate(point, Seed(seed), context).await.unwrap();
            logs.push(estimate.log_likelihood - exact);
        }
        logs
    });
    let ratios: Vec<_> = logs.iter().map(|log| log.exp()).collect();
    let error = sd(&ratios) / 1000_f64.sqrt();
    let miss = (mean(&ratios) - 1.0).abs();
    assert!(
        miss < 0.06 && miss < 4.0 * error + 0.01,
        "{} ± {error}",
        mean(&ratios)
    );
    sd(&logs)
}

/// With an event on a row, an input, a change, an unknown start in each replicate, and a state that is not observed.
const LINEAR: &str = "input u
    x' = -k*x + u + 0.3*z + 0.6*noise(); z' = -z + 0.5*noise(); C' = x
    k ~ uniform(0, 2); x(0) ~ normal(1, 1); z(0) = 0; C(0) = 0
    at t = 2: x = x + 1";
const ROWS: &str = "unit,t,u,y,total
a,0,0,1.2,
a,0.7,1,0.5,
a,2,1,1.9,1.2
a,2.5,0,,1.7
a,4,0,0.6,1.0
b,0,1,0.8,
b,1,0,1.4,1.1
b,3,0,,
b,3.5,0,0.4,0.8
";

#[test]
fn the_estimate_has_no_bias_with_events_inputs_gaps_changes_and_replicates() {
    let model = format!(
        "{LINEAR}\nobserve y ~ normal(x, 0.4); observe total ~ normal(change(C, over = 1), 0.4)"
    );
    for side in [AtEvents::Before, AtEvents::After] {
        let problem = problem_of(&model, ROWS, side);
        let mut point = vec![0.8; problem.0.model.unknowns.len()];
        point[1] = 1.1;
        for guiding in [Guiding::Blind, Guiding::Linearised] {
            assert_unbiased(
                &problem,
                &point,
                Tuning::even(64, guiding),
                kalman(&problem, &point),
            );
        }
    }
}

#[test]
fn a_guide_serves_precise_and_exact_rows_with_few_particles() {
    let rows = "t,u,y,w\n0,0,,\n0.7,1,0.5,0.1\n1.9,1,1.4,\n2.5,0,,-0.2\n4,0,0.6,0.3";
    for observed in [
        "observe y ~ normal(x, 0.002); observe w ~ normal(z, 0.002)",
        "observe y = x; observe w ~ normal(z, 0.3)",
        "observe y = x + z; observe w = 2*z",
    ] {
        let problem = problem_of(&format!("{LINEAR}\n{observed}"), rows, AtEvents::After);
        let noise = assert_unbiased(
            &problem,
            &[0.8, 1.0],
            Tuning::even(32, Guiding::Linearised),
            kalman(&problem, &[0.8, 1.0]),
        );
        assert!(noise < 0.4, "{observed}: {noise}");
    }
}

fn log_normal_density(value: f64, mean: f64, sd: f64) -> f64 {
    -0.5 * (((value - mean) / sd).powi(2) + (TAU * sd * sd).ln())
}

#[test]
fn exact_rows_of_nonlinear_models_have_their_transition_densities() {
    let values = [2.0, 3.1, 1.2, 9.0, 4.0];
    let rows: String = values
        .iter()
        .enumerate()
        .map(|(t, y)| format!("{t},{y}\n"))
        .collect();
    let exact = |growth: &dyn Fn(f64) -> f64| -> f64 {
        let of_pair = |pair: &[f64]| {
            log_normal_density((pair[1] / pair[0]).ln(), growth(pair[0]), 0.6) - pair[1].ln()
        };
        values.windows(2).map(of_pair).sum()
    };
    for (dynamics, exact) in [
        ("x' = r*x + 0.6*x*noise()", exact(&|_| 0.3 - 0.18)),
        (
            "x(t + 1) = x*exp(r*(1 - x/4) + 0.6*noise())",
            exact(&|x| 0.3 * (1.0 - x / 4.0)),
        ),
    ] {
        let model = format!("{dynamics}; x(0) = 2; r ~ uniform(0, 1); observe y = x");
        let problem = problem_of(&model, &format!("t,y\n{rows}"), AtEvents::After);
        assert_unbiased(
            &problem,
            &[0.3],
            Tuning::even(32, Guiding::Linearised),
            exact,
        );
    }
}

#[test]
fn counts_that_are_observed_exactly_are_hit_by_chance() {
    let model = "x(t + 1) = kept; x(0) = 6; draw kept ~ binomial(x, p) each step; p ~ uniform(0, 1); observe y = x";
    let problem = problem_of(model, "t,y\n0,6\n1,4\n3,2", AtEvents::After);
    let exact = 15.0 * 0.7_f64.powi(4) * 0.3_f64.powi(2) * 6.0 * (0.49_f64 * 0.51).powi(2);
    assert_unbiased(
        &problem,
        &[0.7],
        Tuning::even(32, Guiding::Blind),
        exact.ln(),
    );
}

#[test]
fn a_draw_for_the_whole_run_is_integrated_out() {
    let dynamics =
        "x' = level - k*x + 0.5*noise(); x(0) = 0; k ~ uniform(0, 2); observe y ~ normal(x, 0.3)";
    let rows = "t,y\n0,0.1\n1,0.9\n2,1.1\n3,1.6";
    let fixed = problem_of(
        &format!("{dynamics}; level ~ normal(0, 1)"),
        rows,
        AtEvents::After,
    );
    let levels = (-60..=60).map(|index| f64::from(index) / 10.0);
    let exact: f64 = levels
        .map(|level| {
            0.1 * (kalman(&fixed, &[0.8, level]) + log_normal_density(level, 0.5, 1.0)).exp()
        })
        .sum();
    let drawn = problem_of(
        &format!("{dynamics}; draw level ~ normal(0.5, 1)"),
        rows,
        AtEvents::After,
    );
    for guiding in [Guiding::Blind, Guiding::Linearised] {
        assert_unbiased(&drawn, &[0.8], Tuning::even(64, guiding), exact.ln());
    }
}

/// Recruits and survivors as in Wood's blowflies, but few enough to sum over. Recruits are negative binomial.
const FLIES: &str = "draw e ~ gamma(0.5, 0.5) each step; draw eps ~ gamma(2, 2) each step
    draw R ~ poisson(a*e) each step; draw S ~ binomial(N, exp(-0.3*eps)) each step
    N(t + 1) = R + S; N(0) = 20; a ~ uniform(0, 10); observe y ~ normal(N, 1.5)";
const FLY_COUNTS: [Option<f64>; 7] = [
    None,
    Some(17.0),
    Some(70.0),
    None,
    Some(21.0),
    Some(0.0),
    Some(9.0),
];

fn fly_rows() -> String {
    let cell = |count: Option<f64>| count.map_or(String::new(), |it| it.to_string());
    let rows = FLY_COUNTS.iter().enumerate();
    let rows: String = rows
        .map(|(row, &count)| format!("{},{}\n", 2 * row, cell(count)))
        .collect();
    format!("t,y\n{rows}")
}

/// By the forward algorithm, with `eps` by quadrature.
fn log_likelihood_of_flies(a: f64) -> f64 {
    const SIZE: usize = 150;
    let mut recruits = vec![(0.5 / (0.5 + a)).sqrt()];
    for count in 1..SIZE {
        let ratio = (count as f64 - 0.5) / count as f64 * a / (0.5 + a);
        recruits.push(recruits[count - 1] * ratio);
    }
    let mut survivors = vec![[0.0; SIZE]; SIZE];
    for eps in (0..500).map(|index| (f64::from(index) + 0.5) * 0.025) {
        let chance = (-0.3 * eps).exp();
        let mut binomial = [0.0; SIZE];
        binomial[0] = 0.025 * 4.0 * eps * (-2.0 * eps).exp();
        for row in &mut survivors {
            for count in (0..SIZE).rev() {
                row[count] += binomial[count];
                let fewer = if count > 0 { binomial[count - 1] } else { 0.0 };
                binomial[count] = (1.0 - chance) * binomial[count] + chance * fewer;
            }
        }
    }
    let mut chances = vec![0.0; SIZE];
    chances[20] = 1.0;
    for cell in &FLY_COUNTS[1..] {
        for _ in 0..2 {
            let of_left = |left: usize| (0..SIZE).map(|n| chances[n] * survivors[n][left]).sum();
            let left: Vec<f64> = (0..SIZE).map(of_left).collect();
            let of_total = |total: usize| (0..=total).map(|n| left[n] * recruits[total - n]).sum();
            chances = (0..SIZE).map(of_total).collect();
        }
        for (count, chance) in chances.iter_mut().enumerate() {
            *chance *= cell.map_or(1.0, |y| log_normal_density(y, count as f64, 1.5).exp());
        }
    }
    chances.iter().sum::<f64>().ln()
}

#[test]
fn solving_for_a_draw_tilting_and_sharing_out_the_particles_leave_no_bias() {
    let problem = problem_of(FLIES, &fly_rows(), AtEvents::After);
    let exact = log_likelihood_of_flies(4.0);
    assert!((log_likelihood_of_flies(3.5) - exact).abs() > 0.2);
    let [blind, inverted] =
        [(2048, Guiding::Blind), (512, Guiding::Inverted)].map(|(particles, guiding)| {
            let tuning = Tuning {
                shares: vec![0.2, 0.5, 2.0, 0.5, 1.0, 2.0, 0.5],
                tilts: [0.0, -0.05, 0.2, 0.0, 0.0, 0.1, 0.05]
                    .map(|tilt| [tilt; 16])
                    .into(),
                ..Tuning::even(particles, guiding)
            };
            assert_unbiased(&problem, &[4.0], tuning, exact)
        });
    assert!(inverted < blind, "{inverted} {blind}");
}

#[test]
fn simulate_gives_the_filters_log_likelihood_at_chosen_values() {
    let text = |values: &str| {
        study(
            FLIES,
            &format!("[data]\ntext = {:?}\n[simulate]\n{values}", fly_rows()),
        )
    };
    let report = run(&text("values = { a = 4 }"));
    let [found, error] =
        ["log_likelihood", "log_likelihood_se"].map(|it| column(&report, "fit", it)[0]);
    assert!(error < 0.06, "{error}");
    assert!(
        (found - log_likelihood_of_flies(4.0)).abs() < 3.0 * error,
        "{found}"
    );
    assert!(!run(&text("")).tables.contains_key("fit"));
}

#[test]
fn solving_for_a_noise_serves_two_columns_with_a_lag_an_input_and_a_change() {
    let model = "input u
        x(t + 1) = x(t - 1)*exp(k*u + 0.5*noise()); z(t + 1) = z + 0.1*t + 0.3*noise()
        x(0) = 2; z(0) = 0; k ~ uniform(0, 1)
        observe y ~ lognormal(log(x) + u, 0.001); observe w ~ normal(change(z, over = 1), 0.2)";
    let rows = "t,u,y,w\n0,0,,\n1,1,7,0.3\n2,0,90,\n3,2,,0.1";
    let problem = problem_of(model, rows, AtEvents::After);
    let of_y = |y: f64, mean: f64| log_normal_density(y.ln(), 2_f64.ln() + mean, 0.5) - y.ln();
    let of_w = |w: f64, mean: f64| log_normal_density(w, mean, f64::hypot(0.3, 0.2));
    // The second `y` is nearly seven sds from its mean.
    let exact = of_y(7.0, 1.0) + of_y(90.0, 0.4) + of_w(0.3, 0.0) + of_w(0.1, 0.2);
    let noise = assert_unbiased(&problem, &[0.4], Tuning::even(64, Guiding::Inverted), exact);
    assert!(noise < 0.5, "{noise}");
}

#[track_caller]
fn assert_filtered(report: &Report) {
    assert_eq!(
        report.kind.method(),
        Some(Method::Particle),
        "{:?}",
        report.notes
    );
    let failed: Vec<_> = report
        .failed_checks()
        .map(|check| check.message())
        .collect();
    assert!(failed.is_empty(), "{failed:?}");
}

#[track_caller]
fn assert_posterior(series: &Series) -> Report {
    let report = run(&format!("{}draws = 2000", series.study(1)));
    assert_filtered(&report);
    let (shift, stretch) = errors(&report, series.posterior);
    assert!(shift < 0.15 && stretch < 0.15, "{}", report.headline);
    report
}

#[test]
fn a_map_has_its_posterior_and_its_bands_follow_the_data() {
    let report = assert_posterior(&GREAT_TITS);
    let [times, low, high] =
        ["time", "N_low", "N_high"].map(|name| column(&report, "forecast", name));
    assert!(
        times
            .iter()
            .enumerate()
            .all(|(index, &time)| time == index as f64)
    );
    // The count of 350 is far above anything that a free run would centre on.
    assert!(
        (285.0..325.0).contains(&low[23]) && (350.0..395.0).contains(&high[23]),
        "{low:?} {high:?}"
    );
    assert!(high[30] - low[30] > 2.0 * (high[26] - low[26]));
    assert!((column(&report, "predictive", "pop")[23] - 340.0).abs() < 15.0);
}

#[test]
fn a_diffusion_has_its_posterior() {
    let report = assert_posterior(&LYNX_HARE);
    assert!(report.checks.iter().any(|check| check.name() == "step"));
}

#[test]
fn jumps_have_their_posterior() {
    assert_posterior(&INFLUENZA);
}

/// The mean of an Ornstein-Uhlenbeck process given the rows on either side of `time`, over the posterior's draws.
fn mean_of_bridge(report: &Report, time: f64) -> f64 {
    let [times, rows] = ["time", "price"].map(|name| column(report, "data", name));
    let [thetas, mus] = ["theta", "mu"].map(|name| column(report, "draws", name));
    let next = times.partition_point(|&row| row <= time);
    let since = time - times[next - 1];
    let given = |(theta, mu): (&f64, &f64)| {
        let before = rows[next - 1] - mu;
        let Some(until) = times.get(next).map(|row| row - time) else {
            return mu + before * (-theta * since).exp();
        };
        let pulls = before * (theta * until).sinh() + (rows[next] - mu) * (theta * since).sinh();
        mu + pulls / (theta * (since + until)).sinh()
    };
    mean(&thetas.iter().zip(mus).map(given).collect::<Vec<_>>())
}

#[test]
#[ignore = "make accuracy"]
fn long_run_a_process_seen_without_noise_has_the_kalman_filters_posterior_and_path() {
    let exact = run_case("ou-irregular", &[]);
    let report = run_case(
        "ou-irregular",
        &[("[infer]", "[infer]\nmethod = 'particle'\ndraws = 2000")],
    );
    assert_filtered(&report);
    let [means, sds] = ["mean", "sd"].map(|name| column(&exact, "parameters", name).to_vec());
    let (shift, stretch) = errors(&report, &means.into_iter().zip(sds).collect::<Vec<_>>());
    assert!(shift < 0.15 && stretch < 0.15, "{}", report.headline);

    let widths = |report: &Report| -> Vec<f64> {
        let [low, high] = ["x_low", "x_high"].map(|name| column(report, "forecast", name));
        low.iter().zip(high).map(|(low, high)| high - low).collect()
    };
    let own = column(&report, "forecast", "x");
    let times = column(&report, "forecast", "time").iter();
    let right = times.map(|&time| mean_of_bridge(&exact, time));
    for ((own, right), width) in own.iter().zip(right).zip(widths(&exact)) {
        assert!(
            (own - right).abs() <= 0.15 * width + 1e-3,
            "{own} {right} {width}"
        );
    }
    assert!((mean(&widths(&report)) / mean(&widths(&exact)) - 1.0).abs() < 0.1);
}

fn fit(model: &str, rows: &str, keys: &str) -> String {
    let rows = rows.split_whitespace().enumerate();
    let rows: String = rows.map(|(time, row)| format!("{time},{row}\\n")).collect();
    study(
        model,
        &format!("[data]\ntext = \"t,y\\n{rows}\"\n[infer]\ndraws = 1000\n{keys}"),
    )
}

#[test]
fn precise_rows_are_guided_unasked() {
    let values = [1.0, 1.9, 0.4, -0.3, 1.1, 0.8, 2.0, 0.9];
    let rows = values.map(|value| value.to_string()).join(" ");
    let model =
        "x(t + 1) = 0.5*x + s*noise(); x(0) = 1; s ~ uniform(0.2, 3); observe y ~ normal(x, 1e-4)";
    let report = run(&fit(model, &rows, ""));
    assert_filtered(&report);
    assert!(report.notes.concat().contains("guided"));
    let exact = quadrature(&[[0.2, 3.0]], 500, |at| {
        values
            .windows(2)
            .map(|pair| log_normal_density(pair[1], 0.5 * pair[0], at[0]))
            .sum()
    });
    let (shift, stretch) = errors(&report, &exact);
    assert!(shift < 0.2 && stretch < 0.2, "{}", report.headline);
}

fn failed(report: &Report) -> Vec<&str> {
    report.failed_checks().map(|check| check.name()).collect()
}

#[test]
fn a_long_given_step_fails_its_check() {
    let model =
        "x' = -k*x + 0.05*noise(); x(0) = 10; k ~ uniform(0, 1.5); observe y ~ normal(x, 0.1)";
    let report = run(&fit(model, "10 6.1 3.7 2.2 1.4", "[solver]\nstep = 0.5"));
    assert_eq!(failed(&report), ["step"]);
}

#[test]
fn each_row_is_scored_given_those_before_it() {
    // A random walk can follow a steady climb, but its steps should not all go one way.
    let model =
        "x(t + 1) = x + s*noise(); x(0) = 0; s ~ lognormal(0, 1); observe y ~ normal(x, 0.5)";
    let rows: String = (0..25).map(|time| format!("{time} ")).collect();
    assert_eq!(failed(&run(&fit(model, &rows, ""))), ["predictive"]);
}

const DEATHS: &str =
    "x(t + 1) = kept; x(0) = 20; draw kept ~ binomial(x, p) each step; p ~ uniform(0, 1)";
const ROUGH_FLOW: &str = "simulations = 1000\nrounds = 1\nflow = { ensemble = 1, epochs = 3, hidden = [8], transforms = 1 }";

#[test]
fn a_row_that_no_particle_can_reach_is_named() {
    let cause = "no particle reaches the row at t = 2, where `y` is 25";
    for (observed, keys) in [
        ("y ~ binomial(x, 0.9)", ""),
        ("y = x", "method = 'particle'"),
    ] {
        let message = error_of(&fit(
            &format!("{DEATHS}; observe {observed}"),
            "20 15 25 9",
            keys,
        ));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn where_the_filter_breaks_down_or_cannot_apply_the_likelihood_is_learned() {
    // Nothing solves this for `z`.
    let model =
        "x(t + 1) = 0.5*x + z^2; x(0) = 1; draw z ~ exponential(k) each step; k ~ uniform(0.5, 2)";
    for (observed, cause) in [
        ("y ~ normal(x, 1e-9)", "it degenerates"),
        ("y = x", "neither a count nor"),
    ] {
        let model = format!("{model}; observe {observed}");
        let message = error_of(&fit(&model, "1 1.5 0.9", "method = 'particle'"));
        assert!(message.contains(cause), "{message}");
    }
    let report = run(&fit(
        &format!("{model}; observe y ~ normal(x, 1e-9)"),
        "1 1.5 0.9",
        "",
    ));
    assert!(matches!(report.kind.method(), Some(Method::Neural { .. })));
    assert!(
        report
            .notes
            .concat()
            .contains("A particle filter was not used, because it degenerates")
    );
}

#[test]
fn a_neural_posterior_is_compared_with_the_particle_filters() {
    let model = format!("{DEATHS}; observe y ~ poisson(x + 0.1)");
    let filtered = run(&fit(&model, "20 15 13 9", ""));
    let compared = run(&fit(
        &model,
        "20 15 13 9",
        &format!("compare = true\n{ROUGH_FLOW}"),
    ));
    assert!(matches!(
        compared.kind.method(),
        Some(Method::Neural {
            has_exact: true,
            ..
        })
    ));
    assert!(
        compared
            .notes
            .concat()
            .contains("keys that only neural inference reads")
    );
    assert!(
        compared
            .checks
            .iter()
            .any(|check| check.name() == "exact posterior")
    );
    assert_eq!(
        column(&compared, "exact_draws", "p"),
        column(&filtered, "draws", "p")
    );
}
