//! How levels are read from the data, what their likelihood is, and what is refused.

use crate::support::{assert_close, column, error_of, run, study};
use isocline::error::Text;
use isocline::model::Model;
use isocline::solve::adjoint_pays;

const DECAY: &str = "x' = -k*x; x(0) = 1; observe y ~ normal(x, 0.1)";

fn with_rows(model: &str, rows: &str, sections: &str) -> String {
    study(
        model,
        &format!("[data]\ntext = \"\"\"\n{rows}\"\"\"\n{sections}"),
    )
}

#[test]
fn replicates_solved_side_by_side_have_the_closed_forms_likelihood_and_gradient() {
    let model =
        "x' = -k*x; input dose; x(0) = dose; k[subject] ~ lognormal(0, 1); s ~ lognormal(0, 1)
        observe y ~ normal(x, s)";
    // Seven fill one block of lanes and most of another, each with a dose and times of its own.
    let rates: Vec<_> = (0..7)
        .map(|subject| 0.3 + 1.1 * f64::from(subject))
        .collect();
    let mut rows = "subject,dose,t,y\n".to_string();
    let mut values = "s = 0.5".to_string();
    let mut total = 0.0;
    let mut slopes = vec![0.0; rates.len()];
    for (subject, k) in rates.iter().enumerate() {
        values += &format!(", \"k[{subject}]\" = {k}");
        let dose = 2.0 + subject as f64;
        for row in 1..=3 + subject {
            let time = (row * row) as f64 * 0.1 + 0.01 * subject as f64;
            rows += &format!("{subject},{dose},{time},1\n");
            let x = dose * (-k * time).exp();
            total -= 2.0 * (1.0 - x).powi(2) + (0.5 * std::f64::consts::TAU.sqrt()).ln();
            slopes[subject] -= 4.0 * (1.0 - x) * time * x;
        }
    }
    let sections = format!("start = 0\n[simulate]\nvalues = {{ {values} }}");
    let report = run(&with_rows(model, &rows, &sections));
    assert_close(column(&report, "fit", "log_likelihood")[0], total, 1e-7);
    let names = report.tables["gradient"].text("name").unwrap();
    for (subject, &slope) in slopes.iter().enumerate() {
        let row = names.iter().position(|it| *it == format!("k[{subject}]"));
        assert_close(
            column(&report, "gradient", "value")[row.unwrap()],
            slope,
            1e-5,
        );
    }
}

#[test]
fn a_treatment_is_shared_by_its_flasks() {
    let mut rows = "flask,diet,t,y\n".to_string();
    for (flask, diet) in [(1, "rich"), (2, "poor"), (3, "rich"), (4, "poor")] {
        rows.extend((0..3).map(|time| format!("{flask},{diet},{time},0.5\n")));
    }
    let model = format!("{DECAY}; k = a*b; a[diet] ~ lognormal(0, 1); b[group] ~ lognormal(0, 1)");
    let report = run(&with_rows(&model, &rows, "[simulate]"));
    let mut names = report.tables["gradient"].text("name").unwrap().to_vec();
    names.sort();
    assert_eq!(
        names,
        ["a[poor]", "a[rich]", "b[1]", "b[2]", "b[3]", "b[4]"]
    );
}

#[test]
fn each_fault_gets_a_message_that_names_it() {
    let two = "subject,weight,t,y\na,70,0,1\na,70,1,0.5\nb,80,0,1\nb,85,1,0.4\n";
    let unmeasured = "subject,t,y\na,0,1\na,1,0.5\nb,0,NA\nb,1,NA\n";
    let phases = "phase,t,y\non,0,1\non,1,0.5\noff,2,0.4\noff,3,0.4\n";
    let plots = "site,plot,t,y\nA,1,0,1\nA,1,1,1\nB,1,0,1\nB,1,1,1\n";
    let cases = [
        (
            "k[subjcet] ~ lognormal(0, 1)",
            two,
            "no column is named `subjcet`",
        ),
        (
            "k[subject] ~ lognormal(0, 1)",
            unmeasured,
            "no rows with a measurement for `b`",
        ),
        (
            "input weight; k[subject] ~ lognormal(weight/70, 1)",
            two,
            "`weight`, but it changes within subject `b`, from 80 to 85",
        ),
        (
            "k[phase] ~ lognormal(0, 1)",
            phases,
            "changes within one replicate, from `on` to `off` on line 4",
        ),
        (
            "m[site] ~ normal(0, 1); k[plot] ~ lognormal(m, 1)",
            plots,
            "write `k[site, plot] ~ ...`",
        ),
        (
            "a[subject] ~ normal(0, 1); k = exp(a[subject])",
            two,
            "without square brackets",
        ),
        (
            "a ~ normal(0, 1); k[subject] = exp(a)",
            two,
            "Only an unknown or a random walk",
        ),
        (
            "k = random_walk(1, sd = s, every = 0); s ~ lognormal(0, 1)",
            two,
            "`every` must be above 0",
        ),
        (
            "k = random_walk(1, sd = 1, every = 1e-9)",
            two,
            "past the limit of 500",
        ),
    ];
    for (lines, rows, wanted) in cases {
        let message = error_of(&with_rows(&format!("{DECAY}; {lines}"), rows, "[infer]"));
        assert!(message.contains(wanted), "{lines}: {message}");
    }
}

#[test]
fn too_many_levels_are_refused() {
    let many = |count: usize| {
        let rows = (0..count).map(|it| format!("{it},0,1\n{it},1,0.5\n"));
        format!("subject,t,y\n{}", rows.collect::<String>())
    };
    let model = format!("{DECAY}; k[subject] ~ lognormal(0, 1)");
    let message = error_of(&with_rows(&model, &many(5001), "[infer]"));
    assert!(message.contains("the limit of 5,000 unknowns"), "{message}");
    let message = error_of(&with_rows(
        &model,
        &many(257),
        "[infer]\nmethod = \"neural\"",
    ));
    assert!(message.contains("at most 256 unknowns"), "{message}");
}

#[test]
fn the_adjoint_gives_a_walks_gradient() {
    // x' = b*x has the closed form exp(area under b), and the chain behind it makes sensitivities dear.
    const KNOTS: usize = 40;
    let model = "x' = b*x; C' = b*x; input size; x(0) = a*size; C(0) = 0; a ~ lognormal(0, 1); s ~ lognormal(0, 1)
        u' = x - u; v' = u - v; w' = v - w; u(0) = 0; v(0) = 0; w(0) = 0
        b = random_walk(0, sd = 1, every = 1); observe y ~ normal(x + change(C, over = 0.5), s)";
    let times: Vec<_> = (0..57).map(|row| 0.8 + 0.7 * f64::from(row)).collect();
    // The start's factor, the noise, and then each subject's knots.
    let log_likelihood = |point: &[f64]| -> f64 {
        let of_subject = |(subject, knots): (usize, &[f64])| -> f64 {
            let x = |time: f64| {
                let ramp = |from: f64| (time - from).max(0.0).powi(2) / 2.0;
                let areas = (1..).zip(knots).map(|(at, height)| {
                    let at = f64::from(at);
                    height * (ramp(at - 1.0) - 2.0 * ramp(at) + ramp(at + 1.0))
                });
                point[0] * (subject + 1) as f64 * areas.sum::<f64>().exp()
            };
            let term = |&time: &f64| {
                -0.5 * ((1.0 - 2.0 * x(time) + x(time - 0.5)) / point[1]).powi(2) - point[1].ln()
            };
            times.iter().map(term).sum()
        };
        point[2..].chunks(KNOTS).enumerate().map(of_subject).sum()
    };
    let mut named = vec![("a".to_string(), 1.2), ("s".into(), 2.0)];
    let mut rows = "subject,size,t,y\n".to_string();
    for subject in 0..2 {
        rows.extend(
            times
                .iter()
                .map(|time| format!("{subject},{},{time},1\n", subject + 1)),
        );
        let height = |knot: usize| 0.4 * ((knot + 3 * subject) as f64).sin();
        named.extend((1..=KNOTS).map(|knot| (format!("b({knot})[{subject}]"), height(knot))));
    }
    let values = named
        .iter()
        .map(|(name, value)| format!("\"{name}\" = {value}"));
    let values = values.collect::<Vec<_>>().join(", ");
    let sections = format!("start = 0\n[simulate]\nvalues = {{ {values} }}");
    let report = run(&with_rows(model, &rows, &sections));
    let parsed = Model::parse_over(model, Text::Model, None, Some([0.0, 40.0])).unwrap();
    assert!(adjoint_pays(
        &parsed,
        &parsed.graph.unknowns(&parsed.motion())
    ));
    let names = report.tables["gradient"].text("name").unwrap();
    for (index, (name, _)) in named.iter().enumerate() {
        let [above, below] = [1e-5, -1e-5].map(|step| {
            let mut point: Vec<_> = named.iter().map(|it| it.1).collect();
            point[index] += step;
            log_likelihood(&point)
        });
        let row = names.iter().position(|it| it == name).unwrap();
        assert_close(
            column(&report, "gradient", "value")[row],
            (above - below) / 2e-5,
            1e-5,
        );
    }
}
