//! Tasks that follow every edit, for a worker that keeps the study's files between them. A file may be 50 MB.

use super::{Estimate, Files, Preview, WhatIf};
use crate::error::{Error, Result};
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

pub trait ReadsFiles: Task {
    /// The name of its [`Resident`] form.
    const RESIDENT: &'static str;

    fn with_files(self, files: Files) -> Self;
}

#[derive(Serialize, Deserialize)]
pub struct Resident<T> {
    pub task: T,
    /// Stands for the files. The sender never uses one key for two sets.
    pub key: u64,
    /// Absent if the worker should have them already.
    pub files: Option<Files>,
}

impl<T: ReadsFiles> Task for Resident<T> {
    const NAME: &'static str = T::RESIDENT;
    /// Nothing if the worker does not have the files, as when it is a new one.
    type Output = Option<T::Output>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        match context
            .reuse(&self.key, async { self.files.ok_or_else(Error::stopped) })
            .await
        {
            Ok(files) => self
                .task
                .with_files(Files::clone(&files))
                .run(context)
                .await
                .map(Some),
            Err(_) => Ok(None),
        }
    }
}

impl ReadsFiles for Preview {
    const RESIDENT: &'static str = "resident preview";

    fn with_files(self, files: Files) -> Self {
        Self { files, ..self }
    }
}

impl ReadsFiles for Estimate {
    const RESIDENT: &'static str = "resident estimate";

    fn with_files(self, files: Files) -> Self {
        Self { files, ..self }
    }
}

impl ReadsFiles for WhatIf {
    const RESIDENT: &'static str = "resident what if";

    fn with_files(self, files: Files) -> Self {
        Self { files, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::run_inline;

    #[test]
    fn files_are_kept_under_their_key_and_no_other() {
        let text = "model = \"x' = -x; x(0) = 1\"\n[data]\nfile = 'a.csv'";
        let files = Files::from([("a.csv".into(), "t,x\n0,1\n1,0.4\n2,0.1\n".into())]);
        run_inline(async |context| {
            let rows = async |key, files| {
                let task = Preview {
                    text: text.into(),
                    ..Preview::default()
                };
                Resident { task, key, files }
                    .run(context)
                    .await
                    .unwrap()
                    .map(|report| report.tables["data"].rows())
            };
            let found = [
                rows(1, None).await,
                rows(1, Some(files)).await,
                rows(1, None).await,
                rows(2, None).await,
            ];
            assert_eq!(found, [None, Some(3), Some(3), None]);
        });
    }
}
