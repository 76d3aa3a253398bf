//! The shape of generated code, whatever it is written in: stretches of arithmetic with calls between them.
//!
//! Within a stretch values stay in registers. Only what a later stretch or a call needs is written to its slot.
//! Values that every lane shares are read from a packed table after the slots, which keeps many constants in the cache.

use super::calls::Callee;
use crate::math::sort_by;
use crate::model::{Action, Function, Instruction, Tape};

/// Engines limit a function's locals, and allocate registers badly when there are very many.
const LONGEST_STRETCH: usize = 4096;
/// A stretch is repeated for each group of lanes. One this short stays in the processor's cache of decoded instructions.
const LONGEST_REPEATED: usize = 384;

pub enum Part {
    /// With the first slots of its two arguments and of its result, and how many values it takes from each.
    Call(Callee, [u32; 3], usize),
    Stretch(Vec<Step>),
}

#[derive(Clone, Copy)]
pub enum Step {
    /// Never a call.
    Compute(Instruction),
    /// Writes a value to its slot.
    Keep(u32),
    /// Writes the output with this index, from a slot.
    Output(u32, u32),
}

impl Step {
    pub fn reads(self) -> Vec<u32> {
        match self {
            Self::Compute(instruction) => instruction.action.operands().collect(),
            Self::Keep(slot) | Self::Output(_, slot) => vec![slot],
        }
    }
}

/// Whether every backend can run this many lanes. Generated code takes one, or four at a time.
pub const fn supports(lanes: usize) -> bool {
    lanes == 1 || (lanes > 0 && lanes.is_multiple_of(4) && lanes <= Function::MOST_LANES)
}

/// Whether every value is within reach of generated code, whose offsets are 32 bits with a sign.
pub fn is_addressable(tape: &Tape, lanes: usize) -> bool {
    let counts = [
        rows(tape, lanes),
        tape.passed,
        tape.noises,
        tape.outputs.len(),
    ];
    let most = i32::MAX as usize / (lanes * size_of::<f64>());
    counts.iter().all(|&count| count <= most)
}

/// How many rows of `lanes` values the slots and the packed table take.
pub fn rows(tape: &Tape, lanes: usize) -> usize {
    if lanes == 1 {
        return tape.slots;
    }
    tape.slots + (2 * tape.uniform.len()).div_ceil(lanes)
}

/// Copies the shared values from their slots into the table, twice each: V8 spends an instruction more on a splat.
pub fn pack<const N: usize>(tape: &Tape, rows: &mut [[f64; N]]) {
    let (slots, table) = rows.split_at_mut(tape.slots);
    let pairs = table.as_flattened_mut().as_chunks_mut().0.iter_mut();
    for (pair, &slot) in pairs.zip(&tape.uniform) {
        *pair = [slots[slot as usize][0]; 2];
    }
}

/// How many bytes past the first slot a slot's packed value is, if it has one.
pub fn packed(tape: &Tape, lanes: u32, slot: u32) -> Option<u32> {
    let place = tape
        .uniform
        .binary_search(&slot)
        .ok()
        .filter(|_| lanes > 1)?;
    Some(8 * (tape.slots as u32 * lanes + 2 * place as u32))
}

pub fn plan(tape: &Tape, lanes: usize) -> Vec<Part> {
    assert!(
        supports(lanes) && is_addressable(tape, lanes),
        "no code can be written for this tape and {lanes} lanes"
    );
    let longest = if lanes > 4 {
        LONGEST_REPEATED
    } else {
        LONGEST_STRETCH
    };
    let is_call = |instruction: &Instruction| instruction.action.is_call();
    let runs = || {
        tape.body
            .chunk_by(|a, b| !is_call(a) && !is_call(b))
            .flat_map(|run| run.chunks(longest))
    };
    let mut made_in = vec![None; tape.slots];
    let mut needed_later = vec![false; tape.slots];
    for (index, run) in runs().enumerate() {
        for instruction in run {
            made_in[instruction.slot as usize] = (!is_call(instruction)).then_some(index);
            for operand in instruction.action.operands() {
                needed_later[operand as usize] |= made_in[operand as usize] != Some(index);
            }
        }
    }
    let mut outputs: Vec<_> = tape.outputs.iter().copied().zip(0..).collect();
    sort_by(&mut outputs, Ord::cmp);
    let steps_of = |&instruction: &Instruction| {
        let slot = instruction.slot;
        // Storing an output at once frees its register.
        let own = outputs[outputs.partition_point(|&(source, _)| source < slot)..].iter();
        let own = own
            .take_while(move |&&(source, _)| source == slot)
            .map(|&(slot, index)| Step::Output(index, slot));
        let kept = needed_later[slot as usize].then_some(Step::Keep(slot));
        [Step::Compute(instruction)]
            .into_iter()
            .chain(kept)
            .chain(own)
    };
    let parts = runs().map(|run| match *run {
        [
            Instruction {
                action: Action::Call(function, a, b),
                slot,
            },
        ] => Part::Call(Callee::Function(function), [a, b, slot], lanes),
        [
            Instruction {
                action: Action::Tail(tail, first),
                slot,
            },
        ] => Part::Call(Callee::Tail(tail), [first, first, slot], lanes),
        _ => Part::Stretch(run.iter().flat_map(steps_of).collect()),
    });
    // Outputs that no arithmetic makes are copied last.
    let copied = outputs
        .iter()
        .filter(|&&(slot, _)| made_in[slot as usize].is_none());
    let copies: Vec<_> = copied
        .map(|&(slot, index)| Step::Output(index, slot))
        .collect();
    // In a single lane, calls on adjacent slots are one call, unless one needs what another gives.
    let mut merged = Vec::new();
    for part in parts {
        match (merged.last_mut(), part) {
            (Some(Part::Call(last, firsts, count)), Part::Call(callee, slots, 1))
                if matches!(callee, Callee::Function(_))
                    && *last == callee
                    && slots == firsts.map(|first| first + *count as u32)
                    && slots[..2].iter().all(|&it| it < firsts[2])
                    && *count < Function::MOST_LANES =>
            {
                *count += 1;
            }
            (_, part) => merged.push(part),
        }
    }
    merged
        .into_iter()
        .chain(
            copies
                .chunks(LONGEST_STRETCH)
                .map(|copies| Part::Stretch(copies.to_vec())),
        )
        .collect()
}
