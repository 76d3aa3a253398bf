//! The address bar: it follows the study, without the user's own data, and a link put there is opened.

use crate::browser::{self, Debounce};
use crate::saved::{self, Saved};
use crate::state::{Contents, Lab};
use isocline::error::{Result, Text};
use isocline::study::link::Link;
use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::Storage;

/// Session storage keeps this tab's own fragment and its saved entry, which is newer and has the data, over a reload.
const RESUME: &str = "isocline.resume";

/// The study that the page should open on. A link that cannot be read is an error, never an example.
pub async fn arrival() -> Result<Contents> {
    let fragment = fragment();
    let resume = session().and_then(|session| session.get_item(RESUME).ok()?);
    match resume.and_then(|resume| saved::read(resume.strip_suffix(&fragment)?.strip_suffix('#')?))
    {
        Some(entry) => Ok(entry.load().await),
        None if fragment.is_empty() => Ok(super::gallery::opening_example()),
        None => Link::decode(&fragment).map(Contents::linked),
    }
}

pub fn follow(lab: Lab, saved: Saved) {
    let own = RwSignal::new(fragment());
    // Safari refuses more than 100 changes in 10 seconds.
    let debounce = Debounce::new(400);
    let write = move || {
        let contents = untrack(|| lab.document.contents());
        // Data under a misspelt key would not be known for data.
        let misread = lab
            .preview
            .error
            .get_untracked()
            .and_then(|error| error.place)
            .is_some_and(|place| place.text == Text::Study);
        let Some(link) = contents.link_without_own_data().ok().filter(|_| !misread) else {
            return;
        };
        let arrived_by = contents
            .origin
            .link
            .clone()
            .filter(|_| contents.untouched());
        // A study too long for a link leaves a bare address, never an older study's.
        let encoded = arrived_by.unwrap_or(link).encode().unwrap_or_default();
        let url = format!(
            "{}{}#{encoded}",
            browser::address(),
            window().location().search().unwrap_or_default()
        );
        _ = window()
            .history()
            .and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&url)));
        own.set(fragment());
    };
    Effect::watch(
        move || drop(lab.document.contents()),
        move |_, _, _| debounce.run(write),
        false,
    );
    Effect::new(move |_| {
        let id = saved.current.get();
        let own = own.get();
        let session = session()?;
        id.map_or_else(
            || session.remove_item(RESUME),
            |id| session.set_item(RESUME, &format!("{id}#{own}")),
        )
        .ok()
    });
    window_event_listener(leptos::ev::hashchange, move |_| {
        match Link::decode(&fragment()) {
            Ok(link) => lab.document.open(Contents::linked(link)),
            Err(_) if fragment().is_empty() => {}
            Err(error) => lab.tell(format!(
                "{error} The study on this page is still the one that you had open."
            )),
        }
    });
}

fn fragment() -> String {
    window()
        .location()
        .hash()
        .unwrap_or_default()
        .trim_start_matches('#')
        .into()
}

fn session() -> Option<Storage> {
    window().session_storage().ok()?
}
