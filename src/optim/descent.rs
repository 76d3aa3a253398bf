//! The optimisers that a phase may name, each taking one step at a time on a loss and its gradient.

use super::adam::Adam;
use crate::math::dot;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimiser {
    Adam,
    RmsProp,
    Lbfgs,
}

/// Parameters, with the loss and its gradient there.
#[derive(Clone)]
pub struct Point {
    pub parameters: Vec<f64>,
    pub gradient: Vec<f64>,
    pub loss: f64,
}

pub struct Descent {
    pub rate: f64,
    method: Method,
}

enum Method {
    Adam(Adam<f64>),
    /// The running mean of each squared slope (Tieleman and Hinton, 2012).
    RmsProp(Vec<f64>),
    /// The latest changes in the parameters and in the gradient (Nocedal, 1980).
    Lbfgs(VecDeque<[Vec<f64>; 2]>),
}

impl Optimiser {
    pub fn label(self) -> &'static str {
        match self {
            Self::Adam => "Adam",
            Self::RmsProp => "RMSProp",
            Self::Lbfgs => "L-BFGS",
        }
    }
}

impl Descent {
    pub fn new(optimiser: Optimiser, rate: f64, parameters: usize) -> Self {
        let method = match optimiser {
            Optimiser::Adam => Method::Adam(Adam::new(parameters)),
            Optimiser::RmsProp => Method::RmsProp(vec![0.0; parameters]),
            Optimiser::Lbfgs => Method::Lbfgs(VecDeque::new()),
        };
        Self { rate, method }
    }

    /// Moves the point. `evaluate` sets a point's loss and gradient from its parameters.
    pub fn step(&mut self, point: &mut Point, mut evaluate: impl FnMut(&mut Point)) {
        match &mut self.method {
            Method::Adam(adam) => adam.step(&mut point.parameters, &point.gradient, self.rate),
            Method::RmsProp(squares) => {
                for ((parameter, slope), square) in point
                    .parameters
                    .iter_mut()
                    .zip(&point.gradient)
                    .zip(squares)
                {
                    *square += 0.1 * (slope * slope - *square);
                    *parameter -= self.rate * slope / (square.sqrt() + 1e-8);
                }
            }
            Method::Lbfgs(history) => return quasi_newton_step(history, point, evaluate),
        }
        evaluate(point);
    }
}

/// The two-loop recursion, then backtracking until the loss falls enough (Armijo's condition).
fn quasi_newton_step(
    history: &mut VecDeque<[Vec<f64>; 2]>,
    point: &mut Point,
    mut evaluate: impl FnMut(&mut Point),
) {
    const MEMORY: usize = 20;
    let add = |sum: &mut [f64], amount: f64, more: &[f64]| {
        sum.iter_mut()
            .zip(more)
            .for_each(|(sum, more)| *sum += amount * more)
    };
    let mut direction = point.gradient.clone();
    let mut amounts = Vec::new();
    for [moved, turned] in history.iter().rev() {
        amounts.push(dot(moved, &direction) / dot(moved, turned));
        add(&mut direction, -amounts[amounts.len() - 1], turned);
    }
    let scale = history.back().map_or(
        0.01 / dot(&direction, &direction).sqrt(),
        |[moved, turned]| dot(moved, turned) / dot(turned, turned),
    );
    direction.iter_mut().for_each(|entry| *entry *= scale);
    for ([moved, turned], amount) in history.iter().zip(amounts.into_iter().rev()) {
        let back = dot(turned, &direction) / dot(moved, turned);
        add(&mut direction, amount - back, moved);
    }

    let slope = dot(&direction, &point.gradient);
    let mut trial = point.clone();
    for length in std::iter::successors(Some(1.0), |length| Some(length / 2.0)).take(25) {
        trial.parameters.copy_from_slice(&point.parameters);
        add(&mut trial.parameters, -length, &direction);
        evaluate(&mut trial);
        if trial.loss <= point.loss - 1e-4 * length * slope {
            let change = |new: &[f64], old: &[f64]| {
                new.iter()
                    .zip(old)
                    .map(|(new, old)| new - old)
                    .collect::<Vec<_>>()
            };
            let pair = [
                change(&trial.parameters, &point.parameters),
                change(&trial.gradient, &point.gradient),
            ];
            if dot(&pair[0], &pair[1]) > 0.0 {
                history.push_back(pair);
                history.drain(..history.len().saturating_sub(MEMORY));
            }
            *point = trial;
            return;
        }
    }
    history.clear();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_optimiser_finds_the_bottom_of_rosenbrocks_valley() {
        let evaluate = |point: &mut Point| {
            let [x, y] = point.parameters[..] else {
                unreachable!()
            };
            point.loss = (1.0 - x).powi(2) + 100.0 * (y - x * x).powi(2);
            point.gradient = vec![
                -2.0 * (1.0 - x) - 400.0 * x * (y - x * x),
                200.0 * (y - x * x),
            ];
        };
        for (optimiser, steps, bound) in [
            (Optimiser::Adam, 20_000, 1e-5),
            (Optimiser::RmsProp, 20_000, 1e-3),
            (Optimiser::Lbfgs, 100, 1e-12),
        ] {
            let mut point = Point {
                parameters: vec![-0.5, 0.5],
                gradient: Vec::new(),
                loss: 0.0,
            };
            let mut descent = Descent::new(optimiser, 1e-3, 2);
            evaluate(&mut point);
            (0..steps).for_each(|_| descent.step(&mut point, evaluate));
            assert!(point.loss < bound, "{optimiser:?}: {}", point.loss);
        }
    }
}
