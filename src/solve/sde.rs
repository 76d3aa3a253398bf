//! The Euler-Maruyama method over a block of lanes: x += step * drift + sqrt(step) * diffusion * z.
//!
//! States are never clamped. Between two times that matter the steps are equal, and as long as they may be.

use super::system::Jumps;
use super::{Cause, Clock, Course, Failure, Path, steps_across};
use crate::kernel::Kernel;
use crate::math::{Normals, Seed};
use crate::model::{Binary, Graph, Model, Node, Op, Signature, Variable, expand};

/// About how many normal numbers are made at once: few enough to stay in the nearest cache.
const NOISE_BUFFER: usize = 1024;

pub struct Sde<const N: usize> {
    kernel: Kernel<N>,
    jumps: Jumps<N>,
    longest_step: f64,
    /// The times of the model's own switches, ascending.
    landmarks: Vec<f64>,
    reads_clock: bool,
    clock: Clock,
    /// The run variables, then the step.
    fixed: Vec<[f64; N]>,
    states: Vec<[f64; N]>,
    next: Vec<[f64; N]>,
    normals: Normals,
    noises: Vec<[f32; N]>,
    noises_a_step: usize,
    noises_used: usize,
    time: f64,
    limit: f64,
    failures: [Option<Failure>; N],
}

/// Each state after one step.
fn stepped(model: &Model, graph: &mut Graph) -> Vec<Node> {
    let (rates, step, zero, one) =
        (model.rates(), graph.variable(Variable::Step), graph.constant(0.0), graph.constant(1.0));
    let drifts = graph.substitute(&rates, |_, variable| matches!(variable, Variable::Noise(_)).then_some(zero));
    let moved = model.state_variables().into_iter().zip(drifts).map(|(state, drift)| {
        let names = [("x", graph.variable(state)), ("step", step), ("drift", drift)];
        expand(graph, "x + step*drift", &names)
    });
    let mut states: Vec<_> = moved.collect();
    for noise in (0..model.noises).map(Variable::Noise) {
        for (state, diffusion) in
            states.iter_mut().zip(graph.partials(&rates, noise)).filter(|(_, diffusion)| *diffusion != zero)
        {
            // A constant factor joins the root of the step, which is computed once.
            let (factor, rest) = match graph.op(diffusion) {
                Op::Binary(Binary::Multiply, a, b) if graph.value(a).is_some() => (a, b),
                Op::Binary(Binary::Multiply, a, b) if graph.value(b).is_some() => (b, a),
                Op::Constant(_) | Op::Variable(Variable::Unknown(_)) => (diffusion, one),
                _ => (one, diffusion),
            };
            let names =
                [("x", *state), ("step", step), ("factor", factor), ("rest", rest), ("z", graph.variable(noise))];
            *state = expand(graph, "x + factor*sqrt(step)*z*rest", &names);
        }
    }
    states
}

impl<const N: usize> Sde<N> {
    pub fn new(model: &Model, longest_step: f64) -> Self {
        let (mut graph, passed) = (model.graph.clone(), model.state_variables());
        let outputs = stepped(model, &mut graph);
        let (fixed, live) = ([model.run_variables(), vec![Variable::Step]].concat(), model.clock_variables());
        let landmarks = graph.landmarks(&model.rates()).into_iter().filter_map(|landmark| graph.value(landmark.time));
        let steps_buffered = (NOISE_BUFFER / (N * model.noises).max(1)).max(1).next_multiple_of(Normals::BATCH);
        Self {
            landmarks: crate::math::sorted(landmarks),
            kernel: Kernel::new(&graph, &Signature { passed: &passed, fixed: &fixed, live: &live }, &outputs),
            jumps: Jumps::new(model, &mut graph, &[]),
            longest_step,
            reads_clock: model.depends(&model.rates(), |variable| live.contains(variable)),
            clock: Clock::default(),
            fixed: vec![[0.0; N]; fixed.len()],
            states: vec![[0.0; N]; passed.len()],
            next: vec![[0.0; N]; passed.len()],
            normals: Normals::new(Seed(0)),
            noises: vec![[0.0; N]; steps_buffered * model.noises],
            noises_a_step: model.noises,
            noises_used: 0,
            time: 0.0,
            limit: 0.0,
            failures: [None; N],
        }
    }

    /// Begins the stretch that starts now.
    fn enter(&mut self, course: &Course) {
        let inputs_end = self.clock.enter(self.time, course);
        let next_event = self.jumps.apply(self.time, &self.clock, &mut self.states);
        let next_landmark = self.landmarks.iter().find(|&&landmark| landmark > self.time);
        self.limit = next_landmark.into_iter().copied().fold(inputs_end.min(next_event), f64::min);
    }

    fn step_to(&mut self, time: f64, visit: &mut impl FnMut(f64, &[[f64; N]])) {
        let (from, count) = (self.time, steps_across(time - self.time, self.longest_step));
        let step = (time - from) / count as f64;
        let held = self.fixed.last_mut().expect("the step is fixed");
        if count > 0 && (held[0] - step).abs() > 1e-9 * step {
            *held = [step; N];
            self.kernel.fix(&self.fixed);
        }
        let (mut states, mut next) = (&mut self.states[..], &mut self.next[..]);
        let (mut done, mut used) = (0.0, self.noises_used);
        for _ in 0..count {
            if used == self.noises.len() && used > 0 {
                self.normals.fill(self.noises.as_flattened_mut());
                used = 0;
            }
            if self.reads_clock {
                // A little into the step, so that a switch at its beginning has happened.
                self.clock.write(from + (done + 1e-6) * step, self.kernel.live());
            }
            self.kernel.call(states, &self.noises[used..], next);
            (states, next, used, done) = (next, states, used + self.noises_a_step, done + 1.0);
            visit(from + done * step, states);
        }
        if count % 2 == 1 {
            std::mem::swap(&mut self.states, &mut self.next);
        }
        (self.time, self.noises_used) = (time, used);
    }

    fn note_failures(&mut self) {
        for (lane, failure) in self.failures.iter_mut().enumerate() {
            if let Some(state) = self.states.iter().position(|state| !state[lane].is_finite()) {
                failure.get_or_insert(Failure { time: self.time, state, cause: Cause::Unstable });
                self.states.iter_mut().for_each(|state| state[lane] = f64::NAN);
            }
        }
    }
}

impl<const N: usize> Path<N> for Sde<N> {
    fn begin(&mut self, values: &[[f64; N]], course: &Course, seed: Seed) {
        self.fixed.clear();
        self.fixed.extend(values.iter().chain(&[[0.0; N]]));
        (self.normals, self.noises_used) = (Normals::new(seed), self.noises.len());
        (self.time, self.failures) = (course.start, [None; N]);
        self.jumps.begin(values, course, &mut self.clock, &mut self.states);
        self.enter(course);
    }

    fn advance(&mut self, time: f64, course: &Course) {
        self.stream(time, self.longest_step, course, |_, _| ());
    }

    fn stream(&mut self, time: f64, _: f64, course: &Course, mut visit: impl FnMut(f64, &[[f64; N]])) {
        while self.limit <= time {
            self.step_to(self.limit, &mut visit);
            self.enter(course);
        }
        self.step_to(time, &mut visit);
        self.note_failures();
    }

    fn states(&self) -> &[[f64; N]] {
        &self.states
    }

    fn failure(&self, lane: usize) -> Option<Failure> {
        self.failures[lane]
    }
}
