//! What an earlier version stored must open whole in this one.
//!
//! Once a version is released its fixtures never change. If a change fails a test here, it needs a migration.

use crate::support::column;
use isocline::report::Report;
use isocline::study::stages::{self, FORMAT, Load, Save};
use isocline::study::{Files, Run, Study};
use isocline::work::{Task, run_inline};
use std::path::{Path, PathBuf};

const EARLIER: &str = "0.0.0+earlier";

pub fn fixture(format: u32, name: &str, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/fixtures/format-{format}/{name}.{extension}"))
}

/// The studies in a format's folder. Each has its stages and its `parameters` table beside it.
pub fn studies(format: u32) -> Vec<String> {
    let folder = fixture(format, "any", "toml").with_file_name("");
    let files = std::fs::read_dir(folder).unwrap();
    let files = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = files
        .filter_map(|file| Some(file.strip_suffix(".toml")?.to_string()))
        .collect();
    names.sort();
    assert!(names.len() >= 5, "format {format} has only {names:?}");
    names
}

/// Each format, with each of its studies.
pub fn all_fixtures() -> impl Iterator<Item = (u32, String)> {
    (1..=FORMAT).flat_map(|format| studies(format).into_iter().map(move |name| (format, name)))
}

pub fn study(format: u32, name: &str) -> String {
    std::fs::read_to_string(fixture(format, name, "toml")).unwrap()
}

/// A run after loading these stages: its result, the stages that it ended with, and whether it trained and simulated.
pub fn run_after(file: &[u8], asked: bool, text: &str) -> (Report, Vec<u8>, [bool; 2]) {
    let (report, saved) = run_inline(async |context| {
        Load {
            file: file.into(),
            asked,
        }
        .run(context)
        .await
        .unwrap();
        let report = Run {
            text: text.into(),
            files: Files::new(),
            all_checks: false,
        }
        .run(context)
        .await
        .unwrap();
        (report, Save.run(context).await.unwrap().unwrap())
    });
    let is_new = |kind: &str| {
        let value = |file| {
            stages::read(file)
                .unwrap()
                .into_iter()
                .find(|(label, _)| label.kind == kind)
                .map(|it| it.1)
        };
        value(&saved).is_some() && value(&saved) != value(file)
    };
    let work = [is_new("network") || is_new("mixture"), is_new("bank")];
    (report, saved, work)
}

/// Gives any of this format's studies that lacks them its stages and its table: `make fixtures`.
#[test]
#[ignore = "writes to the repository"]
fn write_missing_fixtures() {
    for name in &studies(FORMAT) {
        if fixture(FORMAT, name, "isocline").exists() {
            continue;
        }
        let (report, saved, _) = run_after(&stages::write(&[]), true, &study(FORMAT, name));
        let mut saved = stages::read(&saved).unwrap();
        saved
            .iter_mut()
            .for_each(|(label, _)| label.build = EARLIER.into());
        std::fs::write(fixture(FORMAT, name, "isocline"), stages::write(&saved)).unwrap();
        std::fs::write(
            fixture(FORMAT, name, "csv"),
            report.tables["parameters"].to_csv(),
        )
        .unwrap();
    }
}

#[test]
fn a_saved_network_of_each_format_is_used_and_gives_its_old_posterior() {
    for (format, name) in all_fixtures() {
        let name = name.as_str();
        let mut saved =
            stages::read(&std::fs::read(fixture(format, name, "isocline")).unwrap()).unwrap();
        // As if every default had changed since: only what the study asks for can find the network.
        saved
            .iter_mut()
            .filter(|(label, _)| label.kind == "network")
            .for_each(|(label, _)| label.key = 0);
        let (report, _, work) = run_after(&stages::write(&saved), true, &study(format, name));
        assert_eq!(work, [false; 2], "{name} of format {format} was not used");
        assert!(
            !report.seconds.contains_key("simulate") && report.notes.concat().contains(EARLIER),
            "{name}"
        );

        let table = std::fs::read_to_string(fixture(format, name, "csv")).unwrap();
        let old: Vec<f64> = table
            .lines()
            .nth(1)
            .unwrap()
            .split(',')
            .skip(1)
            .map(|it| it.parse().unwrap_or(0.0))
            .collect();
        let [mean, sd] = ["mean", "sd"].map(|measure| column(&report, "parameters", measure)[0]);
        assert!(
            (mean - old[0]).abs() < 0.25 * old[1] && (sd / old[1] - 1.0).abs() < 0.25,
            "{name}: {mean}, {sd}"
        );
    }
}

#[test]
fn an_earlier_builds_stages_serve_only_what_they_were_made_for() {
    let file = std::fs::read(fixture(1, "cycles", "isocline")).unwrap();
    let text = study(1, "cycles");
    let changes = [
        ("0.91,0.50,38.1", "0.92,0.51,39\n0.9,0.5,37", [false, false]),
        ("draws = 1000", "draws = 400", [false, false]),
        ("y' = eaten", "# A remark.\ny'=eaten", [false, false]),
        ("epochs = 150", "epochs = 20", [true, false]),
        ("x + 0.3", "x + 0.29", [true, true]),
        ("step = 0.05", "step = 0.04", [true, true]),
        ("format = 1", "seed = 2", [true, true]),
    ];
    for (old, new, expected) in changes {
        let (report, _, [trained, _]) = run_after(&file, true, &text.replace(old, new));
        let simulated = report.borrowed_from.is_none();
        assert_eq!([trained, simulated], expected, "{new}");
    }
    assert_eq!(
        run_after(&file, false, &text).0.borrowed_from,
        None,
        "what the browser kept unasked changes no number"
    );
}

#[test]
fn a_study_with_every_key_of_the_first_format_is_read() {
    let study = Study::parse(include_str!("../fixtures/study-1.toml")).unwrap();
    assert_eq!(
        (study.seed, study.infer.unwrap().flow.hidden),
        (3, Some(vec![16, 16]))
    );
    assert_eq!(study.data.unwrap().mapping.columns["x"].0, ["a", "3"]);
    assert_eq!(study.learn.unwrap().phases.len(), 3);
}
