//! What one cell can be, taken alone. Where it could be two things, its column decides (`numbers`, `dates`).

use super::{Decimal, dates};

/// In bytes. The largest float has 309 digits, so a longer cell is text.
const LONGEST_VALUE: usize = 400;

/// Codes that never stand for a measurement, in any letter case.
const MISSING: &[&str] = &[
    "na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "none", "nil", "missing", "\\n",
    "-", "--", "---", "–", "—", ".", "..", "...", "?", "*",
];
/// A spreadsheet's errors that do not end in `!` or `?`, in the languages that it has.
const OTHER_ERRORS: &[&str] = &[
    "n/a",
    "nv",
    "n/d",
    "n/b",
    "n/v",
    "н/д",
    "getting_data",
    "saknas",
    "puuttuu",
    "i/t",
    "yok",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Missing,
    Number,
    Date,
    /// A time of day or a duration, such as 10:30.
    Clock,
    Text,
}

impl Kind {
    pub fn of(cell: &str) -> Self {
        if is_missing(cell) {
            Self::Missing
        } else if cell.len() > LONGEST_VALUE || !cell.contains(char::is_numeric) {
            Self::Text
        } else if number(cell, Decimal::Point)
            .or_else(|| number(cell, Decimal::Comma))
            .is_some()
        {
            Self::Number
        } else if dates::clock(cell).is_some() {
            Self::Clock
        } else if dates::is_date(cell) {
            Self::Date
        } else {
            Self::Text
        }
    }

    pub fn is_value(self) -> bool {
        !matches!(self, Self::Missing | Self::Text)
    }
}

pub fn is_value(cell: &str) -> bool {
    Kind::of(cell).is_value()
}

pub fn is_missing(cell: &str) -> bool {
    !cell.starts_with(|letter: char| letter.is_ascii_digit())
        && (cell.is_empty()
            || MISSING.iter().any(|code| code.eq_ignore_ascii_case(cell))
            || is_error(cell))
}

/// What a spreadsheet writes for a formula that failed: `#DIV/0!`, `#WERT!` or `Err:502`.
pub fn is_error(cell: &str) -> bool {
    let Some(name) = cell.strip_prefix('#') else {
        return cell
            .strip_prefix("Err:")
            .is_some_and(|code| code.parse::<u16>().is_ok());
    };
    let is_word = |word: &str| !word.is_empty() && !word.contains([' ', '!', '#']);
    name.strip_suffix(['!', '?']).is_some_and(is_word)
        || OTHER_ERRORS.contains(&name.to_lowercase().as_str())
}

/// A finite number written with this decimal mark. Thousands may be marked, if in whole groups.
pub fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    let quick = if decimal == Decimal::Point || !cell.contains('.') {
        cell.parse().ok()
    } else {
        None
    };
    quick
        .or_else(|| plain(cell, decimal)?.parse().ok())
        .filter(|value: &f64| value.is_finite())
}

/// The cell as Rust would write it.
fn plain(cell: &str, decimal: Decimal) -> Option<String> {
    const THOUSANDS: char = '\'';
    let (mark, other) = if decimal == Decimal::Point {
        ('.', ',')
    } else {
        (',', '.')
    };
    let letters = cell.chars().map(|letter| match narrow(letter) {
        letter if letter == mark => Some('.'),
        letter if letter == other => Some(THOUSANDS),
        ' ' | '\u{a0}' | '\u{2009}' | '\u{202f}' | '\'' | '’' => Some(THOUSANDS),
        '−' | '–' => Some('-'),
        'e' | 'E' | 'D' => Some('e'),
        letter @ ('0'..='9' | '+' | '-') => Some(letter),
        _ => None,
    });
    // A comma at the end is a delimiter.
    let text: String = letters
        .collect::<Option<_>>()
        .filter(|_| !cell.ends_with(','))?;
    let (whole, fraction) = text.split_at(text.find(['.', 'e']).unwrap_or(text.len()));
    let Some((first, rest)) = whole.trim_start_matches(['+', '-']).split_once(THOUSANDS) else {
        return Some(text);
    };
    // The Indian system has groups of two before the last.
    let mut groups = rest.rsplit(THOUSANDS).map(str::len);
    let grouped = groups.next() == Some(3)
        && (groups.clone().all(|size| size == 3) || (mark == '.' && groups.all(|size| size == 2)));
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    (grouped && leads && !fraction.contains('e')).then(|| whole.replace(THOUSANDS, "") + fraction)
}

/// East Asian keyboards type full-width forms. Unicode's own folding would also turn 10⁶ into 106.
pub fn narrow(letter: char) -> char {
    match letter {
        '！'..='～' => char::from((letter as u32 - 0xfee0) as u8),
        _ => letter,
    }
}

/// The unit typed after a number, as in `8.6 ml` or `12%`.
pub fn unit(cell: &str) -> Option<&str> {
    let (head, tail) = match cell.split_once(|letter: char| letter.is_whitespace()) {
        Some((head, tail)) if !tail.starts_with(char::is_numeric) => (head, tail),
        _ => cell.split_at(
            cell.rfind(char::is_numeric)
                .and_then(|last| cell.get(last + 1..).map(|_| last + 1))?,
        ),
    };
    let is_unit = tail.starts_with(|letter: char| letter.is_alphabetic() || "%°‰".contains(letter));
    // `2k` is two thousand.
    (is_unit && tail != "k" && Kind::of(head) == Kind::Number).then_some(tail)
}
