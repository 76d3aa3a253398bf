//! The task behind the page's data panel.

use crate::data::{self, Inspection, Wanted};
use crate::error::Result;
use crate::model::Model;
use crate::study::{Files, Study, observed};
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

/// Looks at a study's file as its model would read it. While the model has an error, the file is only shown.
#[derive(Serialize, Deserialize)]
pub struct Inspect {
    pub text: String,
    pub files: Files,
}

impl Task for Inspect {
    const NAME: &'static str = "inspect";
    type Output = Inspection;

    async fn run(self, _: &Context) -> Result<Inspection> {
        let study = Study::parse(&self.text)?;
        let section = study.data.clone().unwrap_or_default();
        let Some((name, bytes)) = observed::source(&section, &self.files)? else {
            return Ok(Inspection::default());
        };
        let model = Model::parse(&study.model);
        let wanted = model.map_or(Wanted::default(), |model| {
            observed::wanted(&study, &model, name, bytes)
        });
        Ok(data::inspect(name, bytes, &section.mapping, &wanted))
    }
}
