//! Work that can go to any worker.
//!
//! A [`Task`] is a serialisable value whose result depends on nothing but that value. It runs with a [`Context`],
//! through which it reports, lets itself be stopped, and hands out further tasks. Results come back in the order
//! asked, so no number depends on how many workers there are.

mod context;
mod inline;
mod memo;
pub mod meter;

pub use context::Context;
pub use inline::{Inline, run_inline};
pub use memo::{Label, Memo, Saved};
pub use meter::Metered;

use crate::error::{Error, Result};
use crate::table::{Table, Tables};
use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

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

/// News for whoever is watching a run. It never feeds back into a result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// A stage has begun, named for people: "Simulating".
    Stage(String),
    /// The share of the stage that is done, from 0 to 1.
    Progress(f64),
    /// More rows for a table of the result.
    Append(String, Table),
    /// A table of the result, as it now stands.
    Replace(String, Table),
    /// The most bytes that a task used at once, now that it is over.
    Memory(u64),
}

impl Event {
    /// Brings a watcher's copy of the tables up to date.
    pub fn apply(self, tables: &mut Tables) {
        match self {
            Self::Append(name, rows) => tables.entry(name).or_default().append(rows),
            Self::Replace(name, table) => drop(tables.insert(name, table)),
            Self::Stage(_) | Self::Progress(_) | Self::Memory(_) => {}
        }
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("messages have a known length")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|cause| Error::new(format!("A worker's message could not be read: {cause}.")))
}
