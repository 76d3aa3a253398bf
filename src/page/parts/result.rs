//! A result in words: its sentence and verdict, the remarks that follow its figure, and whether it is out of date.

use super::checks::{checks, has_finding};
use super::formulas::formulas;
use super::problem::{Problem, prose};
use super::verbs::{label, run};
use crate::state::{Lab, Outcome};
use isocline::report::{Finding, Kind, Method, Report};
use leptos::prelude::*;

/// Says that a link holds a result, until a run has begun to check it.
#[component]
pub fn ResultToCheck(lab: Lab) -> impl IntoView {
    let is_due = Memo::new(move |_| !lab.run.begun() && lab.run.authors_stamp().is_some());
    view! {
        <Show when=move || is_due.get()>
            <p class="to-check" role="status">
                "This link records its author's result. Press "<strong>{move || label(lab.document.task.get())}</strong>
                " to check that you get the same numbers."
            </p>
        </Show>
    }
    .into_any()
}

#[component]
pub fn StaleNote(lab: Lab) -> impl IntoView {
    view! {
        <p class="stale-note row spread" role="status" hidden=move || !lab.run.stale.get()>
            "The study has changed since this run."
            <button on:click=move |_| run(lab, lab.document.task.get_untracked())>"Run again"</button>
        </p>
    }
    .into_any()
}

/// The result in words, or why there is none.
#[component]
pub fn Summary(lab: Lab) -> impl IntoView {
    let summary = move || {
        let Outcome {
            report,
            verdict,
            partial,
            is_awaited,
            ..
        } = lab.run.outcome.get()?;
        let report = match report {
            Ok(report) => lab.run.report().unwrap_or(report),
            Err(error) if error.is_stopped() => {
                let words = if is_awaited {
                    "Stopped. Gathering the best so far…"
                } else {
                    "Stopped before there was a result."
                };
                return Some(
                    view! { <p class="headline" aria-busy=is_awaited.to_string()>{words}</p> }
                        .into_any(),
                );
            }
            Err(error) => return Some(view! { <Problem lab error of_run=true /> }.into_any()),
        };
        // A sweep's own headline says that it was stopped.
        let stopped = (partial && report.kind != Kind::Sweep).then_some("Stopped early. ");
        let answers = report.answers.iter();
        let answers = answers.map(|answer| view! { <p class="answer">{unbroken(answer)}</p> });
        let view = view! {
            <p class="headline">{stopped}{unbroken(&report.lead())}</p>
            {answers.collect_view()}
            {checks(lab, &report, verdict.as_ref())}
        };
        Some(view.into_any())
    };
    view! { <div class="summary stack" aria-live="polite">{summary}</div> }.into_any()
}

/// What follows a result's leading figure: its formulas, its notes, and what can be done next.
#[component]
pub fn Remarks(lab: Lab) -> impl IntoView {
    let remarks = move || {
        let report = lab.run.report()?;
        let comparable = !lab.run.outcome.get()?.partial && can_compare_with_exact(&report);
        let compare = move |_| {
            lab.document.set("infer.compare", Some("true".into()));
            lab.run.start();
        };
        // The notes on the data are left to the data panel.
        let notes = report
            .notes
            .iter()
            .map(|note| view! { <li>{prose(note)}</li> });
        Some(view! {
            {formulas(lab, &report)}
            <ul class="notes">{notes.collect_view()}</ul>
            <p hidden=!comparable><button on:click=compare>"Compare with the exact posterior"</button></p>
        })
    };
    remarks.into_any()
}

fn can_compare_with_exact(report: &Report) -> bool {
    let has_exact = matches!(
        report.kind.method(),
        Some(Method::Neural {
            has_exact: true,
            ..
        })
    );
    has_exact
        && !has_finding(report, |finding| {
            matches!(finding, Finding::ExactPosterior(_))
        })
}

/// A line must not break at the sign of an exponent.
fn unbroken(sentence: &str) -> AnyView {
    let piece = |piece: &str| match piece.contains("e-") {
        true => view! { <span class="unbroken">{piece.to_owned()}</span> }.into_any(),
        false => piece.to_owned().into_any(),
    };
    if sentence.contains('`') {
        prose(sentence)
    } else {
        sentence
            .split_inclusive([' ', '*'])
            .map(piece)
            .collect_view()
            .into_any()
    }
}
