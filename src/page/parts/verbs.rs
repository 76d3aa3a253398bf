//! The buttons that start a run, and the bar that follows and stops it.

use super::forms::focus_refused_field;
use crate::state::Lab;
use isocline::study::edit::Draft;
use leptos::prelude::*;

/// Each task's section, its button, and what it is for.
pub const VERBS: [(&str, &str, &str); 4] = [
    ("simulate", "Simulate", "Run the model"),
    ("infer", "Infer", "Estimate the unknowns"),
    ("learn", "Learn", "Find the missing terms"),
    ("sweep", "Sweep", "Vary the settings"),
];

/// What a task's button says.
pub fn label(task: &str) -> &'static str {
    let verb = VERBS.iter().find(|(known, ..)| *known == task);
    verb.map_or("", |(_, label, _)| label)
}

/// A longer time reads better in minutes.
const MOST_SECONDS: f64 = 90.0;

#[component]
pub fn Verbs(
    lab: Lab,
    /// The tasks to offer. Without it, the three verbs, and a sweep if the study has one.
    #[prop(optional_no_strip)]
    only: Option<Vec<String>>,
) -> impl IntoView {
    let swept = Memo::new(move |_| swept_task(lab.document.draft.read().as_ref().ok()?));
    let buttons = VERBS.into_iter().filter(|(task, ..)| {
        only.as_ref()
            .is_none_or(|only| only.iter().any(|it| it == task))
    });
    let buttons = buttons.map(|(task, label, purpose)| {
        let chosen = move || lab.document.task.get() == task;
        let hidden = move || task == "sweep" && swept.read().is_none();
        let purpose = move || match swept.get() {
            Some(swept) if task == "sweep" => format!("{}, many times", self::label(swept)),
            _ => purpose.into(),
        };
        view! {
            <button data-verb=task class:primary=chosen hidden=hidden on:click=move |_| run(lab, task)>
                <strong>{label}</strong>
                <span>{purpose}</span>
            </button>
        }
    });
    view! { <div class="verbs">{buttons.collect_view()}</div> }.into_any()
}

/// What the study's sweep would repeat, if it has one in use or set aside.
fn swept_task(draft: &Draft) -> Option<&'static str> {
    let mut sweep = draft.remembers("sweep").then(|| draft.clone())?;
    sweep.set_task("sweep");
    Some(sweep.swept_task())
}

/// Runs a task, unless a field shows a value that the run would not use.
pub fn run(lab: Lab, task: &str) {
    if !focus_refused_field() {
        lab.run.start_task(task);
    }
}

pub fn duration(seconds: f64) -> String {
    if seconds < MOST_SECONDS {
        format!("{} s", seconds.ceil().max(1.0))
    } else {
        format!("{} min", (seconds / 60.0).round())
    }
}

#[component]
pub fn ProgressBar(lab: Lab) -> impl IntoView {
    let progress = lab.run.progress;
    let stage = Memo::new(move |_| {
        progress
            .read()
            .as_ref()
            .map(|progress| format!("{}…", progress.stage))
    });
    let left = move || {
        Some(format!(
            "about {} left in this stage",
            duration(progress.read().as_ref()?.seconds_left()?)
        ))
    };
    let share = move || {
        progress
            .read()
            .as_ref()
            .and_then(|progress| progress.share)
            .unwrap_or(0.0)
    };
    view! {
        <div class="progress" hidden=move || progress.read().is_none()>
            <span role="status">{stage}</span>
            <span class="hint">{left}</span>
            <button on:click=move |_| lab.run.stop()>"Stop"</button>
            <progress aria-label="Progress of this stage" value=share />
        </div>
    }
    .into_any()
}
