//! From runs to examples, and from those to an emulator's flows.

use super::layout::Representation;
use super::plan::Plan;
use crate::error::{Error, Result};
use crate::flow::{Examples, FitFlow, Flow};
use crate::infer::Inference;
use crate::likelihood::neural::{Factor, previous_row_context};
use crate::math::Seed;
use crate::problem::Space;
use crate::simulate::{Bank, Run};
use crate::table::Table;
use crate::work::{Context, Task};
use ndarray::Array2;
use std::ops::Range;

/// One chained row in this many also serves as an example with no row before it, as the data's first row has none.
const UNCHAINED: usize = 8;

/// Valid runs, with rows of features in place of their own.
#[derive(Clone)]
pub struct TrainingSet {
    pub width: usize,
    pub runs: Bank,
}

/// Which flows to train.
pub struct Training<'a> {
    pub plan: &'a Plan,
    pub members: Range<usize>,
    pub is_last_round: bool,
    /// Names the first flow's rows of the `loss` table.
    pub phase: Option<String>,
    pub seed: Seed,
}

impl<'a> Training<'a> {
    /// The whole ensemble. Rounds are numbered from 1.
    pub fn of_round(plan: &'a Plan, round: usize, seed: Seed) -> Self {
        let phase = match plan.rounds {
            1 => "flow".into(),
            _ => format!("round {round}"),
        };
        Self {
            plan,
            members: 0..plan.members,
            is_last_round: round == plan.rounds,
            phase: Some(phase),
            seed,
        }
    }

    /// Each member, with its rows of the `loss` table.
    async fn fit_members(
        &mut self,
        examples: Examples,
        context: &Context,
    ) -> Result<Vec<(Flow, Table)>> {
        let plan = self.plan;
        plan.check_size(examples.context.ncols(), examples.features.ncols())?;
        let mut tasks = self.members.clone().map(|member| FitFlow {
            examples: examples.clone(),
            shape: plan.shape.clone(),
            scaling: plan.scaling(),
            schedule: plan.schedule(examples.runs.len(), self.is_last_round),
            validation: plan.validation(),
            fold: member,
            phase: self.phase.take(),
            is_shared: plan.shares_its_flow(),
            seed: self.seed.item(member),
        });
        // A shared flow is fitted from here, since only this thread can hand work to others.
        if plan.shares_its_flow()
            && let Some(only) = tasks.next()
        {
            return Ok(vec![only.run(context).await?]);
        }
        context.map(tasks).await
    }
}

impl TrainingSet {
    /// The flows for each pattern, and their rows of the `loss` table.
    pub async fn train(
        &self,
        inference: &Inference<'_>,
        patterns: &[Vec<usize>],
        mut training: Training<'_>,
    ) -> Result<(Vec<Factor>, Table)> {
        let space = Space::new(inference.simulator.model());
        let mut factors = Vec::new();
        let mut loss = Table::new();
        for pattern in patterns {
            let mut columns = pattern.clone();
            columns.retain(|&column| self.varies(column));
            if columns.is_empty() {
                continue;
            }
            let examples = self.examples(&columns, training.plan, &space);
            let mut members = Vec::new();
            for (flow, rows) in training.fit_members(examples, inference.context).await? {
                members.push(flow);
                loss.append(rows);
            }
            factors.push(Factor {
                pattern: pattern.clone(),
                columns,
                members,
            });
        }
        if factors.is_empty() {
            let error = Error::new(
                "Every simulation gave the same values, so the data can say nothing about the \
                 unknowns.",
            );
            return Err(error.hint("Check that the observed columns depend on them."));
        }
        Ok((factors, loss))
    }

    fn varies(&self, column: usize) -> bool {
        let cells = &self.runs.rows;
        cells
            .chunks(self.width)
            .any(|row| row[column] != cells[column])
    }

    fn examples(&self, columns: &[usize], plan: &Plan, space: &Space) -> Examples {
        let is_chained = plan.representation == Representation::Chained;
        let mut conditions = Vec::new();
        let mut values = Vec::new();
        let mut runs = Vec::new();
        for (run, Run { point, rows, .. }) in self.runs.runs().enumerate() {
            // A flow of the unknowns is over their free coordinates, which have no edges.
            let point = if plan.inverted {
                space.free(point)
            } else {
                point.to_vec()
            };
            let mut add = |row: &[f64], previous: Option<&[f64]>| {
                conditions.extend(&point);
                if is_chained {
                    conditions.extend(previous_row_context(previous, self.width));
                }
                values.extend(columns.iter().map(|&column| row[column]));
                runs.push(run as u32);
            };
            let mut previous = None;
            for (index, row) in rows.chunks(self.width).enumerate() {
                if previous.is_some() && index % UNCHAINED == 0 {
                    add(row, None);
                }
                add(row, previous);
                previous = is_chained.then_some(row);
            }
        }
        let matrix = |cells: Vec<f64>| {
            let shape = (runs.len(), cells.len() / runs.len());
            Array2::from_shape_vec(shape, cells).expect("rows are alike")
        };
        let mut context = matrix(conditions);
        let mut features = matrix(values);
        if plan.inverted {
            std::mem::swap(&mut context, &mut features);
        }
        Examples {
            context,
            features,
            runs,
        }
    }

    /// Whether each run of one from a file has this many unknowns, and whole rows of this width.
    pub fn fits(&self, unknowns: usize, width: usize) -> bool {
        let has_whole_rows =
            |run: Run| !run.rows.is_empty() && run.rows.len().is_multiple_of(width);
        self.width == width
            && self.runs.is_indexed(unknowns)
            && self.runs.runs().all(has_whole_rows)
    }
}
