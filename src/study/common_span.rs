//! One length of run for studies that differ only in their numbers, such as a sweep's cases or a slider's positions.
//!
//! Each would otherwise last for so many of its own time scales, and a change of rate would change only the axis.

use super::format::{Study, Verb};
use super::{observed, simulation};
use crate::model::Model;
use crate::problem::Problem;
use crate::simulate::Simulator;

impl Study {
    /// The length of its run, unless its keys or its data decide that. A study that cannot run has none.
    pub(super) fn natural_span(&self, verb: Verb) -> Option<f64> {
        let (model, pilot) = match &self.data {
            None => (Model::parse(&self.model).ok()?, None),
            Some(data) if data.file.is_some() || data.text.is_some() => return None,
            Some(data) => {
                let (model, pilot) = observed::simulated_from(self, data).ok()?;
                (model, Some(pilot))
            }
        };
        let is_open = match self.data.as_ref().filter(|_| model.is_timed()) {
            Some(data) => data.until.is_none() && data.times.is_none(),
            None => {
                let section = self.simulate.clone().unwrap_or_default();
                let counts_cycles = section.grid.is_some() && model.cycles.is_some();
                let has_times = model.is_timed() || model.cycles.is_some();
                verb == Verb::Simulate && has_times && section.until.is_none() && !counts_cycles
            }
        };
        if !is_open {
            return None;
        }
        let problem = Problem::new(model, self.solver.clone(), pilot.as_ref()).ok()?;
        let start = problem.conditions[0].schedule.start;
        let simulator = Simulator::new(problem).ok()?;
        Some(simulation::natural_span(&simulator, start))
    }

    /// Has it run for `span` in place of its natural span.
    pub(super) fn hold_span(&mut self, span: f64) {
        self.simulate.get_or_insert_default().default_span = Some(span);
    }
}
