//! Pairs of runs of a random model and a changed one. Both keep to a given path for as long as the two models act alike,
//! and then go on from it with the same noise.

use super::Simulator;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::math::Seed;
use crate::model::{Model, Signature, Variable};
use crate::problem::{AncestralSampler, Problem};
use crate::solve::{Resumable, Schedule, Side, Stepping, resumable};
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// Two formulas that differ by less than this share are one, but for the order of their operations.
const ROUNDING: f64 = 1e-9;
/// Rates are compared at the start of an interval, and this far through it.
const NEAR_THE_END: f64 = 1.0 - 1e-6;

/// Everything about the two models that all pairs share. Both have the same rows.
#[derive(Serialize, Deserialize)]
pub struct Pairing {
    problems: [Problem; 2],
    stepping: Stepping,
}

impl Pairing {
    /// `stepping` suits both.
    pub fn new(simulators: [&Simulator; 2], stepping: Stepping) -> Self {
        Self {
            problems: simulators.map(|it| it.problem.clone()),
            stepping,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Departures {
    pub pairing: Rc<Pairing>,
    /// For each pair: each model's unknowns, and the first one's states at every row.
    pub pairs: Vec<([Vec<f64>; 2], Vec<f64>)>,
    pub seed: Seed,
}

impl Task for Departures {
    const NAME: &'static str = "depart";
    /// Each model's states at every row.
    type Output = Vec<[Vec<f64>; 2]>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let Pairing { problems, stepping } = &*self.pairing;
        let mut runners = problems
            .each_ref()
            .map(|it| Runner::new(it, &problems[0].model, *stepping));
        let width = problems[0].model.states.len();
        let mut all = Vec::new();
        for (index, (points, path)) in self.pairs.iter().enumerate() {
            let mut rows = path.chunks(width);
            for condition in 0..problems[0].conditions.len() {
                for (runner, point) in runners.iter_mut().zip(points) {
                    runner.begin(condition, point, self.seed.item(index).item(condition));
                }
                let times = &problems[0].conditions[condition].schedule.times;
                let mut is_following = true;
                let mut before = None;
                for (&time, states) in times.iter().zip(rows.by_ref()) {
                    is_following =
                        is_following && step_together(&mut runners, before, time, states);
                    for runner in &mut runners {
                        runner.record(time);
                    }
                    before = Some(time);
                }
                context.pause().await?;
            }
            all.push(runners.each_mut().map(|it| std::mem::take(&mut it.rows)));
        }
        Ok(all)
    }
}

/// Takes both runs to `states` at `time`, if the models act alike on the way there. Says whether they still do.
fn step_together(
    runners: &mut [Runner; 2],
    before: Option<f64>,
    time: f64,
    states: &[f64],
) -> bool {
    let Some(before) = before else {
        let starts = runners.each_mut().map(|it| it.start(time));
        let is_alike = are_alike(&starts[0], &starts[1]);
        runners
            .iter_mut()
            .filter(|_| is_alike)
            .for_each(|it| it.follow(time, Side::After, states));
        return is_alike;
    };
    let rates = runners.each_mut().map(|it| it.rates_between(before, time));
    if !are_alike(&rates[0], &rates[1]) {
        return false;
    }
    let [own, changed] = runners
        .each_mut()
        .map(|it| it.events_between(before, time, states));
    let is_alike =
        own.len() == changed.len() && own.iter().zip(&changed).all(|(a, b)| are_alike(a, b));
    // A new event at the row's own time acts on the path's states there.
    let is_only_at_the_end = own.is_empty() && changed.iter().all(|event| event[0] == time);
    if is_alike || is_only_at_the_end {
        let side = if is_alike { Side::After } else { Side::Before };
        runners
            .iter_mut()
            .for_each(|it| it.follow(time, side, states));
    }
    is_alike
}

fn are_alike(left: &[f64], right: &[f64]) -> bool {
    let differ = |(a, b): (&f64, &f64)| (a - b).abs() > ROUNDING * (a.abs() + b.abs());
    left.len() == right.len() && !left.iter().zip(right).any(differ)
}

/// One model of a pair.
struct Runner<'a> {
    problem: &'a Problem,
    schedule: &'a Schedule,
    propagator: Box<dyn Resumable<1>>,
    draws: AncestralSampler,
    /// Where it keeps each state of the path.
    places: Vec<usize>,
    /// Whatever moves those states, with every random number at 1.
    rates: Kernel<1>,
    /// For each event: those states after it, then its test if it has one, and then each first and last time.
    events: Vec<Kernel<1>>,
    rows: Vec<f64>,
}

impl<'a> Runner<'a> {
    fn new(problem: &'a Problem, followed: &Model, stepping: Stepping) -> Self {
        let model = &problem.model;
        let place = |name: &String| model.states.iter().position(|it| it.name == *name);
        let places: Vec<_> = followed.state_names().iter().filter_map(place).collect();
        let mut graph = model.graph.clone();
        let reactions = model.reactions.iter().flat_map(|it| &it.list);
        let mut roots = vec![graph.sum(&reactions.map(|it| it.rate).collect::<Vec<_>>())];
        roots.extend(places.iter().map(|&at| model.states[at].rate));
        roots.extend(&model.rates_in_full()[model.states.len()..]);
        let roots = graph.substitute(&roots, |graph, variable| match variable {
            Variable::Noise(_) | Variable::StepDraw(_) => Some(graph.constant(1.0)),
            Variable::Delayed { state, .. } => Some(graph.variable(Variable::State(state))),
            _ => None,
        });
        let signature = Signature {
            passed: &model.state_variables(),
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        let events = model.events.iter().map(|event| {
            let after = places.iter().map(|&at| event.states[at]);
            let ends = event.timings().iter().flat_map(|it| [it.first, it.until]);
            let outputs: Vec<_> = after.chain(event.test()).chain(ends).collect();
            Kernel::interpreted(&graph, &signature, &outputs)
        });
        Self {
            problem,
            schedule: &problem.conditions[0].schedule,
            propagator: resumable(model, &problem.solver, || stepping),
            draws: AncestralSampler::of_draws(model),
            rates: Kernel::interpreted(&graph, &signature, &roots),
            events: events.collect(),
            places,
            rows: Vec::new(),
        }
    }

    fn begin(&mut self, condition: usize, point: &[f64], seed: Seed) {
        let condition = &self.problem.conditions[condition];
        let mut values = vec![[0.0]; self.problem.model.run_variables().len()];
        condition.bind([point], &mut values);
        self.draws
            .fill_lanes(&mut values, &mut seed.stage("draws").rng());
        self.schedule = &condition.schedule;
        self.propagator.begin(&values, self.schedule, seed);
        for kernel in self.events.iter_mut().chain([&mut self.rates]) {
            kernel.fix(&values);
        }
    }

    /// The path's states as this model starts them.
    fn start(&mut self, time: f64) -> Vec<f64> {
        self.propagator.advance(time, Side::After, self.schedule);
        self.places
            .iter()
            .map(|&at| self.propagator.states()[at][0])
            .collect()
    }

    /// Its present states, with the path's in their places.
    fn with_path(&self, states: &[f64]) -> Vec<f64> {
        let mut own = self.propagator.states().as_flattened().to_vec();
        for (&place, &value) in self.places.iter().zip(states) {
            own[place] = value;
        }
        own
    }

    fn follow(&mut self, time: f64, side: Side, states: &[f64]) {
        self.propagator.advance(time, side, self.schedule);
        self.propagator
            .restore(0, &self.with_path(states), self.schedule);
    }

    fn record(&mut self, time: f64) {
        self.propagator.advance(time, Side::After, self.schedule);
        self.rows.extend(self.propagator.states().as_flattened());
    }

    fn rates_between(&mut self, from: f64, to: f64) -> Vec<f64> {
        let last = match &self.problem.model.map {
            Some(map) => to - map.step,
            None => from + NEAR_THE_END * (to - from),
        };
        let mut rates = vec![0.0; 2 * self.rates.outputs()];
        for (time, out) in [from, last]
            .into_iter()
            .zip(rates.chunks_mut(self.rates.outputs()))
        {
            self.schedule.write_clock(time, None, self.rates.live());
            self.rates
                .call_one(self.propagator.states().as_flattened(), out);
        }
        rates
    }

    /// For each event that may act after `from` and by `to`: its time, and what it would make of the path's `states`.
    fn events_between(&mut self, from: f64, to: f64, states: &[f64]) -> Vec<Vec<f64>> {
        let schedule = self.schedule;
        let known = schedule
            .occurrences()
            .iter()
            .filter(|it| it.time > from && it.time <= to);
        let known = known.map(|it| (it.event, Some(it.time), it.dose));
        let model = &self.problem.model;
        let is_unscheduled = |&event: &usize| {
            model.events[event].test().is_some()
                || schedule.pending.iter().any(|it| it.event == event)
        };
        let others = (0..model.events.len())
            .filter(is_unscheduled)
            .map(|event| (event, None, None));
        let own = self.with_path(states);
        let mut acting = Vec::new();
        for (event, time, dose) in known.chain(others) {
            let kernel = &mut self.events[event];
            let mut outputs = vec![0.0; kernel.outputs()];
            schedule.write_clock(time.unwrap_or(to), dose, kernel.live());
            kernel.call_one(&own, &mut outputs);
            let (after, occasion) = outputs.split_at(self.places.len());
            let may_act = match (time, model.events[event].test()) {
                (Some(_), _) => true,
                (None, Some(_)) => occasion[0] != 0.0,
                (None, None) => occasion
                    .chunks(2)
                    .any(|ends| ends[0] <= to && ends[1] > from),
            };
            if may_act && !are_alike(after, states) {
                acting.push([&[time.unwrap_or(from)], after].concat());
            }
        }
        acting
    }
}
