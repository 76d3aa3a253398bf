//! Repeated events, events at unknown times and `when`, against closed forms and finite differences.

use crate::cases::run_case;
use crate::support::{assert_close, column, error_of, largest_error, run, study};
use isocline::data::{self, Mapping, Series, Wanted};
use isocline::error::Result;
use isocline::likelihood::{Exact, Kalman, Likelihood};
use isocline::math::{Seed, mean, sd};
use isocline::model::{Kinetics, Model};
use isocline::problem::{Points, Problem};
use isocline::simulate::{Bank, Record, Simulator};
use isocline::solve::{Method, Settings};
use isocline::work::run_inline;

pub fn tight(method: Method) -> Settings {
    Settings {
        tolerance: Some(1e-10),
        method,
        ..Settings::default()
    }
}

pub fn as_jumps() -> Settings {
    Settings {
        reactions: Kinetics::Jumps,
        ..Settings::default()
    }
}

/// The file's rows are set apart by spaces.
pub fn try_problem(
    model: &str,
    rows: &str,
    mapping: &Mapping,
    solver: Settings,
) -> Result<(Problem, Series)> {
    let model = Model::parse(model)?;
    let inputs: Vec<_> = model.inputs.iter().map(|it| it.name.clone()).collect();
    let wanted = Wanted {
        required: [model.observed_columns(), inputs.clone()].concat(),
        timed: true,
        history: inputs.clone(),
        doses: model.dose_columns(),
        factors: model.factors.iter().map(|it| it.name.clone()).collect(),
        inputs,
        ..Wanted::default()
    };
    let file = rows.replace(' ', "\n");
    let series = data::read("data", file.as_bytes(), mapping, &wanted)?;
    Ok((Problem::new(model, solver, Some(&series))?, series))
}

#[track_caller]
pub fn problem(model: &str, rows: &str, solver: Settings) -> (Problem, Series) {
    try_problem(model, rows, &Mapping::default(), solver).unwrap_or_else(|it| panic!("{it}"))
}

pub fn bank(problem: Problem, points: &[&[f64]]) -> Bank {
    let simulator = Simulator::new(problem).unwrap();
    let points: Points = points.iter().copied().collect();
    run_inline(async |context| {
        let run = simulator.run(&points, Record::States, Seed(1), false, context);
        run.await.unwrap()
    })
}

/// The first state in each row of each run, at these times.
#[track_caller]
pub fn paths(model: &str, times: &[f64], solver: Settings, points: &[&[f64]]) -> Vec<f64> {
    let model = Model::parse(model).unwrap_or_else(|it| panic!("{it}"));
    let mut problem = Problem::new(model, solver, None).unwrap_or_else(|it| panic!("{it}"));
    problem.set_times(times.to_vec());
    first_states(problem, points)
}

#[track_caller]
pub fn first_states(problem: Problem, points: &[&[f64]]) -> Vec<f64> {
    let model = problem.model.clone();
    let bank = bank(problem, points);
    for status in &bank.statuses {
        status.explain(&model).unwrap_or_else(|it| panic!("{it}"));
    }
    let states = bank.rows.iter().step_by(model.states.len());
    states.copied().collect()
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], within: f64) {
    let error = largest_error(found.iter().zip(expected).map(|(a, b)| a - b));
    assert!(
        found.len() == expected.len() && error <= within,
        "{found:?} is not {expected:?}"
    );
}

#[track_caller]
pub fn assert_gradient(likelihood: &mut dyn Likelihood, point: &[f64], relative: f64) {
    let mut gradient = vec![0.0; point.len()];
    likelihood.with_gradient(point, &mut gradient).unwrap();
    for (at, &slope) in gradient.iter().enumerate() {
        let [up, down] = [1e-4, -1e-4].map(|shift| {
            let mut moved = point.to_vec();
            moved[at] += shift;
            likelihood.terms(&moved).unwrap().iter().sum::<f64>()
        });
        assert!(up != down, "unknown {at} does nothing");
        assert_close(slope, (up - down) / 2e-4, relative);
    }
}

#[track_caller]
pub fn assert_exact_gradient(model: &str, rows: &str, solver: Settings, point: &[f64]) {
    let (problem, series) = problem(model, rows, solver);
    assert_gradient(&mut Exact::new(&problem, &series).unwrap(), point, 1e-4);
}

pub fn simulate(model: &str, until: f64) -> String {
    study(model, &format!("[simulate]\nuntil = {until}"))
}

pub const ROWS: &str = "t,y,u 0,1,1 0.7,2,2 1.9,1,0.5 2.6,3,1 4.1,2,3 5.5,1,1";

#[test]
fn a_repeated_event_is_its_list_of_times() {
    let times = [0.0, 0.3, 0.35, 0.9, 2.0];
    let of = |event: &str| {
        let model = format!("x' = -x; x(0) = 0; at t = {event}: x = x + 1");
        paths(&model, &times, Settings::default(), &[&[]])
    };
    assert_eq!(
        of("0 every 0.3 until 0.9, 1.5"),
        of("0, 0.3, 0.6, 0.9, 1.5")
    );
    assert_ne!(
        of("0 every 0.3 until 0.8, 1.5"),
        of("0, 0.3, 0.6, 0.9, 1.5")
    );
}

#[test]
fn each_lane_has_its_own_event_times_under_every_kind_of_dynamics() {
    let lags = [0.5, 1.5, 2.5, 1.5, 9.0];
    let points = lags.each_ref().map(std::slice::from_ref);
    let times = [1.0, 2.0, 3.0, 4.0];
    let doses = |lag: f64| [lag, lag + 2.0].into_iter().filter(|&dose| dose <= 4.0);
    let expected = |decay: f64| -> Vec<f64> {
        let at = |lag: f64, time: f64| -> f64 {
            let given = doses(lag).filter(|&dose| dose <= time);
            given.map(|dose| 2.0 * (decay * (dose - time)).exp()).sum()
        };
        let rows = lags.map(|lag| times.map(|time| at(lag, time)));
        rows.as_flattened().to_vec()
    };
    let plain = Settings::default;
    let cases = [
        ("x' = -0.3*x", plain(), 0.3),
        ("x' = -0.3*x", tight(Method::Stiff), 0.3),
        ("x' = -0.3*x + 1e-9*noise()", plain(), 0.3),
        ("x' = -0.3*x + 1e-12*x(t - 1)", plain(), 0.3),
        ("x(t + 1) = x", plain(), 0.0),
        ("x -> @ 1e-12*x", as_jumps(), 0.0),
    ];
    for (dynamics, solver, decay) in cases {
        let event = "lag ~ uniform(0, 9); at t = lag every 2 until 4: x = x + 2";
        let model = format!("{dynamics}; x(0) = 0; {event}");
        assert_near(
            &paths(&model, &times, solver, &points),
            &expected(decay),
            1e-3,
        );
    }
}

#[test]
fn gradients_follow_events_at_unknown_times() {
    let model = "
        x' = -k*x*z + u + if(t > lag, 1, 0) + DELAY; z' = x - z; x(0) = 1; z(0) = 0.5
        k ~ lognormal(0, 1); lag ~ uniform(0, 3); gap ~ uniform(1, 3); input u interpolated
        at t = lag: x = k*x + t*u
        at t = lag/2 every gap until 5: z = z + x^2
        observe y ~ normal(x + z, 1)";
    let point = [0.8, 1.2, 1.7];
    for method in [Method::Tsit5, Method::Stiff] {
        assert_exact_gradient(&model.replace("DELAY", "0"), ROWS, tight(method), &point);
    }
    let delayed = model.replace("DELAY", "0.3*z(t - k)");
    assert_exact_gradient(&delayed, ROWS, tight(Method::Auto), &point);

    let linear = "
        x' = -k*x + noise(); x(0) = 1; k ~ lognormal(0, 1); lag ~ uniform(0, 3)
        at t = lag: x = 2*x + 1; observe y ~ normal(x, 1)";
    let (problem, series) = problem(linear, ROWS, tight(Method::Auto));
    assert_gradient(
        &mut Kalman::new(&problem, &series).unwrap(),
        &[0.8, 1.2],
        1e-4,
    );
}

#[test]
fn a_likelihood_that_leaps_is_sampled_all_the_same() {
    // The rows say only that the event came between t = 1 and t = 2, so its time is uniform there.
    for dynamics in ["x(t + 1) = x", "x' = 0"] {
        let model = format!(
            "{dynamics}; x(0) = 0; lag ~ uniform(0, 3); at t = lag: x = 1; observe y ~ normal(x, 0.1)"
        );
        let rows = "[data]\ntext = \"t,y\\n0,0\\n1,0\\n2,1\\n3,1\"\n[infer]";
        let report = run(&study(&model, rows));
        let draws = column(&report, "draws", "lag");
        assert_close(mean(draws), 1.5, 0.02);
        assert_close(sd(draws), (1.0 / 12.0_f64).sqrt(), 0.05);
    }
}

#[test]
fn the_case_of_an_unknown_lag_gives_its_right_posterior() {
    let report = run_case("unknown-lag", &[]);
    let draws = column(&report, "draws", "lag");
    assert!((mean(draws) - 0.663).abs() < 0.004, "{}", mean(draws));
    assert_close(sd(draws), 0.023, 0.1);
    assert!(report.checks.iter().all(|check| check.passed));
}

#[test]
fn an_unknown_time_that_may_precede_the_first_row_is_asked_about() {
    let model =
        "x' = -x; x(0) = 0; lag ~ uniform(0, 3); at t = lag: x = 1; observe y ~ normal(x, 1)";
    let text = study(model, "[data]\ntext = \"t,y\\n1,0\\n2,1\"\n[simulate]");
    assert!(error_of(&text).contains("may come before the first row, at t = 1"));
    run(&text.replace("[data]", "[data]\nstart = 0"));
}

/// Fires each log(1/(1 - level/drive)), and counts.
const NEURON: &str = "
    v' = drive - v + DELAY; n' = 0; v(0) = 0; n(0) = 0
    drive ~ uniform(1.5, 3); level ~ uniform(0.5, 1.2)
    when v > level: v = 0
    when v > level: n = n + 1";

#[test]
fn a_threshold_is_located_in_each_run() {
    let points: [&[f64]; 3] = [&[2.0, 1.0], &[3.0, 0.7], &[1.6, 1.1]];
    let times = [0.5, 3.0, 10.0];
    let expected = points.map(|point| {
        let period = -(1.0 - point[1] / point[0]).ln();
        times.map(|time| point[0] * (1.0 - (-(time % period)).exp()))
    });
    let cases = [
        ("0", Method::Tsit5),
        ("0", Method::Stiff),
        ("1e-14*v(t - 1)", Method::Auto),
    ];
    for (delay, method) in cases {
        let found = paths(
            &NEURON.replace("DELAY", delay),
            &times,
            tight(method),
            &points,
        );
        assert_near(&found, expected.as_flattened(), 1e-6);
    }
    let report = run(&simulate(&NEURON.replace("DELAY", "0"), 10.0));
    let period = -(1.0 - 0.85 / 2.25_f64).ln();
    assert_eq!(
        column(&report, "trajectory", "n").last(),
        Some(&(10.0 / period).floor())
    );
}

const BALL: &str = "h' = v; v' = -2; h(0) = 1; v(0) = 0; when h < 0: v = -0.5*v";

#[test]
fn a_ball_bounces_until_its_bounces_pile_up() {
    // It lands at t = 1, 2, 2.5 and so on up to 3.
    let found = paths(BALL, &[1.5, 2.25, 2.625], Settings::default(), &[&[]]);
    assert_near(&found, &[0.25, 0.0625, 0.015625], 1e-6);
    for model in [BALL.into(), BALL.replace("-2", "-2 + 1e-14*h(t - 1)")] {
        let error = error_of(&simulate(&model, 4.0));
        assert!(
            error.contains("again and again without end near t = 3"),
            "{error}"
        );
    }
}

#[test]
fn gradients_follow_the_states_across_their_own_events() {
    let neuron = NEURON
        .replace("DELAY", "0.1*n*u")
        .replace("v = 0", "v = 0.1*drive*sin(t)");
    let model = format!("{neuron}; input u interpolated; observe y ~ normal(v + n, 1)");
    let ball = "h' = v; v' = -g; h(0) = 1; v(0) = 0; g ~ uniform(1, 3); e ~ uniform(0.5, 1)
        when h < 0: v = -e*v; observe y ~ normal(h, 1)";
    let dosed = "x' = -x; x(0) = 0.1; lag ~ uniform(0, 1); day ~ uniform(1, 3)
        at t = lag: x = x + 3; when x > 2: x = x/2; when t > day: x = x + 1; observe y ~ normal(x, 1)";
    for method in [Method::Tsit5, Method::Stiff] {
        assert_exact_gradient(&model, ROWS, tight(method), &[2.0, 1.0]);
        assert_exact_gradient(ball, ROWS, tight(method), &[1.7, 0.85]);
        assert_exact_gradient(dosed, ROWS, tight(method), &[0.4, 2.2]);
    }
}

#[test]
fn a_test_is_read_at_the_start_and_after_each_step_or_reaction() {
    let plain = Settings::default;
    let counter = "x(t + 1) = x + 1; x(0) = 7; when x >= 3: x = 0";
    let found = paths(counter, &[0.0, 1.0, 2.0, 3.0, 4.0], plain(), &[&[]]);
    assert_eq!(found, [0.0, 1.0, 2.0, 0.0, 1.0]);
    assert_eq!(
        paths(
            "x' = 0; x(0) = 7; when x > 3: x = 1",
            &[0.0],
            plain(),
            &[&[]]
        ),
        [1.0]
    );

    // Births are counted in fives, so the remainder is nearly uniform.
    let births = "-> x @ 40; x(0) = 0; when x == 5: x = 0";
    let found = paths(births, &[1.0], as_jumps(), &[&[][..]; 800]);
    assert!(found.iter().all(|&x| x < 5.0));
    assert!((mean(&found) - 2.0).abs() < 0.2, "{}", mean(&found));
}

#[test]
fn noise_reaches_a_threshold_as_often_as_it_should() {
    // By reflection, Brownian motion has reached 1 by t = 1 with chance 2 Φ(-1).
    let model = "hit' = 0; x' = noise(); hit(0) = 0; x(0) = 0; when x > 1: hit = 1";
    let share = |solver| mean(&paths(model, &[1.0], solver, &[&[][..]; 8000]));
    let exact = libm::erfc(0.5_f64.sqrt());
    assert!((share(Settings::default()) - exact).abs() < 0.016);
    let coarse = Settings {
        step: Some(0.05),
        ..Settings::default()
    };
    assert!(
        share(coarse) < exact - 0.03,
        "a given step is a map, which misses crossings"
    );
}

#[test]
fn a_noisy_neuron_fires_at_its_known_rate() {
    // Siegert's formula gives the mean time between spikes, by the midpoint rule here.
    let period = |drive: f64, noise: f64| {
        let width = 1.0 / noise / 1000.0;
        let at = |step: u32| -drive / noise + (f64::from(step) + 0.5) * width;
        let terms = (0..1000).map(at).map(|u| (u * u).exp() * libm::erfc(-u));
        std::f64::consts::PI.sqrt() * width * terms.sum::<f64>()
    };
    for (drive, noise, spikes, runs) in [(0.8, 0.5, 100.0, 160), (10.0, 0.5, 200.0, 16)] {
        let model = format!(
            "n' = 0; v' = {drive} - v + {noise}*noise(); n(0) = 0; v(0) = 0; when v > 1: v = 0, n = n + 1"
        );
        let until = [spikes * period(drive, noise)];
        let counts = paths(&model, &until, Settings::default(), &vec![&[][..]; runs]);
        assert_close(mean(&counts), spikes, 0.02);
    }
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    let cases = [
        ("at t = 0 every 2: x = 1", "Expected `until`"),
        ("at t = 0 every 0 until 2: x = 1", "`every` must be above 0"),
        ("at t = 5 every 1 until 2: x = 1", "comes after its `until`"),
        ("at t = 0 every 1e-9 until 2: x = 1", "limit of 100,000"),
        ("at t = x: x = 1", "cannot depend on the state `x`"),
        (
            "g ~ normal(-1, 1); at t = 0 every g until 2: x = 1",
            "no valid times",
        ),
        ("D = 3; at each D: x = D", "needs a data column"),
        ("when x: x = 1", "needs a comparison"),
        ("when 1 > 0: x = 1", "nothing that changes"),
        ("when x == 2: x = 0", "cannot test for equality"),
        ("when floor(x) > 2: x = 0", "cannot test `floor`"),
        ("when x > 2: x = 2", "back on its own threshold"),
        ("when x > 2: x = x - 1e-9", "again and again"),
        ("when x > 2: x = -5; when x < -4: x = 3", "again and again"),
        (
            "y' = noise(); y(0) = 0; when y > 1: x = x + 1",
            "countless times",
        ),
    ];
    for (lines, expected) in cases {
        let error = error_of(&simulate(&format!("x' = 1; x(0) = 0; {lines}"), 3.0));
        assert!(error.contains(expected), "{lines}: {error}");
    }
    let timed = "-> x @ 1; x(0) = 0; when t > 1: x = 0";
    let error = error_of(&study(timed, "[solver]\nreactions = \"jumps\"\n[simulate]"));
    assert!(error.contains("can test only counts"), "{error}");
    let learned = "x' = nn(x); when x > 1: x = 0";
    let error = error_of(&study(
        learned,
        "[data]\ntext = \"t,x\\n0,0\\n1,1\\n2,0\"\n[learn]",
    ));
    assert!(
        error.contains("Learn cannot fit a model with `when`"),
        "{error}"
    );
}

#[test]
fn each_form_is_typeset() {
    let model = "at t = 0 every 2 until 9: x = 1; at each AMT after lag: x = 2; when x > 3: x = 0";
    let markup = isocline::typeset::model(&isocline::model::syntax::parse(model).unwrap());
    for word in ["every", "until", "at each", "after", "when"] {
        assert!(markup.contains(&format!("<mtext>{word}</mtext>")), "{word}");
    }
}
