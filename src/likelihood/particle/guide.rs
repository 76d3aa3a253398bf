//! Guided proposals: each step's normal numbers are drawn given the next rows, and the weights make up for it.
//!
//! The rows are taken to be linear in the step's noises z, with a normal error for the later steps and the measurement:
//! r = C z + L e. Then (z, e) given r is a standard normal point moved the least distance onto that plane. The last
//! step before a row that is observed with `=` is solved for instead, and gives its density by a change of variables.
//! A poor linearisation adds to the variance of the weights, but never to their bias.

use super::lanes::{Lanes, add_scaled, dot, orthonormalise, project};
use super::linearisation::{Linearisation, NOISE_NUDGE, Reference, nudge_of};
use super::measurement::{Arrival, Measurement};
use super::plan::{Leg, Plan};
use crate::kernel::LANES;
use crate::math::{Normals, Seed, elementary};
use crate::solve::{Guide, TrialStep};
use std::array::from_fn;

/// A measurement's variance is taken to be this many times what it is, since too narrow a proposal has wild weights.
const INFLATION: f64 = 1.3;
/// A particle's later steps are taken to have at most this many times the variance of the reference's.
const MOST_EXCESS: f64 = 100.0;
/// Stands for an infinite variance, in squares of the value.
const VAGUE: f64 = 1e12;
/// A reference is run again while its noises move by more than this squared distance.
const SETTLED: f64 = 4.0;
/// Newton's method ends at a correction of this many sds, whose square is below the rounding of the noises.
const LANDED: f64 = 1e-3;
const MOST_CORRECTIONS: usize = 24;
/// In sds. A longer correction could overshoot far into an exponential.
const LONGEST_CORRECTION: f64 = 3.0;
/// A particle that has landed is within this many of its last step's sds from the row, and this share of the value.
const LANDING_SDS: f64 = 1e-2;
const LANDING_SHARE: f64 = 1e-12;

/// One cell at the end of a leg.
struct Target {
    row: usize,
    column: usize,
    value: f64,
}

/// What is kept from step to step and from block to block.
pub struct Guidance {
    is_exact: Vec<bool>,
    /// Those of exact columns come first.
    targets: Vec<Target>,
    exact: usize,
    /// How many steps the leg has, once that is known.
    steps: usize,
    reference: Reference,
    /// Nothing until a reference run has finished.
    linearisation: Option<Linearisation>,
    /// The states at the end of its reference, in every lane.
    end: Vec<Lanes>,
    normals: Normals,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    /// The block's centres of the targets, were it to end where the reference did.
    ends: Vec<Lanes>,
    noises: Vec<[f32; LANES]>,
    after: Vec<Lanes>,
    /// The targets' centres after a trial step.
    centres: Vec<Lanes>,
    rows: Vec<Lanes>,
    sides: Vec<Lanes>,
    point: Vec<Lanes>,
    /// How far from each exact target a particle may land.
    tolerances: Vec<Lanes>,
}

impl Guidance {
    pub fn new(is_exact: Vec<bool>) -> Self {
        Self {
            is_exact,
            targets: Vec::new(),
            exact: 0,
            steps: 0,
            reference: Reference::default(),
            linearisation: None,
            end: Vec::new(),
            normals: Normals::new(Seed(0)),
            scratch: Scratch::default(),
        }
    }

    pub fn begin(&mut self, seed: Seed) {
        self.normals = Normals::new(seed);
    }

    /// Turns to a leg, and says whether it ends at any value.
    pub fn aim(&mut self, plan: &Plan, leg: &Leg) -> bool {
        self.targets.clear();
        for row in leg.rows.clone() {
            let cells = plan.cells(row).iter().enumerate();
            let present = cells.filter(|(_, value)| !value.is_nan());
            self.targets
                .extend(present.map(|(column, &value)| Target { row, column, value }));
        }
        self.targets
            .sort_by_key(|target| !self.is_exact[target.column]);
        self.exact = self
            .targets
            .partition_point(|target| self.is_exact[target.column]);
        self.steps = 0;
        self.linearisation = None;
        !self.targets.is_empty()
    }

    /// The guide of one block through the leg. A reference's lanes must be all the same, and have no noise.
    pub fn steering<'a>(
        &'a mut self,
        measurement: &'a mut Measurement,
        arrival: Arrival<'a>,
        is_reference: bool,
    ) -> Steering<'a> {
        self.reference.clear();
        self.scratch.tolerances.clear();
        if self.linearisation.is_some() {
            let ends = &mut self.scratch.ends;
            centres(&self.targets, measurement, arrival, &self.end, ends);
        }
        Steering {
            guidance: self,
            measurement,
            arrival,
            is_reference,
            step: 0,
            log_weights: [0.0; LANES],
            factors: [1.0; LANES],
        }
    }

    /// Linearises about the reference run just made, and says whether another is not worth making.
    pub fn linearise(&mut self, measurement: &mut Measurement, arrival: Arrival) -> bool {
        let reference = &self.reference;
        self.steps = reference.steps;
        if reference.steps == 0 || !reference.is_finite() {
            return true;
        }
        let end = reference.end();
        self.end.clear();
        self.end.extend(end.iter().map(|&state| [state; LANES]));
        let mut gains = vec![0.0; self.targets.len() * end.len()];
        let mut variances = vec![0.0; self.targets.len()];
        let nudged = &mut self.scratch.after;
        for first in (0..end.len()).step_by(LANES - 1) {
            let lanes = (1..LANES).zip(first..end.len());
            nudged.clone_from(&self.end);
            for (lane, state) in lanes.clone() {
                nudged[state][lane] += nudge_of(end[state]);
            }
            for (index, target) in self.targets.iter().enumerate() {
                measurement.look(arrival, target.row, nudged);
                let [centre, variance] = &measurement.moments()[target.column];
                let vague = VAGUE * (1.0 + target.value * target.value);
                variances[index] = (INFLATION * variance[0]).min(vague);
                for (lane, state) in lanes.clone() {
                    gains[index * end.len() + state] =
                        (centre[lane] - centre[0]) / nudge_of(end[state]);
                }
            }
        }
        let earlier = self.linearisation.as_ref();
        let is_settled = earlier.is_some_and(|earlier| earlier.distance_to(reference) < SETTLED);
        let linearisation = self.linearisation.get_or_insert_default();
        linearisation.fit(reference, &gains, &variances);
        is_settled
    }
}

/// Sets `out` to each target's centre for particles that end at these states.
fn centres(
    targets: &[Target],
    measurement: &mut Measurement,
    arrival: Arrival,
    states: &[Lanes],
    out: &mut Vec<Lanes>,
) {
    out.clear();
    for of_row in targets.chunk_by(|a, b| a.row == b.row) {
        measurement.look(arrival, of_row[0].row, states);
        let moments = measurement.moments();
        out.extend(of_row.iter().map(|target| moments[target.column][0]));
    }
}

pub struct Steering<'a> {
    guidance: &'a mut Guidance,
    measurement: &'a mut Measurement,
    arrival: Arrival<'a>,
    is_reference: bool,
    /// How many steps have been taken.
    step: usize,
    /// Each weight is the exponential of the one times the other, which saves a logarithm at each step.
    log_weights: Lanes,
    factors: Lanes,
}

impl Guide<LANES> for Steering<'_> {
    fn steer(&mut self, states: &[Lanes], noises: &mut [[f32; LANES]], step: TrialStep<LANES>) {
        if self.is_reference {
            noises.fill([0.0; LANES]);
        }
        let guidance = &*self.guidance;
        if self.step + 1 == guidance.steps && guidance.exact > 0 {
            self.land(states, noises, step);
        } else if self.step < guidance.steps && guidance.linearisation.is_some() {
            self.approach(states, noises, step);
        }
        if self.is_reference {
            self.guidance.reference.record(states, noises, step);
        }
        self.step += 1;
    }
}

impl Steering<'_> {
    /// The logs of the weights of particles that have ended at these states, with the density of any exact cells.
    pub fn finish(self, states: &[Lanes]) -> Lanes {
        let mut logs = [0.0; LANES];
        elementary::log_each::<false>(&self.factors, &mut logs);
        let mut logs: Lanes =
            from_fn(
                |lane| match elementary::is_positive_and_normal(self.factors[lane]) {
                    true => logs[lane] + self.log_weights[lane],
                    false => f64::NEG_INFINITY,
                },
            );
        let exact = &self.guidance.targets[..self.guidance.exact];
        let scratch = &mut self.guidance.scratch;
        centres(
            exact,
            self.measurement,
            self.arrival,
            states,
            &mut scratch.centres,
        );
        // Without a last step to steer, there is no tolerance.
        scratch.tolerances.resize(exact.len(), [f64::NAN; LANES]);
        for (index, target) in exact.iter().enumerate() {
            for (lane, log) in logs.iter_mut().enumerate() {
                let miss = (scratch.centres[index][lane] - target.value).abs();
                let has_landed = miss <= scratch.tolerances[index][lane];
                *log = if has_landed { *log } else { f64::NEG_INFINITY };
            }
        }
        logs
    }

    /// Sets the scratch's centres of the first `count` targets, after a step with the scratch's noises.
    fn predict(&mut self, count: usize, states: &[Lanes], step: TrialStep<LANES>) {
        let Guidance {
            targets,
            steps,
            linearisation,
            scratch,
            ..
        } = &mut *self.guidance;
        scratch.after.resize(states.len(), [0.0; LANES]);
        step(states, &scratch.noises, &mut scratch.after);
        let Some(linearisation) = linearisation.as_ref().filter(|_| self.step + 1 < *steps) else {
            let out = &mut scratch.centres;
            return centres(
                &targets[..count],
                self.measurement,
                self.arrival,
                &scratch.after,
                out,
            );
        };
        let linear = linearisation.after(self.step);
        scratch.centres.clear();
        for (target, gains) in linear.gains.chunks_exact(states.len()).enumerate() {
            let mut centre = scratch.ends[target].map(|end| end + linear.offsets[target]);
            for (gain, state) in gains.iter().zip(&scratch.after) {
                centre = from_fn(|lane| centre[lane] + gain * state[lane]);
            }
            scratch.centres.push(centre);
        }
    }

    /// Sets the scratch's equations C z = r for the first `count` targets, about the reference's noises. Each row has
    /// `width` entries, of which the first are for the noises.
    fn equations(
        &mut self,
        [count, width, noises]: [usize; 3],
        states: &[Lanes],
        step: TrialStep<LANES>,
    ) {
        let guidance = &mut *self.guidance;
        guidance.scratch.noises.clear();
        if let Some(linearisation) = &guidance.linearisation {
            let about = linearisation.after(self.step).noises.iter();
            guidance
                .scratch
                .noises
                .extend(about.map(|&z| [z as f32; LANES]));
        }
        guidance.scratch.noises.resize(noises, [0.0; LANES]);
        self.predict(count, states, step);
        let scratch = &mut self.guidance.scratch;
        scratch.sides.clone_from(&scratch.centres);
        scratch.rows.resize(count * width, [0.0; LANES]);
        for noise in 0..noises {
            let about = self.guidance.scratch.noises[noise];
            self.guidance.scratch.noises[noise] = about.map(|z| z + NOISE_NUDGE);
            self.predict(count, states, step);
            let scratch = &mut self.guidance.scratch;
            scratch.noises[noise] = about;
            for (target, (nudged, plain)) in scratch.centres.iter().zip(&scratch.sides).enumerate()
            {
                scratch.rows[target * width + noise] =
                    from_fn(|lane| (nudged[lane] - plain[lane]) / f64::from(NOISE_NUDGE));
            }
        }
        let scratch = &mut self.guidance.scratch;
        scratch.point.clear();
        scratch
            .point
            .extend(scratch.noises.iter().map(|z| z.map(f64::from)));
        let equations = scratch
            .sides
            .iter_mut()
            .zip(scratch.rows.chunks_exact(width));
        for ((side, row), target) in equations.zip(&self.guidance.targets) {
            let explained = dot(row, &scratch.point);
            *side = from_fn(|lane| target.value - side[lane] + explained[lane]);
        }
    }

    /// Draws the noises given the targets. A lane whose equations are not sound keeps those that it has.
    fn approach(&mut self, states: &[Lanes], noises: &mut [[f32; LANES]], step: TrialStep<LANES>) {
        let count = self.guidance.targets.len();
        let width = noises.len() + count;
        self.equations([count, width, noises.len()], states, step);
        let Guidance {
            steps,
            linearisation,
            normals,
            scratch,
            ..
        } = &mut *self.guidance;
        let linear = linearisation
            .as_ref()
            .expect("it was checked")
            .after(self.step);
        let mut root_volume = [1.0; LANES];
        scratch.point.clear();
        scratch
            .point
            .extend(noises.iter().map(|z| z.map(f64::from)));
        for (target, root) in linear.root.chunks_exact(count).enumerate() {
            let (own, errors) = scratch.rows[target * width..].split_at_mut(noises.len());
            // A particle with more noise than the reference will go on having more. Pulled as hard as the reference, it
            // would be too rare, and its weight wild.
            let usual = linear.step_variances[target];
            let scale = dot(own, own).map(|own| match usual > 0.0 && self.step + 1 < *steps {
                true => (own / usual).clamp(1.0, MOST_EXCESS).sqrt(),
                false => 1.0,
            });
            for (entry, &value) in errors.iter_mut().zip(root) {
                *entry = scale.map(|scale| scale * value);
            }
            root_volume = from_fn(|lane| root_volume[lane] * errors[target][lane]);
            let mut error = [0.0; LANES];
            if !self.is_reference {
                normals.fill(&mut error);
            }
            scratch.point.push(error.map(f64::from));
        }
        let volume = orthonormalise(&mut scratch.rows, &mut scratch.sides);
        project(&mut scratch.point, &scratch.rows, &scratch.sides);
        let (drawn, errors) = scratch.point.split_at(noises.len());
        let before = dot(&scratch.sides, &scratch.sides);
        let after = dot(errors, errors);
        let factors: Lanes = from_fn(|lane| root_volume[lane] / volume[lane]);
        let is_sound: [bool; LANES] =
            from_fn(|lane| factors[lane] > 0.0 && before[lane] < f64::INFINITY);
        for lane in 0..LANES {
            let gain = 0.5 * (after[lane] - before[lane]);
            self.log_weights[lane] += if is_sound[lane] { gain } else { 0.0 };
            self.factors[lane] *= if is_sound[lane] { factors[lane] } else { 1.0 };
        }
        for (noise, drawn) in noises.iter_mut().zip(drawn) {
            *noise = from_fn(|lane| {
                if is_sound[lane] {
                    drawn[lane] as f32
                } else {
                    noise[lane]
                }
            });
        }
    }

    /// Keeps the part of the noises that does not move the exact targets, and finds the rest by Newton's method.
    fn land(&mut self, states: &[Lanes], noises: &mut [[f32; LANES]], step: TrialStep<LANES>) {
        let count = self.guidance.exact;
        let width = noises.len();
        self.equations([count, width, width], states, step);
        let scratch = &mut self.guidance.scratch;
        for (row, target) in scratch.rows.chunks_exact(width).zip(&self.guidance.targets) {
            let rounding = LANDING_SHARE * target.value.abs();
            scratch
                .tolerances
                .push(dot(row, row).map(|it| LANDING_SDS * it.sqrt() + rounding));
        }
        orthonormalise(&mut scratch.rows, &mut scratch.sides);
        let directions = scratch.rows.clone();
        // The noises along each of those.
        let along = directions
            .chunks_exact(width)
            .map(|it| dot(it, &scratch.point));
        let mut along: Vec<_> = along.collect();
        let mut point: Vec<_> = noises.iter().map(|z| z.map(f64::from)).collect();
        let mut correction = scratch.sides.clone();
        add_scaled(&mut correction, &[-1.0; LANES], &along);
        let mut volume = [f64::NAN; LANES];
        let mut lengths = dot(&correction, &correction).map(f64::sqrt);
        for attempt in 0..=MOST_CORRECTIONS {
            let sizes = dot(&along, &along);
            let shares = from_fn(|lane| {
                (LONGEST_CORRECTION.max(sizes[lane].sqrt()) / lengths[lane]).min(1.0)
            });
            add_scaled(&mut along, &shares, &correction);
            project(&mut point, &directions, &along);
            let is_done = attempt > 0 && !lengths.iter().any(|&length| length > LANDED);
            if is_done || attempt == MOST_CORRECTIONS {
                break;
            }
            volume = self.correction(&point, &directions, states, step, &mut correction);
            lengths = dot(&correction, &correction).map(f64::sqrt);
        }
        let squares = dot(&along, &along);
        let log_peak = -0.5 * count as f64 * libm::log(std::f64::consts::TAU);
        for lane in 0..LANES {
            self.log_weights[lane] += match lengths[lane] <= LANDED {
                true => log_peak - 0.5 * squares[lane],
                false => f64::NEG_INFINITY,
            };
            self.factors[lane] /= volume[lane];
        }
        for (noise, found) in noises.iter_mut().zip(point) {
            *noise = found.map(|z| z as f32);
        }
    }

    /// Writes Newton's correction to the noises at `point` along `directions`, and returns the Jacobian's determinant.
    fn correction(
        &mut self,
        point: &[Lanes],
        directions: &[Lanes],
        states: &[Lanes],
        step: TrialStep<LANES>,
        correction: &mut [Lanes],
    ) -> Lanes {
        let count = correction.len();
        let nudge = f64::from(NOISE_NUDGE);
        let mut predict_at = |this: &mut Self, direction: &[Lanes], distance: f64| {
            let noises = this.guidance.scratch.noises.iter_mut();
            for ((noise, z), along) in noises.zip(point).zip(direction) {
                *noise = from_fn(|lane| (z[lane] + distance * along[lane]) as f32);
            }
            this.predict(count, states, step);
        };
        self.guidance.scratch.rows.clear();
        self.guidance
            .scratch
            .rows
            .resize(count * count, [0.0; LANES]);
        for (column, direction) in directions.chunks_exact(point.len()).enumerate() {
            for sign in [1.0, -1.0] {
                predict_at(self, direction, sign * nudge);
                let scratch = &mut self.guidance.scratch;
                for (row, centre) in scratch.rows.chunks_exact_mut(count).zip(&scratch.centres) {
                    add_scaled(&mut row[column..], &[sign * 0.5 / nudge; LANES], &[*centre]);
                }
            }
        }
        predict_at(self, point, 0.0);
        let scratch = &mut self.guidance.scratch;
        let misses = scratch.centres.iter().zip(&self.guidance.targets);
        for (side, (centre, target)) in scratch.sides.iter_mut().zip(misses) {
            *side = centre.map(|centre| target.value - centre);
        }
        let volume = orthonormalise(&mut scratch.rows, &mut scratch.sides);
        correction.fill([0.0; LANES]);
        project(correction, &scratch.rows, &scratch.sides);
        volume
    }
}
