//! A browser in memory: one profile's storage, and each tab's list of addresses.

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, poll_fn};
use isocline::document::{Browser, Navigation, Refusal};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::Poll;

#[derive(Default)]
pub struct Profile {
    pub items: RefCell<BTreeMap<String, String>>,
    pub blobs: RefCell<BTreeMap<String, Bytes>>,
    pub clock: Cell<f64>,
    /// No item may grow.
    pub is_full: Cell<bool>,
    pub refuses_blobs: Cell<bool>,
    /// Bytes that removals have freed while it is full.
    room: Cell<usize>,
    ids: Cell<u64>,
}

pub struct Window {
    pub profile: Rc<Profile>,
    pub addresses: RefCell<Vec<String>>,
    pub place: Cell<usize>,
}

impl Window {
    pub fn new(profile: &Rc<Profile>, fragment: &str) -> Rc<Self> {
        Rc::new(Self {
            profile: profile.clone(),
            addresses: RefCell::new(vec![fragment.into()]),
            place: Cell::new(0),
        })
    }

    pub fn fragment(&self) -> String {
        self.addresses.borrow()[self.place.get()].clone()
    }
}

/// Waits once, so that a test can close the tab or do something else meanwhile.
async fn pause() {
    let mut has_waited = false;
    let wait = poll_fn(|context| {
        context.waker().wake_by_ref();
        match std::mem::replace(&mut has_waited, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    });
    wait.await
}

impl Browser for Window {
    fn now(&self) -> f64 {
        self.profile.clock.get()
    }

    fn fresh_id(&self) -> String {
        self.profile.ids.update(|count| count + 1);
        format!("{:016x}", self.profile.ids.get())
    }

    fn navigate(&self, fragment: &str, navigation: Navigation) {
        let mut addresses = self.addresses.borrow_mut();
        if navigation == Navigation::Push {
            self.place.update(|place| place + 1);
            addresses.truncate(self.place.get());
            addresses.push(String::new());
        }
        addresses[self.place.get()] = fragment.into();
    }

    fn keys(&self) -> Result<Vec<String>, Refusal> {
        Ok(self.profile.items.borrow().keys().cloned().collect())
    }

    fn item(&self, key: &str) -> Option<String> {
        self.profile.items.borrow().get(key).cloned()
    }

    fn set_item(&self, key: &str, value: &str) -> Result<(), Refusal> {
        let held = self.item(key).map_or(0, |old| key.len() + old.len());
        if self.profile.is_full.get() {
            let room = (self.profile.room.get() + held).checked_sub(key.len() + value.len());
            self.profile.room.set(room.ok_or(Refusal::Full)?);
        }
        self.profile
            .items
            .borrow_mut()
            .insert(key.into(), value.into());
        Ok(())
    }

    fn remove_item(&self, key: &str) {
        let removed = self.profile.items.borrow_mut().remove(key);
        if let Some(value) = removed.filter(|_| self.profile.is_full.get()) {
            self.profile
                .room
                .update(|room| room + key.len() + value.len());
        }
    }

    fn blob(&self, key: String) -> LocalBoxFuture<'_, Option<Bytes>> {
        let read = move |()| self.profile.blobs.borrow().get(&key).cloned();
        pause().map(read).boxed_local()
    }

    fn set_blob(&self, key: String, bytes: Bytes) -> LocalBoxFuture<'_, Result<(), Refusal>> {
        let write = move |()| {
            if self.profile.refuses_blobs.get() {
                return Err(Refusal::Full);
            }
            self.profile.blobs.borrow_mut().insert(key, bytes);
            Ok(())
        };
        pause().map(write).boxed_local()
    }

    fn remove_blob(&self, key: String) -> LocalBoxFuture<'_, ()> {
        let remove = move |()| drop(self.profile.blobs.borrow_mut().remove(&key));
        pause().map(remove).boxed_local()
    }
}
