//! Times that are parts of dates: weeks, months, and days without a year.

use super::*;

/// A file with these times under this header, and an `x` that counts its rows.
fn file(header: &str, times: &str) -> String {
    let rows = times
        .split(',')
        .zip(1..)
        .map(|(time, row)| format!("{time},{row}\n"));
    format!("{header},x\n{}", rows.collect::<String>())
}

/// The times in the file's order, after the date that they count from if there is one.
fn times_of(header: &str, times: &str, keys: &str) -> Result<String> {
    let series = load(file(header, times), "x", keys)?;
    let mut rows: Vec<_> = series
        .lines
        .iter()
        .zip(series.times.iter().flatten())
        .collect();
    rows.sort_by_key(|&(line, _)| line);
    let origin = series
        .calendar
        .map(|calendar| format!("{}:", calendar.origin));
    let words: Vec<_> = origin
        .into_iter()
        .chain(rows.iter().map(|(_, time)| time.to_string()))
        .collect();
    Ok(words.join(" "))
}

#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    for (header, times, expected) in cases {
        let found = times_of(header, times, "").map_err(|error| error.to_string());
        assert_eq!(found.as_deref(), Ok(*expected), "{header}: {times}");
    }
}

/// The times raise a question, whose answers give these.
#[track_caller]
fn check_answers(header: &str, times: &str, cause: &str, expected: &[&str]) {
    let question = refuses(file(header, times), "x", "", cause);
    let outcomes = question.choices.iter().map(|choice| {
        let keys = format!("{} = {}", &choice.key["data.".len()..], choice.value);
        times_of(header, times, &keys).unwrap_or("?".into())
    });
    assert_eq!(outcomes.collect::<Vec<_>>(), expected, "{question}");
}

#[test]
fn weeks_months_and_quarters_with_a_year_are_dates() {
    let weeks = "2023-12-18: 0 7 14";
    check(&[
        ("week", "202351,202352,202401", weeks),
        ("Epi week", "202351,202352,202401", weeks),
        ("time", "202351,202352,202401", weeks),
        ("year_week", "2023-51,2023-52,2024-01", weeks),
        ("when", "2023W51,2023W52,2024W01", weeks),
        ("week", "2024-01,2024-02,2024-03", "2024-01-01: 0 7 14"),
        ("week", "202052,202053,202101", "2020-12-21: 0 7 14"),
        // ISO has no week 53 in 2014 and has one in 2015. MMWR is the other way round.
        ("epiweek", "201452,201453,201501", "2014-12-21: 0 7 14"),
        ("epiweek", "201551,201552,201601", "2015-12-20: 0 7 14"),
        ("month", "202311,202312,202401", "2023-11-01: 0 30 61"),
        ("date", "202311,202312,202401", "2023-11-01: 0 30 61"),
        ("period", "2023Q4,2024Q1,2024Q2", "2023-10-01: 0 92 183"),
        ("time", "200001,200002,200003", "200001 200002 200003"),
        ("t", "200000,200060,200120", "200000 200060 200120"),
    ]);
    refuses(
        file("week", "202351,202352,202354"),
        "x",
        "",
        "line 4 has `202354`",
    );
}

#[test]
fn a_count_runs_on_into_the_new_year() {
    check(&[
        ("week", "51,52,1,2", "51 52 53 54"),
        ("week", "52,53,1,2", "52 53 54 55"),
        ("week", "2,1,52,51", "54 53 52 51"),
        ("week", "Week 51,Week 52,Week 1", "51 52 53"),
        ("month", "11,12,1,2", "11 12 13 14"),
        ("month", "Nov,Dec,Jan,Feb", "11 12 13 14"),
        ("doy", "360,365,5", "360 365 370"),
        ("week", "3,1,2,4", "3 1 2 4"),
    ]);
    check_answers(
        "month",
        "10,12,2,6,10,11",
        "Does a new year begin there?",
        &["10 12 14 18 22 23", "10 12 2 6 10 11"],
    );
    let jars = "month,jar,x\n7,a,1\n12,a,2\n1,b,3\n6,b,4\n";
    reads(jars, "x", "group = 'jar'", "7,1,a 12,2,a 1,3,b 6,4,b");
    let seasons = "week,site,x\n51,a,1\n52,a,2\n1,a,3\n51,b,4\n52,b,5\n1,b,6\n";
    reads(
        seasons,
        "x",
        "",
        "51,1,a 52,2,a 53,3,a 51,4,b 52,5,b 53,6,b",
    );
}

#[test]
fn a_word_before_each_time_is_its_unit() {
    check(&[
        ("Time", "Day 0,Day 2,day 10", "0 2 10"),
        ("Sample", "Day 0,Day 2,Day 4", "0 2 4"),
        ("day", "D-1,D0,D7", "-1 0 7"),
    ]);
    refuses(
        file("Time", "Day 0,Day 2,Week 1"),
        "x",
        "",
        "line 4 has `Week 1`",
    );
}

#[test]
fn a_date_of_two_fields_is_read_or_asked_about() {
    check(&[
        ("Month", "Jan-24,Feb-24,Mar-24", "2024-01-01: 0 31 60"),
        ("Month", "Nov-49,Dec-49,Jan-50", "1949-11-01: 0 30 61"),
        ("Month", "23-Nov,23-Dec,24-Jan", "2023-11-01: 0 30 61"),
        ("Date", "10-Mar,12-Mar,2-Apr", "0 2 23"),
        ("Date", "Mar 10,Mar 12,April 2nd", "0 2 23"),
        ("Date", "30-Dec,31-Dec,2-Jan", "0 1 3"),
        ("Date", "28-Feb,29-Feb,1-Mar", "0 1 2"),
        ("Date", "10-Mar 06:00,11-Mar 18:00", "0 1.5"),
        ("Date", "30/03,31/03,01/04", "0 1 2"),
        ("Date", "0.5,1.5,2.5", "0.5 1.5 2.5"),
    ]);
    let several = "more than one way";
    check_answers(
        "Date",
        "10.03,20.03,01.04",
        several,
        &["0 10 22", "10.03 20.03 1.04"],
    );
    check_answers(
        "Date",
        "30.09,01.1,02.1",
        several,
        &["0 1 2", "30.09 1.1 2.1"],
    );
    check_answers("Date", "03/04,03/05,03/07", several, &["0 30 91", "0 1 3"]);
    check_answers(
        "Date",
        "Mar-20,Mar-21",
        several,
        &["0 1", "2020-03-01: 0 365"],
    );
    check_answers(
        "Date",
        "27-Feb,28-Feb,2-Mar",
        "end of February",
        &["0 1 3", "0 1 4"],
    );
    refuses(
        file("Date", "10.02,17.02,24.02,03.03,10.03"),
        "x",
        "",
        several,
    );
    assert_eq!(
        times_of("Date", "30-Dec,2-Jan", "year = 2023").unwrap(),
        "2023-12-30: 0 3"
    );
}

#[test]
fn an_omitted_row_keeps_its_place_in_the_count() {
    let wanted = Wanted {
        history: vec!["x".into()],
        ..wanted("x")
    };
    let mapping = toml_edit::de::from_str("omit = [4]").unwrap();
    for (times, expected) in [("51,52,1,2", 53.0), ("202351,202352,202401,202402", 14.0)] {
        let series = read("f", file("week", times).as_bytes(), &mapping, &wanted).unwrap();
        assert_eq!(series.left_out[0].time, expected);
    }
}

#[test]
fn a_table_of_years_and_months_is_one_series() {
    let series = "0,1 31,2 60,3 91,4 366,5 397,6 425,7 456,8";
    let by_rows = "Year,Jan,Feb,Mar,Apr,Annual\n2000,1,2,3,4,10\n2001,5,6,7,8,26\n";
    reads(by_rows, "temperature", "", series);
    reads(
        "Month,2000,2001,2002\nJanuary,1,5,9\nFebruary,2,6,\nMarch,3,7,\nApril,4,8,\n",
        "x",
        "",
        &format!("{series} 731,9 762, 790, 821,"),
    );
    reads(by_rows, "x", "columns.x = 'Feb'", "2000,2 2001,6");
    let coded = by_rows.replace(",6,", ",999.99,");
    asks(
        coded,
        "x",
        "line 3 has 999.99",
        &[&series.replace(",6 ", ", ")],
    );
    let worded = by_rows.replace(",6,7,", ",low,high,");
    asks(
        worded,
        "x",
        "not a number",
        &[&series.replace(",6 425,7", ", 425,")],
    );
}
