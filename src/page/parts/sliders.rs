//! A slider for each unknown, which moves only the preview, and for each constant, which rewrites it in the text.

use crate::state::{Knob, Lab};
use isocline::math::significant;
use isocline::typeset;
use leptos::prelude::*;

#[component]
pub fn Sliders(
    lab: Lab,
    /// The names to show, if not all.
    #[prop(optional_no_strip)]
    only: Option<Vec<String>>,
) -> impl IntoView {
    let only = StoredValue::new(only);
    let group = move |unknown: bool, about: &'static str| {
        let knobs = Memo::new(move |_| {
            let shown = |knob: &Knob| {
                only.read_value()
                    .as_ref()
                    .is_none_or(|only| only.contains(&knob.name))
            };
            let knobs = lab
                .preview
                .knobs
                .get()
                .into_iter()
                .filter(|knob| knob.prior.is_some() == unknown && shown(knob));
            knobs
                .map(|knob| (lab.document.id.get(), knob.name))
                .collect::<Vec<_>>()
        });
        view! {
            <div role="group" aria-label=about hidden=move || knobs.read().is_empty()>
                <p class="hint">{about}</p>
                <div class="sliders">
                    <For each=move || knobs.get() key=Clone::clone children=move |(_, name)| view! { <Slider lab name unknown /> } />
                </div>
            </div>
        }
    };
    view! { {group(true, "Unknowns: try a value")}{group(false, "Constants: change the model")} }
        .into_any()
}

#[component]
fn Slider(lab: Lab, name: String, unknown: bool) -> impl IntoView {
    let symbol = format!("<math>{}</math>", typeset::symbol(&name));
    let name = StoredValue::new(name);
    let knob = Memo::new(move |_| {
        lab.preview
            .knobs
            .read()
            .iter()
            .find(|knob| knob.name == *name.read_value())
            .cloned()
    });
    let value = move || knob.read().as_ref().map_or(0.0, |knob| knob.value);
    // A constant's range stays put while it is dragged, and is made afresh around a value that came any other way.
    let dragged = StoredValue::new(f64::NAN);
    let range = Memo::new(move |last: Option<&[f64; 2]>| {
        match (knob.get().and_then(|knob| knob.prior), last) {
            (Some(prior), _) => prior,
            (None, Some(&last)) if value() == dragged.get_value() => last,
            _ => around(value()),
        }
    });
    let step =
        move || range.with(|[low, high]| 10_f64.powf(((high - low) / 100.0).log10().floor()));
    // The control counts whole steps, so that its values are round and its ends need no rounding.
    let steps = move |value: f64| (value / step()).round();
    let slide = move |event| {
        let value = significant(
            event_target_value(&event).parse().unwrap_or(0.0) * step(),
            12,
        )
        .parse()
        .unwrap_or(0.0);
        dragged.set_value(value);
        lab.preview.turn(&name.read_value(), value);
    };
    let shown = move || significant(value(), if unknown { 4 } else { 12 });
    let enter = move |event| match event_target_value(&event)
        .trim()
        .replace('−', "-")
        .parse::<f64>()
    {
        Ok(value) if value.is_finite() => lab.preview.turn(&name.read_value(), value),
        _ => event_target::<web_sys::HtmlInputElement>(&event).set_value(&untrack(shown)),
    };
    let control = NodeRef::<leptos::html::Input>::new();
    // In this order, since a browser holds a value to the range that it has at the time.
    Effect::new(move |_| {
        let control = control.get()?;
        let [low, high] = range.get();
        control.set_min(&steps(low).to_string());
        control.set_max(&steps(high).to_string());
        control.set_value(&steps(value()).to_string());
        Some(())
    });
    let frozen = move || lab.preview.model.read().is_err();
    view! {
        <div class="slider" class:unknown=unknown data-name=name.get_value()>
            <span aria-hidden="true" inner_html=symbol />
            <input type="range" node_ref=control aria-label=name.get_value() aria-valuetext=shown disabled=frozen on:input=slide />
            <input type="text" aria-label=format!("Value of {}", name.read_value()) disabled=frozen prop:value=shown on:change=enter />
        </div>
    }
    .into_any()
}

fn around(value: f64) -> [f64; 2] {
    match 2.5 * value {
        0.0 => [-1.0, 1.0],
        far if far > 0.0 => [0.0, far],
        far => [far, -far],
    }
}
