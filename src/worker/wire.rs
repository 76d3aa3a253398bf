//! What the page, the conductor and its hands say to each other. Both programs include this file.
//!
//! A message travels as `[header, payload, port?]`, all transferred rather than copied. A bare string is a worker's
//! last words: it needs no allocation in the worker's memory and no agreement between builds.

use isocline::error::{Error, Result};
use isocline::work::{Event, decode, encode};
use js_sys::{Array, Uint8Array};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use web_sys::{MessageChannel, MessageEvent};

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// Run the task in the payload, with up to this many hands. A worker has one task at a time.
    Start {
        name: String,
        hands: usize,
    },
    Stop,
    Event(Event),
    /// The output is the payload. `megabytes` is the memory of the largest worker that took part.
    Done {
        outcome: Result<()>,
        megabytes: f64,
    },
    /// From the conductor to the page: start a hand that serves the attached port.
    Hire {
        hand: u32,
    },
    /// From the page to a new conductor: a hand that was started with it is at the other end of the attached port.
    Hired {
        hand: u32,
    },
    /// From the page to the conductor: this hand is gone, and its job, if any, ends in this error.
    Lost {
        hand: u32,
        error: Error,
    },
}

pub struct Letter {
    pub message: Message,
    pub payload: Vec<u8>,
    pub port: Option<Port>,
}

impl From<Message> for Letter {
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
    pub fn send(&self, letter: impl Into<Letter>) {
        let Letter {
            message,
            payload,
            port,
        } = letter.into();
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

    /// Hands over each letter, or the other side's last words as an error, until the listener is dropped.
    pub fn listen(&self, receive: impl Fn(Result<Letter>) + 'static) -> Listener {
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

fn open(data: JsValue) -> Result<Letter> {
    if let Some(last_words) = data.as_string() {
        return Err(Error::new(last_words));
    }
    let parts: Array = data.unchecked_into();
    let bytes = |index| parts.get(index).unchecked_into::<Uint8Array>().to_vec();
    let port = (parts.length() > 2).then(|| parts.get(2).unchecked_into());
    Ok(Letter {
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
