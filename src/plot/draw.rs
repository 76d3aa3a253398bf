//! Draws a figure: its legend, then each panel's axes and marks. Nothing is drawn outside a panel's frame.

use super::layout::{HEAD, LABEL_OVERHANG, LINE, PANEL_GAP, text_width, title_lines, wrapped};
use super::renderer::{Drawn, Paint};
use super::thin::{dashes, distance, visible};
use super::{Axis, Colour, Figure, Frame, Layout, Mark, Panel, Point, Renderer, Shape};
use crate::math::significant;
use plotters::style::FontTransform;
use plotters::style::text_anchor::HPos;
use plotters_backend::DrawingBackend;

impl<B: DrawingBackend> Renderer<B> {
    pub fn draw(&mut self, figure: &Figure, layout: &Layout) -> Drawn<B> {
        self.rectangle(
            [0.0; 2],
            [layout.width, layout.height],
            Paint::solid(Colour::Background),
        )?;
        for (mark, &place) in figure.legend().into_iter().zip(&layout.legend) {
            self.legend_entry(mark, place)?;
        }
        for (panel, frame) in figure.panels.iter().zip(&layout.frames) {
            self.y_axis(&panel.y, frame, layout)?;
            self.x_axis(&panel.x, frame)?;
            self.title(panel, frame, layout.gutter)?;
            for mark in &panel.marks {
                self.mark(mark, frame)?;
            }
            if let Some(levels) = &panel.levels {
                self.colour_scale(levels, frame)?;
            }
        }
        for (above, line) in layout.footnote.iter().rev().enumerate() {
            let place = [PANEL_GAP, layout.height - LINE * (above as f64 + 0.5)];
            self.text(line, place, HPos::Left, Colour::Muted)?;
        }
        self.backend.present()
    }

    fn legend_entry(&mut self, mark: &Mark, [x, y]: Point) -> Drawn<B> {
        let paint = Paint {
            colour: mark.colour,
            size: mark.size.max(1.5),
            opacity: mark.opacity.max(0.6),
        };
        let stroke = [[x, y], [x + 15.0, y]];
        match mark.shape {
            Shape::Line(_) | Shape::Arrows(_) => self.line(&stroke, paint)?,
            Shape::Dashes(_) | Shape::Vertical(_) | Shape::Horizontal(_) => {
                self.dashed(&stroke, paint)?
            }
            Shape::Dots(_) => self.circle([x + 10.0, y], Paint { size: 3.2, ..paint }, true)?,
            Shape::Rings(_) => self.circle([x + 10.0, y], Paint { size: 3.2, ..paint }, false)?,
            Shape::Limits(ref limits) => {
                let heading = limits.first().map_or([0.0, -1.0], |&(_, heading)| heading);
                self.triangle([x + 10.0, y], heading, Paint { size: 3.0, ..paint })?
            }
            Shape::Band(_) | Shape::Cells(_) => self.rectangle(
                [x, y - 5.0],
                [x + 15.0, y + 5.0],
                Paint {
                    opacity: mark.opacity,
                    ..paint
                },
            )?,
        }
        self.text(
            mark.entry().unwrap_or_default(),
            [x + 20.0, y],
            HPos::Left,
            Colour::Text,
        )
    }

    fn title(&mut self, panel: &Panel, frame: &Frame, gutter: f64) -> Drawn<B> {
        let room = frame.width + gutter + PANEL_GAP;
        let bottom = frame.top - 9.0 - if panel.levels.is_some() { HEAD } else { 0.0 };
        let lines = title_lines(&panel.title, room);
        for (above, line) in lines.into_iter().rev().enumerate() {
            let line = shortened(line, room - 6.0);
            // A long title reaches left into the gutter.
            let overhang = (text_width(&line) - frame.width - 10.0).max(0.0);
            let place = [frame.left - overhang, bottom - LINE * above as f64];
            self.text(&line, place, HPos::Left, Colour::Text)?;
        }
        Ok(())
    }

    /// Grid lines, their numbers or categories, and the label.
    fn y_axis(&mut self, axis: &Axis, frame: &Frame, layout: &Layout) -> Drawn<B> {
        let gutter = layout.gutter;
        let right = frame.left + frame.width;
        let mut ticks = if axis.bare {
            Vec::new()
        } else {
            frame.ticks(1)
        };
        for (row, name) in axis.categories.iter().enumerate() {
            ticks.push((-(row as f64), shortened(name, gutter)));
        }
        for (value, label) in ticks {
            let y = pixel_centre(frame.pixel([1.0, value])[1]);
            self.line(&[[frame.left, y], [right, y]], Paint::solid(Colour::Faint))?;
            if frame.labelled[1] {
                self.text(&label, [frame.left - 6.0, y], HPos::Right, Colour::Muted)?;
            }
        }
        if frame.labelled[1] {
            let room = frame.height + LABEL_OVERHANG;
            let colour = if axis.bare {
                Colour::Muted
            } else {
                Colour::Text
            };
            let mut place = [frame.left - gutter + 9.0, frame.top + frame.height / 2.0];
            for line in wrapped(&axis.label, room, layout.label_lines) {
                let line = shortened(&line, room);
                self.turned_text(&line, place, HPos::Center, colour, FontTransform::Rotate270)?;
                place[0] += LINE;
            }
        }
        Ok(())
    }

    /// The rule, its ticks, those of their numbers that have room, and the label.
    fn x_axis(&mut self, axis: &Axis, frame: &Frame) -> Drawn<B> {
        let right = frame.left + frame.width;
        let bottom = frame.top + frame.height;
        let rule = Paint {
            opacity: 0.7,
            ..Paint::solid(Colour::Muted)
        };
        self.line(&[[frame.left, bottom + 0.5], [right, bottom + 0.5]], rule)?;
        let mut free_from = frame.left - if frame.labelled[1] { 20.0 } else { 5.0 };
        for (value, label) in frame.ticks(0) {
            let x = pixel_centre(frame.pixel([value, 1.0])[0]);
            let half = text_width(&label) / 2.0;
            self.line(&[[x, bottom + 1.0], [x, bottom + 5.0]], rule)?;
            let has_room = x - half >= free_from && x + half <= right + PANEL_GAP - 1.0;
            if frame.labelled[0] && has_room {
                self.text(&label, [x, bottom + 14.0], HPos::Center, Colour::Muted)?;
                free_from = x + half + 9.0;
            }
        }
        if frame.labelled[0] {
            let context = match frame.scales[0].context(frame.tick_count(0)) {
                context if context.is_empty() => context,
                context => format!(" ({context})"),
            };
            let room = frame.width + 2.0 * PANEL_GAP - text_width(&context);
            let label = shortened(&axis.label, room) + &context;
            let place = [frame.left + frame.width / 2.0, bottom + 32.0];
            self.text(&label, place, HPos::Center, Colour::Text)?;
        }
        Ok(())
    }

    fn colour_scale(&mut self, levels: &Axis, frame: &Frame) -> Drawn<B> {
        // Enough that the steps do not show.
        const STEPS: usize = 40;
        let top = frame.top - 14.0;
        let step = frame.width / STEPS as f64;
        for index in 0..STEPS {
            let left = frame.left + index as f64 * step;
            let colour = levels.colour(index as f64 / (STEPS - 1) as f64);
            self.rectangle(
                [left.round(), top],
                [(left + step).round(), top + 5.0],
                Paint::solid(colour),
            )?;
        }
        let [low, high] = levels
            .range
            .unwrap_or_default()
            .map(|end| significant(end, 2).replace('-', "−"));
        let label = shortened(
            &levels.label,
            frame.width - 2.0 * text_width(&low).max(text_width(&high)),
        );
        self.text(&low, [frame.left, top - 9.0], HPos::Left, Colour::Muted)?;
        self.text(
            &high,
            [frame.left + frame.width, top - 9.0],
            HPos::Right,
            Colour::Muted,
        )?;
        self.text(
            &label,
            [frame.left + frame.width / 2.0, top - 9.0],
            HPos::Center,
            Colour::Text,
        )
    }

    fn mark(&mut self, mark: &Mark, frame: &Frame) -> Drawn<B> {
        let paint = Paint {
            colour: mark.colour,
            size: mark.size,
            opacity: mark.opacity,
        };
        let [left, top] = frame.clamp([f64::MIN; 2]);
        let [right, bottom] = frame.clamp([f64::MAX; 2]);
        match &mark.shape {
            Shape::Line(points) => visible(points, frame)
                .iter()
                .try_for_each(|line| self.line(line, paint)),
            Shape::Dashes(points) => visible(points, frame)
                .iter()
                .try_for_each(|line| self.dashed(line, paint)),
            Shape::Dots(points) | Shape::Rings(points) => {
                let mut inside = points
                    .iter()
                    .map(|&point| frame.pixel(point))
                    .filter(|&pixel| frame.holds(pixel));
                inside.try_for_each(|pixel| {
                    self.circle(pixel, paint, matches!(mark.shape, Shape::Dots(_)))
                })
            }
            Shape::Limits(limits) => limits
                .iter()
                .map(|&(place, heading)| (frame.pixel(place), heading))
                .filter(|&(pixel, _)| frame.holds(pixel))
                .try_for_each(|(pixel, heading)| self.triangle(pixel, heading, paint)),
            Shape::Band(rows) => self.band(rows, frame, paint),
            Shape::Cells(cells) => cells.iter().try_for_each(|&(from, to, colour)| {
                // Whole pixels leave no seams between neighbours.
                let [from, to] =
                    [from, to].map(|corner| frame.clamp(frame.pixel(corner)).map(f64::round));
                self.rectangle(from, to, Paint { colour, ..paint })
            }),
            Shape::Arrows(arrows) => arrows
                .iter()
                .try_for_each(|&(place, heading)| self.arrow(place, heading, frame, paint)),
            Shape::Vertical(x) => match frame.pixel([*x, 1.0])[0] {
                x if frame.holds([x, top]) => self.dashed(&[[x, bottom], [x, top]], paint),
                _ => Ok(()),
            },
            Shape::Horizontal(y) => match frame.pixel([1.0, *y])[1] {
                y if frame.holds([left, y]) => self.dashed(&[[left, y], [right, y]], paint),
                _ => Ok(()),
            },
        }
    }

    fn band(&mut self, rows: &[[f64; 3]], frame: &Frame, paint: Paint) -> Drawn<B> {
        for rows in rows.split(|row| row.iter().any(|value| value.is_nan())) {
            let lows = rows.iter().map(|&[x, low, _]| [x, low]);
            let highs = rows.iter().rev().map(|&[x, _, high]| [x, high]);
            let outline = lows
                .chain(highs)
                .map(|point| frame.clamp(frame.pixel(point)));
            self.polygon(&outline.collect::<Vec<_>>(), paint)?;
        }
        Ok(())
    }

    fn dashed(&mut self, line: &[Point], paint: Paint) -> Drawn<B> {
        dashes(line)
            .iter()
            .try_for_each(|dash| self.line(dash, paint))
    }

    /// About as large as a dot of the same size. `heading` is along the axes, on which up is positive.
    fn triangle(&mut self, centre: Point, heading: Point, paint: Paint) -> Drawn<B> {
        let reach = paint.size.max(2.0) / distance([0.0; 2], heading);
        let [dx, dy] = [reach * heading[0], -reach * heading[1]];
        let corners = [[1.5, 0.0], [-0.9, 1.35], [-0.9, -1.35], [1.5, 0.0]];
        let outline = corners.map(|[along, across]| {
            [
                centre[0] + along * dx - across * dy,
                centre[1] + along * dy + across * dx,
            ]
        });
        self.line(&outline, Paint { size: 1.2, ..paint })
    }

    fn arrow(&mut self, place: Point, heading: Point, frame: &Frame, paint: Paint) -> Drawn<B> {
        let centre = frame.pixel(place);
        let ahead = frame.pixel([place[0] + heading[0], place[1] + heading[1]]);
        let [dx, dy] = [0, 1].map(|side| (ahead[side] - centre[side]) / distance(centre, ahead));
        let at = |along: f64, across: f64| {
            [
                centre[0] + along * dx - across * dy,
                centre[1] + along * dy + across * dx,
            ]
        };
        if !(frame.holds(at(-5.0, 0.0)) && frame.holds(at(5.0, 0.0))) {
            return Ok(());
        }
        self.line(
            &[
                at(-5.0, 0.0),
                at(5.0, 0.0),
                at(2.0, 2.0),
                at(5.0, 0.0),
                at(2.0, -2.0),
            ],
            paint,
        )
    }
}

/// A line one pixel wide is sharp only here.
fn pixel_centre(place: f64) -> f64 {
    place.floor() + 0.5
}

fn shortened(text: &str, room: f64) -> String {
    if text_width(text) <= room {
        return text.into();
    }
    text.chars()
        .take(((room / text_width("x")) as usize).max(3) - 1)
        .chain(['…'])
        .collect()
}
