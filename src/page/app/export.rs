//! Taking things away: the study, each table and figure, and a paragraph on the methods.

use crate::browser;
use crate::engine::Engine;
use crate::parts::figure::SaveFigure;
use crate::parts::forms::Copyable;
use crate::saved::stages::SaveStages;
use crate::state::Lab;
use isocline::document::Handout;
use isocline::math::with_separators;
use isocline::plot::{self, Figure};
use isocline::report::Report;
use isocline::study::archive::{self, Pack};
use isocline::study::export::Csv;
use isocline::study::methods;
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::sync::Arc;

#[component]
pub fn Export(lab: Lab) -> impl IntoView {
    let result = move || match lab.run.report() {
        Some(report) => downloads(lab, report),
        None => view! { <p>"Run the study, and its tables, figures and methods will be here."</p> }
            .into_any(),
    };
    view! { <p><SaveStudy lab /></p>{result} }.into_any()
}

fn downloads(lab: Lab, report: Arc<Report>) -> AnyView {
    let tables = report.tables.iter().map(|(name, table)| {
        let report = report.clone();
        let file = format!("{name}.csv");
        let key = name.clone();
        let label = format!("Save {file}");
        let save = move |_| {
            let file = file.clone();
            let task = Csv(report.tables[&key].clone());
            spawn_local(async move {
                match Engine::new(0).run(task).await {
                    Ok(csv) => browser::download(&file, "text/csv", csv.as_bytes()),
                    Err(error) => lab.tell(error),
                }
            });
        };
        view! {
            <li>
                <span>{name.clone()}</span>
                <span class="hint">{with_separators(table.rows())}" × "{table.columns.len()}</span>
                <button class="quiet small" aria-label=label on:click=save>"CSV"</button>
            </li>
        }
    });
    let figures =
        plot::figures_of_result(&report.tables, &lab.preview.appearance.read()).into_iter();
    let figures = figures
        .map(|figure| view! { <li><span>{figure.title.clone()}</span><SaveFigure figure /></li> });
    let methods = match lab.run.fresh() {
        Some(_) => {
            let text = methods::paragraph(&lab.document.draft.get().unwrap_or_default(), &report);
            view! { <SaveReport lab report=report.clone() /><h3>"Methods"</h3><Copyable text label="Paragraph" /> }.into_any()
        }
        None => view! { <p class="problem">"These are from a run that was stopped, or of the study before its latest edits."</p> }.into_any(),
    };
    view! {
        {methods}
        <SaveStages lab />
        <h3>"Tables"</h3>
        <ul class="list">{tables.collect_view()}</ul>
        <h3>"Figures"</h3>
        <ul class="list">{figures.collect_view()}</ul>
    }
    .into_any()
}

#[component]
fn SaveReport(lab: Lab, report: Arc<Report>) -> impl IntoView {
    let save = move |_| {
        let study = lab.document.contents().link();
        let figures = plot::figures_of_result(&report.tables, &lab.preview.appearance.read());
        let handout = Handout {
            study: &study,
            report: &report,
            figures: &figures
                .into_iter()
                .map(Figure::with_svg)
                .collect::<Vec<_>>(),
            stamp: lab.run.stamp(),
            address: &browser::address(),
        };
        let file = format!("{}.html", archive::file_stem(&study.text));
        browser::download(&file, "text/html", handout.html().as_bytes());
    };
    view! {
        <p class="row">
            <button class="primary" data-saves="report" on:click=save>"Save the report"</button>
            <span class="hint">"One HTML file, to read, print or hand in."</span>
        </p>
    }
    .into_any()
}

/// Saves one file, since a browser may drop a second download: the study with its data inside, or else an archive.
#[component]
pub fn SaveStudy(lab: Lab) -> impl IntoView {
    let save = move |_| {
        let study = untrack(|| lab.document.contents().link());
        let stem = archive::file_stem(&study.text);
        if let Some(text) = archive::inlined(&study) {
            return browser::download(&format!("{stem}.toml"), "application/toml", text.as_bytes());
        }
        spawn_local(async move {
            match Engine::new(0).run(Pack(vec![study])).await {
                Ok(bytes) => browser::download(&format!("{stem}.zip"), "application/zip", &bytes),
                Err(error) => lab.tell(error),
            }
        });
    };
    let label = move || {
        if lab.document.reads_data() {
            "Save the study and its data"
        } else {
            "Save the study as a file"
        }
    };
    view! { <button data-saves="study" on:click=save>{label}</button> }.into_any()
}
