//! Bifurcation points against their known values.

use crate::support::{assert_close, column, error_of, run, study};
use isocline::report::Report;

const PREDATION: &str = "x' = x*(1 - x/K) - x*y/(h + x); y' = x*y/(h + x) - m*y; x(0) = 0.5; y(0) = 0.2; K = 1; m = 0.4";

fn follow(model: &str, along: &str) -> Report {
    run(&study(
        model,
        &format!("[simulate]\nuntil = 1\nalong = {{ {along} }}"),
    ))
}

#[track_caller]
fn assert_points(model: &str, along: &str, expected: &[(&str, f64)]) -> Report {
    let report = follow(model, along);
    let kinds = report.tables["bifurcations"].text("kind").unwrap();
    let found: Vec<_> = kinds
        .iter()
        .zip(column(&report, "bifurcations", "value"))
        .collect();
    let agree = |((kind, value), known): (&(&String, &f64), &(&str, f64))| {
        *kind == known.0 && (*value - known.1).abs() < 1e-6
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(agree),
        "{found:?} for {expected:?}"
    );
    report
}

/// The least and greatest of a state's cycles, at the value that is nearest to this one.
fn cycle(report: &Report, varied: &str, value: f64, state: &str) -> [f64; 3] {
    let [values, low, high] = [
        varied.into(),
        format!("{state}_low"),
        format!("{state}_high"),
    ]
    .map(|name: String| column(report, "branches", &name));
    let rows = (0..values.len()).filter(|&row| !low[row].is_nan());
    let row = rows
        .min_by(|&a, &b| {
            (values[a] - value)
                .abs()
                .total_cmp(&(values[b] - value).abs())
        })
        .unwrap();
    [values[row], low[row], high[row]]
}

#[test]
fn rosenzweig_and_macarthur_s_predator_invades_and_then_cycles() {
    let model = format!("{PREDATION}; h = 0.6");
    let report = assert_points(&model, "K = [0.1, 3]", &[("branch", 0.4), ("hopf", 1.4)]);
    assert!(
        report.headline.contains("a Hopf point at 1.4, above which"),
        "{}",
        report.headline
    );
    assert!(cycle(&report, "K", 0.0, "x")[0] > 1.39);
    assert!(
        column(&report, "branches", "y")
            .iter()
            .all(|y| y.is_nan() || *y >= 0.0)
    );

    let [value, low, high] = cycle(&report, "K", 2.0, "x");
    let long = run(&study(
        &model.replace("K = 1", &format!("K = {value}")),
        "[simulate]\nuntil = 600\nevery = 0.02",
    ));
    let late = &column(&long, "trajectory", "x")[25_000..];
    assert_close(
        low,
        late.iter().copied().fold(f64::INFINITY, f64::min),
        0.005,
    );
    assert_close(high, late.iter().copied().fold(0.0, f64::max), 0.005);
}

#[test]
fn the_brusselator_has_its_hopf_point_as_rates_or_as_reactions() {
    let rates = "x' = a - (b + 1)*x + x^2*y; y' = b*x - x^2*y";
    let reactions = "-> x @ a; 2 x + y -> 3 x @ x^2*y; x -> y @ b*x; lost: x -> @ x";
    for dynamics in [rates, reactions] {
        assert_points(
            &format!("{dynamics}; x(0) = 1; y(0) = 1; a = 1.5; b = 1"),
            "b = [1, 8]",
            &[("hopf", 3.25)],
        );
    }
}

#[test]
fn the_spruce_budworm_has_two_folds() {
    // Along the folds, q = 2 x³/(x² - 1) and r = 2 x³/(1 + x²)² (Strogatz, 1994, section 3.7).
    let fold = |[mut below, mut above]: [f64; 2]| {
        for _ in 0..60 {
            let x = 0.5 * (below + above);
            *if 2.0 * x.powi(3) / (x * x - 1.0) < 10.0 {
                &mut below
            } else {
                &mut above
            } = x;
        }
        ("fold", 2.0 * below.powi(3) / (1.0 + below * below).powi(2))
    };
    let model = "x' = r*x*(1 - x/10) - x^2/(1 + x^2); x(0) = 0.1; r = 0.3";
    let report = assert_points(
        model,
        "r = [0.2, 0.8]",
        &[fold([1.8, 9.0]), fold([1.7, 1.0001])],
    );
    assert!(
        column(&report, "branches", "x_low")
            .iter()
            .all(|low| low.is_nan())
    );
}

#[test]
fn lorenz_s_equations_fork_and_lose_their_stability() {
    let model = "x' = 10*(y - x); y' = x*(rho - z) - y; z' = x*y - 8/3*z; x(0) = 1; y(0) = 1; z(0) = 1; rho = 28";
    let report = assert_points(
        model,
        "rho = [0, 30]",
        &[("branch", 1.0), ("hopf", 470.0 / 19.0)],
    );
    assert!(column(&report, "branches", "x").iter().any(|&x| x < -8.0));
    assert!(cycle(&report, "rho", 28.0, "z")[2] > 40.0);
}

#[test]
fn maps_double_their_periods() {
    let ricker = follow(
        "N(t + 1) = N*exp(r*(1 - N/500) + 0.1*noise()); N(0) = 100; r ~ lognormal(0, 1)",
        "r = [0.5, 2.67]",
    );
    // May (1976), and Greenwell (1984) for the further figures.
    let flips = column(&ricker, "bifurcations", "value");
    assert!(
        flips.len() == 3
            && flips
                .iter()
                .zip([2.0, 2.526_468, 2.656_352])
                .all(|(own, known)| (own - known).abs() < 1e-4),
        "{flips:?}"
    );
    let logistic = "x(t + 1) = r*x*(1 - x); x(0) = 0.3; r = 2";
    assert_points(
        logistic,
        "r = [0.5, 3.5]",
        &[("branch", 1.0), ("flip", 3.0), ("flip", 1.0 + 6_f64.sqrt())],
    );
    let delayed = "x(t + 1) = r*x*(1 - x(t - 1)); x(0) = 0.3; r = 1.5";
    assert_points(delayed, "r = [1.2, 2.2]", &[("hopf", 2.0)]);
}

#[test]
fn a_total_that_is_kept_hides_no_threshold() {
    let model = "S' = -beta*S*I/N + w*R; I' = beta*S*I/N - g*I; R' = g*I - w*R; C' = beta*S*I/N
        S(0) = N - 1; I(0) = 1; R(0) = 0; C(0) = 0; N = 1e6; g = 0.2; w = 0.01; beta = 0.5";
    let report = assert_points(model, "beta = [0.01, 1]", &[("branch", 0.2)]);
    assert!(
        report
            .notes
            .iter()
            .any(|note| note.contains("leaves out `C`"))
    );
}

#[test]
fn a_closed_branch_and_five_states_are_followed() {
    assert_points(
        "x' = 1 - (x - 2)^2 - p^2; x(0) = 2; p = 0",
        "p = [-2, 2]",
        &[("fold", -1.0), ("fold", 1.0)],
    );
    // A ring of five equal lags turns unstable at a gain of sec(π/5)⁵.
    let ring = "a' = -gain*tanh(e) - a; b' = a - b; c' = b - c; d' = c - d; e' = d - e
        a(0) = 1; b(0) = 0; c(0) = 0; d(0) = 0; e(0) = 0; gain = 1";
    assert_points(
        ring,
        "gain = [1, 5]",
        &[("hopf", (std::f64::consts::PI / 5.0).cos().powi(-5))],
    );
}

#[test]
fn a_posterior_gives_each_point_an_interval_and_each_regime_a_chance() {
    let model = format!("{PREDATION}; h ~ lognormal(-0.5, 0.3); observe prey ~ normal(x, 0.2)");
    let report = run(&study(
        &model,
        "[data]\ntruth = { h = 0.6 }\nuntil = 20\nevery = 2\n[infer]\nalong = { K = [0.1, 3] }",
    ));
    let hs: Vec<_> = column(&report, "draws", "h")
        .iter()
        .copied()
        .step_by(10)
        .collect();
    let points = isocline::math::sorted(hs.iter().map(|h| h * 1.4 / 0.6));
    assert_eq!(
        report.tables["bifurcations"].text("kind").unwrap(),
        ["branch", "hopf"]
    );
    for (name, share) in [("low", 0.025), ("value", 0.5), ("high", 0.975)] {
        assert_close(
            column(&report, "bifurcations", name)[1],
            isocline::math::quantile(&points, share),
            1e-6,
        );
    }
    for (value, chance) in column(&report, "regimes", "K")
        .iter()
        .zip(column(&report, "regimes", "cycling"))
    {
        assert_eq!(
            *chance,
            points.partition_point(|point| point < value) as f64 / 400.0
        );
    }
    assert_eq!(column(&report, "regimes", "steady without y")[0], 1.0);
}

#[test]
fn what_cannot_be_followed_is_refused_by_name() {
    for (model, along, words) in [
        (
            "x' = -k*x; k = 1",
            "kk = [0, 1]",
            "`kk`, which is not a number of the model",
        ),
        (
            "x' = -k*x; k = 1",
            "k = [1, 1]",
            "from a lower number to a higher one",
        ),
        ("x' = -x; k = 1", "k = [1, 2]", "no rate depends on it"),
        (
            "x' = sin(t) - k*x; k = 1",
            "k = [1, 2]",
            "the rates change with time",
        ),
        (
            "x' = -k*x(t - 1); k = 1",
            "k = [1, 2]",
            "a rate has a delay",
        ),
        (
            "x' = -k*x*y; y' = k*x*y - y; y(0) = 0.1; k = 2",
            "k = [1, 2]",
            "No equilibrium was found that stands apart",
        ),
    ] {
        let error = error_of(&study(
            &format!("{model}; x(0) = 1"),
            &format!("[simulate]\nalong = {{ {along} }}"),
        ));
        assert!(error.contains(words), "{error}");
    }
}
