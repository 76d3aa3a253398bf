//! Files coming in, by drop, picker or paste. A `.toml` file is a study and a `.zip` an archive of them. Anything else
//! is data for the open study.

use super::gallery::DIALOG_ENGINE;
use crate::engine::Engine;
use crate::state::{Contents, Lab};
use crate::{data, saved};
use bytes::Bytes;
use isocline::error::{Error, Result};
use isocline::study::archive::{self, Unpack};
use isocline::study::edit::Draft;
use isocline::study::link::Link;
use isocline::study::{Files, stages};
use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DragEvent, File, FileList, HtmlInputElement};

const PASTED: &str = "pasted.txt";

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
                let id = lab.document.id.get_untracked();
                attempt(lab, async move {
                    attach(lab, &id, PASTED.into(), text.into()).await
                });
            }
            _ => take(lab, pasted.files()),
        }
    });
    dragging
}

fn attempt(lab: Lab, action: impl Future<Output = Result<()>> + 'static) {
    spawn_local(async move { action.await.unwrap_or_else(|error| lab.tell(error)) });
}

fn take(lab: Lab, list: Option<FileList>) {
    let files: Vec<File> = list
        .iter()
        .flat_map(|list| (0..list.length()).filter_map(|index| list.get(index)))
        .collect();
    attempt(lab, open(lab, lab.document.id.get_untracked(), files));
}

/// `id` is that of the study on which the files were dropped.
async fn open(lab: Lab, id: String, files: Vec<File>) -> Result<()> {
    let (studies, others): (Vec<_>, Vec<_>) = files
        .iter()
        .partition(|file| file.name().to_lowercase().ends_with(".toml"));
    match (&studies[..], &others[..]) {
        ([], []) => Ok(()),
        ([], [file]) if file.name().ends_with(stages::EXTENSION) => {
            saved::stages::load(lab, whole(file).await?).await
        }
        ([], [file]) if archive::is_named(&file.name()) => open_archive(lab, file).await,
        ([], [file]) => attach(lab, &id, file.name(), bytes(file).await?.into()).await,
        ([study], [] | [_]) => open_study(lab, study, others.first().copied()).await,
        _ => Err(
            Error::new("That is more than one study or more than one data file.")
                .hint("Give one at a time."),
        ),
    }
}

/// Makes a file the data of the study `id`. One that holds no table changes nothing.
async fn attach(lab: Lab, id: &str, name: String, bytes: Bytes) -> Result<()> {
    let Contents { text, files, .. } = untrack(|| lab.document.contents());
    let attached = data::examine(text, (*files).clone(), name.clone(), bytes.clone()).await?;
    let adapt = |draft: &mut Draft| attached.apply(draft);
    lab.document.attach(id, &name, bytes, adapt).await?;
    data::announce(lab, attached);
    Ok(())
}

async fn open_study(lab: Lab, study: &File, data_file: Option<&File>) -> Result<()> {
    let text = String::from_utf8(bytes(study).await?).ok();
    let text = text.filter(|text| {
        Draft::parse(text).map_or(text.contains("model"), |draft| draft.has("model"))
    });
    let mut text = text.ok_or(Error::new(format!(
        "{} is not a study: it has no `model`.",
        study.name()
    )))?;
    let mut files = Files::new();
    let mut renamed = None;
    if let Some(file) = data_file {
        let name = file.name();
        let bytes = Bytes::from(bytes(file).await?);
        if let Ok(mut draft) = Draft::parse(&text)
            && draft.string("data.file") != Some(&name)
        {
            let attached = data::examine(text, Files::new(), name.clone(), bytes.clone()).await?;
            attached.apply(&mut draft);
            text = draft.to_string();
            renamed = Some(attached);
        }
        files.insert(name, bytes);
    }
    lab.document.tab().open(Contents::new(text, files)).await;
    lab.document.refresh();
    if let Some(attached) = renamed {
        data::announce(lab, attached);
    }
    Ok(())
}

/// The only study of an archive is opened, and several are added to My studies.
async fn open_archive(lab: Lab, file: &File) -> Result<()> {
    let task = Unpack {
        name: file.name(),
        bytes: whole(file).await?.into(),
    };
    let studies = DIALOG_ENGINE.with(Engine::clone).run(task).await?;
    match <[Link; 1]>::try_from(studies) {
        Ok([study]) => lab.document.open(Contents::new(study.text, study.files)),
        Err(studies) => {
            let all = studies.len();
            let added = lab.document.tab().store.import(studies).await?;
            let present = match all - added {
                0 => String::new(),
                present => format!(" It already had {present} of the {all}."),
            };
            let noun = if added == 1 { "study" } else { "studies" };
            lab.tell(format!("Added {added} {noun} to My studies.{present}"));
        }
    }
    Ok(())
}

async fn bytes(file: &File) -> Result<Vec<u8>> {
    isocline::data::check_size(&file.name(), file.size() as _)?;
    whole(file).await
}

/// Saved stages and archives can be far larger than a data file may be.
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
