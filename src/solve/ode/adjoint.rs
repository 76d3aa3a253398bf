//! The gradient of a function of a run's states by all its unknowns at once, by taking the run's steps backwards.
//!
//! The run is solved without sensitivities, and the ends of its steps are kept. Each step is then taken again by Tsit5, and
//! its stages are differentiated in reverse. That costs a few runs, however many the unknowns are.

use super::Ode;
use super::tsit5::{A2, A3, A4, A5, A6, B, C, DENSE};
use crate::kernel::Kernel;
use crate::model::{Degree, Graph, Model, Node, Op, Signature, Variable};
use crate::optim::add_scaled;
use crate::solve::{Clock, Schedule, with_sensitivities};
use std::cell::RefCell;
use std::rc::Rc;

/// The weights that give each stage's states from the rates before it, and its time as a share of the step. The last
/// stage is the step's end.
const WEIGHTS: [&[f64]; STAGES] = [&[], &A2, &A3, &A4, &A5, &A6, &B];
const SHARES: [f64; STAGES] = [0.0, C[0], C[1], C[2], C[3], C[4], 1.0];
const STAGES: usize = 7;
/// A step that is taken again may miss its recorded end by this many tolerances.
const MOST_MISS: f64 = 100.0;
/// One that misses by more, as a step with an integrating factor may, is taken in these many parts.
const PARTS: [usize; 4] = [1, 2, 4, 16];
/// A state's miss is judged beside its own size, but no less than this share of its greatest so far.
const LEAST_SHARE: f64 = 1e-6;

/// A call of a function such as `exp` takes as long as about this many operations of arithmetic.
const CALL_COST: usize = 15;
/// The operations for each number of a solution in combining the stages, for each evaluation of the rates.
const COMBINING_COST: usize = 10;
/// The adjoint is used where sensitivities would cost more than this many runs. It costs about five itself, for the
/// run, its steps again and their reversal, and more if lanes stand idle or steps must be taken in parts.
const ADJOINT_COST: usize = 9;

pub struct Adjoint<const N: usize> {
    rates: Kernel<N>,
    /// From the states and the cotangents of their rates, to the cotangents of the states and of the coefficients: those
    /// parts of the rates that are formulas of the unknowns.
    reversed: Kernel<N>,
    /// From the cotangents of the starts and of the coefficients, to the gradient.
    to_unknowns: Kernel<N>,
    tolerance: f64,
    mesh: Rc<RefCell<Mesh>>,
    clock: Clock,
    /// The states at each stage of each part of the step in hand, and the rates at those of one part.
    stages: Vec<f64>,
    slopes: Vec<f64>,
    /// The cotangents of those rates.
    by_slopes: Vec<f64>,
    /// The cotangents of the states, and then those of the coefficients so far.
    cotangents: Vec<f64>,
    passed: Vec<f64>,
    outputs: Vec<f64>,
    /// How many numbers the states' lanes take.
    width: usize,
}

/// The time and the states at the end of each step.
#[derive(Default)]
struct Mesh {
    times: Vec<f64>,
    states: Vec<f64>,
}

/// A part of a step, and the times within which the rates are smooth.
#[derive(Clone, Copy)]
struct Span {
    time: f64,
    length: f64,
    inside: [f64; 2],
}

/// Whether the adjoint would be quicker than sensitivities in these directions.
pub fn adjoint_pays(model: &Model, directions: &[usize]) -> bool {
    let cost = |graph: &Graph, roots: &[Node]| -> usize {
        let degrees = graph.degrees(roots, degree_in_a_run);
        let nodes = graph.needed(roots).into_iter();
        let moving = nodes.filter(|node| degrees[node.index()] != Degree::Constant);
        let of_node = |node| match graph.op(node) {
            Op::Call(..) => CALL_COST,
            _ => 1,
        };
        moving.map(of_node).sum::<usize>() + COMBINING_COST * roots.len()
    };
    let mut graph = model.graph.clone();
    let rates = model.rates();
    let all = with_sensitivities(&mut graph, &rates, rates.len(), directions);
    ADJOINT_COST * cost(&graph, &rates) < cost(&graph, &all)
}

fn degree_in_a_run(variable: Variable) -> Degree {
    match variable {
        Variable::Unknown(_) | Variable::Draw(_) => Degree::Constant,
        _ => Degree::Other,
    }
}

/// The largest parts of the rates that hold through a run and depend on an unknown.
fn coefficients(graph: &Graph, rates: &[Node]) -> Vec<Node> {
    let degrees = graph.degrees(rates, degree_in_a_run);
    let holds = |node: &Node| degrees[node.index()] == Degree::Constant;
    let moving = graph.needed(rates).into_iter().filter(|node| !holds(node));
    let mut parts: Vec<_> = moving.flat_map(|node| graph.op(node).operands()).collect();
    parts.extend(rates);
    parts.sort_unstable();
    parts.dedup();
    parts.retain(|part| holds(part) && !graph.unknowns(&[*part]).is_empty());
    parts
}

impl<const N: usize> Adjoint<N> {
    /// Has `ode` keep its steps. Its model must have no events, and its lanes must be able to share their steps.
    pub fn new(model: &Model, tolerance: f64, ode: &mut Ode<N>) -> Self {
        let mut graph = model.graph.clone();
        let rates = model.rates();
        let coefficients = coefficients(&graph, &rates);
        let count = rates.len() + coefficients.len();
        let given: Vec<_> = (0..count).map(Variable::Auxiliary).collect();
        let unknowns: Vec<_> = (0..model.run_unknowns()).map(Variable::Unknown).collect();
        let [seeds, states, unknowns] = [&given, &model.state_variables(), &unknowns]
            .map(|variables| Vec::from_iter(variables.iter().map(|&it| graph.variable(it))));
        let reversed = graph.cotangents(&rates, &seeds, &[&states[..], &coefficients].concat());
        let gradient =
            graph.cotangents(&[model.starts(), coefficients].concat(), &seeds, &unknowns);
        let kernel = |passed: &[Variable], outputs: &[Node]| {
            let signature = Signature {
                passed,
                fixed: &model.run_variables(),
                live: &model.clock_variables(),
            };
            Kernel::new(&graph, &signature, outputs)
        };
        let both = [&model.state_variables(), &given[..rates.len()]].concat();
        let mesh = Rc::<RefCell<Mesh>>::default();
        let kept = mesh.clone();
        ode.watch_steps(move |time, states| {
            let mut mesh = kept.borrow_mut();
            mesh.times.push(time);
            mesh.states.extend(states);
        });
        let width = N * rates.len();
        Self {
            rates: kernel(&model.state_variables(), &rates),
            reversed: kernel(&both, &reversed),
            to_unknowns: kernel(&given, &gradient),
            tolerance,
            mesh,
            clock: Clock::default(),
            stages: Vec::new(),
            slopes: vec![0.0; STAGES * width],
            by_slopes: vec![0.0; STAGES * width],
            cotangents: vec![0.0; N * count],
            passed: vec![0.0; 2 * width],
            outputs: vec![0.0; N * count],
            width,
        }
    }

    /// To be called before each run, with its variables.
    pub fn begin(&mut self, values: &[[f64; N]]) {
        let mut mesh = self.mesh.borrow_mut();
        mesh.times.clear();
        mesh.states.clear();
        for kernel in [&mut self.rates, &mut self.reversed, &mut self.to_unknowns] {
            kernel.fix(values);
        }
    }

    /// Writes the gradient, given the cotangents of the states at each of the schedule's times.
    ///
    /// Returns false if the run's steps cannot be taken again, as those of the stiff method cannot.
    pub fn pull_back(
        &mut self,
        schedule: &Schedule,
        given: &[f64],
        gradient: &mut [[f64; N]],
    ) -> bool {
        let mesh = self.mesh.clone();
        let mesh = mesh.borrow();
        let width = self.width;
        let mut peaks = vec![0.0_f64; width];
        for (peak, value) in (0..width).cycle().zip(&mesh.states) {
            peaks[peak] = peaks[peak].max(value.abs());
        }
        self.cotangents.fill(0.0);
        let mut looks = schedule
            .times
            .iter()
            .zip(given.chunks(width))
            .rev()
            .peekable();
        for (index, &[from, to]) in mesh.times.array_windows().enumerate().rev() {
            if from == to {
                continue;
            }
            let (begin, end) = mesh.states[index * width..][..2 * width].split_at(width);
            self.clock.enter(from, schedule);
            let inside = [from + schedule.margin(from), to - schedule.margin(to)];
            let part_of = |part: usize, parts: usize| Span {
                time: from + (to - from) * part as f64 / parts as f64,
                length: (to - from) / parts as f64,
                inside,
            };
            let Some(parts) = PARTS.into_iter().find(|&parts| {
                self.stages.clear();
                self.stages.extend(begin);
                (0..parts).for_each(|part| self.step(part_of(part, parts)));
                self.has_reached(begin, end, &peaks)
            }) else {
                return false;
            };
            for part in (0..parts).rev() {
                let span = part_of(part, parts);
                self.by_slopes.fill(0.0);
                self.passed[..width].fill(0.0);
                while let Some((time, cotangent)) = looks.next_if(|look| *look.0 > span.time) {
                    self.add_look((time - span.time) / span.length, span.length, cotangent);
                }
                self.reverse(span, part);
            }
        }
        for (_, cotangent) in looks {
            add_scaled(&mut self.cotangents, 1.0, cotangent);
        }
        self.clock.enter(schedule.start, schedule);
        self.clock.write(schedule.start, self.to_unknowns.live());
        self.to_unknowns
            .call_flat(&self.cotangents, gradient.as_flattened_mut());
        gradient
            .as_flattened()
            .iter()
            .all(|slope| slope.is_finite())
    }

    /// Adds the stages of one step from the last states that are held.
    fn step(&mut self, span: Span) {
        let width = self.width;
        let first = self.stages.len() - width;
        for (stage, weights) in WEIGHTS.iter().enumerate().skip(1) {
            let last = self.stages.len() - width;
            self.clock.write(span.at(stage - 1), self.rates.live());
            self.rates.call_flat(
                &self.stages[last..],
                &mut self.slopes[(stage - 1) * width..],
            );
            self.stages.extend_from_within(first..first + width);
            for (weight, slopes) in weights.iter().zip(self.slopes.chunks(width)) {
                add_scaled(
                    &mut self.stages[last + width..],
                    span.length * weight,
                    slopes,
                );
            }
        }
    }

    fn has_reached(&self, begin: &[f64], end: &[f64], peaks: &[f64]) -> bool {
        let reached = &self.stages[self.stages.len() - self.width..];
        (0..self.width).all(|at| {
            let size = begin[at]
                .abs()
                .max(end[at].abs())
                .max(LEAST_SHARE * peaks[at]);
            (reached[at] - end[at]).abs() <= MOST_MISS * self.tolerance * size
        })
    }

    /// Takes in the cotangent of the interpolated states at a share of the step. What falls on the states at the step's
    /// beginning waits in `passed`.
    fn add_look(&mut self, share: f64, length: f64, cotangent: &[f64]) {
        for ([a, b, c, d], by_slopes) in DENSE.iter().zip(self.by_slopes.chunks_mut(self.width)) {
            let weight = share * (a + share * (b + share * (c + share * d)));
            add_scaled(by_slopes, length * weight, cotangent);
        }
        add_scaled(&mut self.passed[..self.width], 1.0, cotangent);
    }

    /// Carries the states' cotangents from the end of one part of the step in hand to its beginning.
    fn reverse(&mut self, span: Span, part: usize) {
        let width = self.width;
        let end = STAGES - 1;
        for (weight, by_slopes) in WEIGHTS[end].iter().zip(self.by_slopes.chunks_mut(width)) {
            add_scaled(by_slopes, span.length * weight, &self.cotangents[..width]);
        }
        add_scaled(&mut self.cotangents, 1.0, &self.passed[..width]);
        for stage in (0..STAGES).rev() {
            let by_slopes = &self.by_slopes[stage * width..][..width];
            if stage == end && by_slopes.iter().all(|&it| it == 0.0) {
                continue;
            }
            self.passed[..width]
                .copy_from_slice(&self.stages[(part * end + stage) * width..][..width]);
            self.passed[width..].copy_from_slice(by_slopes);
            self.clock.write(span.at(stage), self.reversed.live());
            self.reversed.call_flat(&self.passed, &mut self.outputs);
            add_scaled(&mut self.cotangents, 1.0, &self.outputs);
            for (weight, earlier) in WEIGHTS[stage].iter().zip(self.by_slopes.chunks_mut(width)) {
                add_scaled(earlier, span.length * weight, &self.outputs);
            }
        }
    }
}

impl Span {
    /// A stage's time, held just inside the step so that a switch at either end is seen from this side.
    #[inline]
    fn at(self, stage: usize) -> f64 {
        let [first, last] = self.inside;
        (self.time + SHARES[stage] * self.length)
            .min(last)
            .max(first)
    }
}
