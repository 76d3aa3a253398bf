//! Taking over from the poster, which has shown the study's first picture while this program was on its way.

use isocline::study::Glimpse;
use isocline::table::Tables;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Removes the poster, and gives what it had computed. Defined in `src/site/poster.js`.
    #[wasm_bindgen(js_namespace = poster, js_name = takeDown)]
    fn take_down() -> Option<Vec<u8>>;
}

/// Takes the poster down, and gives its preview if that is of this study, to stay on show until a worker has one.
pub fn take_over(text: &str) -> Option<Tables> {
    let glimpse: Glimpse = isocline::work::decode(&take_down()?).ok()?;
    (glimpse.build == isocline::BUILD && glimpse.text == text).then_some(glimpse.tables)
}
