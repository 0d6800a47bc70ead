use std::ops::Deref;
use std::sync::{Arc, Mutex};

use crate::callback::{bytes_at, fallible, hand_over, lock, value_at};
use crate::error::{c_message, c_name, check, made};
use crate::{ffi, shutdown, Error, Queue};

/// A share of a site. It is a [`Queue`], and all that was given through it can be taken back at once.
/// Dropping it revokes it.
pub struct Owner {
    queue: Queue,
}

/// It outlives the [`Owner`] while a copy of that one's queue does.
pub(crate) struct OwnerHandle {
    handle: ffi::Handle,
    _site: Option<Arc<dyn Send + Sync>>,
}

impl OwnerHandle {
    pub(crate) fn revoke(&self) -> bool {
        // SAFETY: the handle is live.
        unsafe { ffi::tickferry_owner_revoke(self.handle) == 1 }
    }
}

impl Drop for OwnerHandle {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { ffi::tickferry_owner_destroy(self.handle) };
    }
}

/// For a context from `hand_over(Mutex::new(handler))`.
pub(crate) unsafe extern "C" fn call_handler<F: FnMut(&[u8], Promise)>(
    context: ffi::Context,
    data: *const u8,
    size: usize,
    call: ffi::Call,
) -> i32 {
    fallible(|| {
        let handle =
            made(|handle| unsafe { ffi::tickferry_call_defer(call, handle) }).map_err(|error| error.to_string())?;
        let handler = unsafe { value_at::<Mutex<F>>(context) };
        lock(handler)(unsafe { bytes_at(data, size) }, Promise { handle });
        Ok(0)
    })
}

impl Owner {
    pub(crate) fn new(site: &Queue) -> Result<Self, Error> {
        // SAFETY: the site's handle is live.
        let handle = made(|handle| unsafe { ffi::tickferry_owner_create(site.site, handle) })?;
        let kept = Arc::new(OwnerHandle { handle, _site: site.keep.clone() });
        shutdown::remember_owner(&kept);
        Ok(Self { queue: Queue { site: site.site, owner: handle, keep: Some(kept) } })
    }

    /// Registers the one handler for `name`, which runs on the game thread, and answers through its promise then or
    /// ticks later. If it panics before it has answered, the request fails with that message.
    pub fn handle<F>(&self, name: &str, handler: F) -> Result<(), Error>
    where
        F: FnMut(&[u8], Promise) + Send + 'static,
    {
        let name = c_name(name)?;
        let (context, free) = hand_over(Mutex::new(handler));
        // SAFETY: the closure may be called and dropped on any thread.
        check(unsafe { ffi::tickferry_handle(self.site, self.owner, name.as_ptr(), call_handler::<F>, context, free) })
            .map(drop)
    }

    /// Cancels its waiting jobs, refuses new ones, waits for those that are running, and drops its handlers.
    /// False from inside one of them, where it cannot wait.
    #[must_use = "after false, its code is still running"]
    pub fn revoke(&self) -> bool {
        // SAFETY: the queue keeps the handle live.
        unsafe { ffi::tickferry_owner_revoke(self.owner) == 1 }
    }
}

impl Deref for Owner {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = self.revoke();
    }
}

/// A handler's reply, which any thread may give. Dropping it unanswered gives [`Error::Dropped`].
pub struct Promise {
    handle: ffi::Handle,
}

impl Promise {
    /// False if the request has ended already, with its site or its owner.
    pub fn fulfil(self, reply: &[u8]) -> bool {
        // SAFETY: the handle is live, and the bytes are copied.
        unsafe { ffi::tickferry_promise_fulfil(self.handle, reply.as_ptr(), reply.len()) == 1 }
    }

    /// Gives the caller [`Error::Failed`]. False as for [`fulfil`](Self::fulfil).
    pub fn fail(self, message: &str) -> bool {
        // SAFETY: the handle is live, and the text is copied.
        unsafe { ffi::tickferry_promise_fail(self.handle, c_message(message).as_ptr()) == 1 }
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { ffi::tickferry_promise_release(self.handle) };
    }
}
