//! Which data a result rests on: their extent, and every choice that kept some of them out.

use crate::data::{Hidden, Mapping, Word, censoring_in_words};
use crate::math::{count, in_words, significant, sorted};
use crate::study::format::Study;
use crate::study::times::time_in_words;
use crate::table::{Calendar, Censoring, Table, Tables};
use indexmap::IndexSet;

/// A share is typed with few figures, and more would show the rounding of its binary form.
const SHARE_FIGURES: usize = 6;

pub fn sentences(study: &Study, tables: &Tables) -> Vec<String> {
    let Some(section) = &study.data else {
        return Vec::new();
    };
    let calendar = Calendar::of(tables);
    let is_read = section.file.is_some() || section.text.is_some();
    let mut sentences = Vec::new();
    sentences.extend(
        tables
            .get("data")
            .map(|data| extent(data, is_read, calendar)),
    );
    sentences.extend(tables.get("data").into_iter().flat_map(missing));
    sentences.extend(tables.get("data").into_iter().flat_map(censored));
    sentences.extend(
        calendar.map(|calendar| format!("Time t was counted in days from {}.", calendar.origin)),
    );
    sentences.extend(selection(&section.mapping, calendar));
    sentences.extend(holding_out(study, tables, calendar));
    sentences
}

fn extent(data: &Table, is_read: bool, calendar: Option<Calendar>) -> String {
    let how = if is_read { "observed" } else { "simulated" };
    let verb = if data.rows() == 1 { "was" } else { "were" };
    let mut sentence = format!("There {verb} {} of {how} data", count(data.rows(), "row"));
    if let Some(groups) = data.groups() {
        let names: IndexSet<_> = groups.iter().collect();
        sentence += &format!(" in {}", count(names.len(), "replicate"));
    }
    let times = sorted(data.numbers("time").unwrap_or_default().iter().copied());
    if let [first, .., last] = times[..] {
        let [first, last] = [first, last].map(|time| moment(time, calendar));
        sentence += &format!(", from {first} to {last}");
    }
    sentence + "."
}

/// A sentence for each column that lacks some of its values.
fn missing(data: &Table) -> Vec<String> {
    let of_column = |name: &str| {
        let values = data.numbers(name)?.iter();
        let rows = values.filter(|value| value.is_nan()).count();
        (rows > 0).then(|| format!("{name} had no value in {}.", count(rows, "row")))
    };
    data.names().filter_map(of_column).collect()
}

/// A sentence for each column that has censored cells.
fn censored(data: &Table) -> Vec<String> {
    let of_column = |name: &str| {
        let cells = data.signs(name)?.iter().zip(data.numbers(name)?);
        let limits = cells.filter_map(|(sign, &limit)| Some((Censoring::of_sign(sign)?, limit)));
        let limits = censoring_in_words(limits);
        Some(format!(
            "{name} was known only to be {limits}, and was treated there as censored."
        ))
    };
    data.names().filter_map(of_column).collect()
}

fn selection(mapping: &Mapping, calendar: Option<Calendar>) -> Vec<String> {
    let written = |Word(word): &Word| {
        word.parse()
            .map_or(word.clone(), |time| moment(time, calendar))
    };
    let mut sentences = Vec::new();
    sentences.extend(
        mapping
            .sheet
            .iter()
            .map(|sheet| format!("They were read from the sheet {sheet}.")),
    );
    if let Some(headers) = mapping
        .group
        .as_ref()
        .filter(|headers| !headers.0.is_empty())
    {
        sentences.push(format!(
            "Replicates were told apart by {}.",
            in_words(&headers.0)
        ));
    }
    let window = match (
        mapping.from.as_ref().map(written),
        mapping.to.as_ref().map(written),
    ) {
        (Some(from), Some(to)) => Some(format!("from {from} to {to}")),
        (Some(from), None) => Some(format!("from {from} on")),
        (None, Some(to)) => Some(format!("up to {to}")),
        (None, None) => None,
    };
    sentences.extend(window.map(|window| format!("Only the window of time {window} was used.")));
    for (header, labels) in &mapping.only {
        sentences.push(format!(
            "Only rows whose {header} was {} were used.",
            labels.0.join(" or ")
        ));
    }
    if mapping.hidden == Some(Hidden::Omit) {
        sentences.push("The rows that were hidden in the workbook were omitted.".into());
    }
    if !mapping.omit.is_empty() {
        sentences.push(format!("We omitted {} of the file.", lines(&mapping.omit)));
    }
    for (name, own) in mapping.ignore.iter().filter(|(_, own)| !own.is_empty()) {
        sentences.push(format!("On {}, {name} was treated as missing.", lines(own)));
    }
    if !mapping.missing.0.is_empty() {
        sentences.push(format!(
            "Cells of {} were treated as missing.",
            mapping.missing.0.join(" or ")
        ));
    }
    if !mapping.round.0.is_empty() {
        let names = in_words(&mapping.round.0);
        sentences.push(format!("Values of {names} were rounded to whole numbers."));
    }
    let start = mapping.start_time().map(written);
    sentences.extend(start.map(|start| format!("The model started at {start}.")));
    sentences
}

fn holding_out(study: &Study, tables: &Tables, calendar: Option<Calendar>) -> Option<String> {
    let (section, holdout) = match (&study.learn, &study.infer) {
        (Some(settings), _) => ("learn", settings.holdout()),
        (None, settings) => ("infer", settings.as_ref()?.holdout()),
    };
    // A date in place of the share leaves NaN there.
    let is_by_time = holdout.share.is_nan() || holdout.until.is_some();
    let cut = tables
        .get("training")
        .and_then(|training| training.numbers("value")?.first().copied());
    let data = tables.get("data");
    let percent = |share: f64| significant(100.0 * share, SHARE_FIGURES);
    if is_by_time {
        let given = [
            study.dates.get(section, "train"),
            study.dates.get(section, "train_until"),
        ]
        .concat();
        let end = match given.first() {
            Some(date) => date.to_string(),
            None => moment(holdout.until?, calendar),
        };
        return Some(format!(
            "Training used the rows up to {end}, and any later ones were held out."
        ));
    }
    // The table gives the first replicate's last row alone.
    let last_row = cut.filter(|_| data.is_some_and(|data| data.groups().is_none()));
    let last_row = last_row.map(|time| format!(", up to {}", moment(time, calendar)));
    (holdout.share < 1.0).then(|| {
        format!(
            "Training used the first {}% of the time span{}, and the last {}% was held out.",
            percent(holdout.share),
            last_row.unwrap_or_default(),
            percent(1.0 - holdout.share)
        )
    })
}

/// A date, if the data have them.
fn moment(time: f64, calendar: Option<Calendar>) -> String {
    let date = calendar.map(|calendar| calendar.text(time));
    date.filter(|date| !date.is_empty())
        .unwrap_or_else(|| time_in_words(time, None))
}

/// All of them, however many: a reader must be able to repeat the analysis.
fn lines(lines: &[u32]) -> String {
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    format!("{noun} {}", in_words(lines.iter().map(u32::to_string)))
}
