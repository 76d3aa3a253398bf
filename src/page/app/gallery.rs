//! The examples, each with a picture drawn from its own model.

use crate::engine::Engine;
use crate::state::{Contents, Lab};
use isocline::plot::{self, Shape};
use isocline::study::edit::{Draft, description};
use isocline::study::link::Link;
use isocline::study::{Files, Preview};
use isocline::table::Tables;
use leptos::prelude::*;
use leptos::task::spawn_local;

/// Each example's field and text. The page opens on the first.
const EXAMPLES: &[(&str, &str)] = include!("../../../examples/gallery.list");

thread_local! {
    /// A worker for the dialogs' small tasks.
    pub static HELPER: Engine = Engine::new(0);
}

pub fn example(index: usize) -> Contents {
    Contents::linked(Link::new(EXAMPLES[index].1, Files::default()))
}

#[component]
pub fn Gallery(lab: Lab, open: RwSignal<bool>) -> impl IntoView {
    let cards = EXAMPLES.iter().enumerate().map(|(index, &(field, text))| {
        let draft = Draft::parse(text).unwrap_or_default();
        let (title, about) = (draft.string("title").unwrap_or_default().to_owned(), description(text));
        let curves = RwSignal::new(Vec::new());
        spawn_local(async move {
            let preview = HELPER.with(Engine::clone).run(Preview { text: text.into(), ..Preview::default() }).await;
            curves.try_set(preview.map(|report| sketch(&report.tables)).unwrap_or_default());
        });
        let choose = move |_| {
            lab.document.open(example(index));
            open.set(false);
            window().scroll_to_with_x_and_y(0.0, 0.0);
        };
        view! {
            <li>
                <button class="card" on:click=choose>
                    <svg viewBox="0 0 200 60" preserveAspectRatio="none" aria-hidden="true">
                        {move || curves.get().into_iter().map(|curve| view! { <path d=curve /> }).collect_view()}
                    </svg>
                    <span class="eyebrow">{field}" · "{draft.task()}</span>
                    <strong>{title}</strong>
                    <span class="hint">{about.split_inclusive(['.', '?']).next().map(str::to_owned)}</span>
                </button>
            </li>
        }
    });
    view! { <ul class="cards">{cards.collect_view()}</ul> }.into_any()
}

/// SVG paths through the first few series, each stretched to fill the picture. Data stand in for a model not yet fitted.
fn sketch(tables: &Tables) -> Vec<String> {
    let Some(figure) = plot::figures(tables).into_iter().find(|figure| figure.name == "series") else {
        return Vec::new();
    };
    let (layout, mut data, mut model) = (figure.layout(600.0), Vec::new(), Vec::new());
    for (panel, frame) in figure.panels.iter().zip(&layout.frames) {
        for mark in &panel.marks {
            let (paths, points) = match &mark.shape {
                Shape::Dots(points) => (&mut data, points),
                Shape::Line(points) => (&mut model, points),
                _ => continue,
            };
            let pixels = points.iter().map(|&point| frame.pixel(point)).filter(|&pixel| frame.holds(pixel));
            let steps = pixels.map(|[x, y]| {
                format!(" {:.1},{:.1}", 200.0 * (x - frame.left) / frame.width, 60.0 * (y - frame.top) / frame.height)
            });
            paths.push(format!("M{}", steps.collect::<String>()));
        }
    }
    if data.is_empty() { model } else { data }.into_iter().take(3).collect()
}
