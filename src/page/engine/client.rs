//! An engine as its callers hold it: they start tasks, stop them and await their outputs.

use super::supervisor::{Request, Signal, Supervisor};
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
    requests: Cell<u64>,
    megabytes: Rc<Cell<f64>>,
}

/// A task that has been started.
pub struct Running<T> {
    engine: Engine,
    request: u64,
    output: oneshot::Receiver<Result<Vec<u8>>>,
    task: PhantomData<T>,
}

/// Stops one task. It does nothing once the task has ended.
#[derive(Clone)]
pub struct Stopper {
    signals: mpsc::UnboundedSender<Signal>,
    request: u64,
}

impl Engine {
    /// With a `pool_size` of zero, the coordinator does all the work itself.
    pub fn new(pool_size: usize) -> Self {
        let (signals, inbox) = mpsc::unbounded();
        let megabytes = Rc::<Cell<f64>>::default();
        wasm_bindgen_futures::spawn_local(
            Supervisor::new(pool_size, signals.clone(), megabytes.clone()).work(inbox),
        );
        Self(Rc::new(Handle {
            signals,
            requests: Cell::new(0),
            megabytes,
        }))
    }

    pub fn start<T: Task>(&self, task: T, watcher: impl Fn(Event) + 'static) -> Running<T> {
        self.0.requests.update(|count| count + 1);
        let number = self.0.requests.get();
        let (sender, receiver) = oneshot::channel();
        let job = Job {
            name: T::NAME.into(),
            input: encode(&task),
        };
        let request = Request {
            number,
            job,
            watcher: Box::new(watcher),
            output: sender,
        };
        let _ = self.0.signals.unbounded_send(Signal::Request(request));
        Running {
            engine: self.clone(),
            request: number,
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
            request: self.request,
        }
    }

    pub async fn finish(self) -> Result<T::Output> {
        // A request that is stopped while it waits is simply dropped.
        decode(&self.output.await.map_err(|_| Error::stopped())??)
    }
}

impl Stopper {
    pub fn stop(&self) {
        let _ = self.signals.unbounded_send(Signal::Stop {
            request: self.request,
        });
    }
}
