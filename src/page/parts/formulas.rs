//! The formulas that were read from the networks, and the button that writes them into the model.

use super::panel::Panel;
use crate::state::Lab;
use isocline::math::significant;
use isocline::model::syntax::{self, Token};
use isocline::report::{Kind, Report};
use isocline::typeset;
use leptos::prelude::*;

pub fn formulas(lab: Lab, report: &Report) -> Option<AnyView> {
    if report.kind != (Kind::Learn { formulas: true }) {
        return None;
    }
    let tables = &report.tables;
    let table = tables.get("formulas").filter(|table| table.rows() > 0)?;
    let rows = table.text("name")?.iter().zip(table.text("formula")?);
    let markup: String = rows
        .filter_map(|(name, formula)| {
            Some(typeset::definition(
                name,
                &syntax::parse_expression(&rounded(formula)).ok()?,
            ))
        })
        .collect();
    let model = tables
        .get("formula_model")
        .and_then(|table| table.text("model")?.first().cloned());
    let fitted = tables.get("fitted").and_then(|table| {
        let values = table
            .text("name")?
            .iter()
            .cloned()
            .zip(table.numbers("formula")?.iter().copied());
        Some(
            values
                .filter(|(_, value)| value.is_finite())
                .collect::<Vec<_>>(),
        )
    });
    let adopt = model.map(|model| {
        let adopt = move |_| {
            lab.document.edit("", |draft| {
                draft.set("model", &model);
                draft.set_task("infer");
            });
            // So that the preview shows the fit, and not the other unknowns at their prior medians.
            lab.preview
                .values
                .write()
                .extend(fitted.iter().flatten().cloned());
            lab.run.clear();
            Panel::Model.reveal();
        };
        view! {
            <p class="row">
                // It replaces the whole model, so it must not follow later edits.
                <button disabled=lab.run.stale on:click=adopt>"Write them into the model"</button>
                <span class="hint">"Their coefficients get priors, ready for Infer."</span>
            </p>
        }
    });
    let view = view! {
        <div class="formulas">
            <h3>"Formulas for the missing terms"</h3>
            <div class="equations" tabindex="0" role="group" aria-label="Formulas"><div class="dynamics" inner_html=markup /></div>
            {adopt}
        </div>
    };
    Some(view.into_any())
}

/// With each coefficient to four figures. The table has them all.
fn rounded(formula: &str) -> String {
    let word =
        |(token, bytes): (Token, std::ops::Range<usize>)| match formula[bytes.clone()].parse() {
            Ok(value) if token == Token::Number => significant(value, 4),
            _ => formula[bytes].to_owned(),
        };
    syntax::tokens(formula).map(word).collect()
}
