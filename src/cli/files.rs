//! A study from the disk, and its result back onto it.

use isocline::error::{Error, Result};
use isocline::study::{Files, Study, link::Link};
use isocline::table::Report;
use std::fs;
use std::path::{Path, PathBuf};

fn complaint(action: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::new(format!("Could not {action} {}: {cause}.", path.display()))
}

/// The data file that a study names: its name there, and its path, which is relative to the study's own.
fn data_file(study: &Path, text: &str) -> Result<Option<(String, PathBuf)>> {
    let name = Study::parse(text)?.data.and_then(|data| data.file);
    Ok(name.map(|name| (name.clone(), study.parent().unwrap_or(Path::new("")).join(name))))
}

/// A link brings its own files, and is never let read one from the disk.
pub fn load(source: &str) -> Result<Link> {
    if Link::recognises(source) {
        return Link::decode(source);
    }
    let (study, mut files) = (Path::new(source), Files::new());
    let text = fs::read_to_string(study).map_err(complaint("read", study))?;
    if let Some((name, path)) = data_file(study, &text)? {
        let size = fs::metadata(&path).map_err(complaint("read", &path))?.len();
        isocline::data::check_size(&name, size)?;
        files.insert(name, fs::read(&path).map_err(complaint("read", &path))?.into());
    }
    Ok(Link::new(text, files))
}

/// Fails before the run, and not after it, if the results would have nowhere to go.
pub fn prepare(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(complaint("create", folder))
}

pub fn save(report: &Report, folder: &Path, source: &str) -> Result<()> {
    let text = fs::read_to_string(source).ok();
    let input = text.and_then(|text| data_file(Path::new(source), &text).ok()??.1.canonicalize().ok());
    let tables = report.tables.iter().map(|(name, table)| (format!("{name}.csv"), table.to_csv()));
    let figures = isocline::plot::figures(&report.tables)
        .into_iter()
        .map(|figure| (format!("{}.svg", figure.name), figure.to_svg()));
    let checks = serde_json::to_string_pretty(&report.checks).expect("checks are plain data");
    for (name, content) in tables.chain(figures).chain([("checks.json".into(), checks)]) {
        let mut path = folder.join(name);
        // A table must never replace the very file that the study read.
        if input.is_some() && path.canonicalize().ok() == input {
            path.set_extension("result.csv");
        }
        fs::write(&path, content).map_err(complaint("write", &path))?;
    }
    Ok(())
}
