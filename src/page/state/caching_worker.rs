//! A worker for quick tasks after each edit, which is sent the study's files only when it lacks them.

use crate::engine::Latest;
use isocline::error::Result;
use isocline::study::Files;
use isocline::study::resident::{ReadsFiles, Resident};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
pub struct CachingWorker {
    worker: Latest,
    state: Rc<RefCell<State>>,
}

#[derive(Default)]
struct State {
    /// The files of the latest question, and their key.
    files: Arc<Files>,
    key: u64,
    /// The key of those that the worker last had.
    held: Option<u64>,
    questions: u64,
}

impl CachingWorker {
    pub fn new() -> Self {
        Self {
            worker: Latest::new(),
            state: Rc::default(),
        }
    }

    /// Like [`Latest::ask`], for a task that has been left without its `files`.
    pub fn ask<T: ReadsFiles + Clone>(
        &self,
        task: T,
        files: Arc<Files>,
        answer: impl FnOnce(Result<T::Output>) + 'static,
    ) {
        let mut state = self.state.borrow_mut();
        state.key += u64::from(!Arc::ptr_eq(&state.files, &files));
        state.files = files.clone();
        state.questions += 1;
        let this = self.clone();
        let key = state.key;
        let question = state.questions;
        let resident = Resident {
            task: task.clone(),
            key,
            files: (state.held != Some(key)).then(|| (*files).clone()),
        };
        self.worker.ask(resident, move |output| {
            let output = output.transpose();
            this.state.borrow_mut().held = output.is_some().then_some(key);
            let is_newest = this.state.borrow().questions == question;
            match output {
                Some(output) => answer(output),
                None if is_newest => this.ask(task, files, answer),
                None => {}
            }
        });
    }
}
