//! The real browser, as documents reach it: local storage, IndexedDB and the address bar.

use super::blobs;
use bytes::Bytes;
use futures::future::{FutureExt, LocalBoxFuture};
use isocline::document::{Browser, Navigation, Refusal};
use leptos::prelude::window;
use wasm_bindgen::JsValue;
use web_sys::Storage;

pub struct Window;

fn storage() -> Result<Storage, Refusal> {
    window()
        .local_storage()
        .ok()
        .flatten()
        .ok_or(Refusal::Forbidden)
}

impl Browser for Window {
    fn now(&self) -> f64 {
        js_sys::Date::now()
    }

    fn fresh_id(&self) -> String {
        let id = getrandom::u64().expect("browsers have a source of randomness");
        format!("{id:016x}")
    }

    fn navigate(&self, fragment: &str, navigation: Navigation) {
        let query = window().location().search().unwrap_or_default();
        let url = format!("{}{query}#{fragment}", crate::browser::address());
        // A sandboxed frame refuses, and so does Safari when asked too often. The study is saved all the same.
        _ = window().history().and_then(|history| match navigation {
            Navigation::Push => history.push_state_with_url(&JsValue::NULL, "", Some(&url)),
            Navigation::Replace => history.replace_state_with_url(&JsValue::NULL, "", Some(&url)),
        });
    }

    fn keys(&self) -> Result<Vec<String>, Refusal> {
        let storage = storage()?;
        let indices = 0..storage.length().map_err(|_| Refusal::Forbidden)?;
        Ok(indices
            .filter_map(|index| storage.key(index).ok()?)
            .collect())
    }

    fn item(&self, key: &str) -> Option<String> {
        storage().ok()?.get_item(key).ok()?
    }

    fn set_item(&self, key: &str, value: &str) -> Result<(), Refusal> {
        storage()?.set_item(key, value).map_err(|_| Refusal::Full)
    }

    fn remove_item(&self, key: &str) {
        _ = storage().map(|storage| storage.remove_item(key));
    }

    fn blob(&self, key: String) -> LocalBoxFuture<'_, Option<Bytes>> {
        async move { blobs::get(&key).await.ok().map(Bytes::from) }.boxed_local()
    }

    fn set_blob(&self, key: String, bytes: Bytes) -> LocalBoxFuture<'_, Result<(), Refusal>> {
        let written = async move { blobs::put(&key, &bytes).await };
        written
            .map(|written| written.map(drop).map_err(|_| Refusal::Full))
            .boxed_local()
    }

    fn remove_blob(&self, key: String) -> LocalBoxFuture<'_, ()> {
        async move { _ = blobs::remove(&key).await }.boxed_local()
    }
}
