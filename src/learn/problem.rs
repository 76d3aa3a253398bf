//! A model and its data, set up for fitting.
//!
//! A fit's parameters are each network's weights, and then every unknown in coordinates where its prior is about
//! standard normal.

use super::Settings;
use super::character::{Character, PLAIN};
use super::guess;
use super::timeline::Timeline;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::{Rng, significant};
use crate::model::{Family, Law, Model, Network, Node, Outcome, Random, State, Variable};
use crate::nn::{Activation, Perceptron};
use crate::problem::Condition;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

/// A network with more weights than this is wide.
const WIDE: usize = 3000;
const FEWEST_ROWS: usize = 5;
/// The Jacobian of the residuals is held about three times over, within 1 GB.
const LARGEST_JACOBIAN: f64 = 4e7;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    /// With an unknown for each start that was left out, and a further state for each that `change` must remember.
    pub model: Model,
    /// How many states are the user's.
    pub own_states: usize,
    /// The state that each further one remembers.
    pub remembered: Vec<usize>,
    pub outputs: Vec<Output>,
    pub timelines: Vec<Timeline>,
    /// How much each state typically varies.
    pub scales: Vec<f64>,
    /// For each state that the solver follows by its logarithm, the value at which that is zero.
    pub log_units: Vec<Option<f64>>,
    pub networks: Vec<ScaledNetwork>,
    pub character: Character,
}

/// A data column, and what the model says of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    pub name: String,
    pub centre: Node,
    pub values: Vec<f64>,
    /// The noise's variance grows as this power of the value: 0 for most, 1 for counts, 2 for lognormal noise.
    pub power: u8,
    /// The mean and sd of the values that are trained on.
    pub level: f64,
    pub scale: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScaledNetwork {
    pub perceptron: Perceptron,
    /// The centre and spread of each input.
    pub inputs: Vec<[f64; 2]>,
    /// The size of each term.
    pub outputs: Vec<f64>,
    /// For each term, the inputs that it is multiplied by, each over a unit.
    pub factors: Vec<Vec<(usize, f64)>>,
    pub positive: bool,
}

impl Problem {
    pub fn new(model: Model, series: &Series, settings: &Settings) -> Result<Self> {
        Self::with_logs(model, series, settings, false)
    }

    /// With `logs`, any state that looks like a population is followed by its logarithm.
    pub fn with_logs(
        mut model: Model,
        series: &Series,
        settings: &Settings,
        logs: bool,
    ) -> Result<Self> {
        settings.check()?;
        check_model(&model)?;
        let conditions =
            (0..series.groups.len()).map(|group| Condition::of_group(&model, series, group));
        let timelines = conditions
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .zip(&series.groups);
        let timelines = timelines.map(|(condition, group)| {
            Timeline::new(&group.name, condition, group.rows.start, &model, settings)
        });
        let timelines = timelines.collect::<Result<Vec<_>>>()?;
        let mut outputs = outputs(&mut model, series, &timelines)?;
        let own_states = model.states.len();
        let remembered = remember_changes(&mut model, &mut outputs);
        let mut problem = Self {
            log_units: vec![None; model.states.len()],
            networks: model.networks.iter().map(unscaled).collect::<Result<_>>()?,
            model,
            own_states,
            remembered,
            outputs,
            timelines,
            scales: Vec::new(),
            character: PLAIN,
        };
        if logs {
            problem.take_logs();
        }
        problem.add_missing_starts();
        let bindings = problem.model.replicate(
            &series
                .groups
                .iter()
                .map(|group| &group.name[..])
                .collect::<Vec<_>>(),
        )?;
        for (timeline, bindings) in problem.timelines.iter_mut().zip(bindings) {
            timeline.condition.bindings = bindings;
        }
        guess::set_scales(&mut problem, settings.scaled)?;
        let size = problem.cells() as f64 * problem.parameters() as f64;
        if size > LARGEST_JACOBIAN {
            let message = format!(
                "This fit would need {} GB, past the limit of 1 GB.",
                significant(size / LARGEST_JACOBIAN, 2)
            );
            return Err(Error::new(message).hint("Use a smaller network, or fewer rows."));
        }
        Ok(problem)
    }

    pub fn with_character(&self, character: Character) -> Self {
        let mut problem = Self {
            character,
            ..self.clone()
        };
        for (scaled, network) in problem.networks.iter_mut().zip(&self.model.networks) {
            scaled.perceptron.widths = widths(network, character);
        }
        problem
    }

    pub fn weights(&self) -> usize {
        self.networks
            .iter()
            .map(|network| network.perceptron.weights())
            .sum()
    }

    pub fn parameters(&self) -> usize {
        self.weights() + self.model.unknowns.len()
    }

    /// How many values are trained on.
    pub fn cells(&self) -> usize {
        self.outputs
            .iter()
            .map(|output| training_values(&output.values, &self.timelines).count())
            .sum()
    }

    /// The output that observes a state directly, if one does.
    pub fn output_of(&self, state: usize) -> Option<usize> {
        self.outputs
            .iter()
            .position(|output| output.centre == self.model.states[state].value)
    }

    /// The sd of each parameter's prior.
    pub fn spreads(&self) -> Vec<f64> {
        let mut spreads: Vec<_> = self
            .networks
            .iter()
            .flat_map(|network| self.character.spreads(&network.perceptron))
            .collect();
        spreads.resize(self.parameters(), 1.0);
        spreads
    }

    /// The centre of each parameter's prior. Pulling weights towards zero prunes a small network, but leaves a wide
    /// one, or one whose activation is level at zero, stuck at a constant. Those are held to where they began.
    pub fn anchors(&self, first: &[f64]) -> Vec<f64> {
        let is_anchored = self
            .networks
            .iter()
            .flat_map(|ScaledNetwork { perceptron, .. }| {
                std::iter::repeat_n(
                    self.character.is_anchored
                        || perceptron.weights() > WIDE
                        || perceptron.activation == Activation::Rbf,
                    perceptron.weights(),
                )
            });
        is_anchored
            .chain(std::iter::repeat(false))
            .zip(first)
            .map(|(is_anchored, &first)| if is_anchored { first } else { 0.0 })
            .collect()
    }

    /// Hidden layers drawn from their prior, output layers a `share` of that, and unknowns at their prior medians.
    pub fn first_parameters(&self, share: f64, rng: &mut Rng) -> Vec<f64> {
        let mut parameters: Vec<_> = self
            .spreads()
            .iter()
            .map(|spread| spread * rng.sample::<f64, _>(StandardNormal))
            .collect();
        let mut end = 0;
        for ScaledNetwork { perceptron, .. } in &self.networks {
            end += perceptron.weights();
            let (inputs, units) = perceptron
                .layers()
                .next_back()
                .expect("a network has a layer");
            parameters[end - (inputs + 1) * units..end]
                .iter_mut()
                .for_each(|weight| *weight *= share);
        }
        parameters[end..].fill(0.0);
        parameters
    }

    /// A start that the model leaves out becomes an unknown with a wide prior about the first value observed.
    fn add_missing_starts(&mut self) {
        for index in 0..self.own_states {
            let State {
                name,
                place,
                start: None,
                ..
            } = self.model.states[index].clone()
            else {
                continue;
            };
            let output = self.output_of(index).map(|output| &self.outputs[output]);
            let output = output.or(self.outputs.iter().find(|output| output.name == name));
            let first =
                output.and_then(|output| training_values(&output.values, &self.timelines).next());
            let prior = output
                .zip(first)
                .map_or([0.0, 5.0 * self.outputs[0].scale], |(output, first)| {
                    [first, 5.0 * output.scale]
                });
            let (family, prior) = match self.log_units[index] {
                Some(unit) => ("lognormal", [libm::log(prior[0].max(0.1 * unit)), 2.0]),
                None => ("normal", prior),
            };
            let unknown = Variable::Unknown(self.model.unknowns.len());
            let model = &mut self.model;
            let family = Family::named(family).expect("a family");
            let arguments = prior.map(|value| model.graph.constant(value));
            let law = Law {
                family,
                arguments: arguments.into(),
                min: f64::NEG_INFINITY,
                max: f64::INFINITY,
            };
            model.states[index].start = Some(model.graph.variable(unknown));
            model.prior_order.push(model.unknowns.len());
            model.unknowns.push(Random {
                name: format!("{name}(0)"),
                place,
                law,
                start_of: Some(index),
            });
        }
    }
}

pub fn training_values<'a>(
    values: &'a [f64],
    timelines: &'a [Timeline],
) -> impl Iterator<Item = f64> + 'a {
    let rows = timelines
        .iter()
        .flat_map(Timeline::training)
        .flat_map(|moment| moment.rows.clone());
    rows.map(|row| values[row]).filter(|value| !value.is_nan())
}

fn check_model(model: &Model) -> Result<()> {
    let unused = (0..model.terms().count())
        .find(|&term| !model.depends(&model.rates(), |&each| each == Variable::Term(term)));
    let (message, hint) = match unused.and_then(|term| model.terms().nth(term)) {
        Some(term) => (
            format!("The term `{term}` is in no rate, so nothing can be learned about it."),
            "Use it in a rate, or remove it.",
        ),
        None if model.noises > 0 || !model.draws.is_empty() => (
            "Learn needs dynamics that are not random.".into(),
            "Remove `noise()`, `cir`, `ou` and `draw`: the fit allows for noise itself.",
        ),
        None if model.cycles.is_some() => (
            "Learn needs a series in time, not cycles.".into(),
            "Remove the `observe ... = cycles(...)` line.",
        ),
        None => return Ok(()),
    };
    Err(Error::new(message).hint(hint))
}

/// The `observe` lines, and each other column that is named like a state.
fn outputs(model: &mut Model, series: &Series, timelines: &[Timeline]) -> Result<Vec<Output>> {
    let mut outputs = Vec::new();
    for (name, values) in &series.columns {
        let observation = model
            .observations
            .iter()
            .find(|observation| observation.column == *name);
        let (centre, power) = match observation.map(|observation| &observation.outcome) {
            Some(Outcome::Exactly(node)) => (*node, 0),
            Some(Outcome::From(law)) => (
                law.centre(&mut model.graph),
                if law.family.name == "lognormal" {
                    2
                } else {
                    law.family.whole.into()
                },
            ),
            None => match model.states.iter().find(|state| state.name == *name) {
                Some(state) => (state.value, 0),
                None => continue,
            },
        };
        let mut values = values.clone();
        if observation.is_some_and(|observation| model.is_change(&observation.outcome)) {
            timelines
                .iter()
                .for_each(|timeline| values[timeline.moments[0].rows.clone()].fill(f64::NAN));
        }
        let seen: Vec<_> = training_values(&values, timelines).collect();
        let level = crate::math::mean(&seen);
        let spread = crate::math::sd(&seen);
        let scale = [spread, level.abs(), 1.0]
            .into_iter()
            .find(|&size| size > 1e-9 * level.abs())
            .unwrap_or(1.0);
        outputs.extend((!seen.is_empty()).then(|| Output {
            name: name.clone(),
            centre,
            values,
            power,
            level,
            scale,
        }));
    }
    let is_seen = |moment: &&super::timeline::Moment| {
        outputs.iter().any(|output| {
            output.values[moment.rows.clone()]
                .iter()
                .any(|value| !value.is_nan())
        })
    };
    let rows = timelines
        .iter()
        .flat_map(Timeline::training)
        .filter(is_seen)
        .count();
    if rows < FEWEST_ROWS {
        let message = format!(
            "There are too few points to learn from: {rows} in the training window, where {FEWEST_ROWS} times are needed."
        );
        return Err(Error::new(message).hint("Add rows, or raise `train` under `[learn]`."));
    }
    Ok(outputs)
}

/// Turns each state's value at the last row into a state of its own, which stands still between rows.
fn remember_changes(model: &mut Model, outputs: &mut [Output]) -> Vec<usize> {
    let centres: Vec<_> = outputs.iter().map(|output| output.centre).collect();
    let first = model.states.len();
    let mut remembered = Vec::new();
    let centres = model.graph.substitute(&centres, |graph, variable| {
        let Variable::Previous { state, .. } = variable else {
            return None;
        };
        remembered.push(state);
        Some(graph.variable(Variable::State(first + remembered.len() - 1)))
    });
    outputs
        .iter_mut()
        .zip(centres)
        .for_each(|(output, centre)| output.centre = centre);
    for &state in &remembered {
        let zero = model.graph.constant(0.0);
        let value = model.graph.variable(Variable::State(model.states.len()));
        model.states.push(State {
            start: Some(zero),
            rate: zero,
            value,
            ..model.states[state].clone()
        });
        model
            .events
            .iter_mut()
            .for_each(|event| event.states.push(value));
    }
    remembered
}

fn widths(network: &Network, character: Character) -> Vec<usize> {
    let inputs = network.inputs.len();
    let terms = network.terms.len();
    [
        vec![inputs],
        network
            .hidden
            .clone()
            .unwrap_or_else(|| character.hidden(inputs, terms)),
        vec![terms],
    ]
    .concat()
}

fn unscaled(network: &Network) -> Result<ScaledNetwork> {
    let names = || Activation::NAMED.iter().map(|(name, _)| *name);
    let activation = match &network.activation {
        None => Activation::default(),
        Some((name, place)) => Activation::NAMED
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, found)| *found)
            .ok_or_else(|| {
                let all = format!("Choose from {}.", names().collect::<Vec<_>>().join(", "));
                Error::new(format!("`{name}` is not an activation."))
                    .at(*place)
                    .hint(all)
                    .suggest(name, names())
            })?,
    };
    let inputs = network.inputs.len();
    let terms = network.terms.len();
    Ok(ScaledNetwork {
        perceptron: Perceptron {
            widths: widths(network, PLAIN),
            activation,
        },
        inputs: vec![[0.0, 1.0]; inputs],
        outputs: vec![1.0; terms],
        factors: vec![Vec::new(); terms],
        positive: network.positive,
    })
}
