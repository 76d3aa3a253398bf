//! Stages kept by a hash of their inputs: new data reuse the trained flow, and a new flow reuses the bank.
//!
//! Stages that took long can also be saved as bytes and loaded in another worker or on another day. A stage is found
//! only under the hash of everything that it depends on, so a loaded one can never stand in for a different one.

use super::{decode, encode};
use crate::error::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};
use std::any::{Any, type_name};
use std::cell::RefCell;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64;

/// How many results of one type are kept. Two let a user go back and forth; more would let memory creep.
const KEPT: usize = 2;
/// A saved file is this, the build and a line break, a checksum of 8 bytes, and the stages in postcard.
const SIGNATURE: &str = "Isocline stages\n";

#[derive(Default)]
pub struct Memo {
    /// The most recently used comes last.
    entries: RefCell<Vec<Entry>>,
}

struct Entry {
    /// The name of the value's type.
    kind: String,
    key: u128,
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
type SavedStage = (String, u128, Vec<u8>);

impl Memo {
    pub async fn get_or<T: 'static>(&self, key: u128, work: impl Future<Output = Result<T>>) -> Result<Rc<T>> {
        self.find(key, None, |_| None, work).await
    }

    /// Like [`Self::get_or`], for a stage that can be saved.
    pub async fn keep<T: Serialize + DeserializeOwned + 'static>(
        &self,
        key: u128,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Rc<T>> {
        let encoder: Encoder = |value| encode(value.downcast_ref::<T>().expect("the entry is of this type"));
        self.find(key, Some(encoder), |bytes| decode(bytes).ok(), work).await
    }

    async fn find<T: 'static>(
        &self,
        key: u128,
        encoder: Option<Encoder>,
        decoder: fn(&[u8]) -> Option<T>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Rc<T>> {
        let kind = type_name::<T>();
        let found =
            self.entries.borrow().iter().find(|entry| entry.key == key && entry.kind == kind).and_then(|entry| {
                match &entry.value {
                    Value::Live(value, _) => value.clone().downcast().ok(),
                    Value::Encoded(bytes) => decoder(bytes).map(Rc::new),
                }
            });
        let value = match found {
            Some(value) => value,
            None => Rc::new(work.await?),
        };
        self.insert(Entry { kind: kind.into(), key, value: Value::Live(value.clone(), encoder), in_use: true });
        Ok(value)
    }

    fn insert(&self, new: Entry) {
        let mut entries = self.entries.borrow_mut();
        entries.retain(|entry| entry.key != new.key || entry.kind != new.kind);
        if entries.iter().filter(|entry| entry.kind == new.kind).count() >= KEPT {
            entries.extract_if(.., |entry| entry.kind == new.kind).next();
        }
        entries.push(new);
    }

    /// Marks the start of a run.
    pub fn set_aside(&self) {
        self.entries.borrow_mut().iter_mut().for_each(|entry| entry.in_use = false);
    }

    /// The stages of the latest run as a file, if it had any. One study's file holds nothing of another's.
    pub fn save(&self) -> Option<Vec<u8>> {
        let entries = self.entries.borrow();
        let saved = |Entry { kind, key, value, .. }: &Entry| match value {
            Value::Live(value, encoder) => Some((kind.clone(), *key, (*encoder)?(&**value))),
            Value::Encoded(_) => None,
        };
        let stages: Vec<SavedStage> = entries.iter().filter(|entry| entry.in_use).filter_map(saved).collect();
        let body = encode(&stages);
        let checksum = xxh3_64(&body).to_le_bytes();
        (!stages.is_empty()).then(|| [SIGNATURE.as_bytes(), crate::BUILD.as_bytes(), b"\n", &checksum, &body].concat())
    }

    pub fn load(&self, file: &[u8]) -> Result<()> {
        let damaged = || Error::new("This file of saved stages is damaged or cut short.").hint("Save it again.");
        let rest = file.strip_prefix(SIGNATURE.as_bytes());
        let rest = rest.ok_or_else(|| Error::new("This is not a bank or network that Isocline saved."))?;
        let line = rest.iter().take(64).position(|&byte| byte == b'\n').ok_or_else(damaged)?;
        let build = String::from_utf8_lossy(&rest[..line]);
        if build != crate::BUILD {
            let message = format!("These stages were computed by Isocline {build}, and this is {}.", crate::BUILD);
            return Err(
                Error::new(message).hint("They could differ from its own, so run the study to compute them anew.")
            );
        }
        let whole = |(checksum, body): &(&[u8; 8], &[u8])| u64::from_le_bytes(**checksum) == xxh3_64(body);
        let (_, body) = rest[line + 1..].split_first_chunk().filter(whole).ok_or_else(damaged)?;
        for (kind, key, bytes) in decode::<Vec<SavedStage>>(body).map_err(|_| damaged())? {
            self.insert(Entry { kind, key, value: Value::Encoded(bytes), in_use: false });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::executor::block_on;

    /// The value under `key`, which is `fresh` unless one was kept.
    fn ask(memo: &Memo, key: u128, fresh: f64) -> f64 {
        *block_on(memo.keep(key, async { Ok(fresh) })).unwrap()
    }

    fn saved() -> Vec<u8> {
        let memo = Memo::default();
        ask(&memo, 1, 0.1);
        memo.set_aside();
        assert_eq!(memo.save(), None);
        ask(&memo, 2, 0.2);
        memo.save().unwrap()
    }

    #[test]
    fn the_two_last_used_are_kept() {
        let memo = Memo::default();
        let asked = [(1, 0.1), (2, 0.2), (1, 9.0), (3, 0.3), (1, 9.0), (2, 9.0)];
        assert_eq!(asked.map(|(key, fresh)| ask(&memo, key, fresh)), [0.1, 0.2, 0.1, 0.3, 0.1, 9.0]);
    }

    #[test]
    fn a_file_holds_the_latest_run_and_no_other() {
        let memo = Memo::default();
        memo.load(&saved()).unwrap();
        assert_eq!([ask(&memo, 2, 9.0), ask(&memo, 1, 9.0)], [0.2, 9.0]);
    }

    #[test]
    fn no_cut_or_changed_file_loads() {
        let (memo, file) = (Memo::default(), saved());
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 1;
            assert!(memo.load(&changed).is_err() && memo.load(&file[..at]).is_err(), "{at}");
        }
    }

    #[test]
    fn a_file_of_another_build_is_refused_by_name() {
        let error = Memo::default().load(b"Isocline stages\n0.1.0+00000000\n").unwrap_err();
        assert!(error.message.contains("computed by Isocline 0.1.0+00000000"), "{error}");
    }
}
