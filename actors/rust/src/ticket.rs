use std::future::Future;
use std::mem;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::callback::{contain, hand_over, lock};
use crate::error::check;
use crate::job::Source;
use crate::{ffi, timer, Error};

/// The caller's end of one job. Wait for it, or `await` it on any executor: either ends by the job's deadline.
///
/// Dropping it does not cancel the job, but loses a refusal, so the compiler warns:
///
/// ```compile_fail
/// #![deny(unused_must_use)]
/// # static SITE: tickferry::DrainSite = tickferry::DrainSite::new();
/// SITE.post(|| (), std::time::Duration::MAX);
/// ```
#[must_use = "the site may have refused the job, and only its ticket says so"]
pub struct Ticket<T> {
    handle: ffi::Handle,
    source: Result<Arc<dyn Source<T>>, Error>,
    // These two are set by a poll.
    signal: Option<Arc<Signal>>,
    alarm: Option<Instant>,
}

/// Wakes the task that polled last. The timer and the job's continuation both ring it.
#[derive(Default)]
pub(crate) struct Signal {
    waker: Mutex<Option<Waker>>,
    continuation_gone: AtomicBool,
}

impl Signal {
    pub(crate) fn ring(&self) {
        let waker = lock(&self.waker).take();
        if let Some(waker) = waker {
            let _ = contain(|| waker.wake());
        }
    }
}

/// A continuation is dropped whether it was called or, as with a revoked owner, not.
struct RingWhenDropped(Arc<Signal>);

impl Drop for RingWhenDropped {
    fn drop(&mut self) {
        self.0.continuation_gone.store(true, Ordering::SeqCst);
        self.0.ring();
    }
}

impl<T> Ticket<T> {
    pub(crate) fn submitted(source: Arc<dyn Source<T>>, submit: impl FnOnce(&mut ffi::Handle) -> i32) -> Self {
        let mut handle = ffi::Handle::default();
        let source = check(submit(&mut handle)).map(|_| source);
        Self { handle, source, signal: None, alarm: None }
    }

    pub(crate) fn refused(error: Error) -> Self {
        Self { handle: ffi::Handle::default(), source: Err(error), signal: None, alarm: None }
    }

    /// Blocks until the job ends or its deadline comes. On the game thread it does not block, but withdraws the job.
    pub fn wait(self) -> Result<T, Error> {
        self.wait_late(Duration::ZERO)
    }

    /// As [`wait`](Self::wait), but a job that has started gets at least `patience` from now to finish.
    pub fn wait_late(self, patience: Duration) -> Result<T, Error> {
        if let Some(value) = self.source.as_ref().ok().and_then(|source| source.take_value()) {
            return Ok(value);
        }
        let mut reply = ffi::Reply::default();
        // SAFETY: the handle is live, or null.
        let waited = check(unsafe { ffi::tickferry_ticket_wait(self.handle, ffi::nanoseconds(patience), &mut reply) });
        self.result(waited.map(|_| &reply))
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        // SAFETY: the handle is live, or null.
        unsafe { ffi::tickferry_ticket_poll(self.handle, &mut ffi::Reply::default()) != 0 }
    }

    /// True if this call ended the job before it started.
    #[must_use = "after false, the job may still run"]
    pub fn cancel(&self) -> bool {
        // SAFETY: the handle is live, or null.
        unsafe { ffi::tickferry_ticket_cancel(self.handle) == 1 }
    }

    fn result(&self, reply: Result<&ffi::Reply, Error>) -> Result<T, Error> {
        let source = self.source.as_ref().map_err(Error::clone)?;
        let reply = reply?;
        match Error::of_reply(reply) {
            None => source.take_reply(reply).ok_or(Error::Dropped),
            Some(Error::Failed(text)) => Err(Error::Failed(source.take_panic().unwrap_or(text))),
            // The value of a posted closure is here, where the revocation of its owner does not reach.
            Some(Error::Dropped) => source.take_value().ok_or(Error::Dropped),
            Some(error) => Err(error),
        }
    }

    fn finished(&self) -> Option<Result<T, Error>> {
        let mut reply = ffi::Reply::default();
        // SAFETY: the handle is live, or null.
        let ready = check(unsafe { ffi::tickferry_ticket_poll(self.handle, &mut reply) });
        (ready != Ok(0)).then(|| self.result(ready.map(|_| &reply)))
    }

    /// Arranges for `waker` to be woken when the job ends, and at its deadline.
    fn watch(&mut self, waker: &Waker) -> Result<(), Error> {
        let is_first = self.signal.is_none();
        let signal = self.signal.get_or_insert_with(Arc::default);
        let waker = waker.clone();
        let earlier = lock(&signal.waker).replace(waker);
        drop(earlier);
        if is_first {
            let (context, free) = hand_over(RingWhenDropped(Arc::clone(signal)));
            // SAFETY: the handle is live, and the signal may be rung on any thread.
            check(unsafe { ffi::tickferry_ticket_then(self.handle, 0, None, context, free) })?;
        }
        // A revocation takes the continuation from a job that is still running, so then we must look again.
        let mut left = 1_000_000;
        if !signal.continuation_gone.load(Ordering::SeqCst) {
            // SAFETY: the handle is live.
            check(unsafe { ffi::tickferry_ticket_time_left(self.handle, &mut left) })?;
        }
        let alarm = (left != i64::MAX).then(|| Instant::now() + Duration::from_nanos(left.unsigned_abs()));
        let earlier = mem::replace(&mut self.alarm, alarm);
        if let Some(earlier) = earlier {
            timer::forget(earlier, signal);
        }
        self.alarm.map_or(Ok(()), |alarm| timer::ring_at(alarm, signal))
    }
}

impl<T> Future for Ticket<T> {
    type Output = Result<T, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let ticket = self.get_mut();
        let result = ticket.finished().or_else(|| match ticket.watch(context.waker()) {
            Ok(()) => ticket.finished(), // it may have ended before the waker was in place
            Err(error) => Some(Err(error)),
        });
        result.map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> Drop for Ticket<T> {
    fn drop(&mut self) {
        if let Some(signal) = &self.signal {
            if let Some(alarm) = self.alarm {
                timer::forget(alarm, signal);
            }
            let waker = lock(&signal.waker).take();
            drop(waker);
        }
        // SAFETY: nothing else has the handle.
        unsafe { ffi::tickferry_ticket_release(self.handle) };
    }
}
