//! The stiff method: Rodas5P, an L-stable Rosenbrock method of order 5 with an estimate of order 4.
//!
//! G. Steinebach (2023), BIT Numerical Mathematics 63, 27. With J and df/dt taken at the step's beginning, stage i is
//! one linear solve, with no iteration:
//!
//! (I/(GAMMA h) - J) k_i = f(t + TIMES_i h, y + sum A_ij k_j) + sum C_ij k_j / h + D_i h df/dt
//!
//! Every block of sensitivities has the states' own Jacobian, so one factorisation serves all.

use super::elimination::Factors;
use super::equations::Equations;
use super::scheme::Scheme;
use super::stages::{Stages, Vector};
use super::system::System;
use crate::kernel::Kernel;
use crate::model::{Graph, Node, Signature, Variable};
use std::ops::Range;

const GAMMA: f64 = 0.21193756319429014;
const TIMES: [f64; 8] = [
    0.0,
    0.6358126895828704,
    0.4095798393397535,
    0.9769306725060716,
    0.4288403609558664,
    1.0,
    1.0,
    1.0,
];
const D: [f64; 8] = [
    GAMMA,
    -0.42387512638858027,
    -0.3384627126235924,
    1.8046452872882734,
    2.325825639765069,
    0.0,
    0.0,
    0.0,
];
// Each later row of A is the row before and a 1, and so are the solution's weights.
const A2: [f64; 1] = [3.0];
const A3: [f64; 2] = [2.849394379747939, 0.45842242204463923];
const A4: [f64; 3] = [-6.954028509809101, 2.489845061869568, -10.358996098473584];
const A5: [f64; 4] = [
    2.8029986275628964,
    0.5072464736228206,
    -0.3988312541770524,
    -0.04721187230404641,
];
const A6: [f64; 5] = [
    -7.502846399306121,
    2.561846144803919,
    -11.627539656261098,
    -0.18268767659942256,
    0.030198172008377946,
];
const C2: [f64; 1] = [-14.155112264123755];
const C3: [f64; 2] = [-17.97296035885952, -2.859693295451294];
const C4: [f64; 3] = [147.12150275711716, -1.41221402718213, 71.68940251302358];
const C5: [f64; 4] = [
    165.43517024871676,
    -0.4592823456491126,
    42.90938336958603,
    -5.961986721573306,
];
const C6: [f64; 5] = [
    24.854864614690072,
    -3.0009227002832186,
    47.4931110020768,
    5.5814197821558125,
    -0.6610691825249471,
];
const C7: [f64; 6] = [
    30.91273214028599,
    -3.1208243349937974,
    77.79954646070892,
    34.28646028294783,
    -19.097331116725623,
    -28.087943162872662,
];
const C8: [f64; 7] = [
    37.80277123390563,
    -3.2571969029072276,
    112.26918849496327,
    66.9347231244047,
    -40.06618937091002,
    -54.66780262877968,
    -9.48861652309627,
];

pub struct Rodas<const N: usize> {
    /// Gives the factors of I/(GAMMA h) - J, which are the live variables of `solve`.
    factorise: Kernel<N>,
    solve: Kernel<N>,
    /// Gives df/dt, if the rates depend on the clock.
    drift: Option<Kernel<N>>,
    /// Gives the change in the sensitivities' rates for a change in the states, if there are sensitivities.
    coupling: Option<Kernel<N>>,
    /// Where the extra live variables begin, after the clock's.
    extras: usize,
    /// Where the integrating factor's growth rates begin, which end the live variables.
    growths: usize,
    /// The fixed variables that the kernels were last given.
    fixed: Option<Vec<[f64; N]>>,
    increments: [Vector; 8],
    drifts: [Vector; 1],
    right_side: Vector,
}

/// The nodes of some numbers that a kernel is given besides the model's own.
fn extras(graph: &mut Graph, indices: Range<usize>) -> (Vec<Variable>, Vec<Node>) {
    indices
        .map(Variable::Auxiliary)
        .map(|variable| (variable, graph.variable(variable)))
        .unzip()
}

impl<const N: usize> Rodas<N> {
    /// With `has_factor`, it linearises the equations as they are when an integrating factor scales them.
    pub fn new(mut equations: Equations, has_factor: bool) -> Self {
        let states = equations.rates.len();
        let rates = equations.with_sensitivities(&equations.rates.clone());
        let passed = equations.passed();
        let Equations {
            mut graph,
            fixed,
            clock,
            ..
        } = equations;
        let count = states.max(clock.len());
        let factors = if has_factor { states } else { 0 };
        let (variables, mut nodes) = extras(&mut graph, fixed.len()..fixed.len() + count + factors);
        let mut growths = nodes.split_off(count);
        growths.resize(states, graph.constant(0.0));
        let live = [&clock[..], &variables].concat();
        let signature = Signature {
            passed: &passed,
            fixed: &fixed,
            live: &live,
        };

        let mut drifts = graph.tangents(&rates, |graph, variable| match variable {
            Variable::Time => Some(graph.constant(1.0)),
            Variable::Input(index) => Some(nodes[index]),
            Variable::State(index) => {
                let state = graph.variable(variable);
                Some(graph.multiply(growths[index % states], state))
            }
            _ => None,
        });
        for ((drift, &rate), &growth) in drifts.iter_mut().zip(&rates).zip(growths.iter().cycle()) {
            let absorbed = graph.multiply(growth, rate);
            *drift = graph.subtract(*drift, absorbed);
        }
        let couplings = graph.tangents(&rates[states..], |_, variable| match variable {
            Variable::State(index) if index < states => Some(nodes[index]),
            _ => None,
        });
        let mut jacobian = graph.jacobian(&rates[..states], &passed[..states]);
        for (diagonal, &growth) in jacobian.iter_mut().step_by(states + 1).zip(&growths) {
            *diagonal = graph.subtract(*diagonal, growth);
        }
        let mut factors = Factors::new(&mut graph, nodes[0], &jacobian);
        let entries: Vec<_> = factors.entries_mut().map(|entry| *entry).collect();
        let unless_zero = |outputs: &[Node]| {
            outputs
                .iter()
                .any(|&node| graph.value(node) != Some(0.0))
                .then(|| Kernel::new(&graph, &signature, outputs))
        };
        Self {
            factorise: Kernel::new(&graph, &signature, &entries),
            solve: Self::solver(factors, &passed[..states]),
            drift: unless_zero(&drifts),
            coupling: unless_zero(&couplings),
            extras: clock.len(),
            growths: clock.len() + count,
            fixed: None,
            increments: std::array::from_fn(|_| Vector::new(N * rates.len())),
            drifts: [Vector::new(N * rates.len())],
            right_side: Vector::new(N * rates.len()),
        }
    }

    /// From a right-hand side to the solution, with the factors' entries as live variables.
    fn solver(mut factors: Factors, passed: &[Variable]) -> Kernel<N> {
        let mut graph = Graph::default();
        let (live, nodes) = extras(&mut graph, 0..factors.entries_mut().count());
        factors
            .entries_mut()
            .zip(nodes)
            .for_each(|(entry, node)| *entry = node);
        let mut values: Vec<_> = passed
            .iter()
            .map(|&variable| graph.variable(variable))
            .collect();
        factors.solve(&mut graph, &mut values);
        Kernel::new(
            &graph,
            &Signature {
                passed,
                fixed: &[],
                live: &live,
            },
            &values,
        )
    }

    /// Takes the derivatives at the step's beginning, and factorises.
    fn linearise(&mut self, system: &System<N>, begin: &[f64], time: f64, step: f64) {
        let is_new = self.fixed.as_ref() != Some(&system.values);
        if is_new {
            self.fixed = Some(system.values.clone());
        }
        for kernel in self
            .drift
            .iter_mut()
            .chain(&mut self.coupling)
            .chain([&mut self.factorise])
        {
            if is_new {
                kernel.fix(&system.values);
            }
            system.write_clock(time, kernel);
            let growths = kernel.live()[self.growths..].as_flattened_mut();
            growths.fill(0.0);
            for &(place, growth) in system.factor.scaled() {
                growths[place] = growth;
            }
        }
        self.factorise.live()[self.extras] = [1.0 / (GAMMA * step); N];
        self.factorise
            .call_flat(begin, self.solve.live().as_flattened_mut());
        if let Some(drift) = &mut self.drift {
            drift.live()[self.extras..]
                .iter_mut()
                .zip(system.clock.slopes())
                .for_each(|(slot, slope)| *slot = [slope; N]);
            drift.call_flat(begin, &mut self.drifts[0]);
            // As that of `sqrt(t)` at the start. Without it the step is less accurate, and so is cut short.
            self.drifts[0]
                .iter_mut()
                .filter(|drift| !drift.is_finite())
                .for_each(|drift| *drift = 0.0);
        }
    }

    /// Completes the right-hand side of a stage, and solves for its increment.
    #[inline]
    fn solve_stage(
        &mut self,
        stage: usize,
        states: usize,
        begin: &[f64],
        step: f64,
        scratch: &mut Vector,
    ) {
        if self.drift.is_some() && D[stage] != 0.0 {
            scratch.combine(Some(&self.right_side), step, [D[stage]], &self.drifts);
            std::mem::swap(scratch, &mut self.right_side);
        }
        let (own, sensitivities) = self.increments[stage].split_at_mut(states);
        self.solve.call_flat(&self.right_side, own);
        if let Some(coupling) = &mut self.coupling {
            coupling.live()[self.extras..].as_flattened_mut()[..states].copy_from_slice(own);
            coupling.call_flat(begin, scratch);
            let sides = self.right_side[states..]
                .iter_mut()
                .zip(&scratch[..N * coupling.outputs()]);
            sides.for_each(|(side, change)| *side += change);
        }
        if sensitivities.len() >= states {
            for (out, side) in sensitivities
                .chunks_exact_mut(states)
                .zip(self.right_side[states..].chunks(states))
            {
                self.solve.call_flat(side, out);
            }
        }
    }
}

impl<const N: usize> Scheme<N> for Rodas<N> {
    fn attempt(&mut self, system: &mut System<N>, stages: &mut Stages, time: f64, step: f64) {
        let Stages {
            begin,
            end,
            rates: [first_rate, .., rate],
            scratch,
            error,
        } = stages;
        self.linearise(system, begin, time, step);
        let reciprocal = 1.0 / step;
        self.right_side
            .combine(Some(first_rate), 0.0, [], &self.increments);
        self.solve_stage(0, N * system.states, begin, step, error);
        macro_rules! stage {
            ($index:literal, $point:ident = $base:ident + $weights:expr, from $first:literal, $couplings:expr) => {
                $point.combine(Some($base), 1.0, $weights, &self.increments[$first..]);
                system.rates(time, TIMES[$index] * step, $point, rate);
                self.right_side
                    .combine(Some(rate), reciprocal, $couplings, &self.increments);
                self.solve_stage($index, N * system.states, begin, step, error);
            };
        }
        stage!(1, scratch = begin + A2, from 0, C2);
        stage!(2, scratch = begin + A3, from 0, C3);
        stage!(3, scratch = begin + A4, from 0, C4);
        stage!(4, scratch = begin + A5, from 0, C5);
        stage!(5, scratch = begin + A6, from 0, C6);
        stage!(6, end = scratch + [1.0], from 5, C7);
        stage!(7, scratch = end + [1.0], from 6, C8);
        end.combine(Some(scratch), 1.0, [1.0], &self.increments[7..]);
        system.rates(time, step, end, rate);
        std::mem::swap(error, &mut self.increments[7]);
    }
}
