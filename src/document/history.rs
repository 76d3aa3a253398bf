//! One study's undo history.

use super::contents::Contents;
use std::collections::VecDeque;

/// Each step holds a copy of the study's text.
const MOST_STEPS: usize = 200;
/// Edits of one kind that come closer together than this many milliseconds are undone as one.
const ONE_STEP: f64 = 900.0;

/// A way through the history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Undo,
    Redo,
}

#[derive(Default)]
pub struct History {
    past: VecDeque<Contents>,
    future: VecDeque<Contents>,
    last_kind: String,
    /// In milliseconds.
    last_time: f64,
}

impl History {
    /// Notes an edit that replaced `before`. One with an empty `kind` is always a step of its own.
    pub fn record(&mut self, before: Contents, kind: &str, now: f64) {
        if kind.is_empty() || kind != self.last_kind || now - self.last_time > ONE_STEP {
            self.past.push_back(before);
        }
        if self.past.len() > MOST_STEPS {
            self.past.pop_front();
        }
        self.forget_future();
        self.last_kind = kind.into();
        self.last_time = now;
    }

    pub fn forget_future(&mut self) {
        self.future.clear();
    }

    /// Where a step would lead.
    pub fn next(&self, step: Step) -> Option<&Contents> {
        match step {
            Step::Undo => self.past.back(),
            Step::Redo => self.future.back(),
        }
    }

    pub fn step(&mut self, step: Step, present: &mut Contents) {
        let (from, to) = match step {
            Step::Undo => (&mut self.past, &mut self.future),
            Step::Redo => (&mut self.future, &mut self.past),
        };
        if let Some(contents) = from.pop_back() {
            to.push_back(std::mem::replace(present, contents));
        }
        self.last_kind.clear();
    }
}
