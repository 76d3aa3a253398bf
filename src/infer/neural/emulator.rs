//! A likelihood learned from simulations, and its training.
//!
//! p(data | unknowns) = Π over runs of chance(the run is valid) × Π over rows of q(row | unknowns, the row before).
//! Dropping the first factor would bias the posterior towards where runs fail. Rows that lack some columns have flows
//! of their own, over the columns that they have.

use super::plan::{Plan, Reading};
use super::region::Region;
use super::tilt::Tilt;
use crate::error::{Error, Result};
use crate::flow::{Chance, Examples, FitFlow, Flow};
use crate::infer::posterior::Space;
use crate::math::Seed;
use crate::mcmc::Proposal;
use crate::simulate::{Bank, Run};
use crate::table::Table;
use crate::work::{Context, Task};
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One row in this many also serves as an example with no row before it.
const UNCHAINED: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Emulator {
    pub chained: bool,
    pub inverted: bool,
    pub terms: Vec<Term>,
    /// Absent if every run was valid.
    pub chance: Option<Chance>,
    pub region: Option<Region>,
    pub tilt: Option<Tilt>,
}

/// The flows for rows that have one pattern of columns.
#[derive(Clone, Serialize, Deserialize)]
pub struct Term {
    pub pattern: Vec<usize>,
    /// Those of the pattern that varied in the simulations. A constant has no density.
    pub columns: Vec<usize>,
    pub members: Vec<Flow>,
}

/// Valid runs, with rows of features in place of their own.
#[derive(Serialize, Deserialize)]
pub struct Corpus {
    pub width: usize,
    pub runs: Bank,
}

/// Which flows to train.
pub struct Training<'a> {
    pub plan: &'a Plan,
    pub members: Range<usize>,
    pub is_last: bool,
    /// Names the first member's rows of the `loss` table.
    pub phase: Option<String>,
    pub seed: Seed,
}

impl Emulator {
    pub fn covers(&self, free: &[f64]) -> bool {
        self.region
            .as_ref()
            .is_none_or(|region| region.contains(free))
    }

    /// Where a search for the posterior should start, if not at the prior.
    pub fn start(&self) -> Option<&Proposal> {
        self.tilt
            .as_ref()
            .map(|tilt| &tilt.around)
            .or(self.region.as_ref().map(|region| &region.proposal))
    }

    pub fn members(&self) -> usize {
        self.terms.first().map_or(0, |term| term.members.len())
    }

    /// The same with only one member of its ensemble.
    pub fn only(&self, member: usize) -> Self {
        let mut alone = self.clone();
        alone
            .terms
            .iter_mut()
            .for_each(|term| term.members = vec![term.members.swap_remove(member)]);
        alone
    }
}

/// What a chained row is conditioned on besides the unknowns: the row before, and whether there is one.
pub fn link(before: Option<&[f64]>, width: usize) -> impl Iterator<Item = f64> {
    let before = before.filter(|row| row.iter().all(|value| !value.is_nan()));
    (0..width)
        .map(move |column| before.map_or(f64::NAN, |row| row[column]))
        .chain([f64::from(before.is_none())])
}

impl Corpus {
    /// The flows for each pattern, and their rows of the `loss` table.
    pub async fn train(
        &self,
        patterns: &[Vec<usize>],
        space: &Space,
        training: Training<'_>,
        context: &Context,
    ) -> Result<(Vec<Term>, Table)> {
        let Training {
            plan,
            members,
            is_last,
            mut phase,
            seed,
        } = training;
        let cells = &self.runs.rows;
        let varies = |&column: &usize| {
            cells
                .chunks(self.width)
                .any(|row| row[column] != cells[column])
        };
        let mut terms = Vec::new();
        let mut loss = Table::new();
        for pattern in patterns {
            let columns: Vec<usize> = pattern.iter().copied().filter(varies).collect();
            if columns.is_empty() {
                continue;
            }
            let examples = self.examples(&columns, plan, space);
            plan.check_size(examples.context.ncols(), examples.features.ncols())?;
            let mut tasks = members.clone().map(|member| FitFlow {
                examples: examples.clone(),
                shape: plan.shape.clone(),
                scaling: plan.scaling(),
                schedule: plan.schedule(examples.runs.len(), is_last),
                validation: plan.validation(),
                fold: member,
                phase: phase.take(),
                is_shared: plan.shares_its_flow(),
                seed: seed.item(member),
            });
            // A shared flow is fitted from here, since only this thread can hand work to others.
            let fits = match plan.shares_its_flow().then(|| tasks.next()).flatten() {
                Some(only) => vec![only.run(context).await?],
                None => context.map(tasks).await?,
            };
            let (members, losses): (_, Vec<_>) = fits.into_iter().unzip();
            losses.into_iter().for_each(|rows| loss.append(rows));
            terms.push(Term {
                pattern: pattern.clone(),
                columns,
                members,
            });
        }
        if terms.is_empty() {
            let error = Error::new(
                "Every simulation gave the same values, so the data can say nothing about the unknowns.",
            );
            return Err(error.hint("Check that the observed columns depend on them."));
        }
        Ok((terms, loss))
    }

    fn examples(&self, columns: &[usize], plan: &Plan, space: &Space) -> Examples {
        let mut context = Vec::new();
        let mut features = Vec::new();
        let mut runs = Vec::new();
        for (run, Run { point, rows, .. }) in self.runs.runs().enumerate() {
            let point = if plan.inverted {
                space.free(point)
            } else {
                point.to_vec()
            };
            let mut add = |row: &[f64], before: Option<&[f64]>| {
                context.extend(&point);
                if plan.reading == Reading::Chained {
                    context.extend(link(before, self.width));
                }
                features.extend(columns.iter().map(|&column| row[column]));
                runs.push(run as u32);
            };
            let mut before = None;
            for (index, row) in rows.chunks(self.width).enumerate() {
                if before.is_some() && index % UNCHAINED == 0 {
                    add(row, None);
                }
                add(row, before);
                before = Some(row).filter(|_| plan.reading == Reading::Chained);
            }
        }
        let matrix = |values: Vec<f64>| {
            Array2::from_shape_vec((runs.len(), values.len() / runs.len()), values)
                .expect("rows are alike")
        };
        let (context, features) = if plan.inverted {
            (features, context)
        } else {
            (context, features)
        };
        Examples {
            context: matrix(context),
            features: matrix(features),
            runs,
        }
    }
}
