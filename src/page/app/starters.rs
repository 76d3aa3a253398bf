//! "Start from my data": a choice of simple models, each opened with its columns mapped and its priors in scale.

use super::gallery::{DIALOG_ENGINE, blurb};
use crate::engine::Engine;
use crate::parts::problem::Problem;
use crate::state::{Contents, Lab};
use indexmap::{IndexMap, IndexSet};
use isocline::data::{self, Inspection};
use isocline::study::edit::Draft;
use isocline::study::inspect::Inspect;
use isocline::study::starter::Starter;
use leptos::prelude::*;
use leptos::task::spawn_local;

const TEMPLATES: &[&str] = include!("../../../examples/starters/starters.list");

#[component]
pub fn Starters(lab: Lab, open: RwSignal<bool>) -> impl IntoView {
    // What may be chosen, each with its header or those of its replicates.
    let offered = RwSignal::new(IndexMap::new());
    let problem = RwSignal::new(None);
    let chosen = RwSignal::new([String::new(), String::new()]);
    let Contents { text, files, .. } = lab.document.contents();
    // Without a model, the file's own measurements are listed, whatever the open study would have made of them.
    let mut bare = Draft::parse(&text).unwrap_or_default();
    bare.set("model", "");
    bare.remove("data.columns");
    spawn_local(async move {
        let inspection = DIALOG_ENGINE
            .with(Engine::clone)
            .run(Inspect {
                text: bare.to_string(),
                files: (*files).clone(),
            })
            .await;
        let Inspection {
            traces,
            roles,
            numeric,
            ..
        } = inspection.unwrap_or_default();
        let headers = if roles.labels.is_empty() {
            numeric
        } else {
            roles.labels
        };
        let mut all = data::families(&headers);
        all = all
            .into_iter()
            .map(|(stem, members)| {
                (
                    format!("{stem} (all {} replicates)", members.len())
                        .trim()
                        .into(),
                    members,
                )
            })
            .collect();
        all.extend(
            headers
                .into_iter()
                .map(|header| (header.clone(), vec![header])),
        );
        let measured = traces
            .iter()
            .filter(|trace| !data::is_time(&trace.name))
            .filter_map(|trace| {
                all.iter().find(|(_, members)| {
                    members
                        .iter()
                        .any(|member| data::bare(member) == data::bare(&trace.name))
                })
            });
        let mut measured: IndexSet<_> = measured.map(|(title, _)| title.clone()).collect();
        // As when a temperature is headed `T`.
        if measured.is_empty() {
            measured.extend(all.keys().skip(1).cloned());
        }
        chosen.try_set([0, 1].map(|index| measured.get_index(index).cloned().unwrap_or_default()));
        offered.try_set(all);
    });

    let select = move |index: usize, label: &'static str| {
        let option = move |header: String| {
            let value = header.clone();
            let own = header.clone();
            view! { <option value=value prop:selected=move || chosen.read()[index] == own>{if header.is_empty() { "none".into() } else { header }}</option> }
        };
        view! {
            <label class="field">
                {label}
                <select name=format!("starter-{index}") on:change=move |event| chosen.write()[index] = event_target_value(&event)>
                    {move || std::iter::once(String::new()).chain(offered.get().into_keys()).map(option).collect_view()}
                </select>
            </label>
        }
    };
    let row = move |template: &'static str| {
        let (title, about) = blurb(template);
        let columns = if template.contains("y' =") { 2 } else { 1 };
        let start = move |_| {
            let Contents { text, files, .. } = untrack(|| lab.document.contents());
            let columns = chosen.get_untracked().into_iter();
            let columns = columns
                .filter_map(|title| offered.get_untracked().swap_remove_entry(&title))
                .collect();
            let task = Starter {
                text,
                files: (*files).clone(),
                template: template.into(),
                columns,
            };
            spawn_local(async move {
                match DIALOG_ENGINE.with(Engine::clone).run(task).await {
                    Ok(text) => {
                        lab.document.start_from_data(text, (*files).clone());
                        open.try_set(false);
                        window().scroll_to_with_x_and_y(0.0, 0.0);
                    }
                    Err(error) => drop(problem.try_set(Some(error))),
                }
            });
        };
        view! {
            <li>
                <button class="quiet" disabled=move || chosen.read()[..columns].iter().any(String::is_empty) on:click=start>
                    <strong>{title}</strong><span class="hint">{about}</span>
                </button>
            </li>
        }
    };
    Effect::watch(
        move || lab.document.text.track(),
        move |_, _, _| problem.set(None),
        false,
    );
    view! {
        <p>"Choose the columns and the nearest story. You get a model to edit, with priors in the units of your data."</p>
        <div class="fields">{select(0, "First column, or the prey")}{select(1, "Second column, or the predator")}</div>
        {move || problem.get().map(|error| view! { <Problem lab error /> })}
        <ul class="list">{TEMPLATES.iter().copied().map(row).collect_view()}</ul>
    }
    .into_any()
}
