//! The host that has no workers: each job runs on the caller's thread.

use super::task::{Context, Host, Job, Runner};
use crate::error::Result;
use futures::future::{LocalBoxFuture, ready};
use std::rc::Rc;

pub struct Inline;

impl Host for Inline {
    fn workers(&self) -> usize {
        0
    }

    fn submit(
        &self,
        job: Job,
        runner: Runner,
        context: Context,
    ) -> LocalBoxFuture<'static, Result<Vec<u8>>> {
        runner(job.input, context)
    }

    fn pause(&self) -> LocalBoxFuture<'static, Result<()>> {
        Box::pin(ready(Ok(())))
    }
}

/// Runs work to its end on this thread, unwatched.
pub fn run_inline<T>(work: impl AsyncFnOnce(&Context) -> T) -> T {
    futures::executor::block_on(work(&Context::new(Rc::new(Inline), Rc::default(), drop)))
}
