//! Generated code once it is loaded: how a host plugs in its loader, and the self-check that code must pass.

use super::{generate, interpreter};
use crate::math::Seed;
use crate::model::Tape;
use indexmap::IndexMap;
use rand::RngExt;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A generated function. It takes the addresses of the slots, the passed values, the noises and the outputs.
pub type Entry = unsafe extern "C" fn(*mut f64, *const f64, *const f32, *mut f64);

/// Loads a module made by [`generate`] into this program's own memory and function table.
type Compiler = fn(&[u8]) -> Option<Compiled>;

pub struct Compiled {
    pub entry: Entry,
    /// Frees the entry's place in the function table.
    pub release: fn(Entry),
}

/// How many loaded kernels are kept for reuse, so that the engine's optimised code for them is too.
const KEPT: usize = 48;

thread_local! {
    static COMPILER: Cell<Option<Compiler>> = const { Cell::new(None) };
    /// By the module's hash, the most recently used last.
    static LOADED: RefCell<IndexMap<u128, Option<Rc<Compiled>>>> = RefCell::default();
}

/// Makes this thread's kernels run as generated code.
///
/// # Safety
/// `compiler` must return the export [`super::ENTRY`] of the module that it is given, instantiated with this
/// program's memory and with [`super::import`]'s functions.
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

impl Drop for Compiled {
    fn drop(&mut self) {
        (self.release)(self.entry);
    }
}

pub fn compile<const N: usize>(tape: &Tape) -> Option<Rc<Compiled>> {
    let compiler = COMPILER.get()?;
    let module = generate(tape, N);
    let key = xxhash_rust::xxh3::xxh3_128(&module);
    LOADED.with_borrow_mut(|loaded| {
        let load = || compiler(&module).filter(|compiled| agrees::<N>(tape, compiled)).map(Rc::new);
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
        (0..count).map(|_| std::array::from_fn(|_| rng.random_range(-0.25..2.0))).collect()
    };
    let (mut slots, passed) = (random(tape.slots), random(tape.passed));
    let noises: Vec<_> = random(tape.noises).iter().map(|lanes| lanes.map(|value| value as f32)).collect();
    let (mut expected, mut found) = (random(tape.outputs.len()), random(tape.outputs.len()));
    interpreter::evaluate(tape, &mut slots.clone(), &passed, &noises, &mut expected);
    // SAFETY: every slice was sized from the tape.
    unsafe { compiled.call(&mut slots, &passed, &noises, &mut found) };
    let same = |(a, b): (&f64, &f64)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    expected.as_flattened().iter().zip(found.as_flattened()).all(same)
}
