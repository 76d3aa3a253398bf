//! A run's bank and trained network, kept beyond the tab: in the browser by themselves, and in a file when asked.

use super::blobs;
use crate::browser;
use crate::state::Lab;
use isocline::error::Result;
use isocline::study::stages::{EXTENSION, Load, Save};
use leptos::prelude::*;
use leptos::task::spawn_local;

/// Where the latest run's stages are among the stored files.
pub const KEY: &str = "stages";
/// More than this many bytes are not stored unasked.
const MOST_STORED: usize = 50_000_000;

/// Gives the lab's engine the stored stages, and stores those of each run. They are only ever a saving of time, so
/// a failure of either kind goes unmentioned.
pub fn keep(lab: Lab) {
    spawn_local(async move {
        if let Ok(file) = blobs::get(KEY).await {
            _ = lab.run.engine().run(Load { file, asked: false }).await;
        }
    });
    Effect::new(move || {
        if lab.run.fresh().is_some() {
            spawn_local(async move {
                if let Ok(Some(file)) = lab.run.engine().run(Save).await
                    && file.len() <= MOST_STORED
                {
                    _ = blobs::put(KEY, &file).await;
                }
            });
        }
    });
}

pub async fn load(lab: Lab, file: Vec<u8>) -> Result<()> {
    lab.run.engine().run(Load { file, asked: true }).await?;
    lab.tell("The bank and network are loaded. A study with their model and settings now needs only sampling.");
    Ok(())
}

/// A button that shows when the result has stages to save.
#[component]
pub fn SaveStages(lab: Lab) -> impl IntoView {
    let file = RwSignal::new(None);
    spawn_local(async move { drop(file.try_set(lab.run.engine().run(Save).await.ok().flatten())) });
    let name = format!("stages{EXTENSION}");
    let save = move |_| {
        file.read()
            .iter()
            .for_each(|file| browser::download(&name, "application/octet-stream", file))
    };
    view! {
        <p class="row" hidden=move || file.read().is_none()>
            <button data-saves="stages" on:click=save>"Save the bank and network"</button>
            <span class="hint">"Drop that file here later, and new data need only sampling."</span>
        </p>
    }
    .into_any()
}
