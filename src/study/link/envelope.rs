//! The outside of a link, by which a cut one is told from a damaged one.
//!
//! ```text
//! v1.<length of the body>.<body>.<checksum of the body>
//! ```

use crate::error::{Error, Result};
use crate::math::with_separators;

const VERSION: u32 = 1;
const CHECKSUM_DIGITS: usize = 8;
/// The most characters in a body.
pub const LONGEST: usize = 256 * 1024;

pub fn seal(body: &str) -> String {
    format!("v{VERSION}.{}.{body}.{}", body.len(), checksum(body))
}

fn checksum(body: &str) -> String {
    format!(
        "{:0CHECKSUM_DIGITS$x}",
        xxhash_rust::xxh3::xxh3_64(body.as_bytes()) as u32
    )
}

pub fn version_of(fragment: &str) -> Option<u32> {
    fragment.strip_prefix('v')?.split('.').next()?.parse().ok()
}

/// The body of an envelope that is whole. Punctuation that a sentence left after it is ignored.
pub fn body_of(fragment: &str) -> Result<&str> {
    let cut = |how: String| {
        Error::new(format!("This link was cut short{how}."))
            .hint("Mail and chat tools do that to long links. Copy all of it, or ask for the study as a file.")
    };
    if fragment.len() > 2 * LONGEST {
        return Err(too_long());
    }
    match version_of(fragment) {
        Some(VERSION) => {}
        Some(version) if version > VERSION => {
            let message = format!(
                "This link was made by a newer Isocline (link format {version}, not {VERSION})."
            );
            return Err(Error::new(message)
                .hint("Reload to update this page, or open the link where it was made."));
        }
        _ if matches!(fragment, "" | "v") => {
            return Err(cut(": it holds no study after its `#`".into()));
        }
        _ => return Err(damaged()),
    }
    let [_, length, rest] = fragment.splitn(3, '.').collect::<Vec<_>>()[..] else {
        return Err(cut(String::new()));
    };
    let length: u64 = length.parse().map_err(|_| damaged())?;
    if length > LONGEST as u64 {
        return Err(too_long());
    }
    let (body, tail) = rest.split_once('.').unwrap_or((rest, ""));
    let sum = tail.get(..CHECKSUM_DIGITS);
    let missing = (length as usize + 1 + CHECKSUM_DIGITS).saturating_sub(rest.len());
    match sum {
        Some(sum) if sum == checksum(body) => Ok(body),
        None if missing > 0 => Err(cut(format!(
            ": {} of its characters are missing",
            with_separators(missing as u64)
        ))),
        _ => Err(damaged()),
    }
}

pub fn damaged() -> Error {
    Error::new("This link is damaged: some of its characters were changed.")
        .hint("Copy it again, or ask for a new one.")
}

fn too_long() -> Error {
    oversized(format!("it is over the limit of {} KB", LONGEST >> 10))
}

pub fn oversized(why: String) -> Error {
    Error::new(format!("This link is too large to open: {why}."))
        .hint("Ask for the study as a file.")
}
