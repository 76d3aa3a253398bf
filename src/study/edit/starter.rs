//! Fits a template to a user's data: it maps their columns to its states, and scales its priors to their units.
//!
//! A template is a study that observes `x`, or `x` and `y`, which take the columns' names. Its model ends with a line of
//! constants, each replaced where it is used by the data's value: `pace`, `gap`, and `x_first`, `x_last`, `x_mean`,
//! `x_size`, `x_spread` and `x_total` (and likewise for `y`).

use super::Draft;
use crate::data::{self, Series, Wanted};
use crate::error::{Error, Result};
use crate::math::{mean, sd, significant};
use crate::model::Model;
use crate::model::syntax::{Token, tokens};
use crate::study::{Files, Study, observed};
use crate::work::{Context, Task};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

const NAMES: [&str; 2] = ["x", "y"];
/// A longer header would swamp the equations.
const LONGEST_NAME: usize = 16;
/// A scale only centres a prior, so it needs few figures.
const SCALE_FIGURES: usize = 3;
/// Stands in for a first value of zero, as a share of the column's sd.
const NEARLY_ZERO: f64 = 0.01;
/// A value is clearly on one side of the mean beyond this share of the column's sd.
const CLEAR_OF_MEAN: f64 = 0.4;

#[derive(Serialize, Deserialize)]
pub struct Starter {
    /// The study whose data, and way of reading them, are kept.
    pub text: String,
    pub files: Files,
    pub template: String,
    /// For `x` and `y`: what the file calls it, and its header or those of its replicates.
    pub columns: Vec<(String, Vec<String>)>,
}

impl Task for Starter {
    const NAME: &'static str = "starter";
    /// The text of the new study.
    type Output = String;

    async fn run(self, _: &Context) -> Result<String> {
        let mut draft = Draft::parse(&self.template)?;
        let source = draft.string("model").unwrap_or_default().to_owned();
        let model = Model::parse(&source)?;
        let mut names = NAMES.to_vec();
        names.retain(|name| tokens(&source).any(|(_, bytes)| source[bytes] == **name));
        if self.columns.len() < names.len() {
            return Err(Error::new("This model needs two columns.").hint("Choose a second one."));
        }
        let data = Draft::parse(&self.text)?.get("data");
        for (key, value) in data
            .iter()
            .filter_map(|data| data.as_inline_table())
            .flatten()
        {
            if !["columns", "ignore"].contains(&key) {
                draft.set(&format!("data.{key}"), value.clone().decorated(" ", ""));
            }
        }
        let mut words = IndexMap::new();
        for (&name, (title, headers)) in names.iter().zip(&self.columns) {
            let is_free = |word: &String| {
                tokens(&source).all(|(_, bytes)| source[bytes] != **word)
                    && words.values().all(|taken| taken != word)
                    && Model::parse(&reworded(&source, &[(name, word.clone())].into())).is_ok()
            };
            let word = identifier(title).filter(is_free).unwrap_or(name.into());
            let key = format!("data.columns.{}", toml_edit::Key::new(&word));
            match &headers[..] {
                [header] => draft.set(&key, header),
                several => draft.set(&key, toml_edit::Array::from_iter(several)),
            }
            words.insert(name, word);
        }

        let section = Study::parse(&draft.to_string())?.data.unwrap_or_default();
        let (file, bytes) = observed::source(&section, &self.files)?
            .ok_or(Error::new("The study reads no data."))?;
        let wanted = Wanted {
            required: words.values().cloned().collect(),
            timed: true,
            ..Wanted::default()
        };
        let series = data::read(file, bytes, &section.mapping, &wanted)?;
        // The template's starts are sized from the first row, so that is where they belong.
        if section.mapping.start.is_none() && series.groups.iter().any(|group| group.start != 0.0) {
            draft.set("data.start", data::FIRST_ROW);
        }
        for constant in &model.constants {
            let (name, measure) = constant
                .name
                .split_once('_')
                .unwrap_or((NAMES[0], &constant.name));
            let value = scale(&series, &words[name], measure).filter(|value| value.is_finite());
            words.insert(
                &constant.name,
                significant(value.unwrap_or(constant.value), SCALE_FIGURES),
            );
        }
        let equations = source
            .trim_end()
            .rsplit_once('\n')
            .filter(|_| !model.constants.is_empty());
        draft.set(
            "model",
            reworded(
                equations.map_or(&source, |(equations, _)| equations),
                &words,
            )
            .trim_end()
            .to_owned()
                + "\n",
        );
        Ok(draft.to_string())
    }
}

/// A header as a name of the model language, if it makes a short one.
fn identifier(title: &str) -> Option<String> {
    let parts = data::bare(title)
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|part| !part.is_empty());
    let word = parts.collect::<Vec<_>>().join("_");
    let is_name = tokens(&word).map(|(token, _)| token).eq([Token::Name]);
    (is_name && word != "t" && word.chars().count() <= LONGEST_NAME).then_some(word)
}

fn reworded(source: &str, words: &IndexMap<&str, String>) -> String {
    let mut text = source.to_owned();
    for (_, bytes) in tokens(source).collect::<Vec<_>>().into_iter().rev() {
        if let Some(word) = words.get(&source[bytes.clone()]) {
            text.replace_range(bytes, word);
        }
    }
    text
}

/// Measured on the first replicate.
fn scale(series: &Series, column: &str, measure: &str) -> Option<f64> {
    let rows = series.groups.first()?.rows.clone();
    let column = series.column(column)?;
    let times = series.times.as_ref()?;
    let values: Vec<_> = column[rows.clone()]
        .iter()
        .copied()
        .filter(|value| !value.is_nan())
        .collect();
    let centre = mean(&values);
    let spread = sd(&values);
    Some(match measure {
        // A count that starts at zero must still have a logarithm.
        "first" => Some(*values.first()?)
            .filter(|first| first.abs() > 0.0)
            .unwrap_or(NEARLY_ZERO * spread),
        "last" => *values.last()?,
        "mean" => centre,
        "size" => values.iter().fold(0.0, |size, value| value.abs().max(size)),
        "spread" => spread,
        "total" => values.iter().sum(),
        "gap" => (times[rows.end - 1] - times[rows.start]) / (rows.len() - 1) as f64,
        // A sine wave crosses its mean ω T / π times. Only clear crossings count, so that noise adds none.
        "pace" => {
            let clear = values
                .iter()
                .filter(|&value| (value - centre).abs() > CLEAR_OF_MEAN * spread);
            let mut sides: Vec<_> = clear.map(|&value| value > centre).collect();
            sides.dedup();
            std::f64::consts::PI * (sides.len().max(2) - 1) as f64
                / (times[rows.end - 1] - times[rows.start])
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
            format!(
                "{},7,{}\n",
                1900 + row,
                5e6 + 1e6 * libm::cos(0.1 * std::f64::consts::PI * row as f64)
            )
        });
        let files = Files::from([(
            "a.csv".into(),
            format!("year,other,hares (n)\n{}", rows.collect::<String>()).into(),
        )]);
        let text = "model = ''\n[data]\nfile = 'a.csv'\ncolumns = { old = 'other' }".into();
        let template = "model = \"x' = -pace*x; x(0) = x_first\\npace = 1; x_first = 1\"".into();
        let columns = vec![("hares (n)".into(), vec!["hares (n)".into()])];
        let study = run_inline(async |context| {
            Starter {
                text,
                files,
                template,
                columns,
            }
            .run(context)
            .await
        })
        .unwrap();
        assert!(
            study.contains("hares' = -0.314*hares; hares(0) = 6000000\n\"\"\""),
            "{study}"
        );
        assert!(
            study.contains("columns = { hares = \"hares (n)\" }"),
            "{study}"
        );
    }
}
