//! Counts of steps, evaluations and instructions. A slowdown shows here on any machine, with nothing timed.
//!
//! A change that lowers a count, or raises it for a reason, records the new one.

use isocline::kernel::LANES;
use isocline::math::Seed;
use isocline::model::Model;
use isocline::solve::{Method, Ode, Propagator, Schedule, Scheme, Sde, Side, Stepping};
use isocline::study::Study;

macro_rules! benchmark {
    ($name:literal) => {
        include_str!(concat!("../../benches/studies/", $name, ".toml"))
    };
}

fn model_of(text: &str) -> Model {
    Model::parse(&Study::parse(text).unwrap().model).unwrap()
}

/// How many times the rates are evaluated on the way to `until`, with every unknown at 1.
fn evaluations<const N: usize>(
    propagator: &mut impl Propagator<N>,
    model: &Model,
    until: f64,
) -> u64 {
    let schedule = Schedule::new(model, 0.0, vec![until], Vec::new());
    propagator.begin(&vec![[1.0; N]; model.unknowns.len()], &schedule, Seed(0));
    propagator.advance(until, Side::After, &schedule);
    propagator.evaluations()
}

#[test]
fn evaluations_of_ordinary_equations() {
    let cases = [
        (
            Model::parse("x' = 1.5*x - x*y; y' = -2*y + 0.5*x*y; x(0) = 1; y(0) = 1").unwrap(),
            20.0,
        ),
        (
            Model::parse("x' = v; v' = 1000*(1 - x^2)*v - x; x(0) = 2; v(0) = 0").unwrap(),
            2000.0,
        ),
        (model_of(benchmark!("stiff")), 320.0),
    ];
    let counts = cases.map(|(model, until)| {
        let mut ode = Ode::<1>::new(&model, Method::Auto, 1e-6, &[]);
        (evaluations(&mut ode, &model, until), ode.turned_stiff())
    });
    assert_eq!(counts, [(1129, false), (5739, true), (2551, true)]);
}

#[test]
fn steps_of_stochastic_equations_and_the_instructions_in_each() {
    let counts = [
        benchmark!("predator-prey"),
        benchmark!("ripples"),
        benchmark!("epidemic"),
    ]
    .map(|text| {
        let model = model_of(text);
        let mut sde = Sde::<LANES>::new(&model, Stepping::given(Scheme::Euler, 0.01));
        (evaluations(&mut sde, &model, 7.0), sde.instructions())
    });
    assert_eq!(counts, [(700, 40), (700, 21), (700, 39)]);
}
