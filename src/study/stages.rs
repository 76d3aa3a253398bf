//! A run's bank and trained network as a file, which every later build must be able to use.
//!
//! ```text
//! Isocline stages\n<format>\n<XXH3-64 of the body, in 8 bytes><body: a list of work::Saved, in postcard>
//! ```
//!
//! Postcard does not describe itself, so a change to a type within a stage, or to what a label hashes, takes a new
//! [`FORMAT`] and a step in [`read`] that rewrites the last one's stages. `tests/fixtures` keeps files of each format.

use crate::error::{Error, Result};
use crate::work::{Context, Saved, Task, decode, encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub const EXTENSION: &str = ".isocline";
pub const FORMAT: u32 = 1;
const SIGNATURE: &str = "Isocline stages\n";
/// A run has a bank, a network and a mixture, and the memo keeps two of each.
const MOST_STAGES: usize = 6;

pub fn write(stages: &[Saved]) -> Vec<u8> {
    let body = encode(&stages);
    [
        format!("{SIGNATURE}{FORMAT}\n").as_bytes(),
        &xxh3_64(&body).to_le_bytes(),
        &body,
    ]
    .concat()
}

pub fn read(file: &[u8]) -> Result<Vec<Saved>> {
    let damaged =
        || Error::new("This file of saved stages is damaged or cut short.").hint("Save it again.");
    let rest = file.strip_prefix(SIGNATURE.as_bytes());
    let rest =
        rest.ok_or_else(|| Error::new("This is not a bank or network that Isocline saved."))?;
    let line = rest
        .iter()
        .take(10)
        .position(|&byte| byte == b'\n')
        .ok_or_else(damaged)?;
    match String::from_utf8_lossy(&rest[..line]).parse() {
        Ok(FORMAT) => {}
        Ok(format) if format > FORMAT => {
            let message = format!(
                "These stages were saved by a newer Isocline (format {format}, not {FORMAT})."
            );
            return Err(Error::new(message).hint("Reload to update this page."));
        }
        _ => return Err(damaged()),
    }
    let whole =
        |(checksum, body): &(&[u8; 8], &[u8])| u64::from_le_bytes(**checksum) == xxh3_64(body);
    let (_, body) = rest[line + 1..]
        .split_first_chunk()
        .filter(whole)
        .ok_or_else(damaged)?;
    decode(body)
        .ok()
        .filter(|stages: &Vec<_>| stages.len() <= MOST_STAGES)
        .ok_or_else(damaged)
}

/// Gives the stages of the latest run, if it had any.
#[derive(Serialize, Deserialize)]
pub struct Save;

#[derive(Serialize, Deserialize)]
pub struct Load {
    pub file: Vec<u8>,
    /// The user chose the file. Otherwise another build's stages are left out, since they would change the numbers.
    pub asked: bool,
}

impl Task for Save {
    const NAME: &'static str = "save stages";
    type Output = Option<Vec<u8>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let stages = context.memo().save();
        Ok((!stages.is_empty()).then(|| write(&stages)))
    }
}

impl Task for Load {
    const NAME: &'static str = "load stages";
    type Output = ();

    async fn run(self, context: &Context) -> Result<()> {
        let stages = read(&self.file)?
            .into_iter()
            .filter(|(label, _)| self.asked || !label.is_foreign());
        stages.for_each(|stage| context.memo().load(stage));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::Label;

    #[test]
    fn no_cut_or_changed_file_loads() {
        let stages = vec![(Label::new("number", &1), vec![1, 2, 3])];
        let file = write(&stages);
        assert_eq!(read(&file), Ok(stages));
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 1;
            assert!(
                read(&changed).is_err() && read(&file[..at]).is_err(),
                "{at}"
            );
        }
        assert!(
            read(b"Isocline stages\n99\n")
                .unwrap_err()
                .message
                .contains("newer Isocline (format 99")
        );
    }
}
