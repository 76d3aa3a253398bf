//! One table, written in the ways that people and programs write it.

use super::*;

#[test]
fn dressing_changes_nothing() {
    let files = [
        "t,x,y\n0,1.5,2\n1,3,4",
        "\u{feff}t,x,y\r\n0,1.5,2\r\n\r\n1,3,4\r\n\x1a",
        "t,x,y\r0,1.5,2\r1,3,4\r",
        "sep=;\nt;x;y\n0;1,5;2\n1;3;4\n;;\n",
        "t\tx\ty\n0\t1,5\t2\n1\t3\t4\n",
        "  time (days)   x [mg / l]  y\n  0  1.5  2 # fine\n  1  3  4\n",
        "\"t\" \"x\" \"y\"\n\"1\" 0 1.5 2\n\"2\" 1 3 4\n",
        "# made by savetxt\n# t x y\n0.0e+00 1.5D+00 2\n1 3 4\n",
        "#,t,x,y\n1,0,1.5,2\n2,1,3,4\n",
        "```\n| t | x | y |\n|---|---|---|\n| 0 | 1.5 | 2 |\n| 1 | 3 | 4 |\n```",
        "Run 7, tank 2\nExported,2024-01-31\nVolume,20\n\nTime, X (cells/ml), \"Y\"\nd,1/ml,-\n0,1.5,2\n1,3,4\nTotal,4.5,6\nSource: us\n",
        "days,mg,mg\nt,x,y\n0,1.5,2\nt,x,y\n1,3,4\n",
        "y,remarks,x,t\n4,\"two\nlines, one cell\",3,1\n2,,1.5,0\n",
        "t,x,y,remarks\n0,1.5,2,ok\n1,3,4\n",
        "t,x,y\n0 h,1.5 ml,２\n1 h,3 ml,4\n",
        "t,x,y\n0,\"1,5\",2\n1,3,4\n",
        ",t,x,y,\n1,0,1.5,2,\n2,1,3,4,\n",
    ];
    for file in files {
        reads(file, "x y", "", "0,1.5,2 1,3,4");
    }
    let wide: Vec<u8> = "\u{feff}t\tx\n0\t1\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    reads(wide, "x", "", "0,1");
    reads(
        b"Ann\xe9e;Densit\xe9 des li\xe8vres\n0;1\n",
        "densite_des_lievres",
        "",
        "0,1",
    );
}

#[test]
fn lines_are_those_of_an_editor() {
    let file = "# a\r\n\r\nt,x,note\r\n2,1,\"a\r\nb\"\r\n\r\n# b\r\n1,2,\r\n";
    assert_eq!(load(file, "x", "").unwrap().lines, [8, 4]);
}

#[test]
fn names_match_forgivingly_but_exact_ones_win() {
    reads(
        "Day,In Bed,Rotifers (per ml)\n0,1,2\n",
        "in_bed rotifer",
        "",
        "0,1,2",
    );
    reads("t,T,s,S\n0,1,2,3\n", "S T s", "", "0,3,1,2");
    reads("t,S\n0,3\n", "| s S T", "", "0,3");
    asks(
        "t,hare,pray\n0,1,2\n",
        "prey",
        "Which holds `prey`? The columns are `t`, `hare` and `pray`; under `[data]`, write `columns.prey = \"pray\"`",
        &["0,2", "0,1"],
    );
    asks(
        "t,x (a),x (b)\n0,1,2\n",
        "x",
        "could each be `x`",
        &["0,1", "0,2", "0,1,x (a) 0,2,x (b)"],
    );
    asks(
        "0 5\n1 6\n2 7\n",
        "x",
        "`column 1` and `column 2`",
        &["0,5 1,6 2,7"],
    );
    asks("1,2\n3,4\n", "-a b", "in order: a, b", &["1,2 3,4"]);
    reads("0 5\n1 6\n2 7\n", "x", "columns.x = 2", "0,5 1,6 2,7");
    refuses("t,a\n0,1\n", "| x y", "", "like any of `x` and `y`");
    refuses(
        "t,x\n0,1\n",
        "x | y",
        "columns.y = 'z'",
        "no column is named `z`",
    );
}

#[test]
fn a_blank_is_never_a_zero() {
    reads(
        "t,x,y\n0,,NaN\n1,NA,0\n2,n/a,#DIV/0!\n3,4,-\n",
        "x y",
        "",
        "0,, 1,,0 2,, 3,4,",
    );
    asks(
        "t,x\n0,1\n1,-999\n",
        "x",
        "line 3 has -999",
        &["0,1 1,", "0,1 1,-999"],
    );
    reads("t,x\n0,-700\n1,-999\n", "x", "", "0,-700 1,-999");
    asks(
        "t,x\n0,1\n1,lost\n2,3\n",
        "x",
        "line 3 has `lost` under `x`, which is not a number",
        &["0,1 1, 2,3", "0,1 2,3"],
    );
    asks(
        "t,x\n0,about 1\n1,~2\n2,3\n3,4\n",
        "x",
        "The same goes for line 3.",
        &["0, 1, 2,3 3,4"],
    );
    asks("t,x\n0,1\n,2\n", "x", "no time on line 3", &["0,1"]);
    refuses("x\nabout 1\n2\n3\n", "-x", "", "line 2");
    refuses("t,x\n0,1\n1,inf\n", "x", "", "not a finite number");
    refuses("t,x\n0,1\n1,10⁶\n", "x", "", "not a number");
    refuses("t,x\n0,1 mg\n1,2 g\n", "x", "", "not a number");
    refuses("t,x,y\n0,1,\n", "x y", "", "`y` has no values");
    reads("t,x,y\n0,1,\n", "| x y", "", "0,1");
}

#[test]
fn marks_follow_the_evidence_or_are_asked_about() {
    reads(
        "t,x\n0,\"1,234\"\n1,\"1,234,567.5\"\n",
        "x",
        "",
        "0,1234 1,1234567.5",
    );
    reads(
        "t,x\n0,\"1,234\"\n1,987\n2,654\n3,321\n",
        "x",
        "",
        "0,1234 1,987 2,654 3,321",
    );
    reads("t;x\n0,5;1.234\n1;987\n", "x", "", "0.5,1234 1,987");
    reads("t;x\n0;1 234,5\n1;−2\n", "x", "", "0,1234.5 1,-2");
    reads("t,x\n0,100\n1,90.484\n", "x", "", "0,100 1,90.484");
    reads("t x\n0 1.234\n1 2.345\n", "x", "", "0,1.234 1,2.345");
    asks(
        "t;x\n0;1.234\n1;987\n",
        "x",
        "decimals or thousands",
        &["0,1.234 1,987", "0,1234 1,987"],
    );
    asks(
        "t\tx\n0\t1,234\n",
        "x",
        "line 2 has `1,234`",
        &["0,1234", "0,1.234"],
    );
    refuses("t;x\n0;1,5\n1;2,5\n2;3.5\n", "x", "", "line 4");
}

#[test]
fn dates_become_days_since_the_earliest() {
    let pairs = [
        ["2024-02-28", "2024-03-01"],
        ["28/02/2024", "01/03/2024"],
        ["2/28/2024", "3/1/2024"],
        ["28.02.24", "01.03.24"],
        ["28 Feb 2024", "1 Mar 2024"],
        ["February 28, 2024", "March 1, 2024"],
        ["20240228", "20240301"],
        ["45350", "45352"],
        ["1709078400", "1709251200"],
        ["2024-03-30T12:00:00+01:00", "2024-04-01T13:00:00.000+0200"],
        ["2024-02-28 1:30 PM", "2024-03-01 13:30:00Z"],
    ];
    for [first, second] in pairs {
        reads(
            format!("date;x\n{second};6\n{first};5\n"),
            "x",
            "",
            "0,5 2,6",
        );
    }
    reads("month,x\n2024-01,5\n2024-02,6\n", "x", "", "0,5 31,6");
    reads("week,x\n2020-W53,5\n2021-W01,6\n", "x", "", "0,5 7,6");
    reads(
        "year,month,day,x\n2024,2,28,5\n2024,3,1,6\n",
        "x",
        "",
        "0,5 2,6",
    );
    reads(
        "year,month,x\n2024,January,5\n2024,February,6\n",
        "x",
        "",
        "0,5 31,6",
    );
    reads(
        "date,x\nMon 15 Jan 2024,5\nTue 16 Jan 2024,6\n",
        "x",
        "",
        "0,5 1,6",
    );
    asks(
        "week,year,x\n53,2020,5\n1,2021,6\n",
        "x",
        "could each be the time",
        &["0,5 7,6"],
    );
    asks(
        "year,doy,x\n2020,366,5\n2021,2,6\n",
        "x",
        "could each be the time",
        &["0,5 2,6"],
    );
    asks(
        "date,hour,x\n2024-01-01,18,5\n2024-01-02,6,6\n",
        "x",
        "could each be the time",
        &["0,5 0.5,6"],
    );
    reads(
        "date,time,x\n2024-01-01,18:00,5\n2024-01-02,06:00,6\n",
        "x",
        "",
        "0,5 0.5,6",
    );
    reads("time,x\n0:30:00,5\n36:00:00,6\n", "x", "", "0.5,5 36,6");
    asks(
        "date,x\n01/02/2024,5\n01/03/2024,6\n",
        "x",
        "line 2 has `01/02/2024`",
        &["0,5 29,6", "0,5 1,6"],
    );
    asks(
        "date,x\n2023-02-28,5\n2023-02-29,6\n2023-03-01,7\n",
        "x",
        "line 3",
        &["0,5 1,7"],
    );
    refuses("date,x\n31.12.68,5\n31.12.69,6\n", "x", "", "century");
    refuses(
        "time,x\n22:00,1\n23:00,2\n00:00,3\n",
        "x",
        "",
        "passes midnight on line 4",
    );
}

#[test]
fn malformed_files_give_the_line_and_the_cause() {
    asks(
        "t,x\n0,1\n1,2,5\n2,3\n",
        "x",
        "line 3 has 3 cells instead of 2",
        &["0,1 2,3"],
    );
    refuses("t,x,y\n0,1,2\n1,2\n2,3,4\n", "x", "", "line 3 has 2 cells");
    refuses("t,x\n1,2,5\n2,3,5\n", "x", "", "line 2 has 3 cells");
    refuses(
        "t,x\n0,1\n1,\"2\n2,3\n",
        "x",
        "",
        "line 3 opens a quotation mark",
    );
    refuses(
        "t,x,note\n0,1,\"a\n1,2,\"b\n2,3,c\n",
        "x",
        "",
        "line 2 opens a quotation mark",
    );
    refuses("t,x\n0,1\nabc,def\n2,3\n", "x", "", "line 3");
    asks("x\n1,5\n2,25\n", "-x", "line 2 has 2 cells", &["1.5 2.25"]);
    refuses("t,x\n", "x", "", "no rows of data");
    refuses(" \n", "x", "", "is empty");
}

#[test]
fn other_kinds_of_file_are_named() {
    let files: [(&[u8], &str); 6] = [
        (b"%PDF-1.7", "a PDF"),
        (b"\x89PNG\r\n", "a PNG image"),
        (b"[\n {\"t\": 0}]", "JSON"),
        (b"<!DOCTYPE html>", "a web page"),
        (b"PK\x03\x04cut", "a damaged workbook"),
        (&[1, 2, 3, 0, 0, 7, 200], "a binary file"),
    ];
    for (file, kind) in files {
        refuses(file, "x", "", kind);
        assert!(screen("f", file).is_err());
    }
}

#[test]
fn a_letter_with_numbers_in_it_is_not_a_table() {
    for letter in [
        "Dear Ann,\nthe counts follow.\n",
        "Hi Bob,\nSee you at 10 in room 4.\n",
        "Hi,\nSee you on Monday, 10:30\n",
        "Thanks\nAnn\nTel 555 1234\nFax 555 1235\n",
        "From: Ann\nDate: Mon, 4 Jan 2027 10:00\nSubject: 3 things\n\nHi all,\n\n1. We counted 40 hares, 3 lynx.\n\
         2. The meeting is on 12 March 2027 at 10:30.\n3. Bring 2 pens.\n\nAnn\n12 High Street\n+44 20 7946 0000\n",
    ] {
        let error = screen("f", letter.as_bytes()).expect_err(letter);
        assert!(error.message.contains("holds no table"), "{error}");
    }
    for table in [
        "a,b\n1,2,3\n",
        "t,x\n0,1\n",
        "1\n2\n",
        "x\n1,5\n2,25\n",
        "site kind who t x\na b c 0 1\na b c 1 2\n",
        "Run 7\n\nt\tx\n0\t1\n1\t2\n",
    ] {
        assert_eq!(screen("f", table.as_bytes()), Ok(()), "{table}");
    }
}

#[test]
fn spaces_in_labels_do_not_split_a_table_between_commas() {
    reads("Time point,x\nDay 0,10\nDay 2,12\n", "x", "", "0,10 2,12");
    reads(
        "Flask no,t,x\nFlask A,0,10\nFlask A,2,12\n",
        "x",
        "",
        "0,10 2,12",
    );
    reads("Run 7, tank 2\nt x\n0 1,5\n1 2,5\n", "x", "", "0,1.5 1,2.5");
}

#[test]
fn any_error_of_a_spreadsheet_is_a_missing_value() {
    for error in [
        "#SPILL!",
        "#CALC!",
        "#WERT!",
        "#¡DIV/0!",
        "#NV",
        "#Н/Д",
        "Err:502",
    ] {
        reads(format!("x;t\n1;0\n{error};1\n3;2\n"), "x", "", "0,1 1, 2,3");
    }
    refuses("t,x\n0,1\n1,####\n2,3\n", "x", "", "not a number");
}
