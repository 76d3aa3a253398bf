//! Generated code once it is loaded, and what makes it.

use crate::model::Tape;
use std::any::Any;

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
