//! Seeded properties: no input panics, what is read keeps the series' promises, and the limits hold.

use super::*;
use crate::math::{Rng, Seed};
use rand::RngExt;
use std::fmt::Write;

fn below(rng: &mut Rng, count: usize) -> usize {
    rng.random_range(0..count as u32) as usize
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[below(rng, items.len())]
}

fn damage(file: &mut Vec<u8>, rng: &mut Rng) {
    let pieces = [
        "\"",
        ",",
        ";",
        "\t",
        " ",
        "\n",
        "\r",
        "#",
        "(",
        "é",
        "１",
        "²",
        "\u{feff}",
        "\0",
        "-",
        ":",
        "1e999",
        "-999",
        "x",
        "t",
        "9",
        "99999999999",
        "ZZZZZZZZ",
    ];
    for _ in 0..below(rng, 6) {
        let at = below(rng, file.len() + 1);
        let end = file.len().min(at + pick(rng, &[0, 0, 1, 3, 12]));
        let (piece, byte) = (pick(rng, &pieces).as_bytes(), [rng.random::<u8>()]);
        file.splice(at..end, pick(rng, &[piece, piece, &byte, b""]).iter().copied());
    }
}

/// Whether the file was read.
fn keeps_its_promises(file: &[u8], rng: &mut Rng) -> bool {
    let names = pick(rng, &["x", "x y", "| x y", "-x", "x | t", ""]);
    let keys = [
        "",
        "",
        "",
        "",
        "group = 'g'",
        "group = '(time restarts)'",
        "time = ['t', 'g']",
        "time = '(row number)'",
        "header = 0",
        "header = 2",
        "columns.x = ['x', 'y']",
        "from = 1",
        "start = 0",
        "only.g = 'a'",
        "omit = [2]",
        "decimal = ','",
        "dates = 'ymd'",
        "delimiter = ' '",
        "values = 'n'",
        "ignore.x = [3]",
    ];
    let mapping = toml_edit::de::from_str(pick(rng, &keys)).unwrap();
    let inspection = inspect("f", file, &mapping, &wanted(names));
    let Ok(series) = read("f", file, &mapping, &wanted(names)) else { return false };
    assert_eq!((inspection.rows, inspection.problem), (series.rows(), None));
    let mut next = 0;
    for group in &series.groups {
        assert!(group.rows.start == next && !group.rows.is_empty());
        next = group.rows.end;
        if let Some(times) = series.times.as_ref().map(|times| &times[group.rows.clone()]) {
            assert!(times.is_sorted() && times.iter().all(|time| time.is_finite() && *time >= group.start));
        }
    }
    assert!(next > 0 && next == series.rows());
    assert!(
        series.columns.values().all(|values| values.len() == next && !values.iter().any(|value| value.is_infinite()))
    );
    true
}

#[test]
fn damaged_files_never_panic() {
    let samples = [
        b"# note\nt,x,y,g\n0,1.5,2,a\n1,3,NA,a\n0,5,6,b\n1,7,8,b\n".to_vec(),
        b"date;g;n\n01.02.2024 10:00;x;1,5\n13.02.2024 11:00;x;2\n13.02.2024 11:00;y;1.234\n".to_vec(),
        b"t 0 1 2\nx 1 2 3\ny 4 5 6\n".to_vec(),
        b"t\tx\t\tt\ty\n\trep1\trep2\n0:10\t1 g\t2\t0:20\t3\n".to_vec(),
        workbooks::workbook(&[("A", "t;x;y\n@45350;1;2\n@0.5;3;4")]),
    ];
    let mut read = 0;
    for case in 0..20_000 {
        let rng = &mut Seed(1).item(case).rng();
        let mut file = samples[below(rng, samples.len())].clone();
        damage(&mut file, rng);
        read += usize::from(keeps_its_promises(&file, rng));
    }
    assert!((1000..19_000).contains(&read), "{read} were read, so one outcome is hardly tested");
}

/// Damage to an archive seldom gets past its checksums, so this damages what is inside.
#[test]
fn damaged_sheets_never_panic() {
    let mut read = 0;
    for case in 0..3000 {
        let rng = &mut Seed(3).item(case).rng();
        let mut parts = workbooks::parts(&[("A", "t;x;y\n@45350;1;2\n@45351.5;3;4")]);
        let part = pick(rng, &[0, 0, 0, 1, 2, 3, 4]);
        let mut text = parts[part].1.clone().into_bytes();
        damage(&mut text, rng);
        parts[part].1 = String::from_utf8_lossy(&text).into();
        read += usize::from(keeps_its_promises(&workbooks::archive(&parts), rng));
    }
    assert!(read > 100, "only {read} were read");
}

#[test]
fn any_table_reads_back_to_the_same_bits() {
    for case in 0..500 {
        let rng = &mut Seed(2).item(case).rng();
        let (delimiter, mark) = pick(rng, &[(",", "."), (";", ","), (";", "."), ("\t", ","), ("  ", "."), (", ", ".")]);
        let (end, blank) = (pick(rng, &["\n", "\r\n", "\r"]), if delimiter == "  " { "NA" } else { "" });
        let mut file = format!("{}t{delimiter}x{end}", pick(rng, &["", "# note\n", "A title\n\n"]));
        let value = |row| {
            if row % 7 == 3 {
                f64::NAN
            } else {
                (rng.random::<f64>() - 0.5) * libm::exp10(rng.random_range(-20.0..20.0))
            }
        };
        let values: Vec<f64> = (0..case % 40 + 2).map(value).collect();
        for (row, value) in values.iter().enumerate().rev() {
            let cell = if value.is_nan() { blank.into() } else { format!("{value:?}").replace('.', mark) };
            write!(file, "{row}{delimiter}{cell}{end}").unwrap();
        }
        let series = load(&file, "x", "").unwrap_or_else(|error| panic!("{error}\n{file}"));
        assert_eq!(format!("{:?}", series.columns["x"]), format!("{values:?}"), "{file}");
    }
}

#[test]
fn the_limits_are_exact() {
    let mut file = (0..1_000_000).fold(String::from("t,x,a,b,c\n"), |file, row| file + &format!("{row},1,2,3,4\n"));
    assert_eq!(load(&file, "x", "").unwrap().rows(), 1_000_000);
    refuses(file.replacen("c\n0,1,2,3,4", "c,d\n0,1,2,3,4,5", 1), "x", "", "more than 5,000,000 cells");
    file += "0,1,2,3,4\n";
    refuses(file, "x", "", "more than 1,000,000 rows");
    let wide = |columns: usize| format!("t,x{}\n0,1{}\n", ",a".repeat(columns - 2), ",1".repeat(columns - 2));
    reads(wide(256), "x", "", "0,1");
    refuses(wide(257), "x", "", "more than 256 columns");
    refuses(vec![b'1'; 50_000_001], "x", "", "the limit is 50 MB");
    refuses(vec![b','; 2_000_000], "x", "", "line 1 is over a million characters");
}
