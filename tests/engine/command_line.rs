//! The command line, run as a program.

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
