//! Rows of lanes that begin on a cache line, so that no vector straddles two.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use std::marker::PhantomData;
use wide::f64x8;

pub struct Aligned<T, const N: usize> {
    lines: Vec<f64x8>,
    rows: usize,
    cell: PhantomData<T>,
}

impl<T: Pod, const N: usize> Aligned<T, N> {
    pub fn zeros(rows: usize) -> Self {
        let lines = (rows * size_of::<[T; N]>()).div_ceil(size_of::<f64x8>());
        Self {
            lines: vec![f64x8::ZERO; lines],
            rows,
            cell: PhantomData,
        }
    }
}

impl<T: Pod, const N: usize> std::ops::Deref for Aligned<T, N> {
    type Target = [[T; N]];

    #[inline(always)]
    fn deref(&self) -> &[[T; N]] {
        &cast_slice(&self.lines).as_chunks().0[..self.rows]
    }
}

impl<T: Pod, const N: usize> std::ops::DerefMut for Aligned<T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [[T; N]] {
        &mut cast_slice_mut(&mut self.lines).as_chunks_mut().0[..self.rows]
    }
}
