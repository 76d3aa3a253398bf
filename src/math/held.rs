//! Keeps the constants of an inner loop in memory.

/// Constants that the compiler must treat as data. V8 would otherwise rebuild each vector in every turn of a loop.
#[inline(always)]
pub fn held<T, V: From<T>, const N: usize>(constants: [T; N]) -> [V; N] {
    std::hint::black_box(constants.map(V::from))
}
