//! The figures of whole studies: their names, dates and panels, a study's options for them, and their read-outs.

use crate::support::{error_of, run, study};
use isocline::appearance::Appearance;
use isocline::plot::{Figure, FigureKind, Point, Shape, figures_of_preview, figures_of_result};
use isocline::study::link::meaning;
use isocline::study::{Files, Preview, deciding_text};
use isocline::work::{Task, run_inline};

fn figures(text: &str) -> Vec<Figure> {
    figures_of_result(&run(text).tables, &Appearance::of(text))
}

#[track_caller]
fn find(figures: &[Figure], kind: FigureKind) -> &Figure {
    figures.iter().find(|figure| figure.kind == kind).unwrap()
}

fn y_labels(figure: &Figure) -> Vec<&str> {
    figure
        .panels
        .iter()
        .map(|panel| &panel.y.label[..])
        .collect()
}

fn readout(figure: &Figure, point: Point) -> String {
    let layout = figure.layout(700.0);
    figure
        .readout(&layout, layout.frames[0].pixel(point))
        .unwrap()
}

fn dots(figure: &Figure, panel: usize) -> Vec<Point> {
    let marks = figure.panels[panel].marks.iter();
    let dots = marks.flat_map(|mark| match &mark.shape {
        Shape::Dots(points) => points.clone(),
        _ => Vec::new(),
    });
    dots.collect()
}

/// Infers the decay of a state called `state` in so many flasks, each of which starts 1 higher than the last.
fn flasks(state: &str, count: u32, keys: &str) -> String {
    let model = format!(
        "{state}' = -k*{state}; {state}(0) ~ lognormal(2, 1); k ~ lognormal(-3, 1); observe dye ~ normal({state}, 0.2)"
    );
    let mut rows = String::from("Sampling date,flask,Dye (mg/L)\n");
    for flask in 0..count {
        for week in 0..5 {
            let dye = f64::from(10 + flask) * (-0.3 * f64::from(week)).exp();
            rows += &format!("2021-03-{:02},F{flask},{dye:.1}\n", 1 + 7 * week);
        }
    }
    let sections =
        format!("[data]\ngroup = 'flask'\ntext = '''\n{rows}'''\n[infer]\ndraws = 100\n{keys}");
    study(&model, &sections)
}

#[test]
fn a_fit_leads_with_a_panel_for_each_replicate_under_the_files_names_and_dates() {
    let figures = figures(&flasks("x", 3, ""));
    let fit = &figures[0];
    assert_eq!(fit.kind, FigureKind::Predictive);
    assert!(fit.panels.iter().map(|it| &it.title).eq(["F0", "F1", "F2"]));
    assert_eq!(y_labels(fit), ["Dye (mg/L)"; 3]);
    assert_eq!((dots(fit, 2).len(), dots(fit, 2)[0]), (5, [0.0, 12.0]));
    let frames = fit.layout(700.0).frames;
    assert_eq!(
        frames[0].pixel([0.0, 5.0])[1],
        frames[2].pixel([0.0, 5.0])[1]
    );
    let svg = fit.to_svg();
    assert!(
        svg.contains("Sampling date (2021)") && svg.contains(" Mar\n"),
        "{svg}"
    );
    assert!(fit.alternative().contains("from 2021-03-01 to 2021-03-29"));
    let read = readout(fit, [7.5, 5.0]);
    assert!(read.starts_with("2021-03-08\nt  7.5\nmodel  7."), "{read}");
}

#[test]
fn replicates_can_share_a_panel_and_a_state_can_be_named_group() {
    let figures = figures(&flasks("group", 2, "[figures.predictive]\ntogether = true"));
    assert_eq!(
        (figures[0].panels.len(), dots(&figures[0], 0).len()),
        (1, 10)
    );
    assert_eq!(y_labels(find(&figures, FigureKind::Forecast)), ["group"; 2]);
}

#[test]
fn a_state_named_run_has_its_prior_curves() {
    let text = flasks("run", 1, "")
        .replace("dye ~", "run ~")
        .replace("Dye (mg/L)", "run");
    let preview = Preview {
        text,
        ..Preview::default()
    };
    let tables = run_inline(async |context| preview.run(context).await)
        .unwrap()
        .tables;
    let figures = figures_of_preview(&tables, &Appearance::default());
    let prior = find(&figures, FigureKind::PriorCurves);
    assert_eq!(
        (y_labels(prior), prior.panels[0].marks.len()),
        (vec!["run"], 33)
    );
}

#[test]
fn a_total_takes_neither_the_header_nor_the_dots_of_its_changes() {
    let model = "C' = r; C(0) = 0; r ~ lognormal(1, 1); observe C ~ poisson(change(C, over = 1))";
    let data =
        "[data]\nstart = 0\ncolumns.C = 'New cases'\ntext = \"day,New cases\\n1,3\\n2,5\\n3,4\"";
    let figures = figures(&study(model, &format!("{data}\n[infer]\ndraws = 100")));
    assert_eq!(y_labels(&figures[0]), ["New cases"]);
    let forecast = find(&figures, FigureKind::Forecast);
    assert_eq!(
        (y_labels(forecast), dots(forecast, 0)),
        (vec!["C"], Vec::new())
    );
}

const CHAIN: &str = "a' = -a; b' = a - b; c' = b; a(0) = 1; b(0) = 0; c(0) = 0";
const OPTIONS: &str = "
[figures]
labels = { time = 'Hours', b = '<b> (mM)' }
series = { log = ['b'], hide = ['a', 'gone'] }
phase = { hide = ['a'] }
";

#[test]
fn a_study_chooses_its_labels_log_axes_and_states() {
    let figures = figures(&study(CHAIN, OPTIONS));
    let series = find(&figures, FigureKind::Series);
    assert_eq!(y_labels(series), ["<b> (mM)", "c"]);
    assert!(series.panels[0].y.log && !series.panels[1].y.log);
    let svg = series.to_svg();
    assert!(svg.contains("\nHours\n") && svg.contains("&lt;b&gt; (mM)") && !svg.contains("<b>"));
    assert!(
        svg.contains("\nValues of 0 or less are not drawn"),
        "b starts at 0"
    );
    let plane = &find(&figures, FigureKind::Phase).panels[0];
    assert_eq!([&plane.x.label, &plane.y.label], ["<b> (mM)", "c"]);
    assert!(!plane.x.log);
}

#[test]
fn the_options_change_no_number_and_a_slip_in_them_is_an_error() {
    let [plain, styled] = ["", OPTIONS].map(|options| study(CHAIN, &format!("seed = 1{options}")));
    let styled = styled.trim_end().to_owned();
    assert_eq!(run(&plain).digest(), run(&styled).digest());
    assert_eq!(deciding_text(&plain), deciding_text(&styled));
    assert_ne!(
        deciding_text(&plain),
        deciding_text(&styled.replace("seed = 1", "seed = 2"))
    );
    assert_eq!(
        meaning(&plain, &Files::new()),
        meaning(&styled, &Files::new())
    );
    for (keys, complaint) in [
        ("[figure]", "Did you mean `figures`?"),
        ("figures.serie.log = []", "Did you mean `series`?"),
        ("figures.series.hid = []", "Did you mean `hide`?"),
        (
            "figures.series.log = true",
            "`figures.series.log` must be a list of names",
        ),
    ] {
        let error = error_of(&study(CHAIN, keys));
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn the_command_line_follows_the_options() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("options");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("study.toml"), study(CHAIN, OPTIONS)).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_isocline"));
    let output = command
        .current_dir(&folder)
        .args(["run", "study.toml"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let svg = std::fs::read_to_string(folder.join("results/series.svg")).unwrap();
    assert!(svg.contains("\nHours\n"));
}

#[test]
fn states_past_the_limit_are_named_and_hiding_others_makes_room() {
    let model: String = (1..=26)
        .map(|n| format!("x{n}' = -x{n}; x{n}(0) = 1\n"))
        .collect();
    let series = figures(&study(&model, "")).remove(0);
    let sentence = "Not shown, for lack of room: x25 and x26.";
    assert!(series.caption.ends_with(sentence));
    assert!(series.to_svg().contains(&format!("\n{sentence}\n")));
    let series = figures(&study(&model, "figures.series.hide = ['x1', 'x2']")).remove(0);
    assert!(series.omissions.is_empty() && series.panels[0].y.label.ends_with("x26"));
}

#[test]
fn a_map_reads_out_the_value_of_its_cell() {
    let model = "a ~ uniform(0, 1); b ~ uniform(0, 1); observe y = a + 10*b - 5";
    let figures = figures(&study(model, "[simulate]\ngrid = 0.25"));
    let map = find(&figures, FigureKind::Grid);
    for (point, value) in [([0.3, 0.7], "2.75"), ([1.0, 1.0], "6"), ([0.0, 0.5], "0")] {
        let read = readout(map, point);
        assert!(read.ends_with(&format!("\ny  {value}")), "{read}");
    }
}
