//! A model's deterministic skeleton, in states that are free to settle.

use super::conservation;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::math::{Seed, in_words};
use crate::model::{Graph, Model, Node, Signature, State, Variable};
use crate::problem::Condition;
use serde::{Deserialize, Serialize};

/// Past this many, with a map's lags, eigenvalues are too slow to find at every step.
const MOST_STATES: usize = 128;
/// A positive range with ends further apart than this factor is followed by its logarithm.
const WIDE_RANGE: f64 = 20.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Skeleton {
    /// Only its rates and starts mean anything. A map's rate is its change over a step, divided by that step.
    pub model: Model,
    /// The step of a map.
    pub step: Option<f64>,
    /// The name of the number that varies, which unknown of the model it is, and its range.
    pub name: String,
    pub parameter: usize,
    pub range: [f64; 2],
    /// The states that tables show, each as a formula of the model's.
    pub shown: Vec<(String, Node)>,
    /// For each of those, whether it can never become negative.
    pub is_positive: Vec<bool>,
    /// What was left out on the way.
    pub notes: Vec<String>,
}

impl Skeleton {
    /// Of one replicate. `values` are typical of the model's run unknowns.
    pub fn new(
        whole: &Model,
        condition: &Condition,
        name: &str,
        parameter: usize,
        range: [f64; 2],
        values: &[f64],
    ) -> Result<Self> {
        let mut notes = Vec::new();
        notes.extend(
            whole
                .is_random()
                .then(|| "The diagram is of the model without its noise.".to_string()),
        );
        notes.extend(
            (!whole.events.is_empty())
                .then(|| "The diagram leaves out the model's events.".to_string()),
        );
        let mut model = without_noise(whole, condition)?;
        let mut shown: Vec<_> = model.states[..whole.states.len()]
            .iter()
            .map(|it| (it.name.clone(), it.value))
            .collect();
        let is_own = |(state, _): &(String, Node)| {
            whole
                .states
                .iter()
                .any(|it| it.name == *state && !it.fluctuation)
        };
        shown.retain(is_own);
        let counts = drop_counts(&mut model, &mut shown);
        if !counts.is_empty() {
            notes.push(format!(
                "The diagram leaves out {}, which no rate reads.",
                in_words(counts)
            ));
        }
        let mut values = values.to_vec();
        values[parameter] = 0.5 * (range[0] + range[1]);
        let mut rng = Seed(0).rng();
        let is_positive = conservation::positive_states(&model, &shown, &values, &mut rng);
        if conservation::eliminate(&mut model, &mut shown, &values, &mut rng) {
            notes.push("Some states add up to a constant, which the diagram keeps at its value at the start.".into());
        }
        if model.states.is_empty() {
            let error = Error::new(
                "The model has no equilibria to follow, since no rate depends on a state.",
            );
            return Err(error.hint("Remove `along`."));
        }
        if !model.depends(&model.rates(), |it| *it == Variable::Unknown(parameter)) {
            let error = Error::new(format!(
                "`along` varies `{name}`, but no rate depends on it."
            ));
            return Err(error.hint("Name a number that the equations use."));
        }
        Ok(Self {
            model,
            step: whole.map.as_ref().map(|map| map.step),
            name: name.into(),
            parameter,
            range,
            shown,
            is_positive,
            notes,
        })
    }

    fn is_wide(&self) -> bool {
        self.range[0] > 0.0 && self.range[1] > WIDE_RANGE * self.range[0]
    }

    /// The number's value at a share of the way through its range, and its derivative by that share.
    pub fn value_at(&self, share: f64) -> [f64; 2] {
        let [low, high] = self.range;
        if self.is_wide() {
            let growth = libm::log(high / low);
            let value = low * libm::exp(growth * share);
            return [value, growth * value];
        }
        [low + share * (high - low), high - low]
    }

    /// The reverse of [`Self::value_at`].
    pub fn share_of(&self, value: f64) -> f64 {
        let [low, high] = self.range;
        match self.is_wide() {
            true => libm::log(value / low) / libm::log(high / low),
            false => (value - low) / (high - low),
        }
    }

    /// A kernel that is passed the states and then the number that varies, and whose fixed values are the unknowns.
    pub fn kernel(&self, outputs: impl FnOnce(&mut Graph, &[Variable]) -> Vec<Node>) -> Kernel<1> {
        let mut graph = self.model.graph.clone();
        let varied = Variable::Auxiliary(0);
        graph.rename(Variable::Unknown(self.parameter), varied);
        let passed = [self.model.state_variables(), vec![varied]].concat();
        let outputs = outputs(&mut graph, &passed);
        let signature = Signature {
            passed: &passed,
            fixed: &self.model.run_variables(),
            live: &[],
        };
        Kernel::new(&graph, &signature, &outputs)
    }
}

/// With a further state for each of a map's lags, and its inputs as numbers.
fn without_noise(whole: &Model, condition: &Condition) -> Result<Model> {
    let refuse = |why: &str, hint: &str| {
        Err(Error::new(format!("`along` cannot follow equilibria, because {why}.")).hint(hint))
    };
    if whole.states.is_empty() {
        return refuse(
            "the model has no states",
            "Give it a rate, or remove `along`.",
        );
    } else if whole.map.is_none() && !whole.delays.is_empty() {
        return refuse(
            "a rate has a delay",
            "Carry the past in a chain of further states.",
        );
    } else if !whole.tests().is_empty() {
        return refuse(
            "a `when` event changes the states",
            "Remove that line, or `along`.",
        );
    } else if !whole.draws.is_empty() {
        return refuse(
            "a `draw` makes them differ from run to run",
            "Give it a value, or make it an unknown.",
        );
    }
    let mut model = whole.clone();
    add_lags(&mut model)?;
    let mut graph = model.graph.clone();
    let rates = model.drift(&mut graph);
    let schedule = &condition.schedule;
    for variable in graph.variables(&rates) {
        match variable {
            Variable::Time => {
                return refuse(
                    "the rates change with time",
                    "Replace `t`, a forcing or a random walk by a constant.",
                );
            }
            Variable::Input(input) if schedule.inputs[input].values.len() > 1 => {
                let name = &model.inputs[input].name;
                return refuse(
                    &format!("the input `{name}` changes with time"),
                    "Give it one value, or vary that input itself.",
                );
            }
            _ => {}
        }
    }
    let roots = graph.substitute(
        &[rates, model.starts()].concat(),
        |graph, variable| match variable {
            Variable::Time => Some(graph.constant(schedule.start)),
            Variable::Input(input) => {
                Some(graph.constant(schedule.inputs[input].at(schedule.start)))
            }
            _ => None,
        },
    );
    let (rates, starts) = roots.split_at(model.states.len());
    for ((state, &rate), &start) in model.states.iter_mut().zip(rates).zip(starts) {
        state.rate = rate;
        state.start = Some(start);
    }
    model.unknowns.truncate(whole.run_unknowns());
    Ok(Model {
        graph,
        states: model.states,
        unknowns: model.unknowns,
        ..Model::default()
    })
}

/// Each lagged state is kept in a chain of further ones, each of which takes the value of the one before.
fn add_lags(model: &mut Model) -> Result<()> {
    let Some(step) = model.map.as_ref().map(|map| map.step) else {
        return Ok(());
    };
    let mut chains: Vec<_> = (0..model.states.len()).map(|state| vec![state]).collect();
    let mut places = Vec::new();
    for variable in model.graph.variables(&model.rates_in_full()) {
        let Variable::Delayed { delay, state } = variable else {
            continue;
        };
        let length = model
            .graph
            .value(model.delays[delay].length)
            .expect("a map's delay is a number");
        let steps = (length / step).round() as usize;
        if model.states.len() + steps > MOST_STATES {
            let error = Error::new(format!(
                "With its lags, the map has more than the {MOST_STATES} states that `along` can follow."
            ));
            return Err(error.hint("Shorten the delay, or lengthen the step."));
        }
        while chains[state].len() <= steps {
            let graph = &mut model.graph;
            let newer = graph.variable(Variable::State(chains[state][chains[state].len() - 1]));
            let own = graph.variable(Variable::State(model.states.len()));
            let change = graph.subtract(newer, own);
            let step = graph.constant(step);
            chains[state].push(model.states.len());
            let lag = State {
                rate: graph.divide(change, step),
                value: own,
                ..model.states[state].clone()
            };
            model.states.push(lag);
        }
        places.push((variable, chains[state][steps]));
    }
    let states = model.states.iter_mut().map(|it| &mut it.rate);
    let laws = model
        .map
        .iter_mut()
        .flat_map(|map| &mut map.draws)
        .flat_map(|it| &mut it.law.arguments);
    for node in states.chain(laws) {
        *node = model.graph.substitute(&[*node], |graph, variable| {
            let (_, place) = places.iter().find(|it| it.0 == variable)?;
            Some(graph.variable(Variable::State(*place)))
        })[0];
    }
    Ok(())
}

/// Drops the states that no rate reads, such as running counts, which need never settle. Returns their names.
fn drop_counts(model: &mut Model, shown: &mut Vec<(String, Node)>) -> Vec<String> {
    let mut names = Vec::new();
    loop {
        let read = model.graph.variables(&model.rates());
        let Some(unread) = (0..model.states.len()).find(|&at| !read.contains(&Variable::State(at)))
        else {
            return names;
        };
        let name = model.states[unread].name.clone();
        shown.retain(|it| it.0 != name);
        names.push(format!("`{name}`"));
        let zero = model.graph.constant(0.0);
        conservation::replace_state(model, shown, unread, zero);
    }
}
