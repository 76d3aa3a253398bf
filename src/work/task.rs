//! Tasks, the hosts that run them, and the context that links the two. Each is defined in terms of the others.

use super::encoding::{decode, encode};
use super::event::Event;
use super::memo::Memo;
use super::meter;
use crate::error::{Error, Result};
use futures::future::LocalBoxFuture;
use futures::stream::{FuturesUnordered, StreamExt};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use web_time::{Duration, Instant};

/// One task that waits behind each running one hides the time that messages take. More would only hold memory.
const TASKS_PER_WORKER: usize = 2;

pub trait Task: Serialize + DeserializeOwned + 'static {
    /// Finds the task's code in a worker. Every task is listed in `study::tasks`.
    const NAME: &'static str;
    type Output: Serialize + DeserializeOwned;

    /// Long tasks await [`Context::pause`] every few milliseconds.
    fn run(self, context: &Context) -> impl Future<Output = Result<Self::Output>>;
}

/// A task on its way to a worker.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    pub input: Vec<u8>,
}

/// Runs an encoded task of a known type.
pub type Runner = fn(Vec<u8>, Context) -> LocalBoxFuture<'static, Result<Vec<u8>>>;

/// The [`Runner`] of the task `T`.
pub fn runner<T: Task>(
    input: Vec<u8>,
    context: Context,
) -> LocalBoxFuture<'static, Result<Vec<u8>>> {
    Box::pin(async move {
        let task: T = decode(&input)?;
        drop(input);
        meter::reset();
        let output = task.run(&context).await?;
        context.report(Event::Memory(meter::peak()));
        Ok(encode(&output))
    })
}

/// Keeps a future's code out of its caller's. A browser optimises a function whole, and a large one slowly.
#[inline(never)]
pub fn apart<'a, T>(work: impl Future<Output = T> + 'a) -> LocalBoxFuture<'a, T> {
    Box::pin(work)
}

/// Where tasks run: web workers, threads, or the caller's own thread.
pub trait Host {
    /// How many jobs can run at once.
    fn workers(&self) -> usize;

    /// Runs a job once a worker is free, passing on its events. A host with no workers of its own calls `runner`;
    /// others find it again by the job's name. Dropping the future abandons the job.
    fn submit(
        &self,
        job: Job,
        runner: Runner,
        context: Context,
    ) -> LocalBoxFuture<'static, Result<Vec<u8>>>;

    /// Lets messages in if it has been a while. Fails with [`Error::stopped`] once the user has pressed Stop.
    fn pause(&self) -> LocalBoxFuture<'static, Result<()>>;
}

/// A running task's link to its host and its watcher.
#[derive(Clone)]
pub struct Context {
    host: Rc<dyn Host>,
    watcher: Rc<dyn Fn(Event)>,
    memo: Rc<Memo>,
    seconds: Rc<RefCell<IndexMap<String, f64>>>,
    deadline: Option<Rc<(Instant, Error)>>,
}

impl Context {
    /// `memo` outlives the run, so that the next one can reuse its stages.
    pub fn new(host: Rc<dyn Host>, memo: Rc<Memo>, watcher: impl Fn(Event) + 'static) -> Self {
        Self {
            host,
            watcher: Rc::new(watcher),
            memo,
            seconds: Rc::default(),
            deadline: None,
        }
    }

    /// The same context with another watcher.
    pub fn watched_by(&self, watcher: impl Fn(Event) + 'static) -> Self {
        Self {
            watcher: Rc::new(watcher),
            ..self.clone()
        }
    }

    /// The same context, for work that takes the progress from `start` to `end`.
    pub fn spanning(&self, start: f64, end: f64) -> Self {
        let outer = self.clone();
        self.watched_by(move |event| match event {
            Event::Progress(share) => outer.report(Event::Progress(start + share * (end - start))),
            other => outer.report(other),
        })
    }

    /// How many tasks can run at once.
    pub fn workers(&self) -> usize {
        self.host.workers()
    }

    /// The same context, in which a pause fails with `error` once `limit` has passed. Not for work that gives a result:
    /// it would depend on the machine.
    pub fn within(&self, limit: Duration, error: Error) -> Self {
        Self {
            deadline: Some(Rc::new((Instant::now() + limit, error))),
            ..self.clone()
        }
    }

    pub fn report(&self, event: Event) {
        (self.watcher)(event);
    }

    pub async fn pause(&self) -> Result<()> {
        match self.deadline.as_deref() {
            Some((deadline, error)) if Instant::now() > *deadline => Err(error.clone()),
            _ => self.host.pause().await,
        }
    }

    /// Announces `work` under `label`, and adds its time to the result's `seconds` under `key`.
    pub async fn stage<T>(&self, key: &str, label: &str, work: impl Future<Output = T>) -> T {
        self.report(Event::Stage(label.into()));
        let began = Instant::now();
        let output = apart(work).await;
        *self.seconds.borrow_mut().entry(key.into()).or_default() += began.elapsed().as_secs_f64();
        output
    }

    pub fn seconds(&self) -> IndexMap<String, f64> {
        self.seconds.borrow().clone()
    }

    /// What `work` gave the last time that it had these `inputs`, which must be all that it depends on.
    pub async fn reuse<T: 'static>(
        &self,
        inputs: &impl Serialize,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Rc<T>> {
        self.memo.get_or(inputs, work).await
    }

    pub fn memo(&self) -> &Memo {
        &self.memo
    }

    /// Runs one task on a worker.
    pub async fn run<T: Task>(&self, task: T) -> Result<T::Output> {
        let job = Job {
            name: T::NAME.into(),
            input: encode(&task),
        };
        drop(task);
        decode(&self.host.submit(job, runner::<T>, self.clone()).await?)
    }

    /// Runs tasks across the workers, reporting their joint progress, and returns their outputs in order.
    pub async fn map<T: Task>(
        &self,
        tasks: impl ExactSizeIterator<Item = T>,
    ) -> Result<Vec<T::Output>> {
        let mut outputs: Vec<_> = (0..tasks.len()).map(|_| None).collect();
        self.for_each(tasks, |index, output| outputs[index] = Some(output))
            .await?;
        Ok(outputs.into_iter().flatten().collect())
    }

    /// Like [`Self::map`], but passes on each output, with its task's index, as soon as it is ready.
    pub async fn for_each<T: Task>(
        &self,
        tasks: impl ExactSizeIterator<Item = T>,
        mut receive: impl FnMut(usize, T::Output),
    ) -> Result<()> {
        let count = tasks.len();
        let done = Rc::new(Cell::new(0.0));
        let mut waiting = tasks.enumerate().map(|(index, task)| {
            let inner = self.for_one_of(count, done.clone());
            async move {
                let output = inner.run(task).await;
                inner.report(Event::Progress(1.0));
                (index, output)
            }
        });
        let most_at_once = (TASKS_PER_WORKER * self.host.workers()).max(1);
        let mut running: FuturesUnordered<_> = waiting.by_ref().take(most_at_once).collect();
        // The earliest task's error is the one to report, whichever fails first on the clock.
        let mut failure = None;
        while let Some((index, output)) = running.next().await {
            match output {
                Ok(output) => receive(index, output),
                Err(error)
                    if failure
                        .as_ref()
                        .is_none_or(|&(earliest, _)| index < earliest) =>
                {
                    failure = Some((index, error));
                }
                Err(_) => {}
            }
            if failure.is_none() {
                running.extend(waiting.next());
            }
        }
        failure.map_or(Ok(()), |(_, error)| Err(error))
    }

    /// The context of one of `count` tasks, whose shares of progress add up in `done`.
    fn for_one_of(&self, count: usize, done: Rc<Cell<f64>>) -> Self {
        let outer = self.clone();
        let own = Cell::new(0.0);
        self.watched_by(move |event| match event {
            Event::Progress(share) => {
                let before = own.replace(share);
                done.set(done.get() + share - before);
                outer.report(Event::Progress(done.get() / count as f64));
            }
            other => outer.report(other),
        })
    }
}
