//! Comparing headers as people do, and the words by which they name times, replicates and measurements.

use super::cell::narrow;
use super::date_parts::Period;
use super::unicode::{composed, decomposed};

/// A header is compared by this many letters, since a cell may be a whole file long.
const COMPARED_LETTERS: usize = 200;
/// Room for that many letters of four bytes, and some accents.
const COMPARED_BYTES: usize = 5 * COMPARED_LETTERS;

const TIMES: &str = "t time times day days week weeks month months year years yr hour hours hr hrs minute minutes \
    second seconds sec secs generation generations doy elapsed timepoint timestep zeit tag tage jahr woche temps jour \
    annee tiempo tempo dia dias ano anno giorno tijd dag jaar время день год 时间 時間";
const WEEKS: &str =
    "week weeks wk yearweek yearwk epiweek isoweek kw woche semaine semana settimana";
const MONTHS: &str = "month months yearmonth yearmon yyyymm monat mois mes mese maand";
const QUARTERS: &str = "quarter qtr quartal trimestre";
/// Before a week or a month, these say only how it is numbered.
const CALENDARS: &str = "epi epidemiological iso mmwr calendar report reporting";
/// What may stand before a number in a time column, besides the words for a time.
const TIME_LETTERS: &str = "d h w m min tp";
/// Words for a time that as often stand for something else.
const ELAPSED: &str =
    "age ages alter edad duration dpi hpi dpf hpf dph tad tsfd tafd gen passage step";
const DATES: &str = "date dates datetime timestamp datum fecha дата 日期 日付";
const REPLICATES: &str = "rep repl replicate replication run trial";
const GROUPS: &str = "group id set series experiment exp subject patient individual animal site plot well flask tank \
    jar vial tube bottle dish cage chemostat culture batch treatment condition strain population community country region location";
/// Words that leave a header about labels as it was: `Tank no`, `Biological replicate`.
const LABEL_WORDS: &str = "no nr num number name code label biological technical bio tech";
/// In a long layout, headers over the names of what each row measures.
const VARIABLES: &str =
    "species taxon variable measure quantity metric analyte observable compartment";
const RUNNING_TOTALS: &str =
    "cumulative cumulated cumul cum cumsum accumulated kumulativ acumulado acumulados";
const INDICES: &str = "index idx row rownames no nr n number obs unnamed";
const VALUES: &str =
    "value values val measurement count counts abundance density concentration conc dv";
const UNITS: &str = "s sec min h hr hours d days weeks months years g mg kg l ml m cm mm um mol mmol nm count counts \
    cells ind individuals units unit k c au";

/// The header without the units in its brackets.
pub fn bare(header: &str) -> &str {
    let end = header
        .find(|letter| "([{".contains(narrow(letter)))
        .filter(|&at| at > 0);
    header[..end.unwrap_or(header.len())].trim_end()
}

/// Only the letters and digits, in lower case and without accents.
pub fn key(text: &str) -> String {
    decomposed(beginning(text))
        .chars()
        .take(COMPARED_LETTERS)
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

fn beginning(text: &str) -> &str {
    &text[..text.floor_char_boundary(COMPARED_BYTES)]
}

/// How far a header is from a name, if it is near at all. Exact spelling comes first, so that `I` and `i` can differ.
fn distance(name: &str, header: &str) -> Option<u8> {
    let sought = key(name);
    let found = key(bare(header));
    let plural = |one: &str, many: &str| one.len() > 2 && many.strip_suffix('s') == Some(one);
    let tests = [
        header == name,
        bare(header) == name,
        !sought.is_empty() && (sought == found || sought == key(header)),
        plural(&sought, &found) || plural(&found, &sought),
    ];
    (0..)
        .zip(tests)
        .find_map(|(distance, passed)| passed.then_some(distance))
}

/// The indices of the headers that are nearest to a name.
pub fn nearest<'a>(name: &str, headers: impl IntoIterator<Item = &'a String>) -> Vec<usize> {
    let distances: Vec<_> = headers
        .into_iter()
        .map(|header| distance(name, header))
        .collect();
    let Some(&least) = distances.iter().flatten().min() else {
        return Vec::new();
    };
    (0..distances.len())
        .filter(|&index| distances[index] == Some(least))
        .collect()
}

/// How many of the names are among the cells.
pub fn count_found<'a>(names: &[&str], cells: impl Iterator<Item = &'a str>) -> usize {
    let keys: std::collections::BTreeSet<_> = cells.map(|cell| key(bare(cell))).collect();
    names
        .iter()
        .filter(|name| keys.contains(&key(bare(name))))
        .count()
}

/// Words end at spaces and signs, and at the humps of `TimeHours`.
fn words(header: &str) -> Vec<String> {
    let letters: Vec<char> = composed(beginning(bare(header)))
        .chars()
        .take(COMPARED_LETTERS)
        .collect();
    let runs = letters.chunk_by(|a, b| {
        a.is_alphanumeric() && b.is_alphanumeric() && !(a.is_lowercase() && b.is_uppercase())
    });
    runs.map(|run| key(&String::from_iter(run)))
        .filter(|word| !word.is_empty())
        .collect()
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// `time`, `Day of year` and `sampling_time` are times; `deaths per day` and `T cells` are not.
pub fn is_time(header: &str) -> bool {
    match &words(header)[..] {
        [] => false,
        [only] => [TIMES, DATES, WEEKS, MONTHS]
            .iter()
            .any(|list| among(list, only)),
        [first, _] if among(CALENDARS, first) && period(header).is_some() => true,
        [first, unit] if first == "t" && among("s sec ms min h hr hours d days years", unit) => {
            true
        }
        [first, .., last] => {
            (first != "t" && among(TIMES, first)) || last == "time" || is_date(header)
        }
    }
}

/// `age` or `Larval age`, which may be the time but is not taken for it by its name alone.
pub fn is_elapsed(header: &str) -> bool {
    words(header).iter().any(|word| among(ELAPSED, word))
}

pub fn is_date(header: &str) -> bool {
    words(header).iter().any(|word| among(DATES, word))
}

/// The part of a year that a header counts in.
pub fn period(header: &str) -> Option<Period> {
    let words = words(header);
    let lists = [
        (WEEKS, Period::Week),
        (MONTHS, Period::Month),
        (QUARTERS, Period::Quarter),
    ];
    let mut found = lists
        .into_iter()
        .filter(|(list, _)| words.iter().any(|word| among(list, word)));
    found.next().map(|(_, period)| period)
}

/// Whether it may count the days of a year.
pub fn is_day(header: &str) -> bool {
    words(header).iter().any(|word| among("day doy", word))
}

/// The `Day` of `Day 2`.
pub fn is_time_unit(word: &str) -> bool {
    let word = key(word);
    [TIMES, WEEKS, MONTHS, TIME_LETTERS]
        .iter()
        .any(|list| among(list, &word))
}

/// The words of a header that say what it is about.
fn telling_words(header: &str) -> Vec<String> {
    let mut words = words(header);
    words.retain(|word| !among(LABEL_WORDS, word));
    words
}

/// Whether the header says nothing but that these are replicates.
pub fn is_replicate(header: &str) -> bool {
    let words = telling_words(header);
    matches!(&words[..], [word] | [word, _] if among(REPLICATES, word))
        && words[1..].iter().all(|word| word == "id")
}

/// Whether any word of the header speaks of groups.
pub fn is_group(header: &str) -> bool {
    words(header)
        .iter()
        .any(|word| among(GROUPS, word) || among(REPLICATES, word))
}

/// Whether the header is about groups, as `Study site` is and `Well depth` is not.
pub fn is_about_groups(header: &str) -> bool {
    telling_words(header)
        .last()
        .is_some_and(|word| is_group(word))
}

/// A word for a group that is as often a count.
pub fn is_population(header: &str) -> bool {
    words(header)
        .last()
        .is_some_and(|word| word == "population")
}

pub fn is_variables(header: &str) -> bool {
    telling_words(header)
        .last()
        .is_some_and(|word| among(VARIABLES, word))
}

pub fn is_cumulative(header: &str) -> bool {
    words(&header.replace(['(', '['], " "))
        .iter()
        .any(|word| among(RUNNING_TOTALS, word))
}

/// Whether a name of a model would find this header.
pub fn is_same_name(name: &str, header: &str) -> bool {
    distance(name, header).is_some()
}

/// A header over row numbers, which ascend like a time.
pub fn is_index(header: &str) -> bool {
    key(header).is_empty()
        || is_group(header)
        || words(header).iter().any(|word| among(INDICES, word))
}

pub fn is_values(header: &str) -> bool {
    among(VALUES, &key(bare(header)))
}

pub fn is_unit(cell: &str) -> bool {
    cell.starts_with(['(', '['])
        || bare(cell).contains(['/', '%', '°', '^'])
        || among(UNITS, &key(cell))
}

/// For a header such as `od_2` or `OD rep B` and the name `od`: whether it says outright that it is a replicate.
pub fn replicate_of(name: &str, header: &str) -> Option<bool> {
    let name = key(name);
    let header = key(bare(header));
    let rest = header.strip_prefix(&name)?;
    let is_mark = |mark: &str| mark.chars().count() == 1 || mark.parse::<u32>().is_ok();
    let outright = REPLICATES
        .split(' ')
        .any(|word| rest.strip_prefix(word).is_some_and(is_mark));
    (outright || is_mark(rest)).then_some(outright)
}

/// The `OD` of `OD rep`. Nothing unless the text ends in such a word.
pub fn without_replicate_word(text: &str) -> Option<&str> {
    let word = words(text).pop().filter(|word| among(REPLICATES, word))?;
    let stem = text.get(..text.len().checked_sub(word.len())?)?;
    Some(stem.trim_end_matches(|letter: char| !letter.is_alphanumeric()))
}
