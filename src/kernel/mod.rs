//! Evaluates a tape over a block of lanes, each lane a run of its own.
//!
//! In a browser the tape becomes a WebAssembly function, and on x86-64 machine code. The interpreter serves other
//! processors, is the oracle for tests, and takes over when generated code fails its self-check. All give the same bits.

mod aligned;
mod calls;
mod compiled;
mod gather;
mod interpreter;
mod loader;
mod plan;
mod wasm;
#[cfg(all(target_arch = "x86_64", unix))]
mod x86;

pub use aligned::Aligned;
pub use calls::{Import, import};
pub use compiled::{Compiled, Compiler, Entry};
pub use loader::set_compiler;
pub use wasm::{ENTRY, HOST, MEMORY, generate};

use crate::model::{Graph, Node, Signature, Tape};
use std::rc::Rc;

/// The width of a block of stochastic runs.
pub const LANES: usize = 16;

/// A kernel has 1, 4, 8, 12 or 16 lanes:
///
/// ```
/// # use isocline::{kernel::Kernel, model::{Graph, Signature}};
/// Kernel::<4>::new(&Graph::default(), &Signature::default(), &[]);
/// ```
///
/// Generated code would run past the end of any other number, so it does not compile:
///
/// ```compile_fail,E0080
/// # use isocline::{kernel::Kernel, model::{Graph, Signature}};
/// Kernel::<6>::new(&Graph::default(), &Signature::default(), &[]);
/// ```
///
/// ```compile_fail,E0080
/// # use isocline::{kernel::Kernel, model::{Graph, Signature}};
/// Kernel::<20>::interpreted(&Graph::default(), &Signature::default(), &[]);
/// ```
pub struct Kernel<const N: usize> {
    tape: Tape,
    slots: Aligned<f64, N>,
    compiled: Option<Rc<Compiled>>,
}

impl<const N: usize> Kernel<N> {
    pub fn new(graph: &Graph, signature: &Signature, outputs: &[Node]) -> Self {
        let mut tape = Tape::new(graph, signature, outputs);
        if N == 1 {
            gather::gather_calls(&mut tape);
        }
        let mut kernel = Self::of_tape(tape);
        kernel.compiled = loader::compile::<N>(&kernel.tape);
        kernel
    }

    /// For what runs too seldom to repay compiling.
    pub fn interpreted(graph: &Graph, signature: &Signature, outputs: &[Node]) -> Self {
        Self::of_tape(Tape::new(graph, signature, outputs))
    }

    fn of_tape(tape: Tape) -> Self {
        const { assert!(plan::supports(N), "a kernel has 1, 4, 8, 12 or 16 lanes") };
        let mut slots = Aligned::zeros(plan::rows(&tape, N));
        for &(slot, bits) in &tape.constants {
            slots[slot as usize] = [f64::from_bits(bits); N];
        }
        plan::pack(&tape, &mut slots);
        Self {
            tape,
            slots,
            compiled: None,
        }
    }

    pub fn outputs(&self) -> usize {
        self.tape.outputs.len()
    }

    /// How many instructions a call runs.
    pub fn instructions(&self) -> usize {
        self.tape.body.len()
    }

    pub fn is_compiled(&self) -> bool {
        self.compiled.is_some()
    }

    /// The memory that generated code is given.
    pub fn slots(&self) -> &[[f64; N]] {
        &self.slots
    }

    /// Sets the fixed variables, and computes what depends on them alone.
    pub fn fix(&mut self, values: &[[f64; N]]) {
        self.slots[..self.tape.fixed].copy_from_slice(values);
        interpreter::execute(&self.tape.setup, &mut self.slots, &[], &[]);
        plan::pack(&self.tape, &mut self.slots);
    }

    /// The live variables, to be set before a call.
    #[inline]
    pub fn live(&mut self) -> &mut [[f64; N]] {
        &mut self.slots[self.tape.fixed..][..self.tape.live]
    }

    /// Slices may be longer than the tape needs.
    #[inline]
    pub fn call(&mut self, passed: &[[f64; N]], noises: &[[f32; N]], out: &mut [[f64; N]]) {
        let tape = &self.tape;
        assert!(
            passed.len() >= tape.passed
                && noises.len() >= tape.noises
                && out.len() >= tape.outputs.len()
        );
        match &self.compiled {
            // SAFETY: the code was generated from this tape, and the slices have just been checked against it.
            Some(compiled) => unsafe { compiled.call(&mut self.slots, passed, noises, out) },
            None => interpreter::evaluate(tape, &mut self.slots, passed, noises, out),
        }
    }

    /// A call without noises, on plain slices that hold one row of lanes after another.
    #[inline]
    pub fn call_flat(&mut self, passed: &[f64], out: &mut [f64]) {
        self.call(passed.as_chunks().0, &[], out.as_chunks_mut().0);
    }
}

/// A single lane takes plain slices.
impl Kernel<1> {
    pub fn fix_one(&mut self, values: &[f64]) {
        self.fix(values.as_chunks().0);
    }

    #[inline]
    pub fn live_one(&mut self) -> &mut [f64] {
        self.live().as_flattened_mut()
    }

    #[inline]
    pub fn call_one(&mut self, passed: &[f64], out: &mut [f64]) {
        self.call_flat(passed, out);
    }
}
