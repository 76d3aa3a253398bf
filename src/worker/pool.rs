//! The coordinator's pool: a queue of jobs, and the workers that take them one at a time.
//!
//! Beyond the first few, a worker is spawned only when a job would otherwise wait. The page starts and ends the workers
//! themselves, because it alone can end one that no longer answers. With a pool of size zero, jobs run on this thread.

use crate::pause::Pause;
use crate::wire::{Envelope, Listener, Message, Port, channel};
use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use isocline::error::{Error, Result};
use isocline::work::{Context, Host, Job, Runner};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

#[derive(Clone)]
pub struct Pool(Rc<State>);

struct State {
    client: Port,
    pause: Pause,
    limit: Cell<usize>,
    stopped: Cell<bool>,
    next_number: Cell<u32>,
    workers: RefCell<BTreeMap<u32, Worker>>,
    queue: RefCell<VecDeque<(Job, Submitter)>>,
}

struct Worker {
    port: Port,
    submitter: Option<Submitter>,
    megabytes: f64,
    _listener: Listener,
}

/// Where a job's events and output go.
struct Submitter {
    context: Context,
    output: oneshot::Sender<Result<Vec<u8>>>,
}

/// The other end of a [`Submitter`]'s output. Dropping it early withdraws the job.
struct JobHandle {
    pool: Pool,
    output: oneshot::Receiver<Result<Vec<u8>>>,
}

impl Pool {
    pub fn new(client: Port) -> Self {
        Self(Rc::new(State {
            client,
            pause: Pause::new(),
            limit: Cell::new(0),
            stopped: Cell::new(false),
            next_number: Cell::new(0),
            workers: RefCell::default(),
            queue: RefCell::default(),
        }))
    }

    /// Gets ready for a task that may use this many workers.
    pub fn begin(&self, workers: usize) {
        self.0.limit.set(workers);
        self.0.stopped.set(false);
        self.0.pause.restart_slice();
    }

    /// Drops the jobs that wait, and tells those that run, which may still return their best so far.
    pub fn stop(&self) {
        self.0.stopped.set(true);
        self.0.queue.take();
        self.stop_workers(|_| true);
    }

    pub fn lose(&self, number: u32, error: Error) {
        let lost = self.0.workers.borrow_mut().remove(&number);
        if let Some(submitter) = lost.and_then(|worker| worker.submitter) {
            let _ = submitter.output.send(Err(error));
        }
        self.dispatch();
    }

    /// The memory of the largest worker.
    pub fn most_megabytes(&self) -> f64 {
        let workers = self.0.workers.borrow();
        let sizes = workers.values().map(|worker| worker.megabytes);
        sizes.fold(0.0, f64::max)
    }

    fn stop_workers(&self, chosen: impl Fn(&Submitter) -> bool) {
        for worker in self.0.workers.borrow().values() {
            if worker.submitter.as_ref().is_some_and(&chosen) {
                worker.port.send(Message::Stop);
            }
        }
    }

    fn dispatch(&self) {
        let mut workers = self.0.workers.borrow_mut();
        let mut queue = self.0.queue.borrow_mut();
        while !queue.is_empty() {
            let all_busy = workers.values().all(|worker| worker.submitter.is_some());
            if all_busy && workers.len() < self.0.limit.get() {
                let number = self.0.next_number.get();
                self.0.next_number.set(number + 1);
                workers.insert(number, self.spawn(number));
            }
            let Some(worker) = workers
                .values_mut()
                .find(|worker| worker.submitter.is_none())
            else {
                return;
            };
            let (Job { name, input }, submitter) =
                queue.pop_front().expect("the queue is not empty");
            worker.port.send(Envelope {
                message: Message::Start { name, pool_size: 0 },
                payload: input,
                port: None,
            });
            worker.submitter = Some(submitter);
        }
    }

    /// The worker can be given a job at once: the port holds it until the worker has started.
    fn spawn(&self, number: u32) -> Worker {
        let (port, far_end) = channel();
        self.0.client.send(Envelope {
            port: Some(far_end),
            ..Message::Spawn { worker: number }.into()
        });
        self.worker_at(number, port)
    }

    /// Takes on a worker that the page started unasked.
    pub fn adopt(&self, number: u32, port: Port) {
        self.0.next_number.set(number + 1);
        self.0
            .workers
            .borrow_mut()
            .insert(number, self.worker_at(number, port));
    }

    fn worker_at(&self, number: u32, port: Port) -> Worker {
        let pool = self.clone();
        let listener = port
            .listen(move |envelope| pool.receive(number, envelope.expect("faults go to the page")));
        Worker {
            port,
            submitter: None,
            megabytes: 0.0,
            _listener: listener,
        }
    }

    fn receive(&self, number: u32, envelope: Envelope) {
        let mut workers = self.0.workers.borrow_mut();
        let worker = workers
            .get_mut(&number)
            .expect("a lost worker is no longer listened to");
        match envelope.message {
            Message::Event(event) => {
                let wanted = worker
                    .submitter
                    .as_ref()
                    .filter(|submitter| !submitter.output.is_canceled());
                let context = wanted.map(|submitter| submitter.context.clone());
                drop(workers);
                context.inspect(|context| context.report(event));
            }
            Message::Done { outcome, megabytes } => {
                worker.megabytes = megabytes;
                let submitter = worker
                    .submitter
                    .take()
                    .expect("a worker answers each job once");
                drop(workers);
                let _ = submitter.output.send(outcome.map(|()| envelope.payload));
                self.dispatch();
            }
            _ => unreachable!("a worker sends only events and outputs"),
        }
    }
}

impl Host for Pool {
    fn workers(&self) -> usize {
        self.0.limit.get()
    }

    fn submit(
        &self,
        job: Job,
        runner: Runner,
        context: Context,
    ) -> LocalBoxFuture<'static, Result<Vec<u8>>> {
        let pool = self.clone();
        Box::pin(async move {
            pool.pause().await?;
            if pool.workers() == 0 {
                return runner(job.input, context).await;
            }
            let (sender, receiver) = oneshot::channel();
            let submitter = Submitter {
                context,
                output: sender,
            };
            pool.0.queue.borrow_mut().push_back((job, submitter));
            pool.dispatch();
            let mut handle = JobHandle {
                pool,
                output: receiver,
            };
            (&mut handle.output)
                .await
                .unwrap_or_else(|_| Err(Error::stopped()))
        })
    }

    fn pause(&self) -> LocalBoxFuture<'static, Result<()>> {
        let state = self.0.clone();
        Box::pin(async move {
            state.pause.if_due().await;
            if state.stopped.get() {
                Err(Error::stopped())
            } else {
                Ok(())
            }
        })
    }
}

impl Drop for JobHandle {
    fn drop(&mut self) {
        self.output.close();
        self.pool
            .0
            .queue
            .borrow_mut()
            .retain(|(_, submitter)| !submitter.output.is_canceled());
        self.pool
            .stop_workers(|submitter| submitter.output.is_canceled());
    }
}
