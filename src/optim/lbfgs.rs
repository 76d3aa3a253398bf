//! Limited-memory BFGS (Nocedal, 1980), one step at a time.

use super::line::{ARMIJO, add_scaled, difference};
use crate::math::dot;
use std::collections::VecDeque;

/// How many steps are remembered: the most that Nocedal and Wright (2006, section 7.2) find useful.
const MEMORY: usize = 20;
/// With no curvature known yet, a step is this long, which is small beside a network's weights.
const FIRST_STEP: f64 = 0.01;
/// A rejected step is halved this many times at most: to about 1e-7 of its length.
const BACKTRACKS: usize = 25;

/// Parameters, with the loss and its gradient there.
#[derive(Clone)]
pub struct Point {
    pub parameters: Vec<f64>,
    pub gradient: Vec<f64>,
    pub loss: f64,
}

#[derive(Default)]
pub struct Lbfgs {
    /// The oldest comes first.
    history: VecDeque<Secant>,
}

/// The change in the parameters over one step, and the change in the gradient.
struct Secant {
    s: Vec<f64>,
    y: Vec<f64>,
}

impl Lbfgs {
    /// Backtracks until the loss falls enough. If it never does, the point stays and the history is forgotten.
    pub fn step(&mut self, point: &mut Point, mut evaluate: impl FnMut(&mut Point)) {
        let direction = self.inverse_hessian_times(&point.gradient);
        let promised = dot(&direction, &point.gradient);
        let mut trial = point.clone();
        let mut length = 1.0;
        for _ in 0..BACKTRACKS {
            trial.parameters.copy_from_slice(&point.parameters);
            add_scaled(&mut trial.parameters, -length, &direction);
            evaluate(&mut trial);
            if trial.loss <= point.loss - ARMIJO * length * promised {
                self.remember(Secant {
                    s: difference(&trial.parameters, &point.parameters),
                    y: difference(&trial.gradient, &point.gradient),
                });
                *point = trial;
                return;
            }
            length /= 2.0;
        }
        self.history.clear();
    }

    /// By the two-loop recursion.
    fn inverse_hessian_times(&self, gradient: &[f64]) -> Vec<f64> {
        let mut direction = gradient.to_vec();
        let mut alphas = Vec::new();
        for Secant { s, y } in self.history.iter().rev() {
            let alpha = dot(s, &direction) / dot(s, y);
            add_scaled(&mut direction, -alpha, y);
            alphas.push(alpha);
        }
        let scale = match self.history.back() {
            Some(Secant { s, y }) => dot(s, y) / dot(y, y),
            None => FIRST_STEP / dot(&direction, &direction).sqrt(),
        };
        for entry in &mut direction {
            *entry *= scale;
        }
        for (Secant { s, y }, alpha) in self.history.iter().zip(alphas.into_iter().rev()) {
            let beta = dot(y, &direction) / dot(s, y);
            add_scaled(&mut direction, alpha - beta, s);
        }
        direction
    }

    /// A step without positive curvature would make the inverse Hessian indefinite, and is left out.
    fn remember(&mut self, secant: Secant) {
        if dot(&secant.s, &secant.y) > 0.0 {
            if self.history.len() == MEMORY {
                self.history.pop_front();
            }
            self.history.push_back(secant);
        }
    }
}
