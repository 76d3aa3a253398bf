//! Replicates of an ordinary equation solved four at a time, each in a lane.
//!
//! They must share their start, their events and any input that changes. An input that is constant in each, such as a
//! dose, differs between lanes as an unknown does. Rows may fall at any times.

use crate::math::Seed;
use crate::model::{Dynamics, Law, Model, Random, Variable};
use crate::problem::{Condition, Outputs, Problem};
use crate::solve::{Ode, Propagator, Schedule, Signal};

const N: usize = 4;
/// Four lanes cost about as much as two runs alone.
const FEWEST: usize = 3;
/// A replicate looks for partners among this many blocks before it.
const REACH: usize = 16;
/// A lane's path is kept whole, so it may have at most this many numbers.
const LONGEST_PATH: usize = 1 << 18;

pub struct SideBySide {
    ode: Ode<N>,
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
    /// For each of those times, the lanes that look at it.
    lookers: Vec<[bool; N]>,
    constants: Vec<[f64; N]>,
}

impl SideBySide {
    /// Nothing if no replicates can share their steps. `outputs` are each condition's.
    pub fn new(problem: &Problem, outputs: &[Outputs], directions: &[usize]) -> Option<Self> {
        let Problem {
            model,
            solver,
            conditions,
        } = problem;
        let is_adaptive = model.dynamics() == Dynamics::Ordinary && !problem.has_fixed_steps();
        if !is_adaptive || conditions.len() < FEWEST {
            return None;
        }
        let is_constant = |&input: &usize| {
            let mut signals = conditions.iter().map(|it| &it.schedule.inputs[input]);
            signals.all(|signal| signal.values.iter().all(|&it| it == signal.values[0]))
        };
        let constants: Vec<_> = (0..model.inputs.len()).filter(is_constant).collect();
        let model = with_inputs_as_draws(model, &constants);
        if !Ode::<N>::can_share_steps(&model, directions) {
            return None;
        }
        let size = model.states.len() * (1 + directions.len());
        let is_short = |&index: &usize| outputs[index].times.len() * size <= LONGEST_PATH;
        let short = (0..conditions.len()).filter(is_short);
        let teams = partners(conditions, short, &constants).into_iter();
        let blocks = teams.map(|members| Block::new(members, conditions, outputs, &constants));
        let blocks: Vec<_> = blocks.collect();
        (!blocks.is_empty()).then(|| Self {
            ode: Ode::new(
                &model,
                solver.method,
                solver.tolerance_of_many(),
                directions,
            ),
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
        self.ode.begin(&self.values, &block.schedule, Seed(0));
        for (&time, lookers) in block.schedule.times.iter().zip(&block.lookers) {
            self.ode.advance(time, lanes[0].side, &block.schedule);
            for lane in (0..N).filter(|&lane| lookers[lane]) {
                let states = self.ode.states().iter();
                self.paths[lane].extend(states.map(|lanes| [lanes[lane]]));
            }
        }
        self.ode.failure(0).is_none()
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
        constants: &[usize],
    ) -> Self {
        let mut looks = Vec::new();
        for (lane, &member) in members.iter().enumerate() {
            looks.extend(outputs[member].times.iter().map(|it| (it.time, lane)));
        }
        looks.sort_by(|a, b| a.0.total_cmp(&b.0));
        let moments = || looks.chunk_by(|a, b| a.0 == b.0);
        let lookers = moments()
            .map(|looks| std::array::from_fn(|lane| looks.iter().any(|look| look.1 == lane)));
        let times = moments().map(|looks| looks[0].0).collect();
        let mut block = Self {
            schedule: conditions[members[0]].schedule.at(times),
            lookers: lookers.collect(),
            constants: Vec::new(),
            members,
        };
        let schedules = block.lanes().map(|member| &conditions[member].schedule);
        let values = |&input: &usize| schedules.map(|it| it.inputs[input].values[0]);
        block.constants = constants.iter().map(values).collect();
        block
    }

    /// Spare lanes repeat the last member.
    fn lanes(&self) -> [usize; N] {
        std::array::from_fn(|lane| self.members[lane.min(self.members.len() - 1)])
    }
}

/// Sets of conditions whose schedules differ only in their rows and their constant inputs.
fn partners(
    conditions: &[Condition],
    candidates: impl Iterator<Item = usize>,
    constants: &[usize],
) -> Vec<Vec<usize>> {
    let mut teams = Vec::<(Schedule, Vec<usize>)>::new();
    for index in candidates {
        let mut shared = conditions[index].schedule.at(Vec::new());
        for &input in constants {
            shared.inputs[input] = Signal::default();
        }
        let mut recent = teams.iter_mut().rev().take(REACH);
        match recent.find(|(theirs, members)| members.len() < N && *theirs == shared) {
            Some((_, members)) => members.push(index),
            None => teams.push((shared, vec![index])),
        }
    }
    let teams = teams.into_iter().map(|(_, members)| members);
    teams.filter(|members| members.len() >= FEWEST).collect()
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
