//! What the checks of Learn find.

use super::verdict::Verdict;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Learning {
    /// A finding that `learn` has put in words itself, by way of `Check::new`.
    Worded {
        name: String,
        passed: bool,
        message: String,
    },
}

impl Verdict for Learning {
    fn name(&self) -> &str {
        let Self::Worded { name, .. } = self;
        name
    }

    fn passed(&self) -> bool {
        let Self::Worded { passed, .. } = self;
        *passed
    }

    fn message(&self) -> String {
        let Self::Worded { message, .. } = self;
        message.clone()
    }
}
