//! Posteriors and their checks.
//!
//! The likelihood is either exact or learned from simulations (`neural`). Both become a `Posterior`, which one set of
//! samplers draws from and one set of checks judges. A result that fails a check that it depends on has no headline.

mod bands;
mod checks;
mod draws;
mod neural;
mod observed;
mod posterior;
mod sample;
mod settings;

pub use neural::{FitSummary, MeasureTilt, baseline::FitMixture};
pub use sample::{Explore, RunChain};
pub use settings::{Fetcher, FlowSettings, Method, Placement, Settings};

use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::{Seed, in_words, with_separators};
use crate::model::Dynamics;
use crate::report::{self, Check, Estimator, Kind, Report, Sampler};
use crate::simulate::Simulator;
use crate::table::Table;
use crate::work::{Context, Event};
use draws::Draws;
use observed::{Form, Observed};
use posterior::{Evidence, Posterior, Space};
use sample::Sample;
use std::rc::Rc;

const PRIOR_DRAWS: usize = 4000;
/// Simulated data sets for one check hold at most this many cells in all.
const REPLICATED_CELLS: usize = 2_000_000;
/// Draws are held about five times over, within 1 GB.
const MOST_DRAWN_NUMBERS: u64 = 25_000_000;
/// Each operation has a derivative for each unknown, and one takes some 200 bytes.
const MOST_DERIVATIVES: usize = 5_000_000;

/// What every stage of one inference reads.
struct Inference<'a> {
    simulator: Rc<Simulator>,
    observed: Observed,
    settings: &'a Settings,
    seed: Seed,
    context: &'a Context,
}

/// The posterior of the simulator's unknowns given `series`. Costly checks run only with `all_checks`.
pub async fn run(
    simulator: &Simulator,
    series: &Series,
    settings: &Settings,
    seed: Seed,
    all_checks: bool,
    context: &Context,
) -> Result<Report> {
    let inference = Inference::new(simulator, series, settings, seed, context)?;
    let mut report = Report::default();
    let prior = inference.prior()?;
    inference.publish(&mut report, "prior", prior.add_to(Table::new()));

    let is_exact = is_exact(simulator, settings);
    let learned = if is_exact {
        None
    } else {
        Some(neural::learn(&inference, &mut report).await?)
    };
    if is_exact {
        report
            .notes
            .push("Used the exact likelihood, which exists because the only randomness is in the observations.".into());
    }
    let Sample {
        draws,
        convergence,
        modes,
        sampler,
    } = match &learned {
        Some(learned) if settings.method.is_baseline() => {
            let (draws, note) = neural::baseline::draws(&inference, learned).await?;
            report.notes.push(note);
            Sample {
                convergence: checks::Convergence::of(&draws, 0),
                draws,
                modes: 1,
                sampler: "direct",
            }
        }
        _ => {
            let posterior = learned.as_ref().map_or_else(
                || inference.exact(),
                |learned| learned.posterior(&inference),
            );
            context
                .stage("sample", "Sampling", inference.sample(&posterior))
                .await?
        }
    };
    inference.publish(&mut report, "draws", draws.table());
    inference.publish(
        &mut report,
        "parameters",
        draws.parameters(&convergence.diagnoses),
    );

    report.checks.extend(
        learned
            .iter()
            .map(|learned| checks::resemblance(&inference.observed, learned, &draws)),
    );
    report
        .checks
        .extend((!settings.method.is_baseline()).then(|| convergence.check(&draws)));
    let is_refuted = report.fatal_check().is_some();
    if !is_refuted {
        report.checks.push(checks::contraction(&draws, &prior));
    }
    report.checks.push(checks::prior_edge(&draws, &prior));
    // `Sample` still names its sampler in words.
    let sampler = match sampler {
        "NUTS" => Sampler::Nuts,
        "Metropolis" => Sampler::Metropolis,
        _ => Sampler::Direct,
    };
    report
        .notes
        .push(format!("The draws are by {} sampling.", sampler.name()));
    if modes > 1 {
        report.notes.push(
            "The posterior has separate modes, each drawn in its due share. A median may fall between them.".into(),
        );
    }
    report.notes.extend(checks::trade_offs(&draws));

    let remaining = async {
        if all_checks || inference.observed.form != Form::Cycles {
            inference.predict(&draws, &mut report).await?;
        }
        if let Some(learned) = learned
            .as_ref()
            .filter(|_| !is_refuted && !settings.method.is_baseline())
        {
            checks::learned_likelihood(&inference, learned, &draws, all_checks, &mut report)
                .await?;
        }
        Result::Ok(())
    };
    context.stage("check", "Checking", remaining).await?;
    let estimates = draws.estimates(&checks::uninformed(&draws, &prior));
    report.headline = headline(estimates.sentence, &report);
    let method = match &learned {
        None => report::Method::Exact,
        Some(_) if settings.method.is_baseline() => report::Method::Baseline,
        Some(learned) => report::Method::Neural {
            estimator: if learned.emulator.inverted {
                Estimator::Posterior
            } else {
                Estimator::Likelihood
            },
            has_exact: simulator.obstacle_to_exact().is_none(),
        },
    };
    report.kind = Kind::Infer(report::Inference {
        method,
        sampler,
        unquoted: if is_refuted { 0 } else { estimates.unquoted },
    });
    Ok(report)
}

fn is_exact(simulator: &Simulator, settings: &Settings) -> bool {
    settings.method == Method::Exact
        || settings.method == Method::Auto && simulator.obstacle_to_exact().is_none()
}

/// A rough estimate of the seconds that one worker needs: for the work that other data could reuse, and for the rest.
/// A study that would be refused needs none.
pub fn seconds(simulator: &Simulator, series: &Series, settings: &Settings) -> [f64; 2] {
    let states = simulator.model().states.len() as f64;
    let unknowns = simulator.model().unknown_names().len() as f64;
    if is_exact(simulator, settings) {
        let gradient = (1.0 + unknowns)
            * (1.5e-6 * states * simulator.problem.conditions.len() as f64
                + 1e-8 * series.rows() as f64);
        return [0.0, 0.05 + gradient * (1e4 + 6.0 * settings.draws as f64)];
    }
    let observed = settings
        .check()
        .and_then(|()| Observed::new(simulator, series));
    observed
        .and_then(|observed| neural::seconds(simulator, &observed, settings, 2.5e-9 * states))
        .unwrap_or_default()
}

fn headline(estimates: String, report: &Report) -> String {
    if let Some(fatal) = report.fatal_check() {
        return format!("There is no estimate to trust. {}", fatal.message());
    }
    let failed: Vec<_> = report.failed_checks().map(Check::name).collect();
    let noun = match failed.len() {
        0 => return estimates,
        1 => "check",
        _ => "checks",
    };
    format!(
        "The {} {noun} failed, so read this with care. {estimates}",
        in_words(failed)
    )
}

impl<'a> Inference<'a> {
    fn new(
        simulator: &Simulator,
        series: &Series,
        settings: &'a Settings,
        seed: Seed,
        context: &'a Context,
    ) -> Result<Self> {
        settings.check()?;
        bands::check_until(simulator, settings.until)?;
        let model = simulator.model();
        if settings.draws * (model.unknown_names().len() + model.reported.len()) as u64
            > MOST_DRAWN_NUMBERS
        {
            let error = Error::new(format!(
                "{} draws of this model are past the limit of 1 GB.",
                with_separators(settings.draws)
            ));
            return Err(error.hint("Ask for fewer `draws`."));
        }
        if is_exact(simulator, settings)
            && model.graph.size() * model.unknowns.len() > MOST_DERIVATIVES
        {
            let error = Error::new("The gradients of this model are past the limit of 1 GB.");
            return Err(error
                .hint("Use fewer unknowns, or `method = \"neural\"`, which needs no gradients."));
        }
        let observed = Observed::new(simulator, series)?;
        Ok(Self {
            simulator: Rc::new(simulator.clone()),
            observed,
            settings,
            seed,
            context,
        })
    }

    /// Adds a table to the report, and shows it to watchers at once.
    fn publish(&self, report: &mut Report, name: &str, table: Table) {
        self.context
            .report(Event::Replace(name.into(), table.clone()));
        report.tables.insert(name.into(), table);
    }

    fn prior(&self) -> Result<Draws> {
        let model = self.simulator.model();
        let mut space = Space::new(self.simulator.model());
        let points = space.prior.draw(PRIOR_DRAWS, self.seed.stage("prior"))?;
        Ok(Draws::new(
            model,
            &points
                .iter()
                .map(|point| space.with_formulas(model, point.to_vec()))
                .collect::<Vec<_>>(),
            1,
        ))
    }

    fn exact(&self) -> Posterior {
        Posterior {
            simulator: self.simulator.clone(),
            evidence: Evidence::Exact(Rc::new(self.observed.series.clone())),
        }
    }

    async fn sample(&self, posterior: &Posterior) -> Result<Sample> {
        posterior
            .sample(
                self.settings.draws as usize,
                self.settings.chains as usize,
                self.seed,
                self.context,
            )
            .await
    }

    /// How many simulated data sets a check can afford, up to `wanted`.
    fn affordable(&self, wanted: usize) -> usize {
        let cells = self.observed.cells.len()
            * if self.observed.form == Form::Rows {
                5
            } else {
                1
            };
        wanted.min(REPLICATED_CELLS / cells)
    }

    /// The predictive check and, where rows have times, the `predictive` and `forecast` tables.
    async fn predict(&self, draws: &Draws, report: &mut Report) -> Result<()> {
        let Self {
            simulator,
            observed,
            seed,
            context,
            ..
        } = self;
        let points = draws.spaced(self.affordable(if observed.form == Form::Series {
            400
        } else {
            200
        }));
        if points.len() < checks::FEWEST_REPLICATES {
            report.notes.push(
                "There are too many rows to simulate them again, so there is no predictive check."
                    .into(),
            );
        } else {
            let replicates: Vec<_> = observed
                .replicate(simulator, &points, seed.stage("predictive"), context)
                .await?
                .into_iter()
                .flatten()
                .collect();
            report.checks.push(checks::predictive(
                observed,
                &replicates,
                &mut seed.stage("ties").rng(),
            ));
            if simulator.model().is_timed() {
                self.publish(
                    report,
                    "predictive",
                    bands::predictive(simulator, observed, &replicates),
                );
            }
        }
        if observed.form == Form::Series && simulator.model().dynamics() != Dynamics::Static {
            let forecast = bands::forecast(
                simulator,
                observed,
                draws,
                self.settings.until,
                seed.stage("forecast"),
                context,
            );
            self.publish(report, "forecast", forecast.await?);
        }
        Ok(())
    }
}
