//! The page. It shows and edits a study, and leaves all computing to the workers.

mod app;
mod browser;
mod data;
mod embed;
mod engine;
mod parts;
mod saved;
mod script;
mod state;

fn main() {
    match embed::Options::of_frame() {
        Some(_) => embed::start(),
        None => wasm_bindgen_futures::spawn_local(app::start()),
    }
}
