//! The task that a sweep repeats, the keys that it varies, and their values.

use crate::parts::forms::{Field, Kind};
use crate::parts::problem::prose;
use crate::parts::verbs::VERBS;
use crate::state::{Lab, SliderState};
use isocline::error::{Error, Result};
use isocline::study::VariedKey;
use isocline::study::edit::{Draft, typed};
use leptos::prelude::*;
use toml_edit::Value;

/// Nothing while the study is not TOML.
fn read<T>(lab: Lab, read: impl FnOnce(&Draft) -> T) -> Option<T> {
    lab.document.draft.read().as_ref().ok().map(read)
}

/// `keys` are offered beside the model's own names, though any key of the study may be typed.
#[component]
pub fn Vary(lab: Lab, #[prop(into)] keys: Signal<Vec<String>>) -> impl IntoView {
    let varied = move || read(lab, VariedKey::all).unwrap_or_default();
    let variants = move || {
        let variants = lab.document.get("sweep.variants")?;
        let names = variants.as_inline_table()?.iter().map(|(name, _)| name);
        let names = names.collect::<Vec<_>>().join(", ");
        Some(
            view! { <p class="hint">"Each runs in the variants "{names}", which are in the study file."</p> },
        )
    };
    view! {
        <SweptTask lab />
        <For each=varied key=VariedKey::clone children=move |varied| view! { <Row lab varied /> } />
        {variants}
        <NewRow lab keys />
    }
    .into_any()
}

#[component]
fn SweptTask(lab: Lab) -> impl IntoView {
    let verbs = VERBS.into_iter().filter(|(verb, ..)| *verb != "sweep");
    let options = verbs.map(|(verb, label, _)| {
        let chosen = move || read(lab, Draft::swept_task) == Some(verb);
        view! { <option value=verb prop:selected=chosen>{label}</option> }
    });
    let choose = move |event| {
        let verb = event_target_value(&event);
        lab.document.edit("", |draft| draft.set_swept_task(&verb));
    };
    view! {
        <label class="field">"Each case runs"<select name="sweep-task" on:change=choose>{options.collect_view()}</select></label>
    }
    .into_any()
}

/// Its fault follows the study, since a change of task or model can leave a key with nothing to do.
#[component]
fn Row(lab: Lab, varied: VariedKey) -> impl IntoView {
    let VariedKey { name, path } = varied.clone();
    let fault = Memo::new(move |_| {
        read(lab, |draft| {
            varied.check(draft, &draft.get(&varied.path)?).err()
        })?
    });
    let stop = format!("Stop varying {name}");
    let field = view! { <Field lab key=path.clone() label=name kind=Kind::List default="" /> };
    view! {
        <div class="varied-key">
            <div class="varied">
                {field}
                <button class="quiet small" aria-label=stop on:click=move |_| lab.document.set(&path, None)>"Remove"</button>
            </div>
            {move || fault.get().map(refusal)}
        </div>
    }
    .into_any()
}

/// What it refuses stays in its fields, and never reaches the study.
#[component]
fn NewRow(lab: Lab, keys: Signal<Vec<String>>) -> impl IntoView {
    let key = RwSignal::new(String::new());
    let values = RwSignal::new(String::new());
    let fault = RwSignal::new(None);
    let add = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        let added = untrack(|| add_key(lab, key.read().trim(), &values.read()));
        if added.is_ok() {
            key.set(String::new());
            values.set(String::new());
        }
        fault.set(added.err());
    };
    let offered = move || {
        let sliders = lab.preview.sliders.get();
        let own = sliders.iter().map(|slider| key_of(lab, slider));
        let options = own
            .chain(keys.get())
            .map(|key| view! { <option value=key /> });
        options.collect_view()
    };
    view! {
        <div class="varied-key">
            <form class="varied" on:submit=add on:input=move |_| fault.set(None)>
                <label class="field">"Key to vary"<input type="text" name="sweep-key" list="sweep-keys" required bind:value=key /></label>
                <label class="field">"Values"<input type="text" name="sweep-values" placeholder="1, 2, 5" required bind:value=values /></label>
                <button>"Add"</button>
            </form>
            {move || fault.get().map(refusal)}
            <datalist id="sweep-keys">{offered}</datalist>
        </div>
    }
    .into_any()
}

/// A slider's bare name stands for its key.
fn add_key(lab: Lab, name: &str, values: &str) -> Result<()> {
    let draft = lab
        .document
        .draft
        .read()
        .as_ref()
        .cloned()
        .map_err(Error::clone)?;
    let mut sliders = lab.preview.sliders.get().into_iter();
    let slider = sliders.find(|slider| slider.name == name);
    let name = slider.map_or(name.into(), |slider| key_of(lab, &slider));
    let key = VariedKey::named(&draft, &name);
    let values = Value::from(typed::list(values));
    key.check(&draft, &values)?;
    lab.document.set(&key.path, Some(values.to_string()));
    Ok(())
}

/// The key by which a sweep moves what this slider moves.
fn key_of(lab: Lab, slider: &SliderState) -> String {
    let has_truth = lab.document.has("data") && !lab.document.reads_data();
    let parent = match (slider.prior, read(lab, Draft::swept_task)) {
        (Some(_), Some("simulate")) => "simulate.values",
        (Some(_), _) if has_truth => "data.truth",
        _ => "model",
    };
    format!("{parent}.{}", slider.name)
}

fn refusal(error: Error) -> AnyView {
    let sentences = Error {
        place: None,
        ..error
    };
    view! { <p class="refused" role="alert">{prose(&sentences.to_string())}</p> }.into_any()
}
