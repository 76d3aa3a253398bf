//! The figures that follow the sliders, with those sliders. `style/lab.css` keeps the two in view together.

use super::figures::Figures;
use super::sliders::Sliders;
use crate::state::Lab;
use isocline::plot::Figure;
use leptos::prelude::*;

#[component]
pub fn Explorer(
    lab: Lab,
    figures: Memo<Vec<Figure>>,
    /// The names of the sliders to show, if not all.
    #[prop(optional_no_strip)]
    sliders: Option<Vec<String>>,
    /// The figures have no options.
    #[prop(optional)]
    locked: bool,
) -> impl IntoView {
    view! {
        <div class="explorer">
            <div class="moving" class:outdated=move || lab.preview.outdated()><Figures lab figures at_once=true locked /></div>
            <div class="slider-tray"><Sliders lab only=sliders /></div>
        </div>
    }
    .into_any()
}
