//! A result's verdict. Failed checks stand open with their remedies, and those that passed fold into one line.

use super::problem::{Problem, prose};
use crate::state::{Checking, Lab};
use isocline::math::count;
use isocline::report::{Check, Finding, Report, StatedCheck};
use isocline::study::edit::remedy;
use leptos::prelude::*;

/// A check that may be left until after the posterior.
struct CostlyCheck {
    is_answered_by: fn(&Finding) -> bool,
    question: &'static str,
}

const COSTLY: [CostlyCheck; 3] = [
    CostlyCheck {
        is_answered_by: |finding| matches!(finding, Finding::Predictive(_)),
        question: "whether the fitted model gives data like these.",
    },
    CostlyCheck {
        is_answered_by: |finding| {
            matches!(
                finding,
                Finding::Ensemble(_) | Finding::Reweighted(_) | Finding::ExactPosterior(_)
            )
        },
        question: "whether networks trained apart agree.",
    },
    CostlyCheck {
        is_answered_by: |finding| match finding {
            Finding::Reweighted(reweighted) => reweighted.is_corrected(),
            _ => matches!(finding, Finding::Calibration(_)),
        },
        question: "whether such intervals hold the truth as often as they claim.",
    },
];

/// `reproduced` is a link's verdict, which is what its reader came for and so is never folded.
pub fn checks(lab: Lab, report: &Report, reproduced: Option<&Check>) -> AnyView {
    let is_whole = matches!(
        *lab.run.checks.state.read(),
        Checking::NotNeeded | Checking::Done(_)
    );
    let remedy = |index: usize| remedy_button(lab, report, &report.checks[index]);
    let reproduced =
        reproduced.map(|check| view! { <ul class="checks">{row(&check.stated(), None)}</ul> });
    let listed = listed(&report.stated_checks(), is_whole, remedy);
    view! { <div class="verdict">{reproduced}{listed}{costly_checks(lab, report)}</div> }.into_any()
}

/// `is_whole` says that no check is missing. `remedy` gives the button for the check at an index.
pub fn listed(
    checks: &[StatedCheck],
    is_whole: bool,
    remedy: impl Fn(usize) -> Option<AnyView>,
) -> AnyView {
    let rows = |passed: bool| {
        let own = checks
            .iter()
            .enumerate()
            .filter(|(_, check)| check.passed == passed);
        own.map(|(index, check)| row(check, remedy(index)))
            .collect::<Vec<_>>()
    };
    let failed = rows(false);
    let passed = rows(true);
    let tally = match passed.len() {
        passed if !failed.is_empty() => format!("{} passed.", count(passed, "other check")),
        2 if is_whole => "Both checks passed.".into(),
        passed if passed > 1 && is_whole => format!("All {passed} checks passed."),
        passed => format!("{} passed.", count(passed, "check")),
    };
    let open = (!failed.is_empty()).then(|| view! { <ul class="checks">{failed}</ul> });
    let folded = (!passed.is_empty()).then(|| view! {
        <details class="passed">
            <summary class="check"><span aria-hidden="true">"✓"</span><span>{tally}</span></summary>
            <ul class="checks">{passed}</ul>
        </details>
    });
    (open, folded).into_any()
}

fn row(check: &StatedCheck, remedy: Option<AnyView>) -> AnyView {
    let (class, sign, word) = if check.passed {
        ("check", "✓", "Passed")
    } else {
        ("check failed", "✕", "Failed")
    };
    view! {
        <li class=class data-check=check.name.clone()>
            <span role="img" aria-label=word>{sign}</span>
            <span>{prose(&check.message)}</span>
            {remedy}
        </li>
    }
    .into_any()
}

/// Makes the edit, as one step to undo, and runs again.
fn remedy_button(lab: Lab, report: &Report, check: &Check) -> Option<AnyView> {
    let remedy = check.remedy()?;
    let edit = remedy::edit(&remedy, &lab.run.draft()?, report)?;
    let label = prose(&edit.label);
    let apply = move |_| {
        lab.document.edit("", |draft| edit.apply(draft));
        lab.run.start();
    };
    // It may replace the whole model, so it must not follow later edits.
    let button = view! { <button class="remedy" disabled=lab.run.stale on:click=apply>{label}", and run again"</button> };
    Some(button.into_any())
}

pub fn has_finding(report: &Report, is_wanted: fn(&Finding) -> bool) -> bool {
    report.checks.iter().any(|check| is_wanted(&check.finding))
}

/// The checks that are still to come, or that did not finish.
fn costly_checks(lab: Lab, report: &Report) -> Option<AnyView> {
    let (why_not, action) = match lab.run.checks.state.get() {
        Checking::NotNeeded | Checking::Done(_) => return None,
        Checking::Pending => {
            let action = view! {
                <progress aria-label="Progress of the checks" value=lab.run.checks.share />
                <button on:click=move |_| lab.run.stop()>"Stop"</button>
            };
            (None, action.into_any())
        }
        Checking::Unfinished(error) => {
            let action = view! { <button disabled=lab.run.stale on:click=move |_| lab.run.check()>"Finish the checks"</button> };
            (Some(error), action.into_any())
        }
    };
    let (class, lead) = if why_not.is_none() {
        ("check pending", "Checking")
    } else {
        ("check skipped", "Not checked:")
    };
    let missing = COSTLY
        .iter()
        .filter(|costly| !has_finding(report, costly.is_answered_by));
    let rows = missing.map(
        |costly| view! { <li class=class><span aria-hidden="true" /><span>{lead}" "{costly.question}</span></li> },
    );
    let fault = why_not
        .filter(|error| !error.is_stopped())
        .map(|error| view! { <Problem lab error /> });
    Some(view! { <div class="costly"><ul class="checks">{rows.collect_view()}</ul><p class="row">{action}</p></div>{fault} }.into_any())
}
