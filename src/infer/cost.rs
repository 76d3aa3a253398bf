//! The time and the memory that an inference will take.

use super::neural;
use super::observed::Observed;
use super::route::{ExactKind, Route};
use super::settings::Settings;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::with_separators;
use crate::model::Model;
use crate::simulate::Simulator;

/// Draws are held about five times over, within 1 GB.
const MOST_DRAWN_NUMBERS: u64 = 25_000_000;
/// Each operation has a derivative for each unknown, and one takes some 200 bytes.
const MOST_DERIVATIVES: usize = 5_000_000;

/// Typical seconds: to solve for one state through one replicate, for one row's density, for one state's fixed step,
/// and to set up.
const STATE_SECONDS: f64 = 1.5e-6;
const ROW_SECONDS: f64 = 1e-8;
const STEP_SECONDS: f64 = 2.5e-9;
const SETUP_SECONDS: f64 = 0.05;
/// For one row of a Kalman filter, and each entry of its covariance.
const FILTER_SECONDS: f64 = 3e-8;
/// Typical numbers of gradients: for the searches, and for each draw.
const SEARCH_GRADIENTS: f64 = 1e4;
const DRAW_GRADIENTS: f64 = 6.0;

/// Typical of a particle filter. A run of it is kept within the last.
const PARTICLES_PER_ROW: f64 = 5.0;
const FILTERS_PER_DRAW: f64 = 2.0;
const JUMPS_PER_ROW: f64 = 100.0;
const DRAW_SECONDS: f64 = 2e-8;
const LONGEST_FILTER_SECONDS: f64 = 0.1;
/// An origin of a backtest has fewer rows and draws than the fit, and costs about this share of it.
const ORIGIN_SHARE: f64 = 0.3;

/// A rough estimate of the seconds that one worker needs: for the work that other data could reuse, and for the rest.
/// A study that would be refused needs none.
pub fn seconds(simulator: &Simulator, series: &Series, settings: &Settings) -> [f64; 2] {
    let [reusable, rest] = fit_seconds(simulator, series, settings);
    let origins = settings.backtest.map_or(0.0, |it| f64::from(it.origins));
    let fits = 1.0 + settings.models.len() as f64 + ORIGIN_SHARE * origins;
    [reusable * fits, rest * fits]
}

fn fit_seconds(simulator: &Simulator, series: &Series, settings: &Settings) -> [f64; 2] {
    let model = simulator.model();
    let states = model.states.len() as f64;
    let row_seconds = match Route::choose(&simulator.problem, series, settings) {
        Err(_) => return [0.0; 2],
        Ok(Route::Exact(ExactKind::Deterministic)) => ROW_SECONDS,
        Ok(Route::Exact(ExactKind::Kalman)) => FILTER_SECONDS * states * states,
        Ok(Route::Particle) => return [0.0, particle_seconds(simulator, series, settings)],
        Ok(Route::Simulations) => {
            return settings
                .check()
                .and_then(|()| Observed::new(simulator, series))
                .and_then(|observed| {
                    neural::seconds(simulator, &observed, settings, STEP_SECONDS * states)
                })
                .unwrap_or_default();
        }
    };
    let solving = STATE_SECONDS * states * simulator.problem.conditions.len() as f64;
    let evaluation = solving + row_seconds * series.rows() as f64;
    let gradient = (1.0 + model.run_unknowns() as f64) * evaluation;
    let gradients = SEARCH_GRADIENTS + DRAW_GRADIENTS * settings.draws as f64;
    [0.0, SETUP_SECONDS + gradient * gradients]
}

/// The particles that a filter needs grow with the rows, and so does the cost of each.
fn particle_seconds(simulator: &Simulator, series: &Series, settings: &Settings) -> f64 {
    let model = simulator.model();
    let rows = series.rows() as f64;
    let steps = match simulator.counts_steps() {
        true => simulator.span() / simulator.step() * simulator.problem.conditions.len() as f64,
        false => JUMPS_PER_ROW * rows,
    };
    let step =
        STEP_SECONDS * model.states.len() as f64 + DRAW_SECONDS * model.step_draws().len() as f64;
    let run = PARTICLES_PER_ROW * rows * (steps * step + rows * ROW_SECONDS);
    SETUP_SECONDS + FILTERS_PER_DRAW * settings.draws as f64 * run.min(LONGEST_FILTER_SECONDS)
}

/// Refuses draws or gradients that would not fit in memory.
pub fn check_memory(model: &Model, settings: &Settings, route: Route) -> Result<()> {
    let quantities = model.unknowns.len() + model.reported.len();
    if settings.draws * quantities as u64 > MOST_DRAWN_NUMBERS {
        let error = Error::new(format!(
            "{} draws of this model are past the limit of 1 GB.",
            with_separators(settings.draws)
        ));
        return Err(error.hint("Ask for fewer `draws`."));
    }
    if !matches!(route, Route::Exact(_)) {
        model.check_unknowns_for("A particle filter or a learned likelihood")?;
    }
    let derivatives = model.graph.needed(&model.motion()).len() * model.run_unknowns();
    if matches!(route, Route::Exact(_)) && derivatives > MOST_DERIVATIVES {
        let error = Error::new("The gradients of this model are past the limit of 1 GB.");
        return Err(
            error.hint("Use fewer unknowns, or `method = \"neural\"`, which needs no gradients.")
        );
    }
    Ok(())
}
