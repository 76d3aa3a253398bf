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
    block
        .iter_mut()
        .zip(values)
        .for_each(|(lanes, &value)| cells_mut(lanes)[row] = value);
}

/// One in the first `rows` rows and zero in the rest, to silence the unused part of a block.
pub fn leading_ones(rows: usize) -> Lanes {
    cast(std::array::from_fn::<f32, ROWS, _>(|row| {
        if row < rows { 1.0 } else { 0.0 }
    }))
}

/// The sum of the first `rows` rows.
pub fn total(lanes: &Lanes, rows: usize) -> f64 {
    cells(lanes)[..rows]
        .iter()
        .map(|&cell| f64::from(cell))
        .sum()
}

#[inline(always)]
pub fn clamp(x: f32x4, limit: f32) -> f32x4 {
    x.fast_max(f32x4::splat(-limit))
        .fast_min(f32x4::splat(limit))
}

/// The limits, log2 e, what rounds to a whole number that then sits in the low bits, and the series of 2^x.
const EXP: [f32; 9] = [
    -40.0,
    40.0,
    std::f32::consts::LOG2_E,
    12_582_912.0,
    9.582_853e-3,
    5.590_642_5e-2,
    0.240_240_99,
    0.693_124_2,
    1.0,
];

/// e^x to a few parts in a million, for x held to ±40, which keeps products of two results normal.
#[inline(always)]
pub fn exp(x: f32x4) -> f32x4 {
    exp_with(x, |at| f32x4::splat(EXP[at]))
}

/// Writes [`exp`] of each value's `argument`.
#[inline(always)]
pub fn exp_each(values: &[f32x4], out: &mut [f32x4], argument: impl Fn(f32x4) -> f32x4) {
    let constants: [f32x4; 9] = crate::math::held(EXP);
    out.iter_mut()
        .zip(values)
        .for_each(|(out, &value)| *out = exp_with(argument(value), |at| constants[at]));
}

#[inline(always)]
fn exp_with(x: f32x4, constant: impl Fn(usize) -> f32x4) -> f32x4 {
    let exponent = x.fast_max(constant(0)).fast_min(constant(1)) * constant(2);
    let rounded = exponent + constant(3);
    let rest = exponent - (rounded - constant(3));
    let power = (((rest * constant(4) + constant(5)) * rest + constant(6)) * rest + constant(7))
        * rest
        + constant(8);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_match_libm() {
        for x in (-3900..3900).map(|step| step as f32 * 0.0101) {
            let exact = libm::exp(x.into());
            assert!(
                (f64::from(exp(f32x4::splat(x)).to_array()[0]) / exact - 1.0).abs() < 8e-6,
                "exp {x}"
            );
            assert!(
                (log(f32x4::splat(exact as f32)).to_array()[0] - x).abs() < 8e-6,
                "log {exact}"
            );
        }
    }
}
