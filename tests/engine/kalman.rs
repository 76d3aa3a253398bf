//! The Kalman likelihood against the joint normal density of all the data, and its posteriors against quadrature.

use crate::cases::{attempt_case, run_case};
use crate::references::errors;
use crate::support::{UNFILTERED, assert_close, column, error_of, run, study};
use isocline::data::{self, Mapping, Wanted, Words};
use isocline::likelihood::{Kalman, Likelihood, SimulationSmoother};
use isocline::math::{Seed, dot, mean, sd};
use isocline::model::Model;
use isocline::problem::Problem;
use isocline::report::{Method, Report};
use isocline::solve::Settings;

fn try_kalman(model: &str, file: &str) -> Result<Kalman, &'static str> {
    let (problem, series) = problem_of(model, file);
    Kalman::new(&problem, &series)
}

fn problem_of(model: &str, file: &str) -> (Problem, data::Series) {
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
    let series = data::read("data", file.as_bytes(), &mapping, &wanted).unwrap();
    let settings = Settings {
        tolerance: Some(1e-10),
        ..Settings::default()
    };
    (
        Problem::new(model, settings, Some(&series)).unwrap(),
        series,
    )
}

fn log_likelihood(kalman: &mut Kalman, point: &[f64]) -> f64 {
    kalman.terms(point).unwrap().iter().sum()
}

#[track_caller]
fn assert_gradient_matches_differences(kalman: &mut Kalman, point: &[f64]) {
    let mut gradient = vec![0.0; point.len()];
    let total = kalman.with_gradient(point, &mut gradient).unwrap();
    assert_close(total, log_likelihood(kalman, point), 1e-7);
    for (unknown, &slope) in gradient.iter().enumerate() {
        let [below, above] = [-1e-4, 1e-4].map(|step| {
            let mut moved = point.to_vec();
            moved[unknown] += step;
            log_likelihood(kalman, &moved)
        });
        assert_close(slope, (above - below) / 2e-4, 1e-3);
    }
}

/// A forced, noisy spring beside a logistic state that no noise reaches.
#[derive(Clone, Copy)]
struct Spring {
    /// How much its stiffness and its noise vary in time.
    wobble: f64,
    /// What the event multiplies x by.
    kept: f64,
    /// How far back the change looks, in steps.
    lag: usize,
}

const STEP: f64 = 1.0 / 128.0;
/// k, c, b, s, e and r.
const POINT: [f64; 6] = [2.0, 0.4, 0.7, 0.5, 0.15, 0.9];
/// The time, the input, and the columns a, n and d.
const ROWS: [[f64; 5]; 9] = [
    [0.0, 0.0, 2.3, 2.5, f64::NAN],
    [0.5, 1.0, 2.4, f64::NAN, f64::NAN],
    [0.75, 1.0, f64::NAN, 1.6, f64::NAN],
    [1.5, -1.0, 0.9, 1.3, -0.6],
    [2.0, -1.0, f64::NAN, f64::NAN, -0.3],
    [2.125, 0.5, 1.1, 1.4, -0.2],
    [3.0, 0.5, 3.5, f64::NAN, 0.9],
    [3.25, 2.0, 3.1, 3.0, f64::NAN],
    [4.5, 2.0, 2.0, 1.5, -0.8],
];

impl Spring {
    fn kalman(self) -> Kalman {
        let (problem, series) = self.problem();
        Kalman::new(&problem, &series).unwrap()
    }

    fn problem(self) -> (Problem, data::Series) {
        let Self { wobble, kept, lag } = self;
        let over = lag as f64 * STEP;
        let model = format!(
            "k ~ normal(2, 1); c ~ normal(0, 1); b ~ normal(0, 1)
            s ~ exponential(1); e ~ exponential(1); r ~ normal(1, 1)
            input u
            w1 = noise(); w2 = noise()
            season = 1 + {wobble}*sin(2*t)
            g' = r*g*(1 - g)
            x' = v + 0.2*w1
            v' = -k*season*x - c*v + b*u + g + s*season*w2 + 0.1*w1
            g(0) = 0.2; x(0) = 1; v(0) = 0
            at t = 2.5: x = {kept}*x + 1
            observe a ~ normal(2*x - g*v + g, e*(1 + g))
            observe n ~ lognormal(x, 0.3)
            observe d = change(x, over = {over})"
        );
        let rows = ROWS.map(|row| row.map(|cell| cell.to_string()).join(","));
        problem_of(&model, &format!("t,u,a,n,d\n{}", rows.join("\n")))
    }

    /// The states after each step, with one sd of one noise in the middle of one step, or with no noise.
    fn path(self, impulse: Option<(usize, usize)>) -> Vec<[f64; 3]> {
        let [k, c, b, s, _, r] = POINT;
        let season = |time: f64| 1.0 + self.wobble * (2.0 * time).sin();
        let half_step = |time: f64, states: [f64; 3]| {
            let u = ROWS.iter().rfind(|row| row[0] <= time).unwrap()[1];
            let rates = |time: f64, [g, x, v]: [f64; 3]| {
                [
                    r * g * (1.0 - g),
                    v,
                    -k * season(time) * x - c * v + b * u + g,
                ]
            };
            let moved = |by: f64, rates: [f64; 3]| [0, 1, 2].map(|at| states[at] + by * rates[at]);
            let middle = moved(STEP / 4.0, rates(time, states));
            moved(STEP / 2.0, rates(time + STEP / 4.0, middle))
        };
        let mut path = vec![[0.2, 1.0, 0.0]];
        for step in 0..(4.5 / STEP) as usize {
            let middle = (step as f64 + 0.5) * STEP;
            let mut states = half_step(step as f64 * STEP, path[step]);
            if impulse == Some((step, 0)) {
                states[1] += 0.2 * STEP.sqrt();
                states[2] += 0.1 * STEP.sqrt();
            } else if impulse == Some((step, 1)) {
                states[2] += s * season(middle) * STEP.sqrt();
            }
            states = half_step(middle, states);
            if middle + STEP / 2.0 == 2.5 {
                states[1] = self.kept * states[1] + 1.0;
            }
            path.push(states);
        }
        path
    }

    /// For each cell that has a value: that value on its normal scale, its mean on a path, and its own sd.
    fn cells(self, path: &[[f64; 3]]) -> Vec<[f64; 3]> {
        let mut cells = Vec::new();
        for [time, _, a, n, d] in ROWS {
            let step = (time / STEP) as usize;
            let [g, x, v] = path[step];
            cells.push([a, 2.0 * x - g * v + g, POINT[4] * (1.0 + g)]);
            cells.push([n.ln(), x, 0.3]);
            cells.push([d, x - path[step.saturating_sub(self.lag)][1], 0.0]);
        }
        cells.retain(|[value, ..]| !value.is_nan());
        cells
    }

    /// Each cell's value, and its mean and sd given the cells before it, and then the same of a state at a step. With no
    /// filter: the covariance is summed from the response to each step's noise.
    fn conditionals(self, step: usize, state: usize) -> Vec<[f64; 3]> {
        let with_state = |path: &[[f64; 3]]| {
            let mut cells = self.cells(path);
            cells.push([f64::NAN, path[step][state], 0.0]);
            cells
        };
        let path = self.path(None);
        let cells = with_state(&path);
        let mut responses = vec![Vec::new(); cells.len()];
        for impulse in (0..path.len() - 1).flat_map(|step| [(step, 0), (step, 1)]) {
            let moved = with_state(&self.path(Some(impulse)));
            for ((response, moved), cell) in responses.iter_mut().zip(moved).zip(&cells) {
                response.push(moved[1] - cell[1]);
            }
        }
        let mut conditionals = Vec::new();
        // Cholesky's factor, and the residuals that it whitens.
        let mut factor: Vec<Vec<f64>> = Vec::new();
        let mut white = Vec::new();
        for (response, [value, mean, sd]) in responses.iter().zip(cells) {
            let mut row = Vec::new();
            for (other, above) in responses.iter().zip(&factor) {
                row.push((dot(response, other) - dot(&row, above)) / above[row.len()]);
            }
            let pivot = (dot(response, response) + sd * sd - dot(&row, &row)).sqrt();
            let mean = mean + dot(&row, &white);
            conditionals.push([value, mean, pivot]);
            white.push((value - mean) / pivot);
            row.push(pivot);
            factor.push(row);
        }
        conditionals
    }

    fn joint_log_density(self) -> f64 {
        let mut cells = self.conditionals(0, 0);
        cells.pop();
        let term = |&[value, mean, sd]: &[f64; 3]| {
            -0.5 * (((value - mean) / sd).powi(2) + std::f64::consts::TAU.ln()) - sd.ln()
        };
        let logged = ROWS.iter().filter(|row| row[3] > 0.0);
        cells.iter().map(term).sum::<f64>() - logged.map(|row| row[3].ln()).sum::<f64>()
    }
}

#[test]
fn the_smoother_draws_from_the_joint_normal_given_the_rows() {
    const SHOWN: [f64; 4] = [0.25, 1.5, 2.5, 3.75];
    for (wobble, kept, lag) in [(0.0, 1.0, 160), (0.4, 0.3, 64)] {
        let spring = Spring { wobble, kept, lag };
        let (problem, series) = spring.problem();
        let mut smoother = SimulationSmoother::new(&problem, &series, &[SHOWN.into()]).unwrap();
        let mut rng = Seed(1).rng();
        let pairs = (0..1000).flat_map(|_| smoother.paths(&POINT, &mut rng).unwrap());
        let paths: Vec<_> = pairs.collect();
        let agrees = |values: &[f64], [_, right_mean, right_sd]: [f64; 3]| {
            (mean(values) - right_mean).abs() < 0.01 * right_sd
                && (sd(values) / right_sd - 1.0).abs() < 0.08
        };
        for (index, (time, state)) in SHOWN.into_iter().zip([1, 2, 1, 2]).enumerate() {
            let place = 3 * index + state;
            let values: Vec<_> = paths.iter().map(|path| path.states[place]).collect();
            let mut conditionals = spring.conditionals((time / STEP) as usize, state);
            assert!(agrees(&values, conditionals.pop().unwrap()), "at {time}");
        }
        // The last row's first cell is followed by two more, and by the state.
        let predicted: Vec<_> = paths.iter().map(|path| path.predicted[24]).collect();
        let conditionals = spring.conditionals(0, 0);
        assert!(agrees(&predicted, conditionals[conditionals.len() - 4]));
        let smoothed: Vec<_> = paths.iter().map(|path| path.smoothed[24]).collect();
        assert!(!agrees(&smoothed, conditionals[conditionals.len() - 4]));
    }
}

#[test]
fn a_walk_keeps_its_noise_long_after_an_event() {
    let model = "s ~ uniform(0, 2); x' = s*noise(); x(0) = 0; at t = 0.5: x = 0.5*x; observe y = x";
    let rows: String = (0..60).map(|t| format!("{t},{}\n", t % 2)).collect();
    let mut kalman = try_kalman(model, &format!("t,y\n{rows}")).unwrap();
    let of_unit_step = -0.5 * (1.0 + std::f64::consts::TAU.ln());
    for &term in &kalman.terms(&[1.0]).unwrap()[2..] {
        assert_close(term, of_unit_step, 1e-6);
    }
}

#[test]
fn the_filter_gives_the_joint_density_and_its_gradient() {
    let springs = [(0.0, 1.0, 160), (0.4, 1.0, 64), (0.0, 0.3, 160)];
    let springs = springs.map(|(wobble, kept, lag)| Spring { wobble, kept, lag });
    for spring in springs {
        let mut kalman = spring.kalman();
        let right = spring.joint_log_density();
        assert_close(log_likelihood(&mut kalman, &POINT), right, 2e-4);
        assert_gradient_matches_differences(&mut kalman, &POINT);

        let mut noisier = POINT;
        noisier[3] *= 1.1;
        let wrong = log_likelihood(&mut kalman, &noisier);
        assert!(
            (wrong / right - 1.0).abs() > 2e-3,
            "a tenth more noise must show"
        );
    }
}

#[test]
fn replicates_have_their_own_starts_and_their_own_noise() {
    let model = "k ~ exponential(1); x(0) ~ normal(0, 3); x' = -k*x + 0.5*noise(); observe y ~ normal(x, 0.2)";
    let mut both =
        try_kalman(model, "t,unit,y\n0,a,1\n1,a,0.7\n3,a,0.1\n0,b,-2\n2,b,-0.5").unwrap();
    let mut first = try_kalman(model, "t,y\n0,1\n1,0.7\n3,0.1").unwrap();
    let mut second = try_kalman(model, "t,y\n0,-2\n2,-0.5").unwrap();
    let apart = log_likelihood(&mut first, &[0.6, 1.1]) + log_likelihood(&mut second, &[0.6, -1.7]);
    assert_close(log_likelihood(&mut both, &[0.6, 1.1, -1.7]), apart, 1e-9);
    assert_gradient_matches_differences(&mut both, &[0.6, 1.1, -1.7]);
}

#[test]
fn a_model_that_is_not_linear_and_normal_has_no_filter() {
    let has_filter = |rate: &str, rest: &str| {
        let model = format!("k ~ uniform(1, 2); w = noise(); x' = {rate}\n{rest}");
        try_kalman(&model, "t,y\n0,1\n1,2\n2,1").is_ok()
    };
    let plain = "x(0) = 1; observe y ~ normal(x, 1)";
    assert!(has_filter("if(t < 1, -k*x, 1 - x/k) + k*t*w", plain));
    assert!(has_filter("-k*x + w", "x(0) = 1; observe y = x"));
    for rate in [
        "-k*x^2 + w",
        "-k*x + x*w",
        "-k*abs(x) + w",
        "if(x < 1, k, 0) + w",
    ] {
        assert!(!has_filter(rate, plain), "{rate}");
    }
    for rest in [
        "x(0) = 1; observe y ~ normal(x^2, 1)",
        "x(0) = 1; observe y ~ normal(x, 1 + abs(x))",
        "x(0) = 1; observe y ~ normal(x, 1, min = 0)",
        "x(0) = 1; observe y ~ student_t(4, x, 1)",
        "x(0) = 1; observe y ~ normal(x, 1); at t = 0.5: x = x^2",
        "x(0) = 1; draw z ~ normal(0, 1); observe y ~ normal(x + z, 1)",
        "x(0) = k; observe y = x",
    ] {
        assert!(!has_filter("-k*x + w", rest), "{rest}");
    }
}

#[track_caller]
fn assert_filtered(report: &Report) {
    assert_eq!(report.kind.method(), Some(Method::Kalman));
    let failed: Vec<_> = report.failed_checks().collect();
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
fn a_noisy_oscillator_has_its_own_damping_and_its_forecast_follows_the_data() {
    let report = run_case("noisy-oscillator", &[]);
    assert_filtered(&report);
    let (shift, stretch) = errors(&report, &[(0.0269, 0.0029)]);
    assert!(shift < 0.15 && stretch < 0.1, "{}", report.headline);

    let [times, low, high] =
        ["time", "x_low", "x_high"].map(|name| column(&report, "forecast", name));
    let last = times
        .iter()
        .position(|time| (time - 48.0).abs() < 1e-9)
        .unwrap();
    let band = low[last]..high[last];
    assert!(
        band.contains(&-0.3958) && band.end - band.start < 0.085,
        "{band:?}"
    );
}

#[test]
fn a_brief_pulse_at_an_unknown_time_has_its_whole_size() {
    let report = run_case("noisy-pulse", &[]);
    assert_filtered(&report);
    // t0 and A, by quadrature of the joint normal density.
    let (shift, stretch) = errors(&report, &[(32.465, 1.430), (9.992, 0.116)]);
    assert!(shift < 0.15 && stretch < 0.1, "{}", report.headline);
}

#[test]
fn a_process_seen_without_noise_at_uneven_times_has_its_exact_posterior() {
    let report = run_case("ou-irregular", &[]);
    assert_filtered(&report);
    let (shift, stretch) = errors(&report, &[(0.125, 0.043)]);
    assert!(shift < 0.15 && stretch < 0.1, "{}", report.headline);
}

#[test]
fn errors_that_persist_about_a_nonlinear_curve_are_filtered() {
    let model = "N' = r*N*(1 - N/200); N(0) = 5; r ~ lognormal(-1, 1)
        drift = ou(0, rate = 0.5, sigma = 0.1)
        observe count ~ lognormal(log(N) + drift, 0.05)";
    let data = "[data]\ntruth = { r = 0.3 }\nuntil = 30\nevery = 1\n[infer]";
    let report = run(&study(model, data));
    assert_filtered(&report);
    let [mean, sd] = ["mean", "sd"].map(|name| column(&report, "parameters", name)[0]);
    assert!(
        (mean - 0.3).abs() < 3.0 * sd && sd < 0.02,
        "{}",
        report.headline
    );
}

const ROUGH_FLOW: &str = "compare = true\nsimulations = 2000\nrounds = 1\n\
    flow = { ensemble = 1, epochs = 5, hidden = [8], transforms = 1 }";

#[test]
fn a_neural_posterior_is_compared_with_the_filters() {
    let filtered = run_case("compare-with-noise", &[("compare = true", "")]);
    assert_filtered(&filtered);
    let compared = run_case("compare-with-noise", &[("compare = true", ROUGH_FLOW)]);
    assert!(matches!(
        compared.kind.method(),
        Some(Method::Neural {
            has_exact: true,
            ..
        })
    ));
    assert!(
        compared
            .checks
            .iter()
            .any(|check| check.name() == "exact posterior")
    );
    let exact = column(&compared, "exact_draws", "k");
    assert!(errors(&filtered, &[(mean(exact), sd(exact))]).0 < 0.1);
}

#[test]
fn with_nothing_to_compare_with_the_result_stands() {
    let unfiltered = format!("student_t(30, x, 0.1)\n{UNFILTERED}");
    let edits = [
        ("compare = true", ROUGH_FLOW),
        ("normal(x,0.1)", &unfiltered),
    ];
    let report = run_case("compare-with-noise", &edits);
    assert!(report.tables.contains_key("draws") && !report.tables.contains_key("exact_draws"));
    let notes = report.notes.join(" ");
    assert!(
        notes.contains("no exact posterior to compare with"),
        "{notes}"
    );

    let edits = [
        ("compare = true", "method = \"exact\""),
        ("0.3*w", "0.3*x*w"),
    ];
    let refusal = attempt_case("compare-with-noise", &edits).unwrap_err();
    assert!(refusal.message.contains("not linear with additive noise"));
}

#[test]
fn a_given_step_is_not_ignored() {
    let model = "k ~ uniform(0, 2); x' = -k*x + noise(); x(0) = 1; observe y ~ normal(x, 0.1)";
    let data = "[data]\ntext = \"t,y\\n0,1\\n1,0.3\\n2,0.5\"\n[infer]";
    assert_filtered(&run(&study(model, data)));
    // Only particles take steps, so only they meet this limit.
    assert!(error_of(&study(model, &format!("[solver]\nstep = 1e-9\n{data}"))).contains("steps"));
}
