//! The optimisers that a phase may name, each taking one step at a time on a loss and its gradient.

use super::adam::{Adam, EPSILON};
use super::lbfgs::{Lbfgs, Point};
use serde::{Deserialize, Serialize};

/// How far RMSProp's mean squares move towards each new square, as Tieleman and Hinton (2012) have it.
const RMSPROP_UPDATE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimiser {
    Adam,
    RmsProp,
    Lbfgs,
}

pub struct Descent {
    pub rate: f64,
    method: Method,
}

enum Method {
    Adam(Adam<f64>),
    /// The running mean of the square of each entry of the gradient.
    RmsProp(Vec<f64>),
    Lbfgs(Lbfgs),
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
            Optimiser::Lbfgs => Method::Lbfgs(Lbfgs::default()),
        };
        Self { rate, method }
    }

    /// Moves the point. `evaluate` sets a point's loss and gradient from its parameters.
    pub fn step(&mut self, point: &mut Point, mut evaluate: impl FnMut(&mut Point)) {
        match &mut self.method {
            Method::Adam(adam) => adam.step(&mut point.parameters, &point.gradient, self.rate),
            Method::RmsProp(squares) => {
                for (index, square) in squares.iter_mut().enumerate() {
                    let gradient = point.gradient[index];
                    *square += RMSPROP_UPDATE * (gradient * gradient - *square);
                    point.parameters[index] -= self.rate * gradient / (square.sqrt() + EPSILON);
                }
            }
            Method::Lbfgs(lbfgs) => return lbfgs.step(point, evaluate),
        }
        evaluate(point);
    }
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
