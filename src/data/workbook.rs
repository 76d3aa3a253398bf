//! An .xlsx, .xls or .ods workbook to a grid. A row's line is its number in the sheet, and dates are written in ISO form.

use super::cell::is_value;
use super::grid::{Grid, PREAMBLE, check_limits, damaged};
use super::question::{ask, listed, quoted, set};
use super::{Mapping, names, opendocument};
use crate::error::{Error, Result};
use calamine::{Data, DataRef, Ods, Range, Reader, Sheet, SheetType, SheetVisible, Xls, Xlsx};
use std::io::{self, BufReader, Cursor, Read};
use zip::ZipArchive;

/// Room for the most cells allowed, written as XML.
const MOST_UNPACKED: u64 = 400_000_000;
/// In bytes. One long text can stand in every cell at no cost to the file.
const LONGEST_SHARED_TEXT: usize = 256;

/// How the files of Office 97 begin, and later ones that have a password.
pub const OLD_OFFICE: &[u8] = b"\xd0\xcf\x11\xe0";

enum Book<'a> {
    /// Cells are streamed, because a sheet with one cell in a far corner would be vast as a rectangle.
    Streamed(Box<Xlsx<Cursor<&'a [u8]>>>),
    /// The other formats can only be read whole.
    Whole(Vec<(String, Range<Data>)>),
}

/// What a zip archive is, if it is not a workbook.
pub fn other_kind(bytes: &[u8]) -> Option<&'static str> {
    if bytes.starts_with(OLD_OFFICE) {
        return None;
    }
    let Ok(archive) = ZipArchive::new(Cursor::new(bytes)) else {
        return Some("a damaged workbook or zip archive");
    };
    let parts = [
        ("xl/workbook.xml", None),
        ("xl/workbook.bin", Some("a binary Excel workbook (.xlsb)")),
        ("word/document.xml", Some("a Word document")),
        ("ppt/presentation.xml", Some("a PowerPoint presentation")),
        ("content.xml", None),
    ];
    let known = parts
        .into_iter()
        .find(|(part, _)| archive.index_for_name(part).is_some());
    known.map_or(Some("a zip archive"), |(_, kind)| kind)
}

pub fn read(
    bytes: &[u8],
    mapping: &Mapping,
    sought: &[&str],
    notes: &mut Vec<String>,
) -> Result<Grid> {
    let (sheets, mut book) = open(bytes)?;
    let sheet = choose_sheet(&mut book, &sheets, mapping, sought)?;
    notes.push(format!("Read the sheet {}.", quoted(&sheet)));
    read_sheet(&mut book, &sheet, usize::MAX)
}

fn open(bytes: &[u8]) -> Result<(Vec<Sheet>, Book<'_>)> {
    fn whole<'a>(mut book: impl Reader<Cursor<&'a [u8]>>) -> (Vec<Sheet>, Book<'a>) {
        (
            book.sheets_metadata().into(),
            Book::Whole(book.worksheets()),
        )
    }
    if bytes.starts_with(OLD_OFFICE) {
        let error =
            Error::new("this Office file is damaged, has a password, or is not a workbook.");
        return Xls::new(Cursor::new(bytes))
            .map(whole)
            .map_err(|_| error.hint("Save the sheet as CSV."));
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    check_unpacked_size(&mut archive)?;
    if let Ok(content) = archive.by_name("content.xml") {
        opendocument::check_extent(BufReader::new(content))?;
        let error = Error::new(
            "this OpenDocument file is damaged, has a password, or is not a spreadsheet.",
        );
        return Ods::new(Cursor::new(bytes))
            .map(whole)
            .map_err(|_| error.hint("Save the sheet as CSV."));
    }
    let book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    Ok((book.sheets_metadata().into(), Book::Streamed(book.into())))
}

/// The sizes that an archive declares may be false, so its parts are measured.
fn check_unpacked_size(archive: &mut ZipArchive<Cursor<&[u8]>>) -> Result<()> {
    let mut room = MOST_UNPACKED;
    for index in 0..archive.len() {
        room -= io::copy(
            &mut archive.by_index(index).map_err(damaged)?.take(room),
            &mut io::sink(),
        )
        .map_err(damaged)?;
        if room == 0 {
            let message = format!(
                "the workbook unpacks to over {} MB, which is the limit.",
                MOST_UNPACKED / 1_000_000
            );
            return Err(Error::new(message).hint("Save the sheet that the model needs as CSV."));
        }
    }
    Ok(())
}

/// The sheet with numbers that holds the most of the headers sought.
fn choose_sheet(
    book: &mut Book,
    sheets: &[Sheet],
    mapping: &Mapping,
    sought: &[&str],
) -> Result<String> {
    let sheets = sheets
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets =
        sheets.filter(|sheet| mapping.sheet.is_some() || sheet.visible == SheetVisible::Visible);
    let sheets: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    let which = |message: String, sheets: &[String]| {
        ask(
            message,
            sheets.iter().map(|name| set(name, &["sheet"], name)),
        )
    };
    if let Some(chosen) = &mapping.sheet {
        let found = sheets
            .iter()
            .find(|sheet| sheet.to_lowercase() == chosen.to_lowercase())
            .cloned();
        return found
            .ok_or_else(|| which(format!("no sheet is named {}.", quoted(chosen)), &sheets));
    }
    let mut scored = Vec::new();
    for sheet in sheets {
        // A sheet past the limits must not keep another from being read.
        let score = read_sheet(book, &sheet, PREAMBLE).map_or(Some(0), |grid| {
            let cells = (0..grid.rows()).flat_map(|row| grid.cells(row));
            cells
                .clone()
                .any(is_value)
                .then(|| names::count_found(sought, cells))
        });
        scored.extend(score.map(|score| (score, sheet)));
    }
    let best = scored.iter().map(|&(score, _)| score).max();
    let best: Vec<String> = scored
        .into_iter()
        .filter(|&(score, _)| Some(score) == best)
        .map(|(_, name)| name)
        .collect();
    match &best[..] {
        [] => Err(Error::new("no sheet holds any numbers.")),
        [sheet] => Ok(sheet.clone()),
        _ => Err(which(
            format!(
                "the sheets {} hold numbers. Which one has the data?",
                listed(&best)
            ),
            &best,
        )),
    }
}

fn read_sheet(book: &mut Book, sheet: &str, most_rows: usize) -> Result<Grid> {
    match book {
        Book::Streamed(book) => {
            let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
            let cells = std::iter::from_fn(|| reader.next_cell().map_err(damaged).transpose());
            let text = |value: &DataRef| match value {
                DataRef::SharedString(text) => {
                    text[..text.floor_char_boundary(LONGEST_SHARED_TEXT)].into()
                }
                value => text_of(&value.clone().into()),
            };
            grid_of(
                cells.map(|cell| cell.map(|cell| (cell.get_position(), text(cell.get_value())))),
                most_rows,
            )
        }
        Book::Whole(sheets) => {
            let (_, range) = sheets
                .iter()
                .find(|(name, _)| name == sheet)
                .ok_or_else(|| damaged("a sheet is missing"))?;
            let (top, left) = range.start().unwrap_or_default();
            let placed = |(row, column, value)| {
                Ok(((top + row as u32, left + column as u32), text_of(value)))
            };
            grid_of(range.used_cells().map(placed), most_rows)
        }
    }
}

/// From cells in the order of reading, each with its row and column.
fn grid_of(
    placed: impl Iterator<Item = Result<((u32, u32), String)>>,
    most_rows: usize,
) -> Result<Grid> {
    let mut grid = Grid::default();
    let mut line = 0;
    let mut cells = Vec::<String>::new();
    for cell in placed {
        let ((row, column), text) = cell?;
        if grid.rows() >= most_rows {
            break;
        }
        if row.saturating_add(1) != line {
            grid.push(line, cells.iter().map(String::as_str))?;
            line = row.saturating_add(1);
            cells = Vec::new();
        }
        if !text.is_empty() {
            let width = cells.len().max((column as usize).saturating_add(1));
            check_limits(0, width, 0)?;
            cells.resize(width, String::new());
            cells[column as usize] = text;
        }
    }
    grid.push(line, cells.iter().map(String::as_str))?;
    Ok(grid)
}

fn text_of(value: &Data) -> String {
    match value {
        Data::Empty => String::new(),
        Data::Int(number) => number.to_string(),
        Data::Float(number) => number.to_string(),
        Data::Bool(truth) => truth.to_string(),
        Data::Error(error) => error.to_string(),
        Data::String(text) | Data::DateTimeIso(text) => text.clone(),
        Data::DurationIso(text) => iso_seconds(text).map_or(text.clone(), clock),
        Data::DateTime(moment) if !(0.0..3e6).contains(&moment.as_f64()) => {
            moment.as_f64().to_string()
        }
        Data::DateTime(moment) if moment.is_duration() || moment.as_f64() < 1.0 => {
            clock(moment.as_f64() * 86_400.0)
        }
        Data::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
            }
        },
    }
}

fn clock(seconds: f64) -> String {
    let milliseconds = (seconds.abs() * 1000.0).round() as u64;
    let sign = if seconds < 0.0 { "-" } else { "" };
    let minutes = milliseconds / 60_000;
    format!(
        "{sign}{}:{:02}:{:02}",
        minutes / 60,
        minutes % 60,
        (milliseconds % 60_000) as f64 / 1000.0
    )
}

/// The length of a duration such as `PT36H05M00S`.
fn iso_seconds(text: &str) -> Option<f64> {
    let parts = text
        .strip_prefix("PT")?
        .split_inclusive(['H', 'M', 'S'])
        .map(|part| {
            let mut units = [('H', 3600.0), ('M', 60.0), ('S', 1.0)].into_iter();
            units.find_map(|(letter, seconds)| {
                Some(part.strip_suffix(letter)?.parse::<f64>().ok()? * seconds)
            })
        });
    parts.sum()
}
