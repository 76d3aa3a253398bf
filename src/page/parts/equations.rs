//! The model, typeset as it was understood.

use crate::state::Lab;
use isocline::model::syntax;
use isocline::typeset;
use leptos::prelude::*;

#[component]
pub fn Equations(lab: Lab) -> impl IntoView {
    // While a line is half typed, the last whole version stays, faded.
    let markup = Memo::new(move |_| {
        Some(typeset::model(
            &syntax::parse(&lab.document.model.read()).ok()?,
        ))
    });
    let shown = lab.document.last_good(move || markup.get());
    view! {
        <div
            class="equations"
            class:outdated=move || markup.read().is_none()
            role="group"
            tabindex="0"
            aria-label="The equations as they were understood"
            inner_html=shown
        />
    }
    .into_any()
}
