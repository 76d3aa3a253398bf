//! Training an ensemble, and choosing the members that deserve a say.

use super::cost::Plan;
use super::hyperparameters::Hyperparameters;
use super::member::Member;
use super::pooled::{Pooled, median};
use super::problem::TrainingProblem;
use super::settings::Settings;
use super::trained::{Trained, is_comparable};
use super::trainer::STRONG_EVIDENCE;
use crate::error::Result;
use crate::math::Seed;
use crate::report::learning::BETTER_THAN_CONSTANT;
use crate::work::{Context, Event};
use std::ops::Range;

/// Twice the log of the evidence that rules a prior out. Laplace's approximation is rough, so this is lenient.
const DECISIVE: f64 = 30.0;
/// Members' errors that differ by less than this share of the data's scale are alike.
const NEGLIGIBLE_ERROR: f64 = 0.01;
/// A forecast that strays this many scales from where it began has run away.
const RUNAWAY: f64 = 30.0;

/// At least one member.
#[derive(Clone)]
pub struct Ensemble {
    pub members: Vec<Trained>,
}

/// What every member of an ensemble shares.
pub struct Training<'a> {
    pub problem: &'a TrainingProblem,
    pub settings: &'a Settings,
    pub seed: Seed,
}

impl Training<'_> {
    /// The members that could be trained, in order. After Stop, those that had begun, as they then stood.
    ///
    /// The first members each try a prior, and the rest take the one that did best.
    pub async fn run(&self, context: &Context) -> Result<Ensemble> {
        let Plan { members, priors } = Plan::new(self.problem, self.settings);
        let pilots = match priors.len() {
            1 => members,
            count => members.min(count),
        };
        let mut ensemble = Ensemble {
            members: Vec::new(),
        };
        self.add(&mut ensemble, 0..pilots, members, &priors, context)
            .await?;
        if pilots < members && !ensemble.is_stopped() {
            let best = [ensemble
                .clone()
                .supported(self.problem)
                .first()
                .hyperparameters];
            self.add(&mut ensemble, pilots..members, members, &best, context)
                .await?;
        }
        Ok(ensemble)
    }

    /// Trains some of `total` members side by side, on each of the `priors` in turn.
    async fn add(
        &self,
        ensemble: &mut Ensemble,
        indices: Range<usize>,
        total: usize,
        priors: &[Hyperparameters],
        context: &Context,
    ) -> Result<()> {
        let tasks = indices.clone().map(|index| Member {
            problem: self
                .problem
                .with_hyperparameters(priors[index % priors.len()]),
            settings: self.settings.clone(),
            seed: self.seed.stage("learn").item(index),
            index,
        });
        let mut results = vec![None; indices.len()];
        let receive = |index: usize, result: Result<Trained>| results[index] = Some(result);
        let part = part_of(context, indices.clone(), total);
        let outcome = part.for_each(tasks, receive).await;

        let mut failure = None;
        for result in results.into_iter().flatten() {
            match result {
                Ok(trained) => ensemble.members.push(trained),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        match (outcome, ensemble.members.first_mut()) {
            (Err(error), Some(first)) if error.is_stopped() => first.stopped = true,
            (Ok(()), None) => return Err(failure.expect("a member without a fit has an error")),
            (outcome, _) => outcome?,
        }
        Ok(())
    }
}

/// A context whose whole progress is that of some among `total` members.
fn part_of(context: &Context, indices: Range<usize>, total: usize) -> Context {
    let outer = context.clone();
    context.watched_by(move |mut event| {
        if let Event::Progress(share) = &mut event {
            *share = (indices.start as f64 + *share * indices.len() as f64) / total as f64;
        }
        outer.report(event);
    })
}

impl Ensemble {
    pub fn first(&self) -> &Trained {
        &self.members[0]
    }

    /// The member with the greatest evidence.
    pub fn best(&self) -> &Trained {
        let members = self.members.iter();
        let best = members.min_by(|a, b| a.fit.cost.total_cmp(&b.fit.cost));
        best.expect("an ensemble has a member")
    }

    pub fn is_stopped(&self) -> bool {
        self.members.iter().any(|member| member.stopped)
    }

    /// Whether its best fit needs the data's guidance, or is no better than a constant.
    pub fn is_inadequate(&self) -> bool {
        let best = self.best();
        best.fit.process_noise > 0.0 || best.free_error >= BETTER_THAN_CONSTANT
    }

    /// Whether it was trained to its end, and has much the stronger evidence.
    pub fn is_better_than(&self, other: &Self) -> bool {
        !self.is_stopped() && self.best().fit.cost + STRONG_EVIDENCE < other.best().fit.cost
    }

    /// The members that the data support, the best first: those that fit well under a prior that the data do not rule
    /// out and, unless all do, that do not run away.
    pub fn supported(mut self, problem: &TrainingProblem) -> Self {
        self.members.sort_by(|a, b| {
            let by_evidence = a.fit.cost.total_cmp(&b.fit.cost);
            by_evidence.then(a.error.total_cmp(&b.error))
        });
        let error = self.first().error;
        let cost = self.first().fit.cost;
        let prior = self.first().hyperparameters;
        self.members.retain(|member| {
            is_comparable(member.error, error, NEGLIGIBLE_ERROR)
                && (member.hyperparameters == prior || member.fit.cost <= cost + DECISIVE)
        });
        if self.members.iter().any(|member| stays(problem, member)) {
            self.members.retain(|member| stays(problem, member));
        }
        self
    }

    pub fn median(&self, part: impl Fn(&Trained) -> f64) -> f64 {
        median(self.members.iter().map(part))
    }

    /// Whether an unknown has no gradient at all, as the threshold of a switch has none, though it may well matter. A
    /// start without one is simply not seen by any column.
    pub fn is_stuck(&self, problem: &TrainingProblem, unknown: usize) -> bool {
        let has_none = |member: &Trained| member.information[unknown] == 0.0;
        problem.model.unknowns[unknown].start_of.is_none() && self.members.iter().all(has_none)
    }

    pub fn pooled(&self) -> Pooled {
        let forecasts: Vec<_> = self.members.iter().map(|own| &own.forecast).collect();
        Pooled::new(&forecasts)
    }
}

/// Whether a member's forecast does not run away.
fn stays(problem: &TrainingProblem, member: &Trained) -> bool {
    let states = &member.forecast.states;
    states.iter().enumerate().all(|(at, value)| {
        let state = at % problem.states();
        (value - states[state]).abs() < RUNAWAY * problem.scales[state]
    })
}
