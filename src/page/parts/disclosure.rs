//! The choice of what goes into a link or a snippet, and the statement of what it then holds.

use super::problem::prose;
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
    let mut sentences = Vec::new();
    let has_own_data = private
        .iter()
        .any(|part| matches!(part, Private::File(_) | Private::Table));
    if include == Include::Data {
        let files = private.iter().filter_map(|part| match part {
            Private::File(name) => Some(format!(" and the whole of `{name}`")),
            _ => None,
        });
        let files: String = files.collect();
        return vec![
            format!("This {noun} holds your data: anyone who has it can read them."),
            format!("It has the study file as you typed it{files}."),
        ];
    }
    if private
        .iter()
        .any(|part| matches!(part, Private::Text | Private::Model) && part.needs() > include)
    {
        return sentences;
    }
    let comments = match private.contains(&Private::Comments) && include == Include::Nothing {
        true => "comments, but for those with numbers in them, which may be data",
        false => "comments",
    };
    sentences.push(format!(
        "This {noun} holds the study's title, model, settings and {comments}."
    ));
    if has_own_data {
        sentences.push("Your data are left out, so it needs your file to run.".into());
    } else if study.has("data.text") {
        sentences.push("It holds the example's own data, which are public.".into());
    }
    let keys: Vec<_> = (private.iter())
        .filter_map(|part| match part {
            Private::Key(key) => Some(format!("`{key}`")),
            _ => None,
        })
        .collect();
    if !keys.is_empty() {
        let named = keys[..keys.len().min(MOST_KEYS_NAMED)].join(", ");
        let others = if keys.len() > MOST_KEYS_NAMED {
            " and other keys"
        } else {
            ""
        };
        sentences.push(format!(
            "What stands under {named}{others} may be data, and is left out."
        ));
    }
    if has_own_data {
        sentences.push(
            "It does name the file, its columns and any window of time, and the model's numbers go as written: \
             priors that were set from your data show their scale."
                .into(),
        );
    }
    sentences
}
