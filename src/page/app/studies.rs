//! The list of saved studies.

use super::intake::FilePicker;
use crate::parts::problem::Problem;
use crate::saved::{self, Entry, Saved};
use crate::state::Lab;
use isocline::study::edit::Draft;
use leptos::prelude::*;
use leptos::task::spawn_local;

#[component]
pub fn Studies(lab: Lab, saved: Saved, open: RwSignal<bool>) -> impl IntoView {
    let entries = RwSignal::new(saved::list());
    let row = move |entry: Entry| {
        let title = Draft::parse(&entry.text)
            .ok()
            .and_then(|draft| draft.string("title").map(str::to_owned));
        let title = title.unwrap_or("Untitled study".into());
        let when = js_sys::Date::new(&entry.time.into())
            .to_locale_string("default", &js_sys::Object::new());
        let mut about = vec![String::from(when)];
        about.extend(entry.files.iter().map(|(name, _)| name.clone()));
        about.extend(
            (saved.current.get_untracked().as_ref() == Some(&entry.id)).then(|| "open now".into()),
        );
        let id = entry.id.clone();
        let sure = RwSignal::new(false);
        let choose = move |_| {
            let entry = saved::read(&entry.id).unwrap_or(entry.clone());
            spawn_local(async move { lab.document.open(entry.load().await) });
            open.set(false);
        };
        let delete = move |_| {
            if std::mem::replace(&mut *sure.write(), true) {
                saved.delete(&id);
                entries.set(saved::list());
            }
        };
        view! {
            <li>
                <button class="quiet" on:click=choose><strong>{title}</strong><span class="hint">{about.join(" · ")}</span></button>
                <button class="quiet small" on:click=delete>{move || if sure.get() { "Delete for good?" } else { "Delete" }}</button>
            </li>
        }
    };
    let list = move || match entries.get() {
        Ok(entries) if entries.is_empty() => {
            view! { <p>"Nothing yet. A study is saved here as soon as you change it."</p> }
                .into_any()
        }
        Ok(entries) => {
            view! { <ul class="list">{entries.into_iter().map(row).collect_view()}</ul> }.into_any()
        }
        Err(error) => view! { <Problem lab error /> }.into_any(),
    };
    view! {
        {list}
        <p class="hint">"These are kept in this browser alone, and go if you clear its data. Export saves a study as a file."</p>
        <p class="row" on:change=move |_| open.set(false)><FilePicker lab label="Open a study file…" /></p>
    }
    .into_any()
}
