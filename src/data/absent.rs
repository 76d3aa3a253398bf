//! The question about a name that the file does not have, with the likeliest answers first.

use super::columns::Layout;
use super::names;
use super::question::{ask, listed, quoted, set, uncapitalised, words};
use super::reading::Reading;
use crate::error::{Choice, Error, closest};
use toml_edit::InlineTable;

/// A text column with more labels than this is unlikely to name what each row measures.
const MOST_LABELS: usize = 12;

impl Reading<'_> {
    /// For a file with no header and just enough columns, the choice that takes them in the model's order.
    fn in_order(&self, spare: &[usize]) -> Option<Choice> {
        let names = if self.wanted.required.is_empty() {
            &self.wanted.optional
        } else {
            &self.wanted.required
        };
        let has_time = !self.wanted.timed
            || self.mapping.time.is_some()
            || (0..self.frame.width()).any(|column| self.frame.is_time(column));
        let columns = spare
            .get(usize::from(!has_time)..)
            .filter(|rest| self.frame.is_headless() && rest.len() == names.len())?;
        let order: Vec<&str> = (!has_time)
            .then_some("time")
            .into_iter()
            .chain(names.iter().map(String::as_str))
            .collect();
        let columns = InlineTable::from_iter(names.iter().zip(self.frame.titles(columns)));
        Some(set(
            format!("In order: {}", order.join(", ")),
            &["columns"],
            columns,
        ))
    }

    pub fn absent(&self, name: &String, taken: &[usize], layout: &Layout) -> Error {
        let spellings = self.spellings(name);
        let sought = spellings
            .iter()
            .find(|spelling| self.frame.find(spelling).is_empty())
            .unwrap_or(name);
        let spare = self.spare_columns(taken);
        let mut offered = self.frame.titles(&spare);
        let mut listing = self.frame.listing();
        if let Some((column, labels)) = &layout.variables {
            listing.pop();
            listing += &format!(
                ", and the labels under {} are {}.",
                quoted(&self.frame.title(*column)),
                listed(&labels.names)
            );
            let unused = |&(id, _): &(u32, &String)| {
                layout.sources.iter().all(|source| source.label != Some(id))
            };
            offered = (0..)
                .zip(&labels.names)
                .filter(unused)
                .map(|(_, label)| label.clone())
                .collect();
        } else if spare.len() == 1 && taken.is_empty() {
            offered.extend(
                self.label_columns(taken)
                    .filter(|(_, labels)| {
                        labels.names.len() <= MOST_LABELS && !labels.names.contains(&String::new())
                    })
                    .flat_map(|(_, labels)| labels.names),
            );
        }
        let likeliest =
            closest(sought, offered.iter().map(|title| names::bare(title))).map(String::from);
        offered.sort_by_key(|title| {
            (
                Some(names::bare(title)) != likeliest.as_deref(),
                names::is_time(title),
            )
        });
        let replicates = self.frame.titles(&self.replicates_of(name, false));
        let as_replicates = |titles: &[String]| {
            let label = format!("Use {} as replicates", titles.join(", "));
            set(label, &["columns", name], words(titles))
        };
        let together = (replicates.len() > 1).then(|| as_replicates(&replicates));
        let together = together.or_else(|| self.in_order(&spare).filter(|_| taken.is_empty()));
        let mut together = Vec::from_iter(together);
        if together.is_empty() && layout.variables.is_none() {
            let likely = self
                .families_among(&spare)
                .into_iter()
                .filter(|family| family.is_likely);
            together
                .extend(likely.map(|family| as_replicates(&self.frame.titles(&family.members))));
        }
        let each = offered
            .iter()
            .map(|title| set(title, &["columns", name], title));
        let sought = match &self.wanted.optional[..] {
            states @ [_, _, ..]
                if layout.sources.is_empty()
                    && self.wanted.required.is_empty()
                    && sought == name =>
            {
                format!("like any of {}", listed(states))
            }
            _ => quoted(sought),
        };
        if offered.is_empty() {
            return Error::new(format!("no column is named {sought}. {listing}"));
        }
        // Buttons list the columns anyway, so only the typed answers do.
        let error = ask(
            format!("no column is named {sought}. Which holds `{name}`?"),
            together.into_iter().chain(each),
        );
        let answers = format!(
            "{}; {}",
            listing.trim_end_matches('.'),
            uncapitalised(error.typed_answers.as_deref().unwrap_or_default())
        );
        error.typed_answers(answers)
    }
}
