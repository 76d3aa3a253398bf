//! Where a study's data come from, and which of their columns its model wants.

use super::cycles::signal_names;
use super::rows::{Observed, namesakes};
use super::synthetic;
use super::values::{check_limits, check_values};
use crate::data::{self, Wanted};
use crate::error::{self, Error, Result};
use crate::model::Model;
use crate::study::format::{DataSection, Files, Study, Verb};
use crate::work::Context;
use std::rc::Rc;

impl Observed {
    /// Nothing if the study has no `[data]` section.
    pub async fn of(
        study: &Study,
        model: &Model,
        files: &Files,
        context: &Context,
    ) -> Result<Option<Rc<Self>>> {
        let Some(section) = &study.data else {
            return Ok(None);
        };
        let observed = match source(section, files)? {
            Some((name, bytes)) => {
                let key = (
                    xxhash_rust::xxh3::xxh3_128(bytes),
                    &section.mapping,
                    wanted_rows(study, model),
                );
                let sections = model
                    .cycles
                    .as_ref()
                    .map(|cycles| (signal_names(cycles), cycles.cross, cycles.via));
                let read = async {
                    Self::read(
                        name,
                        bytes,
                        section,
                        &wanted(study, model, name, bytes),
                        model,
                    )
                };
                context
                    .reuse(&(key, sections, namesakes(model)), read)
                    .await?
            }
            None => Rc::new(
                synthetic::make(study, section, model, &wanted_rows(study, model), context).await?,
            ),
        };
        if observed.truth.is_none() {
            check_limits(model, &observed)?;
            check_values(model, &observed.series)?;
            if study.verb() != Verb::Simulate {
                observed.series.check_levels(&model.observed_columns())?;
            }
        }
        Ok(Some(observed))
    }

    /// As [`Self::of`], but it fails on a file that is not a plain table, and raises no question about values.
    pub async fn if_plain(
        study: &Study,
        model: &Model,
        files: &Files,
        context: &Context,
    ) -> Result<Option<Rc<Self>>> {
        let Some(section) = &study.data else {
            return Ok(None);
        };
        let wanted = wanted_rows(study, model);
        let observed = match source(section, files)? {
            Some((_, bytes)) => Self {
                series: data::read_plain(bytes, &section.mapping, &wanted)
                    .ok_or_else(|| Error::new("The data are not a plain table."))?,
                namesakes: namesakes(model),
                ..Self::default()
            },
            None => synthetic::make(study, section, model, &wanted, context).await?,
        };
        Ok(Some(Rc::new(observed)))
    }

    fn read(
        name: &str,
        bytes: &[u8],
        section: &DataSection,
        wanted: &Wanted,
        model: &Model,
    ) -> Result<Self> {
        let series = data::read(name, bytes, &section.mapping, wanted)?;
        match &model.cycles {
            Some(cycles) if wanted.timed => Self::cut(cycles, series),
            _ => Ok(Self {
                series,
                namesakes: namesakes(model),
                ..Self::default()
            }),
        }
    }
}

/// The name and bytes of the data, unless they are to be simulated.
pub fn source<'a>(
    section: &'a DataSection,
    files: &'a Files,
) -> Result<Option<(&'a str, &'a [u8])>> {
    let simulated = [
        ("model", section.model.is_some()),
        ("rows", section.rows.is_some()),
        ("until", section.until.is_some()),
        ("every", section.every.is_some()),
        ("times", section.times.is_some()),
        ("noise", section.noise.is_some()),
        ("relative_noise", section.relative_noise.is_some()),
        ("truth", !section.truth.is_empty()),
        ("levels", !section.levels.is_empty()),
        ("replicates", section.replicates.is_some()),
        ("inputs", !section.inputs.is_empty()),
    ];
    match (
        &section.file,
        &section.text,
        simulated.into_iter().find(|(_, given)| *given),
    ) {
        (None, None, _) => Ok(None),
        (Some(_), Some(_), _) => {
            Err(Error::new("`[data]` has both `file` and `text`.").hint("Keep one of them."))
        }
        (_, _, Some((key, _))) => Err(Error::new(format!(
            "`{key}` under `[data]` is for simulated data, but these are read."
        ))
        .hint("Remove it. To keep part of a file, use `from` and `to`.")),
        (None, Some(text), _) => Ok(Some(("the data", text.as_bytes()))),
        (Some(name), None, _) => match files.get(name) {
            Some(bytes) => Ok(Some((name, bytes))),
            None => Err(Error::of(
                error::Kind::MissingFile,
                format!("The study needs the file `{name}`."),
            )
            .hint("Drop it on the page, or pass it with the study.")
            .suggest(name, files.keys().map(String::as_str))),
        },
    }
}

/// The columns of the rows that the model observes. Where it has no `observe` line to go by, its states serve.
fn wanted_rows(study: &Study, model: &Model) -> Wanted {
    let mut required = model.observed_columns();
    let learns = study.verb() == Verb::Learn;
    let states = model
        .states
        .iter()
        .filter(|state| !state.fluctuation && !required.contains(&state.name));
    let optional = states
        .filter(|_| learns || required.is_empty())
        .map(|state| state.name.clone())
        .collect();
    required.extend(model.inputs.iter().map(|input| input.name.clone()));
    Wanted {
        required,
        optional,
        timed: model.is_timed(),
        history: history(model),
        factors: factors(model),
        inputs: model.inputs.iter().map(|it| it.name.clone()).collect(),
        doses: model.dose_columns(),
    }
}

fn factors(model: &Model) -> Vec<String> {
    model.factors.iter().map(|it| it.name.clone()).collect()
}

/// The columns that matter in rows that are left out too: inputs, and those whose spacing a `change` goes by.
fn history(model: &Model) -> Vec<String> {
    let inputs = model.inputs.iter().map(|input| input.name.clone());
    let changes = model
        .lags
        .iter()
        .map(|lag| model.observations[lag.observation].column.clone());
    inputs.chain(changes).collect()
}

/// The columns to read from a file. For a model of cycles, the file holds either cycles or the signals to cut.
pub fn wanted(study: &Study, model: &Model, name: &str, bytes: &[u8]) -> Wanted {
    let rows = wanted_rows(study, model);
    let mapping = study.data.as_ref().map(|data| &data.mapping);
    let (Some(cycles), Some(mapping)) = (&model.cycles, mapping) else {
        return rows;
    };
    let has_any = |names: &[String]| {
        names.iter().any(|name| mapping.columns.contains_key(name))
            || data::has_any(name, bytes, mapping, names)
    };
    let signals = signal_names(cycles);
    if has_any(&cycles.columns) || !(has_any(&signals) || data::is_recording(name, bytes, mapping))
    {
        return rows;
    }
    let required = signals
        .into_iter()
        .chain(model.inputs.iter().map(|input| input.name.clone()))
        .collect();
    Wanted {
        required,
        optional: Vec::new(),
        timed: true,
        ..rows
    }
}
