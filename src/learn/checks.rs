//! The checks of a fit.

use super::ensemble::Ensemble;
use super::pooled::Pooled;
use super::problem::TrainingProblem;
use super::scores::Scores;
use crate::report::learning::{Fit, Forecast, ForecastOutcome, Learning, Steps, Unfitted};
use crate::report::{Check, Finding};

/// A forecast past this multiple of a state's scale has blown up, whether or not it is still finite.
const BLOWN_UP: f64 = 1e6;
/// A formula's forecast holds up if its error is below this share of the mean's.
const HOLDS_UP: f64 = 0.5;
/// The solver's error does not matter below the fit's own, or below this share of a state's scale.
const INVISIBLE: f64 = 0.01;

/// The check of the fit comes first.
pub fn all(
    problem: &TrainingProblem,
    ensemble: &Ensemble,
    pooled: &Pooled,
    scores: &Scores,
) -> Vec<Check> {
    let findings = [
        Some(Learning::Fit(fit(ensemble))),
        forecast(problem, pooled, scores).map(Learning::Forecast),
        steps(problem, ensemble).map(Learning::Steps),
        unfitted(problem, ensemble).map(Learning::Unfitted),
    ];
    let findings = findings.into_iter().flatten().map(Finding::Learning);
    findings.map(Check::from).collect()
}

fn fit(ensemble: &Ensemble) -> Fit {
    Fit {
        error: ensemble.median(|member| member.free_error),
    }
}

/// Nothing if the forecast stays finite and there is nothing to judge it by.
fn forecast(problem: &TrainingProblem, pooled: &Pooled, scores: &Scores) -> Option<Forecast> {
    let is_lost = |(state, scale): (&f64, &f64)| state.is_nan() || state.abs() > BLOWN_UP * scale;
    let mut points = problem.points().zip(pooled.states.chunks(problem.states()));
    let lost = points.find(|(_, states)| states.iter().zip(&problem.scales).any(is_lost));
    let rmse = scores.network.relative_rmse;
    let rmse_of_mean = scores.mean.relative_rmse;
    let outcome = match lost {
        Some((located, _)) => ForecastOutcome::BlowsUp {
            time: located.point.time,
        },
        None if rmse.is_nan() => return None,
        None => ForecastOutcome::Scored { rmse, rmse_of_mean },
    };
    let formula = scores.formula.map(|formula| formula.relative_rmse);
    Some(Forecast {
        outcome,
        formula_holds: formula.is_some_and(|rmse| rmse < HOLDS_UP * rmse_of_mean),
    })
}

/// Only where `[solver]` asks for something that might not be good enough, or not be met.
fn steps(problem: &TrainingProblem, ensemble: &Ensemble) -> Option<Steps> {
    let solver = &problem.solver;
    if ensemble.is_stopped() || solver.step_of_map().is_some() {
        return None;
    }
    if solver.settings.step.is_some() {
        return Some(Steps::Halved {
            change: ensemble.median(|member| member.forecast.solver_error),
            allowed: ensemble.first().error.max(INVISIBLE),
        });
    }
    let mut members = ensemble.members.iter();
    let missed = members.find_map(|member| member.forecast.tolerance_missed_at);
    solver.settings.tolerance.map(|_| match missed {
        Some(time) => Steps::ToleranceMissed { time },
        None => Steps::ToleranceMet,
    })
}

fn unfitted(problem: &TrainingProblem, ensemble: &Ensemble) -> Option<Unfitted> {
    let unknowns = problem.model.unknowns.iter().enumerate();
    let unknowns = unknowns.filter(|&(index, _)| ensemble.is_stuck(problem, index));
    let names: Vec<_> = unknowns.map(|(_, unknown)| unknown.name.clone()).collect();
    (!names.is_empty()).then_some(Unfitted { names })
}
