//! What documents need of a browser.

use bytes::Bytes;
use futures::future::{FutureExt, LocalBoxFuture, ready};
use std::cell::Cell;

/// Why the browser would not store something.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Full,
    Forbidden,
}

/// Whether a new address is a step that Back undoes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Navigation {
    Push,
    Replace,
}

/// Items are short texts that are written at once, as in local storage. Blobs take time, as in IndexedDB. Every tab
/// shares both.
pub trait Browser {
    /// Milliseconds since 1970.
    fn now(&self) -> f64;
    /// Hexadecimal digits that no tab has been given before.
    fn fresh_id(&self) -> String;
    /// Sets the part of the address after `#`.
    fn navigate(&self, fragment: &str, navigation: Navigation);

    fn keys(&self) -> Result<Vec<String>, Refusal>;
    fn item(&self, key: &str) -> Option<String>;
    fn set_item(&self, key: &str, value: &str) -> Result<(), Refusal>;
    fn remove_item(&self, key: &str);

    fn blob(&self, key: String) -> LocalBoxFuture<'_, Option<Bytes>>;
    /// Ends once the bytes would outlast the tab.
    fn set_blob(&self, key: String, bytes: Bytes) -> LocalBoxFuture<'_, Result<(), Refusal>>;
    fn remove_blob(&self, key: String) -> LocalBoxFuture<'_, ()>;
}

/// The browser of an embed, which must read no storage and has no address of its own.
#[derive(Default)]
pub struct Detached {
    ids: Cell<u64>,
}

impl Browser for Detached {
    fn now(&self) -> f64 {
        let elapsed = web_time::UNIX_EPOCH.elapsed();
        elapsed.map_or(0.0, |elapsed| elapsed.as_millis() as f64)
    }

    fn fresh_id(&self) -> String {
        self.ids.update(|count| count + 1);
        format!("{:x}", self.ids.get())
    }

    fn navigate(&self, _: &str, _: Navigation) {}

    fn keys(&self) -> Result<Vec<String>, Refusal> {
        Err(Refusal::Forbidden)
    }

    fn item(&self, _: &str) -> Option<String> {
        None
    }

    fn set_item(&self, _: &str, _: &str) -> Result<(), Refusal> {
        Err(Refusal::Forbidden)
    }

    fn remove_item(&self, _: &str) {}

    fn blob(&self, _: String) -> LocalBoxFuture<'_, Option<Bytes>> {
        ready(None).boxed_local()
    }

    fn set_blob(&self, _: String, _: Bytes) -> LocalBoxFuture<'_, Result<(), Refusal>> {
        ready(Err(Refusal::Forbidden)).boxed_local()
    }

    fn remove_blob(&self, _: String) -> LocalBoxFuture<'_, ()> {
        ready(()).boxed_local()
    }
}
