//! Figures from tables, on any plotters backend.
//!
//! A [`Figure`] is plain data, made from nothing but tables, and holds a bounded number of points however long they
//! are. To add one, name it in `kind.rs`, write its function in `figures/`, and list that in `figures/catalogue.rs`.

mod draw;
mod figure;
mod figures;
mod kind;
mod layout;
mod renderer;
mod scale;
mod smooth;
mod svg;
mod theme;
mod thin;

pub use figure::{Arrangement, Axis, Figure, Mark, Panel, Point, Shape};
pub use figures::{figures, preview_figures, record};
pub use kind::FigureKind;
pub use layout::{Frame, Layout};
pub use renderer::Renderer;
pub use theme::{Colour, Theme};
