//! A distribution as a model uses it: a family, expressions for its arguments, and a truncation.

use super::family::{LARGEST_SHAPE, Tails};
use super::{Binary, Family, Function, Graph, Node, Op, expand};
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

/// One side of a value.
#[derive(Clone, Copy)]
enum Side {
    /// With the value itself.
    Below,
    Above,
}

impl Law {
    /// Of this mean and sd.
    pub fn normal(arguments: [Node; 2]) -> Self {
        Self {
            family: Family::named("normal").expect("it is one of the families"),
            arguments: arguments.into(),
            min: f64::NEG_INFINITY,
            max: f64::INFINITY,
        }
    }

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

    /// The log density at `x`. Minus infinity where `x` cannot occur.
    pub fn log_density(&self, graph: &mut Graph, x: Node) -> Node {
        let [least, most] = self.support(graph);
        let names = [
            ("x", x),
            ("least", least),
            ("most", most),
            ("log_mass", self.log_mass(graph)),
            ("valid", self.valid(graph)),
            ("density", self.untruncated_log_density(graph, x)),
        ];
        let formula = "if(valid*(log_mass > -1/0)*(least <= x <= most), density - log_mass, -1/0)";
        expand(graph, formula, &names)
    }

    /// The log of the chance of a value of at most `x`.
    pub fn log_at_most(&self, graph: &mut Graph, x: Node) -> Node {
        let [low, high] = self.cuts(graph);
        let high = high.map_or(x, |high| graph.binary(Binary::Min, x, high));
        self.log_share(graph, [low, Some(high)])
    }

    /// The log of the chance of a value of at least `x`.
    pub fn log_at_least(&self, graph: &mut Graph, x: Node) -> Node {
        let [low, high] = self.cuts(graph);
        let x = self.just_below(graph, x);
        let low = low.map_or(x, |low| graph.binary(Binary::Max, x, low));
        self.log_share(graph, [Some(low), high])
    }

    /// The log of the share of the truncated law that lies between two cuts, which are within the truncation's.
    fn log_share(&self, graph: &mut Graph, cuts: [Option<Node>; 2]) -> Node {
        let names = [
            ("valid", self.valid(graph)),
            ("part", self.log_between(graph, cuts)),
            ("whole", self.log_mass(graph)),
        ];
        expand(
            graph,
            "if(valid*(part > -1/0)*(whole > -1/0), part - whole, -1/0)",
            &names,
        )
    }

    fn untruncated_log_density(&self, graph: &mut Graph, x: Node) -> Node {
        let largest_shape = graph.constant(LARGEST_SHAPE);
        let names = [("x", x), ("largest_shape", largest_shape)];
        self.expand(graph, self.family.log_density, &names)
    }

    /// The log of the probability that the truncation keeps.
    fn log_mass(&self, graph: &mut Graph) -> Node {
        match self.cuts(graph) {
            // Leaving out only the count of 0 is common, and needs no sum.
            [Some(low), None] if self.family.whole && graph.value(low) == Some(0.0) => {
                let zero = graph.constant(0.0);
                let of_zero = self.untruncated_log_density(graph, zero);
                expand(graph, "log_one_minus_exp(of_zero)", &[("of_zero", of_zero)])
            }
            cuts => self.log_between(graph, cuts),
        }
    }

    /// The truncation keeps what is above the first and at most the second. Nothing for an end that cuts nothing off.
    fn cuts(&self, graph: &mut Graph) -> [Option<Node>; 2] {
        let cuts_below = self.min.is_finite() && (self.min > 0.0 || self.family.support[0] != "0");
        let low = cuts_below.then(|| {
            let min = graph.constant(self.min);
            self.just_below(graph, min)
        });
        [low, self.max.is_finite().then(|| graph.constant(self.max))]
    }

    /// The cut above which values are at least `x`.
    fn just_below(&self, graph: &mut Graph, x: Node) -> Node {
        match self.family.whole {
            true => expand(graph, "-floor(-x) - 1", &[("x", x)]),
            false => x,
        }
    }

    /// The log of the family's probability above one cut and up to another. It is measured from the nearer tail, and is
    /// NaN or minus infinity if nothing lies there.
    fn log_between(&self, graph: &mut Graph, cuts: [Option<Node>; 2]) -> Node {
        match cuts {
            [None, None] => graph.constant(0.0),
            [None, Some(high)] => self.log_tail(graph, Side::Below, high),
            [Some(low), None] => self.log_tail(graph, Side::Above, low),
            [Some(low), Some(high)] => {
                let names = [
                    ("below_low", self.log_tail(graph, Side::Below, low)),
                    ("below_high", self.log_tail(graph, Side::Below, high)),
                    ("above_low", self.log_tail(graph, Side::Above, low)),
                    ("above_high", self.log_tail(graph, Side::Above, high)),
                ];
                let formula = "
                    is_low = below_high < above_low;
                    outer = if(is_low, below_high, above_low);
                    outer + log_one_minus_exp(if(is_low, below_low, above_high) - outer)";
                expand(graph, formula, &names)
            }
        }
    }

    /// The log of the family's probability on one side of any `x`.
    fn log_tail(&self, graph: &mut Graph, side: Side, x: Node) -> Node {
        let family = self.family;
        let x = match family.whole {
            true => graph.call(Function::Floor, x),
            false => x,
        };
        let formula = match (&family.log_tails, side) {
            (Tails::Each(formulas), _) => formulas[side as usize].into(),
            (Tails::Symmetric(tail), Side::Below) => format!("z = (x - location)/scale; {tail}"),
            (Tails::Symmetric(tail), Side::Above) => format!("z = (location - x)/scale; {tail}"),
        };
        let largest_shape = graph.constant(LARGEST_SHAPE);
        let inside = self.expand(
            graph,
            &formula,
            &[("x", x), ("largest_shape", largest_shape)],
        );
        let [bottom, top] = family.support;
        let under = if family.whole { "<" } else { "<=" };
        let [at_bottom, at_top] = match side {
            Side::Below => ["-1/0", "0"],
            Side::Above => ["0", "-1/0"],
        };
        let formula =
            format!("if(x >= {top}, {at_top}, if(x {under} {bottom}, {at_bottom}, inside))");
        self.expand(graph, &formula, &[("x", x), ("inside", inside)])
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
