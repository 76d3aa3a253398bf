//! The data panel: what was read from the user's file.

use crate::parts::table::TableView;
use crate::state::Lab;
use leptos::prelude::*;

/// Makes a dropped, chosen or pasted file the study's data.
pub fn load(lab: Lab, name: String, bytes: Vec<u8>) {
    lab.document.attach(name, bytes);
}

#[component]
pub fn DataPanel(lab: Lab) -> impl IntoView {
    let table = move || lab.preview.tables.read().get("data").cloned();
    view! {
        <p>{move || lab.document.string("data.file")}</p>
        {move || table().map(|table| view! { <TableView table label="The data" rows=6 /> })}
    }
    .into_any()
}
