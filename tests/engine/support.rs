//! What the tests share.

use isocline::error::Result;
use isocline::report::Report;
use isocline::study::{Files, Run};
use isocline::work::{Task, run_inline};

pub const PREDATOR_PREY: &str = "
x' = r_t*x*(1 - x/K) - a*eaten
y' = a*b*eaten - m_t*y
eaten = x*y/(x + h_t)
x(0) = 0.1; y(0) = 0.02
K = 1; a = 2; b = 0.5
m ~ uniform(0.2, 0.6)
h ~ uniform(0.2, 0.6)
require m + h <= 0.8
r_t = cir(1, rate = 1, sigma = 0.1)
m_t = cir(m, rate = 1, sigma = 0.1)
h_t = cir(h, rate = 1, sigma = 0.1)
observe x_amp, y_amp, period = cycles(x, y, cross = 0.2, via = 0.2)
";

/// Lines that leave a random model without a particle filter: an event moves a column that is observed with `=`.
pub const UNFILTERED: &str = "mark' = 0; mark(0) = 0; at t = 1: mark = 1; observe mark = mark";

/// The text of a study with this model and these sections.
pub fn study(model: &str, sections: &str) -> String {
    format!("format = 1\nmodel = \"\"\"\n{model}\n\"\"\"\n{sections}\n")
}

pub fn attempt(text: &str, files: &[(&str, &[u8])]) -> Result<Report> {
    let files: Files = files
        .iter()
        .map(|&(name, bytes)| (name.into(), bytes.to_vec().into()))
        .collect();
    run_inline(async |context| {
        Run {
            text: text.into(),
            files,
            all_checks: false,
        }
        .run(context)
        .await
    })
}

#[track_caller]
pub fn run_with(text: &str, files: &[(&str, &[u8])]) -> Report {
    match attempt(text, files) {
        Ok(report) => report,
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
pub fn run(text: &str) -> Report {
    run_with(text, &[])
}

#[track_caller]
pub fn error_of(text: &str) -> String {
    attempt(text, &[])
        .map(|report| report.headline)
        .expect_err("the study should be refused")
        .to_string()
}

#[track_caller]
pub fn column<'a>(report: &'a Report, table: &str, name: &str) -> &'a [f64] {
    report.tables[table]
        .numbers(name)
        .expect("the table has this column")
}

/// A cell in the row of a table that has this `name`.
#[track_caller]
pub fn named(report: &Report, table: &str, name: &str, of: &str) -> f64 {
    let names = report.tables[table]
        .text("name")
        .expect("the table has names");
    let row = names.iter().position(|it| it == name);
    column(report, table, of)[row.unwrap_or_else(|| panic!("`{name}` is not among {names:?}"))]
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!(
        (found - expected).abs() <= relative * expected.abs(),
        "{found} is not within {relative} of {expected}"
    );
}

/// The largest size among some errors, or NaN if any is NaN. `f64::max` would pass over it.
#[track_caller]
pub fn largest_error(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors
        .into_iter()
        .map(f64::abs)
        // Without its sign, a NaN sorts above infinity.
        .max_by(f64::total_cmp)
        .expect("something was compared")
}

#[test]
fn the_largest_error_keeps_a_nan() {
    assert_eq!(largest_error([1.0, -3.0, 2.0]), 3.0);
    assert!(largest_error([f64::NAN, 1.0]).is_nan());
    assert!(largest_error([1.0, -f64::NAN, f64::INFINITY]).is_nan());
}

/// A file of other people's data. A test that reads one is marked
/// `#[cfg_attr(not(shared_data), ignore = "needs ISOCLINE_SHARED")]`.
pub fn shared_file(path: &str) -> Vec<u8> {
    let folder = std::env::var_os("ISOCLINE_SHARED").expect("ISOCLINE_SHARED names a folder");
    let path = std::path::Path::new(&folder).join(path);
    std::fs::read(&path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()))
}
