//! What a figure shows, in the data's own units, apart from any size or backend.

use super::theme::Colour;
use crate::appearance::FigureKind;
use crate::math::significant;
use crate::table::Calendar;

/// More tiles than this make a figure too long to read.
pub(super) const MOST_TILES: usize = 24;
/// More dots than this fill a cloud in solid.
pub(super) const MOST_CLOUD_DOTS: usize = 1500;

/// Curves share an axis while the largest is within this factor of the smallest, which then still has a shape.
pub(super) const SHARED_SCALE: f64 = 8.0;

/// The name of the axis that has dates, if the data do.
pub(super) const TIME: &str = "time";

/// The legend's entry for [`Shape::Limits`].
const CENSORED: &str = "censored";

pub type Point = [f64; 2];

#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    pub kind: FigureKind,
    pub title: String,
    /// How to read it.
    pub caption: String,
    pub arrangement: Arrangement,
    pub panels: Vec<Panel>,
    /// The sentences of the caption that say what is left out. A saved figure has them at its foot.
    pub omissions: Vec<String>,
    /// The quantities that a study may show or hide.
    pub hideable: Vec<String>,
    /// Whether a study may choose between a panel for each replicate and one for all.
    pub has_replicates: bool,
    /// How many pages those panels take.
    pub pages: usize,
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
    /// The quantities that it measures, as a study names them.
    pub names: Vec<String>,
    /// Its values are times, to be shown as dates.
    pub calendar: Option<Calendar>,
    /// It fits the marks of every panel that has the same axis.
    pub linked: bool,
    /// Without one, the axis fits the marks.
    pub range: Option<[f64; 2]>,
    pub log: bool,
    /// Its numbers would tell a reader nothing, as with a density.
    pub bare: bool,
    /// Names for the places 0, -1, -2 and so on, down a bare vertical axis.
    pub categories: Vec<String>,
    /// It counts something, so its ticks are whole numbers.
    pub whole: bool,
    /// On a scale of colours: its middle is zero.
    pub signed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub shape: Shape,
    pub colour: Colour,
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
    /// Censored values, as open triangles: each at its limit, with the sign along each axis of where the value lies.
    Limits(Vec<(Point, Point)>),
    /// Ascending places, each with a low and a high value.
    Band(Vec<[f64; 3]>),
    /// Opposite corners of rectangles, each with its own colour.
    Cells(Vec<(Point, Point, Colour)>),
    /// Places, each with the direction of a short arrow.
    Arrows(Vec<(Point, Point)>),
    /// A dashed line across the panel at this x.
    Vertical(f64),
    Horizontal(f64),
}

impl Figure {
    /// Nothing without a panel.
    pub(super) fn new(
        kind: FigureKind,
        title: &str,
        caption: impl Into<String>,
        arrangement: Arrangement,
        panels: Vec<Panel>,
    ) -> Option<Self> {
        let mut caption: String = caption.into();
        let mut marks = panels.iter().flat_map(|panel| &panel.marks);
        if marks.any(|mark| matches!(mark.shape, Shape::Limits(_))) {
            caption += " A triangle is a censored value: it stands at the limit, and points to where the value lies.";
        }
        (!panels.is_empty()).then_some(Self {
            kind,
            title: title.into(),
            caption: caption.trim_start().into(),
            arrangement,
            panels,
            omissions: Vec::new(),
            hideable: Vec::new(),
            has_replicates: false,
            pages: 1,
        })
    }

    /// Says what is left out, in the caption and on the saved figure.
    pub fn omitting(mut self, sentence: impl Into<String>) -> Self {
        let sentence = sentence.into();
        self.caption += &format!(" {sentence}");
        self.omissions.push(sentence);
        self
    }

    /// Whether the panel's curves each have one value at each x, so that height is no part of a choice.
    pub fn is_over_time(&self, panel: &Panel) -> bool {
        self.arrangement == Arrangement::Stack || panel.x.names == [TIME]
    }

    /// Whether some panel has a point of a line or a dot within its ranges, or is a map.
    pub fn shows_anything(&self) -> bool {
        self.panels.iter().any(|panel| {
            let is_in_view = |point: &Point| panel.x.holds(point[0]) && panel.y.holds(point[1]);
            let mut marks = panel.marks.iter().filter(|mark| !mark.backdrop);
            marks.any(|mark| match &mark.shape {
                Shape::Line(points) | Shape::Dots(points) => points.iter().any(is_in_view),
                Shape::Limits(limits) => limits.iter().any(|(place, _)| is_in_view(place)),
                shape => matches!(shape, Shape::Cells(_)),
            })
        })
    }

    /// The first mark to carry each label.
    pub(super) fn legend(&self) -> Vec<&Mark> {
        let mut entries: Vec<&Mark> = Vec::new();
        for mark in self.panels.iter().flat_map(|panel| &panel.marks) {
            if mark.entry().is_some() && entries.iter().all(|it| it.entry() != mark.entry()) {
                entries.push(mark);
            }
        }
        entries
    }

    /// The figure in words, for those who cannot see it.
    pub fn alternative(&self) -> String {
        let mut described = Vec::new();
        let mut spans = Vec::new();
        for panel in &self.panels {
            for (side, axis) in [&panel.x, &panel.y].into_iter().enumerate() {
                if axis.bare || described.contains(&&axis.label) {
                    continue;
                }
                if let Some(ends) = panel.extent(side) {
                    let [low, high] = ends.map(|end| match axis.calendar {
                        Some(calendar) => calendar.text(end),
                        None => significant(end, 4),
                    });
                    spans.push(format!("{} runs from {low} to {high}", axis.label));
                    described.push(&axis.label);
                }
            }
        }
        let spans = spans.join("; ");
        format!("{}. {} Here {spans}.", self.title, self.caption)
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

    /// Under the name of a replicate, and over the same times as the others.
    pub(super) fn of_replicate(mut self, name: &str) -> Self {
        self.title = name.into();
        self.x.linked = true;
        self
    }

    /// Rectangles in the colours of `scale`.
    pub(super) fn heat_map(
        x: Axis,
        y: Axis,
        cells: Vec<(Point, Point, Colour)>,
        scale: Axis,
    ) -> Self {
        Self {
            levels: Some(scale),
            ..Self::new(x, y, vec![Shape::Cells(cells).mark(Colour::Text)])
        }
    }

    /// That of x (`side` 0) or y (1).
    pub(super) fn axis(&self, side: usize) -> &Axis {
        [&self.x, &self.y][side]
    }

    /// The least and greatest value that the marks reach along x (`side` 0) or y (1).
    pub(super) fn extent(&self, side: usize) -> Option<[f64; 2]> {
        let log = self.axis(side).log;
        let values = self
            .marks
            .iter()
            .filter(|mark| !mark.backdrop)
            .flat_map(|mark| mark.shape.values(side));
        extent(values.filter(|&value| !log || value > 0.0))
    }
}

impl Axis {
    pub(super) fn new(name: impl Into<String>) -> Self {
        Self::shared(vec![name.into()])
    }

    pub(super) fn shared(names: Vec<String>) -> Self {
        Self {
            label: names.join(", "),
            names,
            ..Self::default()
        }
    }

    /// A vertical axis with a named row at each of the places 0, -1, -2 and so on.
    pub(super) fn of_categories(categories: Vec<String>) -> Self {
        Self {
            bare: true,
            range: Some([0.5 - categories.len() as f64, 0.5]),
            categories,
            ..Self::default()
        }
    }

    /// An axis of time, with the file's own header if it has one.
    pub(super) fn of_time(calendar: Option<Calendar>, header: &str) -> Self {
        let label = match (header, calendar) {
            ("", Some(_)) => "date",
            ("", None) => TIME,
            _ => header,
        };
        Self {
            label: label.into(),
            calendar,
            ..Self::new(TIME)
        }
    }

    fn holds(&self, value: f64) -> bool {
        self.range
            .is_none_or(|[low, high]| (low..=high).contains(&value))
    }

    /// The colour at this share of the way along a scale of colours.
    pub(super) fn colour(&self, share: f64) -> Colour {
        if self.signed {
            Colour::Signed(2.0 * share - 1.0)
        } else {
            Colour::Level(share)
        }
    }

    /// The colour of a value on a scale of colours. A scale of one value has only its middle.
    pub(super) fn colour_of(&self, value: f64) -> Colour {
        match self.range {
            Some([low, high]) if high > low => self.colour((value - low) / (high - low)),
            _ => self.colour(0.5),
        }
    }

    pub(super) fn over(self, range: Option<[f64; 2]>) -> Self {
        Self { range, ..self }
    }
}

impl Shape {
    pub(super) fn mark(self, colour: Colour) -> Mark {
        let size = match self {
            Self::Dots(_) | Self::Rings(_) | Self::Limits(_) => 2.6,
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
            colour,
            size,
            opacity,
            label: None,
            backdrop: false,
        }
    }

    pub(super) fn values(&self, side: usize) -> Vec<f64> {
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
            Self::Arrows(places) | Self::Limits(places) => {
                places.iter().map(|(place, _)| place[side]).collect()
            }
            Self::Vertical(x) if side == 0 => vec![*x],
            Self::Horizontal(y) if side == 1 => vec![*y],
            Self::Vertical(_) | Self::Horizontal(_) => Vec::new(),
        }
    }
}

impl Mark {
    /// What the legend calls it. Censored values have one entry, whichever series they belong to.
    pub(super) fn entry(&self) -> Option<&str> {
        match self.shape {
            Shape::Limits(_) => Some(CENSORED),
            _ => self.label.as_deref(),
        }
    }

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
