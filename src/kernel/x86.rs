//! A tape as x86-64 machine code with AVX2, for the System V calling convention, four lanes to a register.
//!
//! Straight-line code needs no compiler, only an assembler. When registers run out, the value whose next use is
//! furthest goes back to its slot (Belady's rule).

// What `dynasm!` writes converts every register's number.
#![allow(clippy::useless_conversion)]

use super::calls::Callee;
use super::plan::{Part, Step, packed, plan};
use super::{Compiled, Compiler, Entry};
use crate::model::{Action, Binary, Instruction, Tape, Unary};
use dynasmrt::mmap::MutableBuffer;
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, DynasmLabelApi, VecAssembler, dynasm};

pub const COMPILER: Compiler = Compiler { generate, load };

// The general registers that hold the four parameters: rdi, rsi, rdx and rcx. `rax` is the first lane in hand.
const SLOTS: u8 = 7;
const PASSED: u8 = 6;
const NOISES: u8 = 2;
const OUT: u8 = 1;
/// Two spare vector registers. Those below them hold values.
const FIRST: u8 = 14;
const SECOND: u8 = 15;

fn load(code: &[u8]) -> Option<Compiled> {
    let mut memory = MutableBuffer::new(code.len())
        .ok()
        .filter(|_| is_x86_feature_detected!("avx2"))?;
    memory.set_len(code.len());
    memory.copy_from_slice(code);
    let memory = memory.make_exec().ok()?;
    // SAFETY: `generate` wrote a function of this type, and `home` keeps it mapped.
    Some(Compiled {
        entry: unsafe { std::mem::transmute::<*const u8, Entry>(memory.as_ptr()) },
        home: Box::new(memory),
    })
}

macro_rules! emit {
    ($writer:ident $($instructions:tt)*) => { dynasm!($writer.code ; .arch x64 $($instructions)*) };
}

/// Writes the scalar or the vector form of some instructions.
macro_rules! either {
    ($writer:ident, [$($scalar:tt)*], [$($vector:tt)*]) => {
        if $writer.lanes == 1 { emit!($writer; $($scalar)*); } else { emit!($writer; $($vector)*); }
    };
    ($writer:ident, $scalar:ident, $vector:ident, $($register:ident),*) => {
        either!($writer, [$scalar $(Rx($register)),*], [$vector $(Ry($register)),*])
    };
}

fn generate(tape: &Tape, lanes: usize) -> Vec<u8> {
    let code = VecAssembler::new(0);
    let uses = vec![Vec::new(); tape.slots];
    let mut writer = Writer {
        tape,
        code,
        lanes: lanes as u32,
        held: Default::default(),
        uses,
    };
    for part in plan(tape, lanes) {
        match part {
            Part::Call(callee, slots, count) => writer.call(callee, slots, count),
            Part::Stretch(steps) => writer.stretch(&steps),
        }
    }
    emit!(writer; ret);
    writer.code.finalize().expect("every label is placed")
}

struct Writer<'a> {
    tape: &'a Tape,
    code: VecAssembler<X64Relocation>,
    lanes: u32,
    /// The slot whose value each register holds, and whether the slot itself has that value too.
    held: [Option<(u32, bool)>; FIRST as usize],
    /// For each slot, the steps of this stretch that have yet to read it, the next last.
    uses: Vec<Vec<usize>>,
}

impl Writer<'_> {
    fn offset(&self, index: u32, bytes: u32) -> i32 {
        (index * self.lanes * bytes) as i32
    }

    fn call(&mut self, callee: Callee, slots: [u32; 3], count: usize) {
        let [x, y, out] = slots.map(|slot| self.offset(slot, 8));
        let lanes = count as i32;
        let address = callee.with_avx2() as usize as i64;
        // A fifth register aligns the stack.
        emit!(self
            ; push rdi; push rsi; push rdx; push rcx; push rax
            ; lea rdx, [rdi + out]; lea rsi, [rdi + y]; lea rdi, [rdi + x]; mov ecx, lanes
            ; mov rax, QWORD address; call rax
            ; pop rax; pop rcx; pop rdx; pop rsi; pop rdi
        );
    }

    fn stretch(&mut self, steps: &[Step]) {
        for (at, &step) in steps.iter().enumerate().rev() {
            for slot in step.reads() {
                self.uses[slot as usize].push(at);
            }
        }
        self.held = Default::default();
        emit!(self; xor eax, eax; top:);
        for &step in steps {
            let slots = step.reads();
            let operands: Vec<_> = slots.iter().map(|&slot| self.fetch(slot)).collect();
            for slot in slots {
                self.uses[slot as usize].pop();
            }
            match step {
                Step::Compute(Instruction { action, slot }) => {
                    let result = self.claim(slot, false);
                    self.compute(
                        action,
                        std::array::from_fn(|at| operands.get(at).copied().unwrap_or(0)),
                        result,
                    );
                }
                Step::Keep(slot) => self.store(SLOTS, slot, operands[0]),
                Step::Output(index, _) => self.store(OUT, index, operands[0]),
            }
        }
        if let lanes @ 2.. = self.lanes as i32 {
            emit!(self; add eax, 4; cmp eax, lanes; jne <top; vzeroupper);
        }
    }

    fn load(&mut self, base: u8, index: u32, register: u8) {
        let at = self.offset(index, 8);
        either!(self, [vmovsd Rx(register), QWORD [Rq(base) + at]], [vmovupd Ry(register), [Rq(base) + rax * 8 + at]]);
    }

    fn store(&mut self, base: u8, index: u32, register: u8) {
        let at = self.offset(index, 8);
        either!(self, [vmovsd QWORD [Rq(base) + at], Rx(register)], [vmovupd [Rq(base) + rax * 8 + at], Ry(register)]);
    }

    /// The register that holds a slot's value, loaded if need be.
    fn fetch(&mut self, slot: u32) -> u8 {
        if let Some(register) = self
            .held
            .iter()
            .position(|held| held.is_some_and(|(held, _)| held == slot))
        {
            return register as u8;
        }
        let register = self.claim(slot, true);
        if let Some(at) = packed(self.tape, self.lanes, slot) {
            emit!(self; vbroadcastsd Ry(register), QWORD [rdi + at as i32]);
        } else {
            self.load(SLOTS, slot, register);
        }
        register
    }

    /// Gives a slot a register. What that held stays in it until it is written to.
    fn claim(&mut self, slot: u32, is_stored: bool) -> u8 {
        let next_use = |register: u8| {
            self.held[register as usize].and_then(|(slot, _)| self.uses[slot as usize].last())
        };
        let register = (0..FIRST)
            .max_by_key(|&register| next_use(register).unwrap_or(&usize::MAX))
            .unwrap_or(0);
        let is_needed = next_use(register).is_some();
        if let Some((evicted, false)) = self.held[register as usize]
            .replace((slot, is_stored))
            .filter(|_| is_needed)
        {
            self.store(SLOTS, evicted, register);
        }
        register
    }

    /// `result` may be one of the operands, so only the last instruction writes to it.
    fn compute(&mut self, action: Action, [a, b, c]: [u8; 3], result: u8) {
        match action {
            Action::Passed(index) => self.load(PASSED, index, result),
            Action::Noise(index) => {
                self.noise(index, FIRST);
                self.widen(result);
            }
            Action::Unary(Unary::RoughSqrt, _) | Action::RootTimesNoise(..) => {
                either!(self, [vcvtsd2ss Rx(FIRST), Rx(a), Rx(a)], [vcvtpd2ps Rx(FIRST), Ry(a)]);
                either!(self, [vsqrtss Rx(FIRST), Rx(FIRST), Rx(FIRST)], [vsqrtps Rx(FIRST), Rx(FIRST)]);
                if let Action::RootTimesNoise(_, index) = action {
                    self.noise(index, SECOND);
                    either!(self, [vmulss Rx(FIRST), Rx(FIRST), Rx(SECOND)], [vmulps Rx(FIRST), Rx(FIRST), Rx(SECOND)]);
                }
                self.widen(result);
            }
            Action::Unary(Unary::Sqrt, _) => {
                either!(self, [vsqrtsd Rx(result), Rx(a), Rx(a)], [vsqrtpd Ry(result), Ry(a)])
            }
            Action::Unary(Unary::Negate, _) => {
                self.constant(i64::MIN);
                either!(self, vxorpd, vxorpd, result, a, SECOND);
            }
            Action::Unary(Unary::Abs, _) => {
                self.constant(i64::MAX);
                either!(self, vandpd, vandpd, result, a, SECOND);
            }
            Action::Binary(binary, ..) => self.binary(binary, a, b, result),
            Action::Select(..) => {
                emit!(self; vxorpd Rx(FIRST), Rx(FIRST), Rx(FIRST));
                either!(self, vcmpeqsd, vcmpeqpd, FIRST, a, FIRST);
                either!(self, vblendvpd, vblendvpd, result, b, c, FIRST);
            }
            Action::Call(..) | Action::Tail(..) => unreachable!("calls stand between stretches"),
        }
    }

    fn binary(&mut self, binary: Binary, a: u8, b: u8, result: u8) {
        match binary {
            Binary::Add => either!(self, vaddsd, vaddpd, result, a, b),
            Binary::Subtract => either!(self, vsubsd, vsubpd, result, a, b),
            Binary::Multiply => either!(self, vmulsd, vmulpd, result, a, b),
            Binary::Divide => either!(self, vdivsd, vdivpd, result, a, b),
            // These two give their last operand if either is NaN.
            Binary::Min => either!(self, vminsd, vminpd, result, b, a),
            Binary::Max => either!(self, vmaxsd, vmaxpd, result, b, a),
            Binary::Less => either!(self, vcmpltsd, vcmpltpd, FIRST, a, b),
            Binary::LessOrEqual => either!(self, vcmplesd, vcmplepd, FIRST, a, b),
            Binary::Equal => either!(self, vcmpeqsd, vcmpeqpd, FIRST, a, b),
        }
        if binary.compares() {
            self.constant(1.0_f64.to_bits() as i64);
            either!(self, vandpd, vandpd, result, FIRST, SECOND);
        }
    }

    fn noise(&mut self, index: u32, register: u8) {
        let at = self.offset(index, 4);
        either!(self, [vmovss Rx(register), DWORD [Rq(NOISES) + at]], [vmovups Rx(register), [Rq(NOISES) + rax * 4 + at]]);
    }

    /// From single precision in the first spare register.
    fn widen(&mut self, result: u8) {
        either!(self, [vcvtss2sd Rx(result), Rx(FIRST), Rx(FIRST)], [vcvtps2pd Ry(result), Rx(FIRST)]);
    }

    /// Puts these bits in every lane of the second spare register.
    fn constant(&mut self, bits: i64) {
        emit!(self; mov r8, QWORD bits; vmovq Rx(SECOND), r8);
        if self.lanes > 1 {
            emit!(self; vbroadcastsd Ry(SECOND), Rx(SECOND));
        }
    }
}
