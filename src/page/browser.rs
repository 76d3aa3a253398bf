//! What the page asks of the browser. In a frame any of it can be refused, so each says whether it worked.

use crate::canvas::{DARK, read_theme};
use isocline::plot::Theme;
use leptos::prelude::*;
use std::cell::Cell;
use std::time::Duration;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, BlobPropertyBag, HtmlAnchorElement, Url};

/// A download must have begun before its address is revoked, and a browser may first ask where to save it.
const DOWNLOAD_LIFETIME: Duration = Duration::from_secs(60);
/// In milliseconds: a little over a frame at 60 Hz.
const FRAME: f64 = 20.0;
/// In milliseconds. Only a clock that has been put back makes a longer wait for a frame.
const LONGEST_WAIT: f64 = 500.0;

thread_local! {
    static NEXT_FRAME: Cell<f64> = const { Cell::new(0.0) };
    static THEME: ArcRwSignal<Theme> = {
        let listener = Closure::<dyn Fn()>::new(refresh_theme).into_js_value();
        window().match_media(DARK).into_iter().flatten().for_each(|query| query.set_onchange(Some(listener.unchecked_ref())));
        ArcRwSignal::new(read_theme())
    };
}

/// The theme that `<html data-theme>` names, or else the system's. Whatever reads it follows it.
pub fn theme() -> Theme {
    THEME.with(|theme| theme.get())
}

/// To be called after changing `data-theme`.
pub fn refresh_theme() {
    THEME.with(|theme| theme.set(read_theme()));
}

pub fn download(name: &str, kind: &str, bytes: &[u8]) {
    let options = BlobPropertyBag::new();
    options.set_type(kind);
    let parts = js_sys::Array::of1(&js_sys::Uint8Array::from(bytes));
    let blob =
        Blob::new_with_u8_array_sequence_and_options(&parts, &options).expect("bytes make a blob");
    download_blob(name, &blob);
}

pub fn download_blob(name: &str, blob: &Blob) {
    let url = Url::create_object_url_with_blob(blob).expect("a blob has an address");
    let link: HtmlAnchorElement = create("a");
    link.set_href(&url);
    link.set_download(name);
    link.click();
    set_timeout(
        move || drop(Url::revoke_object_url(&url)),
        DOWNLOAD_LIFETIME,
    );
}

/// Says that the page has stopped working, which would otherwise look like a run that never ends.
pub fn report_fault(cause: &str) {
    let notice: web_sys::Element = create("p");
    notice.set_class_name("problem fault");
    _ = notice.set_attribute("role", "alert");
    let text = format!(
        "The page failed, which is a fault in Isocline and not in your study. Reload it. ({cause})"
    );
    notice.set_text_content(Some(&text));
    _ = document()
        .body()
        .map(|body| body.prepend_with_node_1(&notice));
}

pub fn create<T: JsCast>(tag: &str) -> T {
    document()
        .create_element(tag)
        .expect("a known tag")
        .unchecked_into()
}

pub async fn copy(text: &str) -> bool {
    let clipboard = window().navigator().clipboard();
    !clipboard.is_undefined() && JsFuture::from(clipboard.write_text(text)).await.is_ok()
}

/// The single-file build holds the worker's files, and has no others beside it.
pub fn is_single_file() -> bool {
    document().get_element_by_id("worker.js").is_some()
}

/// The page's own address, without query or fragment.
pub fn address() -> String {
    window()
        .location()
        .href()
        .unwrap_or_default()
        .split(['?', '#'])
        .next()
        .unwrap_or_default()
        .into()
}

/// Runs an action a frame's time after the one before it, so that drawing a whole result never holds up the page.
/// Timers are used because a page out of sight gets no frames.
pub fn in_own_frame(action: impl FnOnce() + 'static) {
    let now = js_sys::Date::now();
    let wait = (NEXT_FRAME.get() - now).clamp(0.0, LONGEST_WAIT);
    NEXT_FRAME.set(now + wait + FRAME);
    set_timeout(action, Duration::from_millis(wait as u64));
}

/// Runs only the last of the actions that it is given in quick succession.
#[derive(Clone, Copy)]
pub struct Debounce(StoredValue<Option<TimeoutHandle>>, Duration);

impl Debounce {
    pub fn new(milliseconds: u64) -> Self {
        Self(StoredValue::new(None), Duration::from_millis(milliseconds))
    }

    pub fn run(self, action: impl FnOnce() + 'static) {
        let alive = move || (!self.0.is_disposed()).then(action).unwrap_or_default();
        self.0.update_value(|waiting| {
            if let Some(timeout) = waiting.take() {
                timeout.clear();
            }
            *waiting = set_timeout_with_handle(alive, self.1).ok();
        });
    }
}

/// Whether only this computer can open the address.
pub fn is_local(address: &str) -> bool {
    ["file:", "about:", "//localhost", "//127."]
        .iter()
        .any(|sign| address.contains(sign))
}
