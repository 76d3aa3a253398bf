//! Four runs of an ordinary equation at once.
//!
//! One run mostly waits for its own results, so four that share their steps take little longer. If they fail, the fault
//! may lie with only one, so each is then followed alone, with the same values.

use super::{Course, Failure, Method, Ode, Path};
use crate::math::Seed;
use crate::model::Model;

const N: usize = 4;
/// In how many stages a run on its own catches up. The steps between two times that are asked for are limited.
const CATCHING_UP: u32 = 16;

pub struct Abreast<'a> {
    together: Ode<N>,
    /// Built when first needed.
    apart: Vec<Ode<1>>,
    alone: Box<dyn Fn() -> Ode<1> + 'a>,
    values: Vec<[f64; N]>,
    /// The states of the runs, once they have parted.
    states: Vec<[f64; N]>,
    has_parted: bool,
}

impl<'a> Abreast<'a> {
    pub fn new(model: &'a Model, method: Method, tolerance: f64) -> Self {
        Self {
            together: Ode::new(model, method, tolerance, &[]),
            apart: Vec::new(),
            alone: Box::new(move || Ode::new(model, method, tolerance, &[])),
            values: Vec::new(),
            states: vec![[0.0; N]; model.states.len()],
            has_parted: false,
        }
    }

    fn part(&mut self, time: f64, course: &Course) {
        self.has_parted = true;
        self.apart.resize_with(N, &self.alone);
        for (lane, ode) in self.apart.iter_mut().enumerate() {
            ode.begin(
                &self
                    .values
                    .iter()
                    .map(|values| [values[lane]])
                    .collect::<Vec<_>>(),
                course,
                Seed(0),
            );
            for stage in 1..CATCHING_UP {
                ode.advance(
                    course.start
                        + (time - course.start) * f64::from(stage) / f64::from(CATCHING_UP),
                    course,
                );
            }
        }
    }
}

impl Path<N> for Abreast<'_> {
    fn begin(&mut self, values: &[[f64; N]], course: &Course, seed: Seed) {
        values.clone_into(&mut self.values);
        self.has_parted = false;
        self.together.begin(values, course, seed);
        self.advance(course.start, course);
    }

    fn advance(&mut self, time: f64, course: &Course) {
        self.together.advance(time, course);
        if self.together.failure(0).is_none() {
            return;
        } else if !self.has_parted {
            self.part(time, course);
        }
        for (lane, ode) in self.apart.iter_mut().enumerate() {
            ode.advance(time, course);
            self.states
                .iter_mut()
                .zip(ode.states())
                .for_each(|(lanes, [state])| lanes[lane] = *state);
        }
    }

    fn time(&self) -> f64 {
        self.together.time()
    }

    fn evaluations(&self) -> u64 {
        self.together.evaluations()
            + self
                .apart
                .iter()
                .filter(|_| self.has_parted)
                .map(Ode::evaluations)
                .sum::<u64>()
    }

    fn states(&self) -> &[[f64; N]] {
        if self.has_parted {
            &self.states
        } else {
            self.together.states()
        }
    }

    fn failure(&self, lane: usize) -> Option<Failure> {
        self.apart.get(lane).filter(|_| self.has_parted)?.failure(0)
    }
}
