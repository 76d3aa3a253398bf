//! A study's data, from a file or from simulation, in the form that its model observes.

use super::{DataSection, Files, Study, Verb, synthetic};
use crate::data::{self, Series, Wanted};
use crate::error::{self, Error, Result};
use crate::model::{Cycles, Model, Outcome};
use crate::problem::Problem;
use crate::report::Report;
use crate::simulate::{Simulator, cut_recording};
use crate::table::Table;
use crate::work::Context;
use std::rc::Rc;

#[derive(Default)]
pub struct Observed {
    pub series: Series,
    /// The raw series that the rows were cut from, if they are its cycles.
    pub recording: Option<Recording>,
    /// What made the data, if they were simulated.
    pub truth: Option<synthetic::Truth>,
}

pub struct Recording {
    series: Series,
    cycles: Table,
    gaps: Vec<f64>,
}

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
                context.reuse(&(key, sections), read).await?
            }
            None => Rc::new(
                synthetic::make(study, section, model, &wanted_rows(study, model), context).await?,
            ),
        };
        if observed.truth.is_none() {
            check_values(model, &observed.series)?;
        }
        Ok(Some(observed))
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
                ..Self::default()
            }),
        }
    }

    fn cut(cycles: &Cycles, recording: Series) -> Result<Self> {
        let times = recording.times.as_deref().unwrap_or_default();
        let [x, y] = signal_names(cycles).map(|name| &recording.columns[&name]);
        let mut found = Vec::new();
        let mut groups = Vec::new();
        let mut gaps = Vec::new();
        for group in &recording.groups {
            let samples = group.rows.clone().map(|row| [times[row], x[row], y[row]]);
            let samples: Vec<_> = samples
                .filter(|sample| !sample.iter().any(|value| value.is_nan()))
                .collect();
            gaps.extend(
                samples
                    .windows(2)
                    .map(|pair| pair[1][0] - pair[0][0])
                    .filter(|&gap| gap > 0.0),
            );
            let before = found.len();
            found.extend(cut_recording(cycles, samples));
            groups.extend((found.len() > before).then(|| data::Group {
                rows: before..found.len(),
                start: 0.0,
                ..group.clone()
            }));
        }
        if found.is_empty() {
            let [x, y] = signal_names(cycles);
            let hint = format!(
                "`{y}` must fall through {} twice, with `{x}` above {} in between.",
                cycles.cross, cycles.via
            );
            return Err(Error::new("The recording holds no complete cycle.")
                .at(cycles.place)
                .hint(hint));
        }
        // Even sampling is one gap, so that the simulations serve any recording at that spacing.
        gaps.iter_mut()
            .for_each(|gap| *gap = crate::math::rounded(*gap, 6));
        if gaps.iter().all(|&gap| gap == gaps[0]) {
            gaps.truncate(1);
        }
        let columns = (0..3).map(|at| {
            (
                cycles.columns[at].clone(),
                found.iter().map(|cycle| cycle.row()[at]).collect(),
            )
        });
        let mut series = Series {
            groups,
            notes: recording.notes.clone(),
            ..Series::new(None, columns.collect())
        };
        series.notes.push(format!(
            "Complete cycles in the recording: {}. Simulations are sampled as it was.",
            found.len()
        ));
        let bounds: Vec<_> = found
            .iter()
            .flat_map(|cycle| [cycle.begin, cycle.end])
            .collect();
        let cycles = Table::from_rows(&["start", "end"], &bounds);
        Ok(Self {
            series,
            recording: Some(Recording {
                series: recording,
                cycles,
                gaps,
            }),
            truth: None,
        })
    }

    /// Puts the data's tables ahead of a result's own, and gives it their notes.
    pub fn add_to(&self, report: &mut Report) {
        let mut tables = vec![("data", self.series.to_table())];
        tables.extend(
            self.truth
                .as_ref()
                .map(|truth| ("truth", truth.table.clone()))
                .filter(|(_, table)| table.rows() > 0),
        );
        if let Some(Recording { series, cycles, .. }) = &self.recording {
            tables.extend([("recording", series.to_table()), ("cycles", cycles.clone())]);
        }
        report.tables.splice(
            ..0,
            tables.into_iter().map(|(name, table)| (name.into(), table)),
        );
        report.data_notes.extend(self.series.notes.iter().cloned());
    }
}

/// A simulator that runs as the data, if there are any, were observed.
pub fn simulator(study: &Study, model: Model, observed: Option<&Observed>) -> Result<Simulator> {
    let recording = observed.and_then(|observed| observed.recording.as_ref());
    let series = recording
        .map(|recording| &recording.series)
        .or(observed.map(|observed| &observed.series));
    let sampling = recording
        .map(|recording| recording.gaps.clone())
        .unwrap_or_default();
    let mut simulator = Simulator::new(Problem::new(model, study.solver.clone(), series)?)?;
    simulator.sampling = sampling;
    Ok(simulator)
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

fn signal_names(cycles: &Cycles) -> [String; 2] {
    cycles.signals.each_ref().map(|signal| signal.name.clone())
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
        history: Vec::new(),
    }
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
        history: Vec::new(),
    }
}

/// Refuses a value that its distribution cannot produce, whatever the unknowns are.
pub fn check_values(model: &Model, series: &Series) -> Result<()> {
    let mut graph = model.graph.clone();
    for observation in &model.observations {
        let (Outcome::From(law), Some(values)) =
            (&observation.outcome, series.column(&observation.column))
        else {
            continue;
        };
        let [low, high] = law.bounds(&mut graph);
        let is_open_end = |value: f64| {
            !law.family.closed
                && [low, high].contains(&value)
                && ![law.min, law.max].contains(&value)
        };
        let is_impossible = |value: f64| {
            value < low
                || value > high
                || is_open_end(value)
                || (law.family.whole && value.fract().abs() > 0.0)
        };
        let rows: Vec<_> = (0..values.len())
            .filter(|&row| is_impossible(values[row]))
            .collect();
        if !rows.is_empty() {
            return Err(series.refuse(
                &observation.column,
                &rows,
                &format!("which {} noise cannot produce", law.family.name),
            ));
        }
    }
    Ok(())
}
