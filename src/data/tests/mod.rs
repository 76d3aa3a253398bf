//! Files as data, through two checks: what a file reads as, and what it asks.

mod calendars;
mod censored;
mod forms;
mod layouts;
mod left_out;
mod published;
mod quantities;
mod robustness;
mod workbooks;

use super::*;
use crate::error::Error;

/// Names before `|` are required and those after it optional. A leading `-` means that rows have no time.
fn wanted(names: &str) -> Wanted {
    let (required, optional) = names
        .trim_start_matches('-')
        .split_once('|')
        .unwrap_or((names.trim_start_matches('-'), ""));
    let list = |names: &str| names.split_whitespace().map(Into::into).collect();
    Wanted {
        required: list(required),
        optional: list(optional),
        timed: !names.starts_with('-'),
        ..Wanted::default()
    }
}

fn load(file: impl AsRef<[u8]>, names: &str, keys: &str) -> Result<Series> {
    read(
        "f",
        file.as_ref(),
        &toml_edit::de::from_str(keys).expect(keys),
        &wanted(names),
    )
}

/// The rows of the `data` table, with spaces between them.
fn rows(series: &Series) -> String {
    series
        .to_table()
        .to_csv()
        .lines()
        .skip(1)
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn reads(file: impl AsRef<[u8]>, names: &str, keys: &str, expected: &str) {
    let found = load(&file, names, keys)
        .map(|series| rows(&series))
        .map_err(|error| error.to_string());
    assert_eq!(
        found.as_deref(),
        Ok(expected),
        "{}",
        String::from_utf8_lossy(file.as_ref())
    );
}

#[track_caller]
fn refuses(file: impl AsRef<[u8]>, names: &str, keys: &str, cause: &str) -> Error {
    let error = load(file, names, keys)
        .map(|series| rows(&series))
        .expect_err(cause);
    assert!(
        error.to_string().contains(cause),
        "`{error}` lacks `{cause}`"
    );
    error
}

/// The file raises a question, and its first choices lead to these rows.
#[track_caller]
fn asks(file: impl AsRef<[u8]>, names: &str, cause: &str, outcomes: &[&str]) {
    let error = refuses(&file, names, "", cause);
    assert!(error.choices.len() >= outcomes.len(), "{error}");
    for (choice, outcome) in error.choices.iter().zip(outcomes) {
        reads(
            &file,
            names,
            &format!("{} = {}", &choice.key["data.".len()..], choice.value),
            outcome,
        );
    }
}

#[test]
fn a_mapping_survives_the_trip_to_a_worker() {
    let mapping: Mapping = toml_edit::de::from_str(
        "start = 2020-01-02\ngroup = 'a'\nonly = { set = [1, 2.5] }\ndecimal = ','",
    )
    .unwrap();
    assert_eq!(mapping.start, Some(Word("2020-01-02".into())));
    assert_eq!(
        crate::work::decode::<Mapping>(&crate::work::encode(&mapping)).unwrap(),
        mapping
    );
}

#[test]
fn an_impossible_value_names_its_own_line_and_can_be_set_aside() {
    let file = "t,kind,n\n0,x,1\n1,x,2\n0,y,3\n1,y,0\n";
    let error =
        load(file, "x y", "")
            .unwrap()
            .refuse("y", &[1], "which lognormal noise cannot produce");
    assert_eq!(
        error.message,
        "On line 5 of the data, `y` is 0, which lognormal noise cannot produce."
    );
    assert_eq!(
        (&error.choices[0].key[..], &error.choices[0].value[..]),
        ("data.ignore.y", "[5]")
    );
    reads(file, "x y", "ignore.y = [5]", "0,1,3 1,2,");
}

#[test]
fn an_inspection_shows_the_whole_record_and_something_under_a_question() {
    let look = |file: &str, keys| {
        inspect(
            "f",
            file.as_bytes(),
            &toml_edit::de::from_str(keys).unwrap(),
            &wanted("x"),
        )
    };
    let windowed = look(
        "date,x\n2020-01-01,5\n2020-01-02,6\n2020-01-04,7\n",
        "from = 2020-01-02",
    );
    assert_eq!(
        (windowed.rows, windowed.window, windowed.timed),
        (2, [Some(1.0), None], true)
    );
    assert_eq!(
        windowed.traces[0].lines,
        [[[0.0, 5.0], [1.0, 6.0], [3.0, 7.0]]]
    );
    let unmatched = look("t,prey\n0,5\n1,6\n", "");
    assert!(unmatched.problem.is_some() && unmatched.timed && !look("a,b\n3,5\n1,6\n", "").timed);
    assert_eq!(
        (&unmatched.traces[0].name[..], unmatched.excerpt.rows.len()),
        ("prey", 2)
    );
}

#[test]
fn a_recording_is_known_by_its_names_or_its_time() {
    let mapping = Mapping::default();
    let names = ["x".to_string()];
    let kind = |file: &str| {
        [
            has_any("f", file.as_bytes(), &mapping, &names),
            is_recording("f", file.as_bytes(), &mapping),
        ]
    };
    assert_eq!(kind("t,x\n0,1\n1,oops\n2,3\n"), [true, true]);
    assert_eq!(kind("t,algae\n0,1\n1,2\n"), [false, true]);
    assert_eq!(kind("size,cycle time\n1,40\n2,35\n"), [false, false]);
}
