//! Seeded properties: a table reads back exactly, and the limits hold. `tests/fuzz` tries damaged files.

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

#[test]
fn any_table_reads_back_to_the_same_bits() {
    for case in 0..500 {
        let rng = &mut Seed(2).item(case).rng();
        let (delimiter, mark) = pick(
            rng,
            &[
                (",", "."),
                (";", ","),
                (";", "."),
                ("\t", ","),
                ("  ", "."),
                (", ", "."),
            ],
        );
        let end = pick(rng, &["\n", "\r\n", "\r"]);
        let blank = if delimiter == "  " { "NA" } else { "" };
        let mut file = format!(
            "{}t{delimiter}x{end}",
            pick(rng, &["", "# note\n", "A title\n\n"])
        );
        let value = |row| {
            if row % 7 == 3 {
                f64::NAN
            } else {
                (rng.random::<f64>() - 0.5) * libm::exp10(rng.random_range(-20.0..20.0))
            }
        };
        let values: Vec<f64> = (0..case % 40 + 2).map(value).collect();
        for (row, value) in values.iter().enumerate().rev() {
            let cell = if value.is_nan() {
                blank.into()
            } else {
                format!("{value:?}").replace('.', mark)
            };
            write!(file, "{row}{delimiter}{cell}{end}").unwrap();
        }
        let series = load(&file, "x", "").unwrap_or_else(|error| panic!("{error}\n{file}"));
        assert_eq!(
            format!("{:?}", series.columns["x"]),
            format!("{values:?}"),
            "{file}"
        );
    }
}

#[test]
fn the_limits_are_exact() {
    let mut file = (0..1_000_000).fold(String::from("t,x,a,b,c\n"), |file, row| {
        file + &format!("{row},1,2,3,4\n")
    });
    assert_eq!(load(&file, "x", "").unwrap().rows(), 1_000_000);
    refuses(
        file.replacen("c\n0,1,2,3,4", "c,d\n0,1,2,3,4,5", 1),
        "x",
        "",
        "more than 5,000,000 cells",
    );
    file += "0,1,2,3,4\n";
    refuses(file, "x", "", "more than 1,000,000 rows");
    let wide = |columns: usize| {
        format!(
            "t,x{}\n0,1{}\n",
            ",a".repeat(columns - 2),
            ",1".repeat(columns - 2)
        )
    };
    reads(wide(256), "x", "", "0,1");
    refuses(wide(257), "x", "", "more than 256 columns");
    refuses(vec![b'1'; 50_000_001], "x", "", "the limit is 50 MB");
    refuses(
        vec![b','; 2_000_000],
        "x",
        "",
        "line 1 is over a million characters",
    );
}
