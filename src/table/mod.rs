//! Named columns. Plots, downloads and scripts all read the same tables.

mod columns;
mod csv;

pub use columns::{Column, Table, Tables};
