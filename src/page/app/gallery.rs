//! The examples, each with a picture drawn from its own model.

use super::thumbnail;
use crate::engine::Engine;
use crate::state::{Contents, Lab};
use isocline::study::edit::{Draft, description};
use isocline::study::link::Link;
use isocline::study::{Files, Preview};
use leptos::prelude::*;
use leptos::task::spawn_local;

/// Each example's field and text. The page opens on the first.
const EXAMPLES: &[(&str, &str)] = include!("../../../examples/gallery.list");

/// Each paper, and the studies that repeat its experiments.
const PAPERS: &[(&str, &[&str])] = include!("../../../examples/papers.list");

const BLANK: &str =
    "format = 1\ntitle = \"My model\"\nmodel = \"\"\"\nx' = -k*x\nx(0) = 1\nk = 0.5\n\"\"\"\n";

thread_local! {
    /// A worker for the dialogs' small tasks.
    pub static DIALOG_ENGINE: Engine = Engine::new(0);
}

pub fn opening_example() -> Contents {
    example(EXAMPLES[0].1)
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

fn example(text: &str) -> Contents {
    Contents::trusted(Link::new(text, Files::default()))
}

#[component]
pub fn Gallery(lab: Lab, open: RwSignal<bool>) -> impl IntoView {
    let choose = move |text| {
        lab.document.open(example(text));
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
    let cards = EXAMPLES.iter().map(|&(field, text)| {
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
    let begin = move |_| {
        lab.document
            .open(Contents::new(BLANK.into(), Files::default()));
        open.set(false);
    };
    view! { <p><button on:click=begin>"Start a new study"</button></p><ul class="cards">{cards.collect_view()}</ul>{papers.collect_view()} }.into_any()
}
