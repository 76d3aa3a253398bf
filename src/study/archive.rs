//! Studies with their files, as one file to keep: a study file with its data inside, or else a zip archive.
//!
//! An archive holds plain study files, each beside the data that it names, so unzipped they run as they are.

use super::edit::Draft;
use super::format::Files;
use super::link::{Link, strings};
use crate::data::{MOST_BYTES, check_size};
use crate::error::{Error, Result};
use crate::work::{Context, Task};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::io::{Cursor, Read, Write};
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

/// Larger data would make the study file too slow to edit.
const MOST_INLINE_BYTES: usize = 1_000_000;
/// A phone's browser allows about this much memory.
const MOST_UNPACKED_BYTES: u64 = 1_000_000_000;
/// Enough of a title to know a file by, and short enough for any file system.
const MOST_WORDS_IN_NAME: usize = 8;
const MOST_LETTERS_IN_NAME: usize = 60;

/// Whether a file is named as an archive. A workbook is a zip archive too, so the bytes do not tell.
pub fn is_named(file: &str) -> bool {
    file.to_lowercase().ends_with(".zip")
}

/// A name for the study's file, from its title and without an ending.
pub fn file_stem(text: &str) -> String {
    let draft = Draft::parse(text).unwrap_or_default();
    let words: Vec<_> = (draft.string("title").unwrap_or_default())
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(MOST_WORDS_IN_NAME)
        .collect();
    if words.is_empty() {
        return "study".into();
    }
    let stem = words.join("-").to_lowercase();
    stem.chars().take(MOST_LETTERS_IN_NAME).collect()
}

/// The study as one text that needs no file, if its data can go inside it.
pub fn inlined(study: &Link) -> Option<String> {
    let Some((name, bytes)) = study.files.first_key_value() else {
        return Some(study.text.clone());
    };
    let table = str::from_utf8(bytes).ok()?;
    let mut draft = Draft::parse(&study.text).ok()?;
    let is_swept = draft
        .get("sweep")
        .is_some_and(|sweep| sweep.to_string().contains("file"));
    let is_only_source = study.files.len() == 1
        && draft.string("data.file") == Some(name)
        && !draft.has("data.text")
        && !is_swept;
    if !is_only_source || table.len() >= MOST_INLINE_BYTES || table.contains('\0') {
        return None;
    }
    draft.remove("data.file");
    draft.set("data.text", table);
    Some(draft.to_string())
}

/// Writes an archive. Of several studies, each has a folder of its own.
#[derive(Serialize, Deserialize)]
pub struct Pack(pub Vec<Link>);

impl Task for Pack {
    const NAME: &'static str = "pack";
    type Output = Bytes;

    async fn run(self, _: &Context) -> Result<Bytes> {
        pack(&self.0)
            .map_err(|cause| Error::new(format!("The archive could not be written: {cause}.")))
    }
}

fn pack(studies: &[Link]) -> ZipResult<Bytes> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let mut folders = BTreeSet::new();
    for study in studies {
        let stem = file_stem(&study.text);
        let mut folder = if studies.len() > 1 {
            format!("{stem}/")
        } else {
            String::new()
        };
        let mut copy = 1;
        while !folders.insert(folder.clone()) {
            copy += 1;
            folder = format!("{stem}-{copy}/");
        }
        let files = study
            .files
            .iter()
            .map(|(name, bytes)| (entry_name(name), &bytes[..]));
        for (name, bytes) in [(format!("{stem}.toml"), study.text.as_bytes())]
            .into_iter()
            .chain(files)
        {
            writer.start_file(folder.clone() + &name, SimpleFileOptions::default())?;
            writer.write_all(bytes)?;
        }
    }
    Ok(writer.finish()?.into_inner().into())
}

/// Where a file goes, from its study's folder. Whatever the study calls it, unzipping writes nothing outside that.
fn entry_name(file: &str) -> String {
    let parts = file
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "." | ".."));
    parts.collect::<Vec<_>>().join("/")
}

/// Reads every study in an archive, each with those of the files that it names which are beside it.
#[derive(Serialize, Deserialize)]
pub struct Unpack {
    pub name: String,
    pub bytes: Bytes,
}

impl Task for Unpack {
    const NAME: &'static str = "unpack";
    type Output = Vec<Link>;

    async fn run(self, _: &Context) -> Result<Vec<Link>> {
        self.studies()
    }
}

impl Unpack {
    pub fn studies(&self) -> Result<Vec<Link>> {
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::new(format!(
                "{} is not a zip archive that can be read: {cause}.",
                self.name
            ))
        };
        let mut archive =
            ZipArchive::new(Cursor::new(&self.bytes[..])).map_err(|cause| damaged(&cause))?;
        let paths = archive.file_names().map(|path| path.map(String::from));
        let paths: Vec<_> = paths
            .collect::<ZipResult<_>>()
            .map_err(|cause| damaged(&cause))?;
        let mut unpacked = 0;
        // The sizes that an archive declares may be false, so the limits are on what is read.
        let mut read = |index: usize| -> Result<Vec<u8>> {
            let entry = archive.by_index(index).map_err(|cause| damaged(&cause))?;
            let mut bytes = Vec::new();
            let mut limited = entry.take(MOST_BYTES + 1);
            limited
                .read_to_end(&mut bytes)
                .map_err(|cause| damaged(&cause))?;
            check_size(&paths[index], bytes.len() as u64)?;
            unpacked += bytes.len() as u64;
            if unpacked > MOST_UNPACKED_BYTES {
                let error = Error::new(format!("{} unpacks to over the limit of 1 GB.", self.name));
                return Err(error.hint("Unzip it, and open its studies one at a time."));
            }
            Ok(bytes)
        };

        let mut studies = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            // macOS adds a hidden twin of each file.
            if !name.to_lowercase().ends_with(".toml") || name.starts_with('.') {
                continue;
            }
            let text = String::from_utf8(read(index)?)
                .map_err(|_| Error::new(format!("{path} in {} is not UTF-8 text.", self.name)))?;
            let beside = || paths.iter().filter_map(|path| path.strip_prefix(folder));
            // A study that is not valid TOML keeps its files too.
            let named = strings(&text).unwrap_or_else(|| {
                beside()
                    .filter(|name| text.contains(name))
                    .map(String::from)
                    .collect()
            });
            let mut files = Files::new();
            for file in named
                .into_iter()
                .filter(|file| !entry_name(file).is_empty())
            {
                let wanted = folder.to_owned() + &entry_name(&file);
                if let Some(place) = paths
                    .iter()
                    .position(|other| *other == wanted && other != path)
                {
                    files.insert(file, read(place)?.into());
                }
            }
            studies.push(Link::new(text, files));
        }
        if studies.is_empty() {
            let error = Error::new(format!(
                "{} is a zip archive with no study file in it.",
                self.name
            ));
            return Err(error.hint("If it holds data, unzip it and give the data file itself."));
        }
        Ok(studies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn study(title: &str, file: &str, bytes: &[u8]) -> Link {
        let text = format!("title = '{title}'\nmodel = ''\n[data]\nfile = '{file}'\n");
        Link::new(text, Files::from([(file.into(), bytes.to_vec().into())]))
    }

    fn unpacked(bytes: Bytes) -> Result<Vec<Link>> {
        Unpack {
            name: "a.zip".into(),
            bytes,
        }
        .studies()
    }

    #[test]
    fn studies_of_one_title_and_one_file_name_come_back_with_their_own_files() {
        let mut broken = study("Größe", "a.xlsx", b"\xff3");
        broken.text += "= =";
        let studies = [
            study("Größe", "a.xlsx", b"\xff1"),
            study("Größe", "a.xlsx", b"\xff2"),
            study("", "../../b.csv", b"t,x"),
            broken,
        ];
        for studies in [&studies[..], &studies[..1]] {
            assert_eq!(unpacked(pack(studies).unwrap()).unwrap(), studies);
        }
        let archive = ZipArchive::new(Cursor::new(pack(&studies).unwrap())).unwrap();
        assert!(archive.index_for_name("größe-2/a.xlsx").is_some());
        assert!(archive.index_for_name("study/b.csv").is_some());
    }

    #[test]
    fn only_a_small_text_that_is_the_one_source_goes_inside() {
        let table = "\u{feff}t,x\r\n0,\"\"\"1'''\\";
        let draft =
            Draft::parse(&inlined(&study("A", "a.csv", table.as_bytes())).unwrap()).unwrap();
        assert_eq!(draft.string("data.text"), Some(table));
        assert!(!draft.has("data.file"));

        let mut swept = study("A", "a.csv", b"t,x");
        swept.text += "[sweep]\nvary = { 'data.file' = ['a.csv'] }";
        let large = study("A", "a.csv", &vec![b'1'; MOST_INLINE_BYTES]);
        for study in [study("A", "a.xlsx", b"\xff"), swept, large] {
            assert_eq!(inlined(&study), None);
        }
    }

    #[test]
    fn an_archive_that_cannot_be_opened_says_why() {
        let whole = pack(&[study("A", "a.csv", b"t,x")]).unwrap();
        let large = pack(&[study("A", "a.csv", &vec![0; MOST_BYTES as usize + 1])]).unwrap();
        for (bytes, complaint) in [
            (whole.slice(..whole.len() / 2), "not a zip archive"),
            (pack(&[]).unwrap(), "no study file"),
            (large, "the limit is 50 MB"),
        ] {
            let message = unpacked(bytes).unwrap_err().message;
            assert!(message.contains(complaint), "{message}");
        }
    }
}
