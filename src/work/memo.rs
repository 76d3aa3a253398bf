//! Stages kept by a hash of their inputs: new data reuse the trained flow, and a new flow reuses the bank.
//!
//! Stages that took long can also be saved, and loaded on another day. One that this build computed is found only under
//! the hash of everything that it depends on, so it changes no number. One from another build may, and is told apart.

use super::encode;
use crate::error::Result;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::any::{Any, type_name};
use std::cell::RefCell;
use std::rc::Rc;

/// How many results of one kind are kept. Two let a user go back and forth; more would let memory creep.
const KEPT: usize = 2;

#[derive(Default)]
pub struct Memo {
    /// The most recently used comes last.
    entries: RefCell<Vec<Entry>>,
}

/// How a stage is found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub kind: String,
    /// A hash of all that it depends on.
    pub key: u128,
    /// Hashes of what the user asked for, whatever the defaults were. Another build's stage serves if it shares one.
    pub purposes: Vec<u128>,
    /// The build that computed it, or that computed what it was made from.
    pub build: String,
}

/// A stage with its value in postcard.
pub type Saved = (Label, Vec<u8>);

struct Entry {
    label: Label,
    value: Value,
    /// The latest run asked for it.
    in_use: bool,
}

enum Value {
    Live(Rc<dyn Any>, Option<Encoder>),
    /// Loaded, and not yet asked for.
    Encoded(Vec<u8>),
}

type Encoder = fn(&dyn Any) -> Vec<u8>;

impl Label {
    pub fn new(kind: &str, inputs: &impl Serialize) -> Self {
        Self {
            kind: kind.into(),
            key: crate::math::fingerprint(inputs),
            purposes: Vec::new(),
            build: crate::BUILD.into(),
        }
    }

    pub fn is_foreign(&self) -> bool {
        self.build != crate::BUILD
    }

    fn serves(&self, wanted: &Self) -> bool {
        let shares_purpose = self.is_foreign()
            && self
                .purposes
                .iter()
                .any(|purpose| wanted.purposes.contains(purpose));
        self.kind == wanted.kind && (self.key == wanted.key || shares_purpose)
    }
}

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
    pub async fn keep<T: Serialize + DeserializeOwned + 'static>(
        &self,
        label: Label,
        fits: impl Fn(&T) -> bool,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Rc<T>> {
        let encoder: Encoder = |value| {
            encode(
                value
                    .downcast_ref::<T>()
                    .expect("the entry is of this type"),
            )
        };
        let decoder = |bytes: &[u8]| match postcard::take_from_bytes(bytes) {
            Ok((value, [])) if fits(&value) => Some(value),
            _ => None,
        };
        self.find(label, Some(encoder), decoder, work).await
    }

    async fn find<T: 'static>(
        &self,
        wanted: Label,
        encoder: Option<Encoder>,
        decoder: impl Fn(&[u8]) -> Option<T>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Rc<T>> {
        let found = self
            .entries
            .borrow()
            .iter()
            .rev()
            .filter(|entry| entry.label.serves(&wanted))
            .find_map(|entry| {
                let value = match &entry.value {
                    Value::Live(value, _) => value.clone().downcast().ok(),
                    Value::Encoded(bytes) => decoder(bytes).map(Rc::new),
                };
                Some((value?, Some(entry.label.build.clone())))
            });
        let (value, build) = match found {
            Some(found) => found,
            None => (Rc::new(work.await?), encoder.and(self.foreign_build())),
        };
        let label = Label {
            build: build.unwrap_or(wanted.build),
            ..wanted
        };
        self.insert(Entry {
            label,
            value: Value::Live(value.clone(), encoder),
            in_use: true,
        });
        Ok(value)
    }

    fn insert(&self, new: Entry) {
        let mut entries = self.entries.borrow_mut();
        entries
            .retain(|entry| entry.label.key != new.label.key || entry.label.kind != new.label.kind);
        if entries
            .iter()
            .filter(|entry| entry.label.kind == new.label.kind)
            .count()
            >= KEPT
        {
            entries
                .extract_if(.., |entry| entry.label.kind == new.label.kind)
                .next();
        }
        entries.push(new);
    }

    /// Marks the start of a run.
    pub fn set_aside(&self) {
        self.entries
            .borrow_mut()
            .iter_mut()
            .for_each(|entry| entry.in_use = false);
    }

    /// The other build whose stages the latest run used, if it used any.
    pub fn foreign_build(&self) -> Option<String> {
        let entries = self.entries.borrow();
        entries
            .iter()
            .find(|entry| entry.in_use && entry.label.is_foreign())
            .map(|entry| entry.label.build.clone())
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
            .filter(|entry| entry.in_use)
            .filter_map(saved)
            .collect()
    }

    pub fn load(&self, (label, bytes): Saved) {
        self.insert(Entry {
            label,
            value: Value::Encoded(bytes),
            in_use: false,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::executor::block_on;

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

    #[test]
    fn another_builds_stage_serves_its_purpose_and_marks_what_is_made_from_it() {
        let memo = Memo::default();
        memo.load((
            Label {
                build: "old".into(),
                ..label(1)
            },
            encode(&0.1),
        ));
        let square =
            || block_on(memo.keep(Label::new("square", &0), |_| true, async { Ok(0.01) })).unwrap();
        assert_eq!(
            (memo.foreign_build(), ask(&memo, 2, 9.0), *square()),
            (None, 0.1, 0.01)
        );
        memo.set_aside();
        square();
        assert_eq!(memo.foreign_build().as_deref(), Some("old"));
    }
}
