//! A file of stages. Every format has the same envelope:
//!
//! ```text
//! Isocline stages\n<format>\n<XXH3-64 of the body, in 8 bytes><body>
//! ```
//!
//! Today's body is a document whose header is a [`schema::Index`], and whose arrays are the stages' own documents.

use super::arrays::ArrayWriter;
use super::label::{Label, Saved};
use super::schema::{self, FORMAT};
use super::{document, format1};
use crate::error::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

pub const EXTENSION: &str = ".isocline";
const SIGNATURE: &str = "Isocline stages\n";
/// A run has a bank, a network and a mixture, and the memo keeps two of each.
const MOST_STAGES: usize = 6;
/// A format's number and the end of its line take at most this many bytes.
const LONGEST_FORMAT_LINE: usize = 10;

pub fn write(stages: &[Saved]) -> Vec<u8> {
    let mut arrays = ArrayWriter::default();
    let entry = |(label, value): &Saved| schema::Stage {
        kind: label.kind.clone(),
        key: to_hex(label.key),
        purposes: label.purposes.iter().copied().map(to_hex).collect(),
        build: label.build.clone(),
        first_format: label.first_format,
        value: arrays.put(value),
    };
    let stages = stages.iter().map(entry).collect();
    let body = document::join(&schema::Index { stages }, &arrays);
    let first_lines = format!("{SIGNATURE}{FORMAT}\n");
    [first_lines.as_bytes(), &xxh3_64(&body).to_le_bytes(), &body].concat()
}

/// The stages of a file of any format, in today's.
pub fn read(file: &[u8]) -> Result<Vec<Saved>> {
    let Some(rest) = file.strip_prefix(SIGNATURE.as_bytes()) else {
        return Err(Error::new(
            "This is not a bank or network that Isocline saved.",
        ));
    };
    let (format, rest) = split_format(rest).ok_or_else(damaged)?;
    let read_body = match format {
        0 => return Err(damaged()),
        1 => format1::migrate,
        FORMAT => read_stages,
        _ => return Err(too_new(format)),
    };
    verified_body(rest)
        .and_then(read_body)
        .filter(|stages| stages.len() <= MOST_STAGES)
        .ok_or_else(damaged)
}

fn split_format(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let mut line = bytes.iter().take(LONGEST_FORMAT_LINE);
    let end = line.position(|&byte| byte == b'\n')?;
    let format = str::from_utf8(&bytes[..end]).ok()?.parse().ok()?;
    Some((format, &bytes[end + 1..]))
}

fn verified_body(bytes: &[u8]) -> Option<&[u8]> {
    let (checksum, body) = bytes.split_first_chunk()?;
    (u64::from_le_bytes(*checksum) == xxh3_64(body)).then_some(body)
}

fn read_stages(body: &[u8]) -> Option<Vec<Saved>> {
    let (schema::Index { stages }, mut arrays) = document::split(body)?;
    let read_stage = |stage: schema::Stage| {
        let purposes = stage.purposes.iter().map(|purpose| from_hex(purpose));
        let label = Label {
            kind: stage.kind,
            key: from_hex(&stage.key)?,
            purposes: purposes.collect::<Option<_>>()?,
            build: stage.build,
            first_format: stage.first_format,
        };
        Some((label, arrays.take(stage.value)?))
    };
    stages.into_iter().map(read_stage).collect()
}

fn to_hex(hash: u128) -> String {
    format!("{hash:032x}")
}

fn from_hex(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok()
}

fn damaged() -> Error {
    Error::new("This file of saved stages is damaged or cut short.").hint("Save it again.")
}

fn too_new(format: u32) -> Error {
    let message =
        format!("These stages were saved by a newer Isocline (format {format}, not {FORMAT}).");
    Error::new(message).hint("Reload to update this page.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_or_changed_file_loads() {
        let stages = vec![(Label::new("number", &1), vec![1, 2, 3])];
        let file = write(&stages);
        assert_eq!(read(&file), Ok(stages));
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 1;
            assert!(read(&changed).is_err(), "byte {at} changed");
            assert!(read(&file[..at]).is_err(), "cut at {at}");
        }
        let error = read(b"Isocline stages\n99\n").unwrap_err();
        assert!(error.message.contains("newer Isocline (format 99"));
    }
}
