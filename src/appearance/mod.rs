//! The `[figures]` section of a study: how its figures are labelled and scaled, and what they show. It changes no number.

mod kind;
mod section;

pub use kind::FigureKind;
pub use section::{Appearance, FigureOptions, SECTION};
