//! A study's scenarios and rivals: its model with their lines in it, made ready for the same data.

use super::edit::variant::AS_IT_IS;
use super::format::{Files, Study};
use super::observed::{self, Observed};
use super::review;
use crate::error::{Error, Result};
use crate::infer::{Variant, Variants};
use crate::model::{self, Amended, Model};
use crate::work::Context;
use std::rc::Rc;

/// Stands in for the unknowns of a rival that has none left. Nothing reads it, so it changes no evidence.
const IDLE_UNKNOWN: &str = "no_unknown ~ normal(0, 1)\n";

/// A study on its calendar, with its data.
pub struct Amender<'a> {
    pub study: &'a Study,
    pub observed: &'a Rc<Observed>,
    pub files: &'a Files,
    pub context: &'a Context,
}

impl Amender<'_> {
    pub async fn variants(&self) -> Result<Variants> {
        let mut variants = Variants::default();
        let Some(settings) = &self.study.infer else {
            return Ok(variants);
        };
        for (name, lines) in &settings.scenarios {
            variants.scenarios.push(self.scenario(name, lines).await?);
        }
        let mut rivals = settings.models.clone();
        if rivals.len() == 1 {
            if rivals[0].trim().is_empty() || rivals.contains_key(AS_IT_IS) {
                let error = Error::new("`[infer.models]` has nothing to compare the model with.");
                return Err(error
                    .hint("Add a rival under another name, with the lines in which it differs."));
            }
            rivals.shift_insert(0, AS_IT_IS.into(), String::new());
        }
        for (name, lines) in &rivals {
            let rival = self.rival(name, lines).await;
            variants
                .rivals
                .push(rival.map_err(|error| within("rival", name, error))?);
        }
        Ok(variants)
    }

    pub async fn scenario(&self, name: &str, lines: &str) -> Result<Variant> {
        let made = async {
            let amended = self.amended(lines, true)?;
            let study = Study {
                model: amended.text.clone(),
                ..self.study.clone()
            };
            let model = Model::parse(&study.model)?;
            let series = &self.observed.series;
            let has_inputs = model
                .inputs
                .iter()
                .all(|it| series.columns.contains_key(&it.name));
            let has_factors = model
                .factors
                .iter()
                .all(|it| series.levels.contains_key(&it.name));
            let observed = match has_inputs && has_factors {
                true => self.observed.clone(),
                false => self.read_again(&study, &model).await?,
            };
            variant(name, lines, amended, &study, model, &observed)
        };
        made.await.map_err(|error| within("scenario", name, error))
    }

    async fn rival(&self, name: &str, lines: &str) -> Result<Variant> {
        let amended = self.amended(lines, false)?;
        let mut study = self.study.clone();
        if !lines.trim().is_empty() {
            study.model = model::pruned(&amended.text, false)?.text;
        }
        let mut model = Model::parse(&study.model)?;
        if model.unknowns.is_empty() && model.walks.is_empty() {
            study.model += IDLE_UNKNOWN;
            model = Model::parse(&study.model)?;
        }
        let observed = self.read_again(&study, &model).await?;
        let (_, dated) = study.on_calendar(model.clone(), Some(&observed))?;
        review::review(&study, &dated, Some(&observed))?;
        variant(name, lines, amended, &study, model, &observed)
    }

    /// Refuses a line that would change nothing, which is most often a slip in a name.
    fn amended(&self, lines: &str, reports_matter: bool) -> Result<Amended> {
        let source = &self.study.model;
        let amended = model::amend(source, lines)?;
        let unused = model::pruned(&amended.text, reports_matter)?.dropped;
        if let Some(name) = amended.added.iter().find(|it| unused.contains(it)) {
            let error = Error::new(format!(
                "`{name}` names nothing in the model, so setting it would change nothing."
            ));
            let known = model::defined_names(source)?;
            let hint = format!(
                "Set one of the model's own names, or give the equation that uses `{name}` as well."
            );
            return Err(error
                .hint(hint)
                .suggest(name, known.iter().map(String::as_str)));
        }
        if let Some(name) = amended.replaced.iter().find(|it| unused.contains(it)) {
            let error = Error::new(format!(
                "No equation reads `{name}`, so setting it would change nothing."
            ));
            return Err(error.hint("Set a number that the equations use."));
        }
        Ok(amended)
    }

    /// Simulated data stay as the study's own model made them.
    async fn read_again(&self, study: &Study, model: &Model) -> Result<Rc<Observed>> {
        if self.observed.truth.is_some() {
            return Ok(self.observed.clone());
        }
        let observed = Observed::of(study, model, self.files, self.context).await?;
        Ok(observed.expect("the study has data"))
    }
}

fn variant(
    name: &str,
    lines: &str,
    amended: Amended,
    study: &Study,
    model: Model,
    observed: &Observed,
) -> Result<Variant> {
    let (study, model) = study.on_calendar(model, Some(observed))?;
    Ok(Variant {
        name: name.into(),
        simulator: observed::simulator(&study, model, Some(observed))?,
        series: observed.series.clone(),
        is_as_it_is: lines.trim().is_empty(),
        renamed: amended.renamed,
        with_priors: amended.with_priors,
    })
}

/// The error's place, and any mending of it, are in a text that the user never sees.
fn within(noun: &str, name: &str, error: Error) -> Error {
    if error.is_stopped() {
        return error;
    }
    let choices = error
        .choices
        .iter()
        .filter(|it| !it.rewrites_model())
        .cloned()
        .collect();
    Error {
        message: format!("In the {noun} `{name}`: {}", error.message),
        place: None,
        fix: None,
        choices,
        ..error
    }
}
