//! A distribution as a model uses it: a family, expressions for its arguments, and a truncation.

use super::family::LARGEST_SHAPE;
use super::{Family, Function, Graph, Node, Op, expand};
use crate::math::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// Rejection is far quicker than inverting the distribution function, unless the truncation refuses about this many draws.
const MOST_REJECTIONS: usize = 32;
/// A difference of distribution functions that is smaller than this has under three digits left.
const LEAST_MASS: f64 = 1e-13;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Law {
    pub family: Family,
    pub arguments: Vec<Node>,
    /// Infinite where there is no truncation.
    pub min: f64,
    pub max: f64,
}

/// What a law's `min` and `max` cut off.
enum Truncation {
    None,
    /// A range whose mass has this formula.
    Formula(&'static str),
    /// Only the count of 0.
    Zero,
    Other,
}

impl Law {
    pub fn is_truncated(&self) -> bool {
        self.min.is_finite() || self.max.is_finite()
    }

    /// One of the family's formulas, at these arguments.
    fn expand(&self, graph: &mut Graph, formula: &str, more: &[(&str, Node)]) -> Node {
        let arguments = self
            .family
            .arguments
            .iter()
            .copied()
            .zip(self.arguments.iter().copied());
        expand(
            graph,
            formula,
            &arguments.chain(more.iter().copied()).collect::<Vec<_>>(),
        )
    }

    /// 1 where the arguments are valid, and otherwise 0.
    pub fn valid(&self, graph: &mut Graph) -> Node {
        self.expand(graph, self.family.valid.0, &[])
    }

    pub fn centre(&self, graph: &mut Graph) -> Node {
        let centre = self.expand(graph, self.family.centre, &[]);
        // The centre of `lognormal(log(x), s)` is `x` itself.
        let inside = |node, function| match graph.op(node) {
            Op::Call(called, operand, _) if called == function => Some(operand),
            _ => None,
        };
        inside(centre, Function::Exp)
            .and_then(|log| inside(log, Function::Log))
            .unwrap_or(centre)
    }

    /// The variance that the law would have without its truncation.
    pub fn variance(&self, graph: &mut Graph) -> Node {
        self.expand(graph, self.family.variance, &[])
    }

    /// The least and greatest values that can occur.
    pub fn support(&self, graph: &mut Graph) -> [Node; 2] {
        let ends = [
            ("least", graph.constant(self.min)),
            ("most", graph.constant(self.max)),
        ];
        let [low, high] = self.family.support;
        [format!("max({low}, least)"), format!("min({high}, most)")]
            .map(|end| self.expand(graph, &end, &ends))
    }

    /// The ends of the support that hold whatever the arguments are.
    pub fn bounds(&self, graph: &mut Graph) -> [f64; 2] {
        let [low, high] = self.support(graph);
        [
            graph.value(low).unwrap_or(self.min),
            graph.value(high).unwrap_or(self.max),
        ]
    }

    /// Whether [`Self::log_density`] allows for the truncation, if there is one.
    pub fn is_normalised(&self) -> bool {
        !matches!(self.truncation(), Truncation::Other)
    }

    /// The log density at `x`, up to a constant unless [`Self::is_normalised`]. Minus infinity where `x` cannot occur.
    pub fn log_density(&self, graph: &mut Graph, x: Node) -> Node {
        let [least, most] = self.support(graph);
        let log_mass = self.log_mass(graph).unwrap_or_else(|| graph.constant(0.0));
        let names = [
            ("x", x),
            ("least", least),
            ("most", most),
            ("valid", self.valid(graph)),
            ("density", self.untruncated_log_density(graph, x)),
            ("log_mass", log_mass),
        ];
        let formula = "if(valid*(log_mass > -1/0)*(least <= x <= most), density - log_mass, -1/0)";
        expand(graph, formula, &names)
    }

    fn untruncated_log_density(&self, graph: &mut Graph, x: Node) -> Node {
        let largest_shape = graph.constant(LARGEST_SHAPE);
        let names = [("x", x), ("largest_shape", largest_shape)];
        self.expand(graph, self.family.log_density, &names)
    }

    /// The log of the probability that the truncation keeps, if there is a formula for it.
    fn log_mass(&self, graph: &mut Graph) -> Option<Node> {
        let zero = graph.constant(0.0);
        let node = match self.truncation() {
            Truncation::None => zero,
            Truncation::Formula(formula) => {
                let [least, most] = self.support(graph);
                self.expand(graph, formula, &[("least", least), ("most", most)])
            }
            Truncation::Zero => {
                let of_zero = self.untruncated_log_density(graph, zero);
                expand(graph, "log_one_minus_exp(of_zero)", &[("of_zero", of_zero)])
            }
            Truncation::Other => return None,
        };
        Some(node)
    }

    fn truncation(&self) -> Truncation {
        let cuts_below = self.min.is_finite() && (self.min > 0.0 || self.family.support[0] != "0");
        match self.family.log_mass {
            _ if !cuts_below && !self.max.is_finite() => Truncation::None,
            Some(formula) => Truncation::Formula(formula),
            None if self.family.whole && self.min <= 1.0 && !self.max.is_finite() => {
                Truncation::Zero
            }
            None => Truncation::Other,
        }
    }

    /// A draw, given the values of the arguments, which must be valid. NaN if there can be none.
    pub fn sample(&self, arguments: &[f64], rng: &mut Rng) -> f64 {
        for _ in 0..MOST_REJECTIONS {
            match (self.family.sample)(arguments, rng) {
                Some(value) if (self.min..=self.max).contains(&value) => return value,
                Some(value) if !value.is_nan() => {}
                _ => return f64::NAN,
            }
        }
        self.quantile(arguments, rng.random())
    }

    /// The value below which `share` of the truncated distribution lies. NaN if the truncation leaves nothing.
    pub fn quantile(&self, arguments: &[f64], share: f64) -> f64 {
        let mut graph = Graph::default();
        let nodes = arguments
            .iter()
            .map(|&value| graph.constant(value))
            .collect();
        let whole = Self {
            arguments: nodes,
            min: f64::NEG_INFINITY,
            max: f64::INFINITY,
            ..*self
        };
        let [bottom, top] = whole.bounds(&mut graph);
        let cdf = |x: f64| match x {
            _ if x < bottom || x == f64::NEG_INFINITY => 0.0,
            _ if x >= top => 1.0,
            _ => (self.family.cdf)(arguments, x).unwrap_or(f64::NAN),
        };
        let below = cdf(self.min.next_down());
        let mass = cdf(self.max) - below;
        if mass.is_nan() || mass < LEAST_MASS {
            return f64::NAN;
        }
        // Bisection over the floats in order takes 64 steps at any scale.
        let reorder = |bits: i64| if bits < 0 { i64::MIN - bits } else { bits };
        let value = |rank: i64| f64::from_bits(reorder(rank) as u64);
        let [mut low, mut high] =
            [self.min.max(bottom), self.max.min(top)].map(|end| reorder(end.to_bits() as i64));
        while low < high {
            let middle = (low >> 1) + (high >> 1) + (low & high & 1);
            if cdf(value(middle)) < below + share * mass {
                low = middle + 1
            } else {
                high = middle
            }
        }
        // The distribution function is flat to rounding about a median of zero.
        if low != 0
            && cdf(0.0) == cdf(value(low))
            && !self.family.whole
            && self.min < 0.0
            && 0.0 < self.max
        {
            0.0
        } else {
            value(low)
        }
    }
}
