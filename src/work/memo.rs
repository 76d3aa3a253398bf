//! Stages kept by a hash of their inputs: new data reuse the trained flow, and a new flow reuses the bank.
//!
//! Stages that took long can also be saved, and loaded on another day. One that this build computed is found only under
//! the hash of everything that it depends on, so it changes no number. One from another build may, and is told apart.

pub use crate::stored::{Label, Saved};

use crate::error::Result;
use crate::stored::{self, Store};
use serde::Serialize;
use std::any::{Any, type_name};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How many results of one kind are kept. Two let a user go back and forth; more would let memory creep.
const KEPT: usize = 2;

#[derive(Default)]
pub struct Memo {
    /// The most recently used comes last.
    entries: RefCell<Vec<Entry>>,
    /// Counts the stages that have been handed out.
    clock: Cell<u64>,
}

struct Entry {
    label: Label,
    value: Value,
    /// When the latest run last asked for it, if it did.
    used_at: Option<u64>,
}

enum Value {
    Live(Rc<dyn Any>, Option<Encoder>),
    /// Loaded, and not yet asked for.
    Encoded(Vec<u8>),
}

type Encoder = fn(&dyn Any) -> Vec<u8>;

impl Memo {
    pub async fn get_or<T: 'static>(
        &self,
        inputs: &impl Serialize,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Rc<T>> {
        self.find(Label::new(type_name::<T>(), inputs), None, |_| None, work)
            .await
    }

    /// Like [`Self::get_or`], for a stage that can be saved. A file may hold anything, so a loaded value is used only if
    /// it `fits`, which must mean that using it cannot panic.
    pub async fn keep<T: Store + 'static>(
        &self,
        label: Label,
        fits: impl Fn(&T) -> bool,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Rc<T>> {
        let encoder: Encoder = |value| {
            let value: &T = value.downcast_ref().expect("the entry is of this type");
            stored::encode(value)
        };
        let decoder = |document: &[u8]| stored::decode(document).filter(&fits);
        self.find(label, Some(encoder), decoder, work).await
    }

    async fn find<T: 'static>(
        &self,
        wanted: Label,
        encoder: Option<Encoder>,
        decoder: impl Fn(&[u8]) -> Option<T>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Rc<T>> {
        let (value, origin) = match self.look_up(&wanted, decoder) {
            Some(found) => found,
            None => {
                let began = self.clock.get();
                let value = Rc::new(work.await?);
                // A stage that can be saved must say if it was made from another build's.
                let source = encoder.and(self.foreign_label_since(began));
                (value, source.unwrap_or_else(|| wanted.clone()))
            }
        };
        let label = Label {
            build: origin.build,
            first_format: origin.first_format,
            ..wanted
        };
        let now = self.clock.replace(self.clock.get() + 1);
        self.insert(Entry {
            label,
            value: Value::Live(value.clone(), encoder),
            used_at: Some(now),
        });
        Ok(value)
    }

    /// The most recently used value that serves, and its own label.
    fn look_up<T: 'static>(
        &self,
        wanted: &Label,
        decoder: impl Fn(&[u8]) -> Option<T>,
    ) -> Option<(Rc<T>, Label)> {
        let entries = self.entries.borrow();
        let serving = entries.iter().filter(|entry| entry.label.serves(wanted));
        serving.rev().find_map(|entry| {
            let value = match &entry.value {
                Value::Live(value, _) => value.clone().downcast().ok()?,
                Value::Encoded(document) => Rc::new(decoder(document)?),
            };
            Some((value, entry.label.clone()))
        })
    }

    fn insert(&self, new: Entry) {
        let mut entries = self.entries.borrow_mut();
        let is_same_kind = |entry: &Entry| entry.label.kind == new.label.kind;
        entries.retain(|entry| !(is_same_kind(entry) && entry.label.key == new.label.key));
        let same_kind: Vec<usize> = (0..entries.len())
            .filter(|&index| is_same_kind(&entries[index]))
            .collect();
        if same_kind.len() >= KEPT {
            entries.remove(same_kind[0]);
        }
        entries.push(new);
    }

    /// Marks the start of a run.
    pub fn set_aside(&self) {
        for entry in self.entries.borrow_mut().iter_mut() {
            entry.used_at = None;
        }
    }

    /// The other build whose stages the latest run used, if it used any.
    pub fn foreign_build(&self) -> Option<String> {
        self.foreign_label_since(0).map(|label| label.build)
    }

    /// The format in which that build stored them.
    pub fn foreign_format(&self) -> Option<u32> {
        self.foreign_label_since(0).map(|label| label.first_format)
    }

    fn foreign_label_since(&self, time: u64) -> Option<Label> {
        let entries = self.entries.borrow();
        let mut used = entries.iter().filter(|entry| entry.used_at >= Some(time));
        let foreign = used.find(|entry| entry.label.is_foreign())?;
        Some(foreign.label.clone())
    }

    /// The stages of the latest run, and so nothing of another study's.
    pub fn save(&self) -> Vec<Saved> {
        let saved = |Entry { label, value, .. }: &Entry| match value {
            Value::Live(value, encoder) => Some((label.clone(), (*encoder)?(&**value))),
            Value::Encoded(_) => None,
        };
        self.entries
            .borrow()
            .iter()
            .filter(|entry| entry.used_at.is_some())
            .filter_map(saved)
            .collect()
    }

    pub fn load(&self, (label, bytes): Saved) {
        self.insert(Entry {
            label,
            value: Value::Encoded(bytes),
            used_at: None,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::{Array, ArrayReader, ArrayWriter, encode};
    use futures::executor::block_on;

    impl Store for f64 {
        type Stored = Array<f64>;

        fn store(&self, arrays: &mut ArrayWriter) -> Array<f64> {
            arrays.put(&[*self])
        }

        fn restore(stored: Array<f64>, arrays: &mut ArrayReader) -> Option<Self> {
            arrays.take(stored)?.pop()
        }
    }

    fn label(key: u8) -> Label {
        Label {
            purposes: vec![7],
            ..Label::new("number", &key)
        }
    }

    /// The value under `key`, which is `fresh` unless one was kept. Only a positive one fits.
    fn ask(memo: &Memo, key: u8, fresh: f64) -> f64 {
        *block_on(memo.keep(label(key), |&value| value > 0.0, async { Ok(fresh) })).unwrap()
    }

    #[test]
    fn the_two_last_used_are_kept() {
        let memo = Memo::default();
        let asked = [(1, 0.1), (2, 0.2), (1, 9.0), (3, 0.3), (1, 9.0), (2, 9.0)];
        assert_eq!(
            asked.map(|(key, fresh)| ask(&memo, key, fresh)),
            [0.1, 0.2, 0.1, 0.3, 0.1, 9.0]
        );
    }

    #[test]
    fn only_the_latest_run_is_saved_and_only_what_fits_is_used() {
        let memo = Memo::default();
        let later = Memo::default();
        ask(&memo, 1, 0.1);
        memo.set_aside();
        assert_eq!(memo.save(), []);
        ask(&memo, 2, 0.2);
        ask(&memo, 3, -0.3);
        memo.save().into_iter().for_each(|stage| later.load(stage));
        assert_eq!([3, 2, 1].map(|key| ask(&later, key, 9.0)), [9.0, 0.2, 9.0]);
        assert_eq!(later.foreign_build(), None);
    }

    /// Holds another build's stage, which serves any key.
    fn with_foreign_stage() -> Memo {
        let memo = Memo::default();
        let label = Label {
            build: "old".into(),
            first_format: 1,
            ..label(1)
        };
        memo.load((label, encode(&0.1)));
        memo
    }

    #[test]
    fn another_builds_stage_serves_its_purpose_and_marks_what_is_made_from_it() {
        let memo = with_foreign_stage();
        let double = || {
            let work = async { Ok(2.0 * *memo.keep(label(2), |_| true, async { Ok(9.0) }).await?) };
            *block_on(memo.keep(Label::new("double", &0), |_| true, work)).unwrap()
        };
        assert_eq!(memo.foreign_build(), None);
        assert_eq!(double(), 0.2);
        memo.set_aside();
        double();
        assert_eq!(memo.foreign_build().as_deref(), Some("old"));
        assert_eq!(memo.foreign_format(), Some(1));
    }

    /// As when a run finds a borrowed network too coarse, and learns another.
    #[test]
    fn a_stage_made_after_another_builds_but_not_from_it_is_not_marked() {
        let memo = with_foreign_stage();
        assert_eq!(ask(&memo, 2, 9.0), 0.1);
        block_on(memo.keep(Label::new("other", &0), |_| true, async { Ok(0.5) })).unwrap();
        let foreign: Vec<_> = memo
            .save()
            .iter()
            .map(|(label, _)| label.is_foreign())
            .collect();
        assert_eq!(foreign, [true, false]);
    }
}
