//! The pane of a study's outputs: the buttons that run it, and one view at a time of its preview or its result.

use super::last_result::LastResult;
use super::tabs::{TabPanel, Tabs};
use super::views::View;
use super::what_if::{EditOffers, WhatIfView};
use crate::parts::estimate::TimeEstimate;
use crate::parts::explorer::Explorer;
use crate::parts::figures::Figures;
use crate::parts::panel::Panel;
use crate::parts::result::{Remarks, ResultToCheck, StaleNote, Summary};
use crate::parts::table::FoldedTable;
use crate::parts::verbs::{ProgressBar, Verbs};
use crate::state::{Lab, WhatIf};
use isocline::math::significant;
use isocline::plot::{self, Figure};
use leptos::prelude::*;

/// A run's figures, each with the view that holds it.
type Placed = Memo<Vec<(View, Figure)>>;

#[component]
pub fn Outputs(lab: Lab) -> impl IntoView {
    let begun = Memo::new(move |_| lab.run.begun());
    let has_saved = Memo::new(move |_| !begun.get() && lab.document.last_result.read().is_some());
    let figures = Memo::new(move |_| placed_figures(lab));
    let what_if = WhatIf::new(lab);
    let views = Memo::new(move |_| {
        let is_filled = |view: &View| {
            let has_figure = figures.read().iter().any(|(place, _)| place == view);
            match view {
                View::Result => begun.get(),
                View::WhatIf => what_if.is_possible.get(),
                _ => begun.get() && (has_figure || !table_names(lab, *view).is_empty()),
            }
        };
        let of_run = View::OF_RUN.into_iter().filter(is_filled);
        [View::Explore]
            .into_iter()
            .chain(has_saved.get().then_some(View::Saved))
            .chain(of_run)
            .collect::<Vec<_>>()
    });
    let first_view = move || match lab.document.last_result.read_untracked().is_some() {
        true => View::Saved,
        false => View::Explore,
    };
    let chosen = RwSignal::new(first_view());
    let shown = Memo::new(move |_| {
        let is_there = |view: &View| views.read().contains(view);
        [chosen.get(), View::Result]
            .into_iter()
            .find(is_there)
            .unwrap_or(View::Explore)
    });
    let is_trying = Memo::new(move |_| shown.get() == View::WhatIf);
    what_if.follow(is_trying);
    let of_result = move || {
        let views = views.get().into_iter();
        views.filter(|view| ![View::Explore, View::WhatIf].contains(view))
    };
    let body = NodeRef::<leptos::html::Div>::new();
    let choose = Callback::new(move |view| {
        chosen.set(view);
        if let Some(body) = body.get_untracked() {
            body.set_scroll_top(0);
        }
    });
    Effect::watch(
        move || lab.run.starts.track(),
        move |_, _, _| {
            choose.run(View::Result);
            request_animation_frame(|| Panel::Outputs.reveal());
        },
        false,
    );
    Effect::watch(
        move || lab.document.id.track(),
        move |_, _, _| choose.run(first_view()),
        false,
    );
    let has_failed = Memo::new(move |_| {
        let report = lab.run.report();
        report.is_some_and(|report| report.failed_checks().next().is_some())
    });
    let panel =
        move |view| view! { <TabPanel view shown><ResultView lab view figures /></TabPanel> };
    view! {
        <section class="outputs" aria-label="Outputs">
            <div class="run"><Verbs lab /><TimeEstimate lab /><ProgressBar lab /></div>
            <Tabs views shown on_choose=choose has_failed />
            <div class="body" node_ref=body>
                <Show when=move || !is_trying.get()><EditOffers lab what_if /></Show>
                <Show when=move || what_if.is_possible.get()>
                    <TabPanel view=View::WhatIf shown><Show when=move || is_trying.get()><WhatIfView lab what_if /></Show></TabPanel>
                </Show>
                <TabPanel view=View::Explore shown><Explore lab /></TabPanel>
                <Show when=move || has_saved.get()><TabPanel view=View::Saved shown><LastResult lab /></TabPanel></Show>
                <Show when=move || begun.get()>
                    <div class="stack" hidden=move || shown.get() == View::Explore || is_trying.get()>
                        <StaleNote lab />
                        <Show when=move || has_failed.get() && shown.get() != View::Result>
                            <p class="problem">"A check failed, so these numbers may be wrong. The Result tab says why."</p>
                        </Show>
                        <div class="result" class:stale=lab.run.stale>
                            <For each=of_result key=|view| *view children=panel />
                        </div>
                    </div>
                </Show>
            </div>
        </section>
    }
    .into_any()
}

/// Until the run has a result, all that it draws shows its progress, and so stays in the first view.
fn placed_figures(lab: Lab) -> Vec<(View, Figure)> {
    let figures = plot::figures_of_result(&lab.run.tables.read(), &lab.preview.appearance.read());
    let has_result = lab.run.report().is_some();
    let view = |figure: &Figure| match has_result {
        true => View::of_figure(figure.kind, &figures),
        false => View::Result,
    };
    let views: Vec<_> = figures.iter().map(view).collect();
    views.into_iter().zip(figures).collect()
}

fn table_names(lab: Lab, view: View) -> Vec<String> {
    let report = lab.run.report();
    let names = report.iter().flat_map(|report| report.tables.keys());
    names
        .filter(|name| View::of_table(name) == view)
        .cloned()
        .collect()
}

#[component]
fn ResultView(lab: Lab, view: View, figures: Placed) -> impl IntoView {
    let figures = Memo::new(move |_| {
        let figures = figures.read();
        let own = figures.iter().filter(|(place, _)| *place == view);
        own.map(|(_, figure)| figure.clone()).collect::<Vec<_>>()
    });
    let tables = move || {
        let report = lab.run.report()?;
        let starts_open = view != View::Tables;
        let table = |name| view! { <FoldedTable report=report.clone() name starts_open /> };
        Some(table_names(lab, view).into_iter().map(table).collect_view())
    };
    let footing = move || {
        let seconds = significant(lab.run.outcome.get()?.seconds, 2);
        Some(format!(
            "Computed in this browser in {seconds} s. Export saves each table in full."
        ))
    };
    match view {
        View::Result => {
            view! { <Summary lab /><Figures lab figures /><Remarks lab />{tables} }.into_any()
        }
        View::Tables => view! { {tables}<p class="hint">{footing}</p> }.into_any(),
        _ if view.leads_with_tables() => view! { {tables}<Figures lab figures /> }.into_any(),
        _ => view! { <Figures lab figures />{tables} }.into_any(),
    }
}

#[component]
fn Explore(lab: Lab) -> impl IntoView {
    let is_vacant = move || lab.preview.outdated() && lab.preview.figures.read().is_empty();
    view! {
        <div class="explore stack">
            <ResultToCheck lab />
            <p class="vacant hint" hidden=move || !is_vacant()>"The picture will appear here, once the study can run."</p>
            <Explorer lab figures=lab.preview.figures />
        </div>
    }
    .into_any()
}
