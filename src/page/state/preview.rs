//! What follows every edit at once: the parsed model, its sliders, and one quick run of it.

use super::{Document, Follower};
use crate::browser::Debounce;
use indexmap::IndexMap;
use isocline::error::{Error, Result};
use isocline::math::significant;
use isocline::model::Model;
use isocline::plot::{self, Figure, Point};
use isocline::study;
use isocline::table::Tables;
use leptos::prelude::*;
use std::sync::Arc;

/// A number that a slider can move.
#[derive(Clone, PartialEq)]
pub struct Knob {
    pub name: String,
    pub value: f64,
    /// The bulk of its prior, if it is an unknown.
    pub prior: Option<[f64; 2]>,
}

#[derive(Clone, Copy)]
pub struct Preview {
    document: Document,
    /// The unknowns that the user has moved. They are no part of the study.
    pub values: RwSignal<IndexMap<String, f64>>,
    /// Where the user has started orbits of their own.
    pub starts: RwSignal<Vec<Point>>,
    /// The user wants the picture, however long it takes.
    pub asked: RwSignal<bool>,
    /// A constant of a model of cycles is being dragged. Its data catch up once it rests.
    hurried: RwSignal<bool>,
    resting: Debounce,
    pub model: Memo<Result<Arc<Model>>>,
    /// From the last quick run that worked.
    pub tables: RwSignal<Arc<Tables>>,
    pub figures: Memo<Vec<Figure>>,
    pub knobs: Memo<Vec<Knob>>,
    /// The first thing that is wrong with the study.
    pub error: Memo<Option<Error>>,
}

impl Preview {
    pub(super) fn new(document: Document) -> Self {
        let values = RwSignal::new(IndexMap::new());
        let starts = RwSignal::new(Vec::new());
        let first = crate::poster::take_over(&document.text.read_untracked()).unwrap_or_default();
        let tables = RwSignal::new(Arc::new(first));
        let failure = RwSignal::new(None);
        let asked = RwSignal::new(false);
        let hurried = RwSignal::new(false);
        let model = Memo::new_with_compare(
            move |_| {
                document
                    .draft
                    .with(|draft| draft.as_ref().map(drop).map_err(Error::clone))?;
                Model::parse(&document.model.read()).map(Arc::new)
            },
            |_, _| true,
        );
        let error = Memo::new(move |_| model.get().err().or(failure.get()));
        let figures = Memo::new(move |_| plot::preview_figures(&tables.read()));
        let knobs = document
            .last_good(move || Some(knobs(&*model.get().ok()?, &tables.read(), &values.read())));

        let worker = Follower::new();
        Effect::new(move |last: Option<String>| {
            let id = document.id.get();
            if last.is_some_and(|last| last != id) {
                values.write_untracked().clear();
                starts.write_untracked().clear();
                *asked.write_untracked() = false;
                tables.set(Arc::default());
                failure.set(None);
            }
            let mut values = values.get();
            values.retain(|name, _| {
                model
                    .get()
                    .is_ok_and(|model| model.unknowns.iter().any(|unknown| unknown.name == *name))
            });
            let contents = untrack(|| document.contents());
            let is_strangers = contents.origin.is_strangers && contents.untouched();
            let task = study::Preview {
                text: document.text.get(),
                files: study::Files::new(),
                unasked: !asked.get()
                    && values.is_empty()
                    && starts.read().is_empty()
                    && is_strangers,
                hurried: hurried.get(),
                values,
                starts: starts.get(),
            };
            let asked_for = id.clone();
            let was_hurried = task.hurried;
            worker.ask(task, document.files.get(), move |answer| {
                if document.id.try_get_untracked() == Some(asked_for) {
                    let shown = answer.map(|mut report| {
                        if let Some(data) =
                            tables.read_untracked().get("data").filter(|_| was_hurried)
                        {
                            report
                                .tables
                                .entry("data".into())
                                .or_insert_with(|| data.clone());
                        }
                        tables.set(Arc::new(report.tables));
                    });
                    failure.set(shown.err());
                }
            });
            id
        });
        Self {
            document,
            values,
            starts,
            asked,
            hurried,
            resting: Debounce::new(150),
            model,
            tables,
            figures,
            knobs,
            error,
        }
    }

    /// Whether the figures are of an earlier version of the study.
    pub fn outdated(self) -> bool {
        self.error.read().is_some()
    }

    /// Gives a constant or an unknown this value.
    pub fn turn(self, name: &str, value: f64) {
        let Ok(model) = self.model.get_untracked() else {
            return;
        };
        match model
            .constants
            .iter()
            .find(|constant| constant.name == name)
        {
            Some(constant) => {
                if model.cycles.is_some() {
                    self.hurried.set(true);
                    self.resting.run(move || self.hurried.set(false));
                }
                let mut text = self.document.model.get_untracked();
                text.replace_range(constant.bytes.clone(), &significant(value, 15));
                self.document.set_model(name, text);
            }
            None => drop(self.values.write().insert(name.into(), value)),
        }
    }

    pub fn start_from(self, point: Point) {
        self.starts.write().push(point);
    }
}

fn knobs(model: &Model, tables: &Tables, moved: &IndexMap<String, f64>) -> Vec<Knob> {
    let unknowns = model.unknowns.iter().filter_map(|unknown| {
        let name = unknown.name.clone();
        let table = tables.get("values")?;
        let row = table
            .text("name")?
            .iter()
            .position(|known| known.split('[').next() == Some(&name))?;
        let cell = |column| Some(table.numbers(column)?[row]);
        // A median of zero is found only to within rounding.
        let resting = if cell("value")?.abs() < 1e-12 * (cell("high")? - cell("low")?) {
            0.0
        } else {
            cell("value")?
        };
        Some(Knob {
            value: moved.get(&name).copied().unwrap_or(resting),
            prior: Some([cell("low")?, cell("high")?]),
            name,
        })
    });
    let constants = model.constants.iter().map(|it| Knob {
        name: it.name.clone(),
        value: it.value,
        prior: None,
    });
    unknowns.chain(constants).collect()
}
