//! A state that only reactions change is a count: a whole number that is not negative.

use crate::error::{Error, Result};
use crate::math::{Rng, significant};
use crate::model::{Model, Node, Variable};
use crate::solve::Cause;
use rand::RngExt;

/// A value this near a whole number, as a share of its size, is that number: `0.1*30` is 3.
const ROUNDING: f64 = 1e-12;

fn is_whole(value: f64) -> bool {
    (value - value.round()).abs() <= ROUNDING * value.abs().max(1.0)
}

/// Refuses what cannot be run as jumps.
pub fn check_jumps(model: &Model) -> Result<()> {
    if let Some(delay) = model.delays.first() {
        let error = Error::new("A model with a delay cannot be run as jumps.").at(delay.place);
        return Err(
            error.hint("Run its reactions as rates, or replace the delay by a chain of states.")
        );
    }
    for reaction in model.reactions.iter().flat_map(|it| &it.list) {
        let mut numbers = reaction.reactants.iter().chain(&reaction.changes);
        if let Some(&(state, _)) = numbers.find(|it| model.is_count(it.0) && !is_whole(it.1)) {
            let (text, name) = (&reaction.text, &model.states[state].name);
            let message = format!(
                "The reaction `{text}` takes or makes a fraction of `{name}`, but jumps need whole numbers."
            );
            let hint = "Write two reactions that share the rate, or run the reactions as rates.";
            return Err(Error::new(message).at(reaction.place).hint(hint));
        }
    }
    for (index, state) in model.states.iter().enumerate() {
        let start = state.start.and_then(|start| model.graph.value(start));
        if let Some(start) = start.filter(|&it| model.is_count(index) && !is_whole(it)) {
            let (name, start) = (&state.name, significant(start, 12));
            let message = format!(
                "`{name}` starts at {start}, but in jumps it is a count, which must be a whole number."
            );
            let hint =
                "Count individuals, not shares or concentrations, or run the reactions as rates.";
            return Err(Error::new(message).at(state.place).hint(hint));
        }
    }
    Ok(())
}

pub struct Counts {
    states: Vec<usize>,
    /// For the start and then for each event, whether it sets each count from an unknown, a draw or a steady state.
    is_uncertain: Vec<Vec<bool>>,
}

impl Counts {
    pub fn new(model: &Model) -> Self {
        let states = (0..model.states.len()).filter(|&state| model.is_count(state));
        let states: Vec<_> = states.collect();
        let is_random = |it: &Variable| matches!(it, Variable::Unknown(_) | Variable::Draw(_));
        let of_values = |values: &[Node]| -> Vec<bool> {
            let each = states.iter();
            each.map(|&it| model.depends(&[values[it]], is_random))
                .collect()
        };
        let mut is_uncertain = vec![of_values(&model.starts())];
        for (is_uncertain, &state) in is_uncertain[0].iter_mut().zip(&states) {
            *is_uncertain |= model.starts_steady(state);
        }
        is_uncertain.extend(model.events.iter().map(|event| of_values(&event.states)));
        Self {
            states,
            is_uncertain,
        }
    }

    pub fn includes(&self, state: usize) -> bool {
        self.states.contains(&state)
    }

    /// Makes a lane's counts whole after the start, or after these events, or gives the count that cannot be made so.
    ///
    /// One that came from an unknown is rounded up or down at random, which keeps its mean, so that the likelihood is
    /// continuous in the unknown. The fractions share one uniform number, which keeps a total such as `S + I` as well.
    pub fn settle<const N: usize>(
        &self,
        states: &mut [[f64; N]],
        lane: usize,
        events: Option<&[usize]>,
        rng: &mut Rng,
    ) -> Option<(usize, Cause)> {
        let mut carried = None;
        for (index, &state) in self.states.iter().enumerate() {
            let value = &mut states[state][lane];
            let is_uncertain = match events {
                None => self.is_uncertain[0][index],
                Some(events) => events
                    .iter()
                    .any(|event| self.is_uncertain[1 + event][index]),
            };
            if !value.is_finite() {
                return Some((state, Cause::Undefined));
            } else if is_whole(*value) && value.round() >= 0.0 {
                *value = value.round().abs();
            } else if *value < 0.0 {
                return Some((state, Cause::NegativeCount));
            } else if is_uncertain {
                let carried = carried.get_or_insert_with(|| rng.random::<f64>());
                let sum = *carried + value.fract();
                *value = value.floor() + sum.floor();
                *carried = sum.fract();
            } else {
                return Some((state, Cause::FractionalCount));
            }
        }
        None
    }
}
