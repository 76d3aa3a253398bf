//! An error as a person reads it: where, what, and what to do about it.

use crate::state::Lab;
use isocline::error::{Choice, Error, Kind, Place, Text};
use leptos::prelude::*;

#[component]
pub fn Problem(
    lab: Lab,
    error: Error,
    /// It ended a run, which an answer to it starts again.
    #[prop(optional)]
    of_run: bool,
) -> impl IntoView {
    if error.kind == Kind::Waiting {
        let go_on =
            view! { <button on:click=move |_| lab.preview.asked.set(true)>"Draw it"</button> };
        return view! { <p class="stale-note row spread" role="status">{error.message}{go_on}</p> }
            .into_any();
    }
    let is_question = error.is_question();
    // A question's place is underlined. Its line number would be confused with those of the data.
    let place = error.place.filter(|_| !is_question).map(place_label);
    let fix = error.fix.zip(error.place);
    let fix = fix.and_then(|(fix, place)| fix_button(lab, fix, place));
    let answers = error
        .choices
        .into_iter()
        .map(|choice| answer_button(lab, choice, of_run));
    let answers = is_question.then(|| view! { <div class="row">{answers.collect_view()}</div> });
    view! {
        <div class="problem" role="alert">
            <p>{place}{prose(&error.message)}" "{error.hint.as_deref().map(prose)}</p>
            {fix}
            {answers}
        </div>
    }
    .into_any()
}

fn place_label(place: Place) -> AnyView {
    let text = match place.text {
        Text::Model => "Line",
        Text::DataModel => "The data's model, line",
        Text::Study => "Study file, line",
    };
    let label = format!("{text} {}, column {}: ", place.line, place.column);
    view! { <span class="place">{label}</span> }.into_any()
}

/// Only the model's own text is mended at a click.
fn fix_button(lab: Lab, fix: Box<str>, place: Place) -> Option<AnyView> {
    if place.text != Text::Model {
        return None;
    }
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
    let gone = move || lab.preview.model.get().err().and_then(|error| error.place) != Some(place);
    Some(view! { <p hidden=gone><button on:click=mend>{label}</button></p> }.into_any())
}

fn answer_button(lab: Lab, choice: Choice, of_run: bool) -> AnyView {
    let label = prose(&choice.label);
    // An answer may replace the whole model, so it must not follow later edits.
    let outdated = move || of_run && lab.run.stale.get();
    let answer = move |_| {
        lab.document.edit("", |draft| draft.choose(&choice));
        if of_run {
            lab.run.start();
        }
    };
    view! { <button disabled=outdated on:click=answer>{label}</button> }.into_any()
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
