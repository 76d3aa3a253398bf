//! The functions that take a call, each compiled once as a loop over lanes, for generated code and the interpreter.

use crate::model::{Function, Tail};
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// What generated code imports: a function of the lanes at two addresses, written to a third, and their number,
/// which is from 1 to [`Function::MOST_LANES`].
pub type Import = unsafe extern "C" fn(*const f64, *const f64, *mut f64, usize);

/// What a call is to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    Function(Function),
    Tail(Tail),
}

impl Callee {
    /// What a module imports it as.
    pub fn name(self) -> String {
        match self {
            Self::Function(function) => format!("{function:?}"),
            Self::Tail(tail) => format!("{tail:?}"),
        }
    }

    fn import(self) -> Import {
        match self {
            Self::Function(function) => IMPORTS[function as usize],
            Self::Tail(tail) => TAILS[tail as usize],
        }
    }

    #[cfg(all(target_arch = "x86_64", unix))]
    pub fn with_avx2(self) -> Import {
        match self {
            Self::Function(function) => WITH_AVX2[function as usize],
            Self::Tail(_) => self.import(),
        }
    }
}

const TAILS: [Import; Tail::ALL.len()] = [tail::<0>, tail::<1>, tail::<2>, tail::<3>];

const IMPORTS: [Import; Function::ALL.len()] = [
    each::<0>, each::<1>, each::<2>, each::<3>, each::<4>, each::<5>, each::<6>, each::<7>,
    each::<8>, each::<9>, each::<10>, each::<11>, each::<12>,
];

/// The same with wider vectors, for machine code that needs them anyway.
#[cfg(all(target_arch = "x86_64", unix))]
const WITH_AVX2: [Import; Function::ALL.len()] = {
    #[target_feature(enable = "avx2")]
    unsafe extern "C" fn wide<const INDEX: usize>(
        x: *const f64,
        y: *const f64,
        out: *mut f64,
        lanes: usize,
    ) {
        // SAFETY: as the caller promised.
        unsafe { each::<INDEX>(x, y, out, lanes) }
    }
    [
        wide::<0>, wide::<1>, wide::<2>, wide::<3>, wide::<4>, wide::<5>, wide::<6>, wide::<7>,
        wide::<8>, wide::<9>, wide::<10>, wide::<11>, wide::<12>,
    ]
};

/// # Safety
/// Each address holds `lanes` values, and the last overlaps neither of the others.
#[inline(always)]
unsafe extern "C" fn each<const INDEX: usize>(
    x: *const f64,
    y: *const f64,
    out: *mut f64,
    lanes: usize,
) {
    // As parameters, the slices are known not to overlap, which lets the loop be vectorised without checks.
    #[inline(always)]
    fn over<const INDEX: usize>(x: &[f64], y: &[f64], out: &mut [f64]) {
        let is_level = |values: &[f64]| {
            values
                .iter()
                .all(|value| value.to_bits() == values[0].to_bits())
        };
        match out {
            [only] => *only = Function::ALL[INDEX].apply(x[0], y[0]),
            // As for a function of time alone.
            _ if is_level(x) && is_level(y) => out.fill(Function::ALL[INDEX].apply(x[0], y[0])),
            _ => Function::ALL[INDEX].apply_each(x, y, out),
        }
    }
    // SAFETY: as the caller promised.
    unsafe {
        over::<INDEX>(
            from_raw_parts(x, lanes),
            from_raw_parts(y, lanes),
            from_raw_parts_mut(out, lanes),
        )
    }
}

/// # Safety
/// `arguments` holds `lanes` values of each argument in turn, and `out` holds `lanes` values that do not overlap them.
unsafe extern "C" fn tail<const INDEX: usize>(
    arguments: *const f64,
    _: *const f64,
    out: *mut f64,
    lanes: usize,
) {
    // SAFETY: as the caller promised.
    unsafe {
        call_tail(
            Tail::ALL[INDEX],
            from_raw_parts(arguments, Tail::ARGUMENTS * lanes),
            from_raw_parts_mut(out, lanes),
        )
    }
}

/// `arguments` holds the lanes of each argument in turn.
pub fn call_tail(tail: Tail, arguments: &[f64], out: &mut [f64]) {
    let lanes = out.len();
    for (lane, out) in out.iter_mut().enumerate() {
        *out = tail.apply(std::array::from_fn(|index| arguments[index * lanes + lane]));
    }
}

/// The function that a module imports under `name`.
pub fn import(name: &str) -> Option<Import> {
    let functions = Function::ALL.into_iter().map(Callee::Function);
    let mut callees = functions.chain(Tail::ALL.map(Callee::Tail));
    callees
        .find(|callee| callee.name() == name)
        .map(Callee::import)
}

pub fn call<const N: usize>(function: Function, x: &[f64; N], y: &[f64; N], out: &mut [f64; N]) {
    // SAFETY: each array has N values, and `out` is borrowed alone.
    unsafe { IMPORTS[function as usize](x.as_ptr(), y.as_ptr(), out.as_mut_ptr(), N) }
}
