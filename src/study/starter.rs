//! Fits a template to a user's data: it maps their columns to its states, and scales its priors to their units.
//!
//! A template is a study that observes `x`, or `x` and `y`. Its constants `pace`, and `x_first`, `x_last`, `x_mean`,
//! `x_size` and `x_spread` (and likewise for `y`), are given the data's values.

use super::edit::Draft;
use super::{Files, Study, observed};
use crate::data::{self, Series, Wanted};
use crate::error::{Error, Result};
use crate::math::{mean, sd, significant};
use crate::model::Model;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

const NAMES: [&str; 2] = ["x", "y"];

#[derive(Serialize, Deserialize)]
pub struct Starter {
    /// The study whose data, and way of reading them, are kept.
    pub text: String,
    pub files: Files,
    pub template: String,
    /// The headers of the columns for `x` and `y`.
    pub columns: Vec<String>,
}

impl Task for Starter {
    const NAME: &'static str = "starter";
    /// The text of the new study.
    type Output = String;

    async fn run(self, _: &Context) -> Result<String> {
        let mut draft = Draft::parse(&self.template)?;
        let mut source = draft.string("model").unwrap_or_default().to_owned();
        let model = Model::parse(&source)?;
        let names: Vec<_> = NAMES.into_iter().filter(|name| model.states.iter().any(|it| it.name == *name)).collect();
        if self.columns.len() < names.len() {
            return Err(Error::new("This model needs two columns.").hint("Choose a second one."));
        }
        let data = Draft::parse(&self.text)?.get("data");
        for (key, value) in data.iter().filter_map(|data| data.as_inline_table()).flatten() {
            if !["columns", "ignore"].contains(&key) {
                draft.set(&format!("data.{key}"), value.clone().decorated(" ", ""));
            }
        }
        for (name, header) in names.iter().zip(&self.columns) {
            draft.set(&format!("data.columns.{name}"), header);
        }

        let section = Study::parse(&draft.to_string())?.data.unwrap_or_default();
        let (file, bytes) = observed::source(&section, &self.files)?.ok_or(Error::new("The study reads no data."))?;
        let wanted =
            Wanted { required: names.iter().map(|&name| name.into()).collect(), timed: true, ..Wanted::default() };
        let series = data::read(file, bytes, &section.mapping, &wanted)?;
        let mut constants = model.constants;
        constants.sort_by_key(|constant| std::cmp::Reverse(constant.bytes.start));
        for constant in constants {
            let value = scale(&series, &constant.name).filter(|value| value.is_finite());
            source.replace_range(constant.bytes, &significant(value.unwrap_or(constant.value), 3));
        }
        draft.set("model", source);
        Ok(draft.to_string())
    }
}

/// Measured on the first replicate.
fn scale(series: &Series, constant: &str) -> Option<f64> {
    let (column, measure) = constant.split_once('_').unwrap_or((NAMES[0], constant));
    let (rows, column, times) = (series.groups.first()?.rows.clone(), series.column(column)?, series.times.as_ref()?);
    let values: Vec<_> = column[rows.clone()].iter().copied().filter(|value| !value.is_nan()).collect();
    let (centre, spread) = (mean(&values), sd(&values));
    Some(match measure {
        // A count that starts at zero must still have a logarithm.
        "first" => Some(*values.first()?).filter(|first| first.abs() > 0.0).unwrap_or(0.01 * spread),
        "last" => *values.last()?,
        "mean" => centre,
        "size" => values.iter().fold(0.0, |size, value| value.abs().max(size)),
        "spread" => spread,
        // A sine wave crosses its mean ω T / π times. Only clear crossings count, so that noise adds none.
        "pace" => {
            let clear = values.iter().filter(|&value| (value - centre).abs() > 0.4 * spread);
            let mut sides: Vec<_> = clear.map(|&value| value > centre).collect();
            sides.dedup();
            std::f64::consts::PI * (sides.len().max(2) - 1) as f64 / (times[rows.end - 1] - times[rows.start])
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::run_inline;

    #[test]
    fn scales_come_from_the_chosen_column_in_its_own_units() {
        let rows = (0..=200).map(|row| {
            format!("{},7,{}\n", 1900 + row, 5e6 + 1e6 * libm::cos(0.1 * std::f64::consts::PI * row as f64))
        });
        let files =
            Files::from([("a.csv".into(), format!("year,other,hares (n)\n{}", rows.collect::<String>()).into())]);
        let text = "model = ''\n[data]\nfile = 'a.csv'\ncolumns = { old = 'other' }".into();
        let template = "model = \"x' = -pace*x; x(0) = x_first; pace = 1; x_first = 1; k = 2\"".into();
        let study = run_inline(async |context| {
            Starter { text, files, template, columns: vec!["hares (n)".into()] }.run(context).await
        })
        .unwrap();
        assert!(study.contains("pace = 0.314; x_first = 6000000; k = 2"), "{study}");
        assert!(study.contains("columns = { x = \"hares (n)\" }"), "{study}");
    }
}
