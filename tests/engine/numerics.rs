//! Ordinary equations at their awkward points: tiny states, states that run out, and switches that states set off.

use crate::cases::run_case;
use crate::support::{assert_close, column, largest_error, run, study};
use isocline::math::Seed;
use isocline::model::Model;
use isocline::report::Report;
use isocline::solve::{Method, Ode, OdeBlock, Propagator, Schedule, Side};

const METHODS: [Method; 2] = [Method::Auto, Method::Stiff];

struct Solved {
    /// At each time, the states and then their derivatives by each unknown.
    rows: Vec<Vec<f64>>,
    evaluations: u64,
}

/// A name that is not defined stands for an unknown, with the value that `values` gives it.
#[track_caller]
fn solve(
    text: &str,
    values: &[(&str, f64)],
    times: &[f64],
    method: Method,
    tolerance: f64,
) -> Solved {
    let priors = values
        .iter()
        .map(|(name, _)| format!("; {name} ~ normal(0, 1)"));
    let model = Model::parse(&format!("{text}{}", priors.collect::<String>())).unwrap();
    let directions = Vec::from_iter(0..values.len());
    let mut ode = Ode::<1>::new(&model, method, tolerance, &directions);
    let schedule = Schedule::new(&model, 0.0, times.to_vec(), Vec::new());
    let values: Vec<_> = values.iter().map(|&(_, value)| [value]).collect();
    ode.begin(&values, &schedule, Seed(0));
    let mut rows = Vec::new();
    for &time in times {
        ode.advance(time, Side::After, &schedule);
        assert_eq!(ode.failure(0), None, "{text}, {method:?}");
        rows.push(ode.solution().to_vec());
    }
    let evaluations = ode.evaluations();
    println!("{evaluations} evaluations, {method:?}, {tolerance:e}: {text}");
    Solved { rows, evaluations }
}

fn grid(end: f64, count: u32) -> Vec<f64> {
    (1..=count)
        .map(|row| end * f64::from(row) / f64::from(count))
        .collect()
}

/// The first state keeps to `exact` in relative terms, and is never negative.
#[track_caller]
fn check_path(text: &str, end: f64, exact: impl Fn(f64) -> f64) {
    let times = grid(end, 97);
    for method in METHODS {
        for (tolerance, allowed) in [(1e-6, 1e-3), (1e-9, 1e-6)] {
            let solved = solve(text, &[], &times, method, tolerance);
            for (&time, row) in times.iter().zip(&solved.rows) {
                let expected = exact(time);
                assert!(
                    row[0] >= 0.0 && (row[0] - expected).abs() <= allowed * expected + 1e-240,
                    "{text}, {method:?}, {tolerance:e}: {:e} for {expected:e} at {time}",
                    row[0]
                );
            }
        }
    }
}

#[test]
fn a_state_keeps_its_digits_however_small_it_gets() {
    check_path("x' = -0.7*x; x(0) = 100", 2000.0, |t| {
        100.0 * (-0.7 * t).exp()
    });
    check_path(
        "x' = g - 0.2*x; g' = -g; B' = 0.01*B; x(0) = 0; g(0) = 1e-6; B(0) = 1e9",
        480.0,
        |t| 1e-6 / 0.8 * ((-0.2 * t).exp() - (-t).exp()),
    );
    check_path(
        "x' = 1e5*(y - x); y' = -3*y; x(0) = 1e5/(1e5 - 3); y(0) = 1",
        100.0,
        |t| 1e5 / (1e5 - 3.0) * (-3.0 * t).exp(),
    );
    check_path("x' = -2*t*x; x(0) = 1", 30.0, |t| (-t * t).exp());
}

#[test]
fn a_state_recovers_from_a_dip_even_below_the_smallest_number() {
    for rate in [1.0, 30.0] {
        let text = format!("x' = if(t < 50, -{rate}, {rate})*x; x(0) = 1");
        check_path(&text, 100.0, |t| (-rate * t.min(100.0 - t)).exp());
    }
    check_path("x' = -500*sin(t)*x; x(0) = 1", std::f64::consts::TAU, |t| {
        (500.0 * (t.cos() - 1.0)).exp()
    });
    check_path(
        "x' = -(20 + t/1e99)*x; x(0) = 1; at t = 50: x = x + 1",
        60.0,
        |t| (-20.0 * if t < 50.0 { t } else { t - 50.0 }).exp(),
    );
}

#[test]
fn the_end_of_a_long_chain_is_accurate_from_its_first_row() {
    let links = (1..12).map(|link| format!("; x{link}' = x{} - x{link}; x{link}(0) = 0", link - 1));
    let text = format!(
        "y' = x11 - y; y(0) = 0; x0' = -x0; x0(0) = 1{}",
        links.collect::<String>()
    );
    check_path(&text, 60.0, |t| t.powi(12) * (-t).exp() / 479_001_600.0);
    check_path(
        "x' = exp(-((t - 5)/0.2)^2)/(0.2*sqrt(pi)); y' = -y; x(0) = 0; y(0) = 1",
        97.0,
        |t| 0.5 * libm::erfc((5.0 - t) / 0.2),
    );
}

#[test]
fn a_reactant_runs_out_and_stays_out() {
    for order in [0.1, 0.5, 0.63, 0.95] {
        let text = format!("c' = -0.45*c^{order}; c(0) = 4");
        let left = |t: f64| 4.0_f64.powf(1.0 - order) - 0.45 * (1.0 - order) * t;
        let end = 1.5 * left(0.0) / (0.45 * (1.0 - order));
        check_path(&text, end, |t| left(t).max(0.0).powf(1.0 / (1.0 - order)));
    }
    let straight = |t: f64| (10.0 - t).max(0.0);
    for rate in [
        "x/(1e-13 + x)",
        "(x > 0)",
        "if(x >= 0, 1, 0)",
        "min(1, 1e15*x)",
    ] {
        check_path(&format!("x' = -{rate}; x(0) = 10"), 20.0, straight);
    }
    check_path("x' = -sqrt(x); x(0) = 1; at t = 5: x = x + 4", 12.5, |t| {
        let left = if t < 5.0 {
            1.0 - t / 2.0
        } else {
            2.0 - (t - 5.0) / 2.0
        };
        left.max(0.0).powi(2)
    });
}

#[test]
fn a_nearly_spent_reactant_balances_a_trickle_of_inflow() {
    for (order, decay) in [(0.5, 1.0), (0.3, 0.3), (0.5, 40.0), (0.8, 9.0), (0.2, 5.0)] {
        let text = format!(
            "b' = {decay}*a - b^{order}; a' = -{decay}*a; c' = b^{order}; b(0) = 0; a(0) = 10; c(0) = 0"
        );
        for method in METHODS {
            let times = grid(100.0, 20);
            let solved = solve(&text, &[], &times, method, 1e-6);
            for (time, row) in times.iter().zip(&solved.rows).skip(9) {
                let balance = (10.0 * decay * (-decay * time).exp()).powf(1.0 / order);
                let error = (row[0] - balance).abs();
                assert!(
                    row[0] >= 0.0 && error < 1e-2 * balance + 1e-199,
                    "{text}: {row:?}"
                );
                assert_close(row[1] + row[2], 10.0, 1e-4);
            }
            assert!(solved.evaluations < 100_000, "{text}");
        }
    }
    let text = "b' = t^2 - b^0.3; b(0) = 0";
    let early = solve(text, &[], &[0.05], Method::Auto, 1e-6).rows[0][0];
    assert_close(early, 0.05_f64.powf(2.0 / 0.3), 1e-2);
}

#[test]
fn a_root_of_a_state_that_leaves_zero_drives_another_rightly() {
    let model = "y' = sqrt(x); x' = u; u' = 0; y(0) = 0; x(0) = 0";
    check_path(&format!("{model}; u(0) = 1"), 9.0, |t| t.powf(1.5) / 1.5);
    check_path(&format!("{model}; u(0) = 0; at t = 2: u = 1"), 9.0, |t| {
        (t - 2.0).max(0.0).powf(1.5) / 1.5
    });
    let hill = "y' = x^0.782/(1 + x^0.782) - y; x' = 1; y(0) = 0; x(0) = 0";
    let [explicit, stiff] = METHODS.map(|method| solve(hill, &[], &[1.0], method, 1e-9).rows[0][0]);
    assert_close(stiff, explicit, 1e-7);
}

#[test]
fn friction_stops_a_mass_however_its_sign_is_written() {
    for friction in ["0.3*((v > 0) - (v < 0))", "0.3*v/abs(v)", "abs(v)*0.3/v"] {
        let text = format!("x' = v; v' = -x - {friction}; x(0) = 2; v(0) = 0");
        let row = &solve(&text, &[], &[20.0], Method::Auto, 1e-9).rows[0];
        assert_close(row[0], -0.2, 1e-6);
    }
}

#[test]
fn an_empty_store_passes_on_only_what_flows_in_until_it_fills_again() {
    let text = "x' = t/4 - out; y' = out; out = if(x > 0, 1, 0); x(0) = 0.875; y(0) = 0";
    let store = |t: f64| match t {
        ..1.0 => 0.875 - t + t * t / 8.0,
        1.0..4.0 => 0.0,
        _ => (t - 4.0).powi(2) / 8.0,
    };
    check_path(text, 8.0, store);
    let passed_on = solve(text, &[], &[3.0], Method::Auto, 1e-9).rows[0][1];
    assert_close(passed_on, 0.875 + 9.0 / 8.0, 1e-8);
}

#[test]
fn a_state_that_the_equations_carry_past_zero_goes_there() {
    for method in METHODS {
        let row = &solve("x' = x - 2; x(0) = 1", &[], &[2.0], method, 1e-9).rows[0];
        assert_close(row[0], 2.0 - 2.0_f64.exp(), 1e-7);
        let text = "x' = v; v' = -1 - x; x(0) = 0; v(0) = 0";
        assert_close(
            solve(text, &[], &[20.0], method, 1e-9).rows[0][0],
            20.0_f64.cos() - 1.0,
            1e-6,
        );
    }
}

#[test]
fn rounding_in_a_rate_does_not_stall_the_solver() {
    let texts = [
        "I' = 0.7*(1e4 - S - I - R) - 0.5*I; S' = -4e-4*S*I; R' = 0.5*I; S(0) = 9999; I(0) = 1; R(0) = 0",
        "e' = (x + 0.1) - x - 0.1; x' = cos(t); e(0) = 0; x(0) = 1",
        "v' = -(x - 1.1) - v; x' = v; x(0) = 0; v(0) = 0",
        "v' = 1 - x*1.1; x' = 1 - x*1.1; n' = x < 1/1.1; x(0) = 0; v(0) = -1/1.1; n(0) = 0",
    ];
    for text in texts {
        for method in METHODS {
            let solved = solve(text, &[], &[300.0], method, 1e-6);
            assert!(solved.evaluations < 20_000, "{text}");
            assert!(solved.rows[0][0].abs() < 1e-5, "{text}");
        }
    }
}

#[test]
fn a_long_tail_costs_few_steps() {
    let epidemic = "S' = -4e-4*S*I; E' = 4e-4*S*I - 0.7*E; I' = 0.7*E - 0.5*I; S(0) = 9999; E(0) = 0; I(0) = 1";
    for (text, end) in [("x' = -0.7*x; x(0) = 100", 7.0), (epidemic, 32.0)] {
        let [short, long] =
            [end, end + 60.0].map(|end| solve(text, &[], &[end], Method::Auto, 1e-6).evaluations);
        assert!(2 * long < 3 * short, "{text}: {long} and {short}");
    }
}

/// The derivatives of every state against central differences of a far tighter solution.
#[track_caller]
fn check_gradient(text: &str, values: &[(&str, f64)], end: f64) {
    let times = grid(end, 7);
    let states = |values: &[(&str, f64)]| {
        let constants = values
            .iter()
            .map(|(name, value)| format!("; {name} = {value}"));
        solve(
            &format!("{text}{}", constants.collect::<String>()),
            &[],
            &times,
            Method::Auto,
            1e-12,
        )
        .rows
    };
    for (unknown, &(name, value)) in values.iter().enumerate() {
        let [above, below] = [1e-5, -1e-5].map(|nudge| {
            let mut values = values.to_vec();
            values[unknown].1 = value + nudge;
            states(&values)
        });
        let width = above[0].len();
        let differences = above.concat().into_iter().zip(below.concat());
        let expected: Vec<_> = differences
            .map(|(above, below)| (above - below) / 2e-5)
            .collect();
        let size = largest_error(expected.iter().copied());
        for method in METHODS {
            let rows = solve(text, values, &times, method, 1e-6).rows;
            let found = rows
                .iter()
                .flat_map(|row| &row[width * (1 + unknown)..][..width]);
            let error = largest_error(
                found
                    .zip(&expected)
                    .map(|(found, expected)| found - expected),
            );
            assert!(
                size > 0.0 && error < 1e-3 * size,
                "{text}, {method:?}: by {name}, {error} of {size}"
            );
        }
    }
}

#[test]
fn gradients_are_right_at_every_kind_of_switch() {
    let level = [("a", 0.6), ("k", 0.4)];
    check_gradient("x' = -k*x + if(sin(t) > a, 1, 0); x(0) = 0", &level, 20.0);
    check_gradient("x' = -k*x + if(sin(a*t) > 0, 1, 0); x(0) = 0", &level, 30.0);
    check_gradient(
        "x' = -k*x + (cos(t - a) > 0); x(0) = 0; at t = 3: x = 2*x",
        &level,
        20.0,
    );
    check_gradient(
        "x' = if(x > a, -k, -3*k)*x; y' = x > a/2; x(0) = 2; y(0) = 0",
        &level,
        6.0,
    );
    check_gradient(
        "x' = v; v' = -x - a*if(v > 0, 1, -1)/2; x(0) = 5*k; v(0) = 0",
        &level,
        20.0,
    );
    check_gradient(
        "x' = if(x < a + k*sin(t)/4, 1, 0) - x; x(0) = 0",
        &level,
        10.0,
    );
    check_gradient(
        "c' = -k*c^a; p' = k*c^a - p/9; c(0) = 4; p(0) = 0",
        &level,
        20.0,
    );
    check_gradient(
        "c' = -k*c^(a/6); p' = k*c^(a/6) - p/9; c(0) = 4; p(0) = 0",
        &level,
        20.0,
    );
    check_gradient(
        "b' = 3*u - k*b^0.1; u' = -3*u; p' = k*b^0.1 - a*p; b(0) = 0; u(0) = 2; p(0) = 0",
        &level,
        20.0,
    );
    check_gradient(
        "c' = -k*(c > 0); p' = k*(c > 0) - a*p; c(0) = 4; p(0) = 0",
        &level,
        19.0,
    );
    check_gradient(
        "x' = k - 50*a*x; x(0) = k/(50*a); at t = 99.9: x = 2*x",
        &[("a", 0.5), ("k", 0.1)],
        100.0,
    );
    check_gradient(
        "x' = -k*x; y' = k*x - a*y; x(0) = 1; y(0) = 0",
        &level,
        200.0,
    );
}

#[test]
fn lanes_that_run_out_or_switch_at_their_own_times_are_each_right() {
    let rates = [0.5, 0.5, 1.0, 0.1];
    for text in ["x' = -2*k*sqrt(x)", "x' = if(x > 0, -2*k*sqrt(x), 0)"] {
        let model = Model::parse(&format!("{text}; x(0) = 1; k ~ uniform(0, 1)")).unwrap();
        let schedule = Schedule::new(&model, 0.0, grid(6.3, 9), Vec::new());
        let mut block = OdeBlock::new(&model, Method::Auto, 1e-6);
        block.begin(&[rates], &schedule, Seed(0));
        for &time in &schedule.times {
            block.advance(time, Side::After, &schedule);
            for (&found, rate) in block.states()[0].iter().zip(rates) {
                assert_close(found, (1.0 - rate * time).max(0.0).powi(2), 1e-4);
            }
        }
    }
}

/// The mean and sd of an unknown, against those of quadrature, with every check passed.
#[track_caller]
fn check_posterior(report: &Report, expected: &[(f64, f64)]) {
    let failed: Vec<_> = report.checks.iter().filter(|check| !check.passed).collect();
    assert!(failed.is_empty(), "{failed:?}");
    let [means, sds] = ["mean", "sd"].map(|name| column(report, "parameters", name));
    for (at, &(mean, sd)) in expected.iter().enumerate() {
        assert!(
            (means[at] - mean).abs() < 0.15 * sd,
            "{} for {mean}",
            means[at]
        );
        assert_close(sds[at], sd, 0.1);
    }
}

#[test]
fn posteriors_are_not_cut_by_trailing_zeros_or_by_running_out() {
    check_posterior(&run_case("trailing-zeros", &[]), &[(0.731, 0.044)]);
    check_posterior(
        &run_case("trailing-zeros-seir", &[]),
        &[(4.002, 0.012), (0.4945, 0.0032)],
    );
    check_posterior(
        &run_case("reactant-runs-out", &[]),
        &[(0.450, 0.019), (0.630, 0.053)],
    );
}

#[test]
fn trajectories_of_the_cases_end_where_they_should() {
    let last = |case, state| {
        *column(&run_case(case, &[]), "trajectory", state)
            .last()
            .unwrap()
    };
    let small = 1e-6 / 0.8 * ((-9.6_f64).exp() - (-48.0_f64).exp());
    assert_close(last("small-beside-large", "x"), small, 1e-7);
    assert_close(last("dip-and-recover", "x"), 1.0, 1e-7);
    // Each half swing is 0.6 shorter: 2, -1.4, 0.8, and then -0.2, where friction holds it.
    assert_close(last("dry-friction", "x"), -0.2, 1e-6);
    assert_eq!(last("dry-friction", "v"), 0.0);
    assert_eq!(
        column(&run_case("event-on-a-row", &[]), "trajectory", "x")[5..8],
        [1.0, 2.0, 3.0]
    );
    let forecast = run_case("sharp-saturation", &[]);
    for name in ["x_low", "x_high"] {
        assert_eq!(column(&forecast, "forecast", name).last(), Some(&0.0));
    }
}

/// The log likelihood of `rows` at `k`, and its derivative.
fn score(model: &str, rows: &str, solver: &str, k: f64) -> [f64; 2] {
    let data = format!("[data]\ntext = '''\nt,y\n{rows}\n'''");
    let sections = format!("[solver]\n{solver}\n{data}\n[simulate]\nvalues = {{ k = {k} }}");
    let report = run(&study(&format!("{model}; k ~ lognormal(0, 1)"), &sections));
    [
        column(&report, "fit", "log_likelihood")[0],
        column(&report, "gradient", "value")[0],
    ]
}

#[test]
fn a_given_euler_step_gives_the_likelihood_of_the_map() {
    let model = "x' = -k*x; x(0) = 8; observe y ~ poisson(x)";
    let [found, slope] = score(model, "0,0\n1,0\n2,1", "method = 'euler'\nstep = 1", 0.5);
    // The means are 8, 8(1 - k) and 8(1 - k)^2.
    assert_close(found, 2.0_f64.ln() - 14.0, 1e-12);
    assert_close(slope, 8.0 + 4.0, 1e-12);
}

#[test]
fn new_cases_are_scored_rightly_long_after_their_total_has_stopped_rising() {
    let model = "x' = -k*x; C' = k*x; x(0) = 1000; C(0) = 0; observe y ~ poisson(change(C))";
    let rows = (0..200).map(|day| format!("{day},{}\n", u8::from(day == 25)));
    let [found, slope] = score(model, &rows.collect::<String>(), "tolerance = 1e-6", 0.7);
    let straggler = 1000.0 * ((-0.7 * 24.0_f64).exp() - (-0.7 * 25.0_f64).exp());
    assert!((found - (straggler.ln() - 1000.0)).abs() < 5e-3, "{found}");
    assert_close(slope, -24.0 + 1.0 / 0.7_f64.exp_m1(), 1e-2);
}
