//! Where a figure's panels go at a given width, in pixels from its top left.
//!
//! Text is not measured: plotters would do that by adding a styled element to the page, on every label.

use super::figure::{Arrangement, Figure, Panel, Point, extent};
use super::scale::Scale;
use std::ops::RangeInclusive;

// Lengths are in pixels.
pub(super) const FONT: f64 = 12.0;
const LEGEND_ROW: f64 = 20.0;
/// Room below a panel for its numbers and label.
const FOOT: f64 = 42.0;
/// Room above a map for its scale of colours.
pub(super) const HEAD: f64 = 30.0;
pub(super) const LINE: f64 = 15.0;
/// The mean width of a character, as a share of the font's size, with a little to spare.
const CHARACTER_WIDTH: f64 = 0.56;
/// A figure is laid out at no less than this, which is below any phone's width.
const NARROWEST_FIGURE: f64 = 200.0;
/// Below these, a panel's numbers would collide.
const NARROWEST_TILE: f64 = 140.0;
const NARROWEST_STRIP: f64 = 110.0;
/// Room in the gutter for the upright label, beside the numbers.
const LABEL_WIDTH: f64 = 26.0;
/// A longer label is cut short.
const MOST_LABEL_LINES: usize = 3;
/// An upright label may be this much longer than its panel is high.
pub(super) const LABEL_OVERHANG: f64 = 16.0;
/// Long names of categories take no more than this share of the width.
const WIDEST_GUTTER: f64 = 0.45;
/// Room to the right of a panel for its last number, and between the panels of a triangle.
pub(super) const PANEL_GAP: f64 = 12.0;
const STACK_GAP: f64 = 16.0;
const TILE_GAP: f64 = 10.0;
/// Room above a figure that has no legend.
const TOP_MARGIN: f64 = 8.0;
const CATEGORY_ROW: f64 = 26.0;
/// A pair plot of few quantities would otherwise fill the screen.
const LARGEST_TRIANGLE_CELL: [f64; 2] = [330.0, 200.0];
/// Room for an entry's symbol, and between entries.
const LEGEND_SYMBOL: f64 = 24.0;
const LEGEND_GAP: f64 = 14.0;
/// The room that a tick's label needs across, and down.
const TICK_SPACING: [f64; 2] = [58.0, 30.0];
/// One tick gives no scale, and ten are clutter.
const FEWEST_TICKS: usize = 2;
const MOST_TICKS: usize = 9;
/// The room at each end of an axis, as a share of its span, so that no dot is cut by the frame.
const AXIS_MARGIN: f64 = 0.04;
/// The same for the long axis of a stack.
const STACK_MARGIN: f64 = 0.01;

/// Saved figures are about as wide as a column of a paper, or as its page.
const NARROW: f64 = 440.0;
const WIDE: f64 = 720.0;

/// A panel's height, as a share of its width within limits that keep it legible and its figure on the screen.
struct Aspect {
    ratio: f64,
    heights: RangeInclusive<f64>,
}

impl Aspect {
    const LONE: Self = Self::new(0.48, 210.0..=270.0);
    const STACKED: Self = Self::new(0.22, 100.0..=150.0);
    const TILE: Self = Self::new(0.85, 100.0..=270.0);
    const STRIP: Self = Self::new(0.85, 100.0..=120.0);

    const fn new(ratio: f64, heights: RangeInclusive<f64>) -> Self {
        Self { ratio, heights }
    }

    fn height(&self, width: f64) -> f64 {
        (self.ratio * width).clamp(*self.heights.start(), *self.heights.end())
    }
}

/// A panel's rectangle, from the corner of the gutter and the legend.
struct Slot {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
    labelled: [bool; 2],
}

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
    /// How many lines that room has for a label.
    pub(super) label_lines: usize,
    /// The lines of text that end a saved figure.
    pub(super) footnote: Vec<String>,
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

    pub(super) fn tick_count(&self, side: usize) -> usize {
        let fitting = [self.width, self.height][side] / TICK_SPACING[side];
        (fitting as usize).clamp(FEWEST_TICKS, MOST_TICKS)
    }

    pub(super) fn ticks(&self, side: usize) -> Vec<(f64, String)> {
        self.scales[side].ticks(self.tick_count(side))
    }
}

pub(super) fn text_width(text: &str) -> f64 {
    CHARACTER_WIDTH * FONT * text.chars().count() as f64
}

/// A text broken at spaces into at most `most` lines. A word is never broken, and the last line takes all the rest.
pub(super) fn wrapped(text: &str, room: f64, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let is_last = lines.len() == most;
        match lines.last_mut() {
            Some(line) if is_last || text_width(&format!("{line} {word}")) <= room => {
                *line += &format!(" {word}");
            }
            _ => lines.push(word.into()),
        }
    }
    lines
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
        let width = width.max(NARROWEST_FIGURE);
        let scales = self.scales();
        let layout = self.layout_with(width, &scales, 1);
        let labelled = self.panels.iter().zip(&layout.frames);
        let lines = labelled
            .filter(|(_, frame)| frame.labelled[1])
            .map(|(panel, frame)| {
                let room = frame.height + LABEL_OVERHANG;
                wrapped(&panel.y.label, room, MOST_LABEL_LINES).len()
            });
        match lines.max() {
            Some(lines @ 2..) => self.layout_with(width, &scales, lines),
            _ => layout,
        }
    }

    /// A saved figure has no caption, so it says at its foot what it leaves out.
    pub fn saved_layout(&self) -> Layout {
        let mut layout = self.layout(self.natural_width());
        let room = layout.width - 2.0 * PANEL_GAP;
        layout.footnote = wrapped(&self.omissions.join(" "), room, usize::MAX);
        layout.height += LINE * layout.footnote.len() as f64;
        layout
    }

    /// The width in pixels at which it is saved.
    fn natural_width(&self) -> f64 {
        if self.arrangement == Arrangement::Tiles && self.panels.len() == 1 {
            NARROW
        } else {
            WIDE
        }
    }

    fn layout_with(&self, width: f64, scales: &[[Scale; 2]], label_lines: usize) -> Layout {
        let gutter = self.gutter(scales) + LINE * (label_lines - 1) as f64;
        let gutter = gutter.min(WIDEST_GUTTER * width);
        let legend = self.place_legend(gutter, width);
        let top = legend
            .last()
            .map_or(TOP_MARGIN, |entry| entry[1] + LEGEND_ROW);
        let slots = match self.arrangement {
            Arrangement::Stack => stack(self.panels.len(), width - gutter - PANEL_GAP),
            Arrangement::Tiles => self.tiles(width, gutter, NARROWEST_TILE, Aspect::TILE),
            Arrangement::Strips => self.tiles(width, gutter, NARROWEST_STRIP, Aspect::STRIP),
            Arrangement::Triangle(side) => triangle(side, width - gutter),
        };
        let whole = |length: f64| length.round().max(1.0);
        let frames = slots.into_iter().zip(scales).map(|(slot, &scales)| Frame {
            left: whole(gutter + slot.left),
            top: whole(top + slot.top),
            width: whole(slot.width),
            height: whole(slot.height),
            scales,
            labelled: slot.labelled,
        });
        let frames: Vec<_> = frames.collect();
        let bottoms = frames.iter().map(|frame| frame.top + frame.height + FOOT);
        let height = bottoms.fold(top, f64::max);
        Layout {
            width,
            height,
            frames,
            legend,
            gutter,
            label_lines,
            footnote: Vec::new(),
        }
    }

    fn gutter(&self, scales: &[[Scale; 2]]) -> f64 {
        let mut labels = Vec::new();
        for (panel, [_, y]) in self.panels.iter().zip(scales) {
            labels.extend(panel.y.categories.iter().cloned());
            if !panel.y.bare {
                // The number of ticks depends on the height, which depends on this room for them.
                let ticks = (FEWEST_TICKS + 1..=MOST_TICKS).flat_map(|count| y.ticks(count));
                labels.extend(ticks.map(|(_, label)| label));
            }
        }
        let widest = labels
            .iter()
            .map(|label| text_width(label))
            .fold(0.0, f64::max);
        (LABEL_WIDTH + widest).round()
    }

    /// As few rows as the width allows, filled evenly.
    fn tiles(&self, width: f64, gutter: f64, narrowest: f64, aspect: Aspect) -> Vec<Slot> {
        let count = self.panels.len();
        let most_columns = ((width / (gutter + narrowest)) as usize).max(1);
        let is_replicate = |it: &&Panel| it.x.linked && it.y.names == self.panels[0].y.names;
        let columns = match self.panels.iter().take_while(is_replicate).count() {
            // Each replicate then has a column, and each quantity a row.
            replicates if (2..=most_columns).contains(&replicates) => replicates,
            _ => count.div_ceil(count.div_ceil(most_columns).max(1)),
        };
        let pitch = width / columns as f64;
        let tile_width = pitch - gutter - PANEL_GAP;
        let head = self.tile_head(pitch);
        let height = |panel: &Panel| match panel.y.categories.len() {
            0 => aspect.height(tile_width),
            categories => CATEGORY_ROW * categories as f64,
        };
        let mut slots = Vec::new();
        let mut top = head;
        for row in self.panels.chunks(columns) {
            slots.extend(row.iter().enumerate().map(|(column, panel)| Slot {
                left: column as f64 * pitch,
                top,
                width: tile_width,
                height: height(panel),
                labelled: [true; 2],
            }));
            top += head + row.iter().map(height).fold(0.0, f64::max) + FOOT + TILE_GAP;
        }
        slots
    }

    /// Room above every tile for the longest title, and for any scale of colours.
    fn tile_head(&self, pitch: f64) -> f64 {
        let titles = self
            .panels
            .iter()
            .map(|panel| title_lines(&panel.title, pitch).len());
        let has_scale = self.panels.iter().any(|panel| panel.levels.is_some());
        LINE * titles.max().unwrap_or(0) as f64 + if has_scale { HEAD } else { 0.0 }
    }

    fn scales(&self) -> Vec<[Scale; 2]> {
        let extents = self.panels.iter().map(|it| [it.extent(0), it.extent(1)]);
        let extents: Vec<_> = extents.collect();
        let scale = |index: usize, side: usize| {
            let panel = &self.panels[index];
            let axis = panel.axis(side);
            let is_long = side == 0 && self.arrangement == Arrangement::Stack;
            let shares = |&other: &usize| {
                let is_linked = axis.linked && self.panels[other].axis(side).names == axis.names;
                other == index || is_long || is_linked
            };
            let sharing = (0..extents.len()).filter(shares);
            let ends = sharing.filter_map(|other| extents[other][side]).flatten();
            let margin = match panel.levels {
                _ if is_long => STACK_MARGIN,
                Some(_) => 0.0,
                None => AXIS_MARGIN,
            };
            Scale::new(axis, extent(ends), margin)
        };
        let scales = (0..extents.len()).map(|index| [scale(index, 0), scale(index, 1)]);
        scales.collect()
    }

    fn place_legend(&self, left: f64, width: f64) -> Vec<Point> {
        let mut next = [left, LEGEND_ROW / 2.0];
        let entries = self.legend().into_iter().map(|mark| {
            let length = LEGEND_SYMBOL + text_width(mark.entry().unwrap_or_default());
            if next[0] > left && next[0] + length > width {
                next = [left, next[1] + LEGEND_ROW];
            }
            let place = next;
            next[0] += length + LEGEND_GAP;
            place
        });
        entries.collect()
    }
}

fn stack(count: usize, width: f64) -> Vec<Slot> {
    let aspect = if count == 1 {
        Aspect::LONE
    } else {
        Aspect::STACKED
    };
    let height = aspect.height(width);
    let slots = (0..count).map(|index| Slot {
        left: 0.0,
        top: index as f64 * (height + STACK_GAP),
        width,
        height,
        labelled: [index + 1 == count, true],
    });
    slots.collect()
}

fn triangle(side: usize, width: f64) -> Vec<Slot> {
    let across = (width / side as f64).min(LARGEST_TRIANGLE_CELL[0]);
    let down = across.min(LARGEST_TRIANGLE_CELL[1]);
    let mut slots = Vec::new();
    for row in 0..side {
        slots.extend((0..=row).map(|column| Slot {
            left: column as f64 * across,
            top: row as f64 * down,
            width: across - PANEL_GAP,
            height: down - PANEL_GAP,
            labelled: [row + 1 == side, column == 0],
        }));
    }
    slots
}
