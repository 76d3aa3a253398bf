//! The view in which a fit is asked "what if?", and the offers that follow an edit of a fitted model.

use crate::parts::figures::Figures;
use crate::parts::problem::prose;
use crate::parts::slider::{Slide, Slider};
use crate::state::{Lab, WhatIf};
use isocline::math::significant;
use isocline::study::edit::typed::{self, Kind};
use isocline::study::edit::variant::{Lever, Role};
use isocline::table::Column;
use leptos::prelude::*;

/// An unknown's slider goes from none of it to twice as much.
const FACTORS: [f64; 2] = [0.0, 2.0];

#[component]
pub fn WhatIfView(lab: Lab, what_if: WhatIf) -> impl IntoView {
    let slider = move |lever: Lever| {
        let name = StoredValue::new(lever.name.clone());
        let at_rest = lever.at_rest();
        let is_factor = lever.constant.is_none();
        let value = Signal::derive(move || {
            what_if
                .positions
                .read()
                .get(&*name.read_value())
                .copied()
                .unwrap_or(at_rest)
        });
        let range = Signal::stored(is_factor.then_some(FACTORS));
        let on_slide = Callback::new(move |slide: Slide| {
            what_if
                .positions
                .write()
                .insert(name.get_value(), slide.value);
        });
        view! { <Slider name=lever.name value range unknown=is_factor is_factor on_slide /> }
    };
    let set_from = move |event| {
        let time = typed::value(Kind::Time, &event_target_value(&event))
            .ok()
            .flatten();
        what_if
            .from
            .set(time.map_or(String::new(), |time| typed::shown(Kind::Time, &time)));
    };
    let add_event = move |_| {
        let event = first_event(lab).unwrap_or_default();
        what_if
            .typed
            .update(|typed| *typed = format!("{typed}\n{event}").trim().into());
    };
    view! {
        <div class="explorer what-if">
            <div class="moving">
                <Sentence what_if />
                <Figures lab figures=what_if.figures at_once=true />
            </div>
            <div class="slider-tray">
                <div class="sliders">{move || what_if.levers.get().into_iter().map(slider).collect_view()}</div>
                <div class="lines">
                    <label class="field">"Sliders act from"
                        <input type="text" name="from" placeholder="the start" autocomplete="off" prop:value=what_if.from on:change=set_from />
                    </label>
                    <label class="field">"Events and other lines"
                        <textarea name="lines" rows=move || what_if.typed.read().split('\n').count() spellcheck="false" autocapitalize="off"
                            prop:value=what_if.typed on:input=move |event| what_if.typed.set(event_target_value(&event)) />
                    </label>
                    <button on:click=add_event>"Add an event"</button>
                </div>
                <div class="row">
                    <Keep what_if role=Role::Scenario />
                    <button class="quiet" on:click=move |_| what_if.reset()>"Reset"</button>
                </div>
            </div>
        </div>
    }
    .into_any()
}

/// What an edit of the fitted model would do, and the buttons that make it a scenario or a rival.
#[component]
pub fn EditOffers(lab: Lab, what_if: WhatIf) -> impl IntoView {
    let is_edited =
        Memo::new(move |_| what_if.edit.read().is_some() && lab.preview.error.read().is_none());
    let is_scenario = Memo::new(move |_| {
        let needs_no_fit = what_if.edit.get().is_some_and(|edit| !edit.needs_fit);
        needs_no_fit && matches!(*what_if.answer.read(), Some(Ok(_)))
    });
    view! {
        <Show when=move || is_edited.get()>
            <section class="edit-offers stack" aria-label="The edit beside the fit">
                <Show when=move || is_scenario.get()>
                    <Sentence what_if />
                    <Figures lab figures=what_if.figures at_once=true locked=true />
                </Show>
                <div class="row">
                    <Show when=move || is_scenario.get()><Keep what_if role=Role::Scenario /></Show>
                    <Keep what_if role=Role::Rival />
                </div>
            </section>
        </Show>
    }
    .into_any()
}

#[component]
fn Sentence(what_if: WhatIf) -> impl IntoView {
    let has_failed = move || matches!(*what_if.answer.read(), Some(Err(_)));
    let words = move || match what_if.answer.get() {
        Some(Err(error)) => prose(&error.to_string()),
        Some(Ok(report)) if !report.answers.is_empty() => prose(&report.answers.join(" ")),
        _ => "Move a slider or add an event. The same draws are run again, with no new fit."
            .into_any(),
    };
    view! { <p class="answer" class:refused=has_failed role="status">{words}</p> }.into_any()
}

#[component]
fn Keep(what_if: WhatIf, role: Role) -> impl IntoView {
    let name = RwSignal::new(String::new());
    let is_ready = move || {
        role == Role::Rival
            || (!what_if.lines.read().is_empty() && matches!(*what_if.answer.read(), Some(Ok(_))))
    };
    let keep = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        let name = std::mem::take(&mut *name.write());
        what_if.keep(role, &name);
    };
    let label = match role {
        Role::Scenario => "Keep as a scenario",
        Role::Rival => "Compare with the fitted model",
    };
    view! {
        <form class="row keep" on:submit=keep>
            <input type="text" aria-label=format!("Name of the {}", role.noun()) placeholder=format!("name of the {}", role.noun())
                autocomplete="off" prop:value=name on:input=move |event| name.set(event_target_value(&event)) />
            <button class:primary=role == Role::Scenario data-keeps=role.noun() disabled=move || !is_ready()>{label}</button>
        </form>
    }
    .into_any()
}

/// An event to edit: it halves the first state, at a row halfway through the data.
fn first_event(lab: Lab) -> Option<String> {
    let model = lab.preview.model.get_untracked().ok()?;
    let state = &model.states.first()?.name;
    let tables = lab.run.tables.read_untracked();
    let data = tables.get("data")?;
    let row = data.rows() / 2;
    let time = match data.columns.get("date") {
        Some(Column::Text(dates)) => dates[row].clone(),
        _ => significant(data.numbers("time")?[row], 6),
    };
    Some(format!("at t = {time}: {state} = {state}/2"))
}
