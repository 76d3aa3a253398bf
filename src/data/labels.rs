//! A column as categories: which rows belong together, and under what name.

use super::cell::narrow;
use super::question::{ask, in_file, lines, listed, quoted, set};
use super::reading::Reading;
use super::unicode::composed;
use crate::error::Result;
use crate::math::count;
use indexmap::{IndexMap, IndexSet};

/// A spelling that is this many times rarer than a like one is a slip, and not a label of its own.
pub const SLIP_RARITY: usize = 4;
/// How many slips the notes name.
const MOST_NOTED: usize = 5;

#[derive(Clone)]
pub struct Labels {
    /// In order of first appearance.
    pub names: Vec<String>,
    /// For each row of the frame, an index into `names`.
    pub ids: Vec<u32>,
    /// Rare spellings, each with the usual one that it was taken for.
    pub respelt: Vec<(String, String)>,
}

impl Labels {
    pub fn single(rows: usize) -> Self {
        Self {
            names: vec![String::new()],
            ids: vec![0; rows],
            respelt: Vec::new(),
        }
    }

    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut counts = IndexMap::<&str, usize>::new();
        let mut ids: Vec<u32> = Vec::new();
        for cell in cells.map(without_point) {
            let entry = counts.entry(cell);
            ids.push(entry.index() as u32);
            *entry.or_default() += 1;
        }
        // Merged cells leave a label on only the first row of its block.
        if let Some(blank @ 1..) = counts.get_index_of("")
            && heads_blocks(&ids, blank as u32, counts.len() - 1)
        {
            for row in 1..ids.len() {
                ids[row] = if ids[row] == blank as u32 {
                    ids[row - 1]
                } else {
                    ids[row]
                };
            }
        }
        // A rare `guinea` is a slip for `Guinea`, but genotypes `aa` and `AA` in like numbers are two groups.
        let mut usual = IndexMap::<String, (&str, usize)>::new();
        for (&name, &rows) in &counts {
            let best = usual.entry(fold(name)).or_insert((name, rows));
            *best = if rows > best.1 { (name, rows) } else { *best };
        }
        let mut respelt = Vec::new();
        let spellings = counts
            .iter()
            .map(|(&name, &rows)| match usual[&fold(name)] {
                (common, most)
                    if common != name
                        && (rows * SLIP_RARITY <= most || composed(name) == composed(common)) =>
                {
                    respelt.push((name.into(), common.into()));
                    common
                }
                _ => name,
            });
        let spellings: Vec<&str> = spellings.collect();
        let mut names = IndexSet::new();
        let mut renumbered = vec![None; spellings.len()];
        for id in &mut ids {
            *id = *renumbered[*id as usize]
                .get_or_insert_with(|| names.insert_full(spellings[*id as usize]).0 as u32);
        }
        Self {
            names: names.into_iter().map(composed).collect(),
            ids,
            respelt,
        }
    }

    /// A category for each pair of categories that occurs.
    pub fn crossed(&self, other: &Self) -> Self {
        let mut pairs = IndexSet::new();
        let ids = self
            .ids
            .iter()
            .zip(&other.ids)
            .map(|(&own, &other)| pairs.insert_full((own, other)).0 as u32)
            .collect();
        let names = pairs
            .iter()
            .map(|&(own, theirs)| pair(&self.names[own as usize], &other.names[theirs as usize]));
        Self {
            names: names.collect(),
            ids,
            respelt: [&self.respelt[..], &other.respelt].concat(),
        }
    }
}

/// Whether the `distinct` labels stand once each, or recur but always above blanks, as do those nested in others.
fn heads_blocks(ids: &[u32], blank: u32, distinct: usize) -> bool {
    let written = ids.iter().filter(|&&id| id != blank).count();
    let is_above_blank = |&[above, below]: &[u32; 2]| above == blank || below == blank;
    written == distinct || ids.array_windows().all(is_above_blank)
}

/// Some programs write every number with a point.
fn without_point(cell: &str) -> &str {
    cell.strip_suffix(".0")
        .filter(|whole| whole.parse::<i64>().is_ok())
        .unwrap_or(cell)
}

pub fn pair(first: &str, second: &str) -> String {
    if first.is_empty() || second.is_empty() {
        format!("{first}{second}")
    } else {
        format!("{first} / {second}")
    }
}

/// A label without what a slip of the hand changes. Signs stay, since `A+` is not `A-`.
fn fold(label: &str) -> String {
    let label = composed(label.trim_end_matches('.'));
    let letters = label
        .chars()
        .map(narrow)
        .filter(|letter| !letter.is_whitespace());
    letters.flat_map(char::to_lowercase).collect()
}

impl Reading<'_> {
    pub fn labels(&self, column: usize) -> Labels {
        Labels::of(self.frame.cells(column))
    }

    /// For each omitted row, the label of a column that it bears, if a row of data bears it too.
    pub fn omitted_labels(&self, column: usize, labels: &Labels) -> Vec<Option<u32>> {
        let frame = &self.frame;
        if frame.omitted.is_empty() {
            return Vec::new();
        }
        let exact: IndexSet<&str> = labels.names.iter().map(String::as_str).collect();
        let folded: IndexMap<String, usize> =
            exact.iter().map(|name| fold(name)).zip(0..).collect();
        let is_merged = !exact.contains("") && frame.cells(column).any(str::is_empty);
        let label = |&row: &usize| {
            let cell = without_point(frame.grid.cell(row, column));
            if is_merged && cell.is_empty() {
                return Some(labels.ids[frame.rows_before(row).checked_sub(1)?]);
            }
            let id = exact
                .get_index_of(cell)
                .or_else(|| folded.get(&fold(cell)).copied())?;
            Some(id as u32)
        };
        frame.omitted.iter().map(label).collect()
    }

    pub fn note_spellings(&self, labels: &Labels) {
        for (rare, usual) in labels.respelt.iter().take(MOST_NOTED) {
            self.note(format!("{} is taken for {}.", quoted(rare), quoted(usual)));
        }
    }

    /// Applies the study's `only`, and asks about any hidden rows that are left.
    pub fn filter_rows(&mut self) -> Result<()> {
        self.drop_comment_rows();
        let filtered = self.keep_only().and_then(|()| self.check_hidden_rows());
        filtered.map_err(|error| in_file(self.name, error))
    }

    fn check_hidden_rows(&self) -> Result<()> {
        let mut hidden: Vec<u32> = (0..self.frame.len())
            .map(|row| self.frame.line(row))
            .collect();
        hidden.retain(|&line| self.frame.grid.sheet.is_hidden(line));
        hidden.sort_unstable();
        hidden.dedup();
        if hidden.is_empty() {
            return Ok(());
        }
        let hidden = lines(&hidden);
        if self.mapping.hidden.is_some() {
            self.note(format!(
                "Used as asked, though hidden in the sheet: {hidden}."
            ));
            return Ok(());
        }
        let choices = [
            set("Leave out the hidden rows", &["hidden"], "omit"),
            set("Use them too", &["hidden"], "use"),
        ];
        Err(ask(
            format!("the sheet hides {hidden}. Do hidden rows belong to the data?"),
            choices,
        ))
    }

    pub fn keep_only(&mut self) -> Result<()> {
        for (header, words) in &self.mapping.only {
            let column = self.frame.named_by("only", header)?;
            let labels = self.labels(column);
            let title = quoted(&self.frame.title(column));
            let number = |text: &str| text.replace(',', ".").parse::<f64>().ok();
            let mut kept = vec![false; labels.names.len()];
            for word in &words.0 {
                let is_exact = labels.names.contains(word);
                let matches = |name: &String| {
                    name == word
                        || (!is_exact && fold(name) == fold(word))
                        || (number(word).is_some() && number(word) == number(name))
                };
                if !labels.names.iter().any(matches) {
                    let message = format!(
                        "no row has {} under {title}, only {}.",
                        quoted(word),
                        listed(&labels.names)
                    );
                    return Err(ask(
                        message,
                        labels
                            .names
                            .iter()
                            .map(|name| set(name, &["only", header], name)),
                    ));
                }
                kept.iter_mut()
                    .zip(&labels.names)
                    .for_each(|(kept, name)| *kept |= matches(name));
            }
            if words.0.is_empty() {
                continue;
            }
            let mut omitted_ids = self.omitted_labels(column, &labels).into_iter();
            self.frame.omitted.retain(|_| {
                omitted_ids
                    .next()
                    .flatten()
                    .is_some_and(|id| kept[id as usize])
            });
            let mut ids = labels.ids.iter();
            self.frame
                .rows
                .retain(|_| ids.next().is_some_and(|&id| kept[id as usize]));
            self.note_spellings(&labels);
            self.note(format!(
                "Kept the {} with {} under {title}.",
                count(self.frame.len(), "row"),
                listed(&words.0)
            ));
        }
        Ok(())
    }
}
