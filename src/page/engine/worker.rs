//! One web worker, as the page holds it: started from the compiled program, watched, and ended when dropped.

use super::wire::{Envelope, Listener, Message, Port};
use futures::future::{FutureExt, LocalBoxFuture, Shared};
use isocline::error::{Error, Result};
use js_sys::{Array, Math, Uint8Array, WebAssembly};
use leptos::prelude::{document, window};
use std::cell::RefCell;
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, BlobPropertyBag, Response, Url};

/// What every worker runs, fetched and compiled once.
#[derive(Clone)]
pub struct Program {
    script_url: String,
    module: JsValue,
}

thread_local! {
    static LOADING: RefCell<Option<Shared<LocalBoxFuture<'static, Result<Program>>>>> = RefCell::default();
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = ["navigator", "locks"], js_name = request)]
    fn when_released(lock: &str, then: &JsValue);
}

impl Program {
    pub async fn get() -> Result<Self> {
        let load = || {
            Self::load()
                .map(|loaded| loaded.map_err(|cause| not_started(&cause)))
                .boxed_local()
                .shared()
        };
        let program = LOADING
            .with_borrow_mut(|loading| loading.get_or_insert_with(load).clone())
            .await;
        // The connection may be back by the next run.
        program.inspect_err(|_| LOADING.set(None))
    }

    async fn load() -> std::result::Result<Self, JsValue> {
        let (bindings, code) = futures::try_join!(fetch("worker.js"), fetch("worker_bg.wasm"))?;
        let module = JsFuture::from(WebAssembly::compile(&code)).await?;
        let options = BlobPropertyBag::new();
        options.set_type("text/javascript");
        let parts = Array::of3(
            &bindings,
            &"\n".into(),
            &include_str!("../../worker/start.js").into(),
        );
        let script = Blob::new_with_u8_array_sequence_and_options(&parts, &options)?;
        Ok(Self {
            script_url: Url::create_object_url_with_blob(&script)?,
            module,
        })
    }
}

/// Trunk gives the worker's files no hash, so the build is in their address to keep a cache from serving old ones.
/// The single-file build has their bytes in the address of a `<link>`.
async fn fetch(name: &str) -> std::result::Result<Uint8Array, JsValue> {
    let inlined = document()
        .get_element_by_id(name)
        .and_then(|link| link.get_attribute("href"));
    let request =
        window().fetch_with_str(&inlined.unwrap_or_else(|| format!("{name}?{}", isocline::BUILD)));
    let response: Response = JsFuture::from(request).await?.unchecked_into();
    if !response.ok() {
        return Err(js_sys::Error::new(&format!(
            "{} gave status {}",
            response.url(),
            response.status()
        ))
        .into());
    }
    Ok(Uint8Array::new(
        &JsFuture::from(response.array_buffer()?).await?,
    ))
}

fn not_started(cause: &JsValue) -> Error {
    let cause = cause.unchecked_ref::<js_sys::Error>().message();
    Error::new(format!("Isocline's engine could not be started ({cause})."))
        .hint("Check the connection and try again.")
}

pub struct Worker {
    worker: web_sys::Worker,
    _listener: Listener,
    _on_error: Closure<dyn Fn()>,
}

impl Worker {
    /// Starts a worker that serves `port`, or else the page. `receive` gets its envelopes, and an error if it dies.
    pub fn start(
        program: &Program,
        port: Option<Port>,
        receive: impl Fn(Result<Envelope>) + 'static,
    ) -> Result<Self> {
        let worker =
            web_sys::Worker::new(&program.script_url).map_err(|cause| not_started(&cause))?;
        let receive = Rc::new(receive);
        let lock = format!("isocline-worker-{}", Math::random());
        let greeting = Array::of3(&program.module, &isocline::BUILD.into(), &(&lock).into());
        let transfer = Array::new();
        if let Some(port) = port {
            greeting.push(&port);
            transfer.push(&port);
        }

        let refused = receive.clone();
        let on_error = Closure::<dyn Fn()>::new(move || {
            let error = Error::new("The browser refused to start a worker.");
            refused(Err(error.hint(
                "If this site has a content security policy, it must allow `worker-src blob:`.",
            )));
        });
        worker.set_onerror(Some(on_error.as_ref().unchecked_ref()));

        let listener = worker
            .unchecked_ref::<Port>()
            .listen(move |envelope| match envelope {
                Ok(Envelope {
                    message: Message::HoldsLock,
                    ..
                }) => {
                    let receive = receive.clone();
                    let error =
                        Error::new("The browser ended a worker, perhaps for lack of memory.")
                            .hint("Run it again.");
                    when_released(&lock, &Closure::once_into_js(move || receive(Err(error))));
                }
                envelope => receive(envelope),
            });
        worker.unchecked_ref::<Port>().post(&greeting, &transfer);
        Ok(Self {
            worker,
            _listener: listener,
            _on_error: on_error,
        })
    }

    pub fn send(&self, envelope: impl Into<Envelope>) {
        self.worker.unchecked_ref::<Port>().send(envelope);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.worker.set_onerror(None);
        self.worker.terminate();
    }
}
