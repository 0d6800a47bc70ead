use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use super::{drops, ffi, optional, text_of, Connection, Group, Identity, PublicKey, SendOptions, Shared, Transport};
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

/// One game thread's connections. Its closures run and are dropped on that thread, so they need not be [`Send`].
/// If the open or packet handler, or a hook, panics, that connection closes with the cause "handler_error".
///
/// Dropping it closes its connections, and those on their way to it, behind all that was sent. It waits up to two
/// seconds for transports that need this thread. On Windows, do not drop it in a thread-local's destructor, which runs
/// under the loader's lock.
///
/// It cannot leave its thread, so a bare hook reaches it through a [`GameLocal`](super::GameLocal):
///
/// ```compile_fail,E0277
/// # let runtime = tickferry::runtime::Runtime::new("").unwrap();
/// let game = runtime.endpoint("main").unwrap();
/// std::thread::spawn(move || game.flush());
/// ```
pub struct Endpoint {
    pub(super) handle: ffi::Handle,
    runtime: Option<Arc<Shared>>, // until it is dropped
    on_one_thread: PhantomData<*const ()>,
}

impl Endpoint {
    pub(super) fn new(handle: ffi::Handle, site: ffi::Handle, runtime: Arc<Shared>) -> Self {
        drops::note_endpoint(runtime.0, site, handle);
        Self { handle, runtime: Some(runtime), on_one_thread: PhantomData }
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
        self.drain_within(ffi::DEFAULT_BUDGET)
    }

    /// As [`drain`](Self::drain), with this budget.
    pub fn drain_for(&self, budget: Duration) -> DrainResult {
        self.drain_within(ffi::nanoseconds(budget))
    }

    fn drain_within(&self, budget: i64) -> DrainResult {
        // SAFETY: the handle is live.
        drops::after_tick(DrainResult::of(|result| unsafe {
            ffi::tickferry_endpoint_drain(self.handle, budget, result)
        }))
    }

    /// Hands every open batch to its loop. Call it at the end of each tick.
    pub fn flush(&self) -> Result<(), Error> {
        // SAFETY: the handle is live.
        drops::after_tick(check(unsafe { ffi::tickferry_endpoint_flush(self.handle) }).map(drop))
    }

    /// A send to each recipient, but a packet of `limits.broadcast_threshold` bytes or more is copied and compressed
    /// once. Returns for how many it was queued. After an error, nothing was sent.
    pub fn broadcast(&self, recipients: &[Connection], packet: &[u8]) -> Result<usize, Error> {
        self.broadcast_with(recipients, packet, SendOptions::default())
    }

    /// As [`broadcast`](Self::broadcast).
    pub fn broadcast_with(
        &self,
        recipients: &[Connection],
        packet: &[u8],
        options: SendOptions,
    ) -> Result<usize, Error> {
        let (handles, count) = (recipients.as_ptr().cast(), recipients.len());
        // SAFETY: the handle is live, and a connection is laid out as its handle.
        drops::after_call(check(unsafe {
            ffi::tickferry_endpoint_broadcast(
                self.handle,
                handles,
                count,
                packet.as_ptr(),
                packet.len(),
                &options.for_c(),
            )
        }))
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
        drops::end_endpoint(self.handle, self.runtime.take());
    }
}
