//! What the report says of how a likelihood was learned.

use super::layout::Representation;
use super::learned::Learned;
use super::plan::Plan;
use crate::flow::Bijection;
use crate::math::with_separators;
use crate::problem::Form;

pub fn on_learning(learned: &Learned, form: Form) -> Vec<String> {
    let history = &learned.history;
    let mut notes = vec![history.description.clone()];
    if let Some(correction) = &learned.emulator.bias_correction {
        notes.push(format!(
            "A bias of {:.2} sd was measured on data simulated at the posterior, and removed.",
            correction.shift()
        ));
    }
    if history.failed_runs > 0 {
        let failed = with_separators(history.failed_runs);
        let all = with_separators(history.runs);
        let what = match form {
            Form::Cycles => "failed or did not keep cycling",
            _ => "failed",
        };
        notes.push(format!(
            "{failed} of {all} runs {what}. The chance of that was learned, and is part of the \
             likelihood."
        ));
    }
    notes
}

/// What was chosen and why. The `obstacle` is what rules out the exact likelihood, if anything does.
pub fn describe(plan: &Plan, form: Form, obstacle: Option<&str>) -> String {
    let method = if plan.inverted {
        "neural posterior estimation"
    } else {
        "neural likelihood estimation"
    };
    let reason = obstacle.map_or("as asked".into(), |obstacle| format!("because {obstacle}"));
    let kind = match plan.shape.bijection {
        Bijection::Spline => "spline",
        Bijection::Affine => "masked autoregressive",
    };
    let flows = match plan.members {
        1 => format!("A neural network (a {kind} flow)"),
        members => format!("{members} neural networks ({kind} flows)"),
    };
    let subject = match (plan.representation, form) {
        (Representation::Chained, _) => "each cycle given the one before",
        (Representation::Independent, Form::Cycles) => "each cycle as if it were independent",
        (Representation::Independent, _) => "each row as one run",
        (Representation::Wide, _) => "the whole series as one row, since it is short",
        (Representation::Summarised, _) => "the series by way of a learned summary",
    };
    let rounds = match plan.rounds {
        1 => String::new(),
        rounds => format!(", in {rounds} rounds that closed in on the posterior"),
    };
    format!(
        "Used {method}, {reason}. {flows} learned from simulations how the data depend on the \
         unknowns, taking {subject}{rounds}."
    )
}
