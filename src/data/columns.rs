//! Where each of the model's names is in the file: under a header, under several (replicates side by side), or as a
//! label in a long layout.

use super::cell::Kind;
use super::labels::{Labels, SLIP_RARITY};
use super::names;
use super::question::{ask, listed, quoted, set, words};
use super::reading::Reading;
use crate::error::{Error, Result, closest};

/// A column with more labels than this does not name variables.
const MOST_VARIABLES: usize = 1000;

/// The values of one name in one replicate.
pub struct Source {
    pub name: String,
    pub replicate: usize,
    pub column: usize,
    /// In a long layout, the label of the rows that hold them.
    pub label: Option<u32>,
}

pub struct Layout {
    pub sources: Vec<Source>,
    /// In a long layout, the column that says what each row measures, and its labels.
    pub variables: Option<(usize, Labels)>,
    /// The names of the replicates that lie side by side: a single blank one if there are none.
    pub replicates: Vec<String>,
}

impl Layout {
    pub fn columns(&self) -> Vec<usize> {
        self.sources
            .iter()
            .map(|source| source.column)
            .chain(self.variables.iter().map(|&(column, _)| column))
            .collect()
    }
}

impl Reading<'_> {
    pub fn layout(&self) -> Result<Layout> {
        let all = || self.wanted.required.iter().chain(&self.wanted.optional);
        let mut places = Vec::<(&String, Vec<(usize, Option<u32>)>)>::new();
        for name in all() {
            if places.iter().all(|(known, _)| *known != name) {
                places.push((
                    name,
                    self.headed(name)?
                        .into_iter()
                        .map(|column| (column, None))
                        .collect(),
                ));
            }
        }
        let mut taken: Vec<usize> = places
            .iter()
            .flat_map(|(_, found)| found)
            .map(|&(column, _)| column)
            .collect();
        let absent: Vec<&String> = places
            .iter()
            .filter(|(_, found)| found.is_empty())
            .map(|&(name, _)| name)
            .collect();
        let variables = self.variables(&absent, &taken);
        if let Some((column, labels)) = &variables {
            taken.push(*column);
            let values = self.values_column(&taken)?;
            for (name, found) in places.iter_mut().filter(|(_, found)| found.is_empty()) {
                *found = self
                    .labelled(name, labels)
                    .into_iter()
                    .map(|label| (values, Some(label)))
                    .collect();
            }
            let kind = quoted(&self.frame.title(*column));
            let values = quoted(&self.frame.title(values));
            self.note(format!(
                "The layout is long: {kind} says what each row measures, and {values} holds the number."
            ));
            self.note_spellings(labels);
            self.roles.borrow_mut().labels.clone_from(&labels.names);
        }
        let mut layout = Layout {
            sources: Vec::new(),
            variables,
            replicates: vec![String::new()],
        };
        let mut unmet = None;
        let mut unobserved = Vec::new();
        for (name, found) in &places {
            let title = |&(column, label): &(usize, Option<u32>)| match layout
                .variables
                .as_ref()
                .zip(label)
            {
                Some(((_, labels), label)) => labels.names[label as usize].clone(),
                None => self.frame.title(column),
            };
            let titles: Vec<String> = found.iter().map(title).collect();
            if found.is_empty() {
                let is_mapped = self
                    .mapping
                    .columns
                    .get(*name)
                    .is_some_and(|headers| !headers.0.is_empty());
                unmet =
                    unmet.or((is_mapped || self.wanted.required.contains(name)).then_some(*name));
                unobserved.push(name);
                continue;
            } else if layout.sources.is_empty() && found.len() > 1 {
                layout.replicates.clone_from(&titles);
            } else if found.len() != layout.replicates.len() {
                let first = &layout.sources[0].name;
                let replicates = layout.replicates.len();
                let message = format!(
                    "`{first}` and `{name}` have unequal numbers of replicates: {replicates} and {}.",
                    found.len()
                );
                return Err(Error::new(message)
                    .hint("Under `[data]`, give `columns` lists of equal length."));
            }
            if titles != [name.as_str()] {
                self.note(format!("`{name}` is read from {}.", listed(&titles)));
            }
            self.roles
                .borrow_mut()
                .columns
                .insert(name.to_string(), titles);
            let source = |(replicate, &(column, label))| Source {
                name: name.to_string(),
                replicate,
                column,
                label,
            };
            layout.sources.extend(found.iter().enumerate().map(source));
        }
        match unmet.or(all().next().filter(|_| layout.sources.is_empty())) {
            Some(name) => Err(self.absent(name, &taken, &layout)),
            None => {
                if !unobserved.is_empty() {
                    self.note(format!(
                        "No column has the name {}, so only an `observe` line can tie it to the data.",
                        listed(unobserved)
                    ));
                }
                self.check_other_labels(&layout).map(|()| layout)
            }
        }
    }

    /// In a long layout, a slip in a label would lose its row without a word.
    fn check_other_labels(&self, layout: &Layout) -> Result<()> {
        let Some((column, labels)) = &layout.variables else {
            return Ok(());
        };
        let mut rows = vec![0; labels.names.len()];
        labels.ids.iter().for_each(|&id| rows[id as usize] += 1);
        let is_used = |&id: &usize| {
            layout
                .sources
                .iter()
                .any(|source| source.label == Some(id as u32))
        };
        let (used, others): (Vec<usize>, Vec<usize>) = (0..rows.len()).partition(is_used);
        let named = |ids: &[usize]| {
            ids.iter()
                .map(|&id| labels.names[id].clone())
                .collect::<Vec<_>>()
        };
        let is_slip = |other: usize, used: usize| {
            let odd = names::key(&labels.names[other]);
            let usual = names::key(&labels.names[used]);
            let is_near =
                odd.is_empty() || odd.contains(&usual) || closest(&odd, [usual.as_str()]).is_some();
            let is_rare =
                rows[other] * SLIP_RARITY <= rows[used] || (rows[other] == 1 && rows[used] > 1);
            odd == usual || (is_near && is_rare)
        };
        let title = self.frame.title(*column);
        for &other in &others {
            if let Some(&usual) = used.iter().find(|&&used| is_slip(other, used)) {
                let row = labels
                    .ids
                    .iter()
                    .position(|&id| id as usize == other)
                    .unwrap_or(0);
                let odd = quoted(&labels.names[other]);
                let usual = quoted(&labels.names[usual]);
                let message = format!(
                    "line {} has {odd} under {}. If that means {usual}, correct the file.",
                    self.frame.line(row),
                    quoted(&title)
                );
                return Err(ask(
                    message,
                    [set(
                        "It is something else",
                        &["only", &title],
                        words(&named(&used)),
                    )],
                ));
            }
        }
        if !others.is_empty() {
            self.note(format!(
                "The rows of {} are not used.",
                listed(named(&others))
            ));
        }
        Ok(())
    }

    /// What the file is expected to call one of the model's names.
    pub fn spellings<'a>(&'a self, name: &'a String) -> &'a [String] {
        self.mapping
            .columns
            .get(name)
            .map_or(std::slice::from_ref(name), |headers| &headers.0)
    }

    /// The columns headed by a name: none, one, or its replicates.
    fn headed(&self, name: &String) -> Result<Vec<usize>> {
        let frame = &self.frame;
        let is_mapped = self.mapping.columns.contains_key(name);
        // A state `T` must not take the time `t`, nor `s` the column of another state `S`.
        let is_spoken_for = |column: usize| {
            let header = names::bare(&frame.headers[column]);
            let mut others = self
                .wanted
                .required
                .iter()
                .chain(&self.wanted.optional)
                .flat_map(|other| self.spellings(other));
            header != name
                && ((self.wanted.timed && header == "t")
                    || others.any(|other| other == header || *other == frame.headers[column]))
        };
        let mut columns = Vec::new();
        for spelling in self.spellings(name) {
            let mut found = frame.find(spelling);
            found.retain(|&column| is_mapped || !is_spoken_for(column));
            let is_only_name = match &self.wanted.required[..] {
                [] => self.wanted.optional.len() == 1,
                required => required == std::slice::from_ref(name),
            };
            found.extend(
                frame
                    .unnamed
                    .filter(|_| found.is_empty() && is_only_name && !is_mapped),
            );
            match found[..] {
                [] if is_mapped => return Ok(Vec::new()),
                [] => {
                    let replicates = self.replicates_of(name, true);
                    columns.extend(replicates.iter().filter(|_| replicates.len() > 1));
                }
                [column] => columns.push(column),
                _ => {
                    let titles = frame.titles(&found);
                    let each = titles
                        .iter()
                        .map(|title| set(title, &["columns", name], title));
                    let all = set("All, as replicates", &["columns", name], words(&titles));
                    return Err(ask(
                        format!("{} could each be `{name}`. Which is it?", listed(&titles)),
                        each.chain([all]),
                    ));
                }
            }
        }
        Ok(columns)
    }

    pub fn replicates_of(&self, name: &str, outright: bool) -> Vec<usize> {
        let says = |column: &usize| {
            names::replicate_of(name, &self.frame.headers[*column])
                .is_some_and(|said| said || !outright)
        };
        (0..self.frame.width()).filter(says).collect()
    }

    fn labelled(&self, name: &String, labels: &Labels) -> Vec<u32> {
        let found = self
            .spellings(name)
            .iter()
            .map(|spelling| Some(*names::nearest(spelling, &labels.names).first()? as u32));
        let found: Vec<u32> = found.collect::<Option<_>>().unwrap_or_default();
        // As with headers, a label spelt exactly like another of the model's names belongs to that one.
        let is_another = |label: &String| {
            label != name
                && self
                    .wanted
                    .required
                    .iter()
                    .chain(&self.wanted.optional)
                    .any(|other| other == label)
        };
        let is_free = self.mapping.columns.contains_key(name)
            || !found
                .iter()
                .any(|&id| is_another(&labels.names[id as usize]));
        if is_free { found } else { Vec::new() }
    }

    /// The text columns whose labels repeat or are few, and so could name variables.
    pub fn label_columns(&self, taken: &[usize]) -> impl Iterator<Item = (usize, Labels)> {
        let texts = (0..self.frame.width())
            .filter(|column| self.frame.kinds[*column] == Kind::Text && !taken.contains(column));
        let few = texts.filter(|&column| {
            Labels::of(self.frame.cells(column).take(2 * MOST_VARIABLES))
                .names
                .len()
                <= MOST_VARIABLES
        });
        few.map(|column| (column, self.labels(column)))
            .filter(|(_, labels)| labels.names.len() <= MOST_VARIABLES)
    }

    /// The column whose labels include the most of the names that no header has.
    fn variables(&self, absent: &[&String], taken: &[usize]) -> Option<(usize, Labels)> {
        // Beside columns of their own, a state `A` that is also a treatment's label is a coincidence.
        let is_needed = |name: &&String| {
            taken.is_empty()
                || self.wanted.required.contains(name)
                || self.mapping.columns.contains_key(*name)
        };
        absent.iter().find(|name| is_needed(name))?;
        let found = |labels: &Labels| {
            absent
                .iter()
                .filter(|name| !self.labelled(name, labels).is_empty())
                .count()
        };
        self.label_columns(taken)
            .filter(|(_, labels)| found(labels) > 0)
            .min_by_key(|(_, labels)| std::cmp::Reverse(found(labels)))
    }

    /// The numeric columns that no name, time or group accounts for.
    pub fn spare_columns(&self, taken: &[usize]) -> Vec<usize> {
        let frame = &self.frame;
        let named = self
            .mapping
            .time
            .iter()
            .chain(&self.mapping.group)
            .flat_map(|words| &words.0);
        let named: Vec<usize> = named
            .flat_map(|word| frame.find(word))
            .chain(taken.iter().copied())
            .collect();
        let is_time = |column: usize| self.wanted.timed && frame.is_time(column);
        (0..frame.width())
            .filter(|&column| {
                frame.is_numeric(column) && !named.contains(&column) && !is_time(column)
            })
            .collect()
    }

    fn values_column(&self, taken: &[usize]) -> Result<usize> {
        let frame = &self.frame;
        if let Some(header) = &self.mapping.values {
            return frame.named_by("values", header);
        }
        let spare = self.spare_columns(taken);
        let those = |test: fn(&str) -> bool| -> Vec<usize> {
            spare
                .iter()
                .copied()
                .filter(|&column| test(&frame.headers[column]))
                .collect()
        };
        match (
            &those(|header| !header.is_empty() && !names::is_group(header))[..],
            &those(names::is_values)[..],
        ) {
            (&[column], _) | (_, &[column]) => Ok(column),
            _ => {
                let message = format!(
                    "each row measures one of the model's names. {} Which holds the measurement?",
                    frame.listing()
                );
                Err(ask(
                    message,
                    frame
                        .titles(&spare)
                        .iter()
                        .map(|title| set(title, &["values"], title)),
                ))
            }
        }
    }
}
