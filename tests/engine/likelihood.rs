//! The exact likelihood against a closed form, and its gradient against finite differences.

use crate::support::assert_close;
use isocline::data::{self, Mapping, Wanted, Words};
use isocline::likelihood::{Exact, Likelihood};
use isocline::model::Model;
use isocline::problem::Problem;
use isocline::solve::{Method, Settings};

fn likelihood(model: &str, file: &str, method: Method) -> Exact {
    let model = Model::parse(model).unwrap();
    let required = model
        .observed_columns()
        .into_iter()
        .chain(model.inputs.iter().map(|input| input.name.clone()))
        .collect();
    let mapping = Mapping {
        group: Some(Words(vec!["replicate".into()])),
        ..Mapping::default()
    };
    let series = data::read(
        "data",
        file.as_bytes(),
        &mapping,
        &Wanted {
            required,
            timed: true,
            ..Wanted::default()
        },
    )
    .unwrap();
    let settings = Settings {
        tolerance: Some(1e-11),
        method,
        ..Default::default()
    };
    Exact::new(
        &Problem::new(model, settings, Some(&series)).unwrap(),
        &series,
    )
    .unwrap()
}

#[test]
fn incidence_and_replicates_match_a_closed_form() {
    let model = "x' = k*x; k ~ normal(0, 1); x(0) ~ lognormal(0, 1); observe n ~ poisson(change(x, over = gap))";
    let file = "time,replicate,n\n0,a,9\n1,a,2\n3,a,\n4,a,7\n10,b,9\n12,b,3\n";
    let grown = |start: f64, from: f64, to: f64| start * ((0.4 * to).exp() - (0.4 * from).exp());
    let poisson = |count: f64, mean: f64| count * mean.ln() - mean - libm::lgamma(count + 1.0);
    let expected = poisson(2.0, grown(2.0, 0.0, 1.0))
        + poisson(7.0, grown(2.0, 1.0, 4.0))
        + poisson(3.0, grown(5.0, 0.0, 2.0));
    assert_close(
        likelihood(model, file, Method::Auto)
            .with_gradient(&[0.4, 2.0, 5.0], &mut [0.0; 3])
            .unwrap(),
        expected,
        1e-9,
    );
}

#[test]
fn the_gradient_matches_finite_differences() {
    let model = "
        S' = -force + 0.1*feed; I' = force - g*I^1.2 - 0.01*tanh(sqrt(I))*cos(t) - 0.01*lgamma(1 + I); C' = force
        force = if(t < day, b, 0.4*b)*S*I/max(S + I, 1)
        S(0) = 100 - I(0); I(0) ~ lognormal(0, 1); C(0) = 0
        at t = 2.5: I = I*(1 + g)
        input feed interpolated
        b ~ lognormal(0, 1); g ~ lognormal(0, 1); day ~ uniform(0, 9); phi ~ exponential(1)
        observe cases ~ negative_binomial(change(C), phi); observe ill ~ student_t(phi, log(I), exp(-g))";
    let file = "time,replicate,cases,ill,feed\n0,a,,1,0\n2,a,9,2,4\n4,a,30,,1\n7,a,0,3,1\n0,b,,1,2\n5,b,40,2,2\n";
    let point = [2.0, 1.1, 0.2, 3.3, 5.0, 1.5];
    for method in [Method::Tsit5, Method::Stiff] {
        let mut likelihood = likelihood(model, file, method);
        let mut gradient = [0.0; 6];
        likelihood.with_gradient(&point, &mut gradient).unwrap();
        for at in 0..point.len() {
            let [up, down] = [1e-4, -1e-4].map(|shift| {
                let mut moved = point;
                moved[at] += shift;
                likelihood.with_gradient(&moved, &mut [0.0; 6]).unwrap()
            });
            assert_close(gradient[at], (up - down) / 2e-4, 1e-5);
        }
    }
}
