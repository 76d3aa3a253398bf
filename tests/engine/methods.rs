//! What Export says of the data behind a result.

use crate::support::{run_with, study};
use isocline::appearance::Appearance;
use isocline::plot::{FigureKind, figures_of_result};
use isocline::report::Report;
use isocline::study::{edit::Draft, methods::paragraph};

/// Twenty days of decay in two jars at each of two sites.
fn table() -> String {
    let mut table = "date,site,jar,x\n".to_owned();
    for (site, jar) in [
        ("north", "a"),
        ("north", "b"),
        ("south", "a"),
        ("south", "b"),
    ] {
        for day in 1..=20 {
            let x = 10.0 * libm::exp(-0.1 * f64::from(day));
            table += &format!("2024-03-{day:02},{site},{jar},{x:.3}\n");
        }
    }
    table
}

fn exported(model: &str, sections: &str) -> (String, Report) {
    let text = study(model, &format!("[data]\nfile = 'a.csv'\n{sections}"));
    let report = run_with(&text, &[("a.csv", table().as_bytes())]);
    (paragraph(&Draft::parse(&text).unwrap(), &report), report)
}

#[test]
fn methods_give_each_choice_of_rows_with_dates_as_dates() {
    let (text, _) = exported(
        "x' = -0.1*x; x(0) = 10; observe x ~ normal(x, 0.1)",
        "group = 'jar'\nonly = { site = 'north' }\nfrom = 2\nto = 2024-03-12\n\
         omit = [6, 7]\nignore = { x = [9] }\nmissing = [-999]",
    );
    for wanted in [
        "18 rows of observed data in 2 replicates, from 2024-03-03 to 2024-03-12.",
        "days from 2024-03-01.",
        "told apart by jar.",
        "window of time from 2024-03-03 to 2024-03-12 was",
        "whose site was north",
        "omitted lines 6 and 7",
        "On line 9, x was treated as missing.",
        "Cells of -999",
    ] {
        assert!(text.contains(wanted), "{wanted} is not in {text}");
    }
    assert!(!text.contains("held out"));
}

#[test]
fn methods_and_the_saved_forecast_say_what_was_held_out() {
    for (train, wanted) in [
        (
            "0.7",
            "first 70% of the time span, up to 2024-03-14, and the last 30% was held out.",
        ),
        (
            "2024-03-10",
            "up to 2024-03-10, and any later ones were held out.",
        ),
    ] {
        let (text, report) = exported(
            "x' = nn(x); x(0) = 9",
            &format!(
                "only = {{ site = 'north', jar = 'a' }}\n\
                 [learn]\ntrain = {train}\nensemble = 1\nformulas = false"
            ),
        );
        assert!(text.contains(wanted), "{wanted} is not in {text}");
        let figures = figures_of_result(&report.tables, &Appearance::default());
        let forecast = figures
            .iter()
            .find(|figure| figure.kind == FigureKind::Forecast);
        assert!(forecast.unwrap().to_svg().contains("held out"));
    }
}
