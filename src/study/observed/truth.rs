//! The model and the values from which data are simulated.

use crate::error::{Choice, Error, Result, Text};
use crate::math::Seed;
use crate::model::Model;
use crate::problem::{Points, Prior};
use crate::simulate::{Record, Simulator};
use crate::study::format::{DataSection, Study};
use crate::table::{Calendar, Table};
use crate::work::Context;
use indexmap::IndexMap;

pub struct Truth {
    /// `name` and `value`, for each unknown and reported formula of the study's model that has a true value.
    pub table: Table,
    pub simulator: Simulator,
    pub point: Vec<f64>,
    pub seed: Seed,
}

impl Truth {
    /// The true states, without observation noise, if the dynamics are not random and the run succeeds.
    pub async fn states_at(&self, times: &[f64], context: &Context) -> Result<Option<Table>> {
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

/// The model behind the data. A truth may name one of its constants as well as its unknowns.
pub fn true_model(
    study: &Study,
    section: &DataSection,
    calendar: Option<Calendar>,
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
    let names = || {
        model
            .unknowns
            .iter()
            .map(|each| &each.name[..])
            .chain(model.constants.iter().map(|each| &each.name[..]))
    };
    if let Some(name) = section
        .truth
        .keys()
        .find(|&name| names().all(|known| known != name))
    {
        let kept = section
            .truth
            .iter()
            .filter(|(name, _)| names().any(|known| known == *name));
        let kept = toml_edit::InlineTable::from_iter(kept.map(|(name, &value)| (name, value)));
        let message = format!(
            "The simulated data's `truth` names `{name}`, which is no unknown or constant of the model."
        );
        let error = Error::new(message).ask([Choice::set("Remove it", "data.truth", kept)]);
        return Err(error.typed_answers("Remove it.").suggest(name, names()));
    } else if let Some((name, _)) = section.truth.iter().find(|(_, value)| !value.is_finite()) {
        return Err(Error::new(format!(
            "The truth of `{name}` must be a finite number."
        )));
    }
    for constant in model.constants.iter().rev() {
        if let Some(value) = section.truth.get(&constant.name) {
            source.replace_range(constant.bytes.clone(), &format!("{value:e}"));
        }
    }
    Model::parse_as(&source, text, calendar)
}

pub fn truth_table(model: &Model, fitted: &Model, prior: &mut Prior, point: &[f64]) -> Table {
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
    let sought = fitted
        .unknowns
        .iter()
        .map(|each| &each.name)
        .chain(fitted.reported.iter().map(|each| &each.name));
    let (names, values): (Vec<&String>, Vec<f64>) = sought
        .filter_map(|name| Some((name, *known.get(name)?)))
        .unzip();
    Table::new()
        .with_text("name", names)
        .with_numbers("value", values)
}
