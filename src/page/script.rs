//! What stands behind `isocline.run` and `isocline.link`. `src/site/boot.js` checks their arguments and calls these.
//!
//! Scripts have an engine of their own, so they neither wait for the page's runs nor disturb them.

use crate::engine::{self, Engine};
use futures::future::{Either, select};
use isocline::error::Error;
use isocline::study::Files;
use isocline::study::link::{Stamp, meaning};
use isocline::study::script::{Outcome, Script};
use isocline::work::Event;
use js_sys::{Function, Map, Promise, Uint8Array};
use serde::Serialize;
use std::cell::RefCell;
use std::pin::pin;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

thread_local! {
    /// The engine of the last run, with its number of workers.
    static ENGINE: RefCell<Option<(usize, Engine)>> = RefCell::default();
    /// What the last run gave, under a hash of its study and data, for a link to the same to record.
    static LAST: RefCell<Option<(u128, Stamp)>> = RefCell::default();
}

#[derive(Serialize)]
struct Measured {
    #[serde(flatten)]
    outcome: Outcome,
    megabytes: f64,
}

#[wasm_bindgen(js_name = runStudy)]
pub async fn run_study(
    source: String,
    files: Map,
    workers: Option<usize>,
    all_checks: Option<bool>,
    fresh: bool,
    watcher: Function,
    stop: Promise,
) -> Result<JsValue, JsValue> {
    let workers = workers.unwrap_or_else(engine::cores);
    let kept = ENGINE
        .take()
        .filter(|&(count, _)| count == workers && !fresh);
    let engine = kept.map_or_else(|| Engine::new(workers), |(_, engine)| engine);
    ENGINE.set(Some((workers, engine.clone())));

    let running = engine.start(
        Script {
            source,
            files: files_from(&files),
            all_checks,
        },
        move |event| {
            let news = match event {
                Event::Stage(name) => name.into(),
                Event::Progress(share) => share.into(),
                Event::Append(..) | Event::Replace(..) | Event::Memory(_) => return,
            };
            let _ = watcher.call1(&JsValue::NULL, &news);
        },
    );
    let stopper = running.stopper();
    let (output, is_whole) = match select(pin!(running.finish()), JsFuture::from(stop)).await {
        Either::Left((output, _)) => (output, true),
        Either::Right((_, finishing)) => {
            stopper.stop();
            (finishing.await, false)
        }
    };
    let (outcome, made) = output.map_err(thrown)?;
    LAST.set(is_whole.then_some(made));
    Ok(plain(&Measured {
        outcome,
        megabytes: engine.megabytes(),
    }))
}

#[wasm_bindgen(js_name = linkFragment)]
pub fn link_fragment(source: String, files: Map) -> Result<String, JsValue> {
    let mut link = Script {
        source,
        files: files_from(&files),
        all_checks: None,
    }
    .link()
    .map_err(thrown)?;
    let last = LAST
        .with_borrow(Clone::clone)
        .filter(|(key, _)| *key == meaning(&link.text, &link.files));
    link.stamp = last.map(|(_, stamp)| stamp).or(link.stamp);
    link.encode().map_err(thrown)
}

pub fn files_from(given: &Map) -> Files {
    let mut files = Files::default();
    given.for_each(&mut |bytes, name| {
        files.insert(
            name.as_string().unwrap_or_default(),
            bytes.unchecked_into::<Uint8Array>().to_vec().into(),
        );
    });
    files
}

/// A value as plain JavaScript objects and arrays.
pub fn plain(value: &impl Serialize) -> JsValue {
    value
        .serialize(&serde_wasm_bindgen::Serializer::json_compatible())
        .expect("every key is a string")
}

pub fn thrown(error: Error) -> JsValue {
    let thrown = js_sys::Error::new(&error.to_string());
    if error.is_stopped() {
        thrown.set_name("AbortError");
    }
    thrown.into()
}
