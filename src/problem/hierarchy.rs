//! The priors that depend on other unknowns, each taken as a normal law of its unknown without its bounds.
//!
//! That is exact for a normal or a lognormal prior. For any other it only guides a sampler, which sees the true density.

use super::prior::of_unknowns;
use crate::kernel::Kernel;
use crate::model::{Function, Graph, Law, Model, Node, Variable, expand};

/// A centre that falls outside the bounds counts as this near to them, as a share of their distance.
const LEAST_SHARE: f64 = 1e-9;

pub struct Hierarchy {
    /// The unknowns whose priors depend on others.
    pub children: Vec<usize>,
    /// What each of their residuals or spreads depends on, child after child.
    pub links: Vec<Link>,
    /// Gives each child's residual and the log of its spread, and then the derivatives of both for each link.
    kernel: Kernel<1>,
    outputs: Vec<f64>,
}

#[derive(Clone, Copy)]
pub struct Link {
    /// An index into the children.
    pub child: usize,
    /// The child itself, or one that its prior depends on.
    pub unknown: usize,
}

impl Hierarchy {
    pub fn new(model: &Model) -> Self {
        let mut graph = model.graph.clone();
        let has_parent = |&unknown: &usize| model.has_parents(unknown);
        let children: Vec<_> = (0..model.unknowns.len()).filter(has_parent).collect();
        let mut roots = Vec::new();
        for &child in &children {
            let value = graph.variable(Variable::Unknown(child));
            roots.extend(as_normal(&model.unknowns[child].law, value, &mut graph));
        }
        let mut partials = graph.sparse_jacobian(&roots);
        partials.sort_by_key(|partial| (partial.root / 2, partial.unknown));
        let mut links = Vec::new();
        for same in partials.chunk_by(|a, b| (a.root / 2, a.unknown) == (b.root / 2, b.unknown)) {
            let mut slopes = [graph.constant(0.0); 2];
            for partial in same {
                slopes[partial.root % 2] = partial.node;
            }
            roots.extend(slopes);
            links.push(Link {
                child: same[0].root / 2,
                unknown: same[0].unknown,
            });
        }
        Self {
            children,
            links,
            kernel: of_unknowns(&graph, model, &roots),
            outputs: vec![0.0; roots.len()],
        }
    }

    /// At a point in the unknowns' own units.
    pub fn evaluate(&mut self, point: &[f64]) {
        self.kernel.call_one(point, &mut self.outputs);
    }

    /// For each child, its distance from its prior's centre and the log of that prior's spread.
    pub fn terms(&self) -> &[[f64; 2]] {
        &self.outputs.as_chunks().0[..self.children.len()]
    }

    /// For each link, the derivatives of its child's terms by its unknown.
    pub fn slopes(&self) -> &[[f64; 2]] {
        &self.outputs.as_chunks().0[self.children.len()..]
    }
}

/// The residual of `value` and the log of the spread. Where the law has no formula for them, the delta method gives them.
fn as_normal(law: &Law, value: Node, graph: &mut Graph) -> [Node; 2] {
    if law.family.name == "lognormal" && !law.is_truncated() {
        let log = graph.call(Function::Log, value);
        let residual = graph.subtract(log, law.arguments[0]);
        return [residual, graph.call(Function::Log, law.arguments[1])];
    }
    let [low, high] = law.bounds(graph);
    // A heavy tail has a scale, but may have no variance.
    let is_scale = |name: &&str| ["sd", "scale"].contains(name);
    let sd = match law.family.arguments.iter().position(is_scale) {
        Some(scale) if law.family.support[0] != "0" => law.arguments[scale],
        _ => {
            let variance = law.variance(graph);
            expand(graph, "sqrt(variance)", &[("variance", variance)])
        }
    };
    let names = [
        ("x", value),
        ("centre", law.centre(graph)),
        ("sd", sd),
        ("low", graph.constant(low)),
        ("high", graph.constant(high)),
        ("least", graph.constant(LEAST_SHARE)),
    ];
    // A truncated law's centre may lie beyond its bound, so its gap is kept smoothly above zero.
    let one_sided = |gap: &str, own: &str| {
        let gap = format!("raw = {gap}; gap = (raw + sqrt(raw^2 + sd^2))/2");
        [
            format!("{gap}; log(({own})/gap)"),
            format!("{gap}; log(sd/gap)"),
        ]
    };
    let formulas = match (low.is_finite(), high.is_finite()) {
        (false, false) => ["x - centre".into(), "log(sd)".into()],
        (true, false) => one_sided("centre - low", "x - low"),
        (false, true) => one_sided("high - centre", "high - x"),
        (true, true) => {
            let share = "p = min(max((centre - low)/(high - low), least), 1 - least)";
            [
                format!("{share}; log((x - low)/(high - x)*(1 - p)/p)"),
                format!("{share}; log(sd/(high - low)/(p*(1 - p) + sd/(high - low)/4))"),
            ]
        }
    };
    formulas.map(|formula| expand(graph, &formula, &names))
}
