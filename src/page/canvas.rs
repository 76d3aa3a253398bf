//! A figure on a canvas, in the page's colours. The poster includes this file too, so it knows nothing of Leptos.

use isocline::plot::{Arrangement, Figure, FigureKind, Layout, Renderer, Theme};
use plotters_canvas::CanvasBackend;
use wasm_bindgen::JsCast;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement, window};

/// Plotters' whole-number coordinates to a CSS pixel.
const UNITS: f64 = 8.0;
/// In device pixels. A browser leaves a larger canvas blank, so a long figure is drawn less sharply.
const MOST_PIXELS: f64 = 16e6;
const LONGEST_SIDE: f64 = 16_000.0;
pub const DARK: &str = "(prefers-color-scheme: dark)";

pub fn paint(
    canvas: &HtmlCanvasElement,
    figure: &Figure,
    layout: &Layout,
    theme: Theme,
    ratio: f64,
) {
    let ratio = ratio
        .min((MOST_PIXELS / (layout.width * layout.height)).sqrt())
        .min(LONGEST_SIDE / layout.height);
    canvas.set_width((layout.width * ratio).round() as u32);
    canvas.set_height((layout.height * ratio).round() as u32);
    let Some(backend) = CanvasBackend::with_canvas_object(canvas.clone()) else {
        return;
    };
    let context: CanvasRenderingContext2d = canvas
        .get_context("2d")
        .into_iter()
        .flatten()
        .next()
        .expect("the backend has one")
        .unchecked_into();
    _ = context.scale(ratio / UNITS, ratio / UNITS);
    context.set_line_join("round");
    _ = Renderer {
        backend,
        theme,
        units: UNITS,
        font_scale: 1.0,
    }
    .draw(figure, layout);
}

/// The classes of its `<figure>`, which decide how wide it is.
pub fn class(figure: &Figure) -> &'static str {
    match (figure.arrangement, figure.panels.len()) {
        (Arrangement::Stack, _) if figure.kind == FigureKind::Series => "figure long",
        (Arrangement::Tiles | Arrangement::Triangle(_), 1) => "figure tile",
        _ => "figure",
    }
}

pub fn read_theme() -> Theme {
    let chosen = window().and_then(|window| {
        window
            .document()?
            .document_element()?
            .get_attribute("data-theme")
    });
    match chosen.as_deref() {
        Some("light") => Theme::Light,
        Some("dark") => Theme::Dark,
        _ if prefers(DARK) => Theme::Dark,
        _ => Theme::Light,
    }
}

pub fn prefers(query: &str) -> bool {
    window()
        .and_then(|window| window.match_media(query).ok()?)
        .is_some_and(|query| query.matches())
}
