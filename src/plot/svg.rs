//! A figure as a standalone SVG file, in which all of a user's text stays text.

use super::renderer::printable;
use super::{Figure, Renderer, Theme};
use plotters::backend::SVGBackend;

/// Plotters' whole-number coordinates to a pixel, which are enough for smooth curves in print.
const UNITS: f64 = 10.0;
/// The SVG backend divides every font size by this.
const FONT_SCALE: f64 = 1.24;

impl Figure {
    pub fn with_svg(self) -> (Self, String) {
        let svg = self.to_svg();
        (self, svg)
    }

    pub fn to_svg(&self) -> String {
        let layout = self.saved_layout();
        let width = layout.width;
        let height = layout.height;
        let size = ((width * UNITS) as u32, (height * UNITS) as u32);
        let mut drawing = String::new();
        let backend = SVGBackend::with_string(&mut drawing, size);
        let drawn = Renderer {
            backend,
            theme: Theme::Light,
            units: UNITS,
            font_scale: FONT_SCALE,
        }
        .draw(self, &layout);
        drawn.expect("writing to memory");
        let (_, body) = drawing
            .split_once('\n')
            .expect("the opening tag has a line of its own");
        let [title, description] = [&self.title, &self.alternative()].map(|text| escaped(text));
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {} {}\" \
             role=\"img\" stroke-linejoin=\"round\">\n<title>{title}</title>\n<desc>{description}</desc>\n{body}",
            size.0, size.1
        )
    }
}

fn escaped(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
