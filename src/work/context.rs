//! A running task's link to its host and its watcher.

use super::{Event, Host, Job, Memo, Task, decode, encode, runner};
use crate::error::{Error, Result};
use futures::stream::{FuturesUnordered, StreamExt};
use indexmap::IndexMap;
use serde::Serialize;
use std::cell::RefCell;
use std::rc::Rc;
use web_time::{Duration, Instant};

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
        let output = super::apart(work).await;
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

    /// Like [`Self::map`], but hands over each output, with its task's index, as soon as it is ready.
    pub async fn for_each<T: Task>(
        &self,
        tasks: impl ExactSizeIterator<Item = T>,
        mut receive: impl FnMut(usize, T::Output),
    ) -> Result<()> {
        let count = tasks.len();
        let done = Rc::new(std::cell::Cell::new(0.0));
        let mut waiting = tasks.enumerate().map(|(index, task)| {
            let outer = self.clone();
            let done = done.clone();
            let own = std::cell::Cell::new(0.0);
            let inner = self.watched_by(move |event| match event {
                Event::Progress(share) => {
                    done.set(done.get() + share - own.replace(share));
                    outer.report(Event::Progress(done.get() / count as f64));
                }
                other => outer.report(other),
            });
            async move {
                let output = inner.run(task).await;
                inner.report(Event::Progress(1.0));
                (index, output)
            }
        });
        // One task in hand for each busy worker hides the time that messages take; more would only hold memory.
        let mut running: FuturesUnordered<_> = waiting
            .by_ref()
            .take((2 * self.host.workers()).max(1))
            .collect();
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
}
