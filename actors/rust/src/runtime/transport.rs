use std::io;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Mutex;
use std::time::Duration;

use super::{ffi, Reliability};
use crate::callback::{bytes_at, fallible, hand_over, lock, value_at};
use crate::error::{c_message, check, made};
use crate::Error;

/// Your own way to carry one connection's frames, whole. An error or a panic closes the connection.
pub trait Carrier: Send + 'static {
    /// Whether a worker may call it. Otherwise the game thread does, at a cost to the tick.
    const WORKER_MAY_SEND: bool = false;
    /// Whether frames come from [`receive`](Self::receive), and not from [`Inlet::feed`].
    const POLLED: bool = false;
    /// Whether it honours [`FeedResult::Paused`].
    const CAN_PAUSE: bool = false;

    /// Asked once. The peer's, such as `203.0.113.7:5000` or `[2001:db8::7]:5000`.
    fn address(&self) -> String {
        String::new()
    }
    /// Once, before any frame is sent.
    fn start(&mut self, _inlet: Inlet) -> io::Result<()> {
        Ok(())
    }
    /// Takes a copy without blocking. After false, call [`Inlet::writable`], and the frame is offered again.
    fn send(&mut self, frame: &[u8], reliability: Reliability) -> io::Result<bool>;
    /// The library sends through this one. Override it if channels can pass one another, or be full one at a time.
    /// Order must hold within each.
    fn send_on(&mut self, _channel: u8, frame: &[u8], reliability: Reliability) -> io::Result<bool> {
        self.send(frame, reliability)
    }
    /// After each batch's frames.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
    /// Only if frames can pass one another: from now on, none may pass the reliable ones sent so far.
    fn barrier(&mut self) -> io::Result<()> {
        Ok(())
    }
    /// On the game thread: puts the next frame in `frame`, which is empty, or returns false.
    fn receive(&mut self, _frame: &mut Vec<u8>) -> io::Result<bool> {
        Ok(false)
    }
    /// There is room for frames again.
    fn resume(&mut self) -> io::Result<()> {
        Ok(())
    }
    /// Once, after the last send. What was taken should still be delivered.
    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What [`Endpoint::open`](super::Endpoint::open) makes a connection of. Any thread.
pub struct Transport {
    handle: ffi::Handle,
}

/// The carrier, and the last frame that it received.
type Held<C> = Mutex<(C, Vec<u8>)>;

/// # Safety
/// `context` is a `Held<C>`.
unsafe fn with<C: Carrier>(context: ffi::Context, call: impl FnOnce(&mut C, &mut Vec<u8>) -> io::Result<bool>) -> i32 {
    fallible(|| {
        let (carrier, frame) = &mut *lock(unsafe { value_at::<Held<C>>(context) });
        call(carrier, frame).map(i32::from).map_err(|error| error.to_string())
    })
}

unsafe extern "C" fn start<C: Carrier>(context: ffi::Context, handle: ffi::Handle) -> i32 {
    unsafe { with::<C>(context, |carrier, _| carrier.start(Inlet { handle }).map(|()| true)) }
}

unsafe extern "C" fn send_on<C: Carrier>(
    context: ffi::Context,
    channel: u8,
    data: *const u8,
    size: usize,
    reliability: i32,
) -> i32 {
    let reliability = match reliability {
        1 => Reliability::Reliable,
        2 => Reliability::UnreliableSequenced,
        3 => Reliability::Unreliable,
        _ => Reliability::ReliableOrdered,
    };
    unsafe { with::<C>(context, |carrier, _| carrier.send_on(channel, bytes_at(data, size), reliability)) }
}

unsafe extern "C" fn receive<C: Carrier>(context: ffi::Context, data: *mut *const u8, size: *mut usize) -> i32 {
    unsafe {
        with::<C>(context, |carrier, frame| {
            frame.clear();
            let found = carrier.receive(frame);
            (*data, *size) = (frame.as_ptr(), frame.len());
            found
        })
    }
}

/// The callback for a method that takes and gives nothing.
macro_rules! step {
    ($method:ident) => {{
        unsafe extern "C" fn call<C: Carrier>(context: ffi::Context) -> i32 {
            unsafe { with::<C>(context, |carrier, _| carrier.$method().map(|()| true)) }
        }
        Some(call::<C>)
    }};
}

impl Transport {
    /// Over your own carrier.
    pub fn new<C: Carrier>(carrier: C) -> Result<Self, Error> {
        let address = c_message(&carrier.address());
        let (context, free) = hand_over::<Held<C>>(Mutex::new((carrier, Vec::new())));
        let callbacks = ffi::TransportCallbacks {
            context,
            free,
            worker_may_send: C::WORKER_MAY_SEND.into(),
            worker_may_free: C::WORKER_MAY_SEND.into(),
            start: Some(start::<C>),
            send_on: Some(send_on::<C>),
            flush: step!(flush),
            barrier: step!(barrier),
            receive: if C::POLLED { Some(receive::<C>) } else { None },
            resume: if C::CAN_PAUSE { step!(resume) } else { None },
            close: step!(close),
            address: address.as_ptr(),
            ..Default::default()
        };
        // SAFETY: the carrier is `Send`, and behind a lock.
        made(|handle| unsafe { ffi::tickferry_transport_create(&callbacks, handle) }).map(Self::of)
    }

    /// Two transports joined in memory, for tests and for a client inside the server's process.
    pub fn pair() -> Result<(Self, Self), Error> {
        let mut handle = ffi::Handle::default();
        // SAFETY: it only writes the two handles.
        let first = made(|first| unsafe { ffi::tickferry_transport_create_pair(first, &mut handle) })?;
        Ok((Self::of(first), Self::of(handle)))
    }

    pub(super) fn of(handle: ffi::Handle) -> Self {
        Self { handle }
    }

    pub(super) fn into_handle(self) -> ffi::Handle {
        ManuallyDrop::new(self).handle
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { ffi::tickferry_transport_destroy(self.handle) };
    }
}

/// What became of a frame.
#[must_use = "after `Paused`, the frame is lost unless it is fed again"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FeedResult {
    /// It was copied.
    Accepted,
    /// Feed it again after [`Carrier::resume`].
    Paused,
    /// The connection has ended.
    Closed,
}

/// A carrier's way into its connection. Any thread, and no call blocks. It may outlive the runtime.
pub struct Inlet {
    handle: ffi::Handle,
}

// SAFETY, for each call below: the handle is live, and what is passed is copied.
impl Inlet {
    /// One whole frame.
    pub fn feed(&self, frame: &[u8]) -> Result<FeedResult, Error> {
        Ok(match check(unsafe { ffi::tickferry_inlet_feed(self.handle, frame.as_ptr(), frame.len()) })? {
            0 => FeedResult::Accepted,
            1 => FeedResult::Paused,
            _ => FeedResult::Closed,
        })
    }

    /// The other end has left. Frames fed before are still delivered.
    pub fn closed(&self) {
        unsafe { ffi::tickferry_inlet_close(self.handle, ptr::null()) };
    }

    /// As [`closed`](Self::closed), with the cause "transport_error".
    pub fn failed(&self, why: &str) {
        unsafe { ffi::tickferry_inlet_close(self.handle, c_message(why).as_ptr()) };
    }

    /// A send is worth trying again.
    pub fn writable(&self) {
        unsafe { ffi::tickferry_inlet_writable(self.handle) };
    }

    /// Bytes that were taken, and that the other end does not have yet. They count against the send limits.
    pub fn set_backlog(&self, bytes: usize) {
        unsafe { ffi::tickferry_inlet_set_backlog(self.handle, bytes) };
    }

    /// For [`Connection::info`](super::Connection::info). `loss` is from 0 to 1.
    pub fn set_quality(&self, rtt: Duration, loss: f64) {
        unsafe { ffi::tickferry_inlet_set_quality(self.handle, ffi::nanoseconds(rtt), loss) };
    }
}

impl Drop for Inlet {
    fn drop(&mut self) {
        unsafe { ffi::tickferry_inlet_release(self.handle) };
    }
}
