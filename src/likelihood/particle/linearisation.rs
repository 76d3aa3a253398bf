//! A linear, normal picture of how the rows at the end of a leg depend on the states after each step of it.
//!
//! It is made along one reference run, by the backward filter of van der Meulen and Schauer (2017).

use super::lanes::Lanes;
use crate::kernel::LANES;
use crate::math::dot;
use crate::optim::add_scaled;
use crate::solve::TrialStep;

/// A state is nudged by this share of its size, or by this much if it has none.
const RELATIVE_NUDGE: f64 = 1e-4;
const ABSOLUTE_NUDGE: f64 = 1e-7;
/// A power of two, since noises are f32.
pub const NOISE_NUDGE: f32 = 1.0 / 64.0;

/// One run through a leg, with the derivatives of each step.
#[derive(Default)]
pub struct Reference {
    pub steps: usize,
    /// The states after each step.
    path: Vec<f64>,
    /// The noises of each step.
    noises: Vec<f64>,
    /// For each step, and each state and then each noise, the derivatives of the states after it.
    slopes: Vec<f64>,
    nudged: Vec<Lanes>,
    nudged_noises: Vec<[f32; LANES]>,
    after: Vec<Lanes>,
}

pub fn nudge_of(size: f64) -> f64 {
    match size.abs() {
        0.0 => ABSOLUTE_NUDGE,
        size => RELATIVE_NUDGE * size,
    }
}

impl Reference {
    pub fn clear(&mut self) {
        self.steps = 0;
        self.path.clear();
        self.noises.clear();
        self.slopes.clear();
    }

    /// Adds a step whose lanes are all the same. The first lane stays as it is, and each other nudges one input.
    pub fn record(&mut self, states: &[Lanes], noises: &[[f32; LANES]], step: TrialStep<LANES>) {
        let inputs = states.len() + noises.len();
        self.after.resize(states.len(), [0.0; LANES]);
        for first in (0..inputs).step_by(LANES - 1) {
            states.clone_into(&mut self.nudged);
            noises.clone_into(&mut self.nudged_noises);
            let lanes = (1..LANES).zip(first..inputs);
            let mut nudges = [f64::from(NOISE_NUDGE); LANES];
            for (lane, input) in lanes.clone() {
                if let Some(noise) = input.checked_sub(states.len()) {
                    self.nudged_noises[noise][lane] += NOISE_NUDGE;
                } else {
                    nudges[lane] = nudge_of(states[input][0]);
                    self.nudged[input][lane] += nudges[lane];
                }
            }
            step(&self.nudged, &self.nudged_noises, &mut self.after);
            for (lane, _) in lanes {
                let slopes = self
                    .after
                    .iter()
                    .map(|it| (it[lane] - it[0]) / nudges[lane]);
                self.slopes.extend(slopes);
            }
        }
        self.path.extend(self.after.iter().map(|state| state[0]));
        self.noises
            .extend(noises.iter().map(|noise| f64::from(noise[0])));
        self.steps += 1;
    }

    pub fn is_finite(&self) -> bool {
        self.slopes.iter().all(|slope| slope.is_finite())
    }

    /// The states after its last step.
    pub fn end(&self) -> &[f64] {
        &self.path[self.path.len() - self.after.len()..]
    }
}

/// After any step, the targets are normal about `centres at the reference's end + offsets + gains × states`.
#[derive(Default)]
pub struct Linearisation {
    states: usize,
    noises: usize,
    targets: usize,
    /// The reference's, step after step, like those below.
    reference_noises: Vec<f64>,
    gains: Vec<f64>,
    offsets: Vec<f64>,
    /// The Cholesky factors of the covariances.
    roots: Vec<f64>,
    /// The variance that each step of the reference gives each target.
    step_variances: Vec<f64>,
}

/// The part of a linearisation for one step.
pub struct AfterStep<'a> {
    pub noises: &'a [f64],
    /// A row for each target, as has `root`.
    pub gains: &'a [f64],
    pub offsets: &'a [f64],
    pub root: &'a [f64],
    pub step_variances: &'a [f64],
}

impl Linearisation {
    /// `gains` has a row for each target: its derivatives by the states at the reference's end.
    pub fn fit(&mut self, reference: &Reference, gains: &[f64], variances: &[f64]) {
        let targets = variances.len();
        let states = gains.len() / targets;
        let noises = reference.noises.len() / reference.steps;
        self.states = states;
        self.noises = noises;
        self.targets = targets;
        self.reference_noises.clone_from(&reference.noises);
        self.gains.resize(reference.steps * gains.len(), 0.0);
        self.offsets.resize(reference.steps * targets, 0.0);
        self.step_variances.resize(reference.steps * targets, 0.0);
        self.roots.resize(reference.steps * targets * targets, 0.0);

        let mut gains = gains.to_vec();
        let mut covariance = vec![0.0; targets * targets];
        for (target, &variance) in variances.iter().enumerate() {
            covariance[target * targets + target] = variance;
        }
        // What the reference's later noises add to the targets, which a particle's do not on average.
        let mut later = vec![0.0; targets];
        // How the targets depend on one step's states, and then on its noises.
        let mut through = vec![0.0; targets * (states + noises)];
        for step in (0..reference.steps).rev() {
            let after = &reference.path[step * states..][..states];
            let slopes = &reference.slopes[step * states * (states + noises)..];
            self.gains[step * gains.len()..][..gains.len()].copy_from_slice(&gains);
            cholesky(
                &covariance,
                &mut self.roots[step * covariance.len()..],
                targets,
            );
            let rows = gains.chunks_exact_mut(states);
            for (target, (gain, through)) in
                rows.zip(through.chunks_mut(states + noises)).enumerate()
            {
                self.offsets[step * targets + target] = -later[target] - dot(gain, after);
                for (entry, slopes) in through.iter_mut().zip(slopes.chunks_exact(states)) {
                    *entry = dot(gain, slopes);
                }
                gain.copy_from_slice(&through[..states]);
                self.step_variances[step * targets + target] =
                    dot(&through[states..], &through[states..]);
                later[target] += dot(&through[states..], &reference.noises[step * noises..]);
            }
            let by_noises = || through.chunks(states + noises).map(|row| &row[states..]);
            for (row, left) in covariance.chunks_exact_mut(targets).zip(by_noises()) {
                for (entry, right) in row.iter_mut().zip(by_noises()) {
                    *entry += dot(left, right);
                }
            }
        }
    }

    pub fn after(&self, step: usize) -> AfterStep<'_> {
        fn part(all: &[f64], step: usize, size: usize) -> &[f64] {
            &all[step * size..][..size]
        }
        AfterStep {
            noises: part(&self.reference_noises, step, self.noises),
            gains: part(&self.gains, step, self.targets * self.states),
            offsets: part(&self.offsets, step, self.targets),
            step_variances: part(&self.step_variances, step, self.targets),
            root: part(&self.roots, step, self.targets * self.targets),
        }
    }

    /// The squared distance from its reference's noises to another's.
    pub fn distance_to(&self, reference: &Reference) -> f64 {
        let mut gap = reference.noises.clone();
        add_scaled(&mut gap, -1.0, &self.reference_noises);
        dot(&gap, &gap)
    }
}

/// Writes the lower triangular root of a square matrix. Its diagonal is not all positive unless the matrix is.
fn cholesky(matrix: &[f64], root: &mut [f64], size: usize) {
    for row in 0..size {
        root[row * size..][..size].fill(0.0);
        for column in 0..=row {
            let earlier = dot(&root[row * size..][..column], &root[column * size..]);
            let left = matrix[row * size + column] - earlier;
            root[row * size + column] = match column == row {
                true => left.sqrt(),
                false => left / root[column * size + column],
            };
        }
    }
}
