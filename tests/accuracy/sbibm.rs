//! The five sbibm tasks, scored by a classifier two-sample test against the benchmark's reference draws.

use crate::support::shared_file;
use crate::{Session, has_failure, trials};
use isocline::math::{Seed, mean, sd};
use isocline::nn::lanes::{cells, cells_mut, set_row};
use isocline::nn::{Activation, Network, Objective, Schedule, Split, Trace, train};
use isocline::work::run_inline;
use rand::RngExt;

/// Each task, with the best published mean score at 10,000 and at 100,000 simulations.
const TASKS: [(&str, [f64; 2]); 5] = [
    ("two_moons", [0.554, 0.530]),
    ("gaussian_mixture", [0.551, 0.536]),
    ("slcp", [0.713, 0.578]),
    ("sir", [0.561, 0.575]),
    ("lotka_volterra", [0.738, 0.695]),
];

fn numbers(csv: &[u8]) -> Vec<Vec<f64>> {
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    std::str::from_utf8(csv)
        .unwrap()
        .lines()
        .skip(1)
        .map(row)
        .collect()
}

/// The benchmark gives every observation as one row. Those of the two dynamic tasks become series.
fn as_data(task: &str, csv: Vec<u8>) -> Vec<u8> {
    let row = &numbers(&csv)[0];
    let series = |header: &str, line: &dyn Fn(usize) -> String| {
        (0..10).fold(header.to_string(), |text, at| text + "\n" + &line(at))
    };
    match task {
        "sir" => series("time,cases", &|at| format!("{},{}", 17 * at, row[at])).into(),
        "lotka_volterra" => series("time,prey,predators", &|at| {
            format!("{:.1},{},{}", 2.1 * at as f64, row[at], row[10 + at])
        })
        .into(),
        _ => csv,
    }
}

/// Tells the first half of the rows from the second, by the logistic loss.
struct Classifier<'a> {
    network: &'a Network,
    trace: Trace,
    rows: &'a [Vec<f32>],
}

impl Objective for Classifier<'_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
        examples.iter().enumerate().for_each(|(row, &example)| {
            set_row(self.trace.input(), row, &self.rows[example as usize])
        });
        self.network.forward(weights, &mut self.trace);
        let (_, logits, slopes) = self.trace.ends();
        let mut loss = 0.0;
        cells_mut(&mut slopes[0]).fill(0.0);
        for (row, &example) in examples.iter().enumerate() {
            let sign = if (example as usize) < self.rows.len() / 2 {
                1.0
            } else {
                -1.0
            };
            let chance = 1.0 / (1.0 + (-sign * cells(&logits[0])[row]).exp());
            cells_mut(&mut slopes[0])[row] = sign * (chance - 1.0);
            loss -= f64::from(chance).ln();
        }
        gradient.into_iter().for_each(|gradient| {
            self.network
                .backward(weights, &mut self.trace, gradient, self.rows[0].len())
        });
        loss
    }
}

/// C2ST: the five-fold accuracy of a ReLU network with two hidden layers of ten units a dimension. 0.5 is perfect.
fn two_sample_score(reference: &[Vec<f64>], draws: &[Vec<f64>]) -> f64 {
    let columns: Vec<Vec<f64>> = (0..draws[0].len())
        .map(|at| reference.iter().map(|row| row[at]).collect())
        .collect();
    let scales: Vec<_> = columns
        .iter()
        .map(|column| (mean(column), sd(column)))
        .collect();
    let standard = |row: &Vec<f64>| {
        row.iter()
            .zip(&scales)
            .map(|(x, (centre, spread))| ((x - centre) / spread) as f32)
            .collect()
    };
    let rows = reference
        .iter()
        .chain(draws)
        .map(standard)
        .collect::<Vec<_>>();
    let mut rng = Seed(1).rng();
    let network = Network::new(scales.len(), &[10 * scales.len(); 2], 1, Activation::Relu);
    let (folds, mut right): (Vec<u32>, _) =
        (rows.iter().map(|_| rng.random_range(0..5)).collect(), 0);
    for fold in 0..5 {
        let (held, training): (Vec<u32>, Vec<u32>) =
            (0..rows.len() as u32).partition(|&row| folds[row as usize] == fold);
        let split = Split {
            validation: training.iter().copied().step_by(8).collect(),
            training,
        };
        let mut classifier = Classifier {
            network: &network,
            trace: network.trace(),
            rows: &rows,
        };
        let start = network.initial_weights(&mut rng);
        let schedule = Schedule::falling(0.01, 192, 30);
        let (weights, _) = run_inline(async |context| {
            train(
                &mut classifier,
                start,
                split,
                schedule,
                None,
                Seed(1),
                context,
            )
            .await
        })
        .unwrap();
        right += held
            .iter()
            .filter(|&&row| classifier.loss(&weights, &[row], None) < std::f64::consts::LN_2)
            .count();
    }
    right as f64 / rows.len() as f64
}

/// `TASKS` names the tasks to run, if not all.
fn check(budget: usize) {
    let simulations = [10_000, 100_000][budget];
    let mut beaten = true;
    for (task, best) in TASKS
        .into_iter()
        .filter(|(task, _)| std::env::var("TASKS").map_or(true, |named| named.contains(task)))
    {
        let text = std::fs::read_to_string(format!("benches/sbibm/{task}.toml")).unwrap()
            + &format!("simulations = {simulations}");
        let mut scores = Vec::new();
        for observation in 1..=trials(3) {
            let file = |name: &str| {
                shared_file(&format!(
                    "data/reference/sbibm/{task}/obs{observation}/{name}.csv"
                ))
            };
            let data = file("observation");
            let reference = file("reference_draws");
            let report =
                Session::new().run(&text, &[("observation.csv", &as_data(task, data))], false);
            let reference = numbers(&reference);
            let draws: Vec<_> = numbers(report.tables["draws"].to_csv().as_bytes())
                .iter()
                .map(|row| row[2..][..reference[0].len()].to_vec())
                .collect();
            scores.push(two_sample_score(&reference, &draws));
            println!(
                "  {task} {observation}: {:.3} in {:.1?}",
                scores[observation - 1],
                report.seconds
            );
            has_failure(task, &report);
        }
        println!(
            "{task} at {simulations}: {:.3}, against {:.3}",
            mean(&scores),
            best[budget]
        );
        beaten &= mean(&scores) < best[budget];
    }
    assert!(beaten);
}

#[test]
#[ignore = "make accuracy"]
fn ten_thousand_simulations() {
    check(0);
}

#[test]
#[ignore = "make accuracy"]
fn hundred_thousand_simulations() {
    check(1);
}

#[test]
fn the_score_is_the_best_possible_accuracy_for_two_normals() {
    let mut rng = Seed(1).rng();
    let mut normals = |shift: f64| -> Vec<Vec<f64>> {
        (0..5000)
            .map(|_| vec![shift + rng.sample::<f64, _>(rand_distr::StandardNormal)])
            .collect()
    };
    assert!((two_sample_score(&normals(0.0), &normals(0.0)) - 0.5).abs() < 0.015);
    assert!((two_sample_score(&normals(0.0), &normals(0.5)) - 0.599).abs() < 0.015);
}
