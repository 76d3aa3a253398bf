//! Events whose times depend on unknowns or draws, and so differ from run to run.

use super::occurrences::Pending;
use super::{Cause, Failure, Schedule, with_sensitivities};
use crate::kernel::Kernel;
use crate::math::sort_by;
use crate::model::{Model, Signature, Timing};

/// A time within this share of a map's step after one is at it.
const STEP_ROUNDING: f64 = 1e-9;

/// An event, and the lanes in which it happens now.
#[derive(Clone)]
pub struct Due<const N: usize> {
    pub time: f64,
    pub event: usize,
    /// The index of the dose whose inputs it reads.
    pub dose: Option<usize>,
    pub lanes: [bool; N],
    /// For each direction and then each lane, the derivative of its time. Empty if that is known.
    pub delays: Vec<f64>,
}

pub struct MovingEvents<const N: usize> {
    /// For each event and each of its timings. Each gives that timing's values, and then their derivatives.
    kernels: Vec<Vec<Kernel<N>>>,
    outputs: Vec<[f64; N]>,
    step_of_map: Option<f64>,
    /// In order of time, and then of the text.
    list: Vec<Due<N>>,
}

impl<const N: usize> MovingEvents<N> {
    pub fn new(model: &Model, directions: &[usize]) -> Self {
        let mut graph = None;
        let mut kernel = |timing: &Timing| {
            let graph = graph.get_or_insert_with(|| model.graph.clone());
            let outputs = with_sensitivities(graph, &timing.nodes(), 0, directions);
            let signature = Signature {
                passed: &[],
                fixed: &model.run_variables(),
                live: &model.clock_and_slopes(),
            };
            Kernel::interpreted(graph, &signature, &outputs)
        };
        let events = model.events.iter();
        let kernels = events.map(|event| event.timings().iter().map(&mut kernel).collect());
        Self {
            kernels: kernels.collect(),
            outputs: vec![[0.0; N]; 3 * (1 + directions.len())],
            step_of_map: model.map.as_ref().map(|map| map.step),
            list: Vec::new(),
        }
    }

    /// Finds the times of the runs with these variables. Says in which lanes one is not valid.
    pub fn fix(&mut self, values: &[[f64; N]], schedule: &Schedule) -> [Option<Failure>; N] {
        let mut failures = [None; N];
        self.list.clear();
        if schedule.pending.is_empty() {
            return failures;
        }
        for kernel in self.kernels.iter_mut().flatten() {
            kernel.fix(values);
        }
        for pending in &schedule.pending {
            let now = pending
                .dose
                .map_or(schedule.start, |dose| schedule.doses[dose].time);
            let kernel = &mut self.kernels[pending.event][pending.timing];
            schedule.write_clock(now, pending.dose, kernel.live());
            kernel.call(&[], &[], &mut self.outputs);
            for (lane, failure) in failures.iter_mut().enumerate() {
                if self.add_times(pending, now, lane, schedule).is_none() {
                    failure.get_or_insert(Failure {
                        time: now,
                        state: pending.event,
                        cause: Cause::InvalidEventTime,
                    });
                }
            }
        }
        sort_by(&mut self.list, |a, b| a.time.total_cmp(&b.time));
        self.list.dedup_by(|later, earlier| earlier.absorb(later));
        failures
    }

    fn add_times(
        &mut self,
        pending: &Pending,
        now: f64,
        lane: usize,
        schedule: &Schedule,
    ) -> Option<()> {
        let (own, slopes) = self.outputs.as_chunks::<3>().0.split_first()?;
        let own = Some(own.map(|lanes| lanes[lane]));
        let own = own.filter(|&[first, ..]| pending.dose.is_none() || first >= now)?;
        for (repeat, mut time) in Timing::times(own)?.enumerate() {
            if let Some(step) = self.step_of_map.filter(|_| time > schedule.start) {
                let steps = ((time - schedule.start) / step - STEP_ROUNDING).ceil();
                time = schedule.start + steps * step;
            }
            let mut delays = vec![0.0; N * slopes.len()];
            for (delays, [first, every, _]) in delays.chunks_mut(N).zip(slopes) {
                delays[lane] = first[lane] + repeat as f64 * every[lane];
            }
            self.list.push(Due {
                time: schedule.snapped(time),
                event: pending.event,
                dose: pending.dose,
                lanes: std::array::from_fn(|other| other == lane),
                delays,
            });
        }
        Some(())
    }

    /// Those of every lane.
    pub fn all(&self) -> &[Due<N>] {
        &self.list
    }

    /// How many have happened by `time`.
    pub fn count_by(&self, time: f64) -> usize {
        self.list.partition_point(|due| due.time <= time)
    }
}

impl<const N: usize> Due<N> {
    /// Takes on another's lanes, if that is the same event in other lanes.
    fn absorb(&mut self, other: &Self) -> bool {
        let is_same = (self.time, self.event, self.dose) == (other.time, other.event, other.dose);
        if !is_same || (0..N).any(|lane| self.lanes[lane] && other.lanes[lane]) {
            return false;
        }
        for (own, other) in self.lanes.iter_mut().zip(other.lanes) {
            *own |= other;
        }
        for (own, other) in self.delays.iter_mut().zip(&other.delays) {
            *own += other;
        }
        true
    }

    /// Adds `sign` times each of the states' `rates` times the delay to the sensitivities in a solution.
    ///
    /// An event that comes later by dτ meets states that have moved on by f⁻ dτ, and leaves them f⁺ dτ behind.
    pub fn carry(&self, solution: &mut [f64], rates: &[f64], sign: f64) {
        let blocks = solution.chunks_exact_mut(rates.len()).skip(1);
        for (block, delays) in blocks.zip(self.delays.chunks(N)) {
            let terms = rates.iter().zip(delays.iter().cycle());
            for (sensitivity, (rate, &delay)) in block.iter_mut().zip(terms) {
                if delay != 0.0 {
                    *sensitivity += sign * rate * delay;
                }
            }
        }
    }
}
