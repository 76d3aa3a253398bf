//! What follows every edit at once: the parsed model, its sliders, and one quick run of it.

use super::caching_worker::CachingWorker;
use super::document::Document;
use crate::browser::Debounce;
use indexmap::IndexMap;
use isocline::appearance::Appearance;
use isocline::error::{Error, Result};
use isocline::math::significant;
use isocline::model::Model;
use isocline::plot::{self, Figure, FigureKind, Point};
use isocline::study;
use isocline::table::Tables;
use leptos::prelude::*;
use std::sync::Arc;

/// A slider that has not moved for this many milliseconds is at rest.
const REST: u64 = 150;
/// A median of zero is found only to within this share of the prior's width.
const ROUNDING: f64 = 1e-12;

/// A number that a slider can move.
#[derive(Clone, PartialEq)]
pub struct SliderState {
    pub name: String,
    pub value: f64,
    /// The bulk of its prior, if it is an unknown.
    pub prior: Option<[f64; 2]>,
}

/// The model before and after a series of moves of its constants' sliders.
struct Slid {
    before: String,
    after: String,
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
    /// Holds the run's length until the model is edited any other way.
    slid: StoredValue<Option<Slid>>,
    pub model: Memo<Result<Arc<Model>>>,
    /// From the last quick run that worked.
    pub tables: RwSignal<Arc<Tables>>,
    /// What the plot of that run leaves out.
    notes: RwSignal<Vec<String>>,
    /// Why that run, or its simulated data, stopped short.
    shortfall: RwSignal<Option<Error>>,
    /// Why the latest quick run gave nothing.
    failure: RwSignal<Option<Error>>,
    /// How the study wants all its figures, a result's too.
    pub appearance: Memo<Appearance>,
    pub figures: Memo<Vec<Figure>>,
    pub sliders: Memo<Vec<SliderState>>,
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
        let notes = RwSignal::new(Vec::new());
        let shortfall = RwSignal::new(None);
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
        let error = Memo::new(move |_| model.get().err().or(failure.get()).or(shortfall.get()));
        let appearance = Memo::new(move |_| Appearance::of(&document.text.read()));
        let figures = Memo::new(move |_| {
            let figures = plot::figures_of_preview(&tables.read(), &appearance.read());
            let noted = figures.into_iter().map(|figure| match figure.kind {
                FigureKind::Series => notes.get().into_iter().fold(figure, Figure::omitting),
                _ => figure,
            });
            noted.collect()
        });
        let sliders = document
            .last_good(move || Some(sliders(&*model.get().ok()?, &tables.read(), &values.read())));

        let preview = Self {
            document,
            values,
            starts,
            asked,
            hurried,
            resting: Debounce::new(REST),
            slid: StoredValue::new(None),
            model,
            tables,
            notes,
            shortfall,
            failure,
            appearance,
            figures,
            sliders,
            error,
        };
        preview.follow_edits();
        preview
    }

    fn follow_edits(self) {
        let worker = CachingWorker::new();
        Effect::new(move |last: Option<String>| {
            let id = self.document.id.get();
            if last.is_some_and(|last| last != id) {
                self.reset();
            }
            let task = self.task();
            let asked_for = id.clone();
            let was_hurried = task.hurried;
            worker.ask(task, self.document.files.get(), move |answer| {
                if self.document.id.try_get_untracked() == Some(asked_for) {
                    let shown = answer.map(|previewed| self.show(previewed, was_hurried));
                    self.failure.set(shown.err());
                }
            });
            id
        });
    }

    /// Forgets all that was of the study before.
    fn reset(self) {
        self.values.write_untracked().clear();
        self.starts.write_untracked().clear();
        *self.asked.write_untracked() = false;
        self.free_span();
        self.show(study::Previewed::default(), false);
        self.failure.set(None);
    }

    /// The quick run of the study as it stands, without its files.
    fn task(self) -> study::Preview {
        let mut values = self.values.get();
        values.retain(|name, _| {
            let has_unknown = |model: Arc<Model>| model.unknowns.iter().any(|it| it.name == *name);
            self.model.get().is_ok_and(has_unknown)
        });
        let starts = self.starts.get();
        let is_asked = self.asked.get() || !values.is_empty() || !starts.is_empty();
        let contents = untrack(|| self.document.contents());
        let is_strangers = contents.origin.is_strangers && contents.untouched();
        study::Preview {
            text: self.document.text.get(),
            files: study::Files::new(),
            unasked: is_strangers && !is_asked,
            hurried: self.hurried.get(),
            before_sliding: self.before_sliding(),
            values,
            starts,
        }
    }

    fn before_sliding(self) -> Option<String> {
        let slid = self.slid.read_value();
        let slid = slid.as_ref()?;
        (slid.after == *self.document.model.read_untracked()).then(|| slid.before.clone())
    }

    /// Lets the run last as long as suits the model as it stands.
    pub fn free_span(self) {
        self.slid.set_value(None);
    }

    /// A hurried run makes no data, so the last ones stay on show.
    fn show(self, previewed: study::Previewed, was_hurried: bool) {
        let mut tables = previewed.tables;
        if was_hurried && let Some(data) = self.tables.read_untracked().get("data") {
            tables.entry("data".into()).or_insert_with(|| data.clone());
        }
        self.tables.set(Arc::new(tables));
        self.notes.set(previewed.notes);
        self.shortfall.set(previewed.failure);
    }

    /// Whether the figures are of an earlier version of the study.
    pub fn outdated(self) -> bool {
        self.model.read().is_err() || self.failure.read().is_some()
    }

    /// Gives a constant or an unknown this value.
    pub fn set_value(self, name: &str, value: f64) {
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
                let before = self.before_sliding().unwrap_or_else(|| text.clone());
                text.replace_range(constant.bytes.clone(), &significant(value, 15));
                let after = text.clone();
                self.slid.set_value(Some(Slid { before, after }));
                self.document.set_model(name, text);
            }
            None => drop(self.values.write().insert(name.into(), value)),
        }
    }

    pub fn start_from(self, point: Point) {
        self.starts.write().push(point);
    }
}

fn sliders(model: &Model, tables: &Tables, moved: &IndexMap<String, f64>) -> Vec<SliderState> {
    let unknowns = model.unknowns.iter().filter_map(|unknown| {
        let name = unknown.name.clone();
        let table = tables.get("values")?;
        let row = table
            .text("name")?
            .iter()
            .position(|known| *known == name)?;
        let cell = |column| Some(table.numbers(column)?[row]);
        let low = cell("low")?;
        let high = cell("high")?;
        let median = cell("value")?;
        let is_zero = median.abs() < ROUNDING * (high - low);
        let resting = if is_zero { 0.0 } else { median };
        Some(SliderState {
            value: moved.get(&name).copied().unwrap_or(resting),
            prior: Some([low, high]),
            name,
        })
    });
    let constants = model.constants.iter().map(|it| SliderState {
        name: it.name.clone(),
        value: it.value,
        prior: None,
    });
    unknowns.chain(constants).collect()
}
