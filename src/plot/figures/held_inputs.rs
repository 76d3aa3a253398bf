//! What a run assumed of an input past its last value, shown on a figure against time.
//!
//! A saved figure has no caption, so the legend says it too.

use super::curves::time_span;
use super::read::filled;
use crate::math::{in_words, significant};
use crate::plot::figure::extent;
use crate::plot::{Colour, Figure};
use crate::table::{Calendar, Tables};
use indexmap::IndexMap;

/// More inputs than this would crowd the legend, and are shaded as one.
const MOST_NAMED: usize = 3;
/// Light enough for a band to show through.
const SHADE_OPACITY: f64 = 0.1;

/// One input, over all the replicates in which it ends.
struct Held<'a> {
    name: &'a str,
    /// The earliest and the latest time at which it ends.
    times: [f64; 2],
    /// The least and the greatest value at which it is held.
    values: [f64; 2],
}

/// Shades the times at which an input is held at its last value, and says so in the legend and the caption.
pub fn annotated(mut figure: Figure, tables: &Tables) -> Figure {
    let ends = figure.panels.iter().filter_map(|panel| panel.extent(0));
    let Some([_, end]) = extent(ends.flatten()) else {
        return figure;
    };
    let mut held = read(tables).unwrap_or_default();
    held.retain(|input| input.times[0] < end);
    let Some([earliest, _]) = extent(held.iter().map(|input| input.times[0])) else {
        return figure;
    };
    let mut shades: Vec<_> = held
        .iter()
        .map(|input| (input.times[0], input.label()))
        .collect();
    if held.len() > MOST_NAMED {
        shades = vec![(earliest, "inputs held at their last values".into())];
    }
    for panel in &mut figure.panels {
        let marks = shades.iter().map(|(start, label)| {
            let shade = time_span([*start, end]).mark(Colour::Muted);
            shade.weight(1.0, SHADE_OPACITY).label(label).backdrop()
        });
        panel.marks.splice(..0, marks);
    }
    let clauses = in_words(held.iter().map(|it| it.clause(Calendar::of(tables))));
    figure.caption += &format!(" The shaded part assumes that {clauses}.");
    figure
}

fn read(tables: &Tables) -> Option<Vec<Held<'_>>> {
    let table = filled(tables, "held_inputs")?;
    let times = table.numbers("time")?;
    let values = table.numbers("value")?;
    let mut rows = IndexMap::<&str, Vec<usize>>::new();
    for (row, name) in table.text("name")?.iter().enumerate() {
        rows.entry(name).or_default().push(row);
    }
    let held = rows.into_iter().filter_map(|(name, rows)| {
        Some(Held {
            name,
            times: extent(rows.iter().map(|&row| times[row]))?,
            values: extent(rows.iter().map(|&row| values[row]))?,
        })
    });
    Some(held.collect())
}

impl Held<'_> {
    fn value(&self) -> String {
        match self.values {
            [least, greatest] if least == greatest => significant(least, 4),
            _ => "each replicate's last value".into(),
        }
    }

    fn label(&self) -> String {
        format!("{} held at {}", self.name, self.value())
    }

    fn clause(&self, calendar: Option<Calendar>) -> String {
        let end = match (self.times, calendar) {
            ([first, last], _) if first != last => String::new(),
            ([time, _], Some(calendar)) => format!(" on {}", calendar.text(time)),
            ([time, _], None) => format!(" at time {}", significant(time, 8)),
        };
        format!(
            "{} stays at {} after its data end{end}",
            self.name,
            self.value()
        )
    }
}
