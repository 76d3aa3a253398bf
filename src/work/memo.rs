//! Stages kept by a hash of their inputs: new data reuse the trained flow, and a new flow reuses the bank.

use crate::error::Result;
use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::rc::Rc;

/// How many results of one type are kept. Two let a user go back and forth; more would let memory creep.
const KEPT: usize = 2;

#[derive(Default)]
pub struct Memo {
    /// The most recently used comes last.
    entries: RefCell<Vec<(u128, Rc<dyn Any>)>>,
}

impl Memo {
    pub async fn get_or<T: 'static>(&self, key: u128, work: impl Future<Output = Result<T>>) -> Result<Rc<T>> {
        let is_kind = |value: &Rc<dyn Any>| (**value).type_id() == TypeId::of::<T>();
        let found = self.entries.borrow_mut().extract_if(.., |(known, value)| *known == key && is_kind(value)).next();
        let value: Rc<dyn Any> = match found {
            Some((_, value)) => value,
            None => Rc::new(work.await?),
        };
        let mut entries = self.entries.borrow_mut();
        if entries.iter().filter(|(_, value)| is_kind(value)).count() >= KEPT {
            entries.extract_if(.., |(_, value)| is_kind(value)).next();
        }
        entries.push((key, value.clone()));
        Ok(value.downcast().expect("the entry is of this type"))
    }
}
