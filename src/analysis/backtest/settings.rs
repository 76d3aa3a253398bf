//! The `backtest` table of `[infer]` or `[learn]`.

use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};

/// Each origin is a fit of its own.
const MOST_ORIGINS: u32 = 100;
const MOST_HORIZON: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table, such as { origins = 6, horizon = 4 }"
)]
pub struct Settings {
    pub origins: u32,
    /// How many rows ahead each forecast goes.
    pub horizon: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            origins: 6,
            horizon: 4,
        }
    }
}

impl Settings {
    pub fn check(self, section: &str) -> Result<()> {
        for (key, value, most) in [
            ("origins", self.origins, MOST_ORIGINS),
            ("horizon", self.horizon, MOST_HORIZON),
        ] {
            if !(1..=most).contains(&value) {
                return Err(Error::new(format!(
                    "`{section}.backtest.{key}` is {value}, but must be from 1 to {most}."
                )));
            }
        }
        Ok(())
    }
}
