//! Four runs of an ordinary equation at once.
//!
//! One run mostly waits for its own results, so four that share their steps take little longer. If they fail, the fault
//! may lie with only one, so each is then followed alone, with the same values. Runs whose states set off switches are
//! followed alone throughout, since each meets its switches at times of its own.

use super::Ode;
use super::surfaces::has_surfaces;
use crate::math::Seed;
use crate::model::Model;
use crate::solve::{Failure, Method, Propagator, Schedule, Side};

const N: usize = 4;
/// In how many stages a run on its own catches up. The steps between two times that are asked for are limited.
const CATCHING_UP: u32 = 16;

pub struct OdeBlock<'a> {
    together: Option<Ode<N>>,
    /// Built when first needed.
    apart: Vec<Ode<1>>,
    alone: Box<dyn Fn() -> Ode<1> + 'a>,
    values: Vec<[f64; N]>,
    /// The states of the runs, once they have parted.
    states: Vec<[f64; N]>,
    has_parted: bool,
}

impl<'a> OdeBlock<'a> {
    pub fn new(model: &'a Model, method: Method, tolerance: f64) -> Self {
        Self {
            together: (!has_surfaces(model)).then(|| Ode::new(model, method, tolerance, &[])),
            apart: Vec::new(),
            alone: Box::new(move || Ode::new(model, method, tolerance, &[])),
            values: Vec::new(),
            states: vec![[0.0; N]; model.states.len()],
            has_parted: false,
        }
    }

    /// Gives each run a solver of its own, and brings that up to `time`.
    fn part(&mut self, time: f64, side: Side, schedule: &Schedule) {
        self.has_parted = true;
        self.apart.resize_with(N, &self.alone);
        for (lane, ode) in self.apart.iter_mut().enumerate() {
            let values: Vec<_> = self.values.iter().map(|values| [values[lane]]).collect();
            ode.begin(&values, schedule, Seed(0));
            for stage in 1..CATCHING_UP {
                let elapsed = (time - schedule.start) * f64::from(stage) / f64::from(CATCHING_UP);
                ode.advance(schedule.start + elapsed, Side::Before, schedule);
            }
            ode.advance(time, side, schedule);
        }
    }

    /// The solver of all four, until they part.
    fn joint(&self) -> Option<&Ode<N>> {
        self.together.as_ref().filter(|_| !self.has_parted)
    }

    fn gather(&mut self) {
        for (lane, ode) in self.apart.iter().enumerate() {
            for (lanes, [state]) in self.states.iter_mut().zip(ode.states()) {
                lanes[lane] = *state;
            }
        }
    }
}

impl Propagator<N> for OdeBlock<'_> {
    fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, seed: Seed) {
        values.clone_into(&mut self.values);
        self.has_parted = false;
        if let Some(together) = &mut self.together {
            together.begin(values, schedule, seed);
        } else {
            self.part(schedule.start, Side::Before, schedule);
            self.gather();
        }
    }

    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule) {
        if let Some(together) = self.together.as_mut().filter(|_| !self.has_parted) {
            together.advance(time, side, schedule);
            if together.failure(0).is_none() {
                return;
            }
            self.part(time, side, schedule);
        } else {
            for ode in &mut self.apart {
                ode.advance(time, side, schedule);
            }
        }
        self.gather();
    }

    fn time(&self) -> f64 {
        self.joint().map_or_else(|| self.apart[0].time(), Ode::time)
    }

    fn states(&self) -> &[[f64; N]] {
        self.joint().map_or(&self.states, Ode::states)
    }

    fn restore(&mut self, lane: usize, saved: &[f64], schedule: &Schedule) {
        // A restored run cannot be followed again from its start, so it must not depend on its neighbours.
        if let Some(together) = self.joint() {
            self.part(together.time(), together.side(), schedule);
        }
        self.apart[lane].restore(0, saved, schedule);
        self.gather();
    }

    fn failure(&self, lane: usize) -> Option<Failure> {
        if self.has_parted {
            self.apart[lane].failure(0)
        } else {
            None
        }
    }

    fn evaluations(&self) -> u64 {
        let apart = self
            .apart
            .iter()
            .filter(|_| self.has_parted)
            .map(Ode::evaluations);
        self.together.as_ref().map_or(0, Ode::evaluations) + apart.sum::<u64>()
    }
}
