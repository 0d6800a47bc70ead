use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;
use std::{mem, ptr};

use super::{ffi, optional, text_of, Connection, Direction, Group, Identity, PublicKey, Shared, Transport};
use crate::callback::{self, bytes_at, contain, fallible, hand_over, text_at, value_at};
use crate::error::{check, made};
use crate::{DrainResult, Error};

/// End it with `..Default::default()`, since fields may be added.
#[derive(Clone, Debug, Default)]
pub struct ConnectionOptions<'a> {
    /// For logs and the inspector.
    pub name: Option<&'a str>,
    /// By default, the site's.
    pub pool: Option<&'a str>,
    /// Spelt as in the configuration, whose `[codec]` table is the default.
    pub format: Option<&'a str>,
    /// As `format`.
    pub compression: Option<&'a str>,
    /// As `format`.
    pub cipher: Option<&'a str>,
    /// For "nethernet": the most bytes of a frame in one message, or 0 if the transport cuts and joins.
    pub piece_size: Option<usize>,
    /// The two ends of a native connection must differ.
    pub is_client: bool,
    /// For the server. It makes the connection secure: native, compressed, encrypted and activated, with no further
    /// call. Packets that are sent meanwhile wait for the handshake. The `[handshake]` table is the default.
    pub identity: Option<&'a Identity>,
    /// The same for the client. It implies `is_client`.
    pub server_key: Option<PublicKey>,
}

/// Why a connection ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CloseReason {
    /// A name such as "remote_close".
    pub cause: String,
    /// It names the limit and its setting, where there is one.
    pub detail: String,
    /// That of [`Connection::close_with_code`]: this end's or, for "remote_close", the peer's.
    pub code: u32,
}

/// What a hook does with a packet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It goes on as it is.
    Pass,
    /// These bytes go on instead.
    Replace(Vec<u8>),
    /// It goes no further.
    Cancel,
}

/// For [`Endpoint::remove_hook`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookId(u64);

/// One game thread's connections. Its closures run and are dropped on that thread, so they need not be [`Send`].
/// If the open or packet handler, or a hook, panics, that connection closes with the cause "handler_error".
/// Dropping it closes its connections, and those on their way to it. Do that outside any job or callback, where it
/// would keep itself and its runtime alive for good; and on Windows not in a thread-local's destructor, which runs
/// under the loader's lock.
///
/// It cannot leave its thread:
///
/// ```compile_fail,E0277
/// # let runtime = tickferry::runtime::Runtime::new("").unwrap();
/// let game = runtime.endpoint("main").unwrap();
/// std::thread::spawn(move || game.flush());
/// ```
pub struct Endpoint {
    pub(super) handle: ffi::Handle,
    runtime: Arc<Shared>,
    on_one_thread: PhantomData<*const ()>,
}

impl Endpoint {
    pub(super) fn new(handle: ffi::Handle, runtime: Arc<Shared>) -> Self {
        Self { handle, runtime, on_one_thread: PhantomData }
    }

    /// The codec runs on the game thread until [`Connection::activate`].
    pub fn open(&self, transport: Transport, options: &ConnectionOptions<'_>) -> Result<Connection, Error> {
        let (name, pool) = (optional(options.name)?, optional(options.pool)?);
        let (format, compression, cipher) =
            (optional(options.format)?, optional(options.compression)?, optional(options.cipher)?);
        let given = ffi::ConnectionOptions {
            name: text_of(&name),
            pool: text_of(&pool),
            format: text_of(&format),
            compression: text_of(&compression),
            cipher: text_of(&cipher),
            piece_size: options.piece_size.as_ref().map_or(std::ptr::null(), |size| size),
            is_client: options.is_client.into(),
            identity: options.identity.map_or_else(Default::default, |identity| identity.handle),
            server_key: options.server_key.as_ref().map_or(ptr::null(), |key| &key.0),
            ..Default::default()
        };
        // SAFETY: the call takes the transport, even if it fails.
        let handle = made(|handle| unsafe {
            ffi::tickferry_endpoint_open(self.handle, transport.into_handle(), &given, handle)
        })?;
        Ok(Connection::of(handle))
    }

    /// Delivers packets, events and jobs until the site's budget is spent.
    pub fn drain(&self) -> DrainResult {
        // SAFETY: the handle is live.
        DrainResult::of(|result| unsafe { ffi::tickferry_endpoint_drain(self.handle, ffi::DEFAULT_BUDGET, result) })
    }

    /// As [`drain`](Self::drain), with this budget.
    pub fn drain_for(&self, budget: Duration) -> DrainResult {
        // SAFETY: the handle is live.
        DrainResult::of(|result| unsafe {
            ffi::tickferry_endpoint_drain(self.handle, ffi::nanoseconds(budget), result)
        })
    }

    /// Hands every open batch to its loop. Call it at the end of each tick.
    pub fn flush(&self) -> Result<(), Error> {
        // SAFETY: the handle is live.
        check(unsafe { ffi::tickferry_endpoint_flush(self.handle) }).map(drop)
    }

    /// Replaces the handler of the connections that a listener brings. It comes before their first packet.
    pub fn on_open<F: FnMut(Connection) + 'static>(&self, handler: F) -> Result<(), Error> {
        unsafe extern "C" fn call<F: FnMut(Connection)>(context: ffi::Context, connection: ffi::Handle) -> i32 {
            fallible(|| {
                unsafe { value_at::<RefCell<F>>(context) }.borrow_mut()(Connection::of(connection));
                Ok(0)
            })
        }
        let (context, free) = hand_over(RefCell::new(handler));
        // SAFETY: as for the packet handler.
        check(unsafe { ffi::tickferry_endpoint_on_open(self.handle, call::<F>, context, free) }).map(drop)
    }

    /// Replaces the packet handler. With none, packets wait for [`Connection::receive`].
    pub fn on_packet<F: FnMut(Connection, &[u8]) + 'static>(&self, handler: F) -> Result<(), Error> {
        unsafe extern "C" fn call<F: FnMut(Connection, &[u8])>(
            context: ffi::Context,
            from: ffi::Handle,
            data: *const u8,
            size: usize,
        ) -> i32 {
            fallible(|| {
                unsafe { value_at::<RefCell<F>>(context).borrow_mut()(Connection::of(from), bytes_at(data, size)) };
                Ok(0)
            })
        }
        let (context, free) = hand_over(RefCell::new(handler));
        // SAFETY: the closure stays on this thread, since dropping the endpoint drops it.
        check(unsafe { ffi::tickferry_endpoint_on_packet(self.handle, call::<F>, context, free) }).map(drop)
    }

    /// Replaces the handler that is called once for each connection, after its last packet.
    pub fn on_close<F: FnMut(Connection, CloseReason) + 'static>(&self, handler: F) -> Result<(), Error> {
        unsafe extern "C" fn call<F: FnMut(Connection, CloseReason)>(
            context: ffi::Context,
            gone: ffi::Handle,
            cause: ffi::Text,
            detail: ffi::Text,
        ) {
            let _ = contain(|| unsafe {
                let mut info = ffi::ConnectionInfo::default();
                ffi::tickferry_connection_get_info(gone, &mut info);
                let reason =
                    CloseReason { cause: text_at(cause).into(), detail: text_at(detail).into(), code: info.close_code };
                value_at::<RefCell<F>>(context).borrow_mut()(Connection::of(gone), reason);
            });
        }
        let (context, free) = hand_over(RefCell::new(handler));
        // SAFETY: as for the packet handler.
        check(unsafe { ffi::tickferry_endpoint_on_close(self.handle, call::<F>, context, free) }).map(drop)
    }

    /// Replaces the handler that is called when a connection's congested channel is back at its low watermark.
    pub fn on_writable<F: FnMut(Connection) + 'static>(&self, handler: F) -> Result<(), Error> {
        unsafe extern "C" fn call<F: FnMut(Connection)>(context: ffi::Context, connection: ffi::Handle) {
            let _ = contain(|| unsafe { value_at::<RefCell<F>>(context) }.borrow_mut()(Connection::of(connection)));
        }
        let (context, free) = hand_over(RefCell::new(handler));
        // SAFETY: as for the packet handler.
        check(unsafe { ffi::tickferry_endpoint_on_writable(self.handle, call::<F>, context, free) }).map(drop)
    }

    /// Replaces the handler of the verdicts on [`Connection::send_tracked`]. It gets the tag, and true if the peer has
    /// the packet for its game. False means that this is not known: it may have arrived late.
    pub fn on_receipt<F: FnMut(Connection, u64, bool) + 'static>(&self, handler: F) -> Result<(), Error> {
        unsafe extern "C" fn call<F: FnMut(Connection, u64, bool)>(
            context: ffi::Context,
            to: ffi::Handle,
            tag: u64,
            arrived: i32,
        ) {
            let _ = contain(|| {
                unsafe { value_at::<RefCell<F>>(context) }.borrow_mut()(Connection::of(to), tag, arrived != 0)
            });
        }
        let (context, free) = hand_over(RefCell::new(handler));
        // SAFETY: as for the packet handler.
        check(unsafe { ffi::tickferry_endpoint_on_receipt(self.handle, call::<F>, context, free) }).map(drop)
    }

    /// Adds a hook for outbound or inbound packets: of every type, or only of `types`. A type is a Bedrock packet's id
    /// or, in another format, the first byte.
    pub fn add_hook<F>(&self, direction: Direction, types: Option<&[u16]>, hook: F) -> Result<HookId, Error>
    where
        F: FnMut(Connection, &[u8]) -> Verdict + 'static,
    {
        unsafe extern "C" fn call<F: FnMut(Connection, &[u8]) -> Verdict>(
            context: ffi::Context,
            connection: ffi::Handle,
            data: *const u8,
            size: usize,
            event: ffi::Event,
        ) -> i32 {
            fallible(|| unsafe {
                Ok(
                    match value_at::<RefCell<F>>(context).borrow_mut()(Connection::of(connection), bytes_at(data, size))
                    {
                        Verdict::Pass => 0,
                        Verdict::Replace(bytes) => ffi::tickferry_event_replace(event, bytes.as_ptr(), bytes.len()),
                        Verdict::Cancel => ffi::tickferry_event_cancel(event),
                    },
                )
            })
        }
        let options = ffi::HookOptions {
            types: types.map_or(ptr::null(), <[u16]>::as_ptr),
            type_count: types.map_or(0, <[u16]>::len),
            ..Default::default()
        };
        let (context, free) = hand_over(RefCell::new(hook));
        let mut id = 0;
        // SAFETY: as for the packet handler.
        check(unsafe {
            ffi::tickferry_endpoint_add_hook(self.handle, direction as i32, call::<F>, context, free, &options, &mut id)
        })?;
        Ok(HookId(id))
    }

    /// False if there is no such hook.
    pub fn remove_hook(&self, hook: HookId) -> bool {
        // SAFETY: the handle is live.
        unsafe { ffi::tickferry_endpoint_remove_hook(self.handle, hook.0) == 1 }
    }

    /// A group with no members yet.
    pub fn group(&self) -> Result<Group, Error> {
        // SAFETY: the handle is live.
        let handle = made(|handle| unsafe { ffi::tickferry_group_create(self.handle, handle) })?;
        Ok(Group::of(handle))
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        // Inside a callback, a call on one of its connections may be on the stack. The runtime must then stay, or
        // another thread could drop this one's closures with it.
        // SAFETY: this is the game thread, and no call of the library is on its stack.
        if callback::is_inside() || unsafe { ffi::tickferry_endpoint_release(self.handle) } != 0 {
            mem::forget(Arc::clone(&self.runtime));
        }
    }
}
