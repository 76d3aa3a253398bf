//! A tape as a WebAssembly module with one function, over the memory of the program that loads it.
//!
//! The body is cut into stretches of arithmetic with calls between them. Within a stretch values stay in locals, and
//! a block is worked through two lanes at a time; only what a later stretch or a call needs is written to its slot.

use crate::model::{Action, Binary, Function, Instruction, Tape, Unary};
use indexmap::{IndexMap, IndexSet};
use wasm_encoder::{self as wasm, InstructionSink, MemArg, ValType};

/// The module that every import comes from. Functions are imported by the names that [`super::import`] knows.
pub const HOST: &str = "host";
pub const MEMORY: &str = "memory";
pub const ENTRY: &str = "kernel";

/// Engines limit a function's locals, and allocate registers badly when there are very many.
const LONGEST_STRETCH: usize = 4096;

// The locals: four parameters, the same four advanced to the lanes in hand, then the values.
const SLOTS: u32 = 0;
const PASSED: u32 = 1;
const NOISES: u32 = 2;
const OUT: u32 = 3;
const CURSOR: u32 = 4;
const VALUES: u32 = 8;

/// `lanes` is 1 or even.
pub fn generate(tape: &Tape, lanes: usize) -> Vec<u8> {
    let is_call = |instruction: &Instruction| matches!(instruction.action, Action::Call(..));
    let stretches = tape.body.chunk_by(|a, b| !is_call(a) && !is_call(b)).flat_map(|run| run.chunks(LONGEST_STRETCH));
    let mut stretches: Vec<_> = stretches.collect();
    // Outputs that no arithmetic makes are copied by the last stretch, so there must be one.
    if stretches.last().is_none_or(|last| is_call(&last[0])) {
        stretches.push(&[]);
    }
    let mut made_in = vec![None; tape.slots];
    let mut needed_later = vec![false; tape.slots];
    for (index, stretch) in stretches.iter().enumerate() {
        for instruction in *stretch {
            made_in[instruction.slot as usize] = (!is_call(instruction)).then_some(index);
            for operand in instruction.action.operands() {
                needed_later[operand as usize] |= made_in[operand as usize] != Some(index);
            }
        }
    }

    let value_type = if lanes == 1 { ValType::F64 } else { ValType::V128 };
    let longest = stretches.iter().map(|stretch| stretch.len()).max().unwrap_or(0);
    let mut function = wasm::Function::new([(4, ValType::I32), (longest as u32, value_type)]);
    let mut writer = Writer { code: function.instructions(), lanes: lanes as u32, locals: IndexMap::new() };
    let mut imports = IndexSet::new();
    for (index, stretch) in stretches.iter().enumerate() {
        if let [Instruction { action: Action::Call(callee, a, b), slot }] = stretch {
            writer.call(imports.insert_full(*callee).0 as u32, [*a, *b, *slot]);
        } else {
            let is_here = |&(_, slot): &(u32, u32)| made_in[slot as usize].unwrap_or(stretches.len() - 1) == index;
            writer.stretch(stretch, &needed_later, (0..).zip(tape.outputs.iter().copied()).filter(is_here));
        }
    }
    writer.code.end();
    module(&imports, &function)
}

fn module(functions: &IndexSet<Function>, entry: &wasm::Function) -> Vec<u8> {
    let mut types = wasm::TypeSection::new();
    types.ty().function([ValType::I32; 4], []);
    let mut imports = wasm::ImportSection::new();
    let memory = wasm::MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
    imports.import(HOST, MEMORY, memory);
    for function in functions {
        imports.import(HOST, &format!("{function:?}"), wasm::EntityType::Function(0));
    }
    let mut module = wasm::Module::new();
    module.section(&types).section(&imports).section(wasm::FunctionSection::new().function(0));
    module.section(wasm::ExportSection::new().export(ENTRY, wasm::ExportKind::Func, functions.len() as u32));
    module.section(wasm::CodeSection::new().function(entry));
    module.finish()
}

struct Writer<'a> {
    code: InstructionSink<'a>,
    lanes: u32,
    /// The slots whose values the present stretch holds in locals.
    locals: IndexMap<u32, u32>,
}

/// Writes the scalar or the vector form of an instruction.
macro_rules! either {
    ($writer:ident, $scalar:ident, $vector:ident $(, $argument:expr)?) => {
        if $writer.lanes == 1 { $writer.code.$scalar($($argument)?) } else { $writer.code.$vector($($argument)?) }
    };
}

impl Writer<'_> {
    fn call(&mut self, import: u32, slots: [u32; 3]) {
        for slot in slots {
            self.code.local_get(SLOTS).i32_const((slot * self.lanes * 8) as i32).i32_add();
        }
        self.code.i32_const(self.lanes as i32).call(import);
    }

    /// `outputs` pairs an output's index with its slot.
    fn stretch(&mut self, stretch: &[Instruction], needed_later: &[bool], outputs: impl Iterator<Item = (u32, u32)>) {
        self.locals.clear();
        for base in [SLOTS, PASSED, NOISES, OUT] {
            self.code.local_get(base).local_set(CURSOR + base);
        }
        self.code.loop_(wasm::BlockType::Empty);
        let mut outputs: Vec<_> = outputs.collect();
        outputs.sort_by_key(|&(_, slot)| slot);
        for (local, &Instruction { action, slot }) in (VALUES..).zip(stretch) {
            self.compute(action);
            self.code.local_set(local);
            self.locals.insert(slot, local);
            if needed_later[slot as usize] {
                self.store(SLOTS, slot, slot);
            }
            // Storing an output at once frees its register.
            let first = outputs.partition_point(|&(_, source)| source < slot);
            for &(index, _) in outputs[first..].iter().take_while(|&&(_, source)| source == slot) {
                self.store(OUT, index, slot);
            }
        }
        for (index, slot) in outputs {
            if !self.locals.contains_key(&slot) {
                self.store(OUT, index, slot);
            }
        }
        if self.lanes > 1 {
            for (base, bytes) in [(SLOTS, 16), (PASSED, 16), (NOISES, 8), (OUT, 16)] {
                self.code.local_get(CURSOR + base).i32_const(bytes).i32_add().local_set(CURSOR + base);
            }
            self.code
                .local_get(CURSOR + OUT)
                .local_get(OUT)
                .i32_sub()
                .i32_const(self.lanes as i32 * 8)
                .i32_ne()
                .br_if(0);
        }
        self.code.end();
    }

    fn address(&self, index: u32, bytes: u32) -> MemArg {
        MemArg {
            offset: u64::from(index * self.lanes * bytes),
            align: 2,
            target: wasm::MemArgTarget::Memory(0),
            ordering: None,
        }
    }

    fn load(&mut self, base: u32, index: u32) {
        let address = self.address(index, 8);
        self.code.local_get(CURSOR + base);
        either!(self, f64_load, v128_load, address);
    }

    fn store(&mut self, base: u32, index: u32, slot: u32) {
        let address = self.address(index, 8);
        self.code.local_get(CURSOR + base);
        self.push(slot);
        either!(self, f64_store, v128_store, address);
    }

    fn push(&mut self, slot: u32) {
        match self.locals.get(&slot) {
            Some(&local) => drop(self.code.local_get(local)),
            None => self.load(SLOTS, slot),
        }
    }

    fn constant(&mut self, value: f64) {
        self.code.f64_const(value.into());
        if self.lanes > 1 {
            self.code.f64x2_splat();
        }
    }

    fn compute(&mut self, action: Action) {
        match action {
            Action::Passed(index) => self.load(PASSED, index),
            Action::Noise(index) => {
                let address = self.address(index, 4);
                self.code.local_get(CURSOR + NOISES);
                either!(self, f32_load, v128_load64_zero, address);
                either!(self, f64_promote_f32, f64x2_promote_low_f32x4);
            }
            Action::Unary(unary, a) => {
                self.push(a);
                match unary {
                    Unary::Negate => either!(self, f64_neg, f64x2_neg),
                    Unary::Abs => either!(self, f64_abs, f64x2_abs),
                    Unary::Sqrt => either!(self, f64_sqrt, f64x2_sqrt),
                    Unary::RoughSqrt if self.lanes == 1 => self.code.f32_demote_f64().f32_sqrt().f64_promote_f32(),
                    Unary::RoughSqrt => self.code.f32x4_demote_f64x2_zero().f32x4_sqrt().f64x2_promote_low_f32x4(),
                };
            }
            Action::Binary(binary, a, b) => self.binary(binary, a, b),
            Action::Select(test, yes, no) => {
                [yes, no, test].into_iter().for_each(|slot| self.push(slot));
                self.constant(0.0);
                either!(self, f64_ne, f64x2_ne);
                either!(self, select, v128_bitselect);
            }
            Action::Call(..) => unreachable!("calls stand between stretches"),
        }
    }

    fn binary(&mut self, binary: Binary, a: u32, b: u32) {
        if self.lanes == 1 && matches!(binary, Binary::Min | Binary::Max) {
            // The scalar instructions treat NaN differently from the vector ones.
            self.push(b);
            self.push(a);
        } else if binary.compares() {
            self.constant(1.0);
            self.constant(0.0);
        }
        self.push(a);
        self.push(b);
        match binary {
            Binary::Add => either!(self, f64_add, f64x2_add),
            Binary::Subtract => either!(self, f64_sub, f64x2_sub),
            Binary::Multiply => either!(self, f64_mul, f64x2_mul),
            Binary::Divide => either!(self, f64_div, f64x2_div),
            Binary::Min if self.lanes == 1 => self.code.f64_gt().select(),
            Binary::Max if self.lanes == 1 => self.code.f64_lt().select(),
            Binary::Min => self.code.f64x2_pmin(),
            Binary::Max => self.code.f64x2_pmax(),
            Binary::Less => either!(self, f64_lt, f64x2_lt),
            Binary::LessOrEqual => either!(self, f64_le, f64x2_le),
            Binary::Equal => either!(self, f64_eq, f64x2_eq),
        };
        if binary.compares() {
            either!(self, select, v128_bitselect);
        }
    }
}
