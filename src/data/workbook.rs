//! An .xlsx, .xls or .ods workbook to a grid. A row's line is its number in the sheet.

use super::cell::is_value;
use super::grid::{Grid, PREAMBLE, SheetLayout, check_limits, damaged};
use super::question::{ask, listed, quoted, set};
use super::sheet_cell::{Shown, text_of};
use super::{Mapping, names, office_xml, opendocument};
use crate::error::{Error, Result};
use calamine::{
    Data, DataRef, Dimensions, Ods, Range, Reader, Sheet, SheetType, SheetVisible, Xls, Xlsx,
};
use std::collections::{BTreeMap, BTreeSet};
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
    Whole(Vec<(String, Range<Data>)>, Vec<SheetLayout>),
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
    let index = sheets
        .iter()
        .position(|other| other.name == sheet)
        .unwrap_or(0);
    let layout = match &mut book {
        Book::Streamed(book) => SheetLayout {
            hidden: office_xml::hidden_lines(bytes, index)?,
            merged: merged_down(book.merge_cells_by_sheet_id(index).map_err(damaged)?),
            lacks_formats: false,
        },
        Book::Whole(_, layouts) => SheetLayout {
            lacks_formats: true,
            ..layouts.get(index).cloned().unwrap_or_default()
        },
    };
    read_sheet(&mut book, &sheet, layout, usize::MAX)
}

fn merged_down(regions: Vec<Dimensions>) -> BTreeMap<(usize, u32), u32> {
    let tall = regions
        .into_iter()
        .filter(|region| region.end.0 > region.start.0);
    let line = |row: u32| row.saturating_add(1);
    tall.map(|Dimensions { start, end }| ((start.1 as usize, line(start.0)), line(end.0)))
        .collect()
}

fn open(bytes: &[u8]) -> Result<(Vec<Sheet>, Book<'_>)> {
    fn whole<'a>(
        mut book: impl Reader<Cursor<&'a [u8]>>,
        layouts: Vec<SheetLayout>,
    ) -> (Vec<Sheet>, Book<'a>) {
        (
            book.sheets_metadata().into(),
            Book::Whole(book.worksheets(), layouts),
        )
    }
    if bytes.starts_with(OLD_OFFICE) {
        let error =
            Error::new("this Office file is damaged, has a password, or is not a workbook.");
        let book =
            Xls::new(Cursor::new(bytes)).map_err(|_| error.hint("Save the sheet as CSV."))?;
        let layout = |index| SheetLayout {
            merged: merged_down(book.merge_cells_by_sheet_id(index).unwrap_or_default()),
            ..SheetLayout::default()
        };
        let layouts = (0..book.sheets_metadata().len()).map(layout).collect();
        return Ok(whole(book, layouts));
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    check_unpacked_size(&mut archive)?;
    if let Ok(content) = archive.by_name("content.xml") {
        let layouts = opendocument::layouts(BufReader::new(content))?;
        let error = Error::new(
            "this OpenDocument file is damaged, has a password, or is not a spreadsheet.",
        );
        return Ods::new(Cursor::new(bytes))
            .map(|book| whole(book, layouts))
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
        let score =
            read_sheet(book, &sheet, SheetLayout::default(), PREAMBLE).map_or(Some(0), |grid| {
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

fn read_sheet(book: &mut Book, sheet: &str, layout: SheetLayout, most_rows: usize) -> Result<Grid> {
    match book {
        Book::Streamed(book) => {
            let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
            let formats = reader
                .styles()
                .iter()
                .map(|style| style.number_format.as_ref());
            let shown: Vec<Shown> = formats
                .map(|format| format.map_or(Shown::Date, |format| Shown::of(&format.format_code)))
                .collect();
            let cells = std::iter::from_fn(|| {
                reader
                    .next_cell_with_style_id()
                    .map_err(damaged)
                    .transpose()
            });
            let text = |value: &DataRef, style: usize| match value {
                DataRef::SharedString(text) => {
                    text[..text.floor_char_boundary(LONGEST_SHARED_TEXT)].into()
                }
                value => text_of(
                    &value.clone().into(),
                    shown.get(style).copied().unwrap_or(Shown::Date),
                ),
            };
            let placed = cells.map(|cell| {
                cell.map(|(cell, style)| (cell.get_position(), text(cell.get_value(), style)))
            });
            grid_of(placed, layout, most_rows)
        }
        Book::Whole(sheets, _) => {
            let (_, range) = sheets
                .iter()
                .find(|(name, _)| name == sheet)
                .ok_or_else(|| damaged("a sheet is missing"))?;
            // With no formats to go by, a column that has a time within the first day is one of durations.
            let is_clock =
                |value: &Data| matches!(value, Data::DateTime(moment) if moment.as_f64() < 1.0);
            let clocks = range.used_cells().filter(|(.., value)| is_clock(value));
            let clocks: BTreeSet<usize> = clocks.map(|(_, column, _)| column).collect();
            let (top, left) = range.start().unwrap_or_default();
            let placed = |(row, column, value)| {
                let shown = if clocks.contains(&column) {
                    Shown::Hours
                } else {
                    Shown::Date
                };
                Ok((
                    (top + row as u32, left + column as u32),
                    text_of(value, shown),
                ))
            };
            grid_of(range.used_cells().map(placed), layout, most_rows)
        }
    }
}

/// From cells in the order of reading, each with its row and column.
fn grid_of(
    placed: impl Iterator<Item = Result<((u32, u32), String)>>,
    layout: SheetLayout,
    most_rows: usize,
) -> Result<Grid> {
    let mut grid = Grid::default();
    grid.sheet = layout;
    let mut line = 0;
    let mut cells = Vec::<String>::new();
    // For each column, the first line and the text of its latest merged cell.
    let mut merged = BTreeMap::<usize, (u32, String)>::new();
    let mut push = |grid: &mut Grid, line: u32, mut cells: Vec<String>| {
        for (column, text) in cells.iter().enumerate() {
            if grid.sheet.merged.contains_key(&(column, line)) {
                merged.insert(column, (line, text.clone()));
            }
        }
        // A header that is merged over two rows is not repeated in the second.
        if !merged.is_empty() && cells.iter().any(|cell| is_value(cell)) {
            for (&column, (first, text)) in &merged {
                if grid.sheet.merged_from(column, line) == Some(*first) {
                    cells.resize(cells.len().max(column + 1), String::new());
                    cells[column].clone_from(text);
                }
            }
        }
        grid.push(line, cells.iter().map(String::as_str))
    };
    for cell in placed {
        let ((row, column), text) = cell?;
        if grid.rows() >= most_rows {
            break;
        }
        if row.saturating_add(1) != line {
            push(&mut grid, line, std::mem::take(&mut cells))?;
            line = row.saturating_add(1);
        }
        if !text.is_empty() {
            let width = cells.len().max((column as usize).saturating_add(1));
            check_limits(0, width, 0)?;
            cells.resize(width, String::new());
            cells[column as usize] = text;
        }
    }
    push(&mut grid, line, cells)?;
    Ok(grid)
}
