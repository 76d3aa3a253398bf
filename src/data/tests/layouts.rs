//! Where the times, the replicates and the measurements are.

use super::*;

#[test]
fn the_time_is_found_or_asked_for() {
    reads("age,x\n1,5\n2,6\n", "x", "", "1,5 2,6");
    reads(
        "x,deaths per day,Sampling time [h]\n5,0,2\n6,1,1\n",
        "x",
        "",
        "1,6 2,5",
    );
    asks(
        "day,hours,x\n1,24,5\n2,48,6\n",
        "x",
        "`day` and `hours` could each be the time",
        &["1,5 2,6", "24,5 48,6"],
    );
    asks(
        ",x\n1,5\n2,6\n",
        "x",
        "Which is the time?",
        &["1,5 2,6", "0,5 1,6"],
    );
    asks("id,x\n1,5\n2,6\n", "x", "Which is the time?", &["1,5 2,6"]);
    reads("x,z,ElapsedHours\n5,0,1\n6,1,2\n", "x", "", "1,5 2,6");
    reads("Day,Counts,\n,x,y\n3,1,2\n", "x y", "", "3,1,2");
    reads("cycle,a\n3,5\n1,6\n", "-a", "", "5 6");
}

/// A file with these two columns, and an `x` that is always 1.
fn with_columns(headers: &str, first: &str, second: &str) -> String {
    let rows = first.split(' ').zip(second.split(' '));
    let rows = rows.map(|(first, second)| format!("{first},{second},1\n"));
    format!("{headers},x\n{}", rows.collect::<String>())
}

const SCATTERED: &str = "12 15 9 14 11 13 10";

#[test]
fn a_second_clock_is_asked_about_whatever_its_name() {
    for (headers, first, second) in [
        ("age,time", "0 2 4 6 8 10 12", SCATTERED),
        ("Larval age (d),hour", "0 0 0 1 1 1 2", SCATTERED),
        ("age,time", "4 0 6 2 8 3 7", SCATTERED),
        ("since hatching,time", "0 2 4 6 8 10 12", SCATTERED),
        ("age,day", "1 2 3 4", "7 14 21 28"),
        ("dpi,time", "0 1 2 3", "9 10 12 15"),
        ("age,date", "1 2 3", "2020-03-01 2021-03-01 2022-03-01"),
    ] {
        let file = with_columns(headers, first, second);
        let question = refuses(&file, "x", "", "could each be the time");
        let labels: Vec<_> = question.choices.iter().map(|it| &it.label[..]).collect();
        assert_eq!(labels.join(","), headers);
        for label in labels {
            load(&file, "x", &format!("time = '{label}'")).unwrap();
        }
    }
}

#[test]
fn a_column_that_is_no_second_clock_raises_no_question() {
    for (headers, first, second) in [
        // One subject, subjects one after another, and subjects taking turns.
        ("age,time", "40 40 40 40 40 40 40", SCATTERED),
        ("age,time", "31 31 31 45 45 45", "0 1 2 0 1 2"),
        ("age,time", "31 31 45 45 52 52", "0 1 0 1 0 1"),
        ("age,time", "31 45 52 31 45 52", "0 0 0 1 1 1"),
        // The same clock with another origin, and one that is too coarse.
        ("age,day", "30 31 33 36", "0 1 3 6"),
        ("age,month", "3 3 3 4 4 4", "1 2 3 4 5 6"),
        // A running total, and rows that were shuffled and then numbered.
        ("total,day", "2 5 9 14 22 30", "1 2 3 4 5 6"),
        ("total,day", "2 5 9 14 22 30", "1 2 1 2 1 2"),
        ("sample,time", "1 2 3 4 5 6 7", SCATTERED),
        ("id,time", "3 5 8 9 12 20 21", SCATTERED),
    ] {
        let file = with_columns(headers, first, second);
        if let Err(error) = load(&file, "x", "group = []") {
            panic!("{file}: {error}");
        }
    }
    let file = with_columns("age,time", "0 2 4 6 8 10 12", SCATTERED);
    assert!(load(file, "x age", "").is_ok(), "the model's own column");
}

#[test]
fn a_series_tells_whether_it_is_dated_and_which_side_of_events_it_sees() {
    let dated = load("date,x\n2020-01-01,5\n", "x", "at_events = 'before'").unwrap();
    assert!(dated.is_dated && dated.at_events == Some(AtEvents::Before));
    let plain = load("t,x\n3,5\n", "x", "start = 'first'").unwrap();
    assert!(!plain.is_dated && plain.at_events.is_none() && plain.groups[0].start == 3.0);
}

#[test]
fn windows_filters_and_starts() {
    let file = "date,x,site\n2024-01-01,bad,a\n2024-01-02,6,a\n2024-01-03,7,a\n2024-01-04,8,a\n2024-01-02,9,b\n";
    reads(
        file,
        "x",
        "from = 2024-01-02\nto = 2\nonly.site = 'A'",
        "1,6 2,7",
    );
    let starts = |keys| {
        load(file, "x", keys)
            .unwrap()
            .groups
            .iter()
            .map(|group| group.start)
            .collect::<Vec<_>>()
    };
    assert_eq!(starts("from = 1"), [1.0, 1.0]);
    assert_eq!(starts("from = 1\nstart = '2023-12-31'"), [-1.0, -1.0]);
    refuses(
        file,
        "x",
        "from = 1\nstart = 2",
        "line 3 is at time 1, before the `start` of 2",
    );
    refuses(file, "x", "from = 9", "no row lies in the window");
    refuses(file, "x", "only.site = 'c'", "only `a` and `b`");
    reads("m,a\n0.30,1\n0.32,2\n", "-a", "only.m = 0.3", "1");
}

#[test]
fn replicates_are_told_apart_or_asked_about() {
    reads(
        "t,x,jar\n0,1,a\n0,2,b\n1,3,a\n1,4,b\n",
        "x",
        "",
        "0,1,a 1,3,a 0,2,b 1,4,b",
    );
    reads(
        "t,x,rep\n0,1,1\n0.5,2,2\n1,3,1\n1.5,4,2\n",
        "x",
        "",
        "0,1,1 1,3,1 0.5,2,2 1.5,4,2",
    );
    reads(
        "jar,t,x\na,0,1\n,1,2\nb,0,3\n,1,4\n",
        "x",
        "",
        "0,1,a 1,2,a 0,3,b 1,4,b",
    );
    let successive = |header: &str| format!("t,x,{header}\n0,1,a\n1,2,a\n2,3,b\n3,4,b\n");
    let [apart, joined] = ["0,1,a 1,2,a 2,3,b 3,4,b", "0,1 1,2 2,3 3,4"];
    reads(successive("replicate"), "x", "", apart);
    asks(
        successive("site"),
        "x",
        "Are they replicates",
        &[apart, joined],
    );
    reads(successive("observer"), "x", "", joined);
    reads("t,x\n0,1\n0,2\n1,3\n1,4\n", "x", "", "0,1 0,2 1,3 1,4");
    let mistyped: String = (0..40)
        .map(|row| format!("{},1\n", if row == 20 { 18.5 } else { row.into() }))
        .collect();
    assert!(
        load(format!("t,x\n{mistyped}"), "x", "").unwrap().notes[2]
            .contains("goes back on line 22")
    );
    let stacked = "t,x\n0,1\n1,2\n2,3\n0,4\n1,5\n2,6\n";
    asks(
        stacked,
        "x",
        "lines 2 and 5 have the same time",
        &[
            "0,1,1 1,2,1 2,3,1 0,4,2 1,5,2 2,6,2",
            "0,1 0,4 1,2 1,5 2,3 2,6",
        ],
    );
    asks(
        "t,x,eggs\n0,1,0\n0,2,1\n1,3,1\n1,4,0\n",
        "x",
        "What tells the replicates apart?",
        &["0,1,0 1,4,0 0,2,1 1,3,1"],
    );
    reads(
        "t,x rep 1,x rep 2\n0,1,2\n",
        "x",
        "",
        "0,1,x rep 1 0,2,x rep 2",
    );
    reads(
        "t,x,,y,\n,rep1,rep2,rep1,rep2\n0,1,2,3,4\n",
        "x y",
        "",
        "0,1,3,x rep1 0,2,4,x rep2",
    );
    asks(
        "t,x_1,x_2\n0,1,2\n",
        "x",
        "no column is named `x`",
        &["0,1,x_1 0,2,x_2", "0,1"],
    );
}

#[test]
fn a_slip_in_a_label_is_not_a_replicate() {
    let file = |labels: [&str; 2], odd: &str| {
        let rows = (0..10).map(|row| {
            format!(
                "{},1,{}\n",
                row / 2,
                if row == 0 { odd } else { labels[row % 2] }
            )
        });
        load(format!("t,x,group\n{}", rows.collect::<String>()), "x", "")
            .unwrap()
            .groups
            .len()
    };
    assert_eq!(file(["Oslo", "Rome"], "oslo."), 2);
    assert_eq!(file(["aa", "AA"], "aa"), 2);
}

#[test]
fn long_and_wide_layouts_give_the_same_rows() {
    let files = [
        "t,species,n\n0,hare,1\n0,lynx,2\n0,vole,9\n1,lynx,4\n1,hare,3\n2,hare,5\n",
        "variable,t,sd,value\nHare,0,9,1\nHare,1,9,3\nHare,2,9,5\nLynx,0,9,2\nLynx,1,9,4\n",
        "year,0,1,2\nhare,1,3,5\nlynx,2,4,\n",
        "species,day 0,day 1,day 2\nhare,1,3,5\nlynx,2,4,NA\n",
        "hare,time,lynx,time\n1,0,2,0\n3,1,4,1\n5,2,,\n",
        "Exported,2024-01-31,\nspecies,t,n\nhare,0,1\nhare,1,3\nhare,2,5\nlynx,0,2\nlynx,1,4\n",
        "time,hare,time,lynx\n0,1,0,2\n1,3,1,4\n2,5,,\n",
    ];
    for file in files {
        reads(file, "hare lynx", "", "0,1,2 1,3,4 2,5,");
    }
    reads(
        "t,kind,n,heat\n0,x,1,7\n0,y,2,7\n",
        "x y heat",
        "",
        "0,1,2,7",
    );
    reads("t,kind,n\n0,x,1\n0,x,2\n0,y,3\n", "x y", "", "0,1,3 0,2,");
    reads(
        "t,rep,kind,n\n0,1,x,1\n0,1,y,2\n0,2,x,3\n0,2,y,4\n",
        "x y",
        "",
        "0,1,2,1 0,3,4,2",
    );
    asks(
        "t,kind,n\n0,prey,1\n1,prey,2\n2,pery,3\n3,prey,4\n4,prey,5\n",
        "prey",
        "line 4 has `pery`",
        &["0,1 1,2 3,4 4,5"],
    );
    reads("x,time,y,time\n1,0,2,0.5\n", "x y", "", "0,1, 0.5,,2");
    reads(
        "year,day,x\n2001,1,5\n2001,2,6\n2002,1,7\n2002,2,8\n",
        "x",
        "time = 'day'",
        "1,5,2001 2,6,2001 1,7,2002 2,8,2002",
    );
    reads("time,x,time,y\n0,1,0.5,2\n", "x y", "", "0,1, 0.5,,2");
    reads(
        "t,1,2,3\n0,4,5,6\n1,7,8,9\n",
        "x",
        "columns.x = '2'",
        "0,5 1,8",
    );
    asks(
        "t,kind,a,b\n0,x,1,2\n1,x,3,4\n",
        "x",
        "Which holds the measurement?",
        &["0,1 1,3", "0,2 1,4"],
    );
}

#[test]
fn a_lone_odd_label_is_asked_about_in_a_short_file_too() {
    let file = "t,kind,n\n0,<b>hare</b>,30\n0,lynx,4\n1,hare,47\n1,lynx,6\n2,hare,70\n2,lynx,9\n";
    refuses(
        file,
        "hare lynx",
        "",
        "If that means `hare`, correct the file",
    );
}

#[test]
fn a_word_in_a_header_never_splits_a_series() {
    let census = |header: &str, labels: [&str; 3], years: &[u32]| {
        let rows = years
            .iter()
            .map(|year| format!("{year},1,{}\n", labels[(year * year % 7 % 3) as usize]));
        load(
            format!("year,x,{header}\n{}", rows.collect::<String>()),
            "x",
            "",
        )
    };
    let forwards: Vec<u32> = (1990..2014).collect();
    let backwards: Vec<u32> = (1990..2014).rev().collect();
    for years in [&forwards, &backwards] {
        for header in [
            "share of vole population that is adult",
            "vole population",
            "Well depth",
            "run time error",
        ] {
            let series = census(header, ["6", "7", "8"], years).expect(header);
            assert_eq!((series.groups.len(), series.rows()), (1, 24), "{header}");
        }
        for (header, labels) in [
            ("site", ["a", "b", "c"]),
            ("Patient ID", ["101", "205", "310"]),
            ("run", ["6", "7", "8"]),
        ] {
            let question = census(header, labels, years).expect_err(header);
            assert!(
                question.message.contains("Are they replicates"),
                "{question}"
            );
        }
    }
    let one_year_twice = [&forwards[..], &[2013]].concat();
    let groups = census("share of the population", ["6", "7", "8"], &one_year_twice)
        .map(|it| it.groups.len());
    assert_eq!(groups, Ok(1));
}

#[test]
fn labels_that_head_their_blocks_may_be_nested() {
    reads(
        "diet,rep,t,x\nA,1,0,1\n,,1,2\n,2,0,3\n,,1,4\nB,1,0,5\n,,1,6\n,2,0,7\n,,1,8\n",
        "x",
        "",
        "0,1,A / 1 1,2,A / 1 0,3,A / 2 1,4,A / 2 0,5,B / 1 1,6,B / 1 0,7,B / 2 1,8,B / 2",
    );
}

#[test]
fn lettered_columns_are_offered_together() {
    let rows = "0,1,Flask A 0,2,Flask B";
    asks(
        "t,Flask A,Flask B\n0,1,2\n",
        "x",
        "no column is named `x`",
        &[rows],
    );
}

#[test]
fn labels_of_visits_do_not_make_a_replicate_of_each_row() {
    let file = "day,visit,jar,x\n0,am,a,1\n0,am,b,2\n0,pm,a,3\n0,pm,b,4\n1,next,a,5\n1,next,b,6\n";
    refuses(file, "x", "", "What tells the replicates apart?");
}
