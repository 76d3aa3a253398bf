//! Every branch that can be found at one set of unknowns, and what the model settles to at each value.

use super::branch::{Bifurcation, Branch};
use super::field::{Field, NEGLIGIBLE};
use super::search;
use super::stability::{Kind, Stability};
use crate::error::Result;
use crate::math::{Seed, in_words};
use crate::work::Context;
use std::collections::VecDeque;

/// Equilibria are sought at this many values. None is a round share of the range, where a bifurcation often lies.
const SEARCHED_VALUES: usize = 7;
const OFFSET: f64 = 0.381_966;
/// A map's flips are followed into orbits of up to this period. Later ones crowd together.
const LONGEST_PERIOD: usize = 8;
/// A periodic rate may have equilibria without end.
pub const MOST_BRANCHES: usize = 40;
/// Two bifurcations of one kind within this share of the range are one, met on two branches or on mirror images.
const SAME_VALUE: f64 = 1e-6;

pub struct Diagram {
    pub branches: Vec<Branch>,
    /// In order of value.
    pub bifurcations: Vec<Bifurcation>,
    /// The equilibria that it set out from: the states in their own units, and then the share of the range.
    pub roots: Vec<Vec<f64>>,
}

impl Diagram {
    /// Seeks equilibria from `tries` random places at each value, and from the `roots` of a diagram like this one. It
    /// sets the field's scales.
    pub async fn new(
        field: &mut Field<'_>,
        tries: usize,
        roots: &[Vec<f64>],
        context: &Context,
    ) -> Result<Self> {
        let mut rng = Seed(0).rng();
        let size = field.size();
        let mut found = Vec::new();
        for index in 0..SEARCHED_VALUES {
            let share = (index as f64 + OFFSET) / SEARCHED_VALUES as f64;
            let known = roots
                .iter()
                .filter(|root| root[size] == share)
                .map(|root| scaled(root, &field.scales));
            let places = search::equilibria(field, share, known.collect(), tries, &mut rng);
            found.extend(
                places
                    .iter()
                    .map(|place| [&field.unscaled(place)[..size], &[share]].concat()),
            );
            context.pause().await?;
        }
        for (state, scale) in field.scales.iter_mut().enumerate() {
            let largest = found
                .iter()
                .fold(0.0, |largest, root| root[state].abs().max(largest));
            *scale = if largest > NEGLIGIBLE * *scale {
                largest
            } else {
                *scale
            };
        }

        let mut waiting: VecDeque<_> = found
            .iter()
            .map(|root| (scaled(root, &field.scales), 1))
            .collect();
        let mut branches: Vec<Branch> = Vec::new();
        let mut bifurcations: Vec<Bifurcation> = Vec::new();
        while let Some((root, period)) = waiting
            .pop_front()
            .filter(|_| branches.len() < MOST_BRANCHES)
        {
            if branches
                .iter()
                .any(|it| it.period == period && it.holds(field, &root))
            {
                continue;
            }
            let mut met = Vec::new();
            branches.push(Branch::through(field, &root, period, &mut met));
            for bifurcation in met {
                let is_same = |it: &&mut Bifurcation| {
                    it.kind == bifurcation.kind
                        && (it.place[size] - bifurcation.place[size]).abs() < SAME_VALUE
                };
                if let Some(same) = bifurcations.iter_mut().find(is_same) {
                    same.is_stable_below = same.is_stable_below.or(bifurcation.is_stable_below);
                    continue;
                }
                let (period, most) = match bifurcation.kind {
                    Kind::Branch if period == 1 => (1, usize::MAX),
                    // Every point of the new orbit lies on it, so one will do.
                    Kind::Flip
                        if period < LONGEST_PERIOD && bifurcation.is_stable_below.is_some() =>
                    {
                        (2 * period, 1)
                    }
                    _ => (period, 0),
                };
                if most > 0 {
                    let roots = search::beside(field, &bifurcation.place, period, &mut rng);
                    waiting.extend(roots.into_iter().take(most).map(|root| (root, period)));
                }
                bifurcations.push(bifurcation);
            }
            context.pause().await?;
        }
        bifurcations.sort_by(|a, b| a.place[size].total_cmp(&b.place[size]));
        Ok(Self {
            branches,
            bifurcations,
            roots: found,
        })
    }

    /// The equilibria at a share of the range.
    pub fn equilibria(&self, share: f64) -> Vec<(Vec<f64>, Stability)> {
        let branches = self.branches.iter().filter(|it| it.period == 1);
        // A branch ends just within the range.
        branches
            .flat_map(|it| it.at(share.clamp(SAME_VALUE, 1.0 - SAME_VALUE)))
            .collect()
    }

    /// What the model settles to there, in words.
    pub fn regime(&self, field: &mut Field, share: f64) -> String {
        let all = self.equilibria(share);
        let stable: Vec<_> = all.iter().filter(|(_, it)| it.is_stable()).collect();
        match stable[..] {
            [] if all.iter().any(|(_, it)| it.is_oscillatory) => "cycling".into(),
            [] => "no stable state".into(),
            [(place, _)] => {
                let skeleton = field.skeleton;
                let states = field
                    .shown(&field.unscaled(place))
                    .into_iter()
                    .zip(&skeleton.shown)
                    .zip(&skeleton.is_positive);
                let lost = states.filter(|&((value, _), &is_positive)| value == 0.0 && is_positive);
                match &Vec::from_iter(lost.map(|((_, (name, _)), _)| name))[..] {
                    [] => "steady".into(),
                    names => format!("steady without {}", in_words(names.iter().copied())),
                }
            }
            _ => "several steady states".into(),
        }
    }
}

fn scaled(root: &[f64], scales: &[f64]) -> Vec<f64> {
    let scales = scales.iter().chain(&[1.0]);
    root.iter()
        .zip(scales)
        .map(|(value, scale)| value / scale)
        .collect()
}
