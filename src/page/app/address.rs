//! The address bar: it follows the open study, and an address put there, or reached by Back or Forward, is opened.

use crate::browser::Debounce;
use crate::saved::Window;
use crate::state::Lab;
use isocline::document::{Tab, address};
use isocline::error::{Error, Result};
use leptos::prelude::*;
use std::rc::Rc;

/// In milliseconds. Safari refuses more than 100 changes of address in 10 seconds.
const PAUSE: u64 = 400;

/// The tab, on the study that its address names.
pub async fn arrival() -> Result<Tab> {
    let fragment = fragment();
    let id = id_from_first_release(&fragment);
    Tab::arrive(Rc::new(Window), &address::join(&fragment, id.as_deref())).await
}

/// The first release kept the id in session storage, which a tab that was left open still has.
fn id_from_first_release(fragment: &str) -> Option<String> {
    let session = window().session_storage().ok()??;
    let resume = session.get_item("isocline.resume").ok()??;
    _ = session.remove_item("isocline.resume");
    Some(resume.strip_suffix(fragment)?.strip_suffix('#')?.into())
}

pub fn follow(lab: Lab) {
    let document = lab.document;
    let debounce = Debounce::new(PAUSE);
    Effect::watch(
        move || document.text.track(),
        move |_, _, _| debounce.run(move || document.tab().write_address()),
        false,
    );
    // Unlike `hashchange`, this fires as the address changes, before a waiting write can undo the change.
    window_event_listener(leptos::ev::popstate, move |_| {
        let fragment = fragment();
        debounce.run(|| {});
        document.act(async move |tab| {
            tab.go_to(&fragment).await.map_err(|error| {
                tab.write_address();
                Error::new(format!(
                    "{error} The study on this page is still the one that you had open."
                ))
            })
        });
    });
}

fn fragment() -> String {
    let hash = window().location().hash().unwrap_or_default();
    hash.trim_start_matches('#').into()
}
