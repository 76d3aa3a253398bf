//! A mesh over the prior, in the unknowns' own units.

use super::{MAX_SIMULATIONS, Points, Prior};
use crate::error::{Error, Result};
use crate::math::{rounded, significant};

/// A point within this share of a step of an edge, or of zero, is on it.
const ROUNDING: f64 = 1e-9;
/// Few enough to turn 0.30000000000000004 into 0.3.
const FIGURES: usize = 13;

impl Prior {
    /// Every point of the prior's region on a mesh that starts at its lower corner, edges included.
    pub fn mesh(&mut self, spacing: f64) -> Result<Points> {
        if !(spacing > 0.0 && spacing.is_finite()) || self.names.is_empty() {
            let error = Error::new("A grid needs a spacing above 0, and unknowns to vary.");
            return Err(error
                .hint("Give an unknown a prior such as `uniform(0, 1)`, and write `grid = 0.1`."));
        }
        if let Some(open) = self
            .bounds
            .iter()
            .position(|[low, high]| !(high - low).is_finite())
        {
            let error = Error::new(format!(
                "A grid needs a bounded prior, and `{}` has none.",
                self.names[open]
            ));
            return Err(error.hint("Use `uniform`, or add `min =` and `max =` to its prior."));
        }
        let counts: Vec<_> = self
            .bounds
            .iter()
            .map(|[low, high]| ((high - low) / spacing + ROUNDING).floor() + 1.0)
            .collect();
        let total: f64 = counts.iter().product();
        if total > MAX_SIMULATIONS as f64 {
            let message = format!(
                "The grid has {} points, past the limit of 1,000,000.",
                significant(total, 3)
            );
            return Err(Error::new(message).hint("Use a wider spacing."));
        }
        let inside = self.medians()?;
        let mut points = Points::default();
        let mut point = inside.clone();
        for mut index in 0..total as usize {
            for ((value, [low, _]), &count) in point.iter_mut().zip(&self.bounds).zip(&counts).rev()
            {
                let along = (index % count as usize) as f64 * spacing;
                *value = if (low + along).abs() < ROUNDING * spacing {
                    0.0
                } else {
                    rounded(low + along, FIGURES)
                };
                index /= count as usize;
            }
            // Rounding may put a point on a constraint's edge just outside it.
            let nudged: Vec<_> = point
                .iter()
                .zip(&inside)
                .map(|(value, inside)| value + ROUNDING * (inside - value))
                .collect();
            if [&point, &nudged]
                .into_iter()
                .any(|point| self.broken_constraint(point).is_none())
            {
                points.push(&point);
            }
        }
        match points.count {
            0 => Err(Error::new("No point of the grid meets the constraints.")
                .hint("Use a finer spacing.")),
            _ => Ok(points),
        }
    }
}
