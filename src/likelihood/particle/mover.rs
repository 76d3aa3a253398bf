//! Moves one block of particles through a leg, and weighs it by the rows at the end.

use super::guide::Guidance;
use super::inversion::Inversion;
use super::lanes::{Lanes, add};
use super::measurement::{Arrival, Measurement, previous_variables};
use super::plan::{Leg, Plan};
use super::setup::{Setup, exact_columns};
use super::tuning::Guiding;
use crate::kernel::LANES;
use crate::math::{Lattice, Rng, Seed};
use crate::problem::AncestralSampler;
use crate::solve::{Failure, Guide, Resumable, Side, StepProposal, resumable};
use std::ops::Range;

/// A count must be hit, but for rounding.
const COUNT_AGREEMENT: f64 = 1e-12;
/// Any other value that no noise has reached must agree to this share, which allows for rounded data.
const START_AGREEMENT: f64 = 1e-4;
/// The first reference run ignores the rows, and each later one is steered by the one before.
const MOST_REFERENCES: usize = 5;

/// A block's rows are what the propagator saves, then its memory of earlier states, and then the run's draws.
pub struct Mover {
    propagator: Box<dyn Resumable<LANES>>,
    measurement: Measurement,
    guidance: Option<Guidance>,
    inversion: Option<Inversion>,
    exact_columns: Vec<usize>,
    sampler: AncestralSampler,
    /// The model's run variables: the unknowns, and then the draws.
    values: Vec<Lanes>,
    unknowns: usize,
    /// The index of the condition, and where its blocks have their memory.
    condition: usize,
    memory: Range<usize>,
    /// Moves on with each run that is begun.
    seed: Seed,
    /// How many times the rates have been evaluated since the condition was begun.
    pub evaluations: u64,
}

impl Mover {
    pub fn new(setup: &Setup, plans: &[Plan], guiding: Guiding, is_recorded: bool) -> Self {
        let model = &setup.problem.model;
        let exact_columns: Vec<_> = exact_columns(model).collect();
        let columns = 0..model.observations.len();
        let is_exact = columns.map(|column| exact_columns.contains(&column));
        let is_linearised = guiding == Guiding::Linearised;
        let has_moments = is_linearised || !exact_columns.is_empty();
        let propagator = resumable(model, &setup.problem.solver, || setup.stepping);
        let inversion = (guiding == Guiding::Inverted).then(|| {
            Inversion::new(
                model,
                propagator.step_variables(),
                &previous_variables(model),
            )
            .expect("the setup has this guiding")
        });
        Self {
            propagator,
            inversion,
            measurement: Measurement::new(model, plans, has_moments, is_recorded),
            guidance: is_linearised.then(|| Guidance::new(is_exact.collect())),
            exact_columns,
            sampler: AncestralSampler::of_draws(model),
            values: vec![[0.0; LANES]; model.run_variables().len()],
            unknowns: model.run_unknowns(),
            condition: 0,
            memory: 0..0,
            seed: Seed(0),
            evaluations: 0,
        }
    }

    /// Turns to a condition at a point, and returns how many rows its blocks have.
    pub fn begin(&mut self, condition: usize, plan: &Plan, point: &[f64], seed: Seed) -> usize {
        self.condition = condition;
        self.seed = seed;
        self.evaluations = 0;
        if let Some(guidance) = &mut self.guidance {
            guidance.begin(seed.stage("guide"));
        }
        if let Some(inversion) = &mut self.inversion {
            inversion.begin(seed.stage("guide"));
        }
        plan.condition.bind([point; LANES], &mut self.values);
        self.values[self.unknowns..].fill([0.0; LANES]);
        self.restart(plan);
        let saved = self.propagator.saved_rows();
        self.memory = saved..saved + plan.remembered_times() * self.propagator.states().len();
        self.memory.end + self.values.len() - self.unknowns
    }

    /// How many instructions an inversion adds to a block's leg.
    pub fn inversion_instructions(&self) -> usize {
        self.inversion.as_ref().map_or(0, Inversion::instructions)
    }

    pub fn lattice(&mut self) -> Option<&mut Lattice> {
        self.propagator.lattice()
    }

    fn has_draws(&self) -> bool {
        self.values.len() > self.unknowns
    }

    fn restart(&mut self, plan: &Plan) {
        self.seed = self.seed.item(0);
        self.propagator
            .begin(&self.values, &plan.condition.schedule, self.seed);
        self.measurement.fix(&self.values);
        if let Some(inversion) = &mut self.inversion {
            inversion.fix(&self.values);
        }
    }

    /// Readies a new block for the first leg, which ends at the start.
    pub fn create(&mut self, plan: &Plan, block: &mut [Lanes], rng: &mut Rng) {
        self.sampler.fill_lanes(&mut self.values, rng);
        block[self.memory.end..].copy_from_slice(&self.values[self.unknowns..]);
        // Otherwise the block before has left the propagator just as this one needs it.
        if self.has_draws() || plan.legs[0].side != Side::After {
            self.restart(plan);
        }
    }

    /// Readies a block for any later leg.
    pub fn load(&mut self, plan: &Plan, leg: &Leg, block: &[Lanes]) {
        if self.has_draws() {
            self.values[self.unknowns..].copy_from_slice(&block[self.memory.end..]);
            self.restart(plan);
        }
        let saved = &block[..self.memory.start];
        self.propagator
            .load(leg.from, leg.first_side, saved, &plan.condition.schedule);
    }

    /// Turns to a leg, and says how blocks are to be steered through it. A linearisation needs [`Self::prepare_guide`].
    pub fn aim(&mut self, plan: &Plan, leg: &Leg) -> Guiding {
        if leg.to <= leg.from || leg.rows.is_empty() {
            Guiding::Blind
        } else if let Some(guidance) = &mut self.guidance
            && guidance.aim(plan, leg)
        {
            Guiding::Linearised
        } else if let Some(inversion) = &mut self.inversion
            && leg.rows.clone().any(|row| inversion.aim(plan, row))
        {
            Guiding::Inverted
        } else {
            Guiding::Blind
        }
    }

    /// Linearises the leg about a run from `typical`, a block whose lanes are all the same.
    pub fn prepare_guide(&mut self, plan: &Plan, leg: &Leg, typical: &[Lanes]) {
        let memory = &typical[self.memory.clone()];
        let arrival = Arrival { plan, leg, memory };
        for _ in 0..MOST_REFERENCES {
            self.load(plan, leg, typical);
            let guidance = self.guidance.as_mut().expect("it has been aimed");
            let mut steering = guidance.steering(&mut self.measurement, arrival, true);
            self.evaluations += travel(
                &mut *self.propagator,
                arrival,
                Helm::Guide(&mut steering),
                None,
            );
            if guidance.linearise(&mut self.measurement, arrival) {
                break;
            }
        }
    }

    /// Takes the block that is ready part of the way through a leg that has no shown times, and says whether it has
    /// reached the end. Jumps need this, since there is no telling how many a leg holds.
    pub fn advance_briefly(&mut self, plan: &Plan, leg: &Leg) -> bool {
        let before = self.propagator.evaluations();
        let schedule = &plan.condition.schedule;
        let has_arrived = self.propagator.advance_briefly(leg.to, leg.side, schedule);
        self.evaluations += self.propagator.evaluations().saturating_sub(before);
        has_arrived
    }

    /// Takes the block that is ready through the leg, and adds to the logs of its weights. To `record` it appends the
    /// states at each shown time but the leg's end, each row's arguments, and the states at the end if that is shown.
    pub fn advance(
        &mut self,
        (plan, leg): (&Plan, &Leg),
        guiding: Guiding,
        (block, log_weights): (&mut [Lanes], &mut Lanes),
        mut record: Option<&mut Vec<Lanes>>,
    ) {
        let (saved, rest) = block.split_at_mut(self.memory.start);
        let memory = &mut rest[..self.memory.len()];
        let arrival = Arrival { plan, leg, memory };
        let propagator = &mut *self.propagator;
        if let Some(guidance) = self
            .guidance
            .as_mut()
            .filter(|_| guiding == Guiding::Linearised)
        {
            let mut steering = guidance.steering(&mut self.measurement, arrival, false);
            self.evaluations += travel(
                propagator,
                arrival,
                Helm::Guide(&mut steering),
                record.as_deref_mut(),
            );
            add(log_weights, &steering.finish(propagator.states()));
        } else if let Some(inversion) = self
            .inversion
            .as_mut()
            .filter(|_| guiding == Guiding::Inverted)
        {
            inversion.load(self.measurement.previous(
                arrival,
                inversion.row(),
                propagator.states(),
            ));
            self.evaluations += travel(
                propagator,
                arrival,
                Helm::Proposal(inversion),
                record.as_deref_mut(),
            );
            add(log_weights, inversion.log_weights());
        } else {
            self.evaluations += travel(propagator, arrival, Helm::None, record.as_deref_mut());
        }
        for row in leg.rows.clone() {
            self.measurement
                .look(arrival, row, self.propagator.states());
            add(
                log_weights,
                self.measurement.log_density(self.condition, row),
            );
            if guiding != Guiding::Linearised && !self.exact_columns.is_empty() {
                self.drop_misses(plan.cells(row), log_weights);
            }
            if let Some(record) = &mut record {
                record.extend(self.measurement.arguments());
            }
        }
        let states = self.propagator.states();
        if let Some(output) = leg.output.filter(|_| !memory.is_empty()) {
            let first = output * states.len() % memory.len();
            memory[first..][..states.len()].copy_from_slice(states);
        }
        if leg.side != leg.last_side {
            self.propagator
                .advance(leg.to, leg.last_side, &plan.condition.schedule);
        }
        self.propagator.save(saved);
        if let Some(record) = record {
            let at_end = plan.shown[leg.shown.clone()]
                .iter()
                .filter(|&&time| time >= leg.to);
            at_end.for_each(|_| record.extend(self.propagator.states()));
        }
    }

    /// Takes all weight from the particles that do not have the row's exact cells.
    fn drop_misses(&mut self, cells: &[f64], log_weights: &mut Lanes) {
        let agreement = match self.guidance {
            Some(_) => START_AGREEMENT,
            None => COUNT_AGREEMENT,
        };
        let moments = self.measurement.moments();
        for &column in self.exact_columns.iter().filter(|&&it| !cells[it].is_nan()) {
            for (log, value) in log_weights.iter_mut().zip(moments[column][0]) {
                let agrees = (value - cells[column]).abs()
                    <= agreement * (value.abs() + cells[column].abs());
                *log = if agrees { *log } else { f64::NEG_INFINITY };
            }
        }
    }

    /// Why the block last moved has failed, if every lane has.
    pub fn failure(&self) -> Option<Failure> {
        let has_failed = |lane| self.propagator.failure(lane).is_some();
        self.propagator
            .failure(0)
            .filter(|_| (0..LANES).all(has_failed))
    }
}

/// What steers a block through a leg.
enum Helm<'a> {
    None,
    Guide(&'a mut dyn Guide<LANES>),
    Proposal(&'a mut dyn StepProposal<LANES>),
}

/// Moves to where the rows at a leg's end look, by way of its shown times. Returns how many evaluations that took.
fn travel(
    propagator: &mut dyn Resumable<LANES>,
    Arrival { plan, leg, .. }: Arrival,
    mut helm: Helm,
    mut record: Option<&mut Vec<Lanes>>,
) -> u64 {
    let schedule = &plan.condition.schedule;
    let before = propagator.evaluations();
    let inside = plan.shown[leg.shown.clone()]
        .iter()
        .filter(|&&time| time < leg.to);
    let stops = inside.map(|&time| (time, Side::After));
    for (time, side) in stops.chain([(leg.to, leg.side)]) {
        match &mut helm {
            Helm::Guide(guide) => propagator.advance_guided(time, side, schedule, &mut **guide),
            Helm::Proposal(proposal) if time == leg.to => {
                propagator.advance_proposed(time, side, schedule, &mut **proposal)
            }
            _ => propagator.advance(time, side, schedule),
        }
        if let Some(record) = record.as_mut().filter(|_| time < leg.to) {
            record.extend(propagator.states());
        }
    }
    propagator.evaluations().saturating_sub(before)
}
