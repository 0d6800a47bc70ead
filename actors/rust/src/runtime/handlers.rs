//! An endpoint's handlers and hooks, with an owner and without.

use std::cell::RefCell;
use std::ptr;

use super::{ffi, CloseReason, Connection, Direction, Endpoint};
use crate::callback::{bytes_at, contain, fallible, hand_over, value_at};
use crate::error::check;
use crate::{Error, Owner};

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

/// Sets handlers and hooks that an [`Owner`] can take back, from [`Endpoint::owned_by`]. Whichever thread revokes the
/// owner drops them, so they must be [`Send`]:
///
/// ```compile_fail,E0277
/// fn greet(game: &tickferry::runtime::Endpoint, plugin: &tickferry::Owner, motto: std::rc::Rc<str>) {
///     game.owned_by(plugin).on_open(move |player| drop(player.send(motto.as_bytes()))).unwrap();
/// }
/// ```
#[derive(Clone, Copy)]
pub struct OwnedHandlers<'a> {
    endpoint: &'a Endpoint,
    owner: &'a Owner,
}

// SAFETY, for each call below: the closure stays on this thread, since dropping the endpoint drops it.
impl Endpoint {
    /// Replaces the handler of the connections that a listener brings. It comes before their first packet.
    pub fn on_open<F: FnMut(Connection) + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_open_owned(self.handle, ffi::Handle::default(), call_open::<F>, context, free)
        })
        .map(drop)
    }

    /// Replaces the packet handler. With none, packets wait for [`Connection::receive`].
    pub fn on_packet<F: FnMut(Connection, &[u8]) + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_packet_owned(
                self.handle,
                ffi::Handle::default(),
                call_packet::<F>,
                context,
                free,
            )
        })
        .map(drop)
    }

    /// Replaces the handler that is called once for each connection, after its last packet.
    pub fn on_close<F: FnMut(Connection, CloseReason) + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_close_owned(self.handle, ffi::Handle::default(), call_close::<F>, context, free)
        })
        .map(drop)
    }

    /// Replaces the handler that is called when a connection's congested channel is back at its low watermark.
    pub fn on_writable<F: FnMut(Connection) + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_writable_owned(
                self.handle,
                ffi::Handle::default(),
                call_writable::<F>,
                context,
                free,
            )
        })
        .map(drop)
    }

    /// Replaces the handler of the verdicts on [`Connection::send_tracked`]. It gets the tag, and true if the peer has
    /// the packet for its game. False means that this is not known: it may have arrived late.
    pub fn on_receipt<F: FnMut(Connection, u64, bool) + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_receipt_owned(
                self.handle,
                ffi::Handle::default(),
                call_receipt::<F>,
                context,
                free,
            )
        })
        .map(drop)
    }

    /// Adds a hook for outbound or inbound packets: of every type, or only of `types`. A type is a Bedrock packet's id
    /// or, in another format, the first byte.
    pub fn add_hook<F>(&self, direction: Direction, types: Option<&[u16]>, hook: F) -> Result<HookId, Error>
    where
        F: FnMut(Connection, &[u8]) -> Verdict + 'static,
    {
        unsafe { add_hook(self.handle, ffi::Handle::default(), direction, types, hook) }
    }

    /// False if there is no such hook.
    pub fn remove_hook(&self, hook: HookId) -> bool {
        unsafe { ffi::tickferry_endpoint_remove_hook(self.handle, hook.0) == 1 }
    }

    /// For handlers and hooks that go with `owner`, which must be from this site's [queue](super::Runtime::queue).
    pub fn owned_by<'a>(&'a self, owner: &'a Owner) -> OwnedHandlers<'a> {
        OwnedHandlers { endpoint: self, owner }
    }
}

// SAFETY, for each call below: the closure is `Send`, and a revocation waits for its call before it drops it.
impl OwnedHandlers<'_> {
    /// As [`Endpoint::on_open`].
    pub fn on_open<F: FnMut(Connection) + Send + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_open_owned(self.endpoint.handle, self.owner.owner, call_open::<F>, context, free)
        })
        .map(drop)
    }

    /// As [`Endpoint::on_packet`].
    pub fn on_packet<F: FnMut(Connection, &[u8]) + Send + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_packet_owned(
                self.endpoint.handle,
                self.owner.owner,
                call_packet::<F>,
                context,
                free,
            )
        })
        .map(drop)
    }

    /// As [`Endpoint::on_close`].
    pub fn on_close<F: FnMut(Connection, CloseReason) + Send + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_close_owned(
                self.endpoint.handle,
                self.owner.owner,
                call_close::<F>,
                context,
                free,
            )
        })
        .map(drop)
    }

    /// As [`Endpoint::on_writable`].
    pub fn on_writable<F: FnMut(Connection) + Send + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_writable_owned(
                self.endpoint.handle,
                self.owner.owner,
                call_writable::<F>,
                context,
                free,
            )
        })
        .map(drop)
    }

    /// As [`Endpoint::on_receipt`].
    pub fn on_receipt<F: FnMut(Connection, u64, bool) + Send + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe {
            ffi::tickferry_endpoint_on_receipt_owned(
                self.endpoint.handle,
                self.owner.owner,
                call_receipt::<F>,
                context,
                free,
            )
        })
        .map(drop)
    }

    /// As [`Endpoint::add_hook`].
    pub fn add_hook<F>(&self, direction: Direction, types: Option<&[u16]>, hook: F) -> Result<HookId, Error>
    where
        F: FnMut(Connection, &[u8]) -> Verdict + Send + 'static,
    {
        unsafe { add_hook(self.endpoint.handle, self.owner.owner, direction, types, hook) }
    }
}

/// # Safety
/// With an owner, `hook` is `Send`.
unsafe fn add_hook<F: FnMut(Connection, &[u8]) -> Verdict + 'static>(
    endpoint: ffi::Handle,
    owner: ffi::Handle,
    direction: Direction,
    types: Option<&[u16]>,
    hook: F,
) -> Result<HookId, Error> {
    let options = ffi::HookOptions {
        types: types.map_or(ptr::null(), <[u16]>::as_ptr),
        type_count: types.map_or(0, <[u16]>::len),
        owner,
        ..Default::default()
    };
    let (context, free) = hand_over(RefCell::new(hook));
    let mut id = 0;
    check(unsafe {
        ffi::tickferry_endpoint_add_hook(endpoint, direction as i32, call_hook::<F>, context, free, &options, &mut id)
    })?;
    Ok(HookId(id))
}

// For each of these, `context` is a `RefCell<F>`.

unsafe extern "C" fn call_open<F: FnMut(Connection)>(context: ffi::Context, connection: ffi::Handle) -> i32 {
    fallible(|| {
        unsafe { value_at::<RefCell<F>>(context) }.borrow_mut()(Connection::of(connection));
        Ok(0)
    })
}

unsafe extern "C" fn call_packet<F: FnMut(Connection, &[u8])>(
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

pub(super) unsafe extern "C" fn call_close<F: FnMut(Connection, CloseReason)>(
    context: ffi::Context,
    gone: ffi::Handle,
    _cause: ffi::Text,
    _detail: ffi::Text,
) {
    let gone = Connection::of(gone);
    let _ =
        contain(|| gone.close_reason().map(|why| unsafe { value_at::<RefCell<F>>(context) }.borrow_mut()(gone, why)));
}

unsafe extern "C" fn call_writable<F: FnMut(Connection)>(context: ffi::Context, connection: ffi::Handle) {
    let _ = contain(|| unsafe { value_at::<RefCell<F>>(context) }.borrow_mut()(Connection::of(connection)));
}

unsafe extern "C" fn call_receipt<F: FnMut(Connection, u64, bool)>(
    context: ffi::Context,
    to: ffi::Handle,
    tag: u64,
    arrived: i32,
) {
    let _ = contain(|| unsafe { value_at::<RefCell<F>>(context) }.borrow_mut()(Connection::of(to), tag, arrived != 0));
}

unsafe extern "C" fn call_hook<F: FnMut(Connection, &[u8]) -> Verdict>(
    context: ffi::Context,
    connection: ffi::Handle,
    data: *const u8,
    size: usize,
    event: ffi::Event,
) -> i32 {
    fallible(|| unsafe {
        let hook = value_at::<RefCell<F>>(context);
        let verdict = hook.borrow_mut()(Connection::of(connection), bytes_at(data, size));
        Ok(match verdict {
            Verdict::Pass => 0,
            Verdict::Replace(bytes) => ffi::tickferry_event_replace(event, bytes.as_ptr(), bytes.len()),
            Verdict::Cancel => ffi::tickferry_event_cancel(event),
        })
    })
}
