//! Which scheme takes the next step: Tsit5, until stability holds it back, and then the stiff one.

use super::control::ErrorControl;
use super::rodas::Rodas;
use super::scheme::{Interpolant, Scheme};
use super::stages::Stages;
use super::system::System;
use super::tsit5::{self, Tsit5};
use crate::solve::Method;

/// A problem is stiff at this score. A step at the edge of stability adds 2, and any other takes 1 away.
const STIFF_SCORE: u32 = 15;
/// Steps above this share of the span are too few for stiffness to matter.
const SMALL_STEP: f64 = 1e-3;

pub struct Schemes<const N: usize> {
    method: Method,
    is_stiff: bool,
    score: u32,
    explicit: Tsit5,
    /// For each regime, without and with an integrating factor. Each is built when it is first needed.
    stiff: Vec<[Option<Rodas<N>>; 2]>,
}

impl<const N: usize> Schemes<N> {
    pub fn new(method: Method) -> Self {
        Self {
            method,
            is_stiff: false,
            score: 0,
            explicit: Tsit5,
            stiff: Vec::new(),
        }
    }

    pub fn reset(&mut self) {
        self.is_stiff = self.method == Method::Stiff;
        self.score = 0;
    }

    pub fn is_stiff(&self) -> bool {
        self.is_stiff
    }

    /// Passes to the stiff method from the next step on, if that is allowed.
    pub fn turn_stiff(&mut self) {
        self.is_stiff |= self.method == Method::Auto;
    }

    /// The stiff method has none, since its step can be accurate at its end and nowhere within.
    #[inline]
    pub fn interpolant(&self) -> Option<Interpolant> {
        (!self.is_stiff).then_some(tsit5::interpolate)
    }

    #[inline]
    pub fn choose(&mut self, system: &mut System<N>) -> &mut dyn Scheme<N> {
        if !self.is_stiff {
            return &mut self.explicit;
        }
        self.stiff_scheme(system)
    }

    #[inline(never)]
    fn stiff_scheme(&mut self, system: &mut System<N>) -> &mut Rodas<N> {
        if self.stiff.len() <= system.regime() {
            self.stiff
                .resize_with(system.regime() + 1, Default::default);
        }
        let has_factor = system.factor.is_on();
        self.stiff[system.regime()][usize::from(has_factor)]
            .get_or_insert_with(|| Rodas::new(system.equations().clone(), has_factor))
    }

    /// Looks for stiffness in a step that was kept. The scheme changes only if another step is to follow at once.
    #[inline]
    pub fn note_step(
        &mut self,
        stages: &Stages,
        step: f64,
        span: f64,
        control: &ErrorControl<N>,
        goes_on: bool,
    ) {
        if self.score >= STIFF_SCORE && goes_on {
            self.is_stiff = true;
        } else if !self.is_stiff && self.method == Method::Auto && step < SMALL_STEP * span {
            let is_at_edge = control.is_held_by_sensitivities
                || tsit5::is_at_stability_edge(stages, step, &control.weights);
            self.score = if is_at_edge {
                self.score + 2
            } else {
                self.score.saturating_sub(1)
            };
        }
    }
}
