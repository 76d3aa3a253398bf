//! A slider for each unknown, which moves only the preview, and for each constant, which rewrites it in the text.

use super::slider::{Slide, Slider};
use crate::state::{Lab, SliderState};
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
                    <For each=move || sliders.get() key=Clone::clone children=move |(_, name)| of_preview(lab, name, unknown) />
                </div>
            </div>
        }
    };
    view! { {group(true, "Unknowns: try a value")}{group(false, "Constants: change the model")} }
        .into_any()
}

fn of_preview(lab: Lab, name: String, unknown: bool) -> AnyView {
    let own = StoredValue::new(name.clone());
    let state = Memo::new(move |_| {
        let sliders = lab.preview.sliders.read();
        sliders
            .iter()
            .find(|slider| slider.name == *own.read_value())
            .cloned()
    });
    let value = Signal::derive(move || state.get().map_or(0.0, |slider| slider.value));
    let range = Signal::derive(move || state.get()?.prior);
    let frozen = Signal::derive(move || lab.preview.model.read().is_err());
    let on_slide = Callback::new(move |slide: Slide| {
        lab.preview.set_value(&own.read_value(), slide.value);
        // Beyond the slider's reach, the old span may show nothing of the run.
        if !unknown && slide.is_beyond_reach {
            lab.preview.free_span();
        }
    });
    view! { <Slider name value range unknown frozen on_slide /> }.into_any()
}
