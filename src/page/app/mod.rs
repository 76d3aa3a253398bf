//! The app around a lab.

mod address;
mod dialog;
mod export;
mod gallery;
mod intake;
mod model;
mod phases;
mod settings;
mod share;
mod shell;
mod source;
mod starters;
mod studies;
mod sweep;
mod thumbnail;

pub use shell::start;
