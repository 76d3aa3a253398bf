//! Workbooks, built here from their XML.

use super::*;
use std::io::{Cursor, Write};

fn archive(parts: &[(String, String)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        writer
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Each sheet is a name and its rows, with `;` between cells. A number after `@` is formatted as a date.
fn parts(sheets: &[(&str, &str)]) -> Vec<(String, String)> {
    let mut parts = Vec::new();
    let mut listed = String::new();
    let mut links = String::new();
    for (index, (name, rows)) in sheets.iter().enumerate() {
        let rows = rows.lines().zip(1..).map(|(row, line)| {
            let cells =
                row.split(';')
                    .zip('A'..)
                    .map(|(cell, column)| match cell.strip_prefix('@') {
                        Some(serial) => format!("<c r='{column}{line}' s='1'><v>{serial}</v></c>"),
                        None if cell.parse::<f64>().is_ok() => {
                            format!("<c r='{column}{line}'><v>{cell}</v></c>")
                        }
                        None => format!(
                            "<c r='{column}{line}' t='inlineStr'><is><t>{cell}</t></is></c>"
                        ),
                    });
            format!("<row r='{line}'>{}</row>", cells.collect::<String>())
        });
        let sheet = format!(
            "<worksheet><sheetData>{}</sheetData></worksheet>",
            rows.collect::<String>()
        );
        parts.push((format!("xl/worksheets/{index}.xml"), sheet));
        listed += &format!("<sheet name='{name}' sheetId='{index}' r:id='s{index}'/>");
        links += &format!(
            "<Relationship Id='s{index}' Type='{RELATION}/worksheet' Target='worksheets/{index}.xml'/>"
        );
    }
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let root =
        format!("<Relationship Id='w' Type='{RELATION}/officeDocument' Target='xl/workbook.xml'/>");
    let styles =
        "<styleSheet><cellXfs><xf numFmtId='0'/><xf numFmtId='14'/></cellXfs></styleSheet>";
    parts.extend([
        (
            "_rels/.rels".into(),
            format!("<Relationships>{root}</Relationships>"),
        ),
        (
            "xl/workbook.xml".into(),
            format!("<workbook xmlns:r='{RELATION}'><sheets>{listed}</sheets></workbook>"),
        ),
        (
            "xl/_rels/workbook.xml.rels".into(),
            format!("<Relationships>{links}</Relationships>"),
        ),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    parts
}

fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    archive(&parts(sheets))
}

#[test]
fn a_sheet_reads_like_text() {
    let book = workbook(&[
        ("About", "Counts from the pond"),
        (
            "Data",
            "Pond\n\nwhen;x\n@45350;1.234\n@45352.5;2,5\n@45353;",
        ),
    ]);
    reads(&book, "x", "", "0,1.234 2.5,2.5 3,");
    assert_eq!(load(&book, "x", "").unwrap().lines, [4, 5, 6]);
}

#[test]
fn the_sheet_is_found_by_its_headers_or_asked_for() {
    let book = workbook(&[("A", "t;x\n0;1"), ("B", "t;x;y\n0;2;3")]);
    reads(&book, "x y", "", "0,2,3");
    asks(&book, "x", "the sheets `A` and `B`", &["0,1", "0,2"]);
    refuses(&book, "x", "sheet = 'C'", "no sheet is named `C`");
}

#[test]
fn a_cell_in_a_far_corner_is_refused() {
    let mut parts = parts(&[("A", "t;x\n0;1")]);
    parts[0].1 = parts[0].1.replace("B2", "XFD1048576");
    refuses(archive(&parts), "x", "", "more than 256 columns");
}

#[test]
fn the_workbooks_of_other_programs_read_alike() {
    let old = include_bytes!("../../../tests/fixtures/pond.xls");
    let open = include_bytes!("../../../tests/fixtures/pond.ods");
    reads(old, "x y", "", "0,1.5,1 1,3,2 2,4.5,3");
    reads(open, "x y", "time = 't'", "0,1.5,1 1,3,2 2,4.5,3");
    reads(open, "x", "time = 'lap'", "1.5,1.5 2.5,3 3.5,4.5");
    assert_eq!(load(open, "x", "time = 't'").unwrap().lines, [4, 5, 6]);
    refuses(&old[..600], "x", "", "is damaged, has a password");
}

#[test]
fn a_cell_that_stands_for_millions_is_refused() {
    let cell = "<table:table-cell table:number-columns-repeated='99' office:value='1'/>";
    let content = format!(
        "<table:table><table:table-row table:number-rows-repeated='999999'>{cell}</table:table-row>"
    );
    refuses(
        archive(&[("content.xml".into(), content)]),
        "x",
        "",
        "more than 5,000,000 cells",
    );
}

#[test]
fn other_archives_are_named() {
    refuses(
        archive(&[("word/document.xml".into(), String::new())]),
        "x",
        "",
        "a Word document",
    );
    refuses(
        archive(&[("a.csv".into(), "t,x".into())]),
        "x",
        "",
        "a zip archive",
    );
}
