//! Tells a file's kind from its bytes, never from its name, and turns it into a grid or says what it is instead.

use super::grid::Grid;
use super::question::{in_file, quoted};
use super::readers::{self, SAMPLE};
use super::{Mapping, delimited, tabular, workbook};
use crate::error::{Error, Result};

/// A file is held in memory several times over, and a phone's browser allows about 1 GB.
pub const MOST_BYTES: u64 = 50_000_000;
/// Text may hold this many stray control characters, such as an end-of-file mark, however short it is.
const STRAY_CONTROLS: usize = 2;
/// Random bytes have a control character in about every ten, and text has far fewer than one in this many.
const BYTES_PER_CONTROL: usize = 20;

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"%PDF", "a PDF document"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"GIF8", "a GIF image"),
    (b"II*\0", "a TIFF image"),
    (b"MM\0*", "a TIFF image"),
    (b"\x1f\x8b", "a gzip archive (or R's .rds or .RData)"),
    (b"BZh9", "a bzip2 archive"),
    (b"\xfd7zXZ", "an xz archive"),
    (b"7z\xbc\xaf", "a 7z archive"),
    (b"\x89HDF", "an HDF5 or NetCDF file"),
    (b"CDF\x01", "a NetCDF file"),
    (b"MATLAB ", "a MATLAB file"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"PAR1\x15", "a Parquet file"),
    (b"ARROW1", "an Arrow file"),
    (b"SQLite format", "an SQLite database"),
    (b"{\\rtf", "an RTF document"),
];

/// Refuses a file past the size limit, which a caller can do before fetching its bytes.
pub fn check_size(name: &str, bytes: u64) -> Result<()> {
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    let size = bytes.div_ceil(1_000_000);
    let limit = MOST_BYTES / 1_000_000;
    let message = format!(
        "{} is {size} MB, and the limit is {limit} MB.",
        quoted(name)
    );
    Err(Error::new(message).hint("Keep only the rows and columns that the model needs."))
}

/// Fails for a file that no mapping could make a table of, so that it need not displace the data in use.
pub fn screen(name: &str, bytes: &[u8]) -> Result<()> {
    let grid = match open(name, bytes, &Mapping::default(), &[], &mut Vec::new()) {
        Err(question) if !question.choices.is_empty() => return Ok(()),
        opened => opened?,
    };
    tabular::is_table(&grid)
        .then_some(())
        .ok_or_else(|| Error::new(format!("{} holds no table of numbers.", quoted(name))))
}

/// `sought` are the headers being looked for, which pick out a workbook's sheet.
pub fn open(
    name: &str,
    bytes: &[u8],
    mapping: &Mapping,
    sought: &[&str],
    notes: &mut Vec<String>,
) -> Result<Grid> {
    check_size(name, bytes.len() as u64)?;
    let wrong_kind = |kind: &str| {
        let message = format!("{} is {kind}, not a table that can be read.", quoted(name));
        Error::new(message)
            .hint("Save the data as CSV, as text with tabs or spaces, or as an .xlsx workbook.")
    };
    if let Some((_, kind)) = SIGNATURES
        .iter()
        .find(|(signature, _)| bytes.starts_with(signature))
    {
        return Err(wrong_kind(kind));
    }
    let readers =
        || readers::linked().ok_or_else(|| Error::new("This program reads only UTF-8 text."));
    let grid = if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(workbook::OLD_OFFICE) {
        (readers()?.archive_kind)(bytes).map_or(Ok(()), |kind| Err(wrong_kind(kind)))?;
        (readers()?.workbook)(bytes, mapping, sought, notes)
    } else {
        let text = match str::from_utf8(bytes) {
            Ok(text) => text.strip_prefix('\u{feff}').unwrap_or(text).into(),
            Err(_) => (readers()?.decode)(bytes),
        };
        other_kind(&text).map_or(Ok(()), |kind| Err(wrong_kind(kind)))?;
        if text.trim().is_empty() {
            return Err(Error::new(format!("{} is empty.", quoted(name))));
        }
        delimited::read(&text, mapping, notes)
    };
    grid.map_err(|error| in_file(name, error))
}

fn other_kind(text: &str) -> Option<&'static str> {
    let start = text[..text.floor_char_boundary(SAMPLE)].trim_start();
    let controls = start
        .chars()
        .filter(|letter| letter.is_control() && !letter.is_whitespace())
        .count();
    let opening: String = start
        .chars()
        .filter(|letter| !letter.is_whitespace())
        .take("<!doctype".len())
        .collect();
    let opens = |marks: &[&str]| {
        marks
            .iter()
            .any(|mark| opening.to_lowercase().starts_with(mark))
    };
    if controls > STRAY_CONTROLS && controls * BYTES_PER_CONTROL > start.len() {
        Some("a binary file (or UTF-16 text without a byte-order mark)")
    } else if opens(&["{\"", "[{", "[["]) {
        Some("JSON")
    } else if opens(&["<!doctype", "<html", "<table"]) {
        Some("a web page")
    } else if opens(&["<?xml", "<svg"]) {
        Some("XML")
    } else if start.lines().any(|line| line.starts_with("model = ")) {
        Some("a study file")
    } else {
        None
    }
}
