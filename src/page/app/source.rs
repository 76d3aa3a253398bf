//! Where the data come from: a file of the user's, or a simulation at true values of their choosing.

use super::dialog::Dialog;
use super::intake::FilePicker;
use super::starters::Starters;
use crate::data::DataPanel;
use crate::parts::forms::{Field, Kind};
use crate::parts::panel::{Panel, Section};
use crate::state::Lab;
use isocline::math::significant;
use isocline::model::Model;
use leptos::prelude::*;
use toml_edit::Key;

#[component]
pub fn Source(lab: Lab) -> impl IntoView {
    let read = Memo::new(move |_| lab.document.reads_data());
    let starting = RwSignal::new(false);
    let simulated = Memo::new(move |_| lab.document.has("data") && !read.get());
    let is_absent = move || {
        lab.document
            .string("data.file")
            .is_some_and(|name| !lab.document.files.read().contains_key(&name))
    };
    // A question about one line of the model is no reason to start from another model.
    let misfit = move || {
        lab.data_problem
            .get()
            .is_some_and(|problem| problem.place.is_none())
    };
    let origin = move || match lab.document.string("data.file") {
        Some(name) => name,
        None if read.get() => "In the study file".into(),
        None if simulated.get() => "Simulated".into(),
        None => "None".into(),
    };
    let aside =
        view! { <span class="hint">{origin}</span><FilePicker lab label="Use a file of mine…" /> }
            .into_any();
    view! {
        <Section lab panel=Panel::Data aside>
            <Show when=move || read.get()>
                <div class="row invitation" class:urgent=misfit hidden=is_absent>
                    <Dialog title="Start from my data" open=starting look=""><Starters lab open=starting /></Dialog>
                    <span class="hint">{move || if misfit() { "Get a model that suits this file, or answer below to keep the open one." } else { "Get a model that suits this file." }}</span>
                </div>
                <DataPanel lab />
            </Show>
            <Show when=move || simulated.get()><Simulated lab /></Show>
            <p class="row">
                <button hidden=simulated on:click=move |_| simulate(lab)>"Simulate data"</button>
                <button hidden=move || !lab.document.has("data") on:click=move |_| lab.document.set("data", None)>"Use no data"</button>
            </p>
            <p class="hint">"Drop or paste a file anywhere: CSV, other delimited text, or a workbook. It stays in this browser."</p>
        </Section>
    }
    .into_any()
}

/// Simulates at the sliders' values, over the time that the preview shows.
fn simulate(lab: Lab) {
    let Ok(model) = lab.preview.model.get_untracked() else {
        return;
    };
    let sliders = lab.preview.sliders.get_untracked();
    let tables = lab.preview.tables.get_untracked();
    let time = tables
        .get("trajectory")
        .and_then(|path| path.numbers("time"))
        .unwrap_or_default();
    let last = time.iter().copied().reduce(f64::max);
    let span = last
        .zip(time.first())
        .map_or(10.0, |(last, first)| last - first);
    let rounded = |value: f64, figures| significant(value, figures).parse().unwrap_or(value);
    lab.document.edit("", |draft| {
        draft.remove("data");
        if !model.is_timed() {
            draft.set("data.rows", 20);
        } else {
            draft.set("data.until", rounded(span, 2));
            draft.set("data.every", rounded(span / 40.0, 1));
        }
        for input in &model.inputs {
            let given = tables
                .get("data")
                .and_then(|data| data.numbers(&input.name));
            let largest = given.into_iter().flatten().copied().reduce(f64::max);
            let value = largest.filter(|value| value.is_finite()).unwrap_or(1.0);
            // It travels in links, so it gives away no more than the file's scale.
            draft.set(&key_under("inputs", &input.name), rounded(value, 1));
        }
        // Constants too, so that one keeps its true value when it is given a prior. Levels are drawn.
        let levels = (0..model.unknowns.len()).filter(|&it| model.is_level(it));
        let levels: Vec<_> = levels.map(|it| &model.unknowns[it].name).collect();
        for slider in sliders.iter().filter(|it| !levels.contains(&&it.name)) {
            draft.set(
                &truth_key(&slider.name),
                if slider.prior.is_some() {
                    rounded(slider.value, 4)
                } else {
                    slider.value
                },
            );
        }
    });
}

fn truth_key(name: &str) -> String {
    key_under("truth", name)
}

fn key_under(table: &str, name: &str) -> String {
    format!("data.{table}.{}", Key::new(name))
}

/// What the controls of simulated data depend on in the model.
#[derive(Clone, Default, PartialEq)]
struct Shape {
    /// Each name that takes a true value, and what it has without one.
    truths: Vec<(String, &'static str)>,
    factors: Vec<String>,
    inputs: Vec<String>,
    is_timed: bool,
    has_replicates: bool,
}

impl Shape {
    fn of(lab: Lab, model: &Model) -> Self {
        let tables = lab.preview.tables.get();
        let has_groups = tables.get("data").is_some_and(|it| it.groups().is_some());
        let unknowns = model.unknowns.iter().enumerate().map(|(index, unknown)| {
            let is_drawn = model.is_level(index) || (has_groups && unknown.start_of.is_some());
            let default = if is_drawn { "drawn" } else { "median" };
            (unknown.name.clone(), default)
        });
        let constants = model.constants.iter().map(|it| (it.name.clone(), "median"));
        let held = constants.filter(|(name, _)| lab.document.has(&truth_key(name)));
        let mut truths: Vec<_> = unknowns.chain(held).collect();
        truths.retain(|_| !lab.document.has("data.model"));
        truths.sort_by_key(|&(_, default)| default == "drawn");
        Self {
            truths,
            factors: model.factors.iter().map(|it| it.name.clone()).collect(),
            inputs: model.inputs.iter().map(|it| it.name.clone()).collect(),
            is_timed: model.is_timed(),
            has_replicates: model.cycles.is_none(),
        }
    }
}

#[component]
fn Simulated(lab: Lab) -> impl IntoView {
    let shape = Memo::new(move |last: Option<&Shape>| match lab.preview.model.get() {
        Ok(model) => Shape::of(lab, &model),
        Err(_) => last.cloned().unwrap_or_default(),
    });
    let design = move || {
        let shape = shape.get();
        let factors = shape.factors.into_iter().map(|name| {
            view! { <Field lab key=key_under("levels", &name) label=format!("Levels of {name}") default="6" help="How many, or their names." /> }
        });
        let inputs = shape.inputs.into_iter().map(|name| {
            view! { <Field lab key=key_under("inputs", &name) label=format!("Input {name}") default="" help="A list is taken in turn." /> }
        });
        let replicates = shape.has_replicates.then(
            || view! { <Field lab key="data.replicates" kind=Kind::Count label="Replicates" /> },
        );
        view! { {factors.collect_view()}{inputs.collect_view()}{replicates} }
    };
    let fields = move || {
        let shape = shape.get();
        let truths = shape.truths.into_iter().map(|(name, default)| {
            view! { <Field lab key=truth_key(&name) kind=Kind::Number label=format!("True {name}") default /> }
        });
        let extent = if !shape.is_timed {
            view! { <Field lab key="data.rows" kind=Kind::Count label="Rows" /> }.into_any()
        } else {
            view! { <Field lab key="data.until" kind=Kind::Time label="Until time" /><Field lab key="data.every" kind=Kind::Positive label="One row every" /> }.into_any()
        };
        view! { {truths.collect_view()}{extent} }
    };
    view! {
        <Show when=move || lab.document.has("data.model")>
            <p class="hint">"These data come from a model of their own, in the study file:"</p>
            <pre class="hint">{move || lab.document.string("data.model").map(|model| model.trim().to_owned())}</pre>
        </Show>
        <div class="fields brief">{fields}<Field lab key="data.noise" kind=Kind::Number label="Noise (sd)" default="none" />{design}</div>
        <details>
            <summary>"More about the simulation"</summary>
            <div class="fields">
                <Field lab key="data.relative_noise" kind=Kind::Number label="Relative noise" default="none" help="In each column's standard deviations." />
                <Field lab key="data.seed" kind=Kind::Count label="Seed of the data" help="Another whole number gives other data." />
                <Field lab key="data.times" kind=Kind::List label="Times" default="evenly spaced" help="A list, such as 0, 1, 5." />
            </div>
        </details>
    }
    .into_any()
}
