//! The part of a study's text that decides its result.

use super::draft::Draft;
use crate::appearance;

/// The study without its title and the appearance of its figures. Two texts that agree in this give the same numbers.
pub fn deciding_text(text: &str) -> String {
    let Ok(mut draft) = Draft::parse(text) else {
        return text.into();
    };
    draft.set("title", "");
    draft.remove(appearance::SECTION);
    draft.to_string()
}
