//! The app around a lab.

mod address;
mod dialog;
mod export;
mod gallery;
mod intake;
mod last_result;
mod model;
mod outputs;
mod phases;
mod questions;
mod settings;
mod share;
mod shell;
mod source;
mod starters;
mod studies;
mod sweep;
mod tabs;
mod thumbnail;
mod views;
mod what_if;

pub use shell::start;
