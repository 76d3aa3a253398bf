//! Text to a grid: comments dropped, the delimiter found, and every row under the line number that an editor shows.

use super::cell::{is_error, is_value, unit};
use super::censored::is_value_or_limit;
use super::grid::{Grid, PREAMBLE, tidy};
use super::{Mapping, counts};
use crate::error::{Error, Result};
use crate::math::count;
use csv::StringRecord;
use std::borrow::Cow;

/// In order of preference. The space stands for any run of blanks.
const DELIMITERS: [(char, &str); 5] = [
    ('\t', "tabs"),
    (';', "semicolons"),
    (',', "commas"),
    ('|', "bars"),
    (' ', "spaces"),
];
/// In bytes. No table within the limit on columns has a longer one.
const LONGEST_LINE: usize = 1_000_000;
/// The delimiter is chosen on this many lines past the longest preamble, and this many bytes of each, to keep it quick.
const SAMPLED_LINES: usize = 100;
const SAMPLED_BYTES: usize = 4000;
/// A delimiter that also gives the data a header wins unless another finds this many times as much.
const HEADER_WEIGHT: isize = 8;

pub fn read(text: &str, mapping: &Mapping, notes: &mut Vec<String>) -> Result<Grid> {
    let Uncommented {
        body,
        comments,
        above,
    } = uncomment(text)?;
    let delimiter = mapping.delimiter.unwrap_or_else(|| find_delimiter(&body));
    if !delimiter.is_ascii() || ['"', '\n', '\r'].contains(&delimiter) {
        return Err(
            Error::new(format!("{delimiter:?} cannot be the `delimiter`."))
                .hint("The usual ones are , ; | and \\t."),
        );
    }
    let mut grid = Grid::default();
    grid.delimiter = Some(delimiter);
    split(&body, delimiter, |line, record, written| {
        check_quotes(line, record, written, delimiter)?;
        grid.push(line, record)
    })?;
    if let Some((line, comment)) = above {
        split(comment, delimiter, |_, record, _| {
            grid.comment = Some((line, record.iter().map(|cell| tidy(cell).into()).collect()));
            Ok(())
        })?;
    }
    let name = DELIMITERS
        .iter()
        .find(|&&(known, _)| known == delimiter)
        .map(|&(_, name)| name);
    notes.extend(
        name.filter(|_| delimiter != ',')
            .map(|name| format!("Cells are separated by {name}.")),
    );
    if comments > 0 {
        notes.push(format!("Skipped {}.", count(comments, "comment line")));
    }
    Ok(grid)
}

struct Uncommented<'a> {
    /// The text with Unix line ends, and its comment lines emptied so that the others keep their numbers.
    body: String,
    comments: usize,
    /// The last comment above everything else, without its mark.
    above: Option<(u32, &'a str)>,
}

fn uncomment(text: &str) -> Result<Uncommented<'_>> {
    let mut result = Uncommented {
        body: String::with_capacity(text.len() + 1),
        comments: 0,
        above: None,
    };
    let mut begun = false;
    let lines = text
        .split('\n')
        .flat_map(|line| line.trim_end_matches('\r').split('\r'));
    for (number, line) in (1..).zip(lines) {
        if line.len() > LONGEST_LINE {
            return Err(Error::new(format!(
                "line {number} is over a million characters long, so it is not a table's row."
            )));
        }
        let start = line.trim_start_matches(' ');
        if is_comment(start) {
            result.comments += 1;
            if !begun {
                result.above = Some((number, start.trim_start_matches(['#', '%', '/'])));
            }
        } else {
            begun |= !start.is_empty();
            // Some old programs end a file with Ctrl-Z.
            result.body.push_str(line.trim_end_matches('\x1a'));
        }
        result.body.push('\n');
    }
    Ok(result)
}

fn is_comment(line: &str) -> bool {
    let first_cell = line.split(['\t', ';', ',', '|', ' ']).next();
    let marks = ["#", "%", "//", "```", "sep="];
    marks.iter().any(|mark| line.starts_with(mark)) && !first_cell.is_some_and(is_error)
}

/// The delimiter that leaves the most text inside numbers and dates. Cutting `1,5;2,5` at its commas leaves less than
/// cutting it at the semicolon, so decimal commas need no rule of their own.
fn find_delimiter(body: &str) -> char {
    let lines = body
        .split_inclusive('\n')
        .filter(|line| !line.trim().is_empty())
        .take(PREAMBLE + SAMPLED_LINES);
    let sample: String = lines
        .map(|line| &line[..line.floor_char_boundary(SAMPLED_BYTES)])
        .collect();
    let mut trials = Vec::from(DELIMITERS.map(|(delimiter, _)| Trial::of(&sample, delimiter)));
    trials.retain(|trial| trial.score > 0);
    // Labels and headers hold spaces, but a table between spaces has no other delimiter in its header and every row.
    if trials
        .iter()
        .any(|trial| trial.delimiter != ' ' && trial.is_regular)
    {
        trials.retain(|trial| trial.delimiter != ' ');
    }
    let best = trials.into_iter().rev().max_by_key(|trial| trial.score);
    best.map_or(',', |trial| trial.delimiter)
}

/// How well one delimiter divides a file's first lines.
struct Trial {
    delimiter: char,
    score: isize,
    /// A row of words stands right above the data, and every row of those has as many cells.
    is_regular: bool,
}

impl Trial {
    fn of(sample: &str, delimiter: char) -> Self {
        // Each row's number of cells, and how many of its bytes are inside values.
        let mut rows = Vec::new();
        let is_labelled = |cell: &str| unit(cell).is_some() || counts::after_word(cell).is_some();
        let counted = split(sample, delimiter, |_, record, _| {
            let cells = record.iter().map(tidy);
            let values = cells
                .filter(|cell| is_value_or_limit(cell) || (record.len() > 1 && is_labelled(cell)));
            rows.push((record.len(), values.map(str::len).sum::<usize>() as isize));
            Ok(())
        });
        if counted.is_err() {
            rows.clear();
        }
        // A number that fills its line speaks for a single column.
        let signed = rows
            .iter()
            .map(|&(cells, inside)| if cells > 1 { inside } else { -inside });
        let total: isize = signed.sum();
        let mut data = rows.iter().filter(|&&(_, inside)| inside > 0);
        let width = data.clone().next_back().map_or(0, |&(cells, _)| cells);
        // A row of words with as many cells as the data is their header.
        let header = (width, 0);
        let above = rows.iter().take_while(|&&(_, inside)| inside == 0).last();
        Self {
            delimiter,
            score: if rows.contains(&header) {
                HEADER_WEIGHT * total
            } else {
                total
            },
            is_regular: above == Some(&header) && data.all(|&(cells, _)| cells == width),
        }
    }
}

/// Hands over each record with its first line and its text as written.
fn split(
    text: &str,
    delimiter: char,
    mut receive: impl FnMut(u32, &StringRecord, &str) -> Result<()>,
) -> Result<()> {
    let (text, delimiter) = if delimiter == ' ' {
        (blanks_to_tabs(text).into(), '\t')
    } else {
        (Cow::from(text), delimiter)
    };
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder
        .delimiter(delimiter as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut record = StringRecord::new();
    let mut start = 0;
    let mut line = 1;
    while reader
        .read_record(&mut record)
        .map_err(|cause| Error::new(format!("the text is malformed: {cause}.")))?
    {
        let end = reader.position().byte() as usize;
        let written = text[start..end].trim_start_matches('\n');
        receive(
            line + (end - start - written.len()) as u32,
            &record,
            written,
        )?;
        start = end;
        line = reader.position().line() as u32;
    }
    Ok(())
}

/// Blanks stay inside quotes, and in and before brackets, so that `time (days)` is one cell.
fn blanks_to_tabs(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for line in text.lines() {
        let mut open = false;
        let mut quoted = false;
        for (index, word) in line
            .split_ascii_whitespace()
            .take_while(|&word| word != "#")
            .enumerate()
        {
            let is_unit = word.starts_with(['(', '[']);
            if index > 0 {
                result.push(if quoted || open || is_unit { ' ' } else { '\t' });
            }
            result.push_str(word);
            quoted ^= word.matches('"').count() % 2 == 1;
            open = (open || word.contains(['(', '['])) && !word.contains([')', ']']);
        }
        result.push('\n');
    }
    result
}

/// A stray quote swallows the rows below it, up to the next quote or the end of the file.
fn check_quotes(line: u32, record: &StringRecord, written: &str, delimiter: char) -> Result<()> {
    let is_row = |text: &str| {
        let mut cells = text.split(delimiter);
        cells.clone().count() >= record.len().max(2) && cells.any(|cell| is_value(tidy(cell)))
    };
    let unclosed =
        |cell: &str| written.matches('"').count() % 2 == 1 || cell.lines().skip(1).any(is_row);
    if record.as_slice().contains('\n')
        && record
            .iter()
            .any(|cell| cell.contains('\n') && unclosed(cell))
    {
        let message = format!("line {line} opens a quotation mark that is not closed.");
        return Err(Error::new(message).hint("Close it or remove it."));
    }
    Ok(())
}
