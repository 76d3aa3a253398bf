//! One feature of a block of rows, and the elementary functions on it. Those of `wide` vary by platform.

use bytemuck::cast;
use wide::{f32x4, i32x4};

/// The rows in a block.
pub const ROWS: usize = 32;
pub const VECTORS: usize = ROWS / 4;

pub type Lanes = [f32x4; VECTORS];
pub const ZEROS: Lanes = [f32x4::ZERO; VECTORS];

pub fn cells(lanes: &Lanes) -> &[f32; ROWS] {
    bytemuck::cast_ref(lanes)
}

pub fn cells_mut(lanes: &mut Lanes) -> &mut [f32; ROWS] {
    bytemuck::cast_mut(lanes)
}

/// Writes one row's values into consecutive features of a block.
#[inline]
pub fn set_row(block: &mut [Lanes], row: usize, values: &[f32]) {
    block.iter_mut().zip(values).for_each(|(lanes, &value)| cells_mut(lanes)[row] = value);
}

/// One in the first `rows` rows and zero in the rest, to silence the unused part of a block.
pub fn leading_ones(rows: usize) -> Lanes {
    cast(std::array::from_fn::<f32, ROWS, _>(|row| if row < rows { 1.0 } else { 0.0 }))
}

/// The sum of the first `rows` rows.
pub fn total(lanes: &Lanes, rows: usize) -> f64 {
    cells(lanes)[..rows].iter().map(|&cell| f64::from(cell)).sum()
}

#[inline(always)]
pub fn clamp(x: f32x4, limit: f32) -> f32x4 {
    x.fast_max(f32x4::splat(-limit)).fast_min(f32x4::splat(limit))
}

/// e^x to a few parts in a million, for x held to ±40, which keeps products of two results normal.
#[inline(always)]
pub fn exp(x: f32x4) -> f32x4 {
    // Adding 1.5 * 2^23 rounds to a whole number, which then sits in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let exponent = clamp(x, 40.0) * std::f32::consts::LOG2_E;
    let rounded = exponent + ROUNDER;
    let rest = exponent - (rounded - ROUNDER);
    let power = (((rest * 9.582_853e-3 + 5.590_642_5e-2) * rest + 0.240_240_99) * rest + 0.693_124_2) * rest + 1.0;
    cast(cast::<_, i32x4>(power) + (cast::<_, i32x4>(rounded) << 23))
}

/// The natural logarithm of a positive number.
#[inline(always)]
pub fn log(x: f32x4) -> f32x4 {
    const ROOT_HALF: i32 = 0x3f35_04f3;
    // x = 2^exponent * m with m in [1/sqrt 2, sqrt 2), and log m = 2 atanh((m - 1)/(m + 1)).
    let offset = cast::<_, i32x4>(x) - i32x4::splat(ROOT_HALF);
    let mantissa: f32x4 = cast((offset & i32x4::splat(0x007f_ffff)) + i32x4::splat(ROOT_HALF));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    f32x4::from_i32x4(offset >> 23) * std::f32::consts::LN_2
        + ratio * ((square * 0.408_74 + 0.666_538_8) * square + 2.0)
}

#[inline(always)]
pub fn sigmoid(x: f32x4) -> f32x4 {
    f32x4::ONE / (exp(-x) + 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_match_libm() {
        for x in (-3900..3900).map(|step| step as f32 * 0.0101) {
            let exact = libm::exp(x.into());
            assert!((f64::from(exp(f32x4::splat(x)).to_array()[0]) / exact - 1.0).abs() < 8e-6, "exp {x}");
            assert!((log(f32x4::splat(exact as f32)).to_array()[0] - x).abs() < 8e-6, "log {exact}");
        }
    }
}
