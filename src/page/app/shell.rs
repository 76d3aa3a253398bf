//! The whole page: masthead, dialogs, and the two panes, of a study's inputs and of its outputs.

use super::dialog::Dialog;
use super::outputs::Outputs;
use super::{address, export, gallery, intake, model, settings, share, source, studies};
use crate::browser;
use crate::parts::panel::Shortcuts;
use crate::parts::problem::prose;
use crate::parts::verbs;
use crate::saved;
use crate::state::{Lab, Step};
use isocline::error::Error;
use isocline::study::edit::description;
use leptos::prelude::*;
use std::time::Duration;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

pub async fn start() {
    let arrival = address::arrival().await;
    mount_to_body(move || match arrival {
        Ok(tab) => view! { <App lab=Lab::in_tab(tab) /> }.into_any(),
        Err(error) => view! { <Refusal error /> }.into_any(),
    });
}

#[component]
fn App(lab: Lab) -> impl IntoView {
    saved::keep(lab);
    address::follow(lab);
    let dragging = intake::listen(lab);
    Effect::new(move || document().set_title(&format!("{} · Isocline", lab.document.title())));
    window_event_listener(leptos::ev::keydown, move |event| shortcut(lab, &event));

    view! {
        <Masthead lab />
        <main class="study" class:dropping=dragging>
            <div class="inputs">
                <div class="heading">
                    <h1>{move || lab.document.title()}</h1>
                    <p>{move || prose(&description(&lab.document.text.read()))}</p>
                </div>
                <model::ModelPanel lab />
                <source::Source lab />
                <settings::Settings lab />
                <p class="colophon hint">
                    "Everything is computed in this tab. Your data never leave it unless you share them. "
                    <a href="tutorial/" hidden=browser::is_single_file()>"New here? Take the tutorial."</a>
                </p>
            </div>
            <Outputs lab />
            <Shortcuts lab />
        </main>
        <Notices lab />
    }
    .into_any()
}

#[component]
fn Masthead(lab: Lab) -> impl IntoView {
    let [examples, studies, export, embed, share] = [(); 5].map(|()| RwSignal::new(false));
    let history = move |label, step| {
        let disabled = move || !lab.document.can_step(step);
        view! { <button class="quiet" disabled=disabled on:click=move |_| lab.document.step(step)>{label}</button> }
    };
    view! {
        <header class="top">
            <div class="masthead">
                <span class="brand">"Isocline"</span>
                <span class="tagline hint">"Fit differential equations to your data, in this tab."</span>
                <nav class="row" aria-label="Study">
                    <studies::SaveStatus lab open=studies />
                    <Dialog title="Examples" open=examples wide=true><gallery::Gallery lab open=examples /></Dialog>
                    <Dialog title="My studies" open=studies><studies::Studies lab open=studies /></Dialog>
                    {history("Undo", Step::Undo)}
                    {history("Redo", Step::Redo)}
                    <Dialog title="Export" open=export><export::Export lab /></Dialog>
                    <Dialog title="Embed" open=embed wide=true><crate::embed::Author lab /></Dialog>
                    <Dialog title="Share" open=share look=""><share::Share lab /></Dialog>
                </nav>
            </div>
        </header>
    }
    .into_any()
}

#[component]
fn Notices(lab: Lab) -> impl IntoView {
    let notice = move |text: String| {
        let words = prose(&text);
        let dismiss = move |_| lab.notices.shown.write().retain(|shown| *shown != text);
        view! { <div class="notice"><p>{words}</p><button class="quiet small" on:click=dismiss>"Dismiss"</button></div> }
    };
    view! { <div class="notices" role="status"><For each=move || lab.notices.shown.get() key=String::clone children=notice /></div> }.into_any()
}

#[component]
fn Refusal(error: Error) -> impl IntoView {
    window_event_listener(leptos::ev::hashchange, |_| _ = window().location().reload());
    view! {
        <main class="refusal stack">
            <h1>"This link cannot be opened"</h1>
            <p role="alert">{prose(&error.to_string())}</p>
            <p><a href=browser::address()>"Go to Isocline's opening page"</a></p>
        </main>
    }
    .into_any()
}

/// Control or Command with Z undoes, with Shift and Z or with Y redoes, and with Enter runs.
fn shortcut(lab: Lab, event: &web_sys::KeyboardEvent) {
    let focused = |selector| {
        let element = document().active_element();
        element.filter(|it| it.matches(selector) == Ok(true))
    };
    if !(event.ctrl_key() || event.meta_key()) || focused("dialog *").is_some() {
        return;
    }
    // A field holds text that is not yet in the study, and has an undo of its own.
    let field = focused("input[type=text]").map(JsCast::unchecked_into::<HtmlElement>);
    match (event.key().to_lowercase().as_str(), field) {
        ("z", None) if !event.shift_key() => lab.document.step(Step::Undo),
        ("z" | "y", None) => lab.document.step(Step::Redo),
        ("enter", field) => {
            // Leaving the field enters its text.
            if let Some(field) = field {
                _ = field.blur();
                _ = field.focus();
            }
            // After the field has shown any refusal.
            set_timeout(
                move || verbs::run(lab, lab.document.task.get_untracked()),
                Duration::ZERO,
            );
        }
        _ => return,
    }
    event.prevent_default();
}
