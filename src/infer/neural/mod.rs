//! Learning a likelihood from simulations, in one round or in several that close in on the posterior.
//!
//! One round does not depend on the data's values, so new data reuse its flow, and a new flow reuses its bank.

pub mod baseline;
mod emulator;
mod evaluator;
mod fetch;
mod kriging;
mod plan;
mod reader;
mod region;
mod runs;
mod saved;
mod summary;
mod tilt;

pub use emulator::Emulator;
pub use evaluator::{Evaluator, Neural};
pub use reader::Dataset;
pub use runs::Extent;
pub use summary::FitSummary;
pub use tilt::MeasureTilt;

use super::observed::{Form, Observed};
use super::posterior::{Evidence, Posterior, Space};
use super::{Inference, Method, Settings};
use crate::error::{Error, Result};
use crate::flow::FitChance;
use crate::math::{fingerprint, with_separators};
use crate::model::Dynamics;
use crate::simulate::{Bank, Prior, Run, Simulator, Status};
use crate::table::{Report, Table};
use crate::work::Label;
use emulator::{Corpus, Training};
use ndarray::Array2;
use plan::{Plan, Reading};
use reader::Reader;
use region::Region;
use serde::{Deserialize, Serialize};
use std::rc::Rc;
use tilt::Tilt;

/// Each pattern of missing cells costs a flow.
const MOST_PATTERNS: usize = 16;
const FEWEST_VALID: usize = 20;
/// The power of the likelihood that a region is drawn around, for one row. It makes the region wider than the posterior.
const CAUTION: f64 = 0.5;
/// No region is narrower than the posterior of this many rows.
const MOST_WORTH: f64 = 10.0;

/// All that the rounds leave behind.
#[derive(Serialize, Deserialize)]
pub struct Learned {
    pub reader: Reader,
    pub emulator: Rc<Emulator>,
    /// Of each observed column.
    pub extents: Vec<Extent>,
    /// How many runs failed, out of how many.
    failures: [usize; 2],
    /// The tables `bank`, `runs` and `loss`.
    tables: [Table; 3],
    /// The last round's examples, for a baseline or a second opinion. An ensemble keeps none.
    corpus: Corpus,
    /// How it was learned, which another build's plan could not say.
    description: String,
}

/// Learns the likelihood, or finds it learned, and tells the report how.
pub async fn learn(inference: &Inference<'_>, report: &mut Report) -> Result<Rc<Learned>> {
    let Inference {
        simulator,
        observed,
        settings,
        seed,
        context,
        ..
    } = inference;
    let plan = Plan::new(observed, settings)?;
    // What of the data the learning depends on: its values over several rounds, and otherwise only its gaps.
    let shown = match plan.reading {
        _ if plan.rounds > 1 => fingerprint(&(&observed.series.columns, &observed.series.groups)),
        Reading::Wide | Reading::Summarised => fingerprint(&reader::pattern(&observed.cells)),
        _ => fingerprint(&patterns(inference, &Reader::Rows(observed.columns.len()))?),
    };
    let inputs = (simulator.identity(), &plan, seed, shown);
    let label = Label {
        purposes: saved::purposes(inference, &plan),
        ..Label::new("network", &inputs)
    };
    let fits = |learned: &Learned| learned.fits(inference, &plan);
    let learned = context
        .memo()
        .keep(label, fits, Learned::in_rounds(inference, &plan))
        .await?;
    for (name, table) in ["bank", "runs", "loss"].into_iter().zip(&learned.tables) {
        inference.publish(report, name, table.clone());
    }
    if settings.method.is_baseline() {
        return Ok(learned);
    }
    report.notes.push(learned.description.clone());
    report
        .notes
        .extend(learned.emulator.tilt.iter().map(|tilt| {
            format!(
                "A bias of {:.2} sd was measured on data simulated at the posterior, and removed.",
                tilt.shift()
            )
        }));
    if learned.failures[0] > 0 {
        let [failed, all] = learned.failures.map(with_separators);
        let what = if observed.form == Form::Cycles {
            "failed or did not keep cycling"
        } else {
            "failed"
        };
        report.notes.push(format!(
            "{failed} of {all} runs {what}. The chance of that was learned, and is part of the likelihood."
        ));
    }
    Ok(learned)
}

/// See [`super::seconds`].
pub fn seconds(
    simulator: &Simulator,
    observed: &Observed,
    settings: &Settings,
    step: f64,
) -> Result<[f64; 2]> {
    // A cycle lasts some thirty of the model's quickest time scales.
    let span = if observed.form == Form::Cycles {
        (30.0 * simulator.time_scale).min(1e5 * simulator.step())
    } else {
        simulator.span()
    };
    let is_stepped =
        observed.form == Form::Cycles || simulator.model().dynamics() == Dynamics::Stochastic;
    let run = 1e-6
        + step
            * if is_stepped {
                span / simulator.step()
            } else {
                1500.0
            };
    let mesh = settings
        .grid
        .filter(|_| settings.cycles.is_none())
        .map(|spacing| Prior::new(simulator.model()).mesh(spacing))
        .transpose()?;
    let mesh = mesh.map(|points| points.count as f64 * runs::GRID_STEPS * step);
    let [learning, sampling] = Plan::new(observed, settings)?.seconds(
        observed,
        simulator.model().unknown_names().len(),
        run,
        mesh,
    );
    Ok([
        learning
            + if settings.method == Method::Gmm {
                4e-4 * settings.pairs as f64
            } else {
                0.0
            },
        sampling,
    ])
}

fn patterns(inference: &Inference, reader: &Reader) -> Result<Vec<Vec<usize>>> {
    let patterns = reader
        .dataset(&inference.observed, &inference.observed.cells)
        .patterns();
    if patterns.len() > MOST_PATTERNS {
        let error = Error::new(format!(
            "The rows have {} patterns of missing cells, past the limit of {MOST_PATTERNS}.",
            patterns.len()
        ));
        return Err(error.hint("Leave out the sparsest column, or the incomplete rows."));
    }
    Ok(patterns)
}

impl Learned {
    pub fn posterior(&self, inference: &Inference) -> Posterior {
        self.given(
            inference,
            self.reader
                .dataset(&inference.observed, &inference.observed.cells),
            1.0,
        )
    }

    /// What the next region is drawn around. With many rows the posterior is too narrow to learn slopes across, so
    /// this is as wide as that of a few, and a sample of the rows is enough to place it.
    fn widened_posterior(&self, inference: &Inference) -> Posterior {
        let data = self
            .reader
            .dataset(&inference.observed, &inference.observed.cells);
        let worth = (CAUTION * (data.rows() as f64).sqrt()).min(MOST_WORTH);
        let data = if inference.observed.form == Form::Rows {
            data.thinned(64 + 8 * worth as usize)
        } else {
            data
        };
        let power = worth / data.rows() as f64;
        self.given(inference, data, power)
    }

    /// With the likelihood raised to `power`.
    fn given(&self, inference: &Inference, data: Dataset, power: f64) -> Posterior {
        let evidence = Evidence::Neural {
            emulator: self.emulator.clone(),
            data: Rc::new(data),
            power,
        };
        Posterior {
            simulator: inference.simulator.clone(),
            evidence,
        }
    }

    async fn in_rounds(inference: &Inference<'_>, plan: &Plan) -> Result<Self> {
        let Inference { seed, context, .. } = inference;
        let mut banks = vec![
            context
                .stage("simulate", "Simulating", runs::first(inference, plan))
                .await?,
        ];
        let mut region = None;
        let mut loss = Table::new();
        loop {
            let round = banks.len() - 1;
            let label = |verb: &str, round: usize| {
                if plan.rounds > 1 {
                    format!("{verb}, round {} of {}", round + 1, plan.rounds)
                } else {
                    verb.into()
                }
            };
            let mut learned = context
                .stage(
                    "train",
                    &label("Training", round),
                    Self::fit(inference, plan, &banks, region),
                )
                .await?;
            loss.append(std::mem::take(&mut learned.tables[2]));
            if round + 1 == plan.rounds {
                if plan.tilting > 0 {
                    let tilt = context.stage(
                        "train",
                        "Removing bias",
                        Tilt::measure(inference, &learned, plan.tilting),
                    );
                    let tilt = Some(tilt.await?);
                    Rc::make_mut(&mut learned.emulator).tilt = tilt;
                }
                let [bank, runs] = runs::tables(&banks);
                let statuses = || banks.iter().flat_map(|bank| &bank.statuses);
                let failures = [
                    statuses().filter(|status| **status != Status::Ok).count(),
                    statuses().count(),
                ];
                return Ok(Self {
                    tables: [bank, runs, loss],
                    extents: runs::extents(&banks),
                    failures,
                    ..learned
                });
            }
            let posterior = learned.widened_posterior(inference);
            let seed = seed.stage("round").item(round);
            let (population, _) = context
                .stage(
                    "sample",
                    &label("Narrowing", round),
                    posterior.search(seed, context),
                )
                .await?;
            let next = Region::around(&population, &mut seed.stage("region").rng());
            let simulated = runs::within(inference, plan, &next, plan.runs_in(round + 1), seed);
            banks.push(Rc::new(
                context
                    .stage("simulate", &label("Simulating", round + 1), simulated)
                    .await?,
            ));
            region = Some(next);
        }
    }

    /// One round's training, on the runs so far that lie in the region.
    async fn fit(
        inference: &Inference<'_>,
        plan: &Plan,
        banks: &[Rc<Bank>],
        region: Option<Region>,
    ) -> Result<Self> {
        let space = Space::new(inference.simulator.model());
        let context = inference.context;
        let seed = inference.seed.stage("train").item(banks.len());
        let fetched = fetch::fetch(inference, plan, &banks[0]).await?;
        let all = fetched
            .iter()
            .chain(banks.iter().map(Rc::as_ref).filter(|_| fetched.is_none()))
            .flat_map(Bank::runs);
        let runs: Vec<Run> = all
            .filter(|run| {
                region
                    .as_ref()
                    .is_none_or(|region| region.contains(&space.free(run.point)))
            })
            .collect();
        let (valid, failed): (Vec<Run>, Vec<Run>) =
            runs.iter().partition(|run| run.status == Status::Ok);
        if valid.len() < FEWEST_VALID {
            let cause = failed
                .first()
                .and_then(|run| run.status.explain(inference.simulator.model()).err())
                .unwrap_or(Error::new(""));
            let message = format!(
                "Only {} of {} runs were usable. {}",
                valid.len(),
                with_separators(runs.len()),
                cause.message
            );
            return Err(Error { message, ..cause });
        }
        let (reader, examples, mut loss) =
            Reader::new(inference, plan, &valid, seed.stage("summary")).await?;
        let mut corpus = Corpus {
            width: reader.width(),
            runs: examples,
        };
        let phase = if plan.rounds > 1 {
            format!("round {}", banks.len())
        } else {
            "flow".into()
        };
        let training = Training {
            plan,
            members: 0..plan.members,
            is_last: banks.len() == plan.rounds,
            phase: Some(phase),
            seed,
        };
        let (terms, rows) = if plan.members == 0 {
            Default::default()
        } else {
            corpus
                .train(&patterns(inference, &reader)?, &space, training, context)
                .await?
        };
        loss.append(rows);
        if plan.members > 1 {
            corpus.runs = Bank::default();
        }
        // A flow of the unknowns is trained on valid runs only, which weighs it by their chance already.
        let mut chance = None;
        if !failed.is_empty() && !plan.inverted && plan.members > 0 {
            let points =
                Array2::from_shape_fn((runs.len(), runs[0].point.len()), |(run, unknown)| {
                    runs[run].point[unknown]
                });
            let outcomes = runs.iter().map(|run| run.status == Status::Ok).collect();
            chance = Some(
                context
                    .run(FitChance {
                        context: points,
                        outcomes,
                        seed: seed.stage("chance"),
                    })
                    .await?,
            );
        }
        let emulator = Emulator {
            chained: plan.reading == Reading::Chained,
            inverted: plan.inverted,
            terms,
            chance,
            region,
            tilt: None,
        };
        Ok(Self {
            reader,
            emulator: Rc::new(emulator),
            extents: Vec::new(),
            failures: [0; 2],
            tables: [Table::new(), Table::new(), loss],
            corpus,
            description: plan
                .describe(&inference.observed, inference.simulator.obstacle_to_exact()),
        })
    }

    /// Another emulator, trained on the same runs from another start.
    pub async fn second_opinion(&self, inference: &Inference<'_>) -> Result<Emulator> {
        let plan = Plan::new(&inference.observed, inference.settings)?;
        let space = Space::new(inference.simulator.model());
        let training = Training {
            plan: &plan,
            members: 0..1,
            is_last: true,
            phase: None,
            seed: inference.seed.stage("second opinion"),
        };
        let (terms, _) = self
            .corpus
            .train(
                &patterns(inference, &self.reader)?,
                &space,
                training,
                inference.context,
            )
            .await?;
        Ok(Emulator {
            terms,
            ..Emulator::clone(&self.emulator)
        })
    }
}
