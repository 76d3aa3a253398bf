//! Evidence and leave-one-out scores, against closed forms.

use crate::support::{column, error_of, largest_error, run, study};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use isocline::report::Report;

const VALUES: [f64; 10] = [0.9, 1.9, 1.1, 2.6, 2.2, 3.4, 2.7, 4.3, 3.6, 4.4];

fn data() -> String {
    let rows = VALUES
        .iter()
        .zip(1..)
        .map(|(value, time)| format!("\\n{time},{value}"));
    format!(
        "[data]\nstart = 0\ntext = \"t,y{}\"\n",
        rows.collect::<String>()
    )
}

/// The log density of the values at some times, if they are jointly normal about zero.
fn log_marginal(times: &[usize], covariance: impl Fn(f64, f64) -> f64) -> f64 {
    let matrix = Mat::from_fn(times.len(), times.len(), |a, b| {
        covariance(times[a] as f64, times[b] as f64)
    });
    let values = Col::from_fn(times.len(), |row| VALUES[times[row] - 1]);
    let factor = matrix.llt(Side::Lower).unwrap();
    let log_root: f64 = (0..times.len())
        .map(|row| factor.L()[(row, row)].ln())
        .sum();
    let square: f64 = values.transpose() * factor.solve(&values);
    -0.5 * square - log_root - 0.5 * times.len() as f64 * std::f64::consts::TAU.ln()
}

fn of_all(covariance: impl Fn(f64, f64) -> f64) -> f64 {
    log_marginal(&Vec::from_iter(1..=10), covariance)
}

/// Of a line whose intercept and slope have these prior sds, with noise of sd 0.5.
fn line(intercept: f64, slope: f64) -> impl Fn(f64, f64) -> f64 + Copy {
    move |s, t| intercept * intercept + slope * slope * s * t + 0.25 * f64::from(s == t)
}

const LINE: &str =
    "x' = b; x(0) = a; a ~ normal(0, 2); b ~ normal(0, 1); observe y ~ normal(x, 0.5)";

fn compare(model: &str, rivals: &str) -> Report {
    run(&study(
        model,
        &format!("{}[infer.models]\n{rivals}", data()),
    ))
}

#[test]
fn exact_evidence_and_scores_are_the_closed_forms() {
    let report = compare(
        LINE,
        "line = \"\"\nthrough_zero = \"x(0) = 0\"\nlevel = \"x' = 0\"\nnothing = \"a = 0; b = 0\"",
    );
    let covariances = [
        line(2.0, 1.0),
        line(0.0, 1.0),
        line(2.0, 0.0),
        line(0.0, 0.0),
    ];
    let evidences = column(&report, "comparison", "log_evidence");
    assert!(
        largest_error(
            evidences
                .iter()
                .zip(covariances)
                .map(|(own, it)| own - of_all(it))
        ) < 0.05,
        "{evidences:?}"
    );
    assert!(
        column(&report, "comparison", "log_evidence_se")
            .iter()
            .all(|&error| error < 0.05)
    );
    let left_out = |covariance| -> f64 {
        let without = |row: usize| {
            log_marginal(
                &Vec::from_iter((1..=10).filter(|&it| it != row)),
                covariance,
            )
        };
        (1..=10).map(|row| of_all(covariance) - without(row)).sum()
    };
    let elpd = column(&report, "comparison", "elpd");
    assert!(
        largest_error([0, 1, 3].map(|rival| elpd[rival] - left_out(covariances[rival]))) < 0.15,
        "{elpd:?}"
    );
    let weights = column(&report, "comparison", "weight");
    assert!(((weights[0] / weights[1]).ln() - evidences[0] + evidences[1]).abs() < 1e-9);
    assert!((weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    // An unknown that a rival does not use drops out.
    assert_eq!(
        report.tables["rival_parameters"].text("name").unwrap()[..4],
        ["a", "b", "b", "a"]
    );
}

#[test]
fn a_filter_gives_the_evidence_of_a_drifting_walk() {
    let walk = |s: f64, t: f64| line(0.0, 1.0)(s, t) + 0.16 * s.min(t);
    for (dynamics, method) in [
        ("x' = b + 0.4*noise()", "exact"),
        ("x' = b + 0.4*noise()", "particle"),
        ("x(t + 1) = x + b + 0.4*noise()", "particle"),
    ] {
        let model = format!("{dynamics}; x(0) = 0; b ~ normal(0, 1); observe y ~ normal(x, 0.5)");
        let report = run(&study(
            &model,
            &format!(
                "{}[infer]\nmethod = \"{method}\"\n[infer.models]\nstill = \"b = 0\"",
                data()
            ),
        ));
        let exact = [of_all(walk), of_all(|s, t| walk(s, t) - s * t)];
        let evidences = column(&report, "comparison", "log_evidence");
        assert!(
            largest_error([0, 1].map(|rival| evidences[rival] - exact[rival])) < 0.15,
            "{method}: {evidences:?} for {exact:?}"
        );
        // With nothing unknown, the rows' scores given those before them add up to the evidence.
        let elpd = column(&report, "comparison", "elpd")[1];
        assert!(
            (elpd - exact[1]).abs() < 0.4,
            "{method}: {elpd} for {}",
            exact[1]
        );
    }
}

#[test]
fn a_truncation_and_a_constraint_both_keep_the_prior_whole() {
    let report = compare(
        LINE,
        "cut = \"b ~ normal(0, 1, min = 0)\"\nrequired = \"require b > 0\"",
    );
    let doubled = of_all(line(2.0, 1.0)) + 2_f64.ln();
    assert!(
        largest_error(
            column(&report, "comparison", "log_evidence")
                .iter()
                .map(|it| it - doubled)
        ) < 0.06
    );
    assert!(
        report.headline.contains("The data cannot tell"),
        "{}",
        report.headline
    );
}

#[test]
fn the_sentence_says_when_a_wide_prior_decides() {
    let through_zero = "x' = b; x(0) = 0; b ~ normal(0, 1); observe y ~ normal(x, 0.5)";
    let wide = compare(through_zero, "free = \"x(0) = a; a ~ normal(0, 1000)\"").headline;
    assert!(
        wide.contains("favour \"as it is\"")
            && wide.contains("hangs on the wide prior of a in \"free\""),
        "{wide}"
    );
    let clear = compare(LINE, "level = \"b = 0\"").headline;
    assert!(
        clear.contains("favour \"as it is\"") && !clear.contains("hangs"),
        "{clear}"
    );
}

#[test]
fn rivals_that_cannot_be_compared_are_refused_by_name() {
    let data = "[data]\ntext = \"t,y,z\\n0,1,1\\n1,2,2\\n2,3,3\"\n[infer.models]\n";
    for (lines, words) in [
        (
            "observe z ~ normal(x, 1)",
            "`other` observes `z` on line 2 of the data, and `as it is` does not",
        ),
        (
            "observe y ~ normal(change(x, over = 1), 1)",
            "`as it is` observes `y` on line 2 of the data, and `other` does not",
        ),
        (
            "draw e ~ normal(0, 1); x(0) = a + e",
            "The rival `other` needs an exact likelihood or a particle filter",
        ),
        (
            "c = 1",
            "In the rival `other`: `c` names nothing in the model",
        ),
    ] {
        let error = error_of(&study(LINE, &format!("{data}other = \"{lines}\"")));
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_rival_may_read_a_column_that_the_model_does_not() {
    let data =
        "[data]\ntext = \"t,y,heat\\n0,1,0\\n1,6,5\\n2,1,0\\n3,4,3\\n4,1,0\"\n[infer.models]\n";
    let report = run(&study(
        LINE,
        &format!("{data}warm = \"input heat; observe y ~ normal(x + heat, 0.5)\""),
    ));
    assert!(column(&report, "comparison", "weight")[1] > 0.999);
}
