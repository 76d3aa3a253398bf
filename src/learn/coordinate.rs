//! How the number that the solver follows stands for a state.

use crate::model::{Graph, Node, expand};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Coordinate {
    Plain,
    /// The state cannot be negative, so whatever a step's error leaves below zero is read as zero.
    NonNegative,
    /// The solver follows log(state/unit).
    Logarithm {
        unit: f64,
    },
}

impl Coordinate {
    pub fn is_logarithm(self) -> bool {
        matches!(self, Self::Logarithm { .. })
    }

    /// The least value that the state can take.
    pub fn floor(self) -> f64 {
        match self {
            Self::Plain => f64::NEG_INFINITY,
            Self::NonNegative | Self::Logarithm { .. } => 0.0,
        }
    }

    /// The state that a solver's number stands for.
    pub fn state(self, solved: f64) -> f64 {
        match self {
            Self::NonNegative if solved < 0.0 => 0.0,
            Self::Plain | Self::NonNegative => solved,
            Self::Logarithm { unit } => unit * libm::exp(solved),
        }
    }

    /// How far the state moves for each unit of error in the solver's number.
    pub fn slope(self, solved: f64) -> f64 {
        match self {
            Self::Plain | Self::NonNegative => 1.0,
            Self::Logarithm { .. } => self.state(solved),
        }
    }

    /// [`Self::state`] as an expression.
    pub fn state_node(self, graph: &mut Graph, solved: Node) -> Node {
        match self {
            Self::Plain => solved,
            Self::NonNegative => expand(graph, "max(u, 0)", &[("u", solved)]),
            Self::Logarithm { unit } => {
                let names = [("u", solved), ("unit", graph.constant(unit))];
                expand(graph, "unit*exp(u)", &names)
            }
        }
    }

    /// The solver's number for a value of the state.
    pub fn solved_node(self, graph: &mut Graph, state: Node) -> Node {
        let Self::Logarithm { unit } = self else {
            return state;
        };
        let names = [("x", state), ("unit", graph.constant(unit))];
        expand(graph, "log(x/unit)", &names)
    }

    /// The rate of the solver's number, given the state and its rate.
    pub fn rate_node(self, graph: &mut Graph, state: Node, rate: Node) -> Node {
        if self.is_logarithm() {
            graph.divide(rate, state)
        } else {
            rate
        }
    }
}
