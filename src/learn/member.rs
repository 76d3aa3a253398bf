//! One member of an ensemble: trained from its own start, and then run on to make its forecast.

use super::character::Character;
use super::filter::Filter;
use super::forecast::Forecast;
use super::phases::Recipe;
use super::problem::ScaledNetwork;
use super::trainer::{Fit, LEAST_NOISE, Trainer};
use super::{Problem, Settings, ensemble};
use crate::error::Result;
use crate::math::Seed;
use crate::table::Table;
use crate::work::{Context, Event, Task};
use serde::{Deserialize, Serialize};

/// The noise that training first assumes, as a share of each output's scale.
const FIRST_NOISE: f64 = 0.1;
/// About how many points a loss curve keeps.
const CURVE_POINTS: u64 = 600;

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub(super) problem: Problem,
    pub(super) settings: Settings,
    pub(super) seed: Seed,
    /// Whether watchers see this member's loss and fit as they move.
    pub(super) live: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Trained {
    pub fit: Fit,
    pub networks: Vec<ScaledNetwork>,
    pub character: Character,
    /// The unknowns' fitted values.
    pub unknowns: Vec<f64>,
    pub forecast: Forecast,
    /// The root mean square error on the training window, as a share of the outputs' scales.
    pub error: f64,
    /// The same for a free run from the start, which is infinite if that blows up.
    pub free_error: f64,
    pub curve: Table,
    pub stopped: bool,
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
        let Self {
            problem, settings, ..
        } = self;
        // Small terms break the symmetry between units sooner, but even they can blow a delicate model up.
        let [parameters, silent] =
            [0.01, 0.0].map(|share| problem.first_parameters(share, &mut self.seed.rng()));
        let mut watch = Watch {
            member: self,
            context,
            curve: Table::new(),
            shown: None,
        };
        let mut stopped = false;
        let (filter, fit) = if settings.phases.is_empty() {
            let mut trainer = Trainer::new(problem, parameters, FIRST_NOISE)
                .or_else(|_| Trainer::new(problem, silent, FIRST_NOISE))?;
            for step in 1.. {
                let goes_on = trainer.advance();
                watch.note(
                    step,
                    if trainer.fit.slack > 0.0 {
                        "guided by the data"
                    } else {
                        "free run"
                    },
                    trainer.loss(),
                    trainer.progress(),
                );
                watch.show(&trainer.fit.parameters, trainer.fit.slack);
                stopped = context.pause().await.is_err();
                if stopped || !goes_on {
                    break;
                }
            }
            (trainer.filter, trainer.fit)
        } else {
            let mut recipe = Recipe::new(problem, settings, parameters)?;
            let total: u64 = settings
                .phases
                .iter()
                .map(|phase| u64::from(phase.steps))
                .sum();
            let pause_every = (2_000_000 / (problem.parameters() * problem.cells()) as u64).max(1);
            for step in 1..=total {
                recipe.advance();
                if step % total.div_ceil(CURVE_POINTS) == 0 || step == total {
                    watch.note(
                        step,
                        recipe.label(),
                        recipe.loss(),
                        step as f64 / total as f64,
                    );
                    watch.show(&recipe.best.parameters, 0.0);
                }
                stopped = step % pause_every == 0 && context.pause().await.is_err();
                if stopped {
                    break;
                }
            }
            free_fit(problem, recipe.best.parameters)
        };
        Ok(Trained {
            curve: watch.curve,
            stopped,
            ..Trained::new(filter, fit, !stopped || ensemble::is_band_quick(problem))?
        })
    }
}

/// A fit of a free run, whose noise is whatever that run leaves unexplained.
fn free_fit(problem: &Problem, parameters: Vec<f64>) -> (Filter<'_>, Fit) {
    let mut filter = Filter::new(
        problem,
        problem.outputs.iter().map(|output| output.scale).collect(),
    );
    if filter.tune(&parameters).is_ok() {
        filter.noise = (0..problem.outputs.len())
            .map(|output| {
                filter.noise[output] * filter.spread_of(output, &filter.residuals).max(LEAST_NOISE)
            })
            .collect();
    }
    let fit = Fit {
        parameters,
        noise: filter.noise.clone(),
        slack: 0.0,
        cost: 0.0,
    };
    (filter, fit)
}

impl Trained {
    pub fn new(mut filter: Filter, fit: Fit, with_band: bool) -> Result<Self> {
        let problem = filter.stepper.problem;
        let parameters = &fit.parameters;
        let mut residuals = filter.residuals.clone();
        filter.forget_gains();
        filter.replay(parameters, &mut residuals);
        let free_error = filter.relative_error(&residuals);
        let forecast = match with_band {
            true => Forecast::with_variances(&mut filter, parameters),
            false => Forecast::plain(&mut filter, parameters).map(|plain| Forecast {
                variances: vec![f64::NAN; plain.states.len()],
                ..plain
            }),
        };
        let forecast = forecast.map_err(|lost| lost.explain(problem))?;
        let error = filter.relative_error(&filter.residuals);
        let unknowns = filter.stepper.set(parameters).to_vec();
        let networks = problem.networks.clone();
        let character = problem.character;
        Ok(Self {
            fit,
            networks,
            character,
            unknowns,
            forecast,
            error,
            free_error,
            curve: Table::new(),
            stopped: false,
        })
    }
}

/// Keeps a member's loss curve, and shows it to watchers.
struct Watch<'a> {
    member: &'a Member,
    context: &'a Context,
    curve: Table,
    /// When the fit was last shown. The clock decides only what is shown, never what is computed.
    shown: Option<web_time::Instant>,
}

impl Watch<'_> {
    fn note(&mut self, step: u64, phase: &str, loss: f64, progress: f64) {
        let row = Table::new()
            .with_numbers("step", [step as f64])
            .with_text("phase", [phase])
            .with_numbers("training", [loss]);
        if self.member.live {
            self.context
                .report(Event::Append("loss".into(), row.clone()));
        }
        self.context.report(Event::Progress(progress));
        self.curve.append(row);
    }

    fn show(&mut self, parameters: &[f64], slack: f64) {
        if !self.member.live
            || self.shown.is_some_and(|shown| {
                shown.elapsed().as_millis() < 30 + self.member.problem.parameters() as u128 / 50
            })
        {
            return;
        }
        let problem = &self.member.problem;
        let mut filter = Filter::new(
            problem,
            problem.outputs.iter().map(|output| output.scale).collect(),
        );
        filter.slack = slack;
        if let Ok(forecast) = Forecast::plain(&mut filter, parameters) {
            self.context.report(Event::Replace(
                "forecast".into(),
                ensemble::pooled(&[&forecast]).table(problem),
            ));
        }
        self.shown = Some(web_time::Instant::now());
    }
}
