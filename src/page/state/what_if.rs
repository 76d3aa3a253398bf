//! A scenario on trial beside a posterior. It is no part of the study until it is kept.

use super::caching_worker::CachingWorker;
use super::lab::Lab;
use indexmap::IndexMap;
use isocline::error::Result;
use isocline::infer::RUNS;
use isocline::model::Model;
use isocline::plot::{self, Figure};
use isocline::report::{Kind, Report};
use isocline::study::edit::Draft;
use isocline::study::edit::variant::{Edit, Lever, Role};
use isocline::study::{self, Files};
use leptos::prelude::*;
use std::sync::Arc;

/// What the scenario is called until it is kept.
const NAME: &str = "what if";
/// The long tables of a fit that a scenario's figure never reads, and so are not worth copying at each move.
const UNDRAWN: [&str; 5] = ["draws", "prior", "draw_paths", "log_likelihood", "bank"];

#[derive(Clone, Copy)]
pub struct WhatIf {
    lab: Lab,
    /// A posterior with no fatal check.
    fit: Memo<Option<Arc<Report>>>,
    /// There is a fit with a forecast to change.
    pub is_possible: Memo<bool>,
    /// How the model has been edited since the fit, if nothing else has.
    pub edit: Memo<Option<Edit>>,
    pub levers: Memo<Vec<Lever>>,
    pub positions: RwSignal<IndexMap<String, f64>>,
    /// The time or date from which the levers act. If it is empty they always do.
    pub from: RwSignal<String>,
    /// Lines that the user has typed.
    pub typed: RwSignal<String>,
    pub lines: Memo<Vec<String>>,
    /// The latest answer. The figures stay as they were through an error.
    pub answer: RwSignal<Option<Result<Arc<Report>>>>,
    pub figures: Memo<Vec<Figure>>,
}

impl WhatIf {
    pub fn new(lab: Lab) -> Self {
        let fit = Memo::new_with_compare(
            move |_| {
                let report = lab
                    .run
                    .outcome
                    .get()
                    .filter(|it| !it.partial)?
                    .report
                    .ok()?;
                let is_posterior =
                    matches!(report.kind, Kind::Infer(_)) && report.tables.contains_key("draws");
                (is_posterior && report.fatal_check().is_none()).then_some(report)
            },
            |old, new| {
                old.map(|it| it.as_ref().map(Arc::as_ptr))
                    != new.map(|it| it.as_ref().map(Arc::as_ptr))
            },
        );
        let is_possible = Memo::new(move |_| {
            fit.get()
                .is_some_and(|it| it.tables.contains_key("forecast"))
        });
        let edit = Memo::new(move |_| {
            fit.get()?;
            let (text, files) = lab.run.basis()?;
            let edit = Edit::between(&Draft::parse(&text).ok()?, &lab.document.draft.get().ok()?)?;
            (files == lab.document.files.get() && !edit.lines.is_empty()).then_some(edit)
        });
        let levers = Memo::new(move |_| match is_possible.get() {
            true => {
                let source = fitted_model(lab);
                Lever::all_of(&Model::parse(&source).unwrap_or_default(), &source)
            }
            false => Vec::new(),
        });
        let positions = RwSignal::new(IndexMap::<String, f64>::new());
        let from = RwSignal::new(String::new());
        let typed = RwSignal::new(String::new());
        let lines = Memo::new(move |_| {
            let edited = edit.get().filter(|it| !it.needs_fit).unwrap_or_default();
            let slid = |lever: Lever| lever.line(*positions.read().get(&lever.name)?, &from.read());
            let mut lines = edited.lines;
            lines.extend(levers.get().into_iter().filter_map(slid));
            lines.extend(
                typed
                    .read()
                    .lines()
                    .map(str::trim)
                    .filter(|it| !it.is_empty())
                    .map(String::from),
            );
            lines
        });
        let answer = RwSignal::new(None::<Result<Arc<Report>>>);
        let figures =
            Memo::new(
                move |last: Option<&Vec<Figure>>| match (fit.get(), answer.get()) {
                    (Some(fit), Some(Ok(report))) => {
                        let of_fit = fit
                            .tables
                            .iter()
                            .filter(|(name, _)| !UNDRAWN.contains(&name.as_str()));
                        let tables = of_fit
                            .chain(&report.tables)
                            .map(|(name, table)| (name.clone(), table.clone()));
                        plot::figures_of_scenarios(
                            &tables.collect(),
                            &lab.preview.appearance.read(),
                        )
                    }
                    (Some(_), Some(Err(_))) => last.cloned().unwrap_or_default(),
                    _ => Vec::new(),
                },
            );
        Self {
            lab,
            fit,
            is_possible,
            edit,
            levers,
            positions,
            from,
            typed,
            lines,
            answer,
            figures,
        }
    }

    /// Answers each change of the lines, and also no change at all while `is_shown`.
    pub fn follow(self, is_shown: Memo<bool>) {
        let lab = self.lab;
        let worker = CachingWorker::new();
        Effect::watch(
            move || lab.document.id.track(),
            move |_, _, _| self.reset(),
            false,
        );
        Effect::new(move || {
            let lines = self.lines.get();
            let fit = self.fit.get().filter(|_| self.is_possible.get());
            let fit = fit.filter(|_| is_shown.get() || !lines.is_empty());
            let Some((fit, (text, files))) = fit.zip(untrack(|| lab.run.basis())) else {
                return self.answer.set(None);
            };
            let task = study::WhatIf {
                text,
                files: Files::new(),
                draws: fit.tables["draws"].thinned(RUNS),
                name: NAME.into(),
                lines: lines.join("\n"),
            };
            worker.ask(task, files, move |answer| {
                let current = self.fit.try_get_untracked().flatten();
                if current.is_some_and(|current| Arc::ptr_eq(&current, &fit)) {
                    let answer = answer.map(|mut report| {
                        // With no lines, only its figure is wanted.
                        report.answers.retain(|_| !lines.is_empty());
                        Arc::new(report)
                    });
                    self.answer.set(Some(answer));
                }
            });
        });
    }

    /// Puts the sliders back, and drops the typed lines.
    pub fn reset(self) {
        self.positions.write().clear();
        self.from.write().clear();
        self.typed.write().clear();
    }

    /// Makes the lines a scenario or a rival of the model as it was fitted, and runs the study.
    pub fn keep(self, role: Role, name: &str) {
        let edit = self.edit.get_untracked();
        let lines = match role {
            Role::Scenario => self.lines.get_untracked(),
            Role::Rival => edit.clone().unwrap_or_default().lines,
        };
        // A comment would swallow whatever followed it on its line.
        let separator = if lines.iter().any(|line| line.contains('#')) {
            "\n"
        } else {
            "; "
        };
        self.lab.document.edit("", |draft| {
            if edit.is_some_and(|edit| role == Role::Rival || !edit.needs_fit) {
                draft.set("model", fitted_model(self.lab));
            }
            role.add(draft, name, &lines.join(separator));
        });
        self.reset();
        self.lab.run.start();
    }
}

fn fitted_model(lab: Lab) -> String {
    let draft = lab.run.draft().unwrap_or_default();
    draft.string("model").unwrap_or_default().into()
}
