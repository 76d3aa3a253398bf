//! Pilot runs across the prior, which show how long a run of cycles must be.

use super::{Quota, Record, Simulator, Status};
use crate::error::Result;
use crate::math::{Seed, quantile, sorted};
use crate::problem::Prior;
use crate::solve::MAX_STEPS;
use crate::work::Context;

/// The steps and the number of runs in each try. Later tries are for slow or rare cycles.
const TRIES: [(f64, usize); 3] = [(2e4, 32), (2e5, 32), (1e6, 128)];
const CYCLES_IN_A_PILOT: usize = 3;
/// After the first try, this many periods will do even if most runs do not cycle.
const ENOUGH_PERIODS: usize = 12;
/// A run has stopped cycling after this many times the longest period seen, if not later.
const LONGEST_PERIODS: f64 = 4.0;
/// Or after half as long as the pilots ran, up to this many typical periods, since rare cycles can be very slow.
const MOST_TYPICAL_PERIODS: f64 = 25.0;

impl Simulator {
    /// The record that imitates the data. A run of cycles gives about `cycles` of them after its transient.
    pub async fn record_like_data(&self, cycles: usize, context: &Context) -> Result<Record> {
        match self.model().cycles {
            Some(_) => Ok(Record::Cycles(self.quota_for_about(cycles, context).await?)),
            None => Ok(Record::Observations),
        }
    }

    /// Runs of one length, so that no lane waits long for another, in which a typical run keeps `cycles`.
    pub async fn quota_for_about(&self, cycles: usize, context: &Context) -> Result<Quota> {
        let seed = Seed(0).stage("pilot");
        let mut periods = Vec::new();
        let mut status = Status::NoCycles;
        let mut limit = 0.0;
        for (attempt, (steps, runs)) in TRIES.into_iter().enumerate() {
            limit = steps * self.step();
            let quota = Quota::all_within(limit).exactly(CYCLES_IN_A_PILOT);
            let points = Prior::new(self.model()).draw(runs, seed)?;
            let pilot = self
                .run(
                    &points,
                    Record::Cycles(quota),
                    seed,
                    false,
                    &context.watched_by(drop),
                )
                .await?;
            periods = sorted(
                pilot
                    .rows
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[_, _, period]| period),
            );
            status = pilot.statuses[0];
            let cycled = pilot
                .statuses
                .iter()
                .filter(|&&status| status == Status::Ok)
                .count();
            if 2 * cycled >= runs || (attempt > 0 && periods.len() >= ENOUGH_PERIODS) {
                break;
            }
        }
        if periods.is_empty() {
            status.explain(self.model())?;
        }
        let typical = quantile(&periods, 0.5);
        let patience = (Quota::PATIENCE * typical)
            .max(LONGEST_PERIODS * quantile(&periods, 1.0))
            .max((limit / 2.0).min(MOST_TYPICAL_PERIODS * typical));
        Ok(Quota {
            transient: Quota::TRANSIENT,
            // Two make a pair, of which one is given the other.
            least: cycles.min(2),
            duration: typical * (cycles + Quota::TRANSIENT) as f64,
            patience,
            limit: MAX_STEPS * self.step(),
        })
    }
}
