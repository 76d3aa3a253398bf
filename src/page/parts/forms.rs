//! Form controls that each edit one key of the study. An empty control means the default, and removes its key.

use crate::browser;
use crate::state::Lab;
use leptos::prelude::*;
use leptos::task::spawn_local;
use toml_edit::Value;

#[derive(Clone, Copy)]
pub enum Kind {
    /// A number, or any other value written in TOML.
    Value,
    Text,
    /// Each option's value in TOML, and its label.
    Choice(&'static [(&'static str, &'static str)]),
}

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
    let value = Memo::new(move |_| match lab.document.get(&key.read_value()) {
        Some(Value::String(text)) => text.into_value(),
        value => value.map(|value| value.to_string()).unwrap_or_default(),
    });
    let change = move |event| {
        let typed =
            Some(event_target_value(&event).trim().to_owned()).filter(|typed| !typed.is_empty());
        lab.document
            .set(&key.read_value(), typed.map(|typed| in_toml(kind, typed)));
    };
    let broken = move || lab.document.draft.read().is_err();
    let control = match kind {
        Kind::Choice(options) => {
            let options = std::iter::once(("", default)).chain(options.iter().map(|&(value, label)| (value, label.to_owned())));
            let options = options.map(|(option, label)| view! { <option value=option prop:selected=move || *value.read() == option>{label}</option> });
            view! { <select name=name disabled=broken on:change=change>{options.collect_view()}</select> }.into_any()
        }
        Kind::Value | Kind::Text => view! {
            <input type="text" name=name placeholder=default autocomplete="off" spellcheck="false" disabled=broken prop:value=value on:change=change />
        }
        .into_any(),
    };
    view! { <label class="field">{label}{control}<span class="hint">{help}</span></label> }
        .into_any()
}

fn in_toml(kind: Kind, typed: String) -> String {
    match (kind, typed.parse::<f64>()) {
        (Kind::Text, _) => Value::from(typed).to_string(),
        // People write `.5` and `1e4`; TOML wants `0.5`, and a count wants `10000`.
        (_, Ok(number))
            if typed.parse::<i64>().is_err() && (1e-6..1e15).contains(&number.abs()) =>
        {
            number.to_string()
        }
        _ => typed,
    }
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
