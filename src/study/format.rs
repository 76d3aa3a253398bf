//! The study file's keys. A key that is not known is an error, so a slip never passes for a default.

use super::dates::Dates;
use crate::appearance::{self, Appearance};
use crate::data::{Mapping, PlainMapping, Words};
use crate::error::{Error, Kind, Place, Result, Text};
use crate::{infer, learn, solve};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use toml_edit::{Document, DocumentMut, Item, Table};

const FORMAT: i64 = 1;

/// The files that a study may name. Cloning shares their bytes.
pub type Files = std::collections::BTreeMap<String, bytes::Bytes>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Study {
    #[serde(default)]
    pub format: Option<u32>,
    #[serde(default)]
    pub title: String,
    #[serde(default = "first_seed")]
    pub seed: u64,
    pub model: String,
    #[serde(default)]
    pub solver: solve::Settings,
    pub data: Option<DataSection>,
    pub simulate: Option<SimulateSection>,
    #[serde(skip_deserializing)]
    pub infer: Option<infer::Settings>,
    #[serde(skip_deserializing)]
    pub learn: Option<learn::Settings>,
    #[serde(skip_deserializing)]
    pub sweep: Option<SweepSection>,
    /// A key that holds a date is NaN above, until the study is put on its data's calendar.
    #[serde(skip_deserializing)]
    pub dates: Dates,
}

/// What the first plot needs little of. It is read apart, so that the poster holds no code to read it all.
#[derive(Deserialize)]
struct Details {
    mapping: Mapping,
    infer: Option<infer::Settings>,
    learn: Option<learn::Settings>,
    sweep: Option<SweepSection>,
}

const TASKS: [&str; 3] = ["infer", "learn", "sweep"];

fn first_seed() -> u64 {
    1
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataSection {
    pub file: Option<String>,
    pub text: Option<String>,
    pub truth: IndexMap<String, f64>,
    pub model: Option<String>,
    pub rows: Option<u32>,
    pub until: Option<f64>,
    pub every: Option<f64>,
    pub times: Option<Vec<f64>>,
    pub noise: Option<f64>,
    pub relative_noise: Option<f64>,
    pub seed: Option<u64>,
    /// For each factor, how many levels it has, or their names.
    pub levels: IndexMap<String, Words>,
    /// How many replicates each combination of levels has.
    pub replicates: Option<u32>,
    /// For each input: a number, a table of `times` and `values`, or a list of either.
    pub inputs: IndexMap<String, serde_json::Value>,
    /// Every other key of the section.
    #[serde(skip_deserializing)]
    pub mapping: Mapping,
}

pub const DATA_KEYS: [&str; 14] = [
    "file",
    "text",
    "truth",
    "model",
    "rows",
    "until",
    "every",
    "times",
    "noise",
    "relative_noise",
    "seed",
    "levels",
    "replicates",
    "inputs",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimulateSection {
    pub until: Option<f64>,
    pub every: Option<f64>,
    pub grid: Option<f64>,
    /// How many runs of a random model are summed up.
    pub runs: Option<u32>,
    /// For some of the unknowns. The rest are at their prior medians.
    pub values: IndexMap<String, f64>,
    /// A number of the model, and the range over which its equilibria are followed.
    pub along: IndexMap<String, [f64; 2]>,
    /// The length of a run that neither `until` nor data decide, where it is held the same for several studies.
    #[serde(skip)]
    pub default_span: Option<f64>,
}

/// The values under `vary` and `variants` may be any TOML, so the sweep reads them from the text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SweepSection {
    pub vary: serde_json::Value,
    pub variants: serde_json::Value,
    pub repeats: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Simulate,
    Infer,
    Learn,
}

impl Study {
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_with(text, from_table)
    }

    /// As if `[infer]` and `[learn]` had no keys, and there were no `[sweep]`. It fails unless the mapping is plain.
    pub fn parse_for_first_plot(text: &str) -> Result<Self> {
        Self::parse_with(text, |mut details| {
            let mapping = details
                .remove("mapping")
                .and_then(|it| it.into_table().ok());
            Ok(Details {
                mapping: from_table::<PlainMapping>(mapping.unwrap_or_default())?.into(),
                infer: details.contains_key("infer").then(Default::default),
                learn: details.contains_key("learn").then(Default::default),
                sweep: None,
            })
        })
    }

    fn parse_with(text: &str, read_details: fn(Table) -> Deserialized<Details>) -> Result<Self> {
        crate::data::check_size("the study", text.len() as u64)?;
        let text = text.trim_start_matches('\u{feff}');
        let placed = |error: Error, bytes: Option<_>| Error {
            place: bytes.map(|bytes| Place::of(Text::Study, text, bytes)),
            ..error
        };
        let document = Document::parse(text).map_err(|cause| {
            let error = Error::new(format!(
                "This is not valid TOML: {}.",
                cause.message().trim().replace('\n', "; ")
            ));
            placed(
                error.hint(
                    "Text goes in quotes, and a model between `model = \"\"\"` and `\"\"\"`.",
                ),
                cause.span(),
            )
        })?;
        let mut root = document.as_table().clone();
        if let Some(format) = root
            .get("format")
            .and_then(Item::as_integer)
            .filter(|&format| format != FORMAT)
        {
            let error = Error::new(format!(
                "The study is in format {format}, and this version reads format {FORMAT}."
            ));
            return Err(error.hint("Open it in a newer version of Isocline."));
        }
        if let Some(section) = root.remove(appearance::SECTION) {
            Appearance::read(&section)?;
        }
        let dates = Dates::take(&mut root)?;
        let mut mapping = Table::new();
        if let Some(data) = root.get_mut("data")
            && let Ok(mut own) = data.clone().into_table()
        {
            mapping = own.clone();
            own.retain(|key, _| DATA_KEYS.contains(&key));
            mapping.retain(|key, _| !DATA_KEYS.contains(&key));
            *data = Item::Table(own);
        }
        let mut details = Table::new();
        details.insert("mapping", Item::Table(mapping));
        for (key, section) in TASKS.iter().filter_map(|name| root.remove_entry(name)) {
            details.insert_formatted(&key, section);
        }
        let explained = |cause: toml_edit::de::Error| {
            placed(
                explain(cause.message()),
                cause.span().filter(|bytes| !bytes.is_empty()),
            )
        };
        let mut study: Self = from_table(root).map_err(explained)?;
        let details = read_details(details).map_err(explained)?;
        if let Some(data) = &mut study.data {
            data.mapping = details.mapping;
        }
        Ok(Self {
            infer: details.infer,
            learn: details.learn,
            sweep: details.sweep,
            dates,
            ..study
        })
    }

    /// What the study, or each case of its sweep, does: the last of the sections that is present.
    pub fn verb(&self) -> Verb {
        match (&self.learn, &self.infer) {
            (Some(_), _) => Verb::Learn,
            (None, Some(_)) => Verb::Infer,
            (None, None) => Verb::Simulate,
        }
    }
}

type Deserialized<T> = std::result::Result<T, toml_edit::de::Error>;

fn from_table<T: DeserializeOwned>(table: Table) -> Deserialized<T> {
    toml_edit::de::from_document(DocumentMut::from(table))
}

/// Puts serde's complaint in plain words.
fn explain(complaint: &str) -> Error {
    let mut quoted = complaint.split('`').skip(1).step_by(2);
    let typed = quoted.next().unwrap_or_default();
    let mut known = quoted.collect::<Vec<_>>();
    // Whatever the `[data]` section does not know itself was offered to its mapping.
    if known.contains(&"columns") {
        known.extend(DATA_KEYS);
    }
    if known.contains(&"solver") {
        known.extend(TASKS);
        known.push(appearance::SECTION);
    }
    let choices = format!("Choose from {}.", known.join(", "));
    if complaint.starts_with("unknown field") {
        Error::of(Kind::UnknownKey, format!("There is no key `{typed}` here."))
            .hint(choices)
            .suggest(typed, known)
    } else if complaint.starts_with("unknown variant") {
        Error::new(format!("`{typed}` is not a choice here."))
            .hint(choices)
            .suggest(typed, known)
    } else if complaint.starts_with("missing field") {
        Error::new(format!("The study has no `{typed}`."))
            .hint("The model goes above the first `[section]`.")
    } else {
        let plain = [
            ("f64", "a number"),
            ("u64", "a whole number, 0 or more"),
            ("u32", "a whole number, 0 or more"),
            ("invalid type: ", ""),
            ("invalid value: ", ""),
        ];
        let complaint = plain
            .iter()
            .fold(complaint.to_string(), |text, (rust, words)| {
                text.replace(rust, words)
            });
        Error::new(format!("This value does not fit: {}.", complaint.trim()))
    }
}
