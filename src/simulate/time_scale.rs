//! How quickly a model moves, so that default steps and spans suit its units.

use super::Prior;
use super::sampler::Sampler;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::math::{Seed, quantile, round_step, sorted};
use crate::model::{Model, Signature, Variable};
use crate::solve::{Clock, Course};

/// The reciprocal of the quickest rate at the start, across most of the prior.
///
/// The rate is the largest of sqrt|J[i][j] J[j][i]| for the Jacobian J of the drift, which does not depend on the
/// units of any state and is close to the largest eigenvalue.
pub fn estimate(model: &Model, course: &Course) -> Result<f64> {
    let (mut graph, states, starts) = (model.graph.clone(), model.states.len(), model.starts());
    let jacobian = graph.jacobian(&model.rates(), &model.state_variables());
    let at_start = graph.substitute(&jacobian, |graph, variable| match variable {
        Variable::State(index) => Some(starts[index]),
        Variable::Noise(_) => Some(graph.constant(0.0)),
        _ => None,
    });
    let signature = Signature { fixed: &model.run_variables(), live: &model.clock_variables(), ..Signature::default() };
    let (mut kernel, mut clock) = (Kernel::<1>::interpreted(&graph, &signature, &at_start), Clock::default());
    clock.enter(course.start, course);
    clock.write(course.start, kernel.live());

    let seed = Seed(0).stage("time scale");
    let (mut draws, mut rng, mut entries) = (Sampler::of_draws(model), seed.item(0).rng(), vec![0.0; states * states]);
    let points = Prior::new(model).draw(32, seed)?;
    let quickest = points.iter().map(|point| {
        let mut values = [point, &vec![0.0; model.draws.len()]].concat();
        draws.fill(&mut values, &mut rng);
        kernel.fix_one(&values);
        kernel.call_one(&[], &mut entries);
        let rates =
            (0..entries.len()).map(|at| (entries[at] * entries[at % states * states + at / states]).abs().sqrt());
        rates.filter(|rate| rate.is_finite()).fold(0.0, f64::max)
    });
    Ok(1.0 / quantile(&sorted(quickest), 0.9))
}

/// A round step of about a hundredth of the time scale, with from 500 to ten million steps in the span, if it is known.
pub fn step(time_scale: f64, span: f64) -> f64 {
    round_step(match time_scale / 100.0 {
        step if span > 0.0 => step.clamp(span / 1e7, span / 500.0),
        step if step.is_finite() => step,
        _ => 0.01,
    })
}
