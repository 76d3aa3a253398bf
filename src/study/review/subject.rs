//! What is under review: a model, its rows, and what the study has already said about them.

use crate::data::{Mapping, Series};
use crate::model::{Model, Node, Variable};
use crate::problem::Condition;
use crate::study::format::Verb;
use crate::study::times::time_text;
use std::ops::RangeInclusive;

/// Times that all lie here are years. A run that is timed in seconds or minutes soon leaves the range.
const CALENDAR_YEARS: RangeInclusive<f64> = 1500.0..=2200.0;
/// Nobody waits so many times the length of a record before beginning it.
const REMOTE_SPANS: f64 = 1000.0;

pub struct Subject<'a> {
    pub source: &'a str,
    pub model: &'a Model,
    pub verb: Verb,
    pub series: &'a Series,
    pub mapping: &'a Mapping,
    /// One for each of the series' groups.
    pub conditions: Vec<Condition>,
    /// Rows that were simulated, or that are only cut into cycles, have one reading.
    pub may_ask: bool,
}

impl Subject<'_> {
    /// A time for a sentence, with its date if it has one.
    pub fn time_text(&self, time: f64) -> String {
        time_text(time, self.series.calendar)
    }

    pub fn earliest_start(&self) -> f64 {
        let starts = self.series.groups.iter().map(|group| group.start);
        starts.fold(f64::INFINITY, f64::min)
    }

    pub fn last_row(&self) -> f64 {
        let ends = self
            .conditions
            .iter()
            .map(|condition| condition.schedule.end());
        ends.fold(f64::NEG_INFINITY, f64::max)
    }

    /// Whether the times count from an epoch, as years and Unix seconds do, so that no run began at their zero.
    pub fn has_epoch(&self) -> bool {
        let first = self.earliest_start();
        let last = self.last_row();
        let are_years = [first, last]
            .iter()
            .all(|time| CALENDAR_YEARS.contains(time));
        let is_remote = last > first && first > REMOTE_SPANS * (last - first);
        !self.series.is_dated && (are_years || is_remote)
    }

    /// Each column that is fitted, with what it measures. Learn takes a column that is named after a state for that state.
    pub fn measured(&self) -> Vec<(&str, Vec<Variable>)> {
        let model = self.model;
        let reads = |nodes: &[Node]| model.graph.variables(nodes);
        let observations = model.observations.iter();
        let mut measured: Vec<_> = observations
            .map(|observation| (&observation.column[..], reads(observation.outcome.nodes())))
            .collect();
        for state in model.states.iter().filter(|_| self.verb == Verb::Learn) {
            let is_observed = measured.iter().any(|(column, _)| *column == state.name);
            if !is_observed && self.series.column(&state.name).is_some() {
                measured.push((&state.name, reads(&[state.value])));
            }
        }
        measured
    }

    /// Each row that has a value in a column: its condition, its place in that, and its line in the file.
    pub fn values_of(&self, column: &str) -> impl Iterator<Item = (&Condition, usize, u32)> {
        let values = self.series.column(column).unwrap_or_default();
        let groups = self.series.groups.iter().zip(&self.conditions);
        groups.flat_map(move |(group, condition)| {
            let has_value = |row: &usize| values.get(*row).is_some_and(|value| !value.is_nan());
            let rows = group.rows.clone().filter(has_value);
            rows.map(move |row| {
                (
                    condition,
                    row - group.rows.start,
                    self.series.line(column, row),
                )
            })
        })
    }
}
