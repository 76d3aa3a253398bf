//! The cells that `from`, `to`, `omit` and `ignore` keep out.

use super::*;

/// `expected` has `group time value line reason` for each cell of `u`. Asking for them must change nothing else.
#[track_caller]
fn check(file: &str, keys: &str, expected: &[&str]) {
    let mapping = toml_edit::de::from_str(keys).expect(keys);
    let wanted = Wanted {
        history: vec!["u".into()],
        ..wanted("y u")
    };
    let series = read("f", file.as_bytes(), &mapping, &wanted).unwrap();
    let written = |cell: &LeftOut| {
        assert_eq!(cell.column, "u");
        format!(
            "{} {} {} {} {:?}",
            cell.group, cell.time, cell.value, cell.line, cell.reason
        )
    };
    assert_eq!(
        series.left_out.iter().map(written).collect::<Vec<_>>(),
        expected
    );

    let plain = load(file, "y u", keys).unwrap();
    assert!(plain.left_out.is_empty());
    assert_eq!(rows(&plain), rows(&series));
    assert_eq!(plain.notes, series.notes);
}

#[test]
fn each_key_gives_its_reason() {
    check(
        "t,u,y\n0,1,0\n1,,1\n2,oops,2\n3,4,3\n4,5,4\n5,6,5\nnonsense,7,6\n7,NA,7\n8,-999,8\n9,3,9\n",
        "from = 3\nto = 6\nomit = [6, 8]\nignore.u = [7, 11]",
        &[
            "0 0 1 2 Window",
            "0 2 NaN 4 Window",
            "0 4 5 6 Omitted",
            "0 5 6 7 Ignored",
            "0 8 NaN 10 Window",
            "0 9 3 11 Ignored",
        ],
    );
}

#[test]
fn cells_are_read_like_their_neighbours() {
    check(
        "date;u;y\n30.12.2023;1,5 mg;1\n01.01.2024;2 mg;2\n02.01.2024;0,25 mg;3\n13.01.2024;3 mg;4\n",
        "omit = [2, 4]",
        &["0 -2 1.5 2 Omitted", "0 1 0.25 4 Omitted"],
    );
    check(
        "t;u;y\n0;1,234;1\n1;2;2\n2;3;3\n",
        "from = 1",
        &["0 0 NaN 2 Window"],
    );
    check(
        "t,u,y\n0,-1,1\n1,2,2\n2,3,3\n",
        "from = 1\nmissing = -1",
        &[],
    );
    check(
        "year,month,u,y\n2020,1,1,1\n2020,2,2,2\n2020,3,3,3\n",
        "omit = [3]",
        &["0 31 2 3 Omitted"],
    );
    check(
        "t,u,y\n0:00,1,1\n0:30,2,2\n1:00,3,3\n",
        "omit = [3]",
        &["0 0.5 2 3 Omitted"],
    );
}

#[test]
fn cells_keep_their_groups() {
    let file =
        "run,t,u,y\nz,0,9,0\na,0,1,0\na,1,2,0\na,2,3,0\nb,0,4,0\nb,1,5,0\nb,2,6,0\nc,1,7,0\n";
    check(
        file,
        "group = 'run'\nfrom = 1\nomit = [7, 9]",
        &["0 0 1 3 Window", "1 0 4 6 Window", "1 1 5 7 Omitted"],
    );
    check(file, "only.run = 'b'\nomit = [4, 7]", &["0 1 5 7 Omitted"]);
    check(
        "t,u,y\n0,1,0\n1,2,0\n2,3,0\n3,4,0\n0,5,0\n1,6,0\n2,7,0\n",
        "group = '(time restarts)'\nomit = [5, 6]",
        &["0 3 4 5 Omitted", "1 0 5 6 Omitted"],
    );
}

#[test]
fn every_layout_lists_them() {
    check(
        "t,kind,n\n0,u,1\n0,y,2\n1,u,3\n1,y,4\n2,u,5\n2,y,6\n",
        "from = 1\nomit = [4, 5]",
        &["0 0 1 2 Window", "0 1 3 4 Omitted"],
    );
    check(
        "t,u rep 1,u rep 2,y rep 1,y rep 2\n0,1,2,0,0\n1,3,4,0,0\n2,5,,0,0\n",
        "omit = [2, 4]",
        &["0 0 1 2 Omitted", "0 2 5 4 Omitted", "1 0 2 2 Omitted"],
    );
    check(
        "t,y,t,u\n0,1,0.5,2\n1,3,1.5,4\n2,5,2.5,6\n",
        "omit = [3]",
        &["0 1.5 4 3 Omitted"],
    );
    check(
        "kind,0,1,2\nu,1,2,3\ny,4,5,6\nu,7,,\n",
        "from = 1\nomit = [4]",
        &["0 0 1 2 Window", "0 0 7 4 Omitted"],
    );
}

#[test]
fn an_input_may_have_all_its_values_before_the_window() {
    let wanted = Wanted {
        history: vec!["u".into()],
        ..wanted("y u")
    };
    let load = |keys| {
        let mapping = toml_edit::de::from_str(keys).unwrap();
        read("f", b"t,u,y\n0,,0\n1,5,1\n2,,2\n", &mapping, &wanted)
    };
    assert_eq!(load("from = 2").unwrap().left_out[0].value, 5.0);
    assert!(load("to = 0").is_err());
}

#[test]
fn each_group_can_be_told_to_start_at_its_first_row() {
    let file = "run,t,y\na,1,0\na,3,0\nb,2,0\nb,4,0\n";
    let series = load(file, "y", "start = 'first'\nat_events = 'before'").unwrap();
    let starts: Vec<f64> = series.groups.iter().map(|group| group.start).collect();
    assert_eq!(starts, [1.0, 2.0]);
}
