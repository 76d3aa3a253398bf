//! Undoes a hierarchy that was written in its non-centred form, as `eta ~ normal(0, 1)` and `omega*eta`.
//!
//! A sampler that chooses its own parameterisation must see that `omega` is the spread of those products.

use super::{Binary, Model, Node, Op, Variable};

/// An unknown that stands for its product with `scale`.
#[derive(Clone, Copy)]
pub struct Scaled {
    pub unknown: usize,
    pub scale: usize,
}

impl Model {
    /// Whether an unknown's prior depends on another.
    pub fn has_parents(&self, unknown: usize) -> bool {
        let arguments = &self.unknowns[unknown].law.arguments;
        arguments.iter().any(|&it| self.graph.value(it).is_none())
    }

    /// Has each such unknown of a replicate stand for its product instead. `bindings` are each replicate's.
    pub fn centre(&mut self, bindings: &[&[usize]]) -> Vec<Scaled> {
        let mut scaled = Vec::new();
        let mut is_done = vec![false; self.unknowns.len()];
        let users = self.graph.users();
        for named in 0..self.run_unknowns() {
            let has_levels = self.indexed.iter().any(|it| it.unknowns.contains(&named));
            let Some(scale) = self.scale_of(named, &users).filter(|_| has_levels) else {
                continue;
            };
            let pairs = bindings.iter().map(|bound| Scaled {
                unknown: bound[named],
                scale: bound[scale],
            });
            let pairs: Vec<_> = pairs.collect();
            let mut scales = vec![None; self.unknowns.len()];
            let agrees = |it: &Scaled| *scales[it.unknown].get_or_insert(it.scale) == it.scale;
            if pairs.iter().all(agrees) {
                let is_new = |it: &Scaled| !std::mem::replace(&mut is_done[it.unknown], true);
                scaled.extend(pairs.into_iter().filter(is_new));
            }
        }
        for &Scaled { unknown, scale } in &scaled {
            let value = self.graph.variable(Variable::Unknown(unknown));
            for &product in users.get(value.index()).into_iter().flatten() {
                self.graph.alias(product, value);
            }
            let scale = self.graph.variable(Variable::Unknown(scale));
            let sd = &mut self.unknowns[unknown].law.arguments[1];
            *sd = self.graph.multiply(*sd, scale);
        }
        let mut order = std::mem::take(&mut self.prior_order);
        order.sort_by_key(|&unknown| self.has_parents(unknown));
        self.prior_order = order;
        scaled
    }

    /// The positive unknown that a normal one about zero is always multiplied by, if there is one.
    fn scale_of(&mut self, unknown: usize, users: &[Vec<Node>]) -> Option<usize> {
        let law = &self.unknowns[unknown].law;
        let is_plain = law.family.name == "normal"
            && !law.is_truncated()
            && !self.has_parents(unknown)
            && self.graph.value(law.arguments[0]) == Some(0.0);
        let value = self.graph.variable(Variable::Unknown(unknown));
        let &[product] = &users.get(value.index())?[..] else {
            return None;
        };
        let Op::Binary(Binary::Multiply, a, b) = self.graph.op(product) else {
            return None;
        };
        let other = if a == value { b } else { a };
        let Op::Variable(Variable::Unknown(scale)) = self.graph.op(other) else {
            return None;
        };
        let is_positive = self.unknowns[scale].law.bounds(&mut self.graph)[0] >= 0.0;
        let is_alone = !self.is_root(value);
        (is_plain && is_positive && is_alone && !self.has_parents(scale)).then_some(scale)
    }

    /// Whether a node is itself a start, a rate, an argument of a law or the like.
    fn is_root(&self, node: Node) -> bool {
        let observed = self.observations.iter().flat_map(|it| it.outcome.nodes());
        let priors = self.unknowns.iter().flat_map(|it| &it.law.arguments);
        self.motion()
            .iter()
            .chain(observed)
            .chain(priors)
            .any(|&it| it == node)
    }
}
