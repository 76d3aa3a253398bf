//! Heat maps of a sweep over two keys, which need not fill a rectangle.

use super::measure::Measure;
use super::table::{Key, Sweep};
use crate::plot::figure::extent;
use crate::plot::{Arrangement, Axis, Figure, FigureKind, Panel, Point};
use crate::table::Tables;
use indexmap::IndexMap;

/// Six rows of three maps, past which the figure is too long to read.
const MOST_PANELS: usize = 18;
/// A few scattered cells are as large as those of a mesh with this many a side, so that they can be seen.
const FINEST_SPARSE_MESH: usize = 12;

struct Cell {
    place: Point,
    value: f64,
}

/// By the names of their places.
type Cells = IndexMap<String, Cell>;

/// A map for each measure and each value of the other keys. Those of one measure share their colours.
pub fn levels(sweep: &Sweep, plane: [usize; 2]) -> Option<Figure> {
    let mut panels = Vec::new();
    let mut all = 0;
    for measure in &sweep.measures {
        let layers = layers(sweep, plane, measure);
        let values = layers
            .values()
            .flat_map(Cells::values)
            .map(|cell| cell.value);
        let Some(range) = extent(values) else {
            continue;
        };
        all += layers.len();
        for (title, cells) in layers.into_iter().take(MOST_PANELS - panels.len()) {
            let panel = map(
                sweep,
                plane,
                &cells,
                Axis::new(measure.name).over(Some(range)),
            );
            panels.push(Panel { title, ..panel });
        }
    }
    let caption = sweep.caption("One cell a case.");
    let mut figure = Figure::new(
        FigureKind::Sweep,
        "Sweep",
        caption,
        Arrangement::Tiles,
        panels,
    )?;
    if all > MOST_PANELS {
        figure = figure.omitting(format!(
            "Only the first {MOST_PANELS} of {all} maps are drawn."
        ));
    }
    Some(sweep.noted(figure))
}

pub fn differences(tables: &Tables) -> Option<Figure> {
    let sweep = Sweep::read(tables)?;
    let plane = sweep.plane()?;
    let mut caption = String::new();
    let mut panels = Vec::new();
    for measure in &sweep.measures {
        let layers: Vec<_> = layers(&sweep, plane, measure).into_iter().collect();
        let [(first, mut cells), (second, others)] = layers.try_into().ok()?;
        for (name, cell) in &mut cells {
            cell.value -= others.get(name).map_or(f64::NAN, |other| other.value);
        }
        let Some([_, largest]) = extent(cells.values().map(|cell| cell.value.abs())) else {
            continue;
        };
        let scale = Axis {
            signed: true,
            ..Axis::new(measure.name).over(Some([-largest, largest]))
        };
        panels.push(map(&sweep, plane, &cells, scale));
        caption = format!("Each measure for {first}, less that for {second}.");
    }
    Figure::new(
        FigureKind::Differences,
        "Differences",
        caption,
        Arrangement::Tiles,
        panels,
    )
    .map(|figure| sweep.noted(figure))
}

/// The cells for each value of the keys outside the plane.
fn layers(sweep: &Sweep, plane: [usize; 2], measure: &Measure) -> IndexMap<String, Cells> {
    let cell = |rows: &[usize]| Cell {
        place: plane.map(|key| {
            sweep.keys[key]
                .numbers
                .map_or(f64::NAN, |numbers| numbers[rows[0]])
        }),
        value: measure.centre(rows),
    };
    let mut layers = IndexMap::new();
    for (label, rows) in sweep.group(0..sweep.rows, |key| !plane.contains(&key)) {
        let places = sweep.group(rows, |key| plane.contains(&key));
        let cells = places.into_iter().map(|(name, rows)| (name, cell(&rows)));
        layers.insert(label, cells.collect());
    }
    layers
}

fn map(sweep: &Sweep, plane: [usize; 2], cells: &Cells, scale: Axis) -> Panel {
    let [(half_width, x_axis), (half_height, y_axis)] = plane.map(|key| side(&sweep.keys[key]));
    let mut rectangles = Vec::new();
    for &Cell {
        place: [x, y],
        value,
    } in cells.values()
    {
        if x.is_finite() && y.is_finite() && value.is_finite() {
            let from = [x - half_width, y - half_height];
            let to = [x + half_width, y + half_height];
            rectangles.push((from, to, scale.colour_of(value)));
        }
    }
    Panel::heat_map(x_axis, y_axis, rectangles, scale)
}

/// Half a cell's length along a key, at which it meets its nearest neighbour, and the axis that holds the cells.
fn side(key: &Key) -> (f64, Axis) {
    let [low, high] = extent(key.levels.iter().copied()).unwrap_or_default();
    let gaps = key.levels.windows(2).map(|pair| pair[1] - pair[0]);
    let least_gap = gaps.fold(high - low, f64::min);
    let least_visible = (high - low) / key.levels.len().max(FINEST_SPARSE_MESH) as f64;
    let half = least_gap.max(least_visible) / 2.0;
    let axis = Axis::new(key.short_name()).over(Some([low - half, high + half]));
    (half, axis)
}
