//! The workers of one engine, and the orders that wait for them.
//!
//! Everything that can happen arrives as a [`Signal`] in one queue, so nothing here runs inside anything else. Every
//! order is answered exactly once, whatever becomes of the workers.

use super::wire::{Letter, Message, Port, channel};
use super::worker::{Program, Worker};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender};
use futures::channel::oneshot;
use isocline::error::{Error, Result};
use isocline::work::{Event, Job};
use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

/// How long stopped workers have to hand in their best so far.
const GRACE: Duration = Duration::from_secs(1);
/// How long hands are kept for the next task. Only ending a worker gives its memory back.
const IDLE: Duration = Duration::from_secs(20);

/// How many hands start together with the conductor, and not after it.
const FIRST_HANDS: usize = 2;

pub struct Order {
    pub number: u64,
    pub job: Job,
    pub watcher: Box<dyn Fn(Event)>,
    pub output: oneshot::Sender<Result<Vec<u8>>>,
}

pub enum Signal {
    Order(Order),
    Stop {
        order: u64,
    },
    /// The grace after Stop is over. Hands go first, since ending the conductor loses the stages that it keeps.
    Overdue {
        order: u64,
        hands_ended: bool,
    },
    Idle {
        since_order: u64,
    },
    /// From the worker with this serial number, which may have been ended since.
    Heard(u64, Result<Letter>),
    Close,
}

pub struct Crew {
    limit: usize,
    signals: UnboundedSender<Signal>,
    megabytes: Rc<Cell<f64>>,
    waiting: VecDeque<Order>,
    current: Option<Order>,
    latest_order: u64,
    workers_started: u64,
    conductor: Option<(u64, Worker)>,
    /// By serial number, each with the number by which the conductor knows it.
    hands: BTreeMap<u64, (u32, Worker)>,
}

impl Crew {
    pub fn new(limit: usize, signals: UnboundedSender<Signal>, megabytes: Rc<Cell<f64>>) -> Self {
        let (waiting, hands) = Default::default();
        Self {
            limit,
            signals,
            megabytes,
            waiting,
            current: None,
            latest_order: 0,
            workers_started: 0,
            conductor: None,
            hands,
        }
    }

    pub async fn work(mut self, mut signals: UnboundedReceiver<Signal>) {
        while let Some(signal) = signals.next().await {
            match signal {
                Signal::Order(order) => self.waiting.push_back(order),
                Signal::Stop { order } if self.is_running(order) => {
                    self.tell_conductor(Message::Stop);
                    self.after(
                        GRACE,
                        Signal::Overdue {
                            order,
                            hands_ended: false,
                        },
                    );
                }
                Signal::Stop { order } => self.waiting.retain(|waiting| waiting.number != order),
                Signal::Overdue { order, hands_ended } if self.is_running(order) => {
                    if hands_ended || self.hands.is_empty() {
                        self.lose_conductor(Error::stopped());
                    } else {
                        self.end_hands();
                        self.after(
                            GRACE,
                            Signal::Overdue {
                                order,
                                hands_ended: true,
                            },
                        );
                    }
                }
                Signal::Idle { since_order } if since_order == self.latest_order => {
                    self.end_hands()
                }
                Signal::Overdue { .. } | Signal::Idle { .. } => {}
                Signal::Heard(serial, letter) => self.hear(serial, letter).await,
                Signal::Close => return,
            }
            while self.current.is_none()
                && let Some(order) = self.waiting.pop_front()
            {
                if let Err(error) = self.begin(order).await {
                    self.finish(Err(error));
                }
            }
        }
    }

    fn is_running(&self, order: u64) -> bool {
        self.current
            .as_ref()
            .is_some_and(|current| current.number == order)
    }

    async fn begin(&mut self, mut order: Order) -> Result<()> {
        let message = Message::Start {
            name: order.job.name.clone(),
            hands: self.limit,
        };
        let letter = Letter {
            message,
            payload: std::mem::take(&mut order.job.input),
            port: None,
        };
        self.latest_order = order.number;
        self.current = Some(order);
        if self.conductor.is_none() {
            self.conductor = Some(self.start_worker(None).await?);
            for hand in 0..self.limit.min(FIRST_HANDS) as u32 {
                let (port, far_end) = channel();
                let (serial, worker) = self.start_worker(Some(far_end)).await?;
                self.hands.insert(serial, (hand, worker));
                self.tell_conductor(Letter {
                    port: Some(port),
                    ..Message::Hired { hand }.into()
                });
            }
        }
        self.tell_conductor(letter);
        Ok(())
    }

    fn finish(&mut self, output: Result<Vec<u8>>) {
        if let Some(order) = self.current.take() {
            let _ = order.output.send(output);
            if !self.hands.is_empty() {
                self.after(
                    IDLE,
                    Signal::Idle {
                        since_order: order.number,
                    },
                );
            }
        }
    }

    async fn hear(&mut self, serial: u64, letter: Result<Letter>) {
        let from_conductor = self
            .conductor
            .as_ref()
            .is_some_and(|(known, _)| *known == serial);
        match letter {
            Ok(letter) if from_conductor => self.obey(letter).await,
            Err(error) if from_conductor => self.lose_conductor(error),
            Err(error) => {
                if let Some((hand, _)) = self.hands.remove(&serial) {
                    self.tell_conductor(Message::Lost { hand, error });
                }
            }
            Ok(_) => {}
        }
    }

    async fn obey(
        &mut self,
        Letter {
            message,
            payload,
            port,
        }: Letter,
    ) {
        match message {
            Message::Event(event) => drop(
                self.current
                    .as_ref()
                    .inspect(|order| (order.watcher)(event)),
            ),
            Message::Done { outcome, megabytes } => {
                self.megabytes.set(megabytes);
                self.finish(outcome.map(|()| payload));
            }
            Message::Hire { hand } => match self.start_worker(port).await {
                Ok((serial, worker)) => drop(self.hands.insert(serial, (hand, worker))),
                Err(error) => self.tell_conductor(Message::Lost { hand, error }),
            },
            Message::Start { .. }
            | Message::Stop
            | Message::Hired { .. }
            | Message::Lost { .. } => {
                unreachable!("only clients send these")
            }
        }
    }

    async fn start_worker(&mut self, port: Option<Port>) -> Result<(u64, Worker)> {
        self.workers_started += 1;
        let serial = self.workers_started;
        let signals = self.signals.clone();
        let receive = move |letter| drop(signals.unbounded_send(Signal::Heard(serial, letter)));
        Ok((
            serial,
            Worker::start(&Program::get().await?, port, receive)?,
        ))
    }

    fn tell_conductor(&self, letter: impl Into<Letter>) {
        if let Some((_, conductor)) = &self.conductor {
            conductor.send(letter);
        }
    }

    fn end_hands(&mut self) {
        for (hand, _) in std::mem::take(&mut self.hands).into_values() {
            self.tell_conductor(Message::Lost {
                hand,
                error: Error::stopped(),
            });
        }
    }

    fn lose_conductor(&mut self, error: Error) {
        self.conductor = None;
        self.hands.clear();
        self.finish(Err(error));
    }

    fn after(&self, delay: Duration, signal: Signal) {
        let signals = self.signals.clone();
        leptos::prelude::set_timeout(move || drop(signals.unbounded_send(signal)), delay);
    }
}
