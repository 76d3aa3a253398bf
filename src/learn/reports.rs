//! The model's reports, over draws from every member of an ensemble.

use super::ensemble::Ensemble;
use super::problem::TrainingProblem;
use crate::analysis::{Reporter, band_table};
use crate::error::Result;
use crate::problem::Condition;
use crate::report::Report;
use crate::table::Calendar;

/// Each replicate with a row at each of its points, or else only at those that the forecast shows.
fn conditions(problem: &TrainingProblem, is_only_shown: bool) -> Vec<Condition> {
    let of_mesh = problem.meshes.iter().map(|mesh| {
        let points = mesh.points.iter().filter(|it| it.shown || !is_only_shown);
        mesh.condition
            .at(&problem.model, points.map(|it| it.time).collect())
    });
    of_mesh.collect()
}

pub fn check(problem: &TrainingProblem, calendar: Option<Calendar>) -> Result<()> {
    Reporter::check(&problem.model, &conditions(problem, false), calendar)
}

/// Bands join the `forecast` table, and numbers have the table `reports`.
pub fn add_reports(problem: &TrainingProblem, ensemble: &Ensemble, report: &mut Report) {
    let model = &problem.model;
    if model.reports.is_empty() {
        return;
    }
    let all = conditions(problem, false);
    let mut reporter = Reporter::new(model, &all);
    let width = reporter.curves.len();
    let mut curves = Vec::new();
    let mut numbers = Vec::new();
    for draw in ensemble.members.iter().flat_map(|it| &it.forecast.draws) {
        let reading = reporter.read(&draw.unknowns, &draw.states);
        let shown = problem.points().filter(|it| it.point.shown);
        curves.push(
            shown
                .flat_map(|it| &reading.curves[it.index * width..][..width])
                .copied()
                .collect(),
        );
        numbers.push(reading.numbers);
    }
    if numbers.is_empty() {
        report
            .notes
            .push("The fit has no band, so its reports were not worked out.".into());
        return;
    }
    let bands = band_table(&conditions(problem, true), &reporter.curves, &curves);
    report.tables["forecast"].add_formulas(bands, &reporter.curves);
    reporter.add_numbers(&numbers, report);
    if !model.measures.is_empty() {
        report.notes.push("Peaks and areas are measured from the forecast's own rows, so they miss what is quicker than the data's spacing.".into());
    }
}
