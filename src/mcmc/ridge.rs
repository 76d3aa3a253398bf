//! Whether two optima are separate modes, or two points of one ridge.
//!
//! An optimiser stops anywhere along a nearly level ridge, and if the ridge is curved, the straight line between two
//! such points leaves it. So a line that crosses a valley is bent, as in the string method (E, Ren and Vanden-Eijnden,
//! 2002): its middle is moved sideways to where the density is highest, and each half is tested in the same way. Every
//! path between the ends passes the plane that the middle moves in, so a low maximum there shows a true valley.

use super::density::Density;
use super::mode::Mode;
use crate::error::Result;
use crate::math::dot;
use crate::optim::{add_scaled, difference, maximise};

/// A dip in the log density of less than this is no obstacle to a chain.
const VALLEY_DEPTH: f64 = 3.0;
/// A straight line is tested for a valley at this many points.
const LINE_POINTS: u32 = 8;
/// Each halving brings a line four times as close to a smooth ridge, so this many follow one that bends by tens of
/// thousands of its widths.
const MOST_HALVINGS: u32 = 7;

/// How many of the optima, the heaviest first, have a valley between them and every heavier one.
pub async fn count_separate(optima: &[Mode], density: &mut impl Density) -> Result<usize> {
    let mut count = 1;
    'optima: for (index, optimum) in optima.iter().enumerate().skip(1) {
        let own = &optimum.gaussian.mean;
        let mut heavier: Vec<_> = optima[..index]
            .iter()
            .map(|mode| &mode.gaussian.mean)
            .collect();
        // The nearest is the likeliest to be joined, and by the straightest path.
        heavier.sort_by(|a, b| square_distance(own, a).total_cmp(&square_distance(own, b)));
        for other in heavier {
            if are_joined(own, other, density).await? {
                continue 'optima;
            }
        }
        count += 1;
    }
    Ok(count)
}

/// A straight part of a path.
struct Segment {
    from: Vec<f64>,
    to: Vec<f64>,
    halvings: u32,
}

/// Whether a path was found between two points that never dips far below the lower.
async fn are_joined(from: &[f64], to: &[f64], density: &mut impl Density) -> Result<bool> {
    let ends = density.log_densities(&[from.to_vec(), to.to_vec()]).await?;
    let floor = ends[0].logp().min(ends[1].logp()) - VALLEY_DEPTH;
    let mut untested = vec![Segment {
        from: from.to_vec(),
        to: to.to_vec(),
        halvings: 0,
    }];
    while let Some(segment) = untested.pop() {
        if segment.stays_above(floor, density).await? {
            continue;
        }
        if segment.halvings == MOST_HALVINGS {
            return Ok(false);
        }
        let (middle, logp) = segment.highest_middle(density).await?;
        if !logp.is_finite() || logp <= floor {
            return Ok(false);
        }
        let halvings = segment.halvings + 1;
        untested.push(Segment {
            from: segment.from,
            to: middle.clone(),
            halvings,
        });
        untested.push(Segment {
            from: middle,
            to: segment.to,
            halvings,
        });
    }
    Ok(true)
}

impl Segment {
    /// The point that is `share` of the way.
    fn at(&self, share: f64) -> Vec<f64> {
        let mut point = self.from.clone();
        add_scaled(&mut point, share, &difference(&self.to, &self.from));
        point
    }

    async fn stays_above(&self, floor: f64, density: &mut impl Density) -> Result<bool> {
        let shares = (1..LINE_POINTS).map(|index| f64::from(index) / f64::from(LINE_POINTS));
        let points: Vec<_> = shares.map(|share| self.at(share)).collect();
        let values = density.log_densities(&points).await?;
        Ok(values.iter().all(|value| value.logp() > floor))
    }

    /// A maximum of the log density among the points that are equally far from both ends, and its value.
    async fn highest_middle(&self, density: &mut impl Density) -> Result<(Vec<f64>, f64)> {
        let along = difference(&self.to, &self.from);
        let sideways = async |point: &[f64]| {
            let (logp, mut gradient) = density.gradient(point).await?;
            let lengthwise = dot(&gradient, &along) / dot(&along, &along);
            add_scaled(&mut gradient, -lengthwise, &along);
            Ok((logp, gradient))
        };
        let maximum = maximise(sideways, self.at(0.5)).await?;
        Ok((maximum.point, maximum.value))
    }
}

fn square_distance(a: &[f64], b: &[f64]) -> f64 {
    let offset = difference(a, b);
    dot(&offset, &offset)
}
