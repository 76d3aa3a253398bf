//! Studies with many replicates: simulated designs, their previews, their runs and their figures.

use crate::support::{assert_close, column, error_of, run, study};
use indexmap::IndexMap;
use isocline::appearance::Appearance;
use isocline::math::{mean, sd};
use isocline::plot::{Figure, FigureKind, figures_of_preview, figures_of_result};
use isocline::report::Report;
use isocline::study::link::Link;
use isocline::study::{Preview, Previewed};
use isocline::table::Table;
use isocline::work::{Task, run_inline};

const DECAY: &str = "
x' = -k*x; input dose; x(0) = dose
k[subject] ~ lognormal(mu, omega); mu ~ normal(-1, 1); omega ~ normal(0, 0.5, min = 0)
observe y ~ normal(2*x, 1e-7)";

fn subjects(count: usize, more: &str) -> String {
    let keys = "truth = { mu = -2, omega = 0.3 }\ninputs = { dose = [1, 10] }\ntimes = [0, 1, 3]";
    study(
        DECAY,
        &format!("[data]\nlevels = {{ subject = {count} }}\n{keys}\n{more}"),
    )
}

fn truths(report: &Report) -> IndexMap<&str, f64> {
    let names = report.tables["truth"].text("name").unwrap().iter();
    let values = column(report, "truth", "value").iter().copied();
    names.map(String::as_str).zip(values).collect()
}

/// Each row's replicate, time and value.
fn rows<'a>(table: &'a Table, name: &str) -> Vec<(&'a str, f64, f64)> {
    let [time, values] = ["time", name].map(|name| table.numbers(name).unwrap());
    let groups = table.groups().unwrap().iter().enumerate();
    let row = |(row, group): (usize, &'a String)| (&group[..], time[row], values[row]);
    groups.map(row).collect()
}

fn dose(subject: &str) -> f64 {
    [10.0, 1.0][subject.parse::<usize>().unwrap() % 2]
}

fn previewed(text: &str, moved: &[(&str, f64)]) -> Previewed {
    let preview = Preview {
        text: text.into(),
        values: moved.iter().map(|&(name, it)| (name.into(), it)).collect(),
        ..Preview::default()
    };
    run_inline(async |context| preview.run(context).await).unwrap()
}

#[track_caller]
fn figure(report: &Report, text: &str, kind: FigureKind) -> Figure {
    let figures = figures_of_result(&report.tables, &Appearance::of(text));
    figures.into_iter().find(|it| it.kind == kind).unwrap()
}

fn titles(figure: &Figure) -> Vec<&str> {
    figure.panels.iter().map(|it| &it.title[..]).collect()
}

#[test]
fn levels_are_drawn_from_the_true_population_and_each_row_follows_its_own() {
    let report = run(&subjects(400, ""));
    let truth = truths(&report);
    assert!(truth.keys().take(3).eq(&["mu", "omega", "k[1]"]));
    let logs: Vec<_> = truth.values().skip(2).map(|k| k.ln()).collect();
    assert!(
        logs.len() == 400 && (mean(&logs) + 2.0).abs() < 0.05 && (sd(&logs) - 0.3).abs() < 0.035
    );
    for (subject, time, y) in rows(&report.tables["data"], "y") {
        let k = truth[&format!("k[{subject}]")[..]];
        assert_close(y, 2.0 * dose(subject) * (-k * time).exp(), 1e-5);
    }
    assert!(report.headline.len() < 200 && report.data_notes.concat().len() < 200);

    let fewer = run(&subjects(3, "").replace("mu = -2", "mu = -2, 'k[2]' = 5"));
    let fewer = truths(&fewer);
    assert_eq!([fewer["k[2]"], fewer["k[3]"]], [5.0, truth["k[3]"]]);
}

#[test]
fn factors_are_crossed_unless_the_priors_nest_them_and_rows_need_no_times() {
    let model = "m[arm] ~ normal(0, 9); u[subject] ~ normal(m, 1); v[rater] ~ normal(0, 1)
                 require v > 0; observe y ~ normal(u + v, 1e-9)";
    let keys = "[data]\nrows = 2\nlevels = { arm = ['a', 'b'], subject = 2, rater = 3 }";
    let report = run(&study(model, keys));
    let truth = truths(&report);
    let groups = report.tables["data"].groups().unwrap();
    assert_eq!((groups.len(), &groups[23][..]), (24, "b / 4 / 3"));
    for (group, y) in groups.iter().zip(column(&report, "data", "y")) {
        let levels: Vec<_> = group.split(" / ").collect();
        let u = truth[&format!("u[{}]", levels[1])[..]];
        let v = truth[&format!("v[{}]", levels[2])[..]];
        assert!(v > 0.0 && (y - u - v).abs() < 1e-7);
    }
}

#[test]
fn a_walk_has_a_true_path_in_each_replicate() {
    let model = "b = random_walk(1, sd = 0.5, every = 2); observe y ~ normal(b, 1e-9)";
    let report = run(&study(
        model,
        "[data]\nreplicates = 2\ntimes = [0, 2, 3, 4]",
    ));
    let truth = truths(&report);
    assert_eq!(truth.len(), 4);
    let path = |at: u8| {
        let [two, four] = [2, 4].map(|time| truth[&format!("b({time})[{at}]")[..]]);
        [1.0, two, two.midpoint(four), four]
    };
    let expected = [path(1), path(2)].concat();
    assert_ne!(path(1), path(2));
    for (y, expected) in column(&report, "data", "y").iter().zip(expected) {
        assert!((y - expected).abs() < 1e-7);
    }
}

#[test]
fn an_input_changes_between_the_rows_that_are_measured() {
    let model = "x' = u; x(0) = 0; input u; observe y ~ normal(x, 1e-9)";
    let keys = "[data]\ntimes = [1, 2]\ninputs.u = [3, { times = [0, 1.5], values = [1, 5] }]";
    let report = run(&study(model, keys));
    let y = column(&report, "data", "y").iter();
    let y: Vec<_> = y.map(|y| format!("{y:.5}")).collect();
    assert_eq!(
        y,
        ["3.00000", "6.00000", "NaN", "1.00000", "NaN", "4.00000"]
    );
}

#[test]
fn doses_are_given_once_at_each_of_their_times() {
    let model = "x' = -x; x(0) = 0; at each AMT: x = x + AMT; observe y ~ normal(x, 1e-9)";
    let keys = "[data]\ntimes = [1, 3]\ninputs.AMT = [5, { times = [0, 2], values = 1 }]";
    let report = run(&study(model, keys));
    let y = column(&report, "data", "y").iter().filter(|y| !y.is_nan());
    let [one, three] = [-1.0_f64, -3.0].map(f64::exp);
    assert_eq!(y.clone().count(), 4);
    for (&y, expected) in y.zip([5.0 * one, 5.0 * three, one, three + one]) {
        assert_close(y, expected, 1e-6);
    }
}

#[test]
fn a_design_that_cannot_be_made_is_refused_by_name() {
    for (keys, complaint) in [
        ("", "need values of the input `dose`"),
        ("inputs.dos = 1", "Did you mean `dose`?"),
        (
            "inputs.dose = 'high'",
            "`dose` under `[data]` cannot be read",
        ),
        (
            "inputs.dose = { times = [2, 1], values = 1 }",
            "`times` that ascend",
        ),
        (
            "inputs.dose = [1, 2, 3]\nlevels.subject = 2\nreplicates = 1",
            "only 2 replicates",
        ),
        (
            "inputs.dose = 1\nlevels.subjct = 2",
            "Did you mean `subject`?",
        ),
        (
            "inputs.dose = 1\nlevels.subject = 2.5",
            "a whole number above 0",
        ),
        (
            "inputs.dose = 1\nlevels.subject = ['a', 'a']",
            "different names",
        ),
        (
            "inputs.dose = 1\nlevels.subject = 4000000000",
            "limit of 5,000 replicates",
        ),
        (
            "inputs.dose = 1\nlevels.subject = 2000\nrows = 600",
            "limit of 1,000,000 rows",
        ),
        ("inputs.dose = 1\ntruth = { 'k[7]' = 1 }", "names `k[7]`"),
        ("inputs.dose = 1\ntruth.omega = 0", "`k[1]` has no prior"),
        (
            "replicates = 2\ntext = 't,y'",
            "`replicates` under `[data]` is for simulated data",
        ),
    ] {
        let error = error_of(&study(DECAY, &format!("[data]\n{keys}")));
        assert!(error.contains(complaint), "{keys}: {error}");
    }
}

#[test]
fn a_link_keeps_a_design_but_not_its_lists_of_inputs() {
    let listed = subjects(12, "replicates = 2");
    let single = listed.replace("[1, 10]", "7.5");
    assert_eq!(Link::without_own_data(&single).unwrap().text, single);
    let text = Link::without_own_data(&listed).unwrap().text;
    assert!(
        text.contains("subject = 12") && !text.contains("[1, 10]"),
        "{text}"
    );
}

#[test]
fn simulate_runs_every_replicate_with_its_own_dose_and_level() {
    for count in [3, 60] {
        let values = "[simulate]\nvalues = { mu = 0, 'k[2]' = 0.25 }\n[figures.series]\npage = 3";
        let text = subjects(count, values);
        let report = run(&text);
        assert!(
            report
                .headline
                .ends_with("at its prior median: k = 1, omega = 0.3372.")
        );
        for (table, name, factor) in [("trajectory", "x", 1.0), ("curves", "y", 2.0)] {
            let rows = rows(&report.tables[table], name);
            assert_eq!(rows[rows.len() - 1].0, count.to_string());
            for (subject, time, value) in rows {
                let k = if subject == "2" { 0.25 } else { 1.0 };
                assert_close(value, factor * dose(subject) * (-k * time).exp(), 1e-5);
            }
        }
        let series = figure(&report, &text, FigureKind::Series);
        match count {
            3 => assert_eq!(titles(&series), ["1", "2", "3", "together"]),
            _ => assert!(titles(&series)[0] == "49" && series.caption.contains("49 to 60 of 60")),
        }
    }
}

#[test]
fn the_sliders_of_a_population_move_its_levels() {
    let text = subjects(40, "[infer]");
    let log_rates = |moved: &[(&str, f64)]| {
        let shown = previewed(&text, moved);
        let ends = rows(&shown.tables["trajectory"], "x").into_iter();
        let ends = ends.filter(|&(_, time, _)| time == 3.0);
        Vec::from_iter(ends.map(|(subject, _, x)| ((dose(subject) / x).ln() / 3.0).ln()))
    };
    let resting = log_rates(&[]);
    assert!(resting.len() == 12 && sd(&resting) > 0.1);
    for (before, after) in resting
        .iter()
        .zip(log_rates(&[("mu", -1.0), ("omega", 0.6)]))
    {
        assert!((after + 1.0 - 2.0 * (before + 2.0)).abs() < 1e-4);
    }
    let shown = previewed(&text, &[]);
    assert_eq!(
        shown.tables["values"].text("name").unwrap(),
        ["mu", "omega"]
    );
    assert!(shown.notes[0].contains("first 12 of 40"));
    let figures = figures_of_preview(&shown.tables, &Appearance::default());
    assert_eq!(figures[0].panels.len(), 13);
}

#[test]
fn a_posterior_shows_its_population_first_and_a_hostile_level_stays_text() {
    let model = "m[site] ~ normal(mu, 1); mu ~ normal(0, 1); observe y ~ normal(m + t, 0.5)";
    let sites = "['=cmd()', '<script>', 'a]\"b', 'x(0)', 'e', 'f', 'g']";
    let text = study(
        model,
        &format!("[data]\nlevels.site = {sites}\nuntil = 1\nrows = 3\n[infer]\ndraws = 200"),
    );
    let report = run(&text);
    for kind in [
        FigureKind::Posterior,
        FigureKind::Marginals,
        FigureKind::Traces,
    ] {
        assert_eq!(figure(&report, &text, kind).hideable, ["mu"]);
    }
    let levels = figure(&report, &text, FigureKind::Levels);
    assert_eq!(
        levels.panels[0].y.categories[..4],
        ["=cmd()", "<script>", "a]\"b", "x(0)"]
    );
    for figure in [levels, figure(&report, &text, FigureKind::Predictive)] {
        let svg = figure.to_svg();
        assert!(svg.contains("&lt;script&gt;") && !svg.contains("<script"));
    }
    for (name, table) in &report.tables {
        let csv = table.to_csv();
        assert!(!csv.contains(",=") && !csv.contains("\n="), "{name}");
    }
}

#[test]
fn a_sweep_over_the_size_of_a_design_measures_its_population() {
    let model = "m[site] ~ normal(mu, 1); mu ~ normal(0, 3); observe y ~ normal(m, 0.1)";
    let keys = "[data]\nrows = 1\n[infer]\ndraws = 400\n[sweep.vary]\n'data.levels.site' = [7, 28]";
    let report = run(&study(model, keys));
    assert!(
        report.tables["sweep"]
            .names()
            .all(|name| !name.contains('['))
    );
    for (width, sites) in column(&report, "sweep", "mu_width")
        .iter()
        .zip([7.0_f64, 28.0])
    {
        assert_close(*width, 3.92 / (sites / 1.01 + 1.0 / 9.0).sqrt(), 0.25);
    }
}
