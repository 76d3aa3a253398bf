//! A proposal for the last step of a map before a row: one of its continuous random numbers is solved for, so that the
//! step ends near the row however precise or surprising that is. [`super::candidates`] has the exact weights.

use super::candidates::{self, Inputs};
use super::lanes::Lanes;
use super::plan::Plan;
use super::skeleton::Skeleton;
use crate::kernel::{Kernel, LANES};
use crate::math::{Normals, Rng, Seed, mean};
use crate::model::{Model, Outcome, Signature, Variable};
use crate::solve::StepProposal;
use rand::RngExt;
use std::array::from_fn;

/// The aims' scale, in sds of the cell about its centre. A t with this scale is the best proposal for a normal.
const SCALE: f64 = 1.5;
/// A count has at least this variance, since its centre need only be near it and not on it.
const LEAST_VARIANCE_OF_COUNT: f64 = 0.25;

pub struct Inversion {
    /// See [`candidates::choice`] and [`candidates::variances`]. They have the same live variables.
    choice: Kernel<LANES>,
    variances: Kernel<LANES>,
    layout: Layout,
    places: Vec<Place>,
    is_dependent: Vec<bool>,
    targets: Vec<Target>,
    /// The target of each solution.
    solutions: Vec<usize>,
    row: usize,
    /// Whether the targets' scales are for that row.
    is_scaled: bool,
    normals: Normals,
    rng: Rng,
    outputs: Vec<Lanes>,
    log_weights: Lanes,
}

/// Where each kind of live variable begins. The step's clock comes first.
struct Layout {
    previous: usize,
    row_clock: usize,
    aims: usize,
    cells: usize,
    scales: usize,
    uniform: usize,
}

/// Where a step holds a source.
enum Place {
    Noise(usize),
    Passed(usize),
}

/// A column that is aimed at.
struct Target {
    column: usize,
    least_variance: f64,
    cell: f64,
    scale: f64,
}

impl Inversion {
    /// `passed` are the variables of the propagator's step, and `previous` the earlier states that a row reads.
    pub fn new(model: &Model, passed: &[Variable], previous: &[Variable]) -> Option<Self> {
        let mut skeleton = Skeleton::new(model)?;
        let inputs = Inputs::new(&skeleton);
        let choice = candidates::choice(&mut skeleton, &inputs);
        let variances = candidates::variances(&mut skeleton, &inputs);
        let aims: Vec<_> = skeleton.columns.iter().map(|it| it.aim).collect();
        let mut live = model.clock_variables();
        let mut append = |variables: &[Variable]| {
            live.extend(variables);
            live.len() - variables.len()
        };
        let layout = Layout {
            previous: append(previous),
            row_clock: append(&skeleton.row_clock),
            aims: append(&aims),
            cells: append(&inputs.cells),
            scales: append(&inputs.scales),
            uniform: append(&[inputs.uniform]),
        };
        let signature = Signature {
            passed,
            fixed: &model.run_variables(),
            live: &live,
        };
        let place = |variable| match variable {
            Variable::Noise(noise) => Some(Place::Noise(noise)),
            _ => passed
                .iter()
                .position(|&it| it == variable)
                .map(Place::Passed),
        };
        let places = skeleton.sources.iter().map(|it| place(it.variable));
        let targets = skeleton.columns.iter().map(|column| Target {
            column: column.index,
            least_variance: match &model.observations[column.index].outcome {
                Outcome::From(law) if !law.family.whole => 0.0,
                _ => LEAST_VARIANCE_OF_COUNT,
            },
            cell: f64::NAN,
            scale: f64::NAN,
        });
        Some(Self {
            choice: Kernel::new(&skeleton.graph, &signature, &choice),
            variances: Kernel::new(&skeleton.graph, &signature, &variances),
            layout,
            places: places.collect::<Option<_>>()?,
            targets: targets.collect(),
            solutions: skeleton.solutions.iter().map(|it| it.column).collect(),
            is_dependent: skeleton.is_dependent,
            row: 0,
            is_scaled: false,
            normals: Normals::new(Seed(0)),
            rng: Seed(0).rng(),
            outputs: vec![[0.0; LANES]; choice.len().max(variances.len())],
            log_weights: [0.0; LANES],
        })
    }

    /// How many instructions a block's step takes.
    pub fn instructions(&self) -> usize {
        self.choice.instructions()
    }

    pub fn begin(&mut self, seed: Seed) {
        self.normals = Normals::new(seed);
        self.rng = seed.stage("choice").rng();
    }

    /// Sets the run variables.
    pub fn fix(&mut self, values: &[Lanes]) {
        self.choice.fix(values);
        self.variances.fix(values);
    }

    /// Turns to a row, and says whether it has a cell to aim at.
    pub fn aim(&mut self, plan: &Plan, row: usize) -> bool {
        let Layout {
            row_clock, cells, ..
        } = self.layout;
        let live = self.choice.live();
        plan.condition.write_clock(row, &mut live[row_clock..]);
        for (target, lanes) in self.targets.iter_mut().zip(&mut live[cells..]) {
            target.cell = plan.cells(row)[target.column];
            *lanes = [target.cell; LANES];
        }
        self.row = row;
        self.is_scaled = false;
        self.targets.iter().any(|target| !target.cell.is_nan())
    }

    /// The one that it was last turned to.
    pub fn row(&self) -> usize {
        self.row
    }

    /// Readies it for a block, which has these earlier states.
    pub fn load(&mut self, previous: &[Lanes]) {
        self.choice.live()[self.layout.previous..self.layout.row_clock].copy_from_slice(previous);
        self.log_weights = [0.0; LANES];
    }

    /// Of the block that was last loaded, once it has reached the row.
    pub fn log_weights(&self) -> &Lanes {
        &self.log_weights
    }

    /// A variance depends on the size of the centre, so it is taken where solutions meet the cell, if any do. The scales
    /// must not depend on the sources that they will weigh, and do not.
    fn set_scales(&mut self, passed: &[Lanes], noises: &[[f32; LANES]]) {
        let Layout { aims, scales, .. } = self.layout;
        let live = self.variances.live();
        live.copy_from_slice(self.choice.live());
        for (index, target) in self.targets.iter().enumerate() {
            live[aims + index] = [target.cell; LANES];
            live[scales + index] = [1.0; LANES];
        }
        self.variances.call(passed, noises, &mut self.outputs);
        let (at_centres, at_solutions) = self.outputs.split_at(self.targets.len());
        let mut sound = Vec::with_capacity(self.solutions.len() * LANES);
        for (index, target) in self.targets.iter_mut().enumerate() {
            let solutions = at_solutions.iter().zip(&self.solutions);
            let own = solutions.filter(|(_, target)| **target == index);
            sound.clear();
            sound.extend(
                own.flat_map(|(lanes, _)| *lanes)
                    .filter(|it| it.is_finite()),
            );
            if sound.is_empty() {
                sound.extend(at_centres[index].into_iter().filter(|it| it.is_finite()));
            }
            let scale = SCALE * (mean(&sound) + target.least_variance).sqrt();
            let is_usable = scale.is_normal() && !target.cell.is_nan();
            target.scale = if is_usable { scale } else { f64::NAN };
            self.choice.live()[scales + index] = [target.scale; LANES];
        }
        self.is_scaled = true;
    }
}

impl StepProposal<LANES> for Inversion {
    fn is_dependent(&self, draw: usize) -> bool {
        self.is_dependent[draw]
    }

    fn propose(&mut self, clock: &[Lanes], passed: &mut [Lanes], noises: &mut [[f32; LANES]]) {
        self.choice.live()[..clock.len()].copy_from_slice(clock);
        if !self.is_scaled {
            self.set_scales(passed, noises);
        }
        let live = self.choice.live();
        for (target, aims) in self.targets.iter().zip(&mut live[self.layout.aims..]) {
            let offsets = student(&mut self.normals);
            *aims = offsets.map(|offset| target.cell + target.scale * f64::from(offset));
        }
        live[self.layout.uniform] = from_fn(|_| self.rng.random());
        self.choice.call(passed, noises, &mut self.outputs);
        for (place, values) in self.places.iter().zip(&self.outputs) {
            match *place {
                Place::Noise(noise) => noises[noise] = values.map(|value| value as f32),
                Place::Passed(index) => passed[index] = *values,
            }
        }
        self.log_weights = self.outputs[self.places.len()];
    }
}

/// Draws with the density 2/(π (1 + x²)²), which is Student's t with three degrees of freedom and a variance of 1.
fn student(normals: &mut Normals) -> [f32; LANES] {
    let mut rows = [[0.0; LANES]; 4];
    normals.fill(rows.as_flattened_mut());
    let [z, a, b, c] = rows;
    from_fn(|lane| z[lane] / (a[lane] * a[lane] + b[lane] * b[lane] + c[lane] * c[lane]).sqrt())
}
