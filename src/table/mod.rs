//! Named columns. Plots, downloads and scripts all read the same tables.

mod calendar;
mod censoring;
mod columns;
mod csv;
mod dated;
mod meta;

pub use calendar::{Calendar, Date};
pub use censoring::Censoring;
pub use columns::{Column, Table, Tables};
pub use dated::add_dates;
pub use meta::Meta;
