//! What is known while a model is lowered, and the limits on its size.

use crate::error::{Error, Place, Result, Text};
use crate::math::with_separators;
use crate::model::parts::MAX_UNKNOWNS;
use crate::model::syntax::{Name, Statement};
use crate::model::{Model, Node, Over, Variable};
use crate::table::Calendar;
use indexmap::IndexMap;
use std::ops::Range;

const MAX_STATES: usize = 64;
const MAX_DRAWS: usize = 256;
const MAX_NODES: usize = 100_000;

pub struct Lowering<'a> {
    pub source: &'a str,
    text: Text,
    pub calendar: Option<Calendar>,
    /// The first and last time of any run, which a walk's knots must cover.
    pub span: Option<[f64; 2]>,
    /// How many unknowns have been given an index.
    pub unknown_count: usize,
    /// Where each line begins, so that placing a name does not mean reading the text from its top.
    line_starts: Vec<usize>,
    pub model: Model,
    /// What each name that has been lowered stands for. A start is under `x(0)`.
    pub values: IndexMap<String, Node>,
    /// Every name that the text defines.
    pub declared: IndexMap<String, Declared<'a>>,
    /// Each call of `change` so far.
    pub changes: Vec<Change>,
    /// The names that `report` lines ask for.
    pub reported: Vec<&'a Name>,
    /// Whether the definition in hand is of one of those.
    pub is_in_report: bool,
}

pub struct Change {
    pub over: Over,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub statement: &'a Statement,
    /// Which unknown it is, if it is one.
    pub unknown: Option<usize>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(source: &'a str, text: Text, calendar: Option<Calendar>) -> Self {
        let line_starts = std::iter::once(0)
            .chain(source.match_indices('\n').map(|(at, _)| at + 1))
            .collect();
        Self {
            source,
            text,
            calendar,
            span: None,
            unknown_count: 0,
            line_starts,
            model: Model::default(),
            values: IndexMap::new(),
            declared: IndexMap::new(),
            changes: Vec::new(),
            reported: Vec::new(),
            is_in_report: false,
        }
    }

    pub(super) fn place(&self, bytes: &Range<usize>) -> Place {
        let line = self
            .line_starts
            .partition_point(|&start| start <= bytes.start);
        let start = self.line_starts[line - 1];
        let within = Place::of(
            self.text,
            &self.source[start..],
            bytes.start - start..bytes.end - start,
        );
        Place {
            line: line as u32,
            ..within
        }
    }

    pub(super) fn error(&self, bytes: &Range<usize>, message: impl Into<String>) -> Error {
        Error::new(message).at(self.place(bytes))
    }

    pub(super) fn check_size(&self, statement: &Statement) -> Result<()> {
        let counts = [
            (self.model.states.len(), MAX_STATES, "states"),
            (self.model.unknowns.len(), MAX_UNKNOWNS, "unknowns"),
            (self.model.draws.len(), MAX_DRAWS, "draws"),
            (self.model.step_draws().len(), MAX_DRAWS, "draws"),
            (self.model.delays.len(), MAX_STATES, "delays"),
            (self.model.noises, MAX_DRAWS, "noises"),
            (self.model.measures.len(), MAX_DRAWS, "measures of a run"),
            (self.model.graph.size(), MAX_NODES, "operations"),
        ];
        counts
            .into_iter()
            .find(|(count, limit, _)| count > limit)
            .map_or(Ok(()), |(_, limit, what)| {
                let message = format!(
                    "The model has more than the limit of {} {what}.",
                    with_separators(limit)
                );
                Err(self
                    .error(&statement.bytes, message)
                    .hint("Make it smaller."))
            })
    }
}

pub fn is_unknown(variable: Variable) -> bool {
    matches!(variable, Variable::Unknown(_))
}

/// Whether a prior may read the variable. An input is then a covariate, with one value for each level.
pub fn is_for_priors(variable: Variable) -> bool {
    matches!(variable, Variable::Unknown(_) | Variable::Input(_))
}

/// Whether the variable has a plain value at each moment of a run.
pub fn is_momentary(variable: Variable) -> bool {
    !matches!(
        variable,
        Variable::Noise(_)
            | Variable::Previous { .. }
            | Variable::Term(_)
            | Variable::Delayed { .. }
            | Variable::StepDraw(_)
            | Variable::Settled(_)
            | Variable::Measure(_)
    )
}

pub fn is_known_at_start(variable: Variable) -> bool {
    is_momentary(variable) && !matches!(variable, Variable::State(_))
}

/// Whether a rate or a map's step may read the variable.
pub fn is_for_dynamics(variable: Variable) -> bool {
    !matches!(
        variable,
        Variable::Previous { .. } | Variable::Settled(_) | Variable::Measure(_)
    )
}

/// Whether the variable is the same throughout a run.
pub fn is_fixed(variable: Variable) -> bool {
    matches!(variable, Variable::Unknown(_) | Variable::Draw(_))
}
