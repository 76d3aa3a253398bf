//! Fits a template to a user's data: it maps their columns to its states, and scales its priors to their units.
//!
//! A template is a study that observes `x`, or `x` and `y`, which take the columns' names. A name such as `x_peak` is
//! replaced by that scale of the column. A line that ends in a comment such as `# if counts` or `# unless wide` is
//! kept only if the columns are so. `dose` and `treatment` stand for the columns that have such headers.

use super::draft::Draft;
use super::roles::{AMOUNT, DOSE, Roles, TREATMENT};
use super::scales::Column;
use crate::data::{self, Mapping, Origin, Quantity, Series, Wanted};
use crate::error::{Choice, Error, Result};
use crate::math::significant;
use crate::model::Model;
use crate::model::syntax::{Token, tokens};
use crate::study::format::{DataSection, Files, Study};
use crate::study::observed::{self, Observed};
use crate::study::review;
use crate::work::{Context, Task};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use toml_edit::{Array, Key};

pub const TEMPLATES: &[&str] = include!("../../../examples/starters/starters.list");

const NAMES: [&str; 2] = ["x", "y"];
/// A longer header would swamp the equations.
const LONGEST_NAME: usize = 16;

/// Lists what a study's file measures, whatever its model would make of it.
#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub text: String,
    pub files: Files,
    /// What has been answered since. The study itself is left as it is.
    pub answers: Vec<Choice>,
}

#[derive(Serialize, Deserialize)]
pub struct Starter {
    /// The study whose data, and way of reading them, are kept.
    pub text: String,
    pub files: Files,
    pub answers: Vec<Choice>,
    pub template: String,
    /// For `x` and `y`.
    pub columns: Vec<Quantity>,
}

impl Task for Survey {
    const NAME: &'static str = "survey";
    type Output = Vec<Quantity>;

    async fn run(self, _: &Context) -> Result<Vec<Quantity>> {
        let mut keys = reading_keys(&self.text, &self.answers)?;
        keys.remove("data.columns");
        let section = section_of(&keys)?;
        let (name, bytes) = source(&section, &self.files)?;
        data::quantities(name, bytes, &section.mapping)
    }
}

impl Task for Starter {
    const NAME: &'static str = "starter";
    /// The text of a study that raises no question. Any that it would is the error, to be answered in `answers`.
    type Output = String;

    async fn run(mut self, context: &Context) -> Result<String> {
        let needed = columns_needed(&self.template);
        self.columns.truncate(needed);
        if self.columns.len() < needed || (needed == 2 && self.columns[0] == self.columns[1]) {
            return Err(Error::new("This model needs two different columns."));
        }
        let keys = reading_keys(&self.text, &self.answers)?;
        let section = section_of(&keys)?;
        let (file, bytes) = source(&section, &self.files)?;
        let mut draft = Draft::parse(&self.template)?;
        let template = draft.string("model").unwrap_or_default();
        let is_wanted = |role: &str| mentions(template, role);
        let roles = Roles::find(bytes, &self.mapping(&section.mapping), is_wanted);
        if roles.is_a_treatment(&self.columns[0]) {
            let mut all = data::quantities(file, bytes, &section.mapping)?.into_iter();
            if let Some(values) = all.find(|it| it.label_of.is_none()) {
                self.columns[0] = values;
            }
        }
        let mapping = self.mapping(&section.mapping);
        let titles = self.columns.iter().map(|it| it.title.clone());
        let wanted = Wanted {
            required: titles.chain(roles.dose.clone()).collect(),
            timed: true,
            factors: Vec::from_iter(roles.treatment.clone()),
            inputs: Vec::from_iter(roles.dose.clone()),
            doses: Vec::from_iter(roles.dose.clone().filter(|name| name == AMOUNT)),
            ..Wanted::default()
        };
        let series = data::read(file, bytes, &mapping, &wanted)?;

        let equations = self.scaled(template, &series, &roles)?;
        let names = self.names(&equations);
        let words = NAMES.into_iter().zip(names.iter().cloned()).collect();
        draft.set("model", reworded(&equations, &words));
        // A template's own start, such as the time of a dose, means nothing among dates. Without one, its starts are
        // sized from the first row, so that is where they belong.
        let has_start = draft.has("data.start") && !series.is_dated;
        if !has_start {
            draft.remove("data");
        }
        self.write_keys(&mut draft, &keys, &section.mapping, &mapping, &names);
        let is_late = series.groups.iter().any(|group| group.start != 0.0);
        if mapping.start.is_none() && is_late && !has_start {
            draft.set("data.start", data::FIRST_ROW);
        }
        let rewrites = self.answers.iter().filter(|it| it.rewrites_model());
        rewrites.for_each(|answer| draft.choose(answer));

        let text = draft.to_string();
        let study = Study::parse(&text)?;
        let model = Model::parse(&study.model)?;
        self.check_totals(&model, &series)?;
        let observed = Observed::of(&study, &model, &self.files, context).await?;
        review::review(&study, &model, observed.as_deref())?;
        Ok(text)
    }
}

pub fn columns_needed(template: &str) -> usize {
    let draft = Draft::parse(template).unwrap_or_default();
    let source = draft.string("model").unwrap_or_default();
    NAMES.iter().filter(|name| mentions(source, name)).count()
}

/// The answers that still apply once another model or other columns are chosen.
pub fn lasting(answers: &mut Vec<Choice>) {
    answers.retain(|answer| !answer.rewrites_model());
}

impl Starter {
    /// The way to read the chosen columns, each under its title.
    fn mapping(&self, old: &Mapping) -> Mapping {
        let mut mapping = old.clone();
        mapping.columns.clear();
        mapping.ignore.clear();
        for quantity in &self.columns {
            let is_own = |name: &String| match old.columns.get(name) {
                _ if *name == quantity.title => true,
                Some(headers) => headers.0 == quantity.headers,
                None => data::is_same_name(name, &quantity.name),
            };
            let own = old.ignore.iter().filter(|(name, _)| is_own(name));
            let lines = own.flat_map(|(_, lines)| lines).copied().collect();
            mapping.ignore.insert(quantity.title.clone(), lines);
            mapping.columns.insert(
                quantity.title.clone(),
                data::Words(quantity.headers.clone()),
            );
            // Labels that now name quantities no longer tell replicates apart.
            if let (Some(group), Some(column)) = (&mut mapping.group, &quantity.label_of) {
                group.0.retain(|word| !data::is_same_name(word, column));
            }
        }
        mapping
    }

    fn write_keys(
        &self,
        draft: &mut Draft,
        keys: &Draft,
        old: &Mapping,
        new: &Mapping,
        names: &[String],
    ) {
        let section = keys.get("data");
        let entries = section
            .iter()
            .filter_map(|it| it.as_inline_table())
            .flatten();
        for (key, value) in entries.filter(|(key, _)| !["columns", "ignore"].contains(key)) {
            draft.set(&format!("data.{key}"), value.clone().decorated(" ", ""));
        }
        if let Some(group) = new.group.as_ref().filter(|_| new.group != old.group) {
            draft.set("data.group", Array::from_iter(&group.0));
        }
        for (name, quantity) in names.iter().zip(&self.columns) {
            let name = Key::new(name);
            draft.set(
                &format!("data.columns.{name}"),
                data::words(&quantity.headers),
            );
            let lines = &new.ignore[&quantity.title];
            if !lines.is_empty() {
                let lines = lines.iter().map(|&line| i64::from(line));
                draft.set(&format!("data.ignore.{name}"), Array::from_iter(lines));
            }
        }
    }

    /// The template's model with the lines that suit the data, and with their scales.
    fn scaled(&self, template: &str, series: &Series, roles: &Roles) -> Result<String> {
        let columns: Vec<_> = self
            .columns
            .iter()
            .map(|it| Column::of(series, &it.title))
            .collect();
        let doses = roles.dose.as_ref().map(|name| Column::of(series, name));
        let doses = doses.unwrap_or_else(|| Column::of_one_value(1.0));
        let holds = |quality: &str| {
            let of_columns = || columns.iter().all(|column| column.is(quality));
            roles.is(quality, series).unwrap_or_else(of_columns)
        };
        let lines = template.lines().filter_map(|line| suited(line, holds));
        let source: String = lines.map(|line| format!("{line}\n")).collect();
        let mut scales = IndexMap::new();
        scales.extend(roles.dose.clone().map(|name| (DOSE, name)));
        scales.insert(TREATMENT, roles.treatment.clone().unwrap_or("group".into()));
        for word in tokens(&source).map(|(_, bytes)| &source[bytes]) {
            let Some((title, scale)) = word.split_once('_').and_then(|(name, scale)| {
                if name == DOSE {
                    return Some((roles.dose.as_deref().unwrap_or(DOSE), doses.scale(scale)?));
                }
                let index = NAMES.iter().position(|known| *known == name)?;
                Some((
                    &self.columns.get(index)?.title[..],
                    columns[index].scale(scale)?,
                ))
            }) else {
                continue;
            };
            if !scale.is_finite() {
                let message = format!(
                    "This model needs values that change over time, and `{title}` does not suit it."
                );
                return Err(Error::new(message)
                    .hint("All but Relaxation and the unknown rates also need them above 0."));
            }
            scales.insert(word, significant(scale, 1));
        }
        Ok(reworded(&source, &scales))
    }

    /// The file's own name for each column, where the model has room for it.
    fn names(&self, source: &str) -> Vec<String> {
        let mut names = Vec::new();
        for (name, quantity) in NAMES.into_iter().zip(&self.columns) {
            let is_free = |word: &String| {
                !mentions(source, word)
                    && !names.contains(word)
                    && Model::parse(&reworded(source, &[(name, word.clone())].into())).is_ok()
            };
            let word = identifier(&quantity.name).filter(is_free);
            names.push(word.unwrap_or(name.into()));
        }
        names
    }

    /// A running total, fitted as if it were new cases, would count each case again on every later row.
    fn check_totals(&self, model: &Model, series: &Series) -> Result<()> {
        let quantity = &self.columns[0];
        let is_total = || {
            quantity.is_running_total
                || Column::of(series, &quantity.title).is_like_a_running_total()
        };
        if model.lags.is_empty() || !is_total() {
            return Ok(());
        }
        let header = &quantity.headers[0];
        let message = format!(
            "`{header}` looks like a running total, and this model is for the new cases in each row."
        );
        Err(Error::new(message)
            .hint("Choose a column of new cases, or fit the total with Logistic growth."))
    }
}

/// A template's line without its condition, unless the data fail that.
fn suited(line: &str, holds: impl Fn(&str) -> bool) -> Option<&str> {
    for (mark, wanted) in [(" # if ", true), (" # unless ", false)] {
        if let Some((statement, quality)) = line.split_once(mark) {
            return (holds(quality) == wanted).then_some(statement);
        }
    }
    Some(line)
}

/// A study with no model, and with the keys of `[data]` that are about the file and not about the old model.
fn reading_keys(text: &str, answers: &[Choice]) -> Result<Draft> {
    let mut keys = Draft::default();
    keys.set("model", "");
    let data = Draft::parse(text)?.get("data");
    data.into_iter().for_each(|data| keys.set("data", data));
    keys.remove("data.at_events");
    if section_of(&keys)?.mapping.origin != Some(Origin::Start) {
        keys.remove("data.start");
    }
    let about_data = answers.iter().filter(|it| !it.rewrites_model());
    about_data.for_each(|answer| keys.choose(answer));
    Ok(keys)
}

fn section_of(keys: &Draft) -> Result<DataSection> {
    Ok(Study::parse(&keys.to_string())?.data.unwrap_or_default())
}

fn source<'a>(section: &'a DataSection, files: &'a Files) -> Result<(&'a str, &'a [u8])> {
    observed::source(section, files)?.ok_or(Error::new("The study reads no data."))
}

fn mentions(source: &str, word: &str) -> bool {
    tokens(source).any(|(_, bytes)| source[bytes] == *word)
}

/// A header as a name of the model language, if it makes a short one.
fn identifier(title: &str) -> Option<String> {
    let parts = data::bare(title)
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|part| !part.is_empty());
    let word = parts.collect::<Vec<_>>().join("_");
    let is_name = tokens(&word).map(|(token, _)| token).eq([Token::Name]);
    (is_name && word != "t" && word.chars().count() <= LONGEST_NAME).then_some(word)
}

fn reworded(source: &str, words: &IndexMap<&str, String>) -> String {
    let mut text = source.to_owned();
    for (_, bytes) in tokens(source).collect::<Vec<_>>().into_iter().rev() {
        if let Some(word) = words.get(&source[bytes.clone()]) {
            text.replace_range(bytes, word);
        }
    }
    text
}
