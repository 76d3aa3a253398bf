//! An error as a person reads it: where, what, and what to do about it.

use crate::state::Lab;
use isocline::error::{Error, Kind, Text};
use leptos::prelude::*;

#[component]
pub fn Problem(lab: Lab, error: Error) -> impl IntoView {
    if error.kind == Kind::Waiting {
        let go_on =
            view! { <button on:click=move |_| lab.preview.asked.set(true)>"Draw it"</button> };
        return view! { <p class="stale-note row spread" role="status">{error.message}{go_on}</p> }
            .into_any();
    }
    let place = error.place.map(|place| {
        let text = match place.text {
            Text::Model => "Line",
            Text::DataModel => "The data's model, line",
            Text::Study => "Study file, line",
        };
        view! { <span class="place">{format!("{text} {}, column {}: ", place.line, place.column)}</span> }
    });
    // With buttons to press, the hint's first sentence would only repeat them as TOML.
    let hint = error.hint.as_deref().and_then(|hint| {
        if error.choices.is_empty() {
            Some(hint)
        } else {
            Some(hint.split_once(". ")?.1)
        }
    });
    let hint = hint.map(prose);
    let fix = error
        .fix
        .zip(error.place)
        .filter(|(_, place)| place.text == Text::Model)
        .map(|(fix, place)| {
            let label = if fix.contains('*') {
                "Insert the *".into()
            } else {
                format!("Write {fix}")
            };
            let mend = move |_| {
                let mut model = lab.document.model.get_untracked();
                model.replace_range(place.bytes(&model), &fix);
                lab.document.set_model("", model);
            };
            // A run's error can outlive the text that it was about.
            let gone =
                move || lab.preview.model.get().err().and_then(|error| error.place) != Some(place);
            view! { <p hidden=gone><button on:click=mend>{label}</button></p> }
        });
    let choices = error.choices.into_iter().map(|choice| {
        let label = choice.label.clone();
        view! { <button on:click=move |_| lab.document.edit("", |draft| draft.choose(&choice))>{label}</button> }
    });
    let choices =
        (choices.len() > 0).then(|| view! { <div class="row">{choices.collect_view()}</div> });
    view! {
        <div class="problem" role="alert">
            <p>{place}{prose(&error.message)}" "{hint}</p>
            {fix}
            {choices}
        </div>
    }
    .into_any()
}

/// A message, with what it puts between backticks set as code.
pub fn prose(text: &str) -> AnyView {
    let pieces = text.split('`').map(str::to_owned).enumerate();
    let pieces = pieces.map(|(index, piece)| {
        if index % 2 == 1 {
            view! { <code>{piece}</code> }.into_any()
        } else {
            piece.into_any()
        }
    });
    pieces.collect_view().into_any()
}
