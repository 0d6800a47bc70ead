use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::atomic::Ordering;
use std::sync::Mutex;
use std::time::Duration;

use super::{drops, ffi, Transport};
use crate::callback::{fallible, hand_over, lock, text_at, value_at};
use crate::error::{c_message, check, made};
use crate::shutdown::WITH_THREADS;
use crate::Error;

/// Zero is each field's default. End it with `..Default::default()`, since fields may be added.
#[derive(Clone, Copy, Debug, Default)]
pub struct EnetOptions {
    /// By default 4,095, which is ENet's own limit.
    pub max_connections: usize,
    /// By default 20 MiB.
    pub max_frame: usize,
    /// For connecting, and for a silent peer; by default ten seconds.
    pub timeout: Duration,
    /// 1 to 32; by default 4. A connection has the smaller number of its two ends.
    pub channels: usize,
}

/// One UDP socket that speaks ENet, and its I/O thread. Any thread.
///
/// Dropping it flushes its connections, delivers what they have sent, for a few seconds at most, and joins the thread.
/// If one is open on another game thread, all that waits for that thread as a [`Runtime`](super::Runtime)'s drop does.
pub struct EnetHost {
    handle: ffi::Handle,
}

impl EnetHost {
    /// Takes connections. Port 0 picks a free one.
    pub fn listen(address: SocketAddrV4, options: EnetOptions) -> Result<Self, Error> {
        Self::create(address, options, Default::default())
    }

    /// As [`listen`](Self::listen), but `admit` is asked about each new peer, on the I/O thread, so it must be quick.
    /// False, or a panic, refuses that peer, which never reaches [`accept`](Self::accept).
    pub fn listen_admitting<F>(address: SocketAddrV4, options: EnetOptions, admit: F) -> Result<Self, Error>
    where
        F: FnMut(SocketAddrV4) -> bool + Send + 'static,
    {
        unsafe extern "C" fn call<F: FnMut(SocketAddrV4) -> bool>(context: ffi::Context, peer: ffi::Text) -> i32 {
            fallible(|| unsafe {
                Ok(text_at(peer).parse().map_or(0, |peer| lock(value_at::<Mutex<F>>(context))(peer).into()))
            })
        }
        let (context, free) = hand_over(Mutex::new(admit));
        Self::create(address, options, ffi::EnetOptions { admit: Some(call::<F>), context, free, ..Default::default() })
    }

    /// Only makes connections, from this local address.
    pub fn client(local: Ipv4Addr, options: EnetOptions) -> Result<Self, Error> {
        Self::create(SocketAddrV4::new(local, 0), options, ffi::EnetOptions { client_only: 1, ..Default::default() })
    }

    fn create(address: SocketAddrV4, options: EnetOptions, rest: ffi::EnetOptions) -> Result<Self, Error> {
        let given = ffi::EnetOptions {
            max_connections: options.max_connections,
            max_frame: options.max_frame,
            timeout: ffi::nanoseconds(options.timeout),
            channels: options.channels,
            ..rest
        };
        let host = c_message(&address.ip().to_string());
        // A host that a callback has dropped may still hold the port.
        drops::join_helpers();
        // SAFETY: the text is copied, and a closure is `Send` and behind a lock.
        let handle =
            made(|handle| unsafe { ffi::tickferry_enet_create(host.as_ptr(), address.port(), &given, handle) })?;
        WITH_THREADS.fetch_add(1, Ordering::Relaxed);
        Ok(Self { handle })
    }

    /// The port in use.
    pub fn port(&self) -> u16 {
        // SAFETY: the handle is live.
        unsafe { ffi::tickferry_enet_port(self.handle) }.try_into().unwrap_or(0)
    }

    /// The next peer that has connected. It does not block.
    pub fn accept(&self) -> Result<Option<Transport>, Error> {
        let mut handle = ffi::Handle::default();
        // SAFETY: the handle is live.
        let found = check(unsafe { ffi::tickferry_enet_accept(self.handle, &mut handle) })?;
        Ok((found != 0).then(|| Transport::of(handle)))
    }

    /// Returns at once. If there is no answer, the connection ends with the cause "transport_error".
    pub fn connect(&self, server: SocketAddrV4) -> Result<Transport, Error> {
        let host = c_message(&server.ip().to_string());
        // SAFETY: the handle is live, and the text is copied.
        made(|handle| unsafe { ffi::tickferry_enet_connect(self.handle, host.as_ptr(), server.port(), handle) })
            .map(Transport::of)
    }
}

impl Drop for EnetHost {
    fn drop(&mut self) {
        drops::end_enet_host(self.handle);
    }
}
