//! The page. It shows and edits a study, and leaves all computing to the workers.

mod app;
mod browser;
mod canvas;
mod data;
mod embed;
mod engine;
mod parts;
mod poster;
mod saved;
mod script;
mod state;

fn main() {
    std::panic::set_hook(Box::new(|panic| browser::report_fault(&panic.to_string())));
    match embed::Options::of_frame() {
        Some(_) => embed::start(),
        None => wasm_bindgen_futures::spawn_local(app::start()),
    }
}
