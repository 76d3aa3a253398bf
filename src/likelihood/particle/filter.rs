//! The filter run through every condition's rows.

use super::cloud::Cloud;
use super::genealogy::{Genealogy, Generation, Path};
use super::lanes::{Lanes, add};
use super::mover::Mover;
use super::plan::Plan;
use super::setup::Setup;
use super::tuning::{Guiding, Tuning};
use crate::error::Result;
use crate::kernel::LANES;
use crate::math::Seed;
use crate::math::lattice::{Row, Tilts};
use crate::model::Dynamics;
use crate::problem::Condition;
use crate::solve::Failure;
use crate::work::Context;
use serde::{Deserialize, Serialize};

/// Resampling adds variance of its own, so it waits until no more than this share of the particles is effective.
const RESAMPLING_SHARE: f64 = 0.6;
/// In units of [`Estimate::work`], about a millisecond.
const WORK_BETWEEN_PAUSES: u64 = 1 << 13;
/// What these cost in the same units: to load, weigh and resample a block, and each of a map's draws in a step.
const LEG_WORK: u64 = 4;
const DRAW_WORK: u64 = 2;
/// This many instructions of an inversion make a unit.
const INSTRUCTIONS_PER_WORK: u64 = 50;
/// A guided step takes a trial step for each noise, and some algebra besides.
const GUIDE_WORK: u64 = 4;

pub struct Filter<'a> {
    setup: &'a Setup,
    tuning: &'a Tuning,
    plans: Vec<Plan>,
    /// For each leg of each plan.
    blocks: Vec<Vec<usize>>,
    mover: Mover,
    cloud: Cloud,
    /// The particles' mean, for the guide.
    typical: Vec<Lanes>,
    step_work: u64,
    leg_work: u64,
    /// Whether estimates have their [`Estimate::profile`].
    pub is_profiled: bool,
    /// Whether they have their [`Estimate::terms`].
    pub has_terms: bool,
    /// For a profile, the random numbers that each block took in the leg.
    numbers: Vec<Row>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Estimate {
    /// Minus infinity if some row left no particle.
    pub log_likelihood: f64,
    /// The row that left the fewest effective particles, among those of all the conditions, and how many.
    pub hardest_row: usize,
    pub fewest_effective: f64,
    /// Why no particle was left, if that is because the runs failed.
    pub failure: Option<Failure>,
    /// The cost, in plain steps of a block. Unlike a time, it is the same on every machine.
    pub work: u64,
    /// How many rows some particle came to.
    pub rows: usize,
    /// Of each of those, if it was asked for.
    pub profile: Vec<RowProfile>,
    /// Likewise, each one's log density given the rows before it. The first of a time's rows with a value has all theirs.
    pub terms: Vec<f64>,
}

/// What a filter is tuned by.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RowProfile {
    /// The factor by which the leg to the row cut the effective particles.
    pub attrition: f32,
    /// The means of that leg's random numbers given the row, less their usual ones.
    pub tilts: Tilts,
}

impl<'a> Filter<'a> {
    pub fn new(setup: &'a Setup, tuning: &'a Tuning) -> Self {
        Self::recording(setup, tuning, &[])
    }

    /// One that can give [`Self::paths`], at these ascending times of each condition.
    pub fn recording(setup: &'a Setup, tuning: &'a Tuning, shown: &[Vec<f64>]) -> Self {
        let model = &setup.problem.model;
        let columns = model.observations.len();
        let mut plans = Vec::new();
        let mut first_row = 0;
        for (index, condition) in setup.problem.conditions.iter().enumerate() {
            let cells = &setup.cells[first_row * columns..][..condition.rows() * columns];
            let times = shown.get(index).into_iter().flatten();
            let stops = times.map(|&time| stop_for(time, condition, setup, tuning));
            plans.push(Plan::new(condition, cells, first_row, stops.collect()));
            first_row += condition.rows();
        }
        let mover = Mover::new(setup, &plans, tuning.guiding, !shown.is_empty());
        let guide_work =
            u64::from(tuning.guiding == Guiding::Linearised) * (GUIDE_WORK + model.noises as u64);
        Self {
            setup,
            blocks: plans.iter().map(|plan| tuning.blocks(plan)).collect(),
            leg_work: LEG_WORK + mover.inversion_instructions() as u64 / INSTRUCTIONS_PER_WORK,
            is_profiled: false,
            has_terms: false,
            numbers: Vec::new(),
            tuning,
            mover,
            plans,
            cloud: Cloud::default(),
            typical: Vec::new(),
            step_work: 1 + guide_work + DRAW_WORK * model.step_draws().len() as u64,
        }
    }

    /// `point` holds the unknowns, in their own units.
    pub async fn estimate(
        &mut self,
        point: &[f64],
        seed: Seed,
        context: &Context,
    ) -> Result<Estimate> {
        let mut estimate = Estimate::EMPTY;
        for condition in 0..self.plans.len() {
            let run = self.run(
                condition,
                point,
                seed.item(condition),
                &mut estimate,
                None,
                context,
            );
            if !run.await? {
                break;
            }
        }
        Ok(estimate)
    }

    /// At most a block's worth of paths from one run of the filter. None if some row left no particle.
    pub async fn paths(
        &mut self,
        point: &[f64],
        count: usize,
        seed: Seed,
        context: &Context,
    ) -> Result<Vec<Path>> {
        let mut paths = vec![Path::default(); count];
        let mut rng = seed.stage("paths").rng();
        let mut estimate = Estimate::EMPTY;
        for condition in 0..self.plans.len() {
            let mut genealogy = Genealogy::default();
            let seed = seed.item(condition);
            let run = self.run(
                condition,
                point,
                seed,
                &mut estimate,
                Some(&mut genealogy),
                context,
            );
            if !run.await? {
                return Ok(Vec::new());
            }
            let model = &self.setup.problem.model;
            for (lane, path) in paths.iter_mut().enumerate() {
                genealogy.trace(lane, model, &self.plans[condition], &mut rng, path);
            }
        }
        Ok(paths)
    }

    /// Adds one condition to an estimate, and says whether any particle reached its end.
    async fn run(
        &mut self,
        condition: usize,
        point: &[f64],
        seed: Seed,
        estimate: &mut Estimate,
        mut genealogy: Option<&mut Genealogy>,
        context: &Context,
    ) -> Result<bool> {
        let Self { mover, cloud, .. } = self;
        let plan = &self.plans[condition];
        let blocks_of_legs = &self.blocks[condition];
        let spares = usize::from(genealogy.is_some());
        let mut rng = seed.stage("resampling").rng();
        cloud.reset(
            blocks_of_legs[0] + spares,
            mover.begin(condition, plan, point, seed),
        );
        let has_jumps = self.setup.problem.model.dynamics() == Dynamics::Jumps;
        let mut pause_at = estimate.work + WORK_BETWEEN_PAUSES;
        let mut effective_before = (blocks_of_legs[0] * LANES) as f64;
        let mut scored = estimate.log_likelihood;
        for (index, leg) in plan.legs.iter().enumerate() {
            let blocks = blocks_of_legs[index];
            let guiding = mover.aim(plan, leg);
            if guiding == Guiding::Linearised {
                cloud.mean(&mut self.typical);
                mover.prepare_guide(plan, leg, &self.typical);
            }
            if let Some(lattice) = mover.lattice() {
                lattice.shift(self.tuning.tilts(plan, leg), &mut rng);
            }
            self.numbers.clear();
            let mut records = genealogy.is_some().then(Vec::new);
            for block in 0..blocks + spares {
                let (rows, log_weights) = cloud.block(block);
                match index {
                    0 => mover.create(plan, rows, &mut rng),
                    _ => mover.load(plan, leg, rows),
                }
                while has_jumps && leg.shown.is_empty() && !mover.advance_briefly(plan, leg) {
                    context.pause().await?;
                }
                let is_spare = block == blocks;
                if let Some(lattice) = mover.lattice().filter(|_| !is_spare) {
                    lattice.enter(block);
                }
                mover.advance(
                    (plan, leg),
                    if is_spare { Guiding::Blind } else { guiding },
                    (rows, log_weights),
                    records.as_mut(),
                );
                if is_spare {
                    log_weights.fill(f64::NEG_INFINITY);
                } else if let Some(lattice) = mover.lattice() {
                    let (logs, numbers) = lattice.leave();
                    add(log_weights, &std::array::from_fn(|lane| logs[lane].into()));
                    if self.is_profiled {
                        self.numbers.extend(numbers);
                    }
                }
                estimate.work +=
                    self.leg_work + self.step_work * std::mem::take(&mut mover.evaluations);
                if estimate.work > pause_at {
                    pause_at = estimate.work + WORK_BETWEEN_PAUSES;
                    context.pause().await?;
                }
            }
            let weighing = cloud.weigh();
            let effective = weighing.as_ref().map_or(0.0, |weighing| weighing.effective);
            if !leg.rows.is_empty() && effective < estimate.fewest_effective {
                estimate.hardest_row = plan.first_row + leg.rows.start;
                estimate.fewest_effective = effective;
            }
            estimate.rows += leg.rows.len();
            if self.is_profiled {
                let tilts = weighing.as_ref().map(|_| cloud.mean_numbers(&self.numbers));
                let profile = RowProfile {
                    attrition: (effective_before / effective.max(1.0)) as f32,
                    tilts: tilts.unwrap_or_default(),
                };
                estimate.profile.resize(estimate.rows, profile);
            }
            effective_before = effective;
            let Some(weighing) = weighing else {
                estimate.log_likelihood = f64::NEG_INFINITY;
                estimate.failure = mover.failure();
                return Ok(false);
            };
            let particles = (blocks * LANES) as f64;
            if self.has_terms {
                estimate.terms.resize(estimate.rows, 0.0);
                let has_value = |&row: &usize| plan.has_value(row);
                if let Some(row) = leg.rows.clone().find(has_value) {
                    let total = estimate.log_likelihood + weighing.log_total - libm::log(particles);
                    estimate.terms[plan.first_row + row] =
                        total - std::mem::replace(&mut scored, total);
                }
            }
            let is_uneven = effective <= RESAMPLING_SHARE * particles;
            let next = blocks_of_legs.get(index + 1).copied();
            if is_uneven || next != Some(blocks) || genealogy.is_some() {
                estimate.log_likelihood += weighing.log_total - libm::log(particles);
                let next = next.unwrap_or(blocks);
                cloud.resample(next, spares, &mut rng);
                effective_before = (next * LANES) as f64;
            }
            if let Some((genealogy, records)) = genealogy.as_mut().zip(records) {
                let ancestors = cloud.ancestors().to_vec();
                genealogy.generations.push(Generation {
                    particles: (blocks + spares) * LANES,
                    records,
                    ancestors,
                });
            }
        }
        context.pause().await?;
        Ok(true)
    }
}

impl Estimate {
    const EMPTY: Self = Self {
        log_likelihood: 0.0,
        hardest_row: 0,
        fewest_effective: f64::INFINITY,
        failure: None,
        work: 0,
        rows: 0,
        profile: Vec::new(),
        terms: Vec::new(),
    };
}

/// Where particles stop to be seen at `time`. A guide steers only whole steps, so it must not split a given one.
fn stop_for(time: f64, condition: &Condition, setup: &Setup, tuning: &Tuning) -> f64 {
    let schedule = &condition.schedule;
    let step = setup.stepping.step;
    schedule.snapped(
        match tuning.guiding == Guiding::Linearised && setup.stepping.is_given {
            true => schedule.start + ((time - schedule.start) / step).round() * step,
            false => time,
        },
    )
}
