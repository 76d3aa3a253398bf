//! Which of a study's values are settings: those that Isocline reads as one, and that have no room for a table.

use crate::model::syntax;
use crate::study::Study;
use toml_edit::{InlineTable, Key, Value};

/// In characters. No title, file name or header is longer.
const LONGEST_NAME: usize = 200;

/// `key` is the whole path to the value.
pub fn is_setting(key: &[&str], value: &Value) -> bool {
    let mut leaves = Vec::new();
    flatten(value, &mut leaves);
    let strings = || leaves.iter().filter_map(|leaf| leaf.as_str());
    match key {
        // Without it, a study of a newer format would pass for one of this.
        ["format"] => value.is_integer(),
        // A sweep's value for a name in the model.
        ["model", _] | ["data", "model", _] => match value.as_str() {
            Some(formula) => {
                !formula.contains(['#', '[']) && syntax::parse_expression(formula).is_ok()
            }
            None => value.is_integer() || value.is_float(),
        },
        // Readings, which the reader asks about again.
        ["data", "measured"] | ["data", "lower_limit" | "upper_limit", _] => false,
        // A list may be the weights of real patients, and a course a recorded temperature.
        ["data", "inputs", ..] => (value.is_integer() || value.is_float()) && key.len() == 3,
        // Numbers of lines, and the times at which to simulate.
        ["data", "omit" | "times"] | ["data", "ignore", _] => is_read(key, value),
        // Codes such as -999. Any other text is a cell of the file, which the reader asks about again.
        ["data", "missing"] => {
            strings().all(|code| code.parse::<f64>().is_ok()) && is_read(key, value)
        }
        // The reader takes any number for a header, so a list of readings would be read without complaint.
        ["data", ..] => {
            let words: Vec<_> = leaves.iter().map(|leaf| plain(leaf)).collect();
            strings().all(is_name)
                && (is_mostly_words(&words.join(" ")) || is_numbering(&words))
                && is_read(key, value)
        }
        _ => strings().all(is_name) && is_read(key, value),
    }
}

/// Whether a study may have a table at this key. A sweep's keys go on into a model, as if that were one.
pub fn is_section(key: &[&str]) -> bool {
    match key {
        [] | ["model"] | ["data", "model"] => true,
        ["data", "inputs", _, ..] => false,
        _ => is_read(key, &InlineTable::new().into()),
    }
}

/// One short line that is not a row of numbers.
pub fn is_name(text: &str) -> bool {
    !text.contains(['\n', '\r']) && text.chars().count() <= LONGEST_NAME && is_mostly_words(text)
}

/// The study's own reader is the list of keys and their types, so a key that it gains needs no entry here.
fn is_read(key: &[&str], value: &Value) -> bool {
    let key: Vec<_> = key.iter().map(|&part| Key::new(part).to_string()).collect();
    let value = value.clone().decorated("", "");
    Study::parse(&format!("model = ''\n{} = {value}", key.join("."))).is_ok()
}

/// Whether it has one number at most, or no more numbers than words.
fn is_mostly_words(text: &str) -> bool {
    let pieces = || text.split([' ', '\t', ',', ';', '|']);
    let is_word =
        |piece: &&str| piece.contains(char::is_alphabetic) && piece.parse::<f64>().is_err();
    let is_number = |piece: &&str| piece.contains(char::is_numeric) && !is_word(piece);
    pieces().filter(is_number).count() <= pieces().filter(is_word).count().max(1)
}

/// Whether they count up by one, as the positions or the headers of replicates do.
fn is_numbering(words: &[String]) -> bool {
    let numbers: Option<Vec<u8>> = words.iter().map(|word| word.parse().ok()).collect();
    numbers.is_some_and(|numbers| {
        numbers
            .windows(2)
            .all(|pair| pair[0].checked_add(1) == Some(pair[1]))
    })
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.value().clone(),
        other => other.clone().decorated("", "").to_string(),
    }
}

fn flatten<'a>(value: &'a Value, leaves: &mut Vec<&'a Value>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| flatten(item, leaves)),
        Value::InlineTable(table) => table.iter().for_each(|(_, item)| flatten(item, leaves)),
        leaf => leaves.push(leaf),
    }
}
