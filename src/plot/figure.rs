//! What a figure shows, in the data's own units, apart from any size or backend.

use super::Ink;
use crate::math::significant;

pub type Point = [f64; 2];

#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// Names its file, and picks it for an embed.
    pub name: &'static str,
    pub title: String,
    /// How to read it.
    pub caption: String,
    pub arrangement: Arrangement,
    pub panels: Vec<Panel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// Wide panels, one above another, that share a horizontal axis.
    Stack,
    /// Squarish panels, as many to a row as fit.
    Tiles,
    /// Like tiles, but low.
    Strips,
    /// The lower triangle of a square with this many panels a side, row by row, with axes only on the outside.
    Triangle(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Panel {
    /// Tells it from the panels beside it. It may be empty.
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub marks: Vec<Mark>,
    /// What the colours of a map stand for.
    pub levels: Option<Axis>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    pub label: String,
    /// Without one, the axis fits the marks.
    pub range: Option<[f64; 2]>,
    pub log: bool,
    /// Its numbers would tell a reader nothing, as with a density.
    pub bare: bool,
    /// Names for the places 0, -1, -2 and so on, down a bare vertical axis.
    pub categories: Vec<String>,
    /// On a scale of colours: its middle is zero.
    pub signed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub shape: Shape,
    pub ink: Ink,
    /// A line's width or a dot's radius, in pixels.
    pub size: f64,
    pub opacity: f64,
    /// Its entry in the legend.
    pub label: Option<String>,
    /// It may run off the panel: the axes fit the other marks.
    pub backdrop: bool,
}

/// A point that is not finite is left out, and breaks a line.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Line(Vec<Point>),
    Dashes(Vec<Point>),
    Dots(Vec<Point>),
    Rings(Vec<Point>),
    /// Ascending places, each with a low and a high value.
    Band(Vec<[f64; 3]>),
    /// Opposite corners of rectangles, each with its own colour.
    Cells(Vec<(Point, Point, Ink)>),
    /// Places, each with the direction of a short arrow.
    Arrows(Vec<(Point, Point)>),
    /// A dashed line across the panel at this x.
    Vertical(f64),
    Horizontal(f64),
}

impl Figure {
    pub(super) fn new(
        title: &str,
        caption: impl Into<String>,
        layout: Arrangement,
        panels: Vec<Panel>,
    ) -> Option<Self> {
        let title = title.into();
        let caption = caption.into();
        (!panels.is_empty()).then_some(Self {
            name: "",
            title,
            caption,
            arrangement: layout,
            panels,
        })
    }

    /// The first mark to carry each label.
    pub(super) fn legend(&self) -> Vec<&Mark> {
        let mut entries: Vec<&Mark> = Vec::new();
        for mark in self
            .panels
            .iter()
            .flat_map(|panel| &panel.marks)
            .filter(|mark| mark.label.is_some())
        {
            if entries.iter().all(|entry| entry.label != mark.label) {
                entries.push(mark);
            }
        }
        entries
    }

    /// The figure in words, for those who cannot see it.
    pub fn alternative(&self) -> String {
        let mut spans: Vec<String> = Vec::new();
        for panel in &self.panels {
            for (side, axis) in [&panel.x, &panel.y]
                .into_iter()
                .enumerate()
                .filter(|(_, axis)| !axis.bare)
            {
                let lead = format!("{} runs from", axis.label);
                if let Some([low, high]) = panel
                    .extent(side)
                    .filter(|_| !spans.iter().any(|it| it.starts_with(&lead)))
                {
                    spans.push(format!(
                        "{lead} {} to {}",
                        significant(low, 4),
                        significant(high, 4)
                    ));
                }
            }
        }
        format!(
            "{}. {} Here {}.",
            self.title,
            self.caption,
            spans.join("; ")
        )
    }

    /// Sets the range of every axis that has this label.
    pub fn zoom(&mut self, label: &str, range: [f64; 2]) {
        let axes = self
            .panels
            .iter_mut()
            .flat_map(|panel| [&mut panel.x, &mut panel.y]);
        axes.filter(|axis| axis.label == label && !axis.bare)
            .for_each(|axis| axis.range = Some(range));
    }
}

impl Panel {
    pub(super) fn new(x: Axis, y: Axis, marks: Vec<Mark>) -> Self {
        Self {
            title: String::new(),
            x,
            y,
            marks,
            levels: None,
        }
    }

    /// The least and greatest value that the marks reach along x (`side` 0) or y (1).
    pub(super) fn extent(&self, side: usize) -> Option<[f64; 2]> {
        let log = [&self.x, &self.y][side].log;
        let values = self
            .marks
            .iter()
            .filter(|mark| !mark.backdrop)
            .flat_map(|mark| mark.shape.values(side));
        extent(values.filter(|&value| !log || value > 0.0))
    }

    /// The value of each labelled curve at `x`.
    pub fn values_at(&self, x: f64) -> Vec<(&str, f64)> {
        let curves = self
            .marks
            .iter()
            .filter_map(|mark| match (&mark.label, &mark.shape) {
                (Some(label), Shape::Line(points) | Shape::Dashes(points)) => {
                    Some((label.as_str(), points))
                }
                _ => None,
            });
        let values = curves
            .filter(|(_, points)| points.is_sorted_by_key(|point| point[0]))
            .filter_map(|(label, points)| {
                let after = points.partition_point(|point| point[0] < x);
                let [x0, y0] = *points.get(after.checked_sub(1)?)?;
                let [x1, y1] = *points.get(after)?;
                Some((label, y0 + (y1 - y0) * (x - x0) / (x1 - x0)))
            });
        values.collect()
    }
}

impl Axis {
    pub(super) fn new(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            ..Self::default()
        }
    }

    /// The colour at this share of the way along a scale of colours.
    pub(super) fn ink(&self, share: f64) -> Ink {
        if self.signed {
            Ink::Signed(2.0 * share - 1.0)
        } else {
            Ink::Level(share)
        }
    }

    pub(super) fn over(self, range: Option<[f64; 2]>) -> Self {
        Self { range, ..self }
    }
}

impl Shape {
    pub(super) fn mark(self, ink: Ink) -> Mark {
        let size = match self {
            Self::Dots(_) | Self::Rings(_) => 2.6,
            Self::Line(_) | Self::Dashes(_) => 1.7,
            _ => 1.1,
        };
        let opacity = if matches!(self, Self::Band(_)) {
            0.2
        } else {
            1.0
        };
        Mark {
            shape: self,
            ink,
            size,
            opacity,
            label: None,
            backdrop: false,
        }
    }

    fn values(&self, side: usize) -> Vec<f64> {
        match self {
            Self::Line(points)
            | Self::Dashes(points)
            | Self::Dots(points)
            | Self::Rings(points) => points.iter().map(|point| point[side]).collect(),
            Self::Band(rows) => rows
                .iter()
                .flat_map(|row| [row[side], row[2 * side]])
                .collect(),
            Self::Cells(cells) => cells
                .iter()
                .flat_map(|(from, to, _)| [from[side], to[side]])
                .collect(),
            Self::Arrows(arrows) => arrows.iter().map(|(place, _)| place[side]).collect(),
            Self::Vertical(x) if side == 0 => vec![*x],
            Self::Horizontal(y) if side == 1 => vec![*y],
            Self::Vertical(_) | Self::Horizontal(_) => Vec::new(),
        }
    }
}

impl Mark {
    pub(super) fn label(self, label: impl Into<String>) -> Self {
        Self {
            label: Some(label.into()),
            ..self
        }
    }

    pub(super) fn weight(self, size: f64, opacity: f64) -> Self {
        Self {
            size,
            opacity,
            ..self
        }
    }

    pub(super) fn backdrop(self) -> Self {
        Self {
            backdrop: true,
            ..self
        }
    }
}

/// The least and greatest of the finite values.
pub(super) fn extent(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite
        .map(|value| [value; 2])
        .reduce(|all, one| [all[0].min(one[0]), all[1].max(one[1])])
}
