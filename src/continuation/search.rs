//! Roots to set out from, by Newton's method from random places.

use super::conservation::around;
use super::field::{Field, across, distance};
use crate::math::Rng;
use rand::RngExt;

/// A far start gets this many steps, each of at most this many times its own size.
const STEPS: usize = 40;
const LONGEST_STEP: f64 = 2.0;
/// Random states lie within this many decades of their scales, or are zero with this chance, as a lost species is.
const DECADES: f64 = 2.5;
const CHANCE_OF_ZERO: f64 = 0.2;
/// Roots nearer than this are one.
pub const SAME_ROOT: f64 = 1e-6;
/// A root that a nudge of this size does not come back to lies on a whole line of them.
const NUDGE: f64 = 1e-4;
/// Beside a bifurcation, new roots are sought this far along the range, from so many nudges of about this size.
const BESIDE: f64 = 2e-3;
const NUDGES_BESIDE: usize = 10;
const NUDGE_BESIDE: f64 = 0.03;

fn root(field: &mut Field, mut place: Vec<f64>, period: usize) -> Option<Vec<f64>> {
    let normal = across(field.size());
    for _ in 0..STEPS {
        if field.newton_step(&mut place, &normal, period, LONGEST_STEP)? {
            return field.allows(&place).then_some(place);
        }
    }
    None
}

fn nudged(place: &[f64], size: f64, rng: &mut Rng) -> Vec<f64> {
    let (share, states) = place.split_last().expect("a place has a share");
    let states = states
        .iter()
        .map(|state| state + size * rng.random_range(-1.0..1.0));
    states.chain([*share]).collect()
}

/// The isolated roots that these starts lead to, each once.
fn roots(field: &mut Field, starts: Vec<Vec<f64>>, period: usize, rng: &mut Rng) -> Vec<Vec<f64>> {
    let mut found: Vec<Vec<f64>> = Vec::new();
    for start in starts {
        let Some(place) = root(field, start, period) else {
            continue;
        };
        let is_same = |other: &Vec<f64>| distance(other, &place) < SAME_ROOT;
        if found.iter().any(is_same) {
            continue;
        }
        // Upwards, since a root at zero may have no rates on its other side.
        let mut start = place.clone();
        for state in &mut start[..field.size()] {
            *state += NUDGE * rng.random_range(0.5..1.0);
        }
        if root(field, start, period).is_some_and(|it| is_same(&it)) {
            found.push(place);
        }
    }
    found
}

/// The equilibria at a share of the range, from `starts`, from the model's own, from zero and from so many random places.
pub fn equilibria(
    field: &mut Field,
    share: f64,
    mut starts: Vec<Vec<f64>>,
    tries: usize,
    rng: &mut Rng,
) -> Vec<Vec<f64>> {
    let has_signs = field.skeleton.is_positive.contains(&false);
    let mut random = |_| match rng.random_bool(CHANCE_OF_ZERO) {
        true => 0.0,
        false => around(1.0, DECADES, rng) * if has_signs && rng.random() { -1.0 } else { 1.0 },
    };
    let size = field.size();
    let own = field
        .starts(share)
        .iter()
        .zip(&field.scales)
        .map(|(start, scale)| start / scale)
        .collect();
    let others = (0..tries).map(|_| (0..size).map(&mut random).collect());
    let states = [own, vec![0.0; size]].into_iter().chain(others);
    starts.extend(states.map(|states: Vec<f64>| [states, vec![share]].concat()));
    roots(field, starts, 1, rng)
}

/// The roots of exactly this period on either side of a bifurcation.
pub fn beside(field: &mut Field, place: &[f64], period: usize, rng: &mut Rng) -> Vec<Vec<f64>> {
    let size = field.size();
    let mut starts = Vec::new();
    for side in [-1.0, 1.0] {
        let mut moved = place.to_vec();
        moved[size] += side * BESIDE / period as f64;
        starts.extend(
            (0..NUDGES_BESIDE).map(|_| nudged(&moved, around(NUDGE_BESIDE, 1.0, rng), rng)),
        );
    }
    let mut found = roots(field, starts, period, rng);
    found.retain(|place| {
        period == 1 || field.linearise(place, period / 2).residuals.norm_l2() > SAME_ROOT
    });
    found
}
