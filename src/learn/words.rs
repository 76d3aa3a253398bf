//! What a fit comes to, in plain words: its headline and its notes.

use super::ensemble::Ensemble;
use super::formulas::Recovered;
use super::problem::TrainingProblem;
use super::scores::{Accuracy, Scores};
use crate::math::{in_words, significant};

/// A forecast beats a naive one if its error is below this share of that one's.
const BEATS_NAIVE: f64 = 0.9;
/// Noise is worth a note once it is this many times what its law states, and this many standard errors beyond it.
const NOTABLE_EXCESS: f64 = 1.25;
const STANDARD_ERRORS: f64 = 3.0;

/// A result, ready to be put in words.
pub struct Summary<'a> {
    pub problem: &'a TrainingProblem,
    /// The members that the data support, of so many that were trained.
    pub ensemble: &'a Ensemble,
    pub trained: usize,
    pub stopped: bool,
    /// The `observe` lines that Learn added to the model.
    pub assumed_laws: &'a [String],
    pub recovered: Option<&'a Recovered>,
    pub scores: &'a Scores,
}

impl Summary<'_> {
    /// `fits` is whether the check of the fit passed.
    pub fn headline(&self, fits: bool) -> String {
        if fits {
            return self.terms_found() + &self.forecast_error().unwrap_or_default();
        }
        let rmse = self.scores.network.relative_rmse;
        let beats = |naive: Accuracy| rmse < BEATS_NAIVE * naive.relative_rmse;
        if beats(self.scores.last_value) && beats(self.scores.mean) {
            "Left to itself the learned model drifts from the data, so its terms should not be trusted. \
             Set out from the last observation, its forecast does beat the naive ones."
                .into()
        } else {
            "The learned model does not follow the data, so its terms and forecast should not be trusted.".into()
        }
    }

    fn terms_found(&self) -> String {
        let Some(recovered) = self.recovered else {
            return "The networks follow the data.".into();
        };
        let lead = if recovered.rivals(self.ensemble.first()) {
            "The simplest formula that fits is"
        } else {
            "The networks follow the data better than any formula. The nearest is"
        };
        format!("{lead} {}.", self.equations(&recovered.rounded, ""))
    }

    /// Each term with its formula, between two of `quote`.
    fn equations(&self, formulas: &[String], quote: &str) -> String {
        let terms = self.problem.model.terms().zip(formulas);
        let equations = terms.map(|(name, formula)| format!("{quote}{name} = {formula}{quote}"));
        equations.collect::<Vec<_>>().join(", with ")
    }

    fn forecast_error(&self) -> Option<String> {
        let mut errors = Vec::new();
        for (name, accuracy) in self.scores.learned() {
            if accuracy.relative_rmse.is_finite() {
                let rmse = significant(accuracy.relative_rmse, 2);
                errors.push(format!("{rmse} sd by {name}"));
            }
        }
        let reference = if self.scores.against_truth {
            "the truth"
        } else {
            "the held-out data"
        };
        let errors = (!errors.is_empty()).then(|| errors.join(" and "))?;
        Some(format!(
            " The forecast's RMSE against {reference} is {errors}."
        ))
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.stopped {
            notes.push("Training was stopped early. This is the best fit so far.".into());
        }
        notes.extend(self.pooling());
        if self.ensemble.first().fit.process_noise > 0.0 && !self.stopped {
            notes.push(
                "The data wander more than one smooth run can explain. \
                 So the curve is nudged by each observation, and the forecast sets out from the last."
                    .into(),
            );
        }
        notes.extend(self.logarithms());
        notes.extend(self.uninformed());
        notes.extend((0..self.problem.outputs.len()).filter_map(|own| self.excess_noise(own)));
        notes.extend(
            self.recovered
                .map(|own| self.on_formulas(own))
                .unwrap_or_default(),
        );
        for line in self.assumed_laws {
            notes.push(format!(
                "The noise grows with the level, so the fit assumes `{line}`."
            ));
        }
        notes
    }

    fn pooling(&self) -> Option<String> {
        let trained = self.trained;
        match self.ensemble.members.len() {
            count if count == trained => None,
            1 => Some(format!(
                "Of {trained} fits, the data clearly favour one, which gives the forecast."
            )),
            count => Some(format!(
                "The forecast pools the {count} of {trained} fits that the data support best."
            )),
        }
    }

    fn logarithms(&self) -> Option<String> {
        let states = self.problem.model.states.iter();
        let logged = states.zip(&self.problem.coordinates);
        let logged = logged.filter(|(_, coordinate)| coordinate.is_logarithm());
        let names = quoted(logged.map(|(state, _)| &state.name))?;
        Some(format!(
            "The data are better explained with {names} kept above zero, by rates that vanish there."
        ))
    }

    /// The unknowns that are not shown as fitted, but for those that have failed a check.
    fn uninformed(&self) -> Option<String> {
        let is_uninformed = |index: usize| {
            let fitted = self.ensemble.median(|member| member.fitted(index));
            fitted.is_nan() && !self.ensemble.is_stuck(self.problem, index)
        };
        let unknowns = self.problem.model.unknowns.iter().enumerate();
        let unknowns = unknowns.filter(|&(index, _)| is_uninformed(index));
        let names = quoted(unknowns.map(|(_, unknown)| &unknown.name))?;
        Some(format!(
            "For {names}, the data add nothing to the prior, so the forecast takes its median."
        ))
    }

    fn excess_noise(&self, index: usize) -> Option<String> {
        let output = &self.problem.outputs[index];
        let fit = &self.ensemble.first().fit;
        let ratio = fit.noise[index] / fit.stated_noise[index];
        let count = output.training_values(&self.problem.meshes).count() as f64;
        let by_chance = 1.0 + STANDARD_ERRORS / (2.0 * count).sqrt();
        let is_notable = ratio.is_finite() && ratio > by_chance.max(NOTABLE_EXCESS);
        (is_notable && !self.stopped).then(|| {
            format!(
                "The fit misses `{}` by {} times as much as its `observe` line allows, so the band assumes that much noise.",
                output.name,
                significant(ratio, 2)
            )
        })
    }

    fn on_formulas(&self, recovered: &Recovered) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(formulas) = &recovered.runner_up {
            let equations = self.equations(formulas, "`");
            notes.push(format!(
                "The data can hardly tell that formula from {equations}."
            ));
        }
        if !recovered.rivals(self.ensemble.first()) {
            notes.push(
                "No formula in the library fits as well as the networks do. \
                 Add candidates with `library` under `[learn]`."
                    .into(),
            );
        }
        notes
    }
}

/// Nothing if there are no names.
fn quoted<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    (!names.is_empty()).then(|| in_words(names))
}
