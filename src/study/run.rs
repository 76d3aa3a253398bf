//! A whole study, from its text to its result. Every way in comes through here.

use super::observed::{self, Observed};
use super::{Files, Study, Verb, simulation, sweep};
use crate::error::{Choice, Error, Result};
use crate::math::{Seed, sd, significant, sorted};
use crate::model::Model;
use crate::report::{Kind, Report};
use crate::work::{Context, Event, Task};
use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub text: String,
    pub files: Files,
    /// Also runs the costly checks.
    pub all_checks: bool,
}

impl Task for Run {
    const NAME: &'static str = "run";
    type Output = Report;

    async fn run(self, context: &Context) -> Result<Report> {
        self.boxed(context).await
    }
}

impl Run {
    /// A future is compiled in the crate that polls it. Unboxed, each program and test would compile the engine again.
    #[inline(never)]
    fn boxed(self, context: &Context) -> LocalBoxFuture<'_, Result<Report>> {
        Box::pin(self.report(context))
    }

    async fn report(self, context: &Context) -> Result<Report> {
        context.memo().set_aside();
        let study = Study::parse(&self.text)?;
        let mut report = match &study.sweep {
            Some(section) => {
                sweep::run(&self.text, section, &self.files, self.all_checks, context).await?
            }
            None => study.run(&self.files, self.all_checks, context).await?,
        };
        report.seconds = context.seconds();
        report.borrowed_from = context.memo().foreign_build();
        report.notes.extend(report.borrowed_from.iter().map(|build| {
            format!(
                "These numbers rest on a bank or network that Isocline {build} saved. This is {}, which may give \
                 others without that file.",
                crate::BUILD
            )
        }));
        Ok(report)
    }
}

impl Study {
    pub async fn run(&self, files: &Files, all_checks: bool, context: &Context) -> Result<Report> {
        let model = Model::parse(&self.model)?;
        let seed = Seed(self.seed);
        self.check(&model)?;
        let observed = context
            .stage(
                "data",
                "Preparing the data",
                Observed::of(self, &model, files, context),
            )
            .await?;
        if self.verb() == Verb::Infer
            && model.networks.is_empty()
            && model.observed_columns().is_empty()
        {
            return Err(self.unobserved(&model, observed.as_deref()));
        }
        let timing = observed
            .as_ref()
            .map(|observed| super::timing::review(self, &model, &observed.series))
            .transpose()?;
        let mut so_far = Report::default();
        observed
            .iter()
            .for_each(|observed| observed.add_to(&mut so_far));
        for (name, table) in so_far.tables.drain(..) {
            context.report(Event::Replace(
                name,
                table.thinned(super::preview::MOST_ROWS),
            ));
        }
        let needs_data = || {
            let error = Error::new("There are no data to fit.");
            error.hint("Add a file, or simulate some: under `[data]`, give `file` or `truth`.")
        };
        let mut report = match self.verb() {
            Verb::Simulate => {
                let simulator = observed::simulator(self, model, observed.as_deref())?;
                let section = self.simulate.clone().unwrap_or_default();
                let data = observed.as_ref().map(|observed| &observed.series);
                context
                    .stage(
                        "simulate",
                        "Simulating",
                        simulation::run(simulator, data, &section, seed, context),
                    )
                    .await?
            }
            Verb::Infer => {
                let observed = observed.as_deref().ok_or_else(needs_data)?;
                let simulator = observed::simulator(self, model, Some(observed))?;
                let settings = self.infer.clone().unwrap_or_default();
                crate::infer::run(
                    &simulator,
                    &observed.series,
                    &settings,
                    seed,
                    all_checks,
                    context,
                )
                .await?
            }
            Verb::Learn => {
                let observed = observed.as_deref().ok_or_else(needs_data)?;
                let settings = self.learn.clone().unwrap_or_default();
                let truth = async |times: &[f64]| match &observed.truth {
                    Some(truth) => truth.states_at(times, context).await,
                    None => Ok(None),
                };
                let report = crate::learn::run(
                    &self.model,
                    &observed.series,
                    &settings,
                    seed,
                    truth,
                    context,
                )
                .await?;
                let kind = Kind::Learn {
                    formulas: settings.formulas,
                };
                Report { kind, ..report }
            }
        };
        report.notes.extend(timing.into_iter().flatten());
        observed
            .iter()
            .for_each(|observed| observed.add_to(&mut report));
        Ok(report)
    }

    /// The error for a model without `observe` lines, which offers some for the states that the data hold.
    fn unobserved(&self, model: &Model, observed: Option<&Observed>) -> Error {
        let columns = observed
            .iter()
            .flat_map(|observed| &observed.series.columns);
        let lines = columns.filter(|(name, _)| model.state_names().contains(name)).map(|(name, values)| {
            let size = significant(sd(&sorted(values.iter().copied())) / 10.0, 2);
            format!("sd_{name} ~ lognormal(log({size}), 1)\nobserve {name} ~ normal({name}, sd_{name})\n")
        });
        let mended = format!("{}\n\n{}", self.model.trim_end(), lines.collect::<String>());
        let is_mended = Model::parse(&mended).is_ok_and(|model| !model.observations.is_empty());
        let value = toml_edit::Value::from(mended).to_string();
        let choice = Choice {
            label: "Observe them with normal noise".into(),
            key: "model".into(),
            value,
            append: false,
        };
        let state = model.states.first().map_or("x", |state| &state.name);
        let error = Error::new("The model does not say how the data arise.").hint(format!(
            "Add a line such as `observe {state} ~ normal({state}, 0.1)`."
        ));
        error.ask(is_mended.then_some(choice))
    }

    /// Refuses a model that does not suit the verb, before any data are read.
    fn check(&self, model: &Model) -> Result<()> {
        let refuse = |message: &str, hint: &str| Err(Error::new(message).hint(hint));
        match self.verb() {
            Verb::Infer if model.networks.is_empty() && model.unknowns.is_empty() => refuse(
                "The model has no unknowns to infer.",
                "Give a number a prior, such as `a ~ lognormal(0, 1)`.",
            ),
            Verb::Learn if model.networks.is_empty() => refuse(
                "The model has no unknown term to learn.",
                "Write `nn(x, y)` for the part of a rate that you do not know.",
            ),
            _ => Ok(()),
        }
    }
}
