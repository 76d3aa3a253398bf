//! A result: its sentence and checks, then its figures, then its tables. While it runs, the figures alone.

use super::figures::Figures;
use super::formulas::formulas;
use super::problem::{Problem, prose};
use super::table::TableView;
use crate::state::{Checking, Lab, Outcome};
use isocline::math::{significant, with_separators};
use isocline::plot;
use isocline::report::{Check, Finding, Kind, Method, Report};
use leptos::prelude::*;
use std::sync::Arc;

/// Tables that are short, and are what the reader came for.
const OPEN_TABLES: [&str; 4] = ["parameters", "scores", "fitted", "sweep"];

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
        is_answered_by: |finding| matches!(finding, Finding::Ensemble(_)),
        question: "whether networks trained apart agree.",
    },
    CostlyCheck {
        is_answered_by: |finding| matches!(finding, Finding::Calibration(_)),
        question: "whether such intervals hold the truth as often as they claim.",
    },
];

#[component]
pub fn ResultView(lab: Lab) -> impl IntoView {
    let run = lab.run;
    let figures = Memo::new(move |_| plot::figures(&run.tables.read()));
    let begun = Memo::new(move |_| run.begun());
    let tables = move || {
        run.outcome
            .get()
            .and_then(|outcome| Some(tables(run.report()?, outcome.seconds)))
    };
    view! {
        <Show when=move || begun.get()>
            <StaleNote lab />
            <div class="result stack" class:stale=run.stale>
                <Summary lab />
                <Figures lab figures />
                {tables}
            </div>
        </Show>
    }
    .into_any()
}

#[component]
pub fn StaleNote(lab: Lab) -> impl IntoView {
    view! {
        <p class="stale-note row spread" role="status" hidden=move || !lab.run.stale.get()>
            "The study has changed since this run."
            <button on:click=move |_| lab.run.start()>"Run again"</button>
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
        let mut checks: Vec<_> = report.checks.iter().collect();
        checks.sort_by_key(|check| check.passed);
        let comparable = !partial && can_compare_with_exact(&report);
        let compare = move |_| {
            lab.document.set("infer.compare", Some("true".into()));
            lab.run.start();
        };
        // The notes on the data are left to the data panel.
        let notes = report.notes.iter();
        // A sweep's own headline says that it was stopped.
        let stopped = (partial && report.kind != Kind::Sweep).then_some("Stopped early. ");
        let view = view! {
            <p class="headline">{stopped}{unbroken(&report.headline_above_tables())}</p>
            <ul class="checks">{verdict.iter().chain(checks).map(check).collect_view()}</ul>
            {costly_checks(lab, &report)}
            {formulas(lab, &report)}
            <ul class="notes">{notes.map(|note| view! { <li>{prose(note)}</li> }).collect_view()}</ul>
            <p hidden=!comparable><button on:click=compare>"Compare with the exact posterior"</button></p>
        };
        Some(view.into_any())
    };
    view! { <div class="summary stack" aria-live="polite">{summary}</div> }.into_any()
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

fn has_finding(report: &Report, is_wanted: fn(&Finding) -> bool) -> bool {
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

fn check(check: &Check) -> AnyView {
    let (class, sign, word) = if check.passed {
        ("check", "✓", "Passed")
    } else {
        ("check failed", "✕", "Failed")
    };
    view! {
        <li class=class data-check=check.name().to_owned()>
            <span role="img" aria-label=word>{sign}</span>
            <span>{prose(&check.message())}</span>
        </li>
    }
    .into_any()
}

fn tables(report: Arc<Report>, seconds: f64) -> AnyView {
    let mut names: Vec<_> = report.tables.keys().cloned().collect();
    names.sort_by_key(|name| !OPEN_TABLES.contains(&&name[..]));
    let tables = names.into_iter().map(|name| {
        let report = report.clone();
        let starts_open = OPEN_TABLES.contains(&&name[..]);
        let open = RwSignal::new(starts_open);
        let rows = report.tables[&name].rows();
        let summary = format!("{name} · {} {}", with_separators(rows), if rows == 1 { "row" } else { "rows" });
        let id = name.clone();
        view! {
            <details data-table=id open=starts_open on:toggle=move |_| open.set(true)>
                <summary>{summary}</summary>
                {move || open.get().then(|| view! { <TableView table=report.tables[&name].clone() label=name.clone() /> })}
            </details>
        }
    });
    let footing = format!("Computed in this browser in {} s.", significant(seconds, 2));
    view! { <div class="stack"><h3>"Tables"</h3>{tables.collect_view()}<p class="hint">{footing}</p></div> }.into_any()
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
