//! The tasks that save a run's bank and trained network as a file, and load them from one.

pub use crate::stored::{EXTENSION, FORMAT, read, write};

use crate::error::Result;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

/// Gives the stages of the latest run, if it had any.
#[derive(Serialize, Deserialize)]
pub struct Save;

#[derive(Serialize, Deserialize)]
pub struct Load {
    pub file: Vec<u8>,
    /// The user chose the file. Otherwise another build's stages are left out, since they would change the numbers.
    pub asked: bool,
}

impl Task for Save {
    const NAME: &'static str = "save stages";
    type Output = Option<Vec<u8>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let stages = context.memo().save();
        Ok((!stages.is_empty()).then(|| write(&stages)))
    }
}

impl Task for Load {
    const NAME: &'static str = "load stages";
    type Output = ();

    async fn run(self, context: &Context) -> Result<()> {
        for (label, value) in read(&self.file)? {
            if self.asked || !label.is_foreign() {
                context.memo().load((label, value));
            }
        }
        Ok(())
    }
}
