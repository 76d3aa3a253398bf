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
/// A row after `~` is hidden.
fn parts(sheets: &[(&str, &str)]) -> Vec<(String, String)> {
    let mut parts = Vec::new();
    let mut listed = String::new();
    let mut links = String::new();
    for (index, (name, rows)) in sheets.iter().enumerate() {
        let rows = rows.lines().zip(1..).map(|(row, line)| {
            let hidden = u8::from(row.starts_with('~'));
            let cells = row
                .trim_start_matches('~')
                .split(';')
                .zip('A'..)
                .map(|(cell, column)| match cell.strip_prefix('@') {
                    Some(serial) => format!("<c r='{column}{line}' s='1'><v>{serial}</v></c>"),
                    None if cell.parse::<f64>().is_ok() => {
                        format!("<c r='{column}{line}'><v>{cell}</v></c>")
                    }
                    None => {
                        format!("<c r='{column}{line}' t='inlineStr'><is><t>{cell}</t></is></c>")
                    }
                });
            format!(
                "<row r='{line}' hidden='{hidden}'>{}</row>",
                cells.collect::<String>()
            )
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
fn a_sheet_has_censored_cells() {
    let book = workbook(&[("A", "t;x\n0;≤ 0,5\n1;1.25\n2;≥100")]);
    reads(&book, "x", "", "0,<=0.5 1,1.25 2,>=100");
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

/// One sheet, with a piece of its parts' XML replaced.
fn altered(rows: &str, old: &str, new: &str) -> Vec<u8> {
    let mut parts = parts(&[("A", rows)]);
    parts
        .iter_mut()
        .for_each(|(_, text)| *text = text.replace(old, new));
    archive(&parts)
}

#[test]
fn a_time_is_in_the_unit_that_its_format_shows_first() {
    let formatted = |code: &str, seconds: [f64; 3]| {
        let rows = seconds.map(|seconds| format!("\n@{};1", seconds / 86_400.0));
        let styles = format!(
            "<numFmts><numFmt numFmtId='200' formatCode='{code}'/></numFmts><cellXfs><xf numFmtId='0'/><xf numFmtId='200'/>"
        );
        let old = "<cellXfs><xf numFmtId='0'/><xf numFmtId='14'/>";
        altered(&format!("time;x{}", rows.concat()), old, &styles)
    };
    for code in ["mm:ss", "[mm]:ss", "[$-409]m:ss.0;@"] {
        reads(
            formatted(code, [0.0, 90.0, 3930.0]),
            "x",
            "",
            "0,1 1.5,1 65.5,1",
        );
    }
    for code in ["h:mm:ss", "[h]:mm", "[Red]hh:mm"] {
        reads(
            formatted(code, [0.0, 86_400.0, 131_400.0]),
            "x",
            "",
            "0,1 24,1 36.5,1",
        );
    }
    reads(
        formatted("[ss]", [0.0, 30.0, 90.0]),
        "x",
        "",
        "0,1 30,1 90,1",
    );
    // The dates are there, though only their times are shown.
    let moments = [45_350.0, 45_350.5, 45_351.25].map(|days| days * 86_400.0);
    reads(formatted("h:mm", moments), "x", "", "0,1 0.5,1 1.25,1");
}

#[test]
fn an_error_in_a_cell_is_a_missing_value() {
    for error in ["#SPILL!", "#CALC!", "#SOMETHING NEW"] {
        let book = altered(
            "t;x\n0;1\n1;77\n2;3",
            "><v>77</v>",
            &format!(" t='e'><v>{error}</v>"),
        );
        reads(book, "x", "", "0,1 1, 2,3");
    }
}

#[test]
fn merged_labels_and_times_hold_for_all_their_rows_and_a_merged_value_counts_once() {
    let merged = |rows: &str, regions: &[&str]| {
        let regions = regions.iter().map(|it| format!("<mergeCell ref='{it}'/>"));
        let merges = format!(
            "</sheetData><mergeCells>{}</mergeCells>",
            regions.collect::<String>()
        );
        altered(rows, "</sheetData>", &merges)
    };
    let nested = merged(
        "diet;rep;t;x\nA;1;0;1\n;;1;2\n;2;0;3\nB;1;0;5\n;2;0;7\n;;1;8",
        &["A2:A4", "A5:A7", "B2:B3", "B6:B7"],
    );
    reads(
        nested,
        "x",
        "group = ['diet', 'rep']",
        "0,1,A / 1 1,2,A / 1 0,3,A / 2 0,5,B / 1 0,7,B / 2 1,8,B / 2",
    );
    let by_day = merged(
        "day;x;y\n0;1;9\n;2;\n1;3;8\n;4;",
        &["A2:A3", "A4:A5", "C2:C3", "C4:C5"],
    );
    reads(by_day, "x y", "", "0,1,9 0,2, 1,3,8 1,4,");
}

#[test]
fn hidden_rows_are_asked_about() {
    let book = workbook(&[
        ("Notes", "None"),
        ("A", "~Pond\nt;x;site\n0;1;a\n~1;2;b\n2;3;a"),
    ]);
    asks(
        &book,
        "x",
        "the sheet hides line 4",
        &["0,1 2,3", "0,1 1,2 2,3"],
    );
    reads(&book, "x", "only.site = 'a'", "0,1 2,3");
}

/// An .ods workbook of one sheet, whose rows are given by their attributes and their cells' XML.
fn open_document(rows: &[(&str, String)]) -> Vec<u8> {
    let rows = rows.iter().map(|(attributes, cells)| {
        format!("<table:table-row {attributes}>{cells}</table:table-row>")
    });
    let content = format!(
        "<office:document-content><table:table table:name='A'>{}</table:table></office:document-content>",
        rows.collect::<String>()
    );
    archive(&[
        (
            "mimetype".into(),
            "application/vnd.oasis.opendocument.spreadsheet".into(),
        ),
        (
            "META-INF/manifest.xml".into(),
            "<manifest:manifest/>".into(),
        ),
        ("content.xml".into(), content),
    ])
}

#[test]
fn an_open_document_asks_about_hidden_rows_and_the_unit_of_short_times() {
    let cell = |kind: &str, key: &str, value: &str| {
        format!("<table:table-cell office:value-type='{kind}' office:{key}='{value}'/>")
    };
    let header = ["t", "x"]
        .map(|name| cell("string", "string-value", name))
        .concat();
    let row = |time, value| cell("time", "time-value", time) + &cell("float", "value", value);
    let book = |attributes| {
        open_document(&[
            ("", header.clone()),
            (attributes, row("PT00H00M00S", "1")),
            ("", row("PT00H07M30S", "2")),
        ])
    };
    asks(
        book(""),
        "x",
        "within an hour",
        &["0,1 7.5,2", "0,1 0.125,2"],
    );
    refuses(
        book("table:visibility='filter'"),
        "x",
        "",
        "the sheet hides line 2",
    );
}
