//! The costly checks of a neural posterior, which run once that posterior is on screen.
//!
//! They are the same study run again with all its checks. The engine has kept the bank and the flow, so the draws are
//! the same, and only checks and their tables are added.

use crate::engine::{Engine, Stopper};
use isocline::error::Error;
use isocline::report::{Method, Report};
use isocline::study;
use isocline::work::Event;
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::sync::Arc;
use std::time::Duration;

/// The posterior's figures have the cores to themselves for this long.
const HEAD_START: Duration = Duration::from_millis(300);

#[derive(Clone, Default)]
pub enum Checking {
    #[default]
    NotNeeded,
    Pending,
    /// Stopped, or failed.
    Unfinished(Error),
    Done(Arc<Report>),
}

#[derive(Clone, Copy)]
pub struct Checks {
    pub state: RwSignal<Checking>,
    /// How much of the present stage is done.
    pub share: RwSignal<f64>,
    /// Empty until the head start is over.
    stopper: StoredValue<Option<Stopper>, LocalStorage>,
    /// Counts attempts, so that news of an abandoned one is ignored.
    attempt: StoredValue<u32>,
}

/// They have nothing to say of a posterior that is already known to be wrong.
pub(super) fn are_needed(report: &Report) -> bool {
    let method = report.kind.method();
    method.is_some_and(Method::is_simulation_based) && report.fatal_check().is_none()
}

impl Checks {
    pub(super) fn new() -> Self {
        Self {
            state: RwSignal::default(),
            share: RwSignal::default(),
            stopper: StoredValue::new_local(None),
            attempt: StoredValue::new(0),
        }
    }

    pub(super) fn start(
        self,
        engine: Engine,
        task: study::Run,
        done: impl FnOnce(&Report) + 'static,
    ) {
        self.enter(Checking::Pending);
        self.share.set(0.0);
        let attempt = self.attempt.get_value();
        let current = move || self.attempt.try_get_value() == Some(attempt);
        let watcher = move |event| match event {
            Event::Progress(share) if current() => self.share.set(share),
            _ => {}
        };
        let work = async move {
            if !current() {
                return;
            }
            let running = engine.start(task, watcher);
            self.stopper.set_value(Some(running.stopper()));
            let report = running.finish().await;
            if current() {
                if let Ok(report) = &report {
                    done(report);
                }
                self.enter(
                    report
                        .map(Arc::new)
                        .map_or_else(Checking::Unfinished, Checking::Done),
                );
            }
        };
        set_timeout(move || spawn_local(work), HEAD_START);
    }

    pub(super) fn stop(self) {
        if matches!(*self.state.read_untracked(), Checking::Pending) {
            self.enter(Checking::Unfinished(Error::stopped()));
        }
    }

    pub(super) fn clear(self) {
        self.enter(Checking::NotNeeded);
    }

    /// Abandons whatever is under way.
    fn enter(self, state: Checking) {
        let stopper = self.stopper.write_value().take();
        if let Some(stopper) = stopper {
            stopper.stop();
        }
        *self.attempt.write_value() += 1;
        self.state.set(state);
    }
}
