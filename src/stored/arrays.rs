//! Arrays of little-endian numbers, which a document's header refers to by their place in its data.

use bytemuck::Pod;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use std::hash::Hash;
use std::marker::PhantomData;

const _: () = assert!(
    cfg!(target_endian = "little"),
    "arrays are copied to and from memory as they are"
);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ElementType {
    U8,
    U32,
    F32,
    F64,
}

pub trait Element: Pod {
    const TYPE: ElementType;
}

impl Element for u8 {
    const TYPE: ElementType = ElementType::U8;
}

impl Element for u32 {
    const TYPE: ElementType = ElementType::U32;
}

impl Element for f32 {
    const TYPE: ElementType = ElementType::F32;
}

impl Element for f64 {
    const TYPE: ElementType = ElementType::F64;
}

/// Where an array is in a document's data.
#[derive(Serialize, Deserialize)]
#[serde(bound = "", deny_unknown_fields)]
pub struct Array<T> {
    #[serde(rename = "type")]
    element_type: ElementType,
    /// In bytes.
    offset: usize,
    /// In elements.
    length: usize,
    #[serde(skip)]
    element: PhantomData<T>,
}

/// Gathers a document's data.
#[derive(Default)]
pub struct ArrayWriter {
    pub(super) data: Vec<u8>,
}

impl ArrayWriter {
    pub fn put<T: Element>(&mut self, values: &[T]) -> Array<T> {
        self.put_rows([values])
    }

    /// One array of these rows, one after another.
    pub fn put_rows<'a, T: Element>(
        &mut self,
        rows: impl IntoIterator<Item = &'a [T]>,
    ) -> Array<T> {
        let offset = self.data.len();
        for row in rows {
            self.data.extend_from_slice(bytemuck::cast_slice(row));
        }
        Array {
            element_type: T::TYPE,
            offset,
            length: (self.data.len() - offset) / size_of::<T>(),
            element: PhantomData,
        }
    }

    pub fn put_each<T: Element>(&mut self, values: impl IntoIterator<Item = T>) -> Array<T> {
        self.put(&values.into_iter().collect::<Vec<_>>())
    }

    /// No stage holds 2³² of anything, so an index that is larger comes from a damaged file, and stays out of range.
    pub fn put_indices(&mut self, indices: &[usize]) -> Array<u32> {
        let narrow = |&index: &usize| u32::try_from(index).unwrap_or(u32::MAX);
        self.put_each(indices.iter().map(narrow))
    }
}

/// Reads arrays from a document's data.
pub struct ArrayReader<'a> {
    data: &'a [u8],
    /// Arrays do not overlap. Counting their bytes keeps a small file from asking for much memory.
    unread: usize,
}

impl<'a> ArrayReader<'a> {
    pub(super) fn new(data: &'a [u8]) -> Self {
        Self {
            data,
            unread: data.len(),
        }
    }

    /// None if the array is of another type, or not within the data.
    pub fn take<T: Element>(&mut self, array: Array<T>) -> Option<Vec<T>> {
        let size = array.length.checked_mul(size_of::<T>())?;
        self.unread = self.unread.checked_sub(size)?;
        let bytes = self.data.get(array.offset..)?.get(..size)?;
        (array.element_type == T::TYPE).then(|| bytemuck::pod_collect_to_vec(bytes))
    }

    pub fn take_indices(&mut self, array: Array<u32>) -> Option<Vec<usize>> {
        let indices = self.take(array)?;
        Some(indices.into_iter().map(|index| index as usize).collect())
    }
}

/// Dictionary encoding: the distinct items, and each item's index among them.
pub fn dictionary<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> (Vec<T>, Vec<u32>) {
    /// There are seldom more distinct items than this, and comparing so few is quicker than hashing.
    const COMPARED: usize = 8;
    let mut distinct = IndexSet::new();
    let mut codes = Vec::new();
    for item in items {
        let known = distinct.iter().take(COMPARED).position(|it| *it == item);
        let code = known.unwrap_or_else(|| distinct.insert_full(item).0);
        codes.push(code as u32);
    }
    (distinct.into_iter().collect(), codes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array<T>(json: &str) -> Array<T> {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn an_array_is_read_only_as_its_own_type_from_within_the_data_and_once() {
        let data = [0, 0, 0x80, 0x3f, 7];
        let one = r#"{"type":"f32","offset":0,"length":1}"#;
        let beyond = r#"{"type":"f32","offset":2,"length":1}"#;
        assert_eq!(ArrayReader::new(&data).take(array::<u32>(one)), None);
        assert_eq!(ArrayReader::new(&data).take(array::<f32>(beyond)), None);
        let mut reader = ArrayReader::new(&data);
        assert_eq!(reader.take(array(one)), Some(vec![1.0_f32]));
        assert_eq!(reader.take(array::<f32>(one)), None);
    }

    #[test]
    fn a_dictionary_gives_back_its_items_however_many_differ() {
        let items: Vec<u32> = (0..100).map(|index| index * index % 41).collect();
        let (distinct, codes) = dictionary(items.iter().copied());
        let decoded: Vec<_> = codes.iter().map(|&code| distinct[code as usize]).collect();
        assert_eq!((distinct.len(), decoded), (21, items));
    }
}
