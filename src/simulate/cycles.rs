//! Follows a block of runs until each has its quota of cycles.

use super::detector::{Cycle, Detector};
use super::observer::{Lanes, Observer};
use super::{Quota, Simulator, Status};
use crate::error::Result;
use crate::solve::{Propagator, Samples, Schedule, Side};
use crate::work::Context;

const SLICES_BETWEEN_PAUSES: u32 = 64;
/// How many steps pass between looks at whether a block has finished.
const SLICE: f64 = 256.0;

pub async fn collect<const N: usize>(
    propagator: &mut dyn Propagator<N>,
    simulator: &Simulator,
    schedule: &Schedule,
    quota: &Quota,
    observer: &mut Observer<N>,
    lanes: &mut Lanes<N>,
    context: &Context,
) -> Result<()> {
    let mut detector = Detector::<N>::new(
        simulator
            .model()
            .cycles
            .as_ref()
            .expect("the model observes cycles"),
    );
    let mut counts = [0; N];
    let mut last_ends = [schedule.start; N];
    let mut open = [true; N];
    let step = simulator.step();
    let end = schedule.start + quota.limit;
    let mut time = schedule.start;
    let mut gaps = simulator.sampling.iter().cycle();
    for slice in 1_u32.. {
        let mut found = |lane: usize, cycle: Cycle| {
            if open[lane] {
                counts[lane] += 1;
                last_ends[lane] = cycle.end;
                if counts[lane] > quota.transient {
                    lanes.rows[lane].extend(cycle.row());
                }
                open[lane] = counts[lane] < quota.transient + quota.least
                    || cycle.end - schedule.start < quota.duration;
            }
        };
        let mut sample = |states: Samples<N>| {
            let (samples, signals) = observer.signals(states, schedule);
            detector.push(samples, signals, &mut found);
        };
        if let Some(gap) = gaps.next() {
            time = end.min(time + gap);
            propagator.advance(time, Side::After, schedule);
            sample(Samples::one(time, propagator.states()));
        } else {
            time = end.min(schedule.start + f64::from(slice) * SLICE * step);
            propagator.stream(time, step, schedule, &mut sample);
        }
        for lane in 0..N {
            let is_short = time >= end && counts[lane] < quota.transient + quota.least;
            lanes.statuses[lane] = match propagator.failure(lane) {
                _ if !open[lane] => continue,
                Some(failure) => Status::Failed(failure),
                None if is_short || time - last_ends[lane] > quota.patience => Status::NoCycles,
                None => continue,
            };
            open[lane] = false;
        }
        if time >= end || !open.contains(&true) {
            break;
        } else if slice % SLICES_BETWEEN_PAUSES == 0 {
            context.pause().await?;
        }
    }
    Ok(())
}
