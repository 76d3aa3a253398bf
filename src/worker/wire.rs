//! What the page, the coordinator and its pool of workers say to each other. Both programs include this file.
//!
//! A message travels as `[header, payload, port?]`, all transferred rather than copied. A worker's script also posts two
//! bare values, which need no allocation in its memory and no agreement between builds: a string reports a fault, and
//! `null` is [`Message::HoldsLock`].

use isocline::error::{Error, Result};
use isocline::work::{Event, decode, encode};
use js_sys::{Array, Uint8Array};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use web_sys::{MessageChannel, MessageEvent};

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// Run the task in the payload, with a pool of up to this many workers. A worker has one task at a time.
    Start {
        name: String,
        pool_size: usize,
    },
    Stop,
    Event(Event),
    /// The output is the payload. `megabytes` is the memory of the largest worker that took part.
    Done {
        outcome: Result<()>,
        megabytes: f64,
    },
    /// From the coordinator to the page: start a pool worker that serves the attached port.
    Spawn {
        worker: u32,
    },
    /// From the page to a new coordinator: a pool worker was started with it, at the other end of the attached port.
    Spawned {
        worker: u32,
    },
    /// From the page to the coordinator: this pool worker is gone, and its job, if any, ends in this error.
    Lost {
        worker: u32,
        error: Error,
    },
    /// From any worker to the page: it holds its Web Lock, whose release will mean that it has ended.
    HoldsLock,
}

pub struct Envelope {
    pub message: Message,
    pub payload: Vec<u8>,
    pub port: Option<Port>,
}

impl From<Message> for Envelope {
    fn from(message: Message) -> Self {
        Self {
            message,
            payload: Vec::new(),
            port: None,
        }
    }
}

#[wasm_bindgen]
extern "C" {
    /// Whatever messages go through: a worker, a worker's own scope, or one end of a channel.
    #[derive(Clone)]
    pub type Port;

    #[wasm_bindgen(method, js_name = postMessage)]
    pub fn post(this: &Port, message: &JsValue, transfer: &Array);

    #[wasm_bindgen(method, setter = onmessage)]
    fn set_listener(this: &Port, listener: &JsValue);
}

/// The two ends of a new channel.
pub fn channel() -> (Port, Port) {
    let channel = MessageChannel::new().expect("pages and workers can make channels");
    (
        channel.port1().unchecked_into(),
        channel.port2().unchecked_into(),
    )
}

impl Port {
    pub fn send(&self, envelope: impl Into<Envelope>) {
        let Envelope {
            message,
            payload,
            port,
        } = envelope.into();
        let header = Uint8Array::from(&encode(&message)[..]);
        let payload = Uint8Array::from(&payload[..]);
        let parts = Array::of2(&header, &payload);
        let transfer = Array::of2(&header.buffer(), &payload.buffer());
        if let Some(port) = port {
            parts.push(&port);
            transfer.push(&port);
        }
        self.post(&parts, &transfer);
    }

    /// Passes on each envelope, or the other side's fault as an error, until the listener is dropped.
    pub fn listen(&self, receive: impl Fn(Result<Envelope>) + 'static) -> Listener {
        let closure = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            receive(open(event.data()))
        });
        self.set_listener(closure.as_ref());
        Listener {
            port: self.clone(),
            _closure: closure,
        }
    }
}

fn open(data: JsValue) -> Result<Envelope> {
    if let Some(fault) = data.as_string() {
        return Err(Error::new(fault));
    }
    if data.is_null() {
        return Ok(Message::HoldsLock.into());
    }
    let parts: Array = data.unchecked_into();
    let bytes = |index| parts.get(index).unchecked_into::<Uint8Array>().to_vec();
    let port = (parts.length() > 2).then(|| parts.get(2).unchecked_into());
    Ok(Envelope {
        message: decode(&bytes(0))?,
        payload: bytes(1),
        port,
    })
}

pub struct Listener {
    port: Port,
    _closure: Closure<dyn Fn(MessageEvent)>,
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.port.set_listener(&JsValue::NULL);
    }
}
