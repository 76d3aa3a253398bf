//! The program that every web worker runs.
//!
//! A worker runs one task at a time for whoever is at the other end of its port. The conductor serves the page, and
//! passes the jobs of its task on to hands; a hand serves the conductor, and runs any further jobs itself.

mod compiler;
mod pause;
mod pool;
mod wire;

use isocline::error::Result;
use isocline::study::tasks;
use isocline::work::{Context, Event, Memo};
use pool::Pool;
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;
use wasm_bindgen::prelude::*;
use web_time::Instant;
use wire::{Letter, Message, Port};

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
    let listener = port.listen(move |letter| {
        let Letter {
            message,
            payload,
            port,
        } = letter.expect("a client sends only letters");
        match message {
            Message::Start { name, hands } => {
                pool.begin(hands);
                let context =
                    Context::new(Rc::new(pool.clone()), memo.clone(), watcher(client.clone()));
                let pool = pool.clone();
                let client = client.clone();
                wasm_bindgen_futures::spawn_local(async move {
                    let (outcome, payload) = match run(&name, payload, context).await {
                        Ok(output) => (Ok(()), output),
                        Err(error) => (Err(error), Vec::new()),
                    };
                    let megabytes = pool.largest_hand().max(megabytes());
                    client.send(Letter {
                        message: Message::Done { outcome, megabytes },
                        payload,
                        port: None,
                    });
                });
            }
            Message::Stop => pool.stop(),
            Message::Hired { hand } => pool.adopt(hand, port.expect("a hand comes with its port")),
            Message::Lost { hand, error } => pool.lose(hand, error),
            Message::Event(_) | Message::Done { .. } | Message::Hire { .. } => {
                unreachable!("only workers send these")
            }
        }
    });
    // The worker listens for as long as it lives.
    std::mem::forget(listener);
}

async fn run(name: &str, input: Vec<u8>, context: Context) -> Result<Vec<u8>> {
    tasks::find(name).unwrap_or_else(|| panic!("the task `{name}` is not listed"))(input, context)
        .await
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
