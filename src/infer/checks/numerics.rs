//! Whether the solver has shaped the posterior. This comes before the other checks, since the fit may be made again.

use super::accuracy::Accuracy;
use super::border::{self, Crossing};
use super::filter_step::filter_step;
use super::step::{has_step_to_check, step};
use super::tolerance::Tightened;
use crate::error::{Error, Result};
use crate::infer::fit::{Basis, Fit};
use crate::infer::inference::Inference;
use crate::infer::posterior::{Posterior, Target};
use crate::infer::sample::Sample;
use crate::likelihood::Fault;
use crate::model::{Dynamics, Model, Observation, Outcome};
use crate::problem::Problem;
use crate::report::Finding;
use crate::report::solver::{Example, Solver};

/// Nothing if there is no solver to check.
pub async fn numerics(inference: &Inference<'_>, fit: &Fit) -> Result<Option<Accuracy>> {
    let draws = &fit.sample.draws;
    match &fit.basis {
        Basis::Exact(posterior) => of_exact(inference, posterior, &fit.sample).await,
        Basis::Learned(learned) if has_step_to_check(inference) => {
            step(inference, learned, draws).await
        }
        Basis::Particle(filtered) if has_step_to_check(inference) => {
            filter_step(inference, filtered, draws).await
        }
        Basis::Learned(_) | Basis::Particle(_) => Ok(None),
    }
}

async fn of_exact(
    inference: &Inference<'_>,
    posterior: &Posterior,
    sample: &Sample,
) -> Result<Option<Accuracy>> {
    let model = inference.simulator.model();
    let tightened = Tightened::new(inference, posterior);
    let mut target = Target::new(posterior, inference.context)?;
    let mut rng = inference.seed.stage("border").rng();
    if let Some(crossing) = border::find(&mut target, sample, &mut rng).await? {
        if let Some(refinement) = tightened.refinement()
            && tightened.can_solve(&crossing.point)?
        {
            return Ok(Some(refinement));
        }
        let finding = Finding::Solver(cut_off(model, crossing));
        return Ok(Some(Accuracy::Checked(finding.into())));
    }
    if !has_tolerance(&inference.simulator.problem) {
        return Ok(None);
    }
    Ok(Some(tightened.compare(&mut target, &sample.draws).await?))
}

/// Whether the exact likelihood comes from an adaptive solver. Euler's method with a given step is a map, with no error.
fn has_tolerance(problem: &Problem) -> bool {
    match problem.model.dynamics() {
        Dynamics::Static | Dynamics::Map | Dynamics::Jumps => false,
        Dynamics::Ordinary => !(problem.has_fixed_steps() && problem.solver.step.is_some()),
        Dynamics::Stochastic | Dynamics::Delay => true,
    }
}

fn cut_off(model: &Model, Crossing { point, fault }: Crossing) -> Solver {
    let example = |cause| Example::new(model.unknown_names(), &point, cause);
    match fault {
        Fault::Solve(failure) => Solver::FailedSolves(example(failure.explain(model))),
        Fault::Argument { observation } => {
            Solver::InvalidArguments(example(invalid_argument(&model.observations[observation])))
        }
    }
}

fn invalid_argument(observation: &Observation) -> Error {
    let column = &observation.column;
    let message = match &observation.outcome {
        Outcome::From(law) => format!(
            "There, `{column}` has no `{}` distribution: {}, and each argument must be finite.",
            law.family.name, law.family.valid.1
        ),
        Outcome::Exactly(_) => format!("There, `{column}` is not a finite number."),
    };
    Error::new(message).at(observation.place)
}
