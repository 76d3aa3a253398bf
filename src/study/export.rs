//! Writing a table out, as a task, since a long one would hold up the page.

use crate::error::Result;
use crate::table::{Table, Tables};
use crate::work::{Context, Task};
use indexmap::IndexMap;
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

/// About how many cells are worth a message to another worker.
const CELLS_IN_A_PART: usize = 1 << 15;

/// Each table as CSV, with long ones shared among the workers.
pub async fn all_as_csv(tables: &Tables, context: &Context) -> IndexMap<String, String> {
    let mut texts = IndexMap::new();
    let quiet = context.watched_by(drop);
    for (name, table) in tables {
        let rows = table.rows();
        let size = CELLS_IN_A_PART.div_ceil(table.columns.len().max(1));
        let parts = (0..rows)
            .step_by(size)
            .map(|first| Csv(table.slice(first..rows.min(first + size))));
        // After Stop no worker takes a task, and the best so far must still be written.
        let parts = if context.workers() > 1 && rows > 4 * size {
            quiet.map(parts).await.ok()
        } else {
            None
        };
        let joined = parts.map(|parts| {
            let header = table.slice(0..0).to_csv();
            let rows = parts.iter().map(|part| &part[header.len()..]);
            [&header[..]]
                .into_iter()
                .chain(rows)
                .collect::<Vec<_>>()
                .concat()
        });
        texts.insert(name.clone(), joined.unwrap_or_else(|| table.to_csv()));
    }
    texts
}
