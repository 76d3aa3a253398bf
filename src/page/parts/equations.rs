//! The model, typeset as it was understood.

use super::mathml;
use crate::state::Lab;
use isocline::model::syntax::{self, Form, Kind};
use leptos::prelude::*;

const MOST_STATEMENTS: usize = 80;

#[component]
pub fn Equations(lab: Lab) -> impl IntoView {
    // While a line is half typed, the last whole version stays, faded.
    let typeset = Memo::new(move |last: Option<&(String, bool)>| match syntax::parse(&lab.document.model.read()) {
        Ok(statements) => {
            let mut groups: [String; 4] = Default::default();
            for statement in statements.iter().take(MOST_STATEMENTS) {
                groups[group(&statement.form)] += &mathml::statement(&statement.form);
            }
            let groups = groups.iter().zip(["dynamics", "", "", ""]).filter(|(markup, _)| !markup.is_empty());
            let markup = groups.map(|(markup, class)| format!("<div class=\"{class}\">{markup}</div>"));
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

/// The dynamics come first, then given values, then priors, then what is observed.
fn group(form: &Form) -> usize {
    match form {
        Form::Define(_, value) if matches!(value.kind, Kind::Number(_) | Kind::Negate(_) | Kind::Call(..)) => 1,
        Form::Rate(..) | Form::Define(..) => 0,
        Form::Start(..) | Form::Input { .. } | Form::At { .. } => 1,
        Form::Prior(..) | Form::StartPrior(..) | Form::Require(_) | Form::Draw(..) => 2,
        Form::Observe(..) | Form::ObserveFrom(..) => 3,
    }
}
