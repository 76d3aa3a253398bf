//! The samplers against posteriors known in closed form.

use super::*;
use crate::error::Result;
use crate::math::{Rng, Seed, mean, sd};
use futures::executor::block_on;
use rand::RngExt;
use rand_distr::StandardNormal;

/// A likelihood under independent normal priors of sd 10.
struct Known<F>(F);

impl<F: Fn(&[f64]) -> f64> Density for Known<F> {
    async fn log_densities(&mut self, points: &[Vec<f64>]) -> Result<Vec<LogDensity>> {
        let prior = |point: &[f64]| point.iter().map(|x| -0.005 * x * x).sum();
        Ok(points
            .iter()
            .map(|point| LogDensity::new(prior(point), self.0(point)))
            .collect())
    }
}

/// The pooled population of four searches, and the optima that they found.
async fn search(
    size: usize,
    density: &mut impl Density,
    rng: &mut Rng,
) -> Result<(Population, Vec<Mode>)> {
    let options = SearchOptions {
        particles: 200,
        sweeps: 10,
        starts: 4,
    };
    let mut searches = Vec::new();
    for _ in 0..4 {
        let mut point = || {
            (0..size)
                .map(|_| 10.0 * rng.sample::<f64, _>(StandardNormal))
                .collect()
        };
        let points = (0..options.particles).map(|_| point()).collect();
        let particles = Particle::all(points, density).await?;
        searches.extend(Search::run(density, particles, options, rng).await?);
    }
    Search::pool(searches, density, options, rng).await
}

/// 4,000 draws of the first coordinate.
fn draws(size: usize, likelihood: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let mut density = Known(likelihood);
    let mut rng = Seed(1).rng();
    block_on(async {
        let (population, _) = search(size, &mut density, &mut rng).await?;
        let mut chain = Metropolis::new(
            population.particles[0].clone(),
            population.proposal,
            population.acceptance,
            2.0,
            rng,
        );
        let mut draws = Vec::new();
        for _ in 0..4000 {
            draws.push(chain.draw(&mut density).await?.point[0]);
        }
        Result::Ok(draws)
    })
    .unwrap()
}

/// Whether a mean and an sd are within four standard errors of the draws'.
fn agrees(draws: &[f64], centre: f64, spread: f64) -> bool {
    let size = Diagnosis::of(draws, 1).bulk;
    assert!(size > 1000.0, "an effective size of {size}");
    (mean(draws) - centre).abs() < 4.0 * spread / size.sqrt()
        && (sd(draws) / spread - 1.0).abs() < 4.0 / size.sqrt()
}

#[test]
fn a_narrow_ridge_in_ten_dimensions_is_recovered() {
    // The first coordinate is measured as 3 with sd 0.1, and each other follows the one before.
    let ridge = |x: &[f64]| {
        -50.0 * (x[0] - 3.0).powi(2)
            - x.windows(2)
                .map(|x| 5e3 * (x[1] - x[0]).powi(2))
                .sum::<f64>()
    };
    let draws = draws(10, ridge);
    let precision = 100.1_f64;
    assert!(agrees(&draws, 300.0 / precision, precision.powf(-0.5)));
    assert!(
        !agrees(&draws, 300.0 / precision + 0.015, precision.powf(-0.5)),
        "a shift of 0.15 sd must show"
    );
}

#[test]
fn distant_modes_of_unequal_width_get_their_weights() {
    let mode = |x: &[f64], centre: f64, width: f64, weight: f64| {
        libm::log(weight / width.powi(3))
            - x.iter()
                .map(|x| 0.5 * ((x - centre) / width).powi(2))
                .sum::<f64>()
    };
    let draws = draws(3, |x| {
        if x[0] > 0.0 {
            mode(x, 5.0, 0.01, 0.2)
        } else {
            mode(x, -5.0, 0.2, 0.8)
        }
    });
    let sides: Vec<f64> = draws.iter().map(|&x| f64::from(x > 0.0)).collect();
    assert!(agrees(&sides, 0.2, 0.4));
    assert!(!agrees(&sides, 0.25, 0.43));
}

#[test]
fn a_curved_ridge_is_one_mode_and_a_valley_makes_two() {
    fn normal(offset: f64, sd: f64) -> f64 {
        -0.5 * (offset / sd).powi(2)
    }
    fn ring(x: &[f64]) -> f64 {
        normal(libm::hypot(x[0], x[1]) - 3.0, 0.05)
    }
    type Case = (&'static str, fn(&[f64]) -> f64, &'static [[f64; 2]], usize);
    let cases: [Case; 6] = [
        (
            "parabola",
            |x| normal(x[1] - x[0] * x[0], 0.01),
            &[[-2.0, 4.0], [0.0, 0.0], [3.0, 9.0]],
            1,
        ),
        (
            "wave",
            |x| normal(x[1] - libm::sin(x[0]), 0.01),
            &[[0.0, 0.0], [6.0, -0.279]],
            1,
        ),
        ("ring", ring, &[[3.0, 0.0], [-1.8, 2.4]], 1),
        (
            "two moons",
            |x| ring(x) + normal(x[0].abs() - 3.0, 0.7),
            &[[3.0, 0.0], [-2.88, 0.84]],
            2,
        ),
        (
            "hyperbola",
            |x| normal(x[0] * x[1] - 4.0, 0.05),
            &[[1.0, 4.0], [4.0, 1.0], [-2.0, -2.0], [-8.0, -0.5]],
            2,
        ),
        (
            "signs",
            |x| normal(x[0] * x[0] - 4.0, 0.1) + normal(x[1] * x[1] - 1.0, 0.1),
            &[[2.0, 1.0], [-2.0, 1.0], [2.0, -1.0], [-2.0, -1.0]],
            4,
        ),
    ];
    for (name, likelihood, points, expected) in cases {
        let optimum = |point: &[f64; 2]| {
            let mut gaussian = Gaussian::standard(2);
            gaussian.mean = point.to_vec();
            Mode {
                gaussian,
                log_mass: 0.0,
            }
        };
        let given: Vec<_> = points.iter().map(optimum).collect();
        let mut density = Known(likelihood);
        let (_, found) = block_on(search(2, &mut density, &mut Seed(1).rng())).unwrap();
        for optima in [given, found] {
            let count = block_on(count_separate(&optima, &mut density)).unwrap();
            assert_eq!(count, expected, "{name}, from {} optima", optima.len());
        }
    }
}

#[test]
fn nuts_recovers_a_skewed_density_under_a_poor_metric() {
    // The exponential of the first coordinate is gamma(3, 1), and the second is normal about the first.
    let mut logp = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = 3.0 - libm::exp(x[0]) + x[1] - x[0];
        gradient[1] = x[0] - x[1];
        3.0 * x[0] - libm::exp(x[0]) - 0.5 * (x[1] - x[0]).powi(2)
    };
    let metric = Gaussian::new(vec![0.0; 2], vec![vec![4.0], vec![0.5, 0.25]]).unwrap();
    let mut chain = Nuts::new(
        &mut logp,
        &metric,
        &[0.1, 0.2],
        NutsOptions {
            warm_up: 150,
            target_acceptance: 0.8,
            max_depth: 8,
            splits_steps: false,
        },
        &mut Seed(1).rng(),
    )
    .unwrap();
    let draws: Vec<f64> = (0..6150)
        .map(|_| libm::exp(chain.advance().unwrap().point[0]))
        .skip(150)
        .collect();
    assert!(agrees(&draws, 3.0, 3.0_f64.sqrt()));
    assert!(!agrees(&draws, 3.3, 3.3_f64.sqrt()));
}

#[test]
fn divergences_and_saturated_trees_are_counted() {
    type Logp = fn(&[f64], &mut [f64]) -> f64;
    let count = |mut logp: Logp, max_depth, splits_steps| {
        let options = NutsOptions {
            warm_up: 200,
            target_acceptance: 0.8,
            max_depth,
            splits_steps,
        };
        let metric = Gaussian::standard(2);
        let mut chain = Nuts::new(
            &mut logp,
            &metric,
            &[0.1, 0.11],
            options,
            &mut Seed(1).rng(),
        )
        .unwrap();
        for _ in 0..options.warm_up {
            chain.advance().unwrap();
        }
        let mut transitions = crate::report::convergence::Transitions::default();
        for _ in 0..2000 {
            chain.advance().unwrap().count_in(&mut transitions);
        }
        assert_eq!(transitions.count, 2000);
        transitions
    };
    // A normal that is some hundreds of times as long as it is wide, along a diagonal.
    let needle: Logp = |x, gradient| {
        let across = 1e4 * (x[0] - x[1]);
        gradient[0] = -x[0] - across;
        gradient[1] = across;
        -0.5 * (x[0] * x[0] + across * (x[0] - x[1]))
    };
    // Neal's funnel: the first coordinate, of sd 3, is the log of the second's variance.
    let funnel: Logp = |x, gradient| {
        let precision = libm::exp(-x[0]);
        gradient[0] = -x[0] / 9.0 - 0.5 + 0.5 * precision * x[1] * x[1];
        gradient[1] = -precision * x[1];
        -x[0] * x[0] / 18.0 - 0.5 * x[0] - 0.5 * precision * x[1] * x[1]
    };
    let shallow = count(needle, 4, false);
    let deep = count(needle, 11, false);
    assert!(
        shallow.saturated > 500 && shallow.diverged == 0,
        "{shallow:?}"
    );
    assert_eq!((deep.saturated, deep.diverged), (0, 0));
    let whole = count(funnel, 10, false);
    let split = count(funnel, 10, true);
    assert!(
        whole.diverged > 5 && 3 * split.diverged < whole.diverged,
        "{whole:?}, {split:?}"
    );
}

/// The tails that are found wanting in independent draws, a share `drawn` of which are on a shelf whose true share is
/// `due`. The shelf is the second coordinate from 0 to 12, and the others bend to follow it.
fn tails_of_a_shelf(due: f64, drawn: f64) -> Vec<Tail> {
    let normal = |x: f64| libm::exp(-0.5 * x * x) / std::f64::consts::TAU.sqrt();
    let bend = |y: f64| 0.3 * y.max(0.0);
    let mut density = Known(|x: &[f64]| {
        let shelf = 0.5 * (libm::tanh(2.0 * x[1]) - libm::tanh(2.0 * (x[1] - 12.0))) / 12.0;
        let others = [x[0], x[2], x[3]].map(|other| -0.5 * (other - bend(x[1])).powi(2));
        let without_prior: f64 = x.iter().map(|x| 0.005 * x * x).sum();
        let own = libm::log((1.0 - due) * normal(x[1]) + due * shelf);
        own + others.iter().sum::<f64>() + without_prior
    });
    let mut rng = Seed(1).rng();
    let draw = |index: usize| {
        let mut x: Vec<f64> = (0..4).map(|_| rng.sample(StandardNormal)).collect();
        if (index as f64) < 4000.0 * drawn {
            x[1] = 12.0 * rng.random::<f64>();
        }
        for other in [0, 2, 3] {
            x[other] += bend(x[1]);
        }
        x
    };
    let draws: Vec<_> = (0..4000).map(draw).collect();
    block_on(misvisited_tails(&draws, &mut density, &mut rng)).unwrap()
}

#[test]
fn a_shelf_is_found_and_weighed_only_if_the_draws_lack_it() {
    assert!(tails_of_a_shelf(0.0, 0.0).is_empty());
    assert!(tails_of_a_shelf(0.01, 0.01).is_empty());
    let missed = |tails: Vec<Tail>| tails.iter().find(|tail| tail.axis == 1).unwrap().missed;
    // A hundredth of the mass has a mean square of 48.
    let lacking = missed(tails_of_a_shelf(0.01, 0.0));
    assert!((lacking - 0.47).abs() < 0.15, "{lacking}");
    assert!(missed(tails_of_a_shelf(0.01, 0.03)) < 0.0);
}
