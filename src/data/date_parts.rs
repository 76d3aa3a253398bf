//! Cells that give only part of a date: a week, month or quarter of a year, or two of day, month and year.
//! What they mean is for their column to say (`periods`, `partial_dates`).

use std::ops::RangeInclusive;

/// In bytes, as in `September 24th`.
const LONGEST: usize = 20;
/// Other numbers of four digits are unlikely to be years.
const YEARS: RangeInclusive<i32> = 1600..=2200;
const MONTHS: &str =
    "january february march april may june july august september october november december";
/// `Ma` could be March or May.
const SHORTEST_MONTH: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Week,
    Month,
    Quarter,
}

/// `202351`, `2023-51`, `2023W51` or `Q1 2024`.
#[derive(Clone, Copy)]
pub struct OfYear {
    pub year: i32,
    pub number: u32,
    /// What a letter in the cell says that the number counts.
    pub period: Option<Period>,
}

/// `10-Mar`, `Jan-24` or `10.02`.
#[derive(Clone, Copy)]
pub struct Pair {
    pub numbers: [u32; 2],
    /// Which of the two was the name of a month.
    pub month_at: Option<usize>,
}

/// The runs of digits and of letters, if nothing but a date's punctuation lies between them.
fn fields(cell: &str) -> Option<Vec<&str>> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b" -/_.,'".contains(&byte);
    let begins = cell.starts_with(|letter: char| letter.is_ascii_alphanumeric());
    if cell.len() > LONGEST || !begins || !cell.bytes().all(is_allowed) {
        return None;
    }
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let runs = cell.as_bytes().chunk_by(|a, b| class(a) == class(b));
    let runs = runs.filter(|run| run[0].is_ascii_alphanumeric());
    runs.map(|run| str::from_utf8(run).ok()).collect()
}

fn small_number(field: &str) -> Option<u32> {
    field.parse().ok().filter(|_| field.len() <= 2)
}

pub fn year(text: &str) -> Option<i32> {
    let year = text.parse().ok().filter(|_| text.len() == 4)?;
    YEARS.contains(&year).then_some(year)
}

/// The number of a month that is named in English, in full or cut short.
pub fn month(word: &str) -> Option<u32> {
    let word = word.trim_end_matches('.');
    let begins = |name: &str| {
        let start = name.get(..word.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    let index = MONTHS.split(' ').position(begins)?;
    (word.len() >= SHORTEST_MONTH).then_some(index as u32 + 1)
}

pub fn of_year(cell: &str) -> Option<OfYear> {
    // 2023.51 is more often a year with decimals.
    let fields = fields(cell).filter(|_| !cell.contains(['.', ',']))?;
    let (digits, letters): (Vec<&str>, Vec<&str>) = fields
        .into_iter()
        .partition(|field| field.as_bytes()[0].is_ascii_digit());
    let period = match letters.concat().to_ascii_lowercase().as_str() {
        "" => None,
        "w" | "wk" | "week" | "kw" | "ew" => Some(Period::Week),
        "m" => Some(Period::Month),
        "q" => Some(Period::Quarter),
        _ => return None,
    };
    let (long, short) = match digits[..] {
        [both] if both.len() == 6 && period.is_none() => both.split_at(4),
        [first, second] if first.len() > second.len() => (first, second),
        [first, second] => (second, first),
        _ => return None,
    };
    Some(OfYear {
        year: year(long)?,
        number: small_number(short)?,
        period,
    })
}

pub fn pair(cell: &str) -> Option<Pair> {
    let mut fields = fields(cell)?;
    fields.retain(|field| !["st", "nd", "rd", "th"].contains(field));
    let [first, second] = fields[..] else {
        return None;
    };
    let (numbers, month_at) = match (month(first), month(second)) {
        // `SEPT2` and `Oct4` are genes.
        (Some(_), _) if cell.len() == first.len() + second.len() => return None,
        (Some(month), _) => ([month, small_number(second)?], Some(0)),
        (_, Some(month)) => ([small_number(first)?, month], Some(1)),
        _ => ([small_number(first)?, small_number(second)?], None),
    };
    Some(Pair { numbers, month_at })
}
