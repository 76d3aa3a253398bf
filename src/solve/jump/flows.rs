//! What moves between events: the clock, and the states that have equations of their own.
//!
//! A slice is half its noise, the midpoint rule, and the other half of its noise (Strang, 1968). Each drift is
//! integrated along the counts' own path, so a count may flip many times within a slice. A slice is so short that no
//! rate or drift changes by more than a small share.

use super::direct::Frame;
use super::network::{Diffusion, Network, Terms};
use crate::math::{Rng, variates};
use crate::model::Model;
use crate::model::interval::ANY;
use crate::solve::Clock;

/// The ends of a slice are probed this share of it inside, so that a switch at either is seen from the slice's side.
const INSET: f64 = 1e-6;
/// A rate may change by any share, if the events that this gains or loses in a slice are this many times the square
/// of the allowed share. That lets it pass through zero.
const NEGLIGIBLE_EVENTS: f64 = 0.1;

pub struct Flows<const N: usize> {
    share: f64,
    states: Vec<usize>,
    diffusions: Vec<Diffusion>,
    /// For each diffusion, whether a change in its size limits a slice. That of `cir` is steep at zero, harmlessly.
    is_limiting: Vec<bool>,
    /// The states that reactions change.
    species: Vec<usize>,
    /// The states whose equations keep them at or above zero.
    non_negative: Vec<usize>,
    /// How far each state was moved to the middle of the slice.
    shifts: Vec<[f64; N]>,
    normals: Vec<[f64; N]>,
    origin: Vec<[f64; N]>,
    probe: Vec<[f64; N]>,
    first_terms: Vec<[f64; N]>,
    allowed: Vec<[f64; N]>,
}

impl<const N: usize> Flows<N> {
    pub fn new(model: &Model, network: &Network, share: f64) -> Self {
        let states: Vec<_> = network.drifts.iter().map(|&(state, _)| state).collect();
        let all = 0..model.states.len();
        let is_species = |&state: &usize| network.changes.iter().flatten().any(|it| it.0 == state);
        let is_kept = kept_non_negative(model);
        let diffusions = network.diffusions.iter();
        let rows = |count: usize| vec![[0.0; N]; count];
        Self {
            share,
            diffusions: network.diffusions.clone(),
            is_limiting: diffusions
                .map(|it| !model.states[it.state].fluctuation)
                .collect(),
            species: all.filter(is_species).collect(),
            non_negative: states.iter().copied().filter(|&it| is_kept[it]).collect(),
            shifts: rows(states.len()),
            normals: rows(model.noises),
            origin: rows(model.states.len()),
            probe: rows(model.states.len()),
            first_terms: rows(network.terms().len()),
            allowed: rows(network.terms().len()),
            states,
        }
    }

    /// For each lane, the greatest change over this slice as a multiple of what is allowed.
    pub fn excess(
        &mut self,
        states: &[[f64; N]],
        [time, length]: [f64; 2],
        clock: &Clock,
        terms: &mut Terms<N>,
    ) -> [f64; N] {
        let mut excess = [0.0; N];
        self.origin.copy_from_slice(states);
        // What is at rest now may not be after the next event, so one more of each species is tried too.
        for _ in 0..2 {
            terms.set_time(time + INSET * length, clock);
            terms.evaluate(&self.origin);
            self.first_terms.copy_from_slice(&terms.values);
            self.find_allowed(length, terms.rates().len());
            for part in [0.5, 1.0 - INSET] {
                self.probe.copy_from_slice(&self.origin);
                let drifts = &self.first_terms[terms.rates().len()..];
                for (&state, drift) in self.states.iter().zip(drifts) {
                    add_scaled(&mut self.probe[state], part * length, drift);
                }
                terms.set_time(time + part * length, clock);
                self.compare(terms, false, &mut excess);
            }
            for noise in 0..self.normals.len() {
                self.probe.copy_from_slice(&self.origin);
                let sizes = &self.first_terms[terms.rates().len() + self.states.len()..];
                for (diffusion, size) in self.diffusions.iter().zip(sizes) {
                    if diffusion.noise == noise {
                        add_scaled(&mut self.probe[diffusion.state], length.sqrt(), size);
                    }
                }
                terms.set_time(time + INSET * length, clock);
                self.compare(terms, true, &mut excess);
            }
            for &state in &self.species {
                add_scaled(&mut self.origin[state], 1.0, &[1.0; N]);
            }
        }
        excess
    }

    /// How much each term may change from its first value.
    fn find_allowed(&mut self, length: f64, reactions: usize) {
        let share = self.share;
        for (allowed, first) in self.allowed.iter_mut().zip(&self.first_terms) {
            *allowed = first.map(|first| share * first.abs());
        }
        let (rates, rest) = self.allowed.split_at_mut(reactions);
        let (drifts, sizes) = rest.split_at_mut(self.states.len());
        for rate in rates {
            add_scaled(rate, NEGLIGIBLE_EVENTS * share * share / length, &[1.0; N]);
        }
        for (drift, &state) in drifts.iter_mut().zip(&self.states) {
            let size = self.origin[state].map(f64::abs);
            add_scaled(drift, share * share / length, &size);
            for (diffusion, size) in self.diffusions.iter().zip(&*sizes) {
                if diffusion.state == state {
                    add_scaled(drift, 1.0 / length.sqrt(), size);
                }
            }
        }
        for (size, &is_limiting) in sizes.iter_mut().zip(&self.is_limiting) {
            // A size of zero has no scale of its own.
            *size = size.map(|it| {
                if is_limiting && it > 0.0 {
                    it
                } else {
                    f64::INFINITY
                }
            });
        }
    }

    fn compare(&mut self, terms: &mut Terms<N>, is_by_noise: bool, excess: &mut [f64; N]) {
        terms.evaluate(&self.probe);
        let drifts = terms.rates().len()..terms.rates().len() + self.states.len();
        for (index, values) in terms.values.iter().enumerate() {
            // A change by noise has no mean, so its variance is what must be small.
            let is_squared = is_by_noise && !drifts.contains(&index);
            for (lane, excess) in excess.iter_mut().enumerate() {
                let change = (values[lane] - self.first_terms[index][lane]).abs();
                let ratio = change / self.allowed[index][lane];
                // NaN is ignored here. It ends the run if the run itself meets it.
                *excess = excess.max(match is_squared {
                    true => ratio * ratio * self.share * 4.0,
                    false => ratio,
                });
            }
        }
    }

    /// Moves the states to the middle of a slice. `terms` has that time.
    pub fn enter(&mut self, frame: Frame<N>, length: f64, terms: &mut Terms<N>, rng: &mut Rng) {
        if self.states.is_empty() {
            return;
        }
        self.kick(frame.states, length / 2.0, terms, rng);
        terms.evaluate(frame.states);
        for ((&state, shift), drift) in self.states.iter().zip(&mut self.shifts).zip(terms.flows())
        {
            let floor = match self.non_negative.contains(&state) {
                true => frame.states[state].map(|value| -value),
                false => [f64::NEG_INFINITY; N],
            };
            *shift = std::array::from_fn(|lane| (drift[lane] * length / 2.0).max(floor[lane]));
            add_scaled(&mut frame.states[state], 1.0, shift);
        }
        frame.integrals.fill([0.0; N]);
    }

    /// Moves them on to its end.
    pub fn leave(&mut self, frame: Frame<N>, length: f64, terms: &mut Terms<N>, rng: &mut Rng) {
        for ((&state, shift), gain) in self.states.iter().zip(&self.shifts).zip(&*frame.integrals) {
            add_scaled(&mut frame.states[state], -1.0, shift);
            add_scaled(&mut frame.states[state], 1.0, gain);
        }
        self.truncate(frame.states);
        self.kick(frame.states, length / 2.0, terms, rng);
    }

    fn kick(&mut self, states: &mut [[f64; N]], length: f64, terms: &mut Terms<N>, rng: &mut Rng) {
        if self.diffusions.is_empty() {
            return;
        }
        terms.evaluate(states);
        for normal in self.normals.as_flattened_mut() {
            *normal = variates::normal(0.0, length.sqrt(), rng);
        }
        let sizes = &terms.flows()[self.states.len()..];
        for (diffusion, size) in self.diffusions.iter().zip(sizes) {
            for (lane, value) in states[diffusion.state].iter_mut().enumerate() {
                *value += size[lane] * self.normals[diffusion.noise][lane];
            }
        }
        self.truncate(states);
    }

    fn truncate(&self, states: &mut [[f64; N]]) {
        for &state in &self.non_negative {
            states[state] = states[state].map(|value| if value < 0.0 { 0.0 } else { value });
        }
    }
}

fn add_scaled<const N: usize>(sum: &mut [f64; N], scale: f64, values: &[f64; N]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += scale * value;
    }
}

/// Which states provably stay at or above zero. `cir` truncates its own.
fn kept_non_negative(model: &Model) -> Vec<bool> {
    let mut own = model.clone();
    let drifts = model.reactions.iter().flat_map(|it| &it.drifts);
    for (state, &drift) in own.states.iter_mut().zip(drifts) {
        state.rate = drift;
    }
    let starts = model.states.iter().zip(model.starts());
    let candidates = starts.map(|(state, start)| {
        !state.fluctuation && model.graph.interval(start, &|it| model.support_of(it))[0] >= 0.0
    });
    own.non_negative_states(candidates.collect(), &|_| ANY)
}
