//! The Euler-Maruyama method over a block of lanes: x += step * drift + sqrt(step) * diffusion * z.
//!
//! States are never clamped. Between two times that matter the steps are equal, and as long as they may be.

use super::euler;
use crate::kernel::{Aligned, Kernel};
use crate::math::{Normals, Seed};
use crate::model::{Model, Signature, Variable};
use crate::solve::events::Events;
use crate::solve::propagator::steps_across;
use crate::solve::{
    Cause, Clock, Failure, Propagator, Samples, Schedule, Side, Switch, known_switches,
};
use std::ops::Range;

/// About how many numbers the trail holds: few enough to stay in the nearest cache.
const TRAIL: usize = 1536;

pub struct Sde<const N: usize> {
    kernel: Kernel<N>,
    events: Events<N>,
    longest_step: f64,
    /// The times of the model's own switches, ascending.
    switches: Vec<Switch>,
    reads_clock: bool,
    clock: Clock,
    /// The run variables, then the step.
    fixed: Vec<[f64; N]>,
    /// The states before a run of steps and after each of them, so that noises are made and states looked at in bulk.
    trail: Aligned<f64, N>,
    states: usize,
    /// How many steps the trail holds, and how many have been taken.
    length: usize,
    taken: usize,
    normals: Normals,
    /// The noises of the trail's steps.
    noises: Aligned<f32, N>,
    noises_a_step: usize,
    steps: u64,
    time: f64,
    limit: f64,
    failures: [Option<Failure>; N],
}

impl<const N: usize> Sde<N> {
    pub fn new(model: &Model, longest_step: f64) -> Self {
        let mut graph = model.graph.clone();
        let passed = model.state_variables();
        let outputs = euler::stepped(model, &mut graph);
        let fixed = [model.run_variables(), vec![Variable::Step]].concat();
        let live = model.clock_variables();
        let length = 1 << (TRAIL / (N * passed.len()).max(1)).clamp(4, 64).ilog2();
        Self {
            switches: known_switches(model)
                .into_iter()
                .map(|switch| Switch {
                    every: 0.0,
                    ..switch
                })
                .collect(),
            kernel: Kernel::new(
                &graph,
                &Signature {
                    passed: &passed,
                    fixed: &fixed,
                    live: &live,
                },
                &outputs,
            ),
            events: Events::new(model, &[]),
            longest_step,
            reads_clock: model.depends(&model.rates(), |variable| live.contains(variable)),
            clock: Clock::default(),
            fixed: vec![[0.0; N]; fixed.len()],
            trail: Aligned::zeros((length + 1) * passed.len()),
            states: passed.len(),
            length,
            taken: 0,
            normals: Normals::new(Seed(0)),
            noises: Aligned::zeros(
                (length * model.noises).next_multiple_of(Normals::BATCH.div_ceil(N)),
            ),
            noises_a_step: model.noises,
            steps: 0,
            time: 0.0,
            limit: 0.0,
            failures: [None; N],
        }
    }

    /// How many instructions a step runs.
    pub fn instructions(&self) -> usize {
        self.kernel.instructions()
    }

    /// Where the present states are in the trail.
    fn present(&self) -> Range<usize> {
        self.taken * self.states..(self.taken + 1) * self.states
    }

    /// Begins the stretch that starts now.
    fn enter(&mut self, schedule: &Schedule) {
        let present = self.present();
        self.events
            .apply(self.time, schedule, &mut self.trail[present]);
        self.clock.enter(self.time, schedule);
        self.limit = schedule.next_stop(self.time, &self.switches);
    }

    fn reach(
        &mut self,
        time: f64,
        side: Side,
        schedule: &Schedule,
        visit: &mut dyn FnMut(Samples<N>),
    ) {
        while self.limit < time || (self.limit == time && side == Side::After) {
            self.step_to(self.limit, visit);
            self.enter(schedule);
        }
        self.step_to(time, visit);
        self.note_failures();
    }

    fn step_to(&mut self, time: f64, visit: &mut dyn FnMut(Samples<N>)) {
        let from = self.time;
        let count = steps_across(time - self.time, self.longest_step);
        let step = (time - from) / count as f64;
        let held = self.fixed.last_mut().expect("the step is fixed");
        if count > 0 && (held[0] - step).abs() > 1e-9 * step {
            *held = [step; N];
            self.kernel.fix(&self.fixed);
        }
        let mut done = 0;
        while done < count {
            if self.taken == self.length {
                let present = self.present();
                self.trail.copy_within(present, 0);
                self.normals.fill(self.noises.as_flattened_mut());
                self.taken = 0;
            }
            let rows = (count - done).min((self.length - self.taken) as u64) as usize;
            let first = self.present().end;
            let mut noise = self.taken * self.noises_a_step;
            let (past, fresh) = self.trail[..first + rows * self.states].split_at_mut(first);
            let mut states = &past[first - self.states..];
            let noises = &self.noises[..];
            for next in fresh.chunks_exact_mut(self.states) {
                if self.reads_clock {
                    // A little into the step, so that a switch at its beginning has happened.
                    self.clock.write(
                        from + (done as i64 as f64 + 1e-6) * step,
                        self.kernel.live(),
                    );
                }
                self.kernel.call(states, &noises[noise..], next);
                states = next;
                noise = noise + self.noises_a_step;
                done = done + 1;
            }
            self.taken += rows;
            visit(Samples {
                values: fresh,
                rows,
                last_time: from + done as f64 * step,
                step,
            });
        }
        self.time = time;
        self.steps = self.steps + count;
    }

    fn note_failures(&mut self) {
        let present = self.present();
        let states = &mut self.trail[present];
        if states
            .as_flattened()
            .iter()
            .fold(true, |all, value| all & value.is_finite())
        {
            return;
        }
        for (lane, failure) in self.failures.iter_mut().enumerate() {
            if let Some(state) = states.iter().position(|state| !state[lane].is_finite()) {
                failure.get_or_insert(Failure {
                    time: self.time,
                    state,
                    cause: Cause::Unstable,
                });
                states.iter_mut().for_each(|state| state[lane] = f64::NAN);
            }
        }
    }
}

impl<const N: usize> Propagator<N> for Sde<N> {
    fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, seed: Seed) {
        self.fixed.clear();
        self.fixed.extend(values.iter().chain(&[[0.0; N]]));
        self.normals = Normals::new(seed);
        self.taken = self.length;
        let present = self.present();
        self.time = schedule.start;
        self.steps = 0;
        self.failures = [None; N];
        self.events
            .begin(values, schedule, &mut self.trail[present]);
        self.limit = schedule.start;
    }

    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule) {
        self.reach(time, side, schedule, &mut |_| ());
    }

    fn stream(
        &mut self,
        time: f64,
        _: f64,
        schedule: &Schedule,
        visit: &mut dyn FnMut(Samples<N>),
    ) {
        self.reach(time, Side::After, schedule, visit);
    }

    fn restore(&mut self, lane: usize, saved: &[f64], _: &Schedule) {
        let present = self.present();
        for (state, &value) in self.trail[present].iter_mut().zip(saved) {
            state[lane] = value;
        }
        self.failures[lane] = None;
    }

    fn time(&self) -> f64 {
        self.time
    }

    fn evaluations(&self) -> u64 {
        self.steps
    }

    fn states(&self) -> &[[f64; N]] {
        &self.trail[self.present()]
    }

    fn failure(&self, lane: usize) -> Option<Failure> {
        self.failures[lane]
    }
}
