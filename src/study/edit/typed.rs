//! A setting's value as people type it, such as `4,000`, `0,5`, `80%` or `1, 2, 3`, read into TOML.

use super::draft::Draft;
use crate::error::{Error, Result};
use crate::study::format::Study;
use toml_edit::{Array, Value};

/// Up to here, a float holds every whole number.
const LARGEST_WHOLE: f64 = 9e15;
/// Besides the comma, these part the thousands somewhere, and mean nothing else in a number.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '_', '\'', '’'];

/// What a setting takes.
#[derive(Clone, Copy)]
pub enum Kind {
    Number,
    /// A number above 0.
    Positive,
    /// A whole number, 0 or more.
    Count,
    /// A number or a date.
    Time,
    List,
    /// Anything that TOML can hold.
    Value,
    Text,
    /// Each option's value, and its label.
    Choice(&'static [(&'static str, &'static str)]),
}

/// The value to give a dotted key of the study, or none for an empty text. One that the key cannot take is refused.
///
/// `is_undated` says that the study is known to have no data with dates.
pub fn read(kind: Kind, key: &str, typed: &str, is_undated: bool) -> Result<Option<Value>> {
    let Some(value) = value(kind, typed)? else {
        return Ok(None);
    };
    // In a study that has nothing else, no other fault is blamed on the key or hides its own.
    let mut alone = Draft::default();
    alone.set("model", "");
    alone.set(key, value.clone());
    let study = Study::parse(&alone.to_string()).map_err(|error| match kind {
        Kind::Time => Error::new("Type a number, or a date such as 2024-03-01."),
        _ => Error {
            place: None,
            ..error
        },
    })?;
    if study.dates.is_empty() {
        study.infer.iter().try_for_each(|infer| infer.check())?;
        study.learn.iter().try_for_each(|learn| learn.check())?;
    } else if is_undated && study.data.is_none() {
        return Err(Error::new("Type a number, since the data have no dates."));
    }
    Ok(Some(value))
}

/// The same, whatever key it is for.
pub fn value(kind: Kind, typed: &str) -> Result<Option<Value>> {
    let typed = typed.trim();
    if typed.is_empty() {
        return Ok(None);
    }
    let or_ask = |value: Option<Value>, wanted| value.ok_or(Error::new(format!("Type {wanted}.")));
    let value = match kind {
        Kind::Number => or_ask(number(typed).map(in_toml), "a number, such as 0.5")?,
        Kind::Positive => {
            let number = number(typed).filter(|&number| number > 0.0);
            or_ask(number.map(in_toml), "a number above 0")?
        }
        Kind::Count => or_ask(count(typed).map(Value::from), "a whole number, 0 or more")?,
        Kind::Time => number(typed).map_or_else(|| item(typed), in_toml),
        Kind::List => list(typed).into(),
        Kind::Value | Kind::Choice(_) => match typed.parse::<Value>() {
            Ok(value) => value,
            Err(_) if split(typed, ',').len() > 1 => list(typed).into(),
            Err(_) => item(typed),
        },
        Kind::Text => typed.into(),
    };
    Ok(Some(value))
}

/// The text that `value` would read back as this value.
pub fn shown(kind: Kind, value: &Value) -> String {
    let is_flat = |items: &Array| !items.is_empty() && !items.iter().any(Value::is_array);
    match (kind, value) {
        (_, Value::String(text)) => text.value().clone(),
        (Kind::List, Value::Array(items)) if is_flat(items) => {
            let items = items
                .iter()
                .map(|item| item.clone().decorated("", "").to_string());
            items.collect::<Vec<_>>().join(", ")
        }
        _ => value.to_string(),
    }
}

/// A list, with or without its brackets. Commas, semicolons or spaces part its items, and words need no quotes.
pub fn list(typed: &str) -> Array {
    let typed = typed.trim();
    if let Ok(Value::Array(items)) = typed.parse() {
        return items;
    }
    let inner = typed
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let typed = inner.filter(|inner| !inner.contains('[')).unwrap_or(typed);
    let spaced: Vec<_> = typed.split(", ").collect();
    let words: Vec<_> = typed.split_whitespace().collect();
    let is_plain = |word: &&str| word.parse::<f64>().is_ok();
    let items = match split(typed, ';') {
        items if items.len() > 1 => items,
        // In `1,000, 2,000`, only a comma with a space after it parts two items.
        _ if spaced.len() > 1
            && spaced
                .iter()
                .all(|item| is_plain(item) || is_grouped(item, ',')) =>
        {
            spaced
        }
        _ if words.iter().all(is_plain) => words,
        // No list has an item `000`.
        _ if is_grouped(typed, ',') && typed.contains(",0") => vec![typed],
        _ => split(typed, ','),
    };
    let items = items
        .into_iter()
        .map(str::trim)
        .filter(|text| !text.is_empty());
    items.map(item).collect()
}

/// Cuts at each `mark` that is outside all brackets and quotes.
fn split(text: &str, mark: char) -> Vec<&str> {
    let mut depth = 0;
    let mut is_quoted = false;
    let is_cut = |letter| {
        match letter {
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' if !is_quoted => depth += 1,
            ')' | ']' | '}' if !is_quoted => depth -= 1,
            _ => {}
        }
        letter == mark && depth == 0 && !is_quoted
    };
    text.split(is_cut).collect()
}

/// Any one value. What is neither TOML nor a number is a word.
fn item(typed: &str) -> Value {
    let value = typed.parse().ok().or_else(|| number(typed).map(in_toml));
    value.unwrap_or_else(|| typed.into())
}

/// A comma parts thousands where it can, as in the page's own numbers, and is otherwise the decimal mark.
fn number(typed: &str) -> Option<f64> {
    let typed = typed.replace('−', "-");
    if let Some(percentage) = typed.strip_suffix('%') {
        return Some(number(percentage.trim_end())? / 100.0);
    }
    let mut marks = GROUP_MARKS.into_iter().chain([',']);
    let plain = match marks.find(|&mark| is_grouped(&typed, mark)) {
        Some(mark) => typed.replace(mark, ""),
        None if typed.contains(',') && is_grouped(&typed, '.') => typed.replace('.', ""),
        None => typed,
    };
    let number = plain.replace(',', ".").parse::<f64>().ok()?;
    number.is_finite().then_some(number)
}

/// A count has no decimals, so a point may part its thousands too.
fn count(typed: &str) -> Option<i64> {
    let whole = match typed.parse() {
        Ok(whole) => whole,
        Err(_) if is_grouped(typed, '.') => typed.replace('.', "").parse().ok()?,
        Err(_) => in_toml(number(typed)?).as_integer()?,
    };
    (whole >= 0).then_some(whole)
}

/// Whether `mark` parts the digits before any decimals into thousands.
fn is_grouped(typed: &str, mark: char) -> bool {
    let decimal_mark = |letter| letter != mark && matches!(letter, '.' | ',');
    let whole = typed
        .trim_start_matches(['-', '+'])
        .split(decimal_mark)
        .next();
    let groups: Vec<_> = whole.unwrap_or_default().split(mark).collect();
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups.len() > 1
        && (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && groups.iter().all(|group| is_digits(group))
}

fn in_toml(number: f64) -> Value {
    match number.fract() == 0.0 && number.abs() < LARGEST_WHOLE {
        true => (number as i64).into(),
        false => number.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is what is typed, and its TOML or a part of its refusal after a `!`.
    fn assert_read(kind: Kind, key: &str, rows: &[(&str, &str)]) {
        for &(typed, expected) in rows {
            match (read(kind, key, typed, false), expected.strip_prefix('!')) {
                (Err(error), Some(part)) => {
                    assert!(error.to_string().contains(part), "{typed}: {error}")
                }
                (Ok(Some(value)), None) => {
                    assert_eq!(value.to_string(), expected, "{typed}");
                    let again = read(kind, key, &shown(kind, &value), false)
                        .unwrap()
                        .unwrap();
                    assert_eq!(again.to_string(), expected, "{typed}, as it is shown");
                }
                (found, _) => panic!("{typed} gave {found:?}"),
            }
        }
    }

    #[test]
    fn counts() {
        let thousands = ["4,000", "4 000", "4.000", "4'000", "4_000", "4e3", " 4000 "];
        assert_read(
            Kind::Count,
            "infer.draws",
            &thousands.map(|typed| (typed, "4000")),
        );
        let refused = ["4,5", "40.5", "-400", "many", "1, 2", "1e30"];
        assert_read(
            Kind::Count,
            "infer.draws",
            &refused.map(|typed| (typed, "!whole number")),
        );
        assert_read(Kind::Count, "infer.draws", &[("3", "!from 40 to")]);
    }

    #[test]
    fn numbers() {
        let rows = [
            (".5", "0.5"),
            ("0,5", "0.5"),
            ("0,001", "0.001"),
            ("1.500", "1.5"),
            ("1,500", "1500"),
            ("1,234.5", "1234.5"),
            ("1.234,5", "1234.5"),
            ("1 234,5", "1234.5"),
            ("−2", "-2"),
            ("80%", "0.8"),
            ("1 2", "!a number"),
            ("1,2,3", "!a number"),
            ("nan", "!a number"),
        ];
        assert_read(Kind::Number, "data.truth.k", &rows);
        assert_read(Kind::Positive, "solver.step", &[("0", "!above 0")]);
    }

    #[test]
    fn times() {
        let rows = [
            ("1,000", "1000"),
            ("2024-03-01", "2024-03-01"),
            ("1/3/24", "!a date such as"),
        ];
        assert_read(Kind::Time, "infer.until", &rows);
        assert_read(
            Kind::Time,
            "learn.train",
            &[("80%", "0.8"), ("80", "!at most 1"), rows[1]],
        );
        assert!(read(Kind::Time, "infer.until", "2024-03-01", true).is_err());
    }

    #[test]
    fn lists() {
        let plain = [
            "1, 2, 3",
            "1,2,3",
            "1 2 3",
            "1; 2; 3",
            "[1, 2, 3]",
            "1,2, 3,",
        ];
        assert_read(
            Kind::List,
            "sweep.vary.k",
            &plain.map(|typed| (typed, "[1, 2, 3]")),
        );
        let rows = [
            ("7", "[7]"),
            ("4,000", "[4000]"),
            ("100,200,300", "[100, 200, 300]"),
            ("500, 1,500, 2,500", "[500, 1500, 2500]"),
            ("0,5; 1,5", "[0.5, 1.5]"),
            ("[.5, 1]", "[0.5, 1]"),
            ("nle, npe", r#"["nle", "npe"]"#),
            ("max(x, y), x*y", r#"["max(x, y)", "x*y"]"#),
            ("[8], [8, 8]", "[[8], [8, 8]]"),
        ];
        assert_read(Kind::List, "sweep.vary.k", &rows);
        assert_read(
            Kind::List,
            "infer.flow.hidden",
            &[("wide", "!whole number")],
        );
    }
}
