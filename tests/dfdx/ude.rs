//! The discrete adjoint of a universal differential equation, against dfdx's gradient of the same solve.

use crate::value::Value;
use isocline::data::Series;
use isocline::learn::{FreeRun, Settings, TrainingProblem};
use isocline::math::Seed;
use isocline::model::Model;
use isocline::nn::Activation;
use rand::RngExt;

const WIDTHS: [usize; 4] = [2, 3, 2, 2];
const STEP: f64 = 0.03125;
const ROWS: usize = 31;

fn network(mut weights: &[Value], activation: Activation, input: [Value; 2]) -> Vec<Value> {
    let mut values = input.to_vec();
    for (layer, pair) in WIDTHS.windows(2).enumerate() {
        let (rows, rest) = weights.split_at(pair[0] * pair[1]);
        let sums = rows
            .chunks(pair[0])
            .zip(rest)
            .map(|(row, &bias)| bias + row.iter().zip(&values).map(|(&w, &x)| w * x).sum());
        let activate = |z: Value| match activation {
            _ if layer + 2 == WIDTHS.len() => z,
            Activation::Relu => z.map(|z| z.relu()),
            Activation::Rbf => z.map(|z| z.square().negate().exp()),
            Activation::Tanh => z.map(|z| z.tanh()),
            Activation::Sigmoid => z.map(|z| z.sigmoid()),
            Activation::Silu => z * z.map(|z| z.sigmoid()),
        };
        values = sums.map(activate).collect();
        weights = &rest[pair[1]..];
    }
    values
}

/// The mean squared error of the classical Runge-Kutta method's run.
fn loss(weights: &[Value], activation: Activation, series: &Series) -> Value {
    let number = |value: f64| Value::new(value);
    let rates = |[x, y]: [Value; 2]| {
        let terms = network(weights, activation, [x, x * y]);
        [number(0.5) * x - terms[0] * y, terms[1] - y]
    };
    let moved = |from: [Value; 2], by: f64, rates: [Value; 2]| {
        [0, 1].map(|at| from[at] + number(by * STEP) * rates[at])
    };
    let mut states = [number(1.0), number(2.0)];
    let mut squares = Vec::new();
    for row in 0..ROWS {
        let errors = states
            .iter()
            .zip(series.columns.values())
            .map(|(&state, values)| state - number(values[row]));
        squares.extend(errors.map(|error| error * error));
        let first = rates(states);
        let second = rates(moved(states, 0.5, first));
        let third = rates(moved(states, 0.5, second));
        let stages = [
            (1.0, first),
            (2.0, second),
            (2.0, third),
            (1.0, rates(moved(states, 1.0, third))),
        ];
        states = stages.into_iter().fold(states, |sum, (weight, rates)| {
            moved(sum, weight / 6.0, rates)
        });
    }
    squares.into_iter().sum::<Value>() / number(2.0 * ROWS as f64)
}

#[test]
fn the_adjoint_matches_dfdx_for_every_activation() {
    let mut rng = Seed(1).rng();
    let columns = ["x", "y"].map(|name| {
        (
            name.to_string(),
            (0..ROWS).map(|_| rng.random_range(0.0..2.0)).collect(),
        )
    });
    let series = Series::new(
        Some((0..ROWS).map(|row| row as f64 * STEP).collect()),
        columns.into(),
    );
    for (name, activation) in Activation::NAMED {
        let text = format!(
            "x' = 0.5*x - f*y; y' = g - y; x(0) = 1; y(0) = 2; f, g = nn(x, x*y, hidden = [3, 2], activation = {name})"
        );
        let settings = Settings {
            scaled: false,
            ..Settings::default()
        };
        let problem = TrainingProblem::new(
            Model::parse(&text).unwrap(),
            &series,
            &Default::default(),
            &settings,
        )
        .unwrap();
        let weights: Vec<f64> = (0..problem.parameters())
            .map(|_| rng.random_range(-0.5..1.0))
            .collect();
        let mut gradient = weights.clone();
        let ours = FreeRun::new(&problem, false).loss(&weights, &mut gradient);

        let traced: Vec<_> = weights.iter().map(|&weight| Value::new(weight)).collect();
        let theirs = loss(&traced, activation, &series);
        assert!((ours - theirs.number()).abs() < 1e-12, "{name}");
        let expected = theirs.gradient(&traced);
        assert!(
            expected.iter().filter(|slope| slope.abs() > 1e-6).count() > weights.len() / 2,
            "{name}"
        );
        assert!(
            gradient
                .iter()
                .zip(expected)
                .all(|(ours, theirs)| (ours - theirs).abs() < 1e-10),
            "{name}"
        );
    }
}
