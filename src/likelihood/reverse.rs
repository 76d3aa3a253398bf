//! The exact likelihood of each condition, with its gradient by the adjoint, for a run that has many unknowns.

use super::row_sums::RowSums;
use super::rows::{Derivatives, RowTerm};
use super::side_by_side::SideBySide;
use crate::model::Dynamics;
use crate::problem::{Outputs, Problem};
use crate::solve::adjoint_pays;

pub struct Reverse {
    runs: SideBySide,
    /// For each condition.
    outputs: Vec<Outputs>,
    sums: RowSums,
}

impl Reverse {
    /// Nothing where sensitivities would be quicker, or must carry the gradient across an event or a switch.
    pub fn new(problem: &Problem, cells: &[f64]) -> Option<Self> {
        let model = &problem.model;
        let directions = model.graph.unknowns(&model.motion());
        let is_plain = model.dynamics() == Dynamics::Ordinary
            && model.events.is_empty()
            && model.steady.is_none();
        if !is_plain || !adjoint_pays(model, &directions) {
            return None;
        }
        let outputs: Vec<_> = problem.conditions.iter().map(Outputs::new).collect();
        let runs = SideBySide::with_adjoint(problem, &outputs, &directions)?;
        let observed = model.observations.iter().flat_map(|it| it.outcome.nodes());
        let derivatives = Derivatives {
            directions: Vec::new(),
            unknowns: model.graph.unknowns(&Vec::from_iter(observed.copied())),
            by_states: true,
        };
        Some(Self {
            runs,
            outputs,
            sums: RowSums::new(problem, cells, RowTerm::WithGradient, &derivatives),
        })
    }

    /// Shows `visit` each condition's index, log likelihood and gradient. Returns those that it could not.
    pub fn run(
        &mut self,
        problem: &Problem,
        point: &[f64],
        visit: &mut dyn FnMut(usize, f64, &[f64]),
    ) -> Vec<usize> {
        let mut is_done = vec![false; problem.conditions.len()];
        for block in 0..self.runs.blocks.len() {
            if !self.runs.solve(block, &problem.conditions, point) {
                continue;
            }
            let mut members = Vec::new();
            for (lane, &index) in self.runs.blocks[block].members.iter().enumerate() {
                self.sums.begin(&problem.conditions[index], point);
                for (now, states) in self.runs.path(lane).enumerate() {
                    self.sums.add(index, &self.outputs[index], now, states);
                }
                let by_states = self.sums.by_states.clone().unwrap_or_default();
                members.push((index, self.sums.total, self.sums.slopes.clone(), by_states));
            }
            let by_states: Vec<_> = members.iter().map(|member| &member.3[..]).collect();
            let Some(gradient) = self.runs.pull_back(block, &by_states) else {
                continue;
            };
            for (lane, (index, total, mut slopes, _)) in members.into_iter().enumerate() {
                for (slope, through_states) in slopes.iter_mut().zip(&gradient) {
                    *slope += through_states[lane];
                }
                visit(index, total, &slopes);
                is_done[index] = true;
            }
        }
        (0..is_done.len()).filter(|&it| !is_done[it]).collect()
    }
}
