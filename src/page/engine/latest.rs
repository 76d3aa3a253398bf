//! Quick tasks of which only the newest matters, such as the plot that follows a slider.
//!
//! They have a worker to themselves, so a long run never delays them. One is in flight and at most one waits. Answers
//! come in the order asked, and the last question is always answered.

use super::client::{Engine, Stopper};
use isocline::error::Result;
use isocline::work::Task;
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

/// How long a task in flight may hold up a newer one. Were it stopped at once, a dragged slider would draw nothing.
const LONGEST_HOLD_UP: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Latest {
    engine: Engine,
    state: Rc<RefCell<State>>,
}

#[derive(Default)]
struct State {
    in_flight: Option<Stopper>,
    waiting: Option<Box<dyn FnOnce()>>,
}

impl Latest {
    pub fn new() -> Self {
        Self {
            engine: Engine::new(0),
            state: Rc::default(),
        }
    }

    /// `answer` is never called for a task that was skipped or stopped for a newer one.
    pub fn ask<T: Task>(&self, task: T, answer: impl FnOnce(Result<T::Output>) + 'static) {
        let this = self.clone();
        let mut state = self.state.borrow_mut();
        if let Some(stopper) = state.in_flight.clone() {
            let ask_later = Box::new(move || this.ask(task, answer));
            let is_first_to_wait = state.waiting.replace(ask_later).is_none();
            if is_first_to_wait {
                leptos::prelude::set_timeout(move || stopper.stop(), LONGEST_HOLD_UP);
            }
            return;
        }
        let running = self.engine.start(task, drop);
        state.in_flight = Some(running.stopper());
        wasm_bindgen_futures::spawn_local(async move {
            let output = running.finish().await;
            if let Some(ask_next) = this.state.take().waiting {
                ask_next();
            }
            if !output.as_ref().is_err_and(|error| error.is_stopped()) {
                answer(output);
            }
        });
    }
}
