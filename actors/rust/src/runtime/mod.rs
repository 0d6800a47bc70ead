//! Connections, whose compression and encryption run off the game thread.
//!
//! ```
//! use tickferry::runtime::{ConnectionOptions, Runtime, Transport};
//! # fn main() -> Result<(), tickferry::Error> {
//! let runtime = Runtime::new("network.threads = 1")?;
//! let game = runtime.endpoint("main")?;
//! let (near, far) = Transport::pair()?;
//! let server = game.open(near, &ConnectionOptions::default())?;
//! let client = game.open(far, &ConnectionOptions::default())?;
//!
//! let (heard, inbox) = std::sync::mpsc::channel();
//! game.on_packet(move |from, packet| heard.send((from, packet.to_vec())).unwrap())?;
//! client.send(b"hello")?;
//! game.flush()?;
//! while game.drain().drained == 0 {}
//! assert_eq!(inbox.recv().unwrap(), (server, b"hello".to_vec()));
//! # Ok(())
//! # }
//! ```

pub mod bedrock;
mod close;
mod connection;
mod data;
pub(crate) mod drops;
mod endpoint;
mod enet;
mod ffi;
mod game_local;
mod group;
mod handlers;
mod identity;
mod listener;
mod operations;
mod span;
mod token;
mod transport;

use std::ffi::CString;
use std::os::raw::c_char;
use std::path::Path;
use std::ptr;
use std::sync::atomic::Ordering;
use std::sync::Arc;
use std::time::Duration;

use crate::callback::{contain, hand_over, text_at, value_at};
use crate::error::{c_name, check, made};
use crate::shutdown::WITH_THREADS;
use crate::{Error, Queue};

pub use close::{Cause, CloseReason};
pub use connection::{
    CloseOptions, CompressionOptions, Connection, ConnectionInfo, Direction, PacketInfo, RateLimits, Received,
    Reliability, SendOptions, SendResult,
};
pub use endpoint::{ConnectionOptions, Endpoint};
pub use enet::{EnetHost, EnetOptions};
pub use game_local::GameLocal;
pub use group::Group;
pub use handlers::{HookId, OwnedHandlers, Verdict};
pub use identity::{Identity, PublicKey};
pub use listener::{ConnectOptions, LinkSimulation, ListenOptions, Listener};
pub(crate) use operations::stop_servers;
pub use operations::Server;
pub use span::Span;
pub use token::{Claims, TokenKey, TokenOptions};
pub use transport::{Carrier, FeedResult, Inlet, Transport};

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum LogLevel {
    Debug,
    Info,
    Warning,
    Error,
}

type Log = Box<dyn Fn(LogLevel, &str) + Send + Sync>;

/// What the configuration cannot say. End it with `..Default::default()`, since fields may be added.
#[derive(Default)]
pub struct RuntimeOptions<'a> {
    /// Only this table of the configuration, dotted.
    pub table: Option<&'a str>,
    /// Replaces standard error.
    pub log: Option<Log>,
}

/// The ports in use. 0: not listening.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Ports {
    pub inspector: u16,
    pub operations: u16,
    pub remote: u16,
}

impl Ports {
    fn of(ports: &ffi::Ports) -> Self {
        Self { inspector: ports.inspector, operations: ports.operations, remote: ports.remote }
    }
}

/// What a shutdown did and left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShutdownReport {
    /// Every connection was closed, with nothing unsent, before the deadline.
    pub complete: bool,
    /// Their callers got [`Error::Closed`].
    pub jobs_never_ran: usize,
    /// By this shutdown.
    pub connections_closed: usize,
    /// They need their game thread, or are stuck.
    pub connections_left: usize,
    /// Of batches that no transport took, or that one still holds.
    pub unsent_bytes: usize,
    /// Other game threads' batches that were never flushed.
    pub unsent_open_batches: usize,
    /// What was still running at the deadline.
    pub stuck: Vec<String>,
}

/// The threads, and one [`Endpoint`] for each site of a TOML configuration. Any thread.
///
/// Dropping it closes its sites, and shuts it down behind all that was sent. If another thread has an endpoint, the
/// shutdown waits for that one's next drain, flush or drop; if several have, until all but one have dropped theirs.
/// Its threads are joined when its endpoints have been dropped too.
pub struct Runtime {
    shared: Arc<Shared>,
}

struct Shared(ffi::Handle);

impl Drop for Shared {
    fn drop(&mut self) {
        drops::destroy(self.0, ffi::tickferry_runtime_destroy);
    }
}

/// Null for none.
fn text_of(text: &Option<CString>) -> ffi::Text {
    text.as_ref().map_or(ptr::null(), |text| text.as_ptr())
}

fn optional(text: Option<&str>) -> Result<Option<CString>, Error> {
    text.map(c_name).transpose()
}

fn name_of(file: &Path) -> Result<&str, Error> {
    file.to_str().ok_or_else(|| Error::Misuse(format!("{file:?} is not Unicode")))
}

/// Copies and frees the text that a call makes.
///
/// # Safety
/// If `make` succeeds, it has written a text for `tickferry_text_free`.
unsafe fn text_made(make: impl FnOnce(&mut *mut c_char) -> i32) -> Result<String, Error> {
    let mut made = ptr::null_mut();
    check(make(&mut made))?;
    unsafe {
        let text = text_at(made).into_owned();
        ffi::tickferry_text_free(made);
        Ok(text)
    }
}

/// `start` must give them to a call that takes the sink over.
fn with_raw_options<T>(
    toml: Option<&str>,
    file: Option<&str>,
    options: RuntimeOptions<'_>,
    start: impl FnOnce(&ffi::RuntimeOptions) -> Result<T, Error>,
) -> Result<T, Error> {
    unsafe extern "C" fn log(context: ffi::Context, level: i32, line: ffi::Text) {
        let level = match level {
            0 => LogLevel::Debug,
            1 => LogLevel::Info,
            2 => LogLevel::Warning,
            _ => LogLevel::Error,
        };
        let _ = drops::put_off_during(|| contain(|| unsafe { value_at::<Log>(context)(level, &text_at(line)) }));
    }
    let (toml, file, table) = (optional(toml)?, optional(file)?, optional(options.table)?);
    let mut given = ffi::RuntimeOptions {
        toml: text_of(&toml),
        file: text_of(&file),
        table: text_of(&table),
        ..Default::default()
    };
    if let Some(sink) = options.log {
        given.log = Some(log);
        (given.context, given.free) = hand_over(sink);
    }
    start(&given)
}

/// A site's handle, which may outlive its runtime.
struct SharedSite(ffi::Handle);

impl Drop for SharedSite {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { crate::ffi::tickferry_site_destroy(self.0) };
    }
}

impl Runtime {
    /// Starts the threads and listeners that this TOML asks for.
    pub fn new(toml: &str) -> Result<Self, Error> {
        Self::with_options(toml, RuntimeOptions::default())
    }

    /// As [`new`](Self::new).
    pub fn with_options(toml: &str, options: RuntimeOptions<'_>) -> Result<Self, Error> {
        Self::create(Some(toml), None, options)
    }

    /// As [`new`](Self::new), from a file.
    pub fn load(file: impl AsRef<Path>, options: RuntimeOptions<'_>) -> Result<Self, Error> {
        Self::create(None, Some(name_of(file.as_ref())?), options)
    }

    fn create(toml: Option<&str>, file: Option<&str>, options: RuntimeOptions<'_>) -> Result<Self, Error> {
        // A runtime that a callback has dropped may still hold the ports.
        drops::join_helpers();
        // SAFETY: the texts are copied, and the sink may be called and dropped on any thread.
        let handle = with_raw_options(toml, file, options, |given| {
            made(|handle| unsafe { ffi::tickferry_runtime_create(given, handle) })
        })?;
        WITH_THREADS.fetch_add(1, Ordering::Relaxed);
        Ok(Self { shared: Arc::new(Shared(handle)) })
    }

    /// Makes the calling thread the game thread of that site, such as "main". It fails while another has it.
    pub fn endpoint(&self, site: &str) -> Result<Endpoint, Error> {
        let name = c_name(site)?;
        // SAFETY: the runtime's handle is live.
        let site = made(|handle| unsafe { ffi::tickferry_runtime_site(self.shared.0, name.as_ptr(), handle) })?;
        let handle = made(|handle| unsafe { ffi::tickferry_runtime_endpoint(self.shared.0, name.as_ptr(), handle) })?;
        Ok(Endpoint::new(handle, site, Arc::clone(&self.shared)))
    }

    /// The way into that site for other threads. It may outlive the runtime, and then answers [`Error::Closed`].
    pub fn queue(&self, site: &str) -> Result<Queue, Error> {
        let site = c_name(site)?;
        // SAFETY: the runtime's handle is live.
        let handle = made(|handle| unsafe { ffi::tickferry_runtime_share_site(self.shared.0, site.as_ptr(), handle) })?;
        Ok(Queue { keep: Some(Arc::new(SharedSite(handle))), ..Queue::of(handle) })
    }

    /// The listener of that name, such as one of `[listeners]`.
    pub fn listener(&self, name: &str) -> Result<Listener, Error> {
        let mut handle = ffi::Handle::default();
        // SAFETY: the runtime's handle is live.
        check(unsafe { ffi::tickferry_runtime_listener(self.shared.0, c_name(name)?.as_ptr(), &mut handle) })?;
        Ok(Listener::of(handle))
    }

    /// The ports of the inspector, operations and remoting, which matter when the configuration asked for port 0.
    pub fn ports(&self) -> Ports {
        let mut ports = ffi::Ports::default();
        // SAFETY: the runtime's handle is live.
        unsafe { ffi::tickferry_runtime_ports(self.shared.0, &mut ports) };
        Ports::of(&ports)
    }

    /// Every site, loop and connection with its counters, as the inspector's JSON.
    pub fn snapshot(&self) -> Result<String, Error> {
        // SAFETY: the runtime's handle is live, and the text is ours to free.
        unsafe { text_made(|json| ffi::tickferry_runtime_snapshot(self.shared.0, json)) }
    }

    /// Applies the limits, budgets and other live settings of this TOML, or of its `table`, to open connections too.
    /// After [`Error::Config`], which names each key that is invalid or needs a restart, nothing has changed.
    pub fn reload(&self, toml: &str, table: Option<&str>) -> Result<(), Error> {
        let (toml, table) = (c_name(toml)?, optional(table)?);
        // SAFETY: the runtime's handle is live, and the texts are copied.
        check(unsafe { ffi::tickferry_runtime_reload(self.shared.0, toml.as_ptr(), ptr::null(), text_of(&table)) })
            .map(drop)
    }

    /// Starts writing the packets of the connection with that [id](Connection::id) to trace files, which the
    /// snapshot's `recordings` name. It fails if `recording.directory` is not set, or the connection is not open or
    /// is being recorded already.
    pub fn start_recording(&self, connection: u64) -> Result<(), Error> {
        // SAFETY: the runtime's handle is live.
        check(unsafe { ffi::tickferry_runtime_start_recording(self.shared.0, connection) }).map(drop)
    }

    /// False if it was not being recorded. It does not wait for the files.
    pub fn stop_recording(&self, connection: u64) -> bool {
        // SAFETY: the runtime's handle is live.
        unsafe { ffi::tickferry_runtime_stop_recording(self.shared.0, connection) == 1 }
    }

    /// Sends what was flushed, and closes the sites and the connections, within `deadline`. On a game thread it first
    /// flushes that endpoint. A later drain delivers the close events.
    pub fn shutdown(&self, deadline: Duration) -> Result<ShutdownReport, Error> {
        let mut report = ffi::ShutdownReport::default();
        // SAFETY: the runtime's handle is live, and the report's text lasts as long.
        let complete =
            check(unsafe { ffi::tickferry_runtime_shutdown(self.shared.0, ffi::nanoseconds(deadline), &mut report) })?;
        Ok(ShutdownReport {
            complete: complete != 0,
            jobs_never_ran: report.jobs_never_ran,
            connections_closed: report.connections_closed,
            connections_left: report.connections_left,
            unsent_bytes: report.unsent_bytes,
            unsent_open_batches: report.unsent_open_batches,
            stuck: unsafe { text_at(report.stuck) }.lines().map(String::from).collect(),
        })
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        drops::end_runtime(&self.shared);
    }
}
