//! The networks that stand in for a simulator's likelihood.
//!
//! p(data | unknowns) = Π over runs of P(the run is valid) × Π over rows of q(row | unknowns, the row before).
//! Dropping the first factor would bias the posterior towards where runs fail. Rows that lack some columns have flows
//! of their own, over the columns that they have.

use super::bias::BiasCorrection;
use super::region::Region;
use crate::flow::{Classifier, Flow};
use crate::mcmc::Proposal;
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Emulator {
    /// Each row is conditioned on the one before.
    pub chained: bool,
    /// The flows are of the unknowns given the data, and not of the data given the unknowns.
    pub inverted: bool,
    pub factors: Vec<Factor>,
    /// The probability that a run is valid. Absent if every run was.
    pub validity: Option<Classifier>,
    /// Where it was trained, if not over the whole prior.
    pub region: Option<Region>,
    pub bias_correction: Option<BiasCorrection>,
}

/// The flows for rows that have one pattern of columns.
#[derive(Clone, Serialize, Deserialize)]
pub struct Factor {
    pub pattern: Vec<usize>,
    /// Those of the pattern that varied in the simulations. A constant has no density.
    pub columns: Vec<usize>,
    /// An ensemble, whose flows share their scales and their shape.
    pub members: Vec<Flow>,
}

impl Emulator {
    pub fn covers(&self, free: &[f64]) -> bool {
        self.region.as_ref().is_none_or(|it| it.contains(free))
    }

    /// Where a search for the posterior should start, if not at the prior.
    pub fn start(&self) -> Option<&Proposal> {
        match &self.bias_correction {
            Some(correction) => Some(&correction.posterior),
            None => self.region.as_ref().map(|region| &region.proposal),
        }
    }

    pub fn members(&self) -> usize {
        self.factors.first().map_or(0, |it| it.members.len())
    }

    /// The same with only one member of its ensemble.
    pub fn only(&self, member: usize) -> Self {
        let mut alone = self.clone();
        for factor in &mut alone.factors {
            factor.members = vec![factor.members.swap_remove(member)];
        }
        alone
    }

    /// Whether one from a file is for this many unknowns, and for rows of this many features.
    pub fn fits(&self, unknowns: usize, width: usize) -> bool {
        let factor_fits = |factor| self.factor_fits(factor, unknowns, width);
        self.factors.iter().all(factor_fits)
            && self.validity.iter().all(|it| it.fits(unknowns))
            && self.region.iter().all(|it| it.proposal.fits(unknowns))
            && self.bias_correction.iter().all(|it| it.fits(unknowns))
    }

    fn factor_fits(&self, factor: &Factor, unknowns: usize, width: usize) -> bool {
        let Factor {
            columns, members, ..
        } = factor;
        let (context, features) = if self.inverted {
            (columns.len(), unknowns)
        } else if self.chained {
            (unknowns + width + 1, columns.len())
        } else {
            (unknowns, columns.len())
        };
        let flow_fits = |flow: &Flow| flow.fits(context, features) && flow.maf == members[0].maf;
        !columns.is_empty()
            && columns.iter().all(|&column| column < width)
            && !members.is_empty()
            && members.len() == self.members()
            && members.iter().all(flow_fits)
    }
}

/// What a chained row is conditioned on besides the unknowns: the row before, and whether it is missing.
pub fn previous_row_context(previous: Option<&[f64]>, width: usize) -> impl Iterator<Item = f64> {
    let previous = previous.filter(|row| row.iter().all(|value| !value.is_nan()));
    (0..width)
        .map(move |column| previous.map_or(f64::NAN, |row| row[column]))
        .chain([f64::from(previous.is_none())])
}

impl Store for Emulator {
    type Stored = schema::Emulator;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::Emulator {
            chained: self.chained,
            inverted: self.inverted,
            factors: self.factors.store(arrays),
            validity: self.validity.store(arrays),
            region: self.region.store(arrays),
            bias_correction: self.bias_correction.store(arrays),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        Some(Self {
            chained: stored.chained,
            inverted: stored.inverted,
            factors: Store::restore(stored.factors, arrays)?,
            validity: Store::restore(stored.validity, arrays)?,
            region: Store::restore(stored.region, arrays)?,
            bias_correction: Store::restore(stored.bias_correction, arrays)?,
        })
    }
}

impl Store for Factor {
    type Stored = schema::Factor;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::Factor {
            pattern: self.pattern.clone(),
            columns: self.columns.clone(),
            flows: self.members.store(arrays),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        Some(Self {
            pattern: stored.pattern,
            columns: stored.columns,
            members: Store::restore(stored.flows, arrays)?,
        })
    }
}
