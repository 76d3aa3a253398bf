//! Tasks that take a run's bank and trained network out of the conductor as a file, and put them back.

use crate::error::Result;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

pub const EXTENSION: &str = ".isocline";

/// Gives the stages of the latest run, if it had any.
#[derive(Serialize, Deserialize)]
pub struct Save;

#[derive(Serialize, Deserialize)]
pub struct Load(pub Vec<u8>);

impl Task for Save {
    const NAME: &'static str = "save stages";
    type Output = Option<Vec<u8>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(context.memo().save())
    }
}

impl Task for Load {
    const NAME: &'static str = "load stages";
    type Output = ();

    async fn run(self, context: &Context) -> Result<()> {
        context.memo().load(&self.0)
    }
}
