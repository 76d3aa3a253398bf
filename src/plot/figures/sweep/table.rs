//! The `sweep` table, read as the keys that were varied and the measures that were taken.

use super::measure::{self, Kind, Measure};
use crate::math::{in_words, significant, sorted};
use crate::plot::Figure;
use crate::plot::figures::read::{count_failures, filled, quantities};
use crate::table::{Column, Table, Tables};
use indexmap::IndexMap;

/// A figure of more measures than this is too long to read.
const MOST_MEASURES: usize = 12;
/// How many measures a caption names, before it counts the rest.
const MOST_NAMED: usize = 6;
/// With fewer values along a side, curves say more than a map.
const FEWEST_MESH_LEVELS: usize = 4;
/// Values that span this factor, which is 20 with room for rounding, were chosen on a log scale.
const GEOMETRIC_RATIO: f64 = 19.0;

pub struct Sweep<'a> {
    /// Those that have taken more than one value.
    pub keys: Vec<Key<'a>>,
    pub measures: Vec<Measure<'a>>,
    /// The measures that are not drawn: those that no case changed, and those past the limit.
    constant: Vec<Measure<'a>>,
    past_limit: Vec<Measure<'a>>,
    pub rows: usize,
    failures: usize,
}

pub struct Key<'a> {
    pub name: &'a str,
    pub numbers: Option<&'a [f64]>,
    /// Its distinct values, ascending, if they are numbers.
    pub levels: Vec<f64>,
    /// Its value in each row, in words.
    labels: Vec<String>,
}

impl<'a> Sweep<'a> {
    pub fn read(tables: &'a Tables) -> Option<Self> {
        let table = filled(tables, "sweep")?;
        // The keys come before this column, and the measures after it.
        let repeat = table.columns.get_index_of("repeat")?;
        let keys = table.columns.iter().take(repeat);
        let keys = keys
            .filter(|(name, _)| !has_parts(table, name))
            .map(|(name, column)| Key::new(name, column))
            .filter(Key::varies);
        let measures =
            quantities(table).filter(|(name, _)| table.columns.get_index_of(*name) > Some(repeat));
        let (constant, mut measures): (_, Vec<_>) = measure::worth_drawing(measures)
            .into_iter()
            .partition(Measure::is_constant);
        let past_limit = measures.split_off(MOST_MEASURES.min(measures.len()));
        Some(Self {
            keys: keys.collect(),
            measures,
            constant,
            past_limit,
            rows: table.rows(),
            failures: count_failures(table.text("status")?),
        })
    }

    pub fn numeric_keys(&self) -> Vec<usize> {
        let keys = 0..self.keys.len();
        keys.filter(|&key| self.keys[key].numbers.is_some())
            .collect()
    }

    /// The two keys to map over: the only two numbers, if they are parts of one value or make a fair mesh.
    pub fn plane(&self) -> Option<[usize; 2]> {
        let numeric = self.numeric_keys();
        let mut parts = numeric.clone();
        parts.retain(|&key| self.keys[key].parent().is_some());
        let plane: [usize; 2] = parts.try_into().or_else(|_| numeric.try_into()).ok()?;
        let [x, y] = plane.map(|key| &self.keys[key]);
        let is_mesh = x.suits_mesh() && y.suits_mesh();
        let is_one_value = x.parent().is_some() && x.parent() == y.parent();
        (is_mesh || is_one_value).then_some(plane)
    }

    /// Some rows, grouped by their values of the chosen keys and named for them.
    pub fn group(
        &self,
        rows: impl IntoIterator<Item = usize>,
        is_chosen: impl Fn(usize) -> bool,
    ) -> IndexMap<String, Vec<usize>> {
        let chosen: Vec<_> = (0..self.keys.len()).filter(|&key| is_chosen(key)).collect();
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for row in rows {
            let labels = chosen.iter().map(|&key| &self.keys[key].labels[row][..]);
            let name = labels.collect::<Vec<_>>().join(", ");
            groups.entry(name).or_default().push(row);
        }
        groups
    }

    pub fn caption(&self, lead: &str) -> String {
        let mut kinds = self.measures.iter().map(|measure| measure.kind);
        let mut caption = format!("{lead} Repeats are averaged");
        if kinds.clone().any(Kind::is_skewed) {
            caption += ", by their median for RMSE and breakdown";
        }
        caption += ".";
        if kinds.any(|kind| kind == Kind::BreakdownTime) {
            caption += " Where most never broke down, no time is drawn.";
        }
        caption
    }

    /// Has a figure of the measures say which runs and measures it leaves out.
    pub fn noted(&self, figure: Figure) -> Figure {
        let failed = (self.failures > 0).then(|| {
            format!(
                "{} of the {} runs failed, and are left out.",
                self.failures, self.rows
            )
        });
        let constant = listed("The same in every case, and not drawn", &self.constant);
        let past_limit = listed("Not shown, for lack of room", &self.past_limit);
        let sentences = failed.into_iter().chain(constant).chain(past_limit);
        sentences.fold(figure, Figure::omitting)
    }
}

fn listed(lead: &str, measures: &[Measure]) -> Option<String> {
    let names = measures
        .iter()
        .take(MOST_NAMED)
        .map(|it| it.name.to_owned());
    let more = measures
        .len()
        .checked_sub(MOST_NAMED)
        .filter(|&more| more > 0);
    let names = names.chain(more.map(|more| format!("{more} more")));
    (!measures.is_empty()).then(|| format!("{lead}: {}.", in_words(names)))
}

/// Whether a key's parts have columns of their own, as `data.truth` may have `data.truth.k`.
fn has_parts(table: &Table, key: &str) -> bool {
    let prefix = format!("{key}.");
    table.names().any(|name| name.starts_with(&prefix))
}

impl<'a> Key<'a> {
    fn new(name: &'a str, column: &'a Column) -> Self {
        let mut key = Self {
            name,
            numbers: None,
            levels: Vec::new(),
            labels: Vec::new(),
        };
        match column {
            Column::Text(labels) => key.labels = labels.clone(),
            Column::Numbers(numbers) => {
                let short_name = key.short_name();
                let label = |&number| format!("{short_name} = {}", significant(number, 6));
                key.labels = numbers.iter().map(label).collect();
                key.numbers = Some(numbers);
                key.levels = sorted(numbers.iter().copied());
                key.levels.dedup();
            }
        }
        key
    }

    pub fn short_name(&self) -> &'a str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    /// The key whose value this is a part of. A section is no such key.
    fn parent(&self) -> Option<&str> {
        let (parent, _) = self.name.rsplit_once('.')?;
        parent.contains('.').then_some(parent)
    }

    fn varies(&self) -> bool {
        self.labels.iter().any(|label| *label != self.labels[0])
    }

    pub fn is_geometric(&self) -> bool {
        matches!(self.levels[..], [first, .., last] if first > 0.0 && last >= GEOMETRIC_RATIO * first)
    }

    fn suits_mesh(&self) -> bool {
        self.levels.len() >= FEWEST_MESH_LEVELS && !self.is_geometric()
    }
}
