//! The whole page: masthead, dialogs, and the two columns.

use super::dialog::Dialog;
use super::{address, export, gallery, intake, model, settings, share, source, studies};
use crate::browser;
use crate::parts::estimate::TimeEstimate;
use crate::parts::figures::Figures;
use crate::parts::problem::prose;
use crate::parts::result::ResultView;
use crate::parts::sliders::Sliders;
use crate::parts::verbs::{ProgressBar, Verbs};
use crate::saved::Saved;
use crate::state::{Contents, Lab, Step};
use isocline::error::Error;
use isocline::plot::{Figure, FigureKind};
use isocline::study::edit::description;
use leptos::prelude::*;

pub async fn start() {
    let arrival = address::arrival().await;
    mount_to_body(move || match arrival {
        Ok(contents) => view! { <App contents /> }.into_any(),
        Err(error) => view! { <Refusal error /> }.into_any(),
    });
}

#[component]
fn App(contents: Contents) -> impl IntoView {
    let lab = Lab::new(contents);
    let saved = Saved::start(lab);
    address::follow(lab, saved);
    let dragging = intake::listen(lab);
    Effect::new(move || document().set_title(&format!("{} · Isocline", lab.document.title())));
    window_event_listener(leptos::ev::keydown, move |event| shortcut(lab, &event));

    let run = NodeRef::<leptos::html::Section>::new();
    let running = Memo::new(move |_| lab.run.progress.read().is_some());
    Effect::new(move || {
        if let Some(section) = run.get().filter(|_| running.get()) {
            request_animation_frame(move || section.scroll_into_view());
        }
    });
    view! {
        <Masthead lab saved />
        <main class="study" class:dropping=dragging>
            <div class="heading">
                <h1>{move || lab.document.title()}</h1>
                <p>{move || prose(&description(&lab.document.text.read()))}</p>
            </div>
            <div class="columns">
                <div class="column"><model::ModelPanel lab /><source::Source lab /><settings::Settings lab /></div>
                <div class="column">
                    <Explore lab />
                    <section class="run stack" aria-label="Run" node_ref=run>
                        <div class="verbs-anchor"><Verbs lab /></div><TimeEstimate lab /><ProgressBar lab /><ResultView lab />
                        <Figures lab figures=preview_figures(lab, false) />
                    </section>
                </div>
            </div>
        </main>
        <footer class="colophon hint">
            "Everything is computed in this tab. Your data never leave it unless you share them. "
            <a href="tutorial/" hidden=browser::is_single_file()>"New here? Take the tutorial."</a>
        </footer>
        <Notices lab />
    }
    .into_any()
}

/// Those that follow the sliders, or the rest. The rest are about the data and priors, and give way to a fresh run.
fn preview_figures(lab: Lab, moving: bool) -> Memo<Vec<Figure>> {
    Memo::new(move |_| {
        let wanted = moving || !(lab.preview.outdated() || lab.run.begun() && !lab.run.stale.get());
        let belongs = |figure: &&Figure| {
            let is_still = matches!(figure.kind, FigureKind::PriorCurves | FigureKind::Cycles);
            wanted && is_still != moving
        };
        lab.preview
            .figures
            .read()
            .iter()
            .filter(belongs)
            .cloned()
            .collect()
    })
}

#[component]
fn Explore(lab: Lab) -> impl IntoView {
    view! {
        <section class="explore stack" class:waiting=move || lab.preview.tables.read().is_empty()>
            <header class="row spread"><h2>"Explore"</h2><span class="hint">"Move a slider, or drag across a plot to zoom"</span></header>
            <p class="vacant hint" hidden=move || !(lab.preview.outdated() && lab.preview.figures.read().is_empty())>
                "The picture will appear here, once the study can run."
            </p>
            <div class="moving" class:outdated=move || lab.preview.outdated()><Figures lab figures=preview_figures(lab, true) at_once=true /></div>
            <Sliders lab />
        </section>
    }
    .into_any()
}

#[component]
fn Masthead(lab: Lab, saved: Saved) -> impl IntoView {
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
                    <span class="hint" role="status">{move || saved.failing.get().then_some("Not saved")}</span>
                    <Dialog title="Examples" open=examples wide=true><gallery::Gallery lab open=examples /></Dialog>
                    <Dialog title="My studies" open=studies><studies::Studies lab saved open=studies /></Dialog>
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
        let dismiss = move |_| lab.notices.write().retain(|shown| *shown != text);
        view! { <div class="notice"><p>{words}</p><button class="quiet small" on:click=dismiss>"Dismiss"</button></div> }
    };
    view! { <div class="notices" role="status"><For each=move || lab.notices.get() key=String::clone children=notice /></div> }.into_any()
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
    // A form field holds text that is not yet in the study, and has an undo of its own.
    let elsewhere = document()
        .active_element()
        .is_some_and(|it| it.matches("input[type=text], dialog *") == Ok(true));
    if elsewhere || !(event.ctrl_key() || event.meta_key()) {
        return;
    }
    match event.key().to_lowercase().as_str() {
        "z" if !event.shift_key() => lab.document.step(Step::Undo),
        "z" | "y" => lab.document.step(Step::Redo),
        "enter" => lab.run.start(),
        _ => return,
    }
    event.prevent_default();
}
