//! A file coming into a study, and what it keeps of the choices that were made for the last one.

use crate::engine::Engine;
use crate::parts::problem::prose;
use crate::state::Lab;
use bytes::Bytes;
use isocline::error::Result;
use isocline::study::Files;
use isocline::study::edit::{Attach, Attached};
use leptos::prelude::*;
use std::cell::Cell;

/// The last file to come in. What it kept is shown only while that study has that file.
#[derive(Clone)]
struct Arrival {
    study: String,
    files: Files,
    attached: Attached,
}

thread_local! {
    static LATEST: ArcRwSignal<Option<Arrival>> = ArcRwSignal::default();
    /// A file has just come in, so the panel should scroll into view once it has something to show.
    static IS_NEW: Cell<bool> = const { Cell::new(false) };
}

/// The edits that would make a file this study's data. It fails for one that holds no table.
pub async fn examine(text: String, files: Files, name: String, bytes: Bytes) -> Result<Attached> {
    let task = Attach {
        text,
        files,
        name,
        bytes,
    };
    Engine::new(0).run(task).await
}

/// To be called once the open study has the file.
pub fn announce(lab: Lab, attached: Attached) {
    let arrival = Arrival {
        study: lab.document.id.get_untracked(),
        files: (*lab.document.files.get_untracked()).clone(),
        attached,
    };
    LATEST.with(|latest| latest.set(Some(arrival)));
    IS_NEW.set(true);
}

pub fn take_is_new() -> bool {
    IS_NEW.take()
}

#[component]
pub fn Carried(lab: Lab) -> impl IntoView {
    move || {
        let Arrival {
            study,
            files,
            attached,
        } = LATEST.with(|latest| latest.get())?;
        let is_current = study == lab.document.id.get() && files == *lab.document.files.get();
        if !is_current || (attached.kept.is_empty() && attached.dropped.is_empty()) {
            return None;
        }
        let list = |class: &'static str, heading: &'static str, phrases: &[String]| {
            let phrases =
                (!phrases.is_empty()).then(|| prose(&format!("{}.", phrases.join("; "))))?;
            Some(view! { <p class=class><strong>{heading}</strong>" "{phrases}</p> })
        };
        let unseen = attached.is_uncompared && !attached.kept.is_empty();
        let dismiss = |_| LATEST.with(|latest| latest.set(None));
        let note = view! {
            <div class="carried" role="status">
                {list("kept", "Kept for this file:", &attached.kept)}
                {list("dropped", "No longer set, since they were for the last file:", &attached.dropped)}
                {unseen.then(|| view! { <p class="hint">"This was taken for the file that the study lacked. If it is another, check these."</p> })}
                <button class="quiet small" on:click=dismiss>"Hide"</button>
            </div>
        };
        Some(note.into_any())
    }
}
