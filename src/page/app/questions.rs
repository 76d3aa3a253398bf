//! The settings that ask more of a run: scenarios, rivals, a backtest and a bifurcation diagram.

use crate::parts::forms::{Field, Kind};
use crate::state::Lab;
use isocline::study::edit::Draft;
use isocline::study::edit::variant::{Lever, Role};
use leptos::prelude::*;
use toml_edit::{Array, Key};

/// A new diagram runs from nothing to this multiple of the number's value.
const ALONG_REACH: f64 = 3.0;

/// Those of one verb, folded away unless the study has any.
#[component]
pub fn Questions(lab: Lab, verb: &'static str) -> impl IntoView {
    let asks = move |key: &str| lab.document.has(&format!("{verb}.{key}"));
    let is_asking = Memo::new(move |_| {
        ["scenarios", "models", "backtest", "along"]
            .into_iter()
            .any(asks)
    });
    let was_asking = Memo::new(move |was: Option<&bool>| is_asking.get() || was == Some(&true));
    let (title, controls) = match verb {
        "infer" => (
            "Scenarios, rivals, backtest, bifurcations",
            view! { <Variants lab role=Role::Scenario /><Variants lab role=Role::Rival /><Backtest lab verb /><Along lab verb /> }.into_any(),
        ),
        "learn" => ("Backtest", view! { <Backtest lab verb /> }.into_any()),
        _ => ("Bifurcations", view! { <Along lab verb /> }.into_any()),
    };
    view! { <details class="questions" open=was_asking><summary>{title}</summary><div class="fields">{controls}</div></details> }.into_any()
}

#[component]
fn Variants(lab: Lab, role: Role) -> impl IntoView {
    let names = Memo::new(move |_| {
        let entries = lab
            .document
            .draft
            .get()
            .unwrap_or_default()
            .entries(role.section());
        entries
            .into_iter()
            .map(|(name, _)| name)
            .collect::<Vec<_>>()
    });
    let row = move |name: String| {
        let key = StoredValue::new(role.key(&name));
        let lines = move || lab.document.string(&key.read_value()).unwrap_or_default();
        let write = move |event| {
            lab.document.edit("", |draft| {
                draft.set(&key.read_value(), event_target_value(&event))
            })
        };
        let lines_label = format!("Lines of {name}");
        let remove_label = format!("Remove {name}");
        let shown = name.clone();
        view! {
            <div class="variant">
                <span>{shown}</span>
                <textarea aria-label=lines_label placeholder="the model as it is" rows=move || lines().split('\n').count()
                    spellcheck="false" autocapitalize="off" prop:value=lines on:change=write />
                <button class="quiet small" aria-label=remove_label on:click=move |_| lab.document.edit("", |draft| role.remove(draft, &name))>"Remove"</button>
            </div>
        }
    };
    let name = RwSignal::new(String::new());
    let lines = RwSignal::new(String::new());
    let add = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        let [name, lines] = [name, lines].map(|typed| std::mem::take(&mut *typed.write()));
        lab.document
            .edit("", |draft| role.add(draft, &name, &lines));
    };
    let (title, example, help) = match role {
        Role::Scenario => (
            "Scenarios",
            "k = if(t < 4, k, k/2)",
            "Lines that replace or add to the model's, run on the fit's draws.",
        ),
        Role::Rival => (
            "Rival models",
            "f = a*x/(h + x); h ~ lognormal(0, 1)",
            "Lines that replace or add to the model's. Each rival is fitted.",
        ),
    };
    let noun = role.noun();
    view! {
        <div class="field wide" data-variants=noun>
            {title}
            <For each=move || names.get() key=Clone::clone children=row />
            <form class="variant" on:submit=add>
                <input type="text" aria-label=format!("Name of a new {noun}") placeholder="name" autocomplete="off"
                    prop:value=name on:input=move |event| name.set(event_target_value(&event)) />
                <input type="text" aria-label=format!("Lines of a new {noun}") placeholder=example autocomplete="off" spellcheck="false" autocapitalize="off"
                    prop:value=lines on:input=move |event| lines.set(event_target_value(&event)) />
                <button class="small" aria-label=format!("Add the {noun}") disabled=move || lines.read().trim().is_empty()>"Add"</button>
            </form>
            <span class="hint">{help}</span>
        </div>
    }
    .into_any()
}

#[component]
fn Backtest(lab: Lab, verb: &'static str) -> impl IntoView {
    let key = move || format!("{verb}.backtest");
    let is_on = Memo::new(move |_| lab.document.has(&key()));
    let toggle = move |event| {
        lab.document
            .edit("", |draft| match event_target_checked(&event) {
                true => draft.add_section(&key()),
                false => draft.remove(&key()),
            })
    };
    view! {
        <label class="row wide"><input type="checkbox" name=key() prop:checked=is_on on:change=toggle />"Backtest the forecast"</label>
        <Show when=move || is_on.get()>
            <Field lab key=key() + ".origins" label="Origins" kind=Kind::Count default="6" help="Each is a fit to the rows before it." />
            <Field lab key=key() + ".horizon" label="Rows ahead" kind=Kind::Count default="4" />
        </Show>
    }
    .into_any()
}

#[component]
fn Along(lab: Lab, verb: &'static str) -> impl IntoView {
    let section = move || format!("{verb}.along");
    let key = move |name: &str| format!("{}.{}", section(), Key::new(name));
    let chosen = Memo::new(move |_| {
        let entries = lab.document.draft.get().ok()?.entries(&section());
        entries.into_iter().next().map(|(name, _)| name)
    });
    let names = lab.document.last_good(move || {
        let model = lab.preview.model.get().ok()?;
        let levers = Lever::all_of(&model, &lab.document.model.read());
        Some(
            levers
                .into_iter()
                .map(|lever| lever.name)
                .collect::<Vec<_>>(),
        )
    });
    let choose = move |event| {
        let name = event_target_value(&event);
        let slider = lab
            .preview
            .sliders
            .get_untracked()
            .into_iter()
            .find(|it| it.name == name);
        let change = |draft: &mut Draft| {
            draft.remove(&section());
            if !name.is_empty() {
                draft.set(&key(&name), first_range(slider.map_or(0.0, |it| it.value)));
            }
        };
        lab.document.edit("", change);
    };
    let options = move || {
        let mut names = names.get();
        names.extend(chosen.get().filter(|name| !names.contains(name)));
        let option = |name: String| {
            let is_chosen = chosen.get().as_ref() == Some(&name);
            view! { <option value=name.clone() prop:selected=is_chosen>{name.clone()}</option> }
        };
        names.into_iter().map(option).collect_view()
    };
    let range = move || {
        let name = chosen.get()?;
        Some(view! { <Field lab key=key(&name) label="From, to" kind=Kind::List default="" /> })
    };
    view! {
        <label class="field starts-row">"Bifurcations along"
            <select name=section() on:change=choose><option value="" prop:selected=move || chosen.read().is_none()>"None"</option>{options}</select>
        </label>
        {range}
    }
    .into_any()
}

fn first_range(value: f64) -> Array {
    let far = isocline::math::significant(ALONG_REACH * value, 2)
        .parse()
        .unwrap_or(0.0);
    let ends = match far {
        0.0 => [-1.0, 1.0],
        far => [f64::min(far, 0.0), f64::max(far, 0.0)],
    };
    ends.into_iter().collect()
}
