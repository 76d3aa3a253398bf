//! Figures from tables, on any plotters backend.
//!
//! A [`Figure`] is plain data, made from nothing but tables, and holds a bounded number of points however long they
//! are. To add one, write a function in `figures/` and list it there.

mod draw;
mod figure;
mod figures;
mod layout;
mod pen;
mod scale;
mod smooth;
mod svg;
mod theme;
mod thin;

pub use figure::{Arrangement, Axis, Figure, Mark, Panel, Point, Shape};
pub use figures::{figure_names, figures, preview_figures, record};
pub use layout::{Frame, Layout};
pub use pen::Pen;
pub use theme::{Ink, Theme};
