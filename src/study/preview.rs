//! A quick look at a study, cheap enough to follow a slider: its data, one run, and what its priors allow.

use super::observed::{self, Observed};
use super::{Files, SimulateSection, Study, Verb, plane, simulation, values};
use crate::error::{Error, Kind, Result};
use crate::math::Seed;
use crate::model::Dynamics;
use crate::model::Model;
use crate::report::Report;
use crate::simulate::{Points, Prior, Record, Simulator};
use crate::table::{Table, Tables};
use crate::work::{Context, Task};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use web_time::Duration;

/// More rows than a figure can show.
pub const MOST_ROWS: usize = 5000;
/// A preview shows only the beginning of a longer stochastic run.
const MOST_STEPS: f64 = 100_000.0;
const PRIOR_CURVES: usize = 32;
pub const MOMENT: Duration = Duration::from_millis(1500);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Preview {
    pub text: String,
    pub files: Files,
    /// Values for some of the unknowns. The rest are as `[simulate]` or the data's truth has them, or at their prior median.
    pub values: IndexMap<String, f64>,
    /// Where further orbits in the phase plane begin.
    pub starts: Vec<[f64; 2]>,
    /// Nobody has touched the study, which may be a stranger's, so it gets only a moment.
    pub unasked: bool,
    /// A slider is moving, so simulated data, which can take longer than a frame, are left out.
    pub hurried: bool,
}

/// A preview that one program hands to another, with what it is of.
#[derive(Serialize, Deserialize)]
pub struct Glimpse {
    pub build: String,
    pub text: String,
    pub tables: Tables,
}

impl Preview {
    /// How an unasked preview ends when its moment is over.
    pub fn waiting() -> Error {
        Error::of(
            Kind::Waiting,
            "This study takes more than a moment to preview, so it is waiting for you.",
        )
    }
}

impl Task for Preview {
    const NAME: &'static str = "preview";
    type Output = Report;

    async fn run(self, context: &Context) -> Result<Report> {
        let brief = context.within(MOMENT, Self::waiting());
        let context = if self.unasked { &brief } else { context };
        let hashes: Vec<_> = self
            .files
            .iter()
            .map(|(name, bytes)| (name, xxhash_rust::xxh3::xxh3_128(bytes)))
            .collect();
        let backdrop = context
            .reuse(
                &(&self.text, hashes, self.hurried),
                Backdrop::of(&self, context),
            )
            .await?;
        let mut report = backdrop.report.clone();
        let Some(Runnable {
            simulator,
            section,
            sliders,
            seed,
        }) = &backdrop.runnable
        else {
            return Ok(report);
        };

        let resting = sliders
            .text("name")
            .into_iter()
            .flatten()
            .zip(sliders.numbers("value").into_iter().flatten());
        // One slider moves a start in every replicate.
        let moved = |name: &str| self.values.get(name.split('[').next()?);
        let point: Vec<_> = resting
            .map(|(name, value)| *moved(name).unwrap_or(value))
            .collect();
        report.tables.insert(
            "values".into(),
            sliders.clone().with_numbers("value", point.iter().copied()),
        );
        if simulator.model().dynamics() == Dynamics::Static {
            report
                .tables
                .extend(stateless(simulator, section, &point, *seed, context).await?);
            return Ok(report);
        }
        let (name, mut table) =
            simulation::one_run(simulator.clone(), section, &point, *seed, context).await?;
        // Fluctuating parameters would crowd out the states that the sliders are about.
        table.columns.retain(|name, _| {
            !simulator
                .model()
                .states
                .iter()
                .any(|state| state.fluctuation && state.name == *name)
        });
        report.tables.insert(name.into(), table);
        report
            .tables
            .extend(simulation::changes(simulator, &point, *seed, context).await?);
        report
            .tables
            .extend(plane::portrait(simulator, &point, &report.tables));
        if report.tables.contains_key("field") {
            let orbits =
                plane::orbits(simulator, section, &point, &self.starts, *seed, context).await?;
            report.tables.insert("orbits".into(), orbits);
        }
        Ok(report)
    }
}

/// All of a preview that an unknown's slider does not change.
struct Backdrop {
    report: Report,
    /// Absent if the model has a network, which must be trained before it can run.
    runnable: Option<Runnable>,
}

struct Runnable {
    simulator: Simulator,
    section: SimulateSection,
    sliders: Table,
    seed: Seed,
}

impl Backdrop {
    async fn of(
        Preview {
            text,
            files,
            hurried,
            ..
        }: &Preview,
        context: &Context,
    ) -> Result<Self> {
        let study = Study::parse(text)?;
        let model = Model::parse(&study.model)?;
        let seed = Seed(study.seed);
        let mut report = Report::default();
        let is_simulated = study
            .data
            .as_ref()
            .is_some_and(|data| data.file.is_none() && data.text.is_none());
        let observed = if *hurried && is_simulated {
            Ok(None)
        } else {
            Observed::of(&study, &model, files, context).await
        };
        // A model that needs no data is drawn while a question about the file stands.
        let needs_none = model.observed_columns().is_empty()
            && model.inputs.is_empty()
            && model.networks.is_empty();
        let observed = match observed {
            Err(error) if needs_none && !is_simulated && error.is_question() => None,
            observed => observed?,
        };
        observed
            .iter()
            .for_each(|observed| observed.add_to(&mut report));
        report
            .tables
            .values_mut()
            .for_each(|table| *table = table.thinned(MOST_ROWS));
        if !model.networks.is_empty() {
            return Ok(Self {
                report,
                runnable: None,
            });
        }
        let simulator = observed::simulator(&study, model, observed.as_deref())?;
        let model = simulator.model();
        let mut prior = Prior::new(simulator.model());
        let mut section = study.simulate.clone().unwrap_or_default();
        let mut resting = study.data.clone().unwrap_or_default().truth;
        if study.verb() == Verb::Simulate {
            values::check(&section.values, &prior.names)?;
            resting.extend(section.values.clone());
        }
        let point = values::point(&mut prior, &resting)?;

        section.every = None;
        section.until = section
            .until
            .filter(|_| section.grid.is_none() || model.cycles.is_none());
        if simulator.problem.has_fixed_steps() {
            let mut whole = simulation::on_times(simulator.clone(), &section, 1.0)?;
            let step = whole.step();
            let schedule = whole.problem.conditions.remove(0).schedule;
            section.until = (schedule.end() - schedule.start > MOST_STEPS * step)
                .then_some(schedule.start + MOST_STEPS * step)
                .or(section.until);
        }
        let shows_prior =
            study.verb() == Verb::Infer && !point.is_empty() && !model.observations.is_empty();
        if shows_prior && model.is_timed() && simulator.span() > 0.0 {
            let curves =
                prior_curves(simulator.clone(), &section, &mut prior, seed, context).await?;
            report.tables.insert("prior_curves".into(), curves);
        }
        let sliders = slider_table(&mut prior, &point);
        Ok(Self {
            report,
            runnable: Some(Runnable {
                simulator,
                section,
                sliders,
                seed,
            }),
        })
    }
}

/// A model without states has a curve through its observations' centres if it depends on time, and else just rows.
async fn stateless(
    simulator: &Simulator,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Option<(String, Table)>> {
    let (mut simulator, timed) = (simulator.clone(), simulator.model().is_timed());
    if simulator.model().observations.is_empty() {
        return Ok(None);
    } else if timed && simulator.model().inputs.is_empty() {
        simulator = simulation::on_times(simulator, section, 300.0)?;
    }
    simulator.problem.conditions.truncate(1);
    simulator.problem.conditions[0].truncate(MOST_ROWS);
    let (name, runs, record) = match timed {
        true => ("trajectory", 1, Record::Centres),
        false => (
            "rows",
            MOST_ROWS.div_ceil(simulator.problem.conditions[0].rows()),
            Record::Observations,
        ),
    };
    let bank = simulator
        .run(
            &Points::repeat(point, runs),
            record,
            seed.stage("simulate"),
            false,
            context,
        )
        .await?;
    Ok(Some((name.into(), bank.rows_table())))
}

/// Each unknown's value, and a range for its slider: its bounds, or the bulk of its prior where it has none.
fn slider_table(prior: &mut Prior, point: &[f64]) -> Table {
    let table = Table::new()
        .with_text("name", &prior.names)
        .with_numbers("value", point.iter().copied());
    [("low", 0.01, 0), ("high", 0.99, 1)]
        .into_iter()
        .fold(table, |table, (name, share, side)| {
            let bulk = prior.quantiles(share);
            let ends = prior.bounds.iter().zip(bulk).map(|(ends, bulk)| {
                if (ends[1] - ends[0]).is_finite() {
                    ends[side]
                } else {
                    bulk
                }
            });
            table.with_numbers(name, ends)
        })
}

async fn prior_curves(
    simulator: Simulator,
    section: &SimulateSection,
    prior: &mut Prior,
    seed: Seed,
    context: &Context,
) -> Result<Table> {
    let model = simulator.model();
    let seed = seed.stage("prior curves");
    // A change since the last row, like an input that belongs to a row, has a value only at the data's own times.
    let by_row = model.dynamics() == Dynamics::Static
        || model
            .observations
            .iter()
            .any(|each| model.is_change(&each.outcome));
    let mut simulator = if by_row {
        simulator
    } else {
        simulation::on_times(simulator, section, 150.0)?
    };
    simulator.problem.conditions.truncate(1);
    simulator.problem.conditions[0].truncate(MOST_ROWS);
    let bank = simulator
        .run(
            &prior.draw(PRIOR_CURVES, seed)?,
            Record::Centres,
            seed,
            false,
            context,
        )
        .await?;
    let runs =
        (0..bank.statuses.len()).flat_map(|run| std::iter::repeat_n(run as f64, bank.times.len()));
    let mut table = Table::new().with_numbers("run", runs);
    table.columns.extend(bank.rows_table().columns);
    Ok(table)
}
