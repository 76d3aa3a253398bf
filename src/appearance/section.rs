//! The section's keys. It is read by hand, which takes less code in the first download than a derived reader.

use super::kind::FigureKind;
use crate::error::{Error, Kind, Result};
use indexmap::IndexMap;
use toml_edit::{Document, Item, TableLike};

pub const SECTION: &str = "figures";
const LABELS: &str = "labels";
const OPTIONS: [&str; 4] = ["log", "hide", "together", "page"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Appearance {
    /// What every figure calls a quantity, in place of its name or its header in the file.
    pub labels: IndexMap<String, String>,
    options: Vec<(FigureKind, FigureOptions)>,
}

/// The options of one figure. A name that the figure does not have is passed over, so that a model can change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FigureOptions {
    /// The quantities that have a log axis.
    pub log: Vec<String>,
    pub hide: Vec<String>,
    /// Replicates share a panel.
    pub together: bool,
    /// Which replicates have panels, where there is no room for all. It counts from 0, and in a study from 1.
    pub page: usize,
}

impl Appearance {
    /// That of a study's text, or the default if that cannot be read. Running the study says why.
    pub fn of(study: &str) -> Self {
        let document = Document::parse(study.trim_start_matches('\u{feff}')).ok();
        let section = document.as_ref().and_then(|study| study.get(SECTION));
        section
            .and_then(|section| Self::read(section).ok())
            .unwrap_or_default()
    }

    pub fn read(section: &Item) -> Result<Self> {
        let mut appearance = Self::default();
        for (key, item) in table(section, SECTION)?.iter() {
            let path = format!("{SECTION}.{key}");
            if key == LABELS {
                appearance.labels = labels(item, &path)?;
                continue;
            }
            let kinds = || FigureKind::ALL.iter().copied();
            let known = kinds().map(FigureKind::name).chain([LABELS]);
            let kind = kinds().find(|kind| kind.name() == key);
            let kind = kind.ok_or_else(|| unknown(key, SECTION, known.collect()))?;
            let options = FigureOptions::read(item, &path)?;
            appearance.options.push((kind, options));
        }
        Ok(appearance)
    }

    /// The default, but with the replicates of one figure in one panel.
    pub fn together(kind: FigureKind) -> Self {
        let options = FigureOptions {
            together: true,
            ..FigureOptions::default()
        };
        Self {
            options: vec![(kind, options)],
            ..Self::default()
        }
    }

    pub fn options(&self, kind: FigureKind) -> FigureOptions {
        let own = self.options.iter().find(|(known, _)| *known == kind);
        own.map(|(_, options)| options.clone()).unwrap_or_default()
    }
}

impl FigureOptions {
    fn read(item: &Item, path: &str) -> Result<Self> {
        let mut options = Self::default();
        for (key, item) in table(item, path)?.iter() {
            let misfit = |wanted| misfit(&format!("{path}.{key}"), wanted);
            let list = || names(item).ok_or_else(|| misfit("a list of names, such as `[\"x\"]`"));
            match key {
                "log" => options.log = list()?,
                "hide" => options.hide = list()?,
                "together" => {
                    options.together = item.as_bool().ok_or_else(|| misfit("true or false"))?
                }
                "page" => {
                    let before = item.as_integer().and_then(|page| page.checked_sub(1));
                    let before = before.and_then(|it| usize::try_from(it).ok());
                    options.page = before.ok_or_else(|| misfit("a whole number, from 1"))?
                }
                _ => return Err(unknown(key, path, OPTIONS.to_vec())),
            }
        }
        Ok(options)
    }

    pub fn is_log(&self, name: &str) -> bool {
        self.log.iter().any(|known| known == name)
    }

    pub fn hides(&self, name: &str) -> bool {
        self.hide.iter().any(|known| known == name)
    }
}

fn labels(item: &Item, path: &str) -> Result<IndexMap<String, String>> {
    let mut labels = IndexMap::new();
    for (name, label) in table(item, path)?.iter() {
        let misfit = || misfit(&format!("{path}.{name}"), "text in quotes");
        labels.insert(name.into(), label.as_str().ok_or_else(misfit)?.into());
    }
    Ok(labels)
}

fn names(item: &Item) -> Option<Vec<String>> {
    let items = item.as_array()?.iter();
    items.map(|name| name.as_str().map(Into::into)).collect()
}

fn table<'a>(item: &'a Item, path: &str) -> Result<&'a dyn TableLike> {
    item.as_table_like()
        .ok_or_else(|| misfit(path, "a table of keys"))
}

fn misfit(path: &str, wanted: &str) -> Error {
    Error::new(format!("`{path}` must be {wanted}."))
}

fn unknown(key: &str, path: &str, known: Vec<&str>) -> Error {
    let message = format!("There is no key `{key}` under `{path}`.");
    Error::of(Kind::UnknownKey, message)
        .hint(format!("Choose from {}.", known.join(", ")))
        .suggest(key, known)
}
