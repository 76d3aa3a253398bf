//! No input to one of our readers panics, hangs or exhausts memory. What a reader accepts is also put to use.
//!
//! `make test` tries a few inputs of each kind, and `make fuzz` goes on for minutes.

mod harness;
mod links;
mod mutate;
mod stages;
mod studies;
mod tables;
