//! An embed in its frame: how it starts, what the page around it may ask of it, and the news that this gets.
//! `src/site/bridge.js` carries the last two.

use super::address::address_of;
use super::options::Options;
use super::view::Embed;
use crate::browser;
use crate::parts::problem::prose;
use crate::script::{files_from, plain, thrown};
use crate::state::{Contents, Lab};
use futures::channel::oneshot;
use indexmap::IndexMap;
use isocline::error::{Error, Result};
use isocline::study::Study;
use isocline::study::edit::TASKS;
use isocline::study::link::{Include, Link};
use isocline::study::script::{Outcome, Script};
use leptos::prelude::*;
use serde_json::{Value, json};
use std::cell::Cell;
use wasm_bindgen::prelude::*;

type Answer<T> = std::result::Result<T, JsValue>;

thread_local! {
    static LAB: Cell<Option<Lab>> = const { Cell::new(None) };
    /// The latest result as the host gets it, made once for the event and the caller.
    static RESULT: RwSignal<Option<Answer<JsValue>>, LocalStorage> = RwSignal::new_local(None);
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = tellHost)]
    fn tell(news: &str, value: &JsValue);
}

/// Opens the study in the frame's address. The element's frame has none, and is sent one.
pub fn start() {
    let fragment = window().location().hash().unwrap_or_default();
    match Link::decode(&fragment) {
        Ok(link) => drop(mount(Contents::linked(link))),
        Err(_)
            if fragment.is_empty()
                && window().name().is_ok_and(|name| name == "isocline-study") => {}
        Err(error) => mount_to_body(move || {
            view! { <main class="embed"><p class="problem" role="alert">{prose(&error.to_string())}</p></main> }
        }),
    }
}

fn mount(contents: Contents) -> Lab {
    mount_to_body(move || {
        let lab = Lab::new(contents);
        attach(lab);
        view! { <main><Embed lab options=Options::of_frame().unwrap_or_default() include=Include::Data /></main> }
    });
    lab().expect("it has just been attached")
}

fn lab() -> Answer<Lab> {
    LAB.get()
        .ok_or_else(|| thrown(Error::new("No study is open.")))
}

fn attach(lab: Lab) {
    LAB.set(Some(lab));
    let sliders = Memo::new(move |_| slider_values(lab));
    let moved = move |now: &IndexMap<_, _>, before: Option<&IndexMap<_, _>>, _| {
        // The unknowns' sliders arrive with the first picture, which is no change of the reader's.
        if before.is_some_and(|before| {
            now.iter()
                .any(|(name, value)| before.get(name).is_some_and(|old| old != value))
        }) {
            tell("change", &plain(now));
        }
    };
    Effect::watch(move || sliders.get(), moved, false);
    Effect::new(move |_| {
        if let Some(progress) = lab.run.progress.get() {
            tell(
                "progress",
                &plain(&json!({ "stage": progress.stage, "share": progress.share.unwrap_or(0.0) })),
            );
        }
    });
    let result = RESULT.with(Clone::clone);
    Effect::new(move || {
        result.set(lab.run.outcome.get().map(|outcome| match outcome.report {
            Ok(report) => {
                let value = plain(&Outcome::of(
                    &report,
                    outcome.verdict.map(|verdict| verdict.passed),
                ));
                tell("result", &value);
                Ok(value)
            }
            Err(error) => {
                if !error.is_stopped() {
                    tell("problem", &plain(&json!({ "message": error.to_string() })));
                }
                Err(thrown(error))
            }
        }));
    });
}

fn slider_values(lab: Lab) -> IndexMap<String, f64> {
    lab.preview
        .sliders
        .read()
        .iter()
        .map(|slider| (slider.name.clone(), slider.value))
        .collect()
}

/// Waits until the signals that `ready` reads make it give something.
async fn once<T: 'static>(ready: impl Fn() -> Option<T> + 'static) -> T {
    let (sender, receiver) = oneshot::channel();
    let mut sender = Some(sender);
    let _watcher =
        RenderEffect::new(move |_| ready().and_then(|value| sender.take()?.send(value).ok()));
    receiver.await.expect("the watcher holds the sender")
}

#[wasm_bindgen(js_name = embedThemeChanged)]
pub fn theme_changed() {
    browser::refresh_theme();
}

/// Ends when there is a first picture, or an error in its place. The reader may be able to mend that.
#[wasm_bindgen(js_name = embedOpen)]
pub async fn open(study: String, files: js_sys::Map) -> Answer<()> {
    let given = Script {
        source: study,
        files: files_from(&files),
        all_checks: None,
    };
    let preview = mount(Contents::trusted(given.link().map_err(thrown)?)).preview;
    if let Err(error) = once(move || {
        preview
            .error
            .get()
            .map(Err)
            .or((!preview.tables.read().is_empty()).then_some(Ok(())))
    })
    .await
    {
        tell("problem", &plain(&json!({ "message": error.to_string() })));
    }
    Ok(())
}

#[wasm_bindgen(js_name = embedSet)]
pub fn set(values: JsValue) -> Answer<()> {
    let lab = lab()?;
    let values: IndexMap<String, Value> = serde_wasm_bindgen::from_value(values)
        .map_err(|_| thrown(Error::new("`set` takes an object of names and values.")))?;
    untrack(|| change(lab, values)).map_err(thrown)
}

/// Checks every value before it changes anything.
fn change(lab: Lab, values: IndexMap<String, Value>) -> Result<()> {
    let sliders = slider_values(lab);
    let mut draft = lab.document.draft.get()?;
    let mut moves = Vec::new();
    for (name, value) in values {
        let wrong_type = |wanted| Error::new(format!("`{name}` must be {wanted}."));
        if sliders.contains_key(&name) {
            moves.push((
                value
                    .as_f64()
                    .ok_or_else(|| wrong_type("a finite number"))?,
                name,
            ));
        } else if name.contains('.') || name == "seed" {
            let value = serde::Serialize::serialize(&value, toml_edit::ser::ValueSerializer::new());
            draft.set(
                &name,
                value.map_err(|_| wrong_type("a number, a string, true or false"))?,
            );
        } else {
            return Err(Error::new(format!("There is no slider `{name}`."))
                .suggest(&name, sliders.keys().map(String::as_str)));
        }
    }
    let text = draft.to_string();
    Study::parse(&text)?;
    lab.document.set_text("", text);
    moves
        .iter()
        .for_each(|(value, name)| lab.preview.set_value(name, *value));
    Ok(())
}

#[wasm_bindgen(js_name = embedValues)]
pub fn values() -> Answer<JsValue> {
    let lab = lab()?;
    Ok(plain(&untrack(|| slider_values(lab))))
}

#[wasm_bindgen(js_name = embedRun)]
pub async fn run(task: Option<String>) -> Answer<JsValue> {
    let lab = lab()?;
    let result = RESULT.with(Clone::clone);
    let task = task.unwrap_or_else(|| lab.document.task.get_untracked().into());
    if !TASKS.contains(&&task[..]) {
        return Err(thrown(
            Error::new(format!("There is no task `{task}`.")).suggest(&task, TASKS),
        ));
    }
    result.set(None);
    untrack(|| lab.run.start_task(&task));
    once(move || result.get()).await
}

#[wasm_bindgen(js_name = embedStop)]
pub fn stop() -> Answer<()> {
    lab().map(|lab| lab.run.stop())
}

#[wasm_bindgen(js_name = embedLink)]
pub fn link() -> Answer<String> {
    address_of(lab()?, Include::Data).map_err(thrown)
}
