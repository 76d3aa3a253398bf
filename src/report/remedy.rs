//! The change to a study that a failed check calls for, where there is one.

use super::edge::Edge;
use super::pooled::Pooled;

/// `study::edit::remedy` turns it into an edit of the text.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    MoreDraws,
    MoreSimulations,
    ExactMethod,
    ParticleMethod,
    /// Leave the step to the solver.
    AutomaticStep,
    /// Take a method of higher order, and a step shorter than this.
    StepBelow(f64),
    AutomaticTolerance,
    WiderPriors(Vec<Edge>),
    /// Give each replicate its own value of this unknown, from a population.
    Hierarchy(Pooled),
}
