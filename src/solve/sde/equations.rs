//! A model's rates as a drift and a diffusion: dx = a dt + Σ b dW.

use crate::model::{Binary, Degree, Graph, Node, Op, Variable};

pub struct Equations {
    /// One for each state.
    pub drifts: Vec<Node>,
    /// Those that are not zero, in the order of their noises.
    pub diffusions: Vec<Diffusion>,
    /// For each state, whether its drift and diffusions are those of its logarithm.
    pub is_logged: Vec<bool>,
}

/// How much one noise moves one state.
#[derive(Clone, Copy)]
pub struct Diffusion {
    pub state: usize,
    pub noise: usize,
    pub size: Node,
}

impl Equations {
    pub fn new(graph: &mut Graph, rates: &[Node], noises: usize) -> Self {
        let zero = graph.constant(0.0);
        let rates = with_reciprocals(graph, rates);
        let drifts = graph.substitute(&rates, |_, variable| {
            matches!(variable, Variable::Noise(_)).then_some(zero)
        });
        let mut diffusions = Vec::new();
        for noise in 0..noises {
            let sizes = graph.partials(&rates, Variable::Noise(noise));
            for (state, size) in sizes.into_iter().enumerate() {
                if graph.value(size) != Some(0.0) {
                    diffusions.push(Diffusion { state, noise, size });
                }
            }
        }
        Self {
            is_logged: vec![false; drifts.len()],
            drifts,
            diffusions,
        }
    }

    /// The diffusions of each noise that moves a state.
    pub fn by_noise(&self) -> impl Iterator<Item = &[Diffusion]> {
        self.diffusions.chunk_by(|a, b| a.noise == b.noise)
    }

    /// The diffusions of one state.
    pub fn of_state(&self, state: usize) -> impl Iterator<Item = &Diffusion> {
        let all = self.diffusions.iter();
        all.filter(move |diffusion| diffusion.state == state)
    }

    /// Replaces the drifts and the diffusions by their images, which `images` gives in order.
    pub fn rewrite(&mut self, images: impl FnOnce(&[Node]) -> Vec<Node>) {
        let mut nodes = images(&[self.drifts.clone(), sizes(&self.diffusions)].concat());
        let sizes = nodes.split_off(self.drifts.len());
        self.drifts = nodes;
        for (diffusion, size) in self.diffusions.iter_mut().zip(sizes) {
            diffusion.size = size;
        }
    }
}

pub fn sizes(diffusions: &[Diffusion]) -> Vec<Node> {
    diffusions.iter().map(|diffusion| diffusion.size).collect()
}

/// Whether a node that `roots` need keeps its value through a run.
pub fn steadiness(graph: &Graph, roots: &[Node]) -> impl Fn(Node) -> bool + use<> {
    let degrees = graph.degrees(roots, |variable| match variable {
        Variable::Unknown(_) | Variable::Draw(_) => Degree::Constant,
        _ => Degree::Other,
    });
    move |node| degrees[node.index()] == Degree::Constant
}

/// `roots` with each division by a steady number turned into a product, which is several times quicker.
fn with_reciprocals(graph: &mut Graph, roots: &[Node]) -> Vec<Node> {
    let is_steady = steadiness(graph, roots);
    let one = graph.constant(1.0);
    graph.transform(roots, |graph, node, new| match graph.op(node) {
        Op::Binary(Binary::Divide, a, b) if is_steady(b) && !is_steady(a) => {
            let reciprocal = graph.divide(one, new(b));
            graph.multiply(new(a), reciprocal)
        }
        _ => graph.rebuilt(node, new),
    })
}
