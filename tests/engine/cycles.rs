//! Cycles against a closed form, and against Hou and Rubin's own simulations.

use crate::support::{
    PREDATOR_PREY, assert_close, column, error_of, run, run_with, shared_file, study,
};
use isocline::math::{mean, quantile, sorted};
use std::collections::BTreeMap;
use std::f64::consts::PI;

const CIRCLE: &str = "x' = -w*y; y' = w*x/4; x(0) = 2; y(0) = 0; w ~ uniform(1, 2)
                      observe a, b, p = cycles(x, y, cross = 0, via = 1)";

#[test]
fn an_ellipse_gives_its_axes_and_period() {
    let report = run(&study(CIRCLE, "[simulate]\ngrid = 1\nuntil = 60"));
    assert_eq!(
        column(&report, "bank", "w"),
        [[1.0; 4].as_slice(), &[2.0; 9]].concat()
    );
    for (row, w) in column(&report, "bank", "w").iter().enumerate() {
        for (name, exact) in [("a", 4.0), ("b", 2.0), ("p", 4.0 * PI / w)] {
            assert_close(column(&report, "bank", name)[row], exact, 1e-4);
        }
    }
}

#[test]
fn a_recording_is_cut_like_a_simulation_and_keeps_every_cycle() {
    let rows = (0..=300)
        .map(|row| f64::from(row) / 5.0)
        .map(|t| format!("{t},{},{}\n", 2.0 * (t / 2.0).cos(), (t / 2.0).sin()));
    let file = format!("t,x,y\n{}", rows.collect::<String>());
    let report = run_with(
        &study(CIRCLE, "[data]\nfile = 'd'"),
        &[("d", file.as_bytes())],
    );
    assert_eq!(report.tables["data"].rows(), 4);
    assert_close(column(&report, "cycles", "start")[0], 2.0 * PI, 1e-4);
    column(&report, "data", "p")
        .iter()
        .for_each(|&period| assert_close(period, 4.0 * PI, 1e-4));
}

#[test]
fn simulations_are_measured_as_coarsely_as_the_recording() {
    // Four or five samples a turn miss the extremes, and miss them differently in each cycle.
    let rows = (0..=40)
        .map(|row| f64::from(row) * 1.86)
        .map(|t| format!("{t},{},{}\n", 2.0 * (0.75 * t).cos(), (0.75 * t).sin()));
    let file = format!("t,x,y\n{}", rows.collect::<String>());
    let report = run_with(
        &study(
            CIRCLE,
            "[data]\nfile = 'd'\n[simulate]\ngrid = 0.5\nuntil = 74.4",
        ),
        &[("d", file.as_bytes())],
    );
    let at_truth = column(&report, "bank", "w")
        .iter()
        .zip(column(&report, "bank", "a"))
        .filter(|(w, _)| **w == 1.5);
    let (simulated, recorded): (Vec<_>, _) = (
        at_truth.map(|(_, a)| *a).collect(),
        column(&report, "data", "a"),
    );
    assert!(simulated.len() == recorded.len() && mean(recorded) < 3.95);
    simulated
        .iter()
        .zip(recorded)
        .for_each(|(simulated, recorded)| assert_close(*simulated, *recorded, 1e-4));
}

#[test]
fn a_model_that_never_cycles_says_so() {
    let model = CIRCLE.replace("via = 1", "via = 5");
    let simulated = run(&study(&model, "[data]\nrows = 3"));
    assert!(simulated.notes[0].contains("does not keep cycling"));
    assert!(simulated.tables.contains_key("trajectory"));
    let unknown = format!("{model}\nunused ~ uniform(0, 1)");
    let inferred = error_of(&study(&unknown, "[data]\nrows = 3\n[infer]"));
    assert!(inferred.contains("does not keep cycling"), "{inferred}");
}

/// The mean of each measure at each point, after the transient, from rows of m, h and the three measures.
fn means(rows: impl Iterator<Item = [f64; 5]>) -> BTreeMap<[i64; 2], [f64; 3]> {
    let mut points: BTreeMap<_, Vec<_>> = BTreeMap::new();
    rows.for_each(|row| {
        points
            .entry([row[0], row[1]].map(|value| (value * 100.0).round() as i64))
            .or_default()
            .push(row)
    });
    let average = |rows: Vec<[f64; 5]>| {
        [2, 3, 4].map(|at| mean(&rows[2..].iter().map(|row| row[at]).collect::<Vec<_>>()))
    };
    points
        .into_iter()
        .map(|(point, rows)| (point, average(rows)))
        .collect()
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ISOCLINE_SHARED")]
fn the_grid_matches_hou_and_rubins() {
    let file = shared_file("data/cycles/hou-rubin-cycles.csv");
    let rows = csv::Reader::from_reader(&file[..])
        .into_deserialize::<[f64; 6]>()
        .map(Result::unwrap);
    let theirs = means(rows.map(|[m, h, _, x, y, period]| [m, h, x, y, period]));
    let median_gaps = |model: &str| {
        let report = run(&study(
            model,
            "[solver]\nstep = 0.01\n[simulate]\ngrid = 0.02\nuntil = 5000",
        ));
        let columns =
            ["m", "h", "x_amp", "y_amp", "period"].map(|name| column(&report, "bank", name));
        let ours = means((0..columns[0].len()).map(|row| columns.map(|values| values[row])));
        assert!(ours.keys().eq(theirs.keys()));
        [0, 1, 2].map(|at| {
            quantile(
                &sorted(
                    ours.iter()
                        .map(|(point, own)| (own[at] / theirs[point][at] - 1.0).abs()),
                ),
                0.5,
            )
        })
    };
    let gaps = median_gaps(PREDATOR_PREY);
    eprintln!("Median gaps in the two amplitudes and the period: {gaps:?}");
    assert!(gaps.iter().all(|&gap| gap < 0.02), "{gaps:?}");
    assert!(
        median_gaps(&PREDATOR_PREY.replace("b = 0.5", "b = 0.53"))
            .iter()
            .any(|&gap| gap > 0.02)
    );
}
