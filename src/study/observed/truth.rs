//! The model and the values from which data are simulated.

use crate::error::{Choice, Error, Result, Text};
use crate::math::{Seed, in_words, significant, sort_by_key};
use crate::model::{Model, split_level, written_name};
use crate::problem::{Points, Prior};
use crate::simulate::{Record, Simulator};
use crate::study::format::{DataSection, Study};
use crate::study::values::{self, Values};
use crate::table::{Calendar, Table};
use crate::work::Context;
use indexmap::{IndexMap, IndexSet};
use rand::RngExt;
use rand_distr::Open01;

/// Levels that a `require` line refuses are drawn again, at most this often.
const MOST_DRAWS: usize = 10_000;

pub struct Truth {
    /// `name` and `value`, for each unknown and reported formula of the study's model that has a true value.
    pub table: Table,
    /// The course of each walk and each formula of walks, once it has been run.
    pub walks: Option<Table>,
    pub simulator: Simulator,
    pub point: Vec<f64>,
    /// For each level and knot that was drawn, the share of its prior that lies below it.
    pub shares: Values,
    pub seed: Seed,
}

impl Truth {
    /// Each level and knot that is not `given` is drawn from its prior, given the true values of the others.
    pub fn new(simulator: Simulator, fitted: &Model, given: &Values, seed: Seed) -> Result<Self> {
        let model = simulator.model();
        check_names(model, given)?;
        let mut prior = Prior::new(model);
        let mut point = values::point(model, &mut prior, given)?;
        let shares = draw_levels(model, &mut prior, given, &mut point, seed.stage("levels"))?;
        Ok(Self {
            table: truth_table(model, fitted, &mut prior, &point),
            walks: None,
            simulator,
            point,
            shares,
            seed,
        })
    }

    /// Sentences on the true values that were not `given`.
    pub fn assumptions(&self, given: &Values) -> Vec<String> {
        let unknowns = self.simulator.model().unknowns.iter().zip(&self.point);
        let medians = unknowns.filter_map(|(unknown, &value)| {
            let name = &unknown.name;
            let is_median = values::given(given, name).is_none() && !self.shares.contains_key(name);
            is_median.then(|| format!("`{name}` = {}", significant(value, 4)))
        });
        let medians = in_words(medians);
        let drawn: IndexSet<_> = self.shares.keys().map(|it| written_name(it)).collect();
        let drawn = in_words(drawn.iter().map(|name| format!("`{name}`")));
        let mut sentences = Vec::new();
        sentences.extend((!medians.is_empty()).then(|| {
            format!(
                "With no `truth` given, the data were simulated at the prior's median: {medians}."
            )
        }));
        sentences.extend((!drawn.is_empty()).then(|| {
            format!("The true values of {drawn} were drawn from their priors. The table `truth` lists them.")
        }));
        sentences
    }

    /// The true states, without observation noise, if there is one replicate, its dynamics are not random and its run
    /// succeeds.
    pub async fn states_at(&self, times: &[f64], context: &Context) -> Result<Option<Table>> {
        if self.simulator.problem.conditions.len() > 1 {
            return Ok(None);
        }
        let mut simulator = self.simulator.clone();
        simulator.problem.set_times(times.to_vec());
        let bank = simulator
            .run(
                &Points::repeat(&self.point, 1),
                Record::States,
                self.seed,
                false,
                context,
            )
            .await?;
        let is_sound =
            !simulator.model().is_random() && bank.statuses[0].explain(simulator.model()).is_ok();
        Ok(is_sound.then(|| bank.rows_table()))
    }
}

/// The model behind the data, for runs within `span`. A truth may name one of its constants as well as its unknowns.
pub fn true_model(
    study: &Study,
    section: &DataSection,
    calendar: Option<Calendar>,
    span: Option<[f64; 2]>,
) -> Result<Model> {
    let (mut source, text) = section
        .model
        .clone()
        .map_or((study.model.clone(), Text::Model), |own| {
            (own, Text::DataModel)
        });
    let model = Model::parse_as(&source, text, calendar)?;
    if !model.networks.is_empty() {
        let error = Error::new("Data cannot be simulated from a model with `nn`.");
        return Err(
            error.hint("Add a file, or give `[data]` a `model` of its own with the true terms.")
        );
    }
    if let Some((name, _)) = section.truth.iter().find(|(_, value)| !value.is_finite()) {
        return Err(Error::new(format!(
            "The truth of `{name}` must be a finite number."
        )));
    }
    for constant in model.constants.iter().rev() {
        if let Some(value) = section.truth.get(&constant.name) {
            source.replace_range(constant.bytes.clone(), &format!("{value:e}"));
        }
    }
    Model::parse_over(&source, text, calendar, span)
}

fn check_names(model: &Model, given: &Values) -> Result<()> {
    let unknowns = model.unknowns.iter().map(|it| &it.name[..]);
    let shared = unknowns.clone().map(|name| split_level(name).0);
    let constants = model.constants.iter().map(|it| &it.name[..]);
    let known: IndexSet<_> = shared.chain(constants).chain(unknowns).collect();
    let Some(name) = given.keys().find(|name| !known.contains(&name[..])) else {
        return Ok(());
    };
    let kept = given.iter().filter(|(name, _)| known.contains(&name[..]));
    let kept = toml_edit::InlineTable::from_iter(kept.map(|(name, &value)| (name, value)));
    let message = format!(
        "The simulated data's `truth` names `{name}`, which is no unknown or constant of the model."
    );
    let error = Error::new(message).ask([Choice::set("Remove it", "data.truth", kept)]);
    Err(error.typed_answers("Remove it.").suggest(name, known))
}

/// Sets the levels and knots that are not `given`, and returns their shares. Each has a stream under its own name, so
/// a larger design keeps the values that a smaller one had.
fn draw_levels(
    model: &Model,
    prior: &mut Prior,
    given: &Values,
    point: &mut [f64],
    seed: Seed,
) -> Result<Values> {
    let name = |unknown: usize| &model.unknowns[unknown].name;
    let is_drawn = |&it: &usize| model.is_level(it) && values::given(given, name(it)).is_none();
    let mut refused = "";
    for attempt in 0..MOST_DRAWS {
        let share = |name: &str| seed.item(attempt).stage(name).rng().sample(Open01);
        let drawn = (0..point.len()).filter(is_drawn).map(name);
        let shares: Values = drawn.map(|name| (name.clone(), share(name))).collect();
        values::place_levels(model, prior, &[given], &shares, point)?;
        let broken = prior.broken_constraint(point);
        match broken.map(|index| &model.constraints[index]) {
            Some(test) if model.graph.unknowns(&[test.node]).iter().any(is_drawn) => {
                refused = &test.name;
            }
            _ => return Ok(shares),
        }
    }
    let message =
        format!("At this `truth`, no levels could be drawn that meet `require {refused}`.");
    Err(Error::new(message).hint("Move the true values, or give each level its own."))
}

/// The population's values come first.
fn truth_table(model: &Model, fitted: &Model, prior: &mut Prior, point: &[f64]) -> Table {
    let mut reported = vec![0.0; model.reported.len()];
    prior.reported(point, &mut reported);
    let unknowns = prior.names.iter().zip(point.iter().copied());
    let formulas = model
        .reported
        .iter()
        .map(|formula| &formula.name)
        .zip(reported);
    let known: IndexMap<_, _> = unknowns
        .chain(formulas)
        .chain(model.constants.iter().map(|each| (&each.name, each.value)))
        .collect();
    let unknowns = fitted.unknowns.iter().map(|it| &it.name[..]);
    let formulas = fitted.reported.iter().map(|it| &it.name[..]);
    let walks = fitted.walks.iter().map(|it| &it.name[..]);
    let sought: IndexSet<_> = unknowns.chain(formulas).chain(walks).collect();
    let place = |name: &str| {
        let written = written_name(name);
        Some((written != name, sought.get_index_of(written)?))
    };
    let mut rows = Vec::from_iter(known.into_iter().filter(|(name, _)| place(name).is_some()));
    sort_by_key(&mut rows, |(name, _)| place(name));
    let (names, values): (Vec<&String>, Vec<f64>) = rows.into_iter().unzip();
    Table::new()
        .with_text("name", names)
        .with_numbers("value", values)
}
