//! The search for the formulas: one term's sum is changed at a time, for as long as that helps.

use super::library::{self, Variant};
use super::penalty::Penalty;
use super::recovered::Recovered;
use super::regression::{Regression, Sum};
use super::rewrite::{self, Formula, Part};
use crate::data::Series;
use crate::error::Result;
use crate::learn::noise::Fit;
use crate::learn::problem::TrainingProblem;
use crate::learn::settings::Settings;
use crate::learn::terms::Samples;
use crate::learn::trained::Trained;
use crate::learn::trainer::Trainer;
use crate::model::Model;
use crate::work::{Context, Event, Task};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// How many sums of each size regression proposes for a term.
const PROPOSALS: usize = 3;
/// The most passes over the terms. A third seldom changes anything.
const PASSES: usize = 3;
/// A criterion this near to the best is too close to call, the more so as the noise is only roughly modelled.
const CLOSE: f64 = 8.0;
/// A formula is not made longer to explain errors below this share of the data's scale...
const NEGLIGIBLE: f64 = 1e-3;
/// ...and below this one no longer formula could gain enough to be worth trying.
const EXACT: f64 = NEGLIGIBLE / 3.0;
/// A refit first assumes at least this noise, as a share of the data's scale, since regression places its numbers roughly.
const LEAST_FIRST_NOISE: f64 = 0.01;
/// The figures of a formula's numbers in a table, and in a sentence.
const FULL_FIGURES: usize = 7;
const ROUND_FIGURES: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct Search {
    pub(in crate::learn) source: String,
    pub(in crate::learn) series: Series,
    pub(in crate::learn) settings: Settings,
    pub(in crate::learn) problem: TrainingProblem,
    /// The user's candidates, as [`library::from_user`] gives them.
    pub(in crate::learn) library: Vec<String>,
    pub(in crate::learn) samples: Samples,
    /// Each term along the samples.
    pub(in crate::learn) targets: Vec<Vec<f64>>,
    /// The best network's unknowns, and its error as a share of the data's scale.
    pub(in crate::learn) unknowns: Vec<f64>,
    pub(in crate::learn) error: f64,
    /// The same in a free run.
    pub(in crate::learn) free_error: f64,
}

/// One sum for each term, refitted.
struct Trial {
    sums: Vec<Sum>,
    formulas: Vec<Formula>,
    problem: TrainingProblem,
    fit: Fit,
    /// The deviance plus the penalty.
    criterion: f64,
}

/// A search under way.
struct Trials<'a> {
    search: &'a Search,
    model: &'a Model,
    /// For each term.
    libraries: &'a [Vec<Variant>],
    penalty: Penalty,
    tried: Vec<Vec<Sum>>,
    /// Those that could be fitted, the best first.
    ranked: Vec<Trial>,
}

impl Task for Search {
    const NAME: &'static str = "formulas";
    /// Nothing if no formula can be followed through the data.
    type Output = Option<Recovered>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let model = Model::parse_dated(&self.source, self.series.calendar)?;
        let libraries = self.libraries(&model)?;
        let mut trials = Trials {
            search: &self,
            model: &model,
            libraries: &libraries,
            penalty: Penalty::new(self.problem.cells().count()),
            tried: Vec::new(),
            ranked: Vec::new(),
        };
        trials.explore(context).await?;
        Ok(trials.choose())
    }
}

impl Search {
    fn libraries(&self, model: &Model) -> Result<Vec<Vec<Variant>>> {
        let mut libraries = Vec::new();
        for network in &model.networks {
            let variants = library::variants(
                &self.source,
                self.series.calendar,
                network,
                &self.library,
                &self.samples,
                &self.unknowns,
                self.problem.meshes[0].start(),
            )?;
            libraries.extend(network.terms.iter().map(|_| variants.clone()));
        }
        Ok(libraries)
    }
}

impl Trials<'_> {
    async fn explore(&mut self, context: &Context) -> Result<()> {
        let mut regressions = Vec::new();
        let mut shortlists = Vec::new();
        for (variants, target) in self.libraries.iter().zip(&self.search.targets) {
            let mut regression = Regression::new(variants, target);
            let sums = regression.search(PROPOSALS);
            shortlists.push(self.penalty.shortlist(sums, variants, self.search.error));
            regressions.push(regression);
        }
        let first = shortlists.iter().map(|sums| sums.first().cloned());
        let Some(first) = first.collect::<Option<Vec<_>>>() else {
            return Ok(());
        };
        self.add(first.clone());
        for pass in 0..PASSES {
            let before = self.best_criterion();
            for (term, regression) in regressions.iter_mut().enumerate() {
                let mut sums = self
                    .ranked
                    .first()
                    .map_or(&first, |best| &best.sums)
                    .clone();
                let mut proposals = regression.shortened(&sums[term]);
                proposals.extend_from_slice(&shortlists[term]);
                for proposal in proposals {
                    sums[term] = proposal;
                    if self.is_worth_trying(&sums) {
                        self.add(sums.clone());
                        context.pause().await?;
                    }
                }
                let passes = pass as f64 + (term + 1) as f64 / shortlists.len() as f64;
                context.report(Event::Progress(passes / PASSES as f64));
            }
            if self.best_criterion() == before {
                break;
            }
        }
        Ok(())
    }

    fn best_criterion(&self) -> Option<f64> {
        self.ranked.first().map(|best| best.criterion)
    }

    fn penalty(&self, sums: &[Sum]) -> f64 {
        let terms = sums.iter().zip(self.libraries);
        terms.map(|(sum, own)| self.penalty.of(sum, own)).sum()
    }

    /// Once a fit is exact, only a shorter formula can do better.
    fn is_worth_trying(&self, sums: &[Sum]) -> bool {
        let could_beat = |best: &Trial| {
            let mut noises = best.fit.noise.iter().zip(&best.problem.outputs);
            let is_exact = noises.all(|(noise, output)| *noise < EXACT * output.scale);
            !is_exact || self.penalty(sums) < self.penalty(&best.sums)
        };
        self.tried.iter().all(|tried| tried != sums) && self.ranked.first().is_none_or(could_beat)
    }

    fn add(&mut self, sums: Vec<Sum>) {
        self.tried.push(sums.clone());
        self.ranked.extend(self.refit(sums));
        self.ranked
            .sort_by(|a, b| a.criterion.total_cmp(&b.criterion));
    }

    fn refit(&self, sums: Vec<Sum>) -> Option<Trial> {
        let search = self.search;
        let terms = sums.iter().zip(self.libraries);
        let mut formulas: Vec<_> = terms.map(|(sum, own)| formula(sum, own)).collect();
        let starts = rewrite::start_priors(self.model, &search.problem, &search.unknowns);
        let text = rewrite::for_refitting(&search.source, self.model, &formulas, &starts);
        let problem = TrainingProblem::with_logs(
            Model::parse_dated(&text, search.series.calendar).ok()?,
            &search.series,
            &search.problem.solver.settings,
            &search.settings,
            search.problem.has_logs(),
        )
        .ok()?;

        let own = self.model.unknowns.len();
        let noise = search.error.max(LEAST_FIRST_NOISE);
        let mut trainer = Trainer::near(&problem, &search.unknowns[..own], noise).ok()?;
        while trainer.advance() {}
        let fitted = trainer.filter.stepper.set(&trainer.fit.parameters);
        let numbers = formulas.iter_mut().flat_map(Formula::numbers);
        for (number, fitted) in numbers.zip(&fitted[own..]) {
            *number = *fitted;
        }
        let criterion = trainer.filter.deviance(NEGLIGIBLE) + self.penalty(&sums);
        let fit = trainer.fit;
        criterion.is_finite().then_some(Trial {
            sums,
            formulas,
            problem,
            fit,
            criterion,
        })
    }

    /// Observations can guide a poor formula along, so the best that also holds up in a free run is preferred.
    fn choose(mut self) -> Option<Recovered> {
        let runner_up = self.runner_up().map(|trial| trial.texts(ROUND_FIGURES));
        let ranked = std::mem::take(&mut self.ranked).into_iter();
        let mut concluded = ranked.filter_map(|trial| self.conclude(trial));
        let holds_up = |own: &Recovered| own.runs_as_well_as(self.search.free_error);
        let best = concluded.next()?;
        if holds_up(&best) {
            return Some(Recovered { runner_up, ..best });
        }
        Some(concluded.find(holds_up).unwrap_or(best))
    }

    /// The best trial of another form than the best of all, if it comes close.
    fn runner_up(&self) -> Option<&Trial> {
        let form = |trial: &Trial| -> Vec<BTreeSet<usize>> {
            let terms = trial.sums.iter().zip(self.libraries);
            let forms = terms.map(|(sum, variants)| {
                let parts = sum.parts.iter();
                parts.map(|&(index, _)| variants[index].candidate).collect()
            });
            forms.collect()
        };
        let best = self.ranked.first()?;
        let mut others = self.ranked.iter();
        others.find(|trial| trial.criterion < best.criterion + CLOSE && form(trial) != form(best))
    }

    fn conclude(&self, trial: Trial) -> Option<Recovered> {
        let filter = Trainer::at(&trial.problem, &trial.fit).ok()?.filter;
        let trained = Trained::new(filter, trial.fit.clone(), true).ok()?;
        let model = rewrite::for_inference(
            &self.search.source,
            self.model,
            &trial.problem,
            &trial.formulas,
            &rewrite::start_priors(self.model, &trial.problem, &trained.unknowns),
            &trained.fit.noise,
        );
        Some(Recovered {
            formulas: trial.texts(FULL_FIGURES),
            rounded: trial.texts(ROUND_FIGURES),
            runner_up: None,
            model,
            problem: trial.problem,
            trained,
        })
    }
}

impl Trial {
    fn texts(&self, figures: usize) -> Vec<String> {
        let formulas = self.formulas.iter();
        formulas.map(|own| own.with_values(figures)).collect()
    }
}

fn formula(sum: &Sum, variants: &[Variant]) -> Formula {
    let parts = sum.parts.iter().map(|&(index, coefficient)| Part {
        text: variants[index].text.clone(),
        coefficient,
        constants: variants[index].constants.clone(),
    });
    Formula(parts.collect())
}
