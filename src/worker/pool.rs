//! The conductor's hands: a queue of jobs, and the workers that take them one at a time.
//!
//! Beyond the first few, a hand is hired only when a job would otherwise wait. The page starts and ends the workers themselves, because it
//! alone can end one that no longer answers. With a limit of no hands, jobs run on this thread.

use crate::pause::Pause;
use crate::wire::{Letter, Listener, Message, Port, channel};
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
    hired: Cell<u32>,
    hands: RefCell<BTreeMap<u32, Hand>>,
    queue: RefCell<VecDeque<(Job, Claim)>>,
}

struct Hand {
    port: Port,
    claim: Option<Claim>,
    megabytes: f64,
    _listener: Listener,
}

/// Where a job's events and output go.
struct Claim {
    context: Context,
    output: oneshot::Sender<Result<Vec<u8>>>,
}

/// The submitter's side of a [`Claim`]. Dropping it early withdraws the job.
struct Ticket {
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
            hired: Cell::new(0),
            hands: RefCell::default(),
            queue: RefCell::default(),
        }))
    }

    /// Gets ready for a task that may use this many hands.
    pub fn begin(&self, hands: usize) {
        self.0.limit.set(hands);
        self.0.stopped.set(false);
        self.0.pause.restart_slice();
    }

    /// Drops the jobs that wait, and tells those that run, which may still return their best so far.
    pub fn stop(&self) {
        self.0.stopped.set(true);
        self.0.queue.take();
        self.stop_hands(|_| true);
    }

    pub fn lose(&self, hand: u32, error: Error) {
        let claim = self
            .0
            .hands
            .borrow_mut()
            .remove(&hand)
            .and_then(|hand| hand.claim);
        if let Some(claim) = claim {
            let _ = claim.output.send(Err(error));
        }
        self.dispatch();
    }

    pub fn largest_hand(&self) -> f64 {
        self.0
            .hands
            .borrow()
            .values()
            .map(|hand| hand.megabytes)
            .fold(0.0, f64::max)
    }

    fn stop_hands(&self, chosen: impl Fn(&Claim) -> bool) {
        for hand in self
            .0
            .hands
            .borrow()
            .values()
            .filter(|hand| hand.claim.as_ref().is_some_and(&chosen))
        {
            hand.port.send(Message::Stop);
        }
    }

    fn dispatch(&self) {
        let mut hands = self.0.hands.borrow_mut();
        let mut queue = self.0.queue.borrow_mut();
        while !queue.is_empty() {
            if hands.len() < self.0.limit.get() && hands.values().all(|hand| hand.claim.is_some()) {
                let number = self.0.hired.replace(self.0.hired.get() + 1);
                hands.insert(number, self.hire(number));
            }
            let Some(hand) = hands.values_mut().find(|hand| hand.claim.is_none()) else {
                return;
            };
            let (Job { name, input }, claim) = queue.pop_front().expect("the queue is not empty");
            hand.port.send(Letter {
                message: Message::Start { name, hands: 0 },
                payload: input,
                port: None,
            });
            hand.claim = Some(claim);
        }
    }

    /// The hand can be given a job at once: the port holds it until the worker has started.
    fn hire(&self, number: u32) -> Hand {
        let (port, far_end) = channel();
        self.0.client.send(Letter {
            port: Some(far_end),
            ..Message::Hire { hand: number }.into()
        });
        self.hand_at(number, port)
    }

    /// Takes on a hand that the page started unasked.
    pub fn adopt(&self, number: u32, port: Port) {
        self.0.hired.set(number + 1);
        self.0
            .hands
            .borrow_mut()
            .insert(number, self.hand_at(number, port));
    }

    fn hand_at(&self, number: u32, port: Port) -> Hand {
        let pool = self.clone();
        let listener = port
            .listen(move |letter| pool.hear(number, letter.expect("last words go to the page")));
        Hand {
            port,
            claim: None,
            megabytes: 0.0,
            _listener: listener,
        }
    }

    fn hear(&self, number: u32, letter: Letter) {
        let mut hands = self.0.hands.borrow_mut();
        let hand = hands
            .get_mut(&number)
            .expect("a lost hand is no longer listened to");
        match letter.message {
            Message::Event(event) => {
                let wanted = hand
                    .claim
                    .as_ref()
                    .filter(|claim| !claim.output.is_canceled());
                let context = wanted.map(|claim| claim.context.clone());
                drop(hands);
                context.inspect(|context| context.report(event));
            }
            Message::Done { outcome, megabytes } => {
                hand.megabytes = megabytes;
                let claim = hand.claim.take().expect("a hand answers each job once");
                drop(hands);
                let _ = claim.output.send(outcome.map(|()| letter.payload));
                self.dispatch();
            }
            _ => unreachable!("a hand sends only events and outputs"),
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
            pool.0.queue.borrow_mut().push_back((
                job,
                Claim {
                    context,
                    output: sender,
                },
            ));
            pool.dispatch();
            let mut ticket = Ticket {
                pool,
                output: receiver,
            };
            (&mut ticket.output)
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

impl Drop for Ticket {
    fn drop(&mut self) {
        self.output.close();
        self.pool
            .0
            .queue
            .borrow_mut()
            .retain(|(_, claim)| !claim.output.is_canceled());
        self.pool.stop_hands(|claim| claim.output.is_canceled());
    }
}
