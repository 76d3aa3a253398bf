//! Runs the studies in `tests/cases`, each of which once gave a wrong answer.

use crate::support::attempt;
use isocline::error::Result;
use isocline::report::Report;
use std::path::Path;

/// Runs a case with the files beside it, after replacing each piece of its text.
pub fn attempt_case(name: &str, edits: &[(&str, &str)]) -> Result<Report> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/cases")
        .join(name);
    let mut text = std::fs::read_to_string(folder.join("study.toml")).unwrap();
    for (old, new) in edits {
        assert!(text.contains(old), "{name} has no `{old}`");
        text = text.replace(old, new);
    }
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        files.push((name, std::fs::read(path).unwrap()));
    }
    let files: Vec<_> = files
        .iter()
        .map(|(name, bytes)| (name.as_str(), bytes.as_slice()))
        .collect();
    attempt(&text, &files)
}

#[track_caller]
pub fn run_case(name: &str, edits: &[(&str, &str)]) -> Report {
    attempt_case(name, edits).unwrap_or_else(|error| panic!("{name}: {error}"))
}
