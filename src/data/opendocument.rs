//! A first pass over an .ods workbook, for its size and for the rows that are hidden or merged.
//!
//! A row or a cell there can stand for a million of itself, and calamine writes each one out.

use super::grid::{MOST_TEXT, PREAMBLE, SheetLayout, check_limits, damaged, within};
use crate::error::Result;
use quick_xml::events::{BytesStart, Event};
use std::io::BufRead;

/// A value in a tag's attributes takes about this many bytes of XML for each byte that is kept.
const XML_PER_BYTE: usize = 8;

/// Refuses sheets whose filled rectangles, taken together, are past a file's limits.
pub fn layouts(content: impl BufRead) -> Result<Vec<SheetLayout>> {
    let mut layouts = Vec::<SheetLayout>::new();
    let mut reader = quick_xml::Reader::from_reader(content);
    let mut buffer = Vec::new();
    // Where the present row and cell end, and how many they stand for.
    let [mut row, mut rows] = [0_usize; 2];
    let [mut column, mut columns] = [0_usize; 2];
    let mut width = 0;
    let mut area = 0;
    let mut earlier_area = 0;
    let mut text = 0_usize;
    loop {
        buffer.clear();
        let bytes = match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Eof => return Ok(layouts),
            Event::Start(tag) | Event::Empty(tag) => match tag.name().0 {
                "table:table" => {
                    layouts.push(SheetLayout::default());
                    earlier_area += area;
                    area = 0;
                    width = 0;
                    row = 0;
                    columns = 0;
                    continue;
                }
                "table:table-row" => {
                    rows = repeats(&tag, "table:number-rows-repeated");
                    let first = line(row.saturating_add(1));
                    row = row.saturating_add(rows);
                    if let Some(layout) = layouts.last_mut().filter(|_| is_hidden(&tag)) {
                        layout.hidden.push(first..line(row.saturating_add(1)));
                    }
                    column = 0;
                    columns = 0;
                    continue;
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    columns = repeats(&tag, "table:number-columns-repeated");
                    let spanned = repeats(&tag, "table:number-rows-spanned");
                    if let Some(layout) = layouts.last_mut().filter(|_| spanned > 1) {
                        let last = line(row.saturating_add(spanned - 1));
                        layout.merged.insert((column, line(row)), last);
                    }
                    column = column.saturating_add(columns);
                    if tag.contains("value") || tag.contains("formula") {
                        tag.len() / XML_PER_BYTE
                    } else {
                        continue;
                    }
                }
                "text:s" => repeats(&tag, "text:c"),
                _ => continue,
            },
            Event::Text(words) if !words.trim().is_empty() => words.len(),
            _ => continue,
        };
        if columns > 0 {
            width = width.max(column);
            area = row.saturating_mul(width);
            text = text.saturating_add(bytes.saturating_mul(rows).saturating_mul(columns));
            check_limits(
                row.saturating_sub(PREAMBLE),
                width,
                area.saturating_add(earlier_area),
            )?;
            within(text, MOST_TEXT, "bytes of text")?;
        }
    }
}

fn line(row: usize) -> u32 {
    row.try_into().unwrap_or(u32::MAX)
}

fn is_hidden(row: &BytesStart) -> bool {
    let visibility = row.try_get_attribute("table:visibility").ok().flatten();
    visibility.is_some_and(|attribute| attribute.value != "visible")
}

fn repeats(tag: &BytesStart, name: &str) -> usize {
    let count = tag
        .try_get_attribute(name)
        .ok()
        .flatten()
        .and_then(|attribute| attribute.value.parse().ok());
    count.unwrap_or(1)
}
