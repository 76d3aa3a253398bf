//! A slider for each unknown, which moves only the preview, and for each constant, which rewrites it in the text.

use crate::state::{Lab, SliderState};
use isocline::math::significant;
use isocline::typeset;
use leptos::prelude::*;

/// A slider has at least this many steps, which is about one for each pixel or two.
const FEWEST_STEPS: f64 = 100.0;
/// A constant's slider reaches this multiple of its value, which then sits a little left of the middle.
const CONSTANT_REACH: f64 = 2.5;
/// Keeps every figure that a user would type, and hides the rounding of a product of steps.
const EXACT_FIGURES: usize = 12;
const UNKNOWN_FIGURES: usize = 4;

#[component]
pub fn Sliders(
    lab: Lab,
    /// The names to show, if not all.
    #[prop(optional_no_strip)]
    only: Option<Vec<String>>,
) -> impl IntoView {
    let only = StoredValue::new(only);
    let group = move |unknown: bool, about: &'static str| {
        let sliders = Memo::new(move |_| {
            let shown = |slider: &SliderState| {
                only.read_value()
                    .as_ref()
                    .is_none_or(|only| only.contains(&slider.name))
            };
            let sliders = lab
                .preview
                .sliders
                .get()
                .into_iter()
                .filter(|slider| slider.prior.is_some() == unknown && shown(slider));
            sliders
                .map(|slider| (lab.document.id.get(), slider.name))
                .collect::<Vec<_>>()
        });
        view! {
            <div role="group" aria-label=about hidden=move || sliders.read().is_empty()>
                <p class="hint">{about}</p>
                <div class="sliders">
                    <For each=move || sliders.get() key=Clone::clone children=move |(_, name)| view! { <Slider lab name unknown /> } />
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
    let slider = Memo::new(move |_| {
        lab.preview
            .sliders
            .read()
            .iter()
            .find(|slider| slider.name == *name.read_value())
            .cloned()
    });
    let value = move || slider.read().as_ref().map_or(0.0, |slider| slider.value);
    // A constant's range stays put while it is dragged, and is made afresh around a value that came any other way.
    let dragged = StoredValue::new(f64::NAN);
    let range = Memo::new(move |last: Option<&[f64; 2]>| {
        match (slider.get().and_then(|slider| slider.prior), last) {
            (Some(prior), _) => prior,
            (None, Some(&last)) if value() == dragged.get_value() => last,
            _ => around(value()),
        }
    });
    let step = move || {
        range.with(|[low, high]| 10_f64.powf(((high - low) / FEWEST_STEPS).log10().floor()))
    };
    // The control counts whole steps, so that its values are round and its ends need no rounding.
    let steps = move |value: f64| (value / step()).round();
    let slide = move |event| {
        let steps = event_target_value(&event).parse().unwrap_or(0.0);
        let value = significant(steps * step(), EXACT_FIGURES)
            .parse()
            .unwrap_or(0.0);
        dragged.set_value(value);
        lab.preview.set_value(&name.read_value(), value);
    };
    let shown = move || {
        significant(
            value(),
            if unknown {
                UNKNOWN_FIGURES
            } else {
                EXACT_FIGURES
            },
        )
    };
    let enter = move |event| match event_target_value(&event)
        .trim()
        .replace('−', "-")
        .parse::<f64>()
    {
        Ok(value) if value.is_finite() => {
            let [low, high] = range.get_untracked();
            lab.preview.set_value(&name.read_value(), value);
            // Beyond the slider's reach, the old span may show nothing of the run.
            if !unknown && !(low + untrack(step)..=high).contains(&value) {
                lab.preview.free_span();
            }
        }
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
    match CONSTANT_REACH * value {
        0.0 => [-1.0, 1.0],
        far if far > 0.0 => [0.0, far],
        far => [far, -far],
    }
}
