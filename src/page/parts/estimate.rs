//! How long a run will take, said before it starts: always for a sweep, and otherwise if it is long.

use super::verbs::duration;
use crate::browser::Debounce;
use crate::engine;
use crate::state::{CachingWorker, Lab};
use isocline::error::Result;
use isocline::math::count;
use isocline::study::{Estimate, Estimated, Files};
use leptos::prelude::*;

/// In seconds. A shorter run is over before a warning of it would help.
const LONG: f64 = 10.0;
/// In milliseconds: longer than the pause between two keys, so that typing asks for no estimates.
const QUIET: u64 = 250;

#[component]
pub fn TimeEstimate(lab: Lab) -> impl IntoView {
    let sentence = RwSignal::new(None);
    let debounce = Debounce::new(QUIET);
    let worker = CachingWorker::new();
    Effect::new(move || {
        let text = lab.document.text.get();
        let files = lab.document.files.get();
        let task = lab.document.task.get();
        // Sizing a study makes its data, so the preview must first have shown that to be quick.
        if lab.preview.outdated() || lab.preview.tables.read().is_empty() {
            return sentence.set(None);
        }
        let worker = worker.clone();
        let question = Estimate {
            text,
            files: Files::new(),
            workers: engine::cores(),
        };
        let tell = move |answer: Result<Estimated>| {
            sentence.try_set(match answer {
                Ok(Estimated { cases, seconds }) if task == "sweep" => Some(format!(
                    "The sweep has {}, and should take roughly {}.",
                    count(cases, "case"),
                    duration(seconds)
                )),
                Ok(Estimated { seconds, .. }) if seconds > LONG => {
                    Some(format!("This should take roughly {}.", duration(seconds)))
                }
                Err(error) if task == "sweep" => Some(error.to_string()),
                _ => None,
            });
        };
        debounce.run(move || worker.ask(question, files, tell));
    });
    let hidden = move || sentence.read().is_none() || lab.run.begun() && !lab.run.stale.get();
    view! { <p class="estimate" role="status" hidden=hidden>{move || sentence.get().as_deref().map(super::problem::prose)}</p> }.into_any()
}
