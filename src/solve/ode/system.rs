//! The right-hand side of an ordinary equation, with forward sensitivities if they are wanted.

use super::equations::Equations;
use super::factor::IntegratingFactor;
use crate::kernel::Kernel;
use crate::solve::Clock;

/// A solution holds each state's lanes, and then each direction's sensitivities in the same way.
pub struct System<const N: usize> {
    pub states: usize,
    /// How many numbers a solution holds.
    pub size: usize,
    pub clock: Clock,
    /// Times are held just inside the present smooth stretch, so that a switch at either end is seen from this side.
    pub inside: (f64, f64),
    pub evaluations: u64,
    /// The values of the equations' fixed variables.
    pub values: Vec<[f64; N]>,
    pub factor: IntegratingFactor,
    /// The index of the regime in force.
    regime: usize,
    regimes: Vec<Regime<N>>,
}

struct Regime<const N: usize> {
    equations: Equations,
    rates: Kernel<N>,
    /// Built when first needed.
    conditioning: Option<Kernel<N>>,
}

impl<const N: usize> System<N> {
    pub fn new(equations: Equations) -> Self {
        let states = equations.rates.len();
        let size = N * equations.passed().len();
        let mut system = Self {
            states,
            size,
            clock: Clock::default(),
            inside: (f64::NEG_INFINITY, f64::INFINITY),
            evaluations: 0,
            values: vec![[0.0; N]; equations.fixed.len()],
            factor: IntegratingFactor::new(N * states, size),
            regime: 0,
            regimes: Vec::new(),
        };
        system.add_regime(equations);
        system
    }

    /// Regimes are numbered in the order in which they are added.
    pub fn add_regime(&mut self, mut equations: Equations) {
        let outputs = equations.with_sensitivities(&equations.rates.clone());
        self.regimes.push(Regime {
            rates: equations.kernel(Kernel::new, &outputs),
            conditioning: None,
            equations,
        });
    }

    pub fn regime(&self) -> usize {
        self.regime
    }

    /// Puts a regime in force, at the present [`Self::values`].
    pub fn enter_regime(&mut self, regime: usize) {
        self.regime = regime;
        self.regimes[regime].rates.fix(&self.values);
    }

    pub fn equations(&mut self) -> &mut Equations {
        &mut self.regimes[self.regime].equations
    }

    /// Sets a kernel's clock variables.
    #[inline]
    pub fn write_clock(&self, time: f64, kernel: &mut Kernel<N>) {
        self.clock
            .write(held_inside(time, self.inside), kernel.live());
    }

    /// The rates at `offset` after `time`. While there is an integrating factor, they are those of the scaled solution.
    #[inline(always)]
    pub fn rates(&mut self, time: f64, offset: f64, solution: &[f64], out: &mut [f64]) {
        self.evaluations += 1;
        let kernel = &mut self.regimes[self.regime].rates;
        self.clock
            .write(held_inside(time + offset, self.inside), kernel.live());
        if self.factor.is_on() {
            self.factor.rates(kernel, offset, solution, out);
        } else {
            kernel.call_flat(solution, out);
        }
    }

    /// Writes the magnitude of each rate's terms, and then each rate's derivative by its own state.
    pub fn conditioning(&mut self, time: f64, solution: &[f64], out: &mut [f64]) {
        let regime = &mut self.regimes[self.regime];
        let kernel = regime
            .conditioning
            .get_or_insert_with(|| regime.equations.conditioning());
        kernel.fix(&self.values);
        self.clock
            .write(held_inside(time, self.inside), kernel.live());
        kernel.call_flat(solution, out);
    }
}

#[inline]
fn held_inside(time: f64, (first, last): (f64, f64)) -> f64 {
    if time < first {
        first
    } else if time > last {
        last
    } else {
        time
    }
}
