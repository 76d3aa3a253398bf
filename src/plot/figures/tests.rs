use super::catalogue::{FIGURES, figures_of_result};
use super::{bands, posterior, series, sweep};
use crate::appearance::Appearance;
use crate::plot::{Colour, Figure, Shape};
use crate::table::{Calendar, Date, Table, Tables};
use std::collections::HashSet;

/// Tables that call for every figure, with a state and an unknown of this name and values from `value`.
fn tables(name: &str, rows: usize, value: impl Fn(usize) -> f64) -> Tables {
    let index = || (0..rows).map(|row| row as f64);
    let pair = |table: Table| {
        table
            .with_numbers(name, (0..rows).map(&value))
            .with_numbers("y", index().map(libm::cos))
    };
    let series = || pair(Table::new().with_numbers("time", index()));
    let observed = |table: Table| {
        table
            .with_numbers("a", index())
            .with_numbers("b", (0..rows).map(&value))
    };
    let loss = Table::new()
        .with_numbers("step", index())
        .with_numbers("training", (0..rows).map(&value));
    let tables = [
        ("trajectory", series()),
        ("data", observed(series())),
        (
            "forecast",
            series()
                .with_numbers("y_low", (0..rows).map(&value))
                .with_numbers("y_high", index()),
        ),
        ("predictive", series()),
        (
            "prior_curves",
            series().with_numbers(".run", vec![1.0; rows]),
        ),
        ("paths", series()),
        (
            "spread",
            series()
                .with_numbers("y_mean", (0..rows).map(&value))
                .with_numbers("y_low", (0..rows).map(&value))
                .with_numbers("y_high", index()),
        ),
        ("recording", series()),
        ("cycles", Table::from_rows(&["start", "end"], &[1.0, 2.0])),
        (
            "draws",
            pair(
                Table::new()
                    .with_numbers(".chain", vec![1.0; rows])
                    .with_numbers(".iteration", index()),
            ),
        ),
        ("rows", pair(Table::new())),
        ("prior", pair(Table::new())),
        (
            "truth",
            Table::new()
                .with_text("name", [name])
                .with_numbers("value", [0.25]),
        ),
        (
            "runs",
            pair(Table::new()).with_text("status", (0..rows).map(|row| ["ok", "blew up"][row % 2])),
        ),
        ("bank", observed(pair(Table::new()))),
        ("loss", loss),
        (
            "calibration",
            Table::from_rows(&["level", "coverage", "ranks", "low", "high"], &[0.5; 5])
                .with_text("name", [name]),
        ),
        (
            "term_y",
            pair(Table::new()).with_numbers("supported", index()),
        ),
        (
            "term_a",
            observed(pair(Table::new())).with_numbers("supported", index()),
        ),
    ];
    let mut tables: Tables = tables
        .into_iter()
        .map(|(name, table)| (name.to_owned(), table))
        .collect();
    tables["forecast"] = tables["forecast"]
        .clone()
        .with_numbers("w", (0..rows).map(&value));
    tables["forecast"].meta.formulas = vec!["w".into()];
    let levels =
        (0..rows.min(1500)).map(|row| format!("{}[{name}{row}]", ["k", "m"][row.min(3) / 3]));
    let levels = Table::new().with_text("name", levels);
    let intervals = ["q2.5", "median", "q97.5"]
        .into_iter()
        .fold(levels, |table, column| {
            let values = (0..table.rows()).map(&value);
            table.with_numbers(column, values)
        });
    tables.insert("parameters".into(), intervals);
    for kind in ["trajectory", "forecast", "data", "loss", "draws"] {
        let cases = tables[kind]
            .clone()
            .with_text("case", (0..rows).map(|row| [name, "b"][2 * row / rows]));
        tables.insert(format!("case_{kind}"), cases);
    }
    let rows = rows.min(500);
    let numbers = |columns: &[&str]| {
        let with = |table: Table, column: &&str| table.with_numbers(column, (0..rows).map(&value));
        columns.iter().fold(Table::new(), with)
    };
    let same = |text| vec![text; rows];
    let mut scenarios = Table::new().with_text("scenario", vec![name; tables["forecast"].rows()]);
    scenarios.columns.extend(tables["forecast"].columns.clone());
    let answers = [
        ("scenario_forecast", scenarios),
        (
            "backtest_forecasts",
            numbers(&["origin", "time", "q2.5", "median", "q97.5"]).with_text("column", same(name)),
        ),
        (
            "backtest",
            numbers(&["horizon", "crps"])
                .with_text("column", same(name))
                .with_text("method", same("model")),
        ),
        (
            "comparison",
            numbers(&[
                "log_evidence",
                "log_evidence_se",
                "elpd_difference",
                "elpd_difference_se",
            ])
            .with_text("model", same(name)),
        ),
        (
            "branches",
            numbers(&[name, "y", "y_low", "y_high"])
                .with_text("kind", same("equilibrium"))
                .with_text("stability", same("stable"))
                .with_numbers(".branch", vec![1.0; rows]),
        ),
        (
            "bifurcations",
            numbers(&["value", "low", "high"]).with_text("kind", same("fold")),
        ),
        ("regimes", numbers(&[name, "steady"])),
    ];
    tables.extend(answers.map(|(name, table)| (name.to_owned(), table)));
    let sweep = ["a.b.c", "a.b.d"]
        .into_iter()
        .zip([2, 6])
        .fold(Table::new(), |table, (key, run)| {
            table.with_numbers(key, (0..rows).map(|row| (row / run % 3) as f64))
        });
    let sweep = sweep
        .with_text("variant", (0..rows).map(|row| [name, "b"][row % 2]))
        .with_numbers("repeat", vec![1.0; rows]);
    tables.insert(
        "sweep".into(),
        sweep
            .with_text("status", vec!["ok"; rows])
            .with_numbers("rmse", (0..rows).map(&value)),
    );
    tables
}

fn plain() -> Appearance {
    Appearance::default()
}

fn figures(tables: &Tables) -> Vec<Figure> {
    figures_of_result(tables, &plain())
}

fn wave(row: usize) -> f64 {
    libm::sin(row as f64)
}

#[test]
fn every_figure_draws_and_markup_stays_text() {
    let figures = figures(&tables("<b>&\u{1}", 200, wave));
    let names: HashSet<_> = figures.iter().map(|figure| figure.kind.name()).collect();
    assert_eq!(names.len(), FIGURES.concat().len());
    assert!(
        figures
            .iter()
            .map(Figure::to_svg)
            .all(|svg| !svg.contains("<b>") && !svg.contains('\u{1}'))
    );
    assert!(figures[0].to_svg().contains("&lt;b&gt;&amp;"));
}

#[test]
fn the_pair_plot_marks_the_truth() {
    let figure = posterior::pairs(&tables("x", 200, wave), &plain()).unwrap();
    assert!(figure.panels[..2].iter().all(|panel| {
        panel
            .marks
            .iter()
            .any(|it| it.shape == Shape::Vertical(0.25))
    }));
}

#[test]
fn hostile_numbers_draw_nothing_invalid() {
    let odd = [
        f64::NAN,
        f64::INFINITY,
        -f64::MAX,
        f64::MAX,
        0.0,
        5e-324,
        1.0,
    ];
    for (rows, period, first) in (0..odd.len())
        .flat_map(|first| [(0, 1, first), (1, 1, first), (30, 1, first), (30, 3, first)])
    {
        for figure in figures(&tables("x", rows, |row| {
            odd[(first + row % period) % odd.len()]
        })) {
            assert!(
                !figure.to_svg().contains("2147483"),
                "{} ran off the canvas",
                figure.kind.name()
            );
        }
    }
}

#[test]
fn long_tables_make_small_files() {
    for figure in figures(&tables("x", 300_000, wave)) {
        assert!(figure.to_svg().len() < 3_000_000, "{}", figure.kind.name());
    }
}

#[test]
fn replicates_have_colours_of_their_own_and_a_band_bridges_a_missing_cell() {
    let values = [1.0, f64::NAN, 3.0, 4.0, 5.0, 6.0];
    let data = Table::new()
        .with_numbers("time", [0.0, 1.0, 2.0].repeat(2))
        .with_numbers("x", values);
    let data = data.with_text("group", ["a", "a", "a", "b", "b", "b"]);
    let bands = data
        .clone()
        .with_numbers("x_low", values)
        .with_numbers("x_high", values);
    let tables = [
        ("data", data),
        ("predictive", bands.clone()),
        ("forecast", bands),
    ];
    let tables = tables
        .into_iter()
        .map(|(name, table)| (name.to_owned(), table))
        .collect();
    let marks = |figure: Option<Figure>| figure.unwrap().panels.remove(0).marks;
    let together = Appearance::of("figures.predictive.together = true");
    let predictive = marks(bands::predictive(&tables, &together));
    assert!(
        predictive
            .iter()
            .map(|mark| mark.colour)
            .eq([0, 1, 0, 0, 1, 1].into_iter().map(Colour::Series))
    );
    assert_eq!(
        predictive[0].shape,
        Shape::Band(vec![[0.0, 1.0, 1.0], [2.0, 3.0, 3.0]])
    );
    let has_gap = matches!(&marks(bands::forecast(&tables, &plain()))[0].shape, Shape::Band(rows) if rows[1][1].is_nan());
    assert!(has_gap, "where a forecast's runs failed, it has no band");
}

#[test]
fn changes_never_share_an_axis_with_their_total() {
    let table = |values: [f64; 2]| {
        Table::new()
            .with_numbers("time", [1.0, 2.0])
            .with_numbers("C", values)
    };
    let tables = [
        ("trajectory", [5.0, 9.0]),
        ("data", [5.0, 3.0]),
        ("changes", [5.0, 4.0]),
    ];
    let figure = series::trajectory(
        &tables
            .into_iter()
            .map(|(name, values)| (name.into(), table(values)))
            .collect(),
        &plain(),
    );
    let panels: Vec<_> = figure
        .unwrap()
        .panels
        .into_iter()
        .map(|panel| (panel.y.label, panel.marks.len()))
        .collect();
    assert_eq!(panels, [("C per row".into(), 2), ("C".into(), 1)]);
}

fn named<const N: usize>(tables: [(&str, Table); N]) -> Tables {
    let tables = tables.map(|(name, table)| (name.to_owned(), table));
    tables.into_iter().collect()
}

#[test]
fn a_saved_forecast_says_where_an_input_is_held_and_at_what() {
    let path = Table::from_rows(&["time", "x"], &[0.0, 1.0, 10.0, 2.0]);
    let drawn = |time: f64| {
        let held = Table::from_rows(&["time", "value"], &[time, 2.5]).with_text("name", ["rain"]);
        bands::forecast(
            &named([("forecast", path.clone()), ("held_inputs", held)]),
            &plain(),
        )
        .unwrap()
    };
    let figure = drawn(6.0);
    let Shape::Band(shade) = &figure.panels[0].marks[0].shape else {
        panic!("no shade")
    };
    assert_eq!([shade[0][0], shade[1][0]], [6.0, 10.0]);
    assert!(
        figure
            .caption
            .ends_with("rain stays at 2.5 after its data end at time 6.")
    );
    assert!(figure.to_svg().contains("rain held at 2.5"));
    assert!(
        !drawn(10.0).to_svg().contains("rain"),
        "it ends with the figure"
    );
}

#[test]
fn replicates_that_hold_an_input_at_different_values_quote_none() {
    let path = Table::from_rows(&["time", "x"], &[0.0, 1.0, 10.0, 2.0]);
    let held =
        Table::from_rows(&["time", "value"], &[6.0, 2.5, 4.0, 1.0]).with_text("name", ["u"; 2]);
    let figure = series::trajectory(
        &named([("trajectory", path), ("held_inputs", held)]),
        &plain(),
    )
    .unwrap();
    assert!(
        figure
            .caption
            .ends_with("u stays at each replicate's last value after its data end.")
    );
}

#[test]
fn states_named_run_and_group_are_drawn() {
    let path = Table::from_rows(&["time", "run", "group"], &[0.0, 1.0, 2.0, 1.0, 2.0, 3.0]);
    let figure = series::trajectory(&named([("trajectory", path)]), &plain()).unwrap();
    assert_eq!(figure.panels[0].y.label, "run, group");
}

#[test]
fn a_network_that_cases_share_is_drawn_once() {
    let rows = [0.0, 9.0, 1.0, 4.0, 0.0, 9.0, 1.0, 4.0, 0.0, 9.0, 1.0, 5.0];
    let losses = Table::from_rows(&["step", "training"], &rows)
        .with_text("case", ["a", "a", "b", "b", "c", "c"]);
    let figure = sweep::losses(&named([("case_loss", losses)])).unwrap();
    assert!(
        figure
            .panels
            .iter()
            .map(|panel| &panel.title)
            .eq(["a", "c"])
    );
}

#[test]
fn the_dates_of_an_earlier_run_do_not_reach_a_result_that_has_none() {
    let forecast = Table::from_rows(&["time", "x"], &[0.0, 1.0, 10.0, 2.0]);
    let mut earlier = forecast.clone();
    earlier.add_dates(Calendar { origin: Date(0.0) });
    let tables = named([("forecast", forecast), ("earlier_forecast", earlier)]);
    let panel = figures(&tables).remove(0).panels.remove(0);
    assert_eq!((panel.x.calendar, panel.marks.len()), (None, 1));
}
