//! A model and its parts, once their names have been resolved.

use super::{Graph, Law, Node, Variable};
use crate::error::Place;
use crate::table::Calendar;
use serde::{Deserialize, Serialize};
use std::ops::Range;

pub(super) const MAX_UNKNOWNS: usize = 5000;
/// The factor whose levels are the replicates themselves.
pub(super) const EACH_REPLICATE: &str = "group";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Model {
    /// A hash of its text, but for comments and spacing.
    pub wording: u128,
    pub graph: Graph,
    pub states: Vec<State>,
    pub steady: Option<Steady>,
    pub map: Option<Map>,
    pub reactions: Option<Reactions>,
    /// What each [`Variable::Delayed`] looks back by.
    pub delays: Vec<Delay>,
    /// In the order of the text, then the knots of walks, and then any copies.
    pub unknowns: Vec<Random>,
    /// How many of the unknowns are copies for other replicates than the first. No equation names them.
    pub copies: usize,
    pub indexed: Vec<Indexed>,
    pub factors: Vec<Factor>,
    pub walks: Vec<Walk>,
    /// The walks that have knots, and the formulas of them.
    pub curves: Vec<Named>,
    /// Indices of `unknowns`, each after those that its prior depends on.
    pub prior_order: Vec<usize>,
    pub constraints: Vec<Named>,
    /// Each comes after those that it depends on.
    pub draws: Vec<Random>,
    /// Formulas of unknowns alone. Until [`Self::replicate`], they and the priors may read covariates too.
    pub reported: Vec<Named>,
    /// What `report` lines ask for.
    pub reports: Vec<Named>,
    /// What each [`Variable::Measure`] is. Each comes after those that it reads.
    pub measures: Vec<Measure>,
    pub constants: Vec<Constant>,
    pub inputs: Vec<Input>,
    pub events: Vec<Event>,
    pub networks: Vec<Network>,
    pub observations: Vec<Observation>,
    pub cycles: Option<Cycles>,
    /// How many independent white noises drive the states.
    pub noises: usize,
    /// What each [`Variable::Previous`] looks back by.
    pub lags: Vec<Lag>,
    /// What its times count from, if they are dates.
    pub calendar: Option<Calendar>,
    /// Its first date, if it was parsed with no calendar. Such a model tells its names, but cannot be run.
    pub date_without_calendar: Option<Place>,
}

/// What moves a model's states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dynamics {
    /// There are no states.
    Static,
    Ordinary,
    /// White noise drives some of the states.
    Stochastic,
    /// All the states step together, at random or not.
    Map,
    /// A rate reads a state's past.
    Delay,
    /// Reactions happen one at a time, at random.
    Jumps,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Map {
    pub step: f64,
    /// Each state's value after a step.
    pub next: Vec<Node>,
    /// Each comes after those that it depends on.
    pub draws: Vec<Random>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delay {
    pub place: Place,
    /// The same throughout a run. In a map, it is a constant and a whole number of steps.
    pub length: Node,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reactions {
    pub list: Vec<Reaction>,
    /// The part of each state's rate that its own equation gives, or zero.
    pub drifts: Vec<Node>,
    pub kinetics: Kinetics,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reaction {
    pub place: Place,
    /// As it was written, without its rate.
    pub text: String,
    pub rate: Node,
    /// The states on its left, and how many of each.
    pub reactants: Vec<(usize, f64)>,
    /// The net change in each state that it changes, its own running count among them.
    pub changes: Vec<(usize, f64)>,
}

/// How reactions are run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kinetics {
    /// As ordinary differential equations.
    #[default]
    Rates,
    /// As whole events at random times.
    Jumps,
    /// As the chemical Langevin equation.
    Diffusion,
}

/// The interval that a `change` covers in one observation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lag {
    pub observation: usize,
    pub over: Over,
    /// Where each of its calls of `change` stands in the text.
    pub calls: Vec<Range<usize>>,
}

/// How far back a `change` looks from its row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Over {
    /// By its column's own regular interval, which the data tell.
    Regular,
    Fixed(f64),
    /// To its column's last value.
    Gap,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub name: String,
    pub place: Place,
    /// Absent only in a model with networks, where it is then fitted.
    pub start: Option<Node>,
    /// Its value before the start, which may depend on the time. Without one, that is its start.
    pub history: Option<Node>,
    /// With what reactions add. It is linear in the noises, except in a map, where it is a step's change over its length.
    pub rate: Node,
    /// What the state's name stands for: the state itself, or its positive part for a CIR process.
    pub value: Node,
    /// Made by `cir` or `ou`, not by an equation of the user's.
    pub fluctuation: bool,
}

/// An unknown with its prior, or a draw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Random {
    pub name: String,
    pub place: Place,
    pub law: Law,
    /// The state whose start this is. Each replicate has its own.
    pub start_of: Option<usize>,
}

/// Unknowns that have a copy for each combination of some factors' levels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Indexed {
    pub unknowns: Range<usize>,
    pub factors: Vec<String>,
}

/// A data column whose values are levels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Factor {
    pub name: String,
    pub place: Place,
}

/// An unknown function of time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Walk {
    pub name: String,
    pub place: Place,
    /// The unknowns that are its values after the start.
    pub knots: Range<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    pub place: Place,
    pub node: Node,
}

/// One number from a formula's whole course through a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measure {
    pub statistic: Statistic,
    /// Named by the text of its call.
    pub formula: Named,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Statistic {
    Peak,
    PeakTime,
    Trough,
    Area,
    /// Its value at this time.
    At(f64),
}

/// A name or a start that is given as a plain number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constant {
    pub name: String,
    pub value: f64,
    /// Where the number, with its sign, stands in the text.
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub place: Place,
    /// Straight lines between rows, where the default holds each value until the next.
    pub interpolated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub place: Place,
    pub trigger: Trigger,
    /// Every state's value just after the event.
    pub states: Vec<Node>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Trigger {
    /// At the times that are plain numbers, and at those that are formulas of inputs, unknowns and draws.
    At {
        times: Vec<f64>,
        formulas: Vec<Timing>,
    },
    /// At each row where this input is a number other than 0, or at a time that follows from that row's.
    Each {
        input: usize,
        delayed: Option<Timing>,
    },
    /// Whenever this test comes to hold.
    When(Node),
}

/// Evenly spaced times. A single one is its own `until`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub first: Node,
    pub every: Node,
    pub until: Node,
}

/// The starts that wait for the model to settle. It settles from every state's own [`State::start`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Steady {
    /// Each such state, and its start as a formula of the states once they have settled.
    pub starts: Vec<(usize, Node)>,
    /// The states for which the text gives nothing to settle from.
    pub bare: Vec<usize>,
    /// How many states the text has. Any later ones are sensitivities.
    pub states: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    pub place: Place,
    /// The names of its outputs, which are consecutive [`Variable::Term`]s.
    pub terms: Vec<String>,
    /// Each is named by its text.
    pub inputs: Vec<Named>,
    pub hidden: Option<Vec<usize>>,
    pub activation: Option<(String, Place)>,
    pub positive: bool,
    /// The text that formulas replace: the call, or the whole statement if that names the terms.
    pub bytes: Range<usize>,
    pub inline: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub column: String,
    pub place: Place,
    pub outcome: Outcome,
    /// Whether some of its cells are censored below a limit, and whether some are above one. A likelihood sets this.
    pub is_censored: [bool; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Exactly(Node),
    From(Law),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cycles {
    /// Two amplitudes and the period.
    pub columns: [String; 3],
    pub place: Place,
    /// The two signals, each named by its text. The second marks the cycle's ends.
    pub signals: [Named; 2],
    pub cross: f64,
    pub via: f64,
}

impl Model {
    pub fn dynamics(&self) -> Dynamics {
        let kinetics = self.reactions.as_ref().map(|reactions| reactions.kinetics);
        if self.states.is_empty() {
            Dynamics::Static
        } else if self.map.is_some() {
            Dynamics::Map
        } else if kinetics == Some(Kinetics::Jumps) {
            Dynamics::Jumps
        } else if !self.delays.is_empty() {
            Dynamics::Delay
        } else if self.noises > 0 {
            Dynamics::Stochastic
        } else {
            Dynamics::Ordinary
        }
    }

    /// Whether two runs from the same values can differ.
    pub fn is_random(&self) -> bool {
        match self.dynamics() {
            Dynamics::Static => false,
            Dynamics::Jumps => true,
            _ => self.noises > 0 || !self.step_draws().is_empty(),
        }
    }

    pub fn step_draws(&self) -> &[Random] {
        self.map.as_ref().map_or(&[], |map| &map.draws)
    }

    /// Each state's value before the start, as a formula of the time. None for one that keeps its start.
    pub fn histories(&self) -> impl Iterator<Item = Option<Node>> {
        self.states.iter().map(|state| state.history)
    }

    /// The rates with no noise, each draw of a map at its centre, and every delay taken as zero.
    pub fn drift(&self, graph: &mut Graph) -> Vec<Node> {
        let centres = self.step_draws().iter().map(|draw| draw.law.centre(graph));
        let mut nodes: Vec<_> = centres.collect();
        nodes.extend(self.rates());
        let count = self.step_draws().len();
        // A draw's centre may read the draws before it, so the last goes first.
        for index in (0..count).rev() {
            let centre = nodes[index];
            let is_own = |variable| variable == Variable::StepDraw(index);
            nodes = graph.substitute(&nodes, |_, variable| is_own(variable).then_some(centre));
        }
        graph.substitute(&nodes[count..], |graph, variable| match variable {
            Variable::Noise(_) => Some(graph.constant(0.0)),
            Variable::Delayed { state, .. } => Some(graph.variable(Variable::State(state))),
            _ => None,
        })
    }

    /// Whether its data rows have times.
    pub fn is_timed(&self) -> bool {
        let observed = self
            .observations
            .iter()
            .flat_map(|observation| observation.outcome.nodes());
        let observed: Vec<_> = observed.copied().collect();
        let reads_time = self.depends(&observed, |&variable| variable == Variable::Time)
            || !self.walks.is_empty();
        self.cycles.is_none() && (self.dynamics() != Dynamics::Static || reads_time)
    }

    /// The data columns that the model explains.
    pub fn observed_columns(&self) -> Vec<String> {
        match &self.cycles {
            Some(cycles) => cycles.columns.to_vec(),
            None => self
                .observations
                .iter()
                .map(|observation| observation.column.clone())
                .collect(),
        }
    }

    /// The names of the networks' outputs, in the order of [`Variable::Term`].
    pub fn terms(&self) -> impl Iterator<Item = &str> {
        self.networks
            .iter()
            .flat_map(|network| network.terms.iter().map(String::as_str))
    }

    pub fn unknown_names(&self) -> Vec<String> {
        self.unknowns
            .iter()
            .map(|unknown| unknown.name.clone())
            .collect()
    }

    pub fn state_names(&self) -> Vec<String> {
        self.states.iter().map(|state| state.name.clone()).collect()
    }

    /// Panics for a model with networks that leaves a start to be fitted.
    pub fn starts(&self) -> Vec<Node> {
        self.states
            .iter()
            .map(|state| {
                state
                    .start
                    .expect("only learning takes a state without a start")
            })
            .collect()
    }

    /// Whether any of `roots` depends on a variable that `test` accepts.
    pub fn depends(&self, roots: &[Node], test: impl Fn(&Variable) -> bool) -> bool {
        self.graph.variables(roots).iter().any(test)
    }

    /// Whether an observation is of a change over some time before its row.
    pub fn is_change(&self, outcome: &Outcome) -> bool {
        self.depends(outcome.nodes(), |variable| {
            matches!(variable, Variable::Previous { .. })
        })
    }

    pub fn rates(&self) -> Vec<Node> {
        self.states.iter().map(|state| state.rate).collect()
    }

    /// The rates, and the laws of the draws and the lengths of the delays in them.
    pub fn rates_in_full(&self) -> Vec<Node> {
        let mut roots = self.rates();
        let draws = self.step_draws().iter();
        roots.extend(draws.flat_map(|draw| &draw.law.arguments));
        roots.extend(self.delays.iter().map(|delay| delay.length));
        roots
    }

    /// Everything that sets the states: their rates, their starts and histories, and the events.
    pub fn motion(&self) -> Vec<Node> {
        let mut roots = [self.rates_in_full(), self.starts()].concat();
        roots.extend(self.histories().flatten());
        let steady = self.steady.iter().flat_map(|steady| &steady.starts);
        roots.extend(steady.map(|&(_, start)| start));
        roots.extend(self.events.iter().flat_map(Event::nodes));
        roots
    }

    pub fn state_variables(&self) -> Vec<Variable> {
        (0..self.states.len()).map(Variable::State).collect()
    }

    pub fn unknown_variables(&self) -> Vec<Variable> {
        (0..self.unknowns.len()).map(Variable::Unknown).collect()
    }

    /// How many unknowns one run has. They come first.
    pub fn run_unknowns(&self) -> usize {
        self.unknowns.len() - self.copies
    }

    /// Whether a run depends on the rows that it is for: on their times, their inputs or their levels.
    pub fn follows_rows(&self) -> bool {
        self.is_timed() || !self.inputs.is_empty() || !self.indexed.is_empty()
    }

    /// What stays the same throughout a run: its unknowns, then the draws.
    pub fn run_variables(&self) -> Vec<Variable> {
        (0..self.run_unknowns())
            .map(Variable::Unknown)
            .chain((0..self.draws.len()).map(Variable::Draw))
            .collect()
    }

    /// What the clock sets: the time, then the inputs.
    pub fn clock_variables(&self) -> Vec<Variable> {
        std::iter::once(Variable::Time)
            .chain((0..self.inputs.len()).map(Variable::Input))
            .collect()
    }
}

impl Timing {
    pub fn nodes(self) -> [Node; 3] {
        [self.first, self.every, self.until]
    }
}

impl Event {
    /// The times that are formulas. They are read at the start of a run, or else at each dose.
    pub fn timings(&self) -> &[Timing] {
        match &self.trigger {
            Trigger::At { formulas, .. } => formulas,
            Trigger::Each { delayed, .. } => delayed.as_slice(),
            Trigger::When(_) => &[],
        }
    }

    pub fn test(&self) -> Option<Node> {
        match self.trigger {
            Trigger::When(test) => Some(test),
            Trigger::At { .. } | Trigger::Each { .. } => None,
        }
    }

    pub fn timing_nodes(&self) -> Vec<Node> {
        self.timings().iter().flat_map(|it| it.nodes()).collect()
    }

    /// All that it reads: for the states that it sets, and for when it happens.
    pub fn nodes(&self) -> Vec<Node> {
        let mut nodes = [self.states.clone(), self.timing_nodes()].concat();
        nodes.extend(self.test());
        nodes
    }
}

impl Outcome {
    pub fn nodes(&self) -> &[Node] {
        match self {
            Self::Exactly(node) => std::slice::from_ref(node),
            Self::From(law) => &law.arguments,
        }
    }
}
