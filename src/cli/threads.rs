//! Workers as threads.

use futures::channel::mpsc;
use futures::future::{LocalBoxFuture, ready};
use futures::{StreamExt, executor::block_on};
use isocline::error::{Error, Result};
use isocline::work::{Context, Event, Host, Inline, Job, Runner};
use std::rc::Rc;

pub struct Threads(rayon::ThreadPool);

enum Message {
    Event(Event),
    Done(Result<Vec<u8>>),
}

impl Threads {
    /// With a `count` of 0, one for each core.
    pub fn new(count: usize) -> Result<Self> {
        // A job that panics drops its channel, which is how its caller learns of it.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .panic_handler(drop)
            .build();
        pool.map(Self)
            .map_err(|cause| Error::new(format!("The workers could not start: {cause}.")))
    }
}

impl Host for Threads {
    fn workers(&self) -> usize {
        self.0.current_num_threads()
    }

    fn submit(
        &self,
        job: Job,
        _: Runner,
        context: Context,
    ) -> LocalBoxFuture<'static, Result<Vec<u8>>> {
        let (sender, mut messages) = mpsc::unbounded();
        self.0.spawn_fifo(move || {
            // Found by name as in a browser, so that a task missing from the list fails here too.
            let runner = isocline::study::tasks::find(&job.name).expect("every task is listed");
            let events = sender.clone();
            let watcher = move |event| drop(events.unbounded_send(Message::Event(event)));
            let output = block_on(runner(
                job.input,
                Context::new(Rc::new(Inline), Rc::default(), watcher),
            ));
            drop(sender.unbounded_send(Message::Done(output)));
        });
        Box::pin(async move {
            while let Some(message) = messages.next().await {
                match message {
                    Message::Event(event) => context.report(event),
                    Message::Done(output) => return output,
                }
            }
            Err(Error::new(
                "A worker crashed. This is a fault in Isocline, not in the study.",
            ))
        })
    }

    fn pause(&self) -> LocalBoxFuture<'static, Result<()>> {
        Box::pin(ready(Ok(())))
    }
}
