//! The components that show and edit a study. Each needs only a `Lab`, so an embed can use any of them without the app.

pub mod checks;
mod cursor;
pub mod disclosure;
pub mod editor;
pub mod equations;
pub mod estimate;
pub mod explorer;
pub mod figure;
mod figure_options;
pub mod figures;
pub mod forms;
pub mod formulas;
pub mod highlight;
pub mod panel;
pub mod problem;
pub mod result;
pub mod slider;
pub mod sliders;
pub mod table;
pub mod verbs;
