//! Figures from tables, on any plotters backend.
//!
//! A [`Figure`] is plain data, made from nothing but tables, and holds a bounded number of points however long they
//! are. To add one, name it in `appearance/kind.rs`, write its function in `figures/`, and list that in
//! `figures/catalogue.rs`.

mod calendar_ticks;
mod draw;
mod figure;
mod figures;
mod layout;
mod quantities;
mod readout;
mod renderer;
mod scale;
mod smooth;
mod svg;
mod theme;
mod thin;

pub use crate::appearance::FigureKind;
pub use figure::{Arrangement, Axis, Figure, Mark, Panel, Point, Shape};
pub use figures::{figures_of_preview, figures_of_result, figures_of_scenarios, record};
pub use layout::{Frame, Layout};
pub use quantities::Quantity;
pub use renderer::Renderer;
pub use theme::{Colour, Theme};
