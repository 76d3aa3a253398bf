//! One member of an ensemble: trained from its own start, and then run on to make its forecast.

use super::cost::is_band_quick;
use super::filter::Filter;
use super::forecast::Forecast;
use super::noise::{Fit, NoiseEstimator};
use super::phases::Recipe;
use super::pooled::Pooled;
use super::problem::TrainingProblem;
use super::settings::Settings;
use super::switches::timing_unknowns;
use super::trained::Trained;
use super::trainer::Trainer;
use crate::error::Result;
use crate::math::Seed;
use crate::table::Table;
use crate::work::{Context, Event, Task};
use serde::{Deserialize, Serialize};
use web_time::Instant;

/// The noise that training first assumes, as a share of each output's scale.
const FIRST_NOISE: f64 = 0.1;
/// The output layers begin at this share of their prior. Small terms break the symmetry between units sooner than none.
const FIRST_TERMS: f64 = 0.01;
/// The time of a switch feels only the rows near it, so members look for it from these places, in its prior's sds.
const SWITCH_STARTS: [f64; 6] = [0.0, -0.8, 0.8, -1.6, 1.6, 0.0];
/// About how many points a loss curve keeps.
const CURVE_POINTS: u64 = 600;
/// A recipe pauses whenever its parameters times its cells times its steps reach this, which is a few milliseconds.
const WORK_BETWEEN_PAUSES: usize = 2_000_000;
/// This many estimates settle a recipe's noise, which only shapes its band.
const NOISE_ESTIMATES: usize = 3;
/// The moving fit is shown about as often as a screen could show it, and a millisecond later for so many parameters.
const FRAME_MILLISECONDS: u128 = 30;
const PARAMETERS_A_MILLISECOND: u128 = 50;

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub(super) problem: TrainingProblem,
    pub(super) settings: Settings,
    pub(super) seed: Seed,
    /// Its place in the ensemble. Watchers see the first member's loss and fit as they move.
    pub(super) index: usize,
}

impl Task for Member {
    const NAME: &'static str = "learn";
    /// One member's failure need not end the ensemble.
    type Output = Result<Trained>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(self.train(context).await)
    }
}

impl Member {
    async fn train(&self, context: &Context) -> Result<Trained> {
        let mut monitor = Monitor {
            member: self,
            context,
            curve: Table::new(),
            shown: None,
            stopped: false,
        };
        let (filter, fit) = if self.settings.phases.is_empty() {
            self.train_by_default(&mut monitor).await?
        } else {
            self.train_by_phases(&mut monitor).await?
        };
        let with_band = !monitor.stopped || is_band_quick(&self.problem);
        Ok(Trained {
            curve: monitor.curve,
            stopped: monitor.stopped,
            ..Trained::new(filter, fit, with_band)?
        })
    }

    fn first_parameters(&self, share: f64) -> Vec<f64> {
        let problem = &self.problem;
        let mut parameters = problem.first_parameters(share, &mut self.seed.rng());
        for unknown in timing_unknowns(&problem.model) {
            parameters[problem.weights() + unknown] =
                SWITCH_STARTS[self.index % SWITCH_STARTS.len()];
        }
        parameters
    }

    async fn train_by_default(&self, monitor: &mut Monitor<'_>) -> Result<(Filter<'_>, Fit)> {
        let start = |share| Trainer::new(&self.problem, self.first_parameters(share), FIRST_NOISE);
        // Even small terms can blow a delicate model up.
        let mut trainer = start(FIRST_TERMS).or_else(|_| start(0.0))?;
        for step in 1.. {
            let goes_on = trainer.advance();
            let phase = if trainer.fit.process_noise > 0.0 {
                "guided by the data"
            } else {
                "free run"
            };
            monitor.note(step, phase, trainer.loss(), trainer.progress());
            monitor.show(&trainer.fit.parameters, trainer.fit.process_noise);
            if monitor.is_stopped().await || !goes_on {
                break;
            }
        }
        Ok((trainer.filter, trainer.fit))
    }

    async fn train_by_phases(&self, monitor: &mut Monitor<'_>) -> Result<(Filter<'_>, Fit)> {
        let problem = &self.problem;
        let parameters = self.first_parameters(FIRST_TERMS);
        let mut recipe = Recipe::new(problem, &self.settings, parameters)?;
        let total = self.settings.phase_steps();
        let work = problem.parameters() * problem.cells().count();
        let pause_every = (WORK_BETWEEN_PAUSES / work).max(1) as u64;
        for step in 1..=total {
            recipe.advance();
            if step % total.div_ceil(CURVE_POINTS) == 0 || step == total {
                let progress = step as f64 / total as f64;
                monitor.note(step, recipe.label(), recipe.loss(), progress);
                monitor.show(&recipe.best.parameters, 0.0);
            }
            if step % pause_every == 0 && monitor.is_stopped().await {
                break;
            }
        }
        Ok(free_fit(problem, recipe.best.parameters))
    }
}

/// A fit of a free run, whose noise is whatever that run leaves unexplained.
fn free_fit(problem: &TrainingProblem, parameters: Vec<f64>) -> (Filter<'_>, Fit) {
    let mut filter = Filter::new(problem, problem.output_scales());
    let mut fit = Fit::new(&filter, parameters);
    // Recipes have no evidence, and are told apart by their errors.
    fit.cost = 0.0;
    let mut estimator = NoiseEstimator::new(&filter, 0.0);
    let estimates = if filter.laws.is_empty() {
        1
    } else {
        NOISE_ESTIMATES
    };
    for _ in 0..estimates {
        if fit.tune(&mut filter) {
            let residuals = filter.residuals.clone();
            estimator.update(&mut filter, &mut fit, &residuals, 1.0);
        }
    }
    fit.lend_noise(&mut filter);
    (filter, fit)
}

/// Keeps a member's loss curve, and shows it to watchers.
struct Monitor<'a> {
    member: &'a Member,
    context: &'a Context,
    curve: Table,
    /// When the fit was last shown. The clock decides only what is shown, never what is computed.
    shown: Option<Instant>,
    stopped: bool,
}

impl Monitor<'_> {
    async fn is_stopped(&mut self) -> bool {
        self.stopped = self.context.pause().await.is_err();
        self.stopped
    }

    fn note(&mut self, step: u64, phase: &str, loss: f64, progress: f64) {
        let row = Table::new()
            .with_numbers("step", [step as f64])
            .with_text("phase", [phase])
            .with_numbers("training", [loss]);
        if self.member.index == 0 {
            self.context
                .report(Event::Append("loss".into(), row.clone()));
        }
        self.context.report(Event::Progress(progress));
        self.curve.append(row);
    }

    fn show(&mut self, parameters: &[f64], process_noise: f64) {
        let wait = FRAME_MILLISECONDS + parameters.len() as u128 / PARAMETERS_A_MILLISECOND;
        let is_recent = |shown: Instant| shown.elapsed().as_millis() < wait;
        if self.member.index > 0 || self.shown.is_some_and(is_recent) {
            return;
        }
        let problem = &self.member.problem;
        let mut filter = Filter::new(problem, problem.output_scales());
        filter.process_noise = process_noise;
        if let Ok(forecast) = Forecast::plain(&mut filter, parameters) {
            let table = Pooled::new(&[&forecast]).table(problem);
            self.context
                .report(Event::Replace("forecast".into(), table));
        }
        self.shown = Some(Instant::now());
    }
}
