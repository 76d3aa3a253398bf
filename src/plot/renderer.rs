//! Strokes, fills and text on a plotters backend, placed in fractional pixels.

use super::layout::FONT;
use super::{Colour, Point, Theme};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, FontTransform, IntoFont, ShapeStyle};
use plotters_backend::{DrawingBackend, DrawingErrorKind};

pub(super) type Drawn<B> = Result<(), DrawingErrorKind<<B as DrawingBackend>::ErrorType>>;

const FAMILY: &str = "Segoe UI, Helvetica Neue, Roboto, Arial, sans-serif";

pub struct Renderer<B> {
    pub backend: B,
    pub theme: Theme,
    /// The backend's units to a pixel. Plotters takes whole numbers, so smooth curves need several.
    pub units: f64,
    /// The font size to ask of the backend for text one unit high.
    pub font_scale: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Paint {
    pub colour: Colour,
    pub size: f64,
    pub opacity: f64,
}

impl Paint {
    pub fn solid(colour: Colour) -> Self {
        Self {
            colour,
            size: 1.0,
            opacity: 1.0,
        }
    }
}

impl<B: DrawingBackend> Renderer<B> {
    fn place(&self, [x, y]: Point) -> (i32, i32) {
        (
            (x * self.units).round() as i32,
            (y * self.units).round() as i32,
        )
    }

    fn places(&self, points: &[Point]) -> Vec<(i32, i32)> {
        points.iter().map(|&point| self.place(point)).collect()
    }

    fn style(&self, paint: Paint) -> ShapeStyle {
        self.theme
            .rgb(paint.colour)
            .mix(paint.opacity)
            .stroke_width((paint.size * self.units).round().max(1.0) as u32)
    }

    pub(super) fn line(&mut self, points: &[Point], paint: Paint) -> Drawn<B> {
        self.backend
            .draw_path(self.places(points), &self.style(paint))
    }

    pub(super) fn polygon(&mut self, points: &[Point], paint: Paint) -> Drawn<B> {
        self.backend
            .fill_polygon(self.places(points), &self.style(paint))
    }

    pub(super) fn rectangle(&mut self, from: Point, to: Point, paint: Paint) -> Drawn<B> {
        let corner =
            |pick: fn(f64, f64) -> f64| self.place([pick(from[0], to[0]), pick(from[1], to[1])]);
        let first = corner(f64::min);
        let last = corner(f64::max);
        self.backend
            .draw_rect(first, last, &self.style(paint), true)
    }

    pub(super) fn circle(&mut self, centre: Point, paint: Paint, filled: bool) -> Drawn<B> {
        let radius = (paint.size * self.units).round() as u32;
        self.backend.draw_circle(
            self.place(centre),
            radius,
            &self.style(Paint { size: 1.4, ..paint }),
            filled,
        )
    }

    pub(super) fn text(&mut self, text: &str, at: Point, anchor: HPos, colour: Colour) -> Drawn<B> {
        self.turned_text(text, at, anchor, colour, FontTransform::None)
    }

    pub(super) fn turned_text(
        &mut self,
        text: &str,
        at: Point,
        anchor: HPos,
        colour: Colour,
        turn: FontTransform,
    ) -> Drawn<B> {
        let font = (FAMILY, FONT * self.units * self.font_scale)
            .into_font()
            .transform(turn);
        let style = font
            .color(&self.theme.rgb(colour))
            .pos(Pos::new(anchor, VPos::Center));
        self.backend
            .draw_text(&printable(text), &style, self.place(at))
    }
}

/// XML cannot hold control characters, even escaped.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
