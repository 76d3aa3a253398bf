//! Compass search (Kolda, Lewis and Torczon, 2003) over positive numbers, for a few of them and no gradient.

use crate::error::Result;

/// Tries each coordinate multiplied and then divided by a factor, and keeps whatever raises the `objective`.
///
/// There is one sweep for each of the `factors`. `stretch` gives what a coordinate is multiplied by, from its index and
/// the factor or its reciprocal, so that some can move further than others.
pub async fn compass_search(
    mut objective: impl AsyncFnMut(&[f64]) -> Result<f64>,
    mut point: Vec<f64>,
    factors: &[f64],
    stretch: impl Fn(usize, f64) -> f64,
) -> Result<Vec<f64>> {
    let mut best = objective(&point).await?;
    for &factor in factors {
        for index in 0..point.len() {
            for factor in [factor, 1.0 / factor] {
                let mut trial = point.clone();
                trial[index] *= stretch(index, factor);
                let value = objective(&trial).await?;
                if value > best {
                    point = trial;
                    best = value;
                }
            }
        }
    }
    Ok(point)
}
