//! One study without its sweep: its data are read and reviewed, and its verb is run.

use super::along::Along;
use super::format::{Files, Study, Verb};
use super::observed::{self, Observed};
use super::variants::Amender;
use super::{review, simulation};
use crate::error::{self, Choice, Error, Result};
use crate::infer::Variants;
use crate::math::{Seed, sd, significant, sorted};
use crate::model::Model;
use crate::report::{Kind, Report};
use crate::table::{Calendar, add_dates};
use crate::work::{Context, Event, apart};

/// A first guess at a column's noise, as a share of its sd.
const NOISE_SHARE: f64 = 0.1;

impl Study {
    pub async fn run(&self, files: &Files, all_checks: bool, context: &Context) -> Result<Report> {
        let model = Model::parse(&self.model)?;
        self.check(&model)?;
        let observed = context
            .stage(
                "data",
                "Preparing the data",
                Observed::of(self, &model, files, context),
            )
            .await;
        // One run needs no cycles, and shows why there are none.
        let (observed, without_data) = match observed {
            Err(error) if error.kind == error::Kind::NoCycles && self.verb() == Verb::Simulate => {
                (None, Some(error.message))
            }
            observed => (observed?, None),
        };
        let shared = observed;
        let observed = shared.as_deref();
        let (study, model) = self.on_calendar(model, observed)?;
        let context = &dating(context, observed.and_then(Observed::calendar));
        let along = Along::new(&study, &model, observed)?;
        let variants = match &shared {
            Some(observed) if study.verb() == Verb::Infer => {
                let amender = Amender {
                    study: &study,
                    observed,
                    files,
                    context,
                };
                apart(amender.variants()).await?
            }
            _ => Variants::default(),
        };
        let mut report = study
            .run_on(model, observed, &variants, all_checks, context)
            .await?;
        if let Some(along) = along {
            let diagram = along.add_to(&mut report, context);
            context
                .stage("along", "Following equilibria", diagram)
                .await?;
        }
        report.conclude();
        report.notes.extend(without_data);
        add_dates(&mut report.tables);
        Ok(report)
    }

    async fn run_on(
        &self,
        model: Model,
        observed: Option<&Observed>,
        variants: &Variants,
        all_checks: bool,
        context: &Context,
    ) -> Result<Report> {
        let seed = Seed(self.seed);
        if self.verb() == Verb::Infer
            && model.networks.is_empty()
            && model.observed_columns().is_empty()
        {
            return Err(self.unobserved(&model, observed));
        }
        if let Some(walk) = model
            .walks
            .first()
            .filter(|_| self.verb() == Verb::Infer && model.unknowns.is_empty())
        {
            let error = Error::new("The walk has no knots, since the data span no time.");
            return Err(error.at(walk.place).hint("Add rows at other times."));
        }
        let notes = review::review(self, &model, observed)?;
        let mut so_far = Report::default();
        observed
            .iter()
            .for_each(|observed| observed.add_to(&mut so_far));
        for (name, table) in so_far.tables.drain(..) {
            let shown = simulation::shown(&table, simulation::SHOWN_ROWS);
            context.report(Event::Replace(name, shown));
        }
        let needs_data = || {
            let error = Error::new("There are no data to fit.");
            error.hint("Add a file, or simulate some: under `[data]`, give `file` or `truth`.")
        };
        let mut report = match self.verb() {
            Verb::Simulate => {
                let simulator = observed::simulator(self, model.clone(), observed)?;
                let section = self.simulate.clone().unwrap_or_default();
                let data = observed.map(|observed| &observed.series);
                context
                    .stage(
                        "simulate",
                        "Simulating",
                        simulation::run(simulator, data, &section, seed, context),
                    )
                    .await?
            }
            Verb::Infer => {
                let observed = observed.ok_or_else(needs_data)?;
                let simulator = observed::simulator(self, model.clone(), Some(observed))?;
                let settings = self.infer.clone().unwrap_or_default();
                crate::infer::run(
                    &simulator,
                    &observed.series,
                    &settings,
                    variants,
                    seed,
                    all_checks,
                    context,
                )
                .await?
            }
            Verb::Learn => {
                let observed = observed.ok_or_else(needs_data)?;
                let settings = self.learn.clone().unwrap_or_default();
                let truth = async |times: &[f64]| match &observed.truth {
                    Some(truth) => truth.states_at(times, context).await,
                    None => Ok(None),
                };
                let report = crate::learn::run(
                    &self.model,
                    &observed.series,
                    &self.solver,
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
        report.notes.extend(notes);
        if let Some(observed) = observed {
            review::add_held_inputs(&model, &observed.series, &mut report);
            observed.add_to(&mut report);
        }
        Ok(report)
    }

    /// The error for a model without `observe` lines, which offers some for the states that the data hold.
    fn unobserved(&self, model: &Model, observed: Option<&Observed>) -> Error {
        let columns = observed
            .iter()
            .flat_map(|observed| &observed.series.columns);
        let lines = columns.filter(|(name, _)| model.state_names().contains(name)).map(|(name, values)| {
            let size = significant(sd(&sorted(values.iter().copied())) * NOISE_SHARE, 2);
            format!("sd_{name} ~ lognormal(log({size}), 1)\nobserve {name} ~ normal({name}, sd_{name})\n")
        });
        let mended = format!("{}\n\n{}", self.model.trim_end(), lines.collect::<String>());
        let is_mended = Model::parse(&mended).is_ok_and(|model| !model.observations.is_empty());
        let state = model.states.first().map_or("x", |state| &state.name);
        let error = Error::new("The model does not say how the data arise.");
        let advice = format!("Add a line such as `observe {state} ~ normal({state}, 0.1)`.");
        if !is_mended {
            return error.hint(advice);
        }
        let choice = Choice::rewrite_model("Observe them with normal noise", &mended);
        error.ask([choice]).typed_answers(advice)
    }

    /// Refuses a model that does not suit the verb, before any data are read.
    fn check(&self, model: &Model) -> Result<()> {
        let refuse = |message: &str, hint: &str| Err(Error::new(message).hint(hint));
        match self.verb() {
            Verb::Infer
                if model.networks.is_empty()
                    && model.unknowns.is_empty()
                    && model.walks.is_empty() =>
            {
                refuse(
                    "The model has no unknowns to infer.",
                    "Give a number a prior, such as `a ~ lognormal(0, 1)`.",
                )
            }
            Verb::Learn if model.networks.is_empty() => refuse(
                "The model has no unknown term to learn.",
                "Write `nn(x, y)` for the part of a rate that you do not know.",
            ),
            _ => Ok(()),
        }
    }
}

/// The same context, in which a table that is shown during the run has its dates.
fn dating(context: &Context, calendar: Option<Calendar>) -> Context {
    let outer = context.clone();
    context.watched_by(move |mut event| {
        if let Some(calendar) = calendar
            && let Event::Append(_, table) | Event::Replace(_, table) = &mut event
        {
            table.add_dates(calendar);
        }
        outer.report(event);
    })
}
