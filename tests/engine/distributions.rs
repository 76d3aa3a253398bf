//! Each distribution's sampler, density and distribution function are separate code, so each checks the others.

use crate::support::{assert_close, error_of, study};
use isocline::kernel::Kernel;
use isocline::math::{Seed, mean};
use isocline::model::{Family, Model, Signature, Variable};
use isocline::problem::{Prior, Transform};

/// Each with its mean, from Stan's definition of the family.
const LAWS: [(&str, f64); 19] = [
    ("uniform(1, 4)", 2.5),
    ("normal(-2, 3)", -2.0),
    ("lognormal(1, 0.5)", 3.080216848918031),
    ("exponential(4)", 0.25),
    ("gamma(3, 2)", 1.5),
    ("beta(2, 6)", 0.25),
    ("student_t(7, 1, 2)", 1.0),
    ("bernoulli(0.3)", 0.3),
    ("poisson(4.5)", 4.5),
    ("binomial(12, 0.25)", 3.0),
    ("negative_binomial(5, 2)", 5.0),
    ("cauchy(0, 1, min = 0, max = 3)", 0.9217376752),
    ("loguniform(1, 20)", 6.3423558132),
    ("double_exponential(3, 2)", 3.0),
    ("weibull(2, 3)", 2.6586807764),
    ("beta_binomial(12, 2, 3)", 4.8),
    ("poisson(3, min = 2, max = 4)", 2.9090909091),
    ("normal(0, 1, min = 0)", 0.7978845608028654),
    ("exponential(1, min = 12)", 13.0),
];

#[test]
fn samples_densities_and_quantiles_agree() {
    assert!(Family::all().all(|family| LAWS.iter().any(|(law, _)| law.starts_with(family.name))));
    for (text, expected) in LAWS {
        let Model {
            mut graph, draws, ..
        } = Model::parse(&format!("draw z ~ {text}")).unwrap();
        let law = &draws[0].law;
        let arguments: Vec<_> = law
            .arguments
            .iter()
            .map(|&node| graph.value(node).unwrap())
            .collect();
        let mut rng = Seed(1).rng();
        let sample: Vec<_> = (0..20_000)
            .map(|_| law.sample(&arguments, &mut rng))
            .collect();
        let error = isocline::math::sd(&sample) / (sample.len() as f64).sqrt();
        assert!((mean(&sample) - expected).abs() < 4.0 * error, "{text}");
        assert!(
            (mean(&sample) - expected * 1.1).abs() > 4.0 * error,
            "{text}: a wrong mean must show"
        );

        let x = graph.variable(Variable::Observed(0));
        let density = law.log_density(&mut graph, x);
        let mut kernel = Kernel::<1>::new(
            &graph,
            &Signature {
                passed: &[Variable::Observed(0)],
                ..Signature::default()
            },
            &[density],
        );
        kernel.fix(&[]);
        let [low, high] = [0.1, 0.8].map(|share| law.quantile(&arguments, share));
        let (width, cells, offset) = if law.family.whole {
            (1.0, (high - low) as u32, 1.0)
        } else {
            ((high - low) / 1e3, 1000, 0.5)
        };
        let mass = (0..cells).fold(0.0, |mass, cell| {
            let mut log = [0.0];
            kernel.call_one(&[low + (f64::from(cell) + offset) * width], &mut log);
            mass + log[0].exp() * width
        });
        let share = sample
            .iter()
            .filter(|&&value| low < value && value <= high)
            .count() as f64
            / sample.len() as f64;
        if !law.family.whole {
            assert_close(share, 0.7, 0.02);
        }
        assert_close(mass, share, 0.04);
    }
}

#[test]
fn a_constrained_prior_is_its_region() {
    let mut prior = Prior::new(&Model::parse(crate::support::PREDATOR_PREY).unwrap());
    assert!(
        prior
            .draw(2000, Seed(1))
            .unwrap()
            .iter()
            .all(|point| point[0] + point[1] <= 0.8)
    );
    assert_eq!(prior.log_density(&[0.5, 0.4]), f64::NEG_INFINITY);
    assert_eq!(prior.mesh(0.02).unwrap().count, 231);
    prior
        .medians()
        .unwrap()
        .into_iter()
        .for_each(|median| assert_close(median, 0.6 - 0.4 / 2.0_f64.sqrt(), 0.02));
    let empty = study(
        "a ~ uniform(0, 1)\nrequire a > 2\nobserve y ~ normal(a, 1)",
        "",
    );
    assert!(error_of(&empty).starts_with("Model, line 2, column 9: The prior is empty"));
}

#[test]
fn the_free_prior_has_the_gradient_of_its_density() {
    let model =
        "a ~ uniform(1, 3); b ~ gamma(2, a); c ~ normal(0, 2, max = 1); d ~ student_t(4, c, b)";
    let mut prior = Prior::new(&Model::parse(model).unwrap());
    let transform = Transform::new(&mut prior);
    let free = [0.3, -0.7, 1.1, 0.4];
    let mut point = [0.0; 4];
    let mut back = [0.0; 4];
    let mut gradient = [0.0; 4];
    transform.to_point(&free, &mut point);
    transform.to_free(&point, &mut back);
    prior.gradient(&point, &mut gradient);
    transform.pull_back(&free, &mut gradient);
    for at in 0..4 {
        let [up, down] = [1e-5, -1e-5].map(|shift| {
            let mut moved = free;
            moved[at] += shift;
            transform.to_point(&moved, &mut point) + prior.log_density(&point)
        });
        assert_close(gradient[at], (up - down) / 2e-5, 1e-6);
        assert_close(back[at], free[at], 1e-12);
    }
}
