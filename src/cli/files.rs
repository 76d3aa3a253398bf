//! A study from the disk, and its result back onto it.

use indexmap::IndexMap;
use isocline::appearance::Appearance;
use isocline::data::{MOST_BYTES, check_size};
use isocline::document::Handout;
use isocline::error::{Error, Result};
use isocline::plot::Figure;
use isocline::report::Report;
use isocline::study::archive::{self, Unpack};
use isocline::study::{Files, Study, link::Link};
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

fn io_error(action: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::new(format!("Could not {action} {}: {cause}.", path.display()))
}

/// The data files that a study names: each one's name there, and its path, which is relative to the study's own.
fn data_files(study: &Path, text: &str) -> Result<Vec<(String, PathBuf)>> {
    let folder = study.parent().unwrap_or(Path::new(""));
    Ok(Study::file_names(text)?
        .into_iter()
        .map(|name| (name.clone(), folder.join(name)))
        .collect())
}

/// A pipe has no size to ask for, so no more than the limit is read.
fn read(path: &Path) -> Result<Vec<u8>> {
    let name = path.to_string_lossy();
    let mut bytes = Vec::new();
    let file = fs::File::open(path).map_err(io_error("read", path))?;
    check_size(
        &name,
        file.metadata().map_err(io_error("read", path))?.len(),
    )?;
    file.take(MOST_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(io_error("read", path))?;
    check_size(&name, bytes.len() as u64).map(|()| bytes)
}

/// A link brings its own files, and is never let read one from the disk.
pub fn load(source: &str) -> Result<Link> {
    let study = Path::new(source);
    if Link::recognises(source) && !study.is_file() {
        return Link::decode(source);
    }
    let mut files = Files::new();
    let bytes = read(study)?;
    if archive::is_named(source) {
        return only_study(source, bytes);
    }
    let ending = study.extension().unwrap_or_default().to_ascii_lowercase();
    if ["csv", "tsv", "xlsx", "xls", "ods"]
        .iter()
        .any(|known| ending == *known)
    {
        let error = Error::new(format!("{source} is a data file, not a study."));
        return Err(
            error.hint("Write a study with a `model`, and name this as its `file` under `[data]`.")
        );
    }
    let text = String::from_utf8(bytes);
    let text = text.map_err(|_| {
        Error::new(format!("{source} is not UTF-8 text.")).hint("Save it as UTF-8.")
    })?;
    for (name, path) in data_files(study, &text)? {
        files.insert(name, read(&path)?.into());
    }
    Ok(Link::new(text, files))
}

/// Like a link, an archive brings its own files.
fn only_study(name: &str, bytes: Vec<u8>) -> Result<Link> {
    let archive = Unpack {
        name: name.into(),
        bytes: bytes.into(),
    };
    match <[Link; 1]>::try_from(archive.studies()?) {
        Ok([study]) => Ok(study),
        Err(studies) => Err(
            Error::new(format!("{name} holds {} studies.", studies.len()))
                .hint("Unzip it, and run one of its .toml files."),
        ),
    }
}

/// Fails before the run, and not after it, if the results would have nowhere to go.
pub fn prepare(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(io_error("create", folder))
}

/// `tables` are the report's, as CSV.
pub fn save(
    report: &Report,
    tables: IndexMap<String, String>,
    study: &Link,
    folder: &Path,
    source: &str,
) -> Result<()> {
    let named = fs::read_to_string(source)
        .ok()
        .and_then(|text| data_files(Path::new(source), &text).ok());
    let inputs: Vec<_> = named
        .into_iter()
        .flatten()
        .filter_map(|(_, path)| path.canonicalize().ok())
        .collect();
    let tables = tables
        .into_iter()
        .map(|(name, text)| (format!("{name}.csv"), text));
    let figures = isocline::plot::figures_of_result(&report.tables, &Appearance::of(&study.text));
    let figures: Vec<_> = figures.into_iter().map(Figure::with_svg).collect();
    let handout = Handout {
        study,
        report,
        figures: &figures,
        // A browser's numbers differ from these in their last digits.
        stamp: None,
        address: "",
    };
    let handout = handout.html();
    let figures = figures
        .into_iter()
        .map(|(figure, svg)| (format!("{}.svg", figure.kind.name()), svg));
    let checks =
        serde_json::to_string_pretty(&report.stated_checks()).expect("checks are plain data");
    for (name, content) in tables.chain(figures).chain([
        ("checks.json".into(), checks),
        ("report.html".into(), handout),
    ]) {
        let mut path = folder.join(name);
        // A table must never replace the very file that the study read.
        if path.canonicalize().is_ok_and(|path| inputs.contains(&path)) {
            path.set_extension("result.csv");
        }
        fs::write(&path, content).map_err(io_error("write", &path))?;
    }
    Ok(())
}
