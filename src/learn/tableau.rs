//! The Runge-Kutta methods that a fit can be solved by, as Butcher tableaux.

use crate::solve::tsit5;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    Euler,
    /// The classical method of order 4.
    Classical,
    Tsit5,
    /// The L-stable, singly diagonally implicit method of order 4 of Hairer and Wanner.
    Sdirk,
}

pub struct Tableau {
    /// How far along the step each stage lies.
    pub nodes: &'static [f64],
    /// For each stage, the coefficients of the stages before it.
    pub matrix: &'static [&'static [f64]],
    /// Each stage's coefficient of its own rate, which is zero in an explicit method.
    pub diagonal: f64,
    pub weights: &'static [f64],
    /// The greatest product of a step and a rate of decay at which the method still damps well.
    pub stability: f64,
}

const EULER: Tableau = Tableau {
    nodes: &[0.0],
    matrix: &[&[]],
    diagonal: 0.0,
    weights: &[1.0],
    stability: 1.0,
};

const CLASSICAL: Tableau = Tableau {
    nodes: &[0.0, 0.5, 0.5, 1.0],
    matrix: &[&[], &[0.5], &[0.0, 0.5], &[0.0, 0.0, 1.0]],
    diagonal: 0.0,
    weights: &[1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0],
    stability: 2.5,
};

const TSIT5: Tableau = Tableau {
    nodes: &[
        0.0,
        tsit5::C[0],
        tsit5::C[1],
        tsit5::C[2],
        tsit5::C[3],
        tsit5::C[4],
    ],
    matrix: &[
        &[],
        &tsit5::A2,
        &tsit5::A3,
        &tsit5::A4,
        &tsit5::A5,
        &tsit5::A6,
    ],
    diagonal: 0.0,
    weights: &tsit5::B,
    stability: 3.0,
};

const SDIRK: Tableau = Tableau {
    nodes: &[0.25, 0.75, 0.55, 0.5, 1.0],
    matrix: &[
        &[],
        &[0.5],
        &[17.0 / 50.0, -1.0 / 25.0],
        &[371.0 / 1360.0, -137.0 / 2720.0, 15.0 / 544.0],
        &[25.0 / 24.0, -49.0 / 48.0, 125.0 / 16.0, -85.0 / 12.0],
    ],
    diagonal: 0.25,
    weights: &[25.0 / 24.0, -49.0 / 48.0, 125.0 / 16.0, -85.0 / 12.0, 0.25],
    stability: f64::INFINITY,
};

impl Scheme {
    pub fn tableau(self) -> &'static Tableau {
        match self {
            Self::Euler => &EULER,
            Self::Classical => &CLASSICAL,
            Self::Tsit5 => &TSIT5,
            Self::Sdirk => &SDIRK,
        }
    }
}

impl Tableau {
    pub fn stages(&self) -> usize {
        self.weights.len()
    }

    pub fn is_implicit(&self) -> bool {
        self.diagonal != 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::dot;

    #[test]
    fn the_higher_methods_meet_the_conditions_of_order_four() {
        for scheme in [Scheme::Classical, Scheme::Tsit5, Scheme::Sdirk] {
            let tableau = scheme.tableau();
            let apply = |vector: &[f64]| -> Vec<f64> {
                let rows = tableau.matrix.iter().zip(vector);
                rows.map(|(row, own)| dot(row, vector) + tableau.diagonal * own)
                    .collect()
            };
            let times_nodes = |vector: &[f64]| -> Vec<f64> {
                let pairs = tableau.nodes.iter().zip(vector);
                pairs.map(|(node, entry)| node * entry).collect()
            };
            let ones = vec![1.0; tableau.stages()];
            let nodes = tableau.nodes;
            let squares = times_nodes(nodes);
            for (sum, node) in apply(&ones).iter().zip(nodes) {
                assert!((sum - node).abs() < 1e-13, "{scheme:?}");
            }
            let trees = [
                (ones, 1.0),
                (nodes.to_vec(), 2.0),
                (squares.clone(), 3.0),
                (apply(nodes), 6.0),
                (times_nodes(&squares), 4.0),
                (times_nodes(&apply(nodes)), 8.0),
                (apply(&squares), 12.0),
                (apply(&apply(nodes)), 24.0),
            ];
            for (vector, density) in trees {
                let error = dot(tableau.weights, &vector) - 1.0 / density;
                assert!(error.abs() < 1e-13, "{scheme:?}, {density}");
            }
        }
    }
}
