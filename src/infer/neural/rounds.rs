//! Rounds of simulating and training. Each after the first simulates in a region around the posterior so far.

use super::extent::Extent;
use super::features::FeatureMap;
use super::layout::Representation;
use super::learned::{History, Learned};
use super::matrix::points_matrix;
use super::plan::Plan;
use super::training::{Training, TrainingSet};
use super::{fetcher, notes, runs};
use crate::error::{Error, Result};
use crate::flow::{Classifier, FitClassifier};
use crate::infer::Inference;
use crate::likelihood::neural::{Emulator, Region};
use crate::math::{Seed, with_separators};
use crate::problem::Space;
use crate::simulate::{Bank, Run, Status};
use crate::table::Table;
use crate::work::Context;
use std::rc::Rc;

/// With fewer valid runs than this, hardly any would be held out to validate on.
const FEWEST_VALID: usize = 20;

pub async fn learn_in_rounds(inference: &Inference<'_>, plan: &Plan) -> Result<Learned> {
    let context = inference.context;
    let first = runs::first(inference, plan);
    let mut banks = vec![context.stage("simulate", "Simulating", first).await?];
    let mut region = None;
    let mut loss = Table::new();
    loop {
        let round = banks.len() - 1;
        let training = train_round(inference, plan, &banks, region);
        let label = stage_label("Training", round, plan);
        let (learned, round_loss) = context.stage("train", &label, training).await?;
        loss.append(round_loss);
        if banks.len() == plan.rounds {
            return finish(inference, plan, learned, &banks, loss).await;
        }

        let seed = inference.seed.stage("round").item(round);
        let narrowing = next_region(inference, &learned, seed);
        let label = stage_label("Narrowing", round, plan);
        let next = context.stage("sample", &label, narrowing).await?;

        let simulating = runs::within(inference, plan, &next, plan.runs_in(round + 1), seed);
        let label = stage_label("Simulating", round + 1, plan);
        banks.push(Rc::new(
            context.stage("simulate", &label, simulating).await?,
        ));
        region = Some(next);
    }
}

fn stage_label(verb: &str, round: usize, plan: &Plan) -> String {
    match plan.rounds {
        1 => verb.into(),
        rounds => format!("{verb}, round {} of {rounds}", round + 1),
    }
}

async fn next_region(inference: &Inference<'_>, learned: &Learned, seed: Seed) -> Result<Region> {
    let posterior = learned.widened_posterior(inference);
    let (population, _) = posterior.search(seed, inference.context).await?;
    let points: Vec<_> = population
        .particles
        .into_iter()
        .map(|it| it.point)
        .collect();
    Ok(Region::around(&points, &mut seed.stage("region").rng()))
}

/// Corrects the last round's bias, and adds what all the rounds' runs showed.
async fn finish(
    inference: &Inference<'_>,
    plan: &Plan,
    mut learned: Learned,
    banks: &[Rc<Bank>],
    loss_table: Table,
) -> Result<Learned> {
    if plan.bias_data_sets > 0 {
        learned = learned.without_bias(inference, plan.bias_data_sets).await?;
    }
    let statuses = banks.iter().flat_map(|bank| &bank.statuses);
    let obstacle = inference.simulator.obstacle_to_exact();
    learned.extents = Extent::of_columns(banks);
    learned.history = History {
        description: notes::describe(plan, inference.observed.form, obstacle),
        runs: statuses.clone().count(),
        failed_runs: statuses.filter(|status| **status != Status::Ok).count(),
        bank_table: runs::bank_table(banks),
        runs_table: runs::runs_table(banks),
        loss_table,
    };
    Ok(learned)
}

/// Trains on the runs so far that lie in the region. Gives the round's rows of the `loss` table too.
async fn train_round(
    inference: &Inference<'_>,
    plan: &Plan,
    banks: &[Rc<Bank>],
    region: Option<Region>,
) -> Result<(Learned, Table)> {
    let seed = inference.seed.stage("train").item(banks.len());
    let pairs = fetcher::pairs(inference, plan, &banks[0]).await?;
    let mut runs: Vec<Run> = match &pairs {
        Some(pairs) => pairs.runs().collect(),
        None => runs::all(banks).collect(),
    };
    if let Some(region) = &region {
        let space = Space::new(inference.simulator.model());
        runs.retain(|run| region.contains(&space.free(run.point)));
    }
    let valid = valid_runs(inference, &runs)?;

    let (features, feature_runs, mut loss) =
        FeatureMap::new(inference, plan, &valid, seed.stage("summary")).await?;
    let mut examples = TrainingSet {
        width: features.width(),
        runs: feature_runs,
    };
    let mut emulator = Emulator {
        chained: plan.representation == Representation::Chained,
        inverted: plan.inverted,
        factors: Vec::new(),
        validity: None,
        region,
        bias_correction: None,
    };
    // A baseline has no networks.
    if plan.members > 0 {
        let training = Training::of_round(plan, banks.len(), seed);
        let patterns = features.patterns(&inference.observed)?;
        let (factors, flow_loss) = examples.train(inference, &patterns, training).await?;
        emulator.factors = factors;
        loss.append(flow_loss);
        if plan.members > 1 {
            examples.runs = Bank::default();
        }
        // A flow of the unknowns is trained on valid runs only, which weighs it by their probability already.
        if valid.len() < runs.len() && !plan.inverted {
            emulator.validity = Some(fit_validity(&runs, seed, inference.context).await?);
        }
    }
    let learned = Learned {
        features,
        emulator: Rc::new(emulator),
        extents: Vec::new(),
        examples,
        history: History::default(),
    };
    Ok((learned, loss))
}

/// Fails with the cause of the first failure if too few are valid.
fn valid_runs<'a>(inference: &Inference, runs: &[Run<'a>]) -> Result<Vec<Run<'a>>> {
    let valid: Vec<Run> = runs
        .iter()
        .copied()
        .filter(|run| run.status == Status::Ok)
        .collect();
    if valid.len() >= FEWEST_VALID {
        return Ok(valid);
    }
    let model = inference.simulator.model();
    let first_failure = runs.iter().find_map(|run| run.status.explain(model).err());
    let cause = first_failure.unwrap_or(Error::new(""));
    let message = format!(
        "Only {} of {} runs were usable. {}",
        valid.len(),
        with_separators(runs.len()),
        cause.message
    );
    Err(Error { message, ..cause })
}

async fn fit_validity(runs: &[Run<'_>], seed: Seed, context: &Context) -> Result<Classifier> {
    let task = FitClassifier {
        context: points_matrix(runs),
        outcomes: runs.iter().map(|run| run.status == Status::Ok).collect(),
        seed: seed.stage("chance"),
    };
    context.run(task).await
}
