//! A document: a header of JSON on one line, and then the data of the arrays that it refers to.

use super::arrays::{ArrayReader, ArrayWriter};
use serde::{Serialize, de::DeserializeOwned};

/// A working type that has a stored form.
pub trait Store: Sized {
    type Stored: Serialize + DeserializeOwned;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored;

    /// None if no value could have been stored so. Whether one suits a problem is for its user to check.
    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self>;
}

pub fn encode(value: &impl Store) -> Vec<u8> {
    let mut arrays = ArrayWriter::default();
    let header = value.store(&mut arrays);
    join(&header, &arrays)
}

pub fn decode<T: Store>(document: &[u8]) -> Option<T> {
    let (header, mut arrays) = split(document)?;
    T::restore(header, &mut arrays)
}

pub(super) fn join(header: &impl Serialize, arrays: &ArrayWriter) -> Vec<u8> {
    let mut document = serde_json::to_vec(header).expect("a header is plain data");
    document.push(b'\n');
    document.extend_from_slice(&arrays.data);
    document
}

pub(super) fn split<T: DeserializeOwned>(document: &[u8]) -> Option<(T, ArrayReader<'_>)> {
    let end = document.iter().position(|&byte| byte == b'\n')?;
    let header = serde_json::from_slice(&document[..end]).ok()?;
    Some((header, ArrayReader::new(&document[end + 1..])))
}

impl<T: Store> Store for Vec<T> {
    type Stored = Vec<T::Stored>;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        self.iter().map(|item| item.store(arrays)).collect()
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let restore = |item| T::restore(item, arrays);
        stored.into_iter().map(restore).collect()
    }
}

impl<T: Store> Store for Option<T> {
    type Stored = Option<T::Stored>;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        self.as_ref().map(|value| value.store(arrays))
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        match stored {
            Some(value) => T::restore(value, arrays).map(Some),
            None => Some(None),
        }
    }
}
