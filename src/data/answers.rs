//! A study's reading keys, one choice at a time, so that each can be kept or dropped when the file changes.

use super::question::{lines, listed, quoted};
use super::{AtEvents, FIRST_ROW, Hidden, Mapping, Origin, RESTARTS, ROW_NUMBER, Word, Words};

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Sheet(String),
    Delimiter,
    Header(u32),
    Hidden(Hidden),
    Omit(Vec<u32>),
    Ignore(String, Vec<u32>),
    Column(String, Vec<String>),
    Values(String),
    Only(String, Vec<String>),
    Missing(Vec<String>),
    Measured(Vec<String>),
    /// The key, and the name that it gives a limit.
    Limit(&'static str, String),
    Round(Vec<String>),
    /// How numbers or times are written: the key, and what it settles.
    Notation(&'static str, &'static str),
    Year(String),
    Time(Vec<String>),
    Group(Vec<String>),
    Start(String),
    Origin(Origin),
    AtEvents(AtEvents),
    From(String),
    To(String),
}

impl Answer {
    pub fn all(mapping: &Mapping) -> Vec<Self> {
        // With every field named, a new key cannot be forgotten here.
        let Mapping {
            time,
            group,
            columns,
            values,
            start,
            origin,
            at_events,
            from,
            to,
            only,
            omit,
            ignore,
            missing,
            measured,
            lower_limit,
            upper_limit,
            round,
            decimal,
            dates,
            year,
            rollover,
            clock,
            delimiter,
            header,
            sheet,
            hidden,
        } = mapping.clone();
        let some = |Words(words)| (!words.is_empty()).then_some(words);
        let single = [
            sheet.map(Self::Sheet),
            delimiter.map(|_| Self::Delimiter),
            header.map(Self::Header),
            hidden.map(Self::Hidden),
            time.map(|Words(words)| Self::Time(words)),
            group.map(|Words(words)| Self::Group(words)),
            values.map(Self::Values),
            (!omit.is_empty()).then_some(Self::Omit(omit)),
            some(missing).map(Self::Missing),
            some(measured).map(Self::Measured),
            some(round).map(Self::Round),
            decimal.map(|_| Self::Notation("decimal", "the decimal mark")),
            dates.map(|_| Self::Notation("dates", "the order in dates")),
            rollover.map(|_| Self::Notation("rollover", "whether the time runs into a new year")),
            clock.map(|_| Self::Notation("clock", "the unit of clock times")),
            year.map(|Word(word)| Self::Year(word)),
            start.map(|Word(word)| Self::Start(word)),
            origin.map(Self::Origin),
            at_events.map(Self::AtEvents),
            from.map(|Word(word)| Self::From(word)),
            to.map(|Word(word)| Self::To(word)),
        ];
        let columns = columns
            .into_iter()
            .map(|(name, words)| Self::Column(name, words.0));
        let only = only
            .into_iter()
            .map(|(header, words)| Self::Only(header, words.0));
        let ignore = ignore
            .into_iter()
            .map(|(name, lines)| Self::Ignore(name, lines));
        let limits = [("lower_limit", lower_limit), ("upper_limit", upper_limit)];
        let limits = limits
            .into_iter()
            .flat_map(|(key, limits)| limits.into_keys().map(move |name| Self::Limit(key, name)));
        let single = single.into_iter().flatten().chain(limits);
        columns.chain(single).chain(only).chain(ignore).collect()
    }

    /// Its key under `[data]`.
    pub fn key(&self) -> Vec<&str> {
        match self {
            Self::Ignore(name, _) => vec!["ignore", name],
            Self::Column(name, _) => vec!["columns", name],
            Self::Only(header, _) => vec!["only", header],
            Self::Sheet(_) => vec!["sheet"],
            Self::Delimiter => vec!["delimiter"],
            Self::Header(_) => vec!["header"],
            Self::Hidden(_) => vec!["hidden"],
            Self::Omit(_) => vec!["omit"],
            Self::Values(_) => vec!["values"],
            Self::Missing(_) => vec!["missing"],
            Self::Measured(_) => vec!["measured"],
            Self::Limit(key, name) => vec![key, name],
            Self::Round(_) => vec!["round"],
            Self::Notation(key, _) => vec![key],
            Self::Year(_) => vec!["year"],
            Self::Time(_) => vec!["time"],
            Self::Group(_) => vec!["group"],
            Self::Start(_) => vec!["start"],
            Self::Origin(_) => vec!["origin"],
            Self::AtEvents(_) => vec!["at_events"],
            Self::From(_) => vec!["from"],
            Self::To(_) => vec!["to"],
        }
    }

    /// As an item of a list in a sentence.
    pub fn phrase(&self) -> String {
        match self {
            Self::Sheet(name) => format!("the sheet {}", quoted(name)),
            Self::Delimiter => "what separates the cells".into(),
            Self::Header(0) => "no line as the header".into(),
            Self::Header(line) => format!("line {line} as the header"),
            Self::Hidden(Hidden::Use) => "using the hidden rows".into(),
            Self::Hidden(Hidden::Omit) => "leaving out the hidden rows".into(),
            Self::Omit(omitted) => format!("leaving out {}", lines(omitted)),
            Self::Ignore(name, at) => format!("{} as missing on {}", quoted(name), lines(at)),
            Self::Column(name, headers) => format!("{} from {}", quoted(name), listed(headers)),
            Self::Values(header) => format!("the measurements from {}", quoted(header)),
            Self::Only(header, labels) => {
                format!("only {} under {}", listed(labels), quoted(header))
            }
            Self::Missing(codes) => format!("{} as missing", listed(codes)),
            Self::Measured(codes) => format!("{} as measured", listed(codes)),
            Self::Limit(key, name) => format!("the {} of {}", key.replace('_', " "), quoted(name)),
            Self::Round(names) => format!("rounding {}", listed(names)),
            Self::Notation(_, matter) => matter.to_string(),
            Self::Year(year) => format!("the year {}", quoted(year)),
            Self::Time(words) if *words == [ROW_NUMBER] => "row numbers as the time".into(),
            Self::Time(headers) => format!("the time from {}", listed(headers)),
            Self::Group(words) if words.is_empty() => "all rows as one series".into(),
            Self::Group(words) if *words == [RESTARTS] => {
                "a replicate wherever the time goes back".into()
            }
            Self::Group(headers) => format!("replicates by {}", listed(headers)),
            Self::Start(word) if word == FIRST_ROW => "starting at the first row".into(),
            Self::Start(time) => format!("starting at {time}"),
            Self::Origin(Origin::First) => "counting from the first date".into(),
            Self::Origin(Origin::Start) => "counting from the start".into(),
            Self::Origin(Origin::Date(date)) => format!("counting from {date}"),
            Self::AtEvents(AtEvents::Before) => "rows taken just before events".into(),
            Self::AtEvents(AtEvents::After) => "rows taken just after events".into(),
            Self::From(time) => format!("the window from {time}"),
            Self::To(time) => format!("the window to {time}"),
        }
    }
}
