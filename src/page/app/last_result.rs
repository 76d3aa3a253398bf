//! The result that was saved with a study, shown until the study is run again.

use super::views::View;
use crate::parts::figures::Figures;
use crate::parts::problem::prose;
use crate::parts::table::TableView;
use crate::parts::{checks, verbs};
use crate::state::Lab;
use isocline::document::{SavedResult, Summary};
use isocline::plot;
use leptos::prelude::*;
use std::sync::Arc;

#[component]
pub fn LastResult(lab: Lab) -> impl IntoView {
    (move || {
        lab.document
            .last_result
            .get()
            .map(|result| saved(lab, result))
    })
    .into_any()
}

fn saved(lab: Lab, result: Arc<SavedResult>) -> AnyView {
    let summary = result.summary.clone();
    let short_tables = (result.tables.iter())
        .filter(|(name, _)| View::of_table(name) != View::Tables)
        .map(|(name, table)| view! { <TableView table=table.clone() label=name.clone() /> })
        .collect_view();
    let result = StoredValue::new(result);
    let is_of_files =
        Memo::new(move |_| result.read_value().is_of_files(&lab.document.files.read()));
    let is_stale = Memo::new(move |_| {
        !(is_of_files.get() && result.read_value().is_of_text(&lab.document.text.read()))
    });
    let figures = Memo::new(move |_| {
        plot::figures_of_result(&result.read_value().tables, &lab.preview.appearance.read())
    });
    let notes = summary
        .notes
        .iter()
        .map(|note| view! { <li>{prose(note)}</li> });
    view! {
        <div class="last-result stack">
            <p class="stale-note row spread" role="status">
                <span>{provenance(&summary)}{move || is_stale.get().then_some(" The study has changed since.")}</span>
                <button on:click=move |_| verbs::run(lab, lab.document.task.get_untracked())>"Run again"</button>
            </p>
            <div class="stack" class:stale=is_stale>
                <p class="headline">{prose(&summary.headline)}</p>
                <div class="verdict">{checks::listed(&summary.checks, !summary.lacks_checks, |_| None)}</div>
                {omissions(&summary).map(|words| view! { <p class="hint">{words}</p> }).collect_view()}
                {short_tables}
                <Figures lab figures />
                <ul class="notes">{notes.collect_view()}</ul>
            </div>
        </div>
    }
    .into_any()
}

fn provenance(summary: &Summary) -> String {
    let when = local_time(summary.time);
    let saved = format!("Saved on {when} by Isocline {}.", summary.build);
    match summary.build == isocline::BUILD {
        true => saved,
        false => format!(
            "{saved} This is {}, whose numbers may differ.",
            isocline::BUILD
        ),
    }
}

fn omissions(summary: &Summary) -> impl Iterator<Item = String> + use<> {
    let checks = summary
        .lacks_checks
        .then(|| "Its costly checks had not finished.".into());
    let tables = (!summary.left_out.is_empty()).then(|| {
        let names = summary.left_out.join(", ");
        format!("Some tables were too large to save, and their figures are missing: {names}.")
    });
    checks.into_iter().chain(tables)
}

/// A time in milliseconds since 1970, as the user's browser writes it.
pub fn local_time(time: f64) -> String {
    let date = js_sys::Date::new(&time.into());
    date.to_locale_string("default", &js_sys::Object::new())
        .into()
}
