//! A preview's figures and its sliders, which come straight after the figures that they move.

use super::figures::Figures;
use super::sliders::Sliders;
use crate::state::Lab;
use isocline::plot::{Figure, FigureKind};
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
    let only = move |still: bool| {
        Memo::new(move |_| {
            let figures = figures.read();
            let own = figures.iter().filter(|figure| is_still(figure) == still);
            own.cloned().collect::<Vec<_>>()
        })
    };
    let outdated = move || lab.preview.outdated();
    view! {
        <div class="explorer">
            <div class="moving" class:outdated=outdated><Figures lab figures=only(false) at_once=true locked /></div>
            <div class="slider-tray"><Sliders lab only=sliders /></div>
        </div>
        <div class="still" class:outdated=outdated><Figures lab figures=only(true) locked /></div>
    }
    .into_any()
}

/// It is about the data or the priors, and so does not follow the sliders.
fn is_still(figure: &Figure) -> bool {
    matches!(figure.kind, FigureKind::PriorCurves | FigureKind::Cycles)
}
