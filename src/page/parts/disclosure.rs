//! The choice of what goes into a link or a snippet, and the statement of what it then holds.

use super::problem::prose;
use isocline::math::in_words;
use isocline::study::edit::Draft;
use isocline::study::link::{Include, Link, Private};
use leptos::prelude::*;

/// More would bury the sentence.
const MOST_KEYS_NAMED: usize = 4;

/// A box for each choice that would add something, and in words what `whole` gives with those that are ticked.
#[component]
pub fn Disclosure(
    whole: Link,
    include: RwSignal<Include>,
    /// What it goes into: "link" or "snippet".
    noun: &'static str,
) -> impl IntoView {
    let private = whole.private_parts();
    let is_offered = |choice| private.iter().any(|part| part.needs() == choice);
    let notes_label = match private.contains(&Private::Model) {
        true => "Include the model and comments as I typed them",
        false => "Include my comments",
    };
    let tick = |choice, label| {
        let change = move |event| {
            include.set(if event_target_checked(&event) {
                choice
            } else {
                Include::Nothing
            })
        };
        let checked = move || include.get() >= choice;
        let implied = move || include.get() > choice;
        is_offered(choice).then(|| view! {
            <label class="row"><input type="checkbox" prop:checked=checked disabled=implied on:change=change />{label}</label>
        })
    };
    let boxes =
        view! { {tick(Include::Data, "Include my data")}{tick(Include::Notes, notes_label)} };

    let draft = Draft::parse(&whole.text).unwrap_or_default();
    let statement = move || {
        let sentences = statement(&draft, &private, include.get(), noun).into_iter();
        sentences
            .map(|sentence| view! { <li>{prose(&sentence)}</li> })
            .collect_view()
    };
    view! { <div class="disclosure">{boxes}<ul aria-live="polite">{statement}</ul></div> }
        .into_any()
}

fn statement(study: &Draft, private: &[Private], include: Include, noun: &str) -> Vec<String> {
    if include == Include::Data {
        let files = private.iter().filter_map(|part| match part {
            Private::File(name) => Some(format!("the whole of `{name}`")),
            _ => None,
        });
        let parts = ["the study file as you typed it".into()]
            .into_iter()
            .chain(files);
        return vec![
            format!("This {noun} holds your data: anyone who has it can read them."),
            format!("It has {}.", in_words(parts)),
        ];
    }
    let left_out: Vec<_> = private
        .iter()
        .filter(|part| part.needs() > include)
        .collect();
    let lacks = |is_kind: fn(&Private) -> bool| left_out.iter().any(|part| is_kind(part));
    // Then nothing is made, and the error says why.
    if lacks(|part| matches!(part, Private::Text | Private::Model)) {
        return Vec::new();
    }
    let mut sentences = vec![format!(
        "This {noun} holds the title, model, settings and comments."
    )];
    if lacks(|part| matches!(part, Private::File(_) | Private::Table)) {
        sentences.push(
            "Your data are left out, so it needs your file to run. It does name the file and its columns, and priors \
             that were set from your data show their scale."
                .into(),
        );
    } else if study.has("data.text") {
        sentences.push("It holds the example's own data, which are public.".into());
    }
    let mut doubtful: Vec<_> = (left_out.iter())
        .filter_map(|part| match part {
            Private::Key(key) => Some(format!("`{key}`")),
            _ => None,
        })
        .collect();
    if doubtful.len() > MOST_KEYS_NAMED {
        doubtful.truncate(MOST_KEYS_NAMED);
        doubtful.push("other keys".into());
    }
    if left_out.contains(&&Private::Comments) {
        doubtful.push("comments with numbers".into());
    }
    if !doubtful.is_empty() {
        sentences.push(format!(
            "Left out because they may be data: {}.",
            in_words(doubtful)
        ));
    }
    sentences
}
