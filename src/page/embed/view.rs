//! The embed as its reader sees it.

use super::address::address_of;
use super::options::{Equations, Options, shows};
use crate::browser::Debounce;
use crate::parts::editor::ModelEditor;
use crate::parts::equations::Equations as Typeset;
use crate::parts::explorer::Explorer;
use crate::parts::figures::Figures;
use crate::parts::problem::Problem;
use crate::parts::result::{Remarks, ResultToCheck, StaleNote, Summary};
use crate::parts::verbs::{ProgressBar, Verbs};
use crate::state::Lab;
use isocline::plot::{self, Figure};
use isocline::study::link::Include;
use leptos::prelude::*;

/// In milliseconds. Encoding a link at every step of a slider would slow the drag.
const LINK_DELAY: u64 = 200;

/// Unless the author chooses, a study offers its own task. Simulating needs no button: it follows the sliders.
pub fn usual_buttons(lab: Lab) -> Vec<String> {
    let task = lab.document.task.get_untracked();
    let needs_click = task != "simulate" || untrack(|| lab.document.has("simulate.grid"));
    needs_click.then(|| task.into()).into_iter().collect()
}

#[component]
pub fn Embed(
    lab: Lab,
    options: Options,
    /// What "Open in Isocline" takes along.
    #[prop(into)]
    include: Signal<Include>,
) -> impl IntoView {
    let Options {
        figures,
        sliders,
        buttons,
        equations,
    } = options;
    let buttons = StoredValue::new(buttons.unwrap_or_else(|| usual_buttons(lab)));
    let offers_task = move || {
        buttons
            .read_value()
            .iter()
            .any(|task| task == lab.document.task.get())
    };
    let chosen = StoredValue::new(figures);
    let is_chosen =
        move |figure: &Figure, place| shows(chosen.read_value().as_deref(), figure, place);
    let quick = Memo::new(move |_| {
        lab.preview
            .figures
            .get()
            .into_iter()
            .filter(|figure| is_chosen(figure, None))
            .collect::<Vec<_>>()
    });
    // A run adds the figures that the sliders cannot draw: its leading one, unless the author named them.
    let computed = Memo::new(move |_| {
        let is_new = |figure: &Figure| {
            lab.preview
                .figures
                .read()
                .iter()
                .all(|shown| shown.kind != figure.kind)
        };
        plot::figures_of_result(&lab.run.tables.read(), &lab.preview.appearance.read())
            .into_iter()
            .filter(is_new)
            .enumerate()
            .filter_map(|(place, figure)| is_chosen(&figure, Some(place)).then_some(figure))
            .collect::<Vec<_>>()
    });
    let begun =
        Memo::new(move |_| lab.run.progress.read().is_some() || lab.run.outcome.read().is_some());

    let current_address = move || address_of(lab, include.get_untracked()).ok();
    let address = RwSignal::new(current_address());
    let debounce = Debounce::new(LINK_DELAY);
    let changes = move || (lab.document.text.track(), lab.run.outcome.track());
    Effect::watch(
        changes,
        move |_, _, _| debounce.run(move || address.set(current_address())),
        false,
    );
    // With no delay, so that a box that has been unticked is obeyed at once.
    Effect::watch(
        move || include.get(),
        move |_, _, _| address.set(current_address()),
        false,
    );
    let original = StoredValue::new(untrack(|| lab.document.text.get()));
    let is_original = move || {
        *lab.document.text.read() == *original.read_value() && lab.preview.values.read().is_empty()
    };
    let reset = move |_| {
        lab.preview.values.write().clear();
        lab.document.set_text("", original.get_value());
    };

    view! {
        <div class="embed stack">
            <header class="row">
                <h1>{move || lab.document.string("title")}</h1>
                <button class="quiet small" class:idle=is_original disabled=is_original on:click=reset>"Reset"</button>
                <a href=address hidden=move || address.read().is_none() target="_blank" rel="noopener">"Open in Isocline"</a>
            </header>
            {(equations == Equations::Editable).then(|| view! { <ModelEditor lab /> })}
            {(equations == Equations::Locked).then(|| view! { <Typeset lab /> })}
            {move || lab.preview.error.get().map(|error| view! { <Problem lab error /> })}
            <Explorer lab figures=quick sliders locked=true />
            <Show when=offers_task><ResultToCheck lab /></Show>
            <Verbs lab only=Some(buttons.get_value()) />
            <ProgressBar lab />
            <Show when=move || begun.get()>
                <StaleNote lab />
                <div class="result stack" class:stale=lab.run.stale><Summary lab /><Figures lab figures=computed locked=true /><Remarks lab /></div>
            </Show>
        </div>
    }
    .into_any()
}
