//! Runs a tape one instruction at a time, each across all the lanes, which shares out the cost of choosing it.

use crate::model::{Action, Binary, Instruction, Tape, Unary};
use std::array::from_fn;

pub fn evaluate<const N: usize>(
    tape: &Tape,
    slots: &mut [[f64; N]],
    passed: &[[f64; N]],
    noises: &[[f32; N]],
    out: &mut [[f64; N]],
) {
    execute(&tape.body, slots, passed, noises);
    for (value, &slot) in out.iter_mut().zip(&tape.outputs) {
        *value = slots[slot as usize];
    }
}

#[inline]
pub fn execute<const N: usize>(
    list: &[Instruction],
    slots: &mut [[f64; N]],
    passed: &[[f64; N]],
    noises: &[[f32; N]],
) {
    for &Instruction { action, slot } in list {
        let (earlier, rest) = slots.split_at_mut(slot as usize);
        let at = |operand: u32| &earlier[operand as usize];
        let out = &mut rest[0];
        // Naming each operation here gives it a loop of its own, which the compiler can vectorise.
        macro_rules! each {
            ($op:expr, $kind:ident: $($name:ident)*; $apply:expr) => {
                match $op { $($kind::$name => *out = from_fn(|lane| $apply($kind::$name, lane))),* }
            };
        }
        match action {
            Action::Passed(index) => *out = passed[index as usize],
            Action::Noise(index) => *out = noises[index as usize].map(f64::from),
            Action::RootTimesNoise(a, index) => {
                let a = at(a);
                let noise = &noises[index as usize];
                *out = from_fn(|lane| ((a[lane] as f32).sqrt() * noise[lane]).into());
            }
            Action::Unary(unary, a) => {
                let a = at(a);
                each!(unary, Unary: Negate Abs Sqrt RoughSqrt; |op: Unary, lane: usize| op.apply(a[lane]));
            }
            Action::Binary(binary, a, b) => {
                let a = at(a);
                let b = at(b);
                each!(binary, Binary: Add Subtract Multiply Divide Min Max Less LessOrEqual Equal;
                    |op: Binary, lane: usize| op.apply(a[lane], b[lane]));
            }
            Action::Call(function, a, b) => super::calls::call(function, at(a), at(b), out),
            Action::Tail(tail, first) => {
                super::calls::call_tail(tail, earlier[first as usize..].as_flattened(), out);
            }
            Action::Select(test, yes, no) => {
                let test = at(test);
                let yes = at(yes);
                let no = at(no);
                *out = from_fn(|lane| {
                    if test[lane] != 0.0 {
                        yes[lane]
                    } else {
                        no[lane]
                    }
                });
            }
        }
    }
}
