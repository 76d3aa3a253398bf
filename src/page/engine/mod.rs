//! The page's way to compute: it sends a task to web workers and hears back. Nothing is computed on its own thread.
//!
//! An [`Engine`] has one conductor, which runs the task and keeps finished stages for the next one, and hands, which
//! take the task's jobs. Workers start when first needed, and one that panics or dies is replaced.

mod crew;
mod latest;
#[path = "../../worker/wire.rs"]
mod wire;
mod worker;

pub use latest::Latest;

use crew::{Crew, Order, Signal};
use futures::channel::{mpsc, oneshot};
use isocline::error::{Error, Result};
use isocline::work::{Event, Job, Task, decode, encode};
use std::cell::Cell;
use std::marker::PhantomData;
use std::rc::Rc;

/// How many workers the device can run at once.
pub fn cores() -> usize {
    (leptos::prelude::window().navigator().hardware_concurrency() as usize).max(1)
}

/// Runs tasks in turn. Its workers end when the last clone is dropped.
#[derive(Clone)]
pub struct Engine(Rc<Handle>);

struct Handle {
    signals: mpsc::UnboundedSender<Signal>,
    orders: Cell<u64>,
    megabytes: Rc<Cell<f64>>,
}

/// A task that has been started.
pub struct Running<T> {
    engine: Engine,
    order: u64,
    output: oneshot::Receiver<Result<Vec<u8>>>,
    task: PhantomData<T>,
}

/// Stops one task. It does nothing once the task has ended.
#[derive(Clone)]
pub struct Stopper {
    signals: mpsc::UnboundedSender<Signal>,
    order: u64,
}

impl Engine {
    /// With no `hands`, the conductor does all the work itself.
    pub fn new(hands: usize) -> Self {
        let (signals, inbox) = mpsc::unbounded();
        let megabytes = Rc::<Cell<f64>>::default();
        wasm_bindgen_futures::spawn_local(
            Crew::new(hands, signals.clone(), megabytes.clone()).work(inbox),
        );
        Self(Rc::new(Handle {
            signals,
            orders: Cell::new(0),
            megabytes,
        }))
    }

    pub fn start<T: Task>(&self, task: T, watcher: impl Fn(Event) + 'static) -> Running<T> {
        self.0.orders.update(|count| count + 1);
        let number = self.0.orders.get();
        let (sender, receiver) = oneshot::channel();
        let job = Job {
            name: T::NAME.into(),
            input: encode(&task),
        };
        let order = Order {
            number,
            job,
            watcher: Box::new(watcher),
            output: sender,
        };
        let _ = self.0.signals.unbounded_send(Signal::Order(order));
        Running {
            engine: self.clone(),
            order: number,
            output: receiver,
            task: PhantomData,
        }
    }

    pub async fn run<T: Task>(&self, task: T) -> Result<T::Output> {
        self.start(task, drop).finish().await
    }

    /// The memory of the largest worker when the last task ended.
    pub fn megabytes(&self) -> f64 {
        self.0.megabytes.get()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let _ = self.signals.unbounded_send(Signal::Close);
    }
}

impl<T: Task> Running<T> {
    pub fn stopper(&self) -> Stopper {
        Stopper {
            signals: self.engine.0.signals.clone(),
            order: self.order,
        }
    }

    pub async fn finish(self) -> Result<T::Output> {
        // An order that is stopped while it waits is simply dropped.
        decode(&self.output.await.map_err(|_| Error::stopped())??)
    }
}

impl Stopper {
    pub fn stop(&self) {
        let _ = self
            .signals
            .unbounded_send(Signal::Stop { order: self.order });
    }
}
