//! Whether the browser has promised to keep what is saved. Without that it may clear it, as Safari does after a week.

use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;

thread_local! {
    static IS_PROMISED: ArcRwSignal<bool> = ArcRwSignal::new(false);
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "storage"])]
    async fn persist() -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_namespace = ["navigator", "storage"])]
    async fn persisted() -> Result<JsValue, JsValue>;
}

/// Whatever reads this follows it.
pub fn is_promised() -> bool {
    IS_PROMISED.with(|promised| promised.get())
}

/// Finds out whether the promise was made on an earlier visit.
pub fn look_up() {
    spawn_local(async { note(persisted().await) });
}

/// Firefox puts the question to the user, so this waits until there is work to keep.
pub fn ask() {
    spawn_local(async { note(persist().await) });
}

fn note(answer: Result<JsValue, JsValue>) {
    if answer.is_ok_and(|answer| answer.is_truthy()) {
        IS_PROMISED.with(|promised| promised.set(true));
    }
}
