//! An arena of expressions in which equal expressions are one node, and constants are folded as they are built.
//!
//! A node's operands always come before it, so every pass over the graph is a loop and none recurses.

use super::{Binary, Function, Tail, Unary};
use crate::math::sort_by;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Node(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Variable {
    Time,
    State(usize),
    /// A state as it was one of the model's lags before the row in hand.
    Previous {
        lag: usize,
        state: usize,
    },
    /// A state as it was one of the model's delays ago.
    Delayed {
        delay: usize,
        state: usize,
    },
    Unknown(usize),
    Draw(usize),
    /// One of a map's draws, which are made afresh at each step.
    StepDraw(usize),
    Noise(usize),
    Input(usize),
    /// An output of a network.
    Term(usize),
    /// A cell of the data row in hand. After those of the model's columns come their limits, if any is censored.
    Observed(usize),
    /// The length of a solver's step.
    Step,
    /// A number that a solver or a likelihood gives its own kernels, and that no model mentions.
    Auxiliary(usize),
    /// What a state settles to. It is met only while a model is lowered.
    Settled(usize),
    /// One of the model's measures of a whole run. Only a report reads it.
    Measure(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// The bits of an f64.
    Constant(u64),
    Variable(Variable),
    Unary(Unary, Node),
    Binary(Binary, Node, Node),
    Call(Function, Node, Node),
    Tail(Tail, [Node; Tail::ARGUMENTS]),
    /// The second operand where the first is not zero, and the third where it is.
    Select(Node, Node, Node),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph {
    ops: IndexSet<Op>,
}

impl Node {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Op {
    pub fn operands(self) -> impl Iterator<Item = Node> {
        match self {
            Self::Constant(_) | Self::Variable(_) => [None; 4],
            Self::Unary(_, a) => [Some(a), None, None, None],
            Self::Binary(_, a, b) | Self::Call(_, a, b) => [Some(a), Some(b), None, None],
            Self::Select(a, b, c) => [Some(a), Some(b), Some(c), None],
            Self::Tail(_, arguments) => arguments.map(Some),
        }
        .into_iter()
        .flatten()
    }
}

impl Graph {
    pub fn size(&self) -> usize {
        self.ops.len()
    }

    pub fn op(&self, node: Node) -> Op {
        self.ops[node.index()]
    }

    /// The node's value, if it is a constant.
    pub fn value(&self, node: Node) -> Option<f64> {
        if let Op::Constant(bits) = self.op(node) {
            Some(f64::from_bits(bits))
        } else {
            None
        }
    }

    fn insert(&mut self, op: Op) -> Node {
        Node(self.ops.insert_full(op).0 as u32)
    }

    pub fn constant(&mut self, value: f64) -> Node {
        self.insert(Op::Constant(
            if value.is_nan() { f64::NAN } else { value }.to_bits(),
        ))
    }

    pub fn variable(&mut self, variable: Variable) -> Node {
        self.insert(Op::Variable(variable))
    }

    pub fn unary(&mut self, unary: Unary, a: Node) -> Node {
        match (unary, self.op(a)) {
            (_, Op::Constant(bits)) => self.constant(unary.apply(f64::from_bits(bits))),
            (Unary::Negate, Op::Unary(Unary::Negate, inner)) => inner,
            _ => self.insert(Op::Unary(unary, a)),
        }
    }

    pub fn binary(&mut self, binary: Binary, a: Node, b: Node) -> Node {
        use Binary::{Add, Divide, Multiply, Subtract};
        match (binary, self.value(a), self.value(b)) {
            (_, Some(x), Some(y)) => self.constant(binary.apply(x, y)),
            (Add, Some(0.0), _) | (Multiply, Some(1.0), _) | (Multiply, _, Some(0.0)) => b,
            (Add | Subtract, _, Some(0.0))
            | (Multiply | Divide, _, Some(1.0))
            | (Multiply | Divide, Some(0.0), _) => a,
            (Subtract, Some(0.0), _) | (Multiply, Some(-1.0), _) => self.unary(Unary::Negate, b),
            (Multiply, _, Some(-1.0)) => self.unary(Unary::Negate, a),
            _ => match (binary, self.op(a), self.op(b)) {
                (Add, _, Op::Unary(Unary::Negate, b)) => self.insert(Op::Binary(Subtract, a, b)),
                (Add, Op::Unary(Unary::Negate, a), _) => self.insert(Op::Binary(Subtract, b, a)),
                (Add | Multiply, ..) => self.insert(Op::Binary(binary, a.min(b), a.max(b))),
                _ => self.insert(Op::Binary(binary, a, b)),
            },
        }
    }

    pub fn add(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Add, a, b)
    }

    pub fn subtract(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Subtract, a, b)
    }

    pub fn multiply(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Multiply, a, b)
    }

    pub fn divide(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Divide, a, b)
    }

    pub fn sum(&mut self, terms: &[Node]) -> Node {
        let zero = self.constant(0.0);
        terms
            .iter()
            .fold(zero, |total, &term| self.add(total, term))
    }

    /// A function of one argument.
    pub fn call(&mut self, function: Function, a: Node) -> Node {
        self.call_with(function, a, a)
    }

    fn call_with(&mut self, function: Function, a: Node, b: Node) -> Node {
        match self.value(a).zip(self.value(b)) {
            Some((x, y)) => self.constant(function.apply(x, y)),
            None => self.insert(Op::Call(function, a, b)),
        }
    }

    pub fn tail(&mut self, tail: Tail, arguments: [Node; Tail::ARGUMENTS]) -> Node {
        match arguments.map(|argument| self.value(argument)) {
            [Some(a), Some(b), Some(c), Some(d)] => self.constant(tail.apply([a, b, c, d])),
            _ => self.insert(Op::Tail(tail, arguments)),
        }
    }

    /// Small whole powers become products, which are many times quicker than a call.
    pub fn power(&mut self, base: Node, exponent: Node) -> Node {
        match self.value(exponent) {
            Some(0.5) => self.unary(Unary::Sqrt, base),
            Some(whole) if whole.fract() == 0.0 && whole.abs() <= 16.0 => {
                let one = self.constant(1.0);
                let product = (0..5).rev().fold(one, |product, bit| {
                    let square = self.multiply(product, product);
                    if whole.abs() as u32 >> bit & 1 == 1 {
                        self.multiply(square, base)
                    } else {
                        square
                    }
                });
                if whole < 0.0 {
                    self.divide(one, product)
                } else {
                    product
                }
            }
            _ => self.call_with(Function::Power, base, exponent),
        }
    }

    pub fn select(&mut self, test: Node, yes: Node, no: Node) -> Node {
        match self.value(test) {
            Some(0.0) => no,
            Some(_) => yes,
            None if yes == no => yes,
            None => self.insert(Op::Select(test, yes, no)),
        }
    }

    /// The nodes that `roots` are computed from, themselves included, each after its operands.
    pub fn needed(&self, roots: &[Node]) -> Vec<Node> {
        let mut marked = vec![false; roots.iter().max().map_or(0, |last| last.index() + 1)];
        let mut found = Vec::new();
        let mut pending = roots.to_vec();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut marked[node.index()], true) {
                found.push(node);
                pending.extend(self.op(node).operands());
            }
        }
        sort_by(&mut found, Ord::cmp);
        found
    }

    /// The variables that `roots` depend on.
    pub fn variables(&self, roots: &[Node]) -> Vec<Variable> {
        let variable = |node| {
            if let Op::Variable(variable) = self.op(node) {
                Some(variable)
            } else {
                None
            }
        };
        self.needed(roots)
            .into_iter()
            .filter_map(variable)
            .collect()
    }

    /// The indices of the unknowns that `roots` depend on, ascending.
    pub fn unknowns(&self, roots: &[Node]) -> Vec<usize> {
        let index = |variable| match variable {
            Variable::Unknown(unknown) => Some(unknown),
            _ => None,
        };
        let mut unknowns: Vec<_> = self
            .variables(roots)
            .into_iter()
            .filter_map(index)
            .collect();
        sort_by(&mut unknowns, Ord::cmp);
        unknowns
    }

    /// `roots` with some of their variables replaced.
    pub fn substitute(
        &mut self,
        roots: &[Node],
        mut replace: impl FnMut(&mut Self, Variable) -> Option<Node>,
    ) -> Vec<Node> {
        self.transform(roots, |graph, node, new| match graph.op(node) {
            Op::Variable(variable) => replace(graph, variable).unwrap_or(node),
            _ => graph.rebuilt(node, new),
        })
    }

    /// Has every expression read `new`, which none may read yet, where it read `old`.
    pub fn rename(&mut self, old: Variable, new: Variable) {
        if let Some(index) = self.ops.get_index_of(&Op::Variable(old)) {
            let renamed = self.ops.replace_index(index, Op::Variable(new));
            assert!(renamed.is_ok(), "the new variable is not in the graph");
        }
    }

    /// Has every expression that read `node` read the value of its `operand`. No other node may stand for that.
    pub fn alias(&mut self, node: Node, operand: Node) {
        let same = Op::Binary(Binary::Min, operand, operand);
        let replaced = self.ops.replace_index(node.index(), same);
        assert!(replaced.is_ok(), "only one node stands for the operand");
    }

    /// For each node, by its index, those that have it as an operand.
    pub fn users(&self) -> Vec<Vec<Node>> {
        let mut users = vec![Vec::new(); self.size()];
        for (index, op) in (0..).zip(&self.ops) {
            for operand in op.operands() {
                users[operand.index()].push(Node(index));
            }
        }
        users
    }

    /// The same operation on other operands.
    pub fn rebuilt(&mut self, node: Node, new: &dyn Fn(Node) -> Node) -> Node {
        match self.op(node) {
            Op::Constant(_) | Op::Variable(_) => node,
            Op::Unary(unary, a) => self.unary(unary, new(a)),
            Op::Binary(binary, a, b) => self.binary(binary, new(a), new(b)),
            Op::Call(Function::Power, a, b) => self.power(new(a), new(b)),
            Op::Call(function, a, _) => self.call(function, new(a)),
            Op::Tail(tail, arguments) => self.tail(tail, arguments.map(new)),
            Op::Select(test, yes, no) => self.select(new(test), new(yes), new(no)),
        }
    }

    /// Gives each needed node an image under `rule`, which can look up the images of the node's operands.
    pub fn transform(
        &mut self,
        roots: &[Node],
        mut rule: impl FnMut(&mut Self, Node, &dyn Fn(Node) -> Node) -> Node,
    ) -> Vec<Node> {
        let needed = self.needed(roots);
        let mut images = vec![Node(0); needed.last().map_or(0, |last| last.index() + 1)];
        for node in needed {
            images[node.index()] = rule(self, node, &|operand| images[operand.index()]);
        }
        roots.iter().map(|root| images[root.index()]).collect()
    }
}
