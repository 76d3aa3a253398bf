//! Whether a rival's weight is its chance of being the true model.

use crate::support::{column, study};
use crate::{Session, trials};
use isocline::math::Seed;
use rand::RngExt;
use rand_distr::{Distribution, LogNormal, Normal};

const MODEL: &str = "N' = r*N*(1 - N/K); N(0) = 20; r ~ lognormal(-1, 0.4); K ~ lognormal(4.6, 0.3)
    observe y ~ lognormal(log(N), 0.15)";
const RIVALS: &str =
    "logistic = ''\ngompertz = \"N' = r*N*log(K/N)\"\nsaturating = \"N' = r*(K - N)\"";

/// The three growth curves in closed form, so that the data owe nothing to the engine.
fn size(model: usize, r: f64, k: f64, time: f64) -> f64 {
    let left = (-r * time).exp();
    [
        k / (1.0 + (k / 20.0 - 1.0) * left),
        k * (20.0 / k).powf(left),
        k + (20.0 - k) * left,
    ][model]
}

/// How many sds the number of wins lies from what the favourites' weights promise.
fn surplus(trials: &[(f64, bool)]) -> f64 {
    let excess: f64 = trials
        .iter()
        .map(|&(weight, won)| f64::from(won) - weight)
        .sum();
    excess
        / trials
            .iter()
            .map(|(weight, _)| weight * (1.0 - weight))
            .sum::<f64>()
            .sqrt()
}

#[test]
#[ignore = "make accuracy"]
fn the_true_model_wins_as_often_as_its_weight_says() {
    let mut rng = Seed(17).rng();
    let mut favourites = Vec::new();
    let mut overconfident = Vec::new();
    for seed in 0..trials(300) {
        let truth = rng.random_range(0..3);
        let r = LogNormal::new(-1.0, 0.4).unwrap().sample(&mut rng);
        let k = LogNormal::new(4.6, 0.3).unwrap().sample(&mut rng);
        let noise = Normal::new(0.0_f64, 0.15).unwrap();
        let row = |time: u32| {
            format!(
                "\\n{time},{}",
                size(truth, r, k, time.into()) * noise.sample(&mut rng).exp()
            )
        };
        let rows: String = (1..=8).map(row).collect();
        let sections = format!(
            "seed = {seed}\n[data]\nstart = 0\ntext = \"t,y{rows}\"\n[infer.models]\n{RIVALS}"
        );
        let report = Session::new().run(&study(MODEL, &sections), &[], false);
        let weights = column(&report, "comparison", "weight");
        let best = (0..3)
            .max_by(|&a, &b| weights[a].total_cmp(&weights[b]))
            .unwrap();
        favourites.push((weights[best], best == truth));
        let squares: f64 = weights.iter().map(|it| it * it).sum();
        overconfident.push((weights[best].powi(2) / squares, best == truth));
    }
    for [low, high] in [[0.0, 0.6], [0.6, 0.8], [0.8, 1.01], [0.0, 1.01]] {
        let own: Vec<_> = favourites
            .iter()
            .copied()
            .filter(|it| (low..high).contains(&it.0))
            .collect();
        let promised: f64 = own.iter().map(|it| it.0).sum();
        let won = own.iter().filter(|it| it.1).count();
        println!(
            "weights from {low} to {high}: {} favourites, {promised:.0} wins promised, {won} won",
            own.len()
        );
        assert!(surplus(&own).abs() < 3.0);
    }
    assert!(
        surplus(&overconfident) < -3.0,
        "a doubled log evidence must fail"
    );
}
