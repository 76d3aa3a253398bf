//! The panel itself.

use super::arrival::{self, Carried};
use super::controls::{Columns, RareKeys};
use super::excerpt::ExcerptView;
use crate::engine::Latest;
use crate::parts::figure::FigureView;
use crate::parts::panel::Panel;
use crate::parts::problem::{Problem, prose};
use crate::state::Lab;
use isocline::data::Inspection;
use isocline::error::{Choice, Error};
use isocline::math::with_separators;
use isocline::plot;
use isocline::study::inspect::Inspect;
use isocline::table::{Calendar, Date};
use leptos::prelude::*;
use toml_edit::Value;

/// A window of fewer days than this has times of day at its ends.
const FEWEST_WHOLE_DAYS: f64 = 5.0;
// In seconds.
const MINUTE: f64 = 60.0;
const DAY: f64 = 86_400.0;

thread_local! {
    /// A worker apart from the preview's, so that a large file never holds up a slider.
    static READER: Latest = Latest::new();
}

/// Once the file has been read, the model may still have a question about its values.
fn question(lab: Lab) -> Option<Error> {
    lab.preview.error.get().filter(asks_about_data)
}

/// A question whose answers rewrite the model belongs beside the equations.
fn asks_about_data(error: &Error) -> bool {
    error.is_question() && !error.choices.iter().any(Choice::rewrites_model)
}

/// Whether the data panel is the place for this error.
pub fn is_in_panel(lab: Lab, error: &Error) -> bool {
    let is_shown = lab.data_problem.read().as_ref() == Some(error);
    is_shown || asks_about_data(error) && lab.document.reads_data()
}

/// Says, where the equations are typed, that the panel is waiting for an answer.
#[component]
pub fn QuestionPointer(lab: Lab) -> impl IntoView {
    view! {
        <Show when=move || lab.preview.error.get().is_some_and(|error| is_in_panel(lab, &error))>
            <p class="row hint">{move || if question(lab).is_some() { "There is a question about the data." } else { "The data need your attention." }}<button on:click=|_| Panel::Data.reveal()>"Go to it"</button></p>
        </Show>
    }
    .into_any()
}

#[component]
pub fn DataPanel(lab: Lab) -> impl IntoView {
    let (inspection, busy) = watch_file(lab);
    let summary = move || match *inspection.read() {
        _ if busy.get() => "Reading…".into(),
        Inspection { rows: 0, .. } => String::new(),
        Inspection { rows: 1, .. } => "1 row in use".into(),
        Inspection {
            rows, groups: 1, ..
        } => format!("{} rows in use", with_separators(rows)),
        Inspection { rows, groups, .. } => {
            format!(
                "{} rows in {} replicates",
                with_separators(rows),
                with_separators(groups)
            )
        }
    };
    let problem = Memo::new(move |_| inspection.read().problem.clone().or_else(|| question(lab)));
    Effect::new(move || lab.data_problem.set(problem.get()));
    on_cleanup(move || _ = lab.data_problem.try_set(None));
    let notes = move || {
        inspection
            .read()
            .notes
            .iter()
            .map(|note| view! { <li>{prose(note)}</li> })
            .collect_view()
    };
    view! {
        <div class="data-panel stack" aria-busy=move || busy.get().to_string()>
            <p class="row spread">
                <strong>{move || lab.document.string("data.file").unwrap_or("The table in the study file".into())}</strong>
                <span class="hint" role="status">{summary}</span>
            </p>
            <Carried lab />
            {move || problem.get().map(|error| view! { <Problem lab error /> })}
            <Record lab inspection />
            <Columns lab inspection />
            <ul class="understood" aria-label="What was understood">{notes}</ul>
            <ExcerptView excerpt=Memo::new(move |_| inspection.read().excerpt.clone()) />
            <RareKeys lab inspection />
        </div>
    }
    .into_any()
}

/// What decides how a file is read.
#[derive(PartialEq)]
struct Reading {
    data_section: Option<String>,
    task: &'static str,
    /// The columns that the model observes, and its states and inputs.
    names: Option<(Vec<String>, Vec<String>)>,
}

/// The latest look at the file, and whether a newer one is on its way.
fn watch_file(lab: Lab) -> (RwSignal<Inspection>, RwSignal<bool>) {
    let inspection = RwSignal::new(Inspection::default());
    let busy = RwSignal::new(true);
    // A slider changes the study's text, but nothing about how its file is read.
    let reading = Memo::new(move |last: Option<&Reading>| {
        let names = lab.preview.model.get().ok().map(|model| {
            let states = model.states.iter().map(|it| &it.name);
            let inputs = model.inputs.iter().map(|it| &it.name);
            (
                model.observed_columns(),
                states.chain(inputs).cloned().collect::<Vec<_>>(),
            )
        });
        // Half-typed equations leave the panel as it was.
        let names = names.or_else(|| last?.names.clone());
        Reading {
            data_section: lab.document.get("data").map(|keys| keys.to_string()),
            task: lab.document.task.get(),
            names,
        }
    });
    let asked = StoredValue::new(0);
    Effect::new(move || {
        reading.track();
        let task = Inspect {
            text: lab.document.text.get_untracked(),
            files: (*lab.document.files.get()).clone(),
        };
        let turn = asked.try_update_value(|asked| {
            *asked += 1;
            *asked
        });
        busy.set(true);
        READER.with(|reader| {
            reader.ask(task, move |answer| {
                if asked.try_get_value() == turn {
                    inspection.set(answer.unwrap_or_else(|error| Inspection {
                        problem: Some(error),
                        ..Inspection::default()
                    }));
                    busy.set(false);
                    if arrival::take_is_new() {
                        request_animation_frame(|| Panel::Data.reveal());
                    }
                }
            });
        });
    });
    (inspection, busy)
}

/// The whole record. Dragging across it chooses the window of times.
#[component]
fn Record(lab: Lab, inspection: RwSignal<Inspection>) -> impl IntoView {
    let figure = Memo::new(move |_| plot::record(&inspection.read()));
    let shown = Memo::new(move |_| figure.read().is_some().then(|| inspection.read().timed));
    let set_window = move |window: Option<[f64; 2]>| {
        let calendar = inspection.read_untracked().calendar;
        lab.document.edit("", |draft| {
            for (end, key) in ["data.from", "data.to"].into_iter().enumerate() {
                match window {
                    Some(window) => draft.set(key, rounded(window, end, calendar)),
                    None => draft.remove(key),
                }
            }
        });
    };
    let plot = move |timed: bool| {
        let first = figure.get_untracked()?;
        let figure = Signal::derive(move || figure.get().unwrap_or_else(|| first.clone()));
        let on_brush = Callback::new(move |window| set_window(Some(window)));
        Some(if timed {
            view! { <FigureView figure on_brush /> }.into_any()
        } else {
            view! { <FigureView figure /> }.into_any()
        })
    };
    let is_windowed = move || lab.document.has("data.from") || lab.document.has("data.to");
    view! {
        {move || shown.get().and_then(plot)}
        <p hidden=move || !is_windowed()><button on:click=move |_| set_window(None)>"Use all times"</button></p>
    }
    .into_any()
}

/// One end of a window, with no more digits than a drag can mean: about a hundredth of its width.
fn rounded(window: [f64; 2], end: usize, calendar: Option<Calendar>) -> Value {
    if let Some(calendar) = calendar {
        let step = if window[1] - window[0] < FEWEST_WHOLE_DAYS {
            MINUTE
        } else {
            DAY
        };
        let date = Date((calendar.date(window[end]).0 / step).round() * step);
        let text = if date.is_midnight() {
            date.day()
        } else {
            date.day_and_time('T')
        };
        return text.parse().unwrap_or(text.into());
    }
    let decimals = (2.0 - (window[1] - window[0]).log10().floor()).clamp(0.0, 300.0) as usize;
    format!("{:.decimals$}", window[end])
        .parse()
        .unwrap_or(window[end].into())
}
