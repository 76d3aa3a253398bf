//! All that learning a likelihood leaves behind.

use super::bias;
use super::extent::Extent;
use super::features::FeatureMap;
use super::layout::Representation;
use super::plan::Plan;
use super::training::{Training, TrainingSet};
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::posterior::Posterior;
use crate::likelihood::neural::{Dataset, Emulator};
use crate::problem::Form;
use crate::table::Table;
use std::rc::Rc;

/// The widened posterior of n rows is as narrow as that of this many times √n of them. For one row, that is the power
/// of its likelihood.
const EFFECTIVE_ROWS_FACTOR: f64 = 0.5;
/// No widened posterior is narrower than the posterior of this many rows.
const MOST_EFFECTIVE_ROWS: f64 = 10.0;
/// It is placed by a sample of this many rows, and this many more for each effective one. The sample's error is then
/// about a third of its sd, or less.
const FEWEST_SAMPLED_ROWS: usize = 64;
const SAMPLED_PER_EFFECTIVE_ROW: usize = 8;

#[derive(Clone)]
pub struct Learned {
    pub features: FeatureMap,
    pub emulator: Rc<Emulator>,
    /// Of each observed column.
    pub extents: Vec<Extent>,
    /// The last round's, for a baseline or a second opinion. An ensemble keeps no runs in it.
    pub(super) examples: TrainingSet,
    pub(super) history: History,
}

/// What the report shows of the learning.
#[derive(Clone, Default)]
pub struct History {
    /// How it was learned, which another build's plan could not say.
    pub description: String,
    pub runs: usize,
    pub failed_runs: usize,
    pub bank_table: Table,
    pub runs_table: Table,
    pub loss_table: Table,
}

impl Learned {
    pub fn posterior(&self, inference: &Inference) -> Posterior {
        self.tempered_posterior(inference, self.data(inference), 1.0)
    }

    /// What the next region is drawn around. With many rows the posterior is too narrow to learn slopes across, so
    /// this is as wide as that of a few, and a sample of the rows is enough to place it.
    pub(super) fn widened_posterior(&self, inference: &Inference) -> Posterior {
        let mut data = self.data(inference);
        let effective_rows =
            (EFFECTIVE_ROWS_FACTOR * (data.rows() as f64).sqrt()).min(MOST_EFFECTIVE_ROWS);
        if inference.observed.form == Form::Rows {
            data = data
                .thinned(FEWEST_SAMPLED_ROWS + SAMPLED_PER_EFFECTIVE_ROW * effective_rows as usize);
        }
        let power = effective_rows / data.rows() as f64;
        self.tempered_posterior(inference, data, power)
    }

    pub fn data(&self, inference: &Inference) -> Dataset {
        let observed = &inference.observed;
        self.features.dataset(observed, &observed.cells)
    }

    /// With the likelihood raised to `power`.
    fn tempered_posterior(&self, inference: &Inference, data: Dataset, power: f64) -> Posterior {
        let simulator = inference.simulator.clone();
        Posterior::neural(simulator, self.emulator.clone(), data, power)
    }

    /// Each member of the ensemble, or else a newly trained flow, with the data as its own summary has them.
    pub async fn opinions(&self, inference: &Inference<'_>) -> Result<Vec<(Emulator, Dataset)>> {
        let observed = &inference.observed;
        let members = match self.emulator.members() {
            1 => vec![self.second_opinion(inference).await?],
            count => (0..count).map(|it| self.emulator.only(it)).collect(),
        };
        let mut opinions = Vec::new();
        for (index, mut member) in members.into_iter().enumerate() {
            bias::adapt(inference, &self.emulator, &mut member).await?;
            let data = self.features.only(index).dataset(observed, &observed.cells);
            opinions.push((member, data));
        }
        Ok(opinions)
    }

    /// The same with its bias at the posterior removed, as measured on about this many simulated data sets.
    pub(super) async fn without_bias(
        mut self,
        inference: &Inference<'_>,
        data_sets: usize,
    ) -> Result<Self> {
        let posterior = self.posterior(inference);
        let measuring = bias::measure(inference, &posterior, &self.emulator, data_sets);
        let context = inference.context;
        let correction = context.stage("sample", "Removing bias", measuring).await?;
        Rc::make_mut(&mut self.emulator).bias_correction = Some(correction);
        Ok(self)
    }

    /// Another emulator, trained on the same runs from another start.
    async fn second_opinion(&self, inference: &Inference<'_>) -> Result<Emulator> {
        let plan = Plan::new(&inference.observed, inference.settings)?;
        let training = Training {
            plan: &plan,
            members: 0..1,
            is_last_round: true,
            phase: None,
            seed: inference.seed.stage("second opinion"),
        };
        let patterns = self.features.patterns(&inference.observed)?;
        let work = self.examples.train(inference, &patterns, training);
        // The first flow stands for its runs, so new data that reuse it reuse this one too.
        let inputs = (&self.emulator.factors, &plan, inference.seed.0);
        let trained = inference.context.memo().get_or(&inputs, work).await?;
        Ok(Emulator {
            factors: trained.0.clone(),
            ..Emulator::clone(&self.emulator)
        })
    }

    /// Whether each part of one from a file has the sizes that the problem and the other parts give it.
    pub(super) fn fits(&self, inference: &Inference, plan: &Plan) -> bool {
        let Self {
            features,
            emulator,
            examples,
            ..
        } = self;
        let observed = &inference.observed;
        let unknowns = inference.simulator.model().unknowns.len();
        let is_chained = plan.representation == Representation::Chained;
        // A baseline draws on the examples, and a single flow's second opinion is trained on them.
        let has_needed_examples = emulator.members() > 1 || examples.runs.ends.len() > 1;
        features.fits(observed, unknowns)
            && emulator.chained == is_chained
            && emulator.inverted == plan.inverted
            && emulator.fits(unknowns, features.width())
            && examples.fits(unknowns, features.width())
            && has_needed_examples
            && self.extents.len() == observed.columns.len()
    }
}
