//! Every task that a worker can be sent.

use crate::work::{Runner, Task, runner};

macro_rules! tasks {
    ($($task:ty),* $(,)?) => {
        &[$((<$task>::NAME, runner::<$task>)),*]
    };
}

const TASKS: &[(&str, Runner)] = tasks![
    super::Run,
    super::Preview,
    super::resident::Resident<super::Preview>,
    super::resident::Resident<super::Estimate>,
    super::archive::Pack,
    super::archive::Unpack,
    super::export::Csv,
    super::starter::Starter,
    super::starter::Survey,
    super::script::Script,
    super::stages::Save,
    super::stages::Load,
    super::inspect::Inspect,
    super::edit::Attach,
    crate::simulate::Batch,
    crate::simulate::SingleLane,
    crate::simulate::Smoother,
    crate::learn::Member,
    crate::learn::Search,
    crate::flow::FitFlow,
    crate::flow::LocalEpochs,
    crate::flow::FitClassifier,
    crate::infer::FitSummary,
    crate::infer::MeasureBias,
    crate::infer::FitMixture,
    crate::infer::Explore,
    crate::infer::RunChain,
    crate::infer::FindOptimum,
    crate::infer::RunTransported,
    crate::infer::RunFilters,
    crate::infer::TracePaths,
    crate::infer::SmoothPaths,
    crate::infer::RowTerms,
    crate::infer::ForecastFromOrigin,
    crate::learn::ForecastFromOrigin,
    crate::simulate::Departures,
    crate::continuation::Diagrams,
    super::resident::Resident<super::WhatIf>,
];

pub fn find(name: &str) -> Option<Runner> {
    TASKS
        .iter()
        .find(|(known, _)| *known == name)
        .map(|(_, runner)| *runner)
}
