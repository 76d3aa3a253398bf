//! Finds the longest step whose measured error is small, by pilot runs that halve it on the same noise.
//!
//! The error of a step is the gap between a run with it and the mean of the two antithetic runs with half of it, in
//! units of how much the state varies over the run. The local error is that over windows of a few steps, each from a
//! common state, and must be small. The global error is that over the whole run, and is made small if that is cheap.

use super::time_scale::MOST_AUTOMATIC_STEPS;
use crate::kernel::LANES;
use crate::math::{Seed, quantile, round_step, sorted};
use crate::problem::{AncestralSampler, Condition, Points, Problem};
use crate::solve::{Halving, Propagator, Schedule, Sde, Side, Stepping, Switch, Switches};

/// Long enough for an error to show, and too short for chaos or a rare hop to magnify it.
const WINDOW_STEPS: f64 = 64.0;
/// A window at a stop begins this many steps before it, and serves any other stop in its first half.
const STEPS_BEFORE_A_STOP: f64 = 16.0;
/// Windows are spread evenly over the run, at its first stops, and at its switches: three for each lane.
const EVEN_WINDOWS: usize = 16;
const FIRST_STOPS: usize = 16;
const MOST_SWITCHES: usize = 3 * LANES;
/// How many times the runs are compared in a window.
const LOOKS: f64 = 32.0;

/// At this, a linear model's rates and variances are right to under 1%.
const LOCAL: Tolerance = Tolerance {
    error: 0.01,
    share_of_runs: 0.9,
};
/// Well under the noise of most data. A run near a threshold may part from its twin at any step, so fewer must agree.
const GLOBAL: Tolerance = Tolerance {
    error: 0.005,
    share_of_runs: 0.75,
};
/// Where the noise moves a state less than its drift does, the error must be small beside the noise too: 1% of it.
const SPREADS_IN_A_SCALE: f64 = 2.0;
/// But a noise that is next to none tightens the tolerance no further than to this share.
const LEAST_SCALE: f64 = 0.01;
/// The global error is pursued up to this many steps in a run.
const STEP_BUDGET: f64 = 32_768.0;
/// Runs at one point are few, and are read as the answer, so they can afford more.
const STEP_BUDGET_AT_ONE_POINT: f64 = 65_536.0;
/// Runs that are still this far apart then have parted for good, and shorter steps buy nothing.
const PARTED: f64 = 0.1;
/// A state that varies by less than this share of its size is steady. The noises are good to about 1e-7.
const LEAST_VARIATION: f64 = 1e-6;

/// A `when` acts half a step late on average, which is then 0.5% of the time between its events.
const STEPS_BETWEEN_EVENTS: f64 = 100.0;

/// A pilot runs about this many instructions between its windows, some 20 ms, and leaps over the rest of a long run.
const PILOT_INSTRUCTIONS: f64 = 8e6;
const FEWEST_PILOT_STEPS: f64 = 2048.0;
const MOST_PILOT_STEPS: f64 = 262_144.0;
/// A run that also fails at a step this much shorter is taken to fail by the model's own doing.
const PROBE_REFINEMENT: f64 = 16.0;
/// Where some do, chance may make this many more fail.
const CHANCE_FAILURES: usize = 2;
/// Replicates are much alike, so a few stand for all.
const MOST_CONDITIONS: usize = 3;

#[derive(Clone, Copy)]
struct Tolerance {
    error: f64,
    share_of_runs: f64,
}

/// A round step, no longer than that of `first`, for runs at `points`. A run without rows lasts `duration`.
pub fn accurate_step(problem: &Problem, points: &Points, first: Stepping, duration: f64) -> f64 {
    let mut conditions: Vec<_> = problem.conditions.iter().collect();
    conditions.sort_by(|a, b| b.schedule.span().total_cmp(&a.schedule.span()));
    conditions.retain(|condition| condition.schedule.span() > 0.0 || problem.span() == 0.0);
    let mut sde = Sde::new(&problem.model, first);
    let mut step = first.step;
    let is_one_point = points.count == 1 || problem.model.unknowns.is_empty();
    let budget = if is_one_point {
        STEP_BUDGET_AT_ONE_POINT
    } else {
        STEP_BUDGET
    };
    let stride = conditions.len().div_ceil(MOST_CONDITIONS);
    for condition in conditions.into_iter().step_by(stride) {
        let mut pilot = Pilot::new(problem, condition, points, duration, &mut sde);
        if !problem.model.tests().is_empty() {
            step = pilot.resolving_events(step);
        }
        step = pilot.locally_accurate(step);
        // Each cycle is measured from its own beginning, so an error of phase does not build up.
        if problem.model.cycles.is_none() {
            step = pilot.globally_accurate(step, budget);
        }
    }
    step
}

/// The next of 1, 0.5, 0.2, 0.1 and so on.
fn shorter(step: f64) -> f64 {
    round_step(step / 2.0)
}

/// One condition's runs, a point in each lane.
struct Pilot<'a> {
    sde: &'a mut Sde<LANES>,
    schedule: Schedule,
    values: Vec<[f64; LANES]>,
    switches: Vec<Switch>,
    affordable_steps: f64,
    seed: Seed,
}

impl<'a> Pilot<'a> {
    fn new(
        problem: &Problem,
        condition: &Condition,
        points: &Points,
        duration: f64,
        sde: &'a mut Sde<LANES>,
    ) -> Self {
        let model = &problem.model;
        let seed = Seed(0).stage("step");
        let mut values = vec![[0.0; LANES]; model.run_variables().len()];
        let lanes = std::array::from_fn(|lane| points.get(lane % points.count));
        condition.bind(lanes, &mut values);
        AncestralSampler::of_draws(model).fill_lanes(&mut values, &mut seed.rng());
        let mut switches = Switches::new(model);
        switches.fix(&values);
        let schedule = &condition.schedule;
        let end = if schedule.span() > 0.0 {
            schedule.end()
        } else {
            schedule.start + duration
        };
        Self {
            affordable_steps: (PILOT_INSTRUCTIONS / sde.instructions() as f64)
                .clamp(FEWEST_PILOT_STEPS, MOST_PILOT_STEPS),
            sde,
            schedule: schedule.at(vec![end]),
            values,
            switches: switches.all().to_vec(),
            seed,
        }
    }

    /// Two runs whose events fall a step apart cannot be compared, so the step must suit how often those come instead.
    fn resolving_events(&mut self, longest: f64) -> f64 {
        let span = self.schedule.span();
        let mut step = round_step(longest);
        while shorter(step) > span / MOST_AUTOMATIC_STEPS {
            self.begin(step);
            self.sde
                .advance(self.schedule.end(), Side::After, &self.schedule);
            let counts = sorted(self.sde.reactions().map(f64::from));
            let interval = span / (1.0 + quantile(&counts, LOCAL.share_of_runs));
            if step * STEPS_BETWEEN_EVENTS <= interval {
                break;
            }
            step = shorter(step);
        }
        step
    }

    fn locally_accurate(&mut self, longest: f64) -> f64 {
        let shortest = self.schedule.span() / MOST_AUTOMATIC_STEPS;
        // Halving cannot show a forcing that both steps alias.
        let intervals = self.switches.iter().map(|switch| switch.every);
        let longest = intervals
            .filter(|&every| every > 0.0)
            .fold(longest, f64::min);
        let mut step = round_step(longest);
        let mut own_failures = None;
        while step > shortest {
            let errors = self.local_errors(step);
            let failures = errors.failures();
            let is_stable = failures == 0
                || failures <= *own_failures.get_or_insert_with(|| self.own_failures(step));
            if is_stable && errors.quantile(LOCAL) <= LOCAL.error {
                break;
            }
            step = shorter(step);
        }
        step
    }

    /// How many lanes may fail with no blame on the step.
    fn own_failures(&mut self, step: f64) -> usize {
        let probe = (step / PROBE_REFINEMENT).min(self.schedule.span() / self.affordable_steps);
        match self.local_errors(probe).failures() {
            0 => 0,
            failures => failures + CHANCE_FAILURES,
        }
    }

    fn globally_accurate(&mut self, longest: f64, budget: f64) -> f64 {
        let shortest = self.schedule.span() / budget.min(self.affordable_steps);
        let mut step = longest;
        while shorter(step) >= shortest {
            let mut errors = self.begin(step);
            let starts = self.sde.states().to_vec();
            let ends = [self.schedule.start, self.schedule.end()];
            let runs = self.compare(ends, step, &starts);
            errors.add_window(&runs);
            let error = errors.quantile(GLOBAL);
            self.seed = self.seed.item(0);
            let with_other_noise = self.looks(ends, step, &starts, Halving::Whole);
            errors.add_spread(&runs[2], &with_other_noise);
            if errors.quantile(GLOBAL) <= GLOBAL.error {
                break;
            }
            step = shorter(step);
            if shorter(step) < shortest && error > PARTED {
                return longest;
            }
        }
        step
    }

    fn begin(&mut self, step: f64) -> Errors {
        let schedule = &self.schedule;
        self.sde.set_step(step);
        self.sde.begin(&self.values, schedule, self.seed);
        self.sde.advance(schedule.start, Side::After, schedule);
        Errors::new(self.sde.states())
    }

    fn local_errors(&mut self, step: f64) -> Errors {
        let mut errors = self.begin(step);
        let end = self.schedule.end();
        let length = WINDOW_STEPS * step;
        let share_run = (self.affordable_steps * step / self.schedule.span()).min(1.0);
        for wanted in self.window_starts(step) {
            let now = self.sde.time();
            if now >= end {
                break;
            } else if wanted + length / 2.0 < now {
                continue;
            }
            let from = wanted.max(now);
            let reached = if share_run < 1.0 {
                now + share_run * (from - now)
            } else {
                from
            };
            self.sde.advance(reached, Side::After, &self.schedule);
            let states = self.sde.states().to_vec();
            errors.add_window(&self.compare([from, end.min(from + length)], step, &states));
        }
        errors
    }

    /// Ascending.
    fn window_starts(&self, step: f64) -> Vec<f64> {
        let schedule = &self.schedule;
        let room = (schedule.span() - WINDOW_STEPS * step).max(0.0);
        let even = (0..EVEN_WINDOWS)
            .map(|window| schedule.start + room * window as f64 / (EVEN_WINDOWS - 1) as f64);
        let next_stop = |&time: &f64| Some(schedule.next_stop(time, &self.switches));
        let stops = std::iter::successors(Some(schedule.start), next_stop).take(FIRST_STOPS);
        let switches = self.switches.iter().map(|switch| switch.time);
        let at_stops = stops
            .chain(switches.take(MOST_SWITCHES))
            .filter(|time| (schedule.start..schedule.end()).contains(time))
            .map(|time| time - STEPS_BEFORE_A_STOP * step);
        sorted(even.chain(at_stops))
    }

    /// Runs from these states on one new noise: twice in halved steps, and last in whole ones.
    fn compare(&mut self, ends: [f64; 2], step: f64, states: &[[f64; LANES]]) -> [Looks; 3] {
        self.seed = self.seed.item(0);
        [Halving::Bridged, Halving::Antithetic, Halving::Whole]
            .map(|halving| self.looks(ends, step, states, halving))
    }

    fn looks(
        &mut self,
        [from, to]: [f64; 2],
        step: f64,
        states: &[[f64; LANES]],
        halving: Halving,
    ) -> Looks {
        let stride = ((to - from) / step / LOOKS).ceil() * step;
        let looks = ((to - from) / stride).round() as usize;
        self.sde
            .resume(from, states, halving, &self.schedule, self.seed);
        self.sde.ignore_tests(true);
        let mut seen = Looks::new();
        for time in (1..looks)
            .map(|look| from + look as f64 * stride)
            .chain([to])
        {
            self.sde.advance(time, Side::After, &self.schedule);
            seen.extend_from_slice(self.sde.states());
        }
        self.sde.ignore_tests(false);
        seen
    }
}

/// A block's states at one time after another.
type Looks = Vec<[f64; LANES]>;

/// What the windows so far have shown of each state in each lane.
struct Errors(Vec<[Tally; LANES]>);

#[derive(Clone, Copy)]
struct Tally {
    /// Welford's sums of the values that were seen.
    count: f64,
    mean: f64,
    squares: f64,
    /// The greatest mean square error of any window. NaN once a run has failed.
    worst: f64,
    /// The sd between runs with different noise. Infinity if it has not been measured, or no noise reaches the state.
    spread: f64,
}

impl Errors {
    fn new(starts: &[[f64; LANES]]) -> Self {
        let tally = |start| Tally {
            count: 1.0,
            mean: start,
            squares: 0.0,
            worst: 0.0,
            spread: f64::INFINITY,
        };
        Self(starts.iter().map(|lanes| lanes.map(tally)).collect())
    }

    fn add_window(&mut self, [bridged, antithetic, whole]: &[Looks; 3]) {
        let states = self.0.len();
        let looks = (whole.len() / states) as f64;
        for (state, tallies) in self.0.iter_mut().enumerate() {
            for (lane, tally) in tallies.iter_mut().enumerate() {
                let mut mean_square = 0.0;
                for at in (state..whole.len()).step_by(states) {
                    let halved = (bridged[at][lane] + antithetic[at][lane]) / 2.0;
                    let error = whole[at][lane] - halved;
                    mean_square += error * error / looks;
                    tally.see(halved);
                }
                if mean_square.is_nan() || mean_square > tally.worst {
                    tally.worst = mean_square;
                }
            }
        }
    }

    /// From two runs that differ only in their noise.
    fn add_spread(&mut self, one: &Looks, other: &Looks) {
        let states = self.0.len();
        let looks = (one.len() / states) as f64;
        for (state, tallies) in self.0.iter_mut().enumerate() {
            for (lane, tally) in tallies.iter_mut().enumerate() {
                let places = (state..one.len()).step_by(states);
                let gaps = places.map(|at| one[at][lane] - other[at][lane]);
                let variance = gaps.map(|gap| gap * gap).sum::<f64>() / (2.0 * looks);
                if variance > 0.0 {
                    tally.spread = variance.sqrt();
                }
            }
        }
    }

    /// The error of the worst state in each lane that has not failed.
    fn of_sound_lanes(&self) -> impl Iterator<Item = f64> {
        (0..LANES).filter_map(|lane| {
            let mut errors = self.0.iter().map(|tallies| tallies[lane].relative_error());
            errors.try_fold(0.0, |worst, error| {
                error.is_finite().then(|| error.max(worst))
            })
        })
    }

    fn failures(&self) -> usize {
        LANES - self.of_sound_lanes().count()
    }

    /// The error that the tolerance's share of the runs stay within.
    fn quantile(&self, tolerance: Tolerance) -> f64 {
        match &sorted(self.of_sound_lanes())[..] {
            [] => 0.0,
            errors => quantile(errors, tolerance.share_of_runs),
        }
    }
}

impl Tally {
    fn see(&mut self, value: f64) {
        let before = value - self.mean;
        self.count += 1.0;
        self.mean += before / self.count;
        self.squares += before * (value - self.mean);
    }

    fn relative_error(&self) -> f64 {
        let sd = (self.squares / self.count).sqrt();
        let scale = sd.min((SPREADS_IN_A_SCALE * self.spread).max(LEAST_SCALE * sd));
        self.worst.sqrt() / (scale + LEAST_VARIATION * self.mean.abs() + f64::MIN_POSITIVE)
    }
}
