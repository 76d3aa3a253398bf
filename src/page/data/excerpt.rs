//! The file's first rows as they are written, under the line numbers that messages use.

use crate::parts::table::MOST_COLUMNS;
use isocline::data::Excerpt;
use isocline::math::with_separators;
use leptos::prelude::*;

#[component]
pub fn ExcerptView(excerpt: Memo<Excerpt>) -> impl IntoView {
    move || {
        let Excerpt {
            titles,
            rows,
            total,
        } = excerpt.get();
        let caption = (total > rows.len()).then(|| {
            format!(
                "The first {} of {} rows.",
                rows.len(),
                with_separators(total)
            )
        });
        let head = titles
            .into_iter()
            .take(MOST_COLUMNS)
            .map(|title| view! { <th scope="col">{title}</th> });
        let body = rows.into_iter().map(|(line, cells)| {
            let cells = cells
                .into_iter()
                .take(MOST_COLUMNS)
                .map(|cell| view! { <td>{cell}</td> });
            view! { <tr><td class="line">{line}</td>{cells.collect_view()}</tr> }
        });
        view! {
            <div class="table excerpt" tabindex="0" role="group" aria-label="The file's first rows" hidden=total == 0>
                <table>
                    <thead><tr><th scope="col" class="line">"line"</th>{head.collect_view()}</tr></thead>
                    <tbody>{body.collect_view()}</tbody>
                </table>
            </div>
            {caption.map(|caption| view! { <p class="hint">{caption}</p> })}
        }
        .into_any()
    }
}
