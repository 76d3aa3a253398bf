//! A scheme's step as kernels: one for the whole steps that the lanes share, and one for each lane's own part of a step.

use super::equations::Equations;
use super::grid::Grid;
use super::stepping::{Scheme, Stepping};
use super::truncation::Truncation;
use super::{euler, geometric, platen};
use crate::kernel::Kernel;
use crate::model::{Graph, Model, Node, Signature, Variable};
use crate::solve::Clock;

pub struct Kernels<const N: usize> {
    pub clock: Clock,
    whole: Kernel<N>,
    /// Most runs never split a step, so it is made when it is first needed.
    partial: Option<Kernel<N>>,
    graph: Graph,
    stepped: Vec<Node>,
    /// The model's, and then the floor of the truncation.
    run_variables: Vec<Variable>,
    /// The clock's variables at the beginning of a step, and then at its end.
    clocks: Vec<Variable>,
    reads_first_clock: bool,
    reads_last_clock: bool,
    /// The values of the run variables, and then the whole step.
    fixed: Vec<[f64; N]>,
    /// One lane's values of the clock's variables.
    reading: Vec<[f64; 1]>,
}

impl<const N: usize> Kernels<N> {
    pub fn new(model: &Model, stepping: Stepping) -> (Self, Truncation<N>) {
        let mut graph = model.graph.clone();
        let mut equations = Equations::new(&mut graph, &model.rates(), model.noises);
        if stepping.scheme == Scheme::Platen {
            geometric::take_logs(&mut graph, &mut equations);
        }
        let first_clock = model.clock_variables();
        let floor = Variable::Auxiliary(first_clock.len());
        let truncation = Truncation::new(model, &equations, stepping.is_given);
        truncation.rewrite(&mut graph, &mut equations, floor);
        let stepped = match stepping.scheme {
            Scheme::Euler => euler::stepped(&mut graph, &equations),
            Scheme::Platen => platen::stepped(&mut graph, &equations),
        };
        let last_clock: Vec<_> = (0..first_clock.len()).map(platen::at_end).collect();
        let read = graph.variables(&stepped);
        let reads = |clock: &[Variable]| clock.iter().any(|variable| read.contains(variable));
        let clocks = [&first_clock[..], &last_clock].concat();
        let run_variables = [model.run_variables(), vec![floor]].concat();
        let fixed = [&run_variables[..], &[Variable::Step]].concat();
        let signature = Signature {
            passed: &model.state_variables(),
            fixed: &fixed,
            live: &clocks,
        };
        let kernels = Self {
            clock: Clock::default(),
            whole: Kernel::new(&graph, &signature, &stepped),
            partial: None,
            graph,
            stepped,
            run_variables,
            clocks,
            reads_first_clock: reads(&first_clock),
            reads_last_clock: reads(&last_clock),
            fixed: vec![[0.0; N]; fixed.len()],
            reading: vec![[0.0]; first_clock.len()],
        };
        (kernels, truncation)
    }

    /// How many instructions a whole step runs.
    pub fn instructions(&self) -> usize {
        self.whole.instructions()
    }

    /// Sets the run's variables.
    pub fn fix(&mut self, values: &[[f64; N]], floor: [f64; N]) {
        self.fixed.clear();
        self.fixed.extend(values.iter().chain(&[floor, [0.0; N]]));
        if let Some(partial) = &mut self.partial {
            partial.fix(&self.fixed[..self.run_variables.len()]);
        }
    }

    /// Sets the length of a whole step, unless it has changed only by rounding.
    pub fn fix_step(&mut self, grid: &Grid) {
        let held = self.fixed.last_mut().expect("the step is fixed");
        if (held[0] - grid.step).abs() > grid.tolerance {
            *held = [grid.step; N];
            self.whole.fix(&self.fixed);
        }
    }

    /// Takes the step that begins at this index of the grid.
    #[inline]
    pub fn whole_step(
        &mut self,
        grid: &Grid,
        index: u64,
        states: &[[f64; N]],
        noises: &[[f32; N]],
        out: &mut [[f64; N]],
    ) {
        if self.reads_first_clock {
            let time = grid.time(index) + grid.inset();
            self.clock.write(time, self.whole.live());
        }
        if self.reads_last_clock {
            let time = grid.time(index + 1) - grid.inset();
            let last_clock = &mut self.whole.live()[self.reading.len()..];
            self.clock.write(time, last_clock);
        }
        self.whole.call(states, noises, out);
    }

    /// Takes each lane from the first of its `ends` to the second.
    pub fn partial_step(
        &mut self,
        grid: &Grid,
        ends: &[[f64; 2]; N],
        states: &[[f64; N]],
        noises: &[[f32; N]],
        out: &mut [[f64; N]],
    ) {
        if self.partial.is_none() {
            self.partial = Some(self.partial_kernel());
        }
        let kernel = self.partial.as_mut().expect("it has been made");
        let (lengths, clocks) = kernel.live().split_last_mut().expect("the step is live");
        *lengths = ends.map(|[from, to]| to - from);
        if self.reads_first_clock || self.reads_last_clock {
            for (lane, &[from, to]) in ends.iter().enumerate() {
                let inset = grid.inset().min((to - from) / 2.0);
                let times = [from + inset, to - inset];
                for (time, slots) in times.into_iter().zip(clocks.chunks_mut(self.reading.len())) {
                    self.clock.write(time, &mut self.reading);
                    for (slot, &[value]) in slots.iter_mut().zip(&self.reading) {
                        slot[lane] = value;
                    }
                }
            }
        }
        kernel.call(states, noises, out);
    }

    fn partial_kernel(&mut self) -> Kernel<N> {
        // A tape takes `Variable::Step` to be the same in every lane.
        let length = Variable::Auxiliary(self.reading.len() + 1);
        let stepped = self.graph.substitute(&self.stepped, |graph, variable| {
            (variable == Variable::Step).then(|| graph.variable(length))
        });
        let states: Vec<_> = (0..stepped.len()).map(Variable::State).collect();
        let signature = Signature {
            passed: &states,
            fixed: &self.run_variables,
            live: &[&self.clocks[..], &[length]].concat(),
        };
        let mut kernel = Kernel::new(&self.graph, &signature, &stepped);
        kernel.fix(&self.fixed[..self.run_variables.len()]);
        kernel
    }
}
