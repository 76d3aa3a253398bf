//! The poster's reader gives what the whole reader does, or declines.

use isocline::data::{Mapping, PlainMapping, Series, Wanted, read, read_plain};
use isocline::study::Preview;
use isocline::study::examples::GALLERY;
use isocline::work::{Task, run_inline};

fn wanted(names: &str) -> Wanted {
    Wanted {
        required: names.split(' ').map(Into::into).collect(),
        timed: true,
        ..Wanted::default()
    }
}

/// As text, in which a missing value equals itself.
fn described(series: Series) -> String {
    let notes = Vec::new();
    format!("{:?}", Series { notes, ..series })
}

#[track_caller]
fn assert_same(file: &str, keys: &str, wanted: &Wanted) {
    let mapping: Mapping = toml_edit::de::from_str(keys).unwrap();
    let whole = read("f", file.as_bytes(), &mapping, wanted).unwrap();
    let plain = read_plain(file.as_bytes(), &mapping, wanted).expect("the table is plain");
    assert_eq!(described(plain), described(whole));
}

#[test]
fn a_plain_table_is_read_as_the_whole_reader_reads_it() {
    for (file, names, keys) in [
        ("t,x\n0,1\n1,2.5e-1\n2,-3\n", "x", ""),
        (
            "# Pelts\n#\nYear, Lynx, Hares\n1900, 4.0, 30\n\n1901, NA, 47.2\n1902, 9.8,\n",
            "hare lynx",
            "",
        ),
        (
            "\u{feff}\"Time (h)\";\"x [mg]\";note\r\n1;5;a\r\n2;6;b\r\n",
            "x",
            "start = 0",
        ),
        (
            "week\tn\ty\n1\t3\t7\n2\t4\t8\n",
            "x",
            "columns = { x = 'y' }\nat_events = 'before'",
        ),
        ("dose,when,x\n9,0,1\n9,5,2\n", "x", "time = 'when'"),
        (
            "date,x\n2020-02-28,1\n2020-03-01,2\n",
            "x",
            "start = 2020-02-27",
        ),
        ("replicate,t,x\nb,0,1\nb,1,2\na,0,3\na,2,4\n", "x", ""),
        (
            "lake,t,x\n2,1,1\n2,2,2\n10,0,3\n10,2,4\n",
            "x",
            "group = 'lake'",
        ),
    ] {
        assert_same(file, keys, &wanted(names));
    }
    let by_subject = Wanted {
        factors: vec!["Subject".into()],
        ..wanted("conc Dose")
    };
    let file = "Subject,Wt,Dose,Time,conc\n1,70,4,0,1\n1,70,4,1,2\n2,60,5,0,3\n2,60,5,2,4\n";
    assert_same(file, "", &by_subject);
    let untimed = Wanted {
        timed: false,
        ..wanted("x y")
    };
    assert_same("x,y\n3,1\n1,2\n", "", &untimed);
}

#[test]
fn a_table_that_needs_a_guess_is_declined() {
    for (file, keys) in [
        ("t,x\n", ""),
        ("t,y\n0,1\n1,2\n", ""),
        ("t,x\n1,1\n0,2\n", ""),
        ("t,x\n0,1\n0,2\n", ""),
        ("t;x\n0;1,5\n1;2,5\n", ""),
        ("t,x\n0,<0.5\n1,2\n", ""),
        ("t,x\n0,1\n1,2,3\n", ""),
        ("t,day,x\n0,1,1\n1,2,2\n", ""),
        ("date,x\n45000,1\n45001,2\n", ""),
        ("week,x\n202351,1\n202352,2\n", ""),
        ("date,x\n01/02/2020,1\n02/02/2020,2\n", ""),
        ("t,x,site\n0,1,a\n1,2,b\n", ""),
        ("replicate,t,x\na,0,1\nb,0,2\na,1,3\nb,1,4\n", ""),
        ("t,x\n0,1\n1,2\n", "from = 1"),
        ("t,x\n0,1\n1,2\n", "start = 1"),
    ] {
        let mapping = toml_edit::de::from_str::<PlainMapping>(keys).ok();
        let series = mapping.and_then(|it| read_plain(file.as_bytes(), &it.into(), &wanted("x")));
        assert!(series.is_none(), "{file} {keys}");
    }
}

#[test]
fn the_first_plot_of_each_example_with_rows_has_the_data_of_its_preview() {
    let with_rows = GALLERY
        .iter()
        .filter(|(_, text)| text.contains("\ntext = "));
    for (_, text) in with_rows {
        let preview = Preview {
            text: (*text).into(),
            ..Preview::default()
        };
        let first = run_inline(async |context| preview.first_plot(context).await).expect(text);
        let whole = run_inline(async |context| preview.run(context).await).unwrap();
        assert_eq!(
            format!("{:?}", first.tables["data"]),
            format!("{:?}", whole.tables["data"])
        );
    }
}
