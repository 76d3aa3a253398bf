//! The hidden rows of an .xlsx sheet, which calamine does not report.

use super::grid::damaged;
use crate::error::Result;
use quick_xml::events::{BytesStart, Event};
use std::io::{BufReader, Cursor};
use std::ops::Range;
use zip::ZipArchive;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// The lines that are hidden in the workbook's sheet at this index, by hand or by a filter.
pub fn hidden_lines(bytes: &[u8], sheet: usize) -> Result<Vec<Range<u32>>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut ids = Vec::new();
    each_tag(&mut archive, "xl/workbook.xml", "sheet", |tag| {
        ids.push(attribute(tag, "id"));
    })?;
    let mut target = None;
    each_tag(
        &mut archive,
        "xl/_rels/workbook.xml.rels",
        "Relationship",
        |tag| {
            if ids.get(sheet) == Some(&attribute(tag, "Id")) {
                target = attribute(tag, "Target");
            }
        },
    )?;
    let target = target.ok_or_else(|| damaged("a sheet is missing"))?;
    let path = target
        .strip_prefix('/')
        .map_or(format!("xl/{target}"), Into::into);
    let mut hidden = Vec::new();
    let mut line = 0_u32;
    each_tag(&mut archive, &path, "row", |tag| {
        let number = attribute(tag, "r").and_then(|number| number.parse().ok());
        line = number.unwrap_or(line.saturating_add(1));
        if matches!(attribute(tag, "hidden").as_deref(), Some("1" | "true")) {
            hidden.push(line..line.saturating_add(1));
        }
    })?;
    Ok(hidden)
}

fn each_tag(
    archive: &mut Archive,
    path: &str,
    name: &str,
    mut visit: impl FnMut(&BytesStart),
) -> Result<()> {
    // Some programs spell a part's name in another case than the links to it do.
    let index = (0..archive.len()).find(|&index| {
        let part = archive.by_index_raw(index);
        part.is_ok_and(|part| part.name_raw().eq_ignore_ascii_case(path.as_bytes()))
    });
    let part = archive.by_index(index.ok_or_else(|| damaged("a part is missing"))?);
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(part.map_err(damaged)?));
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Eof => return Ok(()),
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == name => {
                visit(&tag)
            }
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let mut all = tag.attributes().flatten();
    let found = all.find(|attribute| attribute.key.local_name().as_ref() == name)?;
    Some(found.value.into_owned())
}
