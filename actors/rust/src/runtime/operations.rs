//! Operations over HTTP, and the server of a site that has no runtime.

use std::os::raw::c_char;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use super::ffi::{Ports as RawPorts, RuntimeOptions as RawOptions};
use super::{text_made, with_raw_options, Ports, Runtime, RuntimeOptions};
use crate::callback::{self, hand_over, lock};
use crate::error::{c_name, check, made};
use crate::ffi::{Call, Context, Free, Handle};
use crate::owner::call_handler;
use crate::{DrainSite, Error, Owner, Promise, Queue};

type Handler = unsafe extern "C" fn(Context, *const u8, usize, Call) -> i32;

extern "C" {
    fn tickferry_runtime_expose(
        runtime: Handle,
        site: *const c_char,
        owner: Handle,
        name: *const c_char,
        handler: Handler,
        context: Context,
        free: Free,
    ) -> i32;
    fn tickferry_site_serve(site: Handle, options: &RawOptions, server: &mut Handle) -> i32;
    fn tickferry_server_destroy(server: Handle) -> i32;
    fn tickferry_server_expose(
        server: Handle,
        owner: Handle,
        name: *const c_char,
        handler: Handler,
        context: Context,
        free: Free,
    ) -> i32;
    fn tickferry_server_ports(server: Handle, ports: &mut RawPorts) -> i32;
    fn tickferry_server_snapshot(server: Handle, json: &mut *mut c_char) -> i32;
}

/// Empty once the server has stopped. A call holds it for reading, so that no stop overlaps that.
type ServerHandle = Arc<RwLock<Option<Handle>>>;

static SERVERS: Mutex<Vec<ServerHandle>> = Mutex::new(Vec::new());

fn stop(server: &ServerHandle) {
    let handle = server.write().unwrap_or_else(PoisonError::into_inner).take();
    if let Some(handle) = handle {
        // SAFETY: nothing else has the handle, and this is none of the server's threads.
        unsafe { tickferry_server_destroy(handle) };
        lock(&SERVERS).retain(|other| !Arc::ptr_eq(other, server));
    }
}

pub(crate) fn stop_servers() {
    let servers = lock(&SERVERS).clone();
    servers.iter().for_each(stop);
    // One that another thread is dropping leaves the list once its threads are joined.
    while lock(&SERVERS).iter().any(|left| servers.iter().any(|server| Arc::ptr_eq(server, left))) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// The inspector and the operations of a [`DrainSite`], with no connections or loops. Any thread.
///
/// Dropping it, or [`shutdown`](crate::shutdown), waits for another thread's drain to end, answers the operations that
/// wait as `closed`, drops their closures and joins its threads. If it is dropped inside a callback off the game
/// thread, which may be one of its own threads, it serves on until that `shutdown`.
#[must_use = "dropping it stops the server"]
pub struct Server {
    handle: ServerHandle,
    site: Queue,
    ports: Ports,
}

impl DrainSite {
    /// Starts the listeners of this TOML's `[inspector]` and `[operations]` tables. The game may be draining meanwhile.
    /// A site has one server at a time.
    pub fn serve(&'static self, toml: &str) -> Result<Server, Error> {
        self.serve_with(toml, RuntimeOptions::default())
    }

    /// As [`serve`](Self::serve).
    pub fn serve_with(&'static self, toml: &str, options: RuntimeOptions<'_>) -> Result<Server, Error> {
        let site = self.queue();
        // SAFETY: a static site's handle is live for good.
        let made = with_raw_options(Some(toml), None, options, |given| {
            made(|handle| unsafe { tickferry_site_serve(site.site, given, handle) })
        })?;
        let mut ports = RawPorts::default();
        // SAFETY: the handle is live.
        unsafe { tickferry_server_ports(made, &mut ports) };
        let handle = Arc::new(RwLock::new(Some(made)));
        lock(&SERVERS).push(Arc::clone(&handle));
        Ok(Server { handle, site, ports: Ports::of(&ports) })
    }
}

/// A handler that answers at once.
fn answering(mut operation: impl FnMut(String) -> Result<String, String>) -> impl FnMut(String, Promise) {
    move |json, promise| {
        match operation(json) {
            Ok(reply) => promise.fulfil(reply.as_bytes()),
            Err(error) => promise.fail(&error),
        };
    }
}

/// `register` gets the owner, the name and the callback.
fn expose(
    name: &str,
    owner: Option<&Owner>,
    mut operation: impl FnMut(String, Promise) + Send + 'static,
    register: impl FnOnce(Handle, *const c_char, Handler, Context, Free) -> i32,
) -> Result<(), Error> {
    fn parts<F: FnMut(&[u8], Promise)>(handler: F) -> (Handler, (Context, Free)) {
        (call_handler::<F>, hand_over(Mutex::new(handler)))
    }
    let name = c_name(name)?;
    let (handler, (context, free)) =
        parts(move |json, promise| operation(String::from_utf8_lossy(json).into_owned(), promise));
    check(register(owner.map_or(Handle::default(), |owner| owner.owner), name.as_ptr(), handler, context, free))
        .map(drop)
}

impl Server {
    fn with_handle<T>(&self, call: impl FnOnce(Handle) -> Result<T, Error>) -> Result<T, Error> {
        let handle = self.handle.read().unwrap_or_else(PoisonError::into_inner);
        call(handle.ok_or(Error::Closed { started: false })?)
    }

    /// Serves `operation` as `POST /ops/NAME`, where the name is 1 to 64 letters, digits, `_` and `-`. It runs on the game
    /// thread, gets well-formed JSON, and returns JSON. An `Err` or a panic gives the client `failed`, with that text.
    pub fn expose<F>(&self, name: &str, operation: F) -> Result<(), Error>
    where
        F: FnMut(String) -> Result<String, String> + Send + 'static,
    {
        self.expose_with(name, None, answering(operation))
    }

    /// As [`expose`](Self::expose), but it answers through its promise, then or ticks later. Revoking `owner` takes it back.
    pub fn expose_with<F>(&self, name: &str, owner: Option<&Owner>, operation: F) -> Result<(), Error>
    where
        F: FnMut(String, Promise) + Send + 'static,
    {
        self.with_handle(|server| {
            // SAFETY: the handles are live, and the closure may be called and dropped on any thread.
            expose(name, owner, operation, |owner, name, handler, context, free| unsafe {
                tickferry_server_expose(server, owner, name, handler, context, free)
            })
        })
    }

    /// The ports of the inspector and the operations, which matter when the configuration asked for port 0.
    pub fn ports(&self) -> Ports {
        self.ports
    }

    /// The site's counters, as the inspector's JSON.
    pub fn snapshot(&self) -> Result<String, Error> {
        // SAFETY: the handle is live, and the text is ours to free.
        self.with_handle(|server| unsafe { text_made(|json| tickferry_server_snapshot(server, json)) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if !callback::is_inside() || self.site.on_game_thread() {
            stop(&self.handle);
        }
    }
}

impl Runtime {
    /// As [`Server::expose`], on the game thread of that site.
    pub fn expose<F>(&self, site: &str, name: &str, operation: F) -> Result<(), Error>
    where
        F: FnMut(String) -> Result<String, String> + Send + 'static,
    {
        self.expose_with(site, name, None, answering(operation))
    }

    /// As [`Server::expose_with`], on the game thread of that site.
    pub fn expose_with<F>(&self, site: &str, name: &str, owner: Option<&Owner>, operation: F) -> Result<(), Error>
    where
        F: FnMut(String, Promise) + Send + 'static,
    {
        let site = c_name(site)?;
        // SAFETY: the handles are live, and the closure may be called and dropped on any thread.
        expose(name, owner, operation, |owner, name, handler, context, free| unsafe {
            tickferry_runtime_expose(self.shared.0, site.as_ptr(), owner, name, handler, context, free)
        })
    }
}
