//! Named columns. Plots, downloads and scripts all read the same tables.

mod columns;
mod csv;

pub use columns::{Column, Table, Tables};

// Import these from `report`. This line goes once nothing imports them from here.
pub use super::report::{Check, Report};
