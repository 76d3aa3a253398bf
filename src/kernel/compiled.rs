//! Generated code once it is loaded: how a host plugs in its loader, and the self-check that code must pass.

use super::{interpreter, plan};
use crate::math::Seed;
use crate::model::Tape;
use indexmap::IndexMap;
use rand::RngExt;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A generated function. It takes the addresses of the slots, the passed values, the noises and the outputs.
pub type Entry = unsafe extern "C" fn(*mut f64, *const f64, *const f32, *mut f64);

#[derive(Clone, Copy)]
pub struct Compiler {
    /// Code for a tape and a number of lanes.
    pub generate: fn(&Tape, usize) -> Vec<u8>,
    /// Makes that code callable.
    pub load: fn(&[u8]) -> Option<Compiled>,
}

pub struct Compiled {
    pub entry: Entry,
    /// What holds the code, and frees it when dropped.
    pub home: Box<dyn Any>,
}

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

impl Compiled {
    /// # Safety
    /// The slices must be at least as long as the tape behind this code needs.
    #[inline]
    pub(super) unsafe fn call<const N: usize>(
        &self,
        slots: &mut [[f64; N]],
        passed: &[[f64; N]],
        noises: &[[f32; N]],
        out: &mut [[f64; N]],
    ) {
        // SAFETY: as the caller promised.
        unsafe {
            (self.entry)(
                slots.as_mut_ptr().cast(),
                passed.as_ptr().cast(),
                noises.as_ptr().cast(),
                out.as_mut_ptr().cast(),
            )
        }
    }
}

pub fn compile<const N: usize>(tape: &Tape) -> Option<Rc<Compiled>> {
    let compiler = COMPILER.get()?;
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
            .map(|_| std::array::from_fn(|_| rng.random_range(-0.25..2.0)))
            .collect()
    };
    let mut slots = random(plan::rows(tape, N));
    let passed = random(tape.passed);
    tape.uniform
        .iter()
        .for_each(|&slot| slots[slot as usize] = [slots[slot as usize][0]; N]);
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
