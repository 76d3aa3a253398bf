//! Files coming in, by drop, picker or paste. A `.toml` file is a study; anything else is data for the open one.

use crate::state::{Contents, Lab};
use crate::{data, saved};
use isocline::error::{Error, Result};
use isocline::study::Files;
use isocline::study::edit::Draft;
use isocline::study::stages;
use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DragEvent, File, FileList, HtmlInputElement};

#[component]
pub fn FilePicker(lab: Lab, #[prop(into)] label: String) -> impl IntoView {
    let change = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        take(lab, input.files());
        // So that choosing the same file again is a change.
        input.set_value("");
    };
    view! { <label class="button">{label}<input class="unseen" type="file" multiple on:change=change /></label> }
        .into_any()
}

/// Takes files dropped or pasted anywhere on the page. The signal says whether one is being dragged over it.
pub fn listen(lab: Lab) -> RwSignal<bool> {
    let dragging = RwSignal::new(false);
    let claim = move |event: &DragEvent, over: bool| {
        let files = event
            .data_transfer()
            .filter(|transfer| transfer.types().includes(&"Files".into(), 0))?;
        event.prevent_default();
        dragging.set(over);
        files.files()
    };
    window_event_listener(ev::dragover, move |event| drop(claim(&event, true)));
    window_event_listener(ev::dragleave, move |event| {
        drop(claim(&event, event.related_target().is_some()))
    });
    window_event_listener(ev::drop, move |event| take(lab, claim(&event, false)));
    window_event_listener_untyped("paste", move |event| {
        let typing = document()
            .active_element()
            .is_some_and(|it| it.matches("textarea, input[type=text]") == Ok(true));
        let Some(pasted) = event
            .unchecked_ref::<web_sys::ClipboardEvent>()
            .clipboard_data()
            .filter(|_| !typing)
        else {
            return;
        };
        // A spreadsheet also offers a picture of its cells, so text comes first.
        match pasted.get_data("text/plain") {
            Ok(text) if text.trim().contains('\n') => {
                data::load(lab, "pasted.txt".into(), text.into_bytes())
            }
            _ => take(lab, pasted.files()),
        }
    });
    dragging
}

fn take(lab: Lab, list: Option<FileList>) {
    let files: Vec<File> = list
        .iter()
        .flat_map(|list| (0..list.length()).filter_map(|index| list.get(index)))
        .collect();
    spawn_local(async move {
        open(lab, files)
            .await
            .unwrap_or_else(|error| lab.tell(error))
    });
}

async fn open(lab: Lab, files: Vec<File>) -> Result<()> {
    let (studies, others): (Vec<_>, Vec<_>) = files
        .iter()
        .partition(|file| file.name().to_lowercase().ends_with(".toml"));
    match (&studies[..], &others[..]) {
        ([], []) => {}
        ([], [file]) if file.name().ends_with(stages::EXTENSION) => {
            saved::stages::load(lab, whole(file).await?).await?
        }
        ([], [file]) => data::load(lab, file.name(), bytes(file).await?),
        ([study], [] | [_]) => {
            let text = String::from_utf8(bytes(study).await?).ok();
            let text = text.filter(|text| {
                Draft::parse(text).map_or(text.contains("model"), |draft| draft.has("model"))
            });
            let text = text.ok_or(Error::new(format!(
                "{} is not a study: it has no `model`.",
                study.name()
            )))?;
            let mut files = Files::default();
            for file in others {
                files.insert(file.name(), bytes(file).await?.into());
            }
            lab.document.open(Contents::new(text, files));
        }
        _ => {
            return Err(
                Error::new("That is more than one study or more than one data file.")
                    .hint("Give one at a time."),
            );
        }
    }
    Ok(())
}

async fn bytes(file: &File) -> Result<Vec<u8>> {
    isocline::data::check_size(&file.name(), file.size() as _)?;
    whole(file).await
}

/// Saved stages can be far larger than a data file may be.
async fn whole(file: &File) -> Result<Vec<u8>> {
    if file.size() > 1e9 {
        return Err(Error::new(format!(
            "{} is past the limit of 1 GB.",
            file.name()
        )));
    }
    let buffer = JsFuture::from(file.array_buffer()).await;
    let buffer =
        buffer.map_err(|_| Error::new(format!("The browser could not read {}.", file.name())))?;
    Ok(js_sys::Uint8Array::new(&buffer).to_vec())
}
