//! A run's default rows show what it does, and a given `every` that does not is kept, and told of.

use crate::support::{column, largest_error, run, study};
use isocline::appearance::Appearance;
use isocline::plot::{FigureKind, Point, Shape, figures_of_result};
use isocline::report::Report;
use isocline::table::Table;
use std::f64::consts::TAU;

const SPRING: &str = "x' = y; y' = -(2*pi)^2*x; x(0) = 1; y(0) = 0";

/// How far straight lines between the rows are from `exact` at worst, at seven times in each gap.
fn worst_gap(table: &Table, name: &str, exact: impl Fn(f64) -> f64) -> f64 {
    let times = table.numbers("time").unwrap();
    let values = table.numbers(name).unwrap();
    assert!(times.is_sorted_by(|a, b| a < b), "times must ascend");
    let gaps =
        (1..times.len()).flat_map(|row| (1..8).map(move |part| (row, f64::from(part) / 8.0)));
    largest_error(gaps.map(|(row, share)| {
        let along = |column: &[f64]| column[row - 1] + share * (column[row] - column[row - 1]);
        along(values) - exact(along(times))
    }))
}

fn peak(values: &[f64]) -> f64 {
    largest_error(values.iter().copied())
}

fn first_line(report: &Report, kind: FigureKind) -> Vec<Point> {
    let figures = figures_of_result(&report.tables, &Appearance::default());
    let figure = figures.into_iter().find(|it| it.kind == kind).unwrap();
    let mut marks = figure.panels.into_iter().flat_map(|panel| panel.marks);
    let line = marks.find_map(|mark| match mark.shape {
        Shape::Line(points) => Some(points),
        _ => None,
    });
    line.unwrap()
}

#[test]
fn a_thousand_turns_are_each_resolved() {
    for solver in ["", "[solver]\nmethod = 'stiff'\ntolerance = 1e-8"] {
        let report = run(&study(
            SPRING,
            &format!("[simulate]\nuntil = 1000\n{solver}"),
        ));
        let table = &report.tables["trajectory"];
        assert!(worst_gap(table, "x", |time| (TAU * time).cos()) < 0.03);
        assert!(table.rows() < 40_000 && report.notes.is_empty());
        let line = first_line(&report, FigureKind::Series);
        let crossings = line
            .windows(2)
            .filter(|it| it[0][1] > 0.0 && it[1][1] <= 0.0);
        assert_eq!(crossings.count(), 1000);
        let orbit = first_line(&report, FigureKind::Phase);
        let radius = |[a, b]: [Point; 2]| a[0].midpoint(b[0]).hypot(a[1].midpoint(b[1]) / TAU);
        let chords = orbit.windows(2).map(|it| 1.0 - radius([it[0], it[1]]));
        assert!(largest_error(chords) < 0.05, "no chord may cut the circle");
    }
}

#[test]
fn a_smooth_run_keeps_its_even_rows_and_ends_on_until() {
    let report = run(&study(
        "x' = -x; x(0) = 1; at t = 2.0005: x = x + 1",
        "[simulate]\nuntil = 5",
    ));
    assert_eq!(report.tables["trajectory"].rows(), 1001);
    let report = run(&study("x' = -x; x(0) = 1", "[simulate]\nuntil = 6.2917"));
    assert_eq!(column(&report, "trajectory", "time").last(), Some(&6.2917));
}

#[test]
fn a_brief_pulse_or_dose_between_rows_is_seen_whole() {
    let until = "[simulate]\nuntil = 365";
    let dose = run(&study(
        "x' = -500*x; x(0) = 0; at t = 100.07: x = x + 3",
        until,
    ));
    let exact = |time: f64| {
        if time < 100.07 {
            0.0
        } else {
            3.0 * (-500.0 * (time - 100.07)).exp()
        }
    };
    assert_eq!(peak(column(&dose, "trajectory", "x")), 3.0);
    let table = &dose.tables["trajectory"];
    let jump = table
        .numbers("time")
        .unwrap()
        .partition_point(|&time| time < 100.07);
    for part in [0..jump, jump..table.rows()] {
        assert!(worst_gap(&table.slice(part), "x", exact) < 0.05);
    }

    let bump = |time: f64| (-((time - 100.07) / 0.002).powi(2)).exp();
    let rate = "x' = -2*(t - 100.07)/0.002^2*exp(-((t - 100.07)/0.002)^2); x(0) = 0";
    assert!(worst_gap(&run(&study(rate, until)).tables["trajectory"], "x", bump) < 0.02);
}

#[test]
fn a_formula_of_time_is_resolved_too() {
    let until = "[simulate]\nuntil = 1000";
    let wave = run(&study("observe y = cos(2*pi*t)", until));
    assert!(worst_gap(&wave.tables["bank"], "y", |time| (TAU * time).cos()) < 0.03);
    let pulse = run(&study("observe y = exp(-((t - 5.4)/0.001)^2)", until));
    assert!(peak(column(&pulse, "bank", "y")) > 0.999);
}

#[test]
fn a_noisy_oscillation_is_resolved_and_plain_noise_keeps_even_rows() {
    let noisy = SPRING.replace("*x;", "*x + 0.01*noise();");
    let report = run(&study(&noisy, "[simulate]\nuntil = 1000"));
    let x = column(&report, "trajectory", "x");
    let crossings = x
        .windows(2)
        .filter(|it| it[0] > 0.0 && it[1] <= 0.0)
        .count();
    assert!((990..=1010).contains(&crossings), "{crossings}");
    let plain = run(&study(
        "x' = -x + noise(); x(0) = 0",
        "[simulate]\nuntil = 100\n[solver]\nstep = 0.001",
    ));
    assert_eq!(plain.tables["trajectory"].rows(), 1001);
}

#[test]
fn a_given_every_is_kept_and_the_figure_shows_what_it_misses() {
    let report = run(&study(SPRING, "[simulate]\nuntil = 100\nevery = 1"));
    let times = column(&report, "trajectory", "time");
    assert!(times.iter().copied().eq((0..=100).map(f64::from)));
    assert!(
        report.notes[0].contains("Rows every 1 miss what `x` does"),
        "{:?}",
        report.notes
    );
    assert!(
        first_line(&report, FigureKind::Series)
            .iter()
            .any(|it| it[1] < -0.95)
    );
    let fine = run(&study(SPRING, "[simulate]\nuntil = 10\nevery = 0.1"));
    assert!(fine.notes.is_empty() && !fine.tables.contains_key("path"));
}

#[test]
fn too_many_turns_leave_their_envelope_and_say_so() {
    let report = run(&study(SPRING, "[simulate]\nuntil = 30000"));
    assert!(
        report.notes[0].contains("highs and lows"),
        "{:?}",
        report.notes
    );
    let x = column(&report, "trajectory", "x");
    assert!(x.len() < 100_000);
    let spans_it = |part: &[f64]| part.iter().any(|&x| x > 0.97) && part.iter().any(|&x| x < -0.97);
    assert!(x.chunks_exact(50).all(spans_it));
}

#[test]
fn a_run_lasts_past_its_events_switches_and_forcing() {
    let end = |more: &str, sections| {
        let report = run(&study(&format!("x(0) = 1; x' = -0.5*x{more}"), sections));
        (
            *column(&report, "trajectory", "time").last().unwrap(),
            report.notes,
        )
    };
    assert_eq!(end("", "").0, 100.0);
    assert_eq!(end("; at t = 10: x = 1", "").0, 100.0);
    assert_eq!(end("; at t = 100: x = 0", "").0, 200.0);
    assert_eq!(end(" + if(t > 1000, 1, 0)", "").0, 1300.0);
    assert!(end(" + sin(2*pi*t/365)", "").0 >= 730.0);
    for (event, sections) in [("1e9", ""), ("30", "[simulate]\nuntil = 20")] {
        let (end, notes) = end(&format!("; at t = {event}: x = 0"), sections);
        assert!(
            end <= 100.0 && notes[0].contains("comes after the run's end"),
            "{notes:?}"
        );
    }
}
