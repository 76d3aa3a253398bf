//! The page. It shows and edits a study, and leaves all computing to the workers.

mod app;
mod browser;
mod data;
mod engine;
mod parts;
mod saved;
mod script;
mod state;

fn main() {
    wasm_bindgen_futures::spawn_local(app::start());
}
