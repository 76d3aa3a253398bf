//! Stochastic equations: their schemes, their steps, and the check of the step at a posterior.

use crate::cases::run_case;
use crate::support::{PREDATOR_PREY, assert_close, column, error_of, largest_error, run, study};
use isocline::math::{Seed, mean, sd};
use isocline::model::Model;
use isocline::problem::{Points, Problem};
use isocline::report::step::{Effect, Step};
use isocline::report::{Finding, Report};
use isocline::simulate::{Record, Simulator, Status};
use isocline::solve::{Method, Propagator, Scheme, Sde, Settings, Side};
use isocline::work::run_inline;

fn simulator(model: &str, method: Method, step: Option<f64>, times: &[f64]) -> Simulator {
    let settings = Settings {
        method,
        step,
        ..Settings::default()
    };
    let problem = Problem::new(Model::parse(model).unwrap(), settings, None).unwrap();
    let mut simulator = Simulator::new(problem).unwrap();
    simulator.problem.set_times(times.to_vec());
    simulator
}

fn automatic(model: &str, times: &[f64]) -> Simulator {
    simulator(model, Method::Auto, None, times)
}

/// The observations of a run at each point, one after another. No run may fail.
fn observe(simulator: &Simulator, points: &Points) -> Vec<f64> {
    let bank = run_inline(async |context| {
        let bank = simulator.run(points, Record::Observations, Seed(3), false, context);
        bank.await.unwrap()
    });
    assert!(bank.statuses.iter().all(|&status| status == Status::Ok));
    bank.rows
}

fn repeat(simulator: &Simulator, runs: usize) -> Vec<f64> {
    observe(simulator, &Points::repeat(&[], runs))
}

/// Whether a sample has this mean and this sd, to four standard errors of the mean and to 2% of the sd.
fn has_moments(sample: &[f64], expected_mean: f64, expected_sd: f64) -> bool {
    let standard_error = expected_sd / (sample.len() as f64).sqrt();
    (mean(sample) - expected_mean).abs() < 4.0 * standard_error
        && (sd(sample) / expected_sd - 1.0).abs() < 0.02
}

#[test]
fn platens_scheme_has_weak_order_two_where_eulers_has_one() {
    // With W gathering the noise, x is sinh(t/2 + W), so each run has its own exact value.
    let noises = ["0.5*noise()", "0.3*noise() + 0.4*noise()"];
    for noise in noises {
        let model = format!(
            "x' = x/8 + sqrt(1 + x^2)*(0.5 + w); W' = w; w = {noise}; x(0) = 0; W(0) = 0
             observe gap = x^2 - ((exp(t/2 + W) - exp(-t/2 - W))/2)^2"
        );
        let order = |method| {
            let [coarse, fine] = [0.25, 0.0625].map(|step| {
                mean(&repeat(
                    &simulator(&model, method, Some(step), &[1.0]),
                    100_000,
                ))
            });
            (coarse / fine).abs().log2() / 2.0
        };
        let [platen, euler] = [Method::Platen, Method::Euler].map(order);
        assert!((1.7..2.4).contains(&platen), "{noise}: {platen}");
        assert!((0.8..1.2).contains(&euler), "{noise}: {euler}");
    }
}

#[test]
fn the_default_step_gives_the_moments_of_an_ornstein_uhlenbeck_process() {
    let model = "x' = 2*(1 - x) + 0.6*noise(); x(0) = 4; observe x = x";
    for until in [0.7, 30.0] {
        let decay = f64::exp(-2.0 * until);
        let is_right = |simulator: Simulator| {
            let spread = 0.3 * (1.0 - decay * decay).sqrt();
            has_moments(&repeat(&simulator, 40_000), 1.0 + 3.0 * decay, spread)
        };
        let step = automatic(model, &[until]).step();
        assert!(is_right(automatic(model, &[until])), "{until}, {step}");
        assert!(!is_right(simulator(
            model,
            Method::Euler,
            Some(step),
            &[until]
        )));
    }
}

#[test]
fn the_error_of_a_mean_is_small_beside_the_noise_though_the_swing_is_large() {
    let forcings = [
        "0.4*sin(t/2)",
        "1/(1 + exp((t - 15.7)/0.02))",
        "if(sin(2*pi*t/7.47) > 0, 1, 0)",
    ];
    let times = [7.5, 15.0, 22.5, 30.0];
    for forcing in forcings {
        let model = |noise: &str| {
            format!(
                "x' = v; v' = {forcing} - x - 0.05*v + {noise}; x(0) = 3; v(0) = 0; observe x = x"
            )
        };
        // The model is linear, so its mean follows the ordinary equation.
        let exact = repeat(&automatic(&model("0"), &times), 1);
        let error = |simulator: Simulator| {
            let values = repeat(&simulator, 40_000);
            largest_error(exact.iter().enumerate().map(|(row, exact)| {
                let sample: Vec<_> = values[row..].iter().copied().step_by(times.len()).collect();
                (mean(&sample) - exact) / sd(&sample)
            }))
        };
        let noisy = model("0.03*noise()");
        assert!(error(automatic(&noisy, &times)) < 0.035, "{forcing}");
        assert!(error(simulator(&noisy, Method::Platen, Some(0.05), &times)) > 0.035);
    }
}

#[test]
fn geometric_brownian_motion_is_exact_at_any_step_and_of_either_sign() {
    for start in [2.0, -2.0] {
        let model = format!(
            "x' = 0.01*x + 0.8*x*w; W' = w; w = noise(); x(0) = {start}; W(0) = 0
             observe ratio = x/({start}*exp((0.01 - 0.32)*t + 0.8*W))"
        );
        let error = |method| {
            let ratios = repeat(&simulator(&model, method, Some(2.0), &[3.0, 50.0]), 32);
            largest_error(ratios.iter().map(|ratio| ratio - 1.0))
        };
        assert!(error(Method::Platen) < 1e-9);
        assert!(error(Method::Euler) > 0.5);
    }
}

#[test]
fn a_square_root_process_that_touches_zero_keeps_its_moments_with_no_guard() {
    // The noise is past Feller's condition, so paths reach zero.
    let [rate, level, sigma, start, until]: [f64; 5] = [1.0, 0.3, 1.0, 0.1, 2.0];
    let decay = (-rate * until).exp();
    let expected_mean = level + (start - level) * decay;
    let variance =
        sigma * sigma / rate * (1.0 - decay) * (start * decay + level * (1.0 - decay) / 2.0);
    let noise = "sqrt(x)*noise(); observe x = x";
    let models = [
        format!("x' = 0.3 - x + {noise}; x(0) = 0.1"),
        // Nothing proves this start positive, but each run shows it.
        format!("x' = 0.3 - x + {noise}; x(0) = first; draw first ~ normal(0.1, 1e-6)"),
    ];
    for model in models {
        let values = repeat(&automatic(&model, &[until]), 100_000);
        assert!(values.iter().all(|&value| value >= 0.0), "{model}");
        assert!(
            has_moments(&values, expected_mean, variance.sqrt()),
            "{model}"
        );
        assert!(!has_moments(&values, expected_mean, 1.05 * variance.sqrt()));
    }
}

#[test]
fn a_share_stays_between_zero_and_one() {
    // Under neutral drift an allele's mean frequency stays, and its heterozygosity decays at a known rate.
    let model = "p' = sqrt(p*(1 - p))*noise(); p(0) = 0.3; observe p = p";
    let shares = repeat(&automatic(model, &[1.0]), 40_000);
    assert!(shares.iter().all(|share| (0.0..=1.0).contains(share)));
    let variance = 0.21 * (1.0 - f64::exp(-1.0));
    assert!(has_moments(&shares, 0.3, variance.sqrt()));
}

#[test]
fn a_branching_process_dies_out_as_often_as_it_should() {
    // Feller's diffusion is extinct by time t with a chance of exp(-2 r x(0)/(v (1 - exp(-r t)))).
    let model = "x' = 0.3*x + sqrt(0.7*x)*noise(); x(0) = 2; observe extinct = x <= 0";
    let chance = f64::exp(-1.2 / (0.7 * (1.0 - f64::exp(-6.0))));
    let error = |simulator: Simulator| (mean(&repeat(&simulator, 40_000)) - chance).abs();
    assert!(error(automatic(model, &[20.0])) < 0.01);
    assert!(error(simulator(model, Method::Euler, Some(2.0), &[20.0])) > 0.01);
}

#[test]
fn a_model_too_stiff_for_its_span_is_not_said_to_blow_up() {
    let model = "x' = -1e6*x + noise(); x(0) = 1";
    let error = error_of(&study(model, "[simulate]\nuntil = 1000"));
    assert!(error.contains("needs steps that short"), "{error}");
}

#[test]
fn a_state_that_may_be_negative_is_left_to_be() {
    let model = "x' = -1 + sqrt(abs(x))*noise(); x(0) = 1; observe x = x";
    assert_close(mean(&repeat(&automatic(model, &[5.0]), 4000)), -4.0, 0.05);
}

#[test]
fn a_noisy_flow_conserves_its_total() {
    let model = "flow = 0.3*a + 0.3*a*noise(); a' = -flow; b' = flow; a(0) = 10; b(0) = 0
                 observe total = a + b";
    let totals = repeat(&automatic(model, &[5.0]), 64);
    assert!(largest_error(totals.iter().map(|total| total - 10.0)) < 1e-9);
}

#[test]
fn daily_forcing_is_followed_over_two_years() {
    // The mean inflow is 1/π, and the forcing's phase adds under 0.1.
    let expected = (1.0 - f64::exp(-0.005 * 730.0)) / (0.005 * std::f64::consts::PI);
    for every in ["every=1", "every=730"] {
        let report = run_case("noisy-daily-forcing", &[("every=1", every)]);
        let last = *column(&report, "trajectory", "x").last().unwrap();
        assert_close(last, expected, 0.004);
    }
}

#[test]
fn noisy_growth_stays_positive() {
    let report = run_case("noisy-growth", &[]);
    let values = column(&report, "trajectory", "x");
    assert!(values.len() == 501 && values.iter().all(|&value| value > 0.0));
    let steps: Vec<_> = values.windows(2).map(|it| (it[1] / it[0]).ln()).collect();
    assert!((mean(&steps) + 0.31).abs() < 0.15 && (sd(&steps) - 0.8).abs() < 0.1);
}

#[test]
fn a_noisy_well_hops_and_has_its_stationary_law() {
    let report = run_case("noisy-well", &[]);
    let values = column(&report, "trajectory", "x");
    let share_above = values.iter().filter(|&&x| x > 0.0).count() as f64 / values.len() as f64;
    assert!((0.35..0.65).contains(&share_above), "{share_above}");
    // The density is proportional to exp(-2 V/0.25), with V = x^4/4 - x^2/2.
    let moment = |power: i32| -> f64 {
        let grid = (-300..=300).map(|index| f64::from(index) / 100.0);
        grid.map(|x| x.powi(power) * (4.0 * x * x - 2.0 * x.powi(4)).exp())
            .sum()
    };
    let squares: Vec<_> = values.iter().map(|x| x * x).collect();
    assert_close(mean(&squares), moment(2) / moment(0), 0.03);
}

#[test]
fn a_pulse_at_an_unknown_time_has_its_whole_area_in_every_lane() {
    let pulses = [
        ("20*(t0 < t < t0 + 0.05)", 1e-9),
        ("20*(abs(t - t0) < 0.025)", 1e-9),
        ("exp(-((t - t0)/0.05)^2)/(0.05*sqrt(pi))", 0.01),
    ];
    let times: Vec<_> = (0..40)
        .map(|index| [20.0 + 0.487 * f64::from(index)])
        .collect();
    let points: Points = times.iter().map(|time| &time[..]).collect();
    for (pulse, allowed) in pulses {
        let model = format!(
            "x' = {pulse} + w; W' = w; w = 0.01*noise(); x(0) = 0; W(0) = 0
             t0 ~ uniform(20, 40); observe area = x - W"
        );
        let is_box = allowed < 0.01;
        for step in [None, Some(1.0)]
            .into_iter()
            .filter(|step| is_box || step.is_none())
        {
            let areas = observe(&simulator(&model, Method::Auto, step, &[100.0]), &points);
            let error = largest_error(areas.iter().map(|area| area - 1.0));
            assert!(error < allowed, "{pulse}, {step:?}: {error}");
        }
    }
}

#[test]
fn the_default_step_suits_a_model_that_turns_stiff_late() {
    let model = "x' = if(t > 900, 300, 0.01)*(1 - x) + 0.1*noise(); x(0) = 1; observe x = x";
    let values = repeat(&automatic(model, &[905.0]), 16);
    assert!(largest_error(values.iter().map(|x| x - 1.0)) < 5.0 * 0.1 / 600_f64.sqrt());
}

#[test]
fn the_default_step_of_cycles_is_twice_the_nominal_one() {
    assert_eq!(automatic(PREDATOR_PREY, &[0.0]).step(), 0.02);
}

#[test]
fn a_map_by_euler_is_exact_whatever_rows_are_output() {
    for (every, rows_in_a_step) in [("0.25", 4), ("1", 1), ("0.1", 10)] {
        let report = run_case("map-by-euler", &[("0.25", every)]);
        let mut size: f64 = 148.0;
        for x in column(&report, "trajectory", "x")
            .iter()
            .step_by(rows_in_a_step)
        {
            assert_close(x.exp(), size, 1e-10);
            size *= (2.3 * (1.0 - size / 200.0)).exp();
        }
    }
}

#[test]
fn a_given_step_is_split_only_by_a_runs_own_events_and_switches() {
    // Each piece of length h multiplies x by 1 - h/2. The sine and the kink are no switches.
    let model = "x' = -x/2; y' = (t > t0) + sin(t) + abs(t - 2.2); x(0) = 1; y(0) = 0
                 at t = 3.5: y = 0
                 t0 ~ uniform(0, 3); observe x = x";
    let points: Points = [[1.0], [0.25], [2.5]].iter().map(|it| &it[..]).collect();
    let found = observe(
        &simulator(model, Method::Euler, Some(1.0), &[0.3, 4.0]),
        &points,
    );
    let after = |pieces: &[f64]| pieces.iter().map(|h| 1.0 - h / 2.0).product::<f64>();
    let expected = [
        after(&[0.3]),
        after(&[1.0, 1.0, 1.0, 0.5, 0.5]),
        after(&[0.25, 0.05]),
        after(&[0.25, 0.75, 1.0, 1.0, 0.5, 0.5]),
        after(&[0.3]),
        after(&[1.0, 1.0, 0.5, 0.5, 0.5, 0.5]),
    ];
    let errors = found.iter().zip(expected).map(|(found, it)| found - it);
    assert!(largest_error(errors) < 1e-12, "{found:?}");
}

#[test]
fn rows_between_given_steps_leave_the_path_as_it_is() {
    let model = "x' = x - x^3 + (t > 0.45) + 0.5*noise(); x(0) = 1; observe x = x
                 at t = 1.25: x = -x";
    for method in [Method::Euler, Method::Platen] {
        let last = |times: &[f64]| {
            let values = repeat(&simulator(model, method, Some(0.1), times), 20);
            let lasts = values.chunks(times.len()).map(|run| run[times.len() - 1]);
            lasts.collect::<Vec<_>>()
        };
        let crowded = [0.03, 0.07, 0.42, 0.45, 0.47, 1.0, 1.23, 1.25, 1.26, 3.0];
        assert_eq!(last(&[3.0]), last(&crowded));
    }
}

#[test]
fn rows_between_given_steps_lie_on_one_brownian_path() {
    let model = "x' = noise(); y' = t > 0.4; x(0) = 0; y(0) = 0; observe x = x";
    let times = [0.0, 0.1, 0.3, 0.7, 1.0, 1.5];
    let values = repeat(&simulator(model, Method::Auto, Some(1.0), &times), 40_000);
    for row in 1..times.len() {
        let runs = values.chunks(times.len());
        let increments: Vec<_> = runs.map(|run| run[row] - run[row - 1]).collect();
        let spread = (times[row] - times[row - 1]).sqrt();
        assert!(has_moments(&increments, 0.0, spread), "row {row}");
    }
}

#[test]
fn halved_steps_follow_the_same_noise_and_keep_its_law() {
    let model = "x' = noise(); y' = x; x(0) = 0; y(0) = 0; observe x = x; observe y = y";
    let plain = simulator(model, Method::Euler, Some(1.0), &[1.0]);
    let [whole, halved] = plain.paired(plain.stepping()).map(|it| repeat(&it, 20_000));
    let gaps = whole.iter().zip(&halved).step_by(2).map(|(a, b)| a - b);
    assert!(largest_error(gaps) < 1e-5);
    // With halves, y is half of x at the midpoint.
    let midpoints: Vec<_> = halved.chunks(2).map(|row| 2.0 * row[1]).collect();
    assert!(has_moments(&midpoints, 0.0, 0.5_f64.sqrt()));
}

#[test]
fn a_lane_restored_inside_a_step_has_only_the_rest_of_its_noise() {
    let simulator = simulator(
        "x' = 1 + noise(); x(0) = 0",
        Method::Auto,
        Some(1.0),
        &[1.0],
    );
    let schedule = &simulator.problem.conditions[0].schedule;
    let mut sde = Sde::<1>::new(simulator.model(), simulator.stepping());
    let ends = (0..40_000).map(|seed| {
        sde.begin(&[], schedule, Seed(seed));
        sde.advance(0.75, Side::After, schedule);
        sde.restore(0, &[10.0], schedule);
        sde.advance(1.0, Side::After, schedule);
        sde.states()[0][0]
    });
    assert!(has_moments(&ends.collect::<Vec<_>>(), 10.25, 0.5));
}

#[test]
fn runs_of_the_first_format_are_tested_as_they_were_made_unless_they_could_miss_a_forcing() {
    let stepping = |forcing: &str| {
        let model =
            format!("x' = {forcing} - 0.005*x + 0.01*noise(); x(0) = 0; t0 ~ uniform(20, 40)");
        let stepping = automatic(&model, &[730.0]).stepping_of_first_format();
        stepping.map(|stepping| (stepping.scheme, stepping.step))
    };
    assert_eq!(stepping("1"), Some((Scheme::Euler, 1.0)));
    assert_eq!(stepping("max(sin(2*pi*t), 0)"), None);
    assert_eq!(stepping("(t0 < t < t0 + 0.05)"), None);
}

#[test]
fn platens_method_needs_noise() {
    let error = error_of(&study("x' = -x; x(0) = 1", "[solver]\nmethod = 'platen'"));
    assert!(error.contains("is for a model with noise"), "{error}");
}

fn step_of(report: &Report) -> &Step {
    let mut findings = report.checks.iter().map(|check| &check.finding);
    let step = findings.find_map(|finding| match finding {
        Finding::Step(step) => Some(step),
        _ => None,
    });
    step.expect("the step was checked")
}

/// The mean and the sd of an unknown.
fn estimate(report: &Report, unknown: usize) -> [f64; 2] {
    ["mean", "sd"].map(|measure| column(report, "parameters", measure)[unknown])
}

/// Enough for these models, and it has even a linear one simulated.
const SIMULATED: &str = "[infer]\nsimulations = 6000\nrounds = 2\ndraws = 1000
flow = { hidden = [16], transforms = 1, bijection = 'affine', ensemble = 1 }\n";

#[test]
fn a_simulated_oscillator_has_its_damping_unless_it_is_given_a_long_step() {
    // By a Kalman filter and quadrature.
    let [right, right_sd] = [0.0269, 0.0029];
    let report = run_case("noisy-oscillator", &[("[infer]", SIMULATED)]);
    let [damping, _] = estimate(&report, 0);
    assert!((damping - right).abs() < 0.4 * right_sd, "{damping}");
    assert!(matches!(step_of(&report).effect, Effect::Slight(_)));

    // Euler's method takes the step from the damping, so halving 0.01 moves it by 0.005.
    let given = format!("[solver]\nstep = 0.01\n{SIMULATED}");
    let report = run_case("noisy-oscillator", &[("[infer]", &given)]);
    let Effect::Moves(shift) = &step_of(&report).effect else {
        panic!("{}", report.headline);
    };
    assert_close(shift.size, 0.005 / estimate(&report, 0)[1], 0.3);
    assert!(report.headline.contains("The step check failed"));
}

#[test]
fn an_automatic_step_that_moves_the_posterior_is_refined() {
    // These exact values of cos(t) tell the frequency to 2e-6, far better than the pilots' tolerance asks.
    let model = "x' = v; v' = -f^2*x + 1e-7*noise(); x(0) = 1; v(0) = 0
                 f ~ uniform(0.9999, 1.0001); observe x ~ normal(x, 2e-5)";
    let rows: String = [4.7, 7.9]
        .map(|time: f64| format!("{time},{}\n", time.cos()))
        .concat();
    let data = format!("[data]\nstart = 0\ntext = '''\nt,x\n{rows}'''\n");
    let report = run(&study(model, &format!("{data}{SIMULATED}")));
    assert!(report.notes.concat().contains("The step was shortened"));
    assert!(matches!(step_of(&report).effect, Effect::Slight(_)));
    let [frequency, spread] = estimate(&report, 0);
    assert!(
        (frequency - 1.0).abs() < 0.3 * spread,
        "{frequency} ± {spread}"
    );
}

#[test]
fn a_simulated_pulse_has_its_size() {
    let report = run_case("noisy-pulse", &[("[infer]", SIMULATED)]);
    let [size, spread] = estimate(&report, 1);
    assert!(
        (size - 10.0).abs() < 0.3 && spread < 0.3,
        "{size} ± {spread}"
    );
}

#[test]
fn an_epidemic_that_dies_out_loses_no_run_and_needs_no_guard() {
    let edits = [
        ("max(inf,0)", "inf"),
        ("max(g*I,0)", "g*I"),
        ("[infer]", SIMULATED),
    ];
    let report = run_case("noisy-epidemic", &edits);
    assert!(!report.notes.concat().contains("runs failed"));
    let [contact, spread] = estimate(&report, 0);
    assert!(
        (contact - 0.5).abs() < 0.06 && spread < 0.06,
        "{contact} ± {spread}"
    );
}
