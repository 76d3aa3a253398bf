//! Heat maps of a sweep over two keys, which need not fill a rectangle.

use super::{Measure, Sweep, last_part};
use crate::plot::figure::extent;
use crate::plot::{Arrangement, Axis, Figure, Ink, Panel, Point, Shape};
use crate::table::Tables;
use indexmap::IndexMap;

const MOST_PANELS: usize = 18;

/// Each place's name, where it is, and a measure's value there.
type Cells = IndexMap<String, (Point, f64)>;

/// A map for each measure and each value of the other keys. Those of one measure share their colours.
pub fn levels(sweep: &Sweep, plane: [usize; 2]) -> Option<Figure> {
    let panels = sweep.measures.iter().flat_map(|measure| {
        let layers = layers(sweep, plane, measure);
        let range = extent(
            layers
                .values()
                .flat_map(|cells| cells.values().map(|cell| cell.1)),
        );
        layers.into_iter().filter_map(move |(title, cells)| {
            Some(map(
                sweep,
                plane,
                title,
                &cells,
                Axis::new(measure.name).over(Some(range?)),
            ))
        })
    });
    Figure::new(
        "Sweep",
        sweep.caption("One cell a case."),
        Arrangement::Tiles,
        panels.take(MOST_PANELS).collect(),
    )
}

pub fn differences(tables: &Tables) -> Option<Figure> {
    let sweep = Sweep::read(tables)?;
    let plane = sweep.plane()?;
    let mut lead = String::new();
    let panels = sweep.measures.iter().filter_map(|measure| {
        let layers: Vec<_> = layers(&sweep, plane, measure).into_iter().collect();
        let [(first, mut cells), (second, others)] = layers.try_into().ok()?;
        cells.iter_mut().for_each(|(place, cell)| {
            cell.1 -= others.get(place).map_or(f64::NAN, |other| other.1)
        });
        let [_, most] = extent(cells.values().map(|cell| cell.1.abs()))?;
        lead = format!("Each measure for {first}, less that for {second}.");
        let scale = Axis {
            signed: true,
            ..Axis::new(measure.name).over(Some([-most, most]))
        };
        Some(map(&sweep, plane, String::new(), &cells, scale))
    });
    let panels = panels.collect();
    Figure::new("Differences", lead, Arrangement::Tiles, panels)
}

fn layers(sweep: &Sweep, plane: [usize; 2], measure: &Measure) -> IndexMap<String, Cells> {
    let place = |row: usize| {
        plane.map(|key| {
            sweep.keys[key]
                .numbers
                .map_or(f64::NAN, |numbers| numbers[row])
        })
    };
    let layers = sweep
        .group(0..sweep.rows, |key| !plane.contains(&key))
        .into_iter()
        .map(|(label, rows)| {
            let cells = sweep.group(rows, |key| plane.contains(&key)).into_iter();
            (
                label,
                cells
                    .map(|(name, rows)| (name, (place(rows[0]), measure.centre(&rows))))
                    .collect(),
            )
        });
    layers.collect()
}

fn map(sweep: &Sweep, plane: [usize; 2], title: String, cells: &Cells, scale: Axis) -> Panel {
    // Cells meet their nearest neighbours, but a few scattered ones must still be large enough to see.
    let sides = plane.map(|key| {
        let (key, levels) = (&sweep.keys[key], &sweep.keys[key].levels);
        let [low, high] = extent(levels.iter().copied()).unwrap_or_default();
        let gap = levels
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .fold(high - low, f64::min);
        let half = gap.max((high - low) / levels.len().max(12) as f64) / 2.0;
        (
            half,
            Axis::new(last_part(key.name)).over(Some([low - half, high + half])),
        )
    });
    let [low, high] = scale.range.unwrap_or_default();
    let shapes = cells
        .values()
        .filter(|(place, value)| (place[0] + place[1] + value).is_finite())
        .map(|&(place, value)| {
            let corner = |sign: f64| [0, 1].map(|side| place[side] + sign * sides[side].0);
            (
                corner(-1.0),
                corner(1.0),
                scale.ink(if high > low {
                    (value - low) / (high - low)
                } else {
                    0.5
                }),
            )
        });
    let marks = vec![Shape::Cells(shapes.collect()).mark(Ink::Text)];
    let [(_, x), (_, y)] = sides;
    Panel {
        title,
        levels: Some(scale),
        ..Panel::new(x, y, marks)
    }
}
