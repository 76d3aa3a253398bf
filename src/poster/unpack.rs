//! Unpacks the poster, which `tools/pack` has packed. Browsers have no LZMA of their own.

use lzma_rust2::LzmaReader;
use std::io::Read;
use wasm_bindgen::prelude::*;

fn main() {}

#[wasm_bindgen]
pub fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let mut wasm = Vec::new();
    LzmaReader::new_mem_limit(packed, u32::MAX, None)
        .ok()?
        .read_to_end(&mut wasm)
        .ok()?;
    Some(wasm)
}
