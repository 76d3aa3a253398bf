//! The row of tabs that chooses a view, after the WAI-ARIA tabs pattern: one stop for Tab, and arrows within.

use super::views::View;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, KeyboardEvent};

#[component]
pub fn Tabs(
    views: Memo<Vec<View>>,
    shown: Memo<View>,
    on_choose: Callback<View>,
    /// A check has failed, which the tab of the result says from every view.
    has_failed: Memo<bool>,
) -> impl IntoView {
    let key = move |event: KeyboardEvent| {
        let views = views.get_untracked();
        let now = views.iter().position(|&view| view == shown.get_untracked());
        let now = now.unwrap_or_default();
        let next = match event.key().as_str() {
            "ArrowRight" => now + 1,
            "ArrowLeft" => now + views.len() - 1,
            "Home" => 0,
            "End" => views.len() - 1,
            _ => return,
        };
        event.prevent_default();
        let next = views[next % views.len()];
        on_choose.run(next);
        if let Some(tab) = document().get_element_by_id(&tab_id(next)) {
            _ = tab.unchecked_into::<HtmlElement>().focus();
        }
    };
    let tab = move |view: View| {
        let is_shown = move || shown.get() == view;
        view! {
            <button role="tab" id=tab_id(view) data-view=view.name() aria-controls=panel_id(view)
                aria-selected=move || is_shown().to_string() tabindex=move || if is_shown() { "0" } else { "-1" }
                on:click=move |_| on_choose.run(view)>
                {view.title()}
                <span class="alarm" role="img" aria-label="a check failed" hidden=move || !(view == View::Result && has_failed.get()) />
            </button>
        }
    };
    view! {
        <div class="tabs" role="tablist" aria-label="Views" on:keydown=key>
            <For each=move || views.get() key=|view| *view children=tab />
        </div>
    }
    .into_any()
}

/// A hidden view keeps its state, such as a figure's zoom. Its figures have no width, and so are not drawn.
#[component]
pub fn TabPanel(view: View, shown: Memo<View>, children: Children) -> impl IntoView {
    view! {
        <div class="stack" role="tabpanel" id=panel_id(view) aria-labelledby=tab_id(view) hidden=move || shown.get() != view>
            {children()}
        </div>
    }
    .into_any()
}

fn tab_id(view: View) -> String {
    format!("tab-{}", view.name())
}

fn panel_id(view: View) -> String {
    format!("view-{}", view.name())
}
