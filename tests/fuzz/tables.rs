//! Data files. What is read must keep a series' promises.

use crate::harness::fuzz;
use crate::mutate::{self, below, pick};
use isocline::data::{self, Wanted};
use isocline::math::Rng;
use std::io::{Cursor, Write, read_to_string};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

const TEXTS: [&str; 9] = [
    "# note\nt,x,y,g\n0,1.5,2,a\n1,3,NA,a\n0,5,6,b\n1,7,8,b\n",
    "date;g;n\n01.02.2024 10:00;x;1,5\n13.02.2024 11:00;x;2\n13.02.2024 11:00;y;1.234\n",
    "t 0 1 2\nx 1 2 3\ny 4 5 6\n",
    "t\tx\t\tt\ty\n\trep1\trep2\n0:10\t1 g\t2\t0:20\t3\n",
    "A title\r\n\r\nyear,month,day,\"x (mg/l)\",y\r\n1999,12,30,\"1,200\",<0.1\r\n2000,1,2,5%,-999\r\nTotal,,,6,7\r\n",
    "time,x,y\n2020-01-01T00:00:00Z,1,2\n2020-03-29T02:30:00+01:00,3,4\n2021-01-01T00:00:00.5Z,5,6\n",
    "week|x_1|x_2|y\n2020-W01|1|2|3\n2020-W53|4|5|6\n",
    "sep=;\nmonth;x\nJan 2020;1\nFeb 2020;2\n3 March 2020 1:05 PM;3\n",
    "0 1e-3 2\n1 1.5D+02 3\n2 (4) 5\n0 6 7\n",
];
const KEYS: &str = "\n\n\n\n\n\ngroup = 'g'\ngroup = '(time restarts)'\ngroup = []\ntime = ['t', 'g']\ntime = '(row number)'\n\
                    header = 0\nheader = 2\ncolumns.x = ['x', 'y']\nfrom = 1\nto = 2020-06-01\nstart = 0\nonly.g = 'a'\n\
                    omit = [2]\ndecimal = ','\ndates = 'ymd'\ndates = 'mdy'\ndelimiter = ' '\ndelimiter = 'é'\nvalues = 'n'\n\
                    ignore.x = [3]\nmissing = 1\nmeasured = -999\nsheet = 'Data'";
const ARCHIVES: [&[u8]; 2] = [
    include_bytes!("../fixtures/pond.xlsx"),
    include_bytes!("../fixtures/pond.ods"),
];
const OLD_WORKBOOK: &[u8] = include_bytes!("../fixtures/pond.xls");

/// Damage to an archive seldom gets past its checksums, so this damages one of its parts.
fn repacked(archive: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut archive = ZipArchive::new(Cursor::new(archive)).unwrap();
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let damaged = below(rng, archive.len());
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).unwrap();
        let text = read_to_string(&mut part).unwrap().replace("><", ">\n<");
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        writer.start_file(part.name().unwrap(), options).unwrap();
        writer
            .write_all(&if index == damaged {
                mutate::text(&[text], rng)
            } else {
                text.into()
            })
            .unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn keeps_its_promises(file: &[u8], rng: &mut Rng) -> bool {
    let [required, optional] = pick(
        rng,
        &[
            ["x", ""],
            ["x", ""],
            ["x y", ""],
            ["", "x y"],
            ["x", "t"],
            ["", ""],
        ],
    )
    .map(|names| names.split_whitespace().map(Into::into).collect());
    let wanted = Wanted {
        required,
        optional,
        timed: below(rng, 6) > 0,
        history: vec!["x".into()],
        ..Wanted::default()
    };
    let mapping = toml_edit::de::from_str(pick(rng, &KEYS.lines().collect::<Vec<_>>())).unwrap();
    _ = (
        data::screen("f", file),
        data::is_recording("f", file, &mapping),
    );
    let inspection = data::inspect("f", file, &mapping, &wanted);
    let Ok(series) = data::read("f", file, &mapping, &wanted) else {
        return false;
    };
    assert_eq!((inspection.rows, inspection.problem), (series.rows(), None));
    let mut next = 0;
    for group in &series.groups {
        assert!(group.rows.start == next && !group.rows.is_empty());
        next = group.rows.end;
        if let Some(times) = series
            .times
            .as_ref()
            .map(|times| &times[group.rows.clone()])
        {
            assert!(
                times.is_sorted()
                    && times
                        .iter()
                        .all(|time| time.is_finite() && *time >= group.start)
            );
        }
    }
    assert!(next > 0 && next == series.rows());
    assert!(
        series
            .columns
            .values()
            .all(|values| values.len() == next && !values.iter().any(|it| it.is_infinite()))
    );
    for cell in &series.left_out {
        assert!(
            cell.group < series.groups.len() && cell.time.is_finite() && !cell.value.is_infinite()
        );
    }
    true
}

#[test]
fn table() {
    let make = |rng: &mut Rng| match below(rng, 20) {
        0 => mutate::bytes(pick(rng, &[ARCHIVES[0], OLD_WORKBOOK, OLD_WORKBOOK]), rng),
        1 => repacked(pick(rng, &ARCHIVES), rng),
        _ => mutate::text(&TEXTS, rng),
    };
    fuzz("table", 1500, make, keeps_its_promises);
}
