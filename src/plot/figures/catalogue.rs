//! The figures in the order that a reader should meet them.

use super::naming::Naming;
use super::{
    backtest, bands, bank, branches, calibration, comparison, levels, loss, phase, posterior,
    scenarios, series, spread, sweep, terms,
};
use crate::appearance::Appearance;
use crate::plot::Figure;
use crate::table::Tables;

type Build = fn(&Tables, &Appearance) -> Option<Figure>;

pub(super) const FIGURES: [&[Build]; 3] = [LEADING, PREVIEWED, TRAILING];

const LEADING: &[Build] = &[
    sweep::series,
    |tables, _| sweep::overview(tables),
    |tables, _| sweep::differences(tables),
    sweep::orbits,
    |tables, _| sweep::posteriors(tables),
    |tables, _| sweep::forecasts(tables),
    |tables, _| sweep::losses(tables),
    spread::bands,
    bands::predictive,
    bands::walks,
    bands::forecast,
    scenarios::bands,
    |tables, _| backtest::forecasts(tables),
    |tables, _| backtest::skill(tables),
    |tables, _| comparison::scores(tables),
    branches::diagram,
    |tables, _| branches::regimes(tables),
    posterior::pairs,
    levels::intervals,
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
    |tables, _| bank::failures(tables),
    |tables, _| loss::curves(tables),
    posterior::traces,
];

/// Whatever can be drawn from these tables. Where there is a fit through the data, it comes first.
pub fn figures_of_result(tables: &Tables, appearance: &Appearance) -> Vec<Figure> {
    built(&FIGURES.concat(), tables, appearance)
}

/// The same for a preview's tables, without the code of the other figures.
pub fn figures_of_preview(tables: &Tables, appearance: &Appearance) -> Vec<Figure> {
    built(PREVIEWED, tables, appearance)
}

/// The same for a scenario beside a result.
pub fn figures_of_scenarios(tables: &Tables, appearance: &Appearance) -> Vec<Figure> {
    built(&[scenarios::bands], tables, appearance)
}

fn built(builders: &[Build], tables: &Tables, appearance: &Appearance) -> Vec<Figure> {
    let naming = Naming::new(tables, appearance);
    let figures = builders.iter().filter_map(|build| {
        let mut figure = build(tables, appearance)?;
        naming.apply(&mut figure);
        let options = appearance.options(figure.kind);
        Some(figure.with_log_axes(&options))
    });
    figures.collect()
}
