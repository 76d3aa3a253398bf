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

/// Each paper, and the studies that repeat its experiments.
const PAPERS: &[(&str, &[&str])] = include!("../../../examples/papers.list");

thread_local! {
    /// A worker for the dialogs' small tasks.
    pub static HELPER: Engine = Engine::new(0);
}

pub fn opening_example() -> Contents {
    example(EXAMPLES[0].1)
}

/// A study's title, and the first sentence about it.
pub fn blurb(text: &str) -> (String, String) {
    let (draft, about) = (Draft::parse(text).unwrap_or_default(), description(text));
    let end = [". ", "? "].into_iter().filter_map(|stop| about.find(stop)).min().map_or(about.len(), |at| at + 1);
    (draft.string("title").unwrap_or_default().into(), about[..end].into())
}

fn example(text: &str) -> Contents {
    Contents::linked(Link::new(text, Files::default()))
}

#[component]
pub fn Gallery(lab: Lab, open: RwSignal<bool>) -> impl IntoView {
    let choose = move |text| {
        lab.document.open(example(text));
        open.set(false);
        window().scroll_to_with_x_and_y(0.0, 0.0);
    };
    let papers = PAPERS.iter().map(|&(paper, studies)| {
let rows = studies.iter().map(|&text| {
let (title, about) = blurb(text);
view! { <li><button class="quiet" on:click=move |_| choose(text)><strong>{title}</strong><span class="hint">{about}</span></button></li> }
});
view! { <h3>{paper}</h3><ul class="list paper">{rows.collect_view()}</ul> }
});
    let cards = EXAMPLES.iter().map(|&(field, text)| {
        let draft = Draft::parse(text).unwrap_or_default();
        let (title, about) = blurb(text);
        let curves = RwSignal::new(Vec::new());
        spawn_local(async move {
            let preview = HELPER.with(Engine::clone).run(Preview { text: text.into(), ..Preview::default() }).await;
            curves.try_set(preview.map(|report| sketch(&report.tables)).unwrap_or_default());
        });

        view! {
            <li>
                <button class="card" on:click=move |_| choose(text)>
                    <svg viewBox="0 0 200 60" preserveAspectRatio="none" aria-hidden="true">
                        {move || curves.get().into_iter().map(|curve| view! { <path d=curve /> }).collect_view()}
                    </svg>
                    <span class="eyebrow">{field}" · "{draft.task()}</span>
                    <strong>{title}</strong>
                    <span class="hint">{about}</span>
                </button>
            </li>
        }
    });
    view! { <ul class="cards">{cards.collect_view()}</ul>{papers.collect_view()} }.into_any()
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
