//! Form controls that each edit one key of the study. An empty control means the default, and removes its key.

use crate::browser;
use crate::parts::problem::prose;
use crate::state::Lab;
use isocline::study::edit::typed;
pub use isocline::study::edit::typed::Kind;
use isocline::table::Calendar;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

/// Text that cannot be read stays in the field with the reason under it, and never reaches the study.
#[component]
pub fn Field(
    lab: Lab,
    /// A dotted key of the study.
    #[prop(into)]
    key: String,
    #[prop(into)] label: String,
    #[prop(default = Kind::Value)] kind: Kind,
    /// What happens when it is left empty.
    #[prop(into, default = "automatic".into())]
    default: String,
    #[prop(optional)] help: &'static str,
) -> impl IntoView {
    let name = key.clone();
    let key = StoredValue::new(key);
    let value = Memo::new(move |_| {
        let value = lab.document.get(&key.read_value());
        value.map_or(String::new(), |value| typed::shown(kind, &value))
    });
    let refusal = RwSignal::new(None::<String>);
    let input = NodeRef::<leptos::html::Input>::new();
    // Shows how the text was read, also where that left the study as it was.
    let show_value = move || {
        refusal.set(None);
        if let Some(input) = input.get_untracked() {
            input.set_value(&value.get_untracked());
        }
    };
    Effect::watch(
        move || (value.track(), lab.document.id.track()),
        move |_, _, _| show_value(),
        false,
    );
    let change = move |event| {
        let key = key.get_value();
        match typed::read(
            kind,
            &key,
            &event_target_value(&event),
            untrack(|| is_undated(lab)),
        ) {
            Ok(value) => {
                lab.document.set(&key, value.map(|value| value.to_string()));
                show_value();
            }
            Err(error) => refusal.set(Some(error.to_string())),
        }
    };
    let broken = move || lab.document.draft.read().is_err();
    let control = match kind {
        Kind::Choice(options) => {
            let options = std::iter::once(("", default)).chain(options.iter().map(|&(value, label)| (value, label.to_owned())));
            let options = options.map(|(option, label)| view! { <option value=option prop:selected=move || *value.read() == option>{label}</option> });
            view! { <select name=name disabled=broken on:change=change>{options.collect_view()}</select> }.into_any()
        }
        _ => view! {
            <input type="text" node_ref=input name=name placeholder=default autocomplete="off" spellcheck="false" disabled=broken
                aria-invalid=move || refusal.read().is_some().to_string() prop:value=value.get_untracked() on:change=change />
        }
        .into_any(),
    };
    let remark = move || match refusal.get() {
        Some(reason) => {
            view! { <span class="refused" role="alert">{prose(&reason)}</span> }.into_any()
        }
        None => view! { <span class="hint">{help}</span> }.into_any(),
    };
    view! { <label class="field">{label}{control}{remark}</label> }.into_any()
}

/// Without a preview it cannot be known, and a date gets the benefit of the doubt.
fn is_undated(lab: Lab) -> bool {
    let tables = lab.preview.tables.read();
    !lab.preview.outdated() && !tables.is_empty() && Calendar::of(&tables).is_none()
}

/// Moves the focus to the first field whose text was refused, and says whether there is one.
pub fn focus_refused_field() -> bool {
    let Ok(Some(field)) = document().query_selector(".field [aria-invalid=true]") else {
        return false;
    };
    if let Ok(Some(fold)) = field.closest("details") {
        _ = fold.set_attribute("open", "");
    }
    _ = field.unchecked_into::<HtmlElement>().focus();
    true
}

/// Text to take away. It can be selected too, since frames are often denied the clipboard.
#[component]
pub fn Copyable(
    #[prop(into)] text: Signal<String>,
    label: &'static str,
    #[prop(optional)] code: bool,
) -> impl IntoView {
    let rows = if code { 3 } else { 7 };
    let copied = RwSignal::new(None::<(String, bool)>);
    let copy = move |_| {
        let text = text.get_untracked();
        spawn_local(async move {
            let worked = browser::copy(&text).await;
            copied.try_set(Some((text, worked)));
        });
    };
    let select =
        |event: web_sys::FocusEvent| event_target::<web_sys::HtmlTextAreaElement>(&event).select();
    let status = move || {
        let (_, worked) = copied.get().filter(|(old, _)| *old == *text.read())?;
        Some(if worked {
            "Copied."
        } else {
            "The browser refused. Select the text and copy it yourself."
        })
    };
    view! {
        <div class="copyable stack">
            <textarea class:code=code readonly rows=rows aria-label=label prop:value=text
                on:focus=select />
            <p class="row">
                <button class="primary" on:click=copy>"Copy "{label.to_lowercase()}</button>
                <span class="hint" role="status">{status}</span>
            </p>
        </div>
    }
    .into_any()
}
