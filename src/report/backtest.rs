//! Whether every origin of a backtest gave a forecast.

use super::verdict::Verdict;
use crate::math::count;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    pub count: usize,
    pub failed: usize,
    /// Why the first of those did.
    pub reason: Option<String>,
}

impl Verdict for Origins {
    fn name(&self) -> &str {
        "backtest"
    }

    fn passed(&self) -> bool {
        self.failed == 0
    }

    fn message(&self) -> String {
        let origins = count(self.count, "origin");
        match &self.reason {
            None => format!("The model could be fitted at each of the backtest's {origins}."),
            Some(reason) => format!(
                "The backtest has no forecast from {} of its {origins}, so its scores may flatter the model. {reason}",
                self.failed
            ),
        }
    }
}
