//! The step of a simulator's runs: the one that was given, or one that is measured and may later be refined.

use super::simulator::{Measured, Simulator};
use super::{step_search, time_scale};
use crate::problem::{Points, Problem};
use crate::solve::{Halving, MAX_STEPS, Scheme, Stepping, Switches};
use std::cell::Cell;

/// The search starts with at least this many steps in a run, and at most this share of the quickest time scale in one.
const FEWEST_STEPS: f64 = 32.0;
const MOST_OF_A_TIME_SCALE: f64 = 0.5;
/// Cycles are measured at each step, so for them it starts at this many nominal steps, which cost about as much by
/// Platen's scheme as one does by Euler's.
const NOMINAL_STEPS_IN_CYCLES: f64 = 2.0;
/// A pilot without rows lasts this many nominal steps: 200 time scales, or several cycles.
const PILOT_OF_CYCLES: f64 = 2e4;

type Search = fn(&Problem, &Points, Stepping, f64) -> f64;

thread_local! {
    /// The poster has none, and declines the runs that need it.
    static SEARCH: Cell<Option<Search>> = const { Cell::new(if cfg!(target_arch = "wasm32") { None } else { Some(step_search::accurate_step) }) };
}

pub(super) fn link_search() {
    SEARCH.set(Some(step_search::accurate_step));
}

impl Simulator {
    /// Whether the number of steps in a run is known beforehand, as that of a map is.
    pub fn counts_steps(&self) -> bool {
        self.problem.has_fixed_steps() || self.model().map.is_some()
    }

    /// The length of a fixed step, and the spacing at which cycles are measured.
    pub fn step(&self) -> f64 {
        if let Some(stepping) = self.paired {
            stepping.step
        } else if let Some(map) = &self.model().map {
            map.step
        } else if let Some(step) = self.problem.solver.step {
            step
        } else if !self.problem.has_fixed_steps() {
            self.nominal_step()
        } else if self.halvings == 0 {
            self.measured_step()
        } else {
            // Steps land on rows, so one that is longer than their spacing is not the step that was taken.
            let taken = self.measured_step().min(self.mean_spacing());
            taken / f64::from(1 << self.halvings)
        }
    }

    /// How a model with fixed steps is run.
    pub fn stepping(&self) -> Stepping {
        let solver = &self.problem.solver;
        self.paired.unwrap_or_else(|| Stepping {
            is_given: solver.step.is_some(),
            ..Stepping::at_most(solver.scheme(), self.step())
        })
    }

    /// The same with its automatic step halved this many more times, unless a run would then be past the limit.
    pub fn refined(&self, halvings: u32) -> Option<Self> {
        let refined = Self {
            halvings: self.halvings + halvings,
            ..self.clone()
        };
        let is_possible = self.problem.solver.step.is_none();
        (is_possible && self.span() / refined.step() <= MAX_STEPS).then_some(refined)
    }

    /// One that takes these steps and one that halves them. Given one seed, their runs have the same noise.
    pub fn paired(&self, stepping: Stepping) -> [Self; 2] {
        [Halving::Whole, Halving::Bridged].map(|halving| Self {
            paired: Some(Stepping {
                halving,
                ..stepping
            }),
            ..self.clone()
        })
    }

    /// How the runs in a file of format 1 were made if no step was given. Nothing if they may have passed over a pulse
    /// or a forcing, which halving their step would not show.
    pub fn stepping_of_first_format(&self) -> Option<Stepping> {
        let step = self.nominal_step();
        let is_resolved = self.step() > step;
        (is_resolved && !Switches::<1>::new(self.model()).depend_on_the_run())
            .then(|| Stepping::at_most(Scheme::Euler, step))
    }

    /// The same with its automatic step measured at one point, and not across the prior. Nothing if that is no change.
    pub(super) fn suited_to(&self, point: &[f64]) -> Option<Self> {
        let is_automatic = self.problem.solver.step.is_none() && self.paired.is_none();
        (is_automatic && self.problem.has_fixed_steps() && !point.is_empty()).then(|| {
            let suited = self.clone();
            suited.measure_step(&Points::repeat(point, 1));
            suited
        })
    }

    /// What the model's time scale alone suggests.
    fn nominal_step(&self) -> f64 {
        time_scale::nominal_step(self.step_scale, self.span())
    }

    fn measured_step(&self) -> f64 {
        match self.measured.get() {
            Some(measured) if measured.span == self.span() => measured.step,
            _ => self.measure_step(&self.pilot_points),
        }
    }

    fn measure_step(&self, points: &Points) -> f64 {
        let span = self.span();
        let nominal = self.nominal_step();
        let search = |longest: f64| {
            let first = Stepping::at_most(self.problem.solver.scheme(), longest);
            let duration = PILOT_OF_CYCLES * nominal;
            SEARCH.get().map_or(nominal, |search| {
                search(&self.problem, points, first, duration)
            })
        };
        let step = if self.model().cycles.is_some() {
            search(NOMINAL_STEPS_IN_CYCLES * nominal)
        } else if span > 0.0 {
            search((span / FEWEST_STEPS).min(MOST_OF_A_TIME_SCALE * self.step_scale))
        } else {
            nominal
        };
        self.measured.set(Some(Measured { span, step }));
        step
    }

    /// Of the rows, in the run where they are sparsest. Infinity if no run has any.
    fn mean_spacing(&self) -> f64 {
        let spacings = self.problem.conditions.iter();
        let spacings =
            spacings.map(|condition| condition.schedule.span() / condition.rows() as f64);
        match spacings.fold(0.0, f64::max) {
            spacing if spacing > 0.0 => spacing,
            _ => f64::INFINITY,
        }
    }
}
