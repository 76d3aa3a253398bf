//! The embed as its reader sees it.

use super::options::{Equations, Options};
use crate::browser::{self, Debounce};
use crate::parts::editor::ModelEditor;
use crate::parts::equations::Equations as Typeset;
use crate::parts::figures::Figures;
use crate::parts::problem::Problem;
use crate::parts::result::{StaleNote, Summary};
use crate::parts::sliders::Sliders;
use crate::parts::verbs::{ProgressBar, Verbs};
use crate::state::Lab;
use isocline::error::Result;
use isocline::plot::{self, Figure};
use leptos::prelude::*;

/// In milliseconds. Encoding a link at every step of a slider would slow the drag.
const LINK_DELAY: u64 = 200;

/// The address at which the whole app opens on the study as it stands.
pub fn address_of(lab: Lab) -> Result<String> {
    let (contents, stamp) = untrack(|| (lab.document.contents(), lab.run.stamp()));
    let arrived_by = contents
        .origin
        .link
        .clone()
        .filter(|_| contents.untouched());
    let mut link = arrived_by.unwrap_or_else(|| contents.link());
    link.stamp = stamp.or(link.stamp);
    Ok(format!("{}#{}", browser::address(), link.encode()?))
}

/// Unless the author chooses, a study offers its own task. Simulating needs no button: it follows the sliders.
pub fn usual_buttons(lab: Lab) -> Vec<String> {
    let task = lab.document.task.get_untracked();
    let needs_click = task != "simulate" || untrack(|| lab.document.has("simulate.grid"));
    needs_click.then(|| task.into()).into_iter().collect()
}

#[component]
pub fn Embed(lab: Lab, options: Options) -> impl IntoView {
    let Options {
        figures,
        sliders,
        buttons,
        equations,
    } = options;
    let chosen = StoredValue::new(figures);
    let is_chosen = move |figure: &Figure| {
        chosen
            .read_value()
            .as_ref()
            .is_none_or(|names| names.iter().any(|name| name == figure.kind.name()))
    };
    let quick = Memo::new(move |_| {
        lab.preview
            .figures
            .get()
            .into_iter()
            .filter(is_chosen)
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
        let most = if chosen.read_value().is_some() {
            usize::MAX
        } else {
            1
        };
        plot::figures(&lab.run.tables.read())
            .into_iter()
            .filter(is_new)
            .filter(is_chosen)
            .take(most)
            .collect::<Vec<_>>()
    });
    let begun =
        Memo::new(move |_| lab.run.progress.read().is_some() || lab.run.outcome.read().is_some());

    let address = RwSignal::new(address_of(lab).ok());
    let debounce = Debounce::new(LINK_DELAY);
    let changes = move || (lab.document.text.track(), lab.run.outcome.track());
    Effect::watch(
        changes,
        move |_, _, _| debounce.run(move || address.set(address_of(lab).ok())),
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
            <div class:outdated=move || lab.preview.outdated()><Figures lab figures=quick at_once=true /></div>
            <Sliders lab only=sliders />
            <Verbs lab only=Some(buttons.unwrap_or_else(|| usual_buttons(lab))) />
            <ProgressBar lab />
            <Show when=move || begun.get()>
                <StaleNote lab />
                <div class="result stack" class:stale=lab.run.stale><Summary lab /><Figures lab figures=computed /></div>
            </Show>
        </div>
    }
    .into_any()
}
