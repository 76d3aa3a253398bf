//! The list of optimisers that train a network, one after another, in place of the default trainer.

use crate::parts::problem::prose;
use crate::state::Lab;
use isocline::study::edit::typed::{self, Kind};
use leptos::prelude::*;
use toml_edit::{Array, InlineTable, Value};

const KEY: &str = "learn.phases";
const OPTIMISERS: [(&str, &str); 3] = [
    ("adam", "Adam"),
    ("rmsprop", "RMSProp"),
    ("lbfgs", "L-BFGS"),
];

#[component]
pub fn Phases(lab: Lab) -> impl IntoView {
    let phases = move || -> Vec<InlineTable> {
        let list = lab
            .document
            .get(KEY)
            .and_then(|list| list.as_array().cloned())
            .unwrap_or_default();
        list.iter()
            .filter_map(Value::as_inline_table)
            .cloned()
            .collect()
    };
    let change = move |change: &dyn Fn(&mut Vec<InlineTable>)| {
        let mut phases = untrack(phases);
        change(&mut phases);
        phases.iter_mut().for_each(InlineTable::fmt);
        let mut list: Array = phases.into_iter().collect();
        list.fmt();
        lab.document
            .set(KEY, (!list.is_empty()).then(|| list.to_string()));
    };
    let refusal = RwSignal::new(None::<String>);
    let row = move |index: usize| {
        let text = move |key: &str| match phases().get(index).and_then(|phase| phase.get(key)) {
            Some(value) => value
                .as_str()
                .map_or(value.to_string().trim().into(), str::to_owned),
            None => String::new(),
        };
        let write = move |key: &str, event: web_sys::Event| {
            let kind = match key {
                "steps" => Kind::Count,
                "rate" => Kind::Positive,
                _ => Kind::Text,
            };
            let read = typed::value(kind, &event_target_value(&event));
            refusal.set(read.as_ref().err().map(ToString::to_string));
            match read {
                Ok(Some(value)) => change(&|phases| drop(phases[index].insert(key, value.clone()))),
                Ok(None) => change(&|phases| drop(phases[index].remove(key))),
                Err(_) => event_target::<web_sys::HtmlInputElement>(&event)
                    .set_value(&untrack(|| text(key))),
            }
        };
        let options = OPTIMISERS.map(|(name, label)| view! { <option value=name prop:selected=move || text("optimiser") == name>{label}</option> });
        let input = move |key: &'static str| {
            view! {
                <input type="text" aria-label=format!("Phase {}: {key}", index + 1) placeholder="default" prop:value=move || text(key) on:change=move |event| write(key, event) />
            }
        };
        view! {
            <div class="phase">
                <select aria-label=format!("Phase {}: optimiser", index + 1) on:change=move |event| write("optimiser", event)>
                    {options.into_iter().collect_view()}
                </select>
                {input("steps")}
                {input("rate")}
                <button class="quiet small" on:click=move |_| change(&|phases| drop(phases.remove(index)))>"Remove"</button>
            </div>
        }
    };
    let add = move |_| {
        change(&|phases| {
            phases.push(
                [("optimiser", Value::from("adam")), ("steps", 1000.into())]
                    .into_iter()
                    .collect(),
            )
        })
    };
    view! {
        <div class="field wide">
            "Training phases"
            <div class="phase hint" aria-hidden="true" hidden=move || phases().is_empty()><span>"Optimiser"</span><span>"Steps"</span><span>"Learning rate"</span></div>
            <For each=move || 0..phases().len() key=|index| *index children=row />
            {move || refusal.get().map(|reason| view! { <span class="refused" role="alert">{prose(&reason)}</span> })}
            <p class="row"><button on:click=add>"Add a phase"</button><span class="hint">"With none, the default trainer runs."</span></p>
        </div>
    }
    .into_any()
}
