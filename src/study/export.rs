//! Writing a table out, as a task, since a long one would hold up the page.

use crate::error::Result;
use crate::table::Table;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Csv(pub Table);

impl Task for Csv {
    const NAME: &'static str = "csv";
    type Output = String;

    async fn run(self, _: &Context) -> Result<String> {
        Ok(self.0.to_csv())
    }
}
