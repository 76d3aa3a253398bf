//! A study's data in the form that its model observes, and a simulator that runs as they were observed.

use super::truth::Truth;
use crate::data::Series;
use crate::error::Result;
use crate::model::Model;
use crate::problem::Problem;
use crate::report::Report;
use crate::simulate::Simulator;
use crate::study::format::Study;
use crate::table::{Calendar, Table};
use std::borrow::Cow;

#[derive(Default)]
pub struct Observed {
    pub series: Series,
    /// The raw series that the rows were cut from, if they are its cycles.
    pub recording: Option<Recording>,
    /// What made the data, if they were simulated.
    pub truth: Option<Truth>,
    /// The columns that hold a change under a state's name.
    pub namesakes: Vec<String>,
}

pub struct Recording {
    pub series: Series,
    pub cycles: Table,
    pub gaps: Vec<f64>,
}

impl Observed {
    /// The rows that a run is timed by: the recording, if cycles were cut from one.
    pub fn in_time(&self) -> &Series {
        let recording = self.recording.as_ref();
        recording.map_or(&self.series, |recording| &recording.series)
    }

    pub fn calendar(&self) -> Option<Calendar> {
        self.in_time().calendar
    }

    /// Puts the data's tables ahead of a result's own, and gives it their notes.
    pub fn add_to(&self, report: &mut Report) {
        let mut data = self.series.to_table();
        data.meta.namesakes.clone_from(&self.namesakes);
        let mut tables = vec![("data", data)];
        tables.extend(
            self.truth
                .as_ref()
                .map(|truth| ("truth", truth.table.clone()))
                .filter(|(_, table)| table.rows() > 0),
        );
        let walks = self.truth.as_ref().and_then(|truth| truth.walks.clone());
        tables.extend(walks.map(|table| ("true_walks", table)));
        if let Some(Recording { series, cycles, .. }) = &self.recording {
            tables.extend([("recording", series.to_table()), ("cycles", cycles.clone())]);
        }
        report.tables.splice(
            ..0,
            tables.into_iter().map(|(name, table)| (name.into(), table)),
        );
        report.data_notes.extend(self.series.notes.iter().cloned());
    }
}

/// See [`Observed::namesakes`].
pub fn namesakes(model: &Model) -> Vec<String> {
    let changes = model
        .observations
        .iter()
        .filter(|it| model.is_change(&it.outcome));
    let columns = changes.map(|observation| observation.column.clone());
    columns
        .filter(|name| model.state_names().contains(name))
        .collect()
}

/// A simulator that runs as the data, if there are any, were observed.
pub fn simulator(study: &Study, model: Model, observed: Option<&Observed>) -> Result<Simulator> {
    simulator_of_first(study, model, observed, usize::MAX)
}

/// The same for only so many of the replicates.
pub fn simulator_of_first(
    study: &Study,
    model: Model,
    observed: Option<&Observed>,
    replicates: usize,
) -> Result<Simulator> {
    let recording = observed.and_then(|observed| observed.recording.as_ref());
    let mut series = observed.map(|it| Cow::Borrowed(it.in_time()));
    if let Some(series) = series.as_mut().filter(|it| it.groups.len() > replicates) {
        series.to_mut().groups.truncate(replicates);
    }
    let series = series.as_deref();
    let sampling = recording
        .map(|recording| recording.gaps.clone())
        .unwrap_or_default();
    let mut simulator = Simulator::new(Problem::new(model, study.solver.clone(), series)?)?;
    simulator.sampling = sampling;
    Ok(simulator)
}
