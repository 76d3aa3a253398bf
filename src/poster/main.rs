//! The poster: a study's first picture, computed and drawn while the page and its workers are still on their way.
//!
//! It is the library's own preview and figures, in a program far smaller than those two. What it reaches decides that
//! size, so it must reach no sampler or network, and no reader but that of plain tables. `src/site/poster.js` drives it.

#[path = "../page/canvas.rs"]
mod canvas;

use isocline::appearance::Appearance;
use isocline::model::syntax;
use isocline::study::edit::description;
use isocline::study::link::Link;
use isocline::study::{Files, Glimpse, Preview, Study};
use isocline::work::{decode, encode, run_inline};
use isocline::{plot, typeset};
use wasm_bindgen::prelude::*;
use web_sys::{Element, HtmlCanvasElement};

/// The study that the app opens on.
const OPENING: &str = include!("../../examples/gallery.list")[0].1;

fn main() {}

/// The name of the file that a study reads, if it reads one.
#[wasm_bindgen]
pub fn needs(study: &str) -> Option<String> {
    // A study with a misspelt key needs its file all the same, for its reader may mend it.
    let study = toml_edit::Document::parse(study).ok()?;
    Some(study.get("data")?.get("file")?.as_str()?.into())
}

/// An encoded [`Glimpse`] of a link, or of a study's text and its file, or else of the opening example.
///
/// Where there is none, the page will say why.
#[wasm_bindgen]
pub fn compute(source: Option<String>, file: Option<Vec<u8>>) -> Option<Vec<u8>> {
    let source = source.unwrap_or_else(|| OPENING.into());
    let Link { text, files, .. } = match Link::recognises(&source) {
        true => Link::decode(&source).ok()?,
        false => Link {
            files: Files::from_iter(needs(&source).zip(file.map(Into::into))),
            text: source,
            stamp: None,
        },
    };
    let preview = Preview {
        text: text.clone(),
        files,
        unasked: true,
        ..Preview::default()
    };
    let previewed = run_inline(async |context| preview.first_plot(context).await).ok()?;
    Some(encode(&Glimpse {
        build: isocline::BUILD.into(),
        text,
        tables: previewed.tables,
    }))
}

/// Fills in a template of `index.html` that is in the document. Without `chosen`, every figure shows.
#[wasm_bindgen]
pub fn show(glimpse: &[u8], poster: &Element, chosen: Option<Vec<String>>) -> Option<bool> {
    let Glimpse { text, tables, .. } = decode(glimpse).ok()?;
    let Study { title, model, .. } = Study::parse_for_first_plot(&text).ok()?;
    let about = description(&text).replace('`', "");
    write(
        poster,
        [("h1", &title), (".heading p", &about), ("pre", &model)],
    );
    if let Some(equations) = part(poster, ".equations") {
        equations.set_inner_html(&typeset::model(&syntax::parse(&model).ok()?));
    }

    let mut figures = plot::figures_of_preview(&tables, &Appearance::of(&text));
    figures.retain(|figure| {
        chosen
            .as_ref()
            .is_none_or(|names| names.iter().any(|name| name == figure.kind.name()))
    });
    let blank = part(poster, "figure")?;
    let mut canvases = Vec::new();
    for figure in &figures {
        let element: Element = blank.clone_node_with_deep(true).ok()?.unchecked_into();
        element.set_class_name(canvas::class(figure));
        write(
            &element,
            [("h3", &figure.title), ("figcaption", &figure.caption)],
        );
        blank.before_with_node_1(&element).ok()?;
        canvases.push(part(&element, "canvas")?.unchecked_into::<HtmlCanvasElement>());
    }
    blank.remove();
    // Only now that all are placed does each have its width.
    for (figure, element) in figures.iter().zip(canvases) {
        element
            .set_attribute("aria-label", &figure.alternative())
            .ok()?;
        let layout = figure.layout(element.client_width().into());
        canvas::paint(
            &element,
            figure,
            &layout,
            canvas::read_theme(),
            web_sys::window()?.device_pixel_ratio(),
        );
    }
    Some(true)
}

fn part(element: &Element, selector: &str) -> Option<Element> {
    element.query_selector(selector).ok()?
}

fn write<const N: usize>(element: &Element, texts: [(&str, &String); N]) {
    for (selector, text) in texts {
        part(element, selector).inspect(|part| part.set_text_content(Some(text)));
    }
}
