//! The program that every web worker runs.
//!
//! A worker runs one task at a time for whoever is at the other end of its port. The coordinator serves the page, and
//! passes the jobs of its task on to a pool of workers. Those serve the coordinator, and run any further jobs themselves.

mod compiler;
mod pause;
mod pool;
mod wire;

use isocline::study::tasks;
use isocline::work::{Context, Event, Job, Memo};
use pool::Pool;
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;
use wasm_bindgen::prelude::*;
use web_time::Instant;
use wire::{Envelope, Message, Port};

#[global_allocator]
static ALLOCATOR: isocline::work::Metered = isocline::work::Metered;

/// Progress more frequent than this is more than anyone can see.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(30);

#[wasm_bindgen]
extern "C" {
    /// Defined in `start.js`.
    #[wasm_bindgen(js_name = reportFault)]
    fn report_fault(cause: &str);
}

fn main() {
    // The trap that follows a panic says nothing of its cause.
    std::panic::set_hook(Box::new(|panic| report_fault(&panic.to_string())));
    compiler::install();
    isocline::data::read_every_format();
    isocline::simulate::run_every_model();
}

/// The page compares this with its own, since a cache can pair an old worker with a new page.
#[wasm_bindgen]
pub fn build() -> String {
    isocline::BUILD.into()
}

#[wasm_bindgen]
pub fn serve(client: Port) {
    let pool = Pool::new(client.clone());
    let memo = Rc::new(Memo::default());
    let port = client.clone();
    let listener = port.listen(move |envelope| {
        let Envelope {
            message,
            payload,
            port,
        } = envelope.expect("a client sends only envelopes");
        match message {
            Message::Start { name, pool_size } => {
                pool.begin(pool_size);
                let host = Rc::new(pool.clone());
                let context = Context::new(host, memo.clone(), watcher(client.clone()));
                let job = Job {
                    name,
                    input: payload,
                };
                wasm_bindgen_futures::spawn_local(answer(
                    job,
                    context,
                    pool.clone(),
                    client.clone(),
                ));
            }
            Message::Stop => pool.stop(),
            Message::Spawned { worker } => {
                pool.adopt(worker, port.expect("a worker comes with its port"))
            }
            Message::Lost { worker, error } => pool.lose(worker, error),
            Message::Event(_)
            | Message::Done { .. }
            | Message::Spawn { .. }
            | Message::HoldsLock => {
                unreachable!("only workers send these")
            }
        }
    });
    // The worker listens for as long as it lives.
    std::mem::forget(listener);
}

/// Runs a job, and sends the client its output.
async fn answer(Job { name, input }: Job, context: Context, pool: Pool, client: Port) {
    let runner = tasks::find(&name).unwrap_or_else(|| panic!("the task `{name}` is not listed"));
    let (outcome, payload) = match runner(input, context).await {
        Ok(output) => (Ok(()), output),
        Err(error) => (Err(error), Vec::new()),
    };
    let megabytes = pool.most_megabytes().max(megabytes());
    client.send(Envelope {
        message: Message::Done { outcome, megabytes },
        payload,
        port: None,
    });
}

fn watcher(client: Port) -> impl Fn(Event) {
    let last_progress = Cell::new(Instant::now());
    move |event| {
        if let Event::Progress(..1.0) = event {
            if last_progress.get().elapsed() < PROGRESS_INTERVAL {
                return;
            }
            last_progress.set(Instant::now());
        }
        client.send(Message::Event(event));
    }
}

/// The memory never shrinks, so its size is also its peak.
fn megabytes() -> f64 {
    const PAGE_BYTES: f64 = 65536.0;
    core::arch::wasm32::memory_size::<0>() as f64 * PAGE_BYTES / 1e6
}
