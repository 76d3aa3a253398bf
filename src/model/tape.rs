//! Part of a graph as a list of instructions over numbered slots, each written once.
//!
//! Whatever depends only on fixed variables is hoisted into a set-up list, which runs once for each set of their
//! values. Constants sit in slots too, so that the instructions do not change when a slider moves.

use super::{Binary, Function, Graph, Node, Op, Tail, Unary, Variable};
use crate::math::{sort_by, sort_by_key};

/// Up to this many outputs are computed two at a time, and more are computed three at a time: see [`depth_first`].
const MOST_IN_PAIRS: usize = 6;

/// Where a tape's variables come from. Noises come from a slice of their own.
#[derive(Default)]
pub struct Signature<'a> {
    /// Passed with each call.
    pub passed: &'a [Variable],
    /// Set between runs. These take the first slots.
    pub fixed: &'a [Variable],
    /// Set between calls. These take the next slots.
    pub live: &'a [Variable],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Passed(u32),
    Noise(u32),
    Unary(Unary, u32),
    Binary(Binary, u32, u32),
    Call(Function, u32, u32),
    /// Its arguments lie in consecutive slots from this one, so that a call needs only one address for them.
    Tail(Tail, u32),
    Select(u32, u32, u32),
    /// The product of a slot's [`Unary::RoughSqrt`] and a noise. Both are in single precision, and so is this.
    RootTimesNoise(u32, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub action: Action,
    pub slot: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tape {
    pub passed: usize,
    pub fixed: usize,
    pub live: usize,
    pub noises: usize,
    pub slots: usize,
    /// Slots and the bits of their values.
    pub constants: Vec<(u32, u64)>,
    /// The slots that the body reads which are the same in every lane, as they depend only on constants and the step.
    pub uniform: Vec<u32>,
    pub setup: Vec<Instruction>,
    /// Calls that do not wait on each other stand together, which keeps the stretches of arithmetic between them long.
    pub body: Vec<Instruction>,
    pub outputs: Vec<u32>,
}

impl Action {
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call(..) | Self::Tail(..))
    }

    pub fn operands(self) -> impl Iterator<Item = u32> {
        let (slots, count) = match self {
            Self::Passed(_) | Self::Noise(_) => ([0; 4], 0),
            Self::Unary(_, a) | Self::RootTimesNoise(a, _) => ([a, 0, 0, 0], 1),
            Self::Binary(_, a, b) | Self::Call(_, a, b) => ([a, b, 0, 0], 2),
            Self::Select(a, b, c) => ([a, b, c, 0], 3),
            Self::Tail(_, a) => ([a, a + 1, a + 2, a + 3], Tail::ARGUMENTS),
        };
        slots.into_iter().take(count)
    }
}

impl Tape {
    /// Panics if `outputs` depend on a variable that the signature lacks, or if it has one twice.
    pub fn new(graph: &Graph, signature: &Signature, outputs: &[Node]) -> Self {
        let Signature {
            passed,
            fixed,
            live,
        } = signature;
        let mut tape = Self {
            passed: passed.len(),
            fixed: fixed.len(),
            live: live.len(),
            ..Self::default()
        };
        let held: indexmap::IndexSet<_> = fixed.iter().chain(*live).collect();
        let passed: indexmap::IndexSet<_> = passed.iter().collect();
        assert!(
            held.len() == tape.fixed + tape.live && passed.len() == tape.passed,
            "a repeated variable would shift the values of those after it"
        );
        // For each slot, its turn: 0 is the set-up, then arithmetic takes the odd turns and calls the even ones.
        let mut turns: Vec<u32> = (0..held.len())
            .map(|slot| u32::from(slot >= fixed.len()))
            .collect();
        let mut slots = vec![0; graph.size()];
        let mut is_uniform: Vec<_> = held
            .iter()
            .map(|&&variable| variable == Variable::Step)
            .collect();
        for node in depth_first(graph, outputs) {
            let slot = turns.len() as u32;
            let of = |operand: Node| slots[operand.index()];
            let mut copies = Vec::new();
            let action = match graph.op(node) {
                Op::Variable(variable) if held.contains(&variable) => {
                    slots[node.index()] = held.get_index_of(&variable).expect("it is held") as u32;
                    continue;
                }
                Op::Constant(bits) => {
                    tape.constants.push((slot, bits));
                    slots[node.index()] = slot;
                    turns.push(0);
                    is_uniform.push(true);
                    continue;
                }
                Op::Variable(Variable::Noise(index)) => Action::Noise(index as u32),
                Op::Variable(variable) => Action::Passed(
                    passed
                        .get_index_of(&variable)
                        .expect("the signature has every variable") as u32,
                ),
                Op::Unary(unary, a) => Action::Unary(unary, of(a)),
                Op::Binary(binary, a, b) => match root_times_noise(graph, node) {
                    Some((radicand, noise)) => Action::RootTimesNoise(of(radicand), noise),
                    None => Action::Binary(binary, of(a), of(b)),
                },
                Op::Call(function, a, b) => Action::Call(function, of(a), of(b)),
                Op::Tail(tail, arguments) => {
                    copies.extend(arguments.map(of).map(|it| Action::Select(it, it, it)));
                    Action::Tail(tail, slot)
                }
                Op::Select(test, yes, no) => Action::Select(of(test), of(yes), of(no)),
            };
            for copy in copies {
                tape.place(copy, &mut turns, &mut is_uniform);
            }
            slots[node.index()] = tape.place(action, &mut turns, &mut is_uniform);
        }
        sort_by_key(&mut tape.body, |instruction| {
            turns[instruction.slot as usize]
        });
        let read = tape
            .body
            .iter()
            .flat_map(|instruction| instruction.action.operands());
        tape.uniform = read.filter(|&slot| is_uniform[slot as usize]).collect();
        sort_by(&mut tape.uniform, Ord::cmp);
        tape.uniform.dedup();
        tape.slots = turns.len();
        tape.outputs = outputs.iter().map(|node| slots[node.index()]).collect();
        tape
    }

    /// Adds an instruction, and returns its slot. `turns` and `is_uniform` have an entry for each slot so far.
    fn place(&mut self, action: Action, turns: &mut Vec<u32>, is_uniform: &mut Vec<bool>) -> u32 {
        let slot = turns.len() as u32;
        let mut latest = action
            .operands()
            .map(|operand| turns[operand as usize])
            .max()
            .unwrap_or(1);
        if let Action::Noise(index) | Action::RootTimesNoise(_, index) = action {
            self.noises = self.noises.max(index as usize + 1);
            latest = latest.max(1);
        }
        let turn = match latest {
            0 => 0,
            _ if action.is_call() => latest.next_multiple_of(2),
            _ => latest | 1,
        };
        let list = if turn == 0 {
            &mut self.setup
        } else {
            &mut self.body
        };
        list.push(Instruction { action, slot });
        turns.push(turn);
        is_uniform.push(
            turn == 0
                && action
                    .operands()
                    .all(|operand| is_uniform[operand as usize]),
        );
        slot
    }
}

/// The radicand and the noise, if the node is an [`Action::RootTimesNoise`].
fn root_times_noise(graph: &Graph, node: Node) -> Option<(Node, u32)> {
    let Op::Binary(Binary::Multiply, a, b) = graph.op(node) else {
        return None;
    };
    [(a, b), (b, a)]
        .into_iter()
        .find_map(|(a, b)| match (graph.op(a), graph.op(b)) {
            (Op::Unary(Unary::RoughSqrt, radicand), Op::Variable(Variable::Noise(index))) => {
                Some((radicand, index as u32))
            }
            _ => None,
        })
}

/// The nodes that `outputs` need, each as late as it can be, so that few values wait in registers at once.
///
/// A few outputs take turns, one addition each. Their sums then do not wait on each other, and share what they load.
/// Any more would not fit in sixteen registers.
fn depth_first(graph: &Graph, outputs: &[Node]) -> Vec<Node> {
    let mut order = Vec::new();
    let mut placed = vec![false; graph.size()];
    let at_once = if outputs.len() > MOST_IN_PAIRS { 3 } else { 2 };
    for together in outputs.chunks(at_once) {
        let mut turns: std::collections::VecDeque<_> =
            together.iter().map(|&output| vec![output]).collect();
        while let Some(pending) = turns.front_mut() {
            let Some(&node) = pending.last() else {
                turns.pop_front();
                continue;
            };
            let is_missing = |operand: &Node| !placed[operand.index()];
            let missing = match root_times_noise(graph, node) {
                Some((radicand, _)) => Some(radicand).filter(is_missing),
                None => graph.op(node).operands().find(is_missing),
            };
            if let Some(operand) = missing {
                pending.push(operand);
                continue;
            }
            pending.pop();
            if !placed[node.index()] {
                placed[node.index()] = true;
                order.push(node);
            }
            if let Op::Binary(Binary::Add | Binary::Subtract, ..) = graph.op(node) {
                turns.rotate_left(1);
            }
        }
    }
    order
}
