//! What a study says about reading its file. Every key is optional, and overrides a guess or answers a question.

use crate::table::Date;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// The study's `time` for evenly spaced rows that have none.
pub const ROW_NUMBER: &str = "(row number)";
/// The study's `group` for runs that are stacked with no label: a new one begins wherever the time goes back.
pub const RESTARTS: &str = "(time restarts)";
/// The study's `start` for each group's own first row, which is also the default.
pub const FIRST_ROW: &str = "first";

/// The reading keys of a study's `[data]` section.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    /// The header of the time column, or those of the columns that a date is spread over.
    pub time: Option<Words>,
    /// The headers that tell replicates apart. An empty list makes the file one series.
    pub group: Option<Words>,
    /// The header for each of the model's names. Several headers are replicates.
    pub columns: BTreeMap<String, Words>,
    /// In a long layout, the header of the column that holds the measurements.
    pub values: Option<String>,
    /// The time of `x(0)`, or [`FIRST_ROW`].
    pub start: Option<Word>,
    /// What dates are counted from.
    pub origin: Option<Origin>,
    /// Which side of an event a row at its time sees.
    pub at_events: Option<AtEvents>,
    /// The window of times to keep, ends included.
    pub from: Option<Word>,
    pub to: Option<Word>,
    /// Keeps the rows that hold one of these values under each of these headers.
    pub only: BTreeMap<String, Words>,
    /// Lines of the file to leave out.
    pub omit: Vec<u32>,
    /// For each of the model's names, the lines on which its value counts as missing.
    pub ignore: BTreeMap<String, Vec<u32>>,
    /// Codes for a missing value, beyond the usual ones.
    pub missing: Words,
    /// Numbers such as -999 that look like those codes but were measured.
    pub measured: Words,
    /// For each of the model's names, the limit that cells such as `BLQ` lie below, and that those such as `>ULOQ` lie above.
    pub lower_limit: BTreeMap<String, f64>,
    pub upper_limit: BTreeMap<String, f64>,
    /// The model's names whose values are rounded to whole numbers.
    pub round: Words,
    pub decimal: Option<Decimal>,
    pub dates: Option<DateOrder>,
    /// For dates without a year: that of the first, or `leap` or `common` for the length of its February.
    pub year: Option<Word>,
    /// Whether a time without a year passes into the next one where it goes back, as from week 52 to week 1.
    pub rollover: Option<bool>,
    /// The unit of times that are written `h:mm:ss`.
    pub clock: Option<ClockUnit>,
    pub delimiter: Option<char>,
    /// The line that names the columns, or 0 if none does.
    pub header: Option<u32>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// What to do with the rows that are hidden in it.
    pub hidden: Option<Hidden>,
}

impl Mapping {
    /// The study's `start`, unless it leaves each group to start at its own first row.
    pub fn start_time(&self) -> Option<&Word> {
        self.start.as_ref().filter(|word| word.0 != FIRST_ROW)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Word", into = "Word")]
pub enum Origin {
    /// The file's earliest date.
    First,
    Start,
    Date(Date),
}

impl TryFrom<Word> for Origin {
    type Error = &'static str;

    fn try_from(Word(word): Word) -> Result<Self, Self::Error> {
        match &word[..] {
            "first" => Ok(Self::First),
            "start" => Ok(Self::Start),
            date => Date::parse(date)
                .map(Self::Date)
                .ok_or("expected \"first\", \"start\" or a date such as 2024-01-31"),
        }
    }
}

impl From<Origin> for Word {
    fn from(origin: Origin) -> Self {
        Self(match origin {
            Origin::First => "first".into(),
            Origin::Start => "start".into(),
            Origin::Date(date) => date.to_string(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AtEvents {
    Before,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decimal {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
    /// A month and its year, as in `Jan-24`.
    My,
    /// Cells such as `10.02` are not dates.
    Numbers,
}

impl DateOrder {
    /// As the study writes it.
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Dmy => "dmy",
            Self::Mdy => "mdy",
            Self::Ymd => "ymd",
            Self::My => "my",
            Self::Numbers => "numbers",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClockUnit {
    Hours,
    Minutes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hidden {
    Use,
    Omit,
}

/// Text, a number or a date in the study, kept as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Word(pub String);

/// One [`Word`] or a list of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Words(pub Vec<String>);

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        // A task's bytes do not say what they hold, so only a study's text can be lenient.
        if input.is_human_readable() {
            input.deserialize_any(AnyWords)
        } else {
            Vec::deserialize(input)
        }
        .map(Self)
    }
}

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if !input.is_human_readable() {
            return String::deserialize(input).map(Self);
        }
        let [word] = input
            .deserialize_any(AnyWords)?
            .try_into()
            .map_err(|_| de::Error::custom("expected one value"))?;
        Ok(Self(word))
    }
}

struct AnyWords;

impl<'de> Visitor<'de> for AnyWords {
    type Value = Vec<String>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("text, a number or a date")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(vec![text.into()])
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(vec![number.to_string()])
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(vec![number.to_string()])
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(vec![number.to_string()])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .map(|item| item.map(|Word(word)| word))
            .collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        let date = toml_edit::Datetime::deserialize(de::value::MapAccessDeserializer::new(entries));
        Ok(vec![
            date.map_err(|_| de::Error::invalid_type(de::Unexpected::Map, &self))?
                .to_string(),
        ])
    }
}

/// The columns that a model looks for, under the model's names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wanted {
    pub required: Vec<String>,
    /// Taken if the file has them. With no required names, at least one of these must be found.
    pub optional: Vec<String>,
    /// Rows of cycles, or of a model without states, have no time and keep their order.
    pub timed: bool,
    /// The names whose cells are listed in [`super::Series::left_out`] when the study keeps them out of the series.
    pub history: Vec<String>,
    /// Columns of labels, each of which has one value in a replicate.
    pub factors: Vec<String>,
    /// The required names that are not measurements, and those of them whose rows set off events.
    pub inputs: Vec<String>,
    pub doses: Vec<String>,
}
