//! Whether the rows mean what the user means. Where they have two ordinary readings, that is a question. Whatever is
//! left out or assumed is a note.

mod changes;
mod events;
mod inputs;
mod start;
mod subject;
mod whole;

pub use inputs::add_held_inputs;
pub use whole::review;
