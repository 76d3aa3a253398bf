//! A tape as a WebAssembly module with one function, over the memory of the program that loads it.
//!
//! A block is worked through four lanes at a time, as two vectors that take turns. They hide each other's latency,
//! share the loading of constants, and fill one vector of single precision.

use super::calls::Callee;
use super::plan::{Part, Step, packed, plan};
use crate::model::{Action, Binary, Instruction, Tape, Unary};
use indexmap::{IndexMap, IndexSet};
use wasm_encoder::{self as wasm, InstructionSink, MemArg, ValType};

/// The module that every import comes from. Functions are imported by the names that [`super::import`] knows.
pub const HOST: &str = "host";
pub const MEMORY: &str = "memory";
pub const ENTRY: &str = "kernel";

/// A stretch of up to this many steps is written out for every group of lanes, and a longer one is a loop.
const LONGEST_UNROLLED: usize = 128;

// The locals: four parameters, the same four advanced to the lanes in hand, three for operands, then the values.
const SLOTS: u32 = 0;
const PASSED: u32 = 1;
const NOISES: u32 = 2;
const OUT: u32 = 3;
const CURSOR: u32 = 4;
const OPERANDS: u32 = 8;
const VALUES: u32 = 11;

/// Shuffles that join the low halves of two vectors, and that bring down the high half of one.
const LOW_HALVES: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23];
const HIGH_HALF: [u8; 16] = [8, 9, 10, 11, 12, 13, 14, 15, 8, 9, 10, 11, 12, 13, 14, 15];

/// Panics unless a [`super::Kernel`] can have so many lanes.
pub fn generate(tape: &Tape, lanes: usize) -> Vec<u8> {
    let parts = plan(tape, lanes);
    let (value_type, vectors) = if lanes == 1 {
        (ValType::F64, 1)
    } else {
        (ValType::V128, 2)
    };
    let most_held = parts
        .iter()
        .map(|part| {
            if let Part::Stretch(steps) = part {
                held_by(steps)
            } else {
                0
            }
        })
        .max();
    let values = VALUES - OPERANDS + vectors * most_held.unwrap_or(0) as u32;
    let mut function = wasm::Function::new([(4, ValType::I32), (values, value_type)]);
    let code = function.instructions();
    let lanes = lanes as u32;
    let mut writer = Writer {
        code,
        lanes,
        vectors,
        first_lane: 0,
        tape,
        locals: IndexMap::new(),
    };
    let mut imports = IndexSet::new();
    for part in parts {
        match part {
            Part::Call(callee, slots, count) => {
                writer.call(imports.insert_full(callee).0 as u32, slots, count)
            }
            Part::Stretch(steps) => writer.stretch(&steps),
        }
    }
    writer.code.end();
    module(&imports, &function)
}

/// How many slots a stretch reads or makes.
fn held_by(steps: &[Step]) -> usize {
    let made = steps.iter().filter_map(|step| {
        if let Step::Compute(instruction) = step {
            Some(instruction.slot)
        } else {
            None
        }
    });
    steps
        .iter()
        .flat_map(|step| step.reads())
        .chain(made)
        .collect::<IndexSet<_>>()
        .len()
}

fn module(functions: &IndexSet<Callee>, entry: &wasm::Function) -> Vec<u8> {
    let mut types = wasm::TypeSection::new();
    types.ty().function([ValType::I32; 4], []);
    let mut imports = wasm::ImportSection::new();
    let memory = wasm::MemoryType {
        minimum: 0,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    };
    imports.import(HOST, MEMORY, memory);
    for function in functions {
        imports.import(HOST, &function.name(), wasm::EntityType::Function(0));
    }
    let mut module = wasm::Module::new();
    module
        .section(&types)
        .section(&imports)
        .section(wasm::FunctionSection::new().function(0));
    module.section(wasm::ExportSection::new().export(
        ENTRY,
        wasm::ExportKind::Func,
        functions.len() as u32,
    ));
    module.section(wasm::CodeSection::new().function(entry));
    module.finish()
}

fn at(offset: u32) -> MemArg {
    MemArg {
        offset: offset.into(),
        align: 2,
        target: wasm::MemArgTarget::Memory(0),
        ordering: None,
    }
}

struct Writer<'a> {
    code: InstructionSink<'a>,
    lanes: u32,
    /// How many values make a group of lanes.
    vectors: u32,
    /// Where the group in hand begins, counting from the cursors.
    first_lane: u32,
    tape: &'a Tape,
    /// The slots whose values the present stretch holds, each with the first of its locals.
    locals: IndexMap<u32, u32>,
}

/// Where the values of an operand are.
#[derive(Clone, Copy)]
enum Source {
    Locals(u32),
    /// One local serves every vector.
    Shared(u32),
}

/// Writes the scalar or the vector form of an instruction.
macro_rules! either {
    ($writer:ident, $scalar:ident, $vector:ident $(, $argument:expr)?) => {
        if $writer.lanes == 1 { $writer.code.$scalar($($argument)?) } else { $writer.code.$vector($($argument)?) }
    };
}

impl Writer<'_> {
    fn call(&mut self, import: u32, slots: [u32; 3], count: usize) {
        for slot in slots {
            self.code
                .local_get(SLOTS)
                .i32_const((slot * self.lanes * 8) as i32)
                .i32_add();
        }
        self.code.i32_const(count as i32).call(import);
    }

    fn stretch(&mut self, steps: &[Step]) {
        for base in [SLOTS, PASSED, NOISES, OUT] {
            self.code.local_get(base).local_set(CURSOR + base);
        }
        if self.lanes == 1 || steps.len() <= LONGEST_UNROLLED {
            for first_lane in (0..self.lanes).step_by(4) {
                self.group(steps, first_lane);
            }
            return;
        }
        self.code.loop_(wasm::BlockType::Empty);
        self.group(steps, 0);
        for (base, bytes) in [(SLOTS, 32), (PASSED, 32), (NOISES, 16), (OUT, 32)] {
            self.code
                .local_get(CURSOR + base)
                .i32_const(bytes)
                .i32_add()
                .local_set(CURSOR + base);
        }
        self.code
            .local_get(CURSOR + OUT)
            .local_get(OUT)
            .i32_sub()
            .i32_const(self.lanes as i32 * 8)
            .i32_ne();
        self.code.br_if(0).end();
    }

    fn group(&mut self, steps: &[Step], first_lane: u32) {
        self.first_lane = first_lane;
        self.locals.clear();
        for &step in steps {
            match step {
                Step::Compute(instruction) => self.compute(instruction),
                Step::Keep(slot) => self.store(SLOTS, slot, slot),
                Step::Output(index, slot) => self.store(OUT, index, slot),
            }
        }
    }

    /// Pushes the cursor of `base`, and gives the offset from it of a vector of the item `index`.
    fn address(&mut self, base: u32, index: u32, vector: u32) -> MemArg {
        self.code.local_get(CURSOR + base);
        let bytes = if base == NOISES { 4 } else { 8 };
        at((index * self.lanes + self.first_lane + 2 * vector) * bytes)
    }

    fn load(&mut self, base: u32, index: u32, vector: u32) {
        let address = self.address(base, index, vector);
        either!(self, f64_load, v128_load, address);
    }

    fn store(&mut self, base: u32, index: u32, slot: u32) {
        let source = self.source(slot, OPERANDS);
        for vector in 0..self.vectors {
            let address = self.address(base, index, vector);
            self.push(source, vector);
            either!(self, f64_store, v128_store, address);
        }
    }

    /// Gives a slot locals for the rest of the stretch, and returns the first.
    fn hold(&mut self, slot: u32) -> u32 {
        let first = VALUES + self.vectors * self.locals.len() as u32;
        self.locals.insert(slot, first);
        first
    }

    /// Brings a slot's values into locals. One that is the same in every lane is loaded each time, into `spare`.
    fn source(&mut self, slot: u32, spare: u32) -> Source {
        if let Some(offset) = packed(self.tape, self.lanes, slot) {
            self.code
                .local_get(SLOTS)
                .v128_load(at(offset))
                .local_set(spare);
            return Source::Shared(spare);
        }
        if !self.locals.contains_key(&slot) {
            let first = self.hold(slot);
            for vector in 0..self.vectors {
                self.load(SLOTS, slot, vector);
                self.code.local_set(first + vector);
            }
        }
        Source::Locals(self.locals[&slot])
    }

    fn push(&mut self, source: Source, vector: u32) {
        self.code.local_get(match source {
            Source::Locals(first) => first + vector,
            Source::Shared(local) => local,
        });
    }

    fn constant(&mut self, value: f64) {
        self.code.f64_const(value.into());
        if self.lanes > 1 {
            self.code.f64x2_splat();
        }
    }

    fn compute(&mut self, Instruction { action, slot }: Instruction) {
        let sources: Vec<_> = action
            .operands()
            .zip(OPERANDS..)
            .map(|(slot, spare)| self.source(slot, spare))
            .collect();
        let first = self.hold(slot);
        match action {
            Action::Unary(Unary::RoughSqrt, _) => return self.rough_root(sources[0], None, first),
            Action::RootTimesNoise(_, noise) => {
                return self.rough_root(sources[0], Some(noise), first);
            }
            _ => {}
        }
        for vector in 0..self.vectors {
            match action {
                Action::Passed(index) => self.load(PASSED, index, vector),
                Action::Noise(index) => {
                    let address = self.address(NOISES, index, vector);
                    either!(self, f32_load, v128_load64_zero, address);
                    either!(self, f64_promote_f32, f64x2_promote_low_f32x4);
                }
                Action::Unary(unary, _) => {
                    self.push(sources[0], vector);
                    match unary {
                        Unary::Negate => either!(self, f64_neg, f64x2_neg),
                        Unary::Abs => either!(self, f64_abs, f64x2_abs),
                        Unary::Sqrt | Unary::RoughSqrt => either!(self, f64_sqrt, f64x2_sqrt),
                    };
                }
                Action::Binary(binary, ..) => self.binary(binary, sources[0], sources[1], vector),
                Action::Select(..) => {
                    [1, 2, 0]
                        .into_iter()
                        .for_each(|operand| self.push(sources[operand], vector));
                    self.constant(0.0);
                    either!(self, f64_ne, f64x2_ne);
                    either!(self, select, v128_bitselect);
                }
                Action::Call(..) | Action::Tail(..) | Action::RootTimesNoise(..) => {
                    unreachable!("these are written elsewhere")
                }
            }
            self.code.local_set(first + vector);
        }
    }

    /// A root in single precision, times a noise if one is given, for the whole group at once.
    fn rough_root(&mut self, radicand: Source, noise: Option<u32>, first: u32) {
        for vector in 0..self.vectors {
            self.push(radicand, vector);
            either!(self, f32_demote_f64, f32x4_demote_f64x2_zero);
        }
        if self.vectors > 1 {
            self.code.i8x16_shuffle(LOW_HALVES);
        }
        either!(self, f32_sqrt, f32x4_sqrt);
        if let Some(index) = noise {
            let address = self.address(NOISES, index, 0);
            either!(self, f32_load, v128_load, address);
            either!(self, f32_mul, f32x4_mul);
        }
        if self.vectors > 1 {
            self.code
                .local_tee(first)
                .local_get(first)
                .i8x16_shuffle(HIGH_HALF);
            self.code
                .f64x2_promote_low_f32x4()
                .local_set(first + 1)
                .local_get(first);
        }
        either!(self, f64_promote_f32, f64x2_promote_low_f32x4).local_set(first);
    }

    fn binary(&mut self, binary: Binary, a: Source, b: Source, vector: u32) {
        if self.lanes == 1 && matches!(binary, Binary::Min | Binary::Max) {
            // The scalar instructions treat NaN differently from the vector ones.
            self.push(b, vector);
            self.push(a, vector);
        }
        self.push(a, vector);
        self.push(b, vector);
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
        if binary.compares() && self.lanes == 1 {
            self.code.f64_convert_i32_u();
        } else if binary.compares() {
            // A choice between 1 and 0 would take three instructions on x86-64.
            self.constant(1.0);
            self.code.v128_and();
        }
    }
}
