//! How long a block of runs is followed to collect its cycles.

use super::batch::Lanes;
use super::detector::{Cycle, Detector};
use super::observer::Observer;
use super::{Prior, Record, Simulator, Status};
use crate::error::Result;
use crate::math::{Seed, quantile, sorted};
use crate::solve::{Course, MAX_STEPS, Path, Samples};
use crate::work::Context;
use serde::{Deserialize, Serialize};

/// How many steps pass between looks at whether a block has finished.
const SLICE: f64 = 256.0;

/// Times here are measured from the run's start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    /// How many cycles are dropped at first.
    pub transient: usize,
    /// How many must then be kept.
    pub least: usize,
    /// A run goes on to finish the cycle that it is in at this time. Dropping that one would favour short cycles.
    pub duration: f64,
    /// A run that goes this long without completing a cycle has stopped cycling.
    pub patience: f64,
    /// When every run ends, finished or not.
    pub limit: f64,
}

impl Quota {
    /// The cycles that simulations drop while they forget their start.
    pub const TRANSIENT: usize = 2;

    /// Every cycle completed within `duration`.
    pub fn all_within(duration: f64) -> Self {
        Self {
            transient: 0,
            least: 1,
            duration,
            patience: f64::INFINITY,
            limit: duration,
        }
    }

    /// Exactly `cycles` from each run.
    pub fn exactly(self, cycles: usize) -> Self {
        Self {
            least: cycles,
            duration: 0.0,
            ..self
        }
    }

    /// Runs of one length, so that no lane waits long for another, in which a typical run keeps `cycles`. The
    /// length comes from pilot runs across the prior, made longer and more numerous until some of them cycle.
    pub async fn for_about(
        cycles: usize,
        simulator: &Simulator,
        context: &Context,
    ) -> Result<Self> {
        let step = simulator.step();
        let seed = Seed(0).stage("pilot");
        let mut periods = Vec::new();
        let mut status = Status::NoCycles;
        let mut limit = 0.0;
        for (steps, runs) in [(2e4, 32), (2e5, 32), (1e6, 128)] {
            limit = steps * step;
            let quota = Self {
                least: 3,
                duration: 0.0,
                ..Self::all_within(limit)
            };
            let points = Prior::new(&simulator.model).draw(runs, seed)?;
            let pilot = simulator
                .run(
                    &points,
                    Record::Cycles(quota),
                    seed,
                    false,
                    &context.watched_by(drop),
                )
                .await?;
            periods = sorted(pilot.rows.iter().copied().skip(2).step_by(3));
            status = pilot.statuses[0];
            if 2 * pilot
                .statuses
                .iter()
                .filter(|&&status| status == Status::Ok)
                .count()
                >= runs
                || (steps > 2e4 && periods.len() >= 12)
            {
                break;
            }
        }
        if periods.is_empty() {
            status.explain(&simulator.model)?;
        }
        let typical = quantile(&periods, 0.5);
        let longest = quantile(&periods, 1.0);
        let patience = (10.0 * typical)
            .max(4.0 * longest)
            .max(limit.min(50.0 * typical) / 2.0);
        let duration = typical * (cycles + Self::TRANSIENT) as f64;
        Ok(Self {
            transient: Self::TRANSIENT,
            least: cycles.min(2),
            duration,
            patience,
            limit: MAX_STEPS * step,
        })
    }

    pub(super) fn expected_span(&self) -> f64 {
        let by_count = if self.duration > 0.0 {
            0.0
        } else {
            (self.transient + self.least) as f64 * self.patience / 10.0
        };
        self.duration.max(by_count).min(self.limit)
    }
}

pub async fn collect<const N: usize>(
    path: &mut impl Path<N>,
    simulator: &Simulator,
    course: &Course,
    quota: &Quota,
    observer: &mut Observer<N>,
    lanes: &mut Lanes<N>,
    context: &Context,
) -> Result<()> {
    let mut detector = Detector::<N>::new(
        simulator
            .model
            .cycles
            .as_ref()
            .expect("the model observes cycles"),
    );
    let mut counts = [0; N];
    let mut last_ends = [course.start; N];
    let mut open = [true; N];
    let step = simulator.step();
    let end = course.start + quota.limit;
    let mut time = course.start;
    let mut gaps = simulator.sampling.iter().cycle();
    for slice in 1_u32.. {
        let mut found = |lane: usize, cycle: Cycle| {
            if open[lane] {
                counts[lane] = counts[lane] + 1;
                last_ends[lane] = cycle.end;
                if counts[lane] > quota.transient {
                    lanes.rows[lane].extend(cycle.row());
                }
                open[lane] = counts[lane] < quota.transient + quota.least
                    || cycle.end - course.start < quota.duration;
            }
        };
        let mut sample = |states: Samples<N>| {
            let (samples, signals) = observer.signals(states, course);
            detector.push(samples, signals, &mut found);
        };
        if let Some(gap) = gaps.next() {
            time = end.min(time + gap);
            path.advance(time, course);
            sample(Samples::one(time, path.states()));
        } else {
            time = end.min(course.start + f64::from(slice) * SLICE * step);
            path.stream(time, step, course, sample);
        }
        for lane in 0..N {
            let is_short = time >= end && counts[lane] < quota.transient + quota.least;
            lanes.statuses[lane] = match path.failure(lane) {
                _ if !open[lane] => continue,
                Some(failure) => Status::Failed(failure),
                None if is_short || time - last_ends[lane] > quota.patience => Status::NoCycles,
                None => continue,
            };
            open[lane] = false;
        }
        if time >= end || !open.contains(&true) {
            break;
        } else if slice % 64 == 0 {
            context.pause().await?;
        }
    }
    Ok(())
}
