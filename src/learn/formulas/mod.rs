//! Formulas for the learned terms.
//!
//! Regression on each term's values proposes sums of candidates. Each proposal is then written into the model's text
//! and refitted to the data through the solver, and the one kept has the least deviance plus a charge for its size.

mod library;
mod regression;
mod rewrite;

pub use library::from_user;

use super::ensemble::{Pooled, pooled};
use super::guess::rms;
use super::member::Trained;
use super::terms::Samples;
use super::trainer::{Fit, Trainer};
use super::{Problem, Settings};
use crate::data::Series;
use crate::error::Result;
use crate::model::Model;
use crate::table::Table;
use crate::work::{Context, Event, Task};
use library::Variant;
use regression::{Regression, Sum};
use rewrite::{Formula, Names, Number, Part};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Beyond Schwarz's log n, what each fitted number is charged for having been picked from a library.
const CHARGE_FOR_CHOICE: f64 = 6.0;
/// How many of the most promising proposals are refitted for each term.
const TRIED: usize = 5;
/// A score this near to the best is too close to call, the more so as the noise is only roughly modelled.
const CLOSE: f64 = 8.0;
/// A formula is not made longer to explain errors below this share of the data's scale.
const NEGLIGIBLE: f64 = 1e-3;

#[derive(Serialize, Deserialize)]
pub struct Search {
    pub(super) source: String,
    pub(super) series: Series,
    pub(super) settings: Settings,
    pub(super) problem: Problem,
    /// The user's candidates, as [`from_user`] gives them.
    pub(super) library: Vec<String>,
    pub(super) samples: Samples,
    /// Each term along the samples.
    pub(super) targets: Vec<Vec<f64>>,
    /// The best network's unknowns, and its error as a share of the data's scale.
    pub(super) unknowns: Vec<f64>,
    pub(super) error: f64,
    /// The same in a free run.
    pub(super) free_error: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Recovered {
    /// Each term's formula, in full and rounded for a sentence.
    pub formulas: Vec<[String; 2]>,
    /// Rounded formulas that the data can hardly tell from those, if there are any.
    pub runner_up: Option<Vec<String>>,
    /// The model with the formulas in it, ready for Infer.
    pub model: String,
    pub problem: Problem,
    pub trained: Trained,
}

/// One sum for each term, refitted.
struct Trial {
    sums: Vec<Sum>,
    formulas: Vec<Formula>,
    problem: Problem,
    fit: Fit,
    score: f64,
}

impl Recovered {
    /// Whether the formulas fit about as well as a network.
    pub fn rivals(&self, network: &Trained) -> bool {
        self.runs_as_well_as(network.free_error)
    }

    fn runs_as_well_as(&self, free_error: f64) -> bool {
        self.trained.free_error <= 1.3 * free_error + 0.02
    }

    pub fn pooled(&self) -> Pooled {
        pooled(&[&self.trained.forecast])
    }

    pub fn table(&self, model: &Model) -> Table {
        Table::new()
            .with_text("name", model.terms())
            .with_text("formula", self.formulas.iter().map(|[full, _]| full))
    }
}

impl Task for Search {
    const NAME: &'static str = "formulas";
    /// Nothing if no formula can be followed through the data.
    type Output = Option<Recovered>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let model = Model::parse(&self.source)?;
        let mut libraries = Vec::new();
        let start = self.problem.timelines[0].condition.schedule.start;
        for network in &model.networks {
            let variants = library::variants(
                &self.source,
                network,
                &self.library,
                &self.samples,
                &self.unknowns,
                start,
            )?;
            libraries.extend(network.terms.iter().map(|_| variants.clone()));
        }
        let mut regressions: Vec<_> = libraries
            .iter()
            .zip(&self.targets)
            .map(|(variants, target)| Regression::new(variants, target))
            .collect();
        let ranked: Vec<_> = regressions
            .iter_mut()
            .zip(&libraries)
            .map(|(regression, variants)| self.rank(regression.search(3), variants))
            .collect();
        let Some(first) = ranked
            .iter()
            .map(|sums| sums.first().cloned())
            .collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };

        let mut tried = vec![first.clone()];
        let mut trials: Vec<_> = self
            .refit(&model, &libraries, first.clone())
            .into_iter()
            .collect();
        for round in 0..3 {
            let before = trials.first().map(|best| best.score);
            for (term, regression) in regressions.iter_mut().enumerate() {
                let current = trials.first().map_or(&first, |best| &best.sums).clone();
                let chosen: Vec<_> = current[term].parts.iter().map(|part| part.0).collect();
                let shorter =
                    (0..chosen.len())
                        .filter(|_| chosen.len() > 1)
                        .filter_map(|dropped| {
                            regression.fit(&[&chosen[..dropped], &chosen[dropped + 1..]].concat())
                        });
                for sum in shorter
                    .chain(ranked[term].iter().cloned())
                    .collect::<Vec<_>>()
                {
                    let mut sums = current.clone();
                    sums[term] = sum;
                    if !tried.contains(&sums)
                        && trials
                            .first()
                            .is_none_or(|best| self.could_beat(best, &sums, &libraries))
                    {
                        tried.push(sums.clone());
                        trials.extend(self.refit(&model, &libraries, sums));
                        trials.sort_by(|a, b| a.score.total_cmp(&b.score));
                        context.pause().await?;
                    }
                }
                context.report(Event::Progress(
                    (round as f64 + (term + 1) as f64 / ranked.len() as f64) / 3.0,
                ));
            }
            if trials.first().map(|best| best.score) == before {
                break;
            }
        }
        let rounded = |trial: &Trial| {
            trial
                .formulas
                .iter()
                .map(|formula| formula.with_values(3))
                .collect::<Vec<_>>()
        };
        let form = |trial: &Trial| {
            let parts = trial.sums.iter().zip(&libraries).map(|(sum, variants)| {
                sum.parts
                    .iter()
                    .map(|part| variants[part.0].candidate)
                    .collect()
            });
            parts.collect::<Vec<BTreeSet<_>>>()
        };
        let rivals = trials.iter().filter(|trial| {
            trial.score < trials[0].score + CLOSE && form(trial) != form(&trials[0])
        });
        let runner_up = rivals.map(rounded).next();
        // Observations can nudge a poor formula along, so the best that also holds up in a free run is preferred.
        let mut concluded = trials
            .into_iter()
            .filter_map(|trial| self.conclude(&model, trial));
        let Some(best) = concluded.next() else {
            return Ok(None);
        };
        let is_sound = |recovered: &Recovered| recovered.runs_as_well_as(self.free_error);
        Ok(Some(if is_sound(&best) {
            Recovered { runner_up, ..best }
        } else {
            concluded.find(is_sound).unwrap_or(best)
        }))
    }
}

impl Search {
    /// The charge for a sum's size, and for parts that largely cancel, which is how a sum bends to fit anything. A longer
    /// text breaks a tie.
    fn charge(&self, sum: &Sum, variants: &[Variant]) -> f64 {
        let each = libm::log(self.problem.cells() as f64) + CHARGE_FOR_CHOICE;
        let mut charge = 0.0;
        let mut apart = 0.0;
        let mut whole = vec![0.0; variants[0].values.len()];
        for (variant, amount) in sum
            .parts
            .iter()
            .map(|&(index, amount)| (&variants[index], amount))
        {
            let operators = variant.text.matches(['*', '/', '^', '+']).count() as f64;
            // Laws with a cube are much rarer than those with a square.
            charge += if variant.text.ends_with("^3") {
                3.0
            } else {
                0.0
            };
            charge += each * (1 + variant.constants.len()) as f64 + 0.5 * operators;
            apart += rms(variant.values.iter().map(|value| amount * value));
            whole
                .iter_mut()
                .zip(&variant.values)
                .for_each(|(whole, value)| *whole += amount * value);
        }
        charge + each * libm::log(apart / rms(whole.into_iter())).max(0.0)
    }

    fn charges(&self, sums: &[Sum], libraries: &[Vec<Variant>]) -> f64 {
        sums.iter()
            .zip(libraries)
            .map(|(sum, variants)| self.charge(sum, variants))
            .sum()
    }

    /// The most promising sums first. A network's term is itself only about as accurate as its fit.
    fn rank(&self, mut sums: Vec<Sum>, variants: &[Variant]) -> Vec<Sum> {
        let blur = self.error.clamp(0.01, 0.1);
        let promise = |sum: &Sum| {
            15.0 * libm::log(sum.error * sum.error + blur * blur) + self.charge(sum, variants)
        };
        sums.sort_by(|a, b| promise(a).total_cmp(&promise(b)));
        // A constant is only roughly placed until it is refitted, so the best short sum with one always gets its chance.
        let with_constant = |parts: usize| {
            let has_constant = |sum: &&Sum| {
                sum.parts
                    .iter()
                    .any(|&(index, _)| !variants[index].constants.is_empty())
            };
            sums.iter()
                .filter(|sum| sum.parts.len() == parts)
                .find(has_constant)
        };
        // A network also absorbs what the model's own unknowns could explain, so its term may look longer than it is.
        let single = sums.iter().filter(|sum| sum.parts.len() == 1);
        // A form with a constant can mimic a plain pair a little better, and so crowd it out.
        let is_plain = |sum: &&Sum| {
            sum.parts
                .iter()
                .all(|&(index, _)| variants[index].constants.is_empty())
        };
        let plain = sums
            .iter()
            .filter(|sum| sum.parts.len() == 2)
            .filter(is_plain);
        sums.iter()
            .take(TRIED)
            .chain(single)
            .chain(plain)
            .chain((2..=3).filter_map(with_constant))
            .cloned()
            .collect()
    }

    /// Once a fit is exact, only a shorter formula can do better.
    fn could_beat(&self, best: &Trial, sums: &[Sum], libraries: &[Vec<Variant>]) -> bool {
        let is_exact = best
            .fit
            .noise
            .iter()
            .zip(&self.problem.outputs)
            .all(|(noise, output)| *noise < NEGLIGIBLE * output.scale / 3.0);
        !is_exact || self.charges(sums, libraries) < self.charges(&best.sums, libraries)
    }

    fn refit(&self, model: &Model, libraries: &[Vec<Variant>], sums: Vec<Sum>) -> Option<Trial> {
        let part = |variant: &Variant, coefficient| Part {
            text: variant.text.clone(),
            coefficient,
            constants: variant.constants.clone(),
        };
        let formulas = sums.iter().zip(libraries).map(|(sum, variants)| {
            Formula(
                sum.parts
                    .iter()
                    .map(|&(index, amount)| part(&variants[index], amount))
                    .collect(),
            )
        });
        let mut formulas: Vec<_> = formulas.collect();
        let mut names = Names::new(&self.source);
        let mut lines = Vec::new();
        let mut unknown = |Number {
                               value,
                               is_coefficient,
                           }| {
            let name = names.fresh("c");
            lines.push(if is_coefficient {
                format!("{name} ~ normal({value:e}, {:e})", 10.0 * value.abs())
            } else {
                format!("{name} ~ lognormal(log({value:e}), 2)")
            });
            name
        };
        let texts: Vec<_> = formulas
            .iter()
            .map(|formula| formula.write(&mut unknown))
            .collect();
        lines.extend(rewrite::start_priors(model, &self.problem, &self.unknowns));
        let rewritten = Model::parse(&rewrite::replace_networks(
            &self.source,
            model,
            &texts,
            &lines,
        ))
        .ok()?;
        let problem = Problem::with_logs(
            rewritten,
            &self.series,
            &self.settings,
            self.problem.has_logs(),
        )
        .ok()?;

        let own = model.unknowns.len();
        let mut trainer =
            Trainer::near(&problem, &self.unknowns[..own], self.error.max(0.01)).ok()?;
        while trainer.advance() {}
        let fitted = trainer.filter.stepper.set(&trainer.fit.parameters);
        formulas
            .iter_mut()
            .flat_map(Formula::numbers)
            .zip(&fitted[own..])
            .for_each(|(number, fitted)| *number = *fitted);
        let score = trainer.filter.deviance(NEGLIGIBLE) + self.charges(&sums, libraries);
        let fit = trainer.fit;
        score.is_finite().then_some(Trial {
            sums,
            formulas,
            problem,
            fit,
            score,
        })
    }

    fn conclude(
        &self,
        model: &Model,
        Trial {
            formulas,
            problem,
            fit,
            ..
        }: Trial,
    ) -> Option<Recovered> {
        let trained = Trained::new(Trainer::at(&problem, &fit).ok()?.filter, fit, true).ok()?;
        let starts = rewrite::start_priors(model, &problem, &trained.unknowns);
        let model = rewrite::for_inference(
            &self.source,
            model,
            &problem,
            &formulas,
            &starts,
            &trained.fit.noise,
        );
        Some(Recovered {
            formulas: formulas
                .iter()
                .map(|formula| [7, 3].map(|figures| formula.with_values(figures)))
                .collect(),
            runner_up: None,
            model,
            problem,
            trained,
        })
    }
}
