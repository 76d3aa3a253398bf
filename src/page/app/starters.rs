//! "Start from my data": a choice of simple models, each opened with its columns mapped and its priors in scale.
//!
//! Questions about the file are asked here. Their answers go into the new study, and never into the open one.

use super::gallery::{DIALOG_ENGINE, blurb};
use crate::engine::Engine;
use crate::parts::panel::Panel;
use crate::parts::problem::prose;
use crate::state::{Contents, Lab};
use isocline::data::Quantity;
use isocline::error::{Choice, Error};
use isocline::study::Files;
use isocline::study::starter::{self, Starter, Survey, TEMPLATES};
use leptos::prelude::*;
use leptos::task::spawn_local;

#[derive(Clone, Copy)]
struct Form {
    lab: Lab,
    open: RwSignal<bool>,
    offered: RwSignal<Vec<Quantity>>,
    /// The titles of the first quantity and the second.
    chosen: RwSignal<[String; 2]>,
    answers: RwSignal<Vec<Choice>>,
    problem: RwSignal<Option<Error>>,
    /// The model that was pressed, which opens once its questions are answered.
    pressed: RwSignal<Option<&'static str>>,
    busy: RwSignal<bool>,
}

impl Form {
    /// Takes the next step that the answers so far allow: listing the columns, or opening the model.
    fn advance(self) {
        self.busy.set(true);
        let Contents { text, files, .. } = untrack(|| self.lab.document.contents());
        let files = (*files).clone();
        let answers = self.answers.get_untracked();
        let pressed = self.pressed.get_untracked();
        let offered = self.offered.get_untracked();
        let titled = |title: &String| offered.iter().find(|it| it.title == *title).cloned();
        let columns = self
            .chosen
            .get_untracked()
            .iter()
            .filter_map(titled)
            .collect();
        spawn_local(async move {
            let engine = DIALOG_ENGINE.with(Engine::clone);
            let outcome = match pressed {
                None => engine
                    .run(Survey {
                        text,
                        files,
                        answers,
                    })
                    .await
                    .map(|all| self.offer(all)),
                Some(template) => {
                    let task = Starter {
                        text,
                        files: files.clone(),
                        answers,
                        template: template.into(),
                        columns,
                    };
                    engine.run(task).await.map(|text| self.start(text, files))
                }
            };
            self.problem.try_set(outcome.err());
            self.busy.try_set(false);
        });
    }

    fn offer(self, quantities: Vec<Quantity>) {
        let mut suggested = quantities.iter().filter(|it| it.is_suggested);
        let mut next = || {
            suggested
                .next()
                .map(|it| it.title.clone())
                .unwrap_or_default()
        };
        self.chosen.try_set([next(), next()]);
        self.offered.try_set(quantities);
    }

    fn start(self, text: String, files: Files) {
        // The dialog may have been closed meanwhile.
        if !self.busy.is_disposed() {
            self.open.set(false);
            self.lab.document.start_from_data(text, files);
            Panel::Model.reveal();
        }
    }

    fn press(self, template: Option<&'static str>) {
        self.answers.update(starter::lasting);
        self.problem.set(None);
        self.pressed.set(template);
    }
}

#[component]
pub fn Starters(lab: Lab, open: RwSignal<bool>) -> impl IntoView {
    let form = Form {
        lab,
        open,
        offered: RwSignal::default(),
        chosen: RwSignal::default(),
        answers: RwSignal::default(),
        problem: RwSignal::default(),
        pressed: RwSignal::default(),
        busy: RwSignal::default(),
    };
    form.advance();
    let row = move |template: &'static str| {
        let (title, about) = blurb(template);
        let needed = starter::columns_needed(template);
        let disabled =
            move || form.busy.get() || form.chosen.read()[..needed].iter().any(String::is_empty);
        let start = move |_| {
            form.press(Some(template));
            form.advance();
        };
        view! {
            <li>
                <button class="quiet" disabled=disabled on:click=start>
                    <strong>{title}</strong><span class="hint">{about}</span>
                </button>
            </li>
        }
    };
    view! {
        <p>"Choose the columns and the nearest story. You get a model to edit, with priors in the units of your data."</p>
        <div class="fields" hidden=move || form.offered.read().is_empty()>
            {menu(form, 0, "First column, or the prey")}{menu(form, 1, "Second column, or the predator")}
        </div>
        {move || form.problem.get().map(|error| question(form, error))}
        <ul class="list" aria-busy=move || form.busy.get().to_string()>{TEMPLATES.iter().copied().map(row).collect_view()}</ul>
    }
    .into_any()
}

fn menu(form: Form, index: usize, label: &'static str) -> AnyView {
    let option = move |title: String| {
        let own = title.clone();
        let shown = if title.is_empty() {
            "none".into()
        } else {
            title.clone()
        };
        view! { <option value=title prop:selected=move || form.chosen.read()[index] == own>{shown}</option> }
    };
    let options = move || {
        let titles = form
            .offered
            .get()
            .into_iter()
            .map(|quantity| quantity.title);
        std::iter::once(String::new())
            .chain(titles)
            .map(option)
            .collect_view()
    };
    let change = move |event| {
        form.chosen.write()[index] = event_target_value(&event);
        form.press(None);
    };
    view! {
        <label class="field">
            {label}
            <select name=format!("starter-{index}") disabled=move || form.busy.get() on:change=change>{options}</select>
        </label>
    }
    .into_any()
}

fn question(form: Form, error: Error) -> AnyView {
    let button = move |choice: Choice| {
        let label = prose(&choice.label);
        let answer = move |_| {
            form.answers.write().push(choice.clone());
            form.advance();
        };
        view! { <button disabled=move || form.busy.get() on:click=answer>{label}</button> }
    };
    // The model that raised it may be far down a long dialog.
    let element = NodeRef::<leptos::html::Div>::new();
    element.on_load(|element| request_animation_frame(move || _ = element.focus()));
    view! {
        <div class="problem" role="alert" tabindex="-1" node_ref=element>
            <p>{prose(&error.message)}" "{error.hint.as_deref().map(prose)}</p>
            <div class="row">{error.choices.into_iter().map(button).collect_view()}</div>
        </div>
    }
    .into_any()
}
