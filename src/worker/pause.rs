//! Lets a busy worker read its messages.
//!
//! It waits for a message from itself, which joins the queue behind those that have come. A timer would do the same,
//! but hidden tabs slow timers to one a second.

use crate::wire::{Listener, Message, Port, channel};
use futures::channel::oneshot;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;
use web_time::Instant;

/// How long a worker computes before it reads its messages. Stop then seems instant, and the reading costs little.
const SLICE: Duration = Duration::from_millis(15);

pub struct Pause {
    to_self: Port,
    waiting: Rc<RefCell<Vec<oneshot::Sender<()>>>>,
    resumed: Cell<Instant>,
    _listener: Listener,
}

impl Pause {
    pub fn new() -> Self {
        let (to_self, from_self) = channel();
        let waiting = Rc::new(RefCell::new(Vec::new()));
        let woken = waiting.clone();
        // Dropping a sender wakes its receiver.
        let listener = from_self.listen(move |_| woken.borrow_mut().clear());
        Self {
            to_self,
            waiting,
            resumed: Cell::new(Instant::now()),
            _listener: listener,
        }
    }

    pub fn restart_slice(&self) {
        self.resumed.set(Instant::now());
    }

    pub async fn if_due(&self) {
        if self.resumed.get().elapsed() >= SLICE {
            let (wake, woken) = oneshot::channel();
            self.waiting.borrow_mut().push(wake);
            // Any message would do.
            self.to_self.send(Message::Stop);
            let _ = woken.await;
            self.restart_slice();
        }
    }
}
