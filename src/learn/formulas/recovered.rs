//! The formulas that a search settled on, with their fit.

use crate::learn::pooled::Pooled;
use crate::learn::problem::TrainingProblem;
use crate::learn::trained::{Trained, is_comparable};
use crate::model::Model;
use crate::table::Table;
use serde::{Deserialize, Serialize};

/// A formula may miss the data by this share of their scale more than a network, for being so much simpler.
const NEGLIGIBLE_ERROR: f64 = 0.02;

#[derive(Serialize, Deserialize)]
pub struct Recovered {
    /// Each term's formula, in full and rounded for a sentence.
    pub formulas: Vec<String>,
    pub rounded: Vec<String>,
    /// Rounded formulas that the data can hardly tell from those, if there are any.
    pub runner_up: Option<Vec<String>>,
    /// The model with the formulas in it, ready for Infer.
    pub model: String,
    pub problem: TrainingProblem,
    pub trained: Trained,
}

impl Recovered {
    /// Whether the formulas fit about as well as a network.
    pub fn rivals(&self, network: &Trained) -> bool {
        self.runs_as_well_as(network.free_error)
    }

    pub(super) fn runs_as_well_as(&self, free_error: f64) -> bool {
        is_comparable(self.trained.free_error, free_error, NEGLIGIBLE_ERROR)
    }

    pub fn pooled(&self) -> Pooled {
        Pooled::new(&[&self.trained.forecast])
    }

    /// The value of one of the unknowns beside the formulas.
    pub fn fitted(&self, name: &str) -> Option<f64> {
        let mut unknowns = self.problem.model.unknowns.iter();
        let unknown = unknowns.position(|unknown| unknown.name == name)?;
        Some(self.trained.fitted(unknown))
    }

    /// `model` is the one with the networks.
    pub fn tables(&self, model: &Model) -> [(String, Table); 3] {
        let formulas = Table::new()
            .with_text("name", model.terms())
            .with_text("formula", &self.formulas);
        let ready = Table::new().with_text("model", [&self.model]);
        [
            ("formulas".into(), formulas),
            (
                "formula_forecast".into(),
                self.pooled().table(&self.problem),
            ),
            ("formula_model".into(), ready),
        ]
    }
}
