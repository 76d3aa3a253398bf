//! The formulas that were read from the networks.

use super::mathml;
use crate::state::Lab;
use isocline::model::syntax;
use isocline::table::Table;
use leptos::prelude::*;

#[component]
pub fn Formulas(lab: Lab, table: Option<Table>) -> impl IntoView {
    let _ = lab;
    let typeset = |table: Table| {
        let rows = table.text("name")?.iter().zip(table.text("formula")?);
        let statements =
            rows.flat_map(|(name, formula)| syntax::parse(&format!("{name} = {formula}")).unwrap_or_default());
        Some(statements.map(|statement| mathml::statement(&statement.form)).collect::<String>())
    };
    let view = table.and_then(typeset).filter(|markup| !markup.is_empty()).map(|markup| view! {
        <div class="formulas"><h3>"Formulas for the missing terms"</h3><div class="equations" inner_html=markup /></div>
    });
    view.into_any()
}
