//! A modal dialog. The browser's own element keeps the focus inside it and closes it on Escape.

use leptos::prelude::*;

/// A button, and the dialog that it opens. The contents are made afresh each time.
#[component]
pub fn Dialog(
    title: &'static str,
    open: RwSignal<bool>,
    #[prop(default = "quiet")] look: &'static str,
    #[prop(optional)] wide: bool,
    children: ChildrenFn,
) -> impl IntoView {
    let element = NodeRef::<leptos::html::Dialog>::new();
    Effect::new(move |_: Option<_>| {
        element.get().map(|dialog| {
            if open.get() {
                _ = dialog.show_modal()
            } else {
                dialog.close()
            }
        })
    });
    let backdrop = move |event: web_sys::MouseEvent| {
        if event.target() == element.get_untracked().map(Into::into) {
            open.set(false);
        }
    };
    view! {
        <dialog node_ref=element class:wide=wide aria-label=title on:close=move |_| open.set(false) on:mousedown=backdrop>
            <div class="stack">
                <header class="row spread">
                    <h2>{title}</h2>
                    <button class="quiet" on:click=move |_| open.set(false)>"Close"</button>
                </header>
                {move || open.get().then(|| untrack(|| children()))}
            </div>
        </dialog>
        <button class=look data-opens=title aria-haspopup="dialog" on:click=move |_| open.set(true)>{title}</button>
    }
    .into_any()
}
