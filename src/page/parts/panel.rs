//! The panels of the workbench, and the ways to each. On a wide screen every panel's header stays in view; on a narrow
//! one a row of shortcuts does.

use crate::state::Lab;
use leptos::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Panel {
    Outputs,
    Model,
    Data,
    Settings,
}

impl Panel {
    const ALL: [Self; 4] = [Self::Outputs, Self::Model, Self::Data, Self::Settings];

    fn title(self) -> &'static str {
        match self {
            Self::Outputs => "Plots",
            Self::Model => "Model",
            Self::Data => "Data",
            Self::Settings => "Settings",
        }
    }

    fn class(self) -> &'static str {
        match self {
            Self::Outputs => "outputs",
            Self::Model => "model",
            Self::Data => "source",
            Self::Settings => "settings",
        }
    }

    /// Scrolls to its top.
    pub fn reveal(self) {
        let body = format!(".{} > .body", self.class());
        if let Ok(Some(body)) = document().query_selector(&body) {
            body.scroll_into_view();
        }
    }

    /// Whether it shows what is wrong with the study.
    fn has_problem(self, lab: Lab) -> bool {
        let is_in_data = lab.data_problem.read().is_some();
        match self {
            Self::Data => is_in_data,
            Self::Model => !is_in_data && lab.preview.outdated(),
            Self::Outputs | Self::Settings => false,
        }
    }
}

#[component]
pub fn Section(
    lab: Lab,
    panel: Panel,
    /// What stands beside the title.
    aside: AnyView,
    children: Children,
) -> impl IntoView {
    view! {
        <section class=format!("panel {}", panel.class()) aria-label=panel.title()>
            <header><h2><Shortcut lab panel /></h2>{aside}</header>
            <div class="body stack">{children()}</div>
        </section>
    }
    .into_any()
}

#[component]
pub fn Shortcuts(lab: Lab) -> impl IntoView {
    let shortcuts = Panel::ALL.map(|panel| view! { <Shortcut lab panel /> });
    view! { <nav class="shortcuts" aria-label="Panels">{shortcuts.into_iter().collect_view()}</nav> }.into_any()
}

#[component]
fn Shortcut(lab: Lab, panel: Panel) -> impl IntoView {
    view! {
        <button class="shortcut" data-panel=panel.class() on:click=move |_| panel.reveal()>
            {panel.title()}
            <span class="alarm" role="img" aria-label="needs attention" hidden=move || !panel.has_problem(lab) />
        </button>
    }
    .into_any()
}
