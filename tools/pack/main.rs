//! Finishes the site after Trunk has built it: gives the page its policy, and packs the poster's wasm with LZMA.
//!
//! `src/poster/unpack.rs` undoes that. It is a fifth smaller than gzip, which is the most that a plain static host offers.

mod policy;

use lzma_rust2::{LzmaOptions, LzmaWriter};
use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let site = PathBuf::from(env::var("TRUNK_STAGING_DIR")?);
    let page = fs::read_to_string(site.join("index.html"))?;
    fs::write(
        site.join("index.html"),
        policy::add_to(&page).ok_or("index.html has no title, or a stray end tag")?,
    )?;

    let wasm = fs::read(site.join("poster_bg.wasm"))?;
    // Wasm has no alignment for position bits to exploit.
    let options = LzmaOptions {
        pb: 0,
        lc: 4,
        dict_size: 1 << 21,
        ..LzmaOptions::with_preset(6)
    };
    let mut writer = LzmaWriter::new_use_header(Vec::new(), &options, Some(wasm.len() as u64))?;
    writer.write_all(&wasm)?;
    fs::write(site.join("poster.lzma"), writer.finish()?)?;
    Ok(fs::remove_file(site.join("poster_bg.wasm"))?)
}
