//! One number with a slider and a box to type in.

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

pub struct Slide {
    pub value: f64,
    /// It was typed, and lies outside the slider's range.
    pub is_beyond_reach: bool,
}

#[component]
pub fn Slider(
    name: String,
    value: Signal<f64>,
    /// Without one, the slider spans a range around its value.
    range: Signal<Option<[f64; 2]>>,
    unknown: bool,
    /// It multiplies what it names.
    #[prop(optional)]
    is_factor: bool,
    #[prop(optional)] frozen: Signal<bool>,
    on_slide: Callback<Slide>,
) -> impl IntoView {
    let times = if is_factor { "<mo>×</mo>" } else { "" };
    let symbol = format!("<math>{}{times}</math>", typeset::symbol(&name));
    let label = if is_factor {
        format!("Factor on {name}")
    } else {
        name.clone()
    };
    let value = move || value.get();
    // A constant's range stays put while it is dragged, and is made afresh around a value that came any other way.
    let dragged = StoredValue::new(f64::NAN);
    let range = Memo::new(move |last: Option<&[f64; 2]>| match (range.get(), last) {
        (Some(given), _) => given,
        (None, Some(&last)) if value() == dragged.get_value() => last,
        _ => around(value()),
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
        on_slide.run(Slide {
            value,
            is_beyond_reach: false,
        });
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
            let is_beyond_reach = !(low + untrack(step)..=high).contains(&value);
            on_slide.run(Slide {
                value,
                is_beyond_reach,
            });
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
    view! {
        <div class="slider" class:unknown=unknown data-name=name>
            <span aria-hidden="true" inner_html=symbol />
            <input type="range" node_ref=control aria-label=label.clone() aria-valuetext=shown disabled=frozen on:input=slide />
            <input type="text" aria-label=format!("Value of {label}") disabled=frozen prop:value=shown on:change=enter />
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
