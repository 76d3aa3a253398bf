//! The command line, run as a program.

use isocline::study::{Files, archive::Pack, link::Link};
use isocline::work::{Task, run_inline};
use std::process::{Command, Output};

const STUDY: &str = "model = \"x' = -x; x(0) = 1\"\n";

/// Runs `isocline run SOURCE` in a folder that has a study in each of `files`.
fn run(source: &str, files: &[&str]) -> Output {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("command-line");
    std::fs::create_dir_all(&folder).unwrap();
    for name in files {
        std::fs::write(folder.join(name), STUDY).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_isocline"));
    command
        .current_dir(folder)
        .args(["run", source])
        .output()
        .unwrap()
}

#[test]
fn a_file_named_like_a_link_is_read_as_a_file() {
    for name in ["v1.toml", "v1.2.txt"] {
        let output = run(name, &[name]);
        assert!(output.status.success(), "{output:?}");
    }
}

#[test]
fn a_missing_path_and_a_cut_link_are_each_called_what_they_are() {
    for (source, complaint) in [
        (r"C:\x\study.toml", r"Could not read C:\x\study.toml"),
        ("v3.toml", "Could not read v3.toml"),
        ("v1.345.AbC", "This link was cut short"),
    ] {
        let said = String::from_utf8(run(source, &[]).stderr).unwrap();
        assert!(said.starts_with(complaint), "{said}");
    }
}

#[test]
fn a_question_is_printed_with_the_keys_that_answer_it() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let study = folder.join("question.toml");
    let text = "model = \"x' = -x; x(0) = 1; observe y ~ normal(x, 1)\"\n[data]\ntext = \"t,a,b\\n0,1,2\\n1,3,4\"\n";
    std::fs::write(&study, text).unwrap();
    let output = run(study.to_str().unwrap(), &[]);
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success());
    assert!(
        said.contains("Which holds `y`?") && said.contains("`columns.y = \"a\"`"),
        "{said}"
    );
}

#[test]
fn an_archive_of_one_study_runs_with_its_workbook() {
    let text = "model = \"x' = -x; x(0) = 1\"\n[data]\nfile = 'pond.xlsx'\ncolumns = { x = 2 }\n";
    let workbook = include_bytes!("../fixtures/pond.xlsx").to_vec();
    let study = Link::new(text, Files::from([("pond.xlsx".into(), workbook.into())]));
    let run_archive = |studies| {
        let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("studies.zip");
        let bytes = run_inline(async |context| Pack(studies).run(context).await).unwrap();
        std::fs::write(&path, bytes).unwrap();
        run(path.to_str().unwrap(), &[])
    };
    let output = run_archive(vec![study.clone()]);
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("Read the sheet"));
    let output = run_archive(vec![study.clone(), study]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("holds 2 studies"));
}

#[test]
fn a_link_that_records_a_result_gets_its_verdict() {
    let output = run(include_str!("../fixtures/link-1.txt").trim(), &[]);
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(
        said.contains("FAILED: This run did not reproduce"),
        "{said}"
    );
}
