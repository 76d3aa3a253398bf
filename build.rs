//! Hashes the engine's sources into `isocline::BUILD`.
//!
//! The page and its workers compare it before they talk, and a link records it beside the digest of its result.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Result;
use std::path::{Path, PathBuf};

/// What computes no number. Leaving these out spares the engine a rebuild when only they change.
const OUTSIDE: [&str; 7] = [
    "cli",
    "embed",
    "page",
    "plot",
    "poster",
    "site",
    "typeset.rs",
];

fn main() -> Result<()> {
    let mut hasher = DefaultHasher::new();
    for part in children("src".as_ref())?
        .iter()
        .filter(|part| !OUTSIDE.iter().any(|name| part.ends_with(name)))
    {
        println!("cargo::rerun-if-changed={}", part.display());
        hash(part, &mut hasher)?;
    }
    println!(
        "cargo::rustc-env=SOURCE_HASH={:08x}",
        hasher.finish() as u32
    );
    Ok(())
}

fn hash(path: &Path, hasher: &mut DefaultHasher) -> Result<()> {
    if path.is_dir() {
        return children(path)?
            .iter()
            .try_for_each(|child| hash(child, hasher));
    }
    std::fs::read(path).map(|bytes| bytes.hash(hasher))
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = folder
        .read_dir()?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
