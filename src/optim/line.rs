//! What line searches share.

/// A step must gain this share of what the gradient promises. The value is Nocedal and Wright's (2006, section 3.1).
pub const ARMIJO: f64 = 1e-4;

/// sum ← sum + factor × more.
#[inline]
pub fn add_scaled(sum: &mut [f64], factor: f64, more: &[f64]) {
    for (sum, more) in sum.iter_mut().zip(more) {
        *sum += factor * more;
    }
}

pub fn difference(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(a, b)| a - b).collect()
}
