//! How much work a fit is, and so how large an ensemble it gets.

use super::hyperparameters::Hyperparameters;
use super::problem::TrainingProblem;
use super::settings::Settings;

const DEFAULT_MEMBERS: usize = 6;
/// Where one iteration takes more multiplications than this, the default ensemble is small, and tries one prior.
const COSTLY_ITERATION: f64 = 1e8;
const MEMBERS_IF_COSTLY: usize = 2;
/// A band of up to this many multiplications is found within a moment of Stop.
const QUICK_BAND: f64 = 1e9;

/// Seconds in a browser: for one stage of a step with its adjoint, for each weight in that, and for one multiplication
/// of the linear algebra.
const SECONDS_A_STAGE: f64 = 400e-9;
const SECONDS_A_WEIGHT: f64 = 1.2e-9;
const SECONDS_A_MULTIPLICATION: f64 = 0.3e-9;
/// About how many iterations the default trainer takes, and how many gradients' worth of trials each makes.
const ITERATIONS: f64 = 80.0;
const TRIALS: usize = 2;

pub struct Plan {
    pub members: usize,
    /// The priors that the first members try, one each.
    pub priors: Vec<Hyperparameters>,
}

impl Plan {
    /// A recipe of phases is followed as it is given.
    pub fn new(problem: &TrainingProblem, settings: &Settings) -> Self {
        let mut priors = Hyperparameters::suited_to(&problem.model);
        let mut members = DEFAULT_MEMBERS;
        if !settings.phases.is_empty() {
            members = 1;
            priors.truncate(1);
        } else if multiplications(problem) > COSTLY_ITERATION {
            members = MEMBERS_IF_COSTLY;
            priors.truncate(1);
        }
        Self {
            members: settings.ensemble.map_or(members, |given| given as usize),
            priors,
        }
    }
}

/// In the linear algebra of one iteration of the default trainer.
fn multiplications(problem: &TrainingProblem) -> f64 {
    let parameters = problem.parameters() as f64;
    let cells = problem.cells().count() as f64;
    parameters * cells * parameters.min(cells)
}

/// Whether a forecast's band takes so little time that it may still be found after Stop.
pub fn is_band_quick(problem: &TrainingProblem) -> bool {
    multiplications(problem) < QUICK_BAND
}

/// Roughly how long training takes one worker in a browser.
pub fn seconds(problem: &TrainingProblem, settings: &Settings) -> f64 {
    let mut steps = 0;
    for mesh in &problem.meshes {
        let own = problem.solver.first_steps(mesh);
        steps += own[..mesh.trained].iter().sum::<u32>();
    }
    let stages = f64::from(steps) * problem.solver.scheme.tableau().stages() as f64;
    let gradient = stages * (SECONDS_A_STAGE + SECONDS_A_WEIGHT * problem.weights() as f64);
    let each = if settings.phases.is_empty() {
        let gradients = (TRIALS + problem.states()) as f64;
        ITERATIONS * (gradient * gradients + SECONDS_A_MULTIPLICATION * multiplications(problem))
    } else {
        gradient * settings.phase_steps() as f64
    };
    let trainings = 1 + settings.backtest.map_or(0, |it| it.origins);
    each * Plan::new(problem, settings).members as f64 * f64::from(trainings)
}
