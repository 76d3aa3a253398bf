//! The figures in the order that a reader should meet them.

use super::{bands, bank, calibration, loss, phase, posterior, series, sweep, terms};
use crate::plot::Figure;
use crate::table::Tables;

type Build = fn(&Tables) -> Option<Figure>;

pub(super) const FIGURES: [&[Build]; 3] = [LEADING, PREVIEWED, TRAILING];

const LEADING: &[Build] = &[
    sweep::orbits,
    sweep::overview,
    sweep::differences,
    sweep::posteriors,
    sweep::forecasts,
    sweep::losses,
    posterior::pairs,
    bands::predictive,
    bands::forecast,
    terms::learned,
];

/// All that a preview can have.
const PREVIEWED: &[Build] = &[
    series::trajectory,
    phase::plane,
    posterior::rows,
    series::prior_curves,
    series::cycles,
];

const TRAILING: &[Build] = &[
    posterior::marginals,
    calibration::coverage,
    bank::against_data,
    bank::maps,
    bank::failures,
    loss::curves,
    posterior::traces,
];

/// Whatever can be drawn from these tables.
pub fn figures(tables: &Tables) -> Vec<Figure> {
    let all = FIGURES.into_iter().flatten();
    all.filter_map(|build| build(tables)).collect()
}

/// The same for a preview's tables, without the code of the other figures.
pub fn preview_figures(tables: &Tables) -> Vec<Figure> {
    PREVIEWED.iter().filter_map(|build| build(tables)).collect()
}
