//! Each level's value with its interval, in a panel for each unknown or formula that has levels.

use super::read::filled;
use super::selection::Selection;
use crate::appearance::Appearance;
use crate::model::{split_level, walk_of};
use crate::plot::figure::MOST_TILES;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Mark, Panel, Point, Shape};
use crate::table::Tables;
use indexmap::IndexMap;

/// With more, a row for each would be taller than a screen.
const MOST_NAMED: usize = 24;
/// Past this many in a tile, intervals are under two pixels apart.
const MOST_BOLD: usize = 60;
const ESTIMATE: Colour = Colour::Series(0);
const TRUTH: Colour = Colour::Series(1);

struct Level<'a> {
    name: &'a str,
    low: f64,
    median: f64,
    high: f64,
    truth: Option<f64>,
}

pub fn intervals(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let mut families = read(tables)?;
    families.retain(|_, levels| levels.len() > 1);
    let options = appearance.options(FigureKind::Levels);
    let selection = Selection::new(families.keys().copied(), &options, MOST_TILES);
    let mut caption = String::from("Each level's median and 95% interval.");
    let is_ranked = |(_, name): (usize, &str)| families[name].len() > MOST_NAMED;
    if selection.shown().any(is_ranked) {
        caption += &format!(
            " Over {MOST_NAMED} levels are put in order of their medians, and the table names them."
        );
    }
    let panel = |(_, name): (usize, &str)| match families[name].len() {
        ..=MOST_NAMED => by_name(name, &families[name]),
        _ => by_rank(name, &families[name]),
    };
    let panels = selection.shown().map(panel).collect();
    let title = "Each level's value";
    let figure = Figure::new(
        FigureKind::Levels,
        title,
        caption,
        Arrangement::Tiles,
        panels,
    )?;
    Some(selection.noted(figure))
}

/// The levels of each name. A walk's knots have a figure over time instead.
fn read(tables: &Tables) -> Option<IndexMap<&str, Vec<Level<'_>>>> {
    let table = filled(tables, "parameters")?;
    let [low, median, high] = ["q2.5", "median", "q97.5"].map(|name| table.numbers(name));
    let (low, median, high) = (low?, median?, high?);
    let truth = tables.get("truth");
    let truth = truth.and_then(|truth| truth.text("name").zip(truth.numbers("value")));
    let (names, values) = truth.unwrap_or_default();
    let truths: IndexMap<_, _> = names.iter().zip(values).collect();
    let mut families = IndexMap::<_, Vec<_>>::new();
    for (row, name) in table.text("name")?.iter().enumerate() {
        if let ((shared, Some(level)), None) = (split_level(name), walk_of(name)) {
            families.entry(shared).or_default().push(Level {
                name: level,
                low: low[row],
                median: median[row],
                high: high[row],
                truth: truths.get(name).map(|&&value| value),
            });
        }
    }
    Some(families)
}

fn by_name(name: &str, levels: &[Level]) -> Panel {
    let rows = Axis::of_categories(levels.iter().map(|level| level.name.into()).collect());
    let levels: Vec<_> = levels.iter().collect();
    let marks = marks(&levels, |place, value| [value, -place]);
    Panel::new(Axis::new(name), rows, marks)
}

fn by_rank(name: &str, levels: &[Level]) -> Panel {
    let mut levels: Vec<_> = levels.iter().collect();
    levels.sort_by(|a, b| a.median.total_cmp(&b.median));
    let marks = marks(&levels, |place, value| [place + 1.0, value]);
    Panel::new(Axis::new("levels, in order"), Axis::new(name), marks)
}

/// `at` takes a level's place among them, and a value.
fn marks(levels: &[&Level], at: fn(f64, f64) -> Point) -> Vec<Mark> {
    let mut intervals = Vec::new();
    let mut medians = Vec::new();
    let mut truths = Vec::new();
    for (place, level) in (0..).map(f64::from).zip(levels) {
        intervals.extend([at(place, level.low), at(place, level.high), [f64::NAN; 2]]);
        medians.push(at(place, level.median));
        truths.extend(level.truth.map(|truth| at(place, truth)));
    }
    let (width, opacity, radius) = match levels.len() {
        ..=MOST_NAMED => (2.0, 0.8, 3.2),
        count if count <= MOST_BOLD => (1.4, 0.6, 1.8),
        _ => (1.0, 0.3, 1.1),
    };
    let intervals = Shape::Line(intervals).mark(ESTIMATE).weight(width, opacity);
    let medians = Shape::Dots(medians).mark(ESTIMATE).weight(radius, 1.0);
    let mut marks = vec![intervals.label("95% interval"), medians.label("median")];
    if !truths.is_empty() {
        let rings = Shape::Rings(truths)
            .mark(TRUTH)
            .weight(radius + 0.6, opacity);
        marks.insert(1, rings.label("truth"));
    }
    marks
}
