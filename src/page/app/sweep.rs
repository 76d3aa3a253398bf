//! The keys that a sweep varies, and their values.

use crate::parts::forms::Field;
use crate::state::Lab;
use leptos::prelude::*;
use toml_edit::{Array, Key, Value};

fn path(key: &str) -> String {
    format!("sweep.vary.{}", Key::new(key))
}

/// `keys` are offered beside the model's own constants and truths, though any key of the study may be typed.
#[component]
pub fn Vary(lab: Lab, #[prop(into)] keys: Signal<Vec<String>>) -> impl IntoView {
    let varied = move || -> Vec<String> {
        let table = lab
            .document
            .get("sweep.vary")
            .and_then(|table| table.as_inline_table().cloned())
            .unwrap_or_default();
        table.iter().map(|(key, _)| key.to_owned()).collect()
    };
    let row = move |key: String| {
        let path = path(&key);
        let label = format!("Stop varying {key}");
        let field = view! { <Field lab key=path.clone() label=key default="" /> };
        view! {
            <div class="varied">
                {field}
                <button class="quiet small" aria-label=label on:click=move |_| lab.document.set(&path, None)>"Remove"</button>
            </div>
        }
    };
    let offered = move || {
        let sliders = lab.preview.sliders.get().into_iter();
        let own = sliders.map(|slider| {
            format!(
                "{}.{}",
                if slider.prior.is_some() {
                    "data.truth"
                } else {
                    "model"
                },
                slider.name
            )
        });
        own.chain(keys.get())
            .map(|key| view! { <option value=key /> })
            .collect_view()
    };
    let key = RwSignal::new(String::new());
    let values = RwSignal::new(String::new());
    let add = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        lab.document.set(
            &path(key.get_untracked().trim()),
            Some(list(&values.get_untracked()).to_string()),
        );
        [key, values]
            .iter()
            .for_each(|typed| typed.set(String::new()));
    };
    let variants = move || {
        let names: Vec<_> = lab
            .document
            .get("sweep.variants")?
            .as_inline_table()?
            .iter()
            .map(|(name, _)| name.to_owned())
            .collect();
        Some(
            view! { <p class="hint">"Each runs in the variants "{names.join(", ")}", which are in the study file."</p> },
        )
    };
    view! {
        <For each=varied key=String::clone children=row />
        {variants}
        <form class="varied" on:submit=add>
            <label class="field">"Key to vary"<input type="text" name="sweep-key" list="sweep-keys" required bind:value=key /></label>
            <label class="field">"Values"<input type="text" name="sweep-values" placeholder="1, 2, 5" required bind:value=values /></label>
            <button>"Add"</button>
        </form>
        <datalist id="sweep-keys">{offered}</datalist>
    }
    .into_any()
}

/// A TOML list, with or without its brackets. Words need no quotes.
fn list(typed: &str) -> Array {
    let parsed = |text: &str| text.parse::<Value>().ok()?.as_array().cloned();
    let words = || {
        typed
            .split(',')
            .map(str::trim)
            .map(|word| word.parse().unwrap_or(Value::from(word)))
            .collect()
    };
    parsed(typed.trim())
        .or_else(|| parsed(&format!("[{typed}]")))
        .unwrap_or_else(words)
}
