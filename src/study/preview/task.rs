//! The preview at one position of the sliders.

use super::backdrop::{Backdrop, Runnable};
use super::plane;
use crate::error::{Error, Kind, Result};
use crate::math::Seed;
use crate::model::Dynamics;
use crate::problem::Points;
use crate::report::Report;
use crate::simulate::{Record, Simulator};
use crate::study::format::{Files, SimulateSection};
use crate::study::simulation::{self, SHOWN_ROWS};
use crate::study::{review, values};
use crate::table::{Table, Tables, add_dates};
use crate::work::{Context, Task};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use web_time::Duration;

/// Enough for a smooth curve of a formula of time.
const ROWS_OF_A_CURVE: f64 = 300.0;
/// How long a study that nobody has touched may keep the page busy.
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
        let mut report = self.report(context).await?;
        add_dates(&mut report.tables);
        Ok(report)
    }
}

impl Preview {
    async fn report(self, context: &Context) -> Result<Report> {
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
                Backdrop::of(&self.text, &self.files, self.hurried, context),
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
        let point: Vec<_> = resting
            .map(|(name, &value)| values::given(&self.values, name).unwrap_or(value))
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
        if let Some(observed) = &backdrop.observed {
            review::add_held_inputs(simulator.model(), &observed.series, &mut report);
        }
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
    } else if simulation::runs_at_any_time(simulator.model()) {
        simulator = simulation::on_times(simulator, section, ROWS_OF_A_CURVE)?;
    }
    simulator.problem.conditions.truncate(1);
    simulator.problem.conditions[0].truncate(SHOWN_ROWS);
    let (name, runs, record) = match timed {
        true => ("trajectory", 1, Record::Centres),
        false => (
            "rows",
            SHOWN_ROWS.div_ceil(simulator.problem.conditions[0].rows()),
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
