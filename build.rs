//! Hashes the engine's sources and dependencies into `isocline::BUILD`.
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

/// The dependencies' versions and features, and the compiler's flags. The flags are read from the file that has every
/// target's, so that the site and the command line share an id.
const SETTINGS: [&str; 3] = ["Cargo.lock", "Cargo.toml", ".cargo/config.toml"];

fn main() -> Result<()> {
    let mut parts = children("src".as_ref())?;
    parts.retain(|part| !OUTSIDE.iter().any(|name| part.ends_with(name)));
    // A vendored copy of the crate may lack some.
    parts.extend(
        SETTINGS
            .map(PathBuf::from)
            .into_iter()
            .filter(|file| file.exists()),
    );

    let mut hasher = DefaultHasher::new();
    for part in &parts {
        println!("cargo::rerun-if-changed={}", part.display());
        hash(part, &mut hasher)?;
    }
    println!(
        "cargo::rustc-env=SOURCE_HASH={:08x}",
        hasher.finish() as u32
    );
    declare_shared_data();
    Ok(())
}

/// Sets `cfg(shared_data)`. A test can only be reported as ignored if that is known when it is compiled.
fn declare_shared_data() {
    println!("cargo::rustc-check-cfg=cfg(shared_data)");
    println!("cargo::rerun-if-env-changed=ISOCLINE_SHARED");
    if std::env::var_os("ISOCLINE_SHARED").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=shared_data");
    }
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
