//! The monotone rational-quadratic spline of Durkan, Bekasov, Murray and Papamakarios (2019), the identity outside
//! ±`BOUND`.
//!
//! In a bin of width w and height h, with slopes d₀ and d₁ at its ends, let s = h/w, ξ = (x − x₀)/w and t = ξ(1 − ξ):
//!
//! ```text
//! y = y₀ + h N/D          N = sξ² + d₀t     D = s + (d₀ + d₁ − 2s)t
//! dy/dx = s² M/D²         M = d₁ξ² + 2st + d₀(1 − ξ)²
//! ```

use crate::nn::Lanes;
use crate::nn::lanes::{clamp, exp, log};
use wide::f32x4;

pub const X_AXIS: usize = 0;
pub const Y_AXIS: usize = 1;
const BINS: usize = 8;
/// Logits of the widths, logits of the heights, and log-slopes at the inner knots.
pub const PARAMETERS: usize = 3 * BINS - 1;
const BOUND: f32 = 4.0;
/// No bin is narrower or lower than this.
const LEAST: f32 = 0.01;
/// The length that the bins share out, once each has its least.
const SHARED: f32 = 2.0 * BOUND - LEAST * BINS as f32;
const LOG_SLOPE_LIMIT: f32 = 8.0;

/// One spline for each of four rows, with the bin that each row's point is in.
pub struct Spline {
    /// Each bin's share of the width, and of the height.
    shares: [[f32x4; BINS]; 2],
    /// Masks: whether the point is at or past each knot.
    past: [f32x4; BINS + 1],
    corner: [f32x4; 2],
    size: [f32x4; 2],
    end_slopes: [f32x4; 2],
}

/// The terms of the formula at a point.
struct Terms {
    xi: f32x4,
    s: f32x4,
    t: f32x4,
    n: f32x4,
    d: f32x4,
    m: f32x4,
}

impl Spline {
    /// Finds the bin of `point`, which is on [`X_AXIS`] or [`Y_AXIS`].
    #[inline(always)]
    pub fn around(parameters: &[Lanes], vector: usize, axis: usize, point: f32x4) -> Self {
        let parameters = &parameters[..PARAMETERS];
        let mut shares = [[f32x4::ZERO; BINS]; 2];
        for (shares, logits) in shares.iter_mut().zip(parameters.chunks_exact(BINS)) {
            shares
                .iter_mut()
                .zip(logits)
                .for_each(|(share, logit)| *share = exp(logit[vector]));
            let scale = f32x4::ONE / shares.iter().fold(f32x4::ZERO, |sum, &share| sum + share);
            shares.iter_mut().for_each(|share| *share *= scale);
        }
        let mut past = [f32x4::ZERO; BINS + 1];
        let mut knot = [f32x4::splat(-BOUND); 2];
        let mut corner = knot;
        let mut size = [f32x4::ONE; 2];
        let mut log_slopes = [f32x4::ZERO; 2];
        for bin in 0..BINS {
            past[bin] = clamp(point, BOUND).simd_ge(knot[axis]);
            for side in 0..2 {
                let length = shares[side][bin] * SHARED + LEAST;
                corner[side] = past[bin].select(knot[side], corner[side]);
                size[side] = past[bin].select(length, size[side]);
                knot[side] += length;
            }
            let right = parameters
                .get(2 * BINS + bin)
                .map_or(f32x4::ZERO, |lanes| lanes[vector]);
            log_slopes = [
                past[bin].select(log_slopes[1], log_slopes[0]),
                past[bin].select(right, log_slopes[1]),
            ];
        }
        Self {
            shares,
            past,
            corner,
            size,
            end_slopes: log_slopes.map(|slope| exp(clamp(slope, LOG_SLOPE_LIMIT))),
        }
    }

    #[inline(always)]
    fn terms(&self, x: f32x4) -> Terms {
        let [width, height] = self.size;
        let [left, right] = self.end_slopes;
        let xi = ((clamp(x, BOUND) - self.corner[0]) / width).fast_min(f32x4::ONE);
        let s = height / width;
        let rest = f32x4::ONE - xi;
        let t = xi * rest;
        let m = right * xi * xi + (s + s) * t + left * rest * rest;
        Terms {
            xi,
            s,
            t,
            n: s * xi * xi + left * t,
            d: s + (left + right - s - s) * t,
            m,
        }
    }

    /// y, and the log of its slope.
    #[inline(always)]
    pub fn forward(&self, x: f32x4) -> (f32x4, f32x4) {
        let Terms { s, n, d, m, .. } = self.terms(x);
        let inside = is_inside(x);
        (
            inside.select(self.corner[1] + self.size[1] * n / d, x),
            inside & log(s * s * m / (d * d)),
        )
    }

    pub fn inverse(&self, y: f32x4) -> f32x4 {
        let [width, height] = self.size;
        let [left, right] = self.end_slopes;
        let s = height / width;
        let rise = y - self.corner[1];
        let bend = rise * (left + right - s - s);
        let a = height * (s - left) + bend;
        let b = height * left - bend;
        let c = s * rise;
        let xi = (c + c) / (b + (b * b + a * c * 4.0).fast_max(f32x4::ZERO).sqrt());
        is_inside(y).select(self.corner[0] + xi * width, y)
    }

    /// From the loss's slopes for the two results of [`Self::forward`], sets the parameters' and returns that of x.
    #[inline(always)]
    pub fn pull_back(
        &self,
        x: f32x4,
        [outer, of_log]: [f32x4; 2],
        slopes: &mut [Lanes],
        vector: usize,
    ) -> f32x4 {
        let [width, height] = self.size;
        let [left, right] = self.end_slopes;
        let Terms { xi, s, t, n, d, m } = self.terms(x);
        let inside = is_inside(x);
        let of_y = inside & outer;
        let of_log = inside & of_log;
        let rest = f32x4::ONE - xi;
        let of_n = of_y * height / d;
        let of_m = of_log / m;
        let of_d = -(of_n * n + of_log + of_log) / d;
        let of_s =
            (of_log + of_log) / s + of_n * xi * xi + of_d * (f32x4::ONE - t - t) + of_m * (t + t);
        let of_t = of_n * left + of_d * (left + right - s - s) + of_m * (s + s);
        let of_x = ((of_n * s * xi + of_m * (right * xi - left * rest)) * 2.0 + of_t * (rest - xi))
            / width;
        let of_corner = [-of_x, of_y];
        let of_size = [-of_x * xi - of_s * s / width, of_y * n / d + of_s / width];
        let of_ends = [
            ((of_n + of_d) * t + of_m * rest * rest) * left,
            (of_d * t + of_m * xi * xi) * right,
        ];

        let slopes = &mut slopes[..PARAMETERS];
        let within: [f32x4; BINS] = std::array::from_fn(|bin| self.past[bin] & !self.past[bin + 1]);
        for side in 0..2 {
            let of_shares: [f32x4; BINS] = std::array::from_fn(|bin| {
                (self.past[bin + 1] & of_corner[side]) + (within[bin] & of_size[side])
            });
            let mean = (0..BINS).fold(f32x4::ZERO, |sum, bin| {
                sum + of_shares[bin] * self.shares[side][bin]
            });
            for bin in 0..BINS {
                slopes[side * BINS + bin][vector] =
                    (of_shares[bin] - mean) * self.shares[side][bin] * SHARED;
            }
        }
        for knot in 1..BINS {
            slopes[2 * BINS + knot - 1][vector] =
                (within[knot] & of_ends[0]) + (within[knot - 1] & of_ends[1]);
        }
        inside.select(of_x, outer)
    }
}

#[inline(always)]
fn is_inside(point: f32x4) -> f32x4 {
    point.abs().simd_lt(f32x4::splat(BOUND))
}
