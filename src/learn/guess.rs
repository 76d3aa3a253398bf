//! The sizes of states, inputs and terms, read roughly off the data, so that training does not depend on units.

use super::problem::Problem;
use super::timeline::Timeline;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::math::{mean, sd};
use crate::model::{Node, Signature, Variable};
use crate::simulate::Prior;
use crate::solve::{Clock, Signal};

/// A rough picture of one moment of the training window.
struct Sketch<'a> {
    timeline: &'a Timeline,
    time: f64,
    states: Vec<f64>,
    /// NaN for a state that is not observed.
    slopes: Vec<f64>,
}

pub fn set_scales(problem: &mut Problem, scale_networks: bool) -> Result<()> {
    let model = &problem.model;
    let unknowns = Prior::new(&problem.model).medians()?;
    let states = model.states.len();
    let terms = model.terms().count();
    let mut graph = model.graph.clone();
    let term_variables: Vec<_> = (0..terms).map(Variable::Term).collect();
    let gains = graph.jacobian(&model.rates(), &term_variables);
    let passed = [model.state_variables(), term_variables].concat();
    let signature = Signature {
        passed: &passed,
        fixed: &model.unknown_variables(),
        live: &model.clock_variables(),
    };
    // The values of some nodes at every sketch, node by node, with every term at `term`.
    let evaluate = |nodes: &[Node], sketches: &[Sketch], term: f64| -> Vec<Vec<f64>> {
        let mut kernel = Kernel::<1>::interpreted(&graph, &signature, nodes);
        let mut clock = Clock::default();
        let mut row = vec![0.0; nodes.len()];
        let mut columns = vec![Vec::new(); nodes.len()];
        kernel.fix_one(&unknowns);
        for sketch in sketches {
            clock.enter(sketch.time, &sketch.timeline.condition.schedule);
            clock.write(sketch.time, kernel.live());
            kernel.call_one(&[&sketch.states[..], &vec![term; terms]].concat(), &mut row);
            columns
                .iter_mut()
                .zip(&row)
                .for_each(|(column, value)| column.push(*value));
        }
        columns
    };

    let timeline = &problem.timelines[0];
    let at_start = Sketch {
        timeline,
        time: timeline.condition.schedule.start,
        states: vec![0.0; states],
        slopes: Vec::new(),
    };
    let starts = evaluate(&model.starts(), &[at_start], 0.0).concat();
    if let Some(state) = starts
        .iter()
        .position(|start| !start.is_finite())
        .map(|state| &model.states[state])
    {
        return Err(Error::new(format!("`{}` has no finite start.", state.name))
            .at(state.place)
            .hint("Check its formula."));
    }
    let sketches = sketch(problem, &starts);
    let seen = |state: usize| {
        problem
            .output_of(state)
            .map(|output| problem.outputs[output].scale)
    };
    let typical = (0..states)
        .filter_map(seen)
        .chain(starts.iter().map(|start| start.abs()))
        .fold(0.0, f64::max);
    let unseen = |state: usize| {
        first_positive([
            starts[state].abs() / 2.0,
            typical / 2.0,
            problem.outputs[0].scale,
        ])
    };
    let scales: Vec<_> = (0..states)
        .map(|state| seen(state).unwrap_or_else(|| unseen(state)))
        .collect();

    let span = timeline.cut() - timeline.condition.schedule.start;
    let known = evaluate(&model.rates(), &sketches, 0.0);
    let gains = evaluate(&gains, &sketches, 1.0);
    // A term must be large enough to supply what the known part of a rate lacks, in each rate that it enters.
    let mut sizes = gains.chunks(states).map(|gains| {
        let needed = |state: usize| match seen(state) {
            Some(_) => rms(sketches
                .iter()
                .zip(&known[state])
                .map(|(sketch, known)| sketch.slopes[state] - known))
            .max(scales[state] / span),
            None => rms(known[state].iter().copied()).max(3.0 * scales[state] / span),
        };
        let logs = |observed_only: bool| -> Vec<f64> {
            let sizes = (0..states)
                .filter(|&state| seen(state).is_some() || !observed_only)
                .map(|state| needed(state) / rms(gains[state].iter().copied()));
            sizes.map(libm::log).filter(|log| log.is_finite()).collect()
        };
        first_positive([libm::exp(mean(&logs(true))), libm::exp(mean(&logs(false)))])
    });
    let mut networks = problem.networks.clone();
    for (scaled, network) in networks
        .iter_mut()
        .zip(&model.networks)
        .filter(|_| scale_networks)
    {
        let nodes: Vec<_> = network.inputs.iter().map(|input| input.node).collect();
        for ((scaling, values), node) in scaled
            .inputs
            .iter_mut()
            .zip(evaluate(&nodes, &sketches, 0.0))
            .zip(nodes)
        {
            let values: Vec<_> = values
                .into_iter()
                .filter(|value| value.is_finite())
                .collect();
            let (centre, spread) = if values.is_empty() {
                (0.0, 0.0)
            } else {
                (mean(&values), sd(&values))
            };
            let own = model
                .states
                .iter()
                .position(|state| state.value == node)
                .map_or(0.0, |state| scales[state]);
            *scaling = [
                centre,
                first_positive([
                    if spread > 1e-9 * centre.abs() {
                        spread
                    } else {
                        0.0
                    },
                    own,
                    centre.abs(),
                ]),
            ];
        }
        scaled.outputs = sizes.by_ref().take(network.terms.len()).collect();
    }
    problem.scales = scales;
    problem.networks = networks;
    Ok(())
}

/// Observed states follow straight lines between their values, and the others stay at their starts.
fn sketch<'a>(problem: &'a Problem, starts: &[f64]) -> Vec<Sketch<'a>> {
    let mut sketches = Vec::new();
    for timeline in &problem.timelines {
        let rows = || {
            timeline
                .training()
                .iter()
                .filter(|moment| !moment.rows.is_empty())
        };
        let times: Vec<_> = rows().map(|moment| moment.time).collect();
        let signal = |state: usize| {
            let values: Vec<_> = rows()
                .map(|moment| {
                    Some(problem.outputs[problem.output_of(state)?].values[moment.rows.start])
                })
                .collect::<Option<_>>()?;
            Some(Signal::new(&times, &values, true)).filter(|signal| !signal.times.is_empty())
        };
        let signals: Vec<_> = (0..starts.len()).map(signal).collect();
        // Slopes are taken across a twentieth of the window, so that noise in dense data does not swamp them.
        let reach = times.len().div_ceil(40);
        for (at, &time) in times
            .iter()
            .enumerate()
            .step_by(times.len().div_ceil(500).max(1))
        {
            let before = times[at.saturating_sub(reach)];
            let after = times[(at + reach).min(times.len() - 1)];
            let pictured = signals
                .iter()
                .zip(starts)
                .map(|(signal, &start)| match signal {
                    Some(signal) => (
                        signal.at(time),
                        (signal.at(after) - signal.at(before)) / (after - before),
                    ),
                    None => (start, f64::NAN),
                });
            let (states, slopes) = pictured.unzip();
            sketches.push(Sketch {
                timeline,
                time,
                states,
                slopes,
            });
        }
    }
    sketches
}

/// The root mean square of the finite values.
pub fn rms(values: impl Iterator<Item = f64>) -> f64 {
    mean(
        &values
            .filter(|value| value.is_finite())
            .map(|value| value * value)
            .collect::<Vec<_>>(),
    )
    .sqrt()
}

fn first_positive<const N: usize>(sizes: [f64; N]) -> f64 {
    sizes
        .into_iter()
        .find(|size| size.is_normal() && *size > 0.0)
        .unwrap_or(1.0)
}
