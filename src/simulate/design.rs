//! Designs in the unit cube of the prior's quantiles, so that they suit any prior and any units.

use super::{Bank, Run};
use crate::error::{Error, Result};
use crate::math::{Seed, mean, sd, shuffle};
use crate::problem::{Points, Prior};
use rand::RngExt;
use std::collections::BTreeSet;

/// However little of the cube the constraints leave, a design tries at most this many points for each that it wants.
const MOST_TRIES_PER_POINT: f64 = 20.0;
/// A grid under constraints is tried at this many more levels than fit without them.
const MOST_EXTRA_LEVELS: usize = 20;
/// Points that agree to one part in this many, in each quantile, are the same.
const RESOLUTION: f64 = 1e9;

/// Points of the prior, with where each is in the cube.
#[derive(Default)]
pub struct Design {
    pub points: Points,
    shares: Vec<Vec<f64>>,
}

impl Design {
    /// Adds the point at these quantiles, unless it breaks a constraint.
    fn offer(&mut self, prior: &mut Prior, shares: Vec<f64>) {
        let mut point = vec![0.0; shares.len()];
        prior
            .sampler
            .fill_with(&mut point, |index, law, arguments| {
                law.quantile(arguments, shares[index])
            });
        if point.iter().all(|value| value.is_finite()) && prior.broken_constraint(&point).is_none()
        {
            self.points.push(&point);
            self.shares.push(shares);
        }
    }

    /// About `count` points, one in each slice of each unknown (McKay, Beckman and Conover, 1979). Under constraints
    /// the cube has more slices, to make up for the points that they remove.
    pub fn latin(prior: &mut Prior, count: usize, seed: Seed) -> Self {
        let mut rng = seed.rng();
        let mut with_slices = |slices: usize| {
            let mut orders = vec![(0..slices as u32).collect::<Vec<_>>(); prior.names.len()];
            orders.iter_mut().for_each(|order| shuffle(order, &mut rng));
            let mut design = Self::default();
            for slice in 0..slices {
                let shares = orders
                    .iter()
                    .map(|order| (f64::from(order[slice]) + rng.random::<f64>()) / slices as f64);
                design.offer(prior, shares.collect());
            }
            design
        };
        let first = with_slices(count);
        match first.points.count {
            kept if kept == count => first,
            kept => with_slices(
                (count as f64 * (count as f64 / kept as f64).min(MOST_TRIES_PER_POINT)) as usize,
            ),
        }
    }

    /// The finest regular grid of at most `count` points, each at the centre of its cell.
    pub fn regular(prior: &mut Prior, count: usize) -> Result<Self> {
        let unknowns = prior.names.len();
        let coarsest = libm::pow(count as f64 + 0.5, 1.0 / unknowns as f64) as usize;
        let mut best = Self::default();
        // Constraints remove points, which may leave room for more levels.
        for levels in (coarsest.max(2)..coarsest + MOST_EXTRA_LEVELS).take_while(|&levels| {
            libm::pow(levels as f64, unknowns as f64) < MOST_TRIES_PER_POINT * count as f64
        }) {
            let mut design = Self::default();
            for cell in 0..levels.pow(unknowns as u32) {
                let along = |axis: usize| {
                    ((cell / levels.pow(axis as u32) % levels) as f64 + 0.5) / levels as f64
                };
                design.offer(prior, (0..unknowns).map(along).collect());
            }
            if design.points.count > count {
                break;
            }
            best = design;
        }
        if best.points.count == 0 {
            let error = Error::new(format!(
                "No grid over {unknowns} unknowns fits in {count} runs."
            ));
            return Err(error.hint("Ask for more `simulations`, or use `design = \"latin\"`."));
        }
        Ok(best)
    }

    /// Adds and returns up to `count` points, halfway between the neighbours whose mean outputs differ most. `bank`
    /// has a run for each point so far. A run with no rows differs from one with rows by an sd in each column.
    pub fn refine(&mut self, prior: &mut Prior, bank: &Bank, count: usize) -> Points {
        let width = bank.columns.len();
        let outputs: Vec<Vec<f64>> = bank
            .runs()
            .map(|run| {
                (0..width)
                    .map(|column| mean(&run.column(column, width)))
                    .collect()
            })
            .collect();
        let spread = |column: usize| {
            sd(&outputs
                .iter()
                .map(|output| output[column])
                .filter(|value| value.is_finite())
                .collect::<Vec<_>>())
        };
        let spreads: Vec<f64> = (0..width).map(spread).collect();
        let change = |a: &[f64], b: &[f64]| -> f64 {
            let each = (0..width)
                .map(|column| (a[column] - b[column]) / spreads[column])
                .zip(a.iter().zip(b));
            each.map(|(gap, (a, b))| {
                if gap.is_finite() {
                    gap * gap
                } else {
                    f64::from(a.is_nan() != b.is_nan())
                }
            })
            .sum()
        };
        let mut edges = Vec::new();
        for (index, shares) in self.shares.iter().enumerate() {
            for other in nearest(&self.shares, shares, 2 * shares.len() + 1)
                .into_iter()
                .filter(|&other| other != index)
            {
                edges.push((change(&outputs[index], &outputs[other]), index, other));
            }
        }
        edges.sort_by(|a, b| b.0.total_cmp(&a.0));
        let key = |shares: &[f64]| {
            shares
                .iter()
                .map(|share| (share * RESOLUTION).round() as u32)
                .collect::<Vec<_>>()
        };
        let (mut known, before): (BTreeSet<_>, _) = (
            self.shares.iter().map(|shares| key(shares)).collect(),
            self.points.count,
        );
        for (_, a, b) in edges {
            let middle: Vec<f64> = self.shares[a]
                .iter()
                .zip(&self.shares[b])
                .map(|(a, b)| 0.5 * (a + b))
                .collect();
            if self.points.count < before + count && known.insert(key(&middle)) {
                self.offer(prior, middle);
            }
        }
        self.points.iter().skip(before).collect()
    }
}

impl Run<'_> {
    /// One column of rows of this width.
    pub fn column(&self, column: usize, width: usize) -> Vec<f64> {
        self.rows
            .iter()
            .copied()
            .skip(column)
            .step_by(width)
            .collect()
    }
}

/// The indices of the `count` points nearest to `target`, the nearest first.
pub fn nearest(points: &[Vec<f64>], target: &[f64], count: usize) -> Vec<usize> {
    let mut found: Vec<(f64, usize)> = Vec::with_capacity(count + 1);
    for (index, point) in points.iter().enumerate() {
        let distance: f64 = point
            .iter()
            .zip(target)
            .map(|(a, b)| (a - b) * (a - b))
            .sum();
        if found.len() < count || distance < found[count - 1].0 {
            found.insert(
                found.partition_point(|known| known.0 <= distance),
                (distance, index),
            );
            found.truncate(count);
        }
    }
    found.into_iter().map(|(_, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;
    use crate::simulate::Status;

    fn prior(text: &str) -> Prior {
        Prior::new(&Model::parse(text).unwrap())
    }

    #[test]
    fn a_latin_hypercube_has_one_point_in_each_slice() {
        let design = Design::latin(
            &mut prior("a ~ uniform(0, 50)\nb ~ exponential(1)"),
            50,
            Seed(1),
        );
        let slices = |slice: fn(&[f64]) -> f64| {
            design
                .points
                .iter()
                .map(|point| slice(point) as u32)
                .collect::<BTreeSet<_>>()
                .len()
        };
        assert_eq!(
            [
                slices(|point| point[0]),
                slices(|point| -50.0 * libm::expm1(-point[1]))
            ],
            [50, 50]
        );
    }

    #[test]
    fn refinement_gathers_points_where_the_output_jumps() {
        let mut prior = prior("a ~ uniform(0, 1)\nb ~ uniform(0, 1)");
        let mut design = Design::regular(&mut prior, 70).unwrap();
        let mut bank = Bank {
            columns: vec!["y".into()],
            ..Bank::default()
        };
        let mut fresh = design.points.clone();
        assert_eq!(fresh.count, 64);
        for _ in 0..2 {
            fresh.iter().for_each(|point| {
                bank.push(Run {
                    point,
                    status: Status::Ok,
                    rows: &[libm::tanh(30.0 * (point[0] - 0.27))],
                })
            });
            fresh = design.refine(&mut prior, &bank, 10);
            assert!(
                fresh.count == 10 && fresh.iter().all(|point| (point[0] - 0.27).abs() < 0.06),
                "{fresh:?}"
            );
        }
    }

    #[test]
    fn neighbours_match_scikit_learn() {
        let points: Vec<Vec<f64>> = (0..500)
            .map(|n| {
                [0.618_034, 0.414_214, 0.732_051]
                    .map(|step| (f64::from(n) * step).fract())
                    .to_vec()
            })
            .collect();
        // From NearestNeighbors(n_neighbors = 5) on the same points.
        assert_eq!(
            nearest(&points, &[0.3, 0.6, 0.9], 5),
            [366, 489, 23, 243, 303]
        );
    }
}
