//! The stored forms of a bank and of a learned likelihood.

use super::learned::{History, Learned};
use super::training::TrainingSet;
use crate::problem::Points;
use crate::simulate::{Bank, Status};
use crate::solve::{Cause, Failure};
use crate::stored::schema::{self, Outcome};
use crate::stored::{ArrayReader, ArrayWriter, Store};
use std::rc::Rc;

impl Store for Learned {
    type Stored = schema::Network;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        let history = &self.history;
        schema::Network {
            description: history.description.clone(),
            runs: history.runs,
            failed_runs: history.failed_runs,
            features: self.features.store(arrays),
            emulator: self.emulator.store(arrays),
            extents: self.extents.store(arrays),
            example_width: self.examples.width,
            examples: self.examples.runs.store(arrays),
            bank_table: history.bank_table.store(arrays),
            runs_table: history.runs_table.store(arrays),
            loss_table: history.loss_table.store(arrays),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        Some(Self {
            features: Store::restore(stored.features, arrays)?,
            emulator: Rc::new(Store::restore(stored.emulator, arrays)?),
            extents: Store::restore(stored.extents, arrays)?,
            examples: TrainingSet {
                width: stored.example_width,
                runs: Store::restore(stored.examples, arrays)?,
            },
            history: History {
                description: stored.description,
                runs: stored.runs,
                failed_runs: stored.failed_runs,
                bank_table: Store::restore(stored.bank_table, arrays)?,
                runs_table: Store::restore(stored.runs_table, arrays)?,
                loss_table: Store::restore(stored.loss_table, arrays)?,
            },
        })
    }
}

impl Store for Bank {
    type Stored = schema::Bank;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        // With their times set aside, statuses take only a few values.
        let mut distinct = Vec::new();
        let mut codes = Vec::with_capacity(self.statuses.len());
        let mut failure_times = Vec::new();
        for mut status in self.statuses.iter().copied() {
            if let Status::Failed(failure) = &mut status {
                failure_times.push(std::mem::take(&mut failure.time));
            }
            let known = distinct.iter().position(|other| *other == status);
            codes.push(known.unwrap_or(distinct.len()) as u32);
            if known.is_none() {
                distinct.push(status);
            }
        }
        schema::Bank {
            unknowns: self.unknowns.clone(),
            columns: self.columns.clone(),
            times: arrays.put(&self.times),
            points: arrays.put(&self.points.values),
            rows: arrays.put(&self.rows),
            ends: arrays.put_indices(&self.ends),
            outcomes: distinct.into_iter().map(outcome).collect(),
            outcome_codes: arrays.put(&codes),
            failure_times: arrays.put(&failure_times),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let distinct: Vec<Status> = stored
            .outcomes
            .into_iter()
            .map(status)
            .collect::<Option<_>>()?;
        let codes = arrays.take(stored.outcome_codes)?;
        let mut failure_times = arrays.take(stored.failure_times)?.into_iter();
        let mut statuses = Vec::with_capacity(codes.len());
        for code in codes {
            let mut status = *distinct.get(code as usize)?;
            if let Status::Failed(failure) = &mut status {
                failure.time = failure_times.next()?;
            }
            statuses.push(status);
        }
        Some(Self {
            unknowns: stored.unknowns,
            columns: stored.columns,
            times: arrays.take(stored.times)?,
            points: Points {
                count: statuses.len(),
                values: arrays.take(stored.points)?,
            },
            statuses,
            rows: arrays.take(stored.rows)?,
            ends: arrays.take_indices(stored.ends)?,
        })
    }
}

fn outcome(status: Status) -> Outcome {
    match status {
        Status::Ok => Outcome::Ok,
        Status::NoCycles => Outcome::NoCycles,
        Status::Failed(failure) => Outcome::Failed {
            cause: cause_name(failure.cause),
            state: failure.state,
        },
        Status::Unobservable(observation) => Outcome::Unobservable { observation },
    }
}

/// A failure's time is left at zero. None for a cause that this build does not know.
fn status(outcome: Outcome) -> Option<Status> {
    Some(match outcome {
        Outcome::Ok => Status::Ok,
        Outcome::NoCycles => Status::NoCycles,
        Outcome::Failed { cause, state } => Status::Failed(Failure {
            time: 0.0,
            state,
            cause: serde_json::from_value(cause.into()).ok()?,
        }),
        Outcome::Unobservable { observation } => Status::Unobservable(observation),
    })
}

/// Causes are stored under their serde names, so that they can be added and reordered freely.
fn cause_name(cause: Cause) -> String {
    let name = serde_json::to_value(cause).expect("a cause is plain data");
    name.as_str().expect("a cause has no fields").into()
}
