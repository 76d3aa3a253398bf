//! Posteriors with an unknown for each level, against quadrature, closed forms and a published answer.

use crate::references::{errors, quadrature};
use crate::support::{column, largest_error, run, study};
use isocline::mcmc::Gaussian;
use isocline::report::convergence::{Convergence, NutsUse};
use isocline::report::{Finding, Report};

/// The limits on a mean, in sds, and on an sd.
const MOST_SHIFT: f64 = 0.15;
const MOST_STRETCH: f64 = 0.15;

fn infer(model: &str, rows: &str) -> Report {
    run(&study(
        model,
        &format!("[data]\ntext = \"\"\"\n{rows}\"\"\"\n[infer]"),
    ))
}

fn agrees(report: &Report, reference: &[(f64, f64)]) -> bool {
    let (shift, stretch) = errors(report, reference);
    shift < MOST_SHIFT && stretch < MOST_STRETCH
}

/// It converged by its gradients, with next to no divergences.
#[track_caller]
fn assert_sampled_cleanly(report: &Report) {
    let is_clean = report.checks.iter().any(|check| match check.finding {
        Finding::Convergence(Convergence::Converged { nuts, .. }) => match nuts {
            NutsUse::Drew(transitions) => transitions.diverged <= 4,
            NutsUse::Unused => true,
            NutsUse::Abandoned(_) => false,
        },
        _ => false,
    });
    assert!(is_clean, "{:?}", report.checks);
}

/// Eight sites, each measured once with a known sd.
fn sites(spread: f64) -> (Vec<f64>, String) {
    let pattern = [1.3, -0.4, 0.2, -1.6, 0.9, -0.1, 0.6, -0.9];
    let values: Vec<_> = pattern.iter().map(|it| 5.0 + spread * it).collect();
    let rows = values
        .iter()
        .enumerate()
        .map(|(site, y)| format!("s{site},{y}\n"));
    let rows = format!("site,y\n{}", rows.collect::<String>());
    (values, rows)
}

/// The moments of the mean and the spread, with the sites integrated out. `prior` is the mean's log density.
fn marginal(values: &[f64], noise: f64, prior: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
    quadrature(&[[1e-3, 12.0], [0.0, 8.0]], 500, |point| {
        let variance = point[1].powi(2) + noise * noise;
        let misfit: f64 = values.iter().map(|y| (y - point[0]).powi(2)).sum();
        let likelihood = -0.5 * (misfit / variance + values.len() as f64 * variance.ln());
        likelihood + prior(point[0]) - 0.5 * (point[1] / 2.0).powi(2)
    })
}

#[test]
fn a_hierarchy_matches_quadrature_however_it_is_written_and_however_its_groups_differ() {
    type Prior = fn(f64) -> f64;
    let normal: Prior = |mean| -0.5 * ((mean - 5.0) / 3.0).powi(2);
    let lognormal: Prior = |mean| -0.5 * (mean.ln() - 1.5).powi(2) - mean.ln();
    let forms = [
        ("normal(5, 3)", "k[site] ~ normal(m, tau)", normal),
        (
            "normal(5, 3)",
            "z[site] ~ normal(0, 1); k = m + tau*z",
            normal,
        ),
        (
            "normal(5, 3)",
            "e[site] ~ normal(0, tau); k = m + e",
            normal,
        ),
        ("lognormal(1.5, 1)", "k[site] ~ normal(m, tau)", lognormal),
    ];
    // The sites barely differ beside their noise, and then differ by a hundred times it.
    for (spread, noise) in [(0.5, 1.0), (2.0, 0.02)] {
        let (values, rows) = sites(spread);
        for (mean, line, prior) in forms {
            let model = format!(
                "m ~ {mean}; tau ~ normal(0, 2, min = 0); {line}; observe y ~ normal(k, {noise})"
            );
            let report = infer(&model, &rows);
            let reference = marginal(&values, noise, prior);
            assert!(
                agrees(&report, &reference),
                "{model}: {:?}",
                errors(&report, &reference)
            );
            assert_sampled_cleanly(&report);
            assert!(!agrees(
                &report,
                &marginal(&values, noise + 0.75 * spread, prior)
            ));
        }
    }
}

/// A sum of unknowns, by their indices and coefficients, which is normal about a value with an sd.
type Row = (Vec<(usize, f64)>, f64, f64);

fn linear_posterior(size: usize, rows: &[Row]) -> Vec<(f64, f64)> {
    let mut precision = vec![vec![0.0; size]; size];
    let mut linear = vec![0.0; size];
    for (terms, value, sd) in rows {
        for &(row, first) in terms {
            linear[row] += first * value / (sd * sd);
            for &(column, second) in terms {
                precision[row][column] += first * second / (sd * sd);
            }
        }
    }
    let inverse = Gaussian::new(vec![0.0; size], precision).unwrap();
    let variance = |at: usize| {
        let unit: Vec<_> = (0..size).map(|it| f64::from(it == at)).collect();
        inverse.solve(&unit)[at]
    };
    let means = inverse.solve(&linear).into_iter().enumerate();
    means
        .map(|(at, mean)| (mean, variance(at).sqrt()))
        .collect()
}

#[test]
fn nested_and_crossed_levels_with_a_covariate_match_the_closed_form() {
    let model = "slope ~ normal(0, 1); input height
        a[site] ~ normal(slope*height, 1); b[site, plot] ~ normal(a, 0.5); c[crop] ~ normal(0, 1)
        observe y ~ normal(b + c, 0.3)";
    // The slope, three sites, their two plots each, and two crops.
    let reference = |plot_sd: f64| {
        let mut text = "site,plot,crop,height,y\n".to_string();
        let mut rows = vec![(vec![(0, 1.0)], 0.0, 1.0)];
        rows.extend((10..12).map(|crop| (vec![(crop, 1.0)], 0.0, 1.0)));
        for site in 0..3 {
            let height = site as f64 + 1.0;
            rows.push((vec![(1 + site, 1.0), (0, -height)], 0.0, 1.0));
            for plot in 0..2 {
                let own = 4 + 2 * site + plot;
                rows.push((vec![(own, 1.0), (1 + site, -1.0)], 0.0, plot_sd));
                for crop in 0..2 {
                    let y = height + (own as f64 * 1.7 + crop as f64).sin();
                    text += &format!("s{site},p{plot},c{crop},{height},{y}\n");
                    rows.push((vec![(own, 1.0), (10 + crop, 1.0)], y, 0.3));
                }
            }
        }
        (text, linear_posterior(12, &rows))
    };
    let (text, right) = reference(0.5);
    let report = infer(model, &text);
    let names = report.tables["parameters"].text("name").unwrap();
    assert_eq!(
        [0, 1, 5, 11].map(|at| &names[at][..]),
        ["slope", "a[s0]", "b[s0, p1]", "c[c1]"]
    );
    assert!(agrees(&report, &right), "{:?}", errors(&report, &right));
    assert!(!agrees(&report, &reference(0.1).1));
}

#[test]
fn each_replicates_walk_matches_the_closed_form_from_its_own_start() {
    let model = "b = random_walk(1, sd = 0.5, every = 2); twice = 2*b; observe y ~ normal(b, 0.2)";
    let value = |time: usize| 1.0 + (time as f64 / 2.0).sin();
    let mut text = "t,replicate,y\n".to_string();
    for (name, times) in [("early", 0..9), ("late", 4..9)] {
        text.extend(times.map(|time| format!("{time},{name},{}\n", value(time))));
    }
    // The knots at 2, 4, 6, 8 and, for the forecast, 10. Those up to the start are held at 1.
    let reference = |start: usize| {
        let mut rows = vec![(vec![(0, 1.0)], 1.0, if start == 0 { 0.5 } else { 5e-4 })];
        for knot in 1..5 {
            let sd = if 2 * knot + 2 > start { 0.5 } else { 5e-4 };
            rows.push((vec![(knot, 1.0), (knot - 1, -1.0)], 0.0, sd));
        }
        for time in start.max(1)..9 {
            let (knot, y) = (time / 2, value(time));
            rows.push(match (knot, time % 2) {
                (0, _) => (vec![(0, 0.5)], y - 0.5, 0.2),
                (_, 0) => (vec![(knot - 1, 1.0)], y, 0.2),
                _ => (vec![(knot - 1, 0.5), (knot, 0.5)], y, 0.2),
            });
        }
        linear_posterior(5, &rows)
    };
    let report = infer(model, &text);
    let right = [reference(0), reference(4)].concat();
    assert!(agrees(&report, &right), "{:?}", errors(&report, &right));
    assert!(!agrees(&report, &[reference(0), reference(0)].concat()));

    let at_six = column(&report, "forecast", "time")
        .iter()
        .position(|it| (it - 6.0).abs() < 1e-9);
    let (mean, sd) = right[2];
    let band = ["twice_low", "twice", "twice_high"]
        .map(|it| column(&report, "forecast", it)[at_six.unwrap()]);
    let misses = band
        .iter()
        .zip([-1.96, 0.0, 1.96])
        .map(|(it, z)| (it / 2.0 - mean) / sd - z);
    assert!(largest_error(misses) < 0.3, "{band:?}");
}

#[test]
fn theophylline_matches_stan() {
    // From a long run of Stan with the closed form of the same model.
    let reference = [
        (0.456, 0.21),
        (-3.220, 0.097),
        (-0.781, 0.054),
        (0.683, 0.153),
        (0.302, 0.083),
        (0.159, 0.049),
        (0.745, 0.057),
    ];
    let report = run(include_str!("../../examples/theophylline.toml"));
    assert!(
        agrees(&report, &reference),
        "{:?}",
        errors(&report, &reference)
    );
    assert_eq!(report.failed_checks().count(), 0);
}
