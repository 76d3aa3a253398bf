//! Where a figure's panels go at a given width, in pixels from its top left.
//!
//! Text is not measured: plotters would do that by adding a styled element to the page, on every label.

use super::scale::Scale;
use super::{Arrangement, Figure, Panel, Point};

pub(super) const FONT: f64 = 12.0;
const LEGEND_ROW: f64 = 20.0;
/// Room below a panel for its numbers and label.
const FOOT: f64 = 42.0;
/// Room above a map for its scale of colours.
pub(super) const HEAD: f64 = 30.0;
pub(super) const LINE: f64 = 15.0;
const NARROWEST_TILE: f64 = 140.0;
const NARROWEST_STRIP: f64 = 110.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub width: f64,
    pub height: f64,
    /// One for each panel.
    pub frames: Vec<Frame>,
    /// Where each entry of the legend starts.
    pub(super) legend: Vec<Point>,
    /// Room to the left of a panel for its numbers and label.
    pub(super) gutter: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
    pub(super) scales: [Scale; 2],
    /// Whether each axis shows its numbers and label.
    pub(super) labelled: [bool; 2],
}

impl Frame {
    pub fn pixel(&self, [x, y]: Point) -> Point {
        [
            self.left + self.width * self.scales[0].share(x),
            self.top + self.height * (1.0 - self.scales[1].share(y)),
        ]
    }

    pub fn value(&self, [x, y]: Point) -> Point {
        [
            self.scales[0].value((x - self.left) / self.width),
            self.scales[1].value(1.0 - (y - self.top) / self.height),
        ]
    }

    pub fn holds(&self, [x, y]: Point) -> bool {
        (-0.5..=self.width + 0.5).contains(&(x - self.left))
            && (-0.5..=self.height + 0.5).contains(&(y - self.top))
    }

    pub fn clamp(&self, [x, y]: Point) -> Point {
        [
            x.clamp(self.left, self.left + self.width),
            y.clamp(self.top, self.top + self.height),
        ]
    }

    pub(super) fn ticks(&self, side: usize) -> Vec<(f64, String)> {
        self.scales[side]
            .ticks([self.width / 58.0, self.height / 30.0][side].clamp(2.0, 9.0) as usize)
    }
}

pub(super) fn text_width(text: &str) -> f64 {
    0.56 * FONT * text.chars().count() as f64
}

/// A panel's title, broken at a comma if it is too long for one line.
pub(super) fn title_lines(title: &str, room: f64) -> Vec<&str> {
    let commas = title
        .match_indices(", ")
        .map(|(at, _)| at + 1)
        .filter(|_| text_width(title) > room);
    match commas.min_by_key(|at| at.abs_diff(title.len() / 2)) {
        Some(at) => vec![&title[..at], &title[at + 1..]],
        None => Some(title)
            .filter(|title| !title.is_empty())
            .into_iter()
            .collect(),
    }
}

impl Figure {
    pub fn layout(&self, width: f64) -> Layout {
        let width = width.max(200.0);
        let scales: Vec<_> = self.panels.iter().map(|panel| self.scales(panel)).collect();
        let numbered = self
            .panels
            .iter()
            .zip(&scales)
            .filter(|(panel, _)| !panel.y.bare);
        // The number of ticks depends on the height, which depends on this room for them.
        let ticks =
            numbered.flat_map(|(_, scales)| (3..=9).flat_map(|count| scales[1].ticks(count)));
        let labels = ticks.map(|(_, label)| label);
        let labels = labels.chain(
            self.panels
                .iter()
                .flat_map(|panel| panel.y.categories.clone()),
        );
        let gutter = (26.0 + labels.map(|label| text_width(&label)).fold(0.0, f64::max))
            .round()
            .min(0.45 * width);
        let legend = self.place_legend(gutter, width);
        let top = legend.last().map_or(8.0, |entry| entry[1] + LEGEND_ROW);
        let count = self.panels.len();
        let inner = width - gutter - 12.0;

        let frames = scales.into_iter().enumerate().map(|(index, scales)| {
            let ([left, down, width, height], labelled) = match self.arrangement {
                Arrangement::Stack => {
                    let height = if count == 1 {
                        (0.48 * inner).clamp(210.0, 270.0)
                    } else {
                        (0.22 * inner).clamp(100.0, 150.0)
                    };
                    (
                        [0.0, index as f64 * (height + 16.0), inner, height],
                        [index + 1 == count, true],
                    )
                }
                Arrangement::Tiles | Arrangement::Strips => {
                    let least = if self.arrangement == Arrangement::Strips {
                        NARROWEST_STRIP
                    } else {
                        NARROWEST_TILE
                    };
                    let most = ((width / (gutter + least)) as usize).max(1);
                    let columns = count.div_ceil(count.div_ceil(most));
                    let pitch = width / columns as f64;
                    let tile = pitch - gutter - 12.0;
                    let height = (0.85 * tile).clamp(
                        100.0,
                        if self.arrangement == Arrangement::Strips {
                            120.0
                        } else {
                            270.0
                        },
                    );
                    let rows = self.panels[index].y.categories.len() as f64;
                    let height = if rows > 0.0 { 26.0 * rows } else { height };
                    let lines = self
                        .panels
                        .iter()
                        .map(|panel| title_lines(&panel.title, pitch).len())
                        .max()
                        .unwrap_or(0);
                    let head = LINE * lines as f64
                        + if self.panels.iter().any(|panel| panel.levels.is_some()) {
                            HEAD
                        } else {
                            0.0
                        };
                    let down = head + (index / columns) as f64 * (head + height + FOOT + 10.0);
                    (
                        [(index % columns) as f64 * pitch, down, tile, height],
                        [true; 2],
                    )
                }
                Arrangement::Triangle(side) => {
                    let row = (0..side)
                        .rfind(|row| row * (row + 1) / 2 <= index)
                        .unwrap_or(0);
                    let column = index - row * (row + 1) / 2;
                    let across = ((inner + 12.0) / side as f64).min(330.0);
                    let down = across.min(200.0);
                    let place = [
                        column as f64 * across,
                        row as f64 * down,
                        across - 12.0,
                        down - 12.0,
                    ];
                    (place, [row + 1 == side, column == 0])
                }
            };
            let [left, top, width, height] =
                [gutter + left, top + down, width, height].map(|at| at.round().max(1.0));
            Frame {
                left,
                top,
                width,
                height,
                scales,
                labelled,
            }
        });
        let frames: Vec<_> = frames.collect();
        let height = frames
            .last()
            .map_or(top, |frame| frame.top + frame.height + FOOT);
        Layout {
            width,
            height,
            frames,
            legend,
            gutter,
        }
    }

    fn scales(&self, panel: &Panel) -> [Scale; 2] {
        let margin = if panel.levels.is_some() { 0.0 } else { 0.04 };
        let x = match self.arrangement {
            Arrangement::Stack => {
                let ends = self
                    .panels
                    .iter()
                    .filter_map(|panel| panel.extent(0))
                    .flatten();
                Scale::new(&panel.x, super::figure::extent(ends), 0.01)
            }
            _ => Scale::new(&panel.x, panel.extent(0), margin),
        };
        [x, Scale::new(&panel.y, panel.extent(1), margin)]
    }

    fn place_legend(&self, left: f64, width: f64) -> Vec<Point> {
        let mut next = [left, LEGEND_ROW / 2.0];
        let entries = self.legend().into_iter().map(|mark| {
            let length = 24.0 + text_width(mark.label.as_deref().unwrap_or_default());
            if next[0] > left && next[0] + length > width {
                next = [left, next[1] + LEGEND_ROW];
            }
            let place = next;
            next[0] += length + 14.0;
            place
        });
        entries.collect()
    }
}
