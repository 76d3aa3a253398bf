//! How a host plugs in its compiler, the code that is kept for reuse, and the self-check that new code must pass.

use super::{Compiled, Compiler, interpreter, plan};
use crate::math::Seed;
use crate::model::Tape;
use indexmap::IndexMap;
use rand::RngExt;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

/// The self-check's values: mostly where logs and roots exist, with enough below zero to try each test both ways.
const TRIAL_VALUES: Range<f64> = -0.25..2.0;

#[cfg(all(target_arch = "x86_64", unix))]
const NATIVE: Option<Compiler> = Some(super::x86::COMPILER);
#[cfg(not(all(target_arch = "x86_64", unix)))]
const NATIVE: Option<Compiler> = None;

/// How many loaded kernels are kept for reuse, so that the engine's optimised code for them is too.
const KEPT: usize = 48;

thread_local! {
    static COMPILER: Cell<Option<Compiler>> = const { Cell::new(NATIVE) };
    /// By the code's hash, the most recently used last.
    static LOADED: RefCell<IndexMap<u128, Option<Rc<Compiled>>>> = RefCell::default();
}

/// Makes this thread's kernels run as generated code.
///
/// # Safety
/// What `compiler` loads must touch only the memory that its tape names.
pub unsafe fn set_compiler(compiler: Compiler) {
    COMPILER.set(Some(compiler));
}

pub fn compile<const N: usize>(tape: &Tape) -> Option<Rc<Compiled>> {
    let compiler = COMPILER.get().filter(|_| plan::is_addressable(tape, N))?;
    let code = (compiler.generate)(tape, N);
    let key = xxhash_rust::xxh3::xxh3_128(&code);
    LOADED.with_borrow_mut(|loaded| {
        let load = || {
            (compiler.load)(&code)
                .filter(|compiled| agrees::<N>(tape, compiled))
                .map(Rc::new)
        };
        let compiled = loaded.shift_remove(&key).unwrap_or_else(load);
        if loaded.len() >= KEPT {
            loaded.shift_remove_index(0);
        }
        loaded.insert(key, compiled.clone());
        compiled
    })
}

/// Browsers have miscompiled SIMD before, so new code must match the interpreter on random values.
fn agrees<const N: usize>(tape: &Tape, compiled: &Compiled) -> bool {
    let mut rng = Seed(0).rng();
    let mut random = |count| -> Vec<[f64; N]> {
        (0..count)
            .map(|_| std::array::from_fn(|_| rng.random_range(TRIAL_VALUES)))
            .collect()
    };
    let mut slots = random(plan::rows(tape, N));
    let passed = random(tape.passed);
    for &slot in &tape.uniform {
        slots[slot as usize] = [slots[slot as usize][0]; N];
    }
    plan::pack(tape, &mut slots);
    let noises: Vec<_> = random(tape.noises)
        .iter()
        .map(|lanes| lanes.map(|value| value as f32))
        .collect();
    let mut expected = random(tape.outputs.len());
    let mut found = random(tape.outputs.len());
    interpreter::evaluate(tape, &mut slots.clone(), &passed, &noises, &mut expected);
    // SAFETY: every slice was sized from the tape.
    unsafe { compiled.call(&mut slots, &passed, &noises, &mut found) };
    let same = |(a, b): (&f64, &f64)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    expected
        .as_flattened()
        .iter()
        .zip(found.as_flattened())
        .all(same)
}
