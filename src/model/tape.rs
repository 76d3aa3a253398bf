//! Part of a graph as a list of instructions over numbered slots, each written once.
//!
//! Whatever depends only on fixed variables is hoisted into a set-up list, which runs once for each set of their
//! values. Constants sit in slots too, so that the instructions do not change when a slider moves.

use super::{Binary, Function, Graph, Node, Op, Unary, Variable};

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
    Select(u32, u32, u32),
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
    pub setup: Vec<Instruction>,
    /// Calls that do not wait on each other stand together, which keeps the stretches of arithmetic between them long.
    pub body: Vec<Instruction>,
    pub outputs: Vec<u32>,
}

impl Action {
    pub fn operands(self) -> impl Iterator<Item = u32> {
        let (slots, count) = match self {
            Self::Passed(_) | Self::Noise(_) => ([0; 3], 0),
            Self::Unary(_, a) => ([a, 0, 0], 1),
            Self::Binary(_, a, b) | Self::Call(_, a, b) => ([a, b, 0], 2),
            Self::Select(a, b, c) => ([a, b, c], 3),
        };
        slots.into_iter().take(count)
    }
}

impl Tape {
    /// Panics if `outputs` depend on a variable that the signature lacks.
    pub fn new(graph: &Graph, signature: &Signature, outputs: &[Node]) -> Self {
        let Signature { passed, fixed, live } = signature;
        let mut tape = Self { passed: passed.len(), fixed: fixed.len(), live: live.len(), ..Self::default() };
        let held: indexmap::IndexSet<_> = fixed.iter().chain(*live).collect();
        let passed: indexmap::IndexSet<_> = passed.iter().collect();
        // For each slot, its turn: 0 is the set-up, then arithmetic takes the odd turns and calls the even ones.
        let mut turns: Vec<u32> = (0..held.len()).map(|slot| u32::from(slot >= fixed.len())).collect();
        let mut slots = vec![0; graph.size()];
        for node in graph.needed(outputs) {
            let (slot, of) = (turns.len() as u32, |operand: Node| slots[operand.index()]);
            let action = match graph.op(node) {
                Op::Variable(variable) if held.contains(&variable) => {
                    slots[node.index()] = held.get_index_of(&variable).expect("it is held") as u32;
                    continue;
                }
                Op::Constant(bits) => {
                    tape.constants.push((slot, bits));
                    slots[node.index()] = slot;
                    turns.push(0);
                    continue;
                }
                Op::Variable(Variable::Noise(index)) => {
                    tape.noises = tape.noises.max(index + 1);
                    Action::Noise(index as u32)
                }
                Op::Variable(variable) => {
                    Action::Passed(passed.get_index_of(&variable).expect("the signature has every variable") as u32)
                }
                Op::Unary(unary, a) => Action::Unary(unary, of(a)),
                Op::Binary(binary, a, b) => Action::Binary(binary, of(a), of(b)),
                Op::Call(function, a, b) => Action::Call(function, of(a), of(b)),
                Op::Select(test, yes, no) => Action::Select(of(test), of(yes), of(no)),
            };
            let turn = match (action, action.operands().map(|operand| turns[operand as usize]).max().unwrap_or(1)) {
                (_, 0) => 0,
                (Action::Call(..), latest) => latest.next_multiple_of(2),
                (_, latest) => latest | 1,
            };
            if turn == 0 { &mut tape.setup } else { &mut tape.body }.push(Instruction { action, slot });
            slots[node.index()] = slot;
            turns.push(turn);
        }
        tape.body.sort_by_key(|instruction| turns[instruction.slot as usize]);
        tape.slots = turns.len();
        tape.outputs = outputs.iter().map(|node| slots[node.index()]).collect();
        tape
    }
}
