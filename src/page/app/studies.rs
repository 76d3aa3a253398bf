//! My studies: the list of saved studies, their archive, and whether the open one is saved.

use super::gallery::DIALOG_ENGINE;
use super::intake::FilePicker;
use super::last_result::local_time;
use crate::browser;
use crate::engine::Engine;
use crate::parts::problem::Problem;
use crate::saved::persistence;
use crate::state::Lab;
use isocline::document::{Entry, Shelf, Status, Store};
use isocline::study::archive::Pack;
use leptos::prelude::*;

/// A word on whether the open study is saved. Where there is more to say, it opens My studies.
#[component]
pub fn SaveStatus(lab: Lab, open: RwSignal<bool>) -> impl IntoView {
    let status = lab.document.status;
    let explained = move |words: &'static str, title: &'static str| {
        view! { <button class="quiet small" title=title on:click=move |_| open.set(true)>{words}</button> }.into_any()
    };
    let words = move || match status.get() {
        Status::Unedited => ().into_any(),
        Status::Saving => "Saving…".into_any(),
        Status::Saved if persistence::is_promised() => "Saved".into_any(),
        Status::Saved => explained("Saved for now", "This browser has not promised to keep it."),
        Status::NotSaved => view! { <strong>"Not saved"</strong> }.into_any(),
        Status::Deleted => explained("Deleted", "An edit saves it again."),
        Status::Superseded => explained(
            "Not the latest",
            "Another tab has saved a later version, which My studies opens.",
        ),
    };
    view! { <span class="save-status hint" role="status">{words}</span> }.into_any()
}

#[component]
pub fn Studies(lab: Lab, open: RwSignal<bool>) -> impl IntoView {
    // The rows stay where they are while the dialog is open, so a second click never lands on another study.
    let list = match lab.document.tab().store.list(Shelf::Studies) {
        Ok(entries) if entries.is_empty() => {
            view! { <p>"Nothing yet. A study is saved here as soon as you change it."</p> }
                .into_any()
        }
        Ok(entries) => view! {
            <ul class="list studies">{rows(lab, entries, open)}</ul>
            <Durability />
        }
        .into_any(),
        Err(error) => view! { <Problem lab error /> }.into_any(),
    };
    view! {
        {list}
        <p class="row">
            <button data-saves="archive" on:click=move |_| save_archive(lab)>"Save all as one archive"</button>
            <span class="row" on:change=move |_| open.set(false)><FilePicker lab label="Open a study or an archive…" /></span>
        </p>
        <Trash lab open />
    }
    .into_any()
}

#[component]
fn Durability() -> impl IntoView {
    let words = move || match persistence::is_promised() {
        true => {
            "This browser has promised to keep these until you clear its data. They are nowhere else."
        }
        false => {
            "This browser has not promised to keep these. It may clear them when space runs short, and Safari does \
             after a week without a visit. Save an archive of anything that you cannot afford to lose."
        }
    };
    view! { <p class="durability" class:hint=persistence::is_promised>{words}</p> }.into_any()
}

#[component]
fn Trash(lab: Lab, open: RwSignal<bool>) -> impl IntoView {
    let read = move || {
        lab.document
            .tab()
            .store
            .list(Shelf::Trash)
            .unwrap_or_default()
    };
    let entries = RwSignal::new(Vec::new());
    let empty = move |_| {
        lab.document.act(async move |tab| {
            tab.store.empty_trash().await;
            open.try_set(false);
            Ok(())
        })
    };
    let contents = move || {
        match entries.get() {
        entries if entries.is_empty() => view! { <p class="hint">"Nothing."</p> }.into_any(),
        entries => view! {
            <ul class="list">{rows(lab, entries, open)}</ul>
            <p class="row spread">
                <span class="hint">{format!("Each is kept for {} days.", Store::DAYS_IN_TRASH)}</span>
                <button on:click=empty>"Remove these for good"</button>
            </p>
        }
        .into_any(),
    }
    };
    view! {
        <details class="trash" on:toggle=move |_| entries.set(read())>
            <summary>"Deleted and replaced"</summary>
            {contents}
        </details>
    }
    .into_any()
}

fn rows(lab: Lab, entries: Vec<Entry>, open: RwSignal<bool>) -> AnyView {
    let row = |entry| view! { <Row lab entry open /> };
    entries.into_iter().map(row).collect_view().into_any()
}

#[component]
fn Row(lab: Lab, entry: Entry, open: RwSignal<bool>) -> impl IntoView {
    let mut about = vec![local_time(entry.time)];
    about.extend(entry.files.iter().map(|(name, _)| name.clone()));
    about.extend(entry.has_result().then(|| "with a result".into()));
    about.extend((lab.document.tab().id() == entry.id).then(|| "open now".into()));
    let title = entry.title();
    let id = StoredValue::new(entry.id);
    let listed_on = entry.shelf;
    let is_deleted = RwSignal::new(listed_on == Shelf::Trash);

    let choose = move |_| {
        let id = id.get_value();
        lab.document.act(async move |tab| tab.open_saved(&id).await);
        open.set(false);
    };
    let toggle = move |event: web_sys::MouseEvent| {
        // The second click of a double click.
        if event.detail() > 1 {
            return;
        }
        let shelf = if is_deleted.get() {
            Shelf::Studies
        } else {
            Shelf::Trash
        };
        match lab.document.tab().store.shelve(&id.get_value(), shelf) {
            Ok(()) => is_deleted.set(shelf == Shelf::Trash),
            Err(error) => lab.tell(error),
        }
        lab.document.refresh();
    };
    let action = move || match (listed_on, is_deleted.get()) {
        (Shelf::Trash, true) => "Restore",
        (Shelf::Trash, false) => "Restored. Undo",
        (_, true) => "Deleted. Undo",
        (_, false) => "Delete",
    };
    view! {
        <li class:deleted=move || is_deleted.get() && listed_on != Shelf::Trash>
            <button class="quiet" disabled=is_deleted on:click=choose>
                <strong>{title}</strong><span class="hint">{about.join(" · ")}</span>
            </button>
            <button class="quiet small" on:click=toggle>{action}</button>
        </li>
    }
    .into_any()
}

fn save_archive(lab: Lab) {
    lab.document.act(async |tab| {
        let studies = tab.export().await?;
        let zip = DIALOG_ENGINE.with(Engine::clone).run(Pack(studies)).await?;
        browser::download("isocline-studies.zip", "application/zip", &zip);
        Ok(())
    });
}
