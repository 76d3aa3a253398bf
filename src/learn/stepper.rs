//! From one moment to the next by the classical Runge-Kutta method, and back again by its discrete adjoint.
//!
//! Steps are fixed during a fit, so the loss is a smooth function of the parameters and its gradient is exact. Going
//! forward pushes records on a stack, and going back reads them. Once the stack has grown, nothing allocates.

use super::field::{Field, copy};
use super::linearised::Linearised;
use super::problem::Problem;
use crate::simulate::{Prior, Transform};
use crate::solve::Clock;

/// How far along the step each stage lies, and its weight. Each stage sets out along the rate of the one before.
const STAGES: [(f64, f64); 4] = [
    (0.0, 1.0 / 6.0),
    (0.5, 1.0 / 3.0),
    (0.5, 1.0 / 3.0),
    (1.0, 1.0 / 6.0),
];
const FEWEST_STEPS: f64 = 30.0;

pub struct Stepper<'a> {
    pub problem: &'a Problem,
    /// How many steps lead up to each moment of each timeline.
    pub steps: Vec<Vec<u32>>,
    /// The present states, with room for the terms.
    pub states: Vec<f64>,
    /// The outputs' values and derivatives, as last observed.
    pub observed: Vec<f64>,
    pub stack: Vec<f64>,
    /// How much of the stack is in use.
    pub top: usize,
    field: Field,
    starts: Linearised,
    events: Vec<Linearised>,
    outputs: Linearised,
    clock: Clock,
    transform: Transform,
    weights: Vec<f64>,
    /// Each unknown's value, and its slope with respect to its parameter.
    unknowns: Vec<f64>,
    slopes: Vec<f64>,
    local: Vec<f64>,
    replicate: usize,
    scratch: [Vec<f64>; 3],
}

impl<'a> Stepper<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let model = &problem.model;
        let centres: Vec<_> = problem.outputs.iter().map(|output| output.centre).collect();
        let outputs = Linearised::new(problem, &model.graph, &centres);
        let jump_to = |states: &[_]| {
            let mut graph = model.graph.clone();
            let states = problem.where_logged(&mut graph, "log(own/unit)", states);
            Linearised::new(problem, &graph, &states)
        };
        let steps = problem.timelines.iter().map(|timeline| {
            let intervals = (timeline.trained as f64 - 1.0).max(FEWEST_STEPS);
            let longest = (timeline.cut() - timeline.condition.schedule.start) / intervals * 1.5;
            let later = timeline.moments.windows(2).map(move |pair| {
                ((pair[1].time - pair[0].time) / longest)
                    .ceil()
                    .clamp(1.0, 64.0) as u32
            });
            std::iter::once(0).chain(later).collect()
        });
        let unknowns = vec![0.0; model.unknowns.len()];
        let variables = model.states.len() + model.terms().count();
        Self {
            problem,
            steps: steps.collect(),
            states: vec![0.0; variables],
            observed: vec![0.0; outputs.length()],
            stack: Vec::new(),
            top: 0,
            field: Field::new(problem),
            starts: jump_to(&model.starts()),
            events: model
                .events
                .iter()
                .map(|event| jump_to(&event.states))
                .collect(),
            outputs,
            clock: Clock::default(),
            transform: Transform::new(&mut Prior::new(model)),
            weights: vec![0.0; problem.weights()],
            scratch: [
                vec![0.0; model.states.len()],
                vec![0.0; variables + unknowns.len()],
                vec![0.0; model.states.len()],
            ],
            slopes: unknowns.clone(),
            local: unknowns.clone(),
            unknowns,
            replicate: 0,
        }
    }

    /// The length of a cotangent: the states, the terms and the unknowns.
    pub fn variables(&self) -> usize {
        self.scratch[1].len()
    }

    /// Sets the parameters, and returns the unknowns' values.
    pub fn set(&mut self, parameters: &[f64]) -> &[f64] {
        let (weights, free) = parameters.split_at(self.weights.len());
        self.weights.copy_from_slice(weights);
        self.transform.to_point(free, &mut self.unknowns);
        self.transform.slopes(free, &mut self.slopes);
        &self.unknowns
    }

    pub fn transform(&self) -> &Transform {
        &self.transform
    }

    /// Turns to a replicate, whose first moment comes next.
    pub fn select(&mut self, replicate: usize) {
        self.replicate = replicate;
        self.local.iter_mut().enumerate().for_each(|(at, value)| {
            *value = self.unknowns[self.problem.timelines[replicate].condition.binding(at)]
        });
        self.field.fix(&self.local);
        self.events
            .iter_mut()
            .chain([&mut self.starts, &mut self.outputs])
            .for_each(|each| each.fix(&self.local));
    }

    /// Moves the states to a moment, from the one before it or from nothing.
    pub fn forward(&mut self, moment: usize) {
        let timeline = &self.problem.timelines[self.replicate];
        let count = self.scratch[0].len();
        let now = &timeline.moments[moment];
        let steps = self.steps[self.replicate][moment];
        let needed =
            self.top + self.starts.length() + 4 * steps as usize * self.field.record_length();
        let needed = needed
            + now
                .events
                .iter()
                .map(|&event| self.events[event].length())
                .sum::<usize>();
        self.stack.resize(needed.max(self.stack.len()), 0.0);
        if let Some(before) = moment
            .checked_sub(1)
            .map(|before| &timeline.moments[before])
        {
            if self.remembers(moment) {
                for (memory, &state) in (self.problem.own_states..).zip(&self.problem.remembered) {
                    self.states[memory] = self.states[state];
                }
            }
            self.clock.enter(before.time, &timeline.condition.schedule);
            let step = (now.time - before.time) / f64::from(steps);
            (0..steps).for_each(|done| self.step(before.time + f64::from(done) * step, step));
        }
        self.clock.enter(now.time, &timeline.condition.schedule);
        for event in (moment == 0)
            .then_some(None)
            .into_iter()
            .chain(now.events.iter().map(Some))
        {
            let jump = event.map_or(&mut self.starts, |&event| &mut self.events[event]);
            jump.evaluate(
                now.time,
                &self.clock,
                &self.states,
                &mut self.stack[self.top..],
            );
            copy(&self.stack[self.top..][..count], &mut self.states);
            self.top += jump.length();
        }
    }

    /// Whether the moment before this one is a row, so that changes are measured from it.
    fn remembers(&self, moment: usize) -> bool {
        let before = &self.problem.timelines[self.replicate].moments[moment - 1];
        before.shown || !before.rows.is_empty()
    }

    fn step(&mut self, time: f64, step: f64) {
        let length = self.field.record_length();
        let [moved, ..] = &mut self.scratch;
        copy(&self.states, self.field.states_mut());
        copy(&self.states, moved);
        let margin = (4.0 * f64::EPSILON * time.abs() / step).clamp(1e-9, 0.25);
        for (stage, (along, weight)) in STAGES.into_iter().enumerate() {
            let record = &mut self.stack[self.top..][..length];
            self.top += length;
            // Just inside the step, so that a switch at either end is seen from this side.
            self.field.evaluate(
                time + along.max(margin).min(1.0 - margin) * step,
                &self.clock,
                &self.weights,
                record,
            );
            let onward = STAGES.get(stage + 1).map_or(0.0, |(along, _)| along * step);
            for (((next, moved), state), rate) in self
                .field
                .states_mut()
                .iter_mut()
                .zip(&mut *moved)
                .zip(&self.states)
                .zip(&*record)
            {
                *next = state + onward * rate;
                *moved = *moved + weight * step * rate;
            }
        }
        copy(moved, &mut self.states);
    }

    /// Pulls a cotangent back across what [`Self::forward`] did for a moment, whose records end at `top`. The states'
    /// part is replaced; the unknowns' part and the weights' `gradient` are added to. Returns where the records begin.
    pub fn backward(
        &mut self,
        moment: usize,
        mut top: usize,
        cotangent: &mut [f64],
        gradient: &mut [f64],
    ) -> usize {
        let moments = &self.problem.timelines[self.replicate].moments;
        let [from, onto, earlier] = &mut self.scratch;
        for event in moments[moment]
            .events
            .iter()
            .rev()
            .map(Some)
            .chain((moment == 0).then_some(None))
        {
            let jump = event.map_or(&self.starts, |&event| &self.events[event]);
            top -= jump.length();
            from.iter_mut()
                .zip(&mut *cotangent)
                .for_each(|(from, state)| *from = std::mem::take(state));
            jump.pull_back(&self.stack[top..], from, cotangent);
        }
        let Some(before) = moment.checked_sub(1) else {
            return top;
        };
        let steps = self.steps[self.replicate][moment];
        let length = self.field.record_length();
        let step = (moments[moment].time - moments[before].time) / f64::from(steps);
        for _ in 0..steps {
            // `cotangent` keeps the cotangent of the step's end, while `onto` gathers what the stages add to it.
            from.iter_mut()
                .zip(&*cotangent)
                .for_each(|(from, end)| *from = STAGES[3].1 * step * end);
            for stage in (0..4).rev() {
                top -= length;
                let along = STAGES[stage].0 * step;
                let weight = STAGES[stage.saturating_sub(1)].1 * step;
                copy(onto, earlier);
                self.field.pull_back(
                    &self.stack[top..][..length],
                    &self.weights,
                    from,
                    onto,
                    gradient,
                );
                for (((from, end), after), before) in
                    from.iter_mut().zip(&*cotangent).zip(&*onto).zip(&*earlier)
                {
                    *from = weight * end + along * (after - before);
                }
            }
            cotangent
                .iter_mut()
                .zip(&mut *onto)
                .for_each(|(sum, added)| *sum += std::mem::take(added));
        }
        if self.remembers(moment) {
            for (memory, &state) in (self.problem.own_states..).zip(&self.problem.remembered) {
                cotangent[state] += std::mem::take(&mut cotangent[memory]);
            }
        }
        top
    }

    /// Evaluates the outputs at the present states, into [`Self::observed`].
    pub fn observe(&mut self, time: f64) {
        self.outputs
            .evaluate(time, &self.clock, &self.states, &mut self.observed);
    }

    /// Adds to a cotangent, given those of the outputs as they were recorded in `observed`.
    pub fn pull_back_outputs(&self, observed: &[f64], from: &[f64], onto: &mut [f64]) {
        self.outputs.pull_back(observed, from, onto);
    }

    /// Moves the unknowns' part of a cotangent into the gradient of the parameters.
    pub fn settle(&self, cotangent: &mut [f64], gradient: &mut [f64]) {
        for (at, amount) in cotangent[self.states.len()..].iter_mut().enumerate() {
            let unknown = self.problem.timelines[self.replicate].condition.binding(at);
            gradient[self.weights.len() + unknown] += std::mem::take(amount) * self.slopes[unknown];
        }
    }
}
