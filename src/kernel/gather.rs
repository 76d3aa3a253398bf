//! Lets a single lane take many calls of one function at once, as several lanes would.
//!
//! A call works on adjacent values, so the arguments of such calls are copied side by side, and their results follow.

use crate::model::{Action, Binary, Function, Instruction, Tape};
use indexmap::IndexSet;

/// Fewer calls than this are quicker one by one.
const FEWEST_CALLS: usize = 4;

pub fn gather_calls(tape: &mut Tape) {
    let runs = || {
        tape.body
            .chunk_by(|a, b| a.action.is_call() && b.action.is_call())
    };
    // A tail's own arguments must stay adjacent.
    let has_tail = tape
        .body
        .iter()
        .any(|it| matches!(it.action, Action::Tail(..)));
    if has_tail || runs().all(|run| alike(run).next().is_none()) {
        return;
    }
    // Every value of the body gets a new slot, so that each still lies after its operands.
    let mut moved: Vec<_> = (0..tape.slots as u32).collect();
    let mut body = Vec::new();
    let mut push = |action: Action| {
        let slot = (tape.slots + body.len()) as u32;
        body.push(Instruction { action, slot });
        slot
    };
    for run in runs() {
        for (function, calls) in alike(run) {
            let copy = |&[argument, _]: &[u32; 2]| {
                let argument = moved[argument as usize];
                push(Action::Binary(Binary::Min, argument, argument))
            };
            let copies: Vec<_> = calls.iter().map(copy).collect();
            for (copy, [_, result]) in copies.into_iter().zip(calls) {
                moved[result as usize] = push(Action::Call(function, copy, copy));
            }
        }
        for &Instruction { action, slot } in run {
            if moved[slot as usize] == slot {
                moved[slot as usize] = push(with_operands(action, &moved));
            }
        }
    }
    tape.slots += body.len();
    tape.body = body;
    for slot in &mut tape.outputs {
        *slot = moved[*slot as usize];
    }
}

/// The functions of one argument that a run of calls has many of, with each call's argument and result. A call that
/// needs the result of another in the run is left out.
fn alike(run: &[Instruction]) -> impl Iterator<Item = (Function, Vec<[u32; 2]>)> {
    let functions = Function::ALL
        .into_iter()
        .filter(|_| run.len() >= FEWEST_CALLS);
    functions.filter_map(|function| {
        let calls = run.iter().filter_map(|it| match it.action {
            Action::Call(own, a, b) if own == function && a == b => Some([a, it.slot]),
            _ => None,
        });
        let mut calls: Vec<_> = calls.collect();
        let results: IndexSet<_> = run.iter().map(|it| it.slot).collect();
        calls.retain(|[argument, _]| !results.contains(argument));
        (calls.len() >= FEWEST_CALLS).then_some((function, calls))
    })
}

fn with_operands(action: Action, moved: &[u32]) -> Action {
    let new = |slot: u32| moved[slot as usize];
    match action {
        Action::Passed(_) | Action::Noise(_) | Action::Tail(..) => action,
        Action::Unary(unary, a) => Action::Unary(unary, new(a)),
        Action::Binary(binary, a, b) => Action::Binary(binary, new(a), new(b)),
        Action::Call(function, a, b) => Action::Call(function, new(a), new(b)),
        Action::Select(a, b, c) => Action::Select(new(a), new(b), new(c)),
        Action::RootTimesNoise(a, noise) => Action::RootTimesNoise(new(a), noise),
    }
}
