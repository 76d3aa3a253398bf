//! Replicates of an ordinary equation solved four at a time, each in a lane.
//!
//! They must share their start, their events and any input that changes. An input that is constant in each, such as a
//! weight or the amount of every dose, differs between lanes as an unknown does. Rows may fall at any times.

use crate::math::Seed;
use crate::model::{Dynamics, Law, Model, Random, Variable};
use crate::problem::{Condition, Outputs, Problem};
use crate::solve::{Adjoint, Ode, Propagator, Schedule, Side};

const N: usize = 4;
/// Four lanes cost about as much as two runs alone.
const FEWEST: usize = 3;
/// A replicate looks for partners among this many blocks before it.
const REACH: usize = 16;
/// A lane's path is kept whole, so it may have at most this many numbers.
const LONGEST_PATH: usize = 1 << 18;

pub struct SideBySide {
    ode: Ode<N>,
    adjoint: Option<Adjoint<N>>,
    pub blocks: Vec<Block>,
    /// The run's unknowns, then the constant inputs.
    values: Vec<[f64; N]>,
    /// For each lane, the solution at each of its output times.
    paths: [Vec<[f64; 1]>; N],
}

pub struct Block {
    /// The index of each lane's condition.
    pub members: Vec<usize>,
    /// With the output times of them all.
    schedule: Schedule,
    /// For each of those times, which side of its events is looked at, and by which lanes.
    lookers: Vec<(Side, [bool; N])>,
    constants: Vec<[f64; N]>,
}

impl SideBySide {
    /// Nothing if no replicates can share their steps. `outputs` are each condition's.
    pub fn new(problem: &Problem, outputs: &[Outputs], directions: &[usize]) -> Option<Self> {
        Self::build(problem, outputs, directions, false)
    }

    /// For gradients by the adjoint, in place of sensitivities in these directions. Even a lone replicate then has a block.
    pub fn with_adjoint(
        problem: &Problem,
        outputs: &[Outputs],
        directions: &[usize],
    ) -> Option<Self> {
        Self::build(problem, outputs, directions, true)
    }

    fn build(
        problem: &Problem,
        outputs: &[Outputs],
        directions: &[usize],
        is_reversed: bool,
    ) -> Option<Self> {
        let fewest = if is_reversed { 1 } else { FEWEST };
        let Problem {
            model,
            solver,
            conditions,
        } = problem;
        let is_adaptive = model.dynamics() == Dynamics::Ordinary && !problem.has_fixed_steps();
        if !is_adaptive || conditions.len() < fewest {
            return None;
        }
        let mut constants = Vec::new();
        // For each constant input, its value in each condition.
        let mut levels = Vec::new();
        for input in 0..model.inputs.len() {
            let is_amount = model.is_only_an_amount(input);
            let level = |it: &Condition| only_value(&it.schedule, input, is_amount);
            if let Some(own) = conditions.iter().map(level).collect::<Option<Vec<_>>>() {
                constants.push(input);
                levels.push(own);
            }
        }
        let model = with_inputs_as_draws(model, &constants);
        if !Ode::<N>::can_share_steps(&model, directions) {
            return None;
        }
        let directions = if is_reversed { &[] } else { directions };
        let size = model.states.len() * (1 + directions.len());
        let is_short = |&index: &usize| outputs[index].times.len() * size <= LONGEST_PATH;
        let short = (0..conditions.len()).filter(is_short);
        let teams = partners(conditions, short, &constants).into_iter();
        let teams = teams.filter(|members| members.len() >= fewest);
        let blocks = teams.map(|members| Block::new(members, conditions, outputs, &levels));
        let blocks: Vec<_> = blocks.collect();
        if blocks.is_empty() {
            return None;
        }
        let tolerance = solver.tolerance_of_many();
        let mut ode = Ode::new(&model, solver.method, tolerance, directions);
        Some(Self {
            adjoint: is_reversed.then(|| Adjoint::new(&model, tolerance, &mut ode)),
            ode,
            blocks,
            values: vec![[0.0; N]; model.run_variables().len()],
            paths: Default::default(),
        })
    }

    /// Whether it succeeded. If not, the fault may lie with only one lane, or beyond that lane's rows.
    pub fn solve(&mut self, block: usize, conditions: &[Condition], point: &[f64]) -> bool {
        let block = &self.blocks[block];
        let lanes = block.lanes().map(|member| &conditions[member]);
        let unknowns = self.values.len() - block.constants.len();
        for (unknown, values) in self.values[..unknowns].iter_mut().enumerate() {
            *values = lanes.map(|condition| point[condition.binding(unknown)]);
        }
        self.values[unknowns..].copy_from_slice(&block.constants);
        self.paths.iter_mut().for_each(Vec::clear);
        if let Some(adjoint) = &mut self.adjoint {
            adjoint.begin(&self.values);
        }
        self.ode.begin(&self.values, &block.schedule, Seed(0));
        for (&time, &(side, lookers)) in block.schedule.times.iter().zip(&block.lookers) {
            self.ode.advance(time, side, &block.schedule);
            for lane in (0..N).filter(|&lane| lookers[lane]) {
                let states = self.ode.states().iter();
                self.paths[lane].extend(states.map(|lanes| [lanes[lane]]));
            }
        }
        self.ode.failure(0).is_none()
    }

    /// The gradients in each lane of the block last solved, if the adjoint can give them. `by_states` has, for each
    /// member, the derivatives by the states at each of its output times.
    pub fn pull_back(&mut self, block: usize, by_states: &[&[f64]]) -> Option<Vec<[f64; N]>> {
        let block = &self.blocks[block];
        let states = self.ode.states().len();
        let mut given = vec![[0.0; N]; block.lookers.len() * states];
        for (lane, own) in by_states.iter().enumerate() {
            let moments = given.chunks_mut(states).zip(&block.lookers);
            let looked_at = moments.filter(|(_, (_, lookers))| lookers[lane]);
            for (lanes, &slope) in looked_at.flat_map(|(lanes, _)| lanes).zip(*own) {
                lanes[lane] = slope;
            }
        }
        let mut gradient = vec![[0.0; N]; self.values.len() - block.constants.len()];
        let adjoint = self.adjoint.as_mut()?;
        let is_sound = adjoint.pull_back(&block.schedule, given.as_flattened(), &mut gradient);
        is_sound.then_some(gradient)
    }

    /// A lane's solution at each of its output times, in the block last solved.
    pub fn path(&self, lane: usize) -> impl Iterator<Item = &[[f64; 1]]> {
        self.paths[lane].chunks(self.ode.states().len())
    }
}

impl Block {
    fn new(
        members: Vec<usize>,
        conditions: &[Condition],
        outputs: &[Outputs],
        levels: &[Vec<f64>],
    ) -> Self {
        let mut looks = Vec::new();
        for (lane, &member) in members.iter().enumerate() {
            let own = outputs[member].times.iter();
            looks.extend(own.map(|it| (it.time, it.side, lane)));
        }
        looks.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.passed().cmp(&b.1.passed())));
        let moments = || looks.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        let lookers = moments().map(|looks| {
            let lanes = std::array::from_fn(|lane| looks.iter().any(|look| look.2 == lane));
            (looks[0].1, lanes)
        });
        let times = moments().map(|looks| looks[0].0).collect();
        let mut block = Self {
            schedule: conditions[members[0]].schedule.at(times),
            lookers: lookers.collect(),
            constants: Vec::new(),
            members,
        };
        let lanes = block.lanes();
        let values = |levels: &Vec<f64>| lanes.map(|member| levels[member]);
        block.constants = levels.iter().map(values).collect();
        block
    }

    /// Spare lanes repeat the last member.
    fn lanes(&self) -> [usize; N] {
        std::array::from_fn(|lane| self.members[lane.min(self.members.len() - 1)])
    }
}

/// The value that the states see of an input, if they see only one. They see an amount only in the doses.
fn only_value(schedule: &Schedule, input: usize, is_amount: bool) -> Option<f64> {
    let over_time = schedule.inputs[input].values.iter().filter(|_| !is_amount);
    let in_doses = schedule.doses.iter().map(|dose| &dose.inputs[input]);
    let mut values = over_time.chain(in_doses);
    let first = values.next().copied().unwrap_or(0.0);
    values.all(|&value| value == first).then_some(first)
}

/// Sets of conditions whose schedules differ only in their rows and their constant inputs.
fn partners(
    conditions: &[Condition],
    candidates: impl Iterator<Item = usize>,
    constants: &[usize],
) -> Vec<Vec<usize>> {
    let mut teams = Vec::<(Schedule, Vec<usize>)>::new();
    for index in candidates {
        let shared = conditions[index].schedule.pattern(constants);
        let mut recent = teams.iter_mut().rev().take(REACH);
        match recent.find(|(theirs, members)| members.len() < N && *theirs == shared) {
            Some((_, members)) => members.push(index),
            None => teams.push((shared, vec![index])),
        }
    }
    teams.into_iter().map(|(_, members)| members).collect()
}

/// A draw is the kind of variable that holds through a run and differs between lanes. Its law is never used.
fn with_inputs_as_draws(model: &Model, inputs: &[usize]) -> Model {
    let mut model = model.clone();
    for &input in inputs {
        let draw = Variable::Draw(model.draws.len());
        model.graph.rename(Variable::Input(input), draw);
        let arguments = [0.0, 1.0].map(|value| model.graph.constant(value));
        model.draws.push(Random {
            name: model.inputs[input].name.clone(),
            place: model.inputs[input].place,
            law: Law::normal(arguments),
            start_of: None,
        });
    }
    model
}
