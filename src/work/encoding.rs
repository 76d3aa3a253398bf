//! Values as the bytes that pass between workers.

use crate::error::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("messages have a known length")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|cause| Error::new(format!("A worker's message could not be read: {cause}.")))
}
