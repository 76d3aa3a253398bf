//! The model, typeset as it was understood.

use super::mathml;
use crate::state::Lab;
use isocline::model::syntax::{self, Form};
use leptos::prelude::*;

const MOST_STATEMENTS: usize = 80;

#[component]
pub fn Equations(lab: Lab) -> impl IntoView {
    // While a line is half typed, the last whole version stays, faded.
    let typeset = Memo::new(move |last: Option<&(String, bool)>| match syntax::parse(&lab.document.model.read()) {
        Ok(statements) => {
            let forms = statements.iter().take(MOST_STATEMENTS).map(|statement| &statement.form);
            let markup = forms.map(|form| match form {
                Form::Rate(..) => format!("<div class=\"whole\">{}</div>", mathml::statement(form)),
                _ => mathml::statement(form),
            });
            (markup.chain((statements.len() > MOST_STATEMENTS).then(|| "…".into())).collect(), false)
        }
        Err(_) => (last.map(|last| last.0.clone()).unwrap_or_default(), true),
    });
    view! {
        <div
            class="equations"
            class:outdated=move || typeset.read().1
            role="group"
            tabindex="0"
            aria-label="The equations as they were understood"
            inner_html=move || typeset.get().0
        />
    }
    .into_any()
}
