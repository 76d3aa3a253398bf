//! Every check there is.
//!
//! A new one is a type that implements [`Verdict`], a variant of [`Finding`] and an arm of `Finding::verdict`.

use super::remedy::Remedy;
use super::verdict::Verdict;
use super::{
    backtest, comparison, convergence, filter, held_out, learning, neural, pooling, posterior,
    predictive, runs, solver, step,
};
use serde::{Deserialize, Serialize};

/// What a check found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finding {
    Runs(runs::Runs),
    Cases(runs::Cases),
    Reproduced(runs::Reproduced),
    Solver(solver::Solver),
    Step(step::Step),
    Convergence(convergence::Convergence),
    Contraction(posterior::Contraction),
    PriorEdge(posterior::PriorEdge),
    Predictive(predictive::Predictive),
    DataInRange(neural::DataInRange),
    Ensemble(neural::Ensemble),
    Calibration(neural::Calibration),
    ExactPosterior(neural::ExactPosterior),
    Learning(learning::Learning),
    Filter(filter::Filter),
    Reweighted(neural::Reweighted),
    Pooling(pooling::Pooling),
    HeldOut(held_out::Coverage),
    Backtest(backtest::Origins),
    Comparison(comparison::Comparison),
}

impl Finding {
    fn verdict(&self) -> &dyn Verdict {
        match self {
            Self::Runs(finding) => finding,
            Self::Cases(finding) => finding,
            Self::Reproduced(finding) => finding,
            Self::Solver(finding) => finding,
            Self::Step(finding) => finding,
            Self::Convergence(finding) => finding,
            Self::Contraction(finding) => finding,
            Self::PriorEdge(finding) => finding,
            Self::Predictive(finding) => finding,
            Self::DataInRange(finding) => finding,
            Self::Ensemble(finding) => finding,
            Self::Calibration(finding) => finding,
            Self::ExactPosterior(finding) => finding,
            Self::Learning(finding) => finding.verdict(),
            Self::Filter(finding) => finding,
            Self::Reweighted(finding) => finding,
            Self::Pooling(finding) => finding,
            Self::HeldOut(finding) => finding,
            Self::Backtest(finding) => finding,
            Self::Comparison(finding) => finding,
        }
    }
}

/// A finding with its verdict. It is made with `Check::from(finding)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    pub finding: Finding,
    pub passed: bool,
}

/// A check as `checks.json` and scripts have it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatedCheck {
    pub name: String,
    pub passed: bool,
    pub message: String,
}

impl From<Finding> for Check {
    fn from(finding: Finding) -> Self {
        let passed = finding.verdict().passed();
        Self { finding, passed }
    }
}

impl Check {
    pub fn name(&self) -> &str {
        self.finding.verdict().name()
    }

    pub fn message(&self) -> String {
        self.finding.verdict().message()
    }

    pub fn remedy(&self) -> Option<Remedy> {
        self.finding.verdict().remedy().filter(|_| !self.passed)
    }

    /// Whether it failed in a way that leaves no estimate to quote, and nothing for the costly checks to test.
    pub fn is_fatal(&self) -> bool {
        let is_prerequisite = matches!(
            self.finding,
            Finding::DataInRange(_) | Finding::Convergence(_)
        );
        is_prerequisite && !self.passed
    }

    pub fn stated(&self) -> StatedCheck {
        StatedCheck {
            name: self.name().into(),
            passed: self.passed,
            message: self.message(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stated_check_has_the_documented_shape() {
        let check = Check::from(Finding::Runs(runs::Runs::Finished));
        assert_eq!(
            serde_json::to_string(&check.stated()).unwrap(),
            r#"{"name":"runs","passed":true,"message":"Every run finished."}"#
        );
    }
}
