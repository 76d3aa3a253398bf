//! The examples, each with a picture drawn from its own model.

use super::thumbnail;
use crate::engine::Engine;
use crate::state::{Contents, Lab};
use isocline::study::Preview;
use isocline::study::edit::{Draft, description};
use isocline::study::examples::{GALLERY, PAPERS};
use leptos::prelude::*;
use leptos::task::spawn_local;

const BLANK: &str =
    "format = 1\ntitle = \"My model\"\nmodel = \"\"\"\nx' = -k*x\nx(0) = 1\nk = 0.5\n\"\"\"\n";

thread_local! {
    /// A worker for the dialogs' small tasks.
    pub static DIALOG_ENGINE: Engine = Engine::new(0);
}

/// A study's title, and the first sentence about it.
pub fn blurb(text: &str) -> (String, String) {
    let draft = Draft::parse(text).unwrap_or_default();
    let about = description(text);
    let end = [". ", "? "]
        .into_iter()
        .filter_map(|stop| about.find(stop))
        .min()
        .map_or(about.len(), |at| at + 1);
    (
        draft.string("title").unwrap_or_default().into(),
        about[..end].into(),
    )
}

#[component]
pub fn Gallery(lab: Lab, open: RwSignal<bool>) -> impl IntoView {
    let choose = move |text| {
        lab.document.open(Contents::example(text));
        open.set(false);
        window().scroll_to_with_x_and_y(0.0, 0.0);
    };
    let papers = PAPERS.iter().map(|&(paper, studies)| {
        let row = |&text: &&'static str| {
            let (title, about) = blurb(text);
            let words = view! { <strong>{title}</strong><span class="hint">{about}</span> };
            view! { <li><button class="quiet" on:click=move |_| choose(text)>{words}</button></li> }
        };
        view! { <h3>{paper}</h3><ul class="list paper">{studies.iter().map(row).collect_view()}</ul> }
    });
    let cards = GALLERY.iter().map(|&(field, text)| {
        let draft = Draft::parse(text).unwrap_or_default();
        let (title, about) = blurb(text);
        let curves = RwSignal::new(Vec::new());
        spawn_local(async move {
            let preview = DIALOG_ENGINE.with(Engine::clone).run(Preview { text: text.into(), ..Preview::default() }).await;
            curves.try_set(preview.map(|report| thumbnail::paths(&report.tables)).unwrap_or_default());
        });

        view! {
            <li>
                <button class="card" on:click=move |_| choose(text)>
                    <svg viewBox=thumbnail::view_box() preserveAspectRatio="none" aria-hidden="true">
                        {move || curves.get().into_iter().map(|curve| view! { <path d=curve /> }).collect_view()}
                    </svg>
                    <span class="eyebrow">{field}" · "{draft.task()}</span>
                    <strong>{title}</strong>
                    <span class="hint">{about}</span>
                </button>
            </li>
        }
    });
    view! { <p><button on:click=move |_| choose(BLANK)>"Start a new study"</button></p><ul class="cards">{cards.collect_view()}</ul>{papers.collect_view()} }.into_any()
}
