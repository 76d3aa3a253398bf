//! The first rows of a table.

use isocline::math::{count, with_separators};
use isocline::report::{Report, cell};
use isocline::table::{Column, Table};
use leptos::prelude::*;
use std::sync::Arc;

/// A wider table is for saving, not for reading.
pub const MOST_COLUMNS: usize = 40;
/// A table of a few named rows and several columns is `short`, and has a layout of its own on a phone.
const MOST_SHORT_ROWS: usize = 12;
const FEWEST_SHORT_COLUMNS: usize = 5;

#[component]
pub fn TableView(
    table: Table,
    #[prop(into)] label: String,
    #[prop(default = 50)] rows: usize,
) -> impl IntoView {
    let columns = || table.columns.iter().take(MOST_COLUMNS);
    let class = |column: &Column| matches!(column, Column::Text(_)).then_some("text");
    let head = columns()
        .map(|(name, column)| view! { <th scope="col" class=class(column)>{breakable(name)}</th> })
        .collect_view();
    let body = (0..table.rows().min(rows)).map(|row| {
        let cells = columns().map(
            |(name, column)| view! { <td class=class(column) data-column=name.clone()>{cell(name, column, row)}</td> },
        );
        view! { <tr>{cells.collect_view()}</tr> }
    });
    let more = (table.rows() > rows).then(|| {
        format!(
            "The first {rows} of {} rows.",
            with_separators(table.rows())
        )
    });
    let is_short = table.rows() <= MOST_SHORT_ROWS
        && table.columns.len() >= FEWEST_SHORT_COLUMNS
        && matches!(table.columns.first(), Some((_, Column::Text(_))));
    view! {
        <div class="table" class:short=is_short tabindex="0" role="group" aria-label=label>
            <table><thead><tr>{head}</tr></thead><tbody>{body.collect_view()}</tbody></table>
        </div>
        {more.map(|more| view! { <p class="hint">{more}</p> })}
    }
    .into_any()
}

/// A long name may wrap after each underscore.
fn breakable(name: &str) -> impl IntoView + use<> {
    let parts = name
        .split_inclusive('_')
        .map(|part| view! { {part.to_owned()}<wbr /> });
    parts.collect_view()
}

/// One of a result's tables under its name. Its rows are made only once it has been opened.
#[component]
pub fn FoldedTable(report: Arc<Report>, name: String, starts_open: bool) -> impl IntoView {
    let opened = RwSignal::new(starts_open);
    let summary = format!("{name} · {}", count(report.tables[&name].rows(), "row"));
    let id = name.clone();
    view! {
        <details data-table=id open=starts_open on:toggle=move |_| opened.set(true)>
            <summary>{summary}</summary>
            {move || opened.get().then(|| view! { <TableView table=report.tables[&name].clone() label=name.clone() /> })}
        </details>
    }
    .into_any()
}
