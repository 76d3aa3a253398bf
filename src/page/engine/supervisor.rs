//! The workers of one engine, and the requests that wait for them.
//!
//! Everything that can happen arrives as a [`Signal`] in one queue, so nothing here runs inside anything else. Every
//! request is answered exactly once, whatever becomes of the workers.

use super::wire::{Envelope, Message, Port, channel};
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

/// How long stopped workers have to return their best so far.
const GRACE: Duration = Duration::from_secs(1);
/// How long the pool is kept for the next task. Only ending a worker gives its memory back.
const IDLE: Duration = Duration::from_secs(20);

/// How many pool workers start together with the coordinator, which spares a first run the wait for them.
const FIRST_POOL_SIZE: usize = 2;

pub struct Request {
    pub number: u64,
    pub job: Job,
    pub watcher: Box<dyn Fn(Event)>,
    pub output: oneshot::Sender<Result<Vec<u8>>>,
}

pub enum Signal {
    Request(Request),
    Stop {
        request: u64,
    },
    /// The grace after Stop is over. The pool goes first, since ending the coordinator loses the stages that it keeps.
    Overdue {
        request: u64,
        pool_ended: bool,
    },
    Idle {
        since_request: u64,
    },
    /// From the worker with this serial number, which may have been ended since.
    Received(u64, Result<Envelope>),
    Close,
}

pub struct Supervisor {
    limit: usize,
    signals: UnboundedSender<Signal>,
    megabytes: Rc<Cell<f64>>,
    waiting: VecDeque<Request>,
    current: Option<Request>,
    latest_request: u64,
    workers_started: u64,
    coordinator: Option<(u64, Worker)>,
    /// By serial number, each with the number by which the coordinator knows it.
    pool: BTreeMap<u64, (u32, Worker)>,
}

impl Supervisor {
    pub fn new(limit: usize, signals: UnboundedSender<Signal>, megabytes: Rc<Cell<f64>>) -> Self {
        Self {
            limit,
            signals,
            megabytes,
            waiting: VecDeque::new(),
            current: None,
            latest_request: 0,
            workers_started: 0,
            coordinator: None,
            pool: BTreeMap::new(),
        }
    }

    pub async fn work(mut self, mut signals: UnboundedReceiver<Signal>) {
        while let Some(signal) = signals.next().await {
            match signal {
                Signal::Request(request) => self.waiting.push_back(request),
                Signal::Stop { request } => self.stop(request),
                Signal::Overdue {
                    request,
                    pool_ended,
                } if self.is_running(request) => {
                    self.force_stop(request, pool_ended);
                }
                Signal::Idle { since_request } if since_request == self.latest_request => {
                    self.end_pool()
                }
                Signal::Overdue { .. } | Signal::Idle { .. } => {}
                Signal::Received(serial, envelope) => self.receive(serial, envelope).await,
                Signal::Close => return,
            }
            while self.current.is_none()
                && let Some(request) = self.waiting.pop_front()
            {
                if let Err(error) = self.begin(request).await {
                    self.finish(Err(error));
                }
            }
        }
    }

    fn is_running(&self, request: u64) -> bool {
        self.current
            .as_ref()
            .is_some_and(|current| current.number == request)
    }

    fn stop(&mut self, request: u64) {
        if self.is_running(request) {
            self.tell_coordinator(Message::Stop);
            let pool_ended = false;
            self.after(
                GRACE,
                Signal::Overdue {
                    request,
                    pool_ended,
                },
            );
        } else {
            self.waiting.retain(|waiting| waiting.number != request);
        }
    }

    fn force_stop(&mut self, request: u64, pool_ended: bool) {
        if pool_ended || self.pool.is_empty() {
            self.lose_coordinator(Error::stopped());
        } else {
            self.end_pool();
            let pool_ended = true;
            self.after(
                GRACE,
                Signal::Overdue {
                    request,
                    pool_ended,
                },
            );
        }
    }

    async fn begin(&mut self, mut request: Request) -> Result<()> {
        let message = Message::Start {
            name: request.job.name.clone(),
            pool_size: self.limit,
        };
        let envelope = Envelope {
            message,
            payload: std::mem::take(&mut request.job.input),
            port: None,
        };
        self.latest_request = request.number;
        self.current = Some(request);
        if self.coordinator.is_none() {
            self.coordinator = Some(self.start_worker(None).await?);
            for number in 0..self.limit.min(FIRST_POOL_SIZE) as u32 {
                let (port, far_end) = channel();
                let (serial, worker) = self.start_worker(Some(far_end)).await?;
                self.pool.insert(serial, (number, worker));
                self.tell_coordinator(Envelope {
                    port: Some(port),
                    ..Message::Spawned { worker: number }.into()
                });
            }
        }
        self.tell_coordinator(envelope);
        Ok(())
    }

    fn finish(&mut self, output: Result<Vec<u8>>) {
        if let Some(request) = self.current.take() {
            let _ = request.output.send(output);
            if !self.pool.is_empty() {
                self.after(
                    IDLE,
                    Signal::Idle {
                        since_request: request.number,
                    },
                );
            }
        }
    }

    async fn receive(&mut self, serial: u64, envelope: Result<Envelope>) {
        let from_coordinator = self
            .coordinator
            .as_ref()
            .is_some_and(|(known, _)| *known == serial);
        match envelope {
            Ok(envelope) if from_coordinator => self.handle(envelope).await,
            Err(error) if from_coordinator => self.lose_coordinator(error),
            Err(error) => {
                if let Some((number, _)) = self.pool.remove(&serial) {
                    self.tell_coordinator(Message::Lost {
                        worker: number,
                        error,
                    });
                }
            }
            Ok(_) => {}
        }
    }

    async fn handle(
        &mut self,
        Envelope {
            message,
            payload,
            port,
        }: Envelope,
    ) {
        match message {
            Message::Event(event) => {
                if let Some(request) = &self.current {
                    (request.watcher)(event);
                }
            }
            Message::Done { outcome, megabytes } => {
                self.megabytes.set(megabytes);
                self.finish(outcome.map(|()| payload));
            }
            Message::Spawn { worker: number } => match self.start_worker(port).await {
                Ok((serial, worker)) => drop(self.pool.insert(serial, (number, worker))),
                Err(error) => self.tell_coordinator(Message::Lost {
                    worker: number,
                    error,
                }),
            },
            Message::Start { .. }
            | Message::Stop
            | Message::Spawned { .. }
            | Message::Lost { .. } => {
                unreachable!("only clients send these")
            }
            Message::HoldsLock => unreachable!("a `Worker` takes this itself"),
        }
    }

    async fn start_worker(&mut self, port: Option<Port>) -> Result<(u64, Worker)> {
        self.workers_started += 1;
        let serial = self.workers_started;
        let signals = self.signals.clone();
        let receive =
            move |envelope| drop(signals.unbounded_send(Signal::Received(serial, envelope)));
        Ok((
            serial,
            Worker::start(&Program::get().await?, port, receive)?,
        ))
    }

    fn tell_coordinator(&self, envelope: impl Into<Envelope>) {
        if let Some((_, coordinator)) = &self.coordinator {
            coordinator.send(envelope);
        }
    }

    fn end_pool(&mut self) {
        for (number, _) in std::mem::take(&mut self.pool).into_values() {
            self.tell_coordinator(Message::Lost {
                worker: number,
                error: Error::stopped(),
            });
        }
    }

    fn lose_coordinator(&mut self, error: Error) {
        self.coordinator = None;
        self.pool.clear();
        self.finish(Err(error));
    }

    fn after(&self, delay: Duration, signal: Signal) {
        let signals = self.signals.clone();
        leptos::prelude::set_timeout(move || drop(signals.unbounded_send(signal)), delay);
    }
}
